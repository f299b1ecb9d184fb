"""What a pipeline does to one sample: its draws, the branches that it takes, and the ops on its pixels."""

import linecache
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Literal

from augkit.engine.inputs.binding import bind_inputs
from augkit.engine.inputs.samples import columns_of, typed_columns
from augkit.engine.planning.planner import plan_batch
from augkit.engine.planning.program import Program
from augkit.engine.planning.workspace import Draws, Workspace
from augkit.engine.warmup import ready_backend
from augkit.errors import ConfigError, DataError
from augkit.fields import declarations
from augkit.graph.nodes import Graph, Node, Origin
from augkit.graph.printing.formulas import formula, literal
from augkit.graph.printing.layout import Branch, Layout
from augkit.graph.rules.control import DRAWS, NEEDS_BATCH

if TYPE_CHECKING:
    from augkit.pipeline import Pipeline

_BOOKKEEPING = ("input", "select", "declare", "result", "stack")
_PYTHON_TYPES = {"bool": bool, "int64": int, "float64": float}


@dataclass(frozen=True)
class Event:
    """`value` is what was drawn, or which way a branch went. `augmentation` is the innermost one."""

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
    """Only what the outputs depend on happens, so nothing else is listed. `error` is why the sample fails."""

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


def explain(pipeline: "Pipeline", sample: Any, index: int, epoch: int) -> Explanation:
    form, columns = columns_of([sample])
    typed = typed_columns(form, columns, declarations(pipeline.fields), {})
    graph = pipeline._graph(form, {key: kind for key, (kind, _) in typed.items()})
    program = Program(graph)
    if program.needs_batch:
        raise ConfigError(f"explain follows one sample, and {NEEDS_BATCH}")
    workspace = Workspace(program, 1, ready_backend(pipeline.device))
    workspace.start(Draws(pipeline._key, epoch, [index]))
    bind_inputs(workspace, {key: values for key, (_, values) in typed.items()}, vetted=True)
    error = None
    try:
        plan_batch(workspace)
    except DataError as failure:
        error = str(failure)
    return explain_row(workspace, 0, error)


def explain_row(workspace: Workspace, row: int, error: str | None = None) -> Explanation:
    """For one sample of a batch that has been planned."""
    program, graph = workspace.program, workspace.program.graph
    registers, done = workspace.registers[row].tolist(), workspace.done[row]
    values = {
        node: _PYTHON_TYPES[node.type.as_number.dtype](registers[place]) if node.type.is_scalar else None
        for node, place in program.index.items()
        if done[place]
    }
    return Explanation(tuple(_events(graph, values)), error)


def _events(graph: Graph, values: Mapping[Node, Any]) -> Iterator[Event]:
    """Walk the graph as it is printed, into the arms that the sample took. `values` has what ran."""
    names, told = _field_names(graph), set()
    todo = Layout(graph).root.items[::-1]
    while todo:
        item = todo.pop()
        node = item.selects[0] if isinstance(item, Branch) else item
        origin = graph.origins.get(node, Origin(""))
        # A branch's select is unfinished if the sample failed inside it.
        if node.op == "select" and (node in values or item is not node) and (on := node.args[0]) in values:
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
    if node.op in DRAWS or node.op == "random_array":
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
