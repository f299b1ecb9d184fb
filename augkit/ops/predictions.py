"""A model's tensors as arrays, and back. A framework is used only if it is already imported."""

import sys
from typing import Any

import numpy as np

from augkit.backends.memory import to_host


def is_torch(value: Any) -> bool:
    """Whether this is a torch tensor, or a list of them."""
    if isinstance(value, list | tuple):
        return bool(value) and is_torch(value[0])
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def as_arrays(value: Any) -> Any:
    """A ragged tensor becomes a list of its rows."""
    if isinstance(value, list | tuple):
        return [as_arrays(item) for item in value]
    if is_torch(value):
        is_bfloat = value.dtype == sys.modules["torch"].bfloat16  # NumPy has no such type
        return (value.float() if is_bfloat else value).numpy(force=True)
    if _is_tensorflow(value, "RaggedTensor"):
        return [_dense(value[row]) for row in range(int(value.nrows()))]
    return _dense(value) if _is_tensorflow(value, "Tensor") else to_host(value)


def like_given(result: Any, given: Any) -> Any:
    """`result`, an array or a list of them, in the kind of tensor that `given` is, and on its device."""
    if isinstance(given, list | tuple):
        return list(map(like_given, result, given)) if isinstance(result, list) else result
    if _is_tensorflow(given, "RaggedTensor") and isinstance(result, list):
        return _ragged(result, given.ragged_rank) if result else given
    if isinstance(result, list):
        return [like_given(item, given) for item in result]
    if not isinstance(result, np.ndarray) or result.dtype == object:
        return result
    if is_torch(given):
        return sys.modules["torch"].tensor(np.ascontiguousarray(result), device=given.device)
    if _is_tensorflow(given, "Tensor") or _is_tensorflow(given, "RaggedTensor"):
        return sys.modules["tensorflow"].convert_to_tensor(result)
    return result


def _is_tensorflow(value: Any, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("tensorflow"), name, ()))


def _dense(tensor: Any) -> np.ndarray:
    tf = sys.modules["tensorflow"]
    if isinstance(tensor, tf.RaggedTensor):
        tensor = tensor.to_tensor()
    return (tf.cast(tensor, tf.float32) if tensor.dtype == tf.bfloat16 else tensor).numpy()


def _ragged(rows: list[np.ndarray], depth: int) -> Any:
    tf = sys.modules["tensorflow"]
    if depth == 1 and len({row.shape[1:] for row in rows}) == 1:
        return tf.RaggedTensor.from_row_lengths(np.concatenate(rows), [len(row) for row in rows])
    depth = max(depth, 2)
    return tf.concat([tf.RaggedTensor.from_tensor(row[None], ragged_rank=depth) for row in rows], axis=0)
