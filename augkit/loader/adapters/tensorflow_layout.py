"""How a batch crosses into TensorFlow: as a flat list of arrays, put together again inside the graph."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from augkit.backends.memory import to_host
from augkit.errors import DataError
from augkit.fields.forms import items_in
from augkit.fields.nesting import Nesting, build, fitted, with_kinds
from augkit.loader.adapters.selection import Keys, select

try:
    import tensorflow as tf
except ModuleNotFoundError as error:
    error.add_note("to_tf needs the extra `tensorflow`: pip install tensorflow")
    raise

if TYPE_CHECKING:
    from augkit.engine.collate import Column

__all__ = ["Layout", "tf"]


class Layout:
    def __init__(
        self, form: str, columns: Mapping[Any, Column], keys: Sequence[Keys], size: int | None
    ) -> None:
        """`keys` are those of x, y and sample_weight."""
        parts = {
            key: (_Ragged if column.ragged else _Dense)(key, column, size) for key, column in columns.items()
        }
        self._is_bare = form == "bare"
        self._nesting = fitted(form, parts) if isinstance(form, Nesting) else None
        whole: Any = parts if form == "dict" else tuple(parts.values())
        if self._nesting is not None:  # tf.data takes a list for one tensor
            whole = build(
                with_kinds(self._nesting.root, lambda _, kind: tuple if kind is list else kind), parts
            )
        self._structure = select(whole[0] if self._is_bare else whole, *keys)
        self._parts: list[_Dense] = tf.nest.flatten(self._structure)
        self.specs = [spec for part in self._parts for spec in part.specs]

    def flatten(self, batch: Any) -> list[np.ndarray]:
        """The arrays that `specs` describe."""
        arrays = []
        batch = batch if self._nesting is None else items_in(batch, self._nesting)
        for part in self._parts:
            if isinstance(batch, dict) and part.key not in batch:
                raise DataError(
                    f"the first sample has this field, and a later batch lacks it. {_SAME}", field=part.key
                )
            arrays += part.flatten(batch if self._is_bare else batch[part.key])
        return arrays

    @tf.autograph.experimental.do_not_convert
    def build(self, *tensors: Any) -> Any:
        for tensor, spec in zip(tensors, self.specs, strict=True):
            tensor.set_shape(spec.shape)  # `flatten` has checked it
        shaped = iter(tensors)
        return tf.nest.pack_sequence_as(self._structure, [part.build(shaped) for part in self._parts])


_SAME = "A tf.data.Dataset has one signature: give all samples the same fields and dtypes."


class _Dense:
    def __init__(self, key: Any, column: Column, size: int | None) -> None:
        self.key, self._column, self._size = key, column, size
        self._dtype = tf.string if column.dtype == "object" else tf.as_dtype(column.dtype)
        self.specs = self._specs()
        self._fitting: tuple[int, ...] | None = None  # the last batch's shape, which need not be tested again

    def _specs(self) -> list[Any]:
        return [tf.TensorSpec((self._size, *self._column.shape), self._dtype)]

    def flatten(self, value: Any) -> list[np.ndarray]:
        return [self._checked(_on_host(value))]

    def build(self, tensors: Iterator[Any]) -> Any:
        return next(tensors)

    def _checked(self, array: np.ndarray) -> np.ndarray:
        """TensorFlow's own complaints would name neither the field nor the remedy."""
        dtype, shape = self._column.dtype, self.specs[0].shape
        if array.size and array.dtype != dtype and not np.can_cast(array.dtype, dtype):
            raise DataError(
                f"it is {dtype} in the first sample, and {array.dtype} in a later one. {_SAME}",
                field=self.key,
            )
        if array.shape != self._fitting and not shape.is_compatible_with(array.shape):
            raise DataError(
                f"the first sample promised the shape {shape}, and a later batch has {array.shape}. Declare "
                "the field with a shape that has None wherever the size varies.",
                field=self.key,
            )
        self._fitting = array.shape
        if dtype == "object":
            return np.array([self._text(item) for item in array.flat], object).reshape(array.shape)
        return array.astype(dtype, copy=False)

    def _text(self, item: object) -> str | bytes:
        if not isinstance(item, str | bytes | os.PathLike):
            raise DataError(
                f"TensorFlow has no tensor for a {type(item).__name__}. Leave the field out, by naming the "
                "others in x and y.",
                field=self.key,
            )
        return os.fspath(item)


class _Ragged(_Dense):
    """Values and row lengths, which cross several times faster than a RaggedTensor."""

    def _specs(self) -> list[Any]:
        shape = self._column.shape
        self._depth = max(axis + 1 for axis, size in enumerate(shape) if size is None)
        values = tf.TensorSpec((None, *shape[self._depth :]), self._dtype)
        return [values, *[tf.TensorSpec([None], tf.int64)] * self._depth]

    def flatten(self, value: Any) -> list[np.ndarray]:
        if isinstance(value[0], list):
            return self._flatten_lists(value)
        depth, rows = self._depth, [_on_host(row) for row in value]
        sizes = np.array([row.shape[:depth] for row in rows], np.int64)
        # A sample's size on one axis is the length of as many rows as the axes before it make.
        lengths = [np.repeat(sizes[:, axis], sizes[:, :axis].prod(axis=1)) for axis in range(depth)]
        values = np.concatenate(
            [row.reshape(math.prod(row.shape[:depth]), *row.shape[depth:]) for row in rows]
        )
        return [self._checked(values), *lengths]

    def _flatten_lists(self, rows: list[Any]) -> list[np.ndarray]:
        """A clip's objects, whose number varies from frame to frame."""
        lengths = []
        for _ in range(self._depth):
            lengths.append(np.array([len(row) for row in rows], np.int64))
            rows = [item for row in rows for item in (row if isinstance(row, list) else _on_host(row))]
        values = np.array(rows).reshape(len(rows), *self.specs[0].shape[1:])
        return [self._checked(values), *lengths]

    def build(self, tensors: Iterator[Any]) -> Any:
        result = next(tensors)
        levels = [next(tensors) for _ in range(self._depth)]
        for level in reversed(range(self._depth)):
            lengths, size = levels[level], self._column.shape[level]
            if level == 0:
                lengths = tf.ensure_shape(lengths, [self._size])
            if size is None:
                result = tf.RaggedTensor.from_row_lengths(result, lengths, validate=False)
            else:
                rows = tf.size(lengths, tf.int64)
                result = tf.RaggedTensor.from_uniform_row_length(result, size, nrows=rows, validate=False)
        return result


def _on_host(value: Any) -> np.ndarray:
    """The one place where a cupy array is converted. TensorFlow shares an aligned NumPy array's memory."""
    return np.asarray(to_host(value))
