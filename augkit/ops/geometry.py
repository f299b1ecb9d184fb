"""Ops that move things. Each takes one value or a whole sample, and leaves what is not spatial as it is.

Sizes and offsets are rounded to whole pixels. `fill` is a number, or one per channel, in the image's own
units; masks and rasters use their field's fill. A `border` other than "constant" fills from the picture
itself ("edge", "reflect" or "symmetric"), and what it repeats gets no boxes, points or object masks.
"""

from collections.abc import Callable, Sequence
from typing import Any

from augkit import fields
from augkit.errors import TraceError, check_choice
from augkit.fields.forms import form_of
from augkit.graph.nodes import Node
from augkit.graph.rules.geometry import BORDERS
from augkit.ops.dispatch import apply, type_of
from augkit.ops.objects import settled
from augkit.ops.samples import (
    Items,
    check_alignment,
    check_movable,
    each_view,
    frame_of,
    rebuilt,
    typed_items,
    unaccounted,
)
from augkit.ops.samples import size as size_of
from augkit.tracing import Traced, current


def flip(x: Any, *, horizontal: Any = False, vertical: Any = False) -> Any:
    """Mirror left to right, top to bottom, or both."""
    return _move(x, lambda value: apply("flip", value, horizontal, vertical))


def transpose(x: Any) -> Any:
    """Swap rows and columns."""
    return _move(x, lambda value: apply("transpose", value))


def resize(x: Any, *, size: Any, interpolation: str = "bilinear", antialias: bool = True) -> Any:
    """Stretch to `size`, which is `(height, width)`. Masks always take the nearest pixel."""
    if _is_one_number(size):
        raise TraceError(
            "resize needs size=(height, width), as libraries disagree on what one number means; "
            "to keep the aspect ratio, use shortest_side"
        )
    height, width = _size(size)
    options = {"interpolation": interpolation, "antialias": bool(antialias)}
    return _move(x, lambda value: apply("resize", value, height, width, **options))


def crop(x: Any, *, top: Any, left: Any, size: Any) -> Any:
    """Cut out a rectangle, which must lie in the frame. Objects outside it leave the sample."""
    numbers = (_whole(top), _whole(left), *_size(size))
    return _move(x, lambda value: apply("crop", value, *numbers), cuts=True)


def pad(
    x: Any,
    *,
    top: Any = 0,
    bottom: Any = 0,
    left: Any = 0,
    right: Any = 0,
    fill: Any = 0,
    border: str = "constant",
) -> Any:
    """Add pixels on each side."""
    sides = [_whole(side) for side in (top, bottom, left, right)]
    return _move(x, lambda value: apply("pad", value, *sides, *_fill(value, fill), **_border(value, border)))


def warp(
    x: Any,
    *,
    matrix: Any,
    size: Any = None,
    interpolation: str = "bilinear",
    fill: Any = 0,
    border: str = "constant",
    antialias: bool = True,
) -> Any:
    """Move each point (x, y, 1) by a 3×3 matrix, from input to output. `size` defaults to the input's.

    Two rows are enough for an affine matrix. Objects that end up outside leave the sample.
    """
    rows = [_elements(row) for row in _elements(matrix)]
    if len(rows) not in (2, 3) or any(len(row) != 3 for row in rows):
        raise TraceError("a warp's matrix is 3×3, or 2×3 if it is affine")
    entries = [entry for row in [*rows, [0, 0, 1]][:3] for entry in row]
    options = {"interpolation": interpolation, "antialias": bool(antialias)}

    def warp_one(value: Any) -> Any:
        frame = size_of(value) if size is None else _size(size)
        return apply(
            "warp", value, *frame, *entries, *_fill(value, fill), **options, **_border(value, border)
        )

    return _move(x, warp_one, cuts=True)


def displace(
    x: Any, *, offsets: Any, interpolation: str = "bilinear", fill: Any = 0, border: str = "constant"
) -> Any:
    """Bend the picture: the output at a point p is the input at p + offset(p). Points and boxes follow.

    `offsets` is a grid of rows × columns × (dx, dy) in pixels, at least 2×2. Its corner nodes sit on the
    frame's corners, and it is interpolated linearly between nodes.
    """
    grid = apply("cast", offsets, dtype="float32")

    def displace_one(value: Any) -> Any:
        options = {"interpolation": interpolation, **_border(value, border)}
        return apply("displace", value, grid, *_fill(value, fill), **options)

    return _move(x, displace_one, cuts=True)


def paste(x: Any, patch: Any, *, top: Any = 0, left: Any = 0, mask: Any = None) -> Any:
    """Put the pixels of `patch` on `x`. Both are single values of one kind; what sticks out is cut off.

    `mask` is of the patch's height and width, and only pixels where it is not 0 are pasted.
    """
    if form_of(x) != "bare" or form_of(patch) != "bare":
        raise TraceError("paste takes single images or masks, not samples")
    pixels = (typed_items(value)[0] for value in (x, patch))
    return rebuilt(
        x, {0: apply("paste", *pixels, _whole(top), _whole(left), *([] if mask is None else [mask]))}
    )


def transform_of(x: Any) -> Any:
    """How a value, or a sample's image, has moved since its source: 13 numbers, which `ak.undo` takes.

    They are the 3×3 matrix from the source's pixel coordinates to the present ones, row by row, then the
    source's height and width, then the present height and width.
    """
    if (value := frame_of(typed_items(x))) is None:
        raise TraceError("the sample has no image whose transform could be recorded")
    if any(type_of(item).is_stack for item in typed_items(x).values()):
        raise TraceError("stacked views have moved in different ways; give each view a name of its own")
    return apply("transform", value)


def _move(x: Any, move_one: Callable[[Any], Any], *, cuts: bool = False) -> Any:
    if current() is None:
        check_movable(x)
    items = typed_items(x)
    types = {key: type_of(value) for key, value in items.items()}
    for key, field in unaccounted(items).items():
        raise TraceError(
            f"{key!r} is {type(field).__name__}, which does not say how it moves. Derive that class from "
            "ak.fields.Points, ak.Raster or ak.Mask, or from ak.Value if it stays as it is"
        )
    if form_of(x) == "bare":
        is_raw = types[0].field is None and len(types[0].shape) > 1  # the op's rule says to declare it
        return rebuilt(x, {0: _moved_value(items[0], move_one)}) if types[0].is_spatial or is_raw else x
    for key, kind in types.items():
        if kind.final:
            raise TraceError(f"a sample cannot move after {kind.final} has made {key!r}; put that step later")
    if current() is not None:
        check_alignment(items, moving=True)
        items |= _caught_up(items)
    items |= {key: _moved_value(items[key], move_one) for key, kind in types.items() if kind.is_spatial}
    return rebuilt(x, settled(items) if cuts else items)


def _moved_value(value: Any, move_one: Callable[[Any], Any]) -> Any:
    moved, field = each_view(value, move_one), type_of(value).field
    return apply("after_move", moved, value) if isinstance(field, fields.Grid) and field.turns else moved


def _caught_up(items: Items) -> Items:
    """Normalized points stay valid when only their image is resized, but a move is in that image's pixels."""
    points = {key: x for key, x in items.items() if type_of(x).normalized}
    if not points or not type_of(image := frame_of(items)).is_pixels:
        return {}
    return {
        key: apply("resize", x, *size_of(image), interpolation="nearest", antialias=False)
        for key, x in points.items()
        if not isinstance(x, Traced) or _resizes(x) != _resizes(image)
    }


def _resizes(value: Traced) -> set[tuple[Node, ...]]:
    """The sizes that a traced value may have been resized to."""
    found, todo = {value.node}, [value.node]
    while todo:
        earlier = {arg for arg in todo.pop().args if arg.type.is_spatial} - found
        found |= earlier
        todo += earlier
    return {node.args[1:] for node in found if node.op == "resize"}


def _is_one_number(value: Any) -> bool:
    return not isinstance(value, Sequence) and type_of(value).is_scalar


def _elements(value: Any) -> list[Any]:
    if isinstance(value, Sequence):
        return list(value)
    shape = type_of(value).shape
    if not shape or shape[0] is None:
        raise TraceError(f"expected a list of a fixed length, but got {type_of(value)}")
    return [value[row] for row in range(shape[0])]


def _whole(number: Any) -> Any:
    return number if "int" in type_of(number).dtype else apply("round", number)


def _size(size: Any) -> tuple[Any, Any]:
    sizes = [size, size] if _is_one_number(size) else _elements(size)
    if len(sizes) != 2:
        raise TraceError(f"a size is (height, width) or one number, not {len(sizes)} numbers")
    return _whole(sizes[0]), _whole(sizes[1])


def _border(value: Any, border: str) -> dict[str, str]:
    """An object's mask must agree with its box, so it never takes in the object's reflections."""
    check_choice("border", border, BORDERS)
    return {"border": "constant" if type_of(value).has_planes else border}


def _fill(value: Any, fill: Any) -> list[Any]:
    if not (kind := type_of(value)).is_image:
        return []
    values = [fill] if _is_one_number(fill) else _elements(fill)
    if len(values) == 3 and kind.channels == 1:
        return [sum(values) / 3]  # so that a recipe's colour serves gray images too
    return [*values, 0] if len(values) == 3 and kind.channels == 4 else values
