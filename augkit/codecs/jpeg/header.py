"""JPEG files: the header, read by hand because it is needed for every sample, and the choice of decoder."""

import struct

import numpy as np

from augkit.codecs.conversion import convert, decoded_type, rescale
from augkit.codecs.encoded import Encoded, check_size, damaged, warn_of_lossy_mask
from augkit.codecs.jpeg import libjpeg
from augkit.codecs.jpeg.scans import END_OF_IMAGE, NOISE, START_OF_SCAN, before_trailer, find_scans
from augkit.codecs.orientation import EXIF_PREFIX, UPRIGHT, Window, read_orientation
from augkit.codecs.pillow import open_image, read_pixels
from augkit.errors import DataError
from augkit.fields import Field, Image, Mask

JPEG_SIGNATURE = b"\xff\xd8\xff"
_APP1 = 0xE1
_BASELINE, _EXTENDED, _PROGRESSIVE = 0xC0, 0xC1, 0xC2
_FIRST_ARITHMETIC = 0xC9
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_WITHOUT_LENGTH = frozenset([0x00, 0x01, 0xFF, *range(0xD0, 0xDA)])
_BLOCK = 8

_read_segment = struct.Struct(">BBH").unpack_from  # 0xFF, marker, length
_read_frame = struct.Struct(">BHHB").unpack_from  # bits, height, width, components
_SAMPLING_OFFSET = 11  # of the first component's sampling factors in a frame segment; 3 bytes a component


class Jpeg(Encoded):
    """A JPEG file. `libjpeg` decodes the usual kinds, in part if asked, and Pillow whatever it declines."""

    __slots__ = ("_components", "_frame", "_height", "_scan", "_width")

    def __init__(self, data: bytes, field: Field, name: str | None) -> None:
        self.data, self.field, self.name = data, field, name
        frame, exif, at = 0, b"", 2
        try:
            while True:
                lead, marker, length = _read_segment(data, at)
                if lead != 0xFF or marker in _WITHOUT_LENGTH:
                    at = data.index(0xFF, at + 1)  # decoders pass over padding and stray bytes
                    continue
                if marker in _FRAMES:
                    frame = frame or at
                elif marker == START_OF_SCAN:
                    break
                elif marker == _APP1 and not exif and data.startswith(EXIF_PREFIX, at + 4):
                    exif = data[at + 4 : at + 2 + length]
                at += length + 2
            bits, height, width, components = _read_frame(data, frame + 4)
        except (struct.error, ValueError):
            raise damaged("it ends inside its header", name) from None
        if not frame or components not in (1, 3, 4) or frame + 10 + 3 * components > at:
            raise damaged("it has no valid frame header", name)
        check_size(height, width, name)
        if bits != 8:
            raise DataError(f"{bits}-bit JPEG is not supported. Convert it to 8 bits, or to PNG.", file=name)
        self._frame, self._height, self._width, self._components = frame, height, width, components
        self._scan = at
        # Checked here, since decoding a window stops early and would never reach the missing part.
        if not data.endswith(END_OF_IMAGE) and data.find(END_OF_IMAGE, at) < 0:
            self.data = self._without_trailer()
        if isinstance(field, Mask):
            warn_of_lossy_mask()
        self.orientation = orientation = read_orientation(exif) if exif else UPRIGHT
        tail, self.dtype = decoded_type(field, 1 if components == 1 else 3, "uint8")
        self.shape = (width, height, *tail) if orientation.swap else (height, width, *tail)

    def decode(self) -> np.ndarray:
        pixels = self._decode_stored((0, 0, self._width, self._height), 1)
        return self._decode_with_pillow() if pixels is None else pixels

    def decode_window(self, left: int, top: int, right: int, bottom: int) -> tuple[np.ndarray, int, int]:
        rows, columns = self.shape[:2]
        left, top = min(max(int(left), 0), columns - 1), min(max(int(top), 0), rows - 1)
        window = left, top, min(max(int(right), left + 1), columns), min(max(int(bottom), top + 1), rows)
        window = self._widen(self.orientation.stored_window(window, self._height, self._width))
        pixels = self._decode_stored(window, 1)
        if pixels is None:
            return self._decode_with_pillow(), 0, 0
        left, top, _, _ = self.orientation.upright_window(window, self._height, self._width)
        return pixels, left, top

    def can_reduce(self, factor: int) -> bool:
        mirror_x, mirror_y, _ = self.orientation
        # Mirrored, a last pixel that stands for fewer than `factor` would come first and shift the rest.
        shifts = (mirror_x and self._width % factor) or (mirror_y and self._height % factor)
        is_image = isinstance(self.field, Image)  # masks are never blended
        return factor in (2, 4, 8) and is_image and not shifts and self._decoder() is not None

    def decode_reduced(self, factor: int) -> np.ndarray:
        window = (0, 0, -(-self._width // factor), -(-self._height // factor))
        pixels = self._decode_stored(window, factor) if self.can_reduce(factor) else None
        return super().decode_reduced(factor) if pixels is None else pixels

    def _decoder(self) -> libjpeg.Decoder | None:
        """None for a kind of JPEG that is left to Pillow."""
        if self._components == 4 or self.data[self._frame + 1] not in (_BASELINE, _EXTENDED, _PROGRESSIVE):
            return None
        return libjpeg.decoder()

    def _widen(self, window: Window) -> Window:
        """The columns to decode so that the window's pixels are those of a whole decode."""
        left, top, right, bottom = window
        if self.data[self._frame + 1] == _PROGRESSIVE:
            return 0, top, self._width, bottom  # their smoothing looks two whole blocks to each side
        first = self._frame + _SAMPLING_OFFSET
        sampling = max(self.data[first : first + 3 * self._components : 3]) >> 4 or 1
        # Colour is interpolated from its neighbours, and decoding can begin only at a group of blocks.
        margin, group = 2 * sampling, _BLOCK * sampling
        return max(left - margin, 0) // group * group, top, min(right + margin, self._width), bottom

    def _decode_stored(self, window: Window, factor: int) -> np.ndarray | None:
        """A window of the stored image, upright and as the field asks, or None if libjpeg declines."""
        if (decoder := self._decoder()) is None:
            return None
        color = self.field.color if isinstance(self.field, Image) else None
        # libjpeg's own gray of a colour file is not quite Pillow's, so that goes through RGB.
        direct = color in ("rgb", "bgr", "rgba")
        layout = color if color and direct else "gray" if self._components == 1 else "rgb"
        pixels = decoder.decode(self.data, layout, window, factor)
        if pixels is None:
            return None
        if not direct:
            return self.orientation.upright(convert(pixels, self.field, self.name))
        pixels = self.orientation.upright(pixels)
        return pixels if self.dtype == "uint8" else rescale(pixels, self.dtype, self.name)

    def _decode_with_pillow(self) -> np.ndarray:
        scans = find_scans(self.data, self._frame, self._scan)
        # A progression may leave out its last bits on purpose, but then libjpeg has no reason to decline it.
        if not scans.are_all_there and self._decoder() is not None:
            raise damaged("some of its scans are missing", self.name)
        pixels = self._read_whole(self.data[: scans.end])
        return self.orientation.upright(convert(pixels, self.field, self.name))

    def _without_trailer(self) -> bytes:
        """The file with an end marker, if a trailer stands in that marker's place after a whole picture."""
        data = before_trailer(self.data)
        if len(data) <= self._scan:
            raise damaged("it has no end marker", self.name)
        scans = find_scans(data, self._frame, self._scan)
        if not scans.are_all_there or self._is_arithmetic():
            raise damaged("it has no end marker", self.name)
        self._read_whole(data[: scans.end])
        return data[: scans.end] + END_OF_IMAGE

    def _read_whole(self, scans: bytes) -> np.ndarray:
        """Pillow's pixels for a file up to the end of its scans, unless the last of those is cut short."""
        pixels = self._read(scans + END_OF_IMAGE)
        if not self._is_arithmetic() and not np.array_equal(pixels, self._read(scans + NOISE + END_OF_IMAGE)):
            raise damaged("its data ends before its picture does", self.name)
        return pixels

    def _is_arithmetic(self) -> bool:
        """Such data may rightly stop early: the decoder takes the rest for zeros."""
        return self.data[self._frame + 1] >= _FIRST_ARITHMETIC

    def _read(self, data: bytes) -> np.ndarray:
        image = open_image(data, self.name)
        if image.size != (self._width, self._height):
            raise damaged("its frame headers disagree", self.name)
        return read_pixels(image, "L" if self._components == 1 else "RGB", self.name)
