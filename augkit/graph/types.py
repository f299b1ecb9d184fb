"""What is known about a value while tracing."""

import dataclasses
from dataclasses import dataclass, replace
from typing import Any

from augkit import fields
from augkit.errors import TraceError
from augkit.fields import Field, Shape
from augkit.fields.arguments import shapes_agree
from augkit.fields.base import Axis

NUMBER_DTYPES = ("bool", "int64", "float64")  # each promotes to the later ones
PEAKS = {"uint8": 255.0, "uint16": 65535.0}  # the value of white, where it is not 1


@dataclass(frozen=True, slots=True)
class Type:
    """A value's dtype, its shape as the user sees it (`None` varies by sample), and its field.

    With no field it is raw numbers. The dtype "object" stands for strings, polygons and the like.
    """

    dtype: str
    shape: Shape = ()
    field: Field | None = None  # without its dtype= and shape= declarations
    standardized: bool = False  # an image after `normalize`: its values no longer run from 0 to 1
    channels_first: bool = False
    own_frame: bool = False  # normalized coordinates that a padded batch must not rescale
    final: str = ""  # the op that finished this value, after which its sample can no longer move
    # What its first axes count, ahead of those of one picture or object. The field and the rank decide it.
    leading: tuple[Axis, ...] = dataclasses.field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "leading", self.field.leading_axes(len(self.shape)) if self.field else ())

    @property
    def is_number(self) -> bool:
        """One plain number: a Python bool, int or float in eager mode."""
        return self.field is None and not self.shape and self.dtype in NUMBER_DTYPES

    @property
    def is_scalar(self) -> bool:
        """A number, or something that serves as one in arithmetic, such as a label."""
        return not self.shape and self.dtype != "object"

    @property
    def as_number(self) -> "Type":
        return BOOL if self.dtype == "bool" else INT if "int" in self.dtype else FLOAT

    @property
    def is_stack(self) -> bool:
        """Several views of one size, along a leading axis."""
        return "views" in self.leading

    @property
    def is_image(self) -> bool:
        return isinstance(self.field, fields.Image)

    @property
    def is_pixels(self) -> bool:
        return isinstance(self.field, fields.Grid)

    @property
    def is_points(self) -> bool:
        return isinstance(self.field, fields.Points)

    @property
    def is_spatial(self) -> bool:
        return self.is_pixels or self.is_points

    @property
    def is_per_object(self) -> bool:
        return "objects" in self.leading

    @property
    def has_planes(self) -> bool:
        """Any number of pictures that move as one, such as one for each object."""
        return self.is_pixels and ("objects" in self.leading or "planes" in self.leading)

    @property
    def is_continuous(self) -> bool:
        """Pixels that hold amounts, not classes."""
        return isinstance(self.field, fields.Grid) and self.field.continuous

    @property
    def normalized(self) -> bool:
        return self.field is not None and self.field.normalized

    @property
    def height_axis(self) -> int:
        """For pixels. The width's axis is the next one."""
        return len(self.leading) + (1 if self.channels_first else 0)

    @property
    def size(self) -> Shape:
        """The height and width of pixels."""
        return self.shape[self.height_axis : self.height_axis + 2]

    @property
    def channels(self) -> int:
        """For pixels: how many values each has."""
        if len(self.shape) == len(self.leading) + 2:
            return 1
        count = self.shape[-3 if self.channels_first else -1]
        assert count is not None, "the number of channels is always known"
        return count

    @property
    def colors(self) -> int:
        """How many leading channels are colours. A channel after them is alpha."""
        return self.field.colors(self.channels) if isinstance(self.field, fields.Image) else self.channels

    @property
    def is_bgr(self) -> bool:
        return isinstance(self.field, fields.Image) and self.field.color == "bgr" and self.colors == 3

    @property
    def peak(self) -> float:
        """The value of white for the kernels, which see an image with a range as floats from 0 to 1."""
        return PEAKS.get(self.dtype, 1.0)

    @property
    def range(self) -> tuple[float, float] | None:
        """Black and white, if the image's field declares them."""
        return self.field.range if isinstance(self.field, fields.Image) else None

    @property
    def black_and_white(self) -> tuple[float, float]:
        """In the image's own units."""
        return self.range or (0.0, self.peak)

    @property
    def is_signed(self) -> bool:
        """An int16 image, which the kernels work on as float32."""
        return self.is_image and self.dtype == "int16"

    def without_range(self) -> "Type":
        return replace(self, field=self.field.replace(range=None)) if self.field and self.range else self

    @property
    def stored_shape(self) -> Shape:
        """The engine keeps channels last. Channels first is only how a value is handed out."""
        shape = self.shape
        return (*shape[:-3], *shape[-2:], shape[-3]) if self.channels_first else shape

    @property
    def padding(self) -> Any:
        """What a batch holds where a value has ended, and for a mask what a move brings into the frame."""
        return (self.field or fields.Value()).padding(self.dtype)

    def as_field(self, field: Field) -> "Type":
        """The type of these numbers as `field`, or a TraceError if they cannot be that."""
        shape = self.shape
        if field.shape is not None:
            if not shapes_agree(shape, field.shape):
                raise TraceError(f"the shape is {shape}, but it is declared as {field.shape}")
            shape = _filled_in(shape, field.shape)
        if field.dtype not in (None, self.dtype) and self.dtype != "object":
            raise TraceError(f"the dtype is {self.dtype}, but it is declared as {field.dtype}")
        if expected := field.expected(self.dtype, shape):
            raise TraceError(f"{type(field).__name__} must be {expected}, not {Type(self.dtype, shape)}")
        if isinstance(field, fields.Points) and len(shape) == len(field.usual[1]):
            shape = _filled_in(shape, field.usual[1])
        return replace(self, shape=shape, field=field.replace(dtype=None, shape=None))

    def with_size(self, height: int | None, width: int | None) -> "Type":
        if not self.is_pixels:
            return self
        axis = self.height_axis
        return replace(self, shape=(*self.shape[:axis], height, width, *self.shape[axis + 2 :]))

    def __str__(self) -> str:
        if self.is_number:
            return self.dtype.removesuffix("64")
        shape = ",".join("?" if n is None else str(n) for n in self.shape)
        kind = "" if self.field is None else f"{type(self.field).__name__} "
        return f"{kind}{self.dtype}[{shape}]"


BOOL, INT, FLOAT = (Type(dtype) for dtype in NUMBER_DTYPES)


def _filled_in(shape: Shape, known: Shape) -> Shape:
    return tuple(b if a is None else a for a, b in zip(shape, known, strict=True))


def unify(first: Type, second: Type) -> Type:
    """The type of a value that is `first` on some samples and `second` on others."""
    if first == second:
        return first
    if first.is_number and second.is_number:
        return Type(max(first.dtype, second.dtype, key=NUMBER_DTYPES.index))
    same_channels = not (first.is_pixels and second.is_pixels) or first.channels == second.channels
    if len(first.shape) == len(second.shape) and same_channels:
        shape = tuple(a if a == b else None for a, b in zip(first.shape, second.shape, strict=True))
        # Colour steps are refused if any sample may have been standardized.
        shared = {"shape": shape, "standardized": first.standardized or second.standardized}
        if (joined := replace(first, **shared)) == replace(second, **shared):  # type: ignore[arg-type]
            return joined
    left, right = (str(first), str(second)) if str(first) != str(second) else (repr(first), repr(second))
    raise TraceError(f"a value is {left} on one path and {right} on another")
