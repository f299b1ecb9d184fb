"""The primitives that move things. Each says where points go, and what becomes of one picture."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from augkit import fields
from augkit.errors import DataError
from augkit.graph.nodes import Node
from augkit.graph.types import PEAKS, Type
from augkit.ops.geometry import crop_p, displace_p, flip_p, pad_p, paste_p, resize_p, transpose_p, warp_p
from augkit.ops.moving import interpolation_of
from augkit.plan.tables import PREFILTER_ABOVE, Border, Interpolation
from augkit.reference import sampling
from augkit.reference.frames import frame_of, read
from augkit.reference.outlines import PointMove
from augkit.reference.sampling import keeps_axes
from augkit.reference.values import Sample, Value, channels_last, in_layout, means, stored

Size = tuple[int, int]
Picture = np.ndarray  # height × width × channels

NUDGE = 1e-6  # a nearest sample that falls between two pixels takes the later one
SNAP = 1e-9  # the cosine of 90° is not quite 0, but a quarter turn must move whole pixels


def _moved(
    node: Node,
    x: Value,
    matrix: ArrayLike | None,
    size: Size,
    picture: Callable[[Picture], Picture],
    offsets: np.ndarray | None = None,
) -> Value:
    kind, matrix = node.type, None if matrix is None else np.array(matrix, np.float64)
    if matrix is not None and size == frame_of(x).size and np.array_equal(matrix, np.eye(3)):
        return x
    frame = frame_of(x).moved(matrix, size)
    move = PointMove(frame.extent, matrix, offsets)
    if isinstance(kind.field, fields.Boxes):
        return read([outline.moved(move) for outline in x.state], kind.field, frame, kind.dtype)
    if isinstance(kind.field, fields.Points):
        return read(kind.field.follow(x.state, move), kind.field, frame, kind.dtype)
    return Value(_each_picture(kind, size, picture, x.data), frame, x.state)


def _each_picture(kind: Type, size: Size, picture: Callable[..., Picture], *arrays: np.ndarray) -> np.ndarray:
    def one(*planes: np.ndarray) -> np.ndarray:
        return in_layout(stored(picture(*(channels_last(plane, kind) for plane in planes)), kind.dtype), kind)

    if not kind.has_planes:
        return one(*arrays)
    return np.array(list(map(one, *arrays)), kind.dtype).reshape(len(arrays[0]), *size, *arrays[0].shape[3:])


def _fill(node: Node, given: Sequence[Value]) -> np.ndarray:
    if not node.type.is_image:
        return np.array([node.type.padding], node.type.dtype)
    values = np.array([value.data for value in given] or [0], np.float64)
    return stored(np.rint(values) if node.type.dtype in PEAKS else values, node.type.dtype)


def _interpolation(node: Node) -> Interpolation:
    return Interpolation[interpolation_of(node).upper()]


def _filled(values: Picture, cover: np.ndarray, fill: np.ndarray) -> Picture:
    """Whole pixels stay exact, whatever their dtype."""
    if np.isin(cover, (0, 1)).all():
        return np.where(cover == 1, values, fill)
    return fill + (values - fill.astype(np.float64)) * cover


@means(flip_p)
def _flip(node: Node, sample: Sample, x: Value, horizontal: Value, vertical: Value) -> Value:
    height, width = size = frame_of(x).size
    across, down = (-1 if mirror.data else 1 for mirror in (horizontal, vertical))
    matrix = [[across, 0, width if across < 0 else 0], [0, down, height if down < 0 else 0], [0, 0, 1]]
    return _moved(node, x, matrix, size, lambda picture: picture[::down, ::across])


@means(transpose_p)
def _transpose(node: Node, sample: Sample, x: Value) -> Value:
    return _moved(
        node, x, np.eye(3)[[1, 0, 2]], frame_of(x).size[::-1], lambda picture: picture.swapaxes(0, 1)
    )


@means(crop_p)
def _crop(node: Node, sample: Sample, x: Value, *numbers: Value) -> Value:
    top, left, height, width = (int(number.data) for number in numbers)
    if min(top, left) < 0 or top + height > frame_of(x).size[0] or left + width > frame_of(x).size[1]:
        raise DataError("the crop does not lie in the frame.")
    matrix = [[1, 0, -left], [0, 1, -top], [0, 0, 1]]
    return _moved(node, x, matrix, (height, width), lambda picture: picture[top:, left:][:height, :width])


@means(pad_p)
def _pad(node: Node, sample: Sample, x: Value, *numbers: Value) -> Value:
    (top, bottom, left, right), (height, width) = (int(n.data) for n in numbers[:4]), frame_of(x).size
    sides, border = [(top, bottom), (left, right), (0, 0)], node.attrs["border"]

    def pad(picture: Picture) -> Picture:
        padded = np.pad(picture, sides, border)
        if border != "constant":
            return padded
        return _filled(padded, np.pad(np.ones((height, width, 1)), sides), _fill(node, numbers[4:]))

    return _moved(
        node, x, [[1, 0, left], [0, 1, top], [0, 0, 1]], (top + height + bottom, left + width + right), pad
    )


@means(resize_p)
def _resize(node: Node, sample: Sample, x: Value, height: Value, width: Value) -> Value:
    size = int(height.data), int(width.data)
    matrix = np.diag([*np.array(size[::-1]) / frame_of(x).extent, 1])
    return _moved(
        node, x, matrix, size, lambda picture: _sampled(node, picture, _back(node, matrix), size, None)
    )


@means(warp_p)
def _warp(node: Node, sample: Sample, x: Value, height: Value, width: Value, *rest: Value) -> Value:
    size, matrix = (int(height.data), int(width.data)), np.reshape([entry.data for entry in rest[:9]], (3, 3))
    matrix = matrix / matrix[2, 2]
    matrix = np.where(abs(matrix - np.rint(matrix)) < SNAP, np.rint(matrix), matrix)
    return _moved(node, x, matrix, size, lambda picture: _warped(node, picture, matrix, size, rest[9:]))


def _back(node: Node, matrix: np.ndarray) -> np.ndarray:
    """From the target's coordinates to the source's."""
    nudge = NUDGE if _interpolation(node) == Interpolation.NEAREST else 0
    return np.array([[1, 0, nudge], [0, 1, nudge], [0, 0, 1]]) @ np.linalg.inv(matrix)


def _warped(node: Node, picture: Picture, matrix: np.ndarray, size: Size, fill: Sequence[Value]) -> Picture:
    back, is_nearest = _back(node, matrix), _interpolation(node) == Interpolation.NEAREST
    cover = sampling.cover(_frame_edges(back, picture, size), *size, hard=is_nearest)
    border, looks_outside = node.attrs.get("border", "constant"), cover.min() < 1 - 1e-4
    if border != "constant" and looks_outside:
        return _sampled(node, picture, back, size, Border[border.upper()])
    values = _sampled(node, picture, back, size, None)
    return _filled(values, cover, _fill(node, fill)) if looks_outside else values


def _frame_edges(back: np.ndarray, picture: Picture, size: Size) -> list[np.ndarray]:
    """The source's sides in the target. Each blends over a pixel of whichever frame has wider ones."""
    (x, y, w), (height, width) = back, picture.shape[:2]
    depth = abs(w @ [size[1] / 2, size[0] / 2, 1])
    return [edge / max(depth, np.hypot(*edge[:2])) for edge in (x, width * w - x, y, height * w - y)]


def _sampled(node: Node, picture: Picture, back: np.ndarray, size: Size, border: Border | None) -> Picture:
    """A warp that keeps the axes is a resize. Any other that shrinks much is antialiased by one first."""
    (x, y), interpolation = sampling.project(back, *size), _interpolation(node)
    if interpolation == Interpolation.NEAREST:
        return sampling.sample(picture, x, y, interpolation, border or Border.EDGE)
    antialias = node.attrs["antialias"] or interpolation == Interpolation.AREA
    stretch = np.maximum(_strides(back, size), 1) if antialias else np.ones(2)
    if keeps_axes(back) and border is None:
        return sampling.resized(picture, x[0], y[:, 0], stretch, interpolation)
    if stretch.max() > PREFILTER_ABOVE:
        extent = np.array(picture.shape[1::-1])
        counts = np.maximum(np.floor(extent / stretch + 0.5), 1)
        stretch = extent / counts
        columns, rows = ((np.arange(count) + 0.5) * step for count, step in zip(counts, stretch, strict=True))
        picture = stored(sampling.resized(picture, columns, rows, stretch, interpolation), picture.dtype.name)
        x, y = x / stretch[0], y / stretch[1]
    return sampling.sample(picture, x, y, interpolation, border or Border.EDGE)


def _strides(back: np.ndarray, size: Size) -> np.ndarray:
    """How far the source's x and y can move for a step of one pixel, in the middle of the target."""
    middle = back @ [size[1] / 2, size[0] / 2, 1]
    jacobian = (back[:2, :2] - np.outer(middle[:2] / middle[2], back[2, :2])) / middle[2]
    return np.hypot(*jacobian.T)


@means(displace_p)
def _displace(node: Node, sample: Sample, x: Value, offsets: Value, *fill: Value) -> Value:
    frame, border = frame_of(x), node.attrs["border"]

    def displace(picture: Picture) -> Picture:
        centres, interpolation = np.stack(sampling.centres(*frame.size), -1), _interpolation(node)
        u, v = np.moveaxis(centres + sampling.offsets_at(offsets.data, centres / frame.extent), -1, 0)
        if border != "constant":
            return sampling.sample(picture, u, v, interpolation, Border[border.upper()])
        distances = np.array([u, frame.size[1] - u, v, frame.size[0] - v])
        cover = sampling.cover_at(distances, hard=interpolation == Interpolation.NEAREST)
        return _filled(sampling.sample(picture, u, v, interpolation, Border.EDGE), cover, _fill(node, fill))

    return _moved(node, x, None, frame.size, displace, offsets.data)


@means(paste_p)
def _paste(
    node: Node, sample: Sample, x: Value, patch: Value, top: Value, left: Value, mask: Value | None = None
) -> Value:
    size = frame_of(x).size
    rows, columns = np.nonzero(np.ones(frame_of(patch).size) if mask is None else mask.data)
    to_rows, to_columns = rows + round(top.data), columns + round(left.data)
    lands = (to_rows >= 0) & (to_rows < size[0]) & (to_columns >= 0) & (to_columns < size[1])

    def paste(canvas: Picture, other: Picture) -> Picture:
        canvas = canvas.copy()
        canvas[to_rows[lands], to_columns[lands]] = other[rows[lands], columns[lands]]
        return canvas

    return Value(_each_picture(node.type, size, paste, x.data, patch.data), x.frame, x.state)
