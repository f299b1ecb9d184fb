"""Reading the annotations that a step is guided by, whatever they are called and however they are stored."""

from typing import Any

import augkit as ak


def first_of(sample: Any, kind: type, step: str) -> Any:
    """The sample's first value of a kind that `step` cannot do without."""
    for value in ak.ops.values(sample, kind).values():
        return value
    name = kind.__name__
    raise ak.ConfigError(
        f"{step} needs a sample with a {name} field; declare one with ak.{name}() in fields."
    )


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


def fill_or_grey(sample: Any, fill: Any) -> Any:
    """Detectors pad with 114 of 255. This is that grey in the units of the sample's first image."""
    if fill is not None:
        return fill
    whites = [ak.ops.white(image) for image in ak.ops.values(sample, ak.Image).values()]
    return whites[0] * 114 / 255 if whites else 0
