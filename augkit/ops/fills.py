"""Fills, which are in the image's own units, and must be levels that it can have."""

from collections.abc import Sequence

from augkit.graph.builtins.arrays import reduce_p
from augkit.graph.builtins.numbers import absolute_p, less_p
from augkit.graph.types import PEAKS
from augkit.ops.arguments import Array, Number
from augkit.ops.dispatch import apply, type_of
from augkit.ops.images import FLOAT_LIMIT
from augkit.ops.numbers import clip, require, where
from augkit.tracing import Traced


class ByteLevel(int):
    """A level of uint8 that stands for the same tone in each image, whatever its dtype or range."""


def checked_fill(image: Array, fill: Sequence[Number]) -> list[Number]:
    """The fill to paint with. 0, which is every step's default, becomes the nearest level in a range."""
    kind = type_of(image)
    black, white = kind.black_and_white
    fill = [black + (white - black) * level / 255 if type(level) is ByteLevel else level for level in fill]
    if kind.range:
        low, high = kind.range
        for level in fill:
            fits = (level == 0) | ((level >= low) & (level <= high))
            require(fits, f"fill is {{}}, but this image's range is {low:g} to {high:g}", level)
        return [clip(level, low, high) for level in fill]
    for level in () if kind.standardized else fill:
        if kind.dtype in PEAKS:
            fits = (level == 0) | ((level >= 1) & (level <= kind.peak))
            require(
                fits, f"fill is {{}}, but a {kind.dtype} image takes levels from 0 to {kind.peak:g}", level
            )
        else:
            _check_units(image, level)
    return list(fill)


def _check_units(image: Array, level: Number) -> None:
    """Floats with no range may be in any units, so only the pixels can tell that a large fill is wrong."""
    is_large = (level > FLOAT_LIMIT) & (level < float("inf"))
    if not isinstance(is_large, Traced) and not is_large:
        return
    has_large_values = apply(
        reduce_p, apply(less_p, FLOAT_LIMIT, apply(absolute_p, image)), how="any", axis=None
    )
    message = (
        "fill is {}, but this image holds floats from 0 to 1. Divide the fill by 255; or, if the image is "
        "only dark, declare its scale, as in ak.Image(range=(0, 255))"
    )
    require(where(is_large, has_large_values, True), message, level)
