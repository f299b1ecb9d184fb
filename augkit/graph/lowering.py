"""What a primitive's lowering can ask of the engine. Nothing here imports the engine, or numba."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from augkit.errors import DataError
from augkit.graph.nodes import Node
from augkit.plan.instructions import Op


class Call(Protocol):
    """The samples of a batch that have stopped at one node. A `place` is that of a sample among them."""

    node: Node

    def arguments(self) -> list[tuple[Any, ...]]:
        """For each sample, the values of the node's arguments. They may be the user's: only read them."""

    def values(self, position: int) -> list[Any]:
        """For each sample, the value of one argument."""

    def frames(self, position: int) -> np.ndarray:
        """For each sample, the `FRAME` record of one argument."""

    def compute(self, function: Callable[..., Any] | None = None) -> None:
        """Give each sample what `function`, or else the primitive's own, computes for it."""

    def put(self, results: list[Any], like: int | None = None) -> None:
        """Give each sample its result. They lie in the frames of the argument `like`, or else in new ones."""

    def frame_argument(self) -> int | None:
        """The argument in whose frame a result lies, unless its op knows better."""

    def put_in_frames(self, results: list[Any], sizes: np.ndarray) -> None:
        """Like `put`, for points that get a frame of their own, with a height and a width for each sample."""

    def mark_moved(self, marks: Sequence[int]) -> None:
        """Note a move that no matrix describes. Values lie on each other only if their marks are equal."""

    def random_array(
        self, place: int, counter: int, shape: Sequence[int], normal: bool, per: str
    ) -> np.ndarray:
        """Standard normal draws, or uniform ones from 0 to 1."""

    def error(self, place: int, reason: str) -> DataError:
        """One that names the sample, the step and the field."""


class Lowerer(Protocol):
    """A program under construction. Each method returns the instruction that has the value."""

    def value(self, node: Node) -> int: ...

    def values(self, nodes: Sequence[Node]) -> list[int]: ...

    def constant(self, value: float) -> int: ...

    def stored(self, node: Node) -> int:
        """The node's value as a real array, which kernels can read."""

    def emit(self, node: Node, op: Op, args: Sequence[int], **columns: int | float) -> int:
        """`columns` are those of `INSTRUCTION` that the op reads."""

    def kernels(self, node: Node) -> int:
        """Run the primitive's effects."""

    def as_floats(self, node: Node) -> int:
        """Run an op on int16 images as the same op on float32, and round an int16 result back."""

    def python(self, node: Node, serve: Callable[[Any], None] | None = None) -> int:
        """Have samples stop here for `serve(call)`, or else for the primitive's `compute`."""


def instruction(op: Op) -> Callable[[Lowerer, Node], int]:
    """The lowering of a primitive that is one instruction on its arguments."""
    return lambda program, node: program.emit(node, op, program.values(node.args))
