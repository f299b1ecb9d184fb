"""Augmenting a dataset across a Ray cluster."""

from __future__ import annotations

import copy
import uuid
from dataclasses import replace
from typing import Any

import numpy as np

from augkit.errors import ConfigError, DataError, suggestion
from augkit.fields.forms import form_of
from augkit.fields.nesting import Nest
from augkit.loader.assembly import name_sample
from augkit.loader.readers import Fields, IndexedReader, open_reader
from augkit.pipeline import Pipeline, setup_of
from augkit.sources.arguments import whole_number

try:
    import ray
    import ray.data
except ModuleNotFoundError as error:
    error.add_note("augkit.export.ray needs Ray Data, the extra `ray`: pip install 'ray[data]'")
    raise


__all__ = ["augment"]

_KEPT = 4
_prepared: dict[str, tuple[Any, Any]] = {}  # in a worker process: each job's batcher and reader, traced once


def augment(
    data: Any, pipeline: Pipeline, *, index: str = "id", epoch: int = 0, batch_size: int = 32, **options: Any
) -> ray.data.Dataset:
    """A Ray dataset with one augmented row for each sample, equal to `pipeline(sample, index=, epoch=)`.

    Args:
        data: A Ray dataset whose rows are samples, or a source with random access.
        pipeline: Sent to every worker.
        index: The column of whole numbers that key the draws. A Ray dataset must have it, because Ray keeps
            no order of rows. For a source it is added, and holds the sample's index.
        epoch: Another epoch gives other draws.
        batch_size: Rows that a worker takes at once.
        options: Passed to `Dataset.map_batches`, such as `num_cpus`. A CUDA pipeline asks for
            `num_gpus=1` unless they say otherwise.
    """
    epoch, batch_size = whole_number("epoch", epoch, 0), whole_number("batch_size", batch_size, 1)
    reader = None
    if not isinstance(data, ray.data.Dataset):
        reader = open_reader(data)
        if not isinstance(reader, IndexedReader):
            raise ConfigError(
                "data is a stream, which Ray cannot split. Pass a source with random access, or read the "
                "files with ray.data."
            )
        data = ray.data.range(reader.length)
    if setup_of(pipeline).placement != "cpu":
        options.setdefault("num_gpus", 1)
    job = _Job(uuid.uuid4().hex, ray.put((_for_workers(pipeline), reader)), index, epoch)
    return data.map_batches(job.augment, batch_size=batch_size, batch_format="numpy", **options)


def _for_workers(pipeline: Pipeline) -> Pipeline:
    """Ray shows a worker only the GPU that it was given, so the driver's number means nothing there."""
    setup = setup_of(pipeline)
    if setup.placement == "cpu":
        return pipeline
    moved = copy.copy(pipeline)
    vars(moved).update(device="cuda:0", _setup=replace(setup_of(moved), placement="cuda:0"))
    return moved


class _Job:
    def __init__(self, name: str, shared: Any, index: str, epoch: int) -> None:
        self._name, self._shared, self._index, self._epoch = name, shared, index, epoch

    def augment(self, rows: dict[str, np.ndarray]) -> dict[str, Any]:
        batcher, reader = self._prepare()
        indices = self._indices(rows) if reader is None else rows["id"].tolist()
        try:
            samples = self._samples(rows) if reader is None else reader.read(indices, ())
            batch = batcher(samples, indices, self._epoch)
        except DataError as error:
            if reader is not None and error.position is not None:
                name_sample(error, reader, indices[error.position])
            raise
        # A ragged batch of bare images is a list, so the form is told from a sample.
        items = {"image": batch} if form_of(samples[0]) == "bare" else _top_level(batch)
        columns = {str(key): _cells(column, len(indices)) for key, column in items.items()}
        if self._index in columns:
            raise ConfigError(
                f"index: the samples have a field {self._index!r} of their own. Pick another name."
            )
        return {self._index: np.array(indices, np.int64), **columns}

    def _prepare(self) -> tuple[Any, Any]:
        from augkit.pipeline.batcher import Batcher

        if self._name not in _prepared:
            if len(_prepared) == _KEPT:
                del _prepared[next(iter(_prepared))]
            pipeline, reader = ray.get(self._shared)
            fields: Fields = None if reader is None else reader.fields
            # Ragged, so that no row is padded to fit those that happen to share its batch.
            _prepared[self._name] = Batcher(setup_of(pipeline), fields, collate="ragged"), reader
        return _prepared[self._name]

    def _indices(self, rows: dict[str, np.ndarray]) -> list[int]:
        if self._index not in rows:
            raise ConfigError(
                f"index: the dataset has no column {self._index!r}. Name one that gives each row its own "
                f"whole number, which keys its draws. {suggestion(self._index, rows)}"
            )
        column = rows[self._index]
        if column.dtype.kind not in "iu" or column.ndim != 1 or (column < 0).any():
            raise ConfigError(f"index: the column {self._index!r} must hold whole numbers, 0 or more.")
        return column.tolist()

    def _samples(self, rows: dict[str, np.ndarray]) -> list[dict[str, Any]]:
        columns = {name: column for name, column in rows.items() if name != self._index}
        return [
            dict(zip(columns, map(_value, row), strict=True)) for row in zip(*columns.values(), strict=True)
        ]


def _top_level(batch: Any) -> dict[Any, Any]:
    return batch if isinstance(batch, dict) else dict(enumerate(batch))


def _cells(part: Any, count: int) -> Any:
    """A column of Ray's. Where the batch nests, each cell has that nesting."""
    if not isinstance(part, dict | tuple | Nest):
        return _on_host(part)
    inner = {name: _cells(one, count) for name, one in _top_level(part).items()}
    rows = ({name: cells[row] for name, cells in inner.items()} for row in range(count))
    if isinstance(part, dict):
        return np.fromiter(rows, object, count)
    kind = list if isinstance(part, Nest) else getattr(part, "_make", tuple)
    return np.fromiter((kind(row.values()) for row in rows), object, count)


def _value(cell: Any) -> Any:
    """Arrow's nested lists arrive as object arrays of arrays."""
    if isinstance(cell, dict):
        return {name: _value(item) for name, item in cell.items()}
    if (
        isinstance(cell, np.ndarray)
        and cell.dtype == object
        and len(cell)
        and isinstance(cell[0], np.ndarray)
    ):
        return [_value(item) for item in cell]
    return cell


def _on_host(column: Any) -> Any:
    """The one place where a cupy array is converted: Ray's blocks are in the host's memory."""
    if isinstance(column, list):
        return [_on_host(row) for row in column]
    return column.get() if hasattr(column, "__cuda_array_interface__") else column
