"""A camera's noise, and additive noise of several distributions. Amounts are shares of white."""

from functools import cache
from typing import Annotated, Any, Literal

import numpy as np

import augkit as ak
from augkit.augmentations.color import DISPLAY_GAMMA
from augkit.augmentations.layers import SPREAD, canvas_size, flat_layer, normal_layer, sampled, uniform_layer
from augkit.augmentations.noise import draw_seed
from augkit.parameters import Interval, NonNegative, Only, Positive, Share, Span
from augkit.steps import augmentation
from augkit.steps.validation import Range

__all__ = ["additive_noise", "iso_noise"]

Signed = Annotated[float, Range(-1, 1)]

MOST_HITS = 32  # that one pixel counts
LAPLACE_SPAN = 20  # scales from black to white, in a layer of Laplace noise
_RANKS = (np.arange(4096) + 0.5) / 2048 - 1
LAPLACE_QUANTILES = (0.5 - np.sign(_RANKS) * np.log1p(-abs(_RANKS)) / LAPLACE_SPAN).astype(np.float32)[
    :, None
]
# The bins in which a beta distribution is summed up: fine near a half, and reaching far into both ends.
_LOGITS = np.sinh(np.linspace(-5, 5, 257))
_MIDDLES = (_LOGITS[1:] + _LOGITS[:-1]) / 2


def linear_shot_noise(x: Any, photon: Any, seed: Any) -> Any:
    """Poisson noise on the values as they are, and not on the light that they stand for."""
    x = ak.ops.shot_noise(ak.ops.adjust_gamma(x, gamma=1 / DISPLAY_GAMMA), seed=seed, scale=photon)
    return ak.ops.adjust_gamma(x, gamma=DISPLAY_GAMMA)


@augmentation
def iso_noise(
    sample: Any,
    *,
    color_shift: Span[NonNegative] = (0.01, 0.05),
    intensity: Span[NonNegative] = (0.1, 0.5),
    only: Only = None,
) -> Any:
    """Sprinkle brighter pixels and jitter the hue, as a sensor at high gain does. RGB only.

    A pixel gets a Poisson number of hits, at `intensity` times the deviation of the picture's lightness. Each
    takes it `intensity` of the way to white. The hue's deviation is `color_shift * intensity` degrees.
    """
    size, strength = canvas_size(sample, only), ak.random.uniform(*intensity)
    turns, hues = ak.random.uniform(*color_shift) * strength / 360, normal_layer(size, fresh_for=sample)
    seed = draw_seed()

    def sprinkle(image: Any) -> Any:
        jittered = ak.ops.overlay_hsv(image, hues, shift=(turns * SPREAD, 0, 0), zero=0.5)
        colors = ak.ops.to_dtype(sampled(image, 64), dtype="uint8")[..., :3]
        rate = (colors.max(2) / 510 + colors.min(2) / 510).std() * strength
        hits = linear_shot_noise(
            ak.ops.scale_colors(flat_layer(size, 1), scale=rate / MOST_HITS), 1 / MOST_HITS, seed
        )
        return ak.ops.overlay_lightness(jittered, hits, weight=strength * MOST_HITS)

    return ak.ops.map_images(sample, sprinkle, only)


def _beta_quantiles(a: Any, b: Any) -> Any:
    """Each bin adds its width to a quantile, by the share of its mass that lies below the quantile's rank."""
    exponent = ak.ops.stack([a]) * -np.logaddexp(0, -_MIDDLES) - ak.ops.stack([b]) * np.logaddexp(0, _MIDDLES)
    masses = ak.ops.exp(exponent - exponent.max()) * np.diff(_LOGITS) + 1e-12
    masses, order = masses / masses.sum(), ak.ops.arange(len(_MIDDLES))
    before, ranks = (masses * (order < order[:, None])).sum(1), (ak.ops.arange(256)[:, None] + 0.5) / 256
    return (ak.ops.clip((ranks - before) / masses, 0, 1) * np.diff(1 / (1 + np.exp(-_LOGITS)))).sum(1)


@augmentation
def additive_noise(
    sample: Any,
    *,
    noise_type: Literal["uniform", "gaussian", "laplace", "beta"] = "uniform",
    spatial_mode: Literal["constant", "per_pixel", "shared"] = "constant",
    ranges: tuple[Interval[Signed], ...] = ((-0.1, 0.1),),
    mean_range: Span[Signed] = (0.0, 0.0),
    scale_range: Span[Share] = (0.05, 0.15),
    alpha_range: Span[Positive] = (0.5, 1.5),
    beta_range: Span[Positive] = (0.5, 1.5),
    approximation: Annotated[Positive, Range(le=1)] = 1.0,
    only: Only = None,
) -> Any:
    """Add a draw for each colour ("constant"), for each value ("per_pixel") or for each pixel ("shared").

    Uniform noise is from the first of `ranges`, or if it is constant from one for each colour. The others
    lie about the mean. Their scale is the deviation of "gaussian", the mean distance of "laplace", and the
    greatest distance of "beta". With an `approximation` below 1, noise is drawn at that scale and stretched.
    """
    mean, scale, a, b = (ak.random.uniform(*x) for x in (mean_range, scale_range, alpha_range, beta_range))
    size = [ak.ops.maximum(ak.ops.floor(side * approximation), 1) for side in canvas_size(sample, only)]

    @cache
    def constant(color: int) -> Any:
        if noise_type == "uniform":
            return ak.random.uniform(*ranges[color % len(ranges)])
        if noise_type == "laplace":
            return mean + scale * ak.random.choice([1, -1]) * ak.ops.log(1 - ak.random.uniform())
        return (
            ak.random.normal(mean, scale)
            if noise_type == "gaussian"
            else mean + scale * (2 * ak.random.beta(a, b) - 1)
        )

    @cache
    def noise(channels: int) -> tuple[Any, Any, Any]:
        """A layer, the noise where it is a half, and by how much that grows from its black to its white."""
        if noise_type == "gaussian":
            return normal_layer((size[0], size[1]), channels, fresh_for=sample), mean, scale * SPREAD
        layer = uniform_layer((size[0], size[1]), channels, fresh_for=sample)
        if noise_type == "uniform":
            return layer, (ranges[0][0] + ranges[0][1]) / 2, ranges[0][1] - ranges[0][0]
        if noise_type == "laplace":
            return (
                ak.ops.apply_curve(layer, table=LAPLACE_QUANTILES.repeat(channels, 1)),
                mean,
                scale * LAPLACE_SPAN,
            )
        return ak.ops.apply_curve(layer, table=_beta_quantiles(a, b)), mean, 2 * scale

    def add(image: Any) -> Any:
        colors = ak.ops.color_count(image)
        if spatial_mode == "constant":
            if 1 < len(ranges) < colors:
                raise ak.ConfigError(
                    f"ranges has {len(ranges)} ranges for {colors} colours. Give one, or one for each."
                )
            return ak.ops.scale_colors(image, shift=[constant(color) for color in range(colors)])
        layer, middle, span = noise(colors if spatial_mode == "per_pixel" else 1)
        span = ak.ops.maximum(span, 1e-6)
        return ak.ops.overlay(image, layer, shift=span, zero=0.5 - middle / span)

    return ak.ops.map_images(sample, add, only)


@additive_noise.check
def _has_a_range(ranges: tuple[Any, ...]) -> None:
    if not ranges:
        raise ak.ConfigError("ranges is empty. Give one (low, high), or one for each colour.")
