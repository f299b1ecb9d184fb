"""Which objects stay, and boxes that are fitted to their masks."""

import numpy as np

from augkit import fields
from augkit.backends.memory import to_host
from augkit.engine.geometry import boxes
from augkit.engine.geometry.points import locate
from augkit.engine.host.bounds import mask_bounds
from augkit.engine.host.call import HostCall
from augkit.engine.planning.workspace import Rows, Workspace
from augkit.engine.running.render import store_pixels
from augkit.engine.running.values import write
from augkit.fields.boxes import WHOLE, clear_share, fit_windows
from augkit.fields.rings import ring_corners
from augkit.graph.types import Type
from augkit.native.memory import address_of
from augkit.plan.instructions import Op


def find_visible(call: HostCall) -> None:
    node, workspace = call.node, call.workspace
    field, ids = node.args[0].type.field, call.ids(0)
    assert isinstance(field, fields.Points)
    if isinstance(field, fields.Boxes):
        outlines = boxes.outlines_of(workspace, ids)
        has_frame = np.repeat(workspace.heights[ids] > 0, workspace.counts[ids])
        kept = field.keeps(
            outlines["bounds"], outlines["share"], has_frame, node.attrs["at_output"], outlines["clear"]
        )
        stays = boxes.split(workspace, ids, kept)
    else:
        stays = [field.stays(locate(workspace, link, field)) for link in ids.tolist()]
    write(workspace, call.index, call.rows, [part.nonzero()[0].copy() for part in stays])


def fit_to_shapes(call: HostCall) -> None:
    workspace, kind, fits_cut = call.workspace, call.node.args[1].type, call.node.attrs.get("cut", False)
    ids, shape_ids = call.ids(0), call.ids(1)
    workspace.set_registers(call.index, call.rows, ids)
    outlines, counts = boxes.outlines_of(workspace, ids), workspace.counts[ids]
    is_loose = (outlines["turned"] != 0) | (fits_cut & (outlines["share"] < WHOLE))
    is_loose &= np.repeat(counts == workspace.counts[shape_ids], counts)
    if not is_loose.any():
        return
    changes = np.bincount(np.repeat(np.arange(len(ids)), counts)[is_loose], minlength=len(ids)) > 0
    chosen = np.flatnonzero(is_loose[np.repeat(changes, counts)])
    ids, shape_ids, counts = ids[changes], shape_ids[changes], counts[changes]
    table = _copied_outlines(workspace, ids)
    fitted, owners = table[1:], np.repeat(np.arange(len(ids)), counts)[chosen]
    links, rows = shape_ids[owners].tolist(), (chosen - (np.cumsum(counts) - counts)[owners]).tolist()
    sizes = boxes.frame_sizes(workspace, shape_ids)[chosen]
    scale = boxes.frame_sizes(workspace, ids)[chosen] / sizes
    if isinstance(kind.field, fields.Points):
        rings = (locate(workspace, link, kind.field).xy[row] for link, row in zip(links, rows, strict=True))
        bounds = np.array(list(map(ring_corners, rings)))
    else:
        # The window of a turned box is the frame, so its mask is made once, and kept for the output.
        is_turned = fitted["turned"][chosen] != 0
        store_pixels(workspace, kind, shape_ids[owners[is_turned]])
        windows = fit_windows(fitted["bounds"][chosen] / scale, sizes)
        windows[is_turned] = sizes[is_turned] * [0, 0, 1, 1]
        bounds = mask_bounds(workspace, kind, shape_ids, chosen, windows)
    is_known = np.count_nonzero(bounds, axis=1) > 0
    for place in np.flatnonzero(~is_known).tolist():
        is_known[place] = had_shape(workspace, links[place], rows[place], kind)
    fitted["bounds"][chosen[is_known]] = (bounds * scale)[is_known]
    own = _own_links(call, Rows.of(call.rows.numbers[changes]), ids)
    boxes.trace(workspace, own, table, starting=True)


def cover_boxes(call: HostCall) -> None:
    workspace, ids = call.workspace, call.ids(0)
    table = _copied_outlines(workspace, ids)
    parts, sizes = (boxes.split(workspace, ids, x) for x in (table[1:], boxes.frame_sizes(workspace, ids)))
    for part, size, hidden in zip(parts, sizes, call.values(1), strict=True):
        part["clear"] *= clear_share(part["bounds"] / size * (hidden.shape[::-1] * 2), hidden)
    counts, own = workspace.counts[ids], _own_links(call, call.rows, ids)
    workspace.links["outlines"][own] = address_of(table) + table.itemsize * (1 + np.cumsum(counts) - counts)
    workspace.kept.append(table)


def _copied_outlines(workspace: Workspace, ids: np.ndarray) -> np.ndarray:
    """A table that no link refers to. Its first row is spare."""
    table = boxes.blank_outlines(workspace.counts[ids].sum())
    table[1:] = boxes.outlines_of(workspace, ids)
    return table


def _own_links(call: HostCall, rows: Rows, ids: np.ndarray) -> np.ndarray:
    """Give these samples results that lie where the links `ids` do, and that start new chains."""
    workspace = call.workspace
    own = rows.numbers * workspace.program.slots + workspace.program.slot[call.index]
    workspace.links[own] = workspace.links[ids]
    workspace.links["parent"][own] = -1
    workspace.set_registers(call.index, rows, own)
    return own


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
