"""The net under the tracer: on its first samples, each step that is not built in is compared with eager mode.

Both sides start from the same values and run the same ops one by one, on the CPU, so neither fusion, draft
decoding nor the device comes into it. Only what the step's Python decides can differ.
"""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from augkit.backends.memory import to_host
from augkit.engine.clips.rows import clip_rows
from augkit.engine.immediate import load_samples
from augkit.engine.inputs.samples import TypedColumns, values_of
from augkit.engine.planning.workspace import Draws
from augkit.errors import DataError, TraceError
from augkit.fields.forms import Key, items_of
from augkit.graph.clips import split, takes_clips
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node
from augkit.graph.types import Type
from augkit.ops.dispatch import NUMBERS, plain_number, typed_number
from augkit.pipeline.differences import REMEDY, row_difference
from augkit.pipeline.eager import EagerRun
from augkit.pipeline.recipe import Recipe, given_form, take_step
from augkit.pipeline.rehearsal import Interpreter, OperatorCall, Rehearsal
from augkit.pipeline.setup import Setup
from augkit.steps import Step
from augkit.steps.plain import leaves
from augkit.tracing.python.failures import is_deliberate
from augkit.tracing.python.places import Owner, owner_of
from augkit.tracing.python.reach import take_snapshot

SAMPLES = 4

Items = dict[Key, Any]
Verdict = tuple[str, int, str | None]  # the step, the sample's place in the batch, and what differs


@dataclass
class _Progress:
    left: int = SAMPLES
    thread: int = field(default_factory=threading.get_ident)
    failure: str | None = None


_progress: WeakKeyDictionary[Graph, _Progress] = WeakKeyDictionary()
_lock = threading.RLock()


def _unlock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock)


def is_verified(setup: Setup, graph: Graph) -> bool:
    return not setup.verify or ((progress := _progress.get(graph)) is not None and progress.left == 0)


def verify(setup: Setup, graph: Graph, typed: TypedColumns, draws: Draws, *, batched: bool) -> None:
    """Raise a TraceError if the graph has differed from eager mode, on these samples or on earlier ones.

    What a step changes in Python is put back afterwards, and no batch may be running meanwhile. So other
    threads wait, and only one that is alone goes on to its further single samples.
    """
    if is_verified(setup, graph):
        return
    with _lock:
        progress = _progress.get(graph) or _Progress()
        goes_on = not batched and progress.thread == threading.get_ident()
        if progress.left and not progress.failure and (batched or goes_on):
            try:
                found = list(verdicts(setup.recipe, graph, typed, draws, batched=batched))
            except DataError:
                return  # a sample cannot be read, which the batch reports. The next one has its turn
            if setup.graphs.is_current(graph):
                progress.failure = next(
                    (_message(name, problem) for name, _, problem in found if problem), None
                )
        _progress[graph] = progress
        if progress.failure:
            raise TraceError(progress.failure)
        progress.left = max(progress.left - 1, 0) if goes_on and _own_steps(setup.recipe) else 0


def _message(name: str, problem: str) -> str:
    return (
        f"step {name!r} does not do in the graph what it does in eager mode: {problem}.\n{REMEDY}. "
        "Move that part into an ak.custom_op. To run the graph as it is, give the Pipeline verify=False."
    )


def _own_steps(recipe: Recipe) -> list[str]:
    return [name for name, step in recipe.steps.items() if not _is_built_in(step)]


def _is_built_in(step: object) -> bool:
    if not isinstance(step, Step) or owner_of(step.augmentation.function.__globals__) is not Owner.BUILT_IN:
        return False
    return all(_is_built_in(leaf) for _, leaf in leaves(step.parameters, "") if callable(leaf))


def verdicts(
    recipe: Recipe, graph: Graph, typed: TypedColumns, draws: Draws, *, batched: bool
) -> Iterator[Verdict]:
    """One for each step that is not built in and each of the first samples, where both sides can be run.

    A failure says nothing: the batch itself will report a bad sample, a stand-in may not suit a step, and
    some steps can be traced but not run eagerly, as when they call `.clip()` on a number.
    """
    if not (own := _own_steps(recipe)):
        return
    draws, given = draws._replace(indices=draws.indices[:SAMPLES]), list(graph.inputs)
    if takes_clips(graph):  # steps are written for one frame, and are compared on the first
        graph = split(graph).one_frame
        typed = {
            key: (graph.inputs[key].type, rows) for key, rows in clip_rows(graph, values_of(typed)).items()
        }
    first = {key: (kind, list(map(to_host, values[:SAMPLES]))) for key, (kind, values) in typed.items()}
    comparison = _Comparison(recipe, graph, first, draws, batched)
    before: Mapping[Key, Node] = {key: graph.inputs[key] for key in given}
    for name, after in graph.stages.items():
        if name in own:
            yield from comparison.of_step(name, before, after)
        before = after


class _Comparison:
    def __init__(
        self, recipe: Recipe, graph: Graph, typed: TypedColumns, draws: Draws, batched: bool
    ) -> None:
        self._recipe, self._graph, self._batched = recipe, graph, batched
        self._runs = [EagerRun(draws._replace(row=row), row, None) for row in range(len(draws.indices))]
        self._contexts = [Rehearsal(run) for run in self._runs]
        self._interpreter = Interpreter(load_samples(typed, draws), self._contexts)

    def of_step(self, name: str, before: Mapping[Key, Node], after: Mapping[Key, Node]) -> list[Verdict]:
        given = [self._stage(row, before) for row in range(len(self._runs))]
        for context in self._contexts:
            context.calls.clear()
        traced = [self._stage(row, after) for row in range(len(self._runs))]
        batch = [items or {} for items in given] if self._batched else None
        found = []
        # State goes on from sample to sample, as in eager mode, but counters and logs must not show it later.
        snapshot = take_snapshot(self._recipe.steps[name])
        try:
            for row, (items, result) in enumerate(zip(given, traced, strict=True)):
                if items is not None and result is not None:
                    context = Rehearsal(self._runs[row]._replace(batch=batch))
                    context.fields = {key: node.type.field for key, node in before.items() if node.type.field}
                    with suppress(Exception):
                        found.append((name, row, self._difference(context, name, items, result, after)))
        finally:
            snapshot.roll_back()
        # The values of a sample that the graph fails are arbitrary.
        return [one for one in found if not one[2] or self._stage(one[1], {0: self._graph.check})]

    def _stage(self, row: int, nodes: Mapping[Key, Node]) -> Items | None:
        try:
            return {key: _held(self._interpreter.value(row, node), node.type) for key, node in nodes.items()}
        except Exception:
            return None

    def _difference(
        self, context: Rehearsal, name: str, given: Items, traced: Items, nodes: Mapping[Key, Node]
    ) -> str | None:
        sample = given_form(dict(given), self._graph.given_forms[name])
        try:
            with context, np.errstate(over="raise"):  # NumPy's small scalars wrap, and a graph's do not
                eager = items_of(take_step(context, self._recipe, name, self._recipe.steps[name], sample))
        except DataError as error:
            if error.__cause__ is None or not is_deliberate(error.__cause__):
                raise
            return f"only eager mode fails, at {error.reason}"
        if problem := _items_difference(traced, eager, {key: node.type for key, node in nodes.items()}):
            return problem
        calls = self._contexts[context.run.position].calls
        return next(filter(None, (_call_difference(call, context.calls) for call in calls)), None)


def _held(value: Any, kind: Type) -> Any:
    """A number with its dtype and its field, as eager mode hands it from step to step."""
    if not kind.is_scalar:
        return value
    if kind.dtype not in ("bool", "int64", "float64"):
        value = np.dtype(kind.dtype).type(value)
    return typed_number(value, kind.field) if kind.field else value


def _call_difference(call: OperatorCall, eager: list[OperatorCall]) -> str | None:
    """A graph leaves out the calls that nothing needs, and makes the others in an order of its own."""
    twins = [other for other in eager if other.name == call.name]
    problems = [_items_difference(call.arguments, twin.arguments, call.types) for twin in twins]
    if not problems:
        return f"only the graph calls the custom operator {call.name!r}"
    return f"the custom operator {call.name!r} gets other arguments: {problems[0]}" if all(problems) else None


def _items_difference(traced: Items, eager: Items, types: Mapping[Key, Type]) -> str | None:
    """A graph only passes other objects on, and they may have no equality."""
    plain = (str, bytes, os.PathLike, type(None), *NUMBERS)
    comparable = {
        key: kind
        for key, kind in types.items()
        if kind.dtype != "object" or all(isinstance(x, plain) for x in _parts(traced[key]))
    }
    ours, theirs = ({key: plain_number(value) for key, value in items.items()} for items in (traced, eager))
    return row_difference(ours, theirs, comparable)


def _parts(value: Any) -> list[Any]:
    return np.asarray(value).ravel().tolist() if isinstance(value, np.ndarray) else [value]
