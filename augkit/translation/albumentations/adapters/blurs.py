"""Blurs whose kernels Albumentations draws in its own way."""

import math

import augkit as ak
from augkit.augmentations.color import draw_whole
from augkit.augmentations.filters import Side, Sigma, draw_odd
from augkit.ops.arguments import Sample
from augkit.parameters import NonNegativeInt, Span
from augkit.translation.library import adapter


@adapter
def sized_gaussian_blur(sample: Sample, *, blur_limit: Span[NonNegativeInt], sigma: Span[Sigma]) -> Sample:
    """The kernel's side is drawn too, and made odd. 0 stands for 3.5 deviations each way."""
    deviation, side = ak.random.uniform(*sigma), draw_whole(blur_limit)
    radius = ak.ops.where(side == 0, ak.ops.floor(deviation * 3.5), side // 2)
    return ak.ops.gaussian_blur(sample, sigma=deviation, kernel_size=2 * radius + 1)


@adapter
def line_blur(
    sample: Sample,
    *,
    blur_limit: Span[Side],
    angle_range: Span[float],
    direction_range: Span[float],
    allow_shifted: bool,
) -> Sample:
    """Average the pixels on a line at a clockwise angle. A direction of ±1 keeps only one half of it."""
    side, angle = draw_odd(blur_limit), ak.random.uniform(*angle_range) * (math.pi / 180)
    radius, direction = side // 2, ak.ops.clip(ak.random.uniform(*direction_range), -1, 1)
    first, last = -radius * (1 - ak.ops.maximum(direction, 0)), radius * (1 + ak.ops.minimum(direction, 0))
    along = ak.ops.arange(side) * ((last - first) / (side - 1)) + first
    places = []
    for slope in (ak.ops.cos(angle), ak.ops.sin(angle)):
        middle = radius + (ak.random.uniform(-0.5, 0.5) * radius if allow_shifted else 0)
        places.append(ak.ops.clip(ak.ops.round(along * slope + middle), 0, side - 1))
    taps = ((places[1] * side + places[0])[:, None] == ak.ops.arange(side * side)).any(axis=0)
    return ak.ops.convolve(sample, kernel=(taps / taps.sum()).reshape(side, side))
