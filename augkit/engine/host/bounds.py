"""The bounds of objects' masks, which need not have been made yet."""

import numpy as np
from numba import int64, void

from augkit.backends.interface import Device
from augkit.engine.fusing.fuser import Fused, Target, fuse_plan
from augkit.engine.planning.workspace import Workspace
from augkit.engine.running.render import run_plan
from augkit.graph.types import Type
from augkit.native.jit import compiled
from augkit.native.memory import Address, address_of, pointer
from augkit.native.vectors import everywhere, load
from augkit.plan.tables import Plan

_RUN = 32
_SIDES = ("left", "top", "right", "bottom")


def mask_bounds(
    workspace: Workspace, kind: Type, ids: np.ndarray, chosen: np.ndarray, windows: np.ndarray
) -> np.ndarray:
    """Left, top, right and bottom of what some masks hold in their windows. An empty one's are all 0.

    `chosen` are rows among the planes of all these links. Only their windows are rendered.
    """
    if workspace.backend.device is None and workspace.links["address"][ids].all():
        strides, origins = _places(workspace, kind, ids, chosen)
    else:
        _memory, strides, origins = _rendered(workspace, kind, ids, chosen, windows)
    return _scanned(origins, strides, windows, np.dtype(kind.dtype).itemsize, workspace.backend.device)


def tight_bounds(masks: np.ndarray) -> np.ndarray:
    """The same, for N × height × width in the host's memory."""
    masks, (count, height, width) = np.ascontiguousarray(masks), masks.shape
    stride = width * masks.itemsize
    origins = address_of(masks) + np.arange(count) * height * stride
    return _scanned(
        origins, np.full(count, stride), np.tile([0, 0, width, height], (count, 1)), masks.itemsize
    )


def _places(
    workspace: Workspace, kind: Type, ids: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The row strides of stored masks, and the addresses of their first pixels."""
    counts = workspace.counts[ids]
    owners = np.repeat(np.arange(len(ids)), counts)[chosen]
    links, planes = ids[owners], chosen - (np.cumsum(counts) - counts)[owners]
    strides = workspace.widths[links] * np.dtype(kind.dtype).itemsize
    return strides, workspace.links["address"][links] + planes * workspace.heights[links] * strides


def _rendered(
    workspace: Workspace, kind: Type, ids: np.ndarray, chosen: np.ndarray, windows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The windows, packed in the backend's memory; and the row strides and origins that they would have."""
    nowhere, item = np.zeros(len(ids), np.int64), np.dtype(kind.dtype).itemsize
    whole, decodes = fuse_plan(workspace, [Target(ids, address_of(nowhere))])
    plan = Plan(whole.jobs[chosen], whole.passes, whole.ops, whole.buffers, whole.numbers)
    last = plan.jobs["first_pass"] + plan.jobs["pass_count"] - 1
    outputs = plan.passes["target"][last]
    # Earlier passes may write to the output too, as for a paste, so a job of several is made whole.
    is_single, parts = plan.jobs["pass_count"] == 1, windows.copy()
    for axis, side in enumerate(_SIDES):
        parts[:, axis] = np.where(is_single, windows[:, axis], plan.buffers["needed"][side][outputs])
        plan.passes["region"][side][last[is_single]] = parts[is_single, axis]
        plan.buffers["needed"][side][outputs] = parts[:, axis]
    strides = (parts[:, 2] - parts[:, 0]) * item
    sizes = strides * (parts[:, 3] - parts[:, 1])
    offsets = np.cumsum(sizes) - sizes - parts[:, 1] * strides - parts[:, 0] * item
    # Sizes that repeat let the pool use its blocks again.
    pixels, address = workspace.backend.empty((1 << int(sizes.sum()).bit_length(),), np.dtype(np.uint8))
    plan.buffers["address"][outputs], plan.buffers["row_stride"][outputs] = address + offsets, strides
    run_plan(workspace, Fused(plan, decodes))
    return pixels, strides, address + offsets


def _scanned(
    origins: np.ndarray, strides: np.ndarray, windows: np.ndarray, item: int, device: Device | None = None
) -> np.ndarray:
    table = np.column_stack([windows * [item, 1, item, 1], origins, strides]).astype(np.int64, order="C")
    if device:
        device.shrink_windows(table)
    else:
        shrink_windows.call(address_of(table), len(table))
    table[:, 2] += item - 1
    return (table[:, :4] // [item, 1, item, 1]).astype(np.float64)


@compiled(void(int64, int64))
def shrink_windows(table_at: Address, count: int) -> None:
    """Each row of the table is a window in bytes, an origin and a row stride. It shrinks to what is not 0."""
    for k in range(count):
        entry = pointer(table_at + 48 * k, np.int64)
        start, stop = entry[0], entry[2]
        left, top, right, bottom = stop, 0, start, 0
        for y in range(entry[1], entry[3]):
            row, x = pointer(entry[4] + y * entry[5], np.uint8), start
            while x + _RUN <= stop and everywhere(load(row, x, _RUN) == 0):
                x += _RUN
            while x < stop and row[x] == 0:
                x += 1
            if x == stop:
                continue
            if bottom == 0:
                top = y
            left, bottom, end = min(left, x), y + 1, stop
            while end - _RUN >= right and everywhere(load(row, end - _RUN, _RUN) == 0):
                end -= _RUN
            while end > right and row[end - 1] == 0:
                end -= 1
            right = end
        entry[0], entry[1], entry[2], entry[3] = left if bottom else 0, top, right if bottom else 0, bottom
