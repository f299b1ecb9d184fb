"""Run plans on a GPU.

Kernels are queued on cupy's current stream, and nothing waits for them unless the host needs a result. So a
batch is like any cupy array: later work on that stream sees it finished, and its memory is reused in order.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np

from augkit.backends.cuda.layout import THREADS, WORK, Layout, lay_out, packed
from augkit.backends.cuda.source import OPTIONS, kernel_source
from augkit.backends.cuda.staging import Stage, Uploader, relocate
from augkit.backends.memory import ON_DEVICE, device_address, to_host
from augkit.native.memory import address_of
from augkit.plan import kernels
from augkit.plan.tables import Plan


class CudaBackend:
    def __init__(self, cupy: Any, index: int) -> None:
        self._cupy, self._index = cupy, index
        self.device = self
        with self.active():
            module = cupy.RawModule(code=kernel_source(), options=OPTIONS)
            self._kernels = {name: module.get_function(name) for name in ("prepare", "finish")}
            self._uploader, self._small_uploader = Uploader(cupy), Uploader(cupy)

    def active(self) -> AbstractContextManager[Any]:
        return self._cupy.cuda.Device(self._index)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> tuple[Any, int]:
        array = self._cupy.empty(shape, dtype)
        return array, device_address(array)

    def adopt(self, value: Any) -> Any:
        cupy = self._cupy
        value = value.detach() if hasattr(value, "detach") else value
        if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[1] != self._index:
            return to_host(value)
        with self.active():
            if not isinstance(value, cupy.ndarray):
                # DLPack orders the producer's stream ahead of ours. The array interface may name no stream.
                value = cupy.from_dlpack(value) if hasattr(value, "__dlpack__") else cupy.asarray(value)
            return cupy.ascontiguousarray(value)

    def put(self, arrays: Sequence[np.ndarray]) -> list[Any]:
        offsets, size = packed(np.array([array.nbytes for array in arrays], np.int64))
        size, places = max(size, 1), list(zip(arrays, offsets.tolist(), strict=True))
        memory = self._cupy.empty(size, np.uint8).data
        # Not cupy.asarray, whose source must stay as it is until a copy that we cannot wait for has run.
        with self._small_uploader.stage(size) as stage:
            for array, offset in places:
                np.ndarray(array.shape, array.dtype, stage.host, offset)[...] = array
            memory.copy_from_host_async(stage.pinned.ptr, size)
        return [self._cupy.ndarray(array.shape, array.dtype, memory + offset) for array, offset in places]

    def run(self, plan: Plan, first_job: int, stop_job: int) -> None:
        layout = lay_out(plan, first_job, stop_job)
        if not layout.launches:
            return
        tables = [plan.jobs, plan.passes, plan.ops, plan.buffers, plan.numbers, layout.works]
        offsets, table_bytes = packed(np.array([table.nbytes for table in tables]))
        scratch = self._cupy.empty(max(layout.scratch_bytes, 1), np.uint8)
        with self._uploader.stage(table_bytes + layout.upload_bytes) as stage:
            copies = [
                _copy(table, stage, offset) for table, offset in zip(tables, offsets.tolist(), strict=True)
            ]
            _place_buffers(copies[3], layout, stage, table_bytes, scratch.data.ptr)
            copies[5]["memory"] += scratch.data.ptr
            self._uploader.upload(stage, table_bytes + layout.upload_bytes)
            if layout.zeroed_bytes:
                scratch.data.memset_async(0, layout.zeroed_bytes)
            *addresses, works = offsets + stage.device.data.ptr  # NumPy's int64, which cupy passes as it is
            for kernel, first, count, blocks in layout.launches:
                self._kernels[kernel](
                    (blocks,), (THREADS,), (*addresses, works + first * WORK.itemsize, np.int64(count))
                )
            if (plan.ops["kind"] == kernels.CHECK_RANGE.code).any():
                jobs = stage.device[: plan.jobs.nbytes].get().view(plan.jobs.dtype)
                plan.jobs["fault"][first_job:stop_job] = jobs["fault"][first_job:stop_job]


def _copy(table: np.ndarray, stage: Stage, offset: int) -> np.ndarray:
    """As bytes: NumPy copies records field by field."""
    copy = stage.host[offset : offset + table.nbytes]
    copy[...] = table.view(np.uint8)
    return copy.view(table.dtype)


def _place_buffers(buffers: np.ndarray, layout: Layout, stage: Stage, pixels_at: int, scratch: int) -> None:
    """Turn every address into the device's, and pack the pixels that come from the host."""
    addresses = buffers["address"]
    addresses[addresses >= ON_DEVICE // 2] -= ON_DEVICE
    for indices, offsets, device, pinned in [
        (
            layout.uploaded,
            layout.upload_offsets,
            stage.device.data.ptr + pixels_at,
            stage.pinned.ptr + pixels_at,
        ),
        (layout.scratch, layout.scratch_offsets, scratch, 0),
    ]:
        relocate.call(
            address_of(buffers), address_of(indices), address_of(offsets), len(indices), device, pinned
        )


@cache
def backend_for(cupy: Any, index: int) -> CudaBackend:
    """One for each GPU, for good: its pinned memory must outlive every copy that is queued."""
    return CudaBackend(cupy, index)
