"""NumPy's functions that make arrays, join them, and change their shape."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from augkit.lowered.symbols.arithmetic import common_dtype
from augkit.lowered.symbols.symbol import FUNCTIONS, Symbol, Tape, implements, static, tape_of
from augkit.reference import portable
from augkit.reference.portable import is_known


def vector(tape: Tape, sizes: Sequence[Any]) -> Symbol:
    return tape.lift(portable.array(list(sizes), np.int64))


@implements(portable.array)
def from_numbers(values: Any, dtype: DTypeLike = np.float64) -> Any:
    if is_known(values):
        return np.array(values, dtype)
    if isinstance(values, Symbol):
        return values.astype(dtype)
    tape, rows = tape_of(values), [from_numbers(row, dtype) for row in values]
    joined = _stack([tape.lift(row) for row in rows])
    parts: list[Any] = [row.parts if isinstance(row, Symbol) and row.ndim else row for row in rows]
    if all(part is not None for part in parts):
        joined.parts = np.empty(joined.shape, object)
        for place in np.ndindex(joined.parts.shape):
            part = parts[place[0]]
            joined.parts[place] = part if isinstance(part, Symbol) else part[place[1:]]
    return joined


@implements(portable.arange)
def _arange(count: Symbol) -> Symbol:
    return count.tape.emit("arange", [count.astype(np.int64)], np.int64, (None,))


@implements(np.broadcast_to)
def broadcast_to(value: Any, shape: Sequence[Any]) -> Symbol:
    tape = tape_of(value, shape)
    value = tape.lift(value)
    return tape.emit("broadcast", [value, vector(tape, shape)], value.dtype, tuple(map(static, shape)))


@implements(np.reshape)
def reshape(x: Any, shape: Sequence[Any]) -> Any:
    tape = tape_of(x, shape)
    x = tape.lift(x)
    sizes: list[Any] = list(shape) if isinstance(shape, list | tuple) else [shape]
    if -1 in (dims := list(map(static, sizes))):
        place = dims.index(-1)
        # Worked out here, since a target cannot where there are no elements.
        sizes[place] = x.size // np.maximum(math.prod(sizes[:place] + sizes[place + 1 :]), 1)
    known = tuple(map(static, sizes))
    if known == x.dims and None not in known:
        return x
    return tape.emit("reshape", [x, vector(tape, sizes)], x.dtype, known)


@implements(np.expand_dims)
def expand_dims(x: Symbol, axis: int) -> Symbol:
    axis = normalize_axis_index(axis, x.ndim + 1)
    return x.tape.emit("expand", [x], x.dtype, (*x.dims[:axis], 1, *x.dims[axis:]), axis=axis)


@implements(np.transpose)
def transpose(x: Symbol, axes: Sequence[int] | None = None) -> Symbol:
    order = normalize_axis_tuple(range(x.ndim)[::-1] if axes is None else axes, x.ndim)
    if order == tuple(range(x.ndim)):
        return x
    return x.tape.emit("transpose", [x], x.dtype, tuple(x.dims[axis] for axis in order), order=order)


@implements(np.moveaxis)
def _moveaxis(x: Symbol, source: int, destination: int) -> Symbol:
    order = list(range(x.ndim))
    order.insert(destination % x.ndim, order.pop(source))
    return transpose(x, order)


@implements(np.swapaxes)
def _swapaxes(x: Symbol, first: int, second: int) -> Symbol:
    order = list(range(x.ndim))
    order[first], order[second] = order[second], order[first]
    return transpose(x, order)


def _in_one_dtype(values: Sequence[Any]) -> list[Symbol]:
    tape = tape_of(*values)
    lifted = [x if isinstance(x, Symbol) or not isinstance(x, list | tuple) else tape.lift(x) for x in values]
    dtypes = [getattr(x, "dtype", None) for x in lifted]
    dtype = common_dtype(*lifted) if None in dtypes else np.result_type(*dtypes)
    return [tape.lift(x, dtype) for x in lifted]


def _agreed(values: Sequence[Symbol]) -> list[int | None]:
    columns = zip(*(x.dims for x in values), strict=True)
    return [next((size for size in column if size is not None), None) for column in columns]


@implements(np.stack)
def _stack(values: Sequence[Any], axis: int = 0) -> Symbol:
    parts = _in_one_dtype(values)
    dims, axis = _agreed(parts), normalize_axis_index(axis, parts[0].ndim + 1)
    dims.insert(axis, len(parts))
    return parts[0].tape.emit("stack", parts, parts[0].dtype, tuple(dims), axis=axis)


@implements(np.concatenate)
def _concatenate(values: Sequence[Any], axis: int = 0) -> Symbol:
    parts = _in_one_dtype(values)
    axis = normalize_axis_index(axis, parts[0].ndim)
    parts = [x for x in parts if x.dims[axis] != 0] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    dims, lengths = _agreed(parts), [x.dims[axis] for x in parts]
    dims[axis] = None if None in lengths else sum(length or 0 for length in lengths)
    return parts[0].tape.emit("concatenate", parts, parts[0].dtype, tuple(dims), axis=axis)


@implements(np.roll)
def _roll(x: Symbol, shift: int, axis: int) -> Symbol:
    ahead = (slice(None),) * normalize_axis_index(axis, x.ndim)
    return _concatenate([x[(*ahead, slice(-shift, None))], x[(*ahead, slice(-shift))]], axis)


@implements(np.diff)
def _diff(x: Symbol, *, axis: int = -1) -> Symbol:
    ahead = (slice(None),) * normalize_axis_index(axis, x.ndim)
    return x[(*ahead, slice(1, None))] - x[(*ahead, slice(-1))]


FUNCTIONS.update(
    {
        portable.full: lambda shape, value: broadcast_to(value, shape),
        np.zeros_like: lambda x, dtype=None: broadcast_to(x.tape.lift(0, dtype or x.dtype), x.shape),
        np.ones_like: lambda x, dtype=None: broadcast_to(x.tape.lift(1, dtype or x.dtype), x.shape),
        np.ravel: lambda x: reshape(x, [x.size]),
        np.atleast_3d: lambda x: {2: lambda: expand_dims(x, 2), 3: lambda: x}[x.ndim](),
        np.hstack: lambda values: _concatenate(values, min(np.ndim(values[0]) - 1, 1)),
        np.tile: lambda x, count: _concatenate([x] * count, -1),
        np.ndim: lambda x: x.ndim,
        np.shape: lambda x: x.shape,
    }
)
