"""Colour ops as point ops, some of them after a measurement."""

from collections.abc import Sequence
from typing import TypeVar

from augkit.engine.effects.base import Effect, Term, effect
from augkit.graph.rules.color import FLOAT_LIMIT
from augkit.graph.types import PEAKS, Type
from augkit.plan.tables import LEVELS, PointOp, Sampler

Number = Term | float
T = TypeVar("T")

LUMA = (0.299, 0.587, 0.114)  # ITU-R 601, as in Pillow and OpenCV
UNBOUNDED = 3e38  # a clamp that no float32 picture reaches


def checked(image: Type, *effects: Effect) -> list[Effect]:
    """Effects that take 1 for white. Floats from 0 to 255 are a fault, where they would clip to white."""
    if image.dtype in PEAKS:
        return list(effects)
    return [Effect(PointOp.CHECK_RANGE, [FLOAT_LIMIT], commutes=True), *effects]


def bounds(image: Type) -> tuple[float, float]:
    return (-UNBOUNDED, UNBOUNDED) if image.standardized else (0.0, image.peak)


def dtype_limits(dtype: str) -> tuple[float, float]:
    return (0.0, PEAKS[dtype]) if dtype in PEAKS else (-UNBOUNDED, UNBOUNDED)


def fitted(image: Type, values: Sequence[Term]) -> list[Term]:
    """At least a value per colour. A gray image takes the mean of three."""
    if len(values) == 3 and image.colors == 1:
        return [(values[0] + values[1] + values[2]) / 3]
    return list(values) * (image.colors if len(values) == 1 else 1)


def per_color(image: Type, values: Sequence[T]) -> list[T]:
    """From one value, or from RGB order, to the order in which the channels are stored."""
    if len(values) == 1:
        return list(values) * image.colors
    return [*values[2::-1], *values[3:]] if image.is_bgr else list(values)


def halves(image: Type, numbers: Sequence[Term]) -> tuple[list[Term], list[Term]]:
    middle = len(numbers) // 2
    return per_color(image, numbers[:middle]), per_color(image, numbers[middle:])


def linear(
    image: Type,
    limits: tuple[float, float],
    scales: Sequence[Number],
    shifts: Sequence[Number],
    alpha: float = 1,
) -> Effect:
    """`alpha` scales the channel that `scales` leaves out, if there is one."""
    rest = image.channels - len(scales)
    return Effect(PointOp.LINEAR, [*limits, *scales, *[alpha] * rest, *shifts, *[0.0] * rest], commutes=True)


def _luma(image: Type) -> list[float]:
    count = image.colors
    return per_color(image, LUMA if count == 3 else [1 / count])


def _matrix(image: Type, entries: Sequence[Number]) -> list[Effect]:
    # Swapping red and blue in both the rows and the columns reverses the entries.
    return checked(image, Effect(PointOp.MIX, entries[::-1] if image.is_bgr else entries, commutes=True))


@effect("scale_colors")
def _scale_colors(image: Type, *numbers: Term) -> list[Effect]:
    scales, shifts = halves(image, numbers)
    return checked(image, linear(image, bounds(image), scales, [shift * image.peak for shift in shifts]))


@effect("mix_colors")
def _mix_colors(image: Type, *entries: Term) -> list[Effect]:
    return _matrix(image, entries)


@effect("adjust_saturation")
def _adjust_saturation(image: Type, factor: Term) -> list[Effect]:
    if image.colors == 1:
        return []
    gray = [(1 - factor) * weight for weight in LUMA]
    return _matrix(image, [gray[j] + factor if i == j else gray[j] for i in range(3) for j in range(3)])


@effect("adjust_contrast")
def _adjust_contrast(image: Type, factor: Term) -> list[Effect]:
    numbers: list[Number] = [*_luma(image), *[0.0] * (image.channels - image.colors), factor]
    return checked(image, Effect(PointOp.CONTRAST, numbers, measure=Sampler.MEAN, table_size=1))


@effect("adjust_hue")
def _adjust_hue(image: Type, turns: Term) -> list[Effect]:
    if image.colors == 1:
        return []
    # Swapping red and blue mirrors the colour wheel.
    return checked(image, Effect(PointOp.HUE, [turns * -1 if image.is_bgr else turns], commutes=True))


@effect("adjust_hsv")
def _adjust_hsv(image: Type, *numbers: Term) -> Sequence[Effect]:
    if image.colors == 1:
        return _scale_colors(image, numbers[2], numbers[5])
    return checked(image, Effect(PointOp.HSV, [*numbers, 2 if image.is_bgr else 0], commutes=True))


@effect("adjust_gamma")
def _adjust_gamma(image: Type, gamma: Term) -> list[Effect]:
    return checked(image, Effect(PointOp.GAMMA, [gamma], commutes=True))


@effect("tone_curve")
def _tone_curve(image: Type, *numbers: Term) -> list[Effect]:
    """The Bézier curve on 0, low, high and 1, multiplied out."""
    coefficients: list[Term] = []
    for low, high in zip(*halves(image, numbers), strict=True):
        coefficients += [3 * low, 3 * high - 6 * low, 3 * (low - high) + 1]
    return checked(image, Effect(PointOp.CUBIC, coefficients, commutes=True))


@effect("solarize")
def _solarize(image: Type, threshold: Term) -> list[Effect]:
    peak = image.peak
    return checked(image, Effect(PointOp.THRESHOLD, [threshold * peak, 0, -1, peak], commutes=True))


@effect("solarize_add")
def _solarize_add(image: Type, amount: Term, threshold: Term) -> list[Effect]:
    peak = image.peak
    return checked(image, Effect(PointOp.THRESHOLD, [threshold * peak, amount * peak, 1, 0], commutes=True))


@effect("posterize")
def _posterize(image: Type, bits: Term) -> list[Effect]:
    return checked(image, Effect(PointOp.POSTERIZE, [bits], commutes=True))


@effect("autocontrast")
def _autocontrast(image: Type) -> list[Effect]:
    return checked(image, Effect(PointOp.STRETCH, measure=Sampler.RANGE, table_size=2 * image.channels))


@effect("equalize")
def _equalize(image: Type) -> list[Effect]:
    size = LEVELS * image.channels
    return checked(image, Effect(PointOp.LOOKUP, [image.peak], measure=Sampler.EQUALIZE, table_size=size))


@effect("clahe")
def _clahe(image: Type, clip_limit: Term, *, grid: tuple[int, int]) -> list[Effect]:
    numbers: list[Number] = [*grid, clip_limit, image.peak, image.colors, *[*_luma(image), 0, 0][:3]]
    size = 2 + LEVELS * grid[0] * grid[1]
    return checked(image, Effect(PointOp.CLAHE, numbers, measure=Sampler.EQUALIZE_TILES, table_size=size))


@effect("blend")
def _blend(image: Type, other: Term, weight: Term) -> list[Effect]:
    return [Effect(PointOp.BLEND, [weight, *dtype_limits(image.dtype)], operand=other, same_size=True)]


@effect("erase")
def _erase(image: Type, *numbers: Term, noise: bool) -> list[Effect]:
    place, rest = numbers[:6], numbers[6:]
    if not noise:
        fill = fitted(image, rest)
        return [Effect(PointOp.ERASE, [*place, *dtype_limits(image.dtype), 0, 0, len(fill), *fill])]
    # Before normalize, the noise is about what a standard normal would be after it.
    mean, std = (0.0, 1.0) if image.standardized else (image.peak / 2, image.peak / 4)
    count = image.colors
    erase = Effect(PointOp.ERASE, [*place, *bounds(image), rest[0], std, count, *[mean] * count])
    return [erase] if image.standardized else checked(image, erase)
