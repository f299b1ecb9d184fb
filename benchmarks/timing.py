"""How every figure is taken: CPU time of the whole process, the least of five epochs after a warm-up."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

EPOCHS = 5


def microseconds(epoch: Callable[[], Iterable[Any]], count: int, epochs: int = EPOCHS) -> float:
    """For each of the `count` samples that an epoch has."""
    times = []
    for _ in range(1 + epochs):
        start = time.process_time()
        deque(epoch(), maxlen=0)
        times.append(time.process_time() - start)
    return min(times[1:]) / count * 1e6
