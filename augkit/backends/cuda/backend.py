"""Run plans on a GPU.

Kernels are queued on cupy's current stream, and nothing waits for them unless the host needs a result. So a
batch is like any cupy array: later work on that stream sees it finished, and its memory is reused in order.
"""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from augkit.backends import cpu
from augkit.backends.cuda.availability import compiled_kernels
from augkit.backends.cuda.layout import THREADS, WORK, Entry, packed
from augkit.backends.cuda.mirrors import Mirrors, Store
from augkit.backends.cuda.packing import PIXELS, Layout
from augkit.backends.cuda.source import OPTIONS, kernel_source
from augkit.backends.cuda.staging import Uploader
from augkit.backends.cuda.threads import apart_from_captures, selected
from augkit.backends.memory import ON_DEVICE, device_address, to_host
from augkit.backends.pool import Pool
from augkit.plan.tables import Plan


class _HostSide:
    device = None

    def __init__(self) -> None:
        self.empty, self.run = Pool().take, cpu.run


class _Inputs(threading.local):
    """The arrays that this thread has adopted for its batch."""

    def __init__(self) -> None:
        self.arrays: list[Any] = []


class CudaBackend:
    def __init__(self, cupy: Any, index: int) -> None:
        self._cupy, self._index = cupy, index
        self.device, self.host = self, _HostSide()
        self._mirrors, self._inputs = Mirrors(), _Inputs()
        self._lent: deque[tuple[Any, list[Any]]] = deque()  # inputs, and the event that follows their kernels
        with selected(cupy, index), apart_from_captures():
            names = [*(entry.name.lower() for entry in Entry), "bounds"]
            *self._entries, self._bounds = compiled_kernels(cupy, kernel_source(), OPTIONS, names)
            self._uploader, self._small_uploader = Uploader(cupy), Uploader(cupy)

    @contextmanager
    def active(self) -> Iterator[None]:
        self._uploader.start_batch()
        self._small_uploader.start_batch()
        with selected(self._cupy, self._index), apart_from_captures():
            try:
                yield
            finally:
                self._keep_inputs()

    def _keep_inputs(self) -> None:
        """An input's allocator may follow another stream, and reuse it before our kernels have read it."""
        while self._lent:
            try:
                oldest = self._lent.popleft()
            except IndexError:  # another thread was first
                break
            if not oldest[0].done:
                self._lent.appendleft(oldest)
                break
        if self._inputs.arrays:
            self._lent.append((self._cupy.cuda.get_current_stream().record(), self._inputs.arrays))
            self._inputs.arrays = []

    def store(self, budget: int) -> Store:
        return Store(self._cupy, self.active, self._mirrors, budget)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> tuple[Any, int]:
        array = self._cupy.empty(shape, dtype)
        return array, device_address(array)

    def adopt(self, value: Any) -> Any:
        cupy = self._cupy
        value = value.detach() if hasattr(value, "detach") else value
        if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[1] != self._index:
            return to_host(value)
        with selected(cupy, self._index):
            if not isinstance(value, cupy.ndarray):
                # DLPack orders the producer's stream ahead of ours. The array interface may name no stream.
                value = cupy.from_dlpack(value) if hasattr(value, "__dlpack__") else cupy.asarray(value)
            self._inputs.arrays.append(value)
            return cupy.ascontiguousarray(value)

    def put(self, arrays: Sequence[np.ndarray]) -> list[Any]:
        offsets, size = packed([array.nbytes for array in arrays])
        size, places = max(size, 1), list(zip(arrays, offsets, strict=True))
        memory = self._cupy.empty(size, np.uint8).data
        # Not cupy.asarray, whose source must stay as it is until a copy that we cannot wait for has run.
        with self._small_uploader.stage(size) as stage:
            for array, offset in places:
                np.ndarray(array.shape, array.dtype, stage.host, offset)[...] = array
            memory.copy_from_host_async(stage.pinned.ptr, size)
        return [self._cupy.ndarray(array.shape, array.dtype, memory + offset) for array, offset in places]

    def run(self, plan: Plan, first_job: int, stop_job: int) -> None:
        mirrors = self._mirrors.table()
        layout = Layout(plan, first_job, stop_job, mirrors)
        if not layout.launches:
            return
        scratch = self._cupy.empty(layout.scratch_bytes, np.uint8).data
        with self._uploader.stage(layout.upload_bytes) as stage:
            start = stage.device.data.ptr
            layout.pack(stage.pinned.ptr, start, scratch.ptr)
            self._uploader.upload(stage, layout.upload_bytes)
            if layout.zeroed_bytes:
                scratch.memset_async(0, layout.zeroed_bytes)
            *tables, works = np.array(layout.offsets[:PIXELS], np.int64) + start  # cupy passes int64 as it is
            for entry, first, count, blocks in layout.launches:
                self._entries[entry](
                    (blocks,), (THREADS,), (*tables, works + first * WORK.itemsize, np.int64(count))
                )
            if layout.checks_ranges:
                jobs = stage.device[: plan.jobs.nbytes].get().view(plan.jobs.dtype)
                plan.set_faults(slice(first_job, stop_job), jobs["fault"][first_job:stop_job])

    def shrink_windows(self, table: np.ndarray) -> None:
        if not len(table):
            return
        windows, reaches = self.put([table - [0, 0, 0, 0, ON_DEVICE, 0], np.zeros((len(table), 4), np.int32)])
        self._bounds((len(table),), (THREADS,), (np.int64(windows.data.ptr), np.int64(reaches.data.ptr)))
        found = reaches.get()
        table[:, :2] = np.where(found[:, :2] > 0, table[:, 2:4] - found[:, :2], 0)
        table[:, 2:4] = found[:, 2:]


@cache
def backend_for(cupy: Any, index: int) -> CudaBackend:
    """One for each GPU, for good: its pinned memory must outlive every copy that is queued."""
    return CudaBackend(cupy, index)
