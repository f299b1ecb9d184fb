"""What a pipeline does to one sample: its draws, the branches that it takes, and the ops on its pixels."""

import linecache
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath
from typing import Any, Literal

import numpy as np

from augkit.engine.planning.workspace import Workspace
from augkit.errors import ConfigError, DataError
from augkit.graph.builtins.control import NEEDS_BATCH, partner_p, select_p
from augkit.graph.builtins.draws import DRAWS
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node, Origin
from augkit.graph.printing.formulas import formula, literal
from augkit.graph.printing.layout import Branch, Layout
from augkit.pipeline.batcher import Batcher
from augkit.plan.tables import Plan

_BOOKKEEPING = ("input", "select", "declare", "result", "stack")
_PYTHON_TYPES = {"bool": bool, "int64": int, "float64": float}


@dataclass(frozen=True)
class Event:
    """One thing that happened to a sample: its `kind` is "draw", "branch" or "op", and `text` describes it.

    `value` is what was drawn, or which way a branch went. `step` is the top-level step, `augmentation` the
    innermost one, and `file` and `line` the place in its code.
    """

    kind: Literal["draw", "branch", "op"]
    step: str
    augmentation: str
    text: str
    value: bool | int | float | None
    file: str
    line: int

    def __str__(self) -> str:
        place = [self.augmentation, self.file and f"{PurePath(self.file).name}:{self.line}"]
        outcome = "" if self.value is None else f" -> {literal(self.value)}"
        return f"{self.kind:6}  {self.text}{outcome}" + f"  # {', '.join(filter(None, place))}" * any(place)


@dataclass(frozen=True, repr=False)
class Explanation:
    """What happened to one sample: all `events` in order, or just its `draws`, `branches` or `ops`.

    It prints by step. Only what the outputs depend on happens, so nothing else is listed. `error` is why
    the sample fails, or None.
    """

    events: tuple[Event, ...]
    error: str | None = None

    @property
    def draws(self) -> list[Event]:
        return [event for event in self.events if event.kind == "draw"]

    @property
    def branches(self) -> list[Event]:
        return [event for event in self.events if event.kind == "branch"]

    @property
    def ops(self) -> list[Event]:
        return [event for event in self.events if event.kind == "op"]

    def __repr__(self) -> str:
        lines = []
        for step, events in groupby(self.events, key=lambda event: event.step):
            lines += [step, *(f"    {event}" for event in events)]
        if self.error:
            lines.append(f"fails: {self.error}")
        return "\n".join(lines) or "no step changes this sample's images"


class Witness:
    """An observer that keeps which nodes each sample of a batch computed, and their numbers."""

    graph: Graph

    def __init__(self) -> None:
        self.has_seen = False
        self._places: Mapping[Node, int] = {}
        self._registers = self._done = np.zeros((0, 0))

    def planned(self, workspace: Workspace) -> None:
        self.has_seen, size = True, len(workspace.rows.numbers)
        self.graph, self._places = workspace.program.graph, workspace.program.index
        self._registers, self._done = workspace.registers[:size].copy(), workspace.done[:size].astype(bool)

    def fused(self, workspace: Workspace, links: Sequence[np.ndarray], plan: Plan) -> None:
        pass

    def ran(self, node: Node) -> np.ndarray:
        """For each sample, whether it computed this node."""
        return self._done[:, self._places[node]] if node in self._places else np.zeros(len(self._done), bool)

    def numbers(self, node: Node) -> np.ndarray:
        """For each sample that `ran` this scalar node, its value."""
        return self._registers[:, self._places[node]] if node in self._places else np.zeros(len(self._done))

    def explanation(self, row: int, error: str | None = None) -> Explanation:
        registers, done = self._registers[row].tolist(), self._done[row]
        values = {
            node: _PYTHON_TYPES[node.type.as_number.dtype](registers[place]) if node.type.is_scalar else None
            for node, place in self._places.items()
            if done[place]
        }
        return Explanation(tuple(_events(self.graph, values)), error)


def explain(batcher: Batcher, sample: Any, index: int, epoch: int) -> Explanation:
    if any(node.primitive is partner_p for node in batcher.graph(sample).nodes):
        raise ConfigError(f"explain follows one sample, and {NEEDS_BATCH}")
    witness = Witness()
    try:
        batcher.plan(sample, index, epoch, witness)
    except DataError as error:
        if not witness.has_seen:  # the sample itself is at fault, and no step has run
            raise
        return witness.explanation(0, str(error))
    return witness.explanation(0)


def _events(graph: Graph, values: Mapping[Node, Any]) -> Iterator[Event]:
    """Walk the graph as it is printed, into the arms that the sample took. `values` has what ran."""
    names, told = _field_names(graph), set()
    todo = Layout(graph).root.items[::-1]
    while todo:
        item = todo.pop()
        node = item.selects[0] if isinstance(item, Branch) else item
        origin = graph.origins.get(node, Origin(""))
        # A branch's select is unfinished if the sample failed inside it.
        if (
            node.primitive is select_p
            and (node in values or item is not node)
            and (on := node.args[0]) in values
        ):
            if (on, origin) not in told:
                told.add((on, origin))
                text = linecache.getline(origin.file, origin.line).strip() or "condition"
                yield _event("branch", origin, text, values[on])
            if isinstance(item, Branch) and values[on] in item.arms:
                todo += item.arms[values[on]].items[::-1]
        elif node in values and (kind := _kind(node)):
            args = [names.get(a, "...") if values.get(a) is None else literal(values[a]) for a in node.args]
            yield _event(kind, origin, formula(node, args, args), values[node])


def _kind(node: Node) -> Literal["draw", "op", None]:
    if node.primitive in DRAWS or node.op == "random_array":
        return "draw"
    return "op" if node.op == "custom" or (node.type.is_image and node.op not in _BOOKKEEPING) else None


def _field_names(graph: Graph) -> dict[Node, str]:
    """Each array goes by the name of the input that it comes from."""
    names = {node: key if isinstance(key, str) else f"sample[{key}]" for key, node in graph.inputs.items()}
    for node in graph.nodes:
        sources = [names[arg] for arg in node.args if arg in names and not arg.type.is_scalar]
        if sources and not node.type.is_scalar:
            names[node] = sources[0]
    return names


def _event(kind: Literal["draw", "branch", "op"], origin: Origin, text: str, value: Any) -> Event:
    return Event(kind, origin.step, origin.augmentation, text, value, origin.file, origin.line)
