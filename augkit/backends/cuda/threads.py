"""What CUDA keeps for each thread: its GPU, and what it may do while another thread captures a graph."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_THREAD_LOCAL = 1  # CU_STREAM_CAPTURE_MODE_THREAD_LOCAL


@contextmanager
def selected(cupy: Any, index: int) -> Iterator[None]:
    """Unlike `with Device(index)`, it does not select GPU 0 for a new thread, which makes a context there."""
    runtime, driver = cupy.cuda.runtime, cupy.cuda.driver
    before = runtime.getDevice() if driver.ctxGetCurrent() else None
    runtime.setDevice(index)
    try:
        yield
    finally:
        if before is None:
            driver.ctxSetCurrent(0)
        else:
            runtime.setDevice(before)


@contextmanager
def apart_from_captures() -> Iterator[None]:
    """By default, to allocate or to wait while another thread is in `torch.cuda.graph` spoils that graph."""
    mode, exchange = ctypes.c_int(_THREAD_LOCAL), driver_library().cuThreadExchangeStreamCaptureMode
    exchange(ctypes.pointer(mode))
    try:
        yield
    finally:
        exchange(ctypes.pointer(mode))


@cache
def driver_library() -> ctypes.CDLL:
    """cupy has loaded it, but does not offer that call."""
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
