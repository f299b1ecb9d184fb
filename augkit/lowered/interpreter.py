"""Run the reference on symbols, with each branch of the graph as a branch of the target."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import AugkitError, ConfigError, DataError
from augkit.fields.forms import Key
from augkit.graph.builtins.control import partner_p, select_p
from augkit.graph.builtins.indexing import WHOLE, assign_p, index_p, index_parts
from augkit.graph.builtins.numbers import UFUNCS, on_numbers, truth_p
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node
from augkit.graph.primitive import Primitive
from augkit.graph.table import NodeTable
from augkit.lowered.chains import Chains, is_move, needs_pixels
from augkit.lowered.joining import moved
from augkit.lowered.passes import Pass
from augkit.lowered.schedule import DIVISIONS, Schedule, arms_of, key_for
from augkit.lowered.symbols import Symbol, Tape, Target, Undecided, Unsupported, choose, recorded
from augkit.lowered.symbols.indexing import take
from augkit.ops.frames import aligned_p, transform_p
from augkit.ops.objects import take_objects_p
from augkit.reference import effects
from augkit.reference.frames import computed, placed
from augkit.reference.interpreter import chooses, compute, inputs
from augkit.reference.portable import is_known, replaceable
from augkit.reference.values import Sample, Value

_UFUNCS = {primitive: ufunc for ufunc, primitive in UFUNCS.items()}
# What else the tape knows of a node that waits: its pixels, and whether the engine would have stored them.
_FINISHED, _STORED = "finished", "stored"


@dataclass(frozen=True)
class Dialect:
    """What a target can do, which is known without its library.

    `meanings` come ahead of the reference's, and raise Unsupported for an op that the target refuses.
    """

    name: str
    natives: Mapping[Callable[..., Any], Callable[..., Any]]
    meanings: Mapping[Primitive, Callable[..., Value]]
    remedy: str

    def tape(self, target: Target | None) -> Tape:
        return Tape(target, self.natives)


def lower_still(
    graph: Graph, dialect: Dialect, tape: Tape, given: Mapping[Key, Symbol], sample: Sample
) -> dict[Key, Symbol]:
    """Record a graph that knows nothing of time, and return its outputs."""
    interpreter = _Interpreter(graph, dialect, tape, sample)
    interpreter.bind(given)
    interpreter.run([graph.check, *graph.outputs.values()])
    outputs = {}
    for key, node in graph.outputs.items():
        with interpreter.blaming(node, f"the output {key!r}"):
            outputs[key] = tape.lift(interpreter.value(node).data, node.type.dtype).sized(node.type.shape)
    return outputs


class _Interpreter:
    """The tape knows a `Value` for each node that has run, or for one that waits perhaps a `Pass`."""

    def __init__(self, graph: Graph, dialect: Dialect, tape: Tape, sample: Sample) -> None:
        self._graph, self._dialect, self._tape, self._sample = graph, dialect, tape, sample
        self._schedule, self._chains, self._terms = Schedule(graph), Chains(graph), NodeTable()
        self._follows_frames = any(node.primitive in (aligned_p, transform_p) for node in graph.nodes)

    def bind(self, given: Mapping[Key, Symbol]) -> None:
        values = recorded(self._tape, partial(inputs, self._graph, given))
        for key, node in self._graph.inputs.items():
            with self.blaming(node, f"the check of the field {key!r}"):
                recorded(self._tape, partial(_vet, key, node.type.field, given[key], values[key]))
            self._tape.known[node] = values[key]
        self._tape.known.update({node: Value(number) for node, number in self._schedule.fixed.items()})

    def run(self, roots: Sequence[Node]) -> None:
        known = self._tape.known
        needed = [node for node in self._schedule.needed(roots) if node not in known]
        known.update({(_STORED, arg): np.True_ for node in needed for arg in self._chains.stored_by(node)})
        for node in needed:
            if node in known:
                continue
            if chooses(node) and node.primitive is not partner_p:
                self._choose(node, needed)
                continue
            with self.blaming(node, f"the op {node.op!r}"):
                if self._chains.continues(node):
                    known[node] = self._continued(node)
                else:
                    values = [self._argument(node, place) for place in range(len(node.args))]
                    known[node] = recorded(self._tape, partial(self._compute, node, values))

    def value(self, node: Node) -> Value:
        """Of a node that has run, with its pixels."""
        known = self._tape.known
        if not isinstance(known[node], Pass):
            return known[node]
        if (_FINISHED, node) not in known:
            known[_FINISHED, node] = known[node].finished(self._tape, node.type)
        return known[_FINISHED, node]

    def _argument(self, node: Node, place: int) -> Value:
        arg = node.args[place]
        if isinstance(found := self._tape.known[arg], Pass) and not needs_pixels(node, place):
            return found.outline(self._tape, arg.type)
        return self.value(arg)

    def _pass(self, node: Node) -> Pass:
        """What a move of this node's pixels would join."""
        found, is_stored = self._tape.known[node], self._tape.known.get((_STORED, node), False)
        return recorded(
            self._tape,
            lambda: Pass.of(self.value(node), node.type) if isinstance(found, Value) or is_stored else found,
        )

    def _continued(self, node: Node) -> Pass | Value:
        before, values = self._pass(node.args[0]), [self.value(arg) for arg in node.args[1:]]
        if is_move(node):
            after = moved(self._tape, node, before, values, self._chains.is_last_filter(node))
            return after if node in self._chains.waiting else after.finished(self._tape, node.type)
        # Any other link is the same before the moves as after them.
        source = Value(self._tape.lift(before.source), before.frame, before.state)
        if node.primitive is take_objects_p:
            source = recorded(self._tape, partial(self._compute, node, [source, *values]))
        else:
            source = effects.apply(node, source, [], lambda _: None)
        return replace(before, source=source.finest, state=source.state)

    @contextmanager
    def blaming(self, node: Node, what: str) -> Iterator[None]:
        try:
            yield
        except (AugkitError, Undecided):
            raise
        except Exception as error:
            origin = self._graph.origins.get(node)
            # NumPy reports in many ways that it was given a symbol where it needs numbers.
            reason = error if isinstance(error, Unsupported) else "it is computed by Python"
            raise ConfigError(
                f"{f'{origin}: ' if origin else ''}{what} cannot be exported to {self._dialect.name}: "
                f"{reason}. {self._dialect.remedy}"
            ) from error

    def _choose(self, node: Node, needed: Sequence[Node]) -> None:
        known, keys = self._tape.known, list(arms_of(node))
        condition = known[node.args[0]].data
        if is_known(condition):
            if key_for(node, condition) not in keys:
                raise DataError(f"there is no branch number {condition}.")
            (known[node],) = self._arms([node], key_for(node, condition))
            return
        if set(keys) == {False, True} and (node.primitive is not select_p or condition.dtype == bool):
            index, keys = condition.astype(bool), [False, True]
        else:
            index = recorded(self._tape, partial(_place_among, keys, condition))
        if (place := known.get(index.number)) is not None:  # within a branch on the same condition
            (known[node],) = self._arms([node], keys[place])
        elif node.type.is_scalar and all(arm in known for arm in node.args[1:]):
            numbers = [known[arms_of(node)[key]].data for key in keys]
            if index.dtype == bool:
                known[node] = placed(np.where(index, numbers[1], numbers[0]), node.type)
            else:
                known[node] = placed(self._tape.lift(numbers)[index], node.type)
        else:
            group = self._schedule.together(node, [one for one in needed if one not in known])
            with self.blaming(node, "this branch"):
                self._branch(group, index, keys)

    def _branch(self, group: Sequence[Node], index: Symbol, keys: Sequence[Any]) -> None:
        tape, marks = self._tape, [(_STORED, one) for one in self._chains.stored if one in self._tape.known]
        shared = self._shared_pixels(group, index, keys)

        def arm(key: Any) -> list[Any]:
            for node, pixels in shared[key].items():
                tape.known[_FINISHED, node] = tape.known[node].value_of(pixels, node.type)
            results = self._arms(group, key)
            return [*results, *(tape.known.get(mark, np.False_) for mark in marks)]

        results = choose(index, [partial(arm, key) for key in keys])
        tape.known.update(zip([*group, *marks], results, strict=True))

    def _shared_pixels(
        self, group: Sequence[Node], index: Symbol, keys: Sequence[Any]
    ) -> dict[Any, dict[Node, Symbol]]:
        """For each arm. What several read stands once in the graph, for the samples that take those."""
        tape, readers = self._tape, defaultdict[Node, set[Any]](set)
        for key in keys:
            for node in self._schedule.needed(arms_of(one)[key] for one in group):
                for arg in () if node in tape.known else self._chains.read_by(node):
                    if isinstance(tape.known.get(arg), Pass) and (_FINISHED, arg) not in tape.known:
                        readers[arg].add(key)
        shared: dict[Any, dict[Node, Symbol]] = {key: {} for key in keys}
        for node, reading in readers.items():
            if len(reading) > 1:
                is_read = take(np.array([key in reading for key in keys]), index, 0)
                blank = partial(np.zeros, [1] * len(node.type.shape), node.type.dtype)
                pixels = choose(is_read, [blank, partial(tape.known[node].pixels, tape, node.type)])
                for key in reading:
                    shared[key][node] = pixels
        return shared

    def _arms(self, choices: Sequence[Node], key: Any) -> list[Pass | Value]:
        arms = [arms_of(choice)[key] for choice in choices]
        self.run(arms)
        return [
            self._pass(arm) if choice in self._chains.waiting else self.value(arm)
            for choice, arm in zip(choices, arms, strict=True)
        ]

    def _compute(self, node: Node, given: Sequence[Value]) -> Value:
        primitive, values = node.primitive, list(given)
        if primitive is partner_p:
            raise Unsupported("it mixes samples, and an export sees one at a time")
        if self._follows_frames and _may_move_pixels(node):
            raise Unsupported("labels cannot follow pixels that indexing moves; use ak.ops.crop or flip")
        if primitive in self._dialect.meanings:
            return self._dialect.meanings[primitive](self._tape, node, *values)
        if not is_known([value.data for value in values]):
            if primitive in _UFUNCS and on_numbers(node):
                return _on_numbers(node, [value.data for value in values])
            if primitive is truth_p:
                return computed(node, values[0].data != 0, values)
            if primitive in (index_p, assign_p) or node.args[0].type.is_pixels:
                values[0] = replace(values[0], data=self._tape.lift(values[0].data))
        return compute(node, self._sample, values, self._terms, lambda term: self._term(term.node).data)

    def _term(self, node: Node) -> Value:
        """A kernel's parameter, which is arithmetic on the op's arguments."""
        if node not in self._tape.known:
            self._tape.known[node] = self._compute(node, [self._term(arg) for arg in node.args])
        return self.value(node)


def _on_numbers(node: Node, numbers: list[Any]) -> Value:
    if node.primitive is truth_p:
        return Value(numbers[0].astype(bool))
    if node.primitive in DIVISIONS and numbers[1] == 0:
        raise DataError("a step divided by zero.")
    if node.type.dtype != "bool":
        numbers = [number + 0 for number in numbers]  # booleans count as integers
    return placed(as_written(_UFUNCS[node.primitive], *numbers), node.type)


@replaceable
def as_written(ufunc: Callable[..., Any], *numbers: Any) -> Any:
    """A step's own arithmetic. Its last bit may decide a branch or a size, so no optimizer may reorder it."""
    return ufunc(*numbers)


def _place_among(keys: Sequence[int], number: Symbol) -> Symbol:
    is_in_order = list(keys) == list(range(len(keys)))
    if not ((number >= 0) & (number < len(keys)) if is_in_order else (number == np.array(keys)).any()):
        raise DataError(f"there is no branch number {number}.")
    return number.astype(np.int64) if is_in_order else (number == np.array(keys)).argmax()


def _may_move_pixels(node: Node) -> bool:
    """The engine notices when this leaves an annotation behind, and the reference does not."""
    if node.primitive is assign_p:
        return (
            node.args[0].type.is_pixels and node.args[2].type.is_pixels and len(node.args[1].type.shape) > 1
        )
    if node.primitive is not index_p or not (node.type.is_pixels and (kind := node.args[0].type).is_pixels):
        return False
    parts = [part for part in index_parts(kind, node.args[1:], node.attrs["pattern"]) if part != "new"]
    return parts[kind.height_axis : kind.height_axis + 2] != [WHOLE, WHOLE]


def _vet(key: Key, field: fields.Field | None, given: Any, value: Value) -> None:
    """The checks that the pipeline makes of a sample's own values."""
    try:
        if field is not None:
            field.check(given)
        if isinstance(field, fields.Boxes) and value.frame:
            boxes = given.astype(np.float64)
            if not np.isfinite(boxes).all():
                raise DataError("a box is not finite.")
            sizes, owners = value.frame.extent[None], np.zeros_like(boxes[:, 0])
            for wrong, reason in field.mistakes(boxes, sizes, owners):
                if wrong.any():
                    raise DataError(f"a box {reason}.")
    except DataError as error:
        error.field = key
        raise
