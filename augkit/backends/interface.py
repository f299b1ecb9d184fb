"""All that the engine asks of a backend."""

from typing import Any, Protocol

import numpy as np

from augkit.backends.plan import Plan
from augkit.backends.pool import Pool

DEVICES = ("cpu",)


class Backend(Protocol):
    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> tuple[Any, int]:
        """An array for pixels that the kernels will write, and its address."""

    def run(self, plan: Plan, first_job: int, stop_job: int) -> None:
        """Run those jobs. Their sources and outputs have their addresses."""


class CpuBackend:
    def __init__(self) -> None:
        from augkit.backends.cpu import run  # numba is slow to import

        self.empty = Pool().take
        self.run = run


def open_backend(device: str) -> Backend:
    return CpuBackend()
