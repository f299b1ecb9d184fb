"""Run the reference on symbols, with each branch of the graph as a branch of the target."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import AugkitError, ConfigError, DataError
from augkit.fields.forms import Key
from augkit.graph.builtins.clips import is_clip
from augkit.graph.builtins.control import partner_p, select_p
from augkit.graph.builtins.indexing import WHOLE, assign_p, index_p, index_parts
from augkit.graph.builtins.numbers import UFUNCS, on_numbers, truth_p
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node
from augkit.graph.primitive import Primitive
from augkit.graph.table import NodeTable
from augkit.lowered.schedule import DIVISIONS, Schedule, arms_of, key_for
from augkit.lowered.symbols import Symbol, Tape, Target, Undecided, Unsupported, choose, recorded
from augkit.ops.frames import aligned_p, transform_p
from augkit.reference.frames import computed, placed
from augkit.reference.interpreter import chooses, compute, inputs
from augkit.reference.portable import is_known
from augkit.reference.values import Sample, Value

_UFUNCS = {primitive: ufunc for ufunc, primitive in UFUNCS.items()}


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


def lower(
    graph: Graph, dialect: Dialect, tape: Tape, given: Mapping[Key, Symbol], sample: Sample
) -> dict[Key, Symbol]:
    """Record the graph for one sample, and return its outputs."""
    interpreter = _Interpreter(graph, dialect, tape, sample)
    interpreter.bind(given)
    _, *values = interpreter.values([graph.check, *graph.outputs.values()])
    outputs = {}
    for (key, node), value in zip(graph.outputs.items(), values, strict=True):
        with interpreter.blaming(node, f"the output {key!r}"):
            outputs[key] = tape.lift(value.data, node.type.dtype).sized(node.type.shape)
    return outputs


def refuse_inputs(graph: Graph, dialect: Dialect) -> None:
    for key, node in graph.inputs.items():
        if is_clip(node.type):
            raise ConfigError(
                f"the field {key!r} cannot be exported to {dialect.name}, as it is a clip. Export the steps "
                "for one frame, and give each frame of a clip the same index."
            )
        if node.type.dtype == "object" and node.type.is_spatial:
            raise ConfigError(
                f"the field {key!r} cannot be exported to {dialect.name}, as no tensor holds "
                f"{type(node.type.field).__name__}. Leave it out of the example, or give masks in its place."
            )


class _Interpreter:
    def __init__(self, graph: Graph, dialect: Dialect, tape: Tape, sample: Sample) -> None:
        self._graph, self._dialect, self._tape, self._sample = graph, dialect, tape, sample
        self._schedule, self._terms = Schedule(graph), NodeTable()
        self._follows_frames = any(node.primitive in (aligned_p, transform_p) for node in graph.nodes)

    def bind(self, given: Mapping[Key, Symbol]) -> None:
        values = recorded(self._tape, partial(inputs, self._graph, given))
        for key, node in self._graph.inputs.items():
            with self.blaming(node, f"the check of the field {key!r}"):
                recorded(self._tape, partial(_vet, key, node.type.field, given[key], values[key]))
            self._tape.known[node] = values[key]
        self._tape.known.update({node: Value(number) for node, number in self._schedule.fixed.items()})

    def values(self, roots: Sequence[Node]) -> list[Value]:
        known = self._tape.known
        needed = [node for node in self._schedule.needed(roots) if node not in known]
        for node in needed:
            if node in known:
                continue
            if chooses(node) and node.primitive is not partner_p:
                self._choose(node, needed)
                continue
            with self.blaming(node, f"the op {node.op!r}"):
                known[node] = recorded(self._tape, partial(self._compute, node))
        return [known[root] for root in roots]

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
            (known[node],) = self.values([arms_of(node)[key_for(node, condition)]])
            return
        if set(keys) == {False, True} and (node.primitive is not select_p or condition.dtype == bool):
            index, keys = condition.astype(bool), [False, True]
        else:
            index = recorded(self._tape, partial(_place_among, keys, condition))
        if (place := known.get(index.number)) is not None:  # within a branch on the same condition
            (known[node],) = self.values([arms_of(node)[keys[place]]])
        elif node.type.is_scalar and all(arm in known for arm in node.args[1:]):
            numbers = [known[arms_of(node)[key]].data for key in keys]
            if index.dtype == bool:
                known[node] = placed(np.where(index, numbers[1], numbers[0]), node.type)
            else:
                known[node] = placed(self._tape.lift(numbers)[index], node.type)
        else:
            group = self._schedule.together(node, [one for one in needed if one not in known])
            arms = [partial(self.values, [arms_of(one)[key] for one in group]) for key in keys]
            with self.blaming(node, "this branch"):
                known.update(zip(group, choose(index, arms), strict=True))

    def _compute(self, node: Node) -> Value:
        primitive, values = node.primitive, [self._tape.known[arg] for arg in node.args]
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
            for arg in node.args:
                self._term(arg)
            self._tape.known[node] = self._compute(node)
        return self._tape.known[node]


def _on_numbers(node: Node, numbers: list[Any]) -> Value:
    if node.primitive is truth_p:
        return Value(numbers[0].astype(bool))
    if node.primitive in DIVISIONS and numbers[1] == 0:
        raise DataError("a step divided by zero.")
    if node.type.dtype != "bool":
        numbers = [number + 0 for number in numbers]  # booleans count as integers
    return placed(_UFUNCS[node.primitive](*numbers), node.type)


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
