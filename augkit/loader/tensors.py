"""Samples from TensorFlow and torch, as NumPy values. A framework is used only if it is already imported."""

import sys
import warnings
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import Any

import numpy as np

from augkit.fields.carrying import like
from augkit.fields.inference import is_tv_tensor

_PLAIN = frozenset({bool, int, float, str, bytes, type(None)})


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance`, for a class of a module that may not be imported."""
    try:
        return isinstance(value, attrgetter(name)(sys.modules[module]))
    except (KeyError, AttributeError):  # not imported, or still being imported by another thread
        return False


def holds_tensors(value: Any) -> bool:
    if type(value) in _PLAIN or isinstance(value, np.ndarray | np.generic):
        return False
    if isinstance(value, Mapping):
        return any(map(holds_tensors, value.values()))
    if isinstance(value, tuple | list):
        return any(map(holds_tensors, value))
    return is_instance(value, "torch", "Tensor") or any(
        is_instance(value, "tensorflow", name) for name in ("Tensor", "RaggedTensor", "SparseTensor")
    )


def as_numpy(value: Any, copy: bool = False) -> Any:
    """A sample with arrays for its tensors. With `copy`, it shares no array or container with the input."""
    if type(value) in _PLAIN or isinstance(value, np.generic):
        return value
    if isinstance(value, np.ndarray):
        return value.copy() if copy else value
    if isinstance(value, Mapping):
        return like(value, {key: as_numpy(item, copy) for key, item in value.items()})
    if isinstance(value, tuple | list):
        items = [as_numpy(item, copy) for item in value]
        return items if isinstance(value, list) else getattr(value, "_make", tuple)(items)
    if is_tv_tensor(value):  # as an array, it would no longer say what it is
        return value.clone() if copy else value
    if is_instance(value, "torch", "Tensor"):
        if value.dtype == sys.modules["torch"].bfloat16:  # NumPy has no such type
            value = value.float()
        return as_numpy(value.numpy(force=True)[()], copy)
    if is_instance(value, "tensorflow", "Tensor"):
        return value.numpy()
    if is_instance(value, "tensorflow", "RaggedTensor"):
        return _rows(value.numpy())
    if is_instance(value, "tensorflow", "SparseTensor"):
        sparse = sys.modules["tensorflow"].sparse
        return sparse.to_dense(sparse.reorder(value)).numpy()
    return bytes(value) if copy and isinstance(value, bytearray | memoryview) else value


def _rows(array: Any) -> Any:
    """TensorFlow gives rows of different lengths as an object array of arrays, and a sample has lists."""
    if array.dtype == object and len(array) and isinstance(array[0], np.ndarray):
        return [_rows(row) for row in array]
    return array


def warn_of_own_order(dataset: Any) -> None:
    """For a stream that is dealt to shards by place, which must be the same stream on every rank."""
    pending = [dataset] if is_instance(dataset, "tensorflow", "data.Dataset") else []
    while pending:
        stage = pending.pop()
        pending += stage._inputs()
        seeds = [getattr(stage, name, 1) for name in ("_seed", "_seed2")]  # both 0 stand for none
        if all(sys.modules["tensorflow"].get_static_value(seed) == 0 for seed in seeds):
            cause, remedy = (
                "is shuffled without a seed",
                "Give its shuffle or list_files one seed on all ranks",
            )
        elif getattr(stage, "_deterministic", None) == "false" or _is_unordered(stage):
            cause, remedy = "has deterministic=False", "Leave that out"
        else:
            continue
        warnings.warn(
            f"the tf.data.Dataset {cause}, so each rank sees another order, and the shards repeat some "
            f"samples and miss others. {remedy}, and let the loader shuffle.",
            stacklevel=3,
        )
        return


def _is_unordered(stage: Any) -> bool:
    return stage.options().deterministic is False


class TensorFlowElements:
    """The elements of a `tf.data.Dataset`."""

    def __init__(self, dataset: Any) -> None:
        if dataset.options().threading.private_threadpool_size is None:
            # An exported loader waits for these elements while it holds a thread of TensorFlow's pool.
            options = sys.modules["tensorflow"].data.Options()
            options.threading.private_threadpool_size = 0  # one thread for each core
            dataset = dataset.with_options(options)
        self._dataset = dataset

    def __iter__(self) -> Iterator[Any]:
        return iter(self._dataset)

    def __len__(self) -> int:
        return len(self._dataset)
