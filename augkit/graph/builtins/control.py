"""Inputs, constants, branches and checks."""

import re
from collections.abc import Mapping
from functools import reduce

import numpy as np

from augkit.errors import TraceError
from augkit.fields.forms import Key
from augkit.graph.lowering import Lowerer, instruction
from augkit.graph.nodes import Node
from augkit.graph.primitive import Primitive, primitive
from augkit.graph.types import BOOL, FLOAT, INT, Type, unify
from augkit.plan.instructions import Op

NEEDS_BATCH = "a step that mixes samples needs a batch: use pipeline.batch(samples) or an ak.Loader."


def need_numbers(*args: Node) -> None:
    for arg in args:
        if not arg.type.is_scalar:
            raise TraceError(f"expected one number, but got {arg.type}")


def format_message(message: str, values: list[float]) -> str:
    """Fill each `{}` with a value. `str.format` would let a saved file's text reach into objects."""
    shown = iter(f"{value:.10g}" for value in values)
    escapes = {"{{": "{", "}}": "}"}
    return (
        re.sub(r"{{|}}|{}", lambda m: escapes.get(m[0]) or next(shown, m[0]), message) if values else message
    )


def static_int(node: Node) -> int | None:
    """The value of a whole number that is the same for every sample."""
    value = node.attrs["value"] if node.primitive is const_p else None
    return int(value) if isinstance(value, int | float) and float(value).is_integer() else None


@primitive("input")
def input_p(*, key: Key, type: Type) -> Type:
    return type


input_p.lowers(instruction(Op.GIVEN))


def constant_type(*, value: object) -> Type:
    if isinstance(value, np.ndarray):
        return Type("object" if value.dtype.kind in "OSU" else value.dtype.name, value.shape)
    if isinstance(value, bool | int | float):
        return BOOL if isinstance(value, bool) else INT if isinstance(value, int) else FLOAT
    if value is None or isinstance(value, str | bytes):
        return Type("object")
    raise TraceError(f"a {type(value).__name__} cannot be part of a graph; use numbers, strings or arrays")


const_p = Primitive("const", constant_type)
const_p.lowers(instruction(Op.GIVEN))


@primitive("select")
def select_p(on: Node, *arms: Node, keys: tuple[bool | int, ...]) -> Type:
    """The arm whose key equals `on`. Only that arm runs for a sample."""
    need_numbers(on)
    if len(keys) != len(arms) or not arms:
        raise TraceError("a branch needs one arm for each key")
    return reduce(unify, (arm.type for arm in arms))


@select_p.lowers
def _(program: Lowerer, node: Node) -> int:
    on, *arms = program.values(node.args)
    return branch(program, node, on, dict(zip(node.attrs["keys"], arms, strict=True)))


def branch(program: Lowerer, node: Node, on: int, arms: Mapping[int, int]) -> int:
    cases = [index for key, arm in arms.items() for index in (program.constant(key), arm)]
    return program.emit(node, Op.SELECT, [on, *cases])


@primitive("then")
def then_p(*checks: Node) -> Type:
    """Run the checks in order. Any node serves as a check, and a constant is one that passes."""
    return BOOL


then_p.lowers(instruction(Op.THEN))


@primitive("fail")
def fail_p(*values: Node, message: str) -> Type:
    """A DataError for each sample that gets here. With values, they fill the message's `{}`."""
    need_numbers(*values)
    return BOOL


@fail_p.lowers
def _(program: Lowerer, node: Node) -> int:
    return program.emit(node, Op.REQUIRE, [program.constant(0), *program.values(node.args)])


@primitive("require")
def require_p(condition: Node, *values: Node, message: str) -> Type:
    """Like `fail`, for the samples whose condition is false."""
    need_numbers(condition, *values)
    return BOOL


require_p.lowers(instruction(Op.REQUIRE))


@primitive("epoch")
def epoch_p() -> Type:
    return INT


epoch_p.lowers(instruction(Op.EPOCH))


@primitive("sample_index")
def sample_index_p() -> Type:
    """The index on which the sample's draws depend."""
    return INT


sample_index_p.lowers(instruction(Op.INDEX))


@primitive("alone")
def alone_p() -> Type:
    """Whether the sample is all of its batch."""
    return BOOL


alone_p.lowers(instruction(Op.ALONE))


@primitive("partner")
def partner_p(value: Node, choice: Node, *, rank: int) -> Type:
    """`value` as another sample of the batch has it. `choice` is from 0 to 1, and decides which."""
    need_numbers(choice)
    return value.type


partner_p.lowers(instruction(Op.BORROW))


def partner_row(row: int, size: int, choice: float, rank: int) -> int:
    """For each rank this is a rotation of the batch, so every sample is a partner equally often."""
    return (row + 1 + (int(choice * (size - 1)) + rank) % (size - 1)) % size if size > 1 else row
