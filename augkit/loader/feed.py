"""The running side of a loader: batches from any place in any epoch. The exports are built on it."""

from __future__ import annotations

import os
import warnings
import weakref
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from augkit.errors import ConfigError, DataError
from augkit.fields.forms import items_of
from augkit.loader.assembly import Assembler, Collate, Finish, Made, MakeBatch, batch_maker, name_sample
from augkit.loader.bundles import Bundler, most_batches
from augkit.loader.cache import MemoryCache
from augkit.loader.lightning import follow_trainer, is_lightning_calling
from augkit.loader.pool import Pool
from augkit.loader.readers import IndexedReader, Reader, Stopped, StreamReader, Task
from augkit.loader.sampling import SampledOrder
from augkit.loader.settings import Settings
from augkit.loader.state import Place, Position, fingerprint, read_state, write_state
from augkit.pipeline import Pipeline
from augkit.sources.arguments import whole_number
from augkit.terminal import Progress

if TYPE_CHECKING:
    from augkit.engine.collate import Column
    from augkit.loader.disk_cache import DiskCache
    from augkit.loader.workers.processes import Processes

Batches = Generator[Any, None, None]


class Form(NamedTuple):
    """How an export wants its batches."""

    channels_first: bool = False
    collate: str | None = None  # in place of the loader's
    finish: Finish = None


PLAIN = Form()


@dataclass(eq=False)
class Feed:
    reader: Reader
    cache: MemoryCache | None
    pipeline: Pipeline
    settings: Settings
    seed: int
    collate: Collate
    threads: int
    prefetch: int
    disk_cache: DiskCache | None = None
    sampled: SampledOrder | None = None
    workers: str = "threads"
    bundles: bool = False
    position: Position = field(default_factory=Position)
    skipped: dict[int, None] = field(default_factory=dict)  # an ordered set
    _batchers: dict[tuple[int, bool, str | None], MakeBatch] = field(default_factory=dict)
    _last_pool: weakref.ref[Pool[Any, Any]] | None = None
    _processes: Processes | None = None
    _bundler: Bundler | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_batchers": {}, "_last_pool": None, "_processes": None, "_bundler": None}

    @property
    def streams(self) -> bool:
        return isinstance(self.reader, StreamReader)

    @property
    def count(self) -> int | None:
        """The batches in an epoch, if the sampler or else the source has a length."""
        length = self.reader.length if self.sampled is None else self.sampled.size()
        return None if length is None else self.settings.batches_of(length)

    @property
    def keeps_count(self) -> bool:
        """Whether no batch is ever left out, even one whose samples are all skipped."""
        settings = self.settings
        is_promised = settings.even_shards and (self.count is not None or settings.shards > 1)
        return not settings.skips or settings.drop_last or is_promised

    def length(self) -> int:
        if self.count is None and self.sampled is not None:
            raise TypeError("the sampler has no length. Give it a __len__, or pass a list.")
        if self.count is None:
            raise TypeError("the source has no length. State one with ak.sources.stream(source, size=...).")
        return self.count

    def set_epoch(self, epoch: int) -> None:
        self.position.set_epoch(whole_number("epoch", epoch, 0))
        self.position.is_chosen = True

    def state(self) -> dict[str, Any]:
        state = write_state(self.position.reached, self.seed, self._fingerprint())
        return state if self.sampled is None else {**state, "opening": self.sampled.opening}

    def restore(self, state: Mapping[str, Any]) -> None:
        settings, most = self.settings, self.count
        if most is not None and settings.shards > 1 and not settings.even_shards:
            most += 1  # the state may be that of another rank, which has a batch more
        seed = settings.seed if settings.is_random else None
        place, self.seed = read_state(state, self._fingerprint(), seed, most)
        self.position.move(place)
        self.position.is_chosen = not is_lightning_calling()
        if self.sampled is not None:
            self.sampled.opening = (
                dict(opening) if isinstance(opening := state.get("opening"), Mapping) else None
            )

    def _fingerprint(self) -> dict[str, Any]:
        found = fingerprint(self.settings, self.reader.length, self.streams, self.pipeline.seed)
        return found if self.sampled is None else {**found, "sampler": self.sampled.size()}

    def next_epoch(self, form: Form = PLAIN) -> Batches:
        # A generator, so an iterator that is never pulled from does not use up an epoch.
        if follow_trainer(self):
            yield from self.batches(self.position.begin(), form)

    def batches(self, start: Place, form: Form = PLAIN) -> Batches:
        epoch, results = start.epoch, self._results(start, form)
        fills = self.cache is not None and self.cache.is_filling()
        bar = Progress("filling the cache", self.count, "batches") if fills else nullcontext()
        with bar as progress, closing(results):  # an `ExitStack` would fail while Python shuts down
            for made in results:
                # Noted on delivery, so neither the state nor the skips depend on how far the threads are.
                if made.skipped:
                    self._note(made.skipped)
                self.position.passed(Place(epoch, made.number + 1))
                if self.cache is not None and progress is not None:
                    progress.advance()
                    self.cache.warn_if_full()
                if made.batch is not None:
                    yield made.batch
                del made
        self.position.finish(epoch)

    def _results(self, start: Place, form: Form) -> Generator[Made, None, None]:
        assemble = self._work(start.epoch, form)
        if isinstance(assemble, Assembler) and assemble.can_bundle and self._most_bundled > 1:
            self._bundler = self._bundler or Bundler(self._most_bundled, self.threads, self.prefetch)
            tasks = self._tasks(start, lambda: False)
            return self._bundler.map(assemble, form.finish, tasks, self.length() - start.batch)
        work = assemble if form.finish is None else lambda task: assemble(task).finished(form.finish)
        self._leave_stream()
        pool = Pool(work, self.threads, self.prefetch, slow_tasks=self.streams)
        self._last_pool = weakref.ref(pool)
        return pool.map(self._tasks(start, pool.stopped))

    @property
    def _most_bundled(self) -> int:
        """The batches in one task. No code of the user's, such as a sampler, is run further ahead."""
        may_bundle = self.bundles and self.threads > 0 and self.reader.has_columns and self.sampled is None
        return most_batches(self.settings.batch_size) if may_bundle else 1

    def _tasks(self, start: Place, stopped: Stopped) -> Iterator[Task]:
        if self.sampled is None:
            return self.reader.tasks(self.settings, self.seed, start.epoch, start.batch, stopped)
        assert isinstance(self.reader, IndexedReader)
        self.reader.check_length()
        return self.sampled.tasks(start.epoch, start.batch)

    def _work(self, epoch: int, form: Form) -> Callable[[Task], Made]:
        if self.workers == "threads" or self.threads == 0:
            read, make = (self.cache or self.disk_cache or self.reader).read, self._batcher(form)
            return Assembler(self.reader, read, make, self.settings, self.keeps_count, epoch)
        from augkit.loader.workers.messages import Job
        from augkit.loader.workers.processes import Processes

        if self._processes is None or self._processes.pid != os.getpid():
            self._processes = Processes(self.threads, self.prefetch)
        reader = self.reader.for_workers()
        disk_cache = self.disk_cache and self.disk_cache.reading(reader)
        job = Job(reader, disk_cache, self.pipeline, self.settings, form.collate or self.collate)
        return self._processes.work(
            job, self.reader, self.cache, epoch, form.channels_first, self.keeps_count
        )

    def signature(self) -> tuple[str, dict[Any, Column]]:
        """The form and the columns of a batch, learnt from an early sample.

        One without objects serves only if no other does: `[]` tells neither a dtype nor a shape.
        """
        from augkit.pipeline.batcher import Batcher

        batcher = self._batcher(PLAIN)
        if not isinstance(batcher, Batcher):
            raise ConfigError(
                "to_tf() must know a batch's types ahead, and cannot with a function for collate. Use "
                "collate='pad' or 'ragged', and map the function's work over the dataset."
            )
        self._leave_stream()
        found = None
        failure = DataError("the source is empty, so the types and shapes of its batches are unknown.")
        for index, _, held in self.reader.examples():
            try:
                (sample,) = (self.cache or self.reader).read([index], [held])
                found = batcher.signature(sample)
            except DataError as error:
                name_sample(error, self.reader, index)
                if not self.settings.skips:
                    raise
                failure = error
                continue
            if not any(map(_is_empty, items_of(sample).values())):
                break
        if found is None:
            raise failure
        return found

    def _leave_stream(self) -> None:
        """Two readers of one iterator would each get a part of it."""
        if self.streams and self._last_pool is not None and (pool := self._last_pool()) is not None:
            pool.close(
                "a later iteration has started this loader's stream again. To read it twice at once, "
                "use two loaders."
            )

    def _batcher(self, form: Form) -> MakeBatch:
        # A forked child must not share locks with its parent's threads.
        key, collate = (os.getpid(), form.channels_first, form.collate), form.collate or self.collate
        if key not in self._batchers:
            ahead = (self.threads + self.prefetch) * self._most_bundled
            fields = self.reader.fields
            self._batchers[key] = batch_maker(self.pipeline, fields, collate, form.channels_first, ahead)
        return self._batchers[key]

    def _note(self, errors: Sequence[DataError]) -> None:
        for error in errors:
            if error.index is not None and error.index not in self.skipped:
                self.skipped[error.index] = None
                warnings.warn(f"skipped {error}", stacklevel=4)


def _is_empty(value: Any) -> bool:
    return len(value) == 0 if isinstance(value, list | tuple) else getattr(value, "size", None) == 0
