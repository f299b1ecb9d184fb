"""Ops that keep a sample's objects in step."""

from dataclasses import replace

from augkit import fields
from augkit.errors import TraceError
from augkit.graph.nodes import Node, primitive
from augkit.graph.rules.control import need_numbers
from augkit.graph.types import Type

ROWS = Type("int64", (None,))


@primitive("visible")
def _visible(x: Node, *, at_output: bool) -> Type:
    """The rows of the objects that are still in the frame. At the output, the field's minimums apply too."""
    if not (isinstance(x.type.field, fields.Points) and x.type.field.can_leave):
        raise TraceError(f"only boxes and polygons can leave the frame, not {x.type}")
    return ROWS


@primitive("take_objects")
def _take_objects(x: Node, rows: Node, count: Node, *, name: str | int) -> Type:
    """Those rows of `x`, which must have `count` rows. `name` is its field, for the message."""
    need_numbers(count)
    if not x.type.is_per_object or rows.type.dtype != "int64" or len(rows.type.shape) != 1:
        raise TraceError(f"rows of {x.type} cannot be taken by {rows.type}")
    if x.type.final:
        raise TraceError(f"objects cannot leave after {x.type.final}; put that step later")
    return replace(x.type, shape=(None, *x.type.shape[1:]))


@primitive("fit_boxes")
def _fit_boxes(boxes: Node, shapes: Node) -> Type:
    """Boxes that were turned or bent are made tight around their masks or polygons."""
    if not isinstance(boxes.type.field, fields.Boxes):
        raise TraceError(f"{boxes.type} is not boxes")
    if not isinstance(shapes.type.field, fields.Masks | fields.Polygons):
        raise TraceError(f"boxes cannot be fitted to {shapes.type}")
    return boxes.type
