"""Boxes of a whole batch: from users' numbers to outlines, and back."""

import itertools

import numpy as np
from numba import int64

from augkit.engine.geometry.outlines import OUTLINE, trace_outlines
from augkit.engine.geometry.views import (
    corners_at,
    form_address,
    form_at,
    form_of,
    new_view,
    start_boxes_of,
    value_at,
    view_at,
)
from augkit.engine.planning.records import link_at, machine_at
from augkit.engine.planning.workspace import Rows, Workspace
from augkit.errors import DataError
from augkit.fields import Boxes
from augkit.fields.boxes import from_corners, to_corners
from augkit.fields.points import MOST_NORMALIZED, in_dtype
from augkit.graph.types import Type
from augkit.native.jit import compiled
from augkit.native.memory import Address, address_of, pointer


def frame_sizes(workspace: Workspace, ids: np.ndarray) -> np.ndarray:
    """Width, height, width and height for each box. Without a frame they are 1."""
    sizes = np.stack([workspace.widths[ids], workspace.heights[ids]] * 2, -1)
    return np.repeat(np.maximum(sizes, 1), workspace.counts[ids], axis=0)


def start_boxes(
    workspace: Workspace, index: int, rows: Rows, boxes: list[np.ndarray], *, given: bool
) -> None:
    """Give an instruction's results outlines. Those `given` by the user are checked for likely mistakes."""
    kind, forms = workspace.program.types[index], workspace.program.forms
    if index not in forms:
        forms[index] = form_address(form) if (form := form_of(kind)) else 0
    while forms[index]:
        if _start_plain_boxes.call(workspace.address, index, rows.address, len(boxes), forms[index]):
            return
        if not workspace.arena.grow():
            break
    field, ids = kind.field, workspace.ids(index, rows)
    assert isinstance(field, Boxes)
    numbers = np.concatenate(boxes).astype(np.float64)
    corners, sizes = to_corners(numbers, field.format), frame_sizes(workspace, ids)
    owners = np.repeat(ids // workspace.program.slots, workspace.counts[ids])
    not_finite = ~np.isfinite(numbers).all(1), "is not finite. Remove it, with its label"
    for wrong, reason in itertools.chain(
        [not_finite], field.mistakes(numbers, sizes, owners) if given else ()
    ):
        if wrong.any():
            box = int(np.argmax(wrong))
            raise DataError(f"the box {numbers[box].tolist()} {reason}.", position=int(owners[box]))
    outlines = blank_outlines(len(numbers))
    outlines["bounds"][1:] = corners * sizes if field.normalized else corners
    outlines["share"] = outlines["clear"] = 1.0
    trace(workspace, ids, outlines, starting=True)


@compiled(int64(int64, int64, int64, int64, int64), bookkeeping=True)
def _start_plain_boxes(
    machine_address: Address, index: int, rows_at: Address, count: int, form_address: Address
) -> int:
    """Returns 0 if memory lacks, or if `Boxes.mistakes` might object to a box."""
    machine, form = machine_at(machine_address, 0), form_at(form_address, 0)
    for k in range(count):
        registers = pointer(
            machine.registers + 8 * pointer(rows_at, np.int64)[k] * machine.length, np.float64
        )
        link = link_at(machine.links, int(registers[index]))
        address = new_view(machine, form.element, 2, link.count, 4, 1)
        if not address:
            return 0
        view = view_at(address, 0)
        view.address = link.address
        for row in range(link.count):
            left, top, right, bottom = corners_at(view, row, form.format)
            largest = -np.inf
            for side in range(4):
                largest = max(largest, value_at(view, row, side, 0))
            if (
                right < left
                or bottom < top
                or (largest > MOST_NORMALIZED if form.normalized else largest <= 1)
            ):
                return 0
        if not start_boxes_of(machine, link, form, view):
            return 0
    return 1


def blank_outlines(count: int) -> np.ndarray:
    return np.empty(count + 1, OUTLINE)


def trace(workspace: Workspace, ids: np.ndarray, outlines: np.ndarray, *, starting: bool) -> np.ndarray:
    trace_outlines.call(workspace.address, address_of(ids), len(ids), address_of(outlines), starting)
    workspace.kept.append(outlines)
    return outlines[1:]


def outlines_of(workspace: Workspace, ids: np.ndarray) -> np.ndarray:
    """The outlines of all boxes of these links, in order."""
    return trace(workspace, ids, blank_outlines(workspace.counts[ids].sum()), starting=False)


def split(workspace: Workspace, ids: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Rows for all objects of these links, as an array for each link."""
    ends = np.cumsum(workspace.counts[ids]).tolist()
    return [rows[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def read_boxes(workspace: Workspace, ids: np.ndarray, kind: Type) -> list[np.ndarray]:
    assert isinstance(kind.field, Boxes)
    corners = outlines_of(workspace, ids)["bounds"]
    corners = corners / frame_sizes(workspace, ids) if kind.field.normalized else corners
    return split(workspace, ids, in_dtype(from_corners(corners, kind.field.format), kind.dtype))
