"""What a poor lens, a moving one, or the glass in front of it does to a picture."""

import math
from typing import Annotated, Any, Literal

import numpy as np

import augkit as ak
from augkit.augmentations.color import draw_offset
from augkit.augmentations.filters import Sides, Sigma, draw_odd, holds_an_odd_size, tap_offsets
from augkit.augmentations.noise import draw_seed
from augkit.parameters import Interpolation, Interval, NonNegative, Only, Positive, PositiveInt, Span
from augkit.steps import augmentation
from augkit.steps.validation import Range

__all__ = ["advanced_blur", "chromatic_aberration", "glass_blur", "ringing", "zoom_blur"]

Signed = NonNegative | Interval[float]  # one number x stands for ± x

NODES = np.linspace(-0.5, 0.5, 33)  # of a lens's displacement, from the picture's centre
PLACES = np.stack(np.meshgrid(NODES, NODES), 2).astype(np.float32)
SQUARED_RADII = (PLACES**2).sum(2, keepdims=True)


@augmentation
def advanced_blur(
    sample: Any,
    *,
    blur_limit: Sides = (3, 7),
    sigma_x_limit: Span[NonNegative] = (0.2, 1.0),
    sigma_y_limit: Span[NonNegative] = (0.2, 1.0),
    rotate_limit: Signed = 90,
    beta_limit: Span[NonNegative] = (0.5, 8.0),
    noise_limit: Span[NonNegative] = (0.9, 1.1),
    only: Only = None,
) -> Any:
    """Blur with a generalized Gaussian that is stretched, turned clockwise, and noisy, as Real-ESRGAN does.

    Beta is below 1 (long tails) as often as above (a plateau), if its range holds 1. Each weight is
    multiplied by a draw from `noise_limit`.
    """
    side, angle = draw_odd(blur_limit), draw_offset(rotate_limit) * (math.pi / 180)
    long, short = (
        ak.ops.maximum(ak.random.uniform(*limit), 1e-3) for limit in (sigma_x_limit, sigma_y_limit)
    )
    normal = ak.ops.clip(1.0, *beta_limit)
    beta = normal + (ak.random.choice(beta_limit) - normal) * ak.random.uniform()
    (x, y), cos, sin = tap_offsets(side // 2), ak.ops.cos(angle), ak.ops.sin(angle)
    distance = (x * (cos / long) + y * (sin / long)) ** 2 + (y * (cos / short) - x * (sin / short)) ** 2
    weights = ak.ops.exp(distance**beta * -0.5) * ak.random.uniform(*noise_limit, shape=(side, side))
    weights = weights / weights.sum()
    # A tap that cannot show would still cost its time.
    return ak.ops.convolve(sample, kernel=weights * (weights > 1e-7), only=only)


@advanced_blur.check
def _keeps_some_weight(noise_limit: tuple[float, float]) -> None:
    if noise_limit[1] == 0:
        raise ak.ConfigError("noise_limit multiplies the weights, so it cannot be 0. For no noise, give 1.")


@augmentation
def ringing(
    sample: Any,
    *,
    blur_limit: Annotated[Sides, Range(le=127)] = (7, 15),
    cutoff: Span[Annotated[Positive, Range(le=math.pi)]] = (math.pi / 4, math.pi / 2),
    only: Only = None,
) -> Any:
    """Drop all frequencies above `cutoff` radians a pixel, which leaves ripples beside edges."""
    side, limit = draw_odd(blur_limit), ak.random.uniform(*cutoff)
    # The response of a disc of frequencies, summed over its chords. This is J1(r) / r by the midpoint rule.
    angles = (ak.ops.arange(side + 4) + 0.5) * (math.pi / 2 / (side + 4))
    x, y = tap_offsets(side // 2)
    waves = ak.ops.cos(ak.ops.sqrt(x * x + y * y)[..., None] * (ak.ops.cos(angles) * limit))
    weights = (waves * ak.ops.sin(angles) ** 2).sum(2)
    return ak.ops.convolve_colors(sample, kernel=weights / weights.sum(), only=only)


advanced_blur.check(holds_an_odd_size)
ringing.check(holds_an_odd_size)


@augmentation
def glass_blur(
    sample: Any,
    *,
    sigma: Sigma = 0.7,
    max_delta: Annotated[int, Range(1, 1024)] = 4,
    iterations: PositiveInt = 2,
    mode: Literal["fast", "exact"] = "fast",
    only: Only = None,
) -> Any:
    """Blur, exchange pixels up to `max_delta` apart, and blur again, as frosted glass does.

    "fast" exchanges all at once. In "exact" each in turn copies its partner, as in ImageNet-C.
    """
    sample = ak.ops.gaussian_blur(sample, sigma=sigma, only=only)
    sample = ak.ops.shuffle_pixels(
        sample, seed=draw_seed(), reach=max_delta, rounds=iterations, swap=mode == "fast", only=only
    )
    return ak.ops.gaussian_blur(sample, sigma=sigma, only=only)


@augmentation
def zoom_blur(
    sample: Any,
    *,
    max_factor: Span[Annotated[float, Range(1)]] = (1, 1.31),
    step_factor: Span[Positive] = (0.01, 0.03),
    only: Only = None,
) -> Any:
    """Average the picture with zooms into its centre, from 1 up to `max_factor` in steps of `step_factor`."""
    step = ak.random.uniform(*step_factor)
    count = ak.ops.maximum(ak.ops.ceil((ak.random.uniform(*max_factor) - 1) / step), 1)
    return ak.ops.zoom_blur(sample, count=count, step=step, only=only)


def _signed_like(value: Any, other: Any) -> Any:
    return ak.ops.where(value * other < 0, -value, value)


@augmentation
def chromatic_aberration(
    sample: Any,
    *,
    primary_distortion_limit: Signed = 0.02,
    secondary_distortion_limit: Signed = 0.05,
    mode: Literal["green_purple", "red_blue", "random"] = "green_purple",
    interpolation: Interpolation = "bilinear",
    only: Only = None,
) -> Any:
    """Distort red and blue radially, which fringes edges far from the centre. RGB only.

    The limits are of the factors of r² and r⁴, with r in shares of the image. Red and blue move the same way
    in "green_purple", and opposite ways in "red_blue". Green stays, and so do the annotations.
    """
    red, blue = draw_offset(primary_distortion_limit), draw_offset(primary_distortion_limit)
    blue = _signed_like(blue, red * {"green_purple": 1, "red_blue": -1, "random": 0}[mode])
    factors = [(first, _signed_like(draw_offset(secondary_distortion_limit), first)) for first in (red, blue)]

    def fringe(image: Any) -> Any:
        result, field = ak.ops.scale_colors(image, scale=(0, 1, 0)), ak.ops.fields(image)[0]
        frame = ak.ops.cast(ak.ops.stack(ak.ops.size(image)[::-1]), "float32") * PLACES * SQUARED_RADII
        # All three colours move, which is quicker than to take one out.
        colors = ak.ops.to_dtype(image, dtype="uint16") if getattr(field, "range", None) else image
        colors = colors[..., :3] if colors.shape[2] > 3 else colors
        for color, (first, second) in zip((0, 2), factors, strict=True):
            offsets = frame * first + frame * SQUARED_RADII * second
            moved = ak.ops.displace(colors, offsets=offsets, interpolation=interpolation, border="edge")
            result = ak.ops.overlay(result, moved, shift=np.eye(3)[color].tolist())
        return result

    return ak.ops.map_images(sample, fringe, only)
