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
from augkit.codecs.jpeg.batch import CHANNELS, HEIGHT, ORIGIN, ROW_STRIDE, SIZE, WIDTH, WINDOW, most_bytes
from augkit.engine.fusing.decodes import Decodes
from augkit.engine.planning.workspace import Workspace
from augkit.engine.running.supplying import run_supplied
from augkit.errors import DataError
from augkit.native.memory import address_of
from augkit.plan.tables import Plan

_BYTE = np.dtype(np.uint8)
_EVERYTHING = (0, 0, 1 << 16, 1 << 16)  # a window, of any JPEG
_FILES = (Encoded, os.PathLike, str, bytes)
_are_apart = ContextVar("are_apart", default=False)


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
    decodes = _without_kept(workspace, plan, decodes, is_last)
    if workspace.backend.run is cpu.run:
        _run_in_turns(workspace, plan, decodes)
    else:
        _run_at_once(workspace, plan, decodes)
    if len(decodes.jobs) and (files.has_windows or not is_last):
        # Not in NumPy: the kernels have just pushed its code out of the processor's caches.
        links, windows = decodes.links.tolist(), decodes.rows[:, WINDOW].tolist()
        areas = [workspace.heights.item(link) * workspace.widths.item(link) for link in links]
        decoded = sum((right - left) * (bottom - top) for left, top, right, bottom in windows)
        files.note_windows(links, areas, decoded)


def _run_in_turns(workspace: Workspace, plan: Plan, decodes: Decodes) -> None:
    """Each window is decoded just before its job, so only one at a time takes memory."""
    jobs, rows, jpegs, row, finished = decodes.jobs, decodes.rows, workspace.files.jpegs, 0, 0
    while row < len(jobs):
        if jpegs and rows[row, SIZE] and not _are_apart.get():
            row += run_supplied(plan, finished, jobs[row:], rows[row:], jpegs)
            if row == len(jobs):
                return
            finished = int(jobs[row])
        _pixels = _decode_window(workspace, plan, decodes, row)  # held while the job runs
        cpu.run(plan, finished, stop := int(jobs[row]) + 1)
        row, finished = row + 1, stop
    if finished < len(plan.jobs):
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
    workspace.backend.run(plan, 0, len(plan.jobs))


def _without_kept(workspace: Workspace, plan: Plan, decodes: Decodes, is_last: bool) -> Decodes:
    """Decode those files whole that are read again, as far as there is room. Returns the other decodes."""
    files, links = workspace.files, decodes.shared
    if files.keeps and not is_last:
        # A draft's pixels depend on whether it is still encoded, so earlier batches must not decide that.
        links = sorted(set(decodes.links.tolist()) - files.drafts | set(links))
    if not links:
        return decodes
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
    return decodes.only(addresses == 0)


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
    files = [link for link in links if isinstance(workspace.values[link], _FILES)]
    for link in _decode_whole_jpegs(workspace, files):
        _decode_whole(workspace, link)


def _decode_whole_jpegs(workspace: Workspace, links: list[int]) -> list[int]:
    """Returns the links that must be decoded one by one."""
    files = workspace.files
    if not (files.jpegs and links):
        return links
    rows = files.table[links]
    rows[:, WINDOW] = _EVERYTHING
    size = sum(row[HEIGHT] * row[WIDTH] * row[CHANNELS] for row in rows.tolist() if row[SIZE])
    memory, address = files.pool.take((size,), _BYTE)
    files.jpegs.decode(rows, address, size)
    others = []
    for link, row in zip(links, rows.tolist(), strict=True):
        if row[SIZE]:
            shape = row[HEIGHT], row[WIDTH], row[CHANNELS]
            workspace.values[link] = np.ndarray(shape, _BYTE, memory, row[ORIGIN] - address)
        else:
            others.append(link)
    workspace.addresses[links] = rows[:, ORIGIN]
    return others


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
