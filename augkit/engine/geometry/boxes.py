"""Boxes of a whole batch: from users' numbers to outlines, and back."""

import itertools

import numpy as np

from augkit.engine.geometry.outlines import OUTLINE, trace_outlines
from augkit.engine.planning.workspace import Workspace
from augkit.errors import DataError
from augkit.fields import Boxes
from augkit.fields.boxes import from_corners, to_corners
from augkit.fields.points import in_dtype
from augkit.graph.types import Type
from augkit.native.memory import address_of


def frame_sizes(workspace: Workspace, ids: np.ndarray) -> np.ndarray:
    """Width, height, width and height for each box. Without a frame they are 1."""
    sizes = np.stack([workspace.widths[ids], workspace.heights[ids]] * 2, -1)
    return np.repeat(np.maximum(sizes, 1), workspace.counts[ids], axis=0)


def start_boxes(
    workspace: Workspace, ids: np.ndarray, field: Boxes, boxes: list[np.ndarray], *, given: bool
) -> None:
    """Give these links outlines. Boxes that were `given` by the user are checked for likely mistakes."""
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
