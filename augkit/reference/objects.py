"""Which objects stay, and boxes that are fitted to their masks."""

from dataclasses import replace

import numpy as np

from augkit import fields
from augkit.errors import DataError
from augkit.fields.boxes import WHOLE, clear_share, fit_windows, tight_corners
from augkit.fields.rings import ring_corners
from augkit.graph.nodes import Node
from augkit.ops.holes import cover_boxes_p
from augkit.ops.objects import fit_boxes_p, take_objects_p, visible_p
from augkit.reference.frames import frame_of, read
from augkit.reference.outlines import Outline
from augkit.reference.values import Sample, Value, means


@means(visible_p)
def _visible(node: Node, sample: Sample, x: Value) -> Value:
    field = node.args[0].type.field
    assert isinstance(field, fields.Points)
    if not isinstance(field, fields.Boxes):
        return Value(np.flatnonzero(field.stays(x.state)))
    corners = np.reshape([outline.corners for outline in x.state], (-1, 4))
    shares, has_frame = (
        np.array([outline.share for outline in x.state]),
        all(frame_of(x).size),
    )
    clear = np.array([outline.clear for outline in x.state])
    return Value(np.flatnonzero(field.keeps(corners, shares, has_frame, node.attrs["at_output"], clear)))


@means(take_objects_p)
def _take(node: Node, sample: Sample, x: Value, rows: Value, count: Value) -> Value:
    if len(x.data) != count.data:
        raise DataError(
            f"it has {len(x.data)} rows, but there are {count.data} objects.", field=node.attrs["name"]
        )
    if np.array_equal(rows.data, range(count.data)):
        return x
    field = node.type.field
    if not isinstance(field, fields.Points):
        return Value(x.data[rows.data], x.frame, None if x.state is None else x.state[rows.data])
    state = (
        [x.state[row] for row in rows.data] if isinstance(field, fields.Boxes) else x.state.take(rows.data)
    )
    return read(state, field, frame_of(x), node.type.dtype)


@means(fit_boxes_p)
def _fit(node: Node, sample: Sample, boxes: Value, shapes: Value) -> Value:
    """An object that never had a shape keeps its box. One whose shape has left the frame is gone."""
    assert isinstance(node.type.field, fields.Boxes)
    fits_cut, frame = node.attrs.get("cut", False), frame_of(boxes)
    loose = [outline.turned or (fits_cut and outline.share < WHOLE) for outline in boxes.state]
    if not any(loose) or len(boxes.data) != len(shapes.data):
        return boxes
    sizes = np.tile(frame_of(shapes).extent, 2)
    scale, fitted = np.tile(frame.extent, 2) / sizes, []
    for row, outline in enumerate(boxes.state):
        if not node.args[1].type.is_pixels:
            tight, had_shape = ring_corners(shapes.state.xy[row]), shapes.state.shown[row]
        else:
            window = sizes * [0, 0, 1, 1] if outline.turned else fit_windows(outline.corners / scale, sizes)
            tight, had_shape = _bounds_within(shapes.data[row], window), shapes.state[row]
        corners = tight * scale if loose[row] and had_shape else outline.corners
        fitted.append(Outline.of_corners(corners, frame, outline.share, outline.clear))
    return read(fitted, node.type.field, frame, node.type.dtype)


def _bounds_within(mask: np.ndarray, window: np.ndarray) -> np.ndarray:
    rows, columns = np.arange(mask.shape[0])[:, None], np.arange(mask.shape[1])
    inside = (columns >= window[0]) & (rows >= window[1]) & (columns < window[2]) & (rows < window[3])
    return tight_corners(((mask != 0) & inside)[None])[0]


@means(cover_boxes_p)
def _cover(node: Node, sample: Sample, boxes: Value, hidden: Value) -> Value:
    assert isinstance(node.type.field, fields.Boxes)
    frame = frame_of(boxes)
    scale = np.tile(np.array(hidden.data.shape[::-1]) / frame.extent, 2)
    clear = clear_share(
        np.reshape([outline.corners for outline in boxes.state], (-1, 4)) * scale, hidden.data
    )
    covered = [replace(one, clear=one.clear * share) for one, share in zip(boxes.state, clear, strict=True)]
    return read(covered, node.type.field, frame, node.type.dtype)
