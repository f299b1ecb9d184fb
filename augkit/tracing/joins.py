"""Joins the paths of a fork into one, in which what differs between them is a `select` node."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import is_dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from augkit.errors import TraceError
from augkit.fields import Field
from augkit.graph.builtins.arrays import declare_p
from augkit.graph.nodes import Node
from augkit.tracing.paths import Fork, Lift, Path, State, Write
from augkit.tracing.python.rollback import (
    CellBox,
    Contents,
    DictBox,
    GlobalBox,
    ListBox,
    SlotBox,
    Snapshot,
    Whole,
)
from augkit.tracing.recorder import Recorder
from augkit.tracing.scopes import check_scope
from augkit.tracing.traced import Traced
from augkit.tracing.writes import arrays_of, latest

_NUMBERS = (bool, int, float, np.bool_, np.number, np.ndarray)
_COMPARABLE = (bool, int, float, str, bytes, range, slice, np.generic, np.dtype)


class Unjoinable(Exception):
    """The paths differ in something that a graph cannot hold."""

    def __init__(self, difference: str) -> None:
        super().__init__(difference)
        self.difference = difference
        self.place = ""


def join(context: Recorder, fork: Fork, arms: Mapping[Any, Path], snapshot: Snapshot, lift: Lift) -> Path:
    checks = fork.state.checks + _check_of_arms(context, fork, arms)
    live = {key: path for key, path in arms.items() if path.error is None}
    if len(live) <= 1:
        path = next(iter((live or arms).values()))
        facts = path.state.facts if live else fork.state.facts
        return path._replace(state=path.state._replace(checks=checks, facts=facts))
    merger = _Merger(context, fork, live, snapshot, lift)
    with _within("the sample"):
        result = merger.value([path.result for path in live.values()])
    changes = {key: merger.box(key) for key in {key: None for path in live.values() for key in path.changes}}
    counters = {per: merger.counter(per) for per in fork.state.counters}
    return Path(State(counters, checks, merger.facts, merger.writes()), result, changes)


def _check_of_arms(context: Recorder, fork: Fork, arms: Mapping[Any, Path]) -> tuple[Node, ...]:
    done = {None, *fork.state.checks}
    left = {
        key: [check for check in (*path.state.checks, path.failure) if check and check not in done]
        for key, path in arms.items()
    }
    if not any(left.values()):
        return ()
    chains = {key: context.in_order(checks, fork.origin) for key, checks in left.items()}
    return (context.select(fork.on, chains, fork.origin),)


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except Unjoinable as problem:
        problem.place = place + problem.place
        raise


class _Merger:
    """Each method takes one thing from every path that is still alive, and gives one for all."""

    def __init__(
        self, context: Recorder, fork: Fork, live: Mapping[Any, Path], snapshot: Snapshot, lift: Lift
    ) -> None:
        self.context, self.fork, self.snapshot, self.lift = context, fork, snapshot, lift
        self.keys, self.paths = list(live), list(live.values())
        self.facts = context.bounds.either([path.state.facts for path in self.paths])
        self.copies: dict[tuple[int, ...], Any] = {}
        self.arrays: dict[tuple[int, ...], Traced] = {}
        self.lost: list[Traced] = []
        self.groups: dict[tuple[int, int], tuple[int, ...]] = {}

    def counter(self, per: str) -> int | Node:
        counters = [path.state.counters[per] for path in self.paths]
        if len(set(counters)) == 1:
            return counters[0]
        return self._select([c if isinstance(c, Node) else self.context.table.constant(c) for c in counters])

    def writes(self) -> dict[int, Write]:
        """Ask last: the arrays that have been joined by then may be lost too."""
        merged = {id(array): Write(array, None) for array in self.lost}
        targets = {key: write.target for path in self.paths for key, write in path.state.writes.items()}
        for key, target in targets.items():
            contents = [latest(target, path.state.writes) for path in self.paths]
            if any(one is None for one in contents):
                merged[key] = Write(target, None)
            elif all(one is contents[0] for one in contents):
                merged[key] = Write(target, contents[0])
            elif all(map(self._exists, contents, self.paths)):  # otherwise one path made it for itself
                merged[key] = Write(target, self._selected(contents))
        return merged

    def _exists(self, value: Traced, path: Path) -> bool:
        return all(self.context.bounds.implies(path.state.facts, *fact) for fact in value.facts.items())

    def box(self, key: Hashable) -> Contents:
        box, old = self.snapshot.boxes[key]
        all_contents = [path.changes.get(key, old) for path in self.paths]
        if not isinstance(box, CellBox | GlobalBox | SlotBox):
            with _within(box.name):
                return self._contents(all_contents)
        with _within(f"the variable {box.name}"):
            if not all(all_contents) and any(all_contents):
                raise Unjoinable("is set on one path and not on another")
            return [self.value(column) for column in zip(*all_contents, strict=True)]

    def value(self, values: Sequence[Any]) -> Any:
        first = values[0]
        if all(value is first for value in values):
            return first
        if all(type(value) is type(first) for value in values):
            if self._are_equal(values):
                return first
            if isinstance(first, tuple):
                items = self._contents([list(value) for value in values])
                return first._make(items) if hasattr(first, "_make") else type(first)(items)
            if isinstance(first, list | dict | deque) or _is_record(first):
                return self._container(values)
        if self._can_lift(values):
            return self._traced(values)
        self.context.numbers_differed |= all(isinstance(value, _NUMBERS) for value in values)
        other = next((v for v in values if _describe(v) != _describe(first)), values[-1])
        raise Unjoinable(f"is {_describe(first)} on one path and {_describe(other)} on another")

    def _are_equal(self, values: Sequence[Any]) -> bool:
        first = values[0]
        if isinstance(first, np.ndarray):
            if any(id(value) in self.snapshot.boxes for value in values):
                return False
            return len({(value.dtype, value.shape, value.tobytes()) for value in values}) == 1
        if isinstance(first, Whole | Field | frozenset):
            return all(value == first for value in values)
        return isinstance(first, _COMPARABLE) and len(set(map(repr, values))) == 1

    def _can_lift(self, values: Sequence[Any]) -> bool:
        if not all(isinstance(value, (Traced, str, bytes, *_NUMBERS)) for value in values):
            return False
        if self.lift is Lift.EVERYTHING or any(isinstance(value, Traced) for value in values):
            return True
        return self.lift is Lift.NUMBERS and all(isinstance(value, _NUMBERS) for value in values)

    def _traced(self, values: Sequence[Any]) -> Traced:
        """Two names for one array on every path stay so, as a write into one must reach the other."""
        arrays = [value for value in values if isinstance(value, Traced) and value.ndim]
        if not arrays:
            return self._selected(values)
        ids = tuple(map(id, values))
        if ids not in self.arrays:
            contents = [latest(v, path.state.writes) for v, path in zip(values, self.paths, strict=True)]
            is_lost = any(one is None for one in contents)
            joined = self.arrays[ids] = self._selected(values if is_lost else contents)
            joined._sources = tuple({id(one): one for array in arrays for one in arrays_of(array)}.values())
            joined._is_view = any(array._is_view for array in arrays)
            self.context.joined_arrays.append(joined)
            if is_lost:
                self.lost.append(joined)
        return self.arrays[ids]

    def _selected(self, values: Sequence[Any]) -> Traced:
        nodes = []
        for value, path in zip(values, self.paths, strict=True):
            if isinstance(value, Traced):
                check_scope(value, self.context, path.state.facts, self.fork.origin)
                nodes.append(value.node)
            else:
                nodes.append(self.context.constant(self._array_at_end(value, path), self.fork.origin))
        types = {node.type for node in nodes}
        are_mixed_scalars = len(types) > 1 and all(kind.is_scalar for kind in types)
        joined = self._select_numbers(nodes) if are_mixed_scalars else self._select(nodes)
        return Traced(joined, self.context, self.facts, self.fork.origin)

    def _select_numbers(self, nodes: list[Node]) -> Node:
        """Arithmetic makes a plain number of a label, so the two must join. A field that all have is kept."""
        context, origin = self.context, self.fork.origin
        joined = self._select([context.as_number(node, origin) for node in nodes])
        field, *others = {node.type.field for node in nodes}
        return joined if others or field is None else context.make(declare_p, origin, joined, field=field)

    def _array_at_end(self, value: Any, path: Path) -> Any:
        """An array that the path wrote into has been rolled back since."""
        if isinstance(value, np.ndarray) and id(value) in path.changes:
            return np.frombuffer(path.changes[id(value)][0].value, value.dtype).reshape(value.shape)
        return value

    def _select(self, nodes: list[Node]) -> Node:
        try:
            return self.context.select(
                self.fork.on, dict(zip(self.keys, nodes, strict=True)), self.fork.origin
            )
        except TraceError as mismatch:
            raise Unjoinable(str(mismatch).removeprefix("a value ")) from None

    def _container(self, values: Sequence[Any]) -> Any:
        """A new container that stands for a different one on each path."""
        is_record = not isinstance(values[0], list | dict | deque)
        stores = [vars(value) for value in values] if is_record else values
        ids = tuple(map(id, stores))
        if self.lift is not Lift.EVERYTHING:
            regrouped = any(self.groups.setdefault(place, ids) != ids for place in enumerate(ids))
            if regrouped or len(self.snapshot.boxes.keys() & ids) > 1:
                raise Unjoinable("is one container on one path and a different one on another")
        if ids not in self.copies:
            merged = self.copies[ids] = copy.copy(values[0])
            kind = DictBox if isinstance(stores[0], dict) else ListBox
            ends = zip(self.paths, stores, strict=True)
            contents = self._contents([p.changes.get(id(store), kind(store, "").read()) for p, store in ends])
            kind(vars(merged) if is_record else merged, "").write(contents)
        return self.copies[ids]

    def _contents(self, all_contents: list[Contents]) -> Contents:
        first = all_contents[0]
        for other in all_contents[1:]:
            if isinstance(first, list) and len(first) != len(other):
                raise Unjoinable(f"has {len(first)} items on one path and {len(other)} on another")
            reordered = self.lift is Lift.EVERYTHING and isinstance(first, dict) and set(first) == set(other)
            if isinstance(first, dict) and list(first) != list(other) and not reordered:
                raise Unjoinable(f"has the keys {list(first)} on one path and {list(other)} on another")
        merged = {}
        for key in first if isinstance(first, dict) else range(len(first)):
            with _within(f"[{key!r}]"):
                merged[key] = self.value([contents[key] for contents in all_contents])
        return merged if isinstance(first, dict) else list(merged.values())


def _is_record(value: object) -> bool:
    """An object that is nothing but its attributes."""
    is_plain = isinstance(value, SimpleNamespace) or (is_dataclass(value) and not isinstance(value, type))
    return is_plain and hasattr(value, "__dict__") and not callable(value)


def _describe(value: object) -> str:
    if isinstance(value, Traced):
        return str(value.type)
    if isinstance(value, Whole):
        return "filled in one way"
    if value is None or isinstance(value, bool | int | float | str):
        return repr(value)
    return f"a {type(value).__name__}"
