"""Augmentations that scale the whole picture."""

from typing import Annotated, Any, Literal

import augkit as ak
from augkit.augmentations.draws import draw_around_zero
from augkit.parameters import Interpolation, Interval, Positive, Span
from augkit.steps import augmentation
from augkit.steps.building import PositiveInt, Size
from augkit.steps.validation import Range

__all__ = [
    "longest_side",
    "random_scale",
    "random_shortest_size",
    "resize",
    "resize_to_cover",
    "scale_jitter",
    "shortest_side",
]

HeightAndWidth = Annotated[
    tuple[PositiveInt, PositiveInt],
    "Libraries disagree on what one number means: give (height, width), or use shortest_side.",
]
ScaleLimit = Annotated[float, Range(0, lt=1)] | Interval[Annotated[float, Range(gt=-1)]]


@augmentation
def resize(
    sample: Any, *, size: HeightAndWidth, interpolation: Interpolation = "bilinear", antialias: bool = True
) -> Any:
    """Stretch to `size`, which is `(height, width)`. To keep the aspect ratio, use `shortest_side`."""
    return ak.ops.resize(sample, size=size, interpolation=interpolation, antialias=antialias)


@augmentation
def shortest_side(
    sample: Any,
    *,
    size: PositiveInt,
    max_size: PositiveInt | None = None,
    crop_fraction: Annotated[float, Range(gt=0, le=1)] = 1.0,
    interpolation: Interpolation = "bilinear",
    antialias: bool = True,
) -> Any:
    """Scale so that the short side is `size`, or less where the long side would pass `max_size`.

    With `crop_fraction`, the short side is `size / crop_fraction`, to leave room for a centre crop of
    `size`: 224 and 0.875 give 256.
    """
    factor = _short_side_factor(sample, round(size / crop_fraction), max_size)
    return _scale_down_to_whole(sample, factor, interpolation=interpolation, antialias=antialias)


@augmentation
def longest_side(
    sample: Any, *, size: Size, interpolation: Interpolation = "bilinear", antialias: bool = True
) -> Any:
    """Scale so that the long side is `size`. Given `(height, width)`, scale to just fit into that."""
    return scale(sample, fitting_factor(sample, size), interpolation=interpolation, antialias=antialias)


@augmentation
def resize_to_cover(
    sample: Any, *, size: Size, interpolation: Interpolation = "bilinear", antialias: bool = True
) -> Any:
    """Scale until the picture just covers `size`, for a crop to follow. Sides go to the nearest pixel."""
    height, width = ak.ops.size(sample)
    factor = ak.ops.maximum(size[0] / height, size[1] / width)
    return scale(sample, factor, interpolation=interpolation, antialias=antialias)


@augmentation
def random_scale(
    sample: Any,
    *,
    scale_limit: ScaleLimit = (-0.1, 0.1),
    rounding: Literal["nearest", "down"] = "nearest",
    interpolation: Interpolation = "bilinear",
    antialias: bool = True,
) -> Any:
    """Scale by 1 + x, with x drawn from `scale_limit`: `(-0.5, 1)` runs from half to twice the size.

    One number stands for the range from minus it to it. The output's size varies, and `rounding` makes
    its sides whole.
    """
    scaled = scale if rounding == "nearest" else _scale_down_to_whole
    return scaled(sample, 1 + draw_around_zero(scale_limit), interpolation=interpolation, antialias=antialias)


@augmentation
def random_shortest_size(
    sample: Any,
    *,
    min_size: PositiveInt | tuple[PositiveInt, ...] = tuple(range(480, 801, 32)),
    max_size: PositiveInt | None = 1333,
    scale_range: Span[Positive] = (1.0, 1.0),
    interpolation: Interpolation = "bilinear",
    antialias: bool = True,
) -> Any:
    """Scale the short side to one of `min_size`, or less where the long side would pass `max_size`.

    Both limits are multiplied by one factor drawn from `scale_range`, as segmentation recipes do.
    """
    short = ak.random.choice(min_size if isinstance(min_size, tuple) else [min_size])
    factor = _short_side_factor(sample, short, max_size) * ak.random.uniform(*scale_range)
    return _scale_down_to_whole(sample, factor, interpolation=interpolation, antialias=antialias)


@random_shortest_size.check
def _needs_a_size(min_size: Any) -> None:
    if min_size == ():
        raise ak.ConfigError("min_size is empty; list at least one size.")


@augmentation
def scale_jitter(
    sample: Any,
    *,
    size: Size,
    scale_range: Span[Positive] = (0.1, 2.0),
    interpolation: Interpolation = "bilinear",
    antialias: bool = True,
) -> Any:
    """Scale to just fit into `size`, times a factor drawn from `scale_range`. The output's size varies.

    `large_scale_jitter` also crops and pads the result to `size`.
    """
    factor = fitting_factor(sample, size) * ak.random.uniform(*scale_range)
    return _scale_down_to_whole(sample, factor, interpolation=interpolation, antialias=antialias)


def fitting_factor(sample: Any, size: tuple[Any, Any]) -> Any:
    height, width = ak.ops.size(sample)
    return ak.ops.minimum(size[0] / height, size[1] / width)


def scale(sample: Any, factor: Any, **options: Any) -> Any:
    size = [ak.ops.maximum(round(side * factor), 1) for side in ak.ops.size(sample)]
    return ak.ops.resize(sample, size=size, **options)


def _scale_down_to_whole(sample: Any, factor: Any, **options: Any) -> Any:
    """Sides are rounded down, as in torchvision, but a side that should be exact never loses a pixel."""
    size = [ak.ops.maximum(ak.ops.floor(side * factor + 1e-6), 1) for side in ak.ops.size(sample)]
    return ak.ops.resize(sample, size=size, **options)


def _short_side_factor(sample: Any, short: Any, longest: Any) -> Any:
    sides = ak.ops.size(sample)
    factor = short / ak.ops.minimum(*sides)
    return factor if longest is None else ak.ops.minimum(factor, longest / ak.ops.maximum(*sides))
