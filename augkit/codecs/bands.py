"""TIFF files with several bands, which Pillow refuses or reads only the first of.

Pillow still does the unpacking. It is given the same data under a new directory, which calls it a gray
picture with one pixel for each byte.
"""

import io
import struct
from typing import Any

import numpy as np

from augkit.codecs.conversion import AS_STORED, convert, decoded_type
from augkit.codecs.encoded import Encoded, check_size, damaged
from augkit.codecs.orientation import ORIENTATION_TAG, ORIENTATIONS, UPRIGHT
from augkit.codecs.pillow import open_image, read_pixels
from augkit.errors import DataError
from augkit.fields import Field, Image

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC, _FILL_ORDER = 256, 257, 258, 259, 262, 266
_STRIP_OFFSETS, _BANDS, _STRIP_ROWS, _STRIP_SIZES, _PLANAR, _PREDICTOR = 273, 277, 278, 279, 284, 317
_TILE_WIDTH, _TILE_HEIGHT, _TILE_OFFSETS, _TILE_SIZES, _EXTRA_BANDS, _FORMAT = 322, 323, 324, 325, 338, 339
_WHITE_IS_ZERO, _GRAY, _RGB = 0, 1, 2
_UNSPECIFIED, _ALPHA = 0, 2  # kinds of extra band
_KINDS = {1: "u", 2: "i", 3: "f"}
_UNCOMPRESSED, _PACKBITS = 1, 32773
_WITH_PREDICTOR = (5, 8, 32946, 34925, 50000)  # LZW, Deflate twice, LZMA and Zstandard
_DIFFERENCES, _FLOAT_DIFFERENCES = 2, 3
_LONG = 4

Tags = dict[int, tuple[int, ...]]


def open_bands(data: bytes, field: Field, name: str | None) -> "Bands | None":
    """None for a TIFF of which Pillow reads all that the field asks for."""
    try:
        tags = _read_tags(data)
    except Exception:  # Pillow will say what is wrong with it
        return None
    (bands, *_), (photometric, *_) = tags.get(_BANDS, (1,)), tags.get(_PHOTOMETRIC, (_GRAY,))
    bits, extra = set(tags.get(_BITS, ())), tags.get(_EXTRA_BANDS, ())
    if bands < 2:
        return None
    if photometric in (_WHITE_IS_ZERO, _GRAY):
        is_ours = not (bits == {8} and extra == (_ALPHA,))
    elif photometric == _RGB and (not isinstance(field, Image) or field.color == "bands"):
        is_plain = bits == {8} or (bits == {16} and tags.get(_PLANAR) != (2,))
        is_unsigned = set(tags.get(_FORMAT, (1,))) == {1}
        is_ours = bands > 4 or _UNSPECIFIED in extra or not (is_plain and is_unsigned)
    else:
        is_ours = False
    return Bands(data, field, name, tags) if is_ours else None


class Bands(Encoded):
    """All bands of a TIFF's first page, interleaved or in planes, in strips or tiles."""

    __slots__ = ("_stored", "_tags")

    def __init__(self, data: bytes, field: Field, name: str | None, tags: Tags) -> None:
        self.data, self.field, self.name, self._tags = data, field, name, tags
        height, width, bands = self._tag(_HEIGHT), self._tag(_WIDTH), self._tag(_BANDS)
        check_size(height, width, name)
        check_size(height, max(width, self._tag(_TILE_WIDTH)) * bands, name)
        self._stored = self._stored_type()
        self.orientation = ORIENTATIONS.get(self._tag(ORIENTATION_TAG), UPRIGHT)
        tail, self.dtype = decoded_type(field, bands, self._stored.name)
        self.shape = (width, height, *tail) if self.orientation.swap else (height, width, *tail)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bands, (self.data, self.field, self.name, self._tags)

    def decode(self) -> np.ndarray:
        bands, field = self._tag(_BANDS), self.field
        is_gray_with_alpha = self._tag(_PHOTOMETRIC) == _GRAY and self._tags.get(_EXTRA_BANDS) == (_ALPHA,)
        if isinstance(field, Image) and field.color not in AS_STORED and not is_gray_with_alpha:
            raise DataError(
                f"the TIFF has {bands} bands, and does not say which are colours. Declare it as "
                "ak.Image(color='unchanged', dtype=...) or ak.Raster() to get them all.",
                file=self.name,
            )
        planes = bands if self._tag(_PLANAR) == 2 else 1
        pixels = np.concatenate([self._read_plane(plane, planes) for plane in range(planes)], axis=2)
        if isinstance(field, Image) and pixels.dtype not in (np.uint8, np.uint16):
            pixels = _as_pillow_holds(pixels)
        return self.orientation.upright(convert(pixels, field, self.name))

    def _tag(self, number: int, default: int = 0) -> int:
        return self._tags.get(number, (default,))[0]

    def _stored_type(self) -> np.dtype:
        bits, kind = self._tag(_BITS), _KINDS.get(self._tag(_FORMAT, 1))
        are_alike = all(len(set(self._tags.get(number, ()))) <= 1 for number in (_BITS, _FORMAT))
        is_whole = bits in (16, 32, 64) or (bits == 8 and kind != "f")
        is_lossless = self._tag(_COMPRESSION, _UNCOMPRESSED) in (_UNCOMPRESSED, _PACKBITS, *_WITH_PREDICTOR)
        is_known = self._tag(_PREDICTOR) <= _FLOAT_DIFFERENCES and self._tag(_FILL_ORDER, 1) == 1
        if not (kind and are_alike and is_whole and is_lossless and is_known):
            raise DataError(
                f"the TIFF's {self._tag(_BANDS)} bands have a sample type or a compression that cannot be "
                "read. Save them with 8, 16, 32 or 64 bits and Deflate, or load them as an array.",
                file=self.name,
            )
        return np.dtype(f"{'<' if self.data.startswith(b'II') else '>'}{kind}{bits // 8}")

    def _read_plane(self, plane: int, planes: int) -> np.ndarray:
        height, width, bands = self._tag(_HEIGHT), self._tag(_WIDTH), self._tag(_BANDS) // planes
        compression = self._tag(_COMPRESSION, _UNCOMPRESSED)
        tile_width = self._tag(_TILE_WIDTH) or width
        across, row_bytes = -(-width // tile_width), tile_width * bands * self._stored.itemsize
        single = {_WIDTH: across * row_bytes, _HEIGHT: height, _BITS: 8, _PHOTOMETRIC: _GRAY}
        single[_COMPRESSION] = compression
        if _TILE_OFFSETS in self._tags:
            rows, lists = self._tag(_TILE_HEIGHT), (_TILE_OFFSETS, _TILE_SIZES)
            single |= {_TILE_WIDTH: row_bytes, _TILE_HEIGHT: rows}
        else:
            rows, lists = min(self._tag(_STRIP_ROWS, height), height), (_STRIP_OFFSETS, _STRIP_SIZES)
            single[_STRIP_ROWS] = rows
        count = across * -(-height // max(rows, 1))
        tags: Tags = {number: (value,) for number, value in single.items()}
        for number in lists:
            listed = self._tags.get(number, ())
            if len(listed) != count * planes or 0 in listed:
                raise damaged("some of its strips or tiles are missing", self.name)
            tags[number] = listed[plane * count : (plane + 1) * count]
        offsets, sizes = (tags[number] for number in lists)
        if any(offset + size > len(self.data) for offset, size in zip(offsets, sizes, strict=True)):
            raise damaged("it ends inside its pixels", self.name)
        try:
            file = _with_directory(self.data, tags)
        except struct.error as error:
            raise damaged("an offset or a size is beyond 4 GB", self.name) from error
        stored = read_pixels(open_image(file, self.name), "L", self.name).reshape(-1, row_bytes)
        predictor = self._tag(_PREDICTOR) if compression in _WITH_PREDICTOR else 0
        return _values(stored, self._stored, bands, predictor).reshape(height, -1, bands)[:, :width]


def _values(rows: np.ndarray, stored: np.dtype, bands: int, predictor: int) -> np.ndarray:
    """The numbers in the bytes of each row of a strip or a tile, in the machine's byte order."""
    native, by_pixel = stored.newbyteorder("="), (len(rows), -1, bands)
    if predictor == _FLOAT_DIFFERENCES:
        # A row holds the highest byte of each value, then the next, and all of those as differences.
        summed = rows.reshape(by_pixel).cumsum(axis=1, dtype=np.uint8)
        by_value = summed.reshape(len(rows), stored.itemsize, -1).transpose(0, 2, 1).copy()
        return by_value.view(stored.newbyteorder(">")).astype(native)
    values = rows.view(stored).astype(native)
    if predictor == _DIFFERENCES:
        unsigned = np.dtype(f"u{stored.itemsize}")
        return values.view(unsigned).reshape(by_pixel).cumsum(axis=1, dtype=unsigned).view(native)
    return values


def _as_pillow_holds(pixels: np.ndarray) -> np.ndarray:
    """As float32 or int32, whose range `convert` checks. Clipping keeps a large value out of that range."""
    if pixels.dtype.kind == "f":
        return pixels.astype(np.float32)
    return np.clip(pixels.astype(np.float64), -(2**31), 2**31 - 1).astype(np.int32)


def _read_tags(data: bytes) -> Tags:
    """The first page's tags that hold whole numbers."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    is_big = b"+" in data[2:4]
    # Pillow knows a BigTIFF by its third byte alone, so the byte order is given apart.
    directory = ImageFileDirectory_v2(b"II+\0" + data[4:16] if is_big else data[:8], prefix=data[:2])
    file = io.BytesIO(data)
    file.seek(directory.next or 0)
    directory.load(file)
    if directory.get(_BANDS, 1) == 1:
        return {}
    listed = {number: value if isinstance(value, tuple) else (value,) for number, value in directory.items()}
    return {
        number: values
        for number, values in listed.items()
        if values and all(isinstance(value, int) for value in values)
    }


def _with_directory(data: bytes, tags: Tags) -> bytes:
    """A little-endian TIFF in which the data keeps its offsets, and only these tags describe it."""
    start = len(data) + len(data) % 2
    entries, lists = [], b""
    lists_start = start + 2 + 12 * len(tags) + 4
    for number, values in sorted(tags.items()):
        value = values[0]
        if len(values) > 1:
            value = lists_start + len(lists)
            lists += struct.pack(f"<{len(values)}I", *values)
        entries.append(struct.pack("<HHII", number, _LONG, len(values), value))
    header = b"II*\0" + struct.pack("<I", start)
    padding = bytes(start - len(data))
    return b"".join([header, data[8:], padding, struct.pack("<H", len(tags)), *entries, bytes(4), lists])
