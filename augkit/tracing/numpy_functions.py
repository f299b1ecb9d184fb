"""NumPy's functions that rearrange arrays, as ops. Graph mode and eager mode share them.

They give NumPy's numbers, and note how pixels have moved, so an annotation that is left behind is an error.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import TraceError
from augkit.graph.builtins.arrays import checked_axis, stack_p
from augkit.graph.primitive import PRIMITIVES

Array = Any  # a traced value or an eager array, or a plain array among those
Axes = int | Sequence[int]


def as_ops(
    handle: Array, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    """What NumPy's `function` gives, or NotImplemented for another function or an option that we lack."""
    ours = _FUNCTIONS.get(function)
    if ours is None:
        return NotImplemented
    try:
        inspect.signature(ours).bind(handle, *args, **kwargs)
    except TypeError:
        return NotImplemented
    return ours(handle, *args, **kwargs)


def _op(handle: Array, name: str, *args: Any, **attrs: Any) -> Array:
    """An op by the name that saved pipelines know it by. `augkit.ops` defines it, and imports this module."""
    return handle._apply(PRIMITIVES[name], *args, **attrs)


def _axes(axes: Axes, rank: int) -> list[int]:
    return [checked_axis(int(axis), rank) for axis in np.atleast_1d(axes)]


def transposed(x: Array, axes: Sequence[int] | None = None) -> Array:
    rank, kind = x.ndim, x._type()
    unchanged = list(range(rank))
    order = unchanged[::-1] if axes is None else _axes(axes, rank)
    if sorted(order) != unchanged:
        raise TraceError(f"the axes {tuple(order)} are no order of those of {kind}")
    if order == unchanged:
        return x[...] if rank else x
    # Other fields may change their values when they turn, which NumPy would not.
    is_plain = isinstance(kind.field, fields.Image | fields.Mask | fields.Masks) and not kind.is_stack
    if is_plain and order == _swapped(rank, kind.height_axis, kind.height_axis + 1):
        result = _op(x, "transpose", x)
    elif kind.is_image and not kind.height_axis and order == [2, 0, 1]:
        result = _op(x, "channels_first", x)
    elif kind.is_image and kind.channels_first and order == [1, 2, 0]:
        result = x._apply(stack_p, *x, axis=2)
    else:
        ranges = [_op(x, "arange", size) for size in x.shape]
        result = x[tuple(ranges[axis][(..., *[None] * (rank - 1 - order.index(axis)))] for axis in unchanged)]
    if hasattr(result, "_is_view"):  # outside a step, results are plain
        result._is_view = True
    return result


def _swapped(rank: int, first: int, second: int) -> list[int]:
    order = list(range(rank))
    order[first], order[second] = second, first
    return order


def _swapaxes(x: Array, a: Array, axis1: int, axis2: int) -> Array:
    return transposed(x, _swapped(x.ndim, *_axes((axis1, axis2), x.ndim)))


def _flip(x: Array, m: Array, axis: Axes | None = None) -> Array:
    flipped = range(x.ndim) if axis is None else _axes(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if a in flipped else None) for a in range(x.ndim))]


def _rot90(x: Array, m: Array, k: Any = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """Always a swap and then a flip, so that unlike turns never look alike to the check of alignment."""
    first, second = _axes(axes, x.ndim)
    if first == second:
        raise TraceError("rot90 needs two different axes")
    turns = int(k % 4)
    if turns % 2 == 0:
        return _flip(x, x, (first, second) if turns else ())
    swapped = transposed(x, _swapped(x.ndim, first, second))
    return _flip(swapped, swapped, first if turns == 1 else second)


def _concatenate(handle: Array, arrays: Sequence[Array], axis: int | None = 0) -> Array:
    values = [value if hasattr(value, "shape") else np.array(value) for value in arrays]
    if axis is None:
        values, axis = [value.reshape(-1) for value in values], 0
    return _op(handle, "concatenate", *values, axis=axis)


def _hstack(handle: Array, tup: Sequence[Array]) -> Array:
    return _concatenate(handle, _with_rank(tup, 1), 1 if np.ndim(tup[0]) > 1 else 0)


def _vstack(handle: Array, tup: Sequence[Array]) -> Array:
    return _concatenate(handle, _with_rank(tup, 2), 0)


def _with_rank(values: Sequence[Array], rank: int) -> list[Array]:
    arrays = [value if hasattr(value, "shape") else np.array(value) for value in values]
    return [x if x.ndim >= rank else x.reshape(*[1] * (rank - x.ndim), *x.shape) for x in arrays]


# Each takes the value that NumPy has asked, and then NumPy's own parameters under their names.
_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.flip: _flip,
    np.flipud: lambda x, m: _flip(x, m, 0),
    np.fliplr: lambda x, m: _flip(x, m, 1),
    np.rot90: _rot90,
    np.transpose: lambda x, a, axes=None: transposed(x, axes),
    np.swapaxes: _swapaxes,
    np.concatenate: _concatenate,
    np.hstack: _hstack,
    np.vstack: _vstack,
}
