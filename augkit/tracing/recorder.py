"""What traced values, regions and joins ask of the trace that they belong to."""

from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any, Protocol

from augkit.graph.nodes import Node, Origin
from augkit.graph.primitive import Primitive
from augkit.graph.table import NodeTable
from augkit.tracing.bounds import Bounds, Facts
from augkit.tracing.paths import Fork, Lift, State


class Recorder(Protocol):
    """`TraceContext` implements it, and describes each member."""

    table: NodeTable
    bounds: Bounds
    forks: list[Fork] | None
    fork_by_node: dict[Node, Fork]
    state: State
    reruns: int
    numbers_differed: bool
    joined_arrays: list[Any]
    called: set[FunctionType]

    def record(self, op: Primitive, /, *args: Any, **attrs: Any) -> Any: ...

    def make(self, op: Primitive, origin: Origin, /, *args: Node, **attrs: Any) -> Node: ...

    def constant(self, value: Any, origin: Origin | None = None) -> Node: ...

    def node_of(self, value: Any) -> Node: ...

    def write(self, target: Any, contents: Any) -> None: ...

    def select(self, on: Node, arms: Mapping[Any, Node], origin: Origin) -> Node: ...

    def as_number(self, scalar: Node, origin: Origin) -> Node: ...

    def in_order(self, checks: Sequence[Node], origin: Origin) -> Node: ...

    def origin(self) -> Origin: ...

    def placeholder(self, value: Any) -> str: ...

    def note_refusal(self, error: BaseException) -> None: ...

    def about_object(self, answer: Any, *, for_text: bool) -> Any: ...

    def failure(self, error: Exception) -> Node: ...

    def decide(self, value: Any, purpose: str) -> Any: ...

    def region(self, call: Callable[[], Any], lift: Lift, *reached: object) -> Callable[[], Any]: ...


class Handle(Protocol):
    """Where a traced value was made."""

    context: Recorder | None
    facts: Facts
    origin: Origin
