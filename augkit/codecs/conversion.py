"""From the channels and the bit depth that a file stores to those that a field asks for."""

import numpy as np

from augkit.errors import ConfigError, DataError
from augkit.fields import Field, Image

AS_STORED = ("unchanged", "bands")  # the colours that keep a file's channels
_CHANNELS = {"rgb": 3, "bgr": 3, "gray": 1, "rgba": 4}
_WHITE = {"uint8": 255, "uint16": 65535, "float32": 1.0}
_LUMA = (19595, 38470, 7471)  # ITU-R 601 in 16-bit fixed point, which gives Pillow's gray exactly


def decoded_type(field: Field, channels: int, dtype: str) -> tuple[tuple[int, ...], str]:
    """The shape after height and width, and the dtype, that `convert` makes of such stored pixels."""
    if not isinstance(field, Image):
        return (() if channels == 1 else (channels,)), field.dtype or dtype
    is_as_stored, dtype = keeps_levels(field), _image_dtype(field, dtype)
    if dtype not in _WHITE and not is_as_stored:
        raise ConfigError(f"An image decodes to uint8, uint16 or float32, not {dtype}. Convert it in a step.")
    return (_CHANNELS.get(field.color, channels),), dtype


def convert(pixels: np.ndarray, field: Field, name: str | None) -> np.ndarray:
    """Stored H×W×C pixels (gray or RGB, then perhaps alpha) as the field's value. May return `pixels`."""
    if isinstance(field, Image):
        dtype = _image_dtype(field, pixels.dtype.name)
        if keeps_levels(field):
            return _cast_exactly(pixels, dtype, name)
        return rescale(_recolor(_in_image_range(pixels, name), field.color), dtype, name)
    return _cast_exactly(pixels[..., 0] if pixels.shape[2] == 1 else pixels, field.dtype, name)


def keeps_levels(field: Field) -> bool:
    """Whether the file's numbers are on the field's own scale, as reflectances or Hounsfield units are."""
    return isinstance(field, Image) and field.range is not None and field.color == "bands"


def _image_dtype(field: Image, stored: str) -> str:
    """Photos become bytes. Bands are measurements, and keep their precision."""
    if field.dtype or field.color != "bands":
        return field.dtype or "uint8"
    if field.range or stored.startswith("float"):
        return "float32"
    return "uint8" if stored in ("uint8", "bool") else "uint16"


def rescale(pixels: np.ndarray, dtype: str, name: str | None) -> np.ndarray:
    """An image in another dtype: black stays black, and white stays white."""
    if pixels.dtype == dtype:
        return pixels
    if dtype == "float32":
        return np.divide(pixels, _WHITE[pixels.dtype.name], dtype=np.float32)
    if pixels.dtype == np.uint8:
        return np.multiply(pixels, 257, dtype=np.uint16)
    if pixels.dtype == np.uint16:
        return (pixels >> 8).astype(np.uint8)  # the high byte, as Pillow takes for 16-bit colour
    if not (pixels.min() >= 0 and pixels.max() <= 1):
        raise _not_an_image(pixels, "0 to 1", name)
    return np.rint(pixels * _WHITE[dtype]).astype(dtype)


def _in_image_range(pixels: np.ndarray, name: str | None) -> np.ndarray:
    if pixels.dtype != np.int32:
        return pixels
    # Pillow holds some 16-bit files as 32-bit integers, which have no white of their own.
    if pixels.min() < 0 or pixels.max() > _WHITE["uint16"]:
        raise _not_an_image(pixels, "0 to 65535", name)
    return pixels.astype(np.uint16)


def _not_an_image(pixels: np.ndarray, expected: str, name: str | None) -> DataError:
    return DataError(
        f"the file holds {pixels.dtype} values from {pixels.min()} to {pixels.max()}, and an image's run "
        f"from {expected}. To keep its values, declare it as ak.Raster(), or as "
        "ak.Image('bands', range=(low, high)).",
        file=name,
    )


def _recolor(pixels: np.ndarray, color: str) -> np.ndarray:
    channels = pixels.shape[2]
    if color in AS_STORED or (channels == _CHANNELS[color] and color != "bgr"):
        return pixels
    if color == "gray":
        return _luma(pixels) if channels >= 3 else pixels[..., :1].copy()
    result = np.empty((*pixels.shape[:2], _CHANNELS[color]), pixels.dtype)
    order = (0, 0, 0) if channels < 3 else (2, 1, 0) if color == "bgr" else (0, 1, 2)
    for to, source in enumerate(order):
        result[..., to] = pixels[..., source]
    if color == "rgba":
        result[..., 3] = pixels[..., 1] if channels == 2 else _WHITE[pixels.dtype.name]
    return result


def _luma(pixels: np.ndarray) -> np.ndarray:
    total = np.full(pixels.shape[:2], 1 << 15, np.uint32)
    for channel, weight in enumerate(_LUMA):
        total += np.multiply(pixels[..., channel], weight, dtype=np.uint32)
    total >>= 16
    return total.astype(pixels.dtype)[..., None]


def _cast_exactly(values: np.ndarray, dtype: str | None, name: str | None) -> np.ndarray:
    if dtype is None or values.dtype == dtype:
        return values
    with np.errstate(invalid="ignore"):
        result = values.astype(dtype)
    # Floats may round, and bool means "not zero", but a class must never wrap into another.
    if result.dtype.kind in "iu" and not np.can_cast(values.dtype, dtype) and (result != values).any():
        raise DataError(
            f"the file holds {values.dtype} values from {values.min()} to {values.max()}, which do not fit "
            f"the declared {dtype}. Declare dtype={values.dtype.name!r}.",
            file=name,
        )
    return result
