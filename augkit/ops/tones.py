"""Ops that map each colour through a curve. They take `x` and `only` as the colour ops do."""

from collections.abc import Sequence
from numbers import Integral

from augkit.errors import TraceError
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.terms import Term
from augkit.graph.types import Type
from augkit.ops.arguments import Number, Numbers, Only, Sample
from augkit.ops.images import (
    checked,
    halves,
    listed,
    luma_weights,
    need_colors,
    need_pairs,
    need_rgb,
    on_images,
    paired,
)
from augkit.ops.numbers import require
from augkit.plan import kernels
from augkit.plan.kernels import Effect

MAX_TILES = 64  # along each side, for CLAHE


@primitive("adjust_gamma")
def adjust_gamma_p(image: Node, gamma: Node) -> Type:
    return need_colors("adjust_gamma", image, gamma)


@adjust_gamma_p.lowers_to_kernels
def _(image: Type, gamma: Term) -> list[Effect]:
    return checked(image, kernels.GAMMA(gamma=gamma))


def adjust_gamma(x: Sample, *, gamma: Number, only: Only = None) -> Sample:
    """Raise each value, as a share of white, to the power `gamma`. Above 1 darkens."""
    require(gamma > 0, "gamma must be above 0, not {}", gamma)
    return on_images(adjust_gamma_p, x, only, gamma)


@primitive("tone_curve")
def tone_curve_p(image: Node, *lows_and_highs: Node) -> Type:
    kind = need_colors("tone_curve", image, *lows_and_highs)
    need_pairs("tone_curve", kind, lows_and_highs, 1, kind.colors)
    return kind


@tone_curve_p.lowers_to_kernels
def _(image: Type, *lows_and_highs: Term) -> list[Effect]:
    """The Bézier curve on 0, low, high and 1, multiplied out."""
    controls = list(zip(*halves(image, lows_and_highs), strict=True))
    cubic = kernels.CUBIC(
        linear=[3 * low for low, _ in controls],
        square=[3 * high - 6 * low for low, high in controls],
        cube=[3 * (low - high) + 1 for low, high in controls],
    )
    return checked(image, cubic)


def tone_curve(x: Sample, *, low: Numbers, high: Numbers, only: Only = None) -> Sample:
    """Map values through the cubic Bézier curve whose control values are 0, `low`, `high` and 1.

    Each is one number, or one per colour. 1/3 and 2/3 change nothing.
    """
    return on_images(tone_curve_p, x, only, *paired("low and high", low, high))


@primitive("solarize")
def solarize_p(image: Node, threshold: Node) -> Type:
    return need_colors("solarize", image, threshold)


@solarize_p.lowers_to_kernels
def _(image: Type, threshold: Term) -> list[Effect]:
    peak = image.peak
    return checked(image, kernels.THRESHOLD(threshold=threshold * peak, addend=0, scale=-1, shift=peak))


def solarize(x: Sample, *, threshold: Number = 0.5, only: Only = None) -> Sample:
    """Invert the values at or above `threshold`."""
    _require_share(threshold)
    return on_images(solarize_p, x, only, threshold)


@primitive("solarize_add")
def solarize_add_p(image: Node, amount: Node, threshold: Node) -> Type:
    return need_colors("solarize_add", image, amount, threshold)


@solarize_add_p.lowers_to_kernels
def _(image: Type, amount: Term, threshold: Term) -> list[Effect]:
    peak = image.peak
    return checked(
        image, kernels.THRESHOLD(threshold=threshold * peak, addend=amount * peak, scale=1, shift=0)
    )


def solarize_add(x: Sample, *, amount: Number, threshold: Number = 0.5, only: Only = None) -> Sample:
    """Add `amount` to the values below `threshold`."""
    _require_share(threshold)
    return on_images(solarize_add_p, x, only, amount, threshold)


def _require_share(threshold: Number) -> None:
    # 256/255 is in common use, and means that nothing is inverted.
    require(threshold < 2, "threshold is a share of white, not {}: divide it by 255", threshold)


@primitive("posterize")
def posterize_p(image: Node, bits: Node) -> Type:
    return need_colors("posterize", image, bits)


@posterize_p.lowers_to_kernels
def _(image: Type, bits: Term) -> list[Effect]:
    return checked(image, kernels.POSTERIZE(bits=bits))


def posterize(x: Sample, *, bits: Number, only: Only = None) -> Sample:
    """Keep the highest `bits` bits of each value, from 0 to 16. Floats are cut down to 2**bits levels."""
    require((bits >= 0) & (bits <= 16), "bits must be from 0 to 16, not {}", bits)
    return on_images(posterize_p, x, only, bits)


@primitive("autocontrast")
def autocontrast_p(image: Node) -> Type:
    return need_colors("autocontrast", image)


@autocontrast_p.lowers_to_kernels
def _(image: Type) -> list[Effect]:
    return checked(image, kernels.STRETCH())


def autocontrast(x: Sample, *, only: Only = None) -> Sample:
    """Stretch each colour so that it runs from black to white. A constant one stays as it is."""
    return on_images(autocontrast_p, x, only)


@primitive("equalize")
def equalize_p(image: Node) -> Type:
    return need_colors("equalize", image)


@equalize_p.lowers_to_kernels
def _(image: Type) -> list[Effect]:
    return checked(image, kernels.LOOKUP(peak=image.peak))


def equalize(x: Sample, *, only: Only = None) -> Sample:
    """Flatten each colour's histogram, as Pillow does. The result has 256 levels, whatever the dtype."""
    return on_images(equalize_p, x, only)


@primitive("clahe")
def clahe_p(image: Node, clip_limit: Node, *, grid: tuple[int, int]) -> Type:
    kind = need_rgb("clahe", image, clip_limit)
    if len(grid) != 2 or not all(type(n) is int and 1 <= n <= MAX_TILES for n in grid):
        raise TraceError(f"clahe's grid must be two fixed counts from 1 to {MAX_TILES}, not {grid}")
    return kind


@clahe_p.lowers_to_kernels
def _(image: Type, clip_limit: Term, *, grid: tuple[int, int]) -> list[Effect]:
    tiles = {"rows": grid[0], "columns": grid[1], "clip_limit": clip_limit}
    weights = [*luma_weights(image), 0.0, 0.0][:3]
    return checked(image, kernels.CLAHE(**tiles, peak=image.peak, colors=image.colors, weights=weights))


def clahe(x: Sample, *, clip_limit: Number, grid: int | Sequence[int] = 8, only: Only = None) -> Sample:
    """Equalize the luma in each of `grid` (rows, columns) tiles, and blend between them, as OpenCV does.

    No bin of a tile's histogram counts for more than `clip_limit` times the average. Each colour moves by as
    much as the luma did. Needs RGB or gray. `grid` cannot be traced.
    """
    require(clip_limit > 0, "clip_limit must be above 0, not {}", clip_limit)
    tiles = listed(grid) * (2 if len(listed(grid)) == 1 else 1)
    if not all(isinstance(count, Integral) for count in tiles):
        raise TraceError("clahe's grid must be plain whole numbers; it cannot be drawn or scheduled")
    return on_images(clahe_p, x, only, clip_limit, grid=tuple(map(int, tiles)))
