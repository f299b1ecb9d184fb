"""Primitives that put images in a model's units, dtype and layout. `x` is an image or a sample."""

from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from augkit.errors import TraceError
from augkit.fields.grids import IMAGE_DTYPES
from augkit.graph.builtins.arrays import cast_p, rounding
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.terms import Term
from augkit.graph.types import PEAKS, Type
from augkit.ops.arguments import Numbers, Only, Sample
from augkit.ops.images import (
    FLOAT_LIMIT,
    NEAR_ONE,
    checked,
    dtype_limits,
    fitted,
    linear,
    list_lengths,
    need_colors,
    need_image,
    need_pairs,
    on_images,
    paired,
    per_color,
    to_shares,
)
from augkit.ops.numbers import require
from augkit.plan.kernels import Effect


@primitive("normalize")
def normalize_p(image: Node, *means_and_stds: Node, max_value: float | None) -> Type:
    kind = need_image("normalize", image, *means_and_stds)
    if kind.standardized:
        raise TraceError("this image is already normalized; drop one of the two normalize steps")
    if max_value is not None and not max_value > 0:
        raise TraceError(f"max_value must be above 0, not {max_value}")
    need_pairs("normalize", kind, means_and_stds, *list_lengths(kind))
    return replace(kind.without_range(), dtype="float32", standardized=True)


@normalize_p.lowers_to_kernels
def _(image: Type, *means_and_stds: Term, max_value: float | None) -> list[Effect]:
    middle, unit = len(means_and_stds) // 2, max_value or image.peak
    parts = means_and_stds[:middle], means_and_stds[middle:]
    means, stds = (per_color(image, fitted(image, part)) for part in parts)
    gains = [std**-1.0 for std in stds]
    shifts = [mean * gain * -1 for mean, gain in zip(means, gains, strict=True)]
    standardize = linear(
        image, dtype_limits("float32"), [gain / unit for gain in gains], shifts, alpha=1 / unit
    )
    if max_value is not None or image.dtype in PEAKS:
        return [standardize]
    return [to_shares(image, {"low": 0.0, "high": 1.0}) if image.range else NEAR_ONE, standardize]


def normalize(
    x: Sample, *, mean: Numbers, std: Numbers, max_value: float | None = None, only: Only = None
) -> Sample:
    """`(value / max_value - mean) / std`, as float32. No colour step can follow it.

    `mean` and `std` are one number each, or one per colour in RGB order, also for a BGR image. A gray image
    takes the average of three. Alpha is only divided by `max_value`, unless they have a value for it.
    `max_value` defaults to white. The statistics must then be shares of white, and floats must run from 0
    to 1. Give 255 for floats from 0 to 255, or 1 for statistics in the image's own units. An image with a
    range is clipped to it and brought to 0 to 1 first, unless `max_value` is given.
    """
    numbers = paired("mean and std", mean, std)
    for number in numbers[len(numbers) // 2 :]:
        require(number > 0, "std must be above 0, not {}", number)
    for number in numbers if max_value is None else ():
        message = "mean and std are shares of white, not {}: divide them by 255, or give max_value=1"
        require(abs(number) <= FLOAT_LIMIT, message, number)
    return on_images(
        normalize_p, x, only, *numbers, max_value=None if max_value is None else float(max_value)
    )


@primitive("to_dtype")
def to_dtype_p(image: Node, *, dtype: str) -> Type:
    """White stays white. Without rescaling, the op is a cast."""
    kind = need_image("to_dtype", image)
    if dtype not in IMAGE_DTYPES:
        raise TraceError(f"an image cannot become {dtype}; choose from {', '.join(IMAGE_DTYPES)}")
    if dtype in PEAKS:
        need_colors(f"to_dtype({dtype!r})", image)
    return replace(kind.without_range(), dtype=dtype)


@to_dtype_p.lowers_to_kernels
def _(image: Type, *, dtype: str) -> list[Effect]:
    white = PEAKS.get(dtype, 1.0)
    if image.range:
        return [to_shares(image, {"low": 0.0, "high": white}, white), *rounding(image, dtype=dtype)]
    if dtype == image.dtype:
        return []
    # A fused filter can leave integers a hair above white, which must not become a float above 1.
    limits = {"low": 0.0, "high": white} if image.dtype in PEAKS else dtype_limits(dtype)
    rescale = linear(image, limits, [white / image.peak] * image.channels, [0.0] * image.channels)
    return checked(image, rescale, *rounding(image, dtype=dtype)) if dtype in PEAKS else [rescale]


def to_dtype(x: Sample, *, dtype: DTypeLike, scale: bool = True, only: Only = None) -> Sample:
    """Convert images to uint8, uint16, float32 or float16. Integers are rounded, and saturate.

    With `scale`, white stays white: 255 becomes 65535 or 1. Without, the numbers stay. An image with
    a range comes out from 0 to white.
    """
    return on_images(to_dtype_p if scale else cast_p, x, only, dtype=np.dtype(dtype).name)


@primitive("channels_first")
def channels_first_p(image: Node) -> Type:
    kind = need_image("channels_first", image)
    return replace(kind, shape=(kind.channels, *kind.size), channels_first=True)


@channels_first_p.lowers_to_kernels
def _(image: Type) -> list[Effect]:
    """The layout is in the type, and the last pass stores it."""
    return []


def channels_first(x: Sample, *, only: Only = None) -> Sample:
    """Lay images out as channels × height × width."""
    return on_images(channels_first_p, x, only)
