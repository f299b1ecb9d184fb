"""The running side of a loader: batches from any place in any epoch. The exports are built on it."""

from __future__ import annotations

import os
import warnings
import weakref
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from augkit.errors import DataError
from augkit.fields.forms import items_of
from augkit.loader.assembly import Assembler, name_sample
from augkit.loader.cache import MemoryCache
from augkit.loader.pool import Pool
from augkit.loader.readers import Reader, StreamReader
from augkit.loader.settings import Settings
from augkit.loader.state import Place, Position, fingerprint, read_state, write_state
from augkit.pipeline import Pipeline, setup_of
from augkit.sources.arguments import whole_number
from augkit.terminal import Progress

if TYPE_CHECKING:
    from augkit.engine.collate import Column
    from augkit.pipeline.batcher import Batcher

Batches = Generator[Any, None, None]


@dataclass(eq=False)
class Feed:
    reader: Reader
    cache: MemoryCache | None
    pipeline: Pipeline
    settings: Settings
    seed: int
    collate: str
    threads: int
    prefetch: int
    position: Position = field(default_factory=Position)
    skipped: dict[int, None] = field(default_factory=dict)  # an ordered set
    _batchers: dict[tuple[int, bool], Batcher] = field(default_factory=dict)
    _last_pool: weakref.ref[Pool[Any, Any]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_batchers": {}, "_last_pool": None}

    @property
    def streams(self) -> bool:
        return isinstance(self.reader, StreamReader)

    @property
    def count(self) -> int | None:
        """The batches in an epoch, if the source has a length."""
        return None if self.reader.length is None else self.settings.batches_of(self.reader.length)

    @property
    def keeps_count(self) -> bool:
        """Whether no batch is ever left out, even one whose samples are all skipped."""
        settings = self.settings
        is_promised = settings.even_shards and (self.count is not None or settings.shards > 1)
        return not settings.skips or settings.drop_last or is_promised

    def length(self) -> int:
        if self.count is None:
            raise TypeError("the source has no length. State one with ak.sources.stream(source, size=...).")
        return self.count

    def set_epoch(self, epoch: int) -> None:
        self.position.set_epoch(whole_number("epoch", epoch, 0))

    def state(self) -> dict[str, Any]:
        return write_state(self.position.reached, self.seed, self._fingerprint())

    def restore(self, state: Mapping[str, Any]) -> None:
        settings, most = self.settings, self.count
        if most is not None and settings.shards > 1 and not settings.even_shards:
            most += 1  # the state may be that of another rank, which has a batch more
        seed = settings.seed if settings.is_random else None
        place, self.seed = read_state(state, self._fingerprint(), seed, most)
        self.position.move(place)

    def _fingerprint(self) -> dict[str, Any]:
        return fingerprint(self.settings, self.reader.length, self.streams, self.pipeline.seed)

    def next_epoch(self, channels_first: bool = False) -> Batches:
        # A generator, so an iterator that is never pulled from does not use up an epoch.
        yield from self.batches(self.position.begin(), channels_first)

    def batches(self, start: Place, channels_first: bool = False) -> Batches:
        epoch, batcher = start.epoch, self._batcher(channels_first)
        assemble = Assembler(self.reader, self.cache, batcher, self.settings, self.keeps_count, epoch)
        self._leave_stream()
        pool = Pool(assemble, self.threads, self.prefetch, slow_tasks=self.streams)
        self._last_pool = weakref.ref(pool)
        tasks = self.reader.tasks(self.settings, self.seed, epoch, start.batch, pool.stopped)
        with ExitStack() as stack:
            progress = None
            if self.cache is not None and self.cache.is_filling():
                progress = stack.enter_context(Progress("filling the cache", self.count, "batches"))
            for made in stack.enter_context(closing(pool.map(tasks))):
                # Noted on delivery, so neither the state nor the skips depend on how far the threads are.
                self._note(made.skipped)
                self.position.passed(Place(epoch, made.number + 1))
                if self.cache is not None and progress is not None:
                    progress.advance()
                    self.cache.warn_if_full()
                if made.batch is not None:
                    yield made.batch
                del made
        self.position.finish(epoch)

    def signature(self) -> tuple[str, dict[Any, Column]]:
        """The form and the columns of a batch, learnt from an early sample.

        One without objects serves only if no other does: `[]` tells neither a dtype nor a shape.
        """
        self._leave_stream()
        found = None
        failure = DataError("the source is empty, so the types and shapes of its batches are unknown.")
        for index, _, held in self.reader.examples():
            try:
                (sample,) = (self.cache or self.reader).read([index], [held])
                found = self._batcher(False).signature(sample)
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

    def _batcher(self, channels_first: bool) -> Batcher:
        from augkit.pipeline.batcher import Batcher

        key = (os.getpid(), channels_first)  # a forked child must not share locks with its parent's threads
        if key not in self._batchers:
            self._batchers[key] = Batcher(
                setup_of(self.pipeline),
                self.reader.fields,
                collate=self.collate,
                channels_first=channels_first,
            )
        return self._batchers[key]

    def _note(self, errors: Sequence[DataError]) -> None:
        for error in errors:
            if error.index is not None and error.index not in self.skipped:
                self.skipped[error.index] = None
                warnings.warn(f"skipped {error}", stacklevel=4)


def _is_empty(value: Any) -> bool:
    return len(value) == 0 if isinstance(value, list | tuple) else getattr(value, "size", None) == 0
