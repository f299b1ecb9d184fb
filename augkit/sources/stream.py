"""Iterators of samples, or of whole batches, as a source."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from inspect import isfunction
from typing import Any

import numpy as np

from augkit.errors import ConfigError, DataError
from augkit.sources.arguments import check_flags, whole_number
from augkit.sources.base import Source

Origin = Iterable[Any] | Callable[[], Iterable[Any]]

_USED_UP = (
    "the stream's iterator was used by an earlier epoch and cannot start again. Pass a function that "
    "returns a new one, as in stream(read_samples) for stream(read_samples()), or restart it in __iter__."
)


def stream(iterable: Origin, size: int | None = None, batched: bool = False) -> "Stream":
    """Samples from an iterable, or from a function that returns one. Each epoch starts it again.

    `size` is the number of samples in an epoch: a longer stream is cut there, and a shorter one is an
    error. With `batched`, each item is a whole batch, which is taken apart: a dict or a tuple of columns,
    an array of images, or a list of samples.
    """
    if isinstance(iterable, str | bytes | Mapping) or not (
        isinstance(iterable, Iterable) or callable(iterable) or hasattr(iterable, "__getitem__")
    ):
        raise ConfigError(
            f"stream takes an iterable, or a function that returns one, not a {type(iterable).__name__}."
        )
    check_flags(batched=batched)
    # The length of a batched iterable counts batches in some libraries and samples in others.
    if size is None and not batched and isinstance(iterable, Sized):
        size = _length(iterable)
    if size is None:
        return Stream(iterable, None, batched)
    return SizedStream(iterable, whole_number("size", size, 0), batched)


class Stream(Source):
    def __init__(self, origin: Origin, size: int | None, batched: bool) -> None:
        self._origin, self._size, self._batched = origin, size, batched
        self._has_yielded = False
        if isinstance(origin, Source):
            self.fields, self.classes = origin.fields, origin.classes

    def __iter__(self) -> Iterator[Any]:
        # A generator, so that an iterator which is opened and never pulled from uses nothing up.
        if self._has_yielded and _is_one_shot(self._origin):
            raise DataError(_USED_UP)
        if self._size == 0:
            return
        count = 0
        for item in self._start():
            for sample in _samples_of(item) if self._batched else (item,):
                self._has_yielded = True
                # A subclass of dict stays what it is: it may carry fields of its own.
                yield self._with_fields(sample) if type(sample) is dict else sample
                count += 1
                if count == self._size:
                    return
        if self._has_yielded and count == 0:
            raise DataError(_USED_UP)
        if self._size is not None:
            raise DataError(
                f"the stream ended after {count} samples, but its size is {self._size}. Give its number of "
                "samples as size, and an iterator that starts again each epoch."
            )

    def _start(self) -> Any:
        if isinstance(self._origin, Iterable) or not callable(self._origin):
            return self._origin
        started = self._origin()
        if not isinstance(started, Iterable):
            raise ConfigError(f"the stream's function must return an iterable, not {type(started).__name__}.")
        return started


class SizedStream(Stream):
    _size: int

    def __len__(self) -> int:
        return self._size


def _length(iterable: Sized) -> int | None:
    try:
        return len(iterable)
    except TypeError:  # tf.data and torch define __len__ also on datasets that do not know theirs
        return None


def _is_one_shot(origin: Origin) -> bool:
    """Only an `__iter__` written in Python can restart an iterator; generators, `map` and files cannot."""
    return isinstance(origin, Iterator) and not isfunction(type(origin).__iter__)


def _samples_of(batch: Any) -> Sequence[Any]:
    if isinstance(batch, Mapping):
        rows = _rows({repr(name): column for name, column in batch.items()})
        return [dict(zip(batch, row, strict=True)) for row in rows]
    if isinstance(batch, tuple) or (isinstance(batch, list) and not all(map(_is_sample, batch))):
        return _rows({f"column {place}": column for place, column in enumerate(batch)})
    return _column("the batch", batch)


def _is_sample(item: object) -> bool:
    """Whether an item of a list is a whole sample rather than a column."""
    if hasattr(item, "shape"):
        return len(item.shape) == 3 and item.shape[-1] <= 4
    return isinstance(item, Mapping | tuple | bytes | os.PathLike) or hasattr(item, "getbands")


def _rows(batch: dict[str, Any]) -> list[tuple[Any, ...]]:
    columns = {name: _column(name, column) for name, column in batch.items()}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise DataError(f"the columns of a batch need one row for each sample, but {lengths}.")
    return list(zip(*columns.values(), strict=True))


def _column(name: str, column: Any) -> Any:
    if hasattr(column, "__array__") and len(getattr(column, "shape", ())) > 0:
        # A copy, because the iterator may refill its buffer while these rows wait in the loader.
        return np.asarray(column).copy()
    if isinstance(column, Sequence) and not isinstance(column, str | bytes):
        return column
    raise DataError(
        f"{name} is of type {type(column).__name__}, which has no row for each sample. "
        "If the stream yields single samples, leave batched=False."
    )
