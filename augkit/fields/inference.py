"""Which field a value has: the declared one, that of its name, or that of its place in a tuple."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TypeGuard

import numpy as np

from augkit.fields.base import Field
from augkit.fields.boxes import Boxes, RotatedBoxes
from augkit.fields.forms import Key
from augkit.fields.grids import Grid, Image, Mask, Masks, Raster
from augkit.fields.plain import Count, Label, PerObject, Value
from augkit.fields.points import Keypoints
from augkit.fields.polygons import Polygons

TEXT = (str, bytes, os.PathLike, type(None))
NUMBERS = (bool, int, float, np.bool_, np.number)

DEFAULT_FIELDS: dict[str, Field] = {
    "image": Image(),
    "mask": Mask(),
    "masks": Masks(),
    "depth": Raster(),
    "boxes": Boxes(),
    "rotated_boxes": RotatedBoxes(),
    "keypoints": Keypoints(),
    "polygons": Polygons(),
    "labels": PerObject(),
    "iscrowd": PerObject(),
    "num_objects": Count(),
    "label": Label(),
}


class FileValue:
    """The base of augkit's own classes that stand for an image file."""

    __slots__ = ()


def is_encoded(value: object) -> bool:
    """Whether it is an image file, or names one. A string is text, not a path."""
    return isinstance(value, (bytes, FileValue, bytearray, memoryview, os.PathLike))


def is_decodable(field: Field | None) -> TypeGuard[Grid]:
    """Whether its value may be an image file."""
    return isinstance(field, Grid) and not field.per_object


def is_pil(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def is_scalar(value: object) -> bool:
    return isinstance(value, NUMBERS + TEXT) or getattr(value, "ndim", None) == 0


def declarations(fields: Mapping[str, Field] | Sequence[Field | None] | None) -> dict[str | int, Field]:
    """Fields by name, or by position if they are a list."""
    pairs = fields.items() if isinstance(fields, Mapping) else enumerate(fields or ())
    return {key: field for key, field in pairs if field is not None}


def infer_field(form: str, key: Key, value: object, declared: Mapping[Key, Field]) -> Field | None:
    """None for an array that nothing accounts for: passed through, it could fall out of step."""
    if key in declared:
        return declared[key]
    if form == "dict":
        if field := DEFAULT_FIELDS.get(str(key)):
            if isinstance(field, Label) and isinstance(value, os.PathLike | FileValue):
                return Mask()  # a file is no class
            return Label() if isinstance(field, PerObject) and is_scalar(value) else field
    elif key == 0 and (form == "bare" or is_encoded(value) or is_pil(value) or getattr(value, "ndim", 0) > 1):
        return declared.get("image", Image())
    elif (
        key == 1
        and is_scalar(value)
        and (isinstance(value, int) or "int" in str(getattr(value, "dtype", "")))
    ):
        return declared.get("label", Label())
    return Value() if is_scalar(value) or is_encoded(value) else None
