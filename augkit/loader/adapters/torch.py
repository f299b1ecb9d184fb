"""A loader's batches as torch tensors."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from augkit.backends.memory import is_on_device
from augkit.errors import ConfigError
from augkit.loader.adapters.detectors import Detector
from augkit.loader.adapters.device import torch_tensor
from augkit.loader.adapters.selection import Keys, check_pair, select
from augkit.loader.feed import Feed, Form
from augkit.sources.arguments import check_flags

try:
    import torch
except ModuleNotFoundError as error:
    error.add_note("to_torch needs the extra `torch`: pip install torch")
    raise


class TorchBatches(torch.utils.data.IterableDataset):
    """Takes the place of a DataLoader. It shares its epoch and its state with the loader that made it."""

    # Defaults of the class, which a pickle from an earlier release lacks.
    _detector: Detector | None = None
    _pins = False

    def __init__(self, feed: Feed, x: Keys, y: Keys, model: str | None, pin_memory: bool) -> None:
        check_pair(x, y)
        check_flags(pin_memory=pin_memory)
        if model is not None and x is not None:
            raise ConfigError("model decides what a batch holds. Leave x and y out.")
        if x is not None and feed.collate == "ragged" and feed.signature()[0] == "bare":
            # Such a batch is a list of images, in which a position would pick one sample.
            raise ConfigError("x: the samples are bare images, which have no fields. Leave x and y out.")
        self._feed, self._x, self._y = feed, x, y
        self._detector = None if model is None else Detector(feed, model)
        self._pins = pin_memory and torch.cuda.is_available()
        if pin_memory and not self._pins:
            warnings.warn(
                "pin_memory is set, but torch sees no CUDA device: nothing is pinned.", stacklevel=3
            )

    def __iter__(self) -> Iterator[Any]:
        if torch.utils.data.get_worker_info() is not None:
            raise ConfigError(
                "to_torch() is inside a DataLoader with workers, each of which would give every batch, and "
                "the same ones each epoch. Iterate over it directly: it has its own threads."
            )
        detector = self._detector
        form = Form(
            channels_first=True,
            collate=None if detector is None else detector.collate,
            finish=partial(_pinned, torch.cuda.current_device()) if self._pins else None,
        )
        with closing(self._feed.next_epoch(form)) as batches:
            for batch in batches:
                batch = _tensors(select(batch, self._x, self._y))
                yield batch if detector is None else detector(batch)
                del batch

    def __len__(self) -> int:
        return self._feed.length()

    def __bool__(self) -> bool:
        return self._feed.count != 0

    def set_epoch(self, epoch: int) -> None:
        self._feed.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        return self._feed.state()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._feed.restore(state)


def _tensors(batch: Any) -> Any:
    """Tensors that share the arrays' memory. Strings and other objects come as lists."""
    return _mapped(_tensor, batch)


def _tensor(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist() if value.dtype.kind in "OSUMm" else torch.from_numpy(value)
    return torch_tensor(value) if is_on_device(value) and not torch.is_tensor(value) else value


def _pinned(device: int, batch: Any) -> Any:
    with torch.cuda.device(device):  # a new thread would make a context on the first GPU
        return _mapped(_pinned_tensor, batch)


def _pinned_tensor(value: Any) -> Any:
    """What is on a GPU is left for the caller's thread, whose stream must wait for it."""
    if isinstance(value, np.ndarray):
        value = _tensor(value)
    return value.pin_memory() if torch.is_tensor(value) and value.is_cpu else value


def _mapped(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(function, item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))(_mapped(function, item) for item in value)
    return function(value)
