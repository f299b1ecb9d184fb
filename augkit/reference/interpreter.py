"""Run a graph. A node is computed only for the samples that need it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augkit.errors import DataError
from augkit.fields.forms import Key, in_form, items_of
from augkit.graph.builtins.control import input_p, partner_p, partner_row, select_p
from augkit.graph.builtins.numbers import on_numbers, where_p
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node
from augkit.graph.primitive import Primitive
from augkit.graph.table import NodeTable
from augkit.graph.terms import effects_of
from augkit.reference import control, draws, effects, frames, moves, objects  # noqa: F401  (they have the meanings)
from augkit.reference.frames import placed
from augkit.reference.values import MEANINGS, Frame, Sample, Value

Task = tuple[Node, int]  # and the sample's row in the batch


def run(
    graph: Graph, samples: Sequence[Any], *, seed: int, indices: Sequence[int], epoch: int = 0
) -> list[Any]:
    """Each sample of one batch, as the graph leaves it."""
    batch = _Batch([Sample(seed, epoch, index, indices[0]) for index in indices])
    for row, sample in enumerate(samples):
        batch.known |= {(graph.inputs[key], row): x for key, x in _inputs(graph, items_of(sample)).items()}
    results = []
    for row in range(len(samples)):
        batch.value(graph.check, row)
        outputs = {key: batch.value(node, row).data for key, node in graph.outputs.items()}
        results.append(in_form(outputs, graph.output_form))
    return results


def has_meaning(primitive: Primitive) -> bool:
    is_ours = primitive in (input_p, select_p, partner_p) or primitive in MEANINGS
    return is_ours or any((primitive.fold, primitive.effects, primitive.compute))


def _inputs(graph: Graph, items: Mapping[Key, Any]) -> dict[Key, Value]:
    """Annotations lie on the sample's first image, or else on its first mask."""
    types = {key: node.type for key, node in graph.inputs.items()}
    given = {
        key: kind.field.from_user(items[key]) if kind.field else items[key] for key, kind in types.items()
    }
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
        if not _chooses(node):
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
        primitive, data = node.primitive, [value.data for value in values]
        if _chooses(node):
            return values[0]
        if primitive in MEANINGS:
            return MEANINGS[primitive](node, self._samples[row], *values)
        if primitive.fold and on_numbers(node):
            return placed(primitive.fold(*data), node.type)
        if primitive.compute:
            with np.errstate(all="ignore"):
                return frames.computed(node, primitive.compute(node, *data, **node.attrs), values)
        if primitive.effects:
            chain = effects_of(node, self._terms)
            return effects.apply(node, values[0], chain, lambda term: self.value(term.node, row).data)
        raise NotImplementedError(f"{primitive} has no meaning in the reference")


def _chooses(node: Node) -> bool:
    return node.primitive in (select_p, partner_p) or (node.primitive is where_p and on_numbers(node))
