"""From links and the memory that they are wanted in to a finished plan."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augkit.engine.fusing.decodes import Decodes
from augkit.engine.fusing.fuse import fuse
from augkit.engine.fusing.passes import BUILDER
from augkit.engine.geometry.patches import make_whole
from augkit.engine.planning.workspace import Workspace
from augkit.native.memory import address_of
from augkit.native.threads import PerThread
from augkit.plan.tables import BUFFER, HEADER, JOB, OP, PASS, TABLES, Plan

_DTYPES = (JOB, PASS, OP, BUFFER, np.dtype(np.float64))
_MOST_NUMBERS, _MAY_REPEAT, _PENDING, _JOBS_ROOM, _JOBS = map(
    (BUILDER.names or ()).index, ("most_numbers", "may_repeat", "pending_sources", "jobs_room", "jobs")
)
_HEADER, _ROOM = slice(HEADER.itemsize // 8), slice(_JOBS_ROOM, _JOBS_ROOM + len(TABLES))
_COUNTS, _NO_COUNTS = slice(_JOBS), array("q", [0] * _JOBS)  # of rows in use, and of faults


class Target(NamedTuple):
    """Where the pixels of some links go: into a batch at `address`, with these strides in bytes.

    With no `sample_stride`, `address` is that of a table with the address of a tight array for each link.
    """

    links: np.ndarray
    address: int
    sample_stride: int = 0
    object_stride: int = 0
    row_stride: int = 0
    plane_stride: int = 0


class Fused(NamedTuple):
    """A plan, which is valid until this thread fuses again, and the files that it reads."""

    plan: Plan
    decodes: Decodes | None


def fuse_plan(workspace: Workspace, targets: Sequence[Target]) -> Fused:
    for links, *_ in targets if workspace.program.has_patches else ():
        while not make_whole.call(workspace.address, address_of(links), len(links)):
            workspace.arena.grow()
    tables = _tables.own
    reads_files, plan = tables.write(workspace, targets), tables.plan
    decodes = tables.decodes if reads_files and tables.decodes.find(workspace, plan) else None
    if workspace.observer:
        workspace.observer.fused(workspace, [target.links for target in targets], plan)
    return Fused(plan, decodes)


class Tables:
    """A thread's memory for plans. It grows as needed, and is used again."""

    def __init__(self) -> None:
        self._builder = array("q", bytes(BUILDER.itemsize))
        self.address, _ = self._builder.buffer_info()
        self._use([np.zeros(0, dtype) for dtype in _DTYPES])

    def write(self, workspace: Workspace, targets: Sequence[Target]) -> bool:
        """Fill `plan`. Returns whether it reads images that are still encoded."""
        builder = self._builder
        builder[_MOST_NUMBERS] = workspace.program.most_numbers
        builder[_MAY_REPEAT] = workspace.backend.device is not None and not workspace.observer
        while not self._fits(workspace, targets):
            self._use([np.zeros(max(2 * len(old), _least(old)), old.dtype) for old in self.plan.tables])
        self.plan.header[_COUNTS] = builder[_COUNTS]
        return builder[_PENDING] > 0

    def _use(self, tables: list[np.ndarray]) -> None:
        self.plan = Plan(*tables)
        self.decodes = Decodes(self.plan.job_count)
        self._builder[_HEADER], self._builder[_ROOM] = self.plan.header, array("q", map(len, tables))

    def _fits(self, workspace: Workspace, targets: Sequence[Target]) -> bool:
        self._builder[_COUNTS], self._builder[_PENDING] = _NO_COUNTS, 0
        for links, *place in targets:
            if not fuse.call(workspace.address, self.address, address_of(links), len(links), *place):
                return False
        return True


def _least(table: np.ndarray) -> int:
    """A pass has many numbers."""
    return 512 if table.dtype == np.float64 else 32


_tables = PerThread(Tables, [])


def own_tables() -> Tables:
    return _tables.own
