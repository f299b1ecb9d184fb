"""Millions of short values in two buffers.

A list would spend 60 bytes on each, and its reference counts would make every forked worker copy it.
"""

import os
from array import array
from collections.abc import Iterable, Iterator

from augkit.storage.flat import FlatPaths


class PackedBytes:
    def __init__(self) -> None:
        self._data = bytearray()
        self._offsets = array("q", [0])

    def append(self, value: bytes) -> None:
        self._data += value
        self._offsets.append(len(self._data))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    @property
    def size(self) -> int:
        """Of all values, in bytes."""
        return len(self._data)

    def __getitem__(self, index: int) -> bytearray:
        index = range(len(self))[index]
        return self._data[self._offsets[index] : self._offsets[index + 1]]


class PackedStrings:
    # A file name that is not valid UTF-8 reaches Python with surrogates in it.
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._packed = PackedBytes()
        for value in values:
            self.append(value)

    def append(self, value: str) -> None:
        self._packed.append(value.encode(errors="surrogatepass"))

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, index: int) -> str:
        return self._packed[index].decode(errors="surrogatepass")

    def take(self, indices: Iterable[int], prefix: str = "") -> list[str]:
        """For indices that are not negative."""
        data, offsets = self._packed._data, self._packed._offsets
        return [prefix + data[offsets[i] : offsets[i + 1]].decode("utf-8", "surrogatepass") for i in indices]

    def as_paths(self, prefix: str = "") -> FlatPaths | None:
        """In the same memory. None unless the system would have the same bytes for them."""
        data = self._packed._data
        try:
            is_same = data.isascii() or os.fsencode(data.decode(errors="surrogatepass")) == data
        except UnicodeError:
            return None
        return (
            FlatPaths(os.fsencode(prefix), data, self._packed._offsets) if is_same and 0 not in data else None
        )

    def __iter__(self) -> Iterator[str]:
        return (self[index] for index in range(len(self)))
