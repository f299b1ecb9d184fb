"""Write a planned batch's outputs: padded arrays, lists, or the values of one sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from augkit import fields
from augkit.backends.interface import Device
from augkit.engine.fusing.fuser import Target
from augkit.engine.planning.workspace import Workspace
from augkit.engine.running.masks import write_patches
from augkit.engine.running.render import stored_size
from augkit.engine.running.rows import RowWriter, clear_margins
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
        pixels = [key for key, kind in types.items() if kind.is_pixels and not kind.is_stack]
        self._images = [key for key in pixels if types[key].is_image] or pixels
        self._varies = collate == "pad" and any(None in types[key].size for key in self._images)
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

    def __call__(self, workspace: Workspace) -> tuple[dict[Key, Any], list[Target]]:
        """The batch, whose pixels are still to be written, and the places where they go."""
        batch: dict[Key, Any] = {}
        targets: list[Target] = []
        # Other values come first: reading one may run a plan of its own.
        lazy = [key for key in self.types if self._is_written_in_place(workspace, key)]
        for key in self.types:
            batch[key] = None if key in lazy else self._others(workspace, key)
        for key in lazy:
            batch[key] = self._pixels(workspace, key, targets)
        if self._count_key is not None and self._counted is not None:
            batch[self._count_key] = workspace.counts[self._ids(workspace, self._counted)]
        if self._size_key is not None:
            ids = self._ids(workspace, self._images[0])
            batch[self._size_key] = np.stack([workspace.heights[ids], workspace.widths[ids]], -1)
        return put_on_device(batch, workspace.backend.device) if workspace.backend.device else batch, targets

    def _is_written_in_place(self, workspace: Workspace, key: Key) -> bool:
        """All pixels are, but a stack of views that Python has made as one array."""
        kind, program = self.types[key], workspace.program
        return kind.is_pixels and not program.types[program.outputs[key][0]].is_stack

    @staticmethod
    def _ids(workspace: Workspace, key: Key) -> np.ndarray:
        return workspace.ids(workspace.program.outputs[key][0], workspace.rows)

    def _pixels(self, workspace: Workspace, key: Key, targets: list[Target]) -> Any:
        ids = [workspace.ids(index, workspace.rows) for index in workspace.program.outputs[key]]
        if self.columns[key].ragged:
            return [
                self._dense(workspace, key, [view[row : row + 1] for view in ids], targets)[0]
                for row in range(len(ids[0]))
            ]
        batch = self._dense(workspace, key, ids, targets)
        return batch[0] if self._collate == SINGLE else batch

    def _dense(self, workspace: Workspace, key: Key, ids: list[np.ndarray], targets: list[Target]) -> Any:
        """A new padded batch for these links, a row of ids for each view. It is added to `targets`."""
        kind, planar = self.types[key], key in self._planar
        has_planes = kind.has_planes
        (height, width), count, sizes = kind.size, 0, None
        if height is None or width is None or has_planes:
            tables = (workspace.counts, workspace.heights, workspace.widths)
            sizes = [list(zip(*(table[view].tolist() for table in tables), strict=True)) for view in ids]
            count, height, width = map(max, zip(*(size for view in sizes for size in view), strict=True))
        assert height is not None and width is not None
        shape = (kind.channels, height, width) if planar else stored_size(kind, count, height, width)
        batch, address = workspace.backend.empty((len(ids[0]), len(ids), *shape), np.dtype(kind.dtype))
        item = batch.itemsize
        row = width * item * (1 if planar else kind.channels)
        view = row * height * (count if has_planes else kind.channels if planar else 1)
        for place, links in enumerate(ids if view else ()):
            strides = (view * len(ids), row * height, row, row * height if planar else 0)
            target = Target(links, address + place * view, *strides)
            if has_planes and not kind.is_stack and write_patches(workspace, target):
                continue
            targets.append(target)
            if sizes is not None and workspace.backend.device:
                # One launch, where each sample's margins would take their own. The jobs run after it.
                first = 0 if has_planes else 1  # the count matters only for planes
                if any(size[first:] != (count, height, width)[first:] for size in sizes[place]):
                    batch[:, place] = batch.dtype.type(kind.padding)
            elif sizes is not None and kind.padding == 0:
                planes = count if has_planes else kind.channels if planar else 1
                clear_margins(workspace, target, planes, row // width, has_planes)
            elif sizes is not None:
                _fill_padding(batch[:, place], sizes[place], has_planes, planar, kind.padding)
        return batch if kind.is_stack else batch[:, 0]

    def _others(self, workspace: Workspace, key: Key) -> Any:
        kind, column, (index,) = self.types[key], self.columns[key], workspace.program.outputs[key]
        if kind.is_scalar and self._collate != SINGLE:
            given = workspace.given.get(index)
            numbers = workspace.registers[: len(workspace.rows.numbers), index] if given is None else given
            return numbers.astype(kind.dtype)
        writer = self._writers.get(key)
        batch = writer(workspace, self._ids(workspace, key)) if writer else None
        if batch is not None:
            return self._on_padded_images(workspace, key, batch)
        values = read(workspace, index, workspace.rows, kind)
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
        return self._on_padded_images(workspace, key, padded(values, column))

    def _on_padded_images(self, workspace: Workspace, key: Key, batch: np.ndarray) -> np.ndarray:
        kind = self.types[key]
        if self._varies and kind.normalized and not kind.own_frame:
            self._rescale(workspace, key, batch)
        return batch

    def _rescale(self, workspace: Workspace, key: Key, batch: np.ndarray) -> None:
        """Normalized coordinates must still sit on their objects once the image is padded."""
        field, ours = self.types[key].field, workspace.frames[self._ids(workspace, key)]
        frames = [workspace.frames[self._ids(workspace, image)] for image in self._images]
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


def _fill_padding(
    batch: Any, sizes: list[tuple[int, ...]], has_planes: bool, planar: bool, fill: float
) -> None:
    largest = batch.shape[2:4] if has_planes or planar else batch.shape[1:3]
    for row, (count, height, width) in enumerate(sizes):
        if has_planes and count < batch.shape[1]:
            batch[row, count:] = fill
        if (height, width) != largest:
            planes = batch[row, :count] if has_planes else batch[row] if planar else batch[row][None]
            planes[:, height:] = fill
            planes[:, :height, width:] = fill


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
