"""Steps that hide stripes, single pixels or objects. Fills and annotations are as in `coarse_dropout`."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np

import augkit as ak
from augkit.augmentations.color import draw_whole
from augkit.augmentations.finding import first_of, foreground, mask_fill, named, object_corners
from augkit.augmentations.noise import draw_seed
from augkit.augmentations.occlusion import hole_side, most_holes
from augkit.augmentations.painting import (
    Hole,
    Paint,
    annotated_under,
    draw_paint,
    painted_over,
    with_holes,
    with_region,
)
from augkit.ops.regions import connected_regions, fill_rectangles, region_pixels
from augkit.parameters import NonNegative, NonNegativeInt, Only, Range, Share, Span
from augkit.steps import augmentation

__all__ = ["mask_dropout", "object_dropout", "pixel_dropout", "xy_masking"]

Count = Span[Annotated[int, Range(0, 256)]]


@augmentation
def xy_masking(
    sample: Any,
    *,
    num_masks_x: Count = (1, 2),
    num_masks_y: Count = (1, 2),
    mask_x_length: Span[NonNegative] = (0.05, 0.1),
    mask_y_length: Span[NonNegative] = (0.05, 0.1),
    fill: Paint = 0,
    fill_mask: float | None = None,
    hide_keypoints: bool = False,
    only: Only = None,
) -> Any:
    """Paint over `num_masks_x` bands of whole columns and `num_masks_y` of whole rows, as SpecAugment does.

    A range of lengths is in pixels if it reaches 1, and else in shares. The rest is as in `coarse_dropout`.
    """

    def draw_bands(counts: Any, name: str) -> list[tuple[Any, Any, Any]]:
        count = draw_whole(counts)
        return [
            (i < count, ak.random.uniform(), ak.random.uniform()) for i in range(most_holes(counts, name))
        ]

    def span(band: tuple[Any, Any, Any], lengths: Any, side: Any) -> tuple[Any, Any]:
        length = ak.ops.where(band[0], hole_side(lengths, band[1], side), 0)
        return ak.ops.floor(band[2] * (side - length + 1)), length

    def holes(height: Any, width: Any) -> list[Hole]:
        columns = [span(band, mask_x_length, width) for band in across]
        rows = [span(band, mask_y_length, height) for band in down]
        return [{"top": 0, "left": left, "size": (height, length)} for left, length in columns] + [
            {"top": top, "left": 0, "size": (length, width)} for top, length in rows
        ]

    across, down = draw_bands(num_masks_x, "num_masks_x"), draw_bands(num_masks_y, "num_masks_y")
    return with_holes(sample, holes, draw_paint(fill), only, fill_mask, hide_keypoints)


@augmentation
def pixel_dropout(
    sample: Any,
    *,
    dropout_prob: Share = 0.01,
    per_channel: bool = False,
    fill: Paint = 0,
    fill_mask: float | None = None,
    only: Only = None,
) -> Any:
    """Paint over each pixel with the chance `dropout_prob`, or with `per_channel` over each of its values.

    With `fill_mask`, those pixels are painted in the masks too, as in `coarse_dropout`.
    """
    seed, paint = draw_seed(), draw_paint(fill)

    def specks(height: Any, width: Any) -> Any:
        blank = ak.ops.declare(np.zeros((1, 1), np.uint8), ak.Image("gray"))
        blank = ak.ops.pad(blank, bottom=height - 1, right=width - 1)
        return ak.ops.salt_and_pepper(blank, seed=seed, salt=dropout_prob, pepper=0)

    def drop(image: Any) -> Any:
        height, width = ak.ops.size(image)
        if not per_channel or image.ndim == 2:
            return ak.ops.paste(image, painted_over(image, paint), mask=specks(height, width))
        count = image.shape[0] * image.shape[1] * image.shape[2] // height
        hit, result = specks(height, count).reshape(image.shape) != 0, image.copy()
        result[hit] = painted_over(image, paint)[hit]
        return result

    sample = ak.ops.map_images(sample, drop, only)
    return (
        sample
        if per_channel
        else annotated_under(sample, specks(*ak.ops.size(sample)), only, fill_mask, False)
    )


@pixel_dropout.check
def _masks_have_whole_pixels(per_channel: bool, fill_mask: float | None) -> None:
    if per_channel and fill_mask is not None:
        raise ak.ConfigError("with per_channel no whole pixel is dropped, so fill_mask must be null.")


@augmentation
def object_dropout(
    sample: Any,
    *,
    num_holes_range: Count = (1, 1),
    hole_height_range: Span[Share] = (0.2, 0.4),
    hole_width_range: Span[Share] = (0.2, 0.4),
    mask_indices: tuple[int, ...] | None = None,
    bbox_labels: tuple[int | str, ...] | None = None,
    labels: str | int = "labels",
    fill: Paint = 0,
    fill_mask: float | None = None,
    hide_keypoints: bool = False,
    only: Only = None,
) -> Any:
    """Paint over rectangles on each object: as many on each as one draw from `num_holes_range`.

    They lie in the boxes, and their sides are shares of the box's. `bbox_labels` keeps to the objects that
    have one of those in the field `labels`. With `mask_indices`, or without boxes, the objects are the
    connected regions of those classes of the mask, or of all. A hole is then centred on a region's pixel, and
    its sides are shares of the root of its area. The rest is as in `coarse_dropout`.
    """
    count = draw_whole(num_holes_range)

    def draw_sides(objects: Any) -> Any:
        sides = [ak.random.uniform(*x, shape=(objects, count)) for x in (hole_width_range, hole_height_range)]
        return ak.ops.stack(sides, axis=-1)

    if mask_indices is None and (bbox_labels is not None or ak.ops.values(sample, ak.Boxes, ak.RotatedBoxes)):
        corners = object_corners(sample, "object_dropout")
        if bbox_labels is not None:
            corners = corners[_is_any(named(sample, labels, "labels"), bbox_labels)]
        room = (corners[:, 2:] - corners[:, :2])[:, None]
        sides = ak.ops.floor(draw_sides(corners.shape[0]) * room)
        starts = corners[:, None, :2] + ak.random.uniform(shape=sides.shape) * (room - sides)
    else:
        regions = connected_regions(_classes(sample, mask_indices))
        pixels = region_pixels(regions, draws=ak.random.uniform(shape=(regions.max(), count)))
        sides = draw_sides(pixels.shape[0]) * ak.ops.sqrt(pixels[..., 2:]) // 2 * 2
        starts = pixels[..., 1::-1] - sides / 2
    holes = ak.ops.concatenate([starts, starts + sides], axis=-1).reshape(-1, 4)
    hidden = fill_rectangles(holes, size=ak.ops.size(sample))
    return with_region(sample, hidden, draw_paint(fill), only, fill_mask, hide_keypoints)


@object_dropout.check
def _one_way_to_choose(mask_indices: Any, bbox_labels: Any) -> None:
    if () in (mask_indices, bbox_labels) or None not in (mask_indices, bbox_labels):
        raise ak.ConfigError("give at most one of mask_indices and bbox_labels, and list something in it.")


def _classes(sample: Any, indices: tuple[int, ...] | None) -> Any:
    if indices is None:
        return foreground(sample, "object_dropout")
    found = _is_any(first_of(sample, ak.Mask, "object_dropout"), indices)
    return found if found.ndim == 2 else found.any(axis=2)


def _is_any(values: Any, options: tuple) -> Any:
    found = values == options[0]
    for option in options[1:]:
        found = found | (values == option)
    return found


@augmentation
def mask_dropout(
    sample: Any,
    *,
    max_objects: Span[NonNegativeInt] = (1, 1),
    fill: Paint = 0,
    fill_mask: float | None = 0,
    hide_keypoints: bool = False,
) -> Any:
    """Paint over whole objects, as many as are drawn from `max_objects`.

    They are the connected regions of one class in the semantic mask, apart from 0 and the mask's fill, or
    without one, the objects' own masks. The masks get `fill_mask` there. An object leaves when nothing is
    left of its mask, or of the regions in its box or polygons. With `fill_mask=None` they all stay.
    """
    count, masks = draw_whole(max_objects), ak.ops.values(sample, ak.Masks)
    if masks and not ak.ops.values(sample, ak.Mask):
        planes = next(iter(masks.values()))
        hidden = planes[ak.random.permutation(planes) < count].any(axis=0)
    else:
        regions = connected_regions(_one_plane(first_of(sample, ak.Mask, "mask_dropout")))
        chosen = ak.random.permutation(ak.ops.arange(regions.max())) < count
        hidden = ak.ops.concatenate([np.zeros(1, bool), chosen])[regions]
        if fill_mask is not None and not masks and (touches := _toucher(sample)):
            sample = ak.ops.take_objects(sample, keep=touches((regions > 0) & ~hidden) | ~touches(hidden))
    return with_region(sample, hidden, draw_paint(fill), None, fill_mask, hide_keypoints)


def _toucher(sample: Any) -> Callable[[Any], Any] | None:
    """What tells, for each object, whether a region reaches into its box, or else into its polygons."""
    if ak.ops.values(sample, ak.Boxes, ak.RotatedBoxes):
        return partial(_in_boxes, corners=object_corners(sample, "mask_dropout"))
    for polygons in ak.ops.values(sample, ak.Polygons).values():
        return partial(_in_masks, masks=ak.ops.rasterize(polygons) != 0)
    return None


def _in_masks(region: Any, masks: Any) -> Any:
    return (masks & region).any(axis=(1, 2))


def _one_plane(mask: Any) -> Any:
    """Classes as one number a pixel, and 0 for padding. Of several channels, the strongest is the class."""
    fill = mask_fill(mask)
    mask = mask * (mask != fill) if fill and mask.dtype != bool else mask
    if mask.ndim == 2:
        return mask
    return mask[..., 0] if mask.shape[2] == 1 else (mask.argmax(axis=2) + 1) * mask.any(axis=2)


def _in_boxes(region: Any, corners: Any) -> Any:
    """For each box, whether the centre of a true pixel is in it."""
    y, x = (ak.ops.arange(side) + 0.5 for side in region.shape)
    rows, columns = (
        (y >= corners[:, 1:2]) & (y <= corners[:, 3:]),
        (x >= corners[:, :1]) & (x <= corners[:, 2:3]),
    )
    return ((region & columns[:, None]).any(axis=2) & rows).any(axis=1)
