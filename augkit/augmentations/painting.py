"""Painting over a part of the picture, and what that does to the annotations under it."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

import augkit as ak
from augkit.augmentations.covering import without_empty_masks, without_points_under
from augkit.augmentations.finding import stacks_of
from augkit.augmentations.noise import draw_seed
from augkit.ops.color import black
from augkit.ops.holes import cover_objects, hole_mask
from augkit.parameters import Fill, Only

Paint = Fill | Literal["random", "random_uniform"]
Hole = dict[str, Any]  # where `ak.ops.erase` paints
Painter = Callable[[Any], dict[str, Any]]  # from an image to how `ak.ops.erase` paints on it


def draw_paint(fill: Any) -> Painter:
    """Noise is drawn now. A random colour is drawn for each hole."""
    if isinstance(fill, str) and fill == "random_uniform":
        return lambda image: {"fill": [_draw_level(image) for _ in range(ak.ops.color_count(image))]}
    paint = {"seed": draw_seed()} if isinstance(fill, str) else {"fill": fill}
    return lambda image: paint


def _draw_level(image: Any) -> Any:
    if image.dtype.kind == "f":
        return ak.random.uniform(black(image), ak.ops.white(image))
    return ak.random.integers(int(black(image)), int(ak.ops.white(image)) + 1)


def with_holes(
    sample: Any,
    holes_for: Callable[[Any, Any], list[Hole]],
    paint: Painter,
    only: Only,
    fill_mask: float | None = None,
    hide_keypoints: bool = False,
) -> Any:
    """Paint the holes that `holes_for(height, width)` gives. Objects lie on the first image."""

    def erase(image: Any) -> Any:
        for hole in holes_for(*ak.ops.size(image)):
            image = ak.ops.erase(image, **hole, **paint(image))
        return image

    sample = ak.ops.map_images(sample, erase, only)
    if not _paints_first_image(sample, only):
        return sample
    holes = holes_for(*ak.ops.size(sample))
    sample = cover_objects(sample, holes=holes)
    if fill_mask is None and not hide_keypoints:
        return sample
    return _changed_under(sample, hole_mask(ak.ops.size(sample), holes), fill_mask, hide_keypoints)


def painted_over(image: Any, paint: Painter) -> Any:
    return ak.ops.erase(image, top=0, left=0, size=ak.ops.size(image), **paint(image))


def with_region(
    sample: Any, hidden: Any, paint: Painter, only: Only, fill_mask: float | None, hide_keypoints: bool
) -> Any:
    """Paint where `hidden`, of the frame's size, is not 0."""
    sample = ak.ops.map_images(sample, lambda x: ak.ops.paste(x, painted_over(x, paint), mask=hidden), only)
    return annotated_under(sample, hidden, only, fill_mask, hide_keypoints)


def annotated_under(
    sample: Any, hidden: Any, only: Only, fill_mask: float | None, hide_keypoints: bool
) -> Any:
    """The annotations, once the images have been painted where `hidden` is not 0."""
    if not _paints_first_image(sample, only):
        return sample
    return _changed_under(cover_objects(sample, mask=hidden), hidden, fill_mask, hide_keypoints)


def _paints_first_image(sample: Any, only: Only) -> bool:
    images = list(ak.ops.values(sample, ak.Image))
    return bool(images) and (only is None or images[0] in only)


def _changed_under(sample: Any, hidden: Any, fill_mask: float | None, hide_keypoints: bool) -> Any:
    if hide_keypoints:
        for key, points in ak.ops.values(sample, ak.Keypoints).items():
            if points.shape[-1] != 3:
                raise ak.ConfigError(f"hide_keypoints needs a third column in {key!r}, for the visibility.")
        sample = without_points_under(sample, hidden == 0)
    if fill_mask is None:
        return sample
    changes = {
        key: ak.ops.paste(mask, _flat_like(mask, fill_mask), mask=hidden)
        for key, mask in ak.ops.values(sample, ak.Mask).items()
    }
    for key, masks in ak.ops.values(sample, ak.Masks).items():
        changes[key] = masks & (hidden == 0) if masks.dtype == bool else masks * (hidden == 0)
    for key, stack in stacks_of(sample).items():
        changes[key] = ak.ops.where(hidden == 0, stack, fill_mask).astype(stack.dtype)
    return without_empty_masks(ak.ops.update(sample, changes))


def _flat_like(mask: Any, value: Any) -> Any:
    if mask.dtype.kind != "f":
        limits = (0, 1) if mask.dtype == bool else (np.iinfo(mask.dtype).min, np.iinfo(mask.dtype).max)
        message = f"the mask is {mask.dtype}, which cannot hold {{}}; choose another fill, or another dtype"
        ak.ops.require((value >= limits[0]) & (value <= limits[1]) & (value % 1 == 0), message, value)
    pixel = ak.ops.cast(value * np.ones((1, 1, *mask.shape[2:])), mask.dtype)
    field = ak.ops.fields(mask)[0].replace(shape=None)
    return ak.ops.resize(ak.ops.declare(pixel, field), size=ak.ops.size(mask))
