"""Blurs whose kernels Albumentations draws in its own way."""

import math

import numpy as np

import augkit as ak
from augkit.augmentations.color import draw_whole
from augkit.augmentations.filters import Side, Sigma, draw_odd
from augkit.graph.types import PEAKS
from augkit.ops.arguments import Sample
from augkit.ops.filters import MAX_MEDIAN_SIZE
from augkit.parameters import NonNegativeInt, Span
from augkit.translation.albumentations.adapters.masks import opencv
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


def _median(image: np.ndarray, side: int) -> np.ndarray:
    """OpenCV takes only bytes at this size, and up to four channels."""
    cv2, scale = opencv("a median of over 15 pixels"), PEAKS.get(image.dtype.name, 1) / 255
    levels = np.atleast_3d(image if scale == 1 else np.rint(image / scale).clip(0, 255).astype(np.uint8))
    parts = [levels] if levels.shape[2] == 3 else np.dsplit(levels, levels.shape[2])
    medians = np.dstack([cv2.medianBlur(part, int(side)) for part in parts]).reshape(image.shape)
    return medians if scale == 1 else (medians * scale).astype(image.dtype)


@adapter
def wide_median_blur(sample: Sample, *, blur_limit: Span[Side]) -> Sample:
    """`median_blur` of any size. Beyond the kernel's limit, OpenCV does it."""
    side = draw_odd(blur_limit)
    if side <= MAX_MEDIAN_SIZE:
        return ak.ops.median_blur(sample, kernel_size=side)
    return ak.ops.map_images(sample, lambda image: ak.custom_op(_median)(image, side))
