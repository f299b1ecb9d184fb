"""Which nodes every sample needs, so that only the others go into branches."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from augkit.graph.builtins.control import const_p, epoch_p, input_p, select_p
from augkit.graph.builtins.draws import DRAWS, coin_flip_p
from augkit.graph.builtins.numbers import divide_p, floor_divide_p, modulo_p, multiply_p, on_numbers
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node
from augkit.reference.frames import placed
from augkit.reference.interpreter import chooses

DIVISIONS = (divide_p, floor_divide_p, modulo_p)


def arms_of(node: Node) -> dict[Any, Node]:
    """By the value of the condition, for a node that chooses."""
    return dict(
        zip(node.attrs["keys"] if node.primitive is select_p else (True, False), node.args[1:], strict=True)
    )


def key_for(node: Node, condition: Any) -> Any:
    return condition if node.primitive is select_p else bool(condition)


class Schedule:
    """`fixed` has the numbers that are the same for all samples, even if a draw is among their arguments."""

    def __init__(self, graph: Graph) -> None:
        self._nodes = graph.nodes
        self.fixed: dict[Node, Any] = {}
        self._harmless: set[Node] = set()  # numbers that cannot fail, and cost less than a branch does
        self._needs: dict[Node, int] = {}  # a bit for each node that it needs whichever way its branches go
        for place, node in enumerate(self._nodes):
            with suppress(ArithmeticError, KeyError):
                self._fix(node)
            if self._is_harmless(node):
                self._harmless.add(node)
            self._needs[node] = 1 << place | self._needs_of(node)

    def needed(self, roots: Iterable[Node]) -> list[Node]:
        """In the order in which to compute them."""
        bits = 0
        for root in roots:
            bits |= self._needs[root]
        return [node for node, bit in zip(self._nodes, bin(bits)[:1:-1], strict=False) if bit == "1"]

    def together(self, first: Node, needed: Sequence[Node]) -> list[Node]:
        """The choices that one `if` made: those on its condition that wait for nothing after the first."""
        waiting = {node for node in needed if node.id >= first.id}
        later: set[Node] = set()
        last = max(node.id for node in waiting if chooses(node) and node.args[0] is first.args[0])
        group = []
        for node in self._nodes:
            if first.id <= node.id <= last:
                is_free = later.isdisjoint(node.args)
                if is_free and node in waiting and _is_like(node, first):
                    group.append(node)
                if not is_free or node in waiting:
                    later.add(node)
        return group

    def _fix(self, node: Node) -> None:
        fixed, primitive = self.fixed, node.primitive
        if not node.type.is_number:
            return
        if primitive is const_p:
            value = node.attrs["value"]
        elif primitive is coin_flip_p and fixed[node.args[1]] in (0, 1):
            value = fixed[node.args[1]]
        elif primitive is multiply_p and any(fixed.get(arg) == 0 for arg in node.args):
            value = 0
        elif chooses(node) and node.args[0] in fixed:
            value = fixed[arms_of(node)[key_for(node, fixed[node.args[0]])]]
        elif chooses(node) and len({fixed[arm] for arm in node.args[1:]}) == 1:
            value = fixed[node.args[1]]
        elif primitive.fold and on_numbers(node):
            value = primitive.fold(*(fixed[arg] for arg in node.args))
        else:
            return
        fixed[node] = placed(value, node.type).data

    def _is_harmless(self, node: Node) -> bool:
        primitive = node.primitive
        if node in self.fixed or (node.type.is_scalar and primitive in (input_p, epoch_p)):
            return True
        if not (node.type.is_scalar and self._harmless.issuperset(node.args)):
            return False
        if primitive in DRAWS:
            return all(arg in self.fixed for arg in node.args[1:])
        if primitive in DIVISIONS:
            return bool(self.fixed.get(node.args[1]))
        return bool(primitive.fold) or (primitive is select_p and node.args[0].type.dtype == "bool")

    def _needs_of(self, node: Node) -> int:
        if node in self.fixed:
            return 0
        bits = [self._needs[arg] for arg in node.args]
        if chooses(node) and node.args[0] in self.fixed:
            arm = arms_of(node).get(key_for(node, self.fixed[node.args[0]]))
            return bits[0] | (self._needs[arm] if arm else 0)
        if chooses(node) and not self._harmless.issuperset(node.args[1:]):
            shared = bits[1]
            for arm_bits in bits[2:]:
                shared &= arm_bits
            return bits[0] | shared
        total = 0
        for arg_bits in bits:
            total |= arg_bits
        return total


def _is_like(node: Node, other: Node) -> bool:
    return chooses(node) and node.args[0] is other.args[0] and arms_of(node).keys() == arms_of(other).keys()
