"""How points, rings and boxes follow a move."""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from augkit.reference.portable import arange, array, full, surely, take
from augkit.reference.sampling import keeps_axes, offsets_at, swaps_axes
from augkit.reference.values import Frame

BENT_POINTS = 48  # a ring that is bent gets about this many


class Rings(NamedTuple):
    """N closed lines, as N×M×2 points. Each has `counts` of its own, and then repeats its last."""

    xy: np.ndarray
    counts: np.ndarray

    @property
    def areas(self) -> np.ndarray:
        here = self.xy - self.xy[:, :1]
        before = np.roll(here, 1, 1)
        return abs((before[..., 0] * here[..., 1] - before[..., 1] * here[..., 0]).sum(1)) / 2

    def subdivided(self, parts: np.ndarray) -> "Rings":
        """With each side of a ring in that ring's number of parts."""
        counts, parts = self.counts * parts, parts[:, None]
        places = _places(counts).clip(0)
        sides, shares = places // parts, (places % parts / parts)[..., None]
        start, end = (
            _points_at(self.xy, at % np.maximum(self.counts, 1)[:, None]) for at in (sides, sides + 1)
        )
        return Rings(start + (end - start) * shares, counts)

    def clipped(self, size: np.ndarray) -> "Rings":
        """Their parts in a frame, by Sutherland and Hodgman's method."""
        rings = self
        for axis, far in itertools.product(range(2), [False, True]):
            rings = rings._cut(axis, size[axis] if far else 0.0, -1 if far else 1)
        return rings

    def _cut(self, axis: int, limit: float, inward: int) -> "Rings":
        count, length, _ = self.xy.shape
        is_own, before = arange(length) < self.counts[:, None], np.roll(self.xy, 1, 1)
        depth, earlier = ((xy[..., axis] - limit) * inward for xy in (self.xy, before))
        crosses = is_own & (depth * earlier < 0)
        crossing = before + (self.xy - before) * (earlier / np.where(crosses, earlier - depth, 1))[..., None]
        crossing = np.where(np.arange(2) == axis, limit, crossing)
        points = np.stack([crossing, self.xy], 2).reshape(count, 2 * length, 2)
        so_far = np.cumsum(np.stack([crosses, is_own & (depth >= 0)], 2).reshape(count, 2 * length), 1)
        kept = (so_far[:, None] <= _places(so_far[:, -1])[..., None]).sum(2)
        return Rings(_points_at(points, kept), so_far[:, -1])


def _places(counts: np.ndarray) -> np.ndarray:
    """For each ring, 0, 1, 2 and so on up to its last point, as often as the longest has points."""
    return np.minimum(arange(counts.max(initial=1)), counts[:, None] - 1)


def _points_at(xy: np.ndarray, places: np.ndarray) -> np.ndarray:
    count, length, _ = xy.shape
    return take(xy.reshape(count * length, 2), places + arange(count)[:, None] * length, 0)


def _upright(xy: np.ndarray, size: np.ndarray) -> Rings:
    """Upright rectangles, cut to a frame. One of size 0 cuts nothing."""
    low, high = np.where(size > 0, 0, -np.inf), np.where(size > 0, size, np.inf)
    return Rings(np.clip(xy, low, high), 4 * ((xy.max(1) >= low) & (xy.min(1) <= high)).all(1))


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
        if not len(ring):
            return array(ring)
        rings = Rings(array(ring)[None], np.array([len(ring)]))
        if self.matrix is None:
            rings = rings.subdivided(np.array([math.ceil(BENT_POINTS / len(ring))]))
        (xy,), (count,) = rings._replace(xy=self.points(rings.xy)).clipped(self.size)
        return xy[:count]

    def _displaced(self, xy: np.ndarray) -> np.ndarray:
        """The p with p + offset(p) = xy. Half steps reach it wherever the picture does not fold."""
        assert self.offsets is not None
        found = xy
        for _ in range(1000):
            miss = found + offsets_at(self.offsets, *np.moveaxis(found / self.size, -1, 0)) - xy
            if not np.any(np.asarray(abs(miss) > 1e-8)):
                break
            found = found - miss / 2
        return found


class Outlines(NamedTuple):
    """What is left of N boxes. Once `turned`, they are no upright rectangles around their objects."""

    rings: Rings
    share: np.ndarray
    clear: np.ndarray  # the share of that which no hole hides
    turned: bool = False

    @classmethod
    def of_corners(cls, corners: np.ndarray, frame: Frame) -> "Outlines":
        whole = full(corners.shape[:1], 1.0)
        return cls(_upright(corners[:, [[0, 1], [2, 1], [2, 3], [0, 3]]], frame.extent), whole, whole)

    @property
    def corners(self) -> np.ndarray:
        xy, counts = self.rings
        return np.concatenate([xy.min(1), xy.max(1)], 1) * (counts > 0)[:, None]

    def take(self, rows: np.ndarray) -> "Outlines":
        xy, counts, share, clear = (take(part, rows, 0) for part in (*self.rings, self.share, self.clear))
        return Outlines(Rings(xy, counts), share, clear, self.turned)

    def moved(self, move: PointMove) -> "Outlines":
        rings, matrix = self.rings, move.matrix
        if matrix is None:
            rings = rings.subdivided(np.maximum(BENT_POINTS // np.maximum(rings.counts, 1), 1))
        whole = rings._replace(xy=move.points(rings.xy))
        turned = self.turned | (matrix is None or np.logical_not(keeps_axes(matrix) | swaps_axes(matrix)))
        if surely(np.logical_not(turned)):
            left = _upright(whole.xy, move.size)
            left = left._replace(counts=np.minimum(left.counts, whole.counts))
        else:
            left = whole.clipped(move.size)
        sides = self.rings.xy.max(1) - self.rings.xy.min(1)  # rounding may give a mere line an area
        share = np.where((whole.areas > 0) & (sides.min(1) > 0), self.share * left.areas / whole.areas, 0.0)
        return Outlines(left, share, self.clear, turned)
