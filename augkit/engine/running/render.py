"""Have the backend make the pixels of links."""

import math
from itertools import accumulate, repeat

import numpy as np

from augkit.engine.fusing.fuser import Fused, Target, fuse_plan
from augkit.engine.planning.problems import data_error
from augkit.engine.planning.workspace import Workspace
from augkit.engine.running.blanks import Targets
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
    addresses, values = workspace.addresses, workspace.values
    pending = set(ids[addresses[ids] == 0].tolist())
    if files := sorted(filter(values.is_bound, pending)):
        decode_whole(workspace, files)
        pending -= {link for link in files if addresses[link]}
    if not pending:
        return
    links, dtype = sorted(pending), np.dtype(kind.dtype)
    missing = np.array(links, np.int64)
    sizes = workspace.counts[missing], workspace.heights[missing], workspace.widths[missing]
    shapes = list(map(stored_size, repeat(kind), *map(np.ndarray.tolist, sizes)))
    *starts, size = accumulate(map(math.prod, shapes), initial=0)
    flat, address = workspace.backend.empty((size,), dtype)
    targets = np.array([address + start * dtype.itemsize for start in starts], np.int64)
    run_plan(workspace, fuse_plan(workspace, [Target(missing, address_of(targets))]), is_last=False)
    addresses[missing] = targets
    for link, start, shape in zip(links, starts, shapes, strict=True):
        values[link] = flat[start : start + math.prod(shape)].reshape(shape)


def write_targets(workspace: Workspace, targets: Targets) -> None:
    """Finish a collator's outputs. The long calls come together, as Python is slow after each of them."""
    run_plan(workspace, fuse_plan(workspace, targets))
    targets.fill_blanks(workspace)


def run_plan(workspace: Workspace, fused: Fused, *, is_last: bool = True) -> None:
    """`is_last` unless later plans of this batch may read the same files."""
    plan = fused.plan
    if fused.decodes:
        decode_and_run(workspace, plan, fused.decodes, is_last=is_last)
    elif plan.job_count:
        workspace.backend.run(plan, 0, plan.job_count)
    if plan.has_faults:
        link = plan.buffers["link"][plan.jobs["first_buffer"][np.flatnonzero(plan.jobs["fault"])[0]]]
        raise data_error(workspace, *workspace.maker(link), FLOATS_OUT_OF_RANGE)
