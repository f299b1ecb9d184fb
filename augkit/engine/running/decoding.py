"""Run a plan whose sources are still encoded, decoding only what it reads, and no file over and over.

A link's value is an `Encoded`, or else the path or the bytes of a JPEG that has a row in `workspace.files`.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

import numpy as np

from augkit.backends import cpu
from augkit.codecs import Encoded
from augkit.codecs.jpeg.batch import ORIGIN, ROW_STRIDE, SIZE, WINDOW, most_bytes
from augkit.engine.fusing.decodes import Decodes
from augkit.engine.planning.files import note_windows
from augkit.engine.planning.workspace import Workspace
from augkit.engine.running.supplying import run_supplied
from augkit.engine.running.whole_jpegs import decode_jpegs
from augkit.errors import DataError
from augkit.native.memory import address_of
from augkit.plan.tables import Plan

_BYTE = np.dtype(np.uint8)
_FILES = (Encoded, os.PathLike, str, bytes)
_are_apart = ContextVar("are_apart", default=False)
are_apart = _are_apart.get


@contextmanager
def apart_from_kernels() -> Iterator[None]:
    """Decode each window in a call of its own, so that a profile of Python can tell it from the kernels."""
    token = _are_apart.set(True)
    try:
        yield
    finally:
        _are_apart.reset(token)


def decode_and_run(workspace: Workspace, plan: Plan, decodes: Decodes, *, is_last: bool) -> None:
    """`is_last` if no later plan of this batch can read the same files."""
    files = workspace.files
    _keep_whole(workspace, plan, decodes, is_last)
    if workspace.backend.run is cpu.run:
        _run_in_turns(workspace, plan, decodes)
    else:
        _run_at_once(workspace, plan, decodes)
    if decodes.count and (files.has_windows or not is_last):
        windows = decodes.links_address, decodes.rows_address, decodes.count
        note_windows.call(workspace.address, *windows, *files.notes)


def _run_in_turns(workspace: Workspace, plan: Plan, decodes: Decodes) -> None:
    """Each window is decoded just before its job, so only one at a time takes memory."""
    jpegs, row, finished = None if are_apart() else workspace.files.jpegs, 0, 0
    while row < decodes.count:
        if jpegs:
            row += run_supplied(plan, finished, decodes, row, jpegs)
            if row == decodes.count:
                return
            finished = int(decodes.jobs[row])
        _pixels = _decode_window(workspace, plan, decodes, row)  # held while the job runs
        cpu.run(plan, finished, stop := int(decodes.jobs[row]) + 1)
        row, finished = row + 1, stop
    if finished < plan.job_count:
        cpu.run(plan, finished)


def _run_at_once(workspace: Workspace, plan: Plan, decodes: Decodes) -> None:
    """All windows go to the device in one transfer."""
    files, rows = workspace.files, decodes.rows
    if files.jpegs and rows[:, SIZE].any():
        memory, address = files.pool.take((most_bytes(rows),), _BYTE)
        workspace.kept.append(memory)
        files.jpegs.decode(rows, address, len(memory))
        plan.buffers["address"][decodes.sources] = rows[:, ORIGIN]
        plan.buffers["row_stride"][decodes.sources] = rows[:, ROW_STRIDE]
    for row in np.flatnonzero(rows[:, SIZE] == 0).tolist():
        workspace.kept.append(_decode_window(workspace, plan, decodes, row))
    workspace.backend.run(plan, 0, plan.job_count)


def _keep_whole(workspace: Workspace, plan: Plan, decodes: Decodes, is_last: bool) -> None:
    """Decode those files whole that are read again, as far as there is room. They leave `decodes`."""
    files, links = workspace.files, decodes.shared
    if not is_last and files.keeps:
        # A draft's pixels depend on whether it is still encoded, so earlier batches must not decide that.
        links = sorted(set(decodes.links.tolist()) - files.drafts | set(links))
    if not links:
        return
    sizes = plan.buffers["height"][decodes.sources] * plan.buffers["row_stride"][decodes.sources]
    size_of = dict(zip(decodes.links.tolist(), sizes.tolist(), strict=True))
    for link in _decode_whole_jpegs(workspace, [link for link in links if files.may_keep(size_of[link])]):
        if link in decodes.shared:
            _decode_whole(workspace, link)
        else:
            with suppress(DataError):  # the damage may lie below the window
                _decode_whole(workspace, link)
    addresses = workspace.addresses[decodes.links]
    plan.buffers["address"][decodes.sources] = addresses
    decodes.keep((addresses == 0).nonzero()[0])


def _decode_window(workspace: Workspace, plan: Plan, decodes: Decodes, row: int) -> np.ndarray:
    """One file by itself. Its buffer points into the result."""
    link, source = int(decodes.links[row]), decodes.sources[row]
    window = plan.buffers["needed"][source].item()
    with _decoding(workspace, link) as encoded:
        if (reduction := decodes.reductions.get(link, 1)) > 1:
            pixels, left, top = encoded.decode_reduced(reduction), 0, 0
        else:
            pixels, left, top = encoded.decode_window(*((0, 0, 1, 1) if window[2] == 0 else window))
    decodes.rows[row, WINDOW] = left, top, left + pixels.shape[1], top + len(pixels)
    row_stride = pixels.nbytes // len(pixels)
    offset = top * row_stride + left * (row_stride // pixels.shape[1])
    plan.buffers["address"][source], plan.buffers["row_stride"][source] = (
        address_of(pixels) - offset,
        row_stride,
    )
    return pixels


def decode_whole(workspace: Workspace, links: list[int]) -> None:
    """Make arrays of the files that these links stand for."""
    for link in _decode_whole_jpegs(workspace, links):
        if isinstance(workspace.values[link], _FILES):
            _decode_whole(workspace, link)


def _decode_whole_jpegs(workspace: Workspace, links: list[int]) -> list[int]:
    """Returns the links that must be decoded one by one."""
    decode_jpegs(workspace, links)
    return [link for link in links if link not in workspace.values.holders]


def _decode_whole(workspace: Workspace, link: int) -> None:
    with _decoding(workspace, link) as encoded:
        workspace.values[link] = encoded.decode()
    workspace.addresses[link] = address_of(workspace.values[link])


@contextmanager
def _decoding(workspace: Workspace, link: int) -> Iterator[Encoded]:
    files, value, (row, index) = workspace.files, workspace.values[link], workspace.maker(link)
    try:
        if not isinstance(value, Encoded):
            assert files.jpegs is not None
            value = files.jpegs.by_itself(files.table[link], value, files.fields[index])
        yield value
    except DataError as error:
        error.position, error.field = row, workspace.program.nodes[index].attrs.get("key")
        raise
