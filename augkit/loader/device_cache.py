"""Decoded samples whose pixels are also on the GPU, up to a budget."""

import threading
import warnings
from typing import Any

import numpy as np

from augkit.backends.interface import Store, open_backend
from augkit.errors import ConfigError
from augkit.fields import Field, Frames, Grid
from augkit.loader.cache import MemoryCache
from augkit.loader.readers import Reader
from augkit.pipeline import Pipeline, setup_of

_opening = threading.Lock()


class DeviceCache(MemoryCache):
    """A sample that it holds is still NumPy arrays, in memory of which the GPU has a copy."""

    def __init__(self, reader: Reader, pipeline: Pipeline, budget: int) -> None:
        setup = setup_of(pipeline)
        if setup.placement == "cpu" or setup.mode == "eager":
            raise ConfigError(
                "cache='device' is for a pipeline that runs on a GPU, and this one has "
                f"device={pipeline.device!r} and mode={setup.mode!r}. Give it device='cuda' and "
                "mode='graph', or use cache='memory'."
            )
        super().__init__(reader, pipeline.fields, budget)
        self._placement = setup.placement
        self._store: Store | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_store": None}

    def keep(self, index: int, sample: Any) -> None:
        if self._is_full or index in self._samples:
            return
        pixels: list[np.ndarray] = []

        def collect(value: Any, field: Field | None) -> Any:
            if _is_pixels(value, field):
                pixels.append(value)
            return value

        self._mapped(sample, collect)
        if (copies := self._opened_store().copies(pixels)) is None:
            self._is_full = True
            return
        mirrored = iter(copies)
        super().keep(
            index, self._mapped(sample, lambda x, field: next(mirrored) if _is_pixels(x, field) else x)
        )

    def warn_if_full(self) -> None:
        if self._is_full and not self._has_warned:
            self._has_warned = True
            room = (
                "the GPU's free memory"
                if self._opened_store().is_out_of_memory
                else f"cache_bytes={self._budget}"
            )
            warnings.warn(
                f"the device cache is full: {len(self._samples)} of {self._reader.length} samples fit in "
                f"{room}. The others are decoded and uploaded each time.",
                stacklevel=4,
            )

    def _opened_store(self) -> Store:
        with _opening:
            if self._store is None:
                device = open_backend(self._placement).device
                assert device
                self._store = device.store(self._budget)
            return self._store


def _is_pixels(value: Any, field: Field | None) -> bool:
    field = field.field if isinstance(field, Frames) else field
    return isinstance(field, Grid) and isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
