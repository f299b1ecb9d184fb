"""Annotations for the parameters of an augmentation. A step's values are checked against them.

`int`, `float`, `bool`, `str`, `Literal`, unions, tuples, lists and mappings are understood as they are.
`Annotated[float, Range(0, 1)]` adds bounds, and a string in `Annotated` is added to the error message.
"""

from typing import Annotated, Literal, TypeVar

from augkit.steps.building import PositiveInt, Size, Slots, build_slots
from augkit.steps.decorator import Probability
from augkit.steps.validation import Built, Ordered, Range, Widened

__all__ = [
    "Border",
    "Fill",
    "Interpolation",
    "Interval",
    "NonNegative",
    "NonNegativeInt",
    "Only",
    "Positive",
    "PositiveInt",
    "Probability",
    "Range",
    "Share",
    "Size",
    "Span",
    "Steps",
]

T = TypeVar("T")

Share = Annotated[float, Range(0, 1)]
Positive = Annotated[float, Range(gt=0)]
NonNegative = Annotated[float, Range(0)]
NonNegativeInt = Annotated[int, Range(0)]

Interval = Annotated[tuple[T, T], Ordered()]  # (low, high), as in Interval[Positive]
Span = Annotated[tuple[T, T], Ordered(), Widened()]  # the same, but one number x stands for (x, x)

Interpolation = Literal["nearest", "bilinear", "bicubic", "lanczos", "area"]
Border = Literal["constant", "edge", "reflect", "symmetric", "wrap"]
Fill = float | tuple[float, ...]  # one number, or one for each channel
Only = Annotated[tuple[str | int, ...], Widened()] | None  # the images to change, or None for all

# As a Pipeline takes them. They arrive as a dict by name, where an empty slot holds None.
Steps = Annotated[Slots, Built(build_slots, "a list of steps, or a mapping from names to steps")]
