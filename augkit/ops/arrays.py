"""Making arrays, changing their shape and dtype, and saying what they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from augkit.errors import TraceError
from augkit.fields import Field
from augkit.fields.forms import form_of
from augkit.ops.dispatch import apply, type_of
from augkit.ops.samples import as_field_value, frame_of, typed_items


def cast(x: Any, dtype: DTypeLike) -> Any:
    """The same values in another dtype, without rescaling.

    Casting to integers saturates. Pixels are rounded, and anything else is cut towards zero.
    """
    return apply("cast", x, dtype=np.dtype(dtype).name)


def reshape(x: Any, shape: Any) -> Any:
    """The same numbers in another shape, as raw numbers. One size may be -1."""
    return apply("reshape", x, *(shape if isinstance(shape, Sequence) else [shape]))


def mean(x: Any, axis: int | tuple[int, ...] | None = None) -> Any:
    """The mean of all elements, or along some axes."""
    return apply("reduce", x, how="mean", axis=tuple(axis) if isinstance(axis, Sequence) else axis)


def stack(values: Sequence[Any], axis: int = 0) -> Any:
    """Join values of one shape along a new axis. Images stacked along axis 0 stay images."""
    if axis == 0 and all(type_of(x).is_image and len(x.shape) == 2 for x in values):
        values = [x[..., None] for x in values]
    return apply("stack", *values, axis=axis)


def concatenate(values: Sequence[Any], axis: int = 0) -> Any:
    """Join values along an axis. Per-object values joined along axis 0 keep the first's field and frame."""
    return apply("concatenate", *values, axis=axis)


def arange(count: Any) -> Any:
    """The integers from 0 up to, but not including, `count`."""
    return apply("arange", count)


def declare(x: Any, field: Field, frame: Any = None) -> Any:
    """Say what `x` is. Its numbers stay as they are.

    `frame` is what points or masks lie on: an image, a sample, or `(height, width)`. Points that already
    have a frame keep it by default.
    """
    if not isinstance(field, Field):
        raise TraceError(f"declare needs a field such as ak.Keypoints(), not {field!r}")
    x = as_field_value(x, field)
    if field.dtype not in (None, type_of(x).dtype) and type_of(x).dtype != "object":
        x = cast(x, field.dtype)
    return apply("declare", x, *_frame_arguments(frame), field=field)


def _frame_arguments(frame: Any) -> list[Any]:
    if frame is None:
        return []
    if form_of(frame) in ("list", "tuple") and all(type_of(n).is_scalar for n in frame):
        if len(frame) != 2:
            raise TraceError("a frame's size is (height, width)")
        return list(frame)
    if (value := frame_of(typed_items(frame))) is None:
        raise TraceError("frame must be an image, a sample that has one, or (height, width)")
    return [value]
