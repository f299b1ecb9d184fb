"""One node as a Python-like expression, given the text of its arguments."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from augkit.graph.builtins.control import select_p
from augkit.graph.builtins.draws import DRAWS
from augkit.graph.nodes import Node

_INFIX = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "floor_divide": "//",
    "modulo": "%",
    "power": "**",
    "and": "&",
    "or": "|",
    "xor": "^",
    "less": "<",
    "less_equal": "<=",
    "equal": "==",
    "not_equal": "!=",
}
_PREFIX = {"not": "not ", "negative": "-"}
_CALLED = {"minimum": "min", "maximum": "max", "absolute": "abs", "truth": "bool"}
_MAX_SHOWN = 6  # elements of a constant array


def is_compound(node: Node) -> bool:
    """Whether its formula needs brackets inside another."""
    return node.op in _INFIX or node.op in _PREFIX or node.primitive is select_p


def formula(node: Node, args: Sequence[str], operands: Sequence[str]) -> str:
    """`operands` are `args` with brackets where they need them."""
    op, attrs = node.op, node.attrs
    if op == "const":
        return literal(attrs["value"])
    if op in _INFIX:
        return f"{operands[0]} {_INFIX[op]} {operands[1]}"
    if op in _PREFIX:
        return _PREFIX[op] + operands[0]
    if op == "select":
        return _choice(node, operands)
    if op == "dim":
        return f"{args[0]}.shape[{attrs['axis']}]"
    if op == "index":
        rest = iter(args[1:])
        return f"{args[0]}[{', '.join(_subscript(part, rest) for part in attrs['pattern'])}]"
    if op == "reduce":
        return f"{args[0]}.{attrs['how']}({'' if attrs['axis'] is None else attrs['axis']})"
    if op == "custom":
        return f"{attrs['operator'].name}({', '.join(args[attrs['seeded'] :])})"
    if op == "result":
        return f"{args[0]}[{attrs['position']}]" if node.args[0].attrs["several"] else args[0]
    if node.primitive in DRAWS:
        return f"{op}({', '.join([*args[1:], *['per=batch'] * (attrs['per'] == 'batch')])})"
    if node.primitive.fold:
        return f"{_CALLED.get(op, op)}({', '.join(args)})"
    return f"{op}({', '.join(_arguments(node, args))})"


def literal(value: Any) -> str:
    if isinstance(value, np.ndarray):
        small = value.size <= _MAX_SHOWN and value.dtype != object
        return literal(value.tolist()) if small else f"array({value.dtype.name}{list(value.shape)})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    text = f"{value:.4g}" if isinstance(value, float) else repr(value)
    return text if len(text) <= 80 else f"{text[:76]}..."


def _choice(node: Node, operands: Sequence[str]) -> str:
    arms = dict(zip(node.attrs["keys"], operands[1:], strict=True))
    if node.args[0].type.dtype != "bool" or len(arms) != 2:
        return f"{{{', '.join(f'{key}: {arm}' for key, arm in arms.items())}}}[{operands[0]}]"
    if arms[False] == "False":
        return f"{operands[0]} and {arms[True]}"
    if arms[True] == "True":
        return f"{operands[0]} or {arms[False]}"
    return f"{arms[True]} if {operands[0]} else {arms[False]}"


def _subscript(part: Any, args: Iterator[str]) -> str:
    if isinstance(part, tuple):
        bounds = ("" if bound is None else next(args) if bound == "at" else str(bound) for bound in part)
        return ":".join(bounds).removesuffix(":")
    return next(args) if part == "at" else "None" if part == "new" else "..."


def _arguments(node: Node, args: Sequence[str]) -> list[str]:
    """All but the first go by the names that the op's type rule gives them."""
    parameters = list(inspect.signature(node.primitive.infer).parameters.values())
    shown = []
    for position, parameter in enumerate(parameters[: len(args)]):
        if parameter.kind is parameter.VAR_POSITIONAL:
            rest = ", ".join(args[position:])
            shown.append(f"{parameter.name}=[{rest}]" if position else rest)
            break
        if parameter.name != "counter":
            shown.append(f"{parameter.name}={args[position]}" if position else args[0])
    defaults = {parameter.name: parameter.default for parameter in parameters}
    return shown + [f"{name}={literal(v)}" for name, v in node.attrs.items() if v != defaults.get(name, ...)]
