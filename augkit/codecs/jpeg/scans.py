"""Whether a JPEG's compressed data is all there. An end marker neither proves that nor is needed for it.

Where the data stops early at a marker, libjpeg fills in gray and Pillow does not pass its warning on. So a
doubtful file is decoded again with noise after its data: that changes the picture only if more was wanted.
"""

import hashlib
import re
import struct
from typing import NamedTuple

END_OF_IMAGE = b"\xff\xd9"
START_OF_SCAN = 0xDA
_PROGRESSIVE_FRAMES = (0xC2, 0xC6, 0xCA, 0xCE)
_COEFFICIENTS = 64
_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")  # restart markers and stuffed bytes belong to the data
# It begins with ones, because libjpeg takes missing bits for zeros.
_BITS = b"\xfe" + hashlib.shake_128(b"noise").digest(64).replace(b"\xff", b"\x00")
# Data that stops just before a restart marker goes on only after the right one.
NOISE = _BITS + b"".join(bytes([0xFF, restart]) + _BITS for restart in range(0xD0, 0xD8))


class Scans(NamedTuple):
    end: int  # of the last scan's data, or of a trailer that no marker sets apart from it
    are_all_there: bool  # a scan has begun for the last bit of every coefficient


def find_scans(data: bytes, frame: int, first_scan: int) -> Scans:
    """`frame` and `first_scan` are the places of those segments' markers."""
    is_progressive = data[frame + 1] in _PROGRESSIVE_FRAMES
    components = data[frame + 10 : frame + 10 + 3 * data[frame + 9] : 3]
    missing = {(component, place) for component in components for place in range(_COEFFICIENTS)}
    at = end = first_scan
    while missing and at + 4 <= len(data) and not data.startswith(END_OF_IMAGE, at):
        is_scan = data[at + 1] == START_OF_SCAN
        stop = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        header = data[at + 4 : stop]
        marker = _MARKER.search(data, stop)
        at = marker.start() if marker else len(data)
        if is_scan and len(header) >= 4:
            end = at
            named, (first, last, bits) = header[1:-3:2], header[-3:]
            if len(named) == len(components):
                named = components  # some encoders number them differently in the two headers
            if not is_progressive:
                missing -= {(component, place) for component in named for place in range(_COEFFICIENTS)}
            elif bits & 15 == 0:
                missing -= {(component, place) for component in named for place in range(first, last + 1)}
    return Scans(end, not missing)


def before_trailer(data: bytes) -> bytes:
    """A file that has no end marker, less what is surely not its picture's data.

    Any bytes pass for data, so a trailer that is left on could make up for a short loss.
    """
    directory = data.rfind(b"SEFH")  # Samsung's: a version, a count, and a row for each block before it
    if data.endswith(b"SEFT") and directory > 0:
        rows = data[directory + 12 : -8]
        blocks = struct.iter_unpack("<4sII", rows[: len(rows) // 12 * 12])
        starts = [
            directory - back
            for kind, back, _ in blocks
            if back < directory and data.startswith(kind, directory - back)
        ]
        return data[: min(starts, default=directory)]
    # A download that broke off may leave zeros. And a trailer has at least one byte.
    return data.rstrip(b"\x00\xff")[:-1]
