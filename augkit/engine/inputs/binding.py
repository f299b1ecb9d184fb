"""Hand a batch's values to the input instructions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from augkit import fields
from augkit.backends.memory import to_host
from augkit.codecs import Encoded
from augkit.engine.geometry.boxes import start_boxes
from augkit.engine.inputs.files import are_files, bind_encoded, bind_files
from augkit.engine.planning.workspace import Workspace
from augkit.engine.running.values import write
from augkit.errors import DataError
from augkit.fields.forms import Key
from augkit.graph.types import Type
from augkit.graph.values import Concrete
from augkit.native.memory import address_of

EXACT_INTEGERS = 2**53  # registers are float64


def bind_inputs(workspace: Workspace, columns: Mapping[Key, list[Any]], *, vetted: bool) -> bool:
    """Values not `vetted` by `typed_columns` are taken only if all are just as the program expects."""
    program, frame, files = workspace.program, None, []
    for key, index in program.inputs.items():
        kind, values = program.types[index], columns[key]
        if not kind.shape:
            if not _bind_scalars(workspace, key, values, vetted):
                return False
        elif not vetted and are_files(workspace, index, values):
            files.append(key)  # they are read last, so that it is not in vain
        elif not (vetted or kind.dtype != "object") or not workspace.bind(
            index, workspace.rows, values, vetted=vetted
        ):
            return False
        if kind.is_pixels:
            if vetted:
                bind_encoded(workspace, index, values)
            if frame is None or _frame_rank(kind) < _frame_rank(program.types[frame]):
                frame = index
    if not all(bind_files(workspace, program.inputs[key], columns[key]) for key in files):
        return False
    for key, index in program.inputs.items():
        try:
            _place(workspace, index, columns[key], frame)
        except DataError as error:
            error.field = key
            raise
    return True


def _frame_rank(kind: Type) -> tuple[bool, bool]:
    """Images come first. Object masks come last, since with no objects they may tell no size."""
    return not kind.is_image, kind.is_per_object


def _bind_scalars(workspace: Workspace, key: Key, values: list[Any], vetted: bool) -> bool:
    index = workspace.program.inputs[key]
    kind = workspace.program.types[index]
    if kind.dtype == "object":
        return (vetted or all(isinstance(x, str) for x in values)) and workspace.bind(
            index, workspace.rows, values
        )
    if not (
        vetted or all(issubclass(sort, int | float | np.number | np.bool_) for sort in set(map(type, values)))
    ):
        return False
    numbers = np.array(values, kind.dtype if vetted else None)
    if numbers.dtype != kind.dtype:
        return False
    if index in workspace.program.read:
        if numbers.dtype.kind in "iu" and (large := np.abs(numbers) > EXACT_INTEGERS).any():
            reason = "steps compute exactly only up to 2**53. Pass it through untouched, or as a string."
            raise DataError(reason, field=key, position=int(np.argmax(large)))
        workspace.registers[: len(values), index] = numbers
    workspace.given[index] = numbers
    return True


def _place(workspace: Workspace, index: int, values: list[Any], frame: int | None) -> None:
    """Put annotations on the sample's picture, and have their field check them."""
    kind = workspace.program.types[index]
    if frame is not None and (kind.is_points or kind.has_planes):
        workspace.place(index, workspace.rows, frame)
    if isinstance(kind.field, fields.Boxes):
        start_boxes(workspace, workspace.ids(index, workspace.rows), kind.field, values, given=True)
    if kind.field is None or type(kind.field).check is fields.Field.check:
        return
    for row, value in enumerate(values):
        try:
            kind.field.check(value.decode() if isinstance(value, Encoded) else to_host(value))
        except DataError as error:
            error.position = row
            raise


def bind_concrete(workspace: Workspace, key: Key, column: list[Concrete]) -> None:
    """Values from eager mode, which bring their frames with them."""
    index = workspace.program.inputs[key]
    kind, values = workspace.program.types[index], [concrete.value for concrete in column]
    if not kind.shape:
        _bind_scalars(workspace, key, values, vetted=True)
        return
    write(workspace, index, workspace.rows, values)
    for link, concrete in zip(workspace.ids(index, workspace.rows).tolist(), column, strict=True):
        if concrete.frame is not None:
            workspace.frames[link] = concrete.frame
        if isinstance(kind.field, fields.Boxes):
            workspace.links["outlines"][link] = address_of(concrete.state)
        elif concrete.state is not None:
            workspace.states[link] = concrete.state
