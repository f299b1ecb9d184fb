"""Holes that are painted over a picture, and what they hide of its objects."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import TraceError
from augkit.graph.builtins.control import need_numbers
from augkit.graph.lowering import Lowerer
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import Type
from augkit.ops.annotations import update, values
from augkit.ops.arguments import Array, Sample
from augkit.ops.dispatch import apply, type_of
from augkit.ops.noise import hole_numbers
from augkit.ops.samples import size

HOLE_SIZE = 6  # top, left, height, width, and the two periods


@primitive("hole_mask")
def hole_mask_p(height: Node, width: Node, *holes: Node) -> Type:
    """True where `erase` paints any of the holes."""
    need_numbers(height, width, *holes)
    if len(holes) % HOLE_SIZE:
        raise TraceError(f"each hole takes {HOLE_SIZE} numbers")
    return Type("bool", (None, None))


@hole_mask_p.computes
def _(node: Node, height: int, width: int, *holes: float) -> np.ndarray:
    hidden = np.zeros((height, width), bool)
    for first in range(0, len(holes), HOLE_SIZE):
        top, left, rows, columns, period_y, period_x = holes[first : first + HOLE_SIZE]
        hidden = hidden | (
            _band(height, top, rows, period_y)[:, None] & _band(width, left, columns, period_x)
        )
    return hidden


def hole_mask(frame: tuple[Any, Any], holes: Sequence[Mapping[str, Any]]) -> Any:
    """Booleans of the frame's size, true in the holes, which are as `cover_objects` takes them."""
    return apply(hole_mask_p, *frame, *(number for hole in holes for number in hole_numbers(**hole)))


def _band(side: int, start: float, length: float, period: float) -> np.ndarray:
    offsets, period = np.arange(side) - np.floor(start), np.floor(period)
    offsets = np.where(period > 0, offsets % np.maximum(period, 1), offsets)
    return (offsets >= 0) & (offsets < np.floor(length))


@primitive("cover_boxes")
def cover_boxes_p(boxes: Node, hidden: Node) -> Type:
    """The same boxes, which remember the share of each that the true pixels of `hidden` leave clear."""
    if not isinstance(boxes.type.field, fields.Boxes):
        raise TraceError(f"{boxes.type} is not boxes")
    if hidden.type.dtype != "bool" or len(hidden.type.shape) != 2:
        raise TraceError(f"what covers objects must be a mask of height × width, not {hidden.type}")
    return boxes.type


@cover_boxes_p.lowers
def _(program: Lowerer, node: Node) -> int:
    from augkit.engine.host.objects import cover_boxes  # numba is slow to import

    return program.python(node, cover_boxes)


def cover_objects(
    sample: Sample, *, holes: Sequence[Mapping[str, Any]] = (), mask: Array | None = None
) -> Sample:
    """Count what a step has painted over against the `min_visible` of the sample's boxes. No value changes.

    Each hole has `top`, `left`, `size` and perhaps `period`, as `erase` takes them, in pixels of the first
    image. `mask` has its size, and hides where it is not 0. Without a `min_visible` this costs nothing.
    """
    for key, boxes in list(values(sample, fields.Boxes).items())[:1]:
        kind = type_of(boxes)
        if not getattr(kind.field, "min_visible", 0) or (not holes and mask is None):
            continue
        if kind.final:
            raise TraceError(f"holes count against min_visible, so they must come before {kind.final}")
        hidden = None if mask is None else mask != 0
        if holes:
            painted = hole_mask(size(sample), holes)
            hidden = painted if hidden is None else hidden | painted
        return update(sample, {key: apply(cover_boxes_p, boxes, hidden)})
    return sample
