"""Reading the annotations that a step is guided by, whatever they are called and however they are stored."""

import math
from collections.abc import Container
from typing import Any, cast

import augkit as ak
from augkit.errors import suggestion
from augkit.fields import Field
from augkit.ops.fills import ByteLevel


def first_of(sample: Any, kind: type, step: str) -> Any:
    """The sample's first value of a kind that `step` cannot do without."""
    for value in ak.ops.values(sample, kind).values():
        return value
    name = kind.__name__
    raise ak.ConfigError(
        f"{step} needs a sample with a {name} field; declare one with ak.{name}() in fields."
    )


def object_corners(sample: Any, step: str) -> Any:
    """N × (left, top, right, bottom) pixels: the sample's boxes, or else the bounds of its rotated boxes."""
    rotated = list(ak.ops.values(sample, ak.RotatedBoxes).values())
    if rotated and not ak.ops.values(sample, ak.Boxes):
        return within_frame(upright_corners(rotated[0]), ak.ops.size(sample))
    return ak.ops.box_corners(first_of(sample, ak.Boxes, step))


def upright_corners(rotated: Any) -> Any:
    """The bounds of rotated boxes. They may reach beyond the frame."""
    x, y, width, height, degrees = (rotated[:, column].astype("float64") for column in range(5))
    cos, sin = (abs(function(degrees * (math.pi / 180))) for function in (ak.ops.cos, ak.ops.sin))
    across, down = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return ak.ops.stack([x - across, y - down, x + across, y + down], axis=1)


def within_frame(corners: Any, size: tuple[Any, Any]) -> Any:
    return ak.ops.clip(corners, 0, ak.ops.stack([size[1], size[0]] * 2))


def named(sample: Any, key: str | int, parameter: str) -> Any:
    """The value that a step's `parameter` names."""
    found = ak.ops.values(sample, Field)
    if key not in found:
        raise ak.ConfigError(
            f"{parameter} names {key!r}, which the sample lacks. {suggestion(key, map(str, found))}"
        )
    return found[key]


def sides_of(corners: Any) -> tuple[Any, Any]:
    """The widths and heights of N × (left, top, right, bottom)."""
    return corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]


def object_keypoints(sample: Any) -> list[tuple[Any, Any]]:
    """For each per-object Keypoints field: N×K×2 pixels, and N×K booleans for the points that are visible."""
    height, width = ak.ops.size(sample)
    found = []
    for key, value in ak.ops.values(sample, ak.Keypoints).items():
        if value.ndim == 3:
            normalized = ak.ops.fields(sample)[key].normalized
            x, y = value[..., 0] * (width if normalized else 1), value[..., 1] * (height if normalized else 1)
            visible = (x >= 0) & (x <= width) & (y >= 0) & (y <= height)
            visible = visible & (value[..., 2] > 0) if value.shape[2] == 3 else visible
            found.append((ak.ops.stack([x, y], axis=-1), visible))
    return found


def fill_or_grey(fill: Any) -> Any:
    """Detectors pad with 114 of 255. Each image gets that grey in its own units."""
    return ByteLevel(114) if fill is None else fill


def foreground(
    sample: Any, step: str, ignore_values: tuple[float, ...] = (), ignore_channels: tuple[int, ...] = ()
) -> Any:
    """Height × width booleans: where the semantic mask has a class, or without one, where any object is."""
    instances = list((ak.ops.values(sample, ak.Masks) or stacks_of(sample)).values())
    if instances and not ak.ops.values(sample, ak.Mask):
        return instances[0].any(axis=0)
    mask = first_of(sample, ak.Mask, step)
    found = mask != 0
    for value in filter(None, (mask_fill(mask), *ignore_values)):
        found = found & (mask != value)
    if mask.ndim == 2:
        return found
    return found[..., [i for i in range(mask.shape[2]) if i not in ignore_channels]].any(axis=2)


def mask_fill(mask: Any) -> float:
    """What stands for padding in a semantic mask."""
    return cast(ak.Mask, ak.ops.fields(mask)[0]).fill


def stacks_of(sample: Any) -> dict[Any, Any]:
    """The stacks of masks that belong to no objects."""
    fields, grids = ak.ops.fields(sample), ak.ops.values(sample, ak.fields.Grid)
    return {key: value for key, value in grids.items() if "planes" in fields[key].leading_axes(value.ndim)}


def annotations_of(sample: Any) -> list[Any]:
    """The names of all that is tied to a place in the picture, or to its objects."""
    return [
        key
        for key, field in ak.ops.fields(sample).items()
        if not isinstance(field, ak.Image)
        and (not field.ignores_moves or field.per_object or isinstance(field, ak.Count))
    ]


def without_annotations(sample: Any, step: str, allowed: bool, keep: Container[Any] = ()) -> Any:
    """For a step that makes several views, which one set of annotations cannot follow."""
    keys = [key for key in annotations_of(sample) if key not in keep]
    if keys and not allowed:
        raise ak.ConfigError(
            f"the views of {step} would leave {', '.join(map(repr, keys))} behind; "
            "set drop_annotations=true, or declare them as ak.Value() to keep them as they are"
        )
    return ak.ops.update(sample, dict.fromkeys(keys)) if keys else sample
