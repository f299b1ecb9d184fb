"""Gives steps within steps the room on Python's stack that tracing them takes, and limits their cost."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from augkit.errors import TraceError
from augkit.limits import MAX_STEP_COPIES
from augkit.tracing import TraceContext, current

MAX_DEPTH = 64
_FREE_DEPTH = 8  # so many fit into Python's usual limit, which most pipelines therefore never touch
_FRAMES_PER_STEP = 80

_DEPTH = ContextVar("augkit nesting", default=0)
_COPIES = ContextVar("augkit copies", default=1)
_LIMIT_LOCK = threading.Lock()


@contextmanager
def one_step_deeper() -> Iterator[None]:
    depth = _DEPTH.get() + 1
    if depth > MAX_DEPTH:
        raise TraceError(
            f"steps are nested over {MAX_DEPTH} deep. List them side by side in one container, "
            "or write a loop in place of the recursion."
        )
    frames = _FRAMES_PER_STEP if depth > _FREE_DEPTH else 0
    token = _DEPTH.set(depth)
    _raise_limit(frames)
    try:
        yield
    finally:
        _raise_limit(-frames)
        _DEPTH.reset(token)


@contextmanager
def in_each_place(places: int) -> Iterator[None]:
    """The steps that run in here are traced once for each of so many places."""
    copies = _COPIES.get() * places
    if copies > MAX_STEP_COPIES and isinstance(current(), TraceContext):
        raise TraceError(
            f"random_order is nested so deep that a step would be traced {copies:,} times or more, once for "
            f"each place on each level, and the limit is {MAX_STEP_COPIES}. List the steps side by side in "
            "one random_order, or use sequence on some levels."
        )
    token = _COPIES.set(copies)
    try:
        yield
    finally:
        _COPIES.reset(token)


def _raise_limit(frames: int) -> None:
    """The limit is the process's, so each thread adds its own share and takes only that away."""
    if frames:
        with _LIMIT_LOCK:
            sys.setrecursionlimit(sys.getrecursionlimit() + frames)
