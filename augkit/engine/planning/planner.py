"""Plan a batch: run its instructions in compiled code, and serve the samples that stop for Python."""

import numpy as np

from augkit import limits
from augkit.engine.host import HANDLERS
from augkit.engine.planning.evaluate import evaluate
from augkit.engine.planning.problems import planning_error
from augkit.engine.planning.records import FAULTED, FINISHED, STARTING, Op
from augkit.engine.planning.workspace import Rows, Workspace
from augkit.engine.running.render import store_pixels
from augkit.engine.running.values import read
from augkit.graph.rules.control import partner_row
from augkit.native.memory import address_of


def plan_batch(workspace: Workspace) -> None:
    """Afterwards every output has its number or its link, for every sample."""
    workspace.waiting.numbers.fill(STARTING)
    _solve(workspace, workspace.program.root, workspace.waiting)


def _solve(workspace: Workspace, root: int, waiting: Rows) -> None:
    """The earliest instruction is served first, so that as many samples as possible share the call."""
    size, index, program = len(workspace.rows.numbers), STARTING, workspace.program
    settings = (workspace.draws.seed, workspace.draws.epoch, float(limits.max_pixels()))
    while (
        index := evaluate.call(workspace.address, waiting.address, size, root, index, *settings)
    ) != FINISHED:
        if index == FAULTED:
            raise planning_error(workspace)
        rows = Rows.of(np.flatnonzero(waiting.numbers[:size] == index))
        if program.instructions["op"][index] == Op.STORED:
            _store(workspace, index, rows)
        elif program.nodes[index].op == "partner":
            _borrow(workspace, index, rows)
        else:
            HANDLERS[program.nodes[index].op](workspace, index, rows)


def _store(workspace: Workspace, index: int, rows: Rows) -> None:
    (source,), kind = workspace.program.args[index], workspace.program.types[index]
    ids = workspace.ids(source, rows)
    if kind.is_pixels:
        store_pixels(workspace, kind, ids)
        return
    arrays = [np.ascontiguousarray(value) for value in read(workspace, source, rows, kind)]
    workspace.kept.append(arrays)
    workspace.links["address"][ids] = [address_of(array) for array in arrays]


def _borrow(workspace: Workspace, index: int, rows: Rows) -> None:
    (source, choice), size = workspace.program.args[index], len(workspace.rows.numbers)
    rank = workspace.program.nodes[index].attrs["rank"]
    choices = np.nan_to_num(workspace.registers[rows.numbers, choice]).clip(0, 1).tolist()
    partners = [
        partner_row(row, size, u, rank) for row, u in zip(rows.numbers.tolist(), choices, strict=True)
    ]
    waiting = np.full(size, FINISHED)
    waiting[partners] = STARTING
    _solve(workspace, source, Rows.of(waiting))
    workspace.set_registers(index, rows, workspace.registers[partners, source])
