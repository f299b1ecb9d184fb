"""Annotations that a pipeline accepts, but that are likely to be wrong."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from augkit import fields as F
from augkit.fields.boxes import to_corners
from augkit.fields.forms import Key, name_of
from augkit.fields.scene import Measured
from augkit.graph.types import Type
from augkit.inspection.checks.findings import ERROR, WARNING

OVERHANG = 1.5  # pixels; tools disagree by one on where an image ends
USUAL_VOID = 255
Size = tuple[int, int]


class Flaw(NamedTuple):
    level: str
    kind: str
    field: Key
    detail: str


def flaws(
    sample: Mapping[Key, Any], types: Mapping[Key, Type], classes: Sequence[str] | None
) -> Iterator[Flaw]:
    """Those of a sample whose pixels are decoded, at most one of each kind for a field."""
    sizes = (np.shape(sample[key])[:2] for key, kind in types.items() if kind.is_image and not kind.is_stack)
    size: Any = next(sizes, None)
    labels = next((value for key, value in sample.items() if name_of(key) == "labels"), None)
    for key, kind in types.items():
        field = kind.field
        found: Iterator[Any] = iter(())
        if (
            kind.dtype == "object"
            or isinstance(field, F.Value)
            or not (value := np.asarray(sample[key])).size
        ):
            continue
        if isinstance(field, Measured):
            if not field.known(np.atleast_3d(value)).any():
                found = iter([(WARNING, "rasters that are all holes", "no pixel is known")])
        elif isinstance(field, F.Image | F.Raster):
            found = _pixels(value, field)
        elif isinstance(field, F.Boxes) and size:
            found = _boxes(value.astype(np.float64), field, size, labels)
        elif isinstance(field, F.Keypoints) and size:
            found = _keypoints(value, field, size)
        elif isinstance(field, F.Masks):
            found = _first(~value.any((1, 2)), WARNING, "objects with an empty mask", "mask")
        elif isinstance(field, F.Mask) and classes and value.dtype.kind in "iu" and kind.channels == 1:
            found = _mask(value, field, len(classes))
        elif (isinstance(field, F.Label) and not value.ndim) or (
            name_of(key) == "labels" and value.ndim == 1
        ):
            found = _labels(value.ravel(), classes)
        yield from (Flaw(level, title, key, detail) for level, title, detail in found)


def _first(wrong: Any, level: str, kind: str, noun: str, values: Any = None) -> Iterator[Any]:
    if len(rows := np.flatnonzero(wrong)):
        shown = "" if values is None else f" is {np.round(values[rows[0]].astype(float), 2).tolist()}"
        yield level, kind, f"{noun} {rows[0]}{shown}" + f", and {len(rows) - 1} more" * (len(rows) > 1)


def _pixels(pixels: np.ndarray, field: F.Field) -> Iterator[Any]:
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        yield (
            ERROR if isinstance(field, F.Image) else WARNING,
            "pixels that are not finite",
            "NaN or infinity",
        )
    elif isinstance(field, F.Image) and pixels.min() == pixels.max():
        yield WARNING, "blank images", f"every value is {pixels.min()}"


def _boxes(boxes: np.ndarray, field: F.Boxes, size: Size, labels: Any) -> Iterator[Any]:
    frame = np.array(size[::-1] * 2)
    corners = to_corners(boxes, field.format) * (frame if field.normalized else 1)
    inside = corners.clip(0, frame)
    side, seen = ((part[:, 2:] - part[:, :2]).min(1) for part in (corners, inside))
    beyond = (side > 0) & (seen <= 0)
    sticks_out = ~beyond & (np.abs(corners - inside) > OVERHANG).any(1)
    yield from _first(beyond, ERROR, "boxes outside their image", "box", boxes)
    yield from _first(sticks_out, WARNING, "boxes that stick out of their image", "box", boxes)
    yield from _first((side <= 0) | (side < field.min_size), WARNING, "boxes under min_size", "box", boxes)
    classes = np.unique(labels, return_inverse=True)[1] if np.shape(labels) == side.shape else side * 0
    repeated = np.ones(len(boxes), bool)
    repeated[np.unique(np.column_stack([boxes, classes]), axis=0, return_index=True)[1]] = False
    yield from _first(repeated, WARNING, "boxes given twice", "box", boxes)


def _keypoints(points: np.ndarray, field: F.Keypoints, size: Size) -> Iterator[Any]:
    points, frame = points.reshape(-1, points.shape[-1]), np.array(size[::-1])
    pixels = points[:, :2] * (frame if field.normalized else 1)
    outside = ((pixels < -OVERHANG) | (pixels > frame + OVERHANG)).any(1) & (points[:, 2:] > 0).all(1)
    yield from _first(outside, WARNING, "visible keypoints outside their image", "point", points)


def _mask(mask: np.ndarray, field: F.Mask, classes: int) -> Iterator[Any]:
    """Masks often count classes from 1, after the background."""
    strange = (mask < 0) | (mask > classes)
    if len(values := np.setdiff1d(mask[strange], [field.fill, USUAL_VOID])):
        yield WARNING, "mask values that are no class", f"{values[:8].tolist()}, with {classes} classes"


def _labels(labels: np.ndarray, classes: Sequence[str] | None) -> Iterator[Any]:
    if labels.dtype.kind == "f":
        yield from _first(~np.isfinite(labels), ERROR, "labels that are not finite", "label", labels)
    elif classes:
        wrong = (labels < 0) | (labels >= len(classes))
        yield from _first(
            wrong, ERROR, f"labels that are none of the {len(classes)} classes", "label", labels
        )
    elif labels.dtype.kind == "i":
        yield from _first(labels < 0, WARNING, "negative labels", "label", labels)
