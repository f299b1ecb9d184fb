"""Crops that are placed by the sample's annotations. Without boxes, rotated boxes serve by their bounds."""

from typing import Annotated, Any, Literal

import numpy as np

import augkit as ak
from augkit.augmentations.draws import draw_window, first_accepted
from augkit.augmentations.finding import first_of, object_corners, object_keypoints, sides_of
from augkit.augmentations.matrices import in_order, rotation, scaling, translation
from augkit.parameters import Fill, Interpolation, NonNegative, NonNegativeInt, Positive, Share
from augkit.steps import augmentation
from augkit.steps.building import PositiveInt, Size
from augkit.steps.decorator import Probability
from augkit.steps.validation import Range

__all__ = ["box_safe_crop", "class_balanced_crop", "iou_crop", "object_crop"]

Part = Annotated[float, Range(gt=0, le=1)]

THRESHOLD_DRAWS = 8  # SSD redraws for ever; each draw may also skip the crop, so few samples get this far
HALF_BODY_VISIBLE = 9
UPPER_BODY_VISIBLE, LOWER_BODY_VISIBLE = 2, 3
UPPER_BODY_CHANCE = 0.7
FAR = 1e9  # pixels: beyond any frame


@augmentation
def iou_crop(
    sample: Any,
    *,
    min_scale: Part = 0.3,
    max_scale: Part = 1.0,
    min_aspect_ratio: Positive = 0.5,
    max_aspect_ratio: Positive = 2.0,
    sampler_options: tuple[Share, ...] = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0),
    trials: PositiveInt = 40,
) -> Any:
    """SSD's crop: its IoU with some box reaches a threshold drawn from `sampler_options`. 1 skips it.

    Each side is a share from `min_scale` to `max_scale` of the picture's. Only objects whose centre is in the
    crop count, and only they stay. After `trials` misses the threshold is drawn again, up to eight times;
    then, as without objects, the sample stays as it is. The output's size varies.
    """
    height, width = ak.ops.size(sample)
    corners = object_corners(sample, "iou_crop")
    frame = ak.ops.stack([width, height])
    tries: list[tuple[Any, tuple]] = []
    for _ in range(THRESHOLD_DRAWS):
        threshold = ak.random.choice(sampler_options)
        sizes = ak.ops.ceil(ak.random.uniform(min_scale, max_scale, shape=(trials, 2)) * frame)
        starts = ak.ops.floor(ak.random.uniform(shape=(trials, 2)) * (frame - sizes))
        aspect = sizes[:, 0] / sizes[:, 1]
        reached = _centred(corners, starts, sizes) & (_iou(corners, starts, sizes) >= threshold)
        good = reached.any(axis=1) & (aspect >= min_aspect_ratio) & (aspect <= max_aspect_ratio)
        window = ak.ops.concatenate([starts, sizes], axis=1)[good.argmax()]
        tries.append(((threshold >= 1) | (corners.shape[0] == 0), (False, 0, 0, width, height)))
        tries.append((good.any(), (True, *(window[column] for column in range(4)))))
    found, left, top, columns, rows = first_accepted(tries, (False, 0, 0, width, height))
    if found:
        inside = _centred(corners, ak.ops.stack([left, top])[None], ak.ops.stack([columns, rows])[None])
        sample = ak.ops.take_objects(sample, keep=inside[0])
        sample = ak.ops.crop(sample, top=top, left=left, size=(rows, columns))
    return sample


@iou_crop.check
def _limits_rise(
    min_scale: float, max_scale: float, min_aspect_ratio: float, max_aspect_ratio: float, sampler_options: Any
) -> None:
    if min_scale > max_scale or min_aspect_ratio > max_aspect_ratio:
        raise ak.ConfigError("min_scale and min_aspect_ratio cannot be above max_scale and max_aspect_ratio.")
    if not sampler_options:
        raise ak.ConfigError("sampler_options is empty; list at least one threshold.")


def _centred(corners: Any, starts: Any, sizes: Any) -> Any:
    """Windows × boxes: whether the box's centre is strictly inside. Starts and sizes are windows × (x, y)."""
    offsets = (corners[:, :2] + corners[:, 2:]) / 2 - starts[:, None]
    return ((offsets > 0) & (offsets < sizes[:, None])).all(axis=2)


def _iou(corners: Any, starts: Any, sizes: Any) -> Any:
    """Windows × boxes. It holds where they overlap, as they do for a centred box."""
    ends = ak.ops.minimum(corners[:, 2:], (starts + sizes)[:, None])
    overlap = ak.ops.maximum(ends - ak.ops.maximum(corners[:, :2], starts[:, None]), 0)
    shared, (widths, heights) = overlap[..., 0] * overlap[..., 1], sides_of(corners)
    return shared / (widths * heights + sizes[:, :1] * sizes[:, 1:] - shared)


@augmentation
def box_safe_crop(
    sample: Any,
    *,
    size: Size | None = None,
    erosion_rate: Share = 0.0,
    erode: Literal["boxes", "union"] = "boxes",
    interpolation: Interpolation = "bilinear",
    antialias: bool = True,
) -> Any:
    """Crop anywhere around all boxes; then resize to `size`, if there is one.

    The crop may cut up to the share `erosion_rate` off the width and the height of each box, so no object is
    lost. A picture without objects is not cropped.

    With `erode="union"`, as in Albumentations, the share comes off the rectangle around all of two or more
    boxes, which can lose some. A picture without objects then loses up to that share of both its sides.
    """
    height, width = ak.ops.size(sample)
    corners = object_corners(sample, "box_safe_crop")
    if corners.shape[0] > 0 if erode == "boxes" else (corners.shape[0] > 0) & (erosion_rate < 1):
        first, last = _eroded(corners, erosion_rate, erode)
        (left, right), (top, bottom) = _around(first[0], last[0], width), _around(first[1], last[1], height)
        sample = ak.ops.crop(sample, top=top, left=left, size=(bottom - top, right - left))
    elif erode == "union":
        rows = ak.random.integers(ak.ops.maximum(ak.ops.floor(height * (1 - erosion_rate)), 1), height + 1)
        window = rows, ak.ops.maximum(rows * width // height, 1)
        top, left = draw_window((height, width), window)
        sample = ak.ops.crop(sample, top=top, left=left, size=window)
    if size is None:
        return sample
    return ak.ops.resize(sample, size=size, interpolation=interpolation, antialias=antialias)


@box_safe_crop.check
def _boxes_keep_an_area(erosion_rate: float, erode: str) -> None:
    if erosion_rate == 1 and erode == "boxes":
        raise ak.ConfigError("erosion_rate must be below 1, or nothing need be left of a box.")


def _eroded(corners: Any, rate: Any, erode: str) -> tuple[Any, Any]:
    """The (x, y) of the first and the last corner of what the crop must hold."""
    starts, ends = corners[:, :2], corners[:, 2:]
    if erode == "union":
        starts, ends, rate = starts.min(axis=0)[None], ends.max(axis=0)[None], rate * (corners.shape[0] > 1)
    margins = (ends - starts) * (rate / 2)
    return (starts + margins).min(axis=0), (ends - margins).max(axis=0)


def _around(first: Any, last: Any, side: Any) -> tuple[Any, Any]:
    start = ak.random.integers(ak.ops.clip(ak.ops.floor(first), 0, side - 1) + 1)
    return start, ak.random.integers(ak.ops.clip(ak.ops.ceil(last), start + 1, side), side + 1)


@augmentation
def class_balanced_crop(
    sample: Any,
    *,
    size: Size,
    max_share: Part = 0.75,
    ignore_index: int | None = 255,
    tries: PositiveInt = 10,
) -> Any:
    """Cut `size` out where the mask's most frequent class has under `max_share` of the pixels.

    Pixels of `ignore_index` do not count. After `tries` misses, any crop will do. A smaller picture is not
    padded, so that `pad_to_size` can do that after the colour steps.
    """
    mask, frame = first_of(sample, ak.Mask, "class_balanced_crop"), ak.ops.size(sample)
    window = (ak.ops.minimum(size[0], frame[0]), ak.ops.minimum(size[1], frame[1]))
    candidates = []
    for _ in range(tries):
        top, left = draw_window(frame, window)
        share = ak.ops.class_share(mask, top=top, left=left, size=window, ignore=ignore_index)
        candidates.append((share < max_share, (top, left)))
    top, left = first_accepted(candidates, draw_window(frame, window))
    return ak.ops.crop(sample, top=top, left=left, size=window)


@augmentation
def object_crop(
    sample: Any,
    *,
    size: Size,
    choose: Literal["random", "largest", "first"] = "random",
    padding: Positive = 1.25,
    half_body_p: Probability = 0.0,
    upper_body: tuple[NonNegativeInt, ...] = tuple(range(11)),
    lower_body: tuple[NonNegativeInt, ...] = tuple(range(11, 17)),
    half_body_padding: Positive = 1.5,
    shift: NonNegative = 0.0,
    shift_p: Probability = 1.0,
    scale: Annotated[float, Range(0, lt=1)] = 0.0,
    degrees: NonNegative = 0.0,
    rotate_p: Probability = 1.0,
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
) -> Any:
    """Keep one object, and warp its box, times `padding` and grown to the shape of `size`, onto `size`.

    This is the crop of top-down pose estimation. `choose` picks among the objects with a visible keypoint,
    or among all if there are none. Without objects, the whole picture serves as the box.

    With the chance `half_body_p`, a person with nine visible keypoints is cropped to those of `upper_body`
    (seven times in ten) or `lower_body`, times `half_body_padding`. The box is then moved by `shift` of its
    size (with the chance `shift_p`), scaled by 1 + `scale`, and turned by `degrees` (with the chance
    `rotate_p`), each times its own normal draw that is truncated to ±1.
    """
    sample = _one_object(ak.ops.fit_boxes(sample), choose)
    height, width = ak.ops.size(sample)
    corners = object_corners(sample, "object_crop")
    left, top, right, bottom = corners.sum(axis=0)
    box = ((left + right) / 2, (top + bottom) / 2, (right - left) * padding, (bottom - top) * padding)
    tries = [(corners.shape[0] == 0, (width / 2, height / 2, width, height))]
    halved, prefers_upper = ak.random.coin_flip(half_body_p), ak.random.coin_flip(UPPER_BODY_CHANCE)
    if not isinstance(half_body_p, int | float) or half_body_p > 0:
        tries += _half_bodies(sample, halved, prefers_upper, (upper_body, lower_body), half_body_padding)
    x, y, across, down = first_accepted(tries, box)
    moves = ak.ops.where(ak.random.coin_flip(shift_p), shift, 0.0)
    x, y = x + moves * across * _truncated_normal(), y + moves * down * _truncated_normal()
    angle = ak.ops.where(ak.random.coin_flip(rotate_p), degrees * _truncated_normal(), 0.0)
    zoom = ak.ops.minimum(size[1] / ak.ops.maximum(across, 1), size[0] / ak.ops.maximum(down, 1))
    zoom = zoom / (1 + scale * _truncated_normal())
    centred = translation(size[1] / 2, size[0] / 2)
    matrix = in_order(translation(-x, -y), rotation(angle), scaling(zoom, zoom), centred)
    return ak.ops.warp(sample, matrix=matrix, size=size, interpolation=interpolation, fill=fill)


def _one_object(sample: Any, choose: str) -> Any:
    corners = object_corners(sample, "object_crop")
    rows, (widths, heights) = ak.ops.arange(corners.shape[0]), sides_of(corners)
    if choose == "random":
        score = ak.random.uniform(shape=corners.shape[0])
    else:
        score = 1 - 1 / (1 + widths * heights) if choose == "largest" else 1 / (rows + 2)
    for _, visible in object_keypoints(sample)[:1]:
        score = score + visible.any(axis=1)  # scores are below 1, so these objects come first
    return ak.ops.take_objects(sample, keep=rows == ak.ops.concatenate([score, [-1.0]]).argmax())


def _half_bodies(sample: Any, drawn: Any, prefers_upper: Any, halves: tuple, padding: Any) -> list[tuple]:
    """Tries for `first_accepted`. The sample has one object or none."""
    found = object_keypoints(sample)
    if not found:
        raise ak.ConfigError("object_crop's half_body_p needs per-object keypoints (N×K×2 or N×K×3).")
    points, visible = found[0]
    message = "upper_body and lower_body name keypoint {}, but there are only {}"
    last = max(map(max, halves))
    ak.ops.require((visible.shape[0] == 0) | (last < visible.shape[1]), message, last, visible.shape[1])
    points = ak.ops.concatenate(
        [points.reshape(-1, 2), np.zeros((last + 1, 2))]
    )  # rows to index without objects
    visible = ak.ops.concatenate([visible.reshape(-1), np.zeros(last + 1, bool)])
    drawn = ak.ops.where(drawn, visible.sum() >= HALF_BODY_VISIBLE, False)
    (above, upper_box), (below, lower_box) = (
        _extent(points[list(half)], visible[list(half)], padding) for half in halves
    )
    has_upper, has_lower = above >= UPPER_BODY_VISIBLE, below >= LOWER_BODY_VISIBLE
    takes_upper = has_upper & ak.ops.where(has_lower, prefers_upper, True)
    return [
        (ak.ops.where(drawn, takes_upper, False), upper_box),
        (ak.ops.where(drawn, has_lower, False), lower_box),
    ]


@object_crop.check
def _halves_have_points(upper_body: tuple, lower_body: tuple) -> None:
    if not upper_body or not lower_body:
        raise ak.ConfigError("upper_body and lower_body each need at least one keypoint.")


def _extent(points: Any, visible: Any, padding: Any) -> tuple[Any, tuple]:
    """How many points are visible, and their mean and padded extent."""
    count, seen = visible.sum(), visible[:, None]
    centre = ak.ops.where(seen, points, 0.0).sum(axis=0) / ak.ops.maximum(count, 1)
    extent = ak.ops.where(seen, points, -FAR).max(axis=0) - ak.ops.where(seen, points, FAR).min(axis=0)
    return count, (centre[0], centre[1], extent[0] * padding, extent[1] * padding)


def _truncated_normal() -> Any:
    """Two draws in three are within ±1, so eight leave one sample in 10,000 with 0."""
    draws = [ak.random.normal() for _ in range(8)]
    return first_accepted([(abs(z) <= 1, (z,)) for z in draws], (0.0,))[0]
