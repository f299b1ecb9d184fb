"""Where values lie."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import DataError
from augkit.fields.boxes import from_corners, to_corners
from augkit.fields.points import in_dtype
from augkit.graph.builtins.arrays import declare_p
from augkit.graph.nodes import Node
from augkit.graph.types import Type
from augkit.ops.frames import after_move_p, aligned_p, frame_p, transform_p
from augkit.reference.outlines import Outlines
from augkit.reference.portable import array, is_known
from augkit.reference.values import Frame, Sample, Value, means


def placed(data: Any, kind: Type, frame: Frame | None = None) -> Value:
    """New data as a value of this type, in the given frame. Pixels of another size have moved in some way."""
    if kind.is_scalar:
        number = np.asarray(data).astype(kind.dtype).item() if is_known(data) else data.astype(kind.dtype)
        return Value(number if is_known(data) else number.astype(kind.as_number.dtype))
    if not kind.shape:
        return Value(data)
    data = np.asarray(data, kind.dtype) if is_known(data) else data.astype(kind.dtype).sized(kind.shape)
    if isinstance(kind.field, fields.Points):
        return located(data, kind.field, frame or Frame.of_source(0, 0))
    if kind.is_stack or data.ndim < 2 or not (kind.is_pixels or frame):
        return Value(data)
    height, width = data.shape[kind.height_axis :][:2]
    frame = frame or Frame.of_source(height, width)
    is_resized = (frame.size[0] != height) | (frame.size[1] != width)
    frame = replace(frame, size=(height, width)).bent(np.where(is_resized, np.nan, 0.0))
    return Value(data, frame, data.any(axis=(1, 2)) if isinstance(kind.field, fields.Masks) else None)


def located(data: np.ndarray, field: fields.Points, frame: Frame) -> Value:
    if not isinstance(field, fields.Boxes):
        return read(field.locate(data, frame.extent), field, frame, data.dtype.name)
    corners = to_corners(data.astype(np.float64), field.format) * _unit(field, frame)
    return read(Outlines.of_corners(corners, frame), field, frame, data.dtype.name)


def read(state: Any, field: fields.Points, frame: Frame, dtype: str) -> Value:
    """The value of points whose state is `Outlines`, for boxes, or else a `Located`."""
    if not isinstance(field, fields.Boxes):
        return Value(field.read(state, frame.extent, dtype), frame, state)
    corners = state.corners / _unit(field, frame)
    return Value(in_dtype(from_corners(corners, field.format), dtype), frame, state)


def _unit(field: fields.Boxes, frame: Frame) -> np.ndarray | int:
    return np.tile(np.maximum(frame.extent, 1), 2) if field.normalized else 1


def computed(node: Node, data: Any, values: Sequence[Value]) -> Value:
    """A result lies in the frame of the first spatial argument, or else of the first that has one."""
    pairs = sorted(zip(node.args, values, strict=True), key=lambda pair: not pair[0].type.is_spatial)
    frames = [value.frame for _, value in pairs if value.frame]
    return placed(data, node.type, frames[0] if frames else None)


def frame_of(value: Value) -> Frame:
    assert value.frame, "the type rule has made sure that the value is spatial"
    return value.frame


@means(declare_p)
def _declare(node: Node, sample: Sample, x: Value, *frame: Value) -> Value:
    if len(frame) == 2 and node.type.is_points:
        return placed(x.data, node.type, Frame.of_source(frame[0].data, frame[1].data))
    return placed(x.data, node.type, frame[0].frame if len(frame) == 1 else x.frame)


@means(frame_p)
def _size(node: Node, sample: Sample, x: Value) -> Value:
    return Value(frame_of(x).size[node.attrs["axis"]])


@means(aligned_p)
def _aligned(node: Node, sample: Sample, x: Value, *images: Value) -> Value:
    """Frames that have moved in an unknown way are compared by their sizes alone."""
    ours = frame_of(x)
    fits = ours.size[0] == 0
    for theirs in map(frame_of, images):
        has_size = (ours.size[0] == theirs.size[0]) & (ours.size[1] == theirs.size[1])
        distance = abs(_pose(ours) - _pose(theirs)).max() + abs(ours.bend - theirs.bend)
        fits = fits | ((has_size | node.args[0].type.normalized) & np.logical_not(distance > 1e-6))
    if not fits:
        raise DataError("it does not lie on the image.", field=node.attrs["names"][0])
    return Value(True)


def _pose(frame: Frame) -> np.ndarray:
    """The matrix between frames that are both scaled to the unit square."""
    source, target = (array([width, height, 1]) for height, width in (frame.source, frame.size))
    return frame.matrix / frame.matrix[2, 2] * source / target[:, None]


def _matrix(frame: Frame) -> np.ndarray:
    if frame.bend != 0:
        raise DataError("no matrix tells how this image moved.")
    return frame.matrix / frame.matrix[2, 2]


@means(transform_p)
def _transform(node: Node, sample: Sample, x: Value) -> Value:
    frame = frame_of(x)
    return Value(np.concatenate([_matrix(frame).reshape(-1), array([*frame.source, *frame.size])]))


@means(after_move_p)
def _after_move(node: Node, sample: Sample, moved: Value, before: Value) -> Value:
    assert isinstance(node.type.field, fields.Grid)
    felt = node.type.field.felt_pose
    step = felt(_matrix(frame_of(moved))) @ np.linalg.inv(felt(_matrix(frame_of(before))))
    if (abs(step[2, :2] / step[2, 2]) > 1e-12).any():
        raise DataError(f"{type(node.type.field).__name__} cannot follow a perspective")
    return placed(node.type.field.after_move(moved.data, step[:2, :2] / step[2, 2]), node.type, moved.frame)
