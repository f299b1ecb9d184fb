"""Crops that hold one object, or a piece of the foreground."""

from typing import Any

import augkit as ak
from augkit.augmentations.draws import draw_pixel, draw_window
from augkit.augmentations.finding import foreground, named, object_corners
from augkit.augmentations.padding import place, require_room
from augkit.parameters import NonNegativeInt, Share, Size
from augkit.steps import augmentation

__all__ = ["at_least_one_box_crop", "foreground_crop", "near_box_crop"]


@augmentation
def foreground_crop(
    sample: Any,
    *,
    size: Size,
    ignore_values: tuple[float, ...] = (),
    ignore_channels: tuple[NonNegativeInt, ...] = (),
    pad_if_needed: bool = True,
) -> Any:
    """Cut `size` out around any pixel of the foreground, or anywhere if there is none.

    That is where the semantic mask is not 0, its fill or one of `ignore_values`, in a channel that is not one
    of `ignore_channels`. Without such a mask, it is the objects' masks. With `pad_if_needed`, a smaller
    picture is padded evenly.
    """
    sample = _with_room(sample, size, pad_if_needed)
    frame = ak.ops.size(sample)
    pixel, area = draw_pixel(foreground(sample, "foreground_crop", ignore_values, ignore_channels))
    top, left = (
        ak.ops.where(area > 0, ak.ops.clip(at - ak.random.integers(length), 0, side - length), anywhere)
        for at, length, side, anywhere in zip(pixel, size, frame, draw_window(frame, size), strict=True)
    )
    return ak.ops.crop(sample, top=top, left=left, size=size)


def _with_room(sample: Any, size: tuple[int, int], pad_if_needed: bool) -> Any:
    if pad_if_needed:
        return place(sample, size, "center")
    require_room(sample, size, "set pad_if_needed=true")
    return sample


@augmentation
def at_least_one_box_crop(
    sample: Any, *, size: Size, erosion_factor: Share = 0.0, pad_if_needed: bool = True
) -> Any:
    """Cut `size` out anywhere around one of the boxes, or anywhere if there is none.

    The crop may cut up to the share `erosion_factor` off that box's width and height. Of a box that is larger
    than the crop, it shows a part. With `pad_if_needed`, a smaller picture is padded evenly.
    """
    sample = _with_room(sample, size, pad_if_needed)
    corners, (height, width) = object_corners(sample, "at_least_one_box_crop"), ak.ops.size(sample)

    def start(first: Any, last: Any, length: Any, side: Any) -> Any:
        kept = (last - first) * (1 - erosion_factor)
        low, high = (ak.ops.clip(x, 0, side - length) for x in (first + kept - length, last - kept))
        return ak.ops.floor(low + ak.random.uniform() * (high - low))

    top, left = draw_window((height, width), size)
    if corners.shape[0] > 0:
        x0, y0, x1, y1 = corners[ak.random.integers(corners.shape[0])]
        top, left = start(y0, y1, size[0], height), start(x0, x1, size[1], width)
    return ak.ops.crop(sample, top=top, left=left, size=size)


@augmentation
def near_box_crop(
    sample: Any, *, max_part_shift: Share | tuple[Share, Share] = 0.3, box: str | int | None = None
) -> Any:
    """Cut out one of the boxes, with each of its edges moved in or out. The output's size varies.

    `max_part_shift` is the largest move, as a share of the box's sides or a pair for `(height, width)`.
    `box` names another field to crop by: boxes, or an `ak.Value()` of four xyxy pixels. A value does not
    follow earlier moves. Without a box, the sample stays as it is.
    """
    corners = object_corners(sample, "near_box_crop") if box is None else named_corners(sample, box)
    shifts = max_part_shift if isinstance(max_part_shift, tuple) else (max_part_shift, max_part_shift)
    if corners.shape[0] > 0:
        x0, y0, x1, y1 = corners[ak.random.integers(corners.shape[0])]
        (top, rows), (left, columns) = map(_jittered, (y0, x0), (y1, x1), shifts, ak.ops.size(sample))
        sample = ak.ops.crop(sample, top=top, left=left, size=(rows, columns))
    return sample


def named_corners(sample: Any, key: str | int) -> Any:
    """N × (left, top, right, bottom) from a field of boxes, or of plain xyxy pixels."""
    value = named(sample, key, "box")
    if key in ak.ops.values(sample, ak.Boxes):
        return ak.ops.box_corners(value)
    length = value.shape[-1] if getattr(value, "ndim", 0) else 1
    ak.ops.require(length == 4, "box must name boxes, or four numbers as xyxy pixels, not {} numbers", length)
    return value.reshape(-1, 4)


def _jittered(first: Any, last: Any, shift: Any, side: Any) -> tuple[Any, Any]:
    """A start and a length. A draw that leaves nothing gives the box's own."""
    first = ak.ops.clip(ak.ops.floor(first), 0, side - 1)
    last = ak.ops.clip(ak.ops.ceil(last), first + 1, side)
    reach = round((last - first) * shift)
    start, end = (ak.ops.clip(x + ak.random.integers(-reach, reach + 1), 0, side) for x in (first, last))
    return ak.ops.where(end > start, start, first), ak.ops.where(end > start, end - start, last - first)
