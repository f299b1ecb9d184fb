"""Plan a batch: run its instructions in compiled code, and hand over the samples that stop for Python."""

from collections.abc import Callable

from augkit import limits
from augkit.engine.planning.evaluate import evaluate
from augkit.engine.planning.problems import planning_error
from augkit.engine.planning.records import ANYTHING, FAULTED, FINISHED, STARTING
from augkit.engine.planning.workspace import Rows, Waiting, Workspace
from augkit.plan.instructions import Op

Serve = Callable[[Workspace, int, Rows], None]  # gives an instruction its results for some rows


def plan_batch(workspace: Workspace, serve: Serve) -> None:
    """Afterwards every output has its number or its link, for every sample."""
    try:
        _solve(workspace, workspace.program.root, workspace.waiting, ANYTHING, serve)
    finally:
        if workspace.observer:
            workspace.observer.planned(workspace)


def _solve(workspace: Workspace, root: int, waiting: Waiting, index: int, serve: Serve) -> None:
    """For the samples that wait for `index`. The earliest stop is served first, so that many share it."""
    size = len(workspace.rows.numbers)
    settings = (workspace.draws.seed, workspace.draws.epoch, float(limits.max_pixels()))
    while True:
        index = evaluate.call(workspace.address, waiting.address, size, root, index, *settings)
        if index == FINISHED:
            return
        if index == FAULTED:
            raise planning_error(workspace)
        rows = waiting.earliest(workspace.rows)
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
    waiting = Waiting(size)
    waiting.stops[:size] = FINISHED
    waiting.stops[partners] = STARTING
    _solve(workspace, source, waiting, STARTING, serve)
    workspace.set_registers(index, rows, workspace.registers[partners, source])
