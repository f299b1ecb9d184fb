"""The rows of a batch of clips: which frame of which sample each one is, and what it is given."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from augkit.engine.inputs.clips import Clip
from augkit.engine.planning.workspace import Draws
from augkit.errors import DataError
from augkit.fields.forms import Key
from augkit.graph.builtins.control import partner_row
from augkit.graph.graph import Graph
from augkit.graph.timelines import INDEX, NUMBERS, TIMES

Columns = Mapping[Key, list[Any]]


class FrameDraws(Draws):
    """`chosen` has each sample's frame numbers, and `starts` its first row, with the end after the last."""

    chosen: Sequence[np.ndarray]
    starts: list[int]

    @classmethod
    def of(cls, draws: Draws, chosen: Sequence[np.ndarray]) -> "FrameDraws":
        counts = [numbers.size for numbers in chosen]
        made = cls(draws.seed, draws.epoch, np.repeat(draws.indices, counts).tolist())
        made.chosen, made.starts = chosen, [0, *accumulate(counts)]
        return made

    def frame_of(self, row: int) -> tuple[int, int]:
        """The sample's place in the batch, and the frame's place in the sample."""
        sample = bisect_right(self.starts, row) - 1
        return sample, row - self.starts[sample]

    def partner(self, row: int, choice: float, rank: int) -> int:
        """The frame that is as far through the other clip as this one is through its own."""
        sample, place = self.frame_of(row)
        other = partner_row(sample, len(self.chosen), choice, rank)
        return self.starts[other] + place * self.chosen[other].size // self.chosen[sample].size


def clip_rows(graph: Graph, columns: Columns) -> dict[Key, list[Any]]:
    """The graph's inputs with a row for each sample. A clip is its first frame, which tells its size."""
    return {key: _column(key, columns) for key in graph.inputs}


def frame_rows(graph: Graph, columns: Columns, chosen: Sequence[np.ndarray]) -> dict[Key, list[Any]]:
    """The graph's inputs with a row for each chosen frame."""
    numbers = [part.ravel().tolist() for part in chosen]
    rows: dict[Key, list[Any]] = {}
    for key in graph.inputs:
        if key == INDEX:
            rows[key] = [place for own in numbers for place in range(len(own))]
        elif key in columns and isinstance(columns[key][0], Clip):
            rows[key] = _frames(key, columns[key], numbers)
        else:
            rows[key] = [
                value for value, own in zip(_column(key, columns), numbers, strict=True) for _ in own
            ]
    return rows


def _frames(key: Key, clips: list[Clip], numbers: list[list[int]]) -> list[Any]:
    frames = []
    for position, (clip, own) in enumerate(zip(clips, numbers, strict=True)):
        try:
            frames += clip.take(own)
        except DataError as error:
            error.field, error.position = key, position
            raise
    return frames


def _column(key: Key, columns: Columns) -> list[Any]:
    if key in columns:
        return [value.first if isinstance(value, Clip) else value for value in columns[key]]
    samples = zip(*(column for column in columns.values() if isinstance(column[0], Clip)), strict=True)
    if key == NUMBERS:
        return [np.arange(clips[0].count) for clips in samples]
    return [_times(clips) if key == TIMES else 0 for clips in samples]


def _times(clips: Sequence[Clip]) -> np.ndarray:
    known = [clip.times for clip in clips if clip.times is not None]
    return known[0] if known else np.full(clips[0].count, np.nan)


def check_lengths(columns: Columns) -> None:
    (first, clips), *others = (
        (key, column) for key, column in columns.items() if isinstance(column[0], Clip)
    )
    for key, column in others:
        for position, (ours, theirs) in enumerate(zip(column, clips, strict=True)):
            if ours.count != theirs.count:
                raise DataError(
                    f"it has {ours.count} frames, but field {first!r} has {theirs.count}. Give it an item "
                    "for each frame, with an empty one where there are no objects.",
                    field=key,
                    position=position,
                )
