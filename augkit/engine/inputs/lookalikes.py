"""Values whose shape tells more than their name: they may be pictures, and would then be left behind."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from augkit.backends.memory import to_host
from augkit.errors import DataError
from augkit.fields.forms import Key, is_file_record, name_of, top_of
from augkit.fields.inference import is_pil

LEAST_SIDE = 8  # a smaller table has the image's size by chance too often

Size = tuple[int, ...]


def undeclared(form: str, key: Key, value: Any) -> DataError:
    """The error for a value with no field, with the declaration that fits its shape."""
    what = f"it is a {type(value).__name__} with no declaration, so it could fall out of step with the image."
    if isinstance(value, list) and value and all(isinstance(item, Mapping) for item in value):
        return DataError(
            "it is a list with a dict for each object, which cannot follow the image. Give one dict with a "
            "row for each object in every value, as in {name: [one[name] for one in objects] for name in "
            '("bbox", "category_id")}, and declare those. For COCO\'s files, use ak.sources.coco.'
        )
    guess = "ak.Mask()" if is_file_record(value) else _guess(str(name_of(key, form)), value)
    by_name = top_of(form) == "dict" or isinstance(key, str)
    example = f"fields={{{key!r}: {guess}}}" if by_name else f"fields=[ak.Image(), {guess}, ...]"
    return DataError(
        f"{what} Say what it is, as in Pipeline(..., {example}). "
        "Declare ak.Value() only if it stays right when the image moves."
    )


def _guess(name: str, value: Any) -> str:
    if is_pil(value):
        return "ak.Image()" if value.mode in ("RGB", "RGBA") else "ak.Mask()"
    try:
        array = np.asarray(to_host(value))
    except (ValueError, TypeError, RuntimeError):  # its rows differ in length, or it is no array at all
        return "ak.Polygons()" if "poly" in name or "segm" in name else "ak.PerObject()"
    shape = array.shape
    if "box" in name:
        return "ak.RotatedBoxes()" if shape[1:] == (5,) else "ak.Boxes()"
    if len(shape) == 3 and min(shape[1:]) >= LEAST_SIDE and ("masks" in name or shape[0] < LEAST_SIDE):
        return "ak.Masks()"
    if "mask" in name or (len(shape) in (2, 3) and min(shape[:2]) >= LEAST_SIDE and "point" not in name):
        if array.dtype.kind == "f" and "mask" not in name:
            return "ak.Raster()"
        return (
            "ak.Image()"
            if array.dtype == np.uint8 and shape[2:] == (3,) and "mask" not in name
            else "ak.Mask()"
        )
    if len(shape) in (2, 3) and shape[-1] in (2, 3):
        return "ak.Keypoints()"
    return "ak.Boxes()" if shape[1:] == (4,) else "ak.PerObject()"


def is_label_map(label: Any, size: Size) -> bool:
    """Whether an undeclared label is a mask for an image of this size. One that only may be is refused."""
    shape = label.size[::-1] if is_pil(label) else tuple(getattr(label, "shape", ()))
    if len(shape) < 2:
        return False
    if shape[:2] == size:
        return True
    sides = (sides for sides in (shape[:2], shape[-2:]) if min(sides) >= LEAST_SIDE)
    if any(abs(height * size[1] - width * size[0]) < sum(size) for height, width in sides):
        raise DataError(
            f"its shape {shape} is like that of a picture, but the image is {size[0]}×{size[1]}. If it is a "
            "mask, give it as height × width at the image's size. Otherwise declare it as ak.Label()."
        )
    return False


def check_rows(rows: np.ndarray, size: Size) -> None:
    """Refuse a PerObject value that is a picture, or one for each object."""
    if min(size) >= LEAST_SIDE and size in (rows.shape[:2], rows.shape[1:3]):
        remedy = "ak.Mask() or ak.Raster()" if rows.shape[:2] == size else "ak.Masks()"
        raise DataError(
            f"it has the image's size, but as ak.PerObject() it would not move with it. Declare {remedy}."
        )
