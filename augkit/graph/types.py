"""What is known about a value while tracing."""

from dataclasses import dataclass, replace

from augkit import fields
from augkit.errors import TraceError
from augkit.fields import Field, Shape

NUMBER_DTYPES = ("bool", "int64", "float64")  # each promotes to the later ones
IMAGE_DTYPES = ("uint8", "uint16", "float32", "float16")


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
        return self.is_image and len(self.shape) == 4

    @property
    def is_image(self) -> bool:
        return isinstance(self.field, fields.Image)

    @property
    def is_pixels(self) -> bool:
        return isinstance(self.field, fields.PIXEL_FIELDS)

    @property
    def is_points(self) -> bool:
        return isinstance(self.field, fields.POINT_FIELDS)

    @property
    def is_spatial(self) -> bool:
        return self.is_pixels or self.is_points

    @property
    def is_per_object(self) -> bool:
        if isinstance(self.field, fields.Keypoints):
            return len(self.shape) == 3
        return self.is_points or isinstance(self.field, fields.Masks | fields.PerObject)

    @property
    def height_axis(self) -> int:
        """For pixels. The width's axis is the next one."""
        return self.is_stack + (self.channels_first or isinstance(self.field, fields.Masks))

    @property
    def size(self) -> Shape:
        """The height and width of pixels."""
        return self.shape[self.height_axis : self.height_axis + 2]

    @property
    def channels(self) -> int:
        """For pixels: how many values each has."""
        if len(self.shape) == 2 or isinstance(self.field, fields.Masks):
            return 1
        count = self.shape[-3 if self.channels_first else -1]
        assert count is not None, "the number of channels is always known"
        return count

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
