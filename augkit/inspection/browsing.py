"""Single samples of any source, for looking at them. A sample that cannot be read is its DataError."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from augkit.errors import ConfigError, DataError
from augkit.loader.assembly import name_sample
from augkit.loader.readers import Entry, IndexedReader, open_reader
from augkit.loader.settings import Settings

_IN_ORDER = Settings(
    batch_size=1,
    shuffle=False,
    shuffle_buffer=1,
    seed=0,
    drop_last=False,
    rank=0,
    shards=1,
    even_shards=False,
    weights=None,
    skips=False,
)


class Browser:
    def __init__(self, source: Any) -> None:
        self.reader = open_reader(source)
        self.fields, self.length = self.reader.fields, self.reader.length
        classes = getattr(source, "classes", None)
        self.classes = [str(name) for name in classes] if isinstance(classes, Sequence) else None

    def spread(self, count: int | None = None) -> Iterator[Entry]:
        """All samples, or `count` from all over the source, since classes lie together. A stream's first."""
        if not isinstance(self.reader, IndexedReader):
            return islice(self._streamed(), count)
        length = self.reader.length
        count = length if count is None else min(count, length)
        return self._read(place * length // count for place in range(count))

    def at(self, indices: Sequence[int]) -> list[Entry]:
        if isinstance(self.reader, IndexedReader):
            entries = self._read(index for index in indices if index < self.reader.length)
        else:
            entries = islice(self._streamed(), max(indices) + 1)
        found = {entry.source_index: entry for entry in entries if entry.source_index in indices}
        for index in indices:
            if index not in found:
                known = "" if self.length is None else f" It has {self.length}, counted from 0."
                raise ConfigError(f"the source has no sample {index}.{known}")
        return [found[index] for index in indices]

    def _read(self, indices: Iterable[int]) -> Iterator[Entry]:
        for index in indices:
            try:
                yield Entry(index, index, self.reader.read([index], [None])[0])
            except DataError as error:
                name_sample(error, self.reader, index)
                yield Entry(index, index, error)

    def _streamed(self) -> Iterator[Entry]:
        count = 0
        try:
            for task in self.reader.tasks(_IN_ORDER, 0, 0, 0, lambda: False):
                yield Entry(count, count, task.samples[0])
                count += 1
        except DataError as error:  # a stream ends at its first error
            yield Entry(count, count, error)
