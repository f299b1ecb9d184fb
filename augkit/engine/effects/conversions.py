"""Changes of units, dtype and layout."""

import math

from augkit.engine.effects.base import Effect, Term, effect
from augkit.engine.effects.color import checked, dtype_limits, fitted, linear, per_color
from augkit.graph.types import PEAKS, Type
from augkit.plan.tables import PointOp


@effect("normalize")
def _normalize(image: Type, *numbers: Term, max_value: float | None) -> list[Effect]:
    middle, unit = len(numbers) // 2, max_value or image.peak
    means, stds = (per_color(image, fitted(image, part)) for part in (numbers[:middle], numbers[middle:]))
    gains = [std.apply("power", -1.0) for std in stds]
    shifts = [mean * gain * -1 for mean, gain in zip(means, gains, strict=True)]
    standardize = linear(
        image, dtype_limits("float32"), [gain / unit for gain in gains], shifts, alpha=1 / unit
    )
    return checked(image, standardize) if max_value is None else [standardize]


def _rounding(image: Type, dtype: str) -> list[Effect]:
    """What storing would do, for the ops that may follow in the same pass."""
    loses_nothing = dtype not in PEAKS or PEAKS[dtype] >= PEAKS.get(image.dtype, math.inf)
    return [] if loses_nothing else [Effect(PointOp.ROUND, commutes=True, peak=PEAKS[dtype])]


@effect("to_dtype")
def _to_dtype(image: Type, *, dtype: str) -> list[Effect]:
    if dtype == image.dtype:
        return []
    scales = [PEAKS.get(dtype, 1.0) / image.peak] * image.channels
    # A fused filter can leave integers a hair above white, which must not become a float above 1.
    limits = (0.0, PEAKS.get(dtype, 1.0)) if image.dtype in PEAKS else dtype_limits(dtype)
    rescale = linear(image, limits, scales, [0.0] * image.channels)
    return checked(image, rescale, *_rounding(image, dtype)) if dtype in PEAKS else [rescale]


@effect("cast")
def _cast(image: Type, *, dtype: str) -> list[Effect]:
    return _rounding(image, dtype)


@effect("channels_first")
def _channels_first(image: Type) -> list[Effect]:
    """The layout is in the type, and the last pass stores it."""
    return []
