"""Ops that Python computes. Planning stops for them, and goes on afterwards."""

from collections.abc import Callable
from typing import Any

import numpy as np

from augkit import fields
from augkit.engine.planning.problems import data_error
from augkit.engine.planning.workspace import Rows, Workspace
from augkit.engine.running.values import WrongShape, read, write
from augkit.errors import DataError

Handler = Callable[[Workspace, int, Rows], None]
HANDLERS: dict[str, Handler] = {}


def batch_op(name: str) -> Callable[[Handler], Handler]:
    """Register a function that gives instruction `index` its results for some rows, all at once."""

    def register(handler: Handler) -> Handler:
        HANDLERS[name] = handler
        return handler

    return register


def host_op(name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register `function(*values, **attrs)`, which computes an op for one sample and only reads `values`.

    The result is converted to the node's dtype, and lies in the frame of the first spatial argument.
    """

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        HANDLERS[name] = lambda workspace, index, rows: for_each_sample(workspace, index, rows, function)
        return function

    return register


def arguments(
    workspace: Workspace, index: int, rows: Rows, *, anywhere: bool = False
) -> list[tuple[Any, ...]]:
    """For each row, the values of the node's arguments."""
    pairs = zip(workspace.program.args[index], workspace.program.nodes[index].args, strict=True)
    columns = [read(workspace, source, rows, node.type, anywhere=anywhere) for source, node in pairs]
    return list(zip(*columns, strict=True)) if columns else [()] * len(rows.numbers)


def for_each_sample(workspace: Workspace, index: int, rows: Rows, function: Callable[..., Any]) -> None:
    node, results = workspace.program.nodes[index], []
    with np.errstate(all="ignore"):
        for row, values in zip(rows.numbers.tolist(), arguments(workspace, index, rows), strict=True):
            try:
                results.append(function(*values, **node.attrs))
            except (ValueError, IndexError, TypeError, ArithmeticError) as error:
                reason = error.reason if isinstance(error, DataError) else f"{node.op} failed: {error}"
                raise data_error(workspace, row, index, reason) from error
    put(workspace, index, rows, results, frame_argument(workspace, index))


def put(workspace: Workspace, index: int, rows: Rows, results: list[Any], like: int | None) -> None:
    try:
        write(workspace, index, rows, results, like)
    except WrongShape as error:
        position, problem = error.args
        reason = f"the result of {workspace.program.nodes[index].op} {problem}"
        raise data_error(workspace, int(rows.numbers[position]), index, reason) from None
    except DataError as error:
        raise data_error(workspace, error.position or 0, index, error.reason) from None
    node = workspace.program.nodes[index]
    field = node.type.field or fields.Value()
    for row, result in zip(rows.numbers.tolist(), results, strict=True):
        try:
            field.check_result(result)
        except DataError as error:
            raise data_error(workspace, row, index, error.reason) from None
    if node.type.has_planes and like is not None and node.op != "declare":
        # With no objects, masks take the size of their frame, unless they tell one of their own.
        telling = [
            i for i, masks in enumerate(results) if not len(masks) and masks.shape[1] * masks.shape[2] > 1
        ]
        if telling:
            set_sizes(
                workspace, workspace.ids(index, rows)[telling], [results[i].shape[1:3] for i in telling]
            )


def set_sizes(workspace: Workspace, ids: np.ndarray, sizes: list[tuple[int, ...]]) -> None:
    """Where the size is a new one, something unknown has moved the value. This marks it as `place` does."""
    heights, widths = np.array(sizes).T
    resized = (workspace.heights[ids] != heights) | (workspace.widths[ids] != widths)
    workspace.frames["bend"][ids] += resized * (heights + 1 / (1 + widths))
    workspace.heights[ids], workspace.widths[ids] = heights, widths


def frame_argument(workspace: Workspace, index: int) -> int | None:
    """The instruction whose frame a result shares. Raw pixels keep theirs, as they may become an image."""
    node, sources = workspace.program.nodes[index], workspace.program.args[index]
    if node.type.is_stack or not (
        node.type.is_spatial or (len(node.type.shape) > 1 and node.op != "reshape")
    ):
        return None
    spatial = [
        i for i, arg in zip(sources, node.args, strict=True) if arg.type.is_spatial and not arg.type.is_stack
    ]
    raw = [
        i
        for i, arg in zip(sources, node.args, strict=True)
        if arg.type.field is None and len(arg.type.shape) > 1
    ]
    return next(iter(spatial or ([] if node.type.is_spatial and not node.type.is_image else raw)), None)
