"""Users' own functions as ops."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial, update_wrapper
from typing import Any

from augkit import fields
from augkit.errors import ConfigError, TraceError
from augkit.fields import Field
from augkit.graph.builtins.control import need_numbers
from augkit.graph.builtins.custom import Operator
from augkit.graph.lowering import Lowerer
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import Type
from augkit.ops.dispatch import apply, apply_now, as_value, type_of
from augkit.ops.draws import integers
from augkit.tracing import TraceContext, current

Returns = Field | tuple[Field, ...] | None

_CHANNELS = {"gray": 1, "rgba": 4}


@primitive("custom")
def custom_p(
    *args: Node,
    operator: Operator,
    keywords: tuple[str, ...],
    seeded: bool,
    results: tuple[Type, ...],
    several: bool,
) -> Type:
    """One call, for all its results. The last arguments go by `keywords`.

    If `seeded`, the first argument is not passed on: it seeds the generator that is passed as `rng`.
    With `several`, the function returns a tuple.
    """
    need_numbers(*args[:seeded])
    return Type("object")


@custom_p.lowers
def _(program: Lowerer, node: Node) -> int:
    from augkit.engine.host.custom import call_operator  # numba is slow to import

    return program.python(node, call_operator)


@primitive("result")
def result_p(call: Node, *, position: int) -> Type:
    return call.attrs["results"][position]


@result_p.lowers
def _(program: Lowerer, node: Node) -> int:
    from augkit.engine.host.custom import take_result  # numba is slow to import

    return program.python(node, take_result)


class CustomOp:
    """A function on the NumPy values of one sample. Calling it in a step adds a node to the graph."""

    def __init__(self, function: Callable[..., Any], returns: Returns) -> None:
        declared = tuple(returns) if isinstance(returns, tuple | list) else (returns,)
        if returns is not None and not (declared and all(isinstance(field, Field) for field in declared)):
            raise ConfigError(
                f"returns must be a field such as ak.Mask(), or a tuple of them, not {returns!r}."
            )
        self._operator = Operator(getattr(function, "__name__", type(function).__name__), function)
        self._declared = declared
        self._several = isinstance(returns, tuple | list)
        self._parameters = _parameter_names(function)
        update_wrapper(self, function, updated=())

    def cuda(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Decorate a variant that takes and returns cupy arrays, for pipelines on CUDA."""
        self._operator.cuda_function = function
        return function

    def tensorflow(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Decorate a variant in TensorFlow's ops, for `to_tf_function`. Its `rng` is a stateless seed."""
        self._operator.tensorflow_function = function
        return function

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if any(isinstance(value, Mapping) for value in (*args, *keywords.values())):
            raise TraceError(f"the custom operator {self._operator.name!r} takes values, not a whole sample")
        seeded = "rng" in self._parameters and "rng" not in keywords
        if seeded and (place := self._parameters.index("rng")) < len(args):
            keywords = dict(zip(self._parameters[place + 1 :], args[place:], strict=False)) | keywords
            args = args[:place]
        values = tuple(map(as_value, (*args, *keywords.values())))
        results = tuple(self._result_type(field, list(map(type_of, values))) for field in self._declared)
        attrs = {"keywords": tuple(keywords), "seeded": seeded, "results": results, "several": self._several}
        values = (integers(0, 2**52), *values) if seeded else values

        def call(make: Callable[..., Any], *args: Any) -> list[Any]:
            made = make(custom_p, *args, operator=self._operator, **attrs)
            return [make(result_p, made, position=position) for position in range(len(results))]

        outputs = call(apply, *values) if isinstance(current(), TraceContext) else apply_now(call, values)
        return tuple(outputs) if self._several else outputs[0]

    def _result_type(self, field: Field | None, given: list[Type]) -> Type:
        name = self._operator.name
        if field is None:
            if not given:
                raise TraceError(
                    f"the custom operator {name!r} has no argument to resemble; give it returns="
                )
            return _at_any_size(given[0])
        alike = [kind for kind in given if type(kind.field) is type(field)]
        usual = Type(*field.usual)
        if isinstance(field, fields.Image) and field.color in _CHANNELS:
            alike = [kind for kind in alike if kind.channels == _CHANNELS[field.color]]
            usual = Type("uint8", (None, None, _CHANNELS[field.color]))
        base = _at_any_size(alike[0]) if alike else usual
        if field.shape is not None:
            base = replace(base, shape=field.shape, channels_first=False)
        try:
            return replace(base, dtype=field.dtype or base.dtype).as_field(field)
        except TraceError as error:
            raise TraceError(f"the custom operator {name!r} cannot return that: {error}") from None


def _at_any_size(kind: Type) -> Type:
    if not kind.is_spatial:
        return replace(kind, shape=(None,) * len(kind.shape))
    kind = kind.with_size(None, None)
    return replace(kind, shape=(None, *kind.shape[1:])) if kind.is_per_object or kind.is_points else kind


def _parameter_names(function: Callable[..., Any]) -> list[str]:
    try:
        return list(inspect.signature(getattr(function, "py_func", function)).parameters)
    except (TypeError, ValueError):  # written in C, as OpenCV's functions are
        return []


def custom_op(function: Callable[..., Any] | None = None, *, returns: Returns = None) -> Any:
    """Make an op of a function on NumPy values: plain Python, numba, OpenCV or torch.

    `returns` is a field or a tuple of fields. What a field leaves undeclared is taken from the first
    argument of the same kind, at any size; by default the result is of the first argument's kind. The
    function may write to its arguments. A parameter named `rng` gets a seeded `numpy.random.Generator`.
    """
    return partial(CustomOp, returns=returns) if function is None else CustomOp(function, returns)
