"""Whether a video file is all there. One that ends between two frames reads without a complaint."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from av import VideoStream
    from av.container import InputContainer

_SEGMENT = bytes.fromhex("18538067")  # the element that holds all of a Matroska file
_HEAD_BYTES, _TAIL_BYTES = 256, 16


def missing_part(
    container: "InputContainer", stream: "VideoStream", count: int, last: int, opened: Callable[[], BinaryIO]
) -> str | None:
    """What the container tells of a stream with `count` packets, the latest of which has the stamp `last`."""
    kind = container.format.name.partition(",")[0]
    if kind == "mov" and count < len(stream.index_entries):
        return f"it has {count} of its {len(stream.index_entries)} frames"
    if kind == "avi" and max(count, last + 1) < stream.frames:  # a stamp is a number, and frames may be empty
        return f"it has {count} of its {stream.frames} frames"
    if kind == "matroska":
        with opened() as file:
            stated, size = _matroska_bytes(file.read(_HEAD_BYTES)), file.seek(0, os.SEEK_END)
        return f"it has {size} of its {stated} bytes" if size < stated else None
    if kind == "gif":
        with opened() as file:
            file.seek(-_TAIL_BYTES, os.SEEK_END)
            return None if b"\0;" in file.read() else "it has no end mark"
    return None


def _matroska_bytes(head: bytes) -> int:
    """Where its segment ends, or 0 if it does not say, as a live recording does not."""
    before, _, rest = head.partition(_SEGMENT)
    width = 9 - rest[0].bit_length() if rest else 0  # the first bit that is set tells the number's own length
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(rest[:width]) & unknown
    return 0 if length == unknown else len(before) + len(_SEGMENT) + width + length
