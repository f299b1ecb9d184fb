"""Ops that turn one kind of annotation into another. Their results are raw numbers, but for labels."""

import numpy as np

from augkit import fields
from augkit.errors import TraceError, check_choice
from augkit.graph.nodes import Node, primitive
from augkit.graph.rules.control import need_numbers
from augkit.graph.types import FLOAT, Type


def _need(x: Node, kind: type[fields.Field]) -> None:
    if not isinstance(x.type.field, kind):
        raise TraceError(f"expected {kind.__name__}, but got {x.type}; say what it is with ak.ops.declare")


def _need_count(name: str, value: int) -> None:
    if not isinstance(value, int) or value < 1:
        raise TraceError(f"{name} must be a plain whole number, at least 1, not {value!r}")


@primitive("box_format")
def _box_format(
    x: Node, height: Node, width: Node, *, source: fields.Boxes, target: fields.Boxes, dtype: str
) -> Type:
    """N×4 numbers that are boxes as `source` says, in a frame of this size, rewritten as `target` says."""
    need_numbers(height, width)
    for field in (source, target):
        check_choice("format", getattr(field, "format", None), fields.BOX_FORMATS)
    if x.type.dtype == "object" or len(x.type.shape) != 2 or x.type.shape[1] != 4:
        raise TraceError(f"boxes are N×4 numbers, not {x.type}")
    return Type(np.dtype(dtype).name, x.type.shape)


@primitive("mask_corners")
def _mask_corners(masks: Node) -> Type:
    _need(masks, fields.Masks)
    return Type("float64", (masks.type.shape[0], 4))


@primitive("rasterize")
def _rasterize(polygons: Node, height: Node, width: Node) -> Type:
    _need(polygons, fields.Polygons)
    need_numbers(height, width)
    return Type("uint8", (polygons.type.shape[0], None, None))


@primitive("class_share")
def _class_share(mask: Node, top: Node, left: Node, height: Node, width: Node, *, ignore: int | None) -> Type:
    _need(mask, fields.Mask)
    need_numbers(top, left, height, width)
    if mask.type.channels != 1:
        raise TraceError(f"classes can be counted only in a mask with one channel, not {mask.type}")
    return FLOAT


@primitive("mix_labels")
def _mix_labels(smoothing: Node, *shares_and_labels: Node, num_classes: int) -> Type:
    """After `smoothing` come a share and a label for each sample."""
    _need_count("num_classes", num_classes)
    need_numbers(smoothing, *shares_and_labels[::2])
    labels = [label.type for label in shares_and_labels[1::2]]
    if not labels or len(shares_and_labels) % 2:
        raise TraceError("mix_labels needs at least one label, and a share for each")
    for label in labels:
        if label.dtype == "object" or len(label.shape) > 1:
            raise TraceError(f"a label must be a class's number or weights over the classes, not {label}")
    lengths = {label.shape[0] if label.shape else num_classes for label in labels}
    if len(lengths - {None}) > 1:
        raise TraceError("the labels differ in their number of classes; give each step the same num_classes")
    return Type("float32", (next(iter(lengths - {None}), None),), fields.Label())


@primitive("pad_rows")
def _pad_rows(x: Node, *, count: int) -> Type:
    _need_count("the number of rows", count)
    if not x.type.is_per_object:
        raise TraceError(f"only per-object values have rows to pad, not {x.type}")
    return Type(x.type.dtype, (count, *x.type.shape[1:]))
