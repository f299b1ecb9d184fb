"""Whole samples: giving their values fields, and applying an op to each value that it concerns."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from augkit import fields as kinds
from augkit.errors import ConfigError, TraceError, suggestion
from augkit.fields import DEFAULT_FIELDS, Field
from augkit.fields.forms import Key, form_by, form_of, holds_nesting, in_form, items_of, name_of
from augkit.fields.grids import IMAGE_DTYPES
from augkit.fields.inference import LOOSE_NAMES, declared_for
from augkit.fields.nesting import PathKey, parts_of
from augkit.graph.builtins.arrays import cast_p, declare_p, stack_p
from augkit.graph.builtins.indexing import index_p
from augkit.ops.dispatch import EagerArray, TypedArray, TypedNumber, apply, as_value, type_of
from augkit.ops.frames import aligned_p, frame_p
from augkit.tracing import EagerContext, TraceContext, Traced, add_check, current

Items = dict[Key, Any]


def fields(sample: Any) -> dict[Key, Field]:
    """The field of each value of a sample, by its name or position."""
    items = typed_items(sample)
    return {key: field_of(key, items) for key in items}


def size(x: Any) -> tuple[Any, Any]:
    """The height and width of a spatial value's frame. For a sample, those of its first image."""
    value = frame_of(typed_items(x))
    if value is None:
        raise TraceError("this needs an image or another spatial value, and the sample has none")
    if (kind := type_of(value)).is_pixels:
        height, width = value.shape[kind.height_axis : kind.height_axis + 2]
        return height, width
    return apply(frame_p, value, axis=0), apply(frame_p, value, axis=1)


def map_images(x: Any, function: Callable[[Any], Any], only: Iterable[Key] | None = None) -> Any:
    """Replace each image of a sample, or the one image `x`, with `function(image)`.

    `only` names the images to change. Masks and all other fields stay as they are.
    """
    items = typed_items(x)
    images = [key for key, value in items.items() if type_of(value).is_image]
    if form_of(x) == "bare" and type_of(items[0]).field is None:
        raise TraceError(f"{type_of(x)} is raw numbers; if it is an image, use ak.ops.declare(x, ak.Image())")
    if only is not None and form_of(x) != "bare":
        chosen: list[Key] = [only] if isinstance(only, str | int) else list(only)
        for key in chosen:
            if not _called(key, images, form_of(x)):
                raise ConfigError(
                    f"only names {key!r}, which is no image. {suggestion(key, map(str, images))}"
                )
        images = [image for key in chosen for image in _called(key, images, form_of(x))]
    return rebuilt(x, items | {key: each_view(items[key], function) for key in images})


def _called(name: Key, keys: list[Key], form: str) -> list[Key]:
    """The key that is this path, or else those that have this name at any depth."""
    if name in keys:
        return [name]
    return [key for key in keys if isinstance(name, str) and name_of(key, form) == name]


def each_view(value: Any, function: Callable[[Any], Any]) -> Any:
    """Views that are stacked along a leading axis are treated one by one."""
    if not type_of(value).is_stack:
        return function(value)
    return apply(stack_p, *map(function, views_of(value)), axis=0)


def views_of(value: Any) -> list[Any]:
    if not (kind := type_of(value)).is_stack:
        return [value]
    context = current()
    if isinstance(context, TraceContext) and (node := context.node_of(value)).primitive is stack_p:
        return [context.handle(view) for view in node.args]  # so that the stack is never built
    return [apply(index_p, value, row, pattern=("at",)) for row in range(kind.shape[0] or 0)]


def frame_of(items: Items) -> Any:
    """The value whose frame is the sample's: its first image, else other pixels, else points."""
    spatial = [value for value in items.values() if type_of(value).is_spatial]
    if not spatial:
        return None
    return views_of(min(spatial, key=lambda x: (not type_of(x).is_image, not type_of(x).is_pixels)))[0]


def check_alignment(items: Items, *, moving: bool) -> None:
    """Every annotation must lie on some image. A sample that moves as a whole must have one frame."""
    types = {key: type_of(value) for key, value in items.items()}
    spatial = {key: views_of(items[key])[0] for key, kind in types.items() if kind.is_spatial}
    images = [key for key in spatial if types[key].is_image]
    images = images or [key for key in spatial if types[key].is_pixels][:1]
    images = images[:1] if moving else images
    for key, value in spatial.items():
        if images and key not in images:
            add_check(apply(aligned_p, value, *(spatial[image] for image in images), names=(key, *images)))


def unaccounted(items: Items) -> dict[Key, Field]:
    """The fields that do not say what becomes of them when the picture moves."""
    found = {key: field_of(key, items) for key in items}
    return {
        key: field
        for key, field in found.items()
        if not (field.ignores_moves or isinstance(field, kinds.Grid | kinds.Points))
    }


def check_unmoved(before: Items, after: Items) -> None:
    """Beside a field that does not say how it moves, the picture must stay where it was."""
    keys = [key for key in unaccounted(after) if key in before]
    images = {key: views_of(value)[0] for key, value in after.items() if keys and type_of(value).is_image}
    if images and (frame := frame_of(before)) is not None:
        add_check(apply(aligned_p, frame, *images.values(), names=(keys[0], *images)))


def field_of(key: Key, items: Items) -> Field:
    """In eager mode a string, or a number that a step has computed, has a field only by its name."""
    value = items[key]
    if isinstance(value, TypedNumber) and (isinstance(key, int) or not isinstance(value.field, kinds.Value)):
        return value.field
    return type_of(value).field or _named_field(key, items) or kinds.Value()


def _named_field(key: Key, items: Items) -> Field | None:
    known = (context.fields if (context := current()) else None) or {}
    if isinstance(key, int):
        at_top = sum(not isinstance(k, PathKey) for k in items)
        if context is None and key == 0 and at_top < len(items) and np.ndim(items[0]) > 1:
            return kinds.Image()  # torchvision's (image, target)
        return known.get(key) if sum(isinstance(k, int) for k in known) == at_top else None
    if field := declared_for(key, known):
        return field
    field = DEFAULT_FIELDS.get(name_of(key))
    if field and name_of(key) in LOOSE_NAMES:
        kind = type_of(items[key])
        return None if field.expected(kind.dtype, kind.shape) else field
    return field


def step_form(result: Any) -> str:
    """The form of what a step returned. A list or tuple stays nesting where the step was given nesting."""
    context = current()
    paths = map(parts_of, context.fields if context else ())
    given = {parts[:depth] for parts in paths for depth, part in enumerate(parts) if isinstance(part, int)}
    return form_by(result, lambda key, container: holds_nesting(key, container) or parts_of(key) in given)


def typed_items(x: Any) -> Items:
    """The values of a sample, or one value under the key 0. Raw arrays take the field of their name."""
    if form_of(x) == "bare":
        is_plain = isinstance(x, np.ndarray) and not isinstance(x, EagerArray) and type_of(x).field is None
        return {0: _plain_pixels(x) if is_plain and x.ndim > 1 else x}
    return adopted(items_of(x))


def _plain_pixels(array: np.ndarray) -> Any:
    array = array.astype(np.float32) if array.dtype == np.float64 else array
    return apply(declare_p, array, field=kinds.Image() if array.dtype.name in IMAGE_DTYPES else kinds.Mask())


def adopted(items: Items) -> Items:
    """Give a field to each value that has none. Annotations are taken to lie on the sample's image."""
    in_graph = isinstance(current(), TraceContext)
    items, raw, undeclared = dict(items), {}, []
    for key, value in items.items():
        field = _named_field(key, items)
        if in_graph and isinstance(value, Mapping):
            raise TraceError(
                f"{key!r} has just the keys 'bytes' and 'path', as an image file has; rename one"
            )
        value = as_field_value(value, field or kinds.Value())
        kind = type_of(value)
        if kind.field is not None and not _yields_to_name(key, value, field):
            items[key] = value
        elif in_graph or kind.shape:
            items[key], raw[key] = value, field or kinds.Value()
            if field is None:
                undeclared.append(key)
        elif isinstance(field, kinds.Grid) and current() is None:
            raise _not_an_array(value)
    for key in sorted(raw, key=lambda key: not isinstance(raw[key], kinds.Image)):
        try:
            items[key] = _adopt(key, raw[key], items)
        except TraceError as error:
            remedy = "If it is something else now, say so with ak.ops.declare(value, ak.Value())"
            raise TraceError(f"the new value of {key!r} does not fit its field: {error}. {remedy}") from None
    for key in undeclared if in_graph else ():
        shape, others = type_of(items[key]).shape, list(map(type_of, items.values()))
        if any(other.is_pixels and other.size == shape[:2] for other in others):
            raise _undeclared(key, "image", "ak.Mask()")
        if shape[:1] == (None,) and any(other.is_per_object for other in others):
            raise _undeclared(key, "objects", "ak.PerObject()")
    return items


def _yields_to_name(key: Key, value: Any, named: Field | None) -> bool:
    """Whether the value has its field only by descent, as a table's column or an image's channel has."""
    kind, context = type_of(value), current()
    if named is None or isinstance(key, int) or kind.final or isinstance(named, kinds.Value):
        return False
    if isinstance(kind.field, kinds.PerObject):
        return isinstance(named, kinds.Grid | kinds.Points)
    if kind.is_image:
        return isinstance(named, kinds.Mask | kinds.Raster) and not kind.height_axis
    if not isinstance(kind.field, kinds.Value) or context is None or context.step_input is None:
        return False
    # One that was only renamed. A new Value is the step's own declaration.
    earlier = (getattr(x, "node", x) for x in items_of(context.step_input).values())
    return any(x is getattr(value, "node", value) for x in earlier)


def _undeclared(key: Key, others: str, example: str) -> TraceError:
    return TraceError(
        f"the array {key!r} has no field, so it could fall out of step with the {others}. Say what it is, "
        f"as in ak.ops.declare(value, {example}), or declare it as ak.Value() to pass it through"
    )


def _not_an_array(value: Any) -> TraceError:
    return TraceError(
        f"ops take NumPy arrays, not a {type(value).__name__}. Convert it, or give it to an ak.Pipeline, "
        "which also reads files, encoded bytes and PIL images"
    )


def check_movable(x: Any) -> None:
    """Outside a pipeline nothing has vetted the sample, and what has no field would silently stay put."""
    is_bare, items = form_of(x) == "bare", items_of(x)
    for key, value in items.items():
        is_foreign = hasattr(value, "__array_interface__") or hasattr(value, "__dlpack__")
        if (is_foreign and not isinstance(value, np.ndarray | np.generic)) or (
            is_bare and isinstance(value, bytes | os.PathLike)
        ):
            raise _not_an_array(value)
        is_raw = isinstance(value, np.ndarray) and value.ndim and type_of(value).field is None
        if is_raw and not is_bare and _named_field(key, items) is None:
            raise _undeclared(key, "image", "ak.Mask()")


def as_field_value(value: Any, field: Field) -> Any:
    value = as_value(field.from_user(value) if isinstance(value, list) else value)
    if isinstance(field, kinds.Points) and type(value) is np.ndarray and value.shape == (0,):
        return value.reshape(0, *(size or 0 for size in field.usual[1][1:]))
    return value


def _adopt(key: Key, field: Field, items: Items) -> Any:
    value, context = items[key], current()
    kind = type_of(value)
    is_plain_in_eager_mode = isinstance(context, EagerContext) and type(value) is np.ndarray
    if isinstance(field, kinds.PerObject) and not kind.shape:
        field = kinds.Label()
    before = items_of(context.step_input).get(key) if context and context.step_input is not None else None
    keeps_dtype = isinstance(field, kinds.Points | kinds.Count | kinds.Label)
    if keeps_dtype and isinstance(before, Traced | TypedArray) and before.dtype != kind.dtype:
        same_sort = np.dtype(kind.dtype).kind.replace("u", "i") == before.dtype.kind.replace("u", "i")
        value = apply(cast_p, value, dtype=before.dtype.name) if same_sort else value
    if isinstance(field, kinds.Image) and kind.dtype == "float64":
        value = apply(cast_p, value, dtype="float32")
    is_annotation = isinstance(field, kinds.Grid | kinds.Points) and not isinstance(field, kinds.Image)
    frame = frame_of(items) if is_annotation and not kind.is_spatial else None
    if isinstance(field, kinds.Image) and is_plain_in_eager_mode:
        frame = _likely_frame(key, items, before)
    return apply(declare_p, value, *([] if frame is None else [frame]), field=field)


def _likely_frame(key: Key, items: Items, before: Any) -> Any:
    """NumPy tells us nothing of `table[image]`. As a custom operator's result, it stays where it was."""
    others = {other: value for other, value in items.items() if other != key}
    is_only_image = not any(type_of(value).is_image for value in others.values())
    for frame in (frame_of(others) if is_only_image else None, before):
        is_framed = (
            isinstance(frame, TypedArray) and type_of(frame).is_spatial and not type_of(frame).is_stack
        )
        if is_framed and items[key].ndim < 4 and tuple(size(frame)) == items[key].shape[:2]:
            return frame
    return None


def rebuilt(x: Any, items: Items) -> Any:
    """`items` in the form of `x`. Outside a pipeline, plain arrays come back plain."""
    if current() is None:
        given = items_of(x)
        items = {key: _like(value, given.get(key)) for key, value in items.items()}
    return in_form(items, form_of(x))


def _like(value: Any, given: Any) -> Any:
    if not isinstance(value, TypedArray) or isinstance(given, TypedArray):
        return value
    return (type_of(value).field or kinds.Value()).to_user(np.asarray(value))
