"""Decode through Pillow: every format but the JPEG files that `libjpeg` takes."""

import importlib
import io
import re
import struct
import sys
import warnings
from functools import cache
from typing import Any

import numpy as np

from augkit.codecs.conversion import AS_STORED, convert, decoded_type
from augkit.codecs.encoded import SKIP_IT, Encoded, check_size, damaged, warn_of_lossy_mask
from augkit.codecs.orientation import ORIENTATION_TAG, ORIENTATIONS, UPRIGHT, Orientation, read_orientation
from augkit.errors import AugkitError, DataError
from augkit.fields import Field, Image, Mask

# Each group is named after Pillow's plugin. No other plugin ever sees a dataset's bytes.
_SIGNATURES = re.compile(
    rb"(?P<Png>\x89PNG\r\n\x1a\n)|(?P<Jpeg>\xff\xd8\xff)|(?P<WebP>RIFF....WEBP)"
    rb"|(?P<Tiff>II[*+]\0|MM\0[*+])|(?P<Bmp>BM.{12}[\x0c-\x7c]\0\0\0)|(?P<Gif>GIF8[79]a)"
    rb"|(?P<Avif>....ftypavi[fs])|(?P<Ppm>P[1-6]\s+[#\d])",
    re.DOTALL,
)
# The modes that become arrays as they are, with their channels and dtype.
_LAYOUTS = {
    "1": (1, "uint8"),
    "P": (1, "uint8"),
    "L": (1, "uint8"),
    "LA": (2, "uint8"),
    "RGB": (3, "uint8"),
    "RGBA": (4, "uint8"),
    "I": (1, "int32"),
    "F": (1, "float32"),
    **dict.fromkeys(["I;16", "I;16B", "I;16L", "I;16N"], (1, "uint16")),
}
_COLOR_MODES = {"rgb": "RGB", "bgr": "RGB", "gray": "L", "rgba": "RGBA"}
_DEEP_COLOR = re.compile(r"(RGB[AXa]?|CMYK|LA);16([BLN])")
_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_BITS_PER_SAMPLE, _SAMPLES_PER_PIXEL, _PLANAR_CONFIGURATION, _SAMPLE_FORMAT = 258, 277, 284, 339  # TIFF tags


class PillowFile(Encoded):
    """A PNG, WebP, TIFF, BMP or GIF file. Of several frames or pages, the first."""

    __slots__ = ("_deep", "_mode", "_turn", "_unused")

    def __init__(self, data: bytes, field: Field, name: str | None) -> None:
        self.data, self.field, self.name = data, field, name
        image = open_image(data, name)
        check_size(image.height, image.width, name)
        if isinstance(field, Mask) and (_is_jpeg(image) or _is_lossy_webp(data)):
            warn_of_lossy_mask()
        if image.format == "TIFF" and image.is_animated:
            _warn_of_bands_in_pages(open_image(data, name))
        self.orientation = _orientation(image, data)
        self._mode = _mode_to_read(image, field)
        self._deep = self._keeps_deep_color(image)
        channels, dtype = _LAYOUTS[self._mode]
        tail, self.dtype = decoded_type(field, channels, "uint16" if self._deep else dtype)
        self._turn = UPRIGHT if image.format == "TIFF" else self.orientation  # Pillow turns a TIFF itself
        self.shape = (*(image.size if self._turn.swap else image.size[::-1]), *tail)
        self._unused = [image]  # the first decode takes it, and saves parsing the header again

    def __reduce__(self) -> tuple[Any, ...]:
        return PillowFile, (self.data, self.field, self.name)

    def decode(self) -> np.ndarray:
        try:
            image = self._unused.pop()
        except IndexError:
            image = open_image(self.data, self.name)
        pixels = self._read_deep(image) if self._deep else _read(image, self._mode, self.field, self.name)
        result = self._turn.upright(convert(pixels, self.field, self.name))
        if result.shape != self.shape or result.dtype != self.dtype:
            raise damaged(
                f"its header gives the shape {self.shape}, and its pixels {result.shape}", self.name
            )
        return result

    def _keeps_deep_color(self, image: Any) -> bool:
        """Whether the file has 16 bits in several channels, and the field wants more than 8 of them."""
        wanted = not isinstance(self.field, Image) or self.field.dtype in ("uint16", "float32")
        wanted = wanted or (isinstance(self.field, Image) and self.field.color == "bands")
        if image.format == "TIFF" and image.tag_v2.get(_PLANAR_CONFIGURATION) == 2:
            deep = len(image.getbands()) > 1 and 16 in image.tag_v2.get(_BITS_PER_SAMPLE, ())
            # Pillow reads only the high bytes of compressed planes, and misreads uncompressed ones.
            if deep and (wanted or image.info["compression"] == "raw"):
                raise self._unsupported_depth("in separate planes")
            return False
        if not wanted or not (match := _DEEP_COLOR.fullmatch(_raw_mode(image))):
            return False
        if match[1] in ("CMYK", "RGBa"):
            raise self._unsupported_depth("as CMYK or with premultiplied alpha")
        self._mode = image.mode
        return True

    def _unsupported_depth(self, how: str) -> DataError:
        reason = (
            f"16-bit colour stored {how} cannot be read in full. Save it as plain interleaved RGB or RGBA."
        )
        return DataError(reason, file=self.name)

    def _read_deep(self, image: Any) -> np.ndarray:
        """Pillow keeps each sample's high byte. Told the opposite byte order, it keeps the low one."""
        raw_mode = _raw_mode(image)
        if raw_mode == "LA;16B":  # it has no opposite, but its four bytes pass for one RGBA pixel
            both = read_pixels(_with_raw_mode(image, "RGBA"), "RGBA", self.name)
            return both.view(">u2").astype(np.uint16)[..., [0, 0, 0, 1]].copy()
        swapped = _with_raw_mode(open_image(self.data, self.name), raw_mode[:-1] + _OTHER_ORDER[raw_mode[-1]])
        high, low = read_pixels(image, self._mode, self.name), read_pixels(swapped, self._mode, self.name)
        return high.astype(np.uint16) << 8 | low


def from_pil(image: Any, field: Field) -> np.ndarray:
    """A PIL image as the field's value. Its pixels count as decoded, so EXIF does not turn them."""
    name = str(getattr(image, "filename", "")) or None
    check_size(image.height, image.width, name)
    decoded_type(field, 1, "uint8")  # refuses a dtype that no image has
    if isinstance(field, Mask) and _is_jpeg(image):
        warn_of_lossy_mask()
    if image.format == "TIFF" and len(image.getbands()) == 1 < image.tag_v2.get(_SAMPLES_PER_PIXEL, 1):
        reason = "Pillow holds only the first band of this TIFF. Give its pathlib.Path or its bytes instead."
        raise DataError(reason, file=name)
    return convert(_read(image, _mode_to_read(image, field), field, name), field, name)


def is_image_file(data: bytes) -> bool:
    """Whether these bytes begin as one of the supported formats does."""
    return _SIGNATURES.match(data) is not None


def open_image(data: bytes, name: str | None) -> Any:
    """A PIL image of which only the header has been read."""
    if not data:
        raise DataError(f"the file is empty. {SKIP_IT}", file=name)
    if not (match := _SIGNATURES.match(data)):
        raise DataError(
            f"this is not a JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF or PPM file: it begins with {data[:16]!r}. "
            "Give raw pixels as an array and a file name as a pathlib.Path; convert other formats first.",
            file=name,
        )
    if match.lastgroup == "Avif" and not _has_avif():
        raise DataError("this Pillow cannot read AVIF. Install Pillow 11.3 or later from PyPI.", file=name)
    reader = _reader(match.lastgroup)
    try:
        return reader(io.BytesIO(data))
    except Exception as error:  # on a damaged file, Pillow raises nearly any kind
        raise _failure(error, name) from error


def read_pixels(image: Any, mode: str, name: str | None) -> np.ndarray:
    """A new H×W×C array in the machine's byte order."""
    try:
        image.load()
        if image.mode == "P" and mode != "P" and "transparency" in image.info:
            image = image.convert("RGBA")  # straight to RGB gives the same colours, with a warning
        pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    except Exception as error:
        raise _failure(error, name) from error
    if mode == "1":
        pixels = pixels.view(np.uint8) != 0  # Pillow's true is 255
    return pixels.astype(_LAYOUTS[mode][1]).reshape(*pixels.shape[:2], -1)


def _read(image: Any, mode: str, field: Field, name: str | None) -> np.ndarray:
    pixels = read_pixels(image, mode, name)
    is_scaled = isinstance(field, Image) and not field.range
    if is_scaled and image.format == "TIFF" and image.tag_v2.get(_BITS_PER_SAMPLE) == (12,):
        return pixels << 4 | pixels >> 8  # Pillow leaves white at 4095
    if mode == "I" and image.format == "TIFF" and _is_unsigned(image) and pixels.min() < 0:
        if isinstance(field, Image) or field.dtype is None:
            reason = "the file holds uint32 values from 2**31 up. Declare it as ak.Mask(dtype='uint32')."
            raise DataError(reason, file=name)
        return pixels.view(np.uint32)  # Pillow holds all 32-bit integers as signed
    return pixels


def _is_unsigned(image: Any) -> bool:
    return tuple(image.tag_v2.get(_SAMPLE_FORMAT, (1,))) == (1,)


@cache
def _reader(plugin: str) -> Any:
    """The plugin's own class, since `PIL.Image.open` would put Pillow's pixel limit before ours."""
    return getattr(importlib.import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")


def _has_avif() -> bool:
    from PIL import features

    return "avif" in features.get_supported_modules()


def _failure(error: Exception, name: str | None) -> AugkitError:
    if type(error).__name__ == "DecompressionBombError":
        reason = f"Pillow has a limit of its own for this format: {error} Raise PIL.Image.MAX_IMAGE_PIXELS."
        return DataError(reason, file=name)
    if str(error) == "unknown pixel mode":
        return DataError(
            "Pillow cannot read this TIFF's channels or sample type. Load it as an array.", file=name
        )
    return damaged(str(error) or type(error).__name__, name)


def _mode_to_read(image: Any, field: Field) -> str:
    """The Pillow mode from which `convert` makes the field's value."""
    mode = image.mode
    if not isinstance(field, Image):
        return mode if mode in _LAYOUTS else "P" if mode == "PA" else "RGB"
    if mode in _LAYOUTS and _LAYOUTS[mode][1] != "uint8":
        return mode  # Pillow would clip these to 255
    if field.color not in AS_STORED:
        return _COLOR_MODES[field.color]
    if mode in ("1", "L", "LA", "RGB"):
        return "L" if mode == "1" else mode
    return "RGBA" if image.has_transparency_data else "RGB"


def _is_jpeg(image: Any) -> bool:
    return image.format in ("JPEG", "MPO") or image.info.get("compression") in ("jpeg", "tiff_jpeg")


def _is_lossy_webp(data: bytes) -> bool:
    at = 12
    while data.startswith(b"WEBP", 8) and at + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, at)
        if kind == b"VP8 ":
            return True
        at += 8 + length + length % 2
    return False


def _warn_of_bands_in_pages(image: Any) -> None:
    """Gray pages of one size may be bands, slices or moments. Smaller ones are previews."""
    if image.mode in ("1", "P") or len(image.getbands()) > 1:
        return
    first = image.size, image.mode
    try:
        image.seek(1)
    except Exception:  # the first page may be whole all the same
        return
    if (image.size, image.mode) == first:
        warnings.warn(
            "a TIFF has several gray pages of one size, and only the first is read. If they are bands, save "
            "them as one page with several samples for each pixel, or give them as an H×W×C array.",
            stacklevel=1,
        )


def _orientation(image: Any, data: bytes) -> Orientation:
    if image.format == "TIFF":
        return ORIENTATIONS.get(image.tag_v2.get(ORIENTATION_TAG), UPRIGHT)
    exif = image.info.get("exif") or (_png_exif(data) if image.format == "PNG" else None)
    return read_orientation(exif) if isinstance(exif, bytes) else UPRIGHT


def _png_exif(data: bytes) -> bytes | None:
    """An EXIF chunk may follow the pixels, where Pillow finds it only by decoding them."""
    at = 8
    while at + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind == b"eXIf":
            return data[at + 8 : at + 8 + length]
        at += length + 12
    return None


def _raw_mode(image: Any) -> str:
    """Pillow's name for the layout of the stored samples."""
    if image.format not in ("PNG", "TIFF") or not image.tile:
        return ""
    arguments = image.tile[0].args
    return arguments if isinstance(arguments, str) else arguments[0]


def _with_raw_mode(image: Any, raw_mode: str) -> Any:
    image.tile = [
        tile._replace(args=raw_mode if isinstance(tile.args, str) else (raw_mode, *tile.args[1:]))
        for tile in image.tile
    ]
    return image
