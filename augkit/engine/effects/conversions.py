"""Changes of units, dtype and layout."""

from augkit.engine.effects.base import Effect, Term, effect, peak_of
from augkit.engine.effects.color import checked, dtype_limits, fitted, linear, per_color
from augkit.graph.rules.color import PEAKS
from augkit.graph.types import Type


@effect("normalize")
def _normalize(image: Type, *numbers: Term, max_value: float | None) -> list[Effect]:
    middle, unit = len(numbers) // 2, max_value or peak_of(image)
    means, stds = (per_color(image, fitted(image, part)) for part in (numbers[:middle], numbers[middle:]))
    gains = [std.apply("power", -1.0) for std in stds]
    shifts = [mean * gain * -1 for mean, gain in zip(means, gains, strict=True)]
    standardize = linear(
        image, dtype_limits("float32"), [gain / unit for gain in gains], shifts, alpha=1 / unit
    )
    return checked(image, standardize) if max_value is None else [standardize]


def _rescale(image: Type, dtype: str, factor: float) -> Effect:
    return linear(image, dtype_limits(dtype), [factor] * image.channels, [0.0] * image.channels)


@effect("to_dtype")
def _to_dtype(image: Type, *, dtype: str) -> list[Effect]:
    if dtype == image.dtype:
        return []
    rescale = _rescale(image, dtype, PEAKS.get(dtype, 1.0) / peak_of(image))
    return checked(image, rescale) if dtype in PEAKS else [rescale]


@effect("cast")
def _cast(image: Type, *, dtype: str) -> list[Effect]:
    return [] if dtype == image.dtype else [_rescale(image, dtype, 1.0)]


@effect("channels_first")
def _channels_first(image: Type) -> list[Effect]:
    """The layout is in the type, and the last pass stores it."""
    return []
