"""Boxes of a whole batch: from users' numbers to outlines, and back."""

from typing import Any

import numpy as np

from augkit.engine.geometry.outlines import OUTLINE, trace_outlines
from augkit.engine.planning.workspace import Workspace
from augkit.errors import DataError
from augkit.fields import Boxes
from augkit.fields.box_formats import from_corners, to_corners
from augkit.graph.types import Type
from augkit.native.memory import address_of

MOST_NORMALIZED = 1.5  # a sloppy box may stick out, but not by half the image


def in_dtype(coordinates: np.ndarray, dtype: str) -> np.ndarray:
    if np.dtype(dtype).kind == "f":
        return coordinates.astype(dtype)
    return np.clip(np.rint(coordinates), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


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
    for wrong, reason in _mistakes(numbers, corners, sizes, owners, field, given):
        if wrong.any():
            box = int(np.argmax(wrong))
            raise DataError(f"the box {numbers[box].tolist()} {reason}.", position=int(owners[box]))
    outlines = blank_outlines(len(numbers))
    outlines["bounds"][1:], outlines["share"] = corners * sizes if field.normalized else corners, 1.0
    trace(workspace, ids, outlines, starting=True)


def _mistakes(numbers: Any, corners: Any, sizes: Any, owners: Any, field: Boxes, given: bool) -> Any:
    yield ~np.isfinite(numbers).all(1), "is not finite. Remove it, with its label"
    if not given:
        return
    extent = corners[:, 2:] - corners[:, :2]
    yield (
        (extent < 0).any(1),
        f"ends before it starts. If it is not {field.format}, declare ak.Boxes(format=...)",
    )
    if field.normalized:
        yield (
            (numbers > MOST_NORMALIZED).any(1),
            "is declared as normalized, but it is in pixels. Use normalized=False",
        )
    elif field.min_size and (tiny := (numbers <= 1).all(1)).any():
        # One speck in a corner is possible. A sample of nothing else has been normalized.
        fractional = (numbers % 1 != 0).any(1) & (extent > 0).all(1) & (sizes > 2).all(1)
        wrong = fractional & ~np.isin(owners, owners[~tiny])
        yield wrong, "is declared as pixels, but it looks normalized. Declare ak.Boxes(normalized=True)"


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
