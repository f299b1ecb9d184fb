"""Finding a sample's values by their kind, and turning one kind of annotation into another."""

from collections.abc import Mapping, Sequence
from typing import Any

from augkit import fields
from augkit.errors import TraceError, check_choice
from augkit.fields import Field
from augkit.fields.forms import Key, form_of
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


def box_corners(boxes: Any) -> Any:
    """Boxes of any format as raw float64 pixels: N × (left, top, right, bottom)."""
    return _box_format(boxes, boxes, _boxes_field(boxes), fields.Boxes(), "float64")


def with_corners(boxes: Any, corners: Any) -> Any:
    """New boxes from N × (left, top, right, bottom) pixels, in the format, dtype and frame of `boxes`."""
    field, kind = _boxes_field(boxes), type_of(boxes)
    numbers = _box_format(corners, boxes, fields.Boxes(), field, kind.dtype)
    return apply("declare", numbers, boxes, field=field, own_frame=kind.own_frame, final=kind.final)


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
    return apply("declare", numbers, boxes, field=target, own_frame=own_frame, final=kind.final)


def _boxes_field(boxes: Any) -> fields.Boxes:
    if not isinstance(field := type_of(boxes).field, fields.Boxes):
        raise TraceError(f"{type_of(boxes)} is not boxes; use ak.ops.declare(x, ak.Boxes(), frame=image)")
    return field


def _box_format(numbers: Any, frame: Any, source: Field, target: Field, dtype: str) -> Any:
    return apply("box_format", numbers, *size(frame), source=source, target=target, dtype=dtype)


def mask_corners(masks: Any) -> Any:
    """The tight box of each mask, as `box_corners` gives boxes. An empty mask's is all 0."""
    return apply("mask_corners", masks)


def rasterize(polygons: Any, *, frame: Any = None) -> Any:
    """One uint8 mask per object: 1 at each pixel whose centre is in one of its rings.

    `frame` is the image that the polygons lie on. With it, the masks' size is as static as the image's.
    """
    frame = polygons if frame is None else frame
    height, width = size(frame)
    static = [side if isinstance(side, int) else None for side in (height, width)]
    field = fields.Masks(shape=(None, *static))
    return apply("declare", apply("rasterize", polygons, height, width), polygons, field=field)


def class_share(mask: Any, *, top: Any, left: Any, size: Any, ignore: int | None = None) -> Any:
    """The share of the most frequent value in a `(height, width)` window of a mask.

    Pixels that hold `ignore` do not count. If there are no others, the share is 1.
    """
    return apply("class_share", mask, top, left, *size, ignore=ignore)


def mix_labels(
    labels: Sequence[Any], shares: Sequence[Any], *, num_classes: int, smoothing: Any = 0.0
) -> Any:
    """The sum of the labels as float32 weights over the classes, each times its share.

    A label is a class's number below `num_classes`, or weights already. The share `smoothing` of the
    result is spread evenly over all classes.
    """
    pairs = [value for pair in zip(shares, labels, strict=True) for value in pair]
    return apply("mix_labels", smoothing, *pairs, num_classes=num_classes)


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
        items[key] = apply("concatenate", value, *rows, axis=0)
    return rebuilt(sample, counted(items))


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
        first = take_objects(rebuilt(sample, items), keep=apply("arange", minimum(present, count)))
        return pad_objects(first, count=count)
    message = "the sample has {} objects, more than the {} to pad to; raise max_objects, or set truncate=true"
    require(present <= count, message, present, count)
    if form_of(sample) == "dict" and "num_objects" not in items:
        items = counted(adopted(items | {"num_objects": 0}))
    for key, value in objects.items():
        kind = type_of(value)
        rows, frame = apply("pad_rows", value, count=count), [value] if kind.is_spatial else []
        items[key] = apply(
            "declare", rows, *frame, field=kind.field, own_frame=kind.own_frame, final="pad_objects"
        )
    return rebuilt(sample, items)
