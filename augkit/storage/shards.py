"""Files that each hold many samples: reading any part of them, whether local, remote or compressed."""

import io
import os
import tempfile
import threading
import weakref
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from operator import index as as_index
from typing import Any, BinaryIO

from augkit.errors import DataError
from augkit.storage.files import file_size, open_file, read_range

GZIP_SIGNATURE = b"\x1f\x8b\x08"
_CHUNK = 1 << 20
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class Numbering:
    """The samples of several shards, numbered through."""

    def __init__(self, counts: Iterable[int]) -> None:
        self._starts = [0, *accumulate(counts)]

    def __len__(self) -> int:
        return self._starts[-1]

    def locate(self, index: int) -> tuple[int, int]:
        """A sample's shard, and its place there."""
        index, count = as_index(index), self._starts[-1]
        if not -count <= index < count:
            raise IndexError(f"there is no sample {index} among {count}")
        index %= count
        shard = bisect_right(self._starts, index) - 1
        return shard, index - self._starts[shard]


class Shards:
    """Random access to the contents of files.

    A compressed file allows none, so it is unpacked when first read, into a temporary file without a name,
    which no crash can leave behind. Forked children share that file; an unpickled copy unpacks its own.
    """

    def __init__(self, paths: Sequence[str], compressed: Sequence[bool]) -> None:
        self.paths = paths
        self._compressed = compressed
        self._unpacked: dict[int, tuple[_Spool, int, int]] = {}  # a shard's spool, start and size
        self._spools: dict[int, _Spool] = {}  # by process, so that no two append to one

    def __reduce__(self) -> tuple[Any, ...]:
        return Shards, (self.paths, self._compressed)

    def size(self, shard: int) -> int:
        return self._unpack(shard)[2] if self._compressed[shard] else file_size(self.paths[shard])

    def read(self, shard: int, start: int, length: int) -> bytes:
        """`length` bytes, or fewer where the shard ends."""
        if not self._compressed[shard]:
            return read_range(self.paths[shard], start, length)
        spool, first, size = self._unpack(shard)
        return spool.read(first + start, max(min(length, size - start), 0))

    def open(self, shard: int) -> BinaryIO:
        """A seekable file, for scanning."""
        if self._compressed[shard]:
            return io.BufferedReader(_Unpacked(self, shard))
        return open_file(self.paths[shard])

    def _unpack(self, shard: int) -> tuple["_Spool", int, int]:
        if shard not in self._unpacked:
            spool = self._spools.get(os.getpid()) or self._spools.setdefault(os.getpid(), _Spool())
            with spool.lock:
                if shard not in self._unpacked:
                    self._unpacked[shard] = (spool, *spool.append(self.paths[shard]))
        return self._unpacked[shard]


class _Spool:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        # Unbuffered, or a forked child would write its copy of the buffer at exit.
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, path: str) -> tuple[int, int]:
        start = self._file.seek(0, os.SEEK_END)
        with open_decompressed(path) as contents:
            try:
                while chunk := contents.read(_CHUNK):
                    while chunk:
                        chunk = chunk[self._file.write(chunk) :]
            except OSError as error:
                raise DataError(
                    f"it cannot be unpacked into {tempfile.gettempdir()}: {error}. Point TMPDIR at a disk "
                    "with room for it, or decompress the dataset.",
                    file=path,
                ) from error
        return start, self._file.tell() - start

    def read(self, start: int, length: int) -> bytes:
        if hasattr(os, "pread"):  # it leaves the position alone, which forked processes share
            return os.pread(self._file.fileno(), length, start)
        with self.lock:
            self._file.seek(start)
            return self._file.read(length)


class _Unpacked(io.RawIOBase):
    def __init__(self, shards: Shards, shard: int) -> None:
        self._shards, self._shard, self._position = shards, shard, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._shards.size(self._shard))[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._shards.read(self._shard, self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def open_decompressed(path: str) -> BinaryIO:
    """The contents of a gzip or zlib file, to be read from start to end."""
    return io.BufferedReader(_Inflater(open_file(path), path))


class _Inflater(io.RawIOBase):
    def __init__(self, file: BinaryIO, path: str) -> None:
        self._file, self._path, self._position = file, path, 0
        self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()

    def readinto(self, buffer: Any) -> int:
        while True:
            if self._stream.eof:  # gzip files may be joined end to end
                if not (packed := self._stream.unused_data or self._file.read(io.DEFAULT_BUFFER_SIZE)):
                    return 0
                self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)
            else:
                packed = self._stream.unconsumed_tail or self._file.read(len(buffer))
            try:
                data = self._stream.decompress(packed, len(buffer))
            except zlib.error as error:
                raise self._damaged(error) from error
            if data:
                buffer[: len(data)] = data
                self._position += len(data)
                return len(data)
            if not packed and not self._stream.eof:
                raise self._damaged("it ends early")

    def _damaged(self, cause: object) -> DataError:
        reason = f"the compressed file is damaged after offset {self._position} of its contents ({cause})."
        return DataError(f"{reason} Copy it again.", file=self._path)
