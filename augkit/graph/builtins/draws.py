"""Draws of one number. Each is a function of the seed, the epoch, the sample's index and a counter."""

from typing import TypeVar

import numpy as np

from augkit.errors import TraceError
from augkit.graph.builtins.control import need_numbers
from augkit.graph.lowering import Lowerer, instruction
from augkit.graph.nodes import Node
from augkit.graph.primitive import Primitive, primitive
from augkit.graph.types import INT, Type
from augkit.plan.instructions import Op

COUNTER_BITS = 52  # a counter must be exact in a float64
GOLDEN = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio
_ALL_BITS = 2**64 - 1

Bits = TypeVar("Bits", int, np.ndarray)  # an array is uint64

DRAWS: dict[Primitive, Op] = {}


def _draw(op: Op, dtype: str, *names: str) -> Primitive:
    def infer(counter: Node, *parameters: Node, per: str) -> Type:
        """The draw at `counter`, for this sample or (per="batch") for its batch."""
        need_numbers(counter, *parameters)
        if len(parameters) != len(names):
            raise TraceError(f"{draw.name} takes {' and '.join(names)}")
        return Type(dtype)

    def lower(program: Lowerer, node: Node) -> int:
        return program.emit(node, op, program.values(node.args), per_batch=node.attrs["per"] == "batch")

    draw = Primitive(op.name.lower(), infer)
    draw.lowers(lower)
    DRAWS[draw] = op
    return draw


coin_flip_p = _draw(Op.COIN_FLIP, "bool", "p")
uniform_p = _draw(Op.UNIFORM, "float64", "low", "high")
normal_p = _draw(Op.NORMAL, "float64", "mean", "std")
integers_p = _draw(Op.INTEGERS, "int64", "low", "high")
beta_p = _draw(Op.BETA, "float64", "a", "b")
permutation_p = _draw(Op.PERMUTATION, "int64", "count", "position")  # one element of the permutation


def split_mix(value: Bits) -> Bits:
    """One step of SplitMix64."""
    z = (value + GOLDEN) & _ALL_BITS
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9 & _ALL_BITS
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB & _ALL_BITS
    return z ^ (z >> 31)


def scramble(counter: int) -> int:
    """The first counter of a nested scope, far from its parent's and its siblings'."""
    return split_mix(counter) >> (64 - COUNTER_BITS)


@primitive("scramble", scramble)
def scramble_p(counter: Node) -> Type:
    return INT


scramble_p.lowers(instruction(Op.SCRAMBLE))
