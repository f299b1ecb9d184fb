"""A primitive is an op that a graph can hold. Its type rule, its lowering and its function stand together."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from augkit.graph.types import Type
from augkit.plan.kernels import Effect

F = TypeVar("F", bound=Callable[..., Any])

PRIMITIVES: dict[str, "Primitive"] = {}  # by the name that saved files have


class Primitive:
    """It needs at least one of the three decorators, or else no graph that holds it can run.

    `infer(*args, **attrs)` takes the argument nodes and gives the result's type, or raises a TraceError.
    `fold(*numbers, **attrs)` is the meaning of an op that is a pure function of plain numbers.
    """

    def __init__(self, name: str, infer: Callable[..., Type], fold: Callable[..., Any] | None = None) -> None:
        assert name not in PRIMITIVES, f"there are two primitives called {name}"
        self.name, self.infer, self.fold = name, infer, fold
        self.effects: Callable[..., Sequence[Effect]] | None = None
        self.compute: Callable[..., Any] | None = None
        self.lowering: Callable[..., int] | None = None
        PRIMITIVES[name] = self

    def lowers_to_kernels(self, function: F) -> F:
        """`function(image, *terms, **attrs)` gives the `Effect`s of an op that keeps the geometry.

        It takes the first argument's type, and a `Term` for each further one. The last effect's values are
        stored in the dtype of the op's result.
        """
        self.effects = function
        return function

    def computes(self, function: F) -> F:
        """`function(node, *values, **attrs)` computes the op for one sample, and only reads `values`.

        Its result is converted to the node's dtype, and lies in the frame of the first spatial argument.
        """
        self.compute = function
        return function

    def lowers(self, function: F) -> F:
        """`function(program, node)` adds the op's instructions to a `Lowerer`, and returns its result's.

        It comes before the other two, and may choose one of them.
        """
        self.lowering = function
        return function

    def __repr__(self) -> str:
        return f"<primitive {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)


def primitive(
    name: str, fold: Callable[..., Any] | None = None
) -> Callable[[Callable[..., Type]], Primitive]:
    """Make a primitive of the decorated type rule."""
    return lambda infer: Primitive(name, infer, fold)


def _named(name: str) -> Primitive:
    return PRIMITIVES[name]
