"""Finding a sample's values by their kind, and turning one kind of annotation into another."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import DataError, TraceError, check_choice
from augkit.fields import Field
from augkit.fields.boxes import from_corners, to_corners
from augkit.fields.forms import Key, form_of, key_for
from augkit.fields.points import in_dtype
from augkit.graph.builtins.arrays import declare_p
from augkit.graph.builtins.control import need_numbers
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import Type
from augkit.ops.arrays import arange_p, concatenate_p
from augkit.ops.dispatch import apply, type_of
from augkit.ops.numbers import minimum, require
from augkit.ops.objects import counted, settled, take_objects
from augkit.ops.samples import adopted, field_of, rebuilt, size, typed_items
from augkit.tracing import EagerContext, current


def values(sample: Any, *kinds: type[Field]) -> dict[Key, Any]:
    """The values whose field is one of `kinds`, by name or position: `values(sample, ak.Boxes)`."""
    items = typed_items(sample)
    return {key: value for key, value in items.items() if isinstance(field_of(key, items), kinds)}


def update(sample: Any, changes: Mapping[Key, Any]) -> Any:
    """A copy of the sample with some values replaced, added, or (for None) removed.

    A tuple or list gets new values at its end. A bare image that gets any becomes a dict with `image`.
    """
    items = typed_items(sample)
    if form_of(sample) == "bare" and set(changes) - {0}:
        return update({"image": changes.get(0, sample)}, {k: v for k, v in changes.items() if k != 0})
    before = {key: field_of(key, items) for key in items}
    items = counted(adopted(items | {key: value for key, value in changes.items() if value is not None}))
    items = {key: value for key, value in items.items() if changes.get(key, key) is not None}
    if isinstance(context := current(), EagerContext) and form_of(sample) in ("list", "tuple"):
        # In eager mode only its position says that a scalar is a Label or a Count.
        context.fields = {
            n: type_of(x).field or before.get(key, fields.Value()) for n, (key, x) in enumerate(items.items())
        }
    return rebuilt(sample, items)


@primitive("box_format")
def box_format_p(
    x: Node, height: Node, width: Node, *, source: fields.Boxes, target: fields.Boxes, dtype: str
) -> Type:
    """N×4 numbers that are boxes as `source` says, in a frame of this size, rewritten as `target` says."""
    need_numbers(height, width)
    for field in (source, target):
        check_choice("format", getattr(field, "format", None), fields.BOX_FORMATS)
    if x.type.dtype == "object" or len(x.type.shape) != 2 or x.type.shape[1] != 4:
        raise TraceError(f"boxes are N×4 numbers, not {x.type}")
    return Type(np.dtype(dtype).name, x.type.shape)


@box_format_p.computes
def _(
    node: Node,
    boxes: np.ndarray,
    height: int,
    width: int,
    *,
    source: fields.Boxes,
    target: fields.Boxes,
    dtype: str,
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


def box_corners(boxes: Any) -> Any:
    """Boxes of any format as raw float64 pixels: N × (left, top, right, bottom)."""
    return _box_format(boxes, boxes, _boxes_field(boxes), fields.Boxes(), "float64")


def with_corners(boxes: Any, corners: Any) -> Any:
    """New boxes from N × (left, top, right, bottom) pixels, in the format, dtype and frame of `boxes`."""
    field, kind = _boxes_field(boxes), type_of(boxes)
    numbers = _box_format(corners, boxes, fields.Boxes(), field, kind.dtype)
    return apply(declare_p, numbers, boxes, field=field, own_frame=kind.own_frame, final=kind.final)


def convert_boxes(
    boxes: Any, *, format: str | None = None, normalized: bool | None = None, relative_to: str = "batch"
) -> Any:
    """The same boxes in another format, or unit. None keeps either. Integers become float32 where they must.

    Normalized boxes `relative_to="image"` are not rescaled when a batch pads their image.
    """
    check_choice("relative_to", relative_to, ("batch", "image"))
    source, kind = _boxes_field(boxes), type_of(boxes)
    target = source.replace(
        format=format or source.format, normalized=source.normalized if normalized is None else normalized
    )
    has_fractions = target.normalized or target.format == "cxcywh"
    dtype = "float32" if has_fractions and "float" not in kind.dtype else kind.dtype
    numbers = _box_format(boxes, boxes, source, target, dtype)
    own_frame = target.normalized and relative_to == "image"
    return apply(declare_p, numbers, boxes, field=target, own_frame=own_frame, final=kind.final)


def _boxes_field(boxes: Any) -> fields.Boxes:
    if not isinstance(field := type_of(boxes).field, fields.Boxes):
        raise TraceError(f"{type_of(boxes)} is not boxes; use ak.ops.declare(x, ak.Boxes(), frame=image)")
    return field


def _box_format(numbers: Any, frame: Any, source: Field, target: Field, dtype: str) -> Any:
    return apply(box_format_p, numbers, *size(frame), source=source, target=target, dtype=dtype)


def _need_count(name: str, value: int) -> None:
    if not isinstance(value, int) or value < 1:
        raise TraceError(f"{name} must be a plain whole number, at least 1, not {value!r}")


@primitive("mix_labels")
def mix_labels_p(smoothing: Node, *shares_and_labels: Node, num_classes: int) -> Type:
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


@mix_labels_p.computes
def _(node: Node, smoothing: float, *shares_and_labels: Any, num_classes: int) -> np.ndarray:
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


def mix_labels(
    labels: Sequence[Any], shares: Sequence[Any], *, num_classes: int, smoothing: Any = 0.0
) -> Any:
    """The sum of the labels as float32 weights over the classes, each times its share.

    A label is a class's number below `num_classes`, alone or as the one integer of an array, or else it is
    weights already. The share `smoothing` of the result is spread evenly over all classes.
    """
    if num_classes != 1:
        labels = [x[0] if type_of(x).shape == (1,) and "int" in type_of(x).dtype else x for x in labels]
    pairs = [value for pair in zip(shares, labels, strict=True) for value in pair]
    return apply(mix_labels_p, smoothing, *pairs, num_classes=num_classes)


def join_objects(sample: Any, others: Sequence[Any]) -> Any:
    """Add the objects of other samples, which have the same fields and a frame of the same size."""
    items, *donors = (typed_items(one) for one in (sample, *others))
    for key, value in items.items():
        if not type_of(value).is_per_object:
            continue
        if type_of(value).final:
            raise TraceError(f"objects cannot be joined after {type_of(value).final}; put that step later")
        if any(key not in donor for donor in donors):
            raise TraceError(f"objects cannot be joined, as one of the samples has no {key!r}")
        rows = [donor[key] for donor in donors]
        for other in rows if type_of(value).is_spatial else []:
            (height, width), (other_height, other_width) = size(value), size(other)
            message = "the objects of a {}×{} image cannot join those of a {}×{} one; pad or resize it first"
            same = (height == other_height) & (width == other_width)
            require(same, message, other_height, other_width, height, width)
        items[key] = apply(concatenate_p, value, *rows, axis=0)
    return rebuilt(sample, counted(items))


@primitive("pad_rows")
def pad_rows_p(x: Node, *, count: int) -> Type:
    _need_count("the number of rows", count)
    if not x.type.is_per_object:
        raise TraceError(f"only per-object values have rows to pad, not {x.type}")
    return Type(x.type.dtype, (count, *x.type.shape[1:]))


@pad_rows_p.computes
def _(node: Node, value: np.ndarray, *, count: int) -> np.ndarray:
    if len(value) > count:
        raise DataError(f"{len(value)} objects do not fit into {count} rows")
    padded = np.empty((count, *value.shape[1:]), value.dtype)
    padded[: len(value)] = value
    padded[len(value) :].fill(node.args[0].type.padding)
    return padded


def pad_objects(sample: Any, *, count: int, truncate: bool = False) -> Any:
    """Give every per-object value exactly `count` rows, and a dict sample a `num_objects`.

    New rows hold what a padded batch's do: -1 in labels, and 0 in the rest. A sample with more objects is a
    DataError, unless `truncate` drops the last ones. Afterwards the sample can no longer move.
    """
    items = settled(typed_items(sample), at_output=True)
    objects = {key: value for key, value in items.items() if type_of(value).is_per_object}
    if not objects:
        raise TraceError("pad_objects needs a sample with boxes, masks or other per-object values")
    if any(type_of(value).final for value in objects.values()):
        raise TraceError("the objects are padded already")
    present = next(iter(objects.values())).shape[0]
    if truncate:
        first = take_objects(rebuilt(sample, items), keep=apply(arange_p, minimum(present, count)))
        return pad_objects(first, count=count)
    message = "the sample has {} objects, more than the {} to pad to; raise max_objects, or set truncate=true"
    require(present <= count, message, present, count)
    count_key = key_for(form_of(sample), "num_objects", next(iter(objects)))
    if count_key is not None and count_key not in items:
        items = counted(adopted(items | {count_key: 0}))
    for key, value in objects.items():
        kind = type_of(value)
        rows, frame = apply(pad_rows_p, value, count=count), [value] if kind.is_spatial else []
        items[key] = apply(
            declare_p, rows, *frame, field=kind.field, own_frame=kind.own_frame, final="pad_objects"
        )
    return rebuilt(sample, items)
