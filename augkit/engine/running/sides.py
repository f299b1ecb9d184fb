"""Which side makes the pixels that Python reads in the middle of a batch.

A device would have to be waited for, and its pixels fetched. So the CPU makes them, wherever their sources
are in the host's memory.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

import numpy as np

from augkit.backends.memory import ON_DEVICE
from augkit.engine.planning.program import Program
from augkit.engine.planning.workspace import Workspace
from augkit.plan.instructions import Op

_known: WeakKeyDictionary[Program, dict[int, np.ndarray]] = WeakKeyDictionary()


@contextmanager
def on_nearer_side(workspace: Workspace, index: int) -> Iterator[None]:
    """Within it, the workspace has the backend that should make pixels for instruction `index`."""
    backend = workspace.backend
    if backend.device and _suits_host(workspace, index):
        workspace.backend = backend.device.host
    try:
        yield
    finally:
        workspace.backend = backend


def _suits_host(workspace: Workspace, index: int) -> bool:
    program, links = workspace.program, workspace.links
    if program not in _known:
        _known[program] = _candidates(program)
    sources = _known[program].get(index)
    return sources is not None and not sources[links["instruction"][links["address"] >= ON_DEVICE // 2]].any()


def _candidates(program: Program) -> dict[int, np.ndarray]:
    """The instructions that the host may serve, each with flags for those whose pixels it may read.

    They are Python's own, except operators that run on the device, and those that store masks for them.
    """
    found = {
        index: _sources(program, index)
        for index in program.servers
        if not getattr(program.nodes[index].attrs.get("operator"), "cuda_function", None)
    }
    is_read = np.any([np.zeros(len(program.types), bool), *found.values()], axis=0)
    for index in np.flatnonzero(is_read & (program.instructions["op"] == Op.STORED)).tolist():
        if not program.types[index].is_image:
            found[index] = _sources(program, index)
    return found


def _sources(program: Program, index: int) -> np.ndarray:
    reached, pending = np.zeros(len(program.types), bool), list(program.args[index])
    while pending:
        kind = program.types[source := pending.pop()]
        if not (reached[source] or kind.is_scalar or kind.is_points):
            reached[source] = True
            pending += program.args[source]
    return reached
