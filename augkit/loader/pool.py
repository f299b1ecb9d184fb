"""Threads that work ahead of their consumer, and give their results in order.

All waiting is on a `SimpleQueue` or a pipe, which Ctrl-C interrupts and a finalizer may safely put into. The
threads are daemons, so a source that blocks for ever cannot keep the interpreter alive.
"""

import atexit
import os
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from augkit.errors import AugkitError

IDLE = 1.0  # seconds without work after which a worker ends; tf.data never says that it left an iterator
GRACE = 5.0  # seconds that closing, exit and fork wait for work in progress

T = TypeVar("T")
R = TypeVar("R")

_END: Any = object()
_idle_pipes: list[tuple[int, int]] = []  # never closed, since a byte may come when its waiter has left


class _Thread(threading.Thread):
    def __init__(self, pool: "Pool[Any, Any]", target: Callable[[], None], name: str) -> None:
        super().__init__(target=target, name=name, daemon=True)
        self.pool = pool
        self.busy = threading.Lock()  # held by a worker during a task


class _Outcome:
    """A task's result and its error, for which one thread may wait.

    It is woken through a pipe, since writing lets go of the GIL. Where all CPUs are busy, a thread that wakes
    another often loses its CPU for some milliseconds, and with the GIL it would hold up all the others.
    """

    __slots__ = ("_alarm", "_value")

    def __init__(self) -> None:
        self._value: tuple[Any, BaseException | None] | None = None
        self._alarm: int | None = None

    def put(self, result: Any, error: BaseException | None = None) -> None:
        self._value = result, error
        if self._alarm is not None:
            os.write(self._alarm, b"!")

    def is_due(self) -> bool:
        return self._value is None

    def take(self) -> Any:
        if self._value is None:
            self._wait()
        assert self._value is not None
        (result, error), self._value = self._value, None
        if error is not None:
            raise error
        return result

    def _wait(self) -> None:
        try:
            pipe = _idle_pipes.pop()
        except IndexError:
            pipe = os.pipe()
        try:
            self._alarm = pipe[1]
            while self._value is None:
                os.read(pipe[0], 256)
        finally:
            _idle_pipes.append(pipe)


class Pool(Generic[T, R]):
    """`work` on each task, with at most `threads + prefetch` results under way or waiting.

    Tasks are taken in the consumer's thread or, with `slow_tasks`, in a thread of their own.
    With no threads, everything happens in the consumer's.
    """

    _is_exiting = staticmethod(sys.is_finalizing)  # kept here, since the modules may be empty by then

    def __init__(self, work: Callable[[T], R], threads: int, prefetch: int, slow_tasks: bool) -> None:
        self._work, self._size, self._window = work, threads, threads + prefetch
        self._slow_tasks = slow_tasks
        self.has_waited = False  # whether the consumer had to, for the last result
        self._pid = os.getpid()
        self._stop_reason: str | None = None
        self._jobs: SimpleQueue[Any] = SimpleQueue()  # (task, its outcome)
        self._outcomes: SimpleQueue[Any] = SimpleQueue()  # in the order of the tasks
        self._room: SimpleQueue[None] = SimpleQueue()  # a token for each task that the reader may take
        self._workers = 0
        self._staffing = threading.Lock()

    def stopped(self) -> bool:
        return self._stop_reason is not None

    def map(self, tasks: Iterator[T]) -> Generator[R, None, None]:
        try:
            if self._size == 0:
                for task in tasks:
                    yield self._work(task)
                    self._check()
                return
            advance = self._start(tasks)
            while (outcome := self._outcomes.get()) is not _END:
                self.has_waited = outcome.is_due()
                result = outcome.take()
                advance()
                yield result
                del result  # its buffers may be reused only once nobody holds them
                self._check()
        finally:
            self.close()

    def close(self, reason: str = "this iterator is closed.") -> None:
        """Drop the work that has not begun, and wait for the rest. Pulling on raises `reason`."""
        if self._is_exiting() or os.getpid() != self._pid or self.stopped():
            return
        self._stop(reason)
        # The garbage collector may call this in any thread, and ours must not wait for each other.
        if not isinstance(threading.current_thread(), _Thread):
            _join([thread for thread in _live_threads() if thread.pool is self])

    def _stop(self, reason: str) -> None:
        self._stop_reason = reason
        self._room.put(None)
        self._jobs.put(_END)
        self._outcomes.put(_END)

    def _check(self) -> None:
        if os.getpid() != self._pid:
            raise AugkitError(
                "this iterator was started before a fork, and its threads stayed in the parent process. "
                "Iterate over the loader again in this one."
            )
        if self._stop_reason is not None:
            raise AugkitError(self._stop_reason)

    def _start(self, tasks: Iterator[T]) -> Callable[[], object]:
        """Fill the window, and return what moves it on by one task."""
        if not self._slow_tasks:
            all(self._submit(tasks) for _ in range(self._window))
            return lambda: self._submit(tasks)
        for _ in range(self._window):
            self._room.put(None)
        _Thread(self, lambda: self._read(tasks), "augkit-reader").start()
        return lambda: self._room.put(None)

    def _read(self, tasks: Iterator[T]) -> None:
        self._room.get()
        while not self.stopped() and self._submit(tasks):
            self._room.get()

    def _submit(self, tasks: Iterator[T]) -> bool:
        """Queue the next task, and say whether more may follow."""
        outcome = _Outcome()
        try:
            task = next(tasks, _END)
            if task is _END:
                self._outcomes.put(_END)
                return False
            with self._staffing:
                self._jobs.put((task, outcome))
                if self._workers < self._size and not self.stopped():
                    _Thread(self, self._serve, "augkit-worker").start()
                    self._workers += 1
        except BaseException as error:
            if not self._slow_tasks and not isinstance(error, Exception):
                raise  # Ctrl-C, in the consumer's own thread
            outcome.put(None, error)  # raised in its turn, after the batches before it
            self._outcomes.put(outcome)
            return False
        self._outcomes.put(outcome)
        return True

    def _serve(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=IDLE)
            except Empty:
                with self._staffing:
                    if self._jobs.empty():
                        self._workers -= 1
                        return
                continue
            if job is _END:
                self._jobs.put(_END)  # for the next worker
                return
            self._run(*job)
            del job

    def _run(self, task: T, outcome: _Outcome) -> None:
        thread: Any = threading.current_thread()
        try:
            self._check()
            with thread.busy:
                outcome.put(self._work(task))
        except BaseException as error:
            outcome.put(None, error)


def _live_threads() -> list[_Thread]:
    return [thread for thread in threading.enumerate() if isinstance(thread, _Thread) and thread.is_alive()]


def _join(threads: list[_Thread]) -> None:
    deadline = time.monotonic() + GRACE
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))


@atexit.register
def _stop_all() -> None:
    """A kernel must not write into memory that the interpreter is freeing."""
    threads = _live_threads()
    for thread in threads:
        thread.pool._stop("the interpreter is exiting.")
    _join(threads)


_paused = threading.local()


def _pause_workers() -> None:
    """Fork between tasks, so that the child inherits no lock that a worker holds."""
    _paused.locks = []
    deadline = time.monotonic() + GRACE
    current = threading.current_thread()
    if isinstance(current, _Thread) and current.busy.locked():  # a task forks; another may wait for it
        return
    for thread in _live_threads():
        if thread.busy.acquire(timeout=max(0, deadline - time.monotonic())):
            _paused.locks.append(thread.busy)


def _resume_workers() -> None:
    while _paused.locks:
        _paused.locks.pop().release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause_workers, after_in_parent=_resume_workers)
    os.register_at_fork(after_in_child=_idle_pipes.clear)  # or the two would take each other's bytes
