"""Gives steps within steps the room on Python's stack that tracing them takes."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from augkit.errors import TraceError

MAX_DEPTH = 64
_FREE_DEPTH = 8  # so many fit into Python's usual limit, which most pipelines therefore never touch
_FRAMES_PER_STEP = 80

_DEPTH = ContextVar("augkit nesting", default=0)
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


def _raise_limit(frames: int) -> None:
    """The limit is the process's, so each thread adds its own share and takes only that away."""
    if frames:
        with _LIMIT_LOCK:
            sys.setrecursionlimit(sys.getrecursionlimit() + frames)
