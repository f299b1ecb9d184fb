"""The kind that gives any other kind an axis of time."""

from augkit.errors import ConfigError
from augkit.fields.arguments import Shape
from augkit.fields.base import Field
from augkit.fields.grids import Image


class Frames(Field):
    """A value of `field` for each frame of a clip, or for each slice of a scan. The default is `Image()`.

    It is an array with the frames along its first axis, or a list with an item for each frame. Images may
    also be a video file, as a path or as bytes. Steps see one frame, as a value of `field`.
    """

    def __init__(self, field: Field | None = None, *, dtype: None = None, shape: None = None) -> None:
        field = Image() if field is None else field
        if not isinstance(field, Field) or isinstance(field, Frames):
            raise ConfigError(f"Frames takes the field of one frame, such as ak.Mask(), not {field!r}.")
        if dtype is not None or shape is not None:
            raise ConfigError(
                "declare the dtype and the shape of one frame, as in ak.Frames(ak.Image(dtype='uint8'))."
            )
        self.field = field
        super().__init__()

    def expected(self, dtype: str, shape: Shape) -> str | None:
        return self.field.expected(dtype, shape[1:]) if shape else "an array with a row per frame"

    def padding(self, dtype: str) -> object:
        return self.field.padding(dtype)


def of_one_frame(field: Field) -> Field:
    """The field as steps see it."""
    return field.field if isinstance(field, Frames) else field
