"""The kinds that measure the scene behind a picture: its motion, its depth, its surfaces and its camera."""

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from augkit.errors import DataError
from augkit.fields.arguments import Declared, Shape, flag, number
from augkit.fields.base import Field, Mixing
from augkit.fields.canvas import Canvas
from augkit.fields.grids import Raster
from augkit.fields.points import Points, WayBack

UNKNOWN_FLOW = 1e9  # Middlebury's mark is a component past this
LENGTH_SLACK = 0.1  # normals that went through 8 bits are a little off


class Measured(Raster):
    """A raster with holes. Moves blend its known pixels only, and `fill` marks a hole.

    A moved pixel is a hole just where the nearest source pixel is one, so holes neither grow nor shrink.
    """

    interpolation = "nearest"  # that of the holes; `ops/measured.py` blends the rest
    channels: ClassVar[int | None] = None

    def __init__(self, *, path: bool = False, dtype: DTypeLike | None = None, shape: Declared = None) -> None:
        self.path = flag("path", path)
        Field.__init__(self, dtype=dtype, shape=shape)

    def expected(self, dtype: str, shape: Shape) -> str | None:
        if self.channels is None:
            return super().expected(dtype, shape)
        fits = dtype.startswith("float") and shape[2:] == (self.channels,)
        return None if fits else f"height × width × {self.channels} floats"

    def known(self, value: np.ndarray) -> np.ndarray:
        """Height × width: which pixels of a height × width × channels value are no holes."""
        finite, marked = np.isfinite(value[..., 0]), value[..., 0] == self.fill
        for channel in range(1, value.shape[-1]):  # NumPy is slow to reduce a short last axis
            finite = finite & np.isfinite(value[..., channel])
            marked = marked & (value[..., channel] == self.fill)
        return finite & ~marked

    def colored(self, value: np.ndarray) -> np.ndarray:
        """N×3 colours from 0 to 1 for N×channels known values."""
        raise NotImplementedError

    def draw(self, canvas: Canvas, value: np.ndarray) -> None:
        """As a picture of its own, with black holes."""
        if self.channels and value.shape[-1] != self.channels == value.shape[0]:
            value = np.moveaxis(value, 0, -1)
        value = np.atleast_3d(value)
        known, picture = self.known(value), np.zeros((*value.shape[:2], 3), np.uint8)
        if known.any():
            picture[known] = np.rint(255 * self.colored(value[known].astype(np.float64)).clip(0, 1))
        canvas.beside(picture)


class Flow(Measured):
    """H×W×2: how many pixels right and down each pixel goes in the next picture. NaN is unknown.

    The vectors turn, mirror and scale with the picture. A file is a `.flo`, or a PNG as KITTI stores it.
    """

    usual = ("float32", (None, None, 2))
    channels = 2
    fill = math.nan

    def known(self, value: np.ndarray) -> np.ndarray:
        """Other readers of `.flo` leave its mark in the array."""
        limit = np.float32(UNKNOWN_FLOW)
        return (np.abs(value[..., 0]) <= limit) & (np.abs(value[..., 1]) <= limit)

    def after_move(self, value: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
        known = self.known(value)
        x, y = (np.where(known, value[..., axis], np.nan) for axis in range(2))
        (a, b), (c, d) = jacobian.astype(np.result_type(value.dtype, np.float32))
        return np.stack([a * x + b * y, c * x + d * y], axis=-1)

    def mixes(self, rank: int) -> tuple[Mixing, ...]:
        """None, as a vector could then end in another sample's pixels."""
        return ()

    def colored(self, value: np.ndarray) -> np.ndarray:
        """The hue is the direction, with red to the right. No motion is white."""
        length = np.hypot(*value.T)
        sixths = np.arctan2(value[:, 1:], value[:, :1]) * 3 / np.pi
        hues = (np.abs((sixths + np.array([0, 4, 2])) % 6 - 3) - 1).clip(0, 1)
        return 1 - (1 - hues) * np.minimum(length / (np.quantile(length, 0.99) or 1), 1)[:, None]


class Depth(Measured):
    """H×W distances, which no move rescales. `invalid`, NaN and infinity are holes."""

    def __init__(
        self,
        invalid: float = 0,
        *,
        path: bool = False,
        dtype: DTypeLike | None = None,
        shape: Declared = None,
    ) -> None:
        # Fields are compared by their arguments, and a NaN equals only the very same object.
        self.invalid = math.nan if invalid != invalid else number("invalid", invalid)
        super().__init__(path=path, dtype=dtype, shape=shape)

    @property
    def fill(self) -> float:  # type: ignore[override]
        return self.invalid

    def colored(self, value: np.ndarray) -> np.ndarray:
        """From yellow for the nearest, through red, to blue for the farthest."""
        near, far = np.quantile(value[:, 0], [0.01, 0.99])
        shares = (value[:, 0] - near) / (far - near or 1)
        ramps = ((1, 0.85, 0.15), (0.95, 0.25, 0.15), (0.4, 0.35, 0.65))
        return np.column_stack([np.interp(shares, (0, 0.5, 1), ramp) for ramp in ramps])


class Normals(Measured):
    """H×W×3 unit vectors, x right and y down. They turn and mirror with the picture. Zero or NaN is unknown.

    A stretch does not tilt them, as it changes the camera and not the scene.
    """

    usual = ("float32", (None, None, 3))
    channels = 3

    def felt_pose(self, matrix: np.ndarray) -> np.ndarray:
        """The turn of all moves together. Those of single moves would not add up to what `undo` sees."""
        return np.concatenate([np.concatenate([_nearest_turn(matrix), matrix[:2, 2:]], axis=1), matrix[2:]])

    def after_move(self, value: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
        x, y, z = (value[..., axis] for axis in range(3))
        (a, b), (c, d) = _nearest_turn(jacobian).astype(np.result_type(value.dtype, np.float32))
        length = np.sqrt(x * x + y * y + z * z)  # blending shortens them
        length = np.where(length > 0, length, 1)
        return np.stack([(a * x + b * y) / length, (c * x + d * y) / length, z / length], axis=-1)

    def check(self, value: np.ndarray) -> None:
        squares = np.square(value[::4, ::4].astype(np.float64)).sum(axis=-1)
        is_off = (squares > 0) & (np.abs(np.sqrt(squares) - 1) > LENGTH_SLACK)
        if 2 * np.count_nonzero(is_off) > np.count_nonzero(squares > 0):
            raise DataError(
                "normals must be unit vectors, and most of these are not. "
                "If they are stored as colours, map them to -1 to 1 first."
            )

    def colored(self, value: np.ndarray) -> np.ndarray:
        return (value + 1) / 2


def _nearest_turn(matrix: np.ndarray) -> np.ndarray:
    """The rotation or mirror that is left of a 2×2 matrix without its stretch: its polar factor."""
    a, b, c, d = matrix[0, 0], matrix[0, 1], matrix[1, 0], matrix[1, 1]
    sign = np.where(a * d < b * c, -1.0, 1.0)
    cos, sin = a + sign * d, c - sign * b
    return np.stack([np.stack([cos, -sign * sin]), np.stack([sin, sign * cos])]) / np.sqrt(cos**2 + sin**2)


class Intrinsics(Points):
    """The 3×3 camera matrix. A 3-D point projects onto the same thing after any affine step.

    It travels as the pixels that the rays (1, 0, 1), (0, 1, 1) and (0, 0, 1) hit, which fix an affine map.
    """

    usual = ("float32", (3, 3))
    per_object = False

    def expected(self, dtype: str, shape: Shape) -> str | None:
        return super().expected(dtype, shape) or (None if dtype.startswith("float") else "3×3 floats")

    def varying(self, shape: Shape) -> Shape:
        return shape

    def from_user(self, value: Any) -> Any:
        """Whole numbers would be rounded after a resize."""
        is_whole = isinstance(value, np.ndarray) and value.dtype.kind in "iu"
        return value.astype(np.float32) if is_whole else value

    def check(self, value: np.ndarray) -> None:
        if not np.isfinite(value).all() or (np.abs(value[2] - np.array([0, 0, 1])) > 1e-6).any():
            raise DataError(
                "a camera matrix must be finite, and its last row (0, 0, 1). "
                "Give [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]; MATLAB stores it transposed."
            )

    def to_points(self, value: np.ndarray) -> np.ndarray:
        center = value[:2, 2]
        return np.stack([center + value[:2, 0], center + value[:2, 1], center])

    def from_points(self, xy: np.ndarray, value: np.ndarray) -> np.ndarray:
        return np.concatenate([np.stack([xy[0] - xy[2], xy[1] - xy[2], xy[2]], axis=1), value[2:]])

    def undone(self, value: np.ndarray, way: WayBack) -> np.ndarray:
        if np.abs(way.matrix[2, :2]).max() > 1e-12:
            raise DataError("Intrinsics cannot follow a perspective.")
        return super().undone(value, way)

    def draw(self, canvas: Canvas, value: np.ndarray) -> None:
        """The principal point."""
        canvas.dot(None, value[:2, 2], white=True)
