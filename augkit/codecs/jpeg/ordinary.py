"""Read and decode many JPEG files in one call, if they are ordinary: whole, upright, gray or colour.

It takes only what `header.py` would take with the same result, and leaves every other file to that, which
also has all the messages.
"""

import numpy as np
from numba import int64

from augkit.codecs.jpeg.structures import FILE
from augkit.codecs.orientation import EXIF_PREFIX, ORIENTATION_TAG
from augkit.native.files import read_file
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, call, pointer, records
from augkit.native.scalars import greater, lesser

MOST_FILE_BYTES = 4 << 20  # beside decoding a larger file, Python's part does not matter
NO_ROOM = -1

_file_at, _FILE_BYTES = records(FILE), FILE.itemsize
_START_OF_IMAGE, _END_OF_IMAGE = 0xFFD8, 0xFFD9
_BASELINE, _PROGRESSIVE, _HUFFMAN_TABLES, _START_OF_SCAN = 0xFFC0, 0xFFC2, 0xFFC4, 0xFFDA
_QUANTIZATION, _RESTART_INTERVAL, _APP0, _APP1, _APP15, _COMMENT = (
    0xFF00 + marker for marker in (0xDB, 0xDD, 0xE0, 0xE1, 0xEF, 0xFE)
)
_EXIF, _EXIF_BYTES = int.from_bytes(EXIF_PREFIX), len(EXIF_PREFIX)
_INTEL, _MOTOROLA = int.from_bytes(b"II"), int.from_bytes(b"MM")
_SHORT, _ENTRY_BYTES = 3, 12


@helper
def _number(at: Address, size: int, is_big_endian: int) -> int:
    value = 0
    for place in range(size):
        value = value << 8 | pointer(at, np.uint8)[place if is_big_endian else size - 1 - place]
    return value


@helper
def _is_upright(exif: Address, size: int) -> bool:
    """Whether an EXIF block, after its prefix, plainly says so or has no orientation."""
    order = _number(exif, 2, 1) if size >= 8 else 0
    if (order != _INTEL) & (order != _MOTOROLA):
        return False
    is_big = np.int64(order == _MOTOROLA)
    first = _number(exif + 4, 4, is_big) + 2
    if first > size:
        return False
    stop = first + _number(exif + first - 2, 2, is_big) * _ENTRY_BYTES
    if stop > size:
        return False
    for entry in range(exif + first, exif + stop, _ENTRY_BYTES):
        if _number(entry, 2, is_big) == ORIENTATION_TAG:
            return (_number(entry + 2, 2, is_big) == _SHORT) & (_number(entry + 8, 2, is_big) <= 1)
    return True


@helper
def _read_frame(file: Record, marker: int, body: Address, size: int) -> bool:
    if size < 6:
        return False
    values = pointer(body, np.uint8)
    components = np.int64(values[5])
    if (values[0] != 8) | ((components != 1) & (components != 3)) | (size != 6 + 3 * components):
        return False
    file.height, file.width = _number(body + 1, 2, 1), _number(body + 3, 2, 1)
    file.sampling = 1
    for component in range(components):
        file.sampling = greater(file.sampling, np.int64(values[7 + 3 * component]) >> 4)
    file.is_progressive = marker == _PROGRESSIVE
    return (file.height > 0) & (file.width > 0)


@helper
def _is_ordinary(file: Record, data: Address, size: int) -> bool:
    """It notes what the frame header says."""
    end = data + size - 2
    if size < 4 or _number(data, 2, 1) != _START_OF_IMAGE or _number(end, 2, 1) != _END_OF_IMAGE:
        return False
    at, has_frame, has_exif = data + 2, False, False
    while at + 4 <= end:
        marker, body, length = _number(at, 2, 1), at + 4, _number(at + 2, 2, 1) - 2
        at = body + length
        if (length < 0) | (at > end):
            return False
        if marker == _START_OF_SCAN:
            return has_frame
        if _BASELINE <= marker <= _PROGRESSIVE:
            if has_frame or not _read_frame(file, marker, body, length):
                return False
            has_frame = True
        elif (marker == _APP1) & (not has_exif):
            if length < _EXIF_BYTES:
                return False
            has_exif = _number(body, _EXIF_BYTES, 1) == _EXIF
            if has_exif and not _is_upright(body + _EXIF_BYTES, length - _EXIF_BYTES):
                return False
        else:
            is_table = (marker == _HUFFMAN_TABLES) | (marker == _QUANTIZATION) | (marker == _RESTART_INTERVAL)
            if not (is_table | (_APP0 <= marker <= _APP15) | (marker == _COMMENT)):
                return False
    return False


@helper
def open_file(
    file: Record, name: Address, functions: Address, memory: Address, room: int, most_pixels: int
) -> int:
    """Its size, which is 0 unless it is ordinary, or `NO_ROOM`. With a `name`, it is read into `memory`."""
    if name:
        size = read_file(functions, name, memory, lesser(room, MOST_FILE_BYTES))
        if room <= size < MOST_FILE_BYTES:
            return NO_ROOM
        file.data, file.size = memory, size
    is_ordinary = 0 < file.size < MOST_FILE_BYTES and _is_ordinary(file, file.data, file.size)
    if not is_ordinary or file.height * file.width > most_pixels:
        file.size = 0
    return file.size


@compiled(int64(int64, int64, int64, int64, int64, int64, int64, int64), bookkeeping=True)
def open_files(
    files: Address,
    first: int,
    stop: int,
    names: Address,
    functions: Address,
    memory: Address,
    room: int,
    most_pixels: int,
) -> int:
    """Read headers, and give each file that is not ordinary the size 0. Returns where it ran out of room.

    With `names`, which follow each other with a zero after each, the files are first read into `memory`.
    """
    for number in range(stop):
        name = names
        while names and pointer(names, np.uint8)[0]:
            names += 1
        names += names != 0
        if number < first:
            continue
        used = open_file(_file_at(files, number), name, functions, memory, room, most_pixels)
        if used == NO_ROOM:
            return number
        memory, room = memory + used, room - used
    return stop


@helper
def _widen(file: Record) -> None:
    """As `Jpeg.decode_window` does."""
    left, top = lesser(greater(file.left, 0), file.width - 1), lesser(greater(file.top, 0), file.height - 1)
    right, margin, group = greater(file.right, left + 1), 2 * file.sampling, 8 * file.sampling
    file.top, file.bottom = top, lesser(greater(file.bottom, top + 1), file.height)
    file.left = 0 if file.is_progressive else greater(left - margin, 0) // group * group
    file.right = file.width if file.is_progressive else lesser(right + margin, file.width)


@helper
def decode_file(address: Address, setup: Address, state: Address, memory: Address, room: int) -> int:
    """Decode a FILE's window into `memory`. Returns its bytes, or 0 if it is too large or doubtful."""
    file = _file_at(address, 0)
    if file.size == 0:
        return 0
    _widen(file)
    file.row_stride = (file.right - file.left) * file.channels
    size = (file.bottom - file.top) * file.row_stride
    file.factor, file.pixels, file.filled = 1, memory, 0
    if size <= room:
        call(pointer(setup, np.int64)[0], (setup, address, state))
    if not file.filled:
        file.size = 0  # so that it is not tried again
        return 0
    file.origin = memory - file.top * file.row_stride - file.left * file.channels
    return size


@compiled(int64(int64, int64, int64, int64, int64, int64), bookkeeping=True)
def decode_files(
    files: Address, count: int, setup: Address, state: Address, memory: Address, room: int
) -> int:
    """Decode windows into `memory`, one after the other. Returns how many it could."""
    decoded = 0
    for number in range(count):
        size = decode_file(files + number * _FILE_BYTES, setup, state, memory, room)
        memory, room, decoded = memory + size, room - size, decoded + (size > 0)
    return decoded
