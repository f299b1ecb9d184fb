"""Which field a value has: the declared one, that of its name, or that of its place in a tuple."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np

from augkit.fields.base import Field
from augkit.fields.boxes import Boxes, RotatedBoxes
from augkit.fields.forms import Key, form_by, holds_nesting, is_file_record, name_of, top_of
from augkit.fields.frames import Frames
from augkit.fields.grids import Grid, Image, Mask, Masks
from augkit.fields.nesting import PathKey, spellings_of
from augkit.fields.plain import Count, Label, PerObject, Value
from augkit.fields.points import Keypoints
from augkit.fields.polygons import Polygons
from augkit.fields.scene import Depth, Flow, Intrinsics, Normals

TEXT = (str, bytes, os.PathLike, type(None))
NUMBERS = (bool, int, float, np.bool_, np.number)

DEFAULT_FIELDS: dict[str, Field] = {
    "image": Image(),
    "mask": Mask(),
    "masks": Masks(),
    "depth": Depth(),
    "flow": Flow(),
    "normals": Normals(),
    "intrinsics": Intrinsics(),
    "boxes": Boxes(),
    "rotated_boxes": RotatedBoxes(),
    "keypoints": Keypoints(),
    "polygons": Polygons(),
    "labels": PerObject(),
    "iscrowd": PerObject(),
    "num_objects": Count(),
    "label": Label(),
}
# Samples also use these names for notes, such as a camera's name or its calibration file.
LOOSE_NAMES = ("flow", "normals", "intrinsics")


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


def default_field(name: Key, value: object) -> Field | None:
    """The field of this name, unless the value is only a note."""
    if name in LOOSE_NAMES and (is_scalar(value) or is_encoded(value)):
        return DEFAULT_FIELDS["flow"] if name == "flow" and _is_flow_file(value) else None
    return DEFAULT_FIELDS.get(name) if isinstance(name, str) else None


def _is_flow_file(value: object) -> bool:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value).lower().endswith((".flo", ".png"))
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value[:4]) in (b"PIEH", b"\x89PNG")
    return isinstance(value, FileValue)


def declarations(fields: Mapping[Any, Any] | Sequence[Any] | None) -> dict[Key, Field]:
    """Fields by name, or by position if they are a list. Nested ones go by their paths."""
    found: dict[Key, Field] = {}
    for key, item in fields.items() if isinstance(fields, Mapping) else enumerate(fields or ()):
        if isinstance(item, Mapping | list | tuple):
            found |= {f"{key}/{inner}": field for inner, field in declarations(item).items()}
        elif item is not None:
            found[key] = item
    return found


def declared_at(key: Key, declared: Mapping[Key, Field], form: str = "") -> Field | None:
    """The field that is declared for just this place in the sample."""
    spellings = key.spellings if isinstance(key, PathKey) else (key, name_of(key, form))
    return next((declared[spelling] for spelling in spellings if spelling in declared), None)


def declared_for(key: Key, declared: Mapping[Key, Field], form: str = "") -> Field | None:
    """That of its place, or else that of its name, which holds at any depth."""
    name = name_of(key)
    return declared_at(key, declared, form) or (declared.get(name) if isinstance(name, str) else None)


def _declared_inside(key: Key, declared: Mapping[Key, Field]) -> list[str]:
    """The first part of each declared path that goes on from this one."""
    starts = [f"{spelling}/" for spelling in spellings_of(key)]
    paths = [path for path in declared if isinstance(path, str)]
    return [
        path[len(start) :].partition("/")[0] for path in paths for start in starts if path.startswith(start)
    ]


def form_with(sample: Any, declared: Mapping[Key, Field]) -> str:
    """The form of a user's sample. A container that has a field is one value."""

    def nests(key: Key, container: Any) -> bool:
        if declared_at(key, declared):
            return False
        inside, usual = _declared_inside(key, declared), DEFAULT_FIELDS.get(name_of(key))
        if isinstance(container, Mapping):
            if inside or not holds_nesting(key, container):
                return not is_file_record(container)
            # Notes in a picture's place must not pass for a sample that has no picture.
            is_amiss = isinstance(usual, Grid | Intrinsics) and all(map(is_scalar, container.values()))
            return not (is_amiss and "image" not in container) and not declared_for(key, declared)
        if any(part.isdecimal() or part in getattr(container, "_fields", ()) for part in inside):
            return True
        if usual or declared_for(key, declared):
            return False
        return holds_nesting(key, container) or any(map(is_tv_tensor, container))

    return form_by(sample, nests)


def is_tv_tensor(value: object, kind: str = "TVTensor") -> bool:
    """Whether it is one of torchvision's tensors that say what they are."""
    return isinstance(value, getattr(sys.modules.get("torchvision.tv_tensors"), kind, ()))


def infer_field(form: str, key: Key, value: object, declared: Mapping[Key, Field]) -> Field | None:
    """None for an array that nothing accounts for: passed through, it could fall out of step."""
    if field := declared_for(key, declared, form):
        return field
    name, is_file = name_of(key, form), isinstance(value, os.PathLike | FileValue) or is_file_record(value)
    if name == "video" and isinstance(value, list | tuple):
        return Frames()
    if isinstance(name, str) and (field := default_field(name, value)):
        if isinstance(field, Label) and is_file:
            return Mask()  # a file is no class
        if isinstance(field, PerObject) and is_scalar(value):
            return Label()
        # Notes on a sample reuse the names, as VOC's {"size": {"depth": 3}} does.
        if not (name is not key and isinstance(field, Grid) and isinstance(value, NUMBERS)):
            return field
    elif top_of(form) != "dict" and key == 0:
        if form == "bare" or is_file or is_encoded(value) or is_pil(value) or getattr(value, "ndim", 0) > 1:
            return declared.get("image", Image())
        if is_file_bytes(value) or (isinstance(value, str) and getattr(declared.get("image"), "path", False)):
            return declared.get("image", Image())
    elif (
        top_of(form) != "dict"
        and key == 1
        and is_scalar(value)
        and (isinstance(value, int) or "int" in str(getattr(value, "dtype", "")))
    ):
        return declared.get("label", Label())
    return Value() if is_scalar(value) or is_encoded(value) else None


def is_file_bytes(value: object) -> bool:
    """A 1-D uint8 array or tensor, which in an image's place can only be a file."""
    return getattr(value, "ndim", None) == 1 and str(getattr(value, "dtype", "")).endswith("uint8")
