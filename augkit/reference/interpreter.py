"""Run a graph. A node is computed only for the samples that need it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from augkit.errors import DataError
from augkit.fields.forms import Key, in_form, items_in
from augkit.graph.builtins.control import input_p, partner_p, partner_row, select_p
from augkit.graph.builtins.numbers import on_numbers, where_p
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node
from augkit.graph.primitive import Primitive
from augkit.graph.table import NodeTable
from augkit.graph.terms import Term, effects_of
from augkit.graph.types import Type
from augkit.reference import arrays, control, draws, effects, frames, moves, objects  # noqa: F401  (meanings)
from augkit.reference.frames import placed
from augkit.reference.values import MEANINGS, Frame, Sample, Value

Task = tuple[Node, int]  # and the sample's row in the batch


def run(
    graph: Graph, samples: Sequence[Any], *, seed: int, indices: Sequence[int], epoch: int = 0
) -> list[Any]:
    """Each sample of one batch, as the graph leaves it."""
    batch = _Batch([Sample(seed, epoch, index, indices[0], len(indices) == 1) for index in indices])
    for row, sample in enumerate(samples):
        types = {key: node.type for key, node in graph.inputs.items()}
        items = {
            key: _from_user(value, types[key]) for key, value in items_in(sample, graph.input_form).items()
        }
        batch.known |= {(graph.inputs[key], row): x for key, x in inputs(graph, items).items()}
    results = []
    for row in range(len(samples)):
        batch.value(graph.check, row)
        outputs = {key: batch.value(node, row).data for key, node in graph.outputs.items()}
        results.append(in_form(outputs, graph.output_form))
    return results


def has_meaning(primitive: Primitive) -> bool:
    is_ours = primitive in (input_p, select_p, partner_p) or primitive in MEANINGS
    return is_ours or any((primitive.fold, primitive.effects, primitive.compute))


def _from_user(value: Any, kind: Type) -> Any:
    return kind.field.from_user(value) if kind.field else value


def inputs(graph: Graph, given: Mapping[Key, Any]) -> dict[Key, Value]:
    """Annotations lie on the sample's first image, or else on its first mask."""
    types = {key: node.type for key, node in graph.inputs.items()}
    pixels = [key for key, kind in types.items() if kind.is_pixels]
    pixels.sort(key=lambda key: (not types[key].is_image, types[key].is_per_object))
    frame = placed(given[pixels[0]], types[pixels[0]]).frame if pixels else Frame.of_source(0, 0)
    return {key: placed(given[key], kind, frame if kind.is_points else None) for key, kind in types.items()}


class _Batch:
    def __init__(self, samples: list[Sample]) -> None:
        self.known: dict[Task, Value] = {}
        self._samples, self._terms = samples, NodeTable()

    def value(self, node: Node, row: int) -> Value:
        """A graph may be deeper than Python's stack, so this keeps its own."""
        todo = [(node, row)]
        while todo:
            task = todo[-1]
            needs = [] if task in self.known else self._needs(*task)
            if missing := next((need for need in needs if need not in self.known), None):
                todo.append(missing)
            elif todo.pop() not in self.known:
                self.known[task] = self._compute(*task, [self.known[need] for need in needs])
        return self.known[node, row]

    def _needs(self, node: Node, row: int) -> list[Task]:
        """A branch and a partner say what else they need once their number is known."""
        if not chooses(node):
            return [(arg, row) for arg in node.args]
        first = node.args[1 if node.primitive is partner_p else 0], row
        if first not in self.known:
            return [first]
        number = self.known[first].data
        if node.primitive is partner_p:
            return [(node.args[0], partner_row(row, len(self._samples), number, node.attrs["rank"]))]
        if node.primitive is where_p:
            return [(node.args[1 if number else 2], row)]
        if number not in node.attrs["keys"]:
            raise DataError(f"there is no branch number {number}.")
        return [(node.args[1 + node.attrs["keys"].index(number)], row)]

    def _compute(self, node: Node, row: int, values: list[Value]) -> Value:
        if chooses(node):
            return values[0]
        return compute(node, self._samples[row], values, self._terms, lambda x: self.value(x.node, row).data)


def compute(
    node: Node, sample: Sample, values: Sequence[Value], terms: NodeTable, value_of: Callable[[Term], Any]
) -> Value:
    """A node that chooses nothing, from its arguments. Arithmetic for its kernels goes into `terms`."""
    primitive, data = node.primitive, [value.data for value in values]
    with np.errstate(all="ignore"):
        if primitive in MEANINGS:
            return MEANINGS[primitive](node, sample, *values)
        if primitive.fold and on_numbers(node):
            return placed(primitive.fold(*data), node.type)
        if primitive.compute:
            return frames.computed(node, primitive.compute(node, *data, **node.attrs), values)
        if primitive.effects:
            return effects.apply(node, values[0], effects_of(node, terms), value_of)
    raise NotImplementedError(f"{primitive} has no meaning in the reference")


def chooses(node: Node) -> bool:
    return node.primitive in (select_p, partner_p) or (node.primitive is where_p and on_numbers(node))
