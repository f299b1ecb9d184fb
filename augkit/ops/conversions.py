"""Primitives that put images in a model's units, dtype and layout. `x` is an image or a sample."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from augkit.graph.rules.color import FLOAT_LIMIT
from augkit.ops.color import Only, on_images, paired
from augkit.ops.numbers import require


def normalize(x: Any, *, mean: Any, std: Any, max_value: float | None = None, only: Only = None) -> Any:
    """`(value / max_value - mean) / std`, as float32. No colour step can follow it.

    `mean` and `std` are one number each, or one per colour in RGB order, also for a BGR image. A gray image
    takes the average of three. Alpha is only divided by `max_value`, unless they have a value for it.
    `max_value` defaults to white. The statistics must then be shares of white, and floats must run from 0
    to 1. Give 255 for floats from 0 to 255, or 1 for statistics in the image's own units.
    """
    numbers = paired("mean and std", mean, std)
    for number in numbers[len(numbers) // 2 :]:
        require(number > 0, "std must be above 0, not {}", number)
    for number in numbers if max_value is None else ():
        message = "mean and std are shares of white, not {}: divide them by 255, or give max_value=1"
        require(abs(number) <= FLOAT_LIMIT, message, number)
    return on_images(
        "normalize", x, only, *numbers, max_value=None if max_value is None else float(max_value)
    )


def to_dtype(x: Any, *, dtype: DTypeLike, scale: bool = True, only: Only = None) -> Any:
    """Convert images to uint8, uint16, float32 or float16. Integers are rounded, and saturate.

    With `scale`, white stays white: 255 becomes 65535 or 1. Without, the numbers stay.
    """
    return on_images("to_dtype" if scale else "cast", x, only, dtype=np.dtype(dtype).name)


def channels_first(x: Any, *, only: Only = None) -> Any:
    """Lay images out as channels × height × width."""
    return on_images("channels_first", x, only)
