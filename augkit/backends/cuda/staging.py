"""The way of a plan to the device: pinned memory, one copy on a stream of its own, and device memory."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba import int64, void

from augkit.native.jit import compiled
from augkit.native.memory import Address, copy_bytes, pointer, records
from augkit.plan.tables import BUFFER

IN_FLIGHT = 2  # plans that may wait for the device before the host waits too

_buffer_at = records(BUFFER)


@compiled(void(int64, int64, int64, int64, int64, int64))
def relocate(
    buffers: Address, indices: Address, offsets: Address, count: int, device: Address, pinned: Address
) -> None:
    """Give the needed part of each of these buffers a place at its offset from `device`.

    With `pinned`, which is going to be copied to `device`, the pixels are put there.
    """
    for i in range(count):
        buffer, offset = _buffer_at(buffers, pointer(indices, np.int64)[i]), pointer(offsets, np.int64)[i]
        needed, pixel = buffer.needed, buffer.channels * buffer.item_size
        row = (needed.right - needed.left) * pixel
        for y in range(needed.top, needed.bottom if pinned and row > 0 else 0):
            source = buffer.address + y * buffer.row_stride + needed.left * pixel
            copy_bytes(pinned + offset + (y - needed.top) * row, source, row)
        buffer.address, buffer.row_stride = device + offset - needed.top * row - needed.left * pixel, row


class Stage:
    """Pinned memory and as much device memory. Both are in use until `released` has happened."""

    def __init__(self, cupy: Any, stream: Any, size: int) -> None:
        self.size = size
        self.pinned = cupy.cuda.alloc_pinned_memory(size)
        self.host = np.frombuffer(self.pinned, np.uint8, size)
        # cupy's pool is by stream. The kernels' stream could give memory that queued kernels still read.
        with stream:
            self.device = cupy.empty(size, np.uint8)
        self.uploaded = cupy.cuda.Event(disable_timing=True)
        self.released = cupy.cuda.Event(block=True, disable_timing=True)


class Uploader:
    """Any number of threads may use it: a stage is out of the deque while one has it."""

    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy
        self._stream = cupy.cuda.Stream(non_blocking=True)
        self._stages: deque[Stage] = deque()

    @contextmanager
    def stage(self, size: int) -> Iterator[Stage]:
        """Memory for a plan. It is kept until the work that is queued within the block has run."""
        stage = self._idle_stage()
        if stage is None or stage.size < size:
            stage = Stage(self._cupy, self._stream, size + size // 4)
        try:
            yield stage
        finally:
            self._cupy.cuda.get_current_stream().record(stage.released)
            self._stages.append(stage)

    def upload(self, stage: Stage, size: int) -> None:
        """The copy overlaps earlier kernels. Later work on the current stream waits for it."""
        stage.device.data.copy_from_host_async(stage.pinned.ptr, size, self._stream)
        self._cupy.cuda.get_current_stream().wait_event(self._stream.record(stage.uploaded))

    def _idle_stage(self) -> Stage | None:
        try:
            oldest = self._stages.popleft()
        except IndexError:
            return None
        if len(self._stages) + 1 < IN_FLIGHT and not oldest.released.done:
            self._stages.appendleft(oldest)
            return None
        oldest.released.synchronize()
        return oldest
