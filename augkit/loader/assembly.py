"""One task into one batch, and what happens to the samples that fail."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, cycle
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from augkit.errors import AugkitError, ConfigError, DataError
from augkit.loader.readers import Entry, Fields, Reader, Task
from augkit.loader.settings import Settings
from augkit.pipeline import Pipeline, setup_of

if TYPE_CHECKING:
    from augkit.pipeline.batcher import Batcher

STAND_IN_DRAWS = 2**50  # plus its place in the epoch: an index that no sample has, so its draws are fresh
_PATIENCE = 8

Collate = str | Callable[[list[Any]], Any]
Finish = Callable[[Any], Any] | None  # the last work on a batch, done in the loader's threads
Read = Callable[[Sequence[int], Sequence[Any]], list[Any]]  # as `Reader.read`
MakeBatch = Callable[[list[Any], Sequence[int], int], Any]  # from samples, their draws' indices and the epoch


class Made(NamedTuple):
    number: int
    batch: Any  # None if every sample was skipped and nothing stands in
    skipped: Sequence[DataError] = ()

    def finished(self, finish: Finish) -> "Made":
        return self if finish is None or self.batch is None else self._replace(batch=finish(self.batch))


class Assembler:
    def __init__(
        self,
        reader: Reader,
        read: Read,
        batcher: MakeBatch,
        settings: Settings,
        keeps_count: bool,
        epoch: int,
    ) -> None:
        self._reader, self._read, self._batcher = reader, read, batcher
        self._settings, self._keeps_count, self._epoch = settings, keeps_count, epoch
        # A cache and a function for collate work on samples.
        takes_columns = hasattr(batcher, "from_columns") and read == reader.read
        self._by_field = cast("Batcher", batcher) if takes_columns else None
        self._misses = 0  # batches in a row that were not made from columns

    def __call__(self, task: Task) -> Made:
        try:
            return Made(task.number, self._batch(task.indices, task.draws, task.samples))
        except DataError as error:
            if not self._settings.skips or error.position is None:
                raise
            first = error
        return self._without_failures(task, first)

    @property
    def can_bundle(self) -> bool:
        """Whether batches like the last one can be made `together`."""
        return self._by_field is not None and self._misses == 0 and self._by_field.can_bundle

    @property
    def batch_bytes(self) -> int:
        """Of a recent batch."""
        return self._by_field.batch_bytes if self._by_field else 0

    def together(self, tasks: Sequence[Task], most_bytes: int) -> Iterator[Made] | None:
        """None if they must be made one by one, as to find whose an error is. Only the last may be short."""
        numbers, indices, draws, _, _ = zip(*tasks, strict=True)
        batches = None
        with suppress(AugkitError):
            if self._by_field and (columns := self._reader.columns(list(chain(*indices)), trusting=True)):
                joined = list(chain(*draws))
                batches = self._by_field.bundle(columns, joined, self._epoch, len(draws[0]), most_bytes)
        self._misses = self._misses + 1 if batches is None else 0
        return None if batches is None else map(Made, numbers, batches)

    def _batch(self, indices: Sequence[int], draws: Sequence[int], samples: Sequence[Any]) -> Any:
        try:
            if (batch := self._by_columns(indices, draws)) is not None:
                return batch
            return self._batcher(self._read(indices, samples), draws, self._epoch)
        except DataError as error:
            if error.position is not None:
                name_sample(error, self._reader, indices[error.position])
            raise

    def _by_columns(self, indices: Sequence[int], draws: Sequence[int]) -> Any:
        """None if the samples must be read. Columns that never do, as of PNG files, are seldom asked for."""
        if not self._by_field:
            return None
        is_asked = self._misses < _PATIENCE or self._misses % _PATIENCE == 0
        columns = self._reader.columns(indices, trusting=True) if is_asked else None
        batch = self._by_field.from_columns(columns, draws, self._epoch) if columns else None
        self._misses = self._misses + 1 if batch is None else 0
        return batch

    def _without_failures(self, task: Task, error: DataError) -> Made:
        settings = self._settings
        least = settings.batch_size if settings.drop_last else int(self._keeps_count)
        entries = list(map(Entry, task.indices, task.draws, task.samples))
        skipped: list[DataError] = []
        failed: set[int] = set()
        while True:
            assert error.position is not None
            if error.position < len(entries):
                del entries[error.position]
                skipped.append(error.with_traceback(None))  # its frames would keep the batch's samples alive
            assert error.index is not None
            failed.add(error.index)
            filled = entries + list(self._stand_ins(task, entries, failed, least))
            if len(filled) < least:
                raise DataError(
                    f"every sample of batch {task.number} failed, and so did those tried in their place, "
                    f"so there is nothing to skip to. The first failure was {skipped[0]}"
                ) from skipped[0]
            if not filled:
                return Made(task.number, None, skipped)
            try:
                return Made(task.number, self._batch(*zip(*filled, strict=True)), skipped)
            except DataError as next_error:
                if next_error.position is None:
                    raise
                error = next_error

    def _stand_ins(self, task: Task, entries: list[Entry], failed: set[int], least: int) -> Iterator[Entry]:
        """The batch's own samples again, or others where it has none left."""
        settings = self._settings
        candidates = [entry for entry in entries if entry.source_index not in failed] or [
            entry for entry in task.spares() if entry.source_index not in failed
        ]
        for slot, entry in zip(range(len(entries), least), cycle(candidates)):
            place = (task.number * settings.batch_size + slot) * settings.shards + settings.rank
            yield entry._replace(draw_index=STAND_IN_DRAWS + place)


def batch_maker(
    pipeline: Pipeline, fields: Fields, collate: Collate, channels_first: bool, ahead: int = 0
) -> MakeBatch:
    from augkit.pipeline.batcher import Batcher  # numba is slow to import

    layout = collate if isinstance(collate, str) else "ragged"
    batcher = Batcher(setup_of(pipeline), fields, collate=layout, channels_first=channels_first, ahead=ahead)
    if isinstance(collate, str):
        return batcher

    def make(samples: list[Any], draws: Sequence[int], epoch: int) -> Any:
        batch = collate(batcher.rows(samples, draws, epoch))
        if batch is None:
            raise ConfigError("collate returned None. It must return the batch that it makes of the samples.")
        return batch

    return make


def name_sample(error: DataError, reader: Reader, index: int) -> None:
    """The pipeline knows a sample only by the index of its draws."""
    error.index = index
    error.file = error.file or reader.describe(index)
