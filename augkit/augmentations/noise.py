"""Noise. Amounts are shares of white, whatever the dtype."""

from functools import cache
from typing import Annotated, Any

import augkit as ak
from augkit.graph.timelines import SEED_STEP
from augkit.ops.clips import frame_index
from augkit.parameters import NonNegative, Only, Positive, Share, Span
from augkit.steps import augmentation
from augkit.steps.validation import Range

__all__ = ["gaussian_noise", "multiplicative_noise", "salt_and_pepper", "shot_noise"]

_UNITS = "It is a share of white: divide levels by 255."


def draw_seed(fresh_for: Any = None) -> Any:
    """Noise that an op adds to a frame is fresh by itself. That of a layer is, given the clip `fresh_for`."""
    seed = ak.random.integers(0, 2**31)
    frame = 0 if fresh_for is None else frame_index(fresh_for)
    return seed if isinstance(frame, int) else seed + frame * SEED_STEP


@augmentation
def gaussian_noise(
    sample: Any,
    *,
    mean: Annotated[float, Range(-1, 1), _UNITS] = 0.0,
    sigma: Span[Annotated[Share, _UNITS]] = (0.1, 0.1),
    clip: bool = True,
    per_channel: bool = True,
    only: Only = None,
) -> Any:
    """Add normal noise of deviation `sigma`. `clip=False` lets floats leave the range from 0 to 1."""
    deviation = ak.random.uniform(*sigma)
    return ak.ops.gaussian_noise(
        sample, seed=draw_seed(), sigma=deviation, mean=mean, per_channel=per_channel, clip=clip, only=only
    )


@augmentation
def shot_noise(sample: Any, *, scale_range: Span[Positive] = (0.1, 0.3), only: Only = None) -> Any:
    """Count photons, as a sensor in dim light does. One is worth a share of white from `scale_range`."""
    return ak.ops.shot_noise(sample, seed=draw_seed(), scale=ak.random.uniform(*scale_range), only=only)


@augmentation
def multiplicative_noise(
    sample: Any,
    *,
    multiplier: Span[NonNegative] = (0.9, 1.1),
    per_channel: bool = False,
    elementwise: bool = False,
    only: Only = None,
) -> Any:
    """Multiply by a uniform draw: one per image, or one per channel, per pixel (`elementwise`) or both."""
    low, high = multiplier
    if elementwise:
        return ak.ops.speckle_noise(
            sample, seed=draw_seed(), low=low, high=high, per_channel=per_channel, only=only
        )
    draw = cache(lambda count: [ak.random.uniform(low, high) for _ in range(count)])

    def multiply(image: Any) -> Any:
        return ak.ops.scale_colors(image, scale=draw(ak.ops.color_count(image) if per_channel else 1))

    return ak.ops.map_images(sample, multiply, only)


@augmentation
def salt_and_pepper(
    sample: Any,
    *,
    amount: Span[Share] = (0.01, 0.06),
    salt_vs_pepper: Span[Share] = (0.4, 0.6),
    only: Only = None,
) -> Any:
    """Make about `amount` of the pixels white or black. `salt_vs_pepper` is the share of white among them."""
    share, salt = ak.random.uniform(*amount), ak.random.uniform(*salt_vs_pepper)
    return ak.ops.salt_and_pepper(
        sample, seed=draw_seed(), salt=share * salt, pepper=share * (1 - salt), only=only
    )
