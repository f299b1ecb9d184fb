"""Keeping a sample's objects in step."""

from dataclasses import replace
from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import TraceError
from augkit.graph.builtins.arrays import cast_p, declare_p, stack_p
from augkit.graph.builtins.control import need_numbers
from augkit.graph.builtins.indexing import index_p
from augkit.graph.lowering import Lowerer
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import Type
from augkit.ops.arrays import arange
from augkit.ops.dispatch import apply, type_of, typed_number
from augkit.ops.numbers import require
from augkit.ops.samples import Items, field_of, rebuilt, typed_items
from augkit.plan.instructions import Op
from augkit.tracing import TraceContext, current


@primitive("take_objects")
def take_objects_p(x: Node, rows: Node, count: Node, *, name: str | int) -> Type:
    """Those rows of `x`, which must have `count` rows. `name` is its field, for the message."""
    need_numbers(count)
    if not x.type.is_per_object or rows.type.dtype != "int64" or len(rows.type.shape) != 1:
        raise TraceError(f"rows of {x.type} cannot be taken by {rows.type}")
    if x.type.final:
        raise TraceError(f"objects cannot leave after {x.type.final}; put that step later")
    return replace(x.type, shape=(None, *x.type.shape[1:]))


@take_objects_p.lowers
def _(program: Lowerer, node: Node) -> int:
    x, rows, count = node.args
    return program.emit(node, Op.TAKE, [program.value(x), program.stored(rows), program.value(count)])


def take_objects(sample: Any, *, keep: Any) -> Any:
    """Keep some objects, in all per-object fields at once. `keep` is a boolean per object, or row numbers."""
    items = typed_items(sample)
    if not (objects := _per_object(items)):
        raise TraceError("take_objects needs a sample with boxes, masks or other per-object values")
    count = next(iter(objects.values())).shape[0]
    return rebuilt(sample, _taken(items, apply(index_p, arange(count), keep, pattern=("at",)), count))


@primitive("fit_boxes")
def fit_boxes_p(boxes: Node, shapes: Node, *, cut: bool = False) -> Type:
    """Boxes that were turned or bent, or with `cut` also cut, are fitted to their masks or polygons."""
    if not isinstance(boxes.type.field, fields.Boxes):
        raise TraceError(f"{boxes.type} is not boxes")
    if not isinstance(shapes.type.field, fields.Masks | fields.Polygons):
        raise TraceError(f"boxes cannot be fitted to {shapes.type}")
    return boxes.type


@fit_boxes_p.lowers
def _(program: Lowerer, node: Node) -> int:
    from augkit.engine.host.objects import fit_to_shapes  # numba is slow to import

    return program.python(node, fit_to_shapes)


def fit_boxes(sample: Any) -> Any:
    """Make boxes that were cut, turned or bent tight around their masks or polygons, and drop lost objects.

    The end of a pipeline does this by itself. Call it before a step reads boxes that must be final.
    """
    return rebuilt(sample, settled(typed_items(sample), at_output=True))


@primitive("visible")
def visible_p(x: Node, *, at_output: bool) -> Type:
    """The rows of the objects that are still in the frame. At the output, the field's minimums apply too."""
    if not (isinstance(x.type.field, fields.Points) and x.type.field.can_leave):
        raise TraceError(f"only boxes and polygons can leave the frame, not {x.type}")
    return Type("int64", (None,))


@visible_p.lowers
def _(program: Lowerer, node: Node) -> int:
    from augkit.engine.host.objects import find_visible  # numba is slow to import

    return program.python(node, find_visible)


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
                cut = getattr(type_of(objects[key]).field, "fit", False)
                items = items | {key: apply(fit_boxes_p, objects[key], objects[shapes[0]], cut=cut)}
    if not outlined:
        return counted(items)
    leader = items[min(outlined, key=outlined.__getitem__)]
    return _taken(items, apply(visible_p, leader, at_output=at_output), leader.shape[0])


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
            count = items[key][0] if type_of(items[key]).shape else items[key]
            require(count == value.shape[0], message, count, value.shape[0])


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
        items | {key: apply(take_objects_p, x, rows, count, name=key) for key, x in objects.items()}
    )


def _as_count(count: Any, before: Any) -> Any:
    if type_of(before).shape:
        count = apply(stack_p, count, axis=0)
    if type_of(before).shape or isinstance(current(), TraceContext):
        return apply(declare_p, apply(cast_p, count, dtype=type_of(before).dtype), field=fields.Count())
    count = before.dtype.type(count) if isinstance(before, np.generic | np.ndarray) else count
    return count if current() is None else typed_number(count, fields.Count())
