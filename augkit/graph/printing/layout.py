"""Arranges a graph as nested branches: each node goes into the innermost branch that holds all its uses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from augkit.fields.forms import Key
from augkit.graph.builtins.control import fail_p, input_p, select_p, then_p
from augkit.graph.builtins.draws import DRAWS
from augkit.graph.nodes import Node, Origin

_ROUTINE_CHECKS = ("aligned", "require", "const")
_READINGS = ("const", "epoch", "dim", "frame")  # numbers that no work on pixels goes into


class Printable(Protocol):
    """What printing reads of a graph."""

    @property
    def inputs(self) -> Mapping[Key, Node]: ...

    @property
    def outputs(self) -> Mapping[Key, Node]: ...

    @property
    def check(self) -> Node: ...

    @property
    def origins(self) -> Mapping[Node, Origin]: ...

    @property
    def nodes(self) -> list[Node]: ...


@dataclass(eq=False)
class Block:
    """The whole graph, or one arm of a branch. Its items are in the order in which they were traced."""

    parent: Block | None = None
    depth: int = 0
    items: list[Node | Branch] = field(default_factory=list)


@dataclass(eq=False)
class Branch:
    """The selects that one `if` or one switch made."""

    on: Node
    arms: dict[bool | int, Block]
    selects: list[Node] = field(default_factory=list)
    newest_input: int = -1


class Layout:
    """`arithmetic` is the plain numbers that can be written as formulas. `checks` have no value to show."""

    def __init__(self, graph: Printable) -> None:
        nodes = graph.nodes
        self.checks = _checks(nodes)
        self._silent = _silent(nodes, self.checks)
        self.arithmetic = _arithmetic(nodes) - self.checks
        self.root = Block()
        self.blocks = dict.fromkeys(graph.outputs.values(), self.root)
        if graph.check not in self._silent:
            self.blocks[graph.check] = self.root
        self.uses = Counter(graph.outputs.values())
        self._branches: dict[object, Branch] = {}
        for node in reversed(nodes):
            if node in self.blocks:
                self._place(node)
        for block in set(self.blocks.values()):
            block.items.reverse()

    def _place(self, node: Node) -> None:
        block = self.blocks[node]
        if node.primitive is not select_p or node in self.arithmetic:
            block.items.append(node)
            for arg in visible_args(node):
                if not (node.primitive is then_p and arg in self._silent):
                    self._use(arg, block)
            return
        on, keys = node.args[0], node.attrs["keys"]
        branch = self._branches.get((block, on, keys))
        if branch is None or node.id <= branch.newest_input:  # the same condition, tested again
            branch = self._branches[block, on, keys] = Branch(
                on, {k: Block(block, block.depth + 1) for k in keys}
            )
            self._use(on, block)
        else:
            block.items.remove(branch)
        block.items.append(branch)  # where its first select is, after all that its arms need
        branch.selects.insert(0, node)
        branch.newest_input = max(branch.newest_input, *(arg.id for arg in node.args))
        for key, arm in zip(keys, node.args[1:], strict=True):
            if not (node in self.checks and arm in self._silent):
                self._use(arm, branch.arms[key])

    def _use(self, node: Node, block: Block) -> None:
        self.uses[node] += 1
        other = self.blocks.get(node, block)
        while block is not other:
            if block.depth < other.depth:
                block, other = other, block
            block = block.parent or block
        self.blocks[node] = block


def visible_args(node: Node) -> tuple[Node, ...]:
    """All but a draw's counter, which says nothing to a reader."""
    return node.args[1:] if node.primitive in DRAWS or node.op == "random_array" else node.args


def _checks(nodes: list[Node]) -> set[Node]:
    found: set[Node] = set()
    for node in nodes:
        is_branch = node.primitive is select_p and not found.isdisjoint(node.args[1:])
        if is_branch or node.op in ("then", "fail", "aligned", "require"):
            found.add(node)
    return found


def _silent(nodes: list[Node], checks: set[Node]) -> set[Node]:
    """Checks that nearly every op makes, which would bury the rest."""
    found: set[Node] = set()
    for node in nodes:
        parts = node.args[node.primitive is select_p :]
        only_routine = node in checks and node.primitive is not fail_p and found.issuperset(parts)
        if only_routine or node.op in _ROUTINE_CHECKS:
            found.add(node)
    return found


def _arithmetic(nodes: list[Node]) -> set[Node]:
    found: set[Node] = set()
    laborious: set[Node] = set()  # numbers that take work, so that it matters in which arm they are
    for node in nodes:
        is_choice = node.primitive is select_p and node.type.is_scalar and laborious.isdisjoint(node.args[1:])
        if is_choice or node.op in _READINGS or node.primitive in DRAWS:
            found.add(node)
        elif node.primitive.fold and all(arg.type.is_scalar for arg in node.args):
            found.add(node)
            if not laborious.isdisjoint(node.args):
                laborious.add(node)
        elif node.primitive is not input_p:
            laborious.add(node)
    return found
