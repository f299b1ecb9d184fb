"""Users' own functions as nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from augkit.graph.nodes import Node, primitive
from augkit.graph.rules.control import need_numbers
from augkit.graph.types import Type


@dataclass(eq=False)
class Operator:
    """A user's code. It is the only part of a graph that is not plain data."""

    name: str
    function: Callable[..., Any]
    cuda_function: Callable[..., Any] | None = None


@primitive("custom")
def _custom(
    *args: Node,
    operator: Operator,
    keywords: tuple[str, ...],
    seeded: bool,
    results: tuple[Type, ...],
    several: bool,
) -> Type:
    """One call, for all its results. The last arguments go by `keywords`.

    If `seeded`, the first argument is not passed on: it seeds the generator that is passed as `rng`.
    With `several`, the function returns a tuple.
    """
    need_numbers(*args[:seeded])
    return Type("object")


@primitive("result")
def _result(call: Node, *, position: int) -> Type:
    return call.attrs["results"][position]
