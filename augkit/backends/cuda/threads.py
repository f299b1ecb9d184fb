"""What CUDA keeps for each thread: its GPU, and what it may do while another thread captures a graph."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_THREAD_LOCAL = 1  # CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
_Mode = ctypes.c_int * 1


@contextmanager
def selected(cupy: Any, index: int) -> Iterator[None]:
    """Like `with Device(index)`, but a new thread stays: going back to GPU 0 would make a context there.

    The main thread always goes back, since its GPU is what "cuda" means to the user's code.
    """
    runtime, before = cupy.cuda.runtime, index
    if cupy.cuda.driver.ctxGetCurrent() or threading.current_thread() is threading.main_thread():
        before = runtime.getDevice()
    runtime.setDevice(index)
    try:
        yield
    finally:
        if before != index:
            runtime.setDevice(before)


@contextmanager
def apart_from_captures() -> Iterator[None]:
    """By default, to allocate or to wait while another thread is in `torch.cuda.graph` spoils that graph."""
    mode, exchange = _Mode(_THREAD_LOCAL), driver_library().cuThreadExchangeStreamCaptureMode
    exchange(mode)
    try:
        yield
    finally:
        exchange(mode)


@cache
def driver_library() -> ctypes.CDLL:
    """cupy has loaded it, but does not offer that call."""
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
