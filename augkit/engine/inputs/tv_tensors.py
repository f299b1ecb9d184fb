"""torchvision's tensors that say what they are. torchvision is used only if the samples have them."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import DataError
from augkit.fields import Field
from augkit.fields.boxes import stated_format
from augkit.fields.forms import Key, name_of
from augkit.fields.inference import declared_for, infer_field, is_tv_tensor
from augkit.graph.types import Type

Columns = Mapping[Key, list[Any]]

OWN_ROTATED = "cxcywhr"  # the columns of ak.RotatedBoxes


def stated_fields(form: str, columns: Columns, declared: Mapping[Key, Field]) -> dict[Key, Field]:
    """What the values that are not declared say of themselves."""
    if "torchvision.tv_tensors" not in sys.modules:
        return {}
    stated: dict[Key, Field] = {}
    for key, values in columns.items():
        if not is_tv_tensor(value := values[0]) or declared_for(key, declared, form):
            continue
        if format := stated_format(value):
            stated[key] = fields.Boxes(format) if format in fields.BOX_FORMATS else fields.RotatedBoxes()
        elif is_tv_tensor(value, "KeyPoints"):
            stated[key] = fields.Keypoints()
        elif is_tv_tensor(value, "Mask"):
            stated[key] = fields.Masks() if _are_instances(form, key, columns, declared) else fields.Mask()
        elif is_tv_tensor(value, "Image") and not (key == 0 and "image" in declared):
            stated[key] = fields.Image()
    return stated


def _are_instances(form: str, key: Key, columns: Columns, declared: Mapping[Key, Field]) -> bool:
    """1×H×W is how torchvision holds a semantic mask, and also the masks of one object."""
    masks, name = columns[key], name_of(key, form)
    if masks[0].ndim < 3:
        return False
    if name == "masks" or any(np.shape(mask)[:1] != (1,) for mask in masks):
        return True
    boxes = (
        values
        for other, values in columns.items()
        if stated_format(values[0]) or isinstance(infer_field(form, other, values[0], declared), fields.Boxes)
    )
    return name != "mask" and any(all(len(rows) == 1 for rows in values) for values in boxes)


def from_tv_tensor(value: Any, field: Field) -> Any:
    """The value as its field has it: channels last, and rotated boxes by their centres."""
    if not is_tv_tensor(value) or not isinstance(field, fields.Grid | fields.RotatedBoxes):
        return value
    plain = value.as_subclass(sys.modules["torch"].Tensor)
    if format := stated_format(value):
        if format in fields.BOX_FORMATS:
            raise DataError(
                f"these boxes say that they are {format}, but their field is {field}. "
                f"Declare ak.Boxes({format!r})."
            )
        return _reformatted(plain, format, OWN_ROTATED)
    if field.per_object or plain.ndim < 3:
        return plain
    if plain.shape[-3] == 1 and not is_tv_tensor(value, "Video") and not isinstance(field, fields.Image):
        return plain.squeeze(-3)
    return plain.movedim(-3, -1)


def _reformatted(boxes: Any, old: str, new: str) -> Any:
    from torchvision.transforms.v2.functional import convert_bounding_box_format

    formats = sys.modules["torchvision.tv_tensors"].BoundingBoxFormat
    return convert_bounding_box_format(boxes, formats[old.upper()], formats[new.upper()])


def check_canvases(values: Sequence[Any], images: Sequence[Any]) -> None:
    for position, (value, image) in enumerate(zip(values, images, strict=False)):
        if (canvas := tuple(getattr(value, "canvas_size", ()))) not in ((), size := tuple(image.shape[:2])):
            raise DataError(
                f"its canvas_size is {canvas}, but the image's height and width are {size}. Give it in the "
                "image's pixels, with that canvas_size.",
                position=position,
            )


def refuse_other_formats(columns: Columns, stated: Mapping[Key, Field]) -> None:
    """A loader's batches are plain arrays, which could not say that their format has changed."""
    for key, field in stated.items():
        if (
            isinstance(field, fields.RotatedBoxes)
            and (format := stated_format(columns[key][0])) != OWN_ROTATED
        ):
            raise DataError(
                f"these boxes are {format}, but a loader returns rotated boxes as cx, cy, w, h, angle. To "
                f"have them so, declare fields={{{key!r}: ak.RotatedBoxes()}}.",
                field=key,
                position=0,
            )


def as_given(outputs: dict[Key, Any], types: Mapping[Key, Type], columns: Columns, *, batched: bool) -> None:
    """Make the outputs torchvision's tensors if the image came as one, and rotated boxes in any case."""
    if "torchvision.tv_tensors" not in sys.modules:
        return
    given = {key: values[0] for key, values in columns.items()}
    as_tensors = any(is_tv_tensor(value, "Image") for value in given.values())
    rotated = [f for value in given.values() if (f := stated_format(value)) and f not in fields.BOX_FORMATS]
    if not (as_tensors or rotated):
        return
    torch, canvas = sys.modules["torch"], _canvas(outputs, types, batched)
    for key, value in outputs.items():
        kind = types.get(key) or Type("int64")  # a batch's counts and sizes
        is_rotated = bool(rotated) and isinstance(kind.field, fields.RotatedBoxes)
        is_array = np.ndim(value) > 0 if isinstance(value, np.generic) else hasattr(value, "__dlpack__")
        if not (as_tensors or is_rotated) or kind.dtype == "object":
            continue
        if not (is_array or torch.is_tensor(given.get(key))):
            continue
        tensor = torch.as_tensor(value)
        if is_rotated:
            format = stated_format(given.get(key)) or rotated[0]
            tensor = _reformatted(tensor, OWN_ROTATED, format)
        else:
            format = getattr(kind.field, "format", "")
            tensor = _channels_first(tensor, kind, given.get(key))
        outputs[key] = tensor if batched else _wrapped(tensor, kind, format, canvas)


def _canvas(outputs: Mapping[Key, Any], types: Mapping[Key, Type], batched: bool) -> tuple[int, ...] | None:
    for key in sorted(
        (key for key in types if types[key].is_pixels), key=lambda key: not types[key].is_image
    ):
        return tuple(outputs[key].shape[types[key].height_axis + batched :][:2])
    return None


def _channels_first(tensor: Any, kind: Type, given: Any) -> Any:
    if not kind.is_pixels or kind.channels_first or kind.is_per_object:
        return tensor
    if len(kind.shape) - len(kind.leading) == 3:
        return tensor.movedim(-1, -3).contiguous() if kind.is_image or is_tv_tensor(given) else tensor
    return tensor.unsqueeze(-3) if kind.is_image or (is_tv_tensor(given) and given.ndim == 3) else tensor


def _wrapped(tensor: Any, kind: Type, format: str, canvas: tuple[int, ...] | None) -> Any:
    """What torchvision has no class for stays a plain tensor: normalized boxes, or points with visibility."""
    classes, field = sys.modules["torchvision.tv_tensors"], kind.field
    if kind.is_image:
        return classes.Image(tensor)
    if isinstance(field, fields.Mask | fields.Masks):
        return classes.Mask(tensor)
    if canvas is None or kind.normalized:
        return tensor
    if hasattr(classes.BoundingBoxFormat, format.upper()):
        return classes.BoundingBoxes(tensor, format=format.upper(), canvas_size=canvas)
    if isinstance(field, fields.Keypoints) and tensor.shape[-1] == 2 and hasattr(classes, "KeyPoints"):
        return classes.KeyPoints(tensor, canvas_size=canvas)
    return tensor
