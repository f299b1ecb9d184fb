"""The kinds that are coordinates, and how they follow a move."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from augkit.errors import ConfigError, DataError
from augkit.fields.arguments import Declared, Shape, flag, index_pairs, shapes_agree
from augkit.fields.base import ANY_MIXING, Axis, Field, Mixing
from augkit.fields.canvas import Canvas

EDGE_SLACK = 1e-6
MOST_NORMALIZED = 1.5  # a sloppy box may stick out, but not by half the image


class Move(Protocol):
    """One move of a picture. `matrix` is 3×3, or None if the picture bends."""

    matrix: np.ndarray | None
    size: np.ndarray  # the width and height after it

    def points(self, xy: np.ndarray) -> np.ndarray:
        """Where …×2 points go."""

    def ring(self, ring: np.ndarray) -> np.ndarray:
        """Where the closed line through M×2 points goes, cut to the new frame."""


class WayBack(NamedTuple):
    """From an augmented picture to its source. Sizes are (width, height)."""

    matrix: np.ndarray
    frame: tuple[int, int]  # what normalized coordinates are shares of
    source: tuple[int, int]

    def points(self, xy: np.ndarray) -> np.ndarray:
        projected = xy @ self.matrix[:, :2].T + self.matrix[:, 2]
        return projected[..., :2] / projected[..., 2:]


class Located(NamedTuple):
    """A value on its way through the moves. It is rounded to its dtype only when it is read."""

    xy: np.ndarray  # float64 pixels
    shown: np.ndarray  # for each point, whether it has been in every frame so far
    value: np.ndarray  # the rows that it started as
    mirrored: bool = False
    untouched: bool = True

    def take(self, rows: np.ndarray) -> "Located":
        return Located(self.xy[rows], self.shown[rows], self.value[rows], self.mirrored, False)


def inside(xy: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Points that came with no picture have a frame of size 0, which holds them all."""
    return ((xy >= -EDGE_SLACK) & (xy <= size + EDGE_SLACK)).all(-1) | (size[0] == 0)


def is_mirror(matrix: np.ndarray | None) -> bool:
    return matrix is not None and bool(np.linalg.det(matrix) < 0)


def in_dtype(coordinates: np.ndarray, dtype: str) -> np.ndarray:
    if np.dtype(dtype).kind == "f":
        return coordinates.astype(dtype)
    whole, limits = np.rint(coordinates), np.iinfo(dtype)
    if (beyond := (whole < limits.min) | (whole > limits.max)).any():
        raise DataError(
            f"a coordinate has moved to {whole[beyond][0]:g}, which {dtype} cannot hold. "
            "Declare the field with dtype='float32'."
        )
    return whole.astype(dtype)


class Points(Field):
    """Numbers that stand for points of the picture. A kind gives `usual`, `to_points` and `from_points`."""

    per_object = True
    layer = 4
    precedence: ClassVar[int] = 3  # of a sample's kinds that `can_leave`, the lowest decides who stays

    def to_points(self, value: np.ndarray) -> np.ndarray:
        """The (x, y) of a float64 value, as objects × points × 2."""
        raise ConfigError(f"{type(self).__name__} does not say where its points are. Give it to_points.")

    def from_points(self, xy: np.ndarray, value: np.ndarray) -> np.ndarray:
        """A new value like `value`, whose points are `xy`."""
        raise ConfigError(f"{type(self).__name__} cannot be made from its points. Give it from_points.")

    def mirrored(self, value: np.ndarray) -> np.ndarray:
        """What else a mirror changes, such as which point is the left one."""
        return value

    def stays(self, located: Located) -> np.ndarray:
        """For each object, whether it is still in the picture. By default, other fields decide that."""
        return np.ones(len(located.xy), bool)

    @property
    def can_leave(self) -> bool:
        return type(self).stays is not Points.stays

    def expected(self, dtype: str, shape: Shape) -> str | None:
        sizes = "×".join("N" if size is None else str(size) for size in self.usual[1])
        fits = shapes_agree(shape, self.usual[1]) and dtype not in ("object", "bool")
        return None if fits else f"{sizes} numbers"

    def varying(self, shape: Shape) -> Shape:
        return (None, *shape[1:])

    def locate(self, value: np.ndarray, size: np.ndarray) -> Located:
        value = value.astype(np.float64)
        xy = self.to_points(value) * self._unit(size)
        return Located(xy, inside(xy, size), value)

    def follow(self, located: Located, move: Move) -> Located:
        xy, mirrored = move.points(located.xy), located.mirrored != is_mirror(move.matrix)
        return Located(xy, located.shown & inside(xy, move.size), located.value, mirrored, False)

    def read(self, located: Located, size: np.ndarray, dtype: str) -> np.ndarray:
        value = self.from_points(located.xy / self._unit(size), located.value)
        return in_dtype(self.mirrored(value) if located.mirrored else value, dtype)

    def scaled(self, value: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """With every x and y times its factor."""
        return self.from_points(self.to_points(value) * factors, value)

    def undone(self, value: np.ndarray, way: WayBack) -> np.ndarray:
        """A float64 prediction, in the source's coordinates."""
        xy = way.points(self.to_points(value) * self._unit(way.frame))
        value = self.from_points(xy / self._unit(way.source), value)
        return self.mirrored(value) if is_mirror(way.matrix) else value

    def mixes(self, rank: int) -> tuple[Mixing, ...]:
        return ("tile", "blend") if self.leading_axes(rank) else ()

    def draw(self, canvas: Canvas, value: np.ndarray) -> None:
        for row, points in enumerate(self.to_points(value.astype(np.float64)) * self._unit(canvas.size)):
            canvas.outline(row, points.reshape(-1, 2))

    def _unit(self, size: ArrayLike) -> np.ndarray | int:
        """The pixels in one unit of x and of y."""
        return np.maximum(size, 1) if self.normalized else 1


class Keypoints(Points):
    """K×2 or K×3 (x, y, visibility); N×K×… is per object. A mirror swaps each of `flip_pairs`.

    They are in pixels, with the centre of pixel `i` at `i + 0.5`, or with `normalized` in shares of the
    image's size. A point that leaves the picture keeps its row, and gets the visibility 0.
    """

    usual = ("float32", (None, 2))
    layer = 6

    def __init__(
        self,
        flip_pairs: Iterable[Sequence[int]] = (),
        normalized: bool = False,
        *,
        dtype: DTypeLike | None = None,
        shape: Declared = None,
    ) -> None:
        self.flip_pairs, self.normalized = index_pairs(flip_pairs), flag("normalized", normalized)
        super().__init__(dtype=dtype, shape=shape)

    def leading_axes(self, rank: int) -> tuple[Axis, ...]:
        return ("objects",) if rank == 3 else ()

    def expected(self, dtype: str, shape: Shape) -> str | None:
        fits = dtype not in ("object", "bool") and len(shape) in (2, 3) and shape[-1] in (2, 3)
        return None if fits else "K×2, K×3, N×K×2 or N×K×3 numbers"

    def check(self, value: np.ndarray) -> None:
        shown = value[value[..., 2] > 0] if value.shape[-1] == 3 else value
        if value.shape[-1] == 3 and not np.isfinite(shown).all():
            raise DataError("a visible keypoint is not finite. Give it the visibility 0.")
        if self.normalized and (shown[..., :2] > MOST_NORMALIZED).any():
            raise DataError(
                "keypoints are declared as normalized, but they are in pixels. Use normalized=False."
            )
        self.check_result(value)

    def check_result(self, value: np.ndarray) -> None:
        if value.size and (last := max(map(max, self.flip_pairs), default=0)) >= value.shape[-2]:
            raise DataError(f"flip_pairs names keypoint {last}, but there are only {value.shape[-2]}.")

    def to_points(self, value: np.ndarray) -> np.ndarray:
        return value[..., :2]

    def from_points(self, xy: np.ndarray, value: np.ndarray) -> np.ndarray:
        return np.concatenate([xy, value[..., 2:]], -1)

    def mirrored(self, value: np.ndarray) -> np.ndarray:
        if not (self.flip_pairs and value.size):
            return value
        order = np.arange(max(map(max, self.flip_pairs)) + 1)
        for left, right in self.flip_pairs:
            order[[left, right]] = right, left
        return np.concatenate([value[..., order, :], value[..., len(order) :, :]], -2)

    def read(self, located: Located, size: np.ndarray, dtype: str) -> np.ndarray:
        """A point that has left a frame gets the visibility 0, and then need not fit an integer dtype."""
        value = np.where(located.shown[..., None], located.value, 0)
        result = super().read(located._replace(value=value), size, "float64")
        if result.shape[-1] == 3 and np.dtype(dtype).kind != "f":
            result = np.where(
                result[..., 2:] > 0, result, result.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
            )
        return in_dtype(result, dtype)

    def mixes(self, rank: int) -> tuple[Mixing, ...]:
        return ANY_MIXING if self.leading_axes(rank) else ()

    def draw(self, canvas: Canvas, value: np.ndarray) -> None:
        """The second of each flip pair is white, so that a mirror's swap shows."""
        seconds = {second for _, second in self.flip_pairs}
        groups = enumerate(value) if value.ndim == 3 else [(None, value)]
        for row, group in groups:
            for place, point in enumerate(group):
                if np.isfinite(point).all() and (len(point) < 3 or point[2] > 0):
                    canvas.dot(row, point[:2] * self._unit(canvas.size), place in seconds)
