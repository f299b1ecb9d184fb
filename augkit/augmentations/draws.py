"""Draws that several geometric augmentations share."""

from collections.abc import Sequence
from typing import Any

import augkit as ak


def draw_around_zero(limit: Any) -> Any:
    """Uniform in a `(low, high)` pair, or from `-limit` to `limit`."""
    low, high = limit if isinstance(limit, tuple) else (-limit, limit)
    return ak.random.uniform(low, high)


def draw_window(frame: tuple[Any, Any], size: tuple[Any, Any]) -> tuple[Any, Any]:
    """The top and left of a window of `size`, anywhere in the frame."""
    return ak.random.integers(frame[0] - size[0] + 1), ak.random.integers(frame[1] - size[1] + 1)


def first_accepted(tries: Sequence[tuple[Any, Sequence[Any]]], otherwise: Sequence[Any]) -> list[Any]:
    """The numbers of the first `(accepted, numbers)` that is accepted. A graph skips the later tries."""
    result = list(otherwise)
    for accepted, numbers in reversed(tries):
        result = [ak.ops.where(accepted, new, old) for new, old in zip(numbers, result, strict=True)]
    return result
