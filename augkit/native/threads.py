"""Memory that each thread has for itself."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class _Lease(Generic[T]):
    def __init__(self, value: T, idle: list[T]) -> None:
        self._value, self._idle = value, idle

    def __del__(self) -> None:
        self._idle.append(self._value)


class PerThread(threading.local, Generic[T]):
    """`own` is this thread's value. When the thread ends, that waits in `idle` for the next new thread.

    A loader has new threads in each epoch, which would otherwise grow their memory from nothing again.
    """

    def __init__(self, make: Callable[[], T], idle: list[T]) -> None:
        try:
            self.own = idle.pop()
        except IndexError:
            self.own = make()
        self._lease = _Lease(self.own, idle)
