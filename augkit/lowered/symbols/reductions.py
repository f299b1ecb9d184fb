"""NumPy's functions that sum up, count and sort."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from augkit.lowered.symbols.indexing import flatnonzero, take
from augkit.lowered.symbols.symbol import FUNCTIONS, Symbol, Unsupported, implements, tape_of

Axes = int | Sequence[int] | None


def _axes(x: Symbol, axis: Axes) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def _reduced(op: str, x: Symbol, axis: Axes = None, *, keepdims: bool = False) -> Symbol:
    if not (axes := _axes(x, axis)):
        return x
    if x.dtype == bool and op in ("min", "max"):
        op = "all" if op == "min" else "any"
    dims = [1 if a in axes else size for a, size in enumerate(x.dims) if keepdims or a not in axes]
    return x.tape.emit(op, [x], x.dtype, tuple(dims), axes=axes, keepdims=keepdims)


def _extreme(op: str, x: Symbol, axis: Axes = None, *, initial: Any = None, keepdims: bool = False) -> Any:
    """With `initial`, only of a whole array."""
    if initial is not None:
        if axis is not None:
            raise Unsupported(f"it has no counterpart of this use of NumPy's {op}")
        x = x.tape.lift(np.concatenate([x.ravel(), np.array([initial], x.dtype)]))
    return _reduced(op, x, axis, keepdims=keepdims)


@implements(np.sum)
def _sum(x: Symbol, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Symbol:
    """In float64, since a target need not add in pairs as NumPy does."""
    is_float = np.dtype(dtype or x.dtype).kind == "f"
    total = _reduced("sum", x.astype(np.float64 if is_float else np.int64), axis, keepdims=keepdims)
    return total.astype(dtype or x.dtype) if is_float else total


@implements(np.mean)
def _mean(x: Symbol, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Any:
    return _sum(x, axis, dtype, keepdims=keepdims) / math.prod(x.shape[a] for a in _axes(x, axis))


@implements(np.std)
def _std(x: Symbol, axis: Axes = None, dtype: DTypeLike | None = None) -> Any:
    x = x.astype(dtype or x.dtype)
    return np.sqrt(_mean((x - _mean(x, axis, keepdims=True)) ** 2, axis))


@implements(np.argmax)
def _argmax(x: Symbol, axis: int | None = None) -> Symbol:
    x, axis = (x.ravel(), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))
    dims = (*x.dims[:axis], *x.dims[axis + 1 :])
    return x.tape.emit("argmax", [x.astype(np.int32) if x.dtype == bool else x], np.int64, dims, axis=axis)


@implements(np.cumsum)
def _cumsum(x: Symbol, axis: int | None = None) -> Symbol:
    x, axis = (x.ravel(), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))
    x = x if x.dtype.kind == "f" else x.astype(np.int64)
    return x.tape.emit("cumsum", [x], x.dtype, x.dims, axis=axis)


@implements(np.argsort)
def _argsort(x: Symbol, kind: str = "stable") -> Symbol:
    return x.tape.emit("argsort", [x], np.int64, x.dims)


@implements(np.bincount)
def _bincount(x: Symbol, *, minlength: int) -> Symbol:
    """No value reaches `minlength`."""
    return x.tape.emit("bincount", [x.astype(np.int32)], np.int64, (minlength,), bins=minlength)


@implements(np.unique)
def _unique(x: Symbol, *, return_counts: bool) -> tuple[Any, Any]:
    if x.dtype in (bool, np.uint8):
        counts = _bincount(x.ravel(), minlength=256)
        return flatnonzero(counts), take(counts, flatnonzero(counts), 0)
    values = take(x.ravel(), _argsort(x.ravel()), 0)
    ends = np.flatnonzero(np.concatenate([values[1:] != values[:-1], [True]]))
    return take(values, ends, 0), np.diff(np.concatenate([[-1], ends]))


@implements(np.isin)
def _isin(x: Any, among: Any) -> Any:
    tape = tape_of(x, among)
    return (tape.lift(x)[..., None] == tape.lift(among).ravel()).any(-1)


FUNCTIONS.update(
    {
        np.min: partial(_extreme, "min"),
        np.max: partial(_extreme, "max"),
        np.prod: partial(_reduced, "prod"),
        np.any: lambda x, axis=None: _reduced("any", x.astype(bool), axis),
        np.all: lambda x, axis=None: _reduced("all", x.astype(bool), axis),
        np.ptp: lambda x, axis=None: x.max(axis) - x.min(axis),
        np.count_nonzero: lambda x: x.astype(bool).sum(),
        np.nansum: lambda x: np.where(np.isnan(x), 0, x).sum(),
        np.nanmin: lambda x, axis=None: np.where(np.isnan(x), np.inf, x).min(axis),
        np.nanmax: lambda x, axis=None: np.where(np.isnan(x), -np.inf, x).max(axis),
    }
)
