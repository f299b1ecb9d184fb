"""Compile the usual kernels in a second process, while this one compiles the planner.

numba compiles under the GIL, so a thread would not do. Nothing depends on that process: a kernel that it has
not put in the cache is compiled where it is needed, and the cache's locks keep the two from doing it twice.
"""

import atexit
import os
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path

from augkit.backends.cpu import task
from augkit.backends.cpu.driver import drive
from augkit.backends.cpu.kernels.resize_rgb import SERVES_RGB
from augkit.backends.cpu.table import provide
from augkit.backends.interface import Backend, open_backend
from augkit.codecs.jpeg import libjpeg
from augkit.codecs.jpeg.ordinary import open_files
from augkit.engine.compiling import load
from augkit.engine.inputs.flat import bind_flat
from augkit.engine.running.supplying import supply
from augkit.native.cache import cache_folder, folder_for
from augkit.native.cpus import usable_cpus
from augkit.plan import kernels
from augkit.plan.tables import Dtype, Interpolation, Sampler

# Those of a resized crop of RGB photos, in the order in which it asks for them.
_USUAL = (
    task.LOAD + Dtype.FLOAT32,
    task.LOAD + Dtype.UINT8,
    task.SPANS,
    task.BODIES + Sampler.RESIZE,
    task.STREAM,
    task.TAPS + Interpolation.BILINEAR,
    *(
        [task.RESIZE_RGB, *(task.RESAMPLE_BY_TAPS + taps for taps in range(2, 7))]
        if SERVES_RGB
        else [task.RESIZE_STRIPS, *(task.BLEND_VECTORS + 8 * taps + 3 for taps in range(2, 7))]
    ),
    task.STREAM_SCALED,
    task.BODIES + kernels.LINEAR.code,
)
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import compile_usual; compile_usual()"


def compile_usual() -> None:
    libjpeg.decoder()
    load(drive)
    for entry in _USUAL:
        provide(entry)
    load(bind_flat, open_files, supply)  # for the second batch of files


@cache
def start() -> subprocess.Popen[bytes] | None:
    """Start the process, unless that has been done for this cache or there is no core for it."""
    # In a frozen or embedding program, `sys.executable` is that program.
    is_python = Path(sys.executable or "").name.lower().startswith("python") and not hasattr(sys, "frozen")
    if usable_cpus() < 2 or not is_python:
        return None
    try:
        (folder_for(__name__) / "started").touch(exist_ok=False)
        process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            env=os.environ | {"AUGKIT_CACHE_DIR": str(cache_folder())},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        return None
    threading.Thread(target=process.wait, name="augkit-compiler", daemon=True).start()
    atexit.register(_stop, process, os.getpid())
    return process


def _stop(process: subprocess.Popen[bytes], parent: int) -> None:
    """numba renames each file into place, so this leaves no half-written kernel."""
    if os.getpid() == parent:
        process.kill()
        process.wait()


def ready_backend(device: str, ahead: int = 0) -> Backend:
    """The device's backend. The CPU's usual kernels are on their way when this returns."""
    if device == "cpu":
        start()
    return open_backend(device, ahead)
