"""A batch's ordinary JPEG files as rows of a table, with no Python object and no GIL for each."""

import ctypes
import os
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np

from augkit import limits
from augkit.codecs.jpeg import libjpeg
from augkit.codecs.jpeg.header import Jpeg
from augkit.codecs.jpeg.ordinary import MOST_FILE_BYTES, decode_files, open_files
from augkit.codecs.jpeg.structures import FILE, offsets_of, state_bytes
from augkit.fields import Field, Image
from augkit.native.files import file_functions
from augkit.native.memory import Address, address_of

# The table's columns. A row whose size is 0 stands for a file that must be opened by itself.
WORDS = FILE.itemsize // 8
_DATA, SIZE, _SPACE, CHANNELS, _LEFT, HEIGHT, WIDTH, ORIGIN, ROW_STRIDE = (
    offsets_of(FILE)[name] // 8
    for name in ("data", "size", "space", "channels", "left", "height", "width", "origin", "row_stride")
)
_RECURS = offsets_of(FILE)["recurs"] // 8
WINDOW = slice(_LEFT, _LEFT + 4)

WINDOW_BYTES = 16 << 20  # a larger window is decoded by itself
_CHUNK_BYTES = 2 * MOST_FILE_BYTES


def takes(field: Field) -> bool:
    """Whether libjpeg's pixels are the field's value as they are."""
    return (
        type(field) is Image
        and field.color in ("rgb", "bgr", "rgba")
        and field.dtype in (None, "uint8")
        and not field.draft
        and libjpeg.decoder() is not None
    )


def most_bytes(rows: np.ndarray) -> int:
    """That the rows' windows can take, at the pictures' full width."""
    _, top, _, bottom = rows[:, WINDOW].T
    heights = np.clip(bottom - top, 1, rows[:, HEIGHT]) * (rows[:, SIZE] > 0)
    return int(heights @ (rows[:, WIDTH] * rows[:, CHANNELS]))


def _blank_row(color: str) -> "array[int]":
    row = array("q", [0] * WORDS)
    row[_SPACE], row[CHANNELS] = libjpeg.LAYOUTS[color]
    row[_RECURS] = 1
    return row


_BLANK_ROWS = {color: _blank_row(color) for color in libjpeg.LAYOUTS}


def _most_pixels() -> int:
    return min(limits.max_pixels(), 1 << 62)


class JpegBatch:
    """The memory for the files of one batch after another, for one thread at a time."""

    def __init__(self) -> None:
        decoder = libjpeg.decoder()
        assert decoder is not None
        # Held here, since a cache that two threads miss together keeps only one of their results.
        self._decoder, self._functions = decoder, file_functions()
        self._functions_address = address_of(self._functions)
        # Pages cost nothing until they are written.
        self._state, self._window = (
            np.empty(size, np.uint8) for size in (state_bytes(MOST_FILE_BYTES), WINDOW_BYTES)
        )
        self._state_address, self._window_address = address_of(self._state), address_of(self._window)
        self._chunks: list[tuple[np.ndarray, Address]] = []
        self._used = 0

    def read(self, values: Sequence[Any], field: Image) -> np.ndarray:
        """A row for each path or `bytes`. It is good until `clear`, while the caller holds the values."""
        count, most_pixels = len(values), _most_pixels()
        table = np.ndarray((count, WORDS), np.int64, _BLANK_ROWS[field.color] * count)
        at = address_of(table)
        if isinstance(values[0], bytes):
            table[:, _DATA] = np.frombuffer(bytes((ctypes.c_char_p * count)(*values)), np.int64)
            table[:, SIZE] = list(map(len, values))
            open_files.call(at, 0, count, 0, 0, 0, 0, most_pixels)
            return table
        try:
            names = os.fsencode("\0".join(map(os.fspath, values)) + "\0")
        except UnicodeError:
            return table
        first = 0 if names.count(0) == count else count  # a zero in a name would cut it short
        names_at = address_of(np.ndarray(len(names), np.uint8, names))
        while first < count:
            memory = self._chunk()
            first = open_files.call(
                at, first, count, names_at, self._functions_address, memory, _CHUNK_BYTES, most_pixels
            )
        return table

    def for_opening(self, field: Image) -> tuple[Address, Address, Address, int, int]:
        """A row to start from, and the last arguments of `open_file`: new memory, good until `clear`."""
        blank, _ = _BLANK_ROWS[field.color].buffer_info()
        return blank, self._functions_address, self._chunk(), _CHUNK_BYTES, _most_pixels()

    def _chunk(self) -> Address:
        if self._used == len(self._chunks):
            chunk = np.empty(_CHUNK_BYTES, np.uint8)
            self._chunks.append((chunk, address_of(chunk)))
        self._used += 1
        return self._chunks[self._used - 1][1]

    def decode(self, rows: np.ndarray, memory: Address, room: int) -> int:
        """Decode the rows' windows into `memory`. Returns how many it could: the others get the size 0."""
        return decode_files.call(
            address_of(rows), len(rows), self._decoder.setup, self._state_address, memory, room
        )

    def for_one_window(self) -> tuple[Address, Address, Address, int]:
        """The arguments of `decode_file`, for windows of which each is used up before the next is decoded."""
        return self._decoder.setup, self._state_address, self._window_address, len(self._window)

    def by_itself(self, row: np.ndarray, value: os.PathLike[str] | str | bytes, field: Field) -> Jpeg:
        """The bytes that were read, since the file may have changed meanwhile."""
        if isinstance(value, bytes):
            return Jpeg(value, field, None)
        return Jpeg(ctypes.string_at(int(row[_DATA]), int(row[SIZE])), field, os.fspath(value))

    def clear(self) -> None:
        """The next batch is likely to need as much memory as this one."""
        if self._used:
            del self._chunks[self._used :]
            self._used = 0
