"""Ops on arrays, with NumPy's meaning. A result keeps its field where it is still that kind of thing."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import TraceError
from augkit.fields import Field
from augkit.fields.grids import IMAGE_DTYPES
from augkit.graph.builtins.control import need_numbers, static_int
from augkit.graph.builtins.numbers import common_dtype, operand_type, saturated
from augkit.graph.lowering import Call, Lowerer
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import BOOL, FLOAT, INT, PEAKS, Type
from augkit.plan import kernels
from augkit.plan.instructions import Op
from augkit.plan.kernels import Effect

REDUCTIONS = ("mean", "std", "sum", "min", "max", "any", "all", "argmax")


def checked_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise TraceError(f"there is no axis {axis} in a value with {rank} axes")
    return axis % rank


def raw_type(dtype: str, shape: fields.Shape) -> Type:
    result = Type(dtype, shape)
    return result.as_number if result.is_scalar else result


def _unless_number(program: Lowerer, node: Node) -> int:
    """The lowering of an op that leaves a single number as it is."""
    is_same = node.type.is_scalar and node.args[0].type.is_scalar
    return program.value(node.args[0]) if is_same else program.python(node)


@primitive("dim")
def dim_p(x: Node, *, axis: int) -> Type:
    checked_axis(axis, len(x.type.shape))
    return INT


@dim_p.computes
def _(node: Node, x: np.ndarray, *, axis: int) -> int:
    return x.shape[axis]


@dim_p.lowers
def _(program: Lowerer, node: Node) -> int:
    """The planner knows the sizes of pixels and the number of rows, without the array."""
    kind = node.args[0].type
    known = {} if kind.channels_first else {0: Op.COUNT}
    if kind.is_pixels and not kind.is_stack:
        known |= {kind.height_axis: Op.HEIGHT, kind.height_axis + 1: Op.WIDTH}
    op = known.get(node.attrs["axis"] % len(kind.shape))
    return program.python(node) if op is None else program.emit(node, op, program.values(node.args))


@primitive("cast")
def cast_p(x: Node, *, dtype: str) -> Type:
    if np.dtype(dtype).kind not in "biuf" or x.type.dtype == "object":
        raise TraceError(f"{x.type} cannot be cast to {dtype}")
    kind = x.type.without_range() if dtype in PEAKS else x.type
    if isinstance(kind.field, fields.Image) and dtype not in kind.field.dtypes:
        return Type(dtype, kind.shape)
    return replace(kind, dtype=dtype)


@cast_p.computes
def _(node: Node, x: Any, *, dtype: str) -> np.ndarray:
    return saturated(x, node.type)


@cast_p.lowers_to_kernels
def rounding(image: Type, *, dtype: str) -> list[Effect]:
    """What storing would do, for the ops that may follow in the same pass."""
    loses_nothing = dtype not in PEAKS or PEAKS[dtype] >= PEAKS.get(image.dtype, math.inf)
    return [] if loses_nothing else [replace(kernels.ROUND(), peak=PEAKS[dtype])]


@cast_p.lowers
def _(program: Lowerer, node: Node) -> int:
    before, index, dtype = node.args[0].type, program.value(node.args[0]), np.dtype(node.type.dtype)
    if node.type == before or (before.is_scalar and dtype.kind == "f"):
        return index
    if before.is_signed and node.type.is_image and not before.is_stack:
        return program.as_floats(node)
    if not before.is_scalar:
        for_kernels = all(kind.is_continuous and kind.dtype in IMAGE_DTYPES for kind in (before, node.type))
        return program.kernels(node) if for_kernels else program.python(node)
    if dtype.kind == "b":
        return program.emit(node, Op.TRUTH, [index])
    index = program.emit(node, Op.MAXIMUM, [index, program.constant(np.iinfo(dtype).min)])
    index = program.emit(node, Op.MINIMUM, [index, program.constant(np.iinfo(dtype).max)])
    return program.emit(node, Op.TRUNC, [index])


@primitive("reshape")
def reshape_p(x: Node, *sizes: Node) -> Type:
    need_numbers(*sizes)
    shape = [static_int(size) for size in sizes]
    if None not in x.type.shape and None not in shape:
        try:
            shape = list(np.broadcast_to(0, x.type.shape).reshape(shape).shape)  # type: ignore[arg-type]
        except ValueError:
            raise TraceError(f"{x.type} cannot be reshaped to {tuple(shape)}") from None
    return Type(x.type.dtype, tuple(None if n == -1 else n for n in shape))


@reshape_p.computes
def _(node: Node, x: Any, *shape: float) -> np.ndarray:
    return np.reshape(x, [int(n) for n in shape])


reshape_p.lowers(_unless_number)


@primitive("reduce")
def reduce_p(x: Node, *, how: str, axis: int | tuple[int, ...] | None) -> Type:
    if how not in REDUCTIONS or x.type.dtype == "object":
        raise TraceError(f"{x.type} has no {how}")
    rank = len(x.type.shape)
    axes = range(rank) if axis is None else [checked_axis(int(a), rank) for a in np.atleast_1d(axis)]
    is_float = x.type.dtype.startswith("float")
    real = x.type.dtype if is_float else FLOAT.dtype
    dtypes = {"mean": real, "std": real, "sum": real if is_float else INT.dtype, "argmax": INT.dtype}
    dtype = BOOL.dtype if how in ("any", "all") else dtypes.get(how, x.type.dtype)
    result = raw_type(dtype, tuple(n for a, n in enumerate(x.type.shape) if a not in axes))
    if isinstance(x.type.field, fields.Masks) and list(axes) == [0] and how in ("any", "max", "sum"):
        return replace(result, field=fields.Mask())
    return result


@reduce_p.computes
def _(node: Node, x: np.ndarray, *, how: str, axis: Any) -> Any:
    return getattr(np, how)(x, axis=axis, **({"dtype": np.float64} if how in ("mean", "std") else {}))


reduce_p.lowers(_unless_number)


def agreed_size(sizes: tuple[int | None, ...]) -> int | None:
    known = set(sizes) - {None}
    if len(known) > 1:
        raise TraceError(f"the values differ in size: {' and '.join(map(str, sorted(map(str, known))))}")
    return next(iter(known), None)


def joined_sizes(args: tuple[Node, ...]) -> tuple[str, list[tuple[int | None, ...]]]:
    types = [operand_type(arg) for arg in args]
    if len({len(t.shape) for t in types}) != 1:
        raise TraceError("only values with the same number of axes can be joined, and at least one")
    return common_dtype(*types), list(zip(*(t.shape for t in types), strict=True))


def recoloured(pixels: Type, shape: fields.Shape) -> Type:
    """An image that gains or loses channels is no longer gray, or no longer has alpha."""
    result = replace(pixels, shape=shape)
    if isinstance(pixels.field, fields.Image) and result.channels != pixels.channels:
        if pixels.field.color == "bands":
            return result
        order = "bgr" if pixels.field.color == "bgr" else "rgb"
        # Two channels that are "unchanged" would be gray and alpha.
        colors = {1: "gray", 2: order, 3: order, 4: "rgba" if order == "rgb" else order}
        color = colors.get(result.channels, "unchanged")
        return replace(result, field=pixels.field.replace(color=color))
    return result


@primitive("stack")
def stack_p(*args: Node, axis: int) -> Type:
    dtype, columns = joined_sizes(args)
    shape = [agreed_size(column) for column in columns]
    first, axis = args[0].type, checked_axis(axis, len(shape) + 1)
    shape.insert(axis, len(args))
    views = first.is_image and axis == 0 and len(shape) == 4
    channels = first.is_pixels and axis == 2 and len(shape) == 3
    if (views or channels) and dtype == first.dtype:
        return recoloured(first, tuple(shape))
    return Type(dtype, tuple(shape))


@stack_p.computes
def _(node: Node, *values: Any, axis: int) -> np.ndarray:
    return np.stack(values, axis)


@primitive("declare")
def declare_p(x: Node, *frame: Node, field: Field, own_frame: bool = False, final: str = "") -> Type:
    """`frame` is nothing, a spatial value, or a height and a width."""
    if len(frame) == 1:
        need_spatial(frame[0])
    else:
        need_numbers(*frame)
    if len(frame) > 2 or (isinstance(field, fields.Points) and not frame and not x.type.is_points):
        raise TraceError("points need a frame: pass frame=image, or frame=(height, width)")
    kept = x.type if x.type.is_image and isinstance(field, fields.Image) else Type(x.type.dtype, x.type.shape)
    return replace(kept.as_field(field), own_frame=own_frame, final=final)


@declare_p.computes
def _(node: Node, x: Any, *frame: Any, **attrs: Any) -> Any:
    return x


@declare_p.lowers
def _(program: Lowerer, node: Node) -> int:
    is_number = node.type.is_scalar and node.args[0].type.is_scalar
    return program.value(node.args[0]) if is_number else program.python(node, _place)


def _place(call: Call) -> None:
    kind, frame, values = call.node.type, call.node.args[1:], call.values(0)
    if len(frame) == 2 and kind.is_points:
        sizes = np.array([call.values(1), call.values(2)], np.float64).T
        for place in np.flatnonzero(~((sizes >= 1) & (sizes < 2**31) & (sizes % 1 == 0)).all(1)).tolist():
            raise call.error(place, "a frame's size must be whole numbers from 1")
        call.put_in_frames(values, sizes)
    else:
        call.put(values, 1 if len(frame) == 1 and kind.is_spatial else call.frame_argument())


def need_spatial(x: Node) -> None:
    if not x.type.is_spatial or x.type.is_stack:
        raise TraceError(f"{x.type} has no frame; say what it is with ak.ops.declare(x, field, frame=image)")
