"""Primitives that add noise or hide a part of an image. They take `x` and `only` as the colour primitives do.

Noise is a function of `seed` and of each pixel's position, so draw the seed: `ak.random.integers(0, 2**31)`.
Amounts are shares of white. Alpha stays as it is.
"""

from typing import Any

from augkit.errors import TraceError
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.terms import Term
from augkit.graph.types import PEAKS, Type
from augkit.ops.arguments import Array, Number, Numbers, Only, Sample
from augkit.ops.dispatch import apply
from augkit.ops.fills import checked_fill
from augkit.ops.images import (
    NEAR_ONE,
    bounds,
    checked,
    dtype_limits,
    fitted,
    in_shares,
    list_lengths,
    listed,
    need_colors,
    need_count,
    need_image,
    on_images,
)
from augkit.ops.numbers import require
from augkit.ops.samples import map_images
from augkit.plan import kernels
from augkit.plan.kernels import Effect

DISPLAY_GAMMA = 2.2


@primitive("gaussian_noise")
def gaussian_noise_p(
    image: Node, seed: Node, mean: Node, std: Node, *, per_channel: bool, clip: bool
) -> Type:
    return need_colors("gaussian_noise", image, seed, mean, std)


@gaussian_noise_p.lowers_to_kernels
def _(image: Type, seed: Term, mean: Term, std: Term, *, per_channel: bool, clip: bool) -> list[Effect]:
    limits = bounds(image) if clip else dtype_limits(image.dtype)
    amounts = {"mean": mean * image.peak, "std": std * image.peak}
    noise = kernels.GAUSSIAN_NOISE(seed=seed, per_channel=float(per_channel), **amounts, **limits)
    if clip or image.dtype in PEAKS:
        return checked(image, noise)
    return in_shares(image, noise) if image.range else [NEAR_ONE, noise]


def gaussian_noise(
    x: Sample,
    *,
    seed: Number,
    sigma: Number,
    mean: Number = 0.0,
    per_channel: bool = True,
    clip: bool = True,
    only: Only = None,
) -> Sample:
    """Add normal noise. Without `per_channel`, a pixel's colours share one draw.

    `clip=False` lets floats leave the range from 0 to 1. Integers always saturate.
    """
    require(sigma >= 0, "sigma must be 0 or more, not {}", sigma)
    return on_images(
        gaussian_noise_p, x, only, seed, mean, sigma, per_channel=bool(per_channel), clip=bool(clip)
    )


@primitive("speckle_noise")
def speckle_noise_p(image: Node, seed: Node, low: Node, high: Node, *, per_channel: bool) -> Type:
    return need_colors("speckle_noise", image, seed, low, high)


@speckle_noise_p.lowers_to_kernels
def _(image: Type, seed: Term, low: Term, high: Term, *, per_channel: bool) -> list[Effect]:
    speckle = kernels.SPECKLE_NOISE(seed=seed, per_channel=float(per_channel), least=low, most=high)
    return checked(image, speckle)


def speckle_noise(
    x: Sample, *, seed: Number, low: Number, high: Number, per_channel: bool = True, only: Only = None
) -> Sample:
    """Multiply each value by a uniform draw. Without `per_channel`, a pixel's colours share one draw."""
    return on_images(speckle_noise_p, x, only, seed, low, high, per_channel=bool(per_channel))


@primitive("shot_noise")
def shot_noise_p(image: Node, seed: Node, scale: Node) -> Type:
    return need_colors("shot_noise", image, seed, scale)


@shot_noise_p.lowers_to_kernels
def _(image: Type, seed: Term, scale: Term) -> list[Effect]:
    """Photons are counted in linear light."""
    count = kernels.SHOT_NOISE(seed=seed, photon=scale * image.peak)
    return checked(image, kernels.GAMMA(gamma=DISPLAY_GAMMA), count, kernels.GAMMA(gamma=1 / DISPLAY_GAMMA))


def shot_noise(x: Sample, *, seed: Number, scale: Number, only: Only = None) -> Sample:
    """Poisson noise in linear light (gamma 2.2), where one photon is worth `scale` of white."""
    require(scale > 0, "scale must be above 0, not {}", scale)
    return on_images(shot_noise_p, x, only, seed, scale)


@primitive("salt_and_pepper")
def salt_and_pepper_p(image: Node, seed: Node, salt: Node, pepper: Node) -> Type:
    return need_colors("salt_and_pepper", image, seed, salt, pepper)


@salt_and_pepper_p.lowers_to_kernels
def _(image: Type, seed: Term, salt: Term, pepper: Term) -> list[Effect]:
    return checked(image, kernels.IMPULSE_NOISE(seed=seed, salt=salt, pepper=pepper))


def salt_and_pepper(x: Sample, *, seed: Number, salt: Number, pepper: Number, only: Only = None) -> Sample:
    """Make each pixel white with the chance `salt`, or else black with the chance `pepper`."""
    possible = (salt >= 0) & (pepper >= 0) & (salt + pepper <= 1 + 1e-9)
    require(possible, "salt and pepper are chances that add up to at most 1, not {} and {}", salt, pepper)
    return on_images(salt_and_pepper_p, x, only, seed, salt, pepper)


@primitive("erase")
def erase_p(image: Node, *numbers: Node, noise: bool) -> Type:
    """Top, left, height, width, the two periods, then the seed of the noise, or else the fill."""
    kind = need_image("erase", image, *numbers)
    if noise:
        need_count("erase", numbers, 7)
    elif len(numbers) - 6 not in list_lengths(kind):
        raise TraceError(
            f"the fill has {len(numbers) - 6} values, and this image has {kind.channels} channel(s). "
            "Give one value, or one for each of them"
        )
    return kind


@erase_p.lowers_to_kernels
def _(image: Type, *numbers: Term, noise: bool) -> list[Effect]:
    place = dict(zip(("top", "left", "height", "width", "period_y", "period_x"), numbers, strict=False))
    rest = numbers[len(place) :]
    if not noise:
        fills = fitted(image, rest)
        return [
            kernels.ERASE(**place, **dtype_limits(image.dtype), seed=0, std=0, filled=len(fills), fills=fills)
        ]
    # Before normalize, the noise is about what a standard normal would be after it.
    mean, std = (0.0, 1.0) if image.standardized else (image.peak / 2, image.peak / 4)
    paint = {"seed": rest[0], "std": std, "filled": image.colors, "fills": [mean] * image.colors}
    erased = kernels.ERASE(**place, **bounds(image), **paint)
    return [erased] if image.standardized else checked(image, erased)


def erase(
    x: Sample,
    *,
    top: Number,
    left: Number,
    size: Numbers,
    fill: Numbers = 0,
    seed: Number | None = None,
    period: Numbers = 0,
    only: Only = None,
) -> Sample:
    """Paint over a rectangle, in whole pixels. It may be empty, or reach outside the image.

    `fill` is a number or one per channel, in the image's own units and channel order. With `seed` it is
    noise instead: standard normal on a normalized image, and otherwise mid-gray with a deviation of a
    quarter of white. With `period` (height, width), the rectangle repeats all over the image; 0 means once
    along that axis. Works before and after `normalize`. Masks and other annotations stay as they are.
    """
    place = hole_numbers(top=top, left=left, size=size, period=period)

    def paint(image: Array) -> Array:
        numbers = checked_fill(image, listed(fill)) if seed is None else listed(seed)
        return apply(erase_p, image, *place, *numbers, noise=seed is not None)

    return map_images(x, paint, only)


def hole_numbers(*, top: Number, left: Number, size: Numbers, period: Numbers = 0) -> list[Number]:
    return [top, left, *_two("size", size), *_two("period", period)]


def _two(name: str, values: Any) -> list[Any]:
    if len(found := listed(values)) not in (1, 2):
        raise TraceError(f"{name} must be one number or (height, width), but has {len(found)} values")
    return [found[0], found[-1]]
