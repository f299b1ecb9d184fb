"""The CPU backend: numba kernels that run a plan without the GIL."""

import numpy as np

from augkit.backends.cpu.driver import drive
from augkit.backends.cpu.table import ADDRESSES, provide
from augkit.backends.cpu.task import TASK
from augkit.native.memory import Address, address_of
from augkit.native.threads import PerThread
from augkit.plan.tables import Plan

__all__ = ["own_task", "run"]

_FIRST_BYTES = 1 << 20
_KEPT_BYTES = 64 << 20  # more than this goes back after the call: one huge picture must not hold it for good


class _Scratch:
    """A thread's memory. It starts with the task."""

    def __init__(self) -> None:
        self.allocate(_FIRST_BYTES)

    def allocate(self, size: int) -> None:
        self.memory = np.zeros(size, np.uint8)
        self.address = address_of(self.memory)
        self.task = self.memory[: TASK.itemsize].view(TASK)[0]
        self.task["kernels"], self.task["end"] = address_of(ADDRESSES), self.address + size


_scratch = PerThread(_Scratch, [])


def own_task() -> Address:
    """For compiled code that calls `drive` itself. It is good until this thread calls `run`."""
    return _scratch.own.address


def run(plan: Plan, first_job: int = 0, stop_job: int | None = None, supplier: Address = 0) -> None:
    """Run these jobs. Sources and outputs have their addresses. Threads may share out a plan's jobs.

    With a `SUPPLIER`, it stops before the first job that this declines.
    """
    scratch = _scratch.own
    stop = plan.job_count if stop_job is None else stop_job
    while (first_job := drive.call(plan.address, scratch.address, first_job, stop, supplier)) < stop:
        if wanted := int(scratch.task["wanted_kernel"]):
            provide(wanted - 1)
        elif end := int(scratch.task["wanted_end"]):
            scratch.allocate((end - scratch.address) * 5 // 4)
        else:
            break
    if len(scratch.memory) > _KEPT_BYTES:
        scratch.allocate(_FIRST_BYTES)
