"""Ops that move things. Each takes one value or a whole sample, and leaves what is not spatial as it is.

Sizes and offsets are rounded to whole pixels. `fill` is a number, or one per channel, in the image's own
units; masks and rasters use their field's fill. A `border` other than "constant" fills from the picture
itself ("edge", "reflect", "symmetric" or "wrap"), and what it repeats gets no boxes, points or object masks.
"""

import warnings
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any

from augkit import fields
from augkit.errors import TraceError, check_choice
from augkit.fields.forms import form_of
from augkit.fields.scene import Intrinsics, Measured
from augkit.graph.builtins.arrays import cast_p, need_spatial
from augkit.graph.builtins.control import static_int
from augkit.graph.builtins.numbers import equal_p, round_p
from augkit.graph.lowering import Lowerer
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import Type
from augkit.ops.arguments import Array, Matrix, Number, Numbers, Sample
from augkit.ops.dispatch import apply, type_of
from augkit.ops.fills import checked_fill
from augkit.ops.frames import after_move_p
from augkit.ops.measured import resampled
from augkit.ops.moving import moves, need_movable, need_resampling, static_size
from augkit.ops.numbers import require, where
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
from augkit.plan.instructions import Op
from augkit.plan.tables import BORDERS
from augkit.tracing import Traced, cond, current


class Way(Enum):
    """What a move does to pixels."""

    SHIFT = auto()
    MIRROR = auto()  # it needs no coordinates, so pictures of any sizes can take it together
    RESAMPLE = auto()


@primitive("flip")
def flip_p(x: Node, horizontal: Node, vertical: Node) -> Type:
    return need_movable(x, horizontal, vertical)


flip_p.lowers(moves(Op.FLIP, 3))


def flip(x: Sample, *, horizontal: Number = False, vertical: Number = False) -> Sample:
    """Mirror left to right, top to bottom, or both."""

    def mirrors() -> Any:
        return (horizontal != 0) != (vertical != 0)

    return _move(x, lambda value: apply(flip_p, _sided(value, mirrors), horizontal, vertical), Way.MIRROR)


@primitive("transpose")
def transpose_p(x: Node) -> Type:
    return need_movable(x).with_size(*x.type.size[::-1]) if x.type.is_pixels else need_movable(x)


transpose_p.lowers(moves(Op.TRANSPOSE, 1))


def transpose(x: Sample) -> Sample:
    """Swap rows and columns."""
    return _move(x, lambda value: apply(transpose_p, _sided(value, lambda: True)), Way.MIRROR)


@primitive("resize")
def resize_p(x: Node, height: Node, width: Node, *, interpolation: str, antialias: bool) -> Type:
    return need_resampling(need_movable(x, height, width), interpolation).with_size(
        static_size(height), static_size(width)
    )


resize_p.lowers(moves(Op.RESIZE, 3))


def resize(x: Sample, *, size: Numbers, interpolation: str = "bilinear", antialias: bool = True) -> Sample:
    """Stretch to `size`, which is `(height, width)`. Masks always take the nearest pixel."""
    if _is_one_number(size):
        raise TraceError(
            "resize needs size=(height, width), as libraries disagree on what one number means; "
            "to keep the aspect ratio, use shortest_side"
        )
    height, width = _size(size)
    options = {"interpolation": interpolation, "antialias": bool(antialias)}
    return _move(x, lambda value: apply(resize_p, value, height, width, **options), Way.RESAMPLE)


@primitive("crop")
def crop_p(x: Node, top: Node, left: Node, height: Node, width: Node) -> Type:
    return need_movable(x, top, left, height, width).with_size(static_size(height), static_size(width))


crop_p.lowers(moves(Op.CROP, 5))


def crop(x: Sample, *, top: Number, left: Number, size: Numbers) -> Sample:
    """Cut out a rectangle, which must lie in the frame. Objects outside it leave the sample."""
    numbers = (_whole(top), _whole(left), *_size(size))
    return _move(x, lambda value: apply(crop_p, value, *numbers), Way.SHIFT, cuts=True)


@primitive("pad")
def pad_p(x: Node, top: Node, bottom: Node, left: Node, right: Node, *fill: Node, border: str) -> Type:
    check_choice("border", border, BORDERS)
    result = need_movable(x, top, bottom, left, right, fill=fill)
    if not result.is_pixels:
        return result
    height, width = result.size
    sums = [(height, *map(static_int, (top, bottom))), (width, *map(static_int, (left, right)))]
    return result.with_size(*(None if None in parts else sum(parts) for parts in sums))  # type: ignore[arg-type]


pad_p.lowers(moves(Op.PAD, 5))


def pad(
    x: Sample,
    *,
    top: Number = 0,
    bottom: Number = 0,
    left: Number = 0,
    right: Number = 0,
    fill: Numbers = 0,
    border: str = "constant",
) -> Sample:
    """Add this many pixels on each side, as `border` says. Boxes and points move with the picture."""
    sides = [_whole(side) for side in (top, bottom, left, right)]
    return _move(
        x, lambda value: apply(pad_p, value, *sides, *_fill(value, fill), **_border(value, border)), Way.SHIFT
    )


@primitive("warp")
def warp_p(
    x: Node, height: Node, width: Node, *rest: Node, interpolation: str, antialias: bool, border: str
) -> Type:
    """`rest` is the matrix, row by row, and then the fill."""
    check_choice("border", border, BORDERS)
    if len(rest) < 9:
        raise TraceError("a warp's matrix is 3×3")
    result = need_movable(x, height, width, *rest[:9], fill=rest[9:])
    return need_resampling(result, interpolation).with_size(static_size(height), static_size(width))


warp_p.lowers(moves(Op.WARP, 12))


def warp(
    x: Sample,
    *,
    matrix: Matrix,
    size: Numbers | None = None,
    interpolation: str = "bilinear",
    fill: Numbers = 0,
    border: str = "constant",
    antialias: bool = True,
) -> Sample:
    """Move each point (x, y, 1) by a 3×3 matrix, from input to output. `size` defaults to the input's.

    Two rows are enough for an affine matrix. Objects that end up outside leave the sample.
    """
    rows = [_elements(row) for row in _elements(matrix)]
    if len(rows) not in (2, 3) or any(len(row) != 3 for row in rows):
        raise TraceError("a warp's matrix is 3×3, or 2×3 if it is affine")
    entries = [entry for row in [*rows, [0, 0, 1]][:3] for entry in row]
    options = {"interpolation": interpolation, "antialias": bool(antialias)}

    def mirrors() -> Any:
        a, b, c, d, e, f, g, h, i = entries
        return (a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)) * i < 0

    def warp_one(value: Any) -> Any:
        if isinstance(field := type_of(value).field, Intrinsics) or (
            isinstance(field, Measured) and field.turns
        ):
            require((entries[6] == 0) & (entries[7] == 0), _cannot_follow(field, "perspective"))
        value = _sided(value, mirrors)
        frame = size_of(value) if size is None else _size(size)
        return apply(
            warp_p, value, *frame, *entries, *_fill(value, fill), **options, **_border(value, border)
        )

    return _move(x, warp_one, Way.RESAMPLE, cuts=True)


@primitive("displace")
def displace_p(x: Node, offsets: Node, *fill: Node, interpolation: str, border: str) -> Type:
    check_choice("border", border, BORDERS)
    grid = offsets.type
    if grid.dtype != "float32" or grid.field or len(grid.shape) != 3 or grid.shape[2] != 2:
        raise TraceError(f"offsets must be a float32 grid of rows × columns × 2, not {grid}")
    if isinstance(x.type.field, fields.Grid) and x.type.field.turns:
        raise TraceError(f"{x.type} cannot follow a displacement, as its values turn with the picture")
    if isinstance(x.type.field, Intrinsics):
        raise TraceError(_cannot_follow(x.type.field, "displacement"))
    return need_resampling(need_movable(x, fill=fill), interpolation)


displace_p.lowers(moves(Op.DISPLACE, 2))


def displace(
    x: Sample, *, offsets: Array, interpolation: str = "bilinear", fill: Numbers = 0, border: str = "constant"
) -> Sample:
    """Bend the picture: the output at a point p is the input at p + offset(p). Points and boxes follow.

    `offsets` is a grid of rows × columns × (dx, dy) in pixels, at least 2×2. Its corner nodes sit on the
    frame's corners, and it is interpolated linearly between nodes.
    """
    grid = apply(cast_p, offsets, dtype="float32")

    def displace_one(value: Any) -> Any:
        options = {"interpolation": interpolation, **_border(value, border)}
        return apply(displace_p, value, grid, *_fill(value, fill), **options)

    return _move(x, displace_one, Way.RESAMPLE, cuts=True)


@primitive("paste")
def paste_p(x: Node, patch: Node, top: Node, left: Node, mask: Node | None = None) -> Type:
    need_spatial(patch)
    canvas, other = need_movable(x, top, left), patch.type
    same = canvas.is_pixels and other.is_pixels and type(canvas.field) is type(other.field)
    if not same or (canvas.dtype, canvas.channels) != (other.dtype, other.channels):
        raise TraceError(f"{other} cannot be pasted on {canvas}: they must be pixels of one kind and dtype")
    if canvas.standardized != other.standardized:
        raise TraceError("only one of the images to paste together is normalized; normalize afterwards")
    if canvas.range != other.range:
        raise TraceError(f"the images to paste together differ in range: {canvas.range} and {other.range}")
    if mask and (mask.type.dtype not in ("bool", "uint8") or len(mask.type.shape) != 2):
        raise TraceError(f"a paste's mask must be height × width, bool or uint8, not {mask.type}")
    return canvas


@paste_p.lowers
def _(program: Lowerer, node: Node) -> int:
    x, patch, top, left, *mask = node.args
    if _rearranges(node):  # the picture is stored once, and its parts are read where they lie
        pictures = [program.stored(x) if x is patch.args[0] else program.value(x), program.value(patch)]
    else:
        pictures = [program.value(x), program.stored(patch)]
    return program.emit(node, Op.PASTE, [*pictures, *program.values([top, left]), *map(program.stored, mask)])


def _rearranges(node: Node) -> bool:
    """Whether it is the last of some pastes that each put a crop of an image on that same image."""
    patch = node.args[1]
    if patch.primitive is not crop_p or not node.type.is_image or node.type.is_signed:
        return False
    while node is not patch.args[0]:
        if node.primitive is not paste_p or len(node.args) > 4:
            return False
        node, part = node.args[:2]
        if part.primitive is not crop_p or part.args[0] is not patch.args[0]:
            return False
    return True


def paste(
    x: Sample, patch: Sample, *, top: Number = 0, left: Number = 0, mask: Array | None = None
) -> Sample:
    """Put the pixels of `patch` on `x`. Both are single values of one kind; what sticks out is cut off.

    `mask` is of the patch's height and width, and only pixels where it is not 0 are pasted.
    """
    if form_of(x) != "bare" or form_of(patch) != "bare":
        raise TraceError("paste takes single images or masks, not samples")
    pixels = (typed_items(value)[0] for value in (x, patch))
    return rebuilt(
        x, {0: apply(paste_p, *pixels, _whole(top), _whole(left), *([] if mask is None else [mask]))}
    )


def _cannot_follow(field: fields.Field, move: str) -> str:
    return f"{type(field).__name__} cannot follow a {move}. Use an affine step, or remove that field first"


def _is_one_number(value: Any) -> bool:
    return not isinstance(value, Sequence) and type_of(value).is_scalar


def _elements(value: Any) -> list[Any]:
    if isinstance(value, Sequence):
        return list(value)
    shape = type_of(value).shape
    if not shape or shape[0] is None:
        raise TraceError(f"expected a list of a fixed length, but got {type_of(value)}")
    return [value[row] for row in range(shape[0])]


def _whole(number: Number) -> Any:
    return number if "int" in type_of(number).dtype else apply(round_p, number)


def _size(size: Numbers) -> tuple[Any, Any]:
    sizes: list[Any] = [size, size] if _is_one_number(size) else _elements(size)
    if len(sizes) != 2:
        raise TraceError(f"a size is (height, width) or one number, not {len(sizes)} numbers")
    return _whole(sizes[0]), _whole(sizes[1])


def _border(value: Any, border: str) -> dict[str, str]:
    """An object's mask must agree with its box, so it never takes in the object's reflections."""
    check_choice("border", border, BORDERS)
    if border not in ("constant", "edge") and type_of(value).is_per_object:
        warnings.warn(  # from this one line, so that Python shows it once
            "a mirrored border can show an object again, and that reflection gets no box, point or mask. "
            "Use border='constant' if every object must be labelled.",
            stacklevel=1,
        )
    kind = type_of(value)
    if border in ("reflect", "symmetric") and isinstance(kind.field, fields.Mask) and kind.field.flip_pairs:
        warnings.warn(
            "a mirrored border shows left as right, and a mask's flip_pairs are not swapped in it. "
            "Use border='constant' if every pixel must have its side's class.",
            stacklevel=1,
        )
    has_vectors = isinstance(kind.field, Measured) and kind.field.turns  # a reflection would not turn them
    return {"border": "constant" if kind.has_planes or has_vectors else border}


def _fill(value: Any, fill: Numbers) -> list[Any]:
    if not (kind := type_of(value)).is_image:
        return []
    levels: list[Any] = [fill] if _is_one_number(fill) else _elements(fill)
    values = checked_fill(value, levels)
    if len(values) == 3 and kind.channels == 1:
        return [sum(values) / 3]  # so that a recipe's colour serves gray images too
    clear = kind.range[0] if kind.range else 0
    return [*values, clear] if len(values) == kind.colors == 3 and kind.channels == 4 else values


def _move(x: Any, move_one: Callable[[Any], Any], way: Way, *, cuts: bool = False) -> Any:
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
        return rebuilt(x, {0: _moved_value(items[0], move_one, way)}) if types[0].is_spatial or is_raw else x
    for key, kind in types.items():
        if kind.final:
            raise TraceError(f"a sample cannot move after {kind.final} has made {key!r}; put that step later")
    if current() is not None:
        check_alignment(items, moving=way is not Way.MIRROR)
        items |= _caught_up(items)
    items |= {key: _moved_value(items[key], move_one, way) for key, kind in types.items() if kind.is_spatial}
    return rebuilt(x, settled(items) if cuts else items)


def _moved_value(value: Any, move_one: Callable[[Any], Any], way: Way) -> Any:
    field = type_of(value).field
    if isinstance(field, Measured) and way is Way.SHIFT:
        return move_one(value)
    blends = isinstance(field, Measured) and way is Way.RESAMPLE
    moved = resampled(value, move_one) if blends else each_view(value, move_one)
    return apply(after_move_p, moved, value) if isinstance(field, fields.Grid) and field.turns else moved


def _sided(value: Any, mirrors: Callable[[], Any]) -> Any:
    """A mask with its left and right classes swapped, if the move that follows `mirrors`."""
    kind = type_of(value)
    pairs = kind.field.flip_pairs if isinstance(kind.field, fields.Mask) else ()
    if not pairs:
        return value
    if kind.channels > 1:
        raise TraceError(f"flip_pairs needs a mask that holds each pixel's class in one channel, not {kind}")

    def swapped() -> Any:
        result = value
        for left, right in pairs:
            result = where(
                apply(equal_p, value, left), right, where(apply(equal_p, value, right), left, result)
            )
        return result

    return cond(mirrors(), swapped, lambda: value)


def _caught_up(items: Items) -> Items:
    """Normalized points stay valid when only their image is resized, but a move is in that image's pixels."""
    points = {key: x for key, x in items.items() if type_of(x).normalized}
    if not points or not type_of(image := frame_of(items)).is_pixels:
        return {}
    return {
        key: apply(resize_p, x, *size_of(image), interpolation="nearest", antialias=False)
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
    return {node.args[1:] for node in found if node.primitive is resize_p}
