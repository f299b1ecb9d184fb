"""Kinds of field for values that only Albumentations' samples have. Saved files and configs name them."""

from collections import UserList
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from augkit.errors import DataError, check_choice
from augkit.fields import INTERPOLATIONS, Boxes, Grid, Masks, Points, Value
from augkit.fields.arguments import Declared, Shape, flag, number
from augkit.fields.base import Axis
from augkit.fields.points import MOST_NORMALIZED, Located

BOX_FORMATS = {
    "pascal_voc": ("xyxy", False),
    "coco": ("xywh", False),
    "yolo": ("cxcywh", True),
    "albumentations": ("xyxy", True),
}
KEYPOINT_FORMATS = ("xy", "yx", "xya", "xys", "xyas", "xysa", "xyz")
PROBE = 0.25  # pixels from a keypoint to the two points that tell how it has turned and grown


class _Rows(Points):
    """A table whose first columns are coordinates. Any others are numbers that stay with their row."""

    format: str

    @property
    def columns(self) -> int:
        return 4

    def expected(self, dtype: str, shape: Shape) -> str | None:
        fits = len(shape) == 2 and (shape[1] or 0) >= self.columns and dtype not in ("object", "bool")
        return None if fits else f"rows of {self.columns} or more numbers (put names in a label field)"

    def read(self, located: Located, size: np.ndarray, dtype: str) -> np.ndarray:
        return located.value.astype(dtype) if located.untouched else super().read(located, size, dtype)

    def from_user(self, value: Any) -> Any:
        if not isinstance(value, list | tuple | np.ndarray):
            return value
        return value if len(value) or np.ndim(value) == 2 else np.zeros((0, self.columns), np.float32)


class BoxRows(_Rows):
    """Boxes in one of Albumentations' formats. Only with `objects` are the rows the sample's objects."""

    usual = ("float32", (None, 4))

    def __init__(
        self, format: str, objects: bool = False, *, dtype: DTypeLike | None = None, shape: Declared = None
    ) -> None:
        check_choice("format", format, tuple(BOX_FORMATS))
        self.format, self.objects = format, flag("objects", objects)
        super().__init__(dtype=dtype, shape=shape)

    @property
    def normalized(self) -> bool:  # type: ignore[override]
        return BOX_FORMATS[self.format][1]

    def boxes(self, min_visible: float = 0.0) -> Boxes:
        """The field of the first four columns."""
        return Boxes(*BOX_FORMATS[self.format], min_size=0, min_visible=min_visible, fit=False)

    def leading_axes(self, rank: int) -> tuple[Axis, ...]:
        return ("objects",) if self.objects else ()

    def check(self, value: np.ndarray) -> None:
        if not np.isfinite(value[:, :4]).all():
            raise DataError("a box is not finite.")
        if self.normalized and (value[:, :4] > 2 * MOST_NORMALIZED).any():
            raise DataError(f"{self.format} boxes are shares of the image, but these are in pixels.")

    def to_points(self, value: np.ndarray) -> np.ndarray:
        return self.boxes().to_points(value[:, :4])

    def from_points(self, xy: np.ndarray, value: np.ndarray) -> np.ndarray:
        return np.hstack([self.boxes().from_points(xy, value), value[:, 4:]])


class KeypointRows(_Rows):
    """Keypoints in one of Albumentations' formats: a pixel's centre is at `i`, and y points down."""

    usual = ("float32", (None, 2))

    def __init__(
        self, format: str, degrees: bool = True, *, dtype: DTypeLike | None = None, shape: Declared = None
    ) -> None:
        check_choice("format", format, KEYPOINT_FORMATS)
        self.format, self.degrees = format, flag("degrees", degrees)
        super().__init__(dtype=dtype, shape=shape)

    @property
    def columns(self) -> int:
        return len(self.format)

    @property
    def points_each(self) -> int:
        return 3 if "a" in self.format or "s" in self.format else 1

    def leading_axes(self, rank: int) -> tuple[Axis, ...]:
        return ()

    def padding(self, dtype: str) -> float:
        """Zeros would be a keypoint in the corner."""
        return np.nan if "float" in dtype else 0

    def to_points(self, value: np.ndarray) -> np.ndarray:
        centres = value[:, [self.format.index("x"), self.format.index("y")]] + 0.5
        if self.points_each == 1:
            return centres[:, None]
        angles = value[:, self.format.index("a")] / self._radian if "a" in self.format else centres[:, 0] * 0
        cos, sin = PROBE * np.cos(angles), -PROBE * np.sin(angles)  # counter-clockwise
        return np.stack([centres, centres + np.c_[cos, sin], centres + np.c_[-sin, cos]], axis=1)

    def from_points(self, xy: np.ndarray, value: np.ndarray) -> np.ndarray:
        rows, column = value.astype(np.float64), self.format.index
        rows[:, [column("x"), column("y")]] = xy[:, 0] - 0.5
        steps = (xy[:, 1:] - xy[:, :1]) / PROBE
        if "a" in self.format:
            angles = np.arctan2(-steps[:, 0, 1], steps[:, 0, 0]).round(6) % (2 * np.pi)
            rows[:, column("a")] = angles * self._radian
        if "s" in self.format and len(rows):
            rows[:, column("s")] *= np.linalg.norm(np.nan_to_num(steps), ord=2, axis=(1, 2))
        return rows

    @property
    def _radian(self) -> float:
        return 180 / np.pi if self.degrees else 1.0


class MaskStack(Grid):
    """N×H×W masks that belong to no objects, so that none of them ever leaves."""

    usual = Masks.usual
    per_object = True  # as far as reading goes: there may be none, and they are no file
    layer = Masks.layer
    expected = Masks.expected
    draw = Masks.draw

    def __init__(
        self,
        interpolation: str = "nearest",
        fill: float = 0,
        *,
        dtype: DTypeLike | None = None,
        shape: Declared = None,
    ) -> None:
        check_choice("interpolation", interpolation, INTERPOLATIONS)
        self.interpolation, self.fill = interpolation, number("fill", fill)
        super().__init__(dtype=dtype, shape=shape)

    def leading_axes(self, rank: int) -> tuple[Axis, ...]:
        return ("planes",)


class Metadata(Value):
    """A list of pictures or of dicts for one transform to choose from, kept whole."""

    def from_user(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return UserList([value])
        return UserList(list(value)) if isinstance(value, list | tuple | np.ndarray) else value
