"""All that the engine asks of a backend."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

from augkit.backends.cuda.availability import find_gpu
from augkit.backends.pool import Pool
from augkit.errors import check_choice
from augkit.plan.tables import Plan

DEVICES = ("cpu", "cuda")


class Store(Protocol):
    """Host memory that the device has a copy of, so that plans which read it upload no pixels."""

    is_out_of_memory: bool

    def copies(self, arrays: list[np.ndarray]) -> list[np.ndarray] | None:
        """Copies in that memory, or None if there is no room for them all."""


class Device(Protocol):
    """What a backend has in addition if its memory is not the host's."""

    @property
    def host(self) -> "Backend":
        """Makes pixels that Python is going to read, from sources in the host's memory."""

    def store(self, budget: int) -> Store: ...

    def shrink_windows(self, table: np.ndarray) -> None:
        """A row is a window in bytes, an origin on the device and a stride. It shrinks to what is not 0."""

    def active(self) -> AbstractContextManager[Any]:
        """The context in which a thread may use the backend and its arrays."""

    def adopt(self, value: Any) -> Any:
        """A cupy array or a CUDA tensor as a contiguous array: on this device, or else on the host."""

    def put(self, arrays: Sequence[np.ndarray]) -> list[Any]:
        """Copies of these on the device, made by one transfer."""


class Backend(Protocol):
    @property
    def device(self) -> Device | None: ...

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> tuple[Any, int]:
        """An array for pixels that the kernels will write, and its address."""

    def run(self, plan: Plan, first_job: int, stop_job: int) -> None:
        """Run those jobs. Their sources and outputs have their addresses.

        Afterwards the plan and the sources may be let go. With a `device`, each call costs a transfer.
        """


class CpuBackend:
    device = None

    def __init__(self, ahead: int) -> None:
        from augkit.backends.cpu import run

        self.empty = Pool(ahead).take
        self.run = run


def resolve_device(device: str) -> str:
    """Either "cpu", or "cuda:N" for a GPU that exists. It then means the same in every thread."""
    if not (isinstance(device, str) and re.fullmatch(r"cuda:[0-9]+", device)):
        check_choice("device", device, DEVICES)
    return device if device == "cpu" else f"cuda:{find_gpu(device)[1]}"


def open_backend(device: str, ahead: int = 0) -> Backend:
    """`ahead` is how many of its batches may be under way or waiting."""
    if device == "cpu":
        return CpuBackend(ahead)
    from augkit.backends.cuda.backend import backend_for

    return backend_for(*find_gpu(device))
