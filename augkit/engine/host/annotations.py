"""Turning one kind of annotation into another, on NumPy values of one sample."""

from typing import Any

import numpy as np

from augkit import fields
from augkit.engine.host.base import batch_op, for_each_sample, host_op
from augkit.engine.host.counting import count_bytes
from augkit.engine.planning.workspace import Rows, Workspace
from augkit.errors import DataError
from augkit.fields.boxes import from_corners, to_corners
from augkit.fields.points import in_dtype
from augkit.native.memory import address_of


@host_op("box_format")
def _box_format(
    boxes: np.ndarray, height: int, width: int, *, source: fields.Boxes, target: fields.Boxes, dtype: str
) -> np.ndarray:
    corners = to_corners(boxes.astype(np.float64), source.format)
    if source.normalized != target.normalized:
        if not height:
            raise DataError(
                "these boxes have no frame, as the sample has no image; give them one with ak.ops.declare"
            )
        sizes = (width, height) * 2
        corners = corners * sizes if source.normalized else corners / sizes
    return in_dtype(from_corners(corners, target.format), dtype)


@host_op("mask_corners")
def mask_corners(masks: np.ndarray) -> np.ndarray:
    corners = np.zeros((len(masks), 4))
    for mask, box in zip(masks, corners, strict=True):
        rows = np.flatnonzero(mask.any(axis=1))
        if rows.size:
            columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0))
            box[:] = columns[0], rows[0], columns[-1] + 1, rows[-1] + 1
    return corners


@host_op("rasterize")
def _rasterize(polygons: np.ndarray, height: int, width: int) -> np.ndarray:
    masks = np.zeros((len(polygons), height, width), np.uint8)
    for mask, rings in zip(masks, polygons, strict=True):
        for ring in rings:
            _fill_ring(mask, np.asarray(ring, np.float64).reshape(-1, 2))
    return masks


def _fill_ring(mask: np.ndarray, ring: np.ndarray) -> None:
    """A pixel is inside if an odd number of edges cross its row at or before its centre."""
    if len(ring) < 3:
        return
    limits = mask.shape[::-1]
    (left, top), (right, bottom) = np.clip(np.ceil([ring.min(0) - 0.5, ring.max(0) - 0.5]), 0, limits).astype(
        int
    )
    (x0, y0), (x1, y1), centres = ring.T, np.roll(ring, 1, axis=0).T, np.arange(top, bottom)[:, None] + 0.5
    row, edge = np.nonzero((y0 <= centres) != (y1 <= centres))
    x = x0[edge] + (centres[row, 0] - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    crossings = np.zeros((bottom - top, right - left + 1), np.uint8)
    np.bitwise_xor.at(crossings, (row, np.clip(np.ceil(x - 0.5), left, right).astype(int) - left), 1)
    mask[top:bottom, left:right] |= np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1]


@host_op("class_share")
def _class_share(
    mask: np.ndarray, top: int, left: int, height: int, width: int, *, ignore: int | None
) -> float:
    top, left, bottom, right = int(top), int(left), int(top + height), int(left + width)
    if not (0 <= top < bottom <= mask.shape[0] and 0 <= left < right <= mask.shape[1]):
        raise DataError(f"rows {top} to {bottom} and columns {left} to {right} are no window of the mask")
    window = mask[top:bottom, left:right]
    if window.dtype == np.uint8:
        classes, counts = np.arange(256), np.zeros(256, np.int64)
        count_bytes.call(
            address_of(window), window.strides[0], len(window), window[0].size, address_of(counts)
        )
    else:
        pixels = window.ravel()  # runs of one class are far quicker to count than pixels
        ends = np.append(np.flatnonzero(pixels[1:] != pixels[:-1]), pixels.size - 1)
        classes, class_of_run = np.unique(pixels[ends], return_inverse=True)
        counts = np.bincount(class_of_run, np.diff(ends, prepend=-1))
    counts = counts if ignore is None else counts[classes != ignore]
    return float(counts.max() / counts.sum()) if counts.any() else 1.0


@host_op("mix_labels")
def _mix_labels(smoothing: float, *shares_and_labels: Any, num_classes: int) -> np.ndarray:
    shares, labels = shares_and_labels[::2], shares_and_labels[1::2]
    lengths = {len(label) if getattr(label, "ndim", 0) else num_classes for label in labels}
    if len(lengths) > 1 or 0 in lengths:
        raise DataError(f"labels must have weights for the same classes, not for {sorted(lengths)} of them")
    weights = np.zeros(lengths.pop(), np.float32)
    for share, label in zip(shares, labels, strict=True):
        if getattr(label, "ndim", 0):
            weights += np.float32(share) * label
        elif 0 <= label < num_classes and label == int(label):
            weights[int(label)] += share
        else:
            raise DataError(f"the label {label} is no class from 0 to {num_classes - 1}; set num_classes")
    return (
        weights * np.float32(1 - smoothing) + np.float32(smoothing / len(weights)) if smoothing else weights
    )


@batch_op("pad_rows")
def _pad_rows(workspace: Workspace, index: int, rows: Rows) -> None:
    kind = workspace.program.nodes[index].args[0].type

    def pad(value: np.ndarray, *, count: int) -> np.ndarray:
        if len(value) > count:
            raise DataError(f"{len(value)} objects do not fit into {count} rows")
        padded = np.empty((count, *value.shape[1:]), value.dtype)
        padded[: len(value)] = value
        padded[len(value) :].fill(kind.padding)
        return padded

    for_each_sample(workspace, index, rows, pad)
