"""Hand a batch's values to the input instructions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from augkit import fields
from augkit.backends.memory import to_host
from augkit.codecs import Encoded
from augkit.engine.geometry.boxes import start_boxes
from augkit.engine.inputs.files import are_files, bind_encoded, bind_files
from augkit.engine.inputs.flat import FlatBinder, takes_flat
from augkit.engine.planning.program import Program
from augkit.engine.planning.workspace import Workspace
from augkit.engine.running.values import write
from augkit.errors import DataError
from augkit.fields.forms import Key
from augkit.graph.types import Type
from augkit.graph.values import Concrete
from augkit.native.memory import address_of
from augkit.storage.flat import FlatSamples, Picked

EXACT_INTEGERS = 2**53  # registers are float64
_NUMBERS = (int, float, np.number, np.bool_)


class Binder:
    """For one program, whose inputs it has sorted by what they need."""

    def __init__(self, program: Program) -> None:
        kinds = {key: program.types[index] for key, index in program.inputs.items()}
        self._inputs, self._kinds = program.inputs, kinds
        self._numbers = {key: np.dtype(kind.dtype) for key, kind in kinds.items() if kind.is_scalar}
        self._pixels = [key for key, kind in kinds.items() if kind.is_pixels]
        self._frame = min(self._pixels, key=lambda key: _frame_rank(kinds[key]), default=None)
        self._placed = [key for key, kind in kinds.items() if kind.is_points or kind.has_planes]
        self._checked = [key for key, kind in kinds.items() if _has_check(kind.field)]
        self._annotations = [key for key in kinds if key in self._placed or key in self._checked]
        self._program = program
        self._flat: tuple[FlatSamples | None, FlatBinder | None] = None, None  # the last that were offered

    def __call__(self, workspace: Workspace, columns: Mapping[Key, list[Any]], *, vetted: bool) -> bool:
        """Values not `vetted` by `typed_columns` are taken only if all are just as the program expects."""
        if not isinstance(columns, Picked):
            bound = columns if self._bind_lists(workspace, columns, vetted) else None
        else:
            bound = self._bind_picked(workspace, columns)
        if bound is None:
            return False
        for key in self._annotations:
            try:
                self._place(workspace, key, bound)
            except DataError as error:
                error.field = key
                raise
        return True

    def _bind_picked(self, workspace: Workspace, picked: Picked) -> Mapping[Any, list[Any]] | None:
        flat, bind = self._flat
        if flat is not picked.flat:
            flat = picked.flat
            is_taken = not self._checked and takes_flat(self._program, flat)
            bind = FlatBinder(self._program, flat) if is_taken else None
            self._flat = flat, bind
        bound = bind(workspace, picked) if bind else None
        if bound or (bind and picked.flat.sizes):  # lists of annotated files would meet the same doubt
            return bound
        try:
            columns: dict[Any, list[Any]] = dict(picked)
        except DataError:
            return None  # it comes again when the samples are read one by one, and is that sample's
        return columns if self._bind_lists(workspace, columns, vetted=False) else None

    def _bind_lists(self, workspace: Workspace, columns: Mapping[Key, list[Any]], vetted: bool) -> bool:
        files = []
        for key, index in self._inputs.items():
            values = columns[key]
            if key in self._numbers:
                if not _bind_numbers(workspace, key, values, self._numbers[key], vetted):
                    return False
            elif vetted:
                workspace.bind(index, workspace.rows, values)
                if key in self._pixels:
                    bind_encoded(workspace, index, values)
            elif index in workspace.files.fields and are_files(values):
                files.append(key)  # they are read last, so that it is not in vain
            elif not _bind_unvetted(workspace, index, values, self._kinds[key]):
                return False
        return all(bind_files(workspace, self._inputs[key], columns[key]) for key in files)

    def _place(self, workspace: Workspace, key: Key, columns: Mapping[Key, list[Any]]) -> None:
        """Put annotations on the sample's picture, and have their field check them."""
        index, field = self._inputs[key], self._kinds[key].field
        if self._frame is not None and key in self._placed:
            workspace.place(index, workspace.rows, self._inputs[self._frame])
        if isinstance(field, fields.Boxes):
            start_boxes(workspace, index, workspace.rows, columns[key], given=True)
        if field is None or key not in self._checked:
            return
        for row, value in enumerate(columns[key]):
            try:
                field.check(value.decode() if isinstance(value, Encoded) else to_host(value))
            except DataError as error:
                error.position = row
                raise


def _frame_rank(kind: Type) -> tuple[bool, bool]:
    """Images come first. Object masks come last, since with no objects they may tell no size."""
    return not kind.is_image, kind.is_per_object


def _has_check(field: fields.Field | None) -> bool:
    return field is not None and type(field).check is not fields.Field.check


def _bind_unvetted(workspace: Workspace, index: int, values: list[Any], kind: Type) -> bool:
    if kind.dtype != "object":
        return workspace.bind(index, workspace.rows, values, vetted=False)
    are_strings = not kind.shape and type(values) is list and all(isinstance(value, str) for value in values)
    return are_strings and workspace.bind(index, workspace.rows, values)  # `FileNames` are not text


def _bind_numbers(workspace: Workspace, key: Key, values: list[Any], dtype: np.dtype, vetted: bool) -> bool:
    if not vetted:
        for sort in set(map(type, values)):
            if not issubclass(sort, _NUMBERS):
                return False
    index, numbers = workspace.program.inputs[key], np.array(values, dtype if vetted else None)
    if numbers.dtype != dtype:
        return False
    if index in workspace.program.read:
        if dtype.kind in "iu" and (large := np.abs(numbers) > EXACT_INTEGERS).any():
            reason = "steps compute exactly only up to 2**53. Pass it through untouched, or as a string."
            raise DataError(reason, field=key, position=int(np.argmax(large)))
        workspace.registers[: len(values), index] = numbers
    workspace.given[index] = numbers
    return True


def bind_concrete(workspace: Workspace, key: Key, column: list[Concrete]) -> None:
    """Values from eager mode, which bring their frames with them."""
    index = workspace.program.inputs[key]
    kind, values = workspace.program.types[index], [concrete.value for concrete in column]
    if kind.is_scalar:
        _bind_numbers(workspace, key, values, np.dtype(kind.dtype), vetted=True)
        return
    if not kind.shape:
        workspace.bind(index, workspace.rows, values)
        return
    write(workspace, index, workspace.rows, values)
    for link, concrete in zip(workspace.ids(index, workspace.rows).tolist(), column, strict=True):
        if concrete.frame is not None:
            workspace.frames[link] = concrete.frame
        if isinstance(kind.field, fields.Boxes):
            workspace.links["outlines"][link] = address_of(concrete.state)
        elif concrete.state is not None:
            workspace.states[link] = concrete.state
