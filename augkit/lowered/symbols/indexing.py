"""NumPy's indexing."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from augkit.graph.builtins.numbers import broadcast
from augkit.lowered.symbols.shapes import broadcast_to, expand_dims, from_numbers, transpose, vector
from augkit.lowered.symbols.symbol import Symbol, Unsupported, dims_of, implements, tape_of
from augkit.reference import portable
from augkit.reference.portable import arange, is_known

END = 2**31 - 1  # a slice's bound beyond any axis


@implements(portable.take)
def take(x: Any, indices: Any, axis: int) -> Symbol:
    tape = tape_of(x, indices)
    x, indices = tape.lift(x), tape.lift(indices, np.int64)
    axis = normalize_axis_index(axis, x.ndim)
    dims = (*x.dims[:axis], *indices.dims, *x.dims[axis + 1 :])
    return tape.emit("take", [x, indices], x.dtype, dims, axis=axis)


@implements(np.flatnonzero)
def flatnonzero(x: Symbol) -> Symbol:
    return x.tape.emit(
        "nonzero", [x.astype(bool) if x.ndim == 1 else x.astype(bool).ravel()], np.int64, (None,)
    )


@implements(np.ndarray.__getitem__)
def index(x: Symbol, key: Any) -> Any:
    key = key if isinstance(key, tuple) else (key,)
    if x.parts is not None and is_known(key, _bounds(key)):
        found = x.parts[key]
        return from_numbers(found.tolist(), x.dtype) if isinstance(found, np.ndarray) else found
    parts = _one_for_each_axis(x, key)
    axes = [part for part in parts if part is not None]
    x = _sliced(x, [part if isinstance(part, slice) else slice(None) for part in axes])
    for axis in [axis for axis, part in enumerate(parts) if part is None]:
        x = expand_dims(x, axis)
    picks = {
        axis: _from_the_start(part, x, axis)
        for axis, part in enumerate(parts)
        if part is not None and not isinstance(part, slice)
    }
    if not any(map(dims_of, picks.values())) or len(picks) == 1:
        for axis in reversed(picks):
            x = take(x, picks[axis], axis)
        return x
    return _picked(x, picks)


def _bounds(key: tuple[Any, ...]) -> list[Any]:
    return [[part.start, part.stop, part.step] for part in key if isinstance(part, slice)]


def _one_for_each_axis(x: Symbol, key: tuple[Any, ...]) -> list[Any]:
    """Slices, integers and None. Booleans become the places of those that are true."""
    parts: list[Any] = []
    for part in key:
        part = np.asarray(part) if isinstance(part, list) else part
        if getattr(part, "dtype", None) != np.dtype(bool):
            parts.append(part)
            continue
        places, sizes = np.flatnonzero(part), part.shape
        parts += [places // math.prod(sizes[axis + 1 :]) % sizes[axis] for axis in range(1, part.ndim)]
        parts.insert(len(parts) - part.ndim + 1, places // math.prod(sizes[1:]))
    place = next((place for place, part in enumerate(parts) if part is Ellipsis), len(parts))
    used = sum(part is not None and part is not Ellipsis for part in parts)
    parts[place : place + 1] = [slice(None)] * (x.ndim - used)
    return parts


def _sliced(x: Symbol, slices: list[slice]) -> Symbol:
    if not is_known([one.step for one in slices]):
        raise Unsupported("a slice's step must be the same for every sample")
    dims, starts, stops, steps = [], [], [], []
    mirrored: list[int] = []
    for axis, (one, size) in enumerate(zip(slices, x.dims, strict=True)):
        is_fixed = is_known(one.start, one.stop)
        if one.start is None and one.stop is None and one.step == -1:
            one, mirrored = slice(None), [*mirrored, axis]
        elif is_fixed and size is not None and range(size)[one] == range(size):
            one = slice(None)
        dims.append(len(range(size)[one]) if is_fixed and size is not None else None)
        steps.append(int(one.step or 1))
        starts.append((0 if steps[-1] > 0 else END) if one.start is None else one.start)
        stops.append((END if steps[-1] > 0 else -END) if one.stop is None else one.stop)
    if not is_known(starts, stops) or (set(starts), set(stops), set(steps)) != ({0}, {END}, {1}):
        bounds = [vector(x.tape, starts), vector(x.tape, stops)]
        x = x.tape.emit("slice", [x, *bounds], x.dtype, tuple(dims), steps=tuple(steps))
    return x.tape.emit("reverse", [x], x.dtype, x.dims, axes=tuple(mirrored)) if mirrored else x


def _from_the_start(indices: Any, x: Symbol, axis: int) -> Any:
    if is_known(indices) and not np.any(np.less(indices, 0)):
        return indices
    indices = x.tape.lift(indices, np.int64)
    return np.where(indices < 0, indices + x.shape[axis], indices)


def _picked(x: Symbol, picks: dict[int, Any]) -> Symbol:
    """Several arrays of indices. Their axes stay in place if they are neighbours, and else come first."""
    indices = [x.tape.lift(one, np.int64) for one in picks.values()]
    zeros = sum(one * 0 for one in indices)
    places = np.stack([one + zeros for one in indices], -1)
    others, first = [axis for axis in range(x.ndim) if axis not in picks], min(picks)
    common = broadcast(*(one.dims for one in indices))
    dims = (*common, *(x.dims[axis] for axis in others))
    result = x.tape.emit("pick", [transpose(x, [*picks, *others]), places], x.dtype, dims)
    if max(picks) - first >= len(picks):
        return result
    order, rank = list(range(result.ndim)), len(common)
    return transpose(result, [*order[rank : rank + first], *order[:rank], *order[rank + first :]])


@implements(portable.assigned)
def _assigned(x: Any, key: tuple[Any, ...], new: Any) -> Symbol:
    tape = tape_of(x, key, new)
    x = tape.lift(x)
    places = tape.lift(arange(x.size)).reshape(x.shape)[key]
    values = broadcast_to(tape.lift(new, x.dtype), places.shape)
    return tape.emit("scatter", [x.ravel(), places.ravel(), values.ravel()], x.dtype, (None,)).reshape(
        x.shape
    )
