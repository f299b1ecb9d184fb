"""Laying one sample's pixels over another's, and taking what they cover from the objects underneath."""

from typing import Any

import augkit as ak
from augkit.augmentations.padding import with_static_size
from augkit.fields import Grid


def pasted(sample: Any, patch: Any, *, objects: bool = False, **placement: Any) -> Any:
    """Every image, semantic mask and raster, with the patch's one of the same name pasted on it.

    With `objects`, the two have the same objects, and their masks are pasted too.
    """
    theirs, fields, changes = ak.ops.values(patch, Grid), ak.ops.fields(sample), {}
    for key, value in ak.ops.values(sample, Grid).items():
        if "objects" in fields[key].leading_axes(value.ndim) and not objects:
            continue
        if value.ndim == 4:
            views = zip(value, theirs[key], strict=True)
            changes[key] = ak.ops.stack([ak.ops.paste(view, other, **placement) for view, other in views])
        else:
            changes[key] = ak.ops.paste(value, theirs[key], **placement)
    return ak.ops.update(sample, changes)


def rectangle(frame: tuple[Any, Any], top: Any, left: Any, size: tuple[Any, Any]) -> Any:
    """Booleans of the frame's size, true in the rectangle."""
    rows, columns = ak.ops.arange(frame[0]) - top, ak.ops.arange(frame[1]) - left
    return ((rows >= 0) & (rows < size[0]))[:, None] & ((columns >= 0) & (columns < size[1]))


def covered(sample: Any, hidden: Any) -> tuple[Any, Any]:
    """Cut `hidden`, height × width booleans, out of the objects' masks, and hide the keypoints under it.

    Boxes are fitted to the masks that remain. Those corners come back too, or None if there are no masks.
    """
    shown = ~hidden
    changes = {
        key: masks & shown if masks.dtype == bool else masks * shown
        for key, masks in ak.ops.values(sample, ak.Masks).items()
    }
    corners = ak.ops.mask_corners(next(iter(changes.values()))) if changes else None
    sample = without_points_under(ak.ops.update(sample, changes), shown)
    return sample if corners is None else with_box_corners(sample, corners), corners


def without_points_under(sample: Any, shown: Any) -> Any:
    """Keypoints that have a visibility get 0 for it where `shown` is false."""
    fields = ak.ops.fields(sample)
    changes = {
        key: ak.ops.declare(_hide(points, fields[key], shown), fields[key], frame=sample)
        for key, points in ak.ops.values(sample, ak.Keypoints).items()
        if points.shape[-1] == 3
    }
    return ak.ops.update(sample, changes)


def _hide(points: Any, field: Any, shown: Any) -> Any:
    row, column = (
        ak.ops.clip((points[..., axis] * (side if field.normalized else 1)).astype("int64"), 0, side - 1)
        for axis, side in ((1, shown.shape[0]), (0, shown.shape[1]))
    )
    visibility = points[..., 2] * shown[row, column]
    return ak.ops.stack([points[..., 0], points[..., 1], visibility], axis=-1).astype(points.dtype)


def trimmed(sample: Any, cover: tuple[Any, Any, Any, Any]) -> tuple[Any, Any]:
    """Shrink each box to its part outside the rectangle `cover`. The new corners come back too.

    A box changes only where the rectangle hides one whole edge of it.
    """
    corners = ak.ops.box_corners(next(iter(ak.ops.values(sample, ak.Boxes).values())))
    starts, ends = corners[:, :2], corners[:, 2:]
    first, last = ak.ops.stack(cover[:2]), ak.ops.stack(cover[2:])
    spans_other_axis = ((first <= starts) & (ends <= last))[:, ::-1]
    starts = ak.ops.where(spans_other_axis & (first <= starts), ak.ops.clip(last, starts, ends), starts)
    ends = ak.ops.where(spans_other_axis & (ends <= last), ak.ops.clip(first, starts, ends), ends)
    corners = ak.ops.concatenate([starts, ends], axis=1)
    return with_box_corners(sample, corners), corners


def with_box_corners(sample: Any, corners: Any) -> Any:
    """Only the first Boxes field outlines the objects. Any other may mark something else, such as heads."""
    first = list(ak.ops.values(sample, ak.Boxes).items())[:1]
    return ak.ops.update(sample, {key: ak.ops.with_corners(boxes, corners) for key, boxes in first})


def is_solid(corners: Any) -> Any:
    """Which boxes have an area."""
    return (corners[:, 2:] > corners[:, :2]).all(axis=1)


def without_empty_masks(sample: Any) -> Any:
    """A crop keeps an object whose box it cuts, even if none of the object's own pixels is left."""
    for masks in ak.ops.values(sample, ak.Masks).values():
        return ak.ops.take_objects(sample, keep=masks.any(axis=(1, 2)))
    return sample


def on_canvas(sample: Any, top: Any, left: Any, canvas: tuple[Any, Any], fill: Any) -> Any:
    rows, columns = ak.ops.size(sample)
    sides = {"top": top, "left": left, "bottom": canvas[0] - top - rows, "right": canvas[1] - left - columns}
    return ak.ops.fit_boxes(with_static_size(ak.ops.pad(sample, **sides, fill=fill), canvas))
