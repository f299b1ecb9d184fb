"""Keeping a sample's objects in step."""

from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import TraceError
from augkit.ops.dispatch import apply, type_of, typed_number
from augkit.ops.numbers import require
from augkit.ops.samples import Items, field_of, rebuilt, typed_items
from augkit.tracing import TraceContext, current


def take_objects(sample: Any, *, keep: Any) -> Any:
    """Keep some objects, in all per-object fields at once. `keep` is a boolean per object, or row numbers."""
    items = typed_items(sample)
    if not (objects := _per_object(items)):
        raise TraceError("take_objects needs a sample with boxes, masks or other per-object values")
    count = next(iter(objects.values())).shape[0]
    return rebuilt(
        sample, _taken(items, apply("index", apply("arange", count), keep, pattern=("at",)), count)
    )


def fit_boxes(sample: Any) -> Any:
    """Make boxes that were rotated or bent tight around their masks or polygons, and drop the lost objects.

    The end of a pipeline does this by itself. Call it before a step reads boxes that must be final.
    """
    return rebuilt(sample, settled(typed_items(sample), at_output=True))


def settled(items: Items, *, at_output: bool = False) -> Items:
    """Drop the objects that have left the frame."""
    objects = _per_object(items)
    if not objects or any(type_of(value).final for value in objects.values()):
        return items
    outlined = {
        key: field.precedence
        for key, value in objects.items()
        if isinstance(field := type_of(value).field, fields.Points) and field.can_leave
    }
    if at_output:
        _check_rows(objects)
        if shapes := _keys(objects, fields.Masks) or _keys(objects, fields.Polygons):
            for key in _keys(objects, fields.Boxes)[:1]:
                items = items | {key: apply("fit_boxes", objects[key], objects[shapes[0]])}
    if not outlined:
        return counted(items)
    leader = items[min(outlined, key=outlined.__getitem__)]
    return _taken(items, apply("visible", leader, at_output=at_output), leader.shape[0])


def counted(items: Items) -> Items:
    """Bring each Count up to date."""
    objects = _per_object(items)
    if not objects or any(type_of(value).final for value in objects.values()):
        return items
    count = next(iter(objects.values())).shape[0]
    return items | {key: _as_count(count, items[key]) for key in _count_keys(items)}


def check_counts(items: Items) -> None:
    """A sample must come with one row per object in each per-object field, and with a Count that agrees."""
    objects = _per_object(items)
    _check_rows(objects)
    for first, value in list(objects.items())[:1]:
        for key in _count_keys(items):
            message = f"{_quoted(key)} is {{}}, but {_quoted(first)} has {{}} rows; remove any padding rows"
            require(items[key] == value.shape[0], message, items[key], value.shape[0])


def _check_rows(objects: Items) -> None:
    counts = [(key, value.shape[0]) for key, value in objects.items()]
    for key, count in counts[1:]:
        first, expected = counts[0]
        message = (
            f"{_quoted(key)} has {{}} rows, but {_quoted(first)} has {{}}; each needs one row per object"
        )
        require(count == expected, message, count, expected)


def _quoted(key: object) -> str:
    return "field " + repr(key).replace("{", "{{").replace("}", "}}")


def _per_object(items: Items) -> Items:
    return {key: value for key, value in items.items() if type_of(value).is_per_object}


def _keys(items: Items, kind: type[fields.Field]) -> list:
    return [key for key, value in items.items() if isinstance(type_of(value).field, kind)]


def _count_keys(items: Items) -> list:
    return [key for key in items if isinstance(field_of(key, items), fields.Count)]


def _taken(items: Items, rows: Any, count: Any) -> Items:
    objects = _per_object(items)
    return counted(
        items | {key: apply("take_objects", x, rows, count, name=key) for key, x in objects.items()}
    )


def _as_count(count: Any, before: Any) -> Any:
    if isinstance(current(), TraceContext):
        return apply("declare", apply("cast", count, dtype=type_of(before).dtype), field=fields.Count())
    count = before.dtype.type(count) if isinstance(before, np.generic | np.ndarray) else count
    return count if current() is None else typed_number(count, fields.Count())
