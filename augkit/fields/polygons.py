"""Outlines of objects."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from augkit.errors import DataError
from augkit.fields.arguments import Shape
from augkit.fields.canvas import Canvas
from augkit.fields.points import Located, Move, Points, WayBack
from augkit.fields.rings import without_spikes


class Polygons(Points):
    """Per object, a list of M×2 rings in pixels."""

    usual = ("object", (None,))
    layer = 3
    precedence = 2

    def expected(self, dtype: str, shape: Shape) -> str | None:
        fits = dtype == "object" and len(shape) == 1
        return None if fits else "a list with, for each object, a list of M×2 rings"

    def from_user(self, value: Any) -> np.ndarray:
        """Rows of NaN, which pad batches, are left out."""
        problem = "polygons must be a list with, for each object, a list of finite M×2 rings."
        try:
            objects = [[np.array(ring, np.float32) for ring in rings] for rings in value]
        except (TypeError, ValueError):
            raise DataError(problem) from None
        if any(ring.shape[1:] != (2,) or np.isinf(ring).any() for rings in objects for ring in rings):
            raise DataError(problem)
        trimmed = ([ring[~np.isnan(ring).any(1)] for ring in rings] for rings in objects)
        return _objects([ring for ring in rings if len(ring)] for rings in trimmed)

    def to_user(self, value: np.ndarray) -> list[list[np.ndarray]]:
        return value.tolist()

    def locate(self, value: np.ndarray, size: np.ndarray) -> Located:
        """`xy` holds the lists of rings, and `shown` whether an object ever had one."""
        return Located(value, np.array([len(rings) > 0 for rings in value], bool), value)

    def follow(self, located: Located, move: Move) -> Located:
        def moved_ring(ring: np.ndarray) -> np.ndarray:
            # A bend would open a spike into a sliver, which then counts as a part of the object.
            return move.ring(ring if move.matrix is not None else without_spikes(ring))

        moved = (map(moved_ring, rings) for rings in located.xy)
        return located._replace(
            xy=_objects([ring for ring in rings if ring_area(ring) > 0] for rings in moved)
        )

    def read(self, located: Located, size: np.ndarray, dtype: str) -> np.ndarray:
        return _objects([np.array(ring, np.float32) for ring in rings] for rings in located.xy)

    def stays(self, located: Located) -> np.ndarray:
        """While any of it is in the frame."""
        return np.array([any(ring_area(ring) > 0 for ring in rings) for rings in located.xy], bool)

    def undone(self, value: Any, way: WayBack) -> Any:
        """Of lists of rings, or of a dense array."""
        if not isinstance(value, list | tuple):
            return way.points(np.asarray(value)).astype(np.float32)
        return [[way.points(np.asarray(ring)).astype(np.float32) for ring in rings] for rings in value]

    def padding(self, dtype: str) -> Any:
        return [] if dtype == "object" else np.nan

    def dense_type(self, dtype: str, shape: Shape) -> tuple[str, Shape]:
        return "float32", (shape[0], None, None, 2)

    def dense(self, value: np.ndarray) -> np.ndarray:
        """Objects × rings × points × 2, with NaN where there is none."""
        rings = max(map(len, value), default=0)
        points = max((len(ring) for polygon in value for ring in polygon), default=0)
        dense = np.full((len(value), rings, points, 2), np.nan, np.float32)
        for row, polygon in enumerate(value):
            for place, ring in enumerate(polygon):
                dense[row, place, : len(ring)] = ring
        return dense

    def draw(self, canvas: Canvas, value: np.ndarray) -> None:
        for row, rings in enumerate(value):
            for ring in rings:
                canvas.outline(row, ring, thin=True)


def _objects(objects: Iterable[list[np.ndarray]]) -> np.ndarray:
    return np.fromiter(objects, object)


def ring_area(ring: np.ndarray) -> float:
    x, y = (np.asarray(ring, np.float64) - ring[:1]).T
    return abs(float(x[:-1] @ y[1:] - x[1:] @ y[:-1])) / 2
