"""Objects on their way between processes: a small pickle, and large arrays in shared memory.

That memory is a file without a name, whose descriptor is passed along. So the system frees it however the
processes end, and the size of /dev/shm is no limit. It is filled with `write` and never through a map, so a
lack of memory is an error and not a SIGBUS.
"""

import ctypes
import io
import mmap
import os
import pickle
import sys
import tempfile
import threading
import weakref
from functools import reduce
from typing import Any, NamedTuple

from xxhash import xxh3_128

from augkit.backends.pool import ALIGNMENT
from augkit.errors import AugkitError
from augkit.loader.workers.mapped import from_file, place_in_file
from augkit.steps.by_value import Pickler

SMALL = 2**15  # bytes. Smaller arrays go in the pickle, so that keeping a batch's labels keeps no block
_fork_count = 0


def _count_fork() -> None:
    global _fork_count
    _fork_count += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_count_fork)


class Parcel(NamedTuple):
    pickled: bytes
    spans: list[tuple[int, int]]  # where its arrays start and stop in the block


class Packed:
    """A pickle, and the large arrays that it leaves out."""

    def __init__(self, value: object, *, for_parent: bool = False) -> None:
        self._buffers: list[memoryview] = []
        file = io.BytesIO()
        pickler = _ReplyPickler if for_parent else _JobPickler
        pickler(file, protocol=5, buffer_callback=self._stays_in_pickle).dump(value)
        self.pickled = file.getvalue()

    def _stays_in_pickle(self, buffer: pickle.PickleBuffer) -> bool:
        if is_large := buffer.raw().nbytes >= SMALL:
            self._buffers.append(buffer.raw())
        return not is_large

    def digest(self) -> bytes:
        digest = xxh3_128(self.pickled)
        for buffer in self._buffers:
            digest.update(buffer)
        return digest.digest()

    def write(self, descriptor: int, start: int = 0) -> Parcel:
        spans, end = [], start
        for buffer in self._buffers:
            start = end = end + -end % ALIGNMENT
            while end - start < len(buffer):
                try:
                    end += os.pwrite(descriptor, buffer[end - start :], end)
                except OSError as error:
                    raise AugkitError(
                        f"{start + len(buffer):,} bytes of shared memory cannot be had ({error.strerror}). "
                        "Lower batch_size, threads or prefetch, or use workers='threads'."
                    ) from None
            spans.append((start, end))
        return Parcel(self.pickled, spans)


class _JobPickler(Pickler):
    def reducer_override(self, value: Any) -> Any:
        return (from_file, (place,)) if (place := place_in_file(value)) else super().reducer_override(value)


class _ReplyPickler(Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Sent by value, a class of the user's script would have its methods replaced there by copies."""
        if isinstance(value, type) and value.__module__ == "__main__" and "<" not in value.__qualname__:
            return _from_script, (value.__qualname__,)
        return super().reducer_override(value)


def _from_script(name: str) -> Any:
    return reduce(getattr, name.split("."), sys.modules["__main__"])


def unpack_copy(parcel: Parcel, descriptor: int) -> Any:
    """With arrays of its own."""
    if not parcel.spans:
        return pickle.loads(parcel.pickled)
    with mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ) as mapped, memoryview(mapped) as memory:
        buffers = [bytearray(memory[start:stop]) for start, stop in parcel.spans]
    return pickle.loads(parcel.pickled, buffers=buffers)


def unpack_shared(parcel: Parcel, descriptor: int) -> Any:
    """From a block that is never written again. Processes share its pages until they change them."""
    return _unpack(parcel, mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY) if parcel.spans else b"")


def _unpack(parcel: Parcel, memory: Any) -> Any:
    view = memoryview(memory).cast("B")
    return pickle.loads(parcel.pickled, buffers=[view[start:stop] for start, stop in parcel.spans])


class Block:
    """Shared memory that grows as it is written."""

    def __init__(self) -> None:
        if hasattr(os, "memfd_create"):
            self.descriptor = os.memfd_create("augkit")
        else:
            with tempfile.TemporaryFile() as file:
                self.descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self.descriptor).atexit = False
        self._map: mmap.mmap | None = None
        self._lease: weakref.ref[Any] | None = None
        self._forks_before = _fork_count

    def is_inherited(self) -> bool:
        """Whether a forked process has it too. Nothing tells when that one has done with its batch."""
        return self._forks_before != _fork_count

    def is_lent(self) -> bool:
        return self._lease is not None and self._lease() is not None

    def lend(self, parcel: Parcel) -> Any:
        """Without a copy. The arrays and all their views keep a lease alive, as in `backends/pool.py`."""
        if not parcel.spans:
            return pickle.loads(parcel.pickled)
        if self._map is None or len(self._map) < parcel.spans[-1][1]:
            self._map = mmap.mmap(self.descriptor, 0)
        lease = (ctypes.c_ubyte * len(self._map)).from_buffer(self._map)
        self._lease = weakref.ref(lease)
        return _unpack(parcel, lease)


class Blocks:
    """At most `most` blocks for batches, each used again once nothing refers to its batch."""

    def __init__(self, most: int) -> None:
        self._most, self._count = most, 0
        self._resting: list[Block] = []
        self._lock = threading.Lock()

    def take(self) -> Block | None:
        """None where the user keeps all of them. Each holds open files, of which a process has few."""
        with self._lock:
            for block in self._resting:
                if not block.is_lent():
                    self._resting.remove(block)
                    return Block() if block.is_inherited() else block
            if self._count == self._most:
                return None
            self._count += 1
            return Block()

    def give_back(self, block: Block) -> None:
        with self._lock:
            self._resting.append(block)
