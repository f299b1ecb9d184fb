"""Which objects stay, and boxes that are fitted to their masks."""

import numpy as np

from augkit import fields
from augkit.errors import DataError
from augkit.fields.boxes import SLACK, WHOLE, fit_windows
from augkit.fields.rings import ring_corners
from augkit.graph.nodes import Node
from augkit.ops.holes import HOLE_SIZE, cover_boxes_p, hole_mask_p
from augkit.ops.objects import fit_boxes_p, take_objects_p, visible_p
from augkit.reference.arrays import tight_corners
from augkit.reference.frames import frame_of, placed, read
from augkit.reference.kernels.overlays import within
from augkit.reference.outlines import Outlines
from augkit.reference.portable import arange, array, full, surely, take
from augkit.reference.values import Sample, Value, means


@means(visible_p)
def _visible(node: Node, sample: Sample, x: Value) -> Value:
    field = node.args[0].type.field
    assert isinstance(field, fields.Points)
    if not isinstance(field, fields.Boxes):
        return Value(np.flatnonzero(field.stays(x.state)))
    has_frame, at_output = frame_of(x).size[0] > 0, node.attrs["at_output"]
    return Value(
        np.flatnonzero(field.keeps(x.state.corners, x.state.share, has_frame, at_output, x.state.clear))
    )


@means(take_objects_p)
def _take(node: Node, sample: Sample, x: Value, rows: Value, count: Value) -> Value:
    present, field = x.data.shape[0], node.type.field
    if present != count.data:
        raise DataError(
            f"it has {present} rows, but there are {count.data} objects.", field=node.attrs["name"]
        )
    keeps_all = (rows.data.shape[0] == present) & (rows.data == arange(rows.data.shape[0])).all()
    # A rotated box that is read again gets its angle anew, so there this is more than a shortcut.
    if keeps_all if isinstance(field, fields.RotatedBoxes) else surely(keeps_all):
        return x
    if isinstance(field, fields.Points):
        return read(x.state.take(rows.data), field, frame_of(x), node.type.dtype)
    return Value(
        take(x.data, rows.data, 0), x.frame, None if x.state is None else take(x.state, rows.data, 0)
    )


@means(fit_boxes_p)
def _fit(node: Node, sample: Sample, boxes: Value, shapes: Value) -> Value:
    """An object that never had a shape keeps its box. One whose shape has left the frame is gone."""
    assert isinstance(node.type.field, fields.Boxes)
    outlines, frame = boxes.state, frame_of(boxes)
    loose = outlines.turned | (node.attrs.get("cut", False) & (outlines.share < WHOLE))
    if not loose.any() & (boxes.data.shape[0] == shapes.data.shape[0]):
        return boxes
    sizes = np.tile(frame_of(shapes).extent, 2)
    scale = np.tile(frame.extent, 2) / sizes
    if node.args[1].type.is_pixels:
        windows = np.where(
            outlines.turned, sizes * [0, 0, 1, 1], fit_windows(outlines.corners / scale, sizes)
        )
        tight, had_shape = _corners_within(shapes.data, windows), shapes.state
    else:
        tight, had_shape = np.array([ring_corners(rings) for rings in shapes.state.xy]), shapes.state.shown
    corners = np.where((loose & had_shape)[:, None], tight * scale, outlines.corners)
    fitted = Outlines.of_corners(corners, frame)._replace(share=outlines.share, clear=outlines.clear)
    return read(fitted, node.type.field, frame, node.type.dtype)


def _corners_within(masks: np.ndarray, windows: np.ndarray) -> np.ndarray:
    columns, rows = (
        (arange(size) >= windows[:, axis, None]) & (arange(size) < windows[:, axis + 2, None])
        for axis, size in enumerate(masks.shape[:0:-1])
    )
    return tight_corners((masks != 0) & rows[:, :, None] & columns[:, None])


@means(hole_mask_p)
def _holes(node: Node, sample: Sample, height: Value, width: Value, *numbers: Value) -> Value:
    hidden = full((height.data, width.data), False)
    for first in range(0, len(numbers), HOLE_SIZE):
        top, left, rows, columns, period_y, period_x = (
            one.data for one in numbers[first : first + HOLE_SIZE]
        )
        down, across = within(height.data, top, rows, period_y), within(width.data, left, columns, period_x)
        hidden = hidden | (down[:, None] & across)
    return placed(hidden, node.type)


@means(cover_boxes_p)
def _cover(node: Node, sample: Sample, boxes: Value, hidden: Value) -> Value:
    assert isinstance(node.type.field, fields.Boxes)
    outlines, frame = boxes.state, frame_of(boxes)
    scale = np.tile(array(hidden.data.shape[::-1]) / frame.extent, 2)
    corners = outlines.corners * scale
    across, down = (  # how much of each column and of each row a box covers
        np.diff(np.clip(arange(size + 1), corners[:, axis, None], corners[:, axis + 2, None]), axis=1)
        for axis, size in enumerate(hidden.data.shape[::-1])
    )
    covered = ((down @ hidden.data.astype(np.float64)) * across).sum(1)
    clear = outlines.clear * (1 - covered / np.maximum(down.sum(1) * across.sum(1), SLACK**2))
    return read(outlines._replace(clear=clear), node.type.field, frame, node.type.dtype)
