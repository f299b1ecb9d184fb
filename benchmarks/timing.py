"""How every figure is taken: CPU time of the whole process, the least of five epochs after a warm-up."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

EPOCHS = 5
LEAST_SECONDS = 2  # five epochs of a crop take so little that one hiccup spoils them all


def seconds(epoch: Callable[[], Iterable[Any]]) -> float:
    start = time.process_time()
    deque(epoch(), maxlen=0)
    return time.process_time() - start


def microseconds(epoch: Callable[[], Iterable[Any]], count: int) -> float:
    """For each of the `count` samples that an epoch has."""
    seconds(epoch)
    return min(seconds(epoch) for _ in range(EPOCHS)) / count * 1e6
