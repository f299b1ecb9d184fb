"""Host memory with a copy on the device. A plan that reads from it uploads no pixels.

The engine goes on seeing NumPy arrays. So it binds them at full speed, and what Python must read of them, as
to fit a box to its mask, never has to be fetched.
"""

import threading
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from augkit.backends.cuda.layout import MIRROR, packed
from augkit.native.memory import address_of

_FIRST_BLOCK, _LARGEST_BLOCK = 1 << 20, 1 << 28
_OUT_OF_MEMORY = 2  # cudaErrorMemoryAllocation


class Mirrors:
    """All such memory of one GPU. A block's copy is freed with the last array in it."""

    def __init__(self) -> None:
        self._blocks: dict[int, tuple[int, Any]] = {}  # by their start: their stop, and the device's memory
        self._table: tuple[object, np.ndarray] = (None, np.zeros(0, MIRROR))
        self._version: object = None

    def add(self, host: np.ndarray, device: Any) -> None:
        start = address_of(host)
        self._blocks[start] = start + host.nbytes, device
        self._version = object()
        weakref.finalize(host, self._remove, start).atexit = False

    def _remove(self, start: int) -> None:
        """The collector may call this in any thread at any time, so nothing here takes a lock."""
        del self._blocks[start]
        self._version = object()

    def table(self) -> np.ndarray:
        version, table = self._table
        if version is not self._version:
            version, blocks = self._version, self._blocks.copy()
            table = np.array(sorted((start, stop, x.ptr) for start, (stop, x) in blocks.items()), MIRROR)
            self._table = version, table
        return table


class Store:
    """Takes up to `budget` bytes on each side, a block at a time. Any number of threads may use it."""

    def __init__(
        self, cupy: Any, active: Callable[[], AbstractContextManager[Any]], mirrors: Mirrors, budget: int
    ) -> None:
        self._cupy, self._active, self._mirrors, self._left = cupy, active, mirrors, budget
        self._lock = threading.Lock()
        self._host, self._used = np.zeros(0, np.uint8), 0
        self._device: Any = None
        self.is_out_of_memory = False
        with active():
            self._stream = cupy.cuda.Stream(non_blocking=True)

    def copies(self, arrays: list[np.ndarray]) -> list[np.ndarray] | None:
        """Mirrored copies that cannot be written to, or None if there is no room for them all."""
        offsets, size = packed([array.nbytes for array in arrays])
        with self._active():
            with self._lock:
                if self._used + size > len(self._host) and not self._grow(size):
                    return None
                host, device, start = self._host, self._device, self._used
                self._used += size
            copies = [
                np.ndarray(x.shape, x.dtype, host, start + at) for x, at in zip(arrays, offsets, strict=True)
            ]
            for copy, array in zip(copies, arrays, strict=True):
                copy[...] = array
                copy.flags.writeable = False
            if size:
                # This stream has nothing else to do, and afterwards kernels on any other may read the copy.
                self._cupy.cuda.runtime.memcpyAsync(
                    device.ptr + start,
                    address_of(host) + start,
                    size,
                    self._cupy.cuda.runtime.memcpyHostToDevice,
                    self._stream.ptr,
                )
                self._stream.synchronize()
        return copies

    def _grow(self, least: int) -> bool:
        size = min(max(least, _FIRST_BLOCK, min(2 * len(self._host), _LARGEST_BLOCK)), self._left)
        if size < least or self.is_out_of_memory:
            return False
        try:
            # Not from cupy's pool: the GPU has it back when the loader goes, once all kernels have finished.
            device = self._cupy.cuda.Memory(size)
        except self._cupy.cuda.runtime.CUDARuntimeError as error:
            if error.status != _OUT_OF_MEMORY:
                raise
            self.is_out_of_memory = True
            return False
        self._host, self._device, self._used = np.empty(size, np.uint8), device, 0
        self._left -= size
        self._mirrors.add(self._host, device)
        return True
