"""Write a planned batch's outputs: padded arrays, lists, or the values of one sample."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from augkit import fields
from augkit.backends.interface import Device
from augkit.engine.planning.survey import Links
from augkit.engine.planning.workspace import Rows, Workspace
from augkit.engine.running.blanks import Targets
from augkit.engine.running.pictures import PictureWriter, links_of
from augkit.engine.running.rows import RowWriter
from augkit.engine.running.values import read
from augkit.fields import Field, Shape
from augkit.fields.forms import Key, key_for
from augkit.graph.types import Type

SINGLE = "single"  # one sample, not a batch


@dataclass(frozen=True, slots=True)
class Column:
    """One value of a batch. `shape` leaves out the batch axis; if `ragged`, the value is a list of arrays."""

    dtype: str
    shape: Shape
    field: Field | None
    ragged: bool


class Collator:
    def __init__(self, types: Mapping[Key, Type], form: str, collate: str, channels_first: bool) -> None:
        self.types, self.form, self._collate = types, form, collate
        self._planar = {
            key for key, t in types.items() if t.channels_first or (channels_first and t.is_image)
        }
        self.columns = {key: self._column(key, kind) for key, kind in types.items()}
        padded = [key for key, column in self.columns.items() if collate != SINGLE and not column.ragged]
        self._writers = {key: RowWriter.of(types[key]) for key in padded}
        self._scalars = {key: np.dtype(types[key].dtype) for key in padded if types[key].is_scalar}
        self._pictures = {
            key: PictureWriter(t, key in self._planar) for key, t in types.items() if t.is_pixels
        }
        self._stacks = [key for key in self._pictures if types[key].is_stack]
        pixels = [key for key in self._pictures if key not in self._stacks]
        self._images = [key for key in pixels if types[key].is_image] or pixels
        self._varies = collate == "pad" and any(None in types[key].size for key in self._images)
        normalized = [key for key, kind in types.items() if kind.is_points and kind.normalized]
        self._rescaled = [key for key in normalized if self._varies and not types[key].own_frame]
        self._counted: Key | None = None
        # Where a padded batch says how much of it is real. A sample with no dict has no place for that.
        self._count_key: Key | None = None
        self._size_key: Key | None = None
        if collate == "pad":
            self._counted = next((key for key, kind in types.items() if kind.is_per_object), None)
            if self._counted is not None:
                self._count_key = self._add(form, "num_objects", self._counted, (), fields.Count())
            if self._varies:
                self._size_key = self._add(form, "image_size", self._images[0], (2,), fields.Value())

    def _add(self, form: str, name: str, beside: Key, shape: Shape, field: Field) -> Key | None:
        key = key_for(form, name, beside)
        if key is None or key in self.types:
            return None
        self.columns[key] = Column("int64", shape, field, False)
        return key

    def _column(self, key: Key, kind: Type) -> Column:
        dtype, shape = (kind.field or fields.Value()).dense_type(kind.dtype, kind.stored_shape)
        if key in self._planar:
            shape = (*shape[: len(kind.leading)], kind.channels, *kind.size)
        return Column(dtype, shape, kind.field, self._collate == "ragged" and None in shape)

    def __call__(self, workspace: Workspace) -> tuple[dict[Key, Any], Targets]:
        """The batch, whose pixels are still to be written, and the places where they go."""
        batch: dict[Key, Any] = {}
        targets = Targets()
        survey, outputs, device = workspace.survey, workspace.program.outputs, workspace.backend.device
        size = len(workspace.rows.numbers)
        survey.take(workspace.address, size, size)
        # Other values come first: reading one may run a plan of its own.
        lazy = self._written_in_place(workspace)
        for key in self.types:
            batch[key] = None if key in lazy else self._others(workspace, key)
        for key in self._rescaled:
            self._rescale(workspace, key, batch[key])
        for key in lazy:
            batch[key] = self._pixels(workspace, key, list(map(survey.links, outputs[key])), targets)
        batch |= self._extents(workspace)
        return put_on_device(batch, device) if device else batch, targets

    def _extents(self, workspace: Workspace) -> dict[Key, np.ndarray]:
        """The columns that say how much of a padded batch is real."""
        survey, outputs, extents = workspace.survey, workspace.program.outputs, {}
        if self._count_key is not None and self._counted is not None:
            extents[self._count_key] = survey.counts(outputs[self._counted][0])
        if self._size_key is not None:
            extents[self._size_key] = survey.sizes(outputs[self._images[0]][0])
        return extents

    def _written_in_place(self, workspace: Workspace) -> Collection[Key]:
        """All pixels are, but a stack of views that Python has made as one array."""
        if not self._stacks:
            return self._pictures
        program = workspace.program
        return [key for key in self._pictures if not program.types[program.outputs[key][0]].is_stack]

    @staticmethod
    def _ids(workspace: Workspace, key: Key) -> np.ndarray:
        return workspace.ids(workspace.program.outputs[key][0], workspace.rows)

    def _pixels(self, workspace: Workspace, key: Key, views: Sequence[Links], targets: Targets) -> Any:
        write = self._pictures[key]
        if self.columns[key].ragged:
            rows = zip(*(view.ids.tolist() for view in views), strict=True)
            return [write(workspace, links_of(workspace, row), targets)[0] for row in rows]
        batch = write(workspace, views, targets)
        return batch[0] if self._collate == SINGLE else batch

    def _others(self, workspace: Workspace, key: Key) -> Any:
        (index,) = workspace.program.outputs[key]
        if key in self._scalars:
            given = workspace.given.get(index)
            numbers = workspace.registers[: len(workspace.rows.numbers), index] if given is None else given
            return numbers.astype(self._scalars[key])
        writer = self._writers.get(key)
        if writer and (batch := writer(workspace, workspace.survey.links(index))) is not None:
            return batch
        return self._from_values(workspace, key, workspace.rows)

    def _from_values(self, workspace: Workspace, key: Key, rows: Rows) -> Any:
        """The general way, with an array in Python for each sample."""
        kind, column = self.types[key], self.columns[key]
        values = read(workspace, workspace.program.outputs[key][0], rows, kind)
        if key in self._planar and not kind.channels_first:
            values = [np.moveaxis(value, -1, -3) for value in values]
        field = kind.field or fields.Value()
        if self._collate == SINGLE:
            return field.to_user(values[0].copy()) if isinstance(values[0], np.ndarray) else values[0]
        values = [field.dense(value) for value in values]
        if not column.shape:
            return np.fromiter(values, object, len(values))
        if column.ragged:
            return [value.copy() for value in values]
        return padded(values, column)

    def _rescale(self, workspace: Workspace, key: Key, batch: np.ndarray, span: slice = slice(None)) -> None:
        """Normalized coordinates must still sit on their objects once the image is padded."""
        field, ours = self.types[key].field, workspace.frames[self._ids(workspace, key)[span]]
        frames = [workspace.frames[self._ids(workspace, image)[span]] for image in self._images]
        image = min(frames, key=lambda frame: _distance(frame, ours)) if len(frames) > 1 else frames[0]
        scale = np.stack([image[side] / image[side].max() for side in ("width", "height")], -1)
        assert isinstance(field, fields.Points)
        for row, factors in enumerate(scale):
            batch[row] = field.scaled(batch[row], factors)


def put_on_device(batch: dict[Key, Any], device: Device) -> dict[Key, Any]:
    """Move the arrays of numbers that planning made to the device, where the pixels are."""
    lists = [value for value in batch.values() if isinstance(value, list)]
    places: list[tuple[Any, Any]] = [(batch, key) for key in batch]
    places += [(rows, i) for rows in lists for i in range(len(rows))]
    places = [
        (owner, at)
        for owner, at in places
        if isinstance(owner[at], np.ndarray) and owner[at].dtype.kind in "biuf"
    ]
    arrays = device.put([owner[at] for owner, at in places]) if places else []
    for (owner, at), array in zip(places, arrays, strict=True):
        owner[at] = array
    return batch


def _distance(first: np.ndarray, second: np.ndarray) -> tuple[float, bool]:
    """How far apart two columns of frames are. Sizes come second, as a resized copy has the same pose."""
    apart = sum(np.nansum(abs(first[name] - second[name])) for name in ("pose", "bend"))
    return round(apart, 4), any((first[side] != second[side]).any() for side in ("height", "width"))


def padded(values: list[np.ndarray], column: Column) -> np.ndarray:
    shapes = {value.shape for value in values}
    if len(shapes) == 1:
        return np.array(values, column.dtype) if column.dtype != "object" else np.stack(values)
    batch = np.full(
        (len(values), *map(max, zip(*shapes, strict=True))),
        (column.field or fields.Value()).padding(column.dtype),
        column.dtype,
    )
    for row, value in enumerate(values):
        batch[row][tuple(map(slice, value.shape))] = value
    return batch
