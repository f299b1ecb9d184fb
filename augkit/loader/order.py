"""The order of an epoch, as a function of the seed and the epoch.

A stored state is only a position in this order, so changing it needs a new state format. For the same
reason the random numbers are SplitMix64's and not those of NumPy's generators, whose streams may change.
"""

import hashlib
from collections.abc import Iterator
from itertools import count

import numpy as np

from augkit.loader.settings import Settings

_BLOCK = 1024


def random_words(key: str, start: int, stop: int) -> np.ndarray:
    """Words `start` to `stop` of the random sequence named `key`. No word occurs twice."""
    state = int.from_bytes(hashlib.sha256(key.encode()).digest()[:8], "little")
    words = np.arange(start + 1, stop + 1, dtype=np.uint64)
    words *= np.uint64(0x9E3779B97F4A7C15)
    words += np.uint64(state)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    return words ^ (words >> np.uint64(31))


def endless_words(key: str) -> Iterator[int]:
    for start in count(0, _BLOCK):
        yield from random_words(key, start, start + _BLOCK).tolist()


def epoch_order(settings: Settings, length: int, seed: int, epoch: int) -> np.ndarray:
    """This rank's samples in order, each as the index that keys its draws.

    That is `index + repeat * length`, where `repeat` counts the sample's earlier turns in the epoch over
    all ranks. So padding and weights never show the same picture twice, and `% length` is the sample.
    """
    total = settings.samples_of(length) * settings.shards if settings.even_shards else length
    if total == 0:
        return np.empty(0, np.int64)
    places = np.arange(settings.rank, total, settings.shards)
    if settings.weights is not None:
        indices = _weighted(settings.weights, random_words(f"weights {seed} {epoch}", 0, total))
        return (indices + _repeats(indices) * length)[places]
    if not settings.shuffle:
        return places
    permutation = np.argsort(random_words(f"shuffle {seed} {epoch}", 0, length))
    return permutation[places % length] + places // length * length


def _weighted(weights: np.ndarray, words: np.ndarray) -> np.ndarray:
    bounds = np.cumsum(weights)
    uniform = (words >> np.uint64(11)) * 2.0**-53
    return np.searchsorted(bounds / bounds[-1], uniform, side="right")


def _repeats(indices: np.ndarray) -> np.ndarray:
    """For each place, how often its index occurs before it."""
    by_index = np.argsort(indices, kind="stable")
    ordered = indices[by_index]
    repeats = np.empty_like(indices)
    repeats[by_index] = np.arange(len(indices)) - np.searchsorted(ordered, ordered)
    return repeats
