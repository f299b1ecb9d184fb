"""Arithmetic. On plain numbers it means what Python means; on arrays it works by element, as NumPy does."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from augkit import fields
from augkit.errors import TraceError
from augkit.fields import Shape
from augkit.fields.grids import IMAGE_DTYPES
from augkit.graph.builtins.control import branch
from augkit.graph.lowering import Lowerer
from augkit.graph.nodes import Node
from augkit.graph.primitive import Primitive, primitive
from augkit.graph.types import BOOL, FLOAT, INT, Type, unify
from augkit.plan.instructions import Op

# How the result's dtype follows from the arguments'.
Promotion = Literal["sum", "same", "bits", "real", "whole", "bool"]

UFUNCS: dict[Callable[..., Any], Primitive] = {}


def broadcast(*shapes: Shape) -> Shape:
    result: list[int | None] = []
    for axis in range(-max(map(len, shapes)), 0):
        sizes = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        if len(sizes - {None}) > 1:
            raise TraceError(f"the shapes {' and '.join(map(str, shapes))} do not broadcast")
        result.append(next(iter(sizes - {None} or sizes or {1})))
    return tuple(result)


def operand_type(node: Node) -> Type:
    return node.type.as_number if node.type.is_scalar else node.type


def common_dtype(*types: Type) -> str:
    """As NumPy promotes, where plain numbers give way to arrays. Pixels never become float64."""
    if any(t.dtype == "object" for t in types):
        return "object"
    operands = [np.dtype(t.dtype).type(0).item() if t.is_number else np.dtype(t.dtype) for t in types]
    dtype = np.result_type(*operands)
    if dtype.kind in "iu" and (image := next((t for t in types if t.is_image), None)):
        return image.dtype  # saturating, so that an image stays one
    return "float32" if dtype == np.float64 and any(t.is_pixels for t in types) else dtype.name


def elementwise_type(dtype: str, *types: Type) -> Type:
    """Pixels stay pixels and per-object values stay so. Coordinates become raw numbers."""
    shape = broadcast(*(t.shape for t in types))
    for t in types:
        if (t.is_pixels or isinstance(t.field, fields.PerObject)) and len(t.shape) == len(shape):
            if t.is_continuous and dtype not in (
                t.field.dtypes if isinstance(t.field, fields.Image) else IMAGE_DTYPES
            ):
                return Type(dtype, shape, None if t.height_axis else fields.Mask())
            return replace(t, dtype=dtype, shape=shape)
    return Type(dtype, shape)


def _number_type(kind: Promotion, types: list[Type]) -> Type:
    widest = unify(types[0], types[-1])
    return {"bool": BOOL, "real": FLOAT, "whole": INT, "sum": unify(widest, INT)}.get(kind, widest)


def _array_dtype(kind: Promotion, types: list[Type]) -> str:
    if kind == "bool":
        return "bool"
    if kind == "real" and all(np.dtype(t.dtype).kind != "f" for t in types if not t.is_number):
        types = [*types, FLOAT]
    dtype = common_dtype(*types)
    return "int64" if kind == "sum" and dtype == "bool" else dtype


def saturated(values: Any, kind: Type) -> Any:
    """In the type's dtype, without wrapping around."""
    values = values if hasattr(values, "__array_function__") else np.asarray(values)
    dtype = np.dtype(kind.dtype)
    if dtype.kind in "iu" and not np.can_cast(values.dtype, dtype):
        if values.dtype.kind == "f":
            values = np.nan_to_num(np.floor(values + 0.5) if kind.is_spatial else values).astype(np.float64)
        most = min(np.iinfo(dtype).max, 2**63 - 1024)  # the largest that a float64 holds below int64's end
        values = np.clip(values, np.iinfo(dtype).min, most)
    return values.astype(dtype, copy=False)


def _fits(value: Any, dtype: str) -> bool:
    if hasattr(value, "__array_function__"):
        return value.dtype in (dtype, bool)
    return np.dtype(dtype).kind in "iu" and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max


def _by_element(function: Callable[..., Any], node: Node, *values: Any) -> np.ndarray:
    """Small integers are widened first, so that a result saturates where NumPy's would wrap around."""
    dtypes = {arg.type.dtype for arg in node.args}
    widens = node.type.dtype != "bool" and not dtypes.isdisjoint({"bool", "uint8", "uint16", "int8", "int16"})
    # These give one of their operands, or 0. A mask widened for them would take eight times the memory.
    only_chooses = function in (np.where, np.minimum, np.maximum) or (
        function is np.multiply and "bool" in dtypes
    )
    if widens and not (only_chooses and all(_fits(x, node.type.dtype) for x in values)):
        values = tuple(
            x.astype(np.int64) if hasattr(x, "dtype") and x.dtype.kind in "biu" else x for x in values
        )
    return saturated(function(*values), node.type)


def _elementwise(op: Op, fold: Callable[..., Any], ufunc: Callable[..., Any], kind: Promotion) -> Primitive:
    name, arity = op.name.lower(), getattr(ufunc, "nin", 1)

    def infer(*args: Node) -> Type:
        if len(args) != arity:
            raise TraceError(f"{name} takes {arity} arguments")
        types = [operand_type(arg) for arg in args]
        if op not in (Op.EQUAL, Op.NOT_EQUAL, Op.TRUTH) and any(t.dtype == "object" for t in types):
            raise TraceError(f"{name} needs numbers; do this to text or other objects in an ak.custom_op")
        if kind == "bits" and any(np.dtype(t.dtype).kind == "f" for t in types):
            raise TraceError(f"the operator '{name}' needs booleans or integers; put comparisons in brackets")
        if all(t.is_number for t in types):
            return _number_type(kind, types)
        return elementwise_type(_array_dtype(kind, types), *types)

    def lower(program: Lowerer, node: Node) -> int:
        return program.emit(node, op, program.values(node.args)) if on_numbers(node) else program.python(node)

    made = UFUNCS[ufunc] = Primitive(name, infer, fold)
    made.computes(partial(_by_element, ufunc))
    made.lowers(lower)
    return made


def on_numbers(node: Node) -> bool:
    return all(arg.type.is_scalar for arg in node.args)


def _or_nan(function: Callable[..., float]) -> Callable[..., float]:
    def total(*values: float) -> float:
        try:
            return function(*values)
        except (ValueError, OverflowError):
            return math.nan

    return total


add_p = _elementwise(Op.ADD, operator.add, np.add, "sum")
subtract_p = _elementwise(Op.SUBTRACT, operator.sub, np.subtract, "sum")
multiply_p = _elementwise(Op.MULTIPLY, operator.mul, np.multiply, "sum")
divide_p = _elementwise(Op.DIVIDE, operator.truediv, np.true_divide, "real")
floor_divide_p = _elementwise(Op.FLOOR_DIVIDE, operator.floordiv, np.floor_divide, "sum")
modulo_p = _elementwise(Op.MODULO, operator.mod, np.mod, "sum")
power_p = _elementwise(Op.POWER, operator.pow, np.power, "sum")
negative_p = _elementwise(Op.NEGATIVE, operator.neg, np.negative, "sum")
absolute_p = _elementwise(Op.ABSOLUTE, abs, np.absolute, "sum")
minimum_p = _elementwise(Op.MINIMUM, min, np.minimum, "same")
maximum_p = _elementwise(Op.MAXIMUM, max, np.maximum, "same")
and_p = _elementwise(Op.AND, operator.and_, np.bitwise_and, "bits")
or_p = _elementwise(Op.OR, operator.or_, np.bitwise_or, "bits")
xor_p = _elementwise(Op.XOR, operator.xor, np.bitwise_xor, "bits")
not_p = _elementwise(Op.NOT, operator.not_, np.logical_not, "bool")
truth_p = _elementwise(Op.TRUTH, bool, np.vectorize(bool, otypes=[bool]), "bool")
less_p = _elementwise(Op.LESS, operator.lt, np.less, "bool")
less_equal_p = _elementwise(Op.LESS_EQUAL, operator.le, np.less_equal, "bool")
equal_p = _elementwise(Op.EQUAL, operator.eq, np.equal, "bool")
not_equal_p = _elementwise(Op.NOT_EQUAL, operator.ne, np.not_equal, "bool")
round_p = _elementwise(Op.ROUND, round, np.rint, "whole")
floor_p = _elementwise(Op.FLOOR, math.floor, np.floor, "whole")
ceil_p = _elementwise(Op.CEIL, math.ceil, np.ceil, "whole")
trunc_p = _elementwise(Op.TRUNC, math.trunc, np.trunc, "whole")
sqrt_p = _elementwise(Op.SQRT, _or_nan(math.sqrt), np.sqrt, "real")
exp_p = _elementwise(Op.EXP, _or_nan(math.exp), np.exp, "real")
log_p = _elementwise(Op.LOG, _or_nan(math.log), np.log, "real")
sin_p = _elementwise(Op.SIN, _or_nan(math.sin), np.sin, "real")
cos_p = _elementwise(Op.COS, _or_nan(math.cos), np.cos, "real")
atan2_p = _elementwise(Op.ATAN2, math.atan2, np.arctan2, "real")


@primitive("where", lambda condition, if_true, if_false: if_true if condition else if_false)
def where_p(condition: Node, if_true: Node, if_false: Node) -> Type:
    """On numbers, only the chosen one is computed."""
    test, *arms = (operand_type(node) for node in (condition, if_true, if_false))
    if all(t.is_number for t in (test, *arms)):
        return unify(*arms)
    return elementwise_type(common_dtype(*arms), *arms, replace(test, field=None))


where_p.computes(partial(_by_element, np.where))


@where_p.lowers
def _(program: Lowerer, node: Node) -> int:
    if not on_numbers(node):
        return program.python(node)
    test, if_true, if_false = program.values(node.args)
    if node.args[0].type.dtype != "bool":
        test = program.emit(node, Op.TRUTH, [test])
    return branch(program, node, test, {1: if_true, 0: if_false})
