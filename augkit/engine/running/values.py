"""Between registers and the NumPy values that Python code works on."""

from typing import Any

import numpy as np

from augkit import fields
from augkit.backends.memory import contiguous, to_host
from augkit.engine.geometry.boxes import read_boxes, start_boxes
from augkit.engine.geometry.points import read_points
from augkit.engine.planning.problems import data_error
from augkit.engine.planning.workspace import Rows, Workspace
from augkit.engine.running.render import store_pixels, stored_size
from augkit.errors import DataError
from augkit.fields.arguments import shapes_agree
from augkit.graph.types import Type


def read(workspace: Workspace, index: int, rows: Rows, kind: Type, *, anywhere: bool = False) -> list[Any]:
    """The values of instruction `index`, as a step sees them. They may be the user's: only read them."""
    if index in workspace.given:
        return [workspace.given[index][row] for row in rows.numbers.tolist()]
    if kind.is_scalar:
        numbers = workspace.registers[rows.numbers, index].astype(kind.dtype)
        return numbers.tolist() if kind.is_number else list(numbers)
    ids = workspace.ids(index, rows)
    if isinstance(kind.field, fields.Points):
        return _read_points(workspace, index, rows, kind.field, kind)
    if kind.is_pixels:
        store_pixels(workspace, kind, ids)
    values = [taken(workspace, link) for link in ids.tolist()]
    if workspace.backend.device and not anywhere:  # otherwise pixels may be cupy arrays
        values = list(map(to_host, values))
    if kind.has_planes:  # with no objects, an array may not have told its size
        sizes = zip(workspace.heights[ids].tolist(), workspace.widths[ids].tolist(), strict=True)
        return [
            masks.reshape(stored_size(kind, len(masks), *size))
            for masks, size in zip(values, sizes, strict=True)
        ]
    return [np.moveaxis(value, -1, -3) for value in values] if kind.channels_first else values


def _read_points(
    workspace: Workspace, index: int, rows: Rows, field: fields.Points, kind: Type
) -> list[np.ndarray]:
    ids = workspace.ids(index, rows)
    try:
        if isinstance(field, fields.Boxes):
            return read_boxes(workspace, ids, kind)
        return [read_points(workspace, link, field, kind.dtype) for link in ids.tolist()]
    except DataError as error:
        if len(ids) > 1:  # one at a time, to find whose they are
            for place in range(len(ids)):
                _read_points(workspace, index, Rows.of(rows.numbers[place : place + 1]), field, kind)
        raise data_error(workspace, int(rows.numbers[0]), index, error.reason) from None


def taken(workspace: Workspace, link: int) -> Any:
    """A stored value, or one that differs from a stored one only by the objects that have left."""
    chain, links = [], workspace.links
    while link not in workspace.values and not links["address"][link] and links["parent"][link] >= 0:
        chain.append(link)
        link = int(links["parent"][link])
    value = workspace.values[link]
    for link in reversed(chain):
        value = workspace.values[link] = value[workspace.values[workspace.operand(link, 1)]]
    return value


def write(workspace: Workspace, index: int, rows: Rows, values: list[Any], like: int | None = None) -> None:
    """Make `values` the results of instruction `index`, in the frames of instruction `like`'s results."""
    kind = workspace.program.types[index]
    if kind.is_scalar:
        workspace.set_registers(index, rows, values)
        return
    if kind.shape or kind.dtype != "object":
        values = [np.moveaxis(value, -3, -1) for value in values] if kind.channels_first else values
        if not workspace.bind(index, rows, values, vetted=False):
            values = [contiguous(value, kind.dtype) for value in values]
            _check_shapes(values, kind)
            workspace.bind(index, rows, values)
    else:
        workspace.bind(index, rows, values)
    if like is not None:
        workspace.place(index, rows, like)
    elif kind.is_spatial and not kind.is_image:
        workspace.frames["bend"][workspace.ids(index, rows)] = np.nan
    if isinstance(kind.field, fields.Boxes) and like is not None:
        start_boxes(workspace, index, rows, values, given=False)


def _check_shapes(values: list[np.ndarray], kind: Type) -> None:
    """Kernels trust types, so nothing that contradicts its type gets a link."""
    for position, value in enumerate(values):
        shape = np.moveaxis(value, -1, -3).shape if kind.channels_first else value.shape
        is_blank = kind.is_pixels and 0 in shape and not (kind.has_planes and not shape[0])
        if is_blank or not shapes_agree(shape, kind.shape):
            raise WrongShape(
                position,
                f"has the shape {shape}, " + ("with no pixels" if is_blank else f"not that of {kind}"),
            )


class WrongShape(Exception):
    """Its arguments are which of the values, and the rest of a sentence about it."""
