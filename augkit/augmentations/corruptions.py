"""The corruptions of ImageNet-C, by Hendrycks and Dietterich. Each has its parameters for five severities."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

import augkit as ak
from augkit.augmentations.filters import tap_offsets
from augkit.augmentations.layers import (
    SPREAD,
    above,
    multiplied,
    normal_layer,
    shares,
    uniform_layer,
    with_moments,
)
from augkit.augmentations.noise import draw_seed
from augkit.augmentations.optics import glass_blur
from augkit.augmentations.sensor import linear_shot_noise
from augkit.augmentations.weather import MUD, WATER, liquid_layer, water_drops
from augkit.steps import augmentation
from augkit.steps.validation import Range

__all__ = ["corrupt"]

Corruption = Literal[
    "gaussian_noise",
    "shot_noise",
    "impulse_noise",
    "defocus_blur",
    "glass_blur",
    "motion_blur",
    "zoom_blur",
    "snow",
    "frost",
    "fog",
    "brightness",
    "contrast",
    "elastic_transform",
    "pixelate",
    "jpeg_compression",
    "speckle_noise",
    "gaussian_blur",
    "spatter",
    "saturate",
]

LUMA = np.array([0.299, 0.587, 0.114])
ICE = (0.84, 0.93, 1.0)
ELASTIC_UNIT = 244  # pixels. The original has this, and not 224


def _gaussian_noise(image: Any, sigma: float) -> Any:
    return ak.ops.gaussian_noise(image, seed=draw_seed(), sigma=sigma)


def _shot_noise(image: Any, photons: float) -> Any:
    return linear_shot_noise(image, 1 / photons, draw_seed())


def _impulse_noise(image: Any, share: float) -> Any:
    draws = uniform_layer(ak.ops.size(image), ak.ops.color_count(image), fresh_for=image)
    image = ak.ops.overlay(image, above(draws, 1 - share), scale=0)
    return ak.ops.overlay(image, above(draws, 1 - share / 2), shift=1)


def _speckle_noise(image: Any, sigma: float) -> Any:
    draws = normal_layer(ak.ops.size(image), ak.ops.color_count(image), fresh_for=image)
    return ak.ops.overlay(image, draws, scale=1 + sigma * SPREAD, zero=0.5)


def _defocus_blur(image: Any, radius: int, sigma: float) -> Any:
    places, reach = np.arange(-max(radius, 8), max(radius, 8) + 1), 1 if radius <= 8 else 2
    disc = places**2 + places[:, None] ** 2 <= radius**2
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    smooth = partial(np.convolve, v=bell / bell.sum(), mode="valid")
    weights = np.pad(disc / disc.sum(), reach, "reflect")
    weights = np.apply_along_axis(smooth, 0, np.apply_along_axis(smooth, 1, weights))
    return ak.ops.convolve_colors(image, kernel=weights * (weights > 1e-9))


def _glass_blur(image: Any, sigma: float, reach: int, rounds: int) -> Any:
    return glass_blur(image, sigma=sigma, max_delta=reach, iterations=rounds, mode="exact")


def _gaussian_blur(image: Any, sigma: float) -> Any:
    return ak.ops.gaussian_blur(image, sigma=sigma, border="edge")


def _motion_blur(image: Any, radius: int, sigma: float, towards: float = 0) -> Any:
    """ImageMagick's: half a Gaussian, which trails from each pixel."""
    angle, along = (
        ak.random.uniform(towards - 45, towards + 45) * (math.pi / 180),
        ak.ops.arange(2 * radius + 1),
    )
    (x, y), weights = tap_offsets(2 * radius), ak.ops.exp(along**2 / (-2 * sigma**2))
    columns = x[:, None] == ak.ops.ceil(along * ak.ops.cos(angle) - 0.5)
    rows = (y == ak.ops.ceil(along * ak.ops.sin(angle) - 0.5)) * (weights / weights.sum())
    return ak.ops.convolve(image, kernel=(rows[:, None] * columns).sum(2), border="edge")


def _zoom_blur(image: Any, step: float, count: int) -> Any:
    return ak.ops.zoom_blur(image, count=count, step=step)


def _snow(
    image: Any, mean: float, zoom: float, threshold: float, radius: int, sigma: float, kept: float
) -> Any:
    height, width = ak.ops.size(image)
    flakes = normal_layer((ak.ops.ceil(height / zoom), ak.ops.ceil(width / zoom)))
    flakes = with_moments(ak.ops.resize(flakes, size=(height, width)), mean, 0.3)
    flakes = _motion_blur(multiplied(flakes, above(flakes, threshold)), radius, sigma, towards=-90)
    matrix = kept * np.eye(3) + (1 - kept) * 1.5 * LUMA
    image = ak.ops.shift_and_mix(image, shift=[(1 - kept) / 2 / matrix[0].sum()] * 3, matrix=matrix.tolist())
    turned = ak.ops.flip(flakes, horizontal=True, vertical=True)
    return ak.ops.overlay(ak.ops.overlay(image, flakes, shift=1), turned, shift=1)


def _frost(image: Any, kept: float, weight: float) -> Any:
    """Ferns of ice over a cloudy rime. Each is a stem with barbs at 60 degrees."""
    height, width = size = ak.ops.size(image)
    count, barbs = height * width // 250 + 1, np.linspace(0, 0.9, 15)
    turns = np.append(0, np.resize([math.pi / 3, -math.pi / 3], len(barbs) - 1))
    angle, length = (
        ak.random.uniform(0, 2 * math.pi, shape=(count, 1)),
        ak.random.uniform(8, 40, shape=(count, 1)),
    )
    root = ak.random.uniform(shape=(count, 1, 2)) * ak.ops.stack([width, height])

    def heading(angles: Any, lengths: Any) -> Any:
        return ak.ops.stack([ak.ops.cos(angles) * lengths, ak.ops.sin(angles) * lengths], axis=2)

    starts, side = root + heading(angle, length * barbs), heading(angle + turns + math.pi / 2, 0.7)
    tips = starts + heading(angle + turns, length * np.append(1, 0.35 * (1 - barbs[1:])))
    needles = ak.ops.reshape(ak.ops.stack([starts + side, tips, starts - side], axis=2), (-1, 3, 2))
    ferns = ak.ops.draw_layer(size, needles, opacity=ak.random.uniform(0.2, 0.8, shape=count * len(barbs)))
    rime = ak.ops.scale_colors(
        ak.ops.plasma(size, seed=draw_seed(), roughness=0.7, tiled=True), scale=0.6, shift=0.2
    )
    layer = ak.ops.overlay(rime, ak.ops.gaussian_blur(ferns, sigma=0.5), scale=0, shift=1)
    return ak.ops.overlay(
        ak.ops.scale_colors(image, scale=kept), layer, shift=[weight * share for share in ICE]
    )


def _fog(image: Any, strength: float, decay: float) -> Any:
    fractal = ak.ops.plasma(ak.ops.size(image), seed=draw_seed(), roughness=decay**-2, tiled=True)
    top = ak.ops.color_statistics(image)[3].max()
    gain = top / (top + strength)
    return ak.ops.overlay(ak.ops.scale_colors(image, scale=gain), fractal, shift=strength * gain)


def _spatter(
    image: Any, mean: float, std: float, sigma: float, threshold: float, strength: float, mud: bool
) -> Any:
    liquid = liquid_layer(ak.ops.size(image), mean, std, sigma)
    if not mud:
        return ak.ops.overlay(
            image, water_drops(liquid, threshold, 255), shift=[strength * x for x in shares(WATER)]
        )
    splashes = _gaussian_blur(above(liquid, threshold), strength)
    return ak.ops.overlay(image, multiplied(splashes, above(splashes, 0.8)), scale=0, shift=shares(MUD))


def _brightness(image: Any, added: float) -> Any:
    return ak.ops.adjust_hsv(image, shift=(0, 0, added))


def _saturate(image: Any, factor: float, added: float) -> Any:
    return ak.ops.adjust_hsv(image, scale=(1, factor, 1), shift=(0, added, 0))


def _contrast(image: Any, factor: float) -> Any:
    return ak.ops.scale_colors(image, scale=factor, shift=ak.ops.color_statistics(image)[0] * (1 - factor))


def _pixelate(image: Any, scale: float) -> Any:
    size = ak.ops.size(image)
    small = [ak.ops.maximum(ak.ops.floor(side * scale), 1) for side in size]
    return ak.ops.resize(
        ak.ops.resize(image, size=small, interpolation="area"), size=size, interpolation="nearest"
    )


def _jpeg_compression(image: Any, quality: int) -> Any:
    return ak.ops.jpeg(image, quality=quality)


def _elastic_transform(sample: Any, alpha: float, sigma: float, affine: float) -> Any:
    """The corners (1, 1), (1, -1) and (-1, -1) of a square about the centre move, and then every pixel."""
    height, width = ak.ops.size(sample)
    half, rows = ak.ops.maximum(ak.ops.minimum(height, width) // 3, 1), []
    for axis in range(2):
        first, second, third = (ak.random.uniform(-affine, affine) * ELASTIC_UNIT for _ in range(3))
        by_x, by_y = (second - third) / (2 * half), (first - second) / (2 * half)
        rows.append([by_x + 1 - axis, by_y + axis, (first + third - by_x * width - by_y * height) / 2])
    sample = ak.ops.warp(sample, matrix=rows, border="reflect", antialias=False)
    deviation, draws = sigma * ELASTIC_UNIT, uniform_layer((height + 1, width + 1), 2)
    side = 2 * int(3 * deviation + 0.5) + 1
    smooth = ak.ops.gaussian_blur(draws, sigma=deviation, kernel_size=side, border="symmetric")
    offsets = (ak.ops.reshape(smooth, (height + 1, width + 1, 2)) - 0.5) * (2 * alpha * ELASTIC_UNIT)
    return ak.ops.displace(sample, offsets=offsets, border="symmetric")


# For each parameter in turn, its values from severity 1 to 5.
SEVERITIES: dict[str, tuple[Callable[..., Any], list[Sequence[float]]]] = {
    "gaussian_noise": (_gaussian_noise, [(0.08, 0.12, 0.18, 0.26, 0.38)]),
    "shot_noise": (_shot_noise, [(60, 25, 12, 5, 3)]),
    "impulse_noise": (_impulse_noise, [(0.03, 0.06, 0.09, 0.17, 0.27)]),
    "defocus_blur": (_defocus_blur, [(3, 4, 6, 8, 10), (0.1, 0.5, 0.5, 0.5, 0.5)]),
    "glass_blur": (_glass_blur, [(0.7, 0.9, 1, 1.1, 1.5), (1, 2, 2, 3, 4), (2, 1, 3, 2, 2)]),
    "motion_blur": (_motion_blur, [(10, 15, 15, 15, 20), (3, 5, 8, 12, 15)]),
    "zoom_blur": (_zoom_blur, [(0.01, 0.01, 0.02, 0.02, 0.03), (12, 16, 11, 13, 11)]),
    "snow": (
        _snow,
        [
            (0.1, 0.2, 0.55, 0.55, 0.55),
            (3, 2, 4, 4.5, 2.5),
            (0.5, 0.5, 0.9, 0.85, 0.85),
            (10, 12, 12, 12, 12),
            (4, 4, 8, 8, 12),
            (0.8, 0.7, 0.7, 0.65, 0.55),
        ],
    ),
    "frost": (_frost, [(1, 0.8, 0.7, 0.65, 0.6), (0.4, 0.6, 0.7, 0.7, 0.75)]),
    "fog": (_fog, [(1.5, 2, 2.5, 2.5, 3), (2, 2, 1.7, 1.5, 1.4)]),
    "brightness": (_brightness, [(0.1, 0.2, 0.3, 0.4, 0.5)]),
    "contrast": (_contrast, [(0.4, 0.3, 0.2, 0.1, 0.05)]),
    "elastic_transform": (
        _elastic_transform,
        [(2, 2, 0.05, 0.07, 0.12), (0.7, 0.08, 0.01, 0.01, 0.01), (0.1, 0.2, 0.02, 0.02, 0.02)],
    ),
    "pixelate": (_pixelate, [(0.6, 0.5, 0.4, 0.3, 0.25)]),
    "jpeg_compression": (_jpeg_compression, [(25, 18, 15, 10, 7)]),
    "speckle_noise": (_speckle_noise, [(0.15, 0.2, 0.35, 0.45, 0.6)]),
    "gaussian_blur": (_gaussian_blur, [(1, 2, 3, 4, 6)]),
    "spatter": (
        _spatter,
        [
            (0.65, 0.65, 0.65, 0.65, 0.67),
            (0.3, 0.3, 0.3, 0.3, 0.4),
            (4, 3, 2, 1, 1),
            (0.69, 0.68, 0.68, 0.65, 0.65),
            (0.6, 0.6, 0.5, 1.5, 1.5),
            (False, False, False, True, True),
        ],
    ),
    "saturate": (_saturate, [(0.3, 0.1, 2, 5, 20), (0, 0, 0, 0.1, 0.2)]),
}


@augmentation
def corrupt(
    sample: Any, *, corruption: Corruption = "gaussian_noise", severity: Annotated[int, Range(0, 5)] = 3
) -> Any:
    """One of ImageNet-C's 19 corruptions, at a `severity` from 1 to 5. At 0 the sample stays clean.

    Lengths are in pixels, and meant for 224×224. "frost" is generated, where the original lays photographs
    over the picture, so its scores are not the published ones. Annotations follow "elastic_transform".
    """
    function, columns = SEVERITIES[corruption]

    def at(level: int, sample: Any) -> Any:
        values = [column[level] for column in columns]
        if corruption == "elastic_transform":
            return function(sample, *values)
        return ak.ops.map_images(sample, lambda image: function(image, *values))

    return ak.switch(severity, [lambda clean: clean, *(partial(at, level) for level in range(5))], sample)
