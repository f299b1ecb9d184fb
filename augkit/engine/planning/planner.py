"""Plan a batch: run its instructions in compiled code, and hand over the samples that stop for Python."""

from collections.abc import Callable

import numpy as np

from augkit import limits
from augkit.engine.planning.evaluate import evaluate
from augkit.engine.planning.problems import planning_error
from augkit.engine.planning.records import FAULTED, FINISHED, STARTING
from augkit.engine.planning.workspace import Rows, Workspace
from augkit.plan.instructions import Op

Serve = Callable[[Workspace, int, Rows], None]  # gives an instruction its results for some rows


def plan_batch(workspace: Workspace, serve: Serve) -> None:
    """Afterwards every output has its number or its link, for every sample."""
    workspace.waiting.numbers.fill(STARTING)
    try:
        _solve(workspace, workspace.program.root, workspace.waiting, serve)
    finally:
        if workspace.observer:
            workspace.observer.planned(workspace)


def _solve(workspace: Workspace, root: int, waiting: Rows, serve: Serve) -> None:
    """The earliest instruction is served first, so that as many samples as possible share the call."""
    size, index = len(workspace.rows.numbers), STARTING
    settings = (workspace.draws.seed, workspace.draws.epoch, float(limits.max_pixels()))
    while True:
        index = evaluate.call(workspace.address, waiting.address, size, root, index, *settings)
        if index == FINISHED:
            return
        if index == FAULTED:
            raise planning_error(workspace)
        stops = waiting.numbers[:size]
        rows = (
            workspace.rows if stops.tolist().count(index) == size else Rows.of((stops == index).nonzero()[0])
        )
        if workspace.program.ops[index] == Op.BORROW:
            _borrow(workspace, index, rows, serve)
        else:
            serve(workspace, index, rows)


def _borrow(workspace: Workspace, index: int, rows: Rows, serve: Serve) -> None:
    (source, choice), size = workspace.program.args[index], len(workspace.rows.numbers)
    rank = workspace.program.nodes[index].attrs["rank"]
    partners = [
        workspace.draws.partner(row, min(u, 1.0) if u > 0.0 else 0.0, rank)
        for row, u in zip(
            rows.numbers.tolist(), workspace.registers[rows.numbers, choice].tolist(), strict=True
        )
    ]
    waiting = np.full(size, FINISHED)
    waiting[partners] = STARTING
    _solve(workspace, source, Rows.of(waiting), serve)
    workspace.set_registers(index, rows, workspace.registers[partners, source])
