"""Python's operators on the values that steps hold, as ops. Graph mode and eager mode share them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from augkit.errors import TraceError
from augkit.graph.builtins.arrays import cast_p, reduce_p, reshape_p
from augkit.graph.builtins.indexing import assign_p, index_p
from augkit.graph.builtins.numbers import (
    absolute_p,
    add_p,
    and_p,
    ceil_p,
    divide_p,
    equal_p,
    floor_divide_p,
    floor_p,
    less_equal_p,
    less_p,
    modulo_p,
    multiply_p,
    negative_p,
    not_equal_p,
    not_p,
    or_p,
    power_p,
    round_p,
    subtract_p,
    trunc_p,
    xor_p,
)
from augkit.graph.primitive import Primitive
from augkit.graph.types import Type
from augkit.tracing.numpy_functions import transposed


def _forward(op: Primitive) -> Callable[..., Any]:
    return lambda self, *other: self._apply(op, self, *other)


def _reflected(op: Primitive) -> Callable[..., Any]:
    return lambda self, other: self._apply(op, other, self)


def index_pattern(key: Any) -> tuple[tuple[Any, ...], list[Any]]:
    """The pattern and the arguments of an op that takes a key.

    The pattern has, for each part of the key, "new", "...", "at" (which takes an argument),
    or a slice's three bounds, each of them None, an int, or "at".
    """
    args = []

    def argument(value: Any) -> str:
        args.append(value)
        return "at"

    def describe(part: Any) -> Any:
        if isinstance(part, slice):
            bounds = (part.start, part.stop, part.step)
            return tuple(n if n is None or type(n) is int else argument(n) for n in bounds)
        return "new" if part is None else "..." if part is Ellipsis else argument(part)

    return tuple(map(describe, key if isinstance(key, tuple) else (key,))), args


def _is_array(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _as_view(result: Any) -> Any:
    if isinstance(result, Operators):
        result._is_view = True  # type: ignore[misc]  # its subclasses have the slot
    return result


class Operators:
    """A subclass says how an op is applied, and how an array is copied and gets new contents."""

    __slots__ = ()
    dtype: Any
    ndim: Any
    _is_view: bool  # NumPy would share its memory with the array that it was made of

    def _apply(self, op: Primitive, *args: Any, **attrs: Any) -> Any:
        raise NotImplementedError

    def _type(self) -> Type:
        raise NotImplementedError

    def _take_on(self, contents: Any) -> None:
        raise NotImplementedError

    def copy(self) -> Any:
        raise NotImplementedError

    def __copy__(self) -> Any:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Any:
        return self.copy()

    # The in-place forms make new values too.
    __add__ = __iadd__ = _forward(add_p)
    __sub__ = __isub__ = _forward(subtract_p)
    __mul__ = __imul__ = _forward(multiply_p)
    __truediv__ = __itruediv__ = _forward(divide_p)
    __floordiv__ = __ifloordiv__ = _forward(floor_divide_p)
    __mod__ = __imod__ = _forward(modulo_p)
    __pow__ = __ipow__ = _forward(power_p)
    __and__ = __iand__ = _forward(and_p)
    __or__ = __ior__ = _forward(or_p)
    __xor__ = __ixor__ = _forward(xor_p)
    __radd__ = _reflected(add_p)
    __rsub__ = _reflected(subtract_p)
    __rmul__ = _reflected(multiply_p)
    __rtruediv__ = _reflected(divide_p)
    __rfloordiv__ = _reflected(floor_divide_p)
    __rmod__ = _reflected(modulo_p)
    __rpow__ = _reflected(power_p)
    __rand__ = _reflected(and_p)
    __ror__ = _reflected(or_p)
    __rxor__ = _reflected(xor_p)
    __lt__ = _forward(less_p)
    __le__ = _forward(less_equal_p)
    __gt__ = _reflected(less_p)
    __ge__ = _reflected(less_equal_p)
    __eq__ = _forward(equal_p)
    __ne__ = _forward(not_equal_p)
    __neg__ = _forward(negative_p)
    __abs__ = _forward(absolute_p)
    __floor__ = _forward(floor_p)
    __ceil__ = _forward(ceil_p)
    __trunc__ = _forward(trunc_p)

    def __pos__(self) -> Any:
        return self.copy()

    def __round__(self, digits: int | None = None) -> Any:
        if digits is None:
            return self._apply(round_p, self)
        return self._apply(round_p, self * 10**digits) / 10**digits

    def __invert__(self) -> Any:
        if self.dtype != bool:
            raise TraceError("~ needs booleans; to invert an image, subtract it from its largest value")
        return self._apply(not_p, self)

    def __getitem__(self, key: Any) -> Any:
        pattern, args = index_pattern(key)
        result = self._apply(index_p, self, *args, pattern=pattern)
        return result if any(map(_is_array, args)) else _as_view(result)

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._is_view:
            raise TraceError(
                "this array is a view of another, which a write would not reach. Write into that one, "
                "as in image[top:bottom, left:right] = 0, or into a .copy() of this one"
            )
        pattern, args = index_pattern(key)
        may_move = self._type().is_pixels and isinstance(value, Operators) and value.ndim >= 2
        replaced = self[key] if may_move else value
        self._take_on(self._apply(assign_p, self, value, replaced, *args, pattern=pattern))

    def astype(self, dtype: Any) -> Any:
        return self._apply(cast_p, self, dtype=np.dtype(dtype).name)

    def reshape(self, *shape: Any) -> Any:
        sizes = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple | list) else shape
        return _as_view(self._apply(reshape_p, self, *sizes))

    def transpose(self, *axes: Any) -> Any:
        is_whole = len(axes) == 1 and (axes[0] is None or isinstance(axes[0], tuple | list))
        return transposed(self, axes[0] if is_whole else axes or None)

    def swapaxes(self, axis1: int, axis2: int) -> Any:
        return np.swapaxes(self, axis1, axis2)  # type: ignore[call-overload]

    @property
    def T(self) -> Any:
        return transposed(self)

    def _reduction(name: str) -> Callable[..., Any]:  # type: ignore[misc]
        def method(self: "Operators", axis: int | tuple[int, ...] | None = None, **numpy_options: Any) -> Any:
            if any(numpy_options.values()):
                raise TraceError(f"{name} takes only an axis here")
            return self._apply(reduce_p, self, how=name, axis=axis)

        return method

    mean = _reduction("mean")
    std = _reduction("std")
    sum = _reduction("sum")
    min = _reduction("min")
    max = _reduction("max")
    any = _reduction("any")
    all = _reduction("all")
    argmax = _reduction("argmax")
