"""Nodes, and where they came from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from augkit.graph.primitive import Primitive
from augkit.graph.types import Type


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Node:
    """One primitive applied to other nodes. `attrs` are its arguments that never vary by sample.

    Equal nodes of one table are the same object, and `id` counts up, so arguments have lower ids.
    """

    id: int
    primitive: Primitive
    args: tuple[Node, ...]
    attrs: Mapping[str, Any]
    type: Type

    @property
    def op(self) -> str:
        """The primitive's name."""
        return self.primitive.name

    def __repr__(self) -> str:
        return f"%{self.id} = {self.op}({', '.join(f'%{arg.id}' for arg in self.args)}): {self.type}"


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
