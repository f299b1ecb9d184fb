"""The few things that a meaning cannot say in NumPy's own words, if the exports are to share it.

The exports run the reference on symbols: stand-ins that record what NumPy's operators and functions do to
them, with an `if` becoming a branch and a DataError a check. But NumPy does not tell a stand-in about `int`,
`len`, `np.array`, `np.arange` or an assignment, and the functions here serve in their place. A meaning that
does without them is still right, and its op is refused at export.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

F = TypeVar("F", bound=Callable[..., Any])


def symbols_in(*values: Any) -> Iterator[Any]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from symbols_in(*value)
        elif hasattr(value, "__array_function__") and not isinstance(value, np.ndarray):
            yield value


def is_known(*values: Any) -> bool:
    return next(symbols_in(*values), None) is None


def surely(condition: Any) -> bool:
    """For a shortcut that changes no result, and so is not worth a branch in an export."""
    return is_known(condition) and bool(condition)


def replaceable(function: F) -> F:
    """An export may have an op of its own with this meaning. Where it has none, the body is recorded."""

    @wraps(function)
    def dispatch(*args: Any) -> Any:
        symbol = next(symbols_in(*args), None)
        result = NotImplemented if symbol is None else symbol.replace(dispatch, args)
        return function(*args) if result is NotImplemented else result

    return cast(F, dispatch)


@replaceable
def array(values: Any, dtype: DTypeLike = np.float64) -> np.ndarray:
    return np.array(values, dtype)


@replaceable
def arange(count: Any) -> np.ndarray:
    return np.arange(int(count))


@replaceable
def full(shape: Sequence[Any], value: Any) -> np.ndarray:
    return np.broadcast_to(value, shape)


@replaceable
def take(values: np.ndarray, indices: np.ndarray, axis: int) -> np.ndarray:
    """No index is negative."""
    return np.take(values, indices, axis)


@replaceable
def assigned(values: np.ndarray, key: Any, new: Any) -> np.ndarray:
    result = np.array(values)
    result[key] = new
    return result


@replaceable
def whole(number: Any) -> int:
    return int(number)


@replaceable
def real(values: np.ndarray) -> np.ndarray:
    """Pixels to compute with. An export has them in float32, as the backends do."""
    return values.astype(np.float64)
