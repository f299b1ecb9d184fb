"""Where the main thread spends its time, by looking at its stack at every tick of a timer.

Nothing in the engine is instrumented, so training pays nothing for this. A sampling thread would not do: it
gets the GIL mostly while kernels run. A signal's handler runs in the frame that was interrupted, or that
called the compiled code which was.
"""

import signal
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

AVAILABLE = hasattr(signal, "setitimer")  # not on Windows
INTERVAL = 0.001
PARTS = {
    "reading": "the source, and files",
    "decoding": "headers and pixels",
    "planning": "draws, branches, fusing, collating",
    "kernels": "pixels",
    "host ops": "annotations, custom operators, other NumPy",
}
# The innermost frame in one of these places decides.
_MODULES = {
    "augkit.storage": "reading",
    "augkit.sources": "reading",
    "augkit.loader.readers": "reading",
    "augkit.codecs.jpeg.batch.JpegBatch.read": "reading",
    "augkit.engine.inputs.flat": "reading",
    "augkit.codecs": "decoding",
    "augkit.engine.running.whole_jpegs": "decoding",
    "augkit.backends": "kernels",
    "augkit.engine.fusing": "planning",
    "augkit.engine.running.render": "planning",
    "augkit.engine.running.rows": "planning",
    "augkit.engine.running.masks": "kernels",
    "augkit.engine.host": "host ops",
    "augkit.engine.geometry": "host ops",
}


def part_of(frame: FrameType | None) -> str:
    while frame is not None:
        name = f"{frame.f_globals.get('__name__', '')}.{frame.f_code.co_qualname}"
        for module, part in _MODULES.items():
            if name.startswith(module):
                return part
        frame = frame.f_back
    return "planning"


@contextmanager
def sampled() -> Iterator[Counter[str]]:
    """The ticks that each part took."""
    ticks: Counter[str] = Counter()
    start, counted = time.perf_counter(), 0

    def count(number: int, frame: FrameType | None) -> None:
        nonlocal counted  # the ticks during one call of compiled code arrive as one signal
        before, counted = counted, int((time.perf_counter() - start) / INTERVAL)
        ticks[part_of(frame)] += counted - before

    previous = signal.signal(signal.SIGALRM, count)
    timer = signal.setitimer(signal.ITIMER_REAL, INTERVAL, INTERVAL)
    try:
        yield ticks
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, previous)
