"""EXIF orientation: how stored pixels must be turned to stand upright."""

import struct
from typing import NamedTuple

import numpy as np

EXIF_PREFIX = b"Exif\0\0"
ORIENTATION_TAG = 0x0112
_BYTE_ORDERS = {b"II": "<", b"MM": ">"}
_INTEGER_TYPES = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i"}
_ENTRY_SIZE = 12

Window = tuple[int, int, int, int]  # left, top, right, bottom


class Orientation(NamedTuple):
    """To stand upright: mirror the stored columns and rows, then swap the two axes."""

    mirror_x: bool
    mirror_y: bool
    swap: bool

    def upright(self, pixels: np.ndarray) -> np.ndarray:
        if self is UPRIGHT:
            return pixels
        # With a whole pixel as one item, NumPy copies several times faster than channel by channel.
        channels = pixels.shape[2:]
        flat = np.ascontiguousarray(pixels).reshape(*pixels.shape[:2], -1)
        items = flat.view(f"V{flat.shape[2] * flat.itemsize}")[..., 0]
        items = items[:: -1 if self.mirror_y else 1, :: -1 if self.mirror_x else 1]
        items = (items.T if self.swap else items).copy()
        return items.view(pixels.dtype).reshape(*items.shape, *channels)

    def stored_window(self, window: Window, height: int, width: int) -> Window:
        """Where an upright window lies in the stored image, whose size is given."""
        return self._mirrored(self._swapped(window), height, width)

    def upright_window(self, window: Window, height: int, width: int) -> Window:
        """The inverse of `stored_window`."""
        return self._swapped(self._mirrored(window, height, width))

    def _swapped(self, window: Window) -> Window:
        left, top, right, bottom = window
        return (top, left, bottom, right) if self.swap else window

    def _mirrored(self, window: Window, height: int, width: int) -> Window:
        left, top, right, bottom = window
        if self.mirror_x:
            left, right = width - right, width - left
        if self.mirror_y:
            top, bottom = height - bottom, height - top
        return left, top, right, bottom


UPRIGHT = Orientation(False, False, False)
ORIENTATIONS = {
    2: Orientation(True, False, False),
    3: Orientation(True, True, False),
    4: Orientation(False, True, False),
    5: Orientation(False, False, True),
    6: Orientation(False, True, True),
    7: Orientation(True, True, True),
    8: Orientation(True, False, True),
}


def read_orientation(exif: bytes) -> Orientation:
    """The orientation in an EXIF block. One that is absent, 0 or unreadable means none, as in viewers."""
    while exif.startswith(EXIF_PREFIX):
        exif = exif[len(EXIF_PREFIX) :]
    try:
        order = _BYTE_ORDERS[exif[:2]]
        (directory,) = struct.unpack_from(order + "I", exif, 4)
        (count,) = struct.unpack_from(order + "H", exif, directory)
        first, tag = directory + 2, struct.pack(order + "H", ORIENTATION_TAG)
        entry = first - 1
        while (entry := exif.find(tag, entry + 1, first + count * _ENTRY_SIZE)) >= 0:
            if (entry - first) % _ENTRY_SIZE == 0:
                (kind,) = struct.unpack_from(order + "H", exif, entry + 2)
                (value,) = struct.unpack_from(order + _INTEGER_TYPES[kind], exif, entry + 8)
                return ORIENTATIONS.get(value, UPRIGHT)
    except (KeyError, struct.error):
        pass
    return UPRIGHT
