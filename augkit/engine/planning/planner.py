"""Plan a batch: run its instructions in compiled code, and hand over the samples that stop for Python."""

from array import array
from collections.abc import Callable
from typing import NamedTuple

from augkit import limits
from augkit.engine.planning.evaluate import evaluate
from augkit.engine.planning.problems import planning_error
from augkit.engine.planning.records import ANYTHING, FAULTED, FINISHED, STARTING
from augkit.engine.planning.workspace import Rows, Waiting, Workspace
from augkit.plan.instructions import Op


class Host(NamedTuple):
    """What gives an instruction its results for some rows: Python, unless compiled code with a kit can."""

    serve: Callable[[Workspace, int, Rows], None]
    kit_for: Callable[[Workspace], "array[int] | None"]


def plan_batch(workspace: Workspace, host: Host) -> None:
    """Afterwards every output has its number or its link, for every sample."""
    try:
        _solve(workspace, workspace.program.root, workspace.waiting, ANYTHING, host)
    finally:
        if workspace.observer:
            workspace.observer.planned(workspace)


def _solve(workspace: Workspace, root: int, waiting: Waiting, index: int, host: Host) -> None:
    """For the samples that wait for `index`. The earliest stop is served first, so that many share it."""
    size = len(workspace.rows.numbers)
    settings = (workspace.draws.seed, workspace.draws.epoch, float(limits.max_pixels()))
    while True:
        kit = host.kit_for(workspace)
        kit_at = kit.buffer_info()[0] if kit else 0
        index = evaluate.call(workspace.address, waiting.address, size, root, index, *settings, kit_at)
        if index == FINISHED:
            return
        if index == FAULTED:
            raise planning_error(workspace)
        rows = waiting.earliest(workspace.rows)
        if workspace.program.ops[index] == Op.BORROW:
            _borrow(workspace, index, rows, host)
        else:
            host.serve(workspace, index, rows)


def _borrow(workspace: Workspace, index: int, rows: Rows, host: Host) -> None:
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
    _solve(workspace, source, waiting, STARTING, host)
    workspace.set_registers(index, rows, workspace.registers[partners, source])
