"""Have the backend make the pixels of links, decoding only what the plan reads."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from augkit import fields
from augkit.backends.plan import Plan, Slot
from augkit.codecs import Encoded
from augkit.engine.problems import data_error
from augkit.engine.workspace import Workspace
from augkit.errors import DataError
from augkit.graph.types import Type
from augkit.native.memory import address_of

OUT_OF_RANGE = (
    "a colour step met floats far outside 0 to 1, which is the range of a float image. "
    "Divide them by 255, or give uint8"
)


def stored_size(kind: Type, count: int, height: int, width: int) -> tuple[int, ...]:
    if isinstance(kind.field, fields.Masks):
        return count, height, width
    return (height, width) if len(kind.shape) == 2 else (height, width, kind.channels)


def store_pixels(workspace: Workspace, kind: Type, ids: np.ndarray) -> None:
    """Make real arrays of these links. Later chains start from them."""
    addresses = workspace.links["address"]
    for link in np.unique(ids[addresses[ids] == 0]).tolist():
        if link in workspace.values:
            _decode_whole(workspace, link)
    missing = np.unique(ids[addresses[ids] == 0])
    if not len(missing):
        return
    sizes = zip(
        *(table[missing].tolist() for table in (workspace.counts, workspace.heights, workspace.widths)),
        strict=True,
    )
    shapes, dtype = [stored_size(kind, *size) for size in sizes], np.dtype(kind.dtype)
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    flat, address = workspace.backend.empty((int(ends[-1]),), dtype)
    starts = np.concatenate([[0], ends[:-1]])
    targets = address + starts * dtype.itemsize
    workspace.tables.add(workspace.address, missing, address_of(targets))
    run_plan(workspace)
    addresses[missing] = targets
    for link, start, end, shape in zip(missing.tolist(), starts.tolist(), ends.tolist(), shapes, strict=True):
        workspace.values[link] = flat[start:end].reshape(shape)


def run_plan(workspace: Workspace) -> None:
    """Run the jobs that have been added to the workspace's tables."""
    plan, has_encoded = workspace.tables.take()
    if has_encoded:
        _decode_and_run(workspace, plan)
    elif len(plan.jobs):
        workspace.backend.run(plan, 0, len(plan.jobs))
    if np.count_nonzero(faults := plan.jobs["fault"]):
        link = plan.buffers["link"][plan.jobs["first_buffer"][np.flatnonzero(faults)[0]]]
        raise data_error(workspace, *_whose(workspace, link), OUT_OF_RANGE)


def _decode_and_run(workspace: Workspace, plan: Plan) -> None:
    """On the CPU each image is decoded just before its job, so only one at a time takes memory."""
    buffers, firsts = plan.buffers, plan.jobs["first_buffer"]  # a job's first buffer is its chain's source
    addresses, row_strides = buffers["address"], buffers["row_stride"]
    jobs = np.flatnonzero(
        (workspace.links["address"][buffers["link"][firsts]] == 0) & (buffers["slot"][firsts] == Slot.SOURCE)
    )
    sources = firsts[jobs]
    links, windows = buffers["link"][sources].tolist(), buffers["needed"][sources].tolist()
    readers, finished = Counter(links), 0
    for job, source, link, window in zip(jobs.tolist(), sources.tolist(), links, windows, strict=True):
        if readers[link] > 1:
            pixels, left, top = _decode_whole(workspace, link), 0, 0
        else:
            with _decoding(workspace, link) as encoded:
                pixels, left, top = encoded.decode_window(*window if window[2] else (0, 0, 1, 1))
        row_stride = pixels.nbytes // len(pixels)
        addresses[source] = address_of(pixels) - top * row_stride - left * (row_stride // pixels.shape[1])
        row_strides[source] = row_stride
        if workspace.backend.device:  # all of them go up in one transfer
            workspace.kept.append(pixels)
            continue
        workspace.backend.run(plan, finished, job + 1)
        finished = job + 1
    if finished < len(plan.jobs):
        workspace.backend.run(plan, finished, len(plan.jobs))


def _decode_whole(workspace: Workspace, link: int) -> np.ndarray:
    if isinstance(workspace.values[link], Encoded):
        with _decoding(workspace, link) as encoded:
            workspace.values[link] = encoded.decode()
        workspace.links["address"][link] = address_of(workspace.values[link])
    return workspace.values[link]


@contextmanager
def _decoding(workspace: Workspace, link: int) -> Iterator[Any]:
    try:
        yield workspace.values[link]
    except DataError as error:
        row, index = _whose(workspace, link)
        error.position, error.field = row, workspace.program.nodes[index].attrs.get("key")
        raise


def _whose(workspace: Workspace, link: int) -> tuple[int, int]:
    return int(link // workspace.program.slots), int(workspace.links["instruction"][link])
