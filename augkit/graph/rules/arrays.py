"""Ops on arrays, with NumPy's meaning. A result keeps its field where it is still that kind of thing."""

import math
from dataclasses import replace

import numpy as np

from augkit import fields
from augkit.errors import TraceError
from augkit.fields.grids import IMAGE_DTYPES
from augkit.graph.nodes import Node, primitive
from augkit.graph.rules.control import need_numbers, static_int
from augkit.graph.rules.numbers import broadcast, common_dtype, operand_type
from augkit.graph.types import BOOL, FLOAT, INT, Type

REDUCTIONS = ("mean", "std", "sum", "min", "max", "any", "all", "argmax")
WHOLE = (None, None, None)  # the pattern of `:`


def _axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise TraceError(f"there is no axis {axis} in a value with {rank} axes")
    return axis % rank


def _raw(dtype: str, shape: fields.Shape) -> Type:
    result = Type(dtype, shape)
    return result.as_number if result.is_scalar else result


@primitive("dim")
def _dim(x: Node, *, axis: int) -> Type:
    _axis(axis, len(x.type.shape))
    return INT


@primitive("cast")
def _cast(x: Node, *, dtype: str) -> Type:
    if np.dtype(dtype).kind not in "biuf" or x.type.dtype == "object":
        raise TraceError(f"{x.type} cannot be cast to {dtype}")
    if x.type.is_image and dtype not in IMAGE_DTYPES:
        return Type(dtype, x.type.shape)
    return replace(x.type, dtype=dtype)


@primitive("reshape")
def _reshape(x: Node, *sizes: Node) -> Type:
    need_numbers(*sizes)
    shape = [static_int(size) for size in sizes]
    if None not in x.type.shape and None not in shape:
        try:
            shape = list(np.broadcast_to(0, x.type.shape).reshape(shape).shape)  # type: ignore[arg-type]
        except ValueError:
            raise TraceError(f"{x.type} cannot be reshaped to {tuple(shape)}") from None
    return Type(x.type.dtype, tuple(None if n == -1 else n for n in shape))


@primitive("reduce")
def _reduce(x: Node, *, how: str, axis: int | tuple[int, ...] | None) -> Type:
    if how not in REDUCTIONS or x.type.dtype == "object":
        raise TraceError(f"{x.type} has no {how}")
    rank = len(x.type.shape)
    axes = range(rank) if axis is None else [_axis(int(a), rank) for a in np.atleast_1d(axis)]
    is_float = x.type.dtype.startswith("float")
    real = x.type.dtype if is_float else FLOAT.dtype
    dtypes = {"mean": real, "std": real, "sum": real if is_float else INT.dtype, "argmax": INT.dtype}
    dtype = BOOL.dtype if how in ("any", "all") else dtypes.get(how, x.type.dtype)
    result = _raw(dtype, tuple(n for a, n in enumerate(x.type.shape) if a not in axes))
    if isinstance(x.type.field, fields.Masks) and list(axes) == [0] and how in ("any", "max", "sum"):
        return replace(result, field=fields.Mask())
    return result


@primitive("arange")
def _arange(count: Node) -> Type:
    need_numbers(count)
    return Type("int64", (static_int(count),))


@primitive("argsort")
def _argsort(x: Node) -> Type:
    if len(x.type.shape) != 1:
        raise TraceError(f"argsort takes a vector, not {x.type}")
    return Type("int64", x.type.shape)


def _agreed(sizes: tuple[int | None, ...]) -> int | None:
    known = set(sizes) - {None}
    if len(known) > 1:
        raise TraceError(f"the values differ in size: {' and '.join(map(str, sorted(map(str, known))))}")
    return next(iter(known), None)


def _joined(args: tuple[Node, ...]) -> tuple[str, list[tuple[int | None, ...]]]:
    types = [operand_type(arg) for arg in args]
    if len({len(t.shape) for t in types}) != 1:
        raise TraceError("only values with the same number of axes can be joined, and at least one")
    return common_dtype(*types), list(zip(*(t.shape for t in types), strict=True))


@primitive("stack")
def _stack(*args: Node, axis: int) -> Type:
    dtype, columns = _joined(args)
    shape = [_agreed(column) for column in columns]
    first, axis = args[0].type, _axis(axis, len(shape) + 1)
    shape.insert(axis, len(args))
    views = first.is_image and axis == 0 and len(shape) == 4
    channels = first.is_pixels and axis == 2 and len(shape) == 3
    if (views or channels) and dtype == first.dtype:
        return _recoloured(first, tuple(shape))
    return Type(dtype, tuple(shape))


@primitive("concatenate")
def _concatenate(*args: Node, axis: int) -> Type:
    dtype, columns = _joined(args)
    first, axis = args[0].type, _axis(axis, len(columns))
    total = None if None in columns[axis] else sum(n or 0 for n in columns[axis])
    shape = tuple(total if a == axis else _agreed(column) for a, column in enumerate(columns))
    if first.is_per_object and axis == 0:
        if any(arg.type.field not in (None, first.field) for arg in args):
            raise TraceError(f"{first.field} can be joined only to values of the same field")
        return replace(first, dtype=dtype, shape=shape)
    if first.is_pixels and not first.height_axis and axis == 2 and total and dtype == first.dtype:
        return _recoloured(first, shape)
    return Type(dtype, shape)


def _recoloured(pixels: Type, shape: fields.Shape) -> Type:
    """An image that gains or loses channels is no longer gray, or no longer has alpha."""
    result = replace(pixels, shape=shape)
    if isinstance(pixels.field, fields.Image) and result.channels != pixels.channels:
        order = "bgr" if pixels.field.color == "bgr" else "rgb"
        # Two channels that are "unchanged" would be gray and alpha.
        colors = {1: "gray", 2: order, 3: order, 4: "rgba" if order == "rgb" else order}
        color = colors.get(result.channels, "unchanged")
        return replace(result, field=pixels.field.replace(color=color))
    return result


@primitive("index")
def _index(x: Node, *keys: Node, pattern: tuple[object, ...]) -> Type:
    """`pattern` is described in `Operators.__getitem__`."""
    parts = index_parts(x.type, keys, pattern)
    axes: list[tuple[int | None, int | None]] = []  # for each axis of the result: its size, and its source
    picks: list[tuple[int, int, Type]] = []  # integers and arrays: place in the result, source axis, type
    source = 0
    for part in parts:
        if part == "new":
            axes.append((1, None))
        elif isinstance(part, Node):
            _check_key(part, x.type.shape[source])
            picks.append((len(axes), source, part.type))
            source += _consumed(part)
        else:
            size = x.type.shape[source]
            known = size is not None and "at" not in part
            axes.append((len(range(*slice(*part).indices(size or 0))) if known else None, source))
            source += 1
    if any(key.shape for _, _, key in picks):
        shape = broadcast(*((None,) if key.dtype == "bool" else key.shape for _, _, key in picks))
        place = picks[0][0] if len({place for place, _, _ in picks}) == 1 else 0
        rows = picks[0][1] if len(picks) == 1 and len(picks[0][2].shape) == 1 else None
        axes[place:place] = [(size, rows) for size in shape]
    untouched = all(part == WHOLE for part in parts[1:])
    sliced = {source for _, source in axes} - {source for _, source, _ in picks}
    return _indexed(x.type, tuple(size for size, _ in axes), [s for _, s in axes], sliced, untouched)


def _consumed(key: Node) -> int:
    return len(key.type.shape) if key.type.dtype == "bool" else 1


def _check_key(key: Node, size: int | None) -> None:
    if np.dtype(key.type.dtype).kind not in "biu" or key.type == BOOL:
        raise TraceError(f"an index must be integers or an array of booleans, not {key.type}")
    if size is not None and (at := static_int(key)) is not None and not -size <= at < size:
        raise TraceError(f"index {at} is out of range for an axis of size {size}")


def index_parts(x: Type, keys: tuple[Node, ...], pattern: tuple[object, ...]) -> list:
    """One part per axis: "new", a key node, or a slice's bounds."""
    remaining, parts = iter(keys), []
    for part in pattern:
        if isinstance(part, tuple):
            need_numbers(*(next(remaining) for bound in part if bound == "at"))
        parts.append(next(remaining) if part == "at" else part)
    used = sum(_consumed(p) if isinstance(p, Node) else isinstance(p, tuple) for p in parts)
    if used > len(x.shape) or parts.count("...") > 1:
        raise TraceError(f"too many indices for {x}")
    place = parts.index("...") if "..." in parts else len(parts)
    parts[place : place + 1] = [WHOLE] * (len(x.shape) - used)
    return parts


def _indexed(x: Type, shape: fields.Shape, sources: list[int | None], sliced: set, untouched: bool) -> Type:
    if x.is_pixels:
        plane = [x.height_axis, x.height_axis + 1]
        if not sliced.issuperset(plane):
            return _raw(x.dtype, shape)
        if x.has_planes:
            if sources == list(range(len(x.shape))) and shape[3:] == x.shape[3:]:
                return replace(x, shape=shape)
            is_one_mask = isinstance(x.field, fields.Masks) and sources == [1, 2]
            return replace(x, shape=shape, field=fields.Mask() if is_one_mask else None)
        if x.is_stack and sources == [1, 2, 3] and untouched:
            return replace(x, shape=shape)
        if x.channels_first and not x.is_stack and sources == [0, 1, 2] and shape[0]:
            return _recoloured(x, shape)
        if not x.height_axis and sources[:2] == plane and len(shape) <= 3 and None not in shape[2:]:
            return _recoloured(x, shape) if math.prod(n or 0 for n in shape[2:]) else Type(x.dtype, shape)
    elif x.is_per_object and sources[:1] == [0] and (untouched or isinstance(x.field, fields.PerObject)):
        return replace(x, shape=shape)
    return _raw(x.dtype, shape)
