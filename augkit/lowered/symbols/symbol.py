"""A symbol stands for an array of the target, and the tape hands each operation on it to that target."""

from __future__ import annotations

import math
import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partialmethod
from typing import Any, NamedTuple, NoReturn, Protocol, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from augkit.errors import DataError
from augkit.fields import Shape
from augkit.reference.portable import symbols_in

F = TypeVar("F", bound=Callable[..., Any])
Handle = Any  # the target's own value: a tensor, or the name of one. It is None in a rehearsal

# What stands in for a function of NumPy, or of the reference, when an argument is a symbol.
FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}
_SHOWN = re.compile("\0(\\d+)\0")


class Unsupported(Exception):
    """The code does something that cannot be recorded. The message says what, for a user."""


class Undecided(Exception):
    """An `if` has met a symbol."""

    def __init__(self, condition: Symbol) -> None:
        self.condition = condition


class Spec(NamedTuple):
    dtype: np.dtype
    dims: Shape


class Target(Protocol):
    def emit(self, op: str, args: Sequence[Symbol], result: Spec, attrs: Mapping[str, Any]) -> Handle: ...

    def switch(
        self, index: Symbol, arms: Sequence[Callable[[], list[Symbol]]], results: Sequence[Spec]
    ) -> Sequence[Handle]:
        """Only the arm at `index`, an integer or a boolean, may run."""

    def loop(
        self, count: Symbol, body: Callable[[Handle], list[Symbol]], results: Sequence[Spec]
    ) -> Sequence[Handle]:
        """The results of `body` for each number below `count`, stacked. `count` is at least 1."""

    def check(self, condition: Symbol, message: Sequence[str | Symbol]) -> None: ...


def implements(*functions: Callable[..., Any]) -> Callable[[F], F]:
    def register(stand_in: F) -> F:
        FUNCTIONS.update(dict.fromkeys(functions, stand_in))
        return stand_in

    return register


class Tape:
    """Records each distinct operation once in a branch. With no target it only rehearses.

    `natives` take the place of functions, NumPy's or the reference's replaceable ones.
    """

    def __init__(
        self,
        target: Target | None,
        natives: Mapping[Callable[..., Any], Callable[..., Any]],
    ) -> None:
        self.target, self.natives = target, natives
        # By what made them: symbols, the values of conditions in this branch, and whatever callers keep.
        self.known: ChainMap[object, Any] = ChainMap()
        self._symbols: list[Symbol] = []

    def symbol(self, handle: Handle, dtype: DTypeLike, dims: Shape) -> Symbol:
        self._symbols.append(Symbol(self, len(self._symbols), handle, np.dtype(dtype), tuple(dims)))
        return self._symbols[-1]

    def emit(self, op: str, args: Sequence[Any], dtype: DTypeLike, dims: Shape, **attrs: Any) -> Symbol:
        symbols, dtype = [self.lift(arg) for arg in args], np.dtype(dtype)
        key = (op, dtype, *(x.number for x in symbols), *attrs.items())
        if (found := self.known.get(key)) is None:
            handle = self.target and self.target.emit(op, symbols, Spec(dtype, tuple(dims)), attrs)
            found = self.known[key] = self.symbol(handle, dtype, dims)
        return found

    def lift(self, value: Any, dtype: DTypeLike | None = None) -> Symbol:
        if isinstance(value, Symbol):
            return value if dtype is None else value.astype(dtype)
        if isinstance(value, list | tuple) and next(symbols_in(value), None) is not None:
            return self.lift(np.stack([self.lift(item) for item in value]), dtype)
        array = np.asarray(value, dtype)
        if array.dtype.kind in "OSU":
            array = np.array(value, object)
            if not all(isinstance(item, str | bytes) for item in array.flat):
                raise Unsupported("it has no tensor for Python's objects")
        key = (array.dtype, array.shape, repr(array.tolist()) if array.dtype == object else array.tobytes())
        if (found := self.known.get(key)) is None:
            spec = Spec(array.dtype, array.shape)
            handle = self.target and self.target.emit("constant", [], spec, {"value": array})
            found = self.known[key] = self.symbol(handle, *spec)
        return found

    def check(self, condition: Any, error: DataError) -> None:
        """Fail with the error's message, with the values of the symbols that it shows, unless `condition`."""
        if self.target:
            parts: list[Any] = _SHOWN.split(str(error))
            shown = [self._symbols[int(number)] for number in parts[1::2]]
            parts[1::2] = ["?" if x.handle is None or x.ndim else x for x in shown]
            self.target.check(self.lift(condition), [part for part in parts if not _is_empty(part)])

    @contextmanager
    def branch(self, facts: Mapping[object, Any], *, rehearse: bool) -> Iterator[Mapping[object, Any]]:
        """What is recorded within is forgotten afterwards, since other branches cannot reach it."""
        outer, target = self.known, self.target
        self.known, self.target = outer.new_child(dict(facts)), None if rehearse else target
        try:
            yield self.known.maps[0]
        finally:
            self.known, self.target = outer, target


def _is_empty(part: str | Symbol) -> bool:
    return isinstance(part, str) and not part


class Symbol(NDArrayOperatorsMixin):
    """`dims` is what is known of its shape. A small array that was made of numbers keeps those as `parts`."""

    def __init__(self, tape: Tape, number: int, handle: Handle, dtype: np.dtype, dims: Shape) -> None:
        self.tape, self.number, self.handle, self.dtype, self.dims = tape, number, handle, dtype, dims
        self.parts: np.ndarray | None = None
        # Of a picture that is still in its file: what the header tells, by axis, and how to decode a part.
        self.sizes: Mapping[int, Symbol] = {}
        self.read_window: Callable[..., Symbol] | None = None

    @property
    def ndim(self) -> int:
        return len(self.dims)

    @property
    def shape(self) -> tuple[Any, ...]:
        return tuple(self._size(axis) if size is None else size for axis, size in enumerate(self.dims))

    def _size(self, axis: int) -> Symbol:
        return (
            self.sizes[axis] if axis in self.sizes else self.tape.emit("dim", [self], np.int64, (), axis=axis)
        )

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    @property
    def T(self) -> Symbol:
        return self.transpose()

    def sized(self, dims: Shape) -> Symbol:
        """With what the graph's types know of its shape."""
        if len(dims) != self.ndim:
            raise Unsupported(f"a value has {self.ndim} axes in place of {len(dims)}")
        known = tuple(old if new is None else new for old, new in zip(self.dims, dims, strict=True))
        return self if known == self.dims else self.tape.emit("same", [self], self.dtype, known, known=known)

    def astype(self, dtype: DTypeLike, copy: bool = True) -> Symbol:
        return self if self.dtype == dtype else self.tape.emit("cast", [self], dtype, self.dims)

    def reshape(self, *shape: Any) -> Symbol:
        return FUNCTIONS[np.reshape](self, shape[0] if isinstance(shape[0], list | tuple) else shape)

    def transpose(self, *axes: int) -> Symbol:
        return FUNCTIONS[np.transpose](self, axes or None)

    def copy(self) -> Symbol:
        return self

    def _call(self, function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
        return FUNCTIONS[function](self, *args, **named)

    all, any = partialmethod(_call, np.all), partialmethod(_call, np.any)
    min, max = partialmethod(_call, np.min), partialmethod(_call, np.max)
    sum, mean = partialmethod(_call, np.sum), partialmethod(_call, np.mean)
    argmax, clip = partialmethod(_call, np.argmax), partialmethod(_call, np.clip)
    ravel, swapaxes = partialmethod(_call, np.ravel), partialmethod(_call, np.swapaxes)

    def replace(self, function: Callable[..., Any], args: Sequence[Any]) -> Any:
        stand_in = self.tape.natives.get(function) or FUNCTIONS.get(function)
        return stand_in(*args) if stand_in else NotImplemented

    def __array_function__(self, function: Any, types: Any, args: Any, named: Any) -> Any:
        if not (stand_in := self.tape.natives.get(function) or FUNCTIONS.get(function)):
            raise Unsupported(f"it has no counterpart of NumPy's {function.__name__}")
        return stand_in(*args, **named)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **named: Any) -> Any:
        targets = named.pop("out", ())
        if any(target.ndim for target in targets):  # a view of that array would not see the change
            self._refuse()
        if method != "__call__" or named:
            raise Unsupported(f"it has no counterpart of this use of NumPy's {ufunc.__name__}")
        operands = [self.tape.lift(arg) if isinstance(arg, list | tuple) else arg for arg in args]
        return self.__array_function__(np.clip if ufunc.__name__ == "clip" else ufunc, (), operands, {})

    def __getitem__(self, key: Any) -> Any:
        return FUNCTIONS[np.ndarray.__getitem__](self, key)

    def __len__(self) -> int:
        return self._refuse() if not self.dims or self.dims[0] is None else self.dims[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __bool__(self) -> bool:
        condition = self if self.dtype == bool else self != 0
        if (fact := self.tape.known.get(condition.number)) is None:
            raise Undecided(condition)
        return bool(fact)

    def __format__(self, _: str) -> str:
        return f"\0{self.number}\0"

    def __repr__(self) -> str:
        return f"<symbol {self.dtype}{list(self.dims)}>"

    def _refuse(self, *args: Any, **named: Any) -> NoReturn:
        raise Unsupported("it is computed by Python, which needs the values themselves")

    __array__ = __index__ = __int__ = __float__ = __setitem__ = _refuse


def tape_of(*values: Any) -> Tape:
    return next(symbols_in(*values)).tape


def dims_of(value: Any) -> Shape:
    return value.dims if isinstance(value, Symbol) else np.shape(value)


def static(size: Any) -> int | None:
    return None if isinstance(size, Symbol) else int(size)
