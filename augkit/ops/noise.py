"""Primitives that add noise or hide a part of an image. They take `x` and `only` as the colour primitives do.

Noise is a function of `seed` and of each pixel's position, so draw the seed: `ak.random.integers(0, 2**31)`.
Amounts are shares of white. Alpha stays as it is.
"""

from typing import Any

from augkit.errors import TraceError
from augkit.ops.color import Only, listed, on_images
from augkit.ops.numbers import require


def gaussian_noise(
    x: Any,
    *,
    seed: Any,
    sigma: Any,
    mean: Any = 0.0,
    per_channel: bool = True,
    clip: bool = True,
    only: Only = None,
) -> Any:
    """Add normal noise. Without `per_channel`, a pixel's colours share one draw.

    `clip=False` lets floats leave the range from 0 to 1. Integers always saturate.
    """
    require(sigma >= 0, "sigma must be 0 or more, not {}", sigma)
    return on_images(
        "gaussian_noise", x, only, seed, mean, sigma, per_channel=bool(per_channel), clip=bool(clip)
    )


def speckle_noise(
    x: Any, *, seed: Any, low: Any, high: Any, per_channel: bool = True, only: Only = None
) -> Any:
    """Multiply each value by a uniform draw. Without `per_channel`, a pixel's colours share one draw."""
    return on_images("speckle_noise", x, only, seed, low, high, per_channel=bool(per_channel))


def shot_noise(x: Any, *, seed: Any, scale: Any, only: Only = None) -> Any:
    """Poisson noise in linear light (gamma 2.2), where one photon is worth `scale` of white."""
    require(scale > 0, "scale must be above 0, not {}", scale)
    return on_images("shot_noise", x, only, seed, scale)


def salt_and_pepper(x: Any, *, seed: Any, salt: Any, pepper: Any, only: Only = None) -> Any:
    """Make each pixel white with the chance `salt`, or else black with the chance `pepper`."""
    possible = (salt >= 0) & (pepper >= 0) & (salt + pepper <= 1 + 1e-9)
    require(possible, "salt and pepper are chances that add up to at most 1, not {} and {}", salt, pepper)
    return on_images("salt_and_pepper", x, only, seed, salt, pepper)


def erase(
    x: Any,
    *,
    top: Any,
    left: Any,
    size: Any,
    fill: Any = 0,
    seed: Any = None,
    period: Any = 0,
    only: Only = None,
) -> Any:
    """Paint over a rectangle, in whole pixels. It may be empty, or reach outside the image.

    `fill` is a number or one per channel, in the image's own units and channel order. With `seed` it is
    noise instead: standard normal on a normalized image, and otherwise mid-gray with a deviation of a
    quarter of white. With `period` (height, width), the rectangle repeats all over the image; 0 means once
    along that axis. Works before and after `normalize`. Masks and other annotations stay as they are.
    """
    place = [top, left, *_two("size", size), *_two("period", period)]
    return on_images(
        "erase", x, only, *place, *listed(fill if seed is None else seed), noise=seed is not None
    )


def _two(name: str, values: Any) -> list[Any]:
    if len(found := listed(values)) not in (1, 2):
        raise TraceError(f"{name} must be one number or (height, width), but has {len(found)} values")
    return [found[0], found[-1]]
