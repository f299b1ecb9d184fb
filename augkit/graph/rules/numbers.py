"""Arithmetic. On plain numbers it means what Python means; on arrays it works by element, as NumPy does."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import TraceError
from augkit.fields import Shape
from augkit.fields.grids import IMAGE_DTYPES
from augkit.graph.nodes import Node, primitive
from augkit.graph.types import BOOL, FLOAT, INT, Type, unify

COUNTER_BITS = 52  # a draw counter must be exact in a float64


def scramble(counter: int) -> int:
    """The first counter of a nested scope, far from its parent's and its siblings' (SplitMix64)."""
    mask = (1 << 64) - 1
    z = (counter + 0x9E3779B97F4A7C15) & mask
    z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & mask
    z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & mask
    return (z ^ (z >> 31)) >> (64 - COUNTER_BITS)


def _or_nan(function: Callable[..., float]) -> Callable[..., float]:
    def total(*values: float) -> float:
        try:
            return function(*values)
        except (ValueError, OverflowError):
            return math.nan

    return total


# name: (the meaning on numbers, the NumPy function for arrays, how the result's dtype follows)
ELEMENTWISE: dict[str, tuple[Callable[..., Any], Callable[..., Any], str]] = {
    "add": (operator.add, np.add, "sum"),
    "subtract": (operator.sub, np.subtract, "sum"),
    "multiply": (operator.mul, np.multiply, "sum"),
    "divide": (operator.truediv, np.true_divide, "real"),
    "floor_divide": (operator.floordiv, np.floor_divide, "sum"),
    "modulo": (operator.mod, np.mod, "sum"),
    "power": (operator.pow, np.power, "sum"),
    "negative": (operator.neg, np.negative, "sum"),
    "absolute": (abs, np.absolute, "sum"),
    "minimum": (min, np.minimum, "same"),
    "maximum": (max, np.maximum, "same"),
    "and": (operator.and_, np.bitwise_and, "bits"),
    "or": (operator.or_, np.bitwise_or, "bits"),
    "xor": (operator.xor, np.bitwise_xor, "bits"),
    "not": (operator.not_, np.logical_not, "bool"),
    "truth": (bool, np.vectorize(bool, otypes=[bool]), "bool"),
    "less": (operator.lt, np.less, "bool"),
    "less_equal": (operator.le, np.less_equal, "bool"),
    "equal": (operator.eq, np.equal, "bool"),
    "not_equal": (operator.ne, np.not_equal, "bool"),
    "round": (round, np.rint, "whole"),
    "floor": (math.floor, np.floor, "whole"),
    "ceil": (math.ceil, np.ceil, "whole"),
    "trunc": (math.trunc, np.trunc, "whole"),
    "sqrt": (_or_nan(math.sqrt), np.sqrt, "real"),
    "exp": (_or_nan(math.exp), np.exp, "real"),
    "log": (_or_nan(math.log), np.log, "real"),
    "sin": (_or_nan(math.sin), np.sin, "real"),
    "cos": (_or_nan(math.cos), np.cos, "real"),
    "atan2": (math.atan2, np.arctan2, "real"),
}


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
            if t.is_continuous and dtype not in IMAGE_DTYPES:
                return Type(dtype, shape, None if t.height_axis else fields.Mask())
            return replace(t, dtype=dtype, shape=shape)
    return Type(dtype, shape)


def _number_type(kind: str, types: list[Type]) -> Type:
    widest = unify(types[0], types[-1])
    return {"bool": BOOL, "real": FLOAT, "whole": INT, "sum": unify(widest, INT)}.get(kind, widest)


def _array_dtype(kind: str, types: list[Type]) -> str:
    if kind == "bool":
        return "bool"
    if kind == "real" and all(np.dtype(t.dtype).kind != "f" for t in types if not t.is_number):
        types = [*types, FLOAT]
    dtype = common_dtype(*types)
    return "int64" if kind == "sum" and dtype == "bool" else dtype


def _register(name: str, fold: Callable[..., Any], arity: int, kind: str) -> None:
    @primitive(name, fold)
    def rule(*args: Node) -> Type:
        if len(args) != arity:
            raise TraceError(f"{name} takes {arity} arguments")
        types = [operand_type(arg) for arg in args]
        if name not in ("equal", "not_equal", "truth") and any(t.dtype == "object" for t in types):
            raise TraceError(f"{name} needs numbers; do this to text or other objects in an ak.custom_op")
        if kind == "bits" and any(np.dtype(t.dtype).kind == "f" for t in types):
            raise TraceError(f"the operator '{name}' needs booleans or integers; put comparisons in brackets")
        if all(t.is_number for t in types):
            return _number_type(kind, types)
        return elementwise_type(_array_dtype(kind, types), *types)


for _name, (_fold, _function, _kind) in ELEMENTWISE.items():
    _register(_name, _fold, getattr(_function, "nin", 1), _kind)


@primitive("scramble", scramble)
def _scramble(counter: Node) -> Type:
    return INT


@primitive("where", lambda condition, if_true, if_false: if_true if condition else if_false)
def _where(condition: Node, if_true: Node, if_false: Node) -> Type:
    """On numbers, only the chosen one is computed."""
    test, *arms = (operand_type(node) for node in (condition, if_true, if_false))
    if all(t.is_number for t in (test, *arms)):
        return unify(*arms)
    return elementwise_type(common_dtype(*arms), *arms, replace(test, field=None))
