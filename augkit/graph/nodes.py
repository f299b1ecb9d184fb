"""Nodes, the table that makes each of them once, and where they came from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from augkit.graph.types import Type


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Node:
    """One primitive applied to other nodes. `attrs` are its arguments that never vary by sample.

    Equal nodes of one table are the same object, and `id` counts up, so arguments have lower ids.
    """

    id: int
    op: str
    args: tuple[Node, ...]
    attrs: Mapping[str, Any]
    type: Type

    def __repr__(self) -> str:
        return f"%{self.id} = {self.op}({', '.join(f'%{arg.id}' for arg in self.args)}): {self.type}"


@dataclass(frozen=True, slots=True)
class Primitive:
    """What the graph knows about an op.

    `infer(*args, **attrs)` takes the argument nodes and gives the result's type, or raises a TraceError.
    `fold(*numbers, **attrs)` is the meaning of an op that is a pure function of plain numbers.
    """

    infer: Callable[..., Type]
    fold: Callable[..., Any] | None = None


PRIMITIVES: dict[str, Primitive] = {}


def primitive(
    name: str, fold: Callable[..., Any] | None = None
) -> Callable[[Callable[..., Type]], Callable[..., Type]]:
    """Register the decorated function as the type rule of the op `name`."""

    def register(infer: Callable[..., Type]) -> Callable[..., Type]:
        PRIMITIVES[name] = Primitive(infer, fold)
        return infer

    return register


class NodeTable:
    """Makes nodes. Asked for the same op on the same arguments again, it gives the same node."""

    def __init__(self) -> None:
        self._nodes: dict[object, Node] = {}

    def make(self, op: str, *args: Node, **attrs: Any) -> Node:
        key = (op, args, tuple((name, _identity(attrs[name])) for name in sorted(attrs)))
        if key not in self._nodes:
            result = PRIMITIVES[op].infer(*args, **attrs)
            self._nodes[key] = Node(len(self._nodes), op, args, attrs, result)
        return self._nodes[key]

    def constant(self, value: object) -> Node:
        """A number, a string or an array. Arrays are copied, so that the graph cannot change later."""
        if isinstance(value, np.bool_ | np.number):
            value = value.item()
        elif isinstance(value, np.ndarray):
            value = np.array(value, order="C")
            value.flags.writeable = False
        return self.make("const", value=value)


def _identity(value: object) -> object:
    """1, 1.0 and True are equal in Python, but they are different constants."""
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return tuple(map(_identity, value))
    return repr(value) if isinstance(value, bool | int | float) else value


FIRST, LAST = "(input)", "(output)"  # steps that every pipeline has


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a node was first made: the top-level step, the augmentation within it, and the user's line."""

    step: str
    augmentation: str = ""
    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        if self.step in (FIRST, LAST):
            return f"the pipeline's {self.step.strip('()')}"
        inner = f" ({self.augmentation})" if self.augmentation not in ("", self.step) else ""
        return f"step {self.step!r}{inner}" + (f", {self.file}:{self.line}" if self.file else "")


def reachable(roots: Iterable[Node]) -> list[Node]:
    """The roots and all that they depend on, arguments first."""
    found = set(roots)
    todo = list(found)
    while todo:
        for arg in todo.pop().args:
            if arg not in found:
                found.add(arg)
                todo.append(arg)
    return sorted(found, key=lambda node: node.id)
