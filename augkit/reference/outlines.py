"""How points, rings and boxes follow a move."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from augkit.fields.polygons import ring_area
from augkit.reference.sampling import keeps_axes, offsets_at
from augkit.reference.values import Frame

BENT_POINTS = 48  # a ring that is bent gets about this many


@dataclass
class PointMove:
    """A `Move` by a matrix, or else by a displacement's offsets."""

    size: np.ndarray
    matrix: np.ndarray | None
    offsets: np.ndarray | None = None

    def points(self, xy: np.ndarray) -> np.ndarray:
        if self.matrix is None:
            return self._displaced(xy)
        projected = xy @ self.matrix[:, :2].T + self.matrix[:, 2]
        return projected[..., :2] / projected[..., 2:]

    def ring(self, ring: np.ndarray) -> np.ndarray:
        if self.matrix is None and len(ring):
            ring = subdivided(ring, math.ceil(BENT_POINTS / len(ring)))
        return clipped(self.points(np.asarray(ring, np.float64)), self.size)

    def _displaced(self, xy: np.ndarray) -> np.ndarray:
        """The p with p + offset(p) = xy. Half steps reach it wherever the picture does not fold."""
        assert self.offsets is not None
        found = xy
        for _ in range(1000):
            miss = found + offsets_at(self.offsets, found / self.size) - xy
            if not (abs(miss) > 1e-8).any():
                break
            found = found - miss / 2
        return found


@dataclass(frozen=True)
class Outline:
    """What is left of a box. It has `turned` if it is no longer an upright rectangle around its object."""

    ring: np.ndarray
    share: float = 1.0
    turned: bool = False
    clear: float = 1.0  # the share of it that no hole hides

    @classmethod
    def of_corners(
        cls, corners: np.ndarray, frame: Frame, share: float = 1.0, clear: float = 1.0
    ) -> "Outline":
        return cls(clipped(corners[[[0, 1], [2, 1], [2, 3], [0, 3]]], frame.extent), share, clear=clear)

    @property
    def corners(self) -> np.ndarray:
        return np.concatenate([self.ring.min(0), self.ring.max(0)]) if len(self.ring) else np.zeros(4)

    def moved(self, move: PointMove) -> "Outline":
        ring, matrix = self.ring, move.matrix
        if matrix is None and len(ring):
            ring = subdivided(ring, max(1, BENT_POINTS // len(ring)))
        whole = move.points(ring)
        left = clipped(whole, move.size)
        share = self.share * ring_area(left) / ring_area(whole) if ring_area(whole) else 0.0
        is_upright = matrix is not None and (keeps_axes(matrix) or keeps_axes(matrix[[1, 0, 2]]))
        return Outline(left, share, self.turned or not is_upright, self.clear)


def subdivided(ring: np.ndarray, parts: int) -> np.ndarray:
    ring = np.asarray(ring, np.float64)
    return np.linspace(ring, np.roll(ring, -1, 0), parts, endpoint=False, axis=1).reshape(-1, 2)


def clipped(ring: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The ring's part in a frame, by Sutherland and Hodgman's method. A frame of size 0 cuts nothing."""
    for axis, far in itertools.product(range(2), [False, True] if size.all() else []):
        depths = size[axis] - ring[:, axis] if far else ring[:, axis]
        kept = []
        for here, depth in enumerate(depths):
            if depth * (earlier := depths[here - 1]) < 0:
                crossing = ring[here - 1] + (ring[here] - ring[here - 1]) * earlier / (earlier - depth)
                crossing[axis] = size[axis] if far else 0
                kept.append(crossing)
            if depth >= 0:
                kept.append(ring[here])
        ring = np.reshape(kept, (-1, 2))
    return ring
