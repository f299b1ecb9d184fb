"""The samples that have stopped at one instruction, as the primitive that serves them sees them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from augkit import fields
from augkit.engine.geometry.boxes import start_boxes
from augkit.engine.planning.draws import draw_array
from augkit.engine.planning.problems import data_error
from augkit.engine.planning.workspace import Rows, Workspace
from augkit.engine.running.values import WrongShape, read, write
from augkit.errors import DataError
from augkit.graph.builtins.arrays import reshape_p
from augkit.graph.nodes import Node
from augkit.native.memory import address_of


def frame_argument(node: Node) -> int | None:
    """Raw pixels keep their frame too, as they may become an image."""
    kind, args = node.type, [arg.type for arg in node.args]
    if kind.is_stack or not (kind.is_spatial or (len(kind.shape) > 1 and node.primitive is not reshape_p)):
        return None
    found = [position for position, arg in enumerate(args) if arg.is_spatial and not arg.is_stack]
    if kind.is_image or not kind.is_spatial:
        found += [position for position, arg in enumerate(args) if arg.field is None and len(arg.shape) > 1]
    return found[0] if found else None


class HostCall:
    """The engine's `Call`, which describes the methods."""

    def __init__(self, workspace: Workspace, index: int, rows: Rows) -> None:
        self.workspace, self.index, self.rows = workspace, index, rows
        self.node, self.sources = workspace.program.nodes[index], workspace.program.args[index]

    def ids(self, position: int | None = None) -> np.ndarray:
        """The links of an argument, or of the results."""
        return self.workspace.ids(self.index if position is None else self.sources[position], self.rows)

    def values(self, position: int, *, anywhere: bool = False) -> list[Any]:
        kind = self.node.args[position].type
        return read(self.workspace, self.sources[position], self.rows, kind, anywhere=anywhere)

    def arguments(self, *, anywhere: bool = False) -> list[tuple[Any, ...]]:
        """With `anywhere`, pixels that are on a device stay there."""
        columns = [self.values(position, anywhere=anywhere) for position in range(len(self.sources))]
        return list(zip(*columns, strict=True)) if columns else [()] * len(self.rows.numbers)

    def frames(self, position: int) -> np.ndarray:
        return self.workspace.frames[self.ids(position)]

    def compute(self, function: Callable[..., Any] | None = None) -> None:
        node, results = self.node, []
        function = function or node.primitive.compute
        assert function, f"{node.primitive} says nothing that Python could compute"
        with np.errstate(all="ignore"):
            for place, values in enumerate(self.arguments()):
                try:
                    results.append(function(node, *values, **node.attrs))
                except (ValueError, IndexError, TypeError, ArithmeticError) as error:
                    reason = error.reason if isinstance(error, DataError) else f"{node.op} failed: {error}"
                    raise self.error(place, reason) from error
        self.put(results, like := self.frame_argument())
        if like is not None:
            self.keep_told_sizes(results)

    def put(self, results: list[Any], like: int | None = None) -> None:
        self.put_like(results, None if like is None else self.sources[like])

    def put_like(self, results: list[Any], instruction: int | None) -> None:
        try:
            write(self.workspace, self.index, self.rows, results, instruction)
        except WrongShape as error:
            place, problem = error.args
            raise self.error(place, f"the result of {self.node.op} {problem}") from None
        except DataError as error:
            raise data_error(self.workspace, error.position or 0, self.index, error.reason) from None
        field = self.node.type.field or fields.Value()
        for place, result in enumerate(results):
            try:
                field.check_result(result)
            except DataError as error:
                raise self.error(place, error.reason) from None

    def put_in_frames(self, results: list[Any], sizes: np.ndarray) -> None:
        self.put(results)
        self.workspace.set_source_sizes(self.ids(), *sizes.T)
        self.start_boxes(results)

    def start_boxes(self, results: list[Any]) -> None:
        """Once the results' frames have their sizes."""
        if isinstance(self.node.type.field, fields.Boxes):
            start_boxes(self.workspace, self.index, self.rows, results, given=False)

    def keep_told_sizes(self, results: list[Any]) -> None:
        """With no objects, masks take the size of their frame, unless they tell one of their own."""
        if self.node.type.has_planes:
            sizes = {
                i: x.shape[1:3] for i, x in enumerate(results) if not len(x) and math.prod(x.shape[1:3]) > 1
            }
            if sizes:
                self.set_sizes(self.ids()[list(sizes)], list(sizes.values()))

    def set_sizes(self, ids: np.ndarray, sizes: list[tuple[int, ...]]) -> None:
        """A new size means that something unknown has moved the value. This marks it as `place` does."""
        workspace, (heights, widths) = self.workspace, np.array(sizes).T
        resized = (workspace.heights[ids] != heights) | (workspace.widths[ids] != widths)
        workspace.frames["bend"][ids] += resized * (heights + 1 / (1 + widths))
        workspace.heights[ids], workspace.widths[ids] = heights, widths

    def mark_moved(self, marks: Sequence[int]) -> None:
        self.workspace.frames["bend"][self.ids()] += marks

    def frame_argument(self) -> int | None:
        return frame_argument(self.node)

    def random_array(
        self, place: int, counter: int, shape: Sequence[int], normal: bool, per: str
    ) -> np.ndarray:
        values, draws, per_batch = np.empty(shape), self.workspace.draws, per == "batch"
        sample = draws.indices[0] if per_batch else self.workspace.indices[self.rows.numbers[place]]
        draw_array.call(
            address_of(values), values.size, normal, draws.seed, draws.epoch, per_batch, counter, sample
        )
        return values

    def error(self, place: int, reason: str) -> DataError:
        return data_error(self.workspace, int(self.rows.numbers[place]), self.index, reason)
