"""Python's operators on the values that steps hold, as ops. Graph mode and eager mode share them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from augkit.errors import TraceError


def _forward(op: str) -> Callable[..., Any]:
    return lambda self, *other: self._apply(op, self, *other)


def _reflected(op: str) -> Callable[..., Any]:
    return lambda self, other: self._apply(op, other, self)


class Operators:
    """A subclass gives `_apply`, which records an op or runs it."""

    __slots__ = ()
    dtype: Any

    def _apply(self, op: str, *args: Any, **attrs: Any) -> Any:
        raise NotImplementedError

    # The in-place forms make new values too: what a step was given is never written to.
    __add__ = __iadd__ = _forward("add")
    __sub__ = __isub__ = _forward("subtract")
    __mul__ = __imul__ = _forward("multiply")
    __truediv__ = __itruediv__ = _forward("divide")
    __floordiv__ = __ifloordiv__ = _forward("floor_divide")
    __mod__ = __imod__ = _forward("modulo")
    __pow__ = __ipow__ = _forward("power")
    __and__ = __iand__ = _forward("and")
    __or__ = __ior__ = _forward("or")
    __xor__ = __ixor__ = _forward("xor")
    __radd__ = _reflected("add")
    __rsub__ = _reflected("subtract")
    __rmul__ = _reflected("multiply")
    __rtruediv__ = _reflected("divide")
    __rfloordiv__ = _reflected("floor_divide")
    __rmod__ = _reflected("modulo")
    __rpow__ = _reflected("power")
    __rand__ = _reflected("and")
    __ror__ = _reflected("or")
    __rxor__ = _reflected("xor")
    __lt__ = _forward("less")
    __le__ = _forward("less_equal")
    __gt__ = _reflected("less")
    __ge__ = _reflected("less_equal")
    __eq__ = _forward("equal")
    __ne__ = _forward("not_equal")
    __neg__ = _forward("negative")
    __abs__ = _forward("absolute")
    __floor__ = _forward("floor")
    __ceil__ = _forward("ceil")
    __trunc__ = _forward("trunc")

    def __pos__(self) -> Any:
        return self

    def __round__(self, digits: int | None = None) -> Any:
        if digits is None:
            return self._apply("round", self)
        return self._apply("round", self * 10**digits) / 10**digits

    def __invert__(self) -> Any:
        if self.dtype != bool:
            raise TraceError("~ needs booleans; to invert an image, subtract it from its largest value")
        return self._apply("not", self)

    def __getitem__(self, key: Any) -> Any:
        """The op's pattern has, for each part of the key, "new", "...", "at" (which takes an argument),
        or a slice's three bounds, each of them None, an int, or "at"."""
        args = []

        def argument(value: Any) -> str:
            args.append(value)
            return "at"

        def describe(part: Any) -> Any:
            if isinstance(part, slice):
                bounds = (part.start, part.stop, part.step)
                return tuple(n if n is None or type(n) is int else argument(n) for n in bounds)
            return "new" if part is None else "..." if part is Ellipsis else argument(part)

        pattern = tuple(map(describe, key if isinstance(key, tuple) else (key,)))
        return self._apply("index", self, *args, pattern=pattern)

    def __setitem__(self, key: Any, value: Any) -> None:
        raise TraceError(
            "a step cannot write into an array; make a new one with ak.ops.where, or use an ak.custom_op"
        )

    def astype(self, dtype: Any) -> Any:
        return self._apply("cast", self, dtype=np.dtype(dtype).name)

    def copy(self) -> Any:
        return self

    def reshape(self, *shape: Any) -> Any:
        sizes = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple | list) else shape
        return self._apply("reshape", self, *sizes)

    def _reduction(name: str) -> Callable[..., Any]:  # type: ignore[misc]
        def method(self: "Operators", axis: int | tuple[int, ...] | None = None, **numpy_options: Any) -> Any:
            if any(numpy_options.values()):
                raise TraceError(f"{name} takes only an axis here")
            return self._apply("reduce", self, how=name, axis=axis)

        return method

    mean = _reduction("mean")
    std = _reduction("std")
    sum = _reduction("sum")
    min = _reduction("min")
    max = _reduction("max")
    any = _reduction("any")
    all = _reduction("all")
    argmax = _reduction("argmax")
