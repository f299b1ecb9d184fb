"""Run the graphs that the graph of a clip is split into, and put their outputs together."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from augkit import fields
from augkit.backends.interface import Backend
from augkit.backends.memory import to_host
from augkit.engine.clips.collate import SIZE, FrameCollator
from augkit.engine.clips.rows import Columns, FrameDraws, check_lengths, clip_rows, frame_rows
from augkit.engine.collate import SINGLE, Collator, Column
from augkit.engine.executor import Executor
from augkit.engine.inputs.clips import in_frame
from augkit.engine.planning.workspace import Draws, Observer, Workspace
from augkit.engine.running.blanks import Targets
from augkit.engine.running.values import read
from augkit.errors import DataError
from augkit.fields.forms import Key, key_for
from augkit.graph.clips import Part, Reel, split
from augkit.graph.graph import Graph
from augkit.graph.types import Type


@dataclass(frozen=True)
class Outputs:
    """What a `Collator` tells of its batches. `types` are those of one frame."""

    types: Mapping[Key, Type]
    form: str
    columns: dict[Key, Column]


class _FrameNumbers(Collator):
    """Each sample's choice of frames. It stays on the host, since fetching it would wait for a device."""

    def __call__(self, workspace: Workspace) -> tuple[dict[Key, Any], Targets]:
        outputs, rows = workspace.program.outputs, workspace.rows
        columns = {key: read(workspace, outputs[key][0], rows, kind) for key, kind in self.types.items()}
        return {key: [numbers.copy() for numbers in column] for key, column in columns.items()}, Targets()


class ClipExecutor:
    """In an `Executor`'s place. With `most_frames`, it makes one clip of at most so many, to look at."""

    def __init__(
        self,
        graph: Graph,
        backend: Backend,
        collate: str,
        channels_first: bool,
        most_frames: int | None = None,
    ) -> None:
        self.graph, self._split, self._backend = graph, split(graph), backend
        self._collate, self._most_frames = collate, most_frames
        self._choice = Executor(self._split.choice, backend, "ragged")
        self._choice.collator = _FrameNumbers(self._choice.collator.types, "dict", "ragged", False)
        self._shared = Executor(self._split.shared, backend, collate, channels_first)
        self._watched = Executor(self._split.one_frame, backend, "ragged")
        self.program = self._watched.program
        self._reels = [Executor(reel.graph, backend, collate) for reel in self._split.reels]
        self._places: dict[tuple[int, Key], Part] = {}  # from a reel and its key to the batch's
        columns = dict(self._shared.collator.columns)
        for number, (reel, executor) in enumerate(zip(self._split.reels, self._reels, strict=True)):
            types = executor.collator.types
            executor.collator = FrameCollator(types, reel.timeline.type.shape, collate, channels_first)
            self._add_columns(number, reel, executor.collator.columns, columns)
        types = {key: node.type for key, node in graph.outputs.items()}
        self.collator = Outputs(types, graph.output_form, {key: columns[key] for key in types} | columns)

    def _add_columns(
        self, number: int, reel: Reel, own: Mapping[Key, Column], columns: dict[Key, Column]
    ) -> None:
        graph = self.graph
        for name, column in own.items():
            if isinstance(name, int):
                key, view = self._places[number, name] = reel.parts[name]
                if view is not None:
                    axis, views = len(reel.timeline.type.shape) - 1, graph.outputs[key].type.shape[0]
                    column = replace(column, shape=(*column.shape[:axis], views, *column.shape[axis:]))
                columns[key] = column
            elif reel.parts and (added := key_for(graph.output_form, name, reel.parts[0][0])) is not None:
                if added in graph.outputs or (added, None) in self._places.values():
                    continue
                self._places[number, name], columns[added] = (added, None), column

    def __call__(
        self, columns: Columns, draws: Draws, *, vetted: bool, observer: Observer | None = None
    ) -> dict[Key, Any] | None:
        if not vetted:
            return None
        chosen = self._chosen(columns, draws)
        if observer:
            self._show(columns, draws, chosen[0], observer)
        batch = _run(self._shared, clip_rows(self._split.shared, columns), draws)
        has_own_size = any(kind.is_pixels for kind in self._shared.collator.types.values())
        for number, (executor, numbers) in enumerate(zip(self._reels, chosen, strict=True)):
            made = self._frames(executor, columns, FrameDraws.of(draws, numbers))
            if SIZE in made and not has_own_size:
                self._rescale(batch, made[SIZE])
                has_own_size = True
            for name, value in made.items():
                if (number, name) in self._places:
                    self._put(batch, self._places[number, name], value, numbers[0].ndim)
        return {key: batch[key] for key in self.collator.columns}

    def plan(self, columns: Columns, draws: Draws, observer: Observer) -> None:
        """The observer is shown each clip's first frame."""
        self._show(columns, draws, self._chosen(columns, draws)[0], observer)

    def _show(self, columns: Columns, draws: Draws, chosen: list[np.ndarray], observer: Observer) -> None:
        firsts = [numbers.ravel()[:1] for numbers in chosen]
        rows = frame_rows(self._watched.graph, columns, firsts)
        self._watched(rows, draws, vetted=True, observer=observer)

    def _chosen(self, columns: Columns, draws: Draws) -> list[list[np.ndarray]]:
        """For each reel and each sample, the numbers of its frames."""
        check_lengths(columns)
        made = _run(self._choice, clip_rows(self._split.choice, columns), draws)
        chosen = [[self._thinned(numbers) for numbers in column] for column in made.values()]
        for position, numbers in (item for column in chosen for item in enumerate(column)):
            if not numbers.size:
                raise DataError("the steps have left the clip no frames.", position=position)
        return chosen

    def _thinned(self, numbers: np.ndarray) -> np.ndarray:
        if self._most_frames is None:
            return numbers
        count = numbers.shape[-1]
        kept = np.linspace(0, count - 1, min(count, self._most_frames)).round().astype(int)
        return numbers[:1, kept] if numbers.ndim > 1 else numbers[kept]

    def _frames(self, executor: Executor, columns: Columns, draws: FrameDraws) -> dict[Key, Any]:
        rows = frame_rows(executor.graph, columns, draws.chosen)
        try:
            return _run(executor, rows, draws)
        except DataError as error:
            if error.position is not None:
                error.position, place = draws.frame_of(error.position)
                if error.file is None:  # a damaged video fails for all its frames at once
                    in_frame(error, int(draws.chosen[error.position].flat[place]))
            raise

    def _put(self, batch: dict[Key, Any], part: Part, value: Any, time_axes: int) -> None:
        key, view = part
        if view is None:
            batch[key] = value
            return
        axis = time_axes - 1 if self._collate == SINGLE else time_axes
        if key not in batch:
            shape = (*value.shape[:axis], self.collator.types[key].shape[0] or 0, *value.shape[axis:])
            batch[key], _ = self._backend.empty(shape, value.dtype)
        batch[key][(slice(None),) * axis + (view,)] = value

    def _rescale(self, batch: dict[Key, Any], sizes: Any) -> None:
        """Normalized coordinates for a whole clip must still sit on their objects once it is padded."""
        for key, kind in self._shared.collator.types.items():
            if isinstance(kind.field, fields.Points) and kind.normalized and not kind.own_frame:
                sizes = to_host(sizes)
                rows = zip(to_host(batch[key]), (sizes / sizes.max(0))[:, ::-1], strict=True)
                scaled = np.array(
                    [kind.field.scaled(row, factors) for row, factors in rows], batch[key].dtype
                )
                device = self._backend.device
                batch[key] = device.put([scaled])[0] if device else scaled


def _run(executor: Executor, rows: Columns, draws: Draws) -> dict[Key, Any]:
    outputs = executor(rows, draws, vetted=True)
    assert outputs is not None
    return outputs
