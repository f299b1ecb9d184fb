"""Which objects stay, and boxes that are fitted to their masks."""

from typing import Any

import numpy as np

from augkit import fields
from augkit.backends.memory import to_host
from augkit.engine.geometry import boxes
from augkit.engine.geometry.points import locate
from augkit.engine.host.call import HostCall
from augkit.engine.planning.workspace import Rows, Workspace
from augkit.engine.running.render import store_pixels
from augkit.engine.running.values import write
from augkit.fields.boxes import tight_corners
from augkit.graph.types import Type
from augkit.plan.instructions import Op


def find_visible(call: HostCall) -> None:
    node, workspace = call.node, call.workspace
    field, ids = node.args[0].type.field, call.ids(0)
    assert isinstance(field, fields.Points)
    if isinstance(field, fields.Boxes):
        outlines = boxes.outlines_of(workspace, ids)
        has_frame = np.repeat(workspace.heights[ids] > 0, workspace.counts[ids])
        kept = field.keeps(outlines["bounds"], outlines["share"], has_frame, node.attrs["at_output"])
        stays = boxes.split(workspace, ids, kept)
    else:
        stays = [field.stays(locate(workspace, link, field)) for link in ids.tolist()]
    write(workspace, call.index, call.rows, [part.nonzero()[0].copy() for part in stays])


def fit_to_shapes(call: HostCall) -> None:
    workspace, index, rows = call.workspace, call.index, call.rows
    ids, kind = call.ids(0), call.node.args[1].type
    workspace.set_registers(index, rows, ids)
    outlines = boxes.outlines_of(workspace, ids)
    if not outlines["turned"].any():
        return
    shape_ids = call.ids(1)
    is_turned = np.array([part.any() for part in boxes.split(workspace, ids, outlines["turned"])])
    is_turned &= workspace.counts[ids] == workspace.counts[shape_ids]
    turned, ids, shape_ids = Rows.of(rows.numbers[is_turned]), ids[is_turned], shape_ids[is_turned]
    if kind.is_pixels:
        store_pixels(workspace, kind, shape_ids)
    fitted = boxes.blank_outlines(workspace.counts[ids].sum())
    fitted[1:] = boxes.outlines_of(workspace, ids)
    for link, shape, part in zip(
        ids.tolist(), shape_ids.tolist(), boxes.split(workspace, ids, fitted[1:]), strict=True
    ):
        scale = [
            workspace.widths[link] / workspace.widths[shape],
            workspace.heights[link] / workspace.heights[shape],
        ] * 2
        if isinstance(kind.field, fields.Points):
            shapes_now = locate(workspace, shape, kind.field).xy
        else:
            shapes_now = to_host(workspace.values[shape])
        for row in np.flatnonzero(part["turned"]).tolist():
            if (bounds := _bounds(shapes_now[row], kind)) is not None:
                part["bounds"][row] = np.multiply(bounds, scale)
            elif had_shape(workspace, shape, row, kind):
                part["bounds"][row] = 0
    own = turned.numbers * workspace.program.slots + workspace.program.slot[index]
    workspace.links[own] = workspace.links[ids]
    workspace.links["parent"][own] = -1
    workspace.set_registers(index, turned, own)
    boxes.trace(workspace, own, fitted, starting=True)


def _bounds(shape: Any, kind: Type) -> list[float] | None:
    """Of a mask, or of a list of rings."""
    if not kind.is_pixels:
        return [*np.concatenate(shape).min(0), *np.concatenate(shape).max(0)] if shape else None
    (corners,) = tight_corners(shape[None])
    return corners.tolist() if corners.any() else None


def had_shape(workspace: Workspace, link: int, row: int, kind: Type) -> bool:
    """An object that never had a mask keeps its box. One whose mask has left the frame is gone."""
    if isinstance(kind.field, fields.Points):
        return bool(locate(workspace, link, kind.field).shown[row])
    while (parent := workspace.links["parent"][link]) >= 0:
        if workspace.op_of(link) == Op.TAKE:
            row = workspace.values[workspace.operand(link, 1)][row]
        link = int(parent)
    if link in workspace.states:  # eager mode has stored the masks, and remembers
        return workspace.states[link][row]
    return bool(to_host(workspace.values[link][row]).any())
