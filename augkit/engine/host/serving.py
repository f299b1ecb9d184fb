"""Serve the samples that have stopped at an instruction which Python computes."""

import numpy as np

from augkit.engine.host.call import HostCall
from augkit.engine.host.rendering import kit_for
from augkit.engine.planning.planner import Host
from augkit.engine.planning.records import NO_LINK
from augkit.engine.planning.workspace import Rows, Workspace
from augkit.engine.running.masks import render_patches
from augkit.engine.running.render import store_pixels
from augkit.engine.running.sides import on_nearer_side
from augkit.engine.running.storing import store_pictures
from augkit.engine.running.values import read
from augkit.native.memory import address_of


def serve(workspace: Workspace, index: int, rows: Rows) -> None:
    if workspace.backend.device:
        with on_nearer_side(workspace, index):
            _serve(workspace, index, rows)
    else:
        _serve(workspace, index, rows)


def _serve(workspace: Workspace, index: int, rows: Rows) -> None:
    program = workspace.program
    if index not in program.servers:
        _store(workspace, index, rows)
    elif not (program.instructions["shortcut"].item(index) and _provide(workspace, rows)):
        (program.servers[index] or HostCall.compute)(HostCall(workspace, index, rows))


def _provide(workspace: Workspace, rows: Rows) -> bool:
    """Whether a shortcut has only lacked something. It has that now, and is tried again."""
    if workspace.arena.grow():
        return True
    wanted = sorted(set(map(workspace.wanted_masks.item, rows.numbers.tolist())) - {NO_LINK})
    if wanted:
        render_patches(workspace, np.array(wanted))
    return bool(wanted)


def _store(workspace: Workspace, index: int, rows: Rows) -> None:
    (source,), kind = workspace.program.args[index], workspace.program.types[index]
    if kind.is_pixels:
        if not store_pictures(workspace, source, rows):
            store_pixels(workspace, kind, workspace.ids(source, rows))
        return
    arrays = [np.ascontiguousarray(value) for value in read(workspace, source, rows, kind)]
    workspace.kept.append(arrays)
    workspace.links["address"][workspace.ids(source, rows)] = [address_of(array) for array in arrays]


HOST = Host(serve, kit_for)
