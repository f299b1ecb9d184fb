"""NumPy's functions that work by element."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from augkit.graph.builtins.numbers import broadcast
from augkit.lowered.symbols.symbol import FUNCTIONS, Symbol, dims_of, implements, tape_of
from augkit.ops.images import UNBOUNDED
from augkit.reference import portable
from augkit.reference.portable import is_known

# The operand that changes nothing, and whether it may stand on either side.
_NEUTRAL = {"add": (0, True), "subtract": (0, False), "multiply": (1, True), "divide": (1, False)}


def common_dtype(*values: Any) -> np.dtype:
    """As NumPy promotes. A symbol for one number gives way to floats, as a Python number does."""
    kinds = [x.dtype if isinstance(x, Symbol) else x for x in values]
    if any(
        isinstance(kind, str | bytes) or getattr(kind, "dtype", kind) is np.dtype(object) for kind in kinds
    ):
        return np.dtype(object)
    firm = [kind for kind, x in zip(kinds, values, strict=True) if dims_of(x)]
    if firm and (dtype := np.result_type(*firm)).kind == "f":
        return dtype
    return np.result_type(*kinds)


def by_element(op: str, args: Sequence[Any], dtype: np.dtype, result: Any = None) -> Symbol:
    tape = tape_of(args)
    operands = [tape.lift(arg, dtype) for arg in args]
    return tape.emit(op, operands, result or dtype, broadcast(*(x.dims for x in operands)))


def _is(value: Any, number: float) -> bool:
    return is_known(value) and not np.ndim(value) and bool(value == number)


def _arithmetic(op: str, *args: Any, real: bool = False) -> Any:
    dtype = common_dtype(*args)
    dtype = np.dtype(np.float64) if real and dtype.kind != "f" else dtype
    if op in _NEUTRAL:
        neutral, commutes = _NEUTRAL[op]
        if _is(args[1], neutral) or (commutes and _is(args[0], neutral)):
            return args[1 if is_known(args[0]) else 0].astype(dtype)
    if dtype.kind == "b":
        return _logic("or" if op in ("add", "maximum") else "and", *args)
    return by_element(op, args, dtype)


def _logic(op: str, first: Any, second: Any) -> Any:
    dtype = common_dtype(first, second)
    for one, other in ((first, second), (second, first)) if dtype.kind == "b" and op != "xor" else ():
        if _is(one, op == "and"):
            return other
        if _is(one, op == "or") and not other.ndim:
            return np.bool_(one)
    return by_element(op, (first, second), dtype)


def _comparison(op: str, first: Any, second: Any) -> Any:
    if first is second and not first.ndim and first.dtype.kind in "biu":
        return np.bool_(op != "less")
    dtype = common_dtype(first, second)
    numbers = [x for x in (first, second) if type(x) is int]
    is_beyond = dtype.kind in "iu" and any(
        not np.iinfo(dtype).min <= x <= np.iinfo(dtype).max for x in numbers
    )
    return by_element(
        op, (first, second), np.dtype(np.int64) if is_beyond or dtype.kind == "b" else dtype, bool
    )


def _truth(x: Any) -> Any:
    return x.astype(bool) if isinstance(x, Symbol) else np.asarray(x, bool)


def _rounding(op: str, x: Symbol) -> Symbol:
    return by_element(op, [x], x.dtype) if x.dtype.kind == "f" else x


@implements(np.logical_not)
def _not(x: Any) -> Any:
    return by_element("not", [x], np.dtype(bool))


@implements(np.floor_divide)
def _floor_divide(first: Any, second: Any) -> Any:
    """Through the remainder, as Python does it: 1 // 0.1 is 9."""
    return np.rint(by_element("divide", (first - first % second, second), common_dtype(first, second)))


@implements(np.power)
def _power(base: Any, exponent: Any) -> Any:
    dtype = common_dtype(base, exponent)
    for count in (1, 2, 3):
        if _is(exponent, count):
            return reduce(np.multiply, [base.astype(dtype)] * count)
    if dtype.kind == "f":
        return by_element("power", (base, exponent), dtype)
    return np.rint(by_element("power", (base, exponent), np.dtype(np.float64))).astype(dtype)


@implements(np.where)
def _where(condition: Any, if_true: Any, if_false: Any) -> Any:
    tape, dtype = tape_of(condition, if_true, if_false), common_dtype(if_true, if_false)
    if is_known(condition) and not np.ndim(condition) and dims_of(if_true) == dims_of(if_false) == ():
        chosen = if_true if condition else if_false
        return np.asarray(chosen, dtype) if is_known(chosen) else chosen.astype(dtype)
    args = [tape.lift(condition, bool), tape.lift(if_true, dtype), tape.lift(if_false, dtype)]
    return tape.emit("where", args, dtype, broadcast(*(x.dims for x in args)))


@implements(np.select)
def _select(conditions: Sequence[Any], choices: Sequence[Any], default: Any = 0) -> Any:
    for condition, choice in zip(reversed(conditions), reversed(choices), strict=True):
        default = np.where(condition, choice, default)
    return default


@implements(np.clip)
def _clip(x: Any, low: Any = None, high: Any = None) -> Any:
    """A limit that no picture reaches is not worth a sweep."""
    x = x if low is None or _is(low, -UNBOUNDED) else np.maximum(x, low)
    return x if high is None or _is(high, UNBOUNDED) else np.minimum(x, high)


@implements(np.nan_to_num)
def _nan_to_num(x: Symbol) -> Any:
    """Infinities stay, since every use clips next."""
    return np.where(np.equal(x, x), x, 0) if x.dtype.kind == "f" else x


@implements(np.polyval)
def _polyval(coefficients: Sequence[float], x: Any) -> Any:
    return reduce(lambda total, coefficient: total * x + coefficient, coefficients)


@implements(np.sinc)
def _sinc(x: Any) -> Any:
    angle = math.pi * np.where(x == 0, 1e-20, x)
    return np.sin(angle) / angle


@implements(portable.whole)
def _whole(x: Symbol) -> Symbol:
    return x.astype(np.int64)


@implements(portable.real)
def _real(x: Symbol) -> Symbol:
    return x.astype(np.float32)


_TABLE: dict[Callable[..., Any], Callable[..., Any]] = {
    **{
        getattr(np, op): partial(_arithmetic, op)
        for op in ("add", "subtract", "multiply", "mod", "minimum", "maximum", "negative", "absolute")
    },
    **{getattr(np, op): partial(_arithmetic, op) for op in ("left_shift", "right_shift")},
    **{
        getattr(np, op): partial(_arithmetic, op, real=True)
        for op in ("divide", "sqrt", "exp", "log", "sin", "cos", "arctan2")
    },
    **{getattr(np, op): partial(_rounding, op) for op in ("floor", "ceil", "rint")},
    **{getattr(np, op): partial(_comparison, op) for op in ("less", "less_equal", "equal")},
    **{getattr(np, f"bitwise_{op}"): partial(_logic, op) for op in ("and", "or", "xor")},
    np.greater: lambda a, b: np.less(b, a),
    np.greater_equal: lambda a, b: np.less_equal(b, a),
    np.not_equal: lambda a, b: np.logical_not(np.equal(a, b)),
    np.logical_and: lambda a, b: _truth(a) & _truth(b),
    np.logical_or: lambda a, b: _truth(a) | _truth(b),
    np.invert: lambda x: _not(x) if x.dtype == bool else x ^ ~x.dtype.type(0),
    np.trunc: lambda x: np.where(x < 0, np.ceil(x), np.floor(x)),
    np.isnan: lambda x: x != x,
    np.isfinite: lambda x: abs(x) < np.inf,
    np.square: lambda x: x * x,
    np.hypot: lambda a, b: np.sqrt(a * a + b * b),
    np.log2: lambda x: np.log(x) / math.log(2),
    np.radians: lambda x: x * (math.pi / 180),
    np.degrees: lambda x: x * (180 / math.pi),
}
FUNCTIONS.update(_TABLE)
