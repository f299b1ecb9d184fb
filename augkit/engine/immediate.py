"""Run single ops at once on real values: eager mode, and ops outside a pipeline."""

import math
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from augkit import fields
from augkit.backends.interface import Backend
from augkit.engine.collate import Collator
from augkit.engine.geometry.boxes import outlines_of
from augkit.engine.geometry.points import locate
from augkit.engine.host.objects import had_shape
from augkit.engine.host.serving import HOST
from augkit.engine.inputs.binding import Binder, bind_concrete
from augkit.engine.planning.draws import draw_one
from augkit.engine.planning.planner import plan_batch
from augkit.engine.planning.problems import bad_draw
from augkit.engine.planning.program import Program
from augkit.engine.planning.workspace import Draws, Workspace
from augkit.engine.running.render import write_targets
from augkit.engine.running.values import read
from augkit.engine.warmup import ready_backend
from augkit.errors import DataError
from augkit.fields.forms import Key
from augkit.graph.builtins.control import input_p
from augkit.graph.builtins.draws import DRAWS, coin_flip_p, integers_p, permutation_p
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node, Origin
from augkit.graph.primitive import Primitive
from augkit.graph.table import NodeTable
from augkit.graph.types import Type
from augkit.graph.values import Concrete


@cache
def _backend() -> Backend:
    return ready_backend("cpu")


def run_now(
    build: Callable[..., list[Node]], args: Sequence[Concrete], draws: Draws | None
) -> list[Concrete]:
    """The values of the nodes that `build(make, *args)` makes. Without `draws`, random ones are fresh."""
    table, draws = NodeTable(), draws or _fresh_draws()
    inputs = {
        key: table.make(input_p, key=key, type=arg.type)
        for key, arg in enumerate(args)
        if not arg.type.is_number
    }
    results = build(
        table.make, *(inputs.get(key) or table.constant(arg.value) for key, arg in enumerate(args))
    )
    origins = {node: Origin(args[key].step) for key, node in inputs.items() if args[key].step}
    alone = draws._replace(indices=[draws.indices[draws.row]])
    workspace = _workspace(inputs, dict(enumerate(results)), alone, origins)
    workspace.draws = draws
    try:
        for key in inputs:
            bind_concrete(workspace, key, [args[key]])
        plan_batch(workspace, HOST)
        return [_concretes(workspace, result)[0] for result in results]
    except DataError as error:
        error.field = None  # the inputs here have numbers for names
        raise


def draw_now(op: Primitive, numbers: Sequence[float], per: str, draws: Draws | None) -> bool | int | float:
    (counter, *parameters), per_batch = map(float, numbers), per == "batch"
    seed, epoch, indices, row = draws or _fresh_draws()
    index = indices[0 if per_batch else row]
    value = draw_one.call(
        DRAWS[op].value, seed, epoch, per_batch, counter, index, parameters[0], parameters[-1]
    )
    if math.isnan(value):
        raise DataError(bad_draw(op.name, parameters) + ".")
    return bool(value) if op is coin_flip_p else int(value) if op in (integers_p, permutation_p) else value


def _fresh_draws() -> Draws:
    return Draws(secrets.randbits(63), 0, [0])


def _workspace(
    inputs: Mapping[Any, Node],
    outputs: Mapping[Any, Node],
    draws: Draws,
    origins: Mapping[Node, Origin] | None = None,
) -> Workspace:
    graph = Graph(inputs, outputs, NodeTable().constant(True), origins=origins or {})
    workspace = Workspace(Program(graph), len(draws.indices), _backend())
    workspace.start(draws)
    return workspace


def _concretes(workspace: Workspace, node: Node) -> list[Concrete]:
    program, kind = workspace.program, node.type
    if node not in program.index:  # a stack of views, which a batch would get one by one
        views = zip(
            *(read(workspace, program.index[x], workspace.rows, x.type) for x in node.args), strict=True
        )
        return [Concrete(np.stack(stack), kind) for stack in views]
    values = read(workspace, program.index[node], workspace.rows, kind)
    if not kind.shape:
        return [Concrete(value, kind) for value in values]
    results = []
    ids = workspace.ids(program.index[node], workspace.rows)
    for row, (link, value) in enumerate(zip(ids.tolist(), values, strict=True)):
        state: Any = None
        if isinstance(kind.field, fields.Boxes):
            state = outlines_of(workspace, ids[row : row + 1])
        elif isinstance(kind.field, fields.Points):
            state = locate(workspace, link, kind.field)
        elif isinstance(kind.field, fields.Masks):
            state = [had_shape(workspace, link, place, kind) for place in range(len(value))]
        exact = replace(kind, shape=value.shape)
        results.append(Concrete(value, exact, workspace.frames[link].copy(), state))
    return results


def load_samples(columns: Mapping[Key, tuple[Type, list[Any]]], draws: Draws) -> dict[Key, list[Concrete]]:
    """Typed columns as eager mode takes them: decoded, checked, and with their frames."""
    table = NodeTable()
    inputs = {key: table.make(input_p, key=key, type=kind) for key, (kind, _) in columns.items()}
    workspace = _workspace(inputs, inputs, draws)
    Binder(workspace.program)(workspace, {key: values for key, (_, values) in columns.items()}, vetted=True)
    return {
        key: _concretes(workspace, inputs[key]) if kind.shape else [Concrete(value, kind) for value in values]
        for key, (kind, values) in columns.items()
    }


def collate_concretes(
    columns: Mapping[Key, list[Concrete]],
    types: Mapping[Key, Type],
    collator: Collator,
    draws: Draws,
    backend: Backend,
) -> dict[Key, Any]:
    table = NodeTable()
    inputs = {key: table.make(input_p, key=key, type=kind) for key, kind in types.items()}
    workspace = _workspace(inputs, inputs, draws)
    workspace.backend = backend
    for key, column in columns.items():
        bind_concrete(workspace, key, column)
    batch, targets = collator(workspace)
    write_targets(workspace, targets)
    return batch
