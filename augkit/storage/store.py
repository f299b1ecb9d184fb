"""Arrays on disk under their keys, read through memory maps and shared by processes.

docs/caches.md has the format. Files only grow, so bytes that a reader has checked stay as they are. Nothing
is synced, and readers take no lock: whatever a crash or a full disk leaves behind fails its checksum.
"""

import math
import mmap
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from xxhash import xxh3_128

FORMAT = 1
ALIGNMENT = 64
SEGMENTS = 16  # to a budget. Each takes one map and one open file, and is deleted as a whole
STALE = 3600.0  # seconds without a reader after which a segment gives way to new arrays
PAUSE = 60.0  # seconds between two signs of use, and before writing is tried again
PATIENCE = 2.0  # seconds to wait for another writer, which may have been suspended


class Segment:
    """A file of arrays, and the index that lists them."""

    def __init__(self, data: Path) -> None:
        self.data, self.index = data, data.with_suffix(".index")
        self.map: mmap.mmap | bytes = b""
        self._known = 0  # bytes of the index

    def new_lines(self) -> list[bytes]:
        try:
            with self.index.open("rb") as file:
                file.seek(self._known)
                text = file.read()
        except OSError:
            return []
        whole = text[: text.rfind(b"\n") + 1]
        self._known += len(whole)
        return whole.splitlines()

    def map_up_to(self, end: int) -> None:
        """An earlier, shorter map lives on as long as the arrays in it."""
        if len(self.map) < end:
            with self.data.open("rb") as file:
                self.map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self.touch()

    def touch(self) -> None:
        with suppress(OSError):
            os.utime(self.data)


class Stored(NamedTuple):
    """An array that has passed its check."""

    shape: tuple[int, ...]
    dtype: np.dtype
    segment: Segment
    offset: int

    def view(self) -> np.ndarray:
        """Plain and read-only."""
        shape, dtype, segment, offset = self
        return np.ndarray(shape, dtype, segment.map, offset)


class Store:
    """Any number of threads and processes may use one folder at once. Keys are ASCII, without spaces."""

    def __init__(self, root: Path, budget: int) -> None:
        self.folder, self._budget = root / f"v{FORMAT}", budget
        self.refusal: str | None = None  # why an array was last turned away
        self._segments: list[Segment] = []  # from old to new
        self._entries: dict[bytes, Stored | tuple[Segment, bytes]] = {}  # or an unchecked line of an index
        self._lock = threading.RLock()
        self._touched, self._paused_until = time.monotonic(), -math.inf

    def get(self, key: bytes) -> Stored | None:
        """Among the arrays that were there at the last `refresh`. Each is checked once."""
        entry = self._entries.get(key)
        if entry is None or isinstance(entry, Stored):
            return entry
        try:
            stored = self._entries[key] = self._checked(*entry)
        except (OSError, ValueError, TypeError, OverflowError, SyntaxError):
            self._entries.pop(key, None)  # so that it is written again
            return None
        return stored

    def refresh(self) -> None:
        """Learn what has been written since. Only the newest segment ever grows."""
        with self._lock:
            try:
                names = sorted(name for name in os.listdir(self.folder) if _is_segment(name))
            except OSError:
                return
            known = {segment.data.name: segment for segment in self._segments}
            sealed = self._segments[:-1]
            self._segments = [known.get(name) or Segment(self.folder / name) for name in names]
            for segment in self._segments:
                for line in segment.new_lines() if segment not in sealed else ():
                    self._entries[line.partition(b" ")[0]] = segment, line

    def keep_in_use(self) -> None:
        """Call this often: it tells other processes not to delete the segments that this one reads."""
        if time.monotonic() - self._touched > PAUSE:
            self._touched = time.monotonic()
            for segment in self._segments:
                if len(segment.map):
                    segment.touch()

    def takes_more(self) -> bool:
        return time.monotonic() >= self._paused_until

    def put(self, key: bytes, array: np.ndarray) -> None:
        """Keep an array of numbers. Where that cannot be done, `refusal` says why, and writing pauses."""
        array = np.ascontiguousarray(array)
        head = b"%s %s %s" % (key, array.dtype.str.encode(), ",".join(map(str, array.shape)).encode())
        checksum = _checksum(head, array)
        with self._lock:
            if not self.takes_more():
                return
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                with FileLock(self.folder / "lock").acquire(timeout=PATIENCE, poll_interval=0.002):
                    self.refresh()
                    if key not in self._entries:
                        self._append(head, checksum, array)
            except Timeout:
                self._paused_until = time.monotonic() + PAUSE
            except (OSError, NotImplementedError) as error:  # the latter where the disk has no locks
                self._refuse(
                    f"cannot be written ({getattr(error, 'strerror', None) or error}). "
                    "Make room or allow writing there, or choose another cache_dir"
                )

    def _refuse(self, reason: str) -> None:
        self.refusal, self._paused_until = reason, time.monotonic() + PAUSE

    def _checked(self, segment: Segment, line: bytes) -> Stored:
        head, offset, checksum = line.rsplit(b" ", 2)
        _, dtype, sizes = head.decode().split(" ")
        stored = Stored(tuple(map(int, sizes.split(","))), np.dtype(dtype), segment, int(offset))
        if stored.dtype.kind not in "biuf" or stored.offset < 0:
            raise ValueError("the line is damaged")
        with self._lock:
            segment.map_up_to(stored.offset + math.prod(stored.shape) * stored.dtype.itemsize)
        if _checksum(head, stored.view()) != checksum:
            raise ValueError("the array is damaged")
        return stored

    def _append(self, head: bytes, checksum: bytes, array: np.ndarray) -> None:
        segment = self._segment_with_room(array.nbytes + ALIGNMENT + len(head) + 64)  # and the line's rest
        if segment is None:
            self._refuse(f"has reached cache_bytes={self._budget}. Raise that, or empty the folder")
            return
        with _appending(segment.data) as data:
            data.write(bytes(-data.tell() % ALIGNMENT))
            offset = data.tell()
            data.write(array.data)
        with segment.index.open("ab") as index:
            # The first line break ends any line that a killed writer has left unfinished.
            index.write(b"\n%s %d %s\n" % (head, offset, checksum))

    def _segment_with_room(self, needed: int) -> Segment | None:
        if needed > self._budget:
            return None
        sizes = {segment: _size(segment.data) + _size(segment.index) for segment in self._segments}
        if sum(sizes.values()) > self._budget:  # a larger budget has filled it, and may want it again
            return None
        while sum(sizes.values()) + needed > self._budget:
            oldest = min(sizes, key=lambda segment: segment.data.stat().st_mtime)
            if time.time() - oldest.data.stat().st_mtime < STALE:
                return None
            oldest.index.unlink(missing_ok=True)
            oldest.data.unlink()  # its maps stay valid
            del sizes[oldest]
        newest = self._segments[-1] if self._segments else None
        if newest in sizes and sizes[newest] < self._budget // SEGMENTS:
            return newest
        # Names never come again, and they rise even where the clocks of two hosts differ.
        number = max(time.time_ns(), int(newest.data.stem) + 1 if newest else 0)
        return Segment(self.folder / f"{number:020}.data")


@contextmanager
def _appending(path: Path) -> Iterator[BinaryIO]:
    """A failed write gives its room back. No index lists those bytes, so nobody reads them."""
    before = _size(path)
    try:
        with path.open("ab") as file:
            yield file
    except OSError:
        with suppress(OSError):
            os.truncate(path, before)
        raise


def _is_segment(name: str) -> bool:
    return name.endswith(".data") and name.removesuffix(".data").isdecimal()


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _checksum(head: bytes, array: np.ndarray) -> bytes:
    checksum = xxh3_128(head)
    checksum.update(array.data)
    return checksum.hexdigest().encode()
