"""A loader's batches as torch tensors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np

from augkit.backends.memory import is_on_device
from augkit.errors import ConfigError
from augkit.loader.adapters.device import torch_tensor
from augkit.loader.adapters.selection import Keys, check_pair, select

try:
    import torch
except ModuleNotFoundError as error:
    error.add_note("to_torch needs PyTorch: pip install 'augkit[torch]'")
    raise

if TYPE_CHECKING:
    from augkit.loader.feed import Feed


class TorchBatches(torch.utils.data.IterableDataset):
    """Takes the place of a DataLoader. It shares its epoch and its state with the loader that made it."""

    def __init__(self, feed: Feed, x: Keys, y: Keys) -> None:
        check_pair(x, y)
        if x is not None and feed.collate == "ragged" and feed.signature()[0] == "bare":
            # Such a batch is a list of images, in which a position would pick one sample.
            raise ConfigError("x: the samples are bare images, which have no fields. Leave x and y out.")
        self._feed, self._x, self._y = feed, x, y

    def __iter__(self) -> Iterator[Any]:
        if torch.utils.data.get_worker_info() is not None:
            raise ConfigError(
                "to_torch() is inside a DataLoader with workers, each of which would give every batch, and "
                "the same ones each epoch. Iterate over it directly: it has its own threads."
            )
        with closing(self._feed.next_epoch(channels_first=True)) as batches:
            for batch in batches:
                yield _tensors(select(batch, self._x, self._y))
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


def _tensors(value: Any) -> Any:
    """Tensors that share the arrays' memory. Strings and other objects come as lists."""
    if isinstance(value, np.ndarray):
        return value.tolist() if value.dtype.kind in "OSUMm" else torch.from_numpy(value)
    if isinstance(value, dict):
        return {key: _tensors(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))(map(_tensors, value))
    return torch_tensor(value) if is_on_device(value) else value
