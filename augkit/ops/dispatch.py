"""The one way that an op is applied: recorded while tracing, and run at once everywhere else."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from augkit.errors import DataError, TraceError
from augkit.fields import Field
from augkit.fields.nesting import WholeDict
from augkit.graph.builtins.arrays import stack_p
from augkit.graph.builtins.control import constant_type
from augkit.graph.builtins.draws import DRAWS
from augkit.graph.nodes import Node
from augkit.graph.primitive import Primitive
from augkit.graph.types import Type
from augkit.graph.values import Concrete
from augkit.tracing import EagerContext, TraceContext, Traced, current
from augkit.tracing.numpy_functions import as_ops
from augkit.tracing.operators import Operators

NUMBERS = (bool, int, float, np.bool_, np.number)


class TypedArray(np.ndarray):
    """A real array that remembers its field and its frame. What NumPy derives from it is plain again."""

    concrete: Concrete | None = None

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*_plain(inputs), **_plain(options))

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return function(*_plain(args), **_plain(options))

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __str__(self) -> str:
        return str(np.asarray(self))


class EagerArray(Operators, TypedArray):  # type: ignore[misc]
    """What a step holds in eager mode. Its operators are our ops, so they mean what they do in a graph."""

    _is_view = True  # as all are that NumPy derives, and `to_handle` did not make
    _memory: np.ndarray  # its own, and writeable: a `Concrete` may hold the user's array, and never changes

    def _take_on(self, contents: Any) -> None:
        self.concrete = to_concrete(contents)
        self._memory[...] = self.concrete.value

    def copy(self) -> Any:  # type: ignore[override]
        return _eager_array(self.concrete or Concrete(np.array(self), type_of(self)))

    def _apply(self, op: Primitive, *args: Any, **attrs: Any) -> Any:
        return apply(op, *args, **attrs)

    def _type(self) -> Type:
        return type_of(self)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        result = as_ops(self, function, args, options) if current() else NotImplemented
        return (
            super().__array_function__(function, types, args, options) if result is NotImplemented else result
        )

    def __iter__(self) -> Any:
        return (self[row] for row in range(len(self)))


class TypedNumber:
    """Mixed into a number's own class, so that in eager mode a label or a count is one under any name."""

    field: Field


@cache
def _typed_class(plain: type) -> type:
    return type(plain.__name__, (plain, TypedNumber), {})


def typed_number(number: Any, field: Field) -> Any:
    if not isinstance(number, NUMBERS) or isinstance(number, bool | np.bool_):
        return number
    plain: type = type(plain_number(number))
    typed = _typed_class(plain)(number)
    typed.field = field
    return typed


def plain_number(value: Any) -> Any:
    return type(value).__mro__[1](value) if isinstance(value, TypedNumber) else value


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    return np.asarray(value) if isinstance(value, TypedArray) else value


def apply(op: Primitive, /, *args: Any, **attrs: Any) -> Any:
    """`args` may vary by sample, and `attrs` may not."""
    context = current()
    args = tuple(as_value(plain_number(arg)) for arg in args)
    if isinstance(context, TraceContext):
        return context.record(op, *args, **attrs)
    if op.fold and all(isinstance(arg, NUMBERS) for arg in args):
        return op.fold(*(arg.item() if isinstance(arg, np.generic) else arg for arg in args), **attrs)
    if op in DRAWS:
        from augkit.engine.immediate import draw_now  # numba is slow to import

        return draw_now(op, [to_concrete(arg).value for arg in args], attrs["per"], _draws())
    try:
        return apply_now(lambda make, *nodes: [make(op, *nodes, **attrs)], args)[0]
    except DataError as error:
        error.field = attrs.get("name", attrs.get("names", [None])[0])
        raise


def apply_now(build: Callable[..., list[Node]], args: Sequence[Any]) -> list[Any]:
    """The values of the nodes that `build(make, *args)` makes, where `make` is a `NodeTable`'s."""
    from augkit.engine.immediate import run_now  # numba is slow to import

    context = current()

    def in_context(make: Callable[..., Node], *nodes: Node) -> list[Node]:
        return build(context.making(make) if isinstance(context, EagerContext) else make, *nodes)

    results = run_now(in_context, [to_concrete(arg) for arg in args], _draws())
    return [to_handle(replace(result, step=context.step) if context else result) for result in results]


def _draws() -> Any:
    return context.run.draws if isinstance(context := current(), EagerContext) else None


def as_value(value: Any) -> Any:
    """Nested lists become arrays, whether or not they hold traced values."""
    if not isinstance(value, list | tuple):
        return value
    items = [as_value(item) for item in value]
    if any(isinstance(item, Traced | EagerArray) for item in items):
        return apply(stack_p, *items, axis=0)
    return np.array(_plain(items))


def type_of(value: Any) -> Type:
    value = as_value(value)
    return value.type if isinstance(value, Traced) else to_concrete(value).type


def to_concrete(value: Any) -> Concrete:
    if isinstance(value, Traced):
        raise TraceError("a traced value was used after its trace had ended; do not keep one between calls")
    if isinstance(value, TypedArray) and value.concrete:
        return value.concrete
    if isinstance(value, np.ndarray) and value.ndim:
        return Concrete(np.asarray(value), constant_type(value=value))
    if isinstance(value, WholeDict):
        return Concrete(value.unwrapped(), Type("object"))
    value = value.item() if isinstance(value, np.ndarray | np.generic) else plain_number(value)
    return Concrete(value, constant_type(value=value) if isinstance(value, NUMBERS) else Type("object"))


def to_handle(result: Concrete) -> Any:
    """A result as a step in eager mode gets it, or a caller outside any pipeline."""
    if isinstance(result.value, Mapping) and current() is not None:
        return WholeDict(result.value)
    if not isinstance(result.value, np.ndarray):
        field = result.type.field
        return typed_number(result.value, field) if field and current() is not None else result.value
    if current() is None and result.type.field is None:
        return result.value
    if current() is not None:
        return _eager_array(result)
    array = result.value.view(TypedArray)
    array.concrete = result
    return array


def _eager_array(contents: Concrete) -> EagerArray:
    memory = np.array(contents.value)
    array = memory.view(EagerArray)
    array.concrete, array._memory, array._is_view = contents, memory, False
    array.flags.writeable = False  # no op would see what NumPy or OpenCV wrote
    return array
