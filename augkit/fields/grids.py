"""The kinds that have a value for each pixel."""

import math
from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

from augkit.errors import ConfigError, check_choice
from augkit.fields.arguments import Declared, Shape, flag, index_pairs, number
from augkit.fields.base import ANY_MIXING, Axis, Field, Mixing
from augkit.fields.canvas import Canvas

COLORS = ("rgb", "bgr", "gray", "rgba", "unchanged", "bands")
INTERPOLATIONS = ("nearest", "bilinear", "bicubic", "lanczos", "area")
IMAGE_DTYPES = ("uint8", "uint16", "float32", "float16")
RANGED_DTYPES = ("int16", "float32", "float16")


class Grid(Field):
    """Height × width, with or without channels, after any leading axes. It moves as the picture does."""

    usual: ClassVar[tuple[str, Shape]] = ("uint8", (None, None))
    continuous: ClassVar[bool] = False  # its values are amounts, which float32 holds well enough

    interpolation = "nearest"
    fill: float = 0  # where a move shows what the picture did not cover
    path = False  # a string or bytes is the name of a file

    def expected(self, dtype: str, shape: Shape) -> str | None:
        plane = shape[1:] if self.per_object else shape
        if dtype != "object" and (len(plane) == 2 or (len(plane) == 3 and plane[2])):
            return None
        text = "height × width, or height × width × a fixed number of channels"
        return f"{text}, for each object" if self.per_object else text

    def varying(self, shape: Shape) -> Shape:
        count = len(self.leading_axes(len(shape))) + 2
        return (None,) * count + shape[count:]

    def after_move(self, value: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
        """For values that depend on directions: what they become once their pixels have moved.

        `jacobian` is the 2×2 matrix that takes a step (x, y) before the move to that step after it.
        """
        return value

    def felt_pose(self, matrix: np.ndarray) -> np.ndarray:
        """What its values take of the 3×3 matrix from the source. A jacobian leads from one to the next."""
        return matrix

    @property
    def turns(self) -> bool:
        return type(self).after_move is not Grid.after_move

    def mixes(self, rank: int) -> tuple[Mixing, ...]:
        return ("tile", "blend") if self.per_object else ("tile", "cover")

    def padding(self, dtype: str) -> float:
        """The fill, which the dtype must be able to hold."""
        kind = np.dtype(dtype).kind
        if self.fill and kind != "f":
            low, high = (0, 1) if kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
            if not (low <= self.fill <= high and float(self.fill).is_integer()):
                raise ConfigError(
                    f"{self} cannot be filled: its values are {dtype}. Change the fill or the dtype."
                )
        return self.fill


class Image(Grid):
    """An array, a PIL image, encoded bytes or a path.

    `color` is what to decode to, and the channel order; "bands" is any number of channels, none of them
    alpha. With `draft`, a JPEG that is shrunk to a half or less is decoded at a reduced scale, which is
    faster and changes pixels slightly. With `path`, a string or bytes is the name of a file.

    `range` is black and white for floats or int16, such as (-1, 1) or a window of Hounsfield units. Steps
    take their strengths as shares of it, and clip to it.
    """

    usual = ("uint8", (None, None, 3))
    continuous = True
    range: tuple[float, float] | None = None  # for pickles of subclasses from before there was this argument

    def __init__(
        self,
        color: str = "rgb",
        *,
        range: Sequence[float] | None = None,
        draft: bool = False,
        path: bool = False,
        dtype: DTypeLike | None = None,
        shape: Declared = None,
    ) -> None:
        check_choice("color", color, COLORS)
        self.color, self.draft = color, flag("draft", draft)
        self.range, self.path = None if range is None else _black_and_white(range), flag("path", path)
        super().__init__(dtype=dtype, shape=shape)

    @property
    def dtypes(self) -> tuple[str, ...]:
        """Those that its values can have."""
        return IMAGE_DTYPES if self.range is None else RANGED_DTYPES

    @property
    def dtypes_text(self) -> str:
        if self.range is None:
            return "uint8, uint16 or float32, or int16 with ak.Image(range=(low, high))"
        return "float32 or int16, as it has a range"

    def leading_axes(self, rank: int) -> tuple[Axis, ...]:
        return ("views",) if rank == 4 else ()

    def expected(self, dtype: str, shape: Shape) -> str | None:
        if dtype in self.dtypes and not super().expected(dtype, shape):
            return None
        return f"height × width, or height × width × a fixed number of channels, in {self.dtypes_text}"

    def padding(self, dtype: str) -> float:
        """0, or the level of the range that is nearest to it."""
        return min(max(0, self.range[0]), self.range[1]) if self.range else super().padding(dtype)

    def colors(self, channels: int) -> int:
        """How many of the channels are colours. A channel after them is alpha."""
        if channels == 4 and self.color not in ("gray", "bands"):
            return 3
        return 1 if channels == 2 and self.color == "unchanged" else channels

    def mixes(self, rank: int) -> tuple[Mixing, ...]:
        return ANY_MIXING


def _black_and_white(ends: Sequence[float]) -> tuple[float, float]:
    problem = ConfigError(
        f"range must be (low, high), two finite numbers with the low one first, not {ends!r}."
    )
    try:
        low, high = (number("range", end) for end in ends)
    except (TypeError, ValueError, ConfigError):
        raise problem from None
    if not -math.inf < low < high < math.inf:
        raise problem
    return low, high


class Mask(Grid):
    """H×W or H×W×C of any dtype, or encoded. Never blended, never recoloured.

    It takes `fill` where a step adds a border, as a batch does where it pads.
    A mirror swaps the two classes of each of `flip_pairs`, such as the left and the right arm.
    """

    layer = 1
    flip_pairs: tuple[tuple[int, int], ...] = ()  # for pickles from before there was this argument

    def __init__(
        self,
        fill: float = 0,
        *,
        flip_pairs: Iterable[Sequence[int]] = (),
        path: bool = False,
        dtype: DTypeLike | None = None,
        shape: Declared = None,
    ) -> None:
        self.fill, self.flip_pairs = number("fill", fill), index_pairs(flip_pairs, "classes")
        self.path = flag("path", path)
        if any(self.fill in pair for pair in self.flip_pairs):
            raise ConfigError(
                f"the fill {fill} is in flip_pairs, so a mirror would change it. Choose another fill."
            )
        super().__init__(dtype=dtype, shape=shape)

    def draw(self, canvas: Canvas, value: np.ndarray) -> None:
        if value.ndim == 3:
            value = value[..., 0] if value.shape[2] == 1 else value.any(axis=2) * (value.argmax(axis=2) + 1)
        canvas.classes(np.rint(np.nan_to_num(value)) if value.dtype.kind == "f" else value, (0, self.fill))


class Masks(Grid):
    """N×H×W: one mask for each object. It is cut with the picture, and leaves with its object."""

    usual = ("uint8", (None, None, None))
    per_object = True
    layer = 2

    def expected(self, dtype: str, shape: Shape) -> str | None:
        return None if len(shape) == 3 and dtype != "object" else "objects × height × width"

    def mixes(self, rank: int) -> tuple[Mixing, ...]:
        return ANY_MIXING

    def draw(self, canvas: Canvas, value: np.ndarray) -> None:
        for row, mask in enumerate(value):
            canvas.region(row, mask > 0.5)


class Raster(Grid):
    """H×W or H×W×C measurements, such as heat maps: moved like the image, never recoloured or rescaled.

    They are resampled by `interpolation`, and take `fill` where a step adds a border.
    """

    usual: ClassVar[tuple[str, Shape]] = ("float32", (None, None))
    continuous = True

    def __init__(
        self,
        interpolation: str = "bilinear",
        fill: float = 0,
        *,
        path: bool = False,
        dtype: DTypeLike | None = None,
        shape: Declared = None,
    ) -> None:
        check_choice("interpolation", interpolation, INTERPOLATIONS)
        self.interpolation, self.fill = interpolation, number("fill", fill)
        self.path = flag("path", path)
        super().__init__(dtype=dtype, shape=shape)
