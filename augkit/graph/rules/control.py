"""Inputs, constants, branches, checks and draws."""

import re
from functools import reduce

import numpy as np

from augkit.errors import TraceError
from augkit.fields.forms import Key
from augkit.graph.nodes import Node, primitive
from augkit.graph.types import BOOL, FLOAT, INT, Type, unify

DRAWS = ("coin_flip", "uniform", "normal", "integers", "beta", "permutation")
NEEDS_BATCH = "a step that mixes samples needs a batch: use pipeline.batch(samples) or an ak.Loader."


def partner_row(row: int, size: int, choice: float, rank: int) -> int:
    """For each rank this is a rotation of the batch, so every sample is a partner equally often."""
    return (row + 1 + (int(choice * (size - 1)) + rank) % (size - 1)) % size if size > 1 else row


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
    value = node.attrs["value"] if node.op == "const" else None
    return int(value) if isinstance(value, int | float) and float(value).is_integer() else None


@primitive("input")
def _input(*, key: Key, type: Type) -> Type:
    return type


@primitive("const")
def constant_type(*, value: object) -> Type:
    if isinstance(value, np.ndarray):
        return Type("object" if value.dtype.kind in "OSU" else value.dtype.name, value.shape)
    if isinstance(value, bool | int | float):
        return BOOL if isinstance(value, bool) else INT if isinstance(value, int) else FLOAT
    if value is None or isinstance(value, str | bytes):
        return Type("object")
    raise TraceError(f"a {type(value).__name__} cannot be part of a graph; use numbers, strings or arrays")


@primitive("epoch")
def _epoch() -> Type:
    return INT


@primitive("select")
def _select(on: Node, *arms: Node, keys: tuple[bool | int, ...]) -> Type:
    """The arm whose key equals `on`. Only that arm runs for a sample."""
    need_numbers(on)
    if len(keys) != len(arms) or not arms:
        raise TraceError("a branch needs one arm for each key")
    return reduce(unify, (arm.type for arm in arms))


@primitive("then")
def _then(*checks: Node) -> Type:
    """Run the checks in order. Any node serves as a check, and a constant is one that passes."""
    return BOOL


@primitive("fail")
def _fail(*values: Node, message: str) -> Type:
    """A DataError for each sample that gets here. With values, they fill the message's `{}`."""
    need_numbers(*values)
    return BOOL


@primitive("require")
def _require(condition: Node, *values: Node, message: str) -> Type:
    """Like `fail`, for the samples whose condition is false."""
    need_numbers(condition, *values)
    return BOOL


@primitive("partner")
def _partner(value: Node, choice: Node, *, rank: int) -> Type:
    """`value` as another sample of the batch has it. `choice` is from 0 to 1, and decides which."""
    need_numbers(choice)
    return value.type


@primitive("random_array")
def _random_array(counter: Node, *shape: Node, normal: bool, per: str) -> Type:
    """Standard normal numbers, or uniform ones from 0 to 1."""
    need_numbers(counter, *shape)
    return Type("float64", tuple(map(static_int, shape)))


def _register_draw(name: str, dtype: str, count: int = 2) -> None:
    @primitive(name)
    def rule(counter: Node, *parameters: Node, per: str) -> Type:
        """The draw at `counter`, for this sample or (per="batch") for its batch."""
        need_numbers(counter, *parameters)
        if len(parameters) != count:
            raise TraceError(f"{name} takes {count} parameters")
        return Type(dtype)


_register_draw("coin_flip", "bool", 1)  # p
_register_draw("uniform", "float64")  # low, high
_register_draw("normal", "float64")  # mean, std
_register_draw("integers", "int64")  # low, high
_register_draw("beta", "float64")  # a, b
_register_draw("permutation", "int64")  # count, position: one element of the permutation
