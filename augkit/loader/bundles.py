"""Make several small batches at once, for as long as their consumer has to wait for them.

A batch takes much the same Python whatever its size, and Python holds the GIL. A bundle of batches takes that
once, at the price of memory. So a loader that is ahead of its consumer makes one batch at a time.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from augkit.loader.assembly import Assembler, Finish, Made
from augkit.loader.pool import Pool
from augkit.loader.readers import Task

MOST_SAMPLES, MOST_BATCHES = 32, 16
MOST_BYTES = 160 << 20  # of the batches, by the size of earlier ones, and of their sources when decoded
_RESTS = 4  # after a bundle that had to be made batch by batch, each worker makes so many single ones


class _Bundle(NamedTuple):
    made: deque[Made]
    left: Sequence[Task]  # those from an error on, or for which there was no room
    room: int  # the batches that later bundles may have, to judge by this one
    has_failed: bool = False


def most_batches(batch_size: int) -> int:
    return max(1, min(MOST_SAMPLES // batch_size, MOST_BATCHES))


class Bundler:
    """It keeps the size of its bundles from one epoch to the next."""

    def __init__(self, most: int, threads: int, prefetch: int) -> None:
        self._most, self._threads, self._prefetch = most, threads, prefetch
        self._size = 1
        self._resting = 0  # the results to come before the size may grow

    def map(
        self, assemble: Assembler, finish: Finish, tasks: Iterator[Task], count: int
    ) -> Generator[Made, None, None]:
        """Just what a `Pool` would give for these `count` tasks, errors included."""
        pool = self._pool(partial(_make, assemble, finish))
        with closing(pool.map(self._dealt(tasks, count))) as bundles:
            for bundle in bundles:
                self._adapt(bundle, pool.has_waited)
                while bundle.made:
                    yield bundle.made.popleft()
                if bundle.left:
                    singly = self._pool(lambda task: assemble(task).finished(finish))
                    yield from singly.map(iter(bundle.left))

    def _pool(self, work: Callable[[Any], Any]) -> Pool[Any, Any]:
        return Pool(work, self._threads, self._prefetch, slow_tasks=False)

    def _dealt(self, tasks: Iterator[Task], count: int) -> Iterator[list[Task]]:
        """Bundles shrink towards the epoch's end, so that every worker has one."""
        while bundle := list(islice(tasks, max(1, min(self._size, count // self._threads)))):
            count -= len(bundle)
            yield bundle

    def _adapt(self, bundle: _Bundle, has_waited: bool) -> None:
        """Results come in order, so even a consumer that is held up finds many of them ready."""
        self._resting = _RESTS * self._threads if bundle.has_failed else max(self._resting - 1, 0)
        wanted = 2 * self._size if has_waited else self._size - 1
        self._size = 1 if self._resting else max(1, min(wanted, bundle.room, self._most))


def _make(assemble: Assembler, finish: Finish, tasks: list[Task]) -> _Bundle:
    made = [assemble(tasks[0])] if len(tasks) == 1 else assemble.together(tasks, MOST_BYTES)
    if made is None:
        return _one_by_one(assemble, finish, tasks)
    room = MOST_BYTES // max(assemble.batch_bytes, 1) if assemble.can_bundle else 1
    return _Bundle(deque([one.finished(finish) for one in made] if finish else made), (), room)


def _one_by_one(assemble: Assembler, finish: Finish, tasks: list[Task]) -> _Bundle:
    made: deque[Made] = deque()
    size = 0
    while len(made) < len(tasks) and size < MOST_BYTES:
        try:
            one = assemble(tasks[len(made)])
        except Exception:
            if not made:
                raise
            break  # it comes again in its turn, after the batches before it
        size += assemble.batch_bytes
        made.append(one.finished(finish))
    return _Bundle(made, tasks[len(made) :], 1, has_failed=True)
