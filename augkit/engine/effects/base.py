"""How an op that keeps the geometry becomes work for a backend."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from augkit.graph.nodes import PRIMITIVES, Node, NodeTable
from augkit.graph.types import Type
from augkit.plan.tables import PointOp, Sampler


@dataclass(frozen=True, slots=True)
class Term:
    """An argument of an op. Arithmetic on one that is a number is planned for each sample."""

    table: NodeTable
    node: Node

    @property
    def type(self) -> Type:
        return self.node.type

    def apply(self, op: str, *others: Term | float) -> Term:
        """Any op of `graph.rules.numbers`, with this term as its first argument."""
        nodes = [self.node, *(x.node if isinstance(x, Term) else self.table.constant(x) for x in others)]
        if (fold := PRIMITIVES[op].fold) and all(node.op == "const" for node in nodes):
            with suppress(ArithmeticError):  # the planner reports it, for the samples that get there
                return Term(self.table, self.table.constant(fold(*(node.attrs["value"] for node in nodes))))
        return Term(self.table, self.table.make(op, *nodes))

    def __add__(self, other: Term | float) -> Term:
        return self.apply("add", other)

    def __sub__(self, other: Term | float) -> Term:
        return self.apply("subtract", other)

    def __mul__(self, other: Term | float) -> Term:
        return self.apply("multiply", other)

    def __truediv__(self, other: Term | float) -> Term:
        return self.apply("divide", other)

    def __rsub__(self, other: float) -> Term:
        return self * -1 + other

    __radd__ = __add__
    __rmul__ = __mul__


@dataclass(frozen=True, slots=True)
class Effect:
    """One kernel's worth of work on every pixel.

    A point op joins the pass that is being built. A sampler starts a new one, on the stored result so far.
    `operand` is an array, or other pixels, which the kernel finds in a buffer: a vector as 1×N×1, a matrix as
    H×W×1. With `measure`, the result so far is stored, that sampler reads it (with the same `numbers`) and
    writes `table_size` float32 values, and this table is the kernel's operand.
    """

    kernel: PointOp | Sampler
    numbers: Sequence[Term | float] = ()
    operand: Term | None = None
    measure: Sampler | None = None
    table_size: int = 0
    same_size: bool = False  # the operand must be of the image's size; otherwise it is a DataError
    commutes: bool = False  # a point op that ignores where a pixel is, so flips and crops may go before it
    peak: float | None = None  # the kernel's `OP.peak`, where that is not white in the op's input


# An op's lowering takes the image's type, a Term for each further argument, and the op's attrs.
# The last effect's values are stored in the dtype of the op's result.
Lowering = Callable[..., Sequence[Effect]]
EFFECTS: dict[str, Lowering] = {}


def effect(op: str) -> Callable[[Lowering], Lowering]:
    def register(lowering: Lowering) -> Lowering:
        EFFECTS[op] = lowering
        return lowering

    return register
