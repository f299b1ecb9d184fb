"""Mirrors and quarter turns, which move whole pixels. A mirror swaps keypoints' `flip_pairs`."""

from typing import Any

import augkit as ak
from augkit.parameters import Span
from augkit.steps import augmentation

__all__ = ["horizontal_flip", "rotate90", "square_symmetry", "transpose", "vertical_flip"]


@augmentation(p=0.5)
def horizontal_flip(sample: Any) -> Any:
    """Mirror left to right."""
    return ak.ops.flip(sample, horizontal=True)


@augmentation(p=0.5)
def vertical_flip(sample: Any) -> Any:
    """Mirror top to bottom."""
    return ak.ops.flip(sample, vertical=True)


@augmentation
def transpose(sample: Any) -> Any:
    """Swap rows and columns."""
    return ak.ops.transpose(sample)


@augmentation
def rotate90(sample: Any, *, turns: Span[int] = (0, 3)) -> Any:
    """Rotate counter-clockwise by a number of quarter turns drawn from `turns`, both ends included."""
    count = ak.random.integers(turns[0], turns[1] + 1) % 4
    sample = ak.cond(count % 2 == 1, ak.ops.transpose, lambda sample: sample, sample)
    return ak.ops.flip(sample, horizontal=count >= 2, vertical=(count == 1) | (count == 2))


@augmentation
def square_symmetry(sample: Any) -> Any:
    """Any of the eight symmetries of a square: four quarter turns, each mirrored or not."""
    return ak.ops.flip(
        transpose(sample, p=0.5), horizontal=ak.random.coin_flip(), vertical=ak.random.coin_flip()
    )
