"""Run a plan whose sources are still encoded, decoding only what it reads."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from augkit.codecs import Encoded
from augkit.engine.fusing.decodes import Decode
from augkit.engine.planning.workspace import Workspace
from augkit.errors import DataError
from augkit.native.memory import address_of
from augkit.plan.tables import Plan


def decode_and_run(workspace: Workspace, plan: Plan, decodes: Sequence[Decode]) -> None:
    """On the CPU each image is decoded just before its job, so only one at a time takes memory."""
    addresses, row_strides, finished = plan.buffers["address"], plan.buffers["row_stride"], 0
    for decode in decodes:
        pixels, left, top = _decode(workspace, decode)
        row_stride = row_strides[decode.source] = pixels.nbytes // len(pixels)
        offset = top * row_stride + left * (row_stride // pixels.shape[1])
        addresses[decode.source] = address_of(pixels) - offset
        if workspace.backend.device:  # all of them go up in one transfer
            workspace.kept.append(pixels)
        else:
            workspace.backend.run(plan, finished, decode.job + 1)
            finished = decode.job + 1
    if finished < len(plan.jobs):
        workspace.backend.run(plan, finished, len(plan.jobs))


def _decode(workspace: Workspace, decode: Decode) -> tuple[np.ndarray, int, int]:
    """The pixels, and their left and top in the image."""
    if decode.window is None:
        return decode_whole(workspace, decode.link), 0, 0
    with _decoding(workspace, decode.link) as encoded:
        if decode.reduction > 1:
            return encoded.decode_reduced(decode.reduction), 0, 0
        is_empty = decode.window[2] == 0
        return encoded.decode_window(*((0, 0, 1, 1) if is_empty else decode.window))


def decode_whole(workspace: Workspace, link: int) -> np.ndarray:
    if isinstance(workspace.values[link], Encoded):
        with _decoding(workspace, link) as encoded:
            workspace.values[link] = encoded.decode()
        workspace.links["address"][link] = address_of(workspace.values[link])
    return workspace.values[link]


@contextmanager
def _decoding(workspace: Workspace, link: int) -> Iterator[Encoded]:
    try:
        yield workspace.values[link]
    except DataError as error:
        row, index = workspace.maker(link)
        error.position, error.field = row, workspace.program.nodes[index].attrs.get("key")
        raise
