"""Which values a node can still have on a path, so that `if k < 3: steps[k]` explores nothing impossible.

A *source* is a node with few possible values: a bounded draw, a bool, or something that depends on several
of those. Every other bounded node is a function of one source, kept as a table.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

from augkit.graph.builtins.control import const_p, select_p
from augkit.graph.builtins.draws import integers_p, permutation_p
from augkit.graph.builtins.numbers import modulo_p
from augkit.graph.nodes import Node

Facts = Mapping[Node, frozenset[Any]]  # the values that sources can still have; never changed in place

MAX_VALUES = 4096  # a node with more counts as unbounded
MAX_INFERENCES = 64  # how far to look into a source for what its value says about others


class Table(NamedTuple):
    """A node's value for each value of its source. A constant has no source, and the one key None."""

    source: Node | None
    values: Mapping[Any, Any]


class Bounds:
    """Tables are made on demand, because few nodes are ever branched on."""

    def __init__(self) -> None:
        self._tables: dict[Node, Table | None] = {}

    def values(self, node: Node, facts: Facts) -> list[Any] | None:
        """The values that are still possible, in the order to explore them, or None if they are not known."""
        table = self._table_under(node, facts)
        if table is None:
            return None
        found = {table.values[key] for key in self._alive(table, facts) if key in table.values}
        return sorted(found or set(table.values.values()), reverse=node.type.dtype == "bool")

    def options(self, node: Node, values: list[Any], facts: Facts) -> dict[Any, Facts]:
        """What is known once `node` has each of `values`, leaving out those that contradict the facts."""
        ways = {value: self.assume(node, {value}, facts) for value in values}
        return {value: way for value, way in ways.items() if way is not None} or {values[0]: facts}

    def assume(self, node: Node, wanted: Collection[Any], facts: Facts) -> Facts | None:
        """The facts given that `node` has one of the `wanted` values, or None if it cannot."""
        if self._table_under(node, facts) is None:
            return {**facts, node: frozenset(wanted)}
        return self._narrow(node, wanted, facts, iter(range(MAX_INFERENCES)))

    def either(self, ways: list[Facts]) -> Facts:
        """What is known on all of several paths."""
        shared = {}
        for source in ways[0]:
            if all(source in way for way in ways):
                alive = frozenset().union(*(way[source] for way in ways))
                table = self._tables.get(source)
                if table is None or len(alive) < len(table.values):
                    shared[source] = alive
        return shared

    def implies(self, facts: Facts, source: Node, alive: frozenset[Any]) -> bool:
        table = self._table_under(source, facts)
        return table is not None and alive.issuperset(facts.get(source, table.values))

    def _narrow(
        self, node: Node, wanted: Collection[Any], facts: Facts, budget: Iterator[int]
    ) -> Facts | None:
        table = self._table_under(node, facts)
        if table is None:
            return facts
        # A key without a value, where the function is undefined, is never ruled out.
        alive = [k for k in self._alive(table, facts) if k not in table.values or table.values[k] in wanted]
        if not alive or table.source is None:
            return facts if alive else None
        facts = {**facts, table.source: frozenset(alive)}
        ways = []
        for first, value, second, allowed in self._causes(table.source, frozenset(alive), facts):
            if next(budget, None) is None:
                return facts
            way = self._narrow(first, {value}, facts, budget)
            ways.append(None if way is None else self._narrow(second, allowed, way, budget))
        possible = [way for way in ways if way is not None]
        return self.either(possible) if possible else None if ways else facts

    def _causes(
        self, source: Node, alive: frozenset[Any], facts: Facts
    ) -> Iterator[tuple[Node, Any, Node, Any]]:
        """The ways for a source to get such a value: one argument has a value, and another one of a set."""
        if source.primitive is select_p:
            for key, arm in zip(source.attrs["keys"], source.args[1:], strict=True):
                yield source.args[0], key, arm, alive
        elif len(source.args) == 2 and source.primitive.fold:
            left, right = (self.values(arg, facts) for arg in source.args)
            if left and right and len(left) * len(right) <= MAX_VALUES:
                for a in left:
                    yield (
                        source.args[0],
                        a,
                        source.args[1],
                        {b for b in right if _fold(source, a, b) in alive},
                    )

    def _alive(self, table: Table, facts: Facts) -> Iterable[Any]:
        source = table.source
        if source is None:
            return table.values
        alive = facts[source] if source in facts else self._tables[source].values  # type: ignore[union-attr]
        if source.primitive is not permutation_p:
            return alive
        taken = (held for other, held in facts.items() if len(held) == 1 and _are_siblings(source, other))
        return set(alive).difference(*taken)

    def _table_under(self, node: Node, facts: Facts) -> Table | None:
        """A path may know bounds that the node does not have in general, as after a switch on it."""
        table = self._table(node)
        return _own(node, facts[node]) if table is None and node in facts else table

    def _table(self, root: Node) -> Table | None:
        todo = [root]
        while todo:
            node = todo.pop()
            if node not in self._tables:
                missing = [arg for arg in _inputs(node) if arg not in self._tables]
                if missing:
                    todo += [node, *missing]
                else:
                    self._tables[node] = _derive(node, [self._tables[arg] for arg in _inputs(node)])
        return self._tables[root]


def _are_siblings(one: Node, other: Node) -> bool:
    """Two different positions of one permutation."""
    same_draw = other.op == one.op and other.args[:2] == one.args[:2] and other.attrs == one.attrs
    return same_draw and other is not one and other.args[2].primitive is one.args[2].primitive is const_p


def _inputs(node: Node) -> tuple[Node, ...]:
    """The arguments on which the node's possible values depend."""
    if not node.type.is_number:
        return ()
    if node.primitive in (integers_p, permutation_p):
        return node.args[1:]
    return node.args if node.primitive is select_p or node.primitive.fold else ()


def _derive(node: Node, tables: list[Table | None]) -> Table | None:
    if not node.type.is_number:
        return None
    if node.primitive is const_p:
        value = node.attrs["value"]
        return Table(None, {None: value if isinstance(value, int | float) else value.item()})
    known = [table for table in tables if table is not None]
    sources = {table.source for table in known} - {None}
    is_function = node.primitive is select_p or node.primitive.fold
    if is_function and len(known) == len(tables) and len(sources) <= 1:
        keys = {key for table in known if table.source for key in table.values} or {None}
        results = {k: _fold(node, *(t.values.get(k if t.source else None) for t in known)) for k in keys}
        if values := {key: value for key, value in results.items() if value is not None}:
            return Table(next(iter(sources), None), values)
    if node.type.dtype == "bool":
        return _own(node, (True, False))
    return _own(node, _domain(node, [table and set(table.values.values()) for table in tables]))


def _domain(node: Node, args: list[Any]) -> Collection[Any]:
    """All values of a node that is its own source, given those of its arguments; empty if unknown."""
    if node.primitive is select_p:
        return {_as_type(node, value) for arm in args[1:] for value in arm} if all(args[1:]) else ()
    if (
        node.primitive is modulo_p
        and node.type.dtype == "int64"
        and not args[0]
        and args[1]
        and min(args[1]) > 0
    ):
        return _span(0, max(args[1]))
    if not args or not all(args):
        return ()
    if node.primitive is integers_p:
        return _span(min(args[0]), max(args[1]))
    if node.primitive is permutation_p:
        return _span(0, max(args[0]))
    if math.prod(map(len, args)) > MAX_VALUES:
        return ()
    return {_fold(node, *values) for values in product(*args)} - {None}


def _span(low: float, high: float) -> Collection[int]:
    return range(math.floor(low), math.ceil(high)) if high - low <= MAX_VALUES else ()


def _own(node: Node, values: Collection[Any]) -> Table | None:
    return Table(node, {value: value for value in values}) if 0 < len(values) <= MAX_VALUES else None


def _fold(node: Node, *values: Any) -> Any:
    """The node's value for these arguments, or None where it has none."""
    try:
        if node.primitive is select_p:
            return _as_type(node, values[1 + node.attrs["keys"].index(values[0])])
        fold = node.primitive.fold
        return None if fold is None or None in values else _as_type(node, fold(*values, **node.attrs))
    except (ArithmeticError, ValueError, TypeError):
        return None


def _as_type(node: Node, value: Any) -> Any:
    if value is None or value != value:
        return None
    return {"bool": bool, "int64": int, "float64": float}[node.type.dtype](value)
