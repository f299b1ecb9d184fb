"""The TFRecord container: each record is its length, a checksum of that, its bytes and their checksum."""

import re
import struct
from array import array
from typing import BinaryIO

import google_crc32c
import numpy as np

from augkit.errors import DataError
from augkit.storage.shards import GZIP_SIGNATURE
from augkit.storage.text import at_line, lines, read_text
from augkit.terminal import Progress

_HEADER = struct.Struct("<QI")
_FOOTER = struct.Struct("<I")
HEADER_SIZE = _HEADER.size
_OVERHEAD = _HEADER.size + _FOOTER.size
_INDEX_LINE = re.compile(r"(\d{1,18})\s+(\d{1,18})", re.ASCII)


def frame(payload: bytes) -> bytes:
    """One record as it is stored. A TFRecord file is any number of these, end to end."""
    length = len(payload).to_bytes(8, "little")
    return b"".join([length, _FOOTER.pack(_checksum(length)), payload, _FOOTER.pack(_checksum(payload))])


def unframe(record: bytes, size: int) -> bytes:
    """The payload of a stored record that should have `size` bytes, once both checksums hold."""
    if len(record) < size:
        raise DataError("the file ends inside this record. It has changed since the source was opened.")
    if _length(record) != size - _OVERHEAD:
        raise DataError("the record's length is damaged, or the index belongs to another file.")
    payload = record[_HEADER.size : -_FOOTER.size]
    if _FOOTER.unpack_from(record, size - _FOOTER.size)[0] != _checksum(payload):
        raise DataError(
            'the record fails its checksum. Copy the file again, or skip it with Loader(on_error="skip").'
        )
    return payload


def is_compressed(start: bytes) -> bool:
    """Judged by a file's first bytes. A plain record's length can look like either signature."""
    if len(start) < 2 or _length(start) is not None:
        return False
    return start.startswith(GZIP_SIGNATURE) or (start[0] == 0x78 and int.from_bytes(start[:2]) % 31 == 0)


def scan(file: BinaryIO, size: int, path: str, progress: Progress) -> np.ndarray:
    """The offset of every record, and then the file's size. Reads only the headers."""
    offsets, offset = array("q", [0]), 0
    while offset < size:
        file.seek(offset)
        header = file.read(_HEADER.size)
        length = _length(header)
        if length is None and offset == 0:
            raise DataError(
                f"this is not a TFRecord file, or it is damaged at offset 0: it begins with {header!r}. "
                "Check that the paths match only record files.",
                file=path,
            )
        if length is None and len(header) == _HEADER.size:
            reason = "its length fails its checksum, so no later record can be found. Copy the file again."
            raise DataError(reason, file=place(path, len(offsets) - 1, offset))
        if length is None or offset + length + _OVERHEAD > size:
            reason = f"it is longer than the {size - offset} bytes that are left. Copy the file again."
            raise DataError(reason, file=place(path, len(offsets) - 1, offset))
        progress.advance(length + _OVERHEAD)
        offset += length + _OVERHEAD
        offsets.append(offset)
    return np.array(offsets)


def read_index(index_path: str, size: int, path: str) -> np.ndarray:
    """What `scan` gives, from a DALI index file: a line for each record, with its offset and its size."""
    remedy = f"It must list every record of {path}. Make it again with tfrecord2idx, or omit index_paths."
    offsets = array("q", [0])
    for number, line in lines(read_text(index_path)):
        match = _INDEX_LINE.fullmatch(line)
        if not match:
            problem = f"expected an offset and a size with a space between them, not {line[:60]!r}"
        elif int(match[1]) != offsets[-1]:
            problem = f"the next record begins at offset {offsets[-1]}, not {match[1]}"
        elif not _OVERHEAD <= int(match[2]) <= size - offsets[-1]:
            problem = f"no record of {match[2]} bytes fits at offset {match[1]} of {size} bytes"
        else:
            offsets.append(offsets[-1] + int(match[2]))
            continue
        raise at_line(index_path, number, f"{problem}. {remedy}")
    if offsets[-1] != size:
        raise DataError(f"the index covers {offsets[-1]} of {size} bytes. {remedy}", file=index_path)
    return np.array(offsets)


def place(path: str, record: int, offset: int) -> str:
    return f"{path}, record {record} at offset {offset}"


def _length(header: bytes) -> int | None:
    """The payload's length, or None if the header is cut short or damaged."""
    if len(header) < _HEADER.size:
        return None
    length, checksum = _HEADER.unpack_from(header)
    return length if checksum == _checksum(header[:8]) else None


def _checksum(data: bytes) -> int:
    """CRC-32C, rotated and offset as the format demands."""
    crc = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
