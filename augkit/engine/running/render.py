"""Have the backend make the pixels of links."""

import math

import numpy as np

from augkit.engine.fusing.fuser import Fused, Target, fuse_plan
from augkit.engine.planning.problems import data_error
from augkit.engine.planning.workspace import Workspace
from augkit.engine.running.decoding import decode_and_run, decode_whole
from augkit.errors import FLOATS_OUT_OF_RANGE
from augkit.graph.types import Type
from augkit.native.memory import address_of


def stored_size(kind: Type, count: int, height: int, width: int) -> tuple[int, ...]:
    """The shape of one view, with its channels last."""
    plane = (height, width) if len(kind.shape) == len(kind.leading) + 2 else (height, width, kind.channels)
    return (count, *plane) if kind.has_planes else plane


def store_pixels(workspace: Workspace, kind: Type, ids: np.ndarray) -> None:
    """Make real arrays of these links. Later chains start from them."""
    addresses = workspace.links["address"]
    pending = sorted(set(ids[addresses[ids] == 0].tolist()))
    decode_whole(workspace, [link for link in pending if link in workspace.values])
    missing = np.array([link for link in pending if not addresses[link]], np.int64)
    if not len(missing):
        return
    sizes = zip(
        *(table[missing].tolist() for table in (workspace.counts, workspace.heights, workspace.widths)),
        strict=True,
    )
    shapes, dtype = [stored_size(kind, *size) for size in sizes], np.dtype(kind.dtype)
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    flat, address = workspace.backend.empty((int(ends[-1]),), dtype)
    starts = np.concatenate([[0], ends[:-1]])
    targets = address + starts * dtype.itemsize
    run_plan(workspace, fuse_plan(workspace, [Target(missing, address_of(targets))]), is_last=False)
    addresses[missing] = targets
    for link, start, end, shape in zip(missing.tolist(), starts.tolist(), ends.tolist(), shapes, strict=True):
        workspace.values[link] = flat[start:end].reshape(shape)


def run_plan(workspace: Workspace, fused: Fused, *, is_last: bool = True) -> None:
    """`is_last` unless later plans of this batch may read the same files."""
    plan = fused.plan
    if fused.decodes:
        decode_and_run(workspace, plan, fused.decodes, is_last=is_last)
    elif len(plan.jobs):
        workspace.backend.run(plan, 0, len(plan.jobs))
    if any(faults := plan.jobs["fault"].tolist()):
        link = plan.buffers["link"][plan.jobs["first_buffer"][np.flatnonzero(faults)[0]]]
        raise data_error(workspace, *workspace.maker(link), FLOATS_OUT_OF_RANGE)
