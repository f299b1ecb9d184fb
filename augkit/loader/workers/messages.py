"""What a loader and its worker processes tell each other."""

import linecache
import pickle
import sys
import traceback
from collections.abc import Sequence
from typing import Any, NamedTuple

from augkit.errors import AugkitError
from augkit.loader.assembly import Collate
from augkit.loader.disk_cache import DiskCache
from augkit.loader.readers import Reader
from augkit.loader.settings import Settings
from augkit.loader.workers.modules import Digests
from augkit.loader.workers.parcels import Packed
from augkit.pipeline import Pipeline

WANTS_SPARES = "spares"  # a worker's question. They are seldom needed, and a stream's are whole samples


class Job(NamedTuple):
    """What all batches of a loader have in common."""

    reader: Reader
    disk_cache: DiskCache | None
    pipeline: Pipeline
    settings: Settings
    collate: Collate


class Texts(NamedTuple):
    """Source code that is in no file, which tracing reads: a notebook's cells, and that of `python -c`."""

    cells: dict[str, Any]
    command_line: list[str]

    @classmethod
    def here(cls) -> "Texts":
        known = linecache.cache.copy().items()
        return cls(
            {name: entry for name, entry in known if len(entry) == 4 and entry[1] is None}, sys.orig_argv
        )

    def install(self) -> None:
        linecache.cache.update(self.cells)
        sys.orig_argv = self.command_line


class Request(NamedTuple):
    number: int
    indices: Sequence[int]
    draws: Sequence[int]
    samples: Sequence[Any]  # a stream's, or those that the memory cache has
    epoch: int
    channels_first: bool
    keeps_count: bool
    decodes: bool  # there is a memory cache
    fills: bool  # and it wants the samples that it lacks


class Failure(NamedTuple):
    """An exception, with the cause and the traceback that a pickle of it would lose."""

    error: BaseException
    cause: BaseException | None
    stack: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        cause = error.__cause__ and _portable(error.__cause__)
        return cls(_portable(error), cause, "".join(traceback.format_exception(error)))

    def rebuilt(self) -> Any:
        self.error.__cause__ = self.cause
        self.error.add_note(f"In the worker process:\n{self.stack}")
        return self.error


class Reply(NamedTuple):
    batch: Any = None
    skipped: Sequence[Failure] = ()
    failure: Failure | None = None
    warnings: Sequence[tuple[str, type[Warning], str, int]] = ()
    imported: Digests | None = None  # of the user's modules that the worker has not told of before


def _portable(error: BaseException) -> BaseException:
    try:
        pickle.loads(Packed(error).pickled)
    except Exception:  # such as one whose constructor takes other arguments than its `args`
        return AugkitError(f"{type(error).__name__}: {error}")
    return error
