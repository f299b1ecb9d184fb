"""The order of an epoch, where a user's sampler gives it."""

import hashlib
import operator
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, count, islice
from typing import Any

from augkit.errors import ConfigError
from augkit.loader.readers import SPARES, Entry, Task, length_of
from augkit.loader.settings import Settings

OPENING = 32  # indices by which an order is known again


class SampledOrder:
    """The sampler is read a batch at a time, so it may be endless."""

    def __init__(self, sampler: Any, length: int, settings: Settings) -> None:
        if isinstance(sampler, str | bytes | Mapping) or not isinstance(sampler, Iterable):
            raise ConfigError(f"sampler must be an iterable of indices, not a {type(sampler).__name__}.")
        if settings.is_random:
            raise ConfigError("a sampler gives the order by itself. Leave out shuffle and weights.")
        # A sampler that deals to the ranks by itself has these two, in torch, timm and Lightning.
        rank, ranks = getattr(sampler, "rank", None), getattr(sampler, "num_replicas", None)
        self._rank, self._ranks = 0, 1
        if isinstance(rank, int) and isinstance(ranks, int):
            self._rank, self._ranks = rank, ranks
        if self._ranks > 1 and settings.shards > 1:
            raise ConfigError(
                f"the {type(sampler).__name__} already gives each rank its share, and shard would split that "
                "again. Leave out shard."
            )
        self._sampler, self._length, self._settings = sampler, length, settings
        self._is_used = False
        self.opening: dict[str, Any] | None = None  # how the last order began, as plain JSON

    def size(self) -> int | None:
        """The indices in an epoch, if the sampler tells."""
        return length_of(self._sampler)

    def tasks(self, epoch: int, start: int) -> Iterator[Task]:
        settings, indices = self._settings, self._indices(epoch)
        first = list(islice(indices, max(OPENING, SPARES, settings.shards)))
        self._compare_opening(first[:OPENING], epoch, is_resumed=start > 0)
        # Stand-ins come from the sampler too: the rest of the source may be held out for validation.
        spares = [Entry(index, index) for index in first[:SPARES]]
        order, turns, total = chain(first, indices), Counter[int](), 0
        full = settings.batch_size * settings.shards
        for number in count():
            dealt = list(islice(order, full))
            total += len(dealt)
            if len(dealt) < full and settings.even_shards:
                padding = range(-len(dealt) % settings.shards)
                dealt = [] if settings.drop_last else dealt + [first[i % len(first)] for i in padding]
            draws = [self._draw_index(index, turns) for index in dealt][settings.rank :: settings.shards]
            if not draws or (settings.drop_last and len(draws) < settings.batch_size):
                break
            if number >= start:
                own = dealt[settings.rank :: settings.shards]
                yield Task(number, own, draws, [None] * len(own), spares.copy)
        if self.size() not in (None, total):
            raise ConfigError(
                f"the sampler's length is {self.size()}, but it gave {total} indices. Correct its __len__."
            )

    def _draw_index(self, index: int, turns: Counter[int]) -> int:
        """Each turn has its own draws, also where a sampler gives one index to several ranks."""
        repeat = turns[index] * self._ranks + self._rank
        turns[index] += 1
        return index + repeat * self._length

    def _indices(self, epoch: int) -> Iterator[int]:
        if self._is_used and isinstance(self._sampler, Iterator):
            raise ConfigError(
                "the sampler is an iterator, which can be read once. For more epochs, pass a list, or an "
                "object whose __iter__ starts again."
            )
        self._is_used = True
        if hasattr(self._sampler, "set_epoch"):
            self._sampler.set_epoch(epoch)
        return map(self._checked, self._sampler)

    def _checked(self, value: Any) -> int:
        try:
            # A row of a mask would pass for the index 0 or 1.
            is_flag = type(value) is not int and "bool" in str(getattr(value, "dtype", type(value)))
            index = -1 if is_flag else operator.index(value)
        except TypeError:
            index = -1
        if not 0 <= index < self._length:
            advice = " For a batch sampler, pass the sampler inside it." if isinstance(value, list) else ""
            raise ConfigError(
                f"the sampler gave {value!r:.60}, but the source's indices are whole numbers from 0 to "
                f"{self._length - 1}.{advice}"
            )
        return index

    def _compare_opening(self, first: list[int], epoch: int, is_resumed: bool) -> None:
        digest = hashlib.sha256(repr(first).encode()).hexdigest()[:16]
        before, self.opening = self.opening or {}, {"epoch": epoch, "rank": self._rank, "digest": digest}
        is_comparable = is_resumed and (before.get("epoch"), before.get("rank")) == (epoch, self._rank)
        if is_comparable and before.get("digest") != digest:
            warnings.warn(
                f"the sampler gives epoch {epoch} another order than before, so the rest of this epoch "
                "repeats some samples and misses others. To resume exactly, use shuffle= or weights=, or a "
                "sampler whose order follows from its set_epoch.",
                stacklevel=1,
            )
