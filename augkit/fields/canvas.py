"""What a field draws itself on."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np


class Canvas(Protocol):
    """What a field's `draw` draws on.

    Coordinates are the picture's pixels. `row` is an object's, and chooses the colour and the caption.
    """

    size: np.ndarray  # width and height

    def classes(self, mask: np.ndarray, skip: Sequence[float]) -> None:
        """Tint each class of a height × width mask."""

    def region(self, row: int, inside: np.ndarray) -> None:
        """Tint an object's pixels."""

    def rectangle(self, row: int, low: np.ndarray, high: np.ndarray) -> None:
        """An upright box from the corner `low` to the corner `high`, each (x, y)."""

    def outline(self, row: int, points: np.ndarray, thin: bool = False) -> None:
        """A closed line through M×2 points."""

    def dot(self, row: int | None, point: np.ndarray, white: bool = False) -> None:
        """One point. `row` is None if it belongs to no object."""

    def beside(self, picture: np.ndarray) -> None:
        """Show height × width × 3 bytes as a picture of its own."""

    def title(self, weights: Mapping[Any, float | None]) -> None:
        """Name the sample's classes, each with its weight if it has one."""
