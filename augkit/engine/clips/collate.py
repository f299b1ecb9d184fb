"""Write the rows of a planned batch as clips.

A sample's axes are its clips if it has several, its views if it has any, its frames, and then those of one
frame. Channels that come first stand ahead of the frames.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from augkit import fields
from augkit.engine.clips.rows import FrameDraws
from augkit.engine.collate import SINGLE, Collator, Column, padded, put_on_device
from augkit.engine.fusing.fuser import Target
from augkit.engine.planning.workspace import Workspace
from augkit.engine.running.blanks import Targets
from augkit.engine.running.pictures import links_of
from augkit.engine.running.render import stored_size
from augkit.engine.running.values import read
from augkit.errors import DataError
from augkit.fields import Shape
from augkit.fields.forms import Key
from augkit.graph.types import Type

# What a padded batch says of itself, beside the outputs, which have numbers for keys.
OBJECTS, SIZE, FRAMES = "num_objects", "image_size", "num_frames"


class FrameCollator(Collator):
    """`time` is the shape of a sample's frame numbers."""

    def __init__(self, types: Mapping[Key, Type], time: Shape, collate: str, channels_first: bool) -> None:
        super().__init__(types, "dict", collate, channels_first)
        self._time, self._of_frame = time, self.columns
        self.columns = {key: self._clip_column(key, column) for key, column in self._of_frame.items()}
        if collate == "pad" and time[-1] is None:
            self.columns[FRAMES] = Column("int64", (), fields.Value(), False)

    def _clip_column(self, key: Key, column: Column) -> Column:
        if key == SIZE:
            return column
        shape = self._laid_out(key, self._time, column.shape)
        return Column(column.dtype, shape, column.field, self._collate == "ragged" and None in shape)

    def _laid_out(self, key: Key, time: tuple[Any, ...], frame: tuple[Any, ...]) -> tuple[Any, ...]:
        """Sizes, or numbers of axes, in the order of a sample's."""
        ahead = sum([key in self.types and self.types[key].is_stack, key in self._planar])
        return (*time[:-1], *frame[:ahead], time[-1], *frame[ahead:])

    def __call__(self, workspace: Workspace) -> tuple[dict[Key, Any], Targets]:
        draws = workspace.draws
        assert isinstance(draws, FrameDraws)
        targets = Targets()
        # Other values come first: reading one may run a plan of its own.
        lazy = self._written_in_place(workspace)
        batch = {key: self._values(workspace, draws, key) for key in self.types if key not in lazy}
        batch |= {key: self._frames(workspace, draws, key, targets) for key in lazy}
        if self._counted is not None:
            batch[OBJECTS] = _by_clip(workspace.counts[self._ids(workspace, self._counted)], draws, 0)
        if SIZE in self.columns:
            ids = self._ids(workspace, self._images[0])[draws.starts[:-1]]
            batch[SIZE] = np.stack([workspace.heights[ids], workspace.widths[ids]], -1)
        if FRAMES in self.columns:
            batch[FRAMES] = np.array([numbers.shape[-1] for numbers in draws.chosen], np.int64)
        device = workspace.backend.device
        return put_on_device(batch, device) if device else batch, targets

    def _is_listed(self, key: Key) -> bool:
        """Without padding, objects are a list with an item for each frame."""
        kind = self.types[key]
        return self._collate != "pad" and kind.is_per_object and kind.shape[0] is None

    def _is_apart(self, key: Key) -> bool:
        return self._collate == SINGLE or self.columns[key].ragged

    def _per_sample(self, samples: list[Any]) -> Any:
        return samples[0] if self._collate == SINGLE else samples

    def _values(self, workspace: Workspace, draws: FrameDraws, key: Key) -> Any:
        kind, column = self.types[key], self._of_frame[key]
        field = kind.field or fields.Value()
        values = read(workspace, workspace.program.outputs[key][0], workspace.rows, kind)
        if self._is_listed(key):
            handed = field.to_user if self._collate == SINGLE else field.dense
            return self._per_sample(_lists([handed(value.copy()) for value in values], draws))
        if key in self._planar and not kind.channels_first:
            values = [np.moveaxis(value, -1, -3) for value in values]
        if self._is_apart(key):
            parts = zip(pairwise(draws.starts), draws.chosen, strict=True)
            rows = ((_stacked(values[start:end], column), own.shape) for (start, end), own in parts)
            clips = (one.reshape(1, *time, *one.shape[1:]) for one, time in rows)
            return self._per_sample([self._transposed(key, clip)[0] for clip in clips])
        batch = _stacked(values, column)
        if key in self._rescaled:
            self._rescale(workspace, key, batch)
        return self._transposed(key, _by_clip(batch, draws, field.padding(column.dtype)))

    def _transposed(self, key: Key, batch: np.ndarray) -> np.ndarray:
        """From samples, time and a frame's own axes."""
        axes, count = tuple(range(1, batch.ndim)), len(self._time)
        return np.ascontiguousarray(batch.transpose(0, *self._laid_out(key, axes[:count], axes[count:])))

    def _frames(self, workspace: Workspace, draws: FrameDraws, key: Key, targets: Targets) -> Any:
        ids = np.array([workspace.ids(index, workspace.rows) for index in workspace.program.outputs[key]])
        if self._is_listed(key):
            write = self._pictures[key]
            rows = (write(workspace, links_of(workspace, row), targets)[0] for row in ids.T.tolist())
            return self._per_sample(_lists(list(rows), draws))
        parts = zip(pairwise(draws.starts), draws.chosen, strict=True)
        clips = [ids[:, start:end].reshape(len(ids), *own.shape) for (start, end), own in parts]
        if None in self.types[key].size:
            _check_sizes(workspace, clips, draws)
        if self._is_apart(key):
            return self._per_sample([self._clips(workspace, key, [clip], targets)[0] for clip in clips])
        return self._clips(workspace, key, clips, targets)

    def _clips(self, workspace: Workspace, key: Key, clips: list[np.ndarray], targets: Targets) -> Any:
        """A new padded batch for each sample's links, whose axes are views and time."""
        kind, planar = self.types[key], key in self._planar
        links = np.concatenate([clip.ravel() for clip in clips])
        sizes = np.array([table[links] for table in (workspace.counts, workspace.heights, workspace.widths)])
        count, height, width = largest = sizes.max(1).tolist()
        frame = (kind.channels, height, width) if planar else stored_size(kind, count, height, width)
        time = tuple(map(max, zip(*(clip.shape[1:] for clip in clips), strict=True)))
        views = (len(clips[0]),) if kind.is_stack else ()
        shape = (len(clips), *self._laid_out(key, time, (*views, *frame)))
        batch, address = workspace.backend.empty(shape, np.dtype(kind.dtype))
        if not batch.size:
            return batch
        row = width * batch.itemsize * (1 if planar else kind.channels)
        frame_bytes = row * height * (count if kind.has_planes else 1)
        view_bytes = frame_bytes * time[-1] * (kind.channels if planar else 1)
        strides = (frame_bytes, row * height, row, frame_bytes * time[-1] if planar else 0)
        smaller = (sizes != np.array(largest)[:, None])[0 if kind.has_planes else 1 :].any(0)
        start = 0
        for sample, clip in enumerate(clips):
            if clip.shape[1:] != time or smaller[start : start + clip.size].any():
                batch[sample] = batch.dtype.type(kind.padding)
            start += clip.size
            for place, own in enumerate(_in_order(clip), sample * math.prod((*time[:-1], *views))):
                targets.append(Target(own, address + place * view_bytes, *strides))
        return batch


def _in_order(clip: np.ndarray) -> Iterator[np.ndarray]:
    """The links of each run of frames: by clip, and within it by view."""
    return iter(np.ascontiguousarray(np.moveaxis(clip, 0, -2)).reshape(-1, clip.shape[-1]))


def _check_sizes(workspace: Workspace, clips: list[np.ndarray], draws: FrameDraws) -> None:
    for start, clip in zip(draws.starts, clips, strict=False):
        links = clip.reshape(len(clip), -1)
        for sides in (workspace.heights[links], workspace.widths[links]):
            if len(others := np.flatnonzero((sides != sides[:, :1]).any(0))):
                raise DataError(
                    "it has come out in another size than the first. Follow per_frame with a crop or a "
                    "resize to one size.",
                    position=start + int(others[0]),
                )


def _stacked(values: list[Any], column: Column) -> np.ndarray:
    if not column.shape:
        return np.fromiter(values, column.dtype, len(values))
    field = column.field or fields.Value()
    return padded([field.dense(value) for value in values], column)


def _by_clip(rows: np.ndarray, draws: FrameDraws, padding: Any) -> np.ndarray:
    time = tuple(map(max, zip(*(own.shape for own in draws.chosen), strict=True)))
    batch = np.full((len(draws.chosen), *time, *rows.shape[1:]), padding, rows.dtype)
    for clip, own, start in zip(batch, draws.chosen, draws.starts, strict=False):
        clip[tuple(map(slice, own.shape))] = rows[start : start + own.size].reshape(
            *own.shape, *rows.shape[1:]
        )
    return batch


def _lists(rows: list[Any], draws: FrameDraws) -> list[list[Any]]:
    samples = []
    for (start, end), own in zip(pairwise(draws.starts), draws.chosen, strict=True):
        clips = [rows[first : first + own.shape[-1]] for first in range(start, end, own.shape[-1])]
        samples.append(clips if own.ndim > 1 else clips[0])
    return samples
