"""Filters as samplers, and noise as point ops."""

from augkit.engine.effects.base import Effect, Term, effect
from augkit.engine.effects.color import UNBOUNDED, Number, bounds, checked, dtype_limits
from augkit.graph.types import Type
from augkit.plan.tables import FilterBorder, PointOp, Sampler

REACH = 4  # in deviations. Taps farther out hold under 0.01% of a Gaussian's weight, and are dropped
LEAST_SIGMA = 1e-3
DISPLAY_GAMMA = 2.2


def _radius(kernel_size: Term) -> Term:
    return kernel_size.apply("floor_divide", 2)


def _gaussian(sigma: Term, kernel_size: Term) -> tuple[Term, Term]:
    """BLUR's radius and falloff."""
    radius = _radius(kernel_size).apply("minimum", sigma * REACH + 0.5)
    sigma = sigma.apply("maximum", LEAST_SIGMA)
    return radius, (sigma * sigma * 2).apply("power", -1.0)


def _blur(
    image: Type,
    shape: tuple[Number, Number],
    border: str,
    amount: Number | None = None,
    threshold: Number = 0,
) -> Effect:
    """A plain blur, or with `amount` an unsharp mask."""
    mix = [-1, 0, -UNBOUNDED, UNBOUNDED] if amount is None else [amount, threshold, *bounds(image)]
    return Effect(Sampler.BLUR, [image.colors, FilterBorder[border.upper()].value, *shape, *mix])


@effect("gaussian_blur")
def _gaussian_blur(image: Type, sigma: Term, kernel_size: Term, *, border: str) -> list[Effect]:
    return [_blur(image, _gaussian(sigma, kernel_size), border)]


@effect("box_blur")
def _box_blur(image: Type, kernel_size: Term, *, border: str) -> list[Effect]:
    return [_blur(image, (_radius(kernel_size), 0), border)]


@effect("unsharp_mask")
def _unsharp_mask(image: Type, sigma: Term, kernel_size: Term, amount: Term, threshold: Term) -> list[Effect]:
    shape = _gaussian(sigma, kernel_size)
    return checked(image, _blur(image, shape, "edge", amount, threshold * image.peak))


@effect("adjust_sharpness")
def _adjust_sharpness(image: Type, factor: Term) -> list[Effect]:
    """Pillow's smoothing kernel is a 3×3 box with 4 more at its centre, so it goes 9/13 of the box's way."""
    return checked(image, _blur(image, (1, 0), "keep", (factor - 1) * (9 / 13)))


@effect("median_blur")
def _median_blur(image: Type, kernel_size: Term) -> list[Effect]:
    return [Effect(Sampler.MEDIAN, [image.colors, _radius(kernel_size)])]


@effect("convolve")
def _convolve(image: Type, kernel: Term, *, border: str) -> list[Effect]:
    return [Effect(Sampler.CONVOLVE, [image.colors, FilterBorder[border.upper()].value], operand=kernel)]


@effect("gaussian_noise")
def _gaussian_noise(
    image: Type, seed: Term, mean: Term, std: Term, *, per_channel: bool, clip: bool
) -> list[Effect]:
    peak = image.peak
    limits = bounds(image) if clip else dtype_limits(image.dtype)
    numbers: list[Number] = [seed, float(per_channel), mean * peak, std * peak, *limits]
    return checked(image, Effect(PointOp.GAUSSIAN_NOISE, numbers))


@effect("speckle_noise")
def _speckle_noise(image: Type, seed: Term, low: Term, high: Term, *, per_channel: bool) -> list[Effect]:
    return checked(image, Effect(PointOp.SPECKLE_NOISE, [seed, float(per_channel), low, high]))


@effect("shot_noise")
def _shot_noise(image: Type, seed: Term, scale: Term) -> list[Effect]:
    """Photons are counted in linear light."""
    return checked(
        image,
        Effect(PointOp.GAMMA, [DISPLAY_GAMMA]),
        Effect(PointOp.SHOT_NOISE, [seed, scale * image.peak]),
        Effect(PointOp.GAMMA, [1 / DISPLAY_GAMMA]),
    )


@effect("salt_and_pepper")
def _salt_and_pepper(image: Type, seed: Term, salt: Term, pepper: Term) -> list[Effect]:
    return checked(image, Effect(PointOp.IMPULSE_NOISE, [seed, salt, pepper]))
