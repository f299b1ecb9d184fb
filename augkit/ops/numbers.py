"""Arithmetic beyond Python's operators. Each op takes numbers or arrays, traced or not."""

from typing import Any

import numpy as np

from augkit.errors import DataError, TraceError
from augkit.graph.builtins.control import format_message, require_p
from augkit.graph.builtins.numbers import (
    atan2_p,
    ceil_p,
    cos_p,
    exp_p,
    floor_p,
    log_p,
    maximum_p,
    minimum_p,
    round_p,
    sin_p,
    sqrt_p,
    where_p,
)
from augkit.ops.dispatch import apply, type_of
from augkit.tracing import TraceContext, Traced, add_check, cond, current


def minimum(a: Any, b: Any) -> Any:
    """The smaller of two values, by element. Unlike `min`, it makes no branch."""
    return apply(minimum_p, a, b)


def maximum(a: Any, b: Any) -> Any:
    """The larger of two values, by element. Unlike `max`, it makes no branch."""
    return apply(maximum_p, a, b)


def clip(x: Any, low: Any, high: Any) -> Any:
    """`x`, limited to the range from `low` to `high`."""
    return minimum(maximum(x, low), high)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Choose by element. On numbers, a graph computes only the one that is chosen."""
    if not isinstance(condition, Traced) and all(
        type_of(x).is_scalar for x in (condition, if_true, if_false)
    ):
        return if_true if condition else if_false
    first, second = type_of(if_true), type_of(if_false)
    alike = (first.field, first.dtype) == (second.field, second.dtype)
    if first.is_spatial and alike and type_of(condition).is_scalar:
        return cond(condition, lambda: if_true, lambda: if_false)  # the chosen one brings its own frame
    result = apply(where_p, condition, if_true, if_false)
    kind = type_of(result)
    for number in (if_true, if_false) if kind.shape and "int" in kind.dtype and not kind.is_image else ():
        if isinstance(number, int) and not np.iinfo(kind.dtype).min <= number <= np.iinfo(kind.dtype).max:
            raise TraceError(f"{kind} cannot hold {number}; cast it to a wider dtype first")
    return result


def round(x: Any) -> Any:
    """The nearest whole number, the even one at a tie. A number becomes an int; an array keeps its dtype."""
    return apply(round_p, x)


def floor(x: Any) -> Any:
    """Round down. A number becomes an int; an array keeps its dtype."""
    return apply(floor_p, x)


def ceil(x: Any) -> Any:
    """Round up. A number becomes an int; an array keeps its dtype."""
    return apply(ceil_p, x)


def sqrt(x: Any) -> Any:
    """The square root."""
    return apply(sqrt_p, x)


def exp(x: Any) -> Any:
    """e to the power of `x`."""
    return apply(exp_p, x)


def log(x: Any) -> Any:
    """The natural logarithm."""
    return apply(log_p, x)


def sin(x: Any) -> Any:
    """The sine of an angle in radians."""
    return apply(sin_p, x)


def cos(x: Any) -> Any:
    """The cosine of an angle in radians."""
    return apply(cos_p, x)


def atan2(y: Any, x: Any) -> Any:
    """The angle of the point (x, y), in radians."""
    return apply(atan2_p, y, x)


def require(condition: Any, message: str, *values: Any) -> None:
    """Fail each sample whose condition is false with a DataError. The numbers `values` fill each `{}`."""
    if not isinstance(condition, Traced) and condition:
        return
    if isinstance(current(), TraceContext):
        add_check(apply(require_p, condition, *values, message=message))
    else:
        raise DataError(format_message(message, [float(value) for value in values]))
