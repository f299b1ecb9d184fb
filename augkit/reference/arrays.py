"""The ops on arrays whose own `compute` is written for speed, in words that an export cannot follow."""

from functools import reduce

import numpy as np

from augkit.errors import DataError
from augkit.graph.builtins.arrays import reshape_p
from augkit.graph.builtins.indexing import assign_p, index_key
from augkit.graph.builtins.numbers import saturated
from augkit.graph.nodes import Node
from augkit.ops.annotations import mix_labels_p, pad_rows_p
from augkit.ops.arrays import arange_p
from augkit.ops.masks import class_share_p, mask_corners_p
from augkit.reference.frames import computed, placed
from augkit.reference.portable import arange, assigned, full, whole
from augkit.reference.sampling import window
from augkit.reference.values import Sample, Value, means


@means(arange_p)
def _arange(node: Node, sample: Sample, count: Value) -> Value:
    return Value(arange(count.data))


@means(reshape_p)
def _reshape(node: Node, sample: Sample, x: Value, *sizes: Value) -> Value:
    return placed(np.reshape(x.data, [whole(size.data) for size in sizes]), node.type)


@means(assign_p)
def _assign(node: Node, sample: Sample, x: Value, new: Value, replaced: Value, *keys: Value) -> Value:
    key = index_key([one.data for one in keys], node.attrs["pattern"])
    return computed(node, assigned(x.data, key, saturated(new.data, node.type)), [x, new, replaced, *keys])


@means(pad_rows_p)
def _pad_rows(node: Node, sample: Sample, x: Value) -> Value:
    (present, *shape), count = x.data.shape, node.attrs["count"]
    if present > count:
        raise DataError(f"{present} objects do not fit into {count} rows")
    padding = np.empty((), x.data.dtype)
    padding.fill(node.args[0].type.padding)  # that of polygons is a list
    return computed(node, np.concatenate([x.data, full((count - present, *shape), padding)]), [x])


@means(mix_labels_p)
def _mix_labels(node: Node, sample: Sample, smoothing: Value, *shares_and_labels: Value) -> Value:
    classes, parts = node.attrs["num_classes"], []
    for share, label in zip(shares_and_labels[::2], shares_and_labels[1::2], strict=True):
        weights = label.data if np.ndim(label.data) else np.arange(classes) == label.data
        if not (np.ndim(label.data) or weights.any()):
            raise DataError(f"the label {label.data} is no class from 0 to {classes - 1}; set num_classes")
        parts.append(weights.astype(np.float32) * share.data)
    mixed = reduce(np.add, parts)
    return placed(mixed * (1 - smoothing.data) + smoothing.data / mixed.shape[0], node.type)


def tight_corners(masks: np.ndarray) -> np.ndarray:
    """Of each mask. An empty one's are all 0."""
    columns, rows = (np.max(masks != 0, axis) for axis in (1, 2))
    left, top = (used.argmax(axis=1) for used in (columns, rows))
    right, bottom = (used.shape[1] - used[:, ::-1].argmax(axis=1) for used in (columns, rows))
    return np.stack([left, top, right, bottom], 1).astype(np.float64) * rows.max(axis=1)[:, None]


@means(mask_corners_p)
def _mask_corners(node: Node, sample: Sample, masks: Value) -> Value:
    return computed(node, tight_corners(masks.data), [masks])


@means(class_share_p)
def _class_share(node: Node, sample: Sample, mask: Value, *place: Value) -> Value:
    top, left, height, width = (whole(number.data) for number in place)
    part = window(mask.data, top, left, height, width)
    if (np.minimum(top, left) < 0) | (part.shape[0] != height) | (part.shape[1] != width):
        raise DataError(f"{height}×{width} pixels at ({top}, {left}) are no window of the mask")
    classes, counts = np.unique(part, return_counts=True)
    if node.attrs["ignore"] is not None:
        counts = counts * (classes != node.attrs["ignore"])
    return placed(np.where(counts.any(), counts.max() / np.maximum(counts.sum(), 1), 1.0), node.type)
