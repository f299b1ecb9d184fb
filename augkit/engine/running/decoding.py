"""Run a plan whose sources are still encoded, decoding only what it reads."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from augkit.codecs import Encoded
from augkit.engine.planning.workspace import Workspace
from augkit.errors import DataError
from augkit.native.memory import address_of
from augkit.plan.tables import Plan, Sampler, Slot


def decode_and_run(workspace: Workspace, plan: Plan) -> None:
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
            pixels, left, top = decode_whole(workspace, link), 0, 0
        elif (draft := _decode_draft(workspace.values[link], plan, job)) is not None:
            pixels, left, top = draft, 0, 0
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


def _decode_draft(encoded: Encoded, plan: Plan, job: int) -> np.ndarray | None:
    """The image at a reduced scale, if its field allows that and the job begins by shrinking it enough."""
    if not getattr(encoded.field, "draft", False):
        return None
    first = plan.passes[plan.jobs["first_pass"][job]]
    shrink = min(first["stretch_x"], first["stretch_y"]) if first["sampler"] == Sampler.RESIZE else 1
    factor = next((factor for factor in (8, 4, 2) if factor <= shrink), None)
    if factor is None or (pixels := encoded.decode_reduced(factor)) is None:
        return None
    source = plan.buffers[first["source"]]
    left, top, right, bottom = first["window"].item()
    first["window"] = source["needed"] = (
        left // factor,
        top // factor,
        -(-right // factor),
        -(-bottom // factor),
    )
    source["height"], source["width"] = pixels.shape[:2]
    first["matrix"][:6] /= factor
    first["stretch_x"] /= factor
    first["stretch_y"] /= factor
    return pixels


def decode_whole(workspace: Workspace, link: int) -> np.ndarray:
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
        row, index = workspace.maker(link)
        error.position, error.field = row, workspace.program.nodes[index].attrs.get("key")
        raise
