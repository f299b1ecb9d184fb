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


def draw_pixel(region: Any) -> tuple[tuple[Any, Any], Any]:
    """The row and column of any true pixel of height × width booleans, and how many there are."""
    counts = region.sum(axis=1)
    row = draw_weighted(counts)
    return (row, draw_weighted(region[row])), counts.sum()


def draw_weighted(weights: Any) -> Any:
    """A position in a vector, by its weight. Of exponential waits at those rates, the shortest wins."""
    waits = 1e-12 - ak.ops.log(1 - ak.random.uniform(shape=weights.shape[0]))
    return (weights / waits).argmax()
