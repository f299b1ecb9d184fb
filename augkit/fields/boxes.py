"""Upright and rotated boxes."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from augkit.errors import ConfigError, DataError, check_choice
from augkit.fields.arguments import Declared, Shape, flag, number
from augkit.fields.base import ANY_MIXING, Mixing
from augkit.fields.canvas import Canvas
from augkit.fields.points import MOST_NORMALIZED, Located, Move, Points, WayBack, is_mirror

BOX_FORMATS = ("xyxy", "xywh", "cxcywh", "yxyx")
SLACK = 1e-4  # pixels; a box of exactly the least size stays, whatever rounding it has met
WHOLE = 1 - 1e-6  # a box with a smaller share of its area left was cut
FIT_MARGIN = 4  # pixels around a cut box in which its mask is looked for: annotations disagree a little


def to_corners(boxes: np.ndarray, format: str) -> np.ndarray:
    """Left, top, right and bottom."""
    first, second = boxes[..., :2], boxes[..., 2:]
    if format == "xywh":
        return np.concatenate([first, first + second], -1)
    if format == "cxcywh":
        return np.concatenate([first - second / 2, first + second / 2], -1)
    return boxes[..., [1, 0, 3, 2]] if format == "yxyx" else boxes


def from_corners(corners: np.ndarray, format: str) -> np.ndarray:
    first, second = corners[..., :2], corners[..., 2:]
    if format in ("xywh", "cxcywh"):
        return np.concatenate([first if format == "xywh" else (first + second) / 2, second - first], -1)
    return to_corners(corners, format)


def tight_corners(masks: np.ndarray) -> np.ndarray:
    """Of each mask. An empty one's are all 0."""
    corners = np.zeros((len(masks), 4))
    for mask, box in zip(masks, corners, strict=True):
        rows = np.flatnonzero(mask.any(axis=1))
        if rows.size:
            columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0))
            box[:] = columns[0], rows[0], columns[-1] + 1, rows[-1] + 1
    return corners


def fit_windows(corners: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The pixels in which the masks of cut boxes are looked for. `sizes` are width, height, width, height."""
    return np.clip(np.floor(corners + 0.5 + SLACK) + np.array([-1, -1, 1, 1]) * FIT_MARGIN, 0, sizes).astype(
        np.int64
    )


def clear_share(corners: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The share of each box's area that lies on no true pixel of `hidden`."""
    edges = np.arange(hidden.shape[1] + 1), np.arange(hidden.shape[0] + 1)
    columns, rows = (
        np.diff(np.clip(edges[axis], corners[:, axis, None], corners[:, axis + 2, None]), axis=1)
        for axis in (0, 1)
    )
    areas = rows.sum(axis=1) * columns.sum(axis=1)
    return 1 - ((rows @ hidden.astype(np.float64)) * columns).sum(axis=1) / np.maximum(areas, SLACK**2)


def stated_format(value: object) -> str | None:
    """The format of torchvision's boxes, which know their own. It is None for any other value."""
    kind = getattr(sys.modules.get("torchvision.tv_tensors"), "BoundingBoxes", None)
    return value.format.name.lower() if kind and isinstance(value, kind) else None


class Boxes(Points):
    """N×4 in the `format` "xyxy", "xywh", "cxcywh" or "yxyx", and returned in the same.

    They are in pixels, or with `normalized` in shares of the image's size.

    An object leaves the sample when a side of its box ends up under `min_size` pixels, or when less
    than the share `min_visible` of its area is left in the frame and outside holes.

    With `fit`, in a sample with masks or polygons, the box of an object that was cut is fitted to what is
    left of it, and an object with nothing left leaves. `fit=False` only clips such a box.
    """

    # A box moves as its outline, which is cut to each frame. The engine does that for a whole batch, in
    # place of `locate`, `follow` and `read`, and asks `keeps` who stays.
    usual = ("float32", (None, 4))
    layer = 5
    precedence = 0
    can_leave = True
    fit = True  # for pickles of subclasses from before there was this argument

    def __init__(
        self,
        format: str = "xyxy",
        normalized: bool = False,
        min_size: float = 1,
        min_visible: float = 0.0,
        *,
        fit: bool = True,
        dtype: DTypeLike | None = None,
        shape: Declared = None,
    ) -> None:
        check_choice("format", format, BOX_FORMATS)
        self.format, self.normalized = format, flag("normalized", normalized)
        self.min_size, self.min_visible = number("min_size", min_size), number("min_visible", min_visible)
        self.fit = flag("fit", fit)
        if not self.min_size >= 0:
            raise ConfigError(f"min_size must be 0 or more, not {min_size}.")
        if not 0 <= self.min_visible <= 1:
            raise ConfigError(f"min_visible is a share from 0 to 1, not {min_visible}.")
        super().__init__(dtype=dtype, shape=shape)

    def expected(self, dtype: str, shape: Shape) -> str | None:
        return super().expected(dtype, shape) and "N×4 numbers (put a class column in a field of its own)"

    def from_user(self, value: Any) -> Any:
        if (format := stated_format(value)) not in (None, self.format):
            remedy = f"Declare ak.Boxes({format!r})" if format in BOX_FORMATS else "Convert them to XYXY"
            raise DataError(f"these boxes say that they are {format}, but their field is {self}. {remedy}.")
        return value

    def mistakes(self, boxes: np.ndarray, sizes: np.ndarray, owners: np.ndarray) -> Iterator[tuple[Any, str]]:
        """Which of users' boxes are likely to be wrong, and why. Each has its frame's size and its sample."""
        corners = to_corners(boxes, self.format)
        extent = corners[:, 2:] - corners[:, :2]
        yield (
            (extent < 0).any(1),
            f"ends before it starts. If it is not {self.format}, declare ak.Boxes(format=...)",
        )
        if self.normalized:
            yield (
                (boxes > MOST_NORMALIZED).any(1),
                "is declared as normalized, but it is in pixels. Use normalized=False",
            )
        elif self.min_size and (tiny := (boxes <= 1).all(1)).any():
            # One speck in a corner is possible. A sample of nothing else has been normalized.
            fractional = (boxes % 1 != 0).any(1) & (extent > 0).all(1) & (sizes > 2).all(1)
            wrong = fractional & ~np.isin(owners, owners[~tiny])
            yield wrong, "is declared as pixels, but it looks normalized. Declare ak.Boxes(normalized=True)"

    def keeps(
        self,
        corners: np.ndarray,
        share: np.ndarray,
        has_frame: np.ndarray | bool,
        at_output: bool,
        clear: np.ndarray | float = 1.0,
    ) -> np.ndarray:
        """Which objects stay, given their boxes in pixels and the share of each that is left.

        `clear` is the share of that which no hole hides.
        """
        side = (corners[:, 2:] - corners[:, :2]).min(1)
        stays = (side > SLACK) & (share > 0)
        if at_output:
            stays = (
                stays
                & (side >= self.min_size * has_frame - SLACK)
                & (share * clear >= self.min_visible - 1e-9)
            )
        return stays

    def to_points(self, value: np.ndarray) -> np.ndarray:
        return to_corners(value, self.format)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]

    def from_points(self, xy: np.ndarray, value: np.ndarray) -> np.ndarray:
        return from_corners(np.hstack([xy.min(axis=1), xy.max(axis=1)]), self.format)

    def scaled(self, value: np.ndarray, factors: np.ndarray) -> np.ndarray:
        return value * np.tile(factors[::-1] if self.format == "yxyx" else factors, 2)

    def undone(self, value: np.ndarray, way: WayBack) -> np.ndarray:
        xy = way.points(self.to_points(value) * self._unit(way.frame))
        return self.from_points(np.clip(xy, 0, way.source) / self._unit(way.source), value)

    def mixes(self, rank: int) -> tuple[Mixing, ...]:
        return ANY_MIXING

    def draw(self, canvas: Canvas, value: np.ndarray) -> None:
        corners = to_corners(value.reshape(-1, 4).astype(np.float64), self.format).reshape(-1, 2, 2)
        for row, (low, high) in enumerate(corners * self._unit(canvas.size)):
            canvas.rectangle(row, low, high)


class RotatedBoxes(Points):
    """N×5: centre x, centre y, width, height, and the angle in degrees, counter-clockwise."""

    usual = ("float32", (None, 5))
    precedence = 1

    def check(self, value: np.ndarray) -> None:
        if not (np.isfinite(value).all() and (value[:, 2:4] >= 0).all()):
            raise DataError(
                "a rotated box is not finite, or has a negative side. The columns are cx, cy, w, h, angle."
            )

    def to_points(self, value: np.ndarray) -> np.ndarray:
        """Its four corners, and its centre."""
        centre, angle = value[:, :2], np.radians(value[:, 4])
        along = np.stack([np.cos(angle), -np.sin(angle)], -1) * value[:, 2:3] / 2
        across = np.stack([np.sin(angle), np.cos(angle)], -1) * value[:, 3:4] / 2
        corners = [centre + x * along + y * across for x, y in [(-1, -1), (1, -1), (1, 1), (-1, 1)]]
        return np.stack([*corners, centre], 1)

    def from_points(self, xy: np.ndarray, value: np.ndarray) -> np.ndarray:
        """The smaller of the rectangles around the corners that keep the direction of one pair of sides."""
        corners = xy[:, :4]
        along = corners[:, 1] - corners[:, 0] + corners[:, 2] - corners[:, 3]
        across = corners[:, 3] - corners[:, 0] + corners[:, 2] - corners[:, 1]
        normal = np.stack([across[:, 1], -across[:, 0]], -1)
        normal = normal * np.where((normal * along).sum(-1, keepdims=True) < 0, -1, 1)
        first, second = (_rectangle(corners, np.arctan2(-d[:, 1], d[:, 0])) for d in (along, normal))
        smaller = second[:, 2] * second[:, 3] < first[:, 2] * first[:, 3] * (1 - 1e-9)
        return np.where(smaller[:, None], second, first)

    def follow(self, located: Located, move: Move) -> Located:
        located = super().follow(located, move)
        if move.matrix is not None and is_mirror(move.matrix) and move.matrix[0, 0] < 0:
            # So that a mirror negates the angle, and adds no half turn.
            return located._replace(xy=located.xy[:, [1, 0, 3, 2, 4]])
        return located

    def read(self, located: Located, size: np.ndarray, dtype: str) -> np.ndarray:
        return located.value.astype(dtype) if located.untouched else super().read(located, size, dtype)

    def stays(self, located: Located) -> np.ndarray:
        """While its centre is in the frame."""
        return located.shown[:, 4] & (located.value[:, 2:4] > 0).all(1)

    def undone(self, value: np.ndarray, way: WayBack) -> np.ndarray:
        """Where the way back shears a box, its width keeps its direction and the box keeps its area."""
        centres, radians = value[:, :2], np.radians(value[:, 4])
        units = (
            np.stack([np.cos(angle), -np.sin(angle)], axis=1) for angle in (radians, radians - np.pi / 2)
        )
        along, across = (way.points(centres + unit / 2) - way.points(centres - unit / 2) for unit in units)
        stretch = np.hypot(*along.T)
        area = abs(along[:, 0] * across[:, 1] - along[:, 1] * across[:, 0])
        angles = np.degrees(np.arctan2(-along[:, 1], along[:, 0]))
        return np.column_stack(
            [way.points(centres), value[:, 2] * stretch, value[:, 3] * area / stretch, angles]
        )

    def draw(self, canvas: Canvas, value: np.ndarray) -> None:
        for row, points in enumerate(self.to_points(value.reshape(-1, 5).astype(np.float64))):
            canvas.outline(row, points[:4])


def _rectangle(corners: np.ndarray, angle: np.ndarray) -> np.ndarray:
    cos, sin = np.cos(angle), np.sin(angle)
    axes = np.stack([np.stack([cos, -sin], -1), np.stack([sin, cos], -1)], 1)
    positions = corners @ axes.transpose(0, 2, 1)
    low, high = positions.min(1), positions.max(1)
    centre = (((low + high) / 2)[:, None] @ axes)[:, 0]
    return np.concatenate([centre, high - low, np.degrees(angle)[:, None] + 0.0], -1)
