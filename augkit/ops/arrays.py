"""Making arrays, changing their shape and dtype, and saying what they are."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from augkit import limits
from augkit.errors import DataError, TraceError
from augkit.fields import Field
from augkit.fields.forms import form_of
from augkit.graph.builtins.arrays import (
    agreed_size,
    cast_p,
    checked_axis,
    declare_p,
    joined_sizes,
    recoloured,
    reduce_p,
    reshape_p,
    stack_p,
)
from augkit.graph.builtins.control import need_numbers, static_int
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import Type
from augkit.ops.dispatch import apply, type_of
from augkit.ops.samples import as_field_value, frame_of, typed_items


def cast(x: Any, dtype: DTypeLike) -> Any:
    """The same values in another dtype, without rescaling.

    Casting to integers saturates. Pixels are rounded, and anything else is cut towards zero.
    """
    return apply(cast_p, x, dtype=np.dtype(dtype).name)


def reshape(x: Any, shape: Any) -> Any:
    """The same numbers in another shape, as raw numbers. One size may be -1."""
    return apply(reshape_p, x, *(shape if isinstance(shape, Sequence) else [shape]))


def mean(x: Any, axis: int | tuple[int, ...] | None = None) -> Any:
    """The mean of all elements, or along some axes."""
    return apply(reduce_p, x, how="mean", axis=tuple(axis) if isinstance(axis, Sequence) else axis)


def stack(values: Sequence[Any], axis: int = 0) -> Any:
    """Join values of one shape along a new axis. Images stacked along axis 0 stay images."""
    if axis == 0 and all(type_of(x).is_image and len(x.shape) == 2 for x in values):
        values = [x[..., None] for x in values]
    return apply(stack_p, *values, axis=axis)


@primitive("concatenate")
def concatenate_p(*args: Node, axis: int) -> Type:
    dtype, columns = joined_sizes(args)
    first, axis = args[0].type, checked_axis(axis, len(columns))
    total = None if None in columns[axis] else sum(n or 0 for n in columns[axis])
    shape = tuple(total if a == axis else agreed_size(column) for a, column in enumerate(columns))
    if first.is_per_object and axis == 0:
        if any(arg.type.field not in (None, first.field) for arg in args):
            raise TraceError(f"{first.field} can be joined only to values of the same field")
        return replace(first, dtype=dtype, shape=shape)
    if first.is_pixels and not first.height_axis and axis == 2 and total and dtype == first.dtype:
        return recoloured(first, shape)
    return Type(dtype, shape)


@concatenate_p.computes
def _(node: Node, *values: np.ndarray, axis: int) -> np.ndarray:
    return np.concatenate(values, axis)


def concatenate(values: Sequence[Any], axis: int = 0) -> Any:
    """Join values along an axis. Per-object values joined along axis 0 keep the first's field and frame."""
    return apply(concatenate_p, *values, axis=axis)


def checked_shape(sizes: tuple[float, ...]) -> list[int]:
    if not (min(sizes, default=0) >= 0 and math.prod(sizes) <= limits.max_pixels()):
        raise DataError(f"an array cannot have the shape {sizes}: it is negative, or past the pixel limit.")
    return [int(n) for n in sizes]


@primitive("arange")
def arange_p(count: Node) -> Type:
    need_numbers(count)
    return Type("int64", (static_int(count),))


@arange_p.computes
def _(node: Node, count: int) -> np.ndarray:
    return np.arange(*checked_shape((count,)))


def arange(count: Any) -> Any:
    """The integers from 0 up to, but not including, `count`."""
    return apply(arange_p, count)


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
    return apply(declare_p, x, *_frame_arguments(frame), field=field)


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
