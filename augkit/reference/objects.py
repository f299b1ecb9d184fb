"""Which objects stay, and boxes that are fitted to their masks."""

import numpy as np

from augkit import fields
from augkit.errors import DataError
from augkit.fields.boxes import tight_corners
from augkit.graph.nodes import Node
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
    return Value(np.flatnonzero(field.keeps(corners, shares, has_frame, node.attrs["at_output"])))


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
    if not any(outline.turned for outline in boxes.state) or len(boxes.data) != len(shapes.data):
        return boxes
    if node.args[1].type.is_pixels:
        bounds, had_shape = tight_corners(shapes.data), shapes.state
    else:
        points = [np.concatenate(rings or [np.zeros((1, 2))]) for rings in shapes.state.xy]
        bounds, had_shape = np.array([[*xy.min(0), *xy.max(0)] for xy in points]), shapes.state.shown
    frame = frame_of(boxes)
    scale = np.tile(frame.extent / frame_of(shapes).extent, 2)
    fitted = [
        Outline.of_corners(tight * scale if outline.turned and had else outline.corners, frame, outline.share)
        for outline, tight, had in zip(boxes.state, bounds, had_shape, strict=True)
    ]
    return read(fitted, node.type.field, frame, node.type.dtype)
