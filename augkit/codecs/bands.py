"""TIFF files that Pillow refuses or misreads, for their bands or their dtype. tifffile decodes them."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from augkit.codecs.conversion import AS_STORED, convert, decoded_type
from augkit.codecs.encoded import Encoded, check_size, damaged
from augkit.codecs.orientation import ORIENTATION_TAG, ORIENTATIONS, UPRIGHT
from augkit.errors import ConfigError, DataError
from augkit.fields import Field, Image

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC, _BANDS, _PLANAR = 256, 257, 258, 262, 277, 284
_EXTRA_BANDS, _FORMAT = 338, 339
_WHITE_IS_ZERO, _GRAY, _RGB = 0, 1, 2
_UNSPECIFIED, _ALPHA = 0, 2  # kinds of extra band
_SIGNED, _FLOAT = 2, 3  # formats
_INSTALL = "It needs the extra `tiff`: pip install tifffile imagecodecs"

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
        is_ours = bool(tags)
    elif photometric in (_WHITE_IS_ZERO, _GRAY):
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

    __slots__ = ("_tags",)

    def __init__(self, data: bytes, field: Field, name: str | None, tags: Tags) -> None:
        self.data, self.field, self.name, self._tags = data, field, name, tags
        height, width, bands = self._tag(_HEIGHT), self._tag(_WIDTH), self._tag(_BANDS, 1)
        check_size(height, width, name)
        check_size(height, width * bands, name)
        with self._page() as page:
            stored = page.dtype.name
        self.orientation = ORIENTATIONS.get(self._tag(ORIENTATION_TAG), UPRIGHT)
        tail, self.dtype = decoded_type(field, bands, stored)
        self.shape = (width, height, *tail) if self.orientation.swap else (height, width, *tail)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bands, (self.data, self.field, self.name, self._tags)

    def decode(self) -> np.ndarray:
        bands, field = self._tag(_BANDS, 1), self.field
        is_gray_with_alpha = self._tag(_PHOTOMETRIC) == _GRAY and self._tags.get(_EXTRA_BANDS) == (_ALPHA,)
        if isinstance(field, Image) and field.color not in AS_STORED and bands > 1 and not is_gray_with_alpha:
            raise DataError(
                f"the TIFF has {bands} bands, and does not say which are colours. Declare it as "
                "ak.Image(color='bands') or ak.Raster() to get them all.",
                file=self.name,
            )
        with self._page() as page:
            ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
            if max(ends) > len(self.data):
                raise ValueError("it ends inside its pixels")
            stored = page.asarray(maxworkers=1)
            pixels = np.moveaxis(stored, page.axes.index("S"), -1) if bands > 1 else stored[..., None]
            pixels = np.ascontiguousarray(pixels)
        if pixels.shape != (self._tag(_HEIGHT), self._tag(_WIDTH), bands):
            raise damaged(f"its pixels have the shape {pixels.shape}, unlike its header", self.name)
        if isinstance(field, Image) and pixels.dtype == bool:
            pixels = pixels * np.uint8(255)
        elif isinstance(field, Image) and not field.range and pixels.dtype not in (np.uint8, np.uint16):
            pixels = _as_pillow_holds(pixels)
        return self.orientation.upright(convert(pixels, field, self.name))

    @contextmanager
    def _page(self) -> Iterator[Any]:
        try:
            import imagecodecs  # noqa: F401  (tifffile needs it for LZW, the usual packing of such files)
            import tifffile
        except ModuleNotFoundError as error:
            raise ConfigError(
                f"{self.name or 'a file'} is a TIFF that Pillow cannot read. {_INSTALL}"
            ) from error
        try:
            with tifffile.TiffFile(io.BytesIO(self.data)) as file:
                yield file.pages[0]
        except Exception as error:  # it has no one class for damage
            raise damaged(error, self.name) from error

    def _tag(self, number: int, default: int = 0) -> int:
        return self._tags.get(number, (default,))[0]


def _as_pillow_holds(pixels: np.ndarray) -> np.ndarray:
    """As float32 or int32, whose range `convert` checks. Clipping keeps a large value out of that range."""
    if pixels.dtype.kind == "f":
        return pixels.astype(np.float32)
    return np.clip(pixels.astype(np.float64), -(2**31), 2**31 - 1).astype(np.int32)


def _read_tags(data: bytes) -> Tags:
    """The first page's tags that hold whole numbers, or none for one band that Pillow reads."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    is_big = b"+" in data[2:4]
    # Pillow knows a BigTIFF by its third byte alone, so the byte order is given apart.
    directory = ImageFileDirectory_v2(b"II+\0" + data[4:16] if is_big else data[:8], prefix=data[:2])
    file = io.BytesIO(data)
    file.seek(directory.next or 0)
    directory.load(file)
    layout = (directory.get(_FORMAT, (1,))[0], directory.get(_BITS, (1,))[0])
    if directory.get(_BANDS, 1) == 1 and layout[1] != 64 and layout not in ((_SIGNED, 8), (_FLOAT, 16)):
        return {}
    listed = {number: value if isinstance(value, tuple) else (value,) for number, value in directory.items()}
    return {
        number: values
        for number, values in listed.items()
        if values and all(isinstance(value, int) for value in values)
    }
