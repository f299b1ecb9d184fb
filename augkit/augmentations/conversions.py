"""The last steps of a pipeline: images in a model's units, dtype and layout."""

from typing import Any, Literal

import augkit as ak
from augkit.parameters import Only, Positive
from augkit.steps import augmentation

__all__ = ["channels_first", "normalize", "to_dtype"]

LARGEST_SHARE = 2  # a statistic above it is in other units


@augmentation
def normalize(
    sample: Any,
    *,
    mean: float | tuple[float, ...] = (0.485, 0.456, 0.406),
    std: Positive | tuple[Positive, ...] = (0.229, 0.224, 0.225),
    max_value: Positive | None = None,
    only: Only = None,
) -> Any:
    """`(value / max_value - mean) / std` as float32, by default with ImageNet's statistics.

    They are in RGB order, also for a BGR image, and a gray image takes their average. `max_value` defaults to
    white: 255, 65535 or 1. Give 255 for floats from 0 to 255, or 1 for statistics in the image's own units.
    Colour steps must come before this one.
    """
    return ak.ops.normalize(sample, mean=mean, std=std, max_value=max_value, only=only)


@normalize.check
def check_statistics(mean: Any, std: Any, max_value: float | None) -> None:
    means, stds = (values if isinstance(values, tuple) else (values,) for values in (mean, std))
    if not means or not stds or len({len(means), len(stds)} - {1}) > 1:
        raise ak.ConfigError(
            f"mean has {len(means)} values and std has {len(stds)}. Give one, or one per channel."
        )
    if max_value is None and max(map(abs, means + stds)) > LARGEST_SHARE:
        raise ak.ConfigError(
            f"mean={mean} and std={std} are not shares of white. Divide them by 255, or set max_value=1 "
            "to use them in the image's own units."
        )


@augmentation
def to_dtype(
    sample: Any,
    *,
    dtype: Literal["uint8", "uint16", "float32", "float16"] = "float32",
    scale: bool = True,
    only: Only = None,
) -> Any:
    """Convert the images. With `scale`, white stays white (255 becomes 65535 or 1); without, numbers stay."""
    return ak.ops.to_dtype(sample, dtype=dtype, scale=scale, only=only)


@augmentation
def channels_first(sample: Any, *, only: Only = None) -> Any:
    """Lay the images out as channels × height × width. `to_torch()` does this by itself."""
    return ak.ops.channels_first(sample, only=only)
