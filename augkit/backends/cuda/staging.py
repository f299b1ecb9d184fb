"""The way of a plan to the device: pinned memory, one copy on a stream of its own, and device memory."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

IN_FLIGHT = 2  # plans that may wait for the device before the host waits too
_MOST_IN_FLIGHT = 16  # the same, where they are all of one batch


class Stage:
    """Pinned memory and as much device memory. Both are in use until `released` has happened."""

    def __init__(self, cupy: Any, size: int) -> None:
        # Not from cupy's pools, which keep outgrown blocks, and round pinned sizes up to powers of 2.
        cuda, self.size = cupy.cuda, size
        self.pinned = cuda.PinnedMemoryPointer(cuda.PinnedMemory(size), 0)
        self.host = np.frombuffer(self.pinned, np.uint8, size)
        self.device = cupy.ndarray((size,), np.uint8, cuda.MemoryPointer(cuda.Memory(size), 0))
        self.batch: object = None  # the last that used it
        self.uploaded = cupy.cuda.Event(disable_timing=True)
        self.released = cupy.cuda.Event(block=True, disable_timing=True)


class Uploader:
    """Any number of threads may use it: a stage is out of the deque while one has it."""

    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy
        self._stream = cupy.cuda.Stream(non_blocking=True)
        self._stages: deque[Stage] = deque()
        self._thread = threading.local()

    def start_batch(self) -> None:
        """In this thread. A batch may have several plans, and one does not wait for another."""
        self._thread.batch = object()

    @contextmanager
    def stage(self, size: int) -> Iterator[Stage]:
        """Memory for a plan. It is kept until the work that is queued within the block has run."""
        batch = getattr(self._thread, "batch", None)
        stage = self._idle_stage(batch)
        if stage is None or stage.size < size:
            stage = None  # freed first
            stage = Stage(self._cupy, size + size // 4)
        stage.batch = batch
        try:
            yield stage
        finally:
            self._cupy.cuda.get_current_stream().record(stage.released)
            self._stages.append(stage)

    def upload(self, stage: Stage, size: int) -> None:
        """The copy overlaps earlier kernels. Later work on the current stream waits for it."""
        stage.device.data.copy_from_host_async(stage.pinned.ptr, size, self._stream)
        self._cupy.cuda.get_current_stream().wait_event(self._stream.record(stage.uploaded))

    def _idle_stage(self, batch: object) -> Stage | None:
        try:
            oldest = self._stages.popleft()
        except IndexError:
            return None
        most = _MOST_IN_FLIGHT if oldest.batch is batch else IN_FLIGHT
        if len(self._stages) + 1 < most and not oldest.released.done:
            self._stages.appendleft(oldest)
            return None
        oldest.released.synchronize()
        return oldest
