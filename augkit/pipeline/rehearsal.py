"""Runs a graph as eager mode runs a step, one op at a time, so that the two round alike.

Custom operators may count their calls or have chance of their own, so neither side calls them. Both get the
same stand-in for each result, and note what the operator would have been given.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from augkit.fields.arguments import shapes_agree
from augkit.fields.forms import Key
from augkit.graph.builtins.control import alone_p, const_p, input_p, partner_p, partner_row, select_p, then_p
from augkit.graph.builtins.custom import Operator
from augkit.graph.builtins.numbers import on_numbers, where_p
from augkit.graph.nodes import Node
from augkit.graph.primitive import Primitive
from augkit.graph.types import Type
from augkit.graph.values import Concrete
from augkit.ops.custom import custom_p, result_p
from augkit.ops.dispatch import apply, apply_now, plain_number, to_handle
from augkit.pipeline.eager import EagerRun
from augkit.tracing.inversions import InvertingContext


class OperatorCall(NamedTuple):
    name: str
    arguments: dict[Key, Any]
    types: dict[Key, Type]


class Rehearsal(InvertingContext):
    """Eager mode for one sample, with stand-ins for custom operators."""

    def __init__(self, run: EagerRun) -> None:
        super().__init__()
        self.run = run
        self.calls: list[OperatorCall] = []

    def making(self, make: Callable[..., Node]) -> Callable[..., Node]:
        def with_stand_ins(op: Primitive, /, *args: Node, **attrs: Any) -> Node:
            if op is custom_p:
                types = [arg.type for arg in (args[1:] if attrs["seeded"] else args)]
                function = partial(self._stand_in, dict(attrs), types)
                attrs["operator"] = Operator(attrs["operator"].name, function)
            return make(op, *args, **attrs)

        return with_stand_ins

    def _stand_in(self, attrs: Mapping[str, Any], types: list[Type], /, *args: Any, **named: Any) -> Any:
        given: dict[Key, Any] = dict(enumerate(args))
        given |= {keyword: named[keyword] for keyword in attrs["keywords"]}
        self.calls.append(OperatorCall(attrs["operator"].name, given, dict(zip(given, types, strict=True))))
        typed = list(zip(types, given.values(), strict=True))
        results = tuple(_something_like(kind, typed) for kind in attrs["results"])
        return results if attrs["several"] else results[0]


def _something_like(kind: Type, arguments: Sequence[tuple[Type, Any]]) -> Any:
    """An argument that has this type, or else ones at the size of the arguments' pixels and objects."""
    if not kind.shape:
        return "" if kind.dtype == "object" else np.ones((), kind.dtype)
    for given, value in arguments:
        is_alike = (given.field, given.dtype) == (kind.field, kind.dtype)
        if is_alike and isinstance(value, np.ndarray) and shapes_agree(value.shape, kind.shape):
            return value
    if kind.is_pixels:
        kind = kind.with_size(*next((given.size for given, _ in arguments if given.is_pixels), (1, 1)))
    rows = next((len(value) for given, value in arguments if given.is_per_object), 1)
    return np.ones([rows if size is None else size for size in kind.shape], kind.dtype)


Need = tuple[int, Node]  # a sample's place in the batch, and a node


class Interpreter:
    """The values of a graph's nodes for a few samples, each computed when it is first needed."""

    def __init__(self, inputs: Mapping[Key, list[Concrete]], contexts: Sequence[Rehearsal]) -> None:
        self._inputs, self._contexts = inputs, contexts
        self._values: dict[Need, Any] = {}

    def value(self, row: int, node: Node) -> Any:
        """As a step in eager mode would hold it. Graphs are deeper than Python's stack, so it has its own."""
        stack = [] if (row, node) in self._values else [((row, node), self._computing(row, node))]
        while stack:
            need, computing = stack[-1]
            try:
                with self._contexts[need[0]]:
                    first = next(computing)
            except StopIteration as done:
                self._values[stack.pop()[0]] = _as_typed(done.value, need[1].type)
            else:
                if first not in self._values:
                    stack.append((first, self._computing(*first)))
        return self._values[row, node]

    def _of(self, row: int, node: Node) -> Generator[Need, None, Any]:
        yield row, node
        return self._values[row, node]

    def _computing(self, row: int, node: Node) -> Generator[Need, None, Any]:
        op, attrs = node.primitive, node.attrs
        if op is input_p:
            return to_handle(self._inputs[attrs["key"]][row])
        if op is const_p:
            return attrs["value"]
        if op is select_p:
            on = yield from self._of(row, node.args[0])
            return (yield from self._of(row, node.args[1 + attrs["keys"].index(on)]))
        if op is where_p and on_numbers(node):
            holds = yield from self._of(row, node.args[0])
            return (yield from self._of(row, node.args[1 if holds else 2]))
        if op is alone_p:
            return len(self._contexts) == 1
        if op is partner_p:
            choice = yield from self._of(row, node.args[1])
            partner = partner_row(row, len(self._contexts), choice, attrs["rank"])
            return (yield from self._of(partner, node.args[0]))
        args = []
        for arg in node.args:
            args.append((yield from self._of(row, arg)))
        if op is then_p:
            return True
        if op is custom_p:
            return apply_now(partial(_with_results, attrs), args)
        return args[0][attrs["position"]] if op is result_p else apply(op, *args, **attrs)


def _with_results(attrs: Mapping[str, Any], make: Callable[..., Node], *args: Node) -> list[Node]:
    call = make(custom_p, *args, **attrs)
    return [make(result_p, call, position=position) for position in range(len(attrs["results"]))]


def _as_typed(value: Any, kind: Type) -> Any:
    """A branch widens its numbers to one dtype."""
    if not kind.is_number:
        return value
    return {"bool": bool, "int64": int, "float64": float}[kind.dtype](plain_number(value))
