"""The primitives that move things. Each says where points go, and what becomes of one picture."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from augkit import fields
from augkit.errors import DataError
from augkit.graph.nodes import Node
from augkit.graph.primitive import Primitive
from augkit.graph.types import PEAKS, Type
from augkit.ops.geometry import crop_p, displace_p, flip_p, pad_p, paste_p, resize_p, transpose_p, warp_p
from augkit.ops.moving import interpolation_of
from augkit.plan.tables import PREFILTER_ABOVE, Border, Interpolation
from augkit.reference import sampling
from augkit.reference.frames import frame_of, read
from augkit.reference.outlines import PointMove
from augkit.reference.portable import arange, array, surely, take, whole
from augkit.reference.sampling import Size, keeps_axes
from augkit.reference.values import F, Sample, Value, channels_last, in_layout, means, pixels_value, stored

Picture = np.ndarray  # height × width × channels

NUDGE = 1e-6  # a nearest sample that falls between two pixels takes the later one
SNAP = 1e-9  # the cosine of 90° is not quite 0, but a quarter turn must move whole pixels
OVERSHOOTING = (Interpolation.BICUBIC, Interpolation.LANCZOS)


class Move(NamedTuple):
    """Where points go, by a matrix or else by `offsets`, and what becomes of one picture."""

    matrix: Any
    size: Size
    picture: Callable[[Picture], Picture]
    fill: Sequence[Value] = ()
    offsets: np.ndarray | None = None


# `describe(node, size, *values)` gives the move from the size before it, and the node's other arguments.
MOVES: dict[Primitive, Callable[..., Move]] = {}


def _moves(primitive: Primitive) -> Callable[[F], F]:
    def register(describe: F) -> F:
        MOVES[primitive] = describe
        return describe

    return register


@means(flip_p, transpose_p, crop_p, pad_p, resize_p, warp_p, displace_p)
def _moved(node: Node, sample: Sample, x: Value, *values: Value) -> Value:
    kind, before = node.type, frame_of(x)
    matrix, size, picture, _, offsets = MOVES[node.primitive](node, before.size, *values)
    if offsets is not None:
        frame = before.bent(1 + abs(offsets.astype(np.float64)).sum())
    else:
        matrix = array(matrix)
        frame = before.moved(matrix, size)
        stays = (size[0] == before.size[0]) & (size[1] == before.size[1]) & (matrix == np.eye(3)).all()
        # A rotated box that has moved gets its angle anew, so there this is more than a shortcut.
        if stays if isinstance(kind.field, fields.RotatedBoxes) else surely(stays):
            return x
    move = PointMove(frame.extent, matrix, offsets)
    if isinstance(kind.field, fields.Boxes):
        return read(x.state.moved(move), kind.field, frame, kind.dtype)
    if isinstance(kind.field, fields.Points):
        return read(kind.field.follow(x.state, move), kind.field, frame, kind.dtype)
    copies = node.primitive in (flip_p, transpose_p, crop_p, pad_p)
    moved = each_picture(kind, picture, x.finest if copies else x.data)
    if not copies and filter_of(node) in OVERSHOOTING:
        moved = stored(moved, kind.dtype)
    return pixels_value(moved, kind, frame, x.state)


def each_picture(kind: Type, picture: Callable[..., Picture], *arrays: np.ndarray) -> np.ndarray:
    """The pictures of all objects move as the channels of one."""
    if not kind.has_planes:
        return in_layout(picture(*(channels_last(one, kind) for one in arrays)), kind)
    count, _, _, *channels = arrays[0].shape
    depth = count * channels[0] if channels else count
    moved = picture(*(np.moveaxis(one, 0, 2).reshape(*one.shape[1:3], depth) for one in arrays))
    return np.moveaxis(moved.reshape(*moved.shape[:2], count, *channels), 2, 0)


def fill_of(node: Node, given: Sequence[Value]) -> np.ndarray:
    if not node.type.is_image:
        return np.array([node.type.padding], node.type.dtype)
    values = array([value.data for value in given] or [0])
    return stored(np.rint(values) if node.type.dtype in PEAKS else values, node.type.dtype)


def filter_of(node: Node) -> Interpolation:
    return Interpolation[interpolation_of(node).upper()]


def antialiases(node: Node) -> bool:
    return node.attrs.get("antialias", False) or filter_of(node) == Interpolation.AREA


def filled(values: Picture, cover: np.ndarray, fill: np.ndarray) -> Picture:
    """Whole pixels stay exact, whatever their dtype."""
    if cover.dtype == bool:
        return np.where(cover, values, fill)
    fill = fill.astype(values.dtype)
    return np.where(cover > 0, fill + (values - fill) * cover, fill)


def _size(height: Any, width: Any) -> Size:
    if (height < 1) | (width < 1):
        raise DataError(f"a picture cannot be {height}×{width} pixels.")
    return whole(height), whole(width)


@_moves(flip_p)
def _flip(node: Node, before: Size, horizontal: Value, vertical: Value) -> Move:
    height, width = before
    across, down = (-1 if mirror.data else 1 for mirror in (horizontal, vertical))
    matrix = [[across, 0, width if across < 0 else 0], [0, down, height if down < 0 else 0], [0, 0, 1]]
    return Move(matrix, before, lambda picture: picture[::down, ::across])


@_moves(transpose_p)
def _transpose(node: Node, before: Size) -> Move:
    return Move(np.eye(3)[[1, 0, 2]], before[::-1], lambda picture: picture.swapaxes(0, 1))


@_moves(crop_p)
def _crop(node: Node, before: Size, *numbers: Value) -> Move:
    top, left, height, width = (whole(number.data) for number in numbers)
    rows, columns = before
    if (np.minimum(top, left) < 0) | (top + height > rows) | (left + width > columns):
        raise DataError(
            f"a {height}×{width} crop at ({top}, {left}) does not lie in {rows}×{columns} pixels."
        )
    matrix, size = [[1, 0, -left], [0, 1, -top], [0, 0, 1]], _size(height, width)
    return Move(matrix, size, lambda picture: sampling.window(picture, top, left, height, width))


@_moves(pad_p)
def _pad(node: Node, before: Size, *numbers: Value) -> Move:
    (top, bottom, left, right), (height, width) = (whole(n.data) for n in numbers[:4]), before
    if (top < 0) | (bottom < 0) | (left < 0) | (right < 0):
        raise DataError("padding cannot be negative.")

    def pad(picture: Picture) -> Picture:
        for axis, sides in enumerate([(top, bottom), (left, right)]):
            if node.attrs["border"] == "constant":
                picture = sampling.padded(picture, axis, *sides, fill_of(node, numbers[4:]))
            else:
                picture = sampling.extended(picture, axis, *sides, Border[node.attrs["border"].upper()])
        return picture

    size = top + height + bottom, left + width + right
    return Move([[1, 0, left], [0, 1, top], [0, 0, 1]], size, pad, numbers[4:])


@_moves(resize_p)
def _resize(node: Node, before: Size, height: Value, width: Value) -> Move:
    size, (rows, columns) = _size(height.data, width.data), before
    matrix = array([[size[1] / columns, 0, 0], [0, size[0] / rows, 0], [0, 0, 1]])

    def resize(picture: Picture) -> Picture:
        if filter_of(node) == Interpolation.NEAREST:
            return sampled(picture, _back(node, matrix), size, Interpolation.NEAREST, False, None)
        return sampling.resized(picture, size, filter_of(node), antialiases(node))

    return Move(matrix, size, resize)


@_moves(warp_p)
def _warp(node: Node, before: Size, height: Value, width: Value, *rest: Value) -> Move:
    size, entries = _size(height.data, width.data), [entry.data / rest[8].data for entry in rest[:9]]
    entries = [np.where(abs(entry - np.rint(entry)) < SNAP, np.rint(entry), entry) for entry in entries]
    matrix, (rows, columns) = array([entries[:3], entries[3:6], entries[6:]]), before
    depth = 1 + np.minimum(matrix[2, 0] * columns, 0) + np.minimum(matrix[2, 1] * rows, 0)
    if not (abs(np.linalg.det(matrix)) > 0) & (depth > 0):
        raise DataError("the warp's matrix has no inverse, or takes a part of the picture past the horizon.")
    return Move(matrix, size, lambda picture: _warped(node, picture, matrix, size, rest[9:]), rest[9:])


def _back(node: Node, matrix: np.ndarray) -> np.ndarray:
    """From the target's coordinates to the source's."""
    nudge = NUDGE if filter_of(node) == Interpolation.NEAREST else 0
    return np.array([[1, 0, nudge], [0, 1, nudge], [0, 0, 1]]) @ np.linalg.inv(matrix)


def _warped(node: Node, picture: Picture, matrix: np.ndarray, size: Size, fill: Sequence[Value]) -> Picture:
    back, interpolation = _back(node, matrix), filter_of(node)
    cover = sampling.cover(_frame_edges(back, picture, size), *size, interpolation == Interpolation.NEAREST)
    read = partial(sampled, picture, back, size, interpolation, antialiases(node))
    border, stays_inside = node.attrs.get("border", "constant"), cover.min() >= 1 - 1e-4
    if border != "constant":
        return read(None if stays_inside else Border[border.upper()])
    values = read(None)
    return values if surely(stays_inside) else filled(values, cover, fill_of(node, fill))


def _frame_edges(back: np.ndarray, picture: Picture, size: Size) -> list[np.ndarray]:
    """The source's sides in the target. Each blends over a pixel of whichever frame has wider ones."""
    (x, y, w), (height, width) = back, picture.shape[:2]
    depth = abs(w[0] * size[1] / 2 + w[1] * size[0] / 2 + w[2])
    return [edge / np.maximum(depth, np.hypot(*edge[:2])) for edge in (x, width * w - x, y, height * w - y)]


def sampled(
    picture: Picture,
    back: np.ndarray,
    size: Size,
    interpolation: Interpolation,
    antialias: bool,
    border: Border | None,
) -> Picture:
    """A warp that keeps the axes is a resize. Any other that shrinks much is antialiased by one first."""
    is_nearest = interpolation == Interpolation.NEAREST
    stretch = (
        [np.maximum(step, 1) for step in strides(back, size)] if antialias and not is_nearest else [1, 1]
    )
    if border is None and (surely(keeps_axes(back)) if is_nearest else keeps_axes(back)):
        for axis, row in enumerate([1, 0]):
            positions = back[row, row] * (arange(size[axis]) + 0.5) + back[row, 2]
            picture = sampling.resized_along(picture, axis, positions, stretch[row], interpolation)
        return picture
    if np.maximum(stretch[0], stretch[1]) > PREFILTER_ABOVE:
        height, width = picture.shape[:2]
        columns, rows = (
            whole(np.maximum(np.floor(side / step + 0.5), 1))
            for side, step in zip((width, height), stretch, strict=True)
        )
        picture = stored(sampling.resized(picture, (rows, columns), interpolation, True), picture.dtype.name)
        back = array([[columns / width, 0, 0], [0, rows / height, 0], [0, 0, 1]]) @ back
    return sampling.projected(picture, back, size, interpolation, border or Border.EDGE)


def strides(back: np.ndarray, size: Size) -> tuple[float, float]:
    """How far the source's x and y can move for a step of one pixel in the target's middle."""
    *middle, depth = back @ array([size[1] / 2, size[0] / 2, 1])
    across, down = (
        [(back[row, at] - middle[row] / depth * back[2, at]) / depth for at in (0, 1)] for row in (0, 1)
    )
    return np.hypot(across[0], across[1]), np.hypot(down[0], down[1])


@_moves(displace_p)
def _displace(node: Node, before: Size, offsets: Value, *fill: Value) -> Move:
    (height, width), border = before, node.attrs["border"]

    def displace(picture: Picture) -> Picture:
        (u, v), interpolation = sampling.centres(height, width), filter_of(node)
        shifts = sampling.offsets_at(offsets.data, u / width, v / height)
        u, v = u + shifts[..., 0], v + shifts[..., 1]
        if border != "constant":
            return sampling.sample(picture, u, v, interpolation, Border[border.upper()])
        cover = sampling.cover_at([u, width - u, v, height - v], hard=interpolation == Interpolation.NEAREST)
        return filled(sampling.sample(picture, u, v, interpolation, Border.EDGE), cover, fill_of(node, fill))

    return Move(None, (height, width), displace, fill, offsets.data)


@means(paste_p)
def _paste(
    node: Node, sample: Sample, x: Value, patch: Value, top: Value, left: Value, mask: Value | None = None
) -> Value:
    (height, width), (rows, columns) = frame_of(x).size, frame_of(patch).size
    down, across = arange(height) - whole(np.rint(top.data)), arange(width) - whole(np.rint(left.data))

    def shifted(values: np.ndarray) -> np.ndarray:
        return take(take(values, down.clip(0, rows - 1), 0), across.clip(0, columns - 1), 1)

    lands = ((down >= 0) & (down < rows))[:, None] & (across >= 0) & (across < columns)
    lands = lands if mask is None else lands & (shifted(mask.data) != 0)

    def paste(canvas: Picture, other: Picture) -> Picture:
        return np.where(lands[..., None], shifted(other), canvas)

    return Value(each_picture(node.type, paste, x.data, patch.data), x.frame, x.state)
