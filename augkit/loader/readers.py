"""Any source, as the batches of an epoch that are yet to be made."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from augkit.errors import AugkitError, ConfigError, DataError
from augkit.fields import Field
from augkit.fields.carrying import Columns, FieldedSample
from augkit.loader.order import endless_words, epoch_order
from augkit.loader.settings import Settings
from augkit.loader.tensors import TensorFlowElements, as_numpy, holds_tensors, is_instance
from augkit.sources.base import IndexedSource, Source
from augkit.sources.huggingface import adapted
from augkit.sources.stream import Stream
from augkit.storage.files import FileNames, LocalFile

SPARES = 32  # samples from elsewhere that may stand in for a batch whose own all fail
_USUAL = frozenset({np.ndarray, np.int64, int, float, str, bytes, type(Path())})  # and known to be no tensors

Fields = Mapping[str, Field] | Sequence[Field] | None
Stopped = Callable[[], bool]


class Entry(NamedTuple):
    """One sample's turn in an epoch."""

    source_index: int
    draw_index: int  # keys the draws, and differs from the source's index where a sample repeats
    sample: Any = None  # a stream's sample; those of other sources are read by the worker


class Task(NamedTuple):
    """One batch. Its columns are those of `Entry`, kept apart so that nothing is built for each sample."""

    number: int
    indices: Sequence[int]
    draws: Sequence[int]
    samples: Sequence[Any]
    spares: Callable[[], Iterable[Entry]]


class Reader:
    length: int | None

    def __init__(self, source: Any) -> None:
        self._source = source
        self.fields = _fields_of(source)

    def tasks(
        self, settings: Settings, seed: int, epoch: int, start: int, stopped: Stopped
    ) -> Iterator[Task]:
        """This rank's batches from number `start` on."""
        raise NotImplementedError

    def read(self, indices: Sequence[int], samples: Sequence[Any]) -> list[Any]:
        """The samples of a task, as NumPy values. A DataError has its `position`."""
        raise NotImplementedError

    @property
    def has_columns(self) -> bool:
        """Whether `columns` may give any."""
        return isinstance(self._source, IndexedSource)

    def columns(self, indices: Sequence[int], trusting: bool) -> Columns | None:
        """The same by field, from a source that has `_read_columns`."""
        return None

    def examples(self) -> Iterator[Entry]:
        """Some samples, read without taking anything from an epoch."""
        raise NotImplementedError

    def for_workers(self) -> "Reader":
        """What another process needs for `read`."""
        return self

    def describe(self, index: int) -> str | None:
        return self._source.describe(index) if isinstance(self._source, Source) else None


class IndexedReader(Reader):
    """A source with random access. Workers read it at the same time."""

    length: int

    def __init__(self, source: Any, length: int) -> None:
        super().__init__(source)
        self.length = length

    def tasks(
        self, settings: Settings, seed: int, epoch: int, start: int, stopped: Stopped
    ) -> Iterator[Task]:
        self.check_length()
        order = epoch_order(settings, self.length, seed, epoch)
        size = settings.batch_size
        may_repeat = settings.weights is not None or len(order) * settings.shards > self.length
        for number in range(start, settings.batches_of(self.length)):
            draws = order[number * size : (number + 1) * size].tolist()
            indices = [draw % self.length for draw in draws] if may_repeat else draws
            yield Task(number, indices, draws, [None] * len(draws), partial(self._spread, indices[0] + 1))

    def check_length(self) -> None:
        if len(self._source) != self.length:
            raise DataError(
                f"the source had {self.length} samples when the loader was built, and now has "
                f"{len(self._source)}. Build a new loader."
            )

    def read(self, indices: Sequence[int], samples: Sequence[Any]) -> list[Any]:
        source, found = self._source, []
        try:
            if type(source) is list and len(source) == self.length and len(indices) > 1:
                found = list(itemgetter(*indices)(source))  # one call, and it cannot fail
            elif len(indices) > 1 and (columns := self.columns(indices, trusting=False)):
                found = _samples_of(columns)
            else:
                for index in indices:
                    found.append(source[index])
        except AugkitError as error:
            if isinstance(error, DataError):
                error.position = len(found)
            raise
        except Exception as error:
            raise DataError(_reason(error), position=len(found)) from error
        is_plain = type(found[0]) is dict and _USUAL.issuperset(map(type, found[0].values()))
        is_own = isinstance(source, Source) and source.fields is not None  # else it may wrap a torch dataset
        if not (is_plain or is_own) and holds_tensors(found[0]):
            return [as_numpy(sample) for sample in found]
        return found

    def columns(self, indices: Sequence[int], trusting: bool) -> Columns | None:
        source = self._source
        values = source._read_columns(indices, trusting) if isinstance(source, IndexedSource) else None
        return None if values is None else Columns(values, source._carried)

    def examples(self) -> Iterator[Entry]:
        return self._spread(0)

    def _spread(self, first: int) -> Iterator[Entry]:
        """Samples from all over the source, because damaged ones tend to lie together."""
        places = range(first, first + self.length, max(1, self.length // SPARES))
        return (Entry(place % self.length, place % self.length) for place in places)


class StreamReader(Reader):
    """A source that is read in order, by one thread. A sample's index is its place in the stream."""

    def __init__(self, source: Any) -> None:
        super().__init__(source)
        self.length = length_of(source)
        self._stream = Stream(source, None, batched=False)
        self._opened: tuple[list[Any], Iterator[Any]] | None = None  # by `examples`, for the next epoch

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_opened": None}

    def tasks(
        self, settings: Settings, seed: int, epoch: int, start: int, stopped: Stopped
    ) -> Iterator[Task]:
        looked_at, rest = self._opened or ([], self._samples())
        self._opened = None
        stream = self._counted(chain(looked_at, rest), stopped)
        of_other_ranks: list[Entry] = []
        if settings.stands_in:
            stream = _noting_other_ranks(stream, settings, of_other_ranks)
        entries = _dealt(stream, settings)
        if settings.shuffle:
            words = endless_words(f"buffer {seed} {epoch} {settings.rank}")
            entries = _shuffled(entries, settings.shuffle_buffer, words)
        spares: list[Entry] = []
        if settings.stands_in:
            own = list(islice(entries, SPARES))
            entries = chain(own, entries)
            # Reading this rank's spares has passed those of the others, so both lists are complete.
            spares = own + of_other_ranks
        number = 0
        while (batch := list(islice(entries, settings.batch_size))) and not stopped():
            if settings.drop_last and len(batch) < settings.batch_size:
                break
            if number >= start:
                indices, draws, samples = zip(*batch, strict=True)
                yield Task(number, indices, draws, samples, spares.copy)
            number += 1
        if number < start and not stopped():
            raise DataError(
                f"the state resumes after batch {start}, but the stream ends after {number}. "
                "Resume with the source that the state was saved with."
            )

    def read(self, indices: Sequence[int], samples: Sequence[Any]) -> list[Any]:
        return list(samples)

    def for_workers(self) -> Reader:
        reader = StreamReader(())
        reader.fields = self.fields
        return reader

    def examples(self) -> Iterator[Entry]:
        looked_at, rest = self._opened = self._opened or ([], self._samples())
        for index in range(SPARES):
            if index == len(looked_at):
                try:
                    looked_at.append(next(rest))
                except StopIteration:
                    return
                except BaseException:
                    self._opened = None  # a failed generator would pass for a short stream
                    raise
            yield Entry(index, index, looked_at[index])

    def _samples(self) -> Iterator[Any]:
        index = 0
        try:
            for sample in self._stream:
                # Copied, because a generator may refill its arrays while the sample waits for its batch.
                yield as_numpy(sample, copy=True)
                index += 1
        except AugkitError:
            raise
        except Exception as error:
            raise DataError(_reason(error), index=index) from error

    def _counted(self, samples: Iterable[Any], stopped: Stopped) -> Iterator[Any]:
        count = 0
        for sample in samples:
            count += 1
            if stopped():
                return
            if self.length is not None and count > self.length:
                break
            yield sample
        if self.length is not None and count != self.length:
            found = count if count < self.length else "more"
            raise DataError(
                f"the source's length is {self.length}, but it gave {found} samples. Correct its __len__, or "
                "state the size with ak.sources.stream(source, size=...)."
            )


def open_reader(source: Any) -> Reader:
    source = adapted(source)
    if isinstance(source, str | bytes | os.PathLike):
        raise ConfigError(
            "source is a path, which does not say how to read it. Use ak.sources.image_folder(path), or "
            "another of ak.sources."
        )
    if isinstance(source, Mapping):
        raise ConfigError(
            "source is a mapping. For columns, use ak.sources.arrays(**columns); for splits, pass one of "
            "them; for a config, pass hydra.utils.instantiate(config)."
        )
    if is_instance(source, "tensorflow", "data.Dataset"):
        return StreamReader(TensorFlowElements(source))
    length = length_of(source)
    iterable_only = is_instance(source, "torch.utils.data", "IterableDataset")
    if length is not None and hasattr(source, "__getitem__") and not iterable_only:
        return IndexedReader(source, length)
    if isinstance(source, Iterable) or callable(source):
        return StreamReader(source)
    raise ConfigError(
        "source must be a sequence (with __len__ and __getitem__), an iterable, or a function that returns "
        f"an iterator, not a {type(source).__name__}."
    )


def _samples_of(columns: Columns) -> list[FieldedSample]:
    keys, lists = columns.values.keys(), columns.values.values()
    rows = zip(*(map(LocalFile, own) if type(own) is FileNames else own for own in lists), strict=True)
    return [FieldedSample(zip(keys, row, strict=True), columns.fields) for row in rows]


def _noting_other_ranks(samples: Iterable[Any], settings: Settings, noted: list[Entry]) -> Iterator[Any]:
    """The same samples. The first that go to other ranks are noted, since all of this rank's may fail."""
    for index, sample in enumerate(samples):
        if len(noted) < SPARES and index % settings.shards != settings.rank:
            noted.append(Entry(index, index, sample))
        yield sample


def _dealt(samples: Iterable[Any], settings: Settings) -> Iterator[Entry]:
    """This rank's share of a stream. A sample waits until every rank has one, so that shards end evenly."""
    rank, shards = settings.rank, settings.shards
    first: list[Any] = []
    waiting, length = None, 0
    for index, sample in enumerate(samples):
        length = index + 1
        if index < shards:
            first.append(sample)
        if index % shards == rank:
            waiting = Entry(index, index, sample)
        if waiting is not None and length % shards == 0:
            yield waiting
            waiting = None
    if length % shards == 0 or (settings.even_shards and settings.drop_last):
        return
    if waiting is not None:
        yield waiting
    elif settings.even_shards:
        place = length - length % shards + rank
        yield Entry(place % length, place, first[place % length])


def _shuffled(entries: Iterator[Entry], size: int, words: Iterator[int]) -> Iterator[Entry]:
    buffer = list(islice(entries, size))
    for entry in entries:
        slot = next(words) % size
        yield buffer[slot]
        buffer[slot] = entry
    while buffer:
        slot = next(words) % len(buffer)
        buffer[slot], buffer[-1] = buffer[-1], buffer[slot]
        yield buffer.pop()


def length_of(source: Any) -> int | None:
    try:
        return len(source)
    except (TypeError, NotImplementedError):  # also raised by datasets that do not know their length
        return None


def _fields_of(source: Any) -> Fields:
    """Other libraries' datasets may use the attribute for something else."""
    fields = getattr(source, "fields", None)
    values = fields.values() if isinstance(fields, Mapping) else fields
    if isinstance(fields, Mapping | Sequence) and all(isinstance(value, Field) for value in values or ()):
        return fields or None
    return None


def _reason(error: Exception) -> str:
    return f"the source raised {type(error).__name__}: {error}"
