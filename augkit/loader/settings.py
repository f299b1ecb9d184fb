"""The loader's arguments, checked once."""

import secrets
from dataclasses import dataclass
from typing import Any

import numpy as np

from augkit.errors import ConfigError


@dataclass(frozen=True, eq=False)
class Settings:
    """Everything but the source that decides which samples are in which batch."""

    batch_size: int
    shuffle: bool
    shuffle_buffer: int
    seed: int | None
    drop_last: bool
    rank: int
    shards: int
    even_shards: bool
    weights: np.ndarray | None
    skips: bool

    @property
    def is_random(self) -> bool:
        return self.shuffle or self.weights is not None

    @property
    def stands_in(self) -> bool:
        """Whether other samples may take the place of skipped ones."""
        return self.skips and (self.even_shards or self.drop_last)

    def samples_of(self, length: int) -> int:
        """How many samples this rank is dealt in an epoch of `length`, padding included."""
        if not self.even_shards:
            return len(range(self.rank, length, self.shards))
        return length // self.shards if self.drop_last else -(-length // self.shards)

    def batches_of(self, length: int) -> int:
        samples = self.samples_of(length)
        return samples // self.batch_size if self.drop_last else -(-samples // self.batch_size)


def order_seed(settings: Settings) -> int:
    """The seed that was given, or a new one where that is safe."""
    if settings.seed is not None:
        return settings.seed
    if settings.is_random and settings.shards > 1:
        raise ConfigError(
            "seed is needed to shuffle or weight shards: without one, each rank picks its own order and the "
            "ranks overlap. Give the loader or the pipeline a seed, the same on every rank."
        )
    return secrets.randbits(52)  # every JSON reader keeps a number of this size exact


def checked_weights(weights: Any, length: int) -> np.ndarray:
    try:
        array = np.asarray(weights).astype(np.float64)
    except (TypeError, ValueError):
        raise ConfigError("weights must be numbers, one for each sample.") from None
    if array.shape != (length,):
        raise ConfigError(
            f"weights needs one number for each of the {length} samples, but its shape is {array.shape}. "
            "To weight classes, index their weights by the samples' labels."
        )
    if not (np.isfinite(array).all() and (array >= 0).all() and array.any()):
        raise ConfigError("weights must be finite and 0 or more, and at least one must be above 0.")
    return array / array.max()
