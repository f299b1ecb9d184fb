"""Arithmetic on the numbers of a kernel, while an op is lowered."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from augkit.graph.builtins import numbers
from augkit.graph.builtins.control import const_p
from augkit.graph.nodes import Node, reachable
from augkit.graph.primitive import Primitive
from augkit.graph.table import NodeTable
from augkit.graph.types import Type
from augkit.plan.kernels import CHECK_RANGE, Effect


@dataclass(frozen=True, slots=True)
class Term:
    """An argument of an op. Arithmetic on one that is a number is planned for each sample."""

    table: NodeTable
    node: Node

    @property
    def type(self) -> Type:
        return self.node.type

    def apply(self, op: Primitive, *others: Term | float) -> Term:
        """Any op of `builtins.numbers`, with this term as its first argument."""
        nodes = [self.node, *(x.node if isinstance(x, Term) else self.table.constant(x) for x in others)]
        if (fold := op.fold) and all(node.primitive is const_p for node in nodes):
            with suppress(ArithmeticError):  # the planner reports it, for the samples that get there
                return Term(self.table, self.table.constant(fold(*(node.attrs["value"] for node in nodes))))
        return Term(self.table, self.table.make(op, *nodes))

    def __add__(self, other: Term | float) -> Term:
        return self.apply(numbers.add_p, other)

    def __sub__(self, other: Term | float) -> Term:
        return self.apply(numbers.subtract_p, other)

    def __mul__(self, other: Term | float) -> Term:
        return self.apply(numbers.multiply_p, other)

    def __truediv__(self, other: Term | float) -> Term:
        return self.apply(numbers.divide_p, other)

    def __floordiv__(self, other: Term | float) -> Term:
        return self.apply(numbers.floor_divide_p, other)

    def __pow__(self, other: Term | float) -> Term:
        return self.apply(numbers.power_p, other)

    def __rsub__(self, other: float) -> Term:
        return self * -1 + other

    __radd__ = __add__
    __rmul__ = __mul__


def effects_of(node: Node, table: NodeTable) -> Sequence[Effect]:
    """The arithmetic on their parameters goes into `table`."""
    assert node.primitive.effects
    image, *rest = node.args
    effects = node.primitive.effects(image.type, *(Term(table, arg) for arg in rest), **node.attrs)
    if effects and effects[0].kernel is CHECK_RANGE and may_overshoot(image):
        limit = effects[0].parameters["high"]
        return [CHECK_RANGE(low=-limit, high=limit), *effects[1:]]
    return effects


def may_overshoot(image: Node) -> bool:
    """Whether an op may have taken it far below black, which is then no sign that it is in other units."""
    return any(node.op == "convolve" or node.attrs.get("clip") is False for node in reachable([image]))
