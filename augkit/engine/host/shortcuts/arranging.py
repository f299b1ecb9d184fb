"""Shortcuts that pick, join, count and draw."""

from enum import IntEnum

import numpy as np

from augkit.engine.geometry.views import (
    MOST_AXES,
    MOST_VALUES,
    VIEW_SIZE,
    Element,
    new_view,
    place_in,
    put,
    value_at,
    values_in,
    view_at,
)
from augkit.engine.host.shortcuts.calling import (
    finish,
    instruction_of,
    new_result,
    number,
    operand,
    settings_of,
    shortcut,
)
from augkit.engine.planning.arena import allocate
from augkit.engine.planning.draws import fill_with_draws, key_of
from augkit.native.jit import helper, subroutine
from augkit.native.memory import Address, Record, pointer, records

MOST_SORTED = 512  # by insertion
FAR = 1 << 60  # a slice's open end


class Part(IntEnum):
    SLICE = 0
    NEW = 1
    AT = 2
    ROWS = 3  # a vector of booleans or of row numbers, as the first part


# A bound is that of the argument at its `_from`, unless that is 0. So is the key of AT and ROWS.
PART = np.dtype([(name, "i8") for name in ("kind", "start", "stop", "step", "start_from", "stop_from")])
_part_at = records(PART)


@subroutine
def _copy(source: Record, target: Record, shape: tuple[int, int, int]) -> bool:
    for i in range(shape[0]):
        for j in range(shape[1]):
            for k in range(shape[2]):
                if not put(place_in(target, i, j, k), target.element, value_at(source, i, j, k)):
                    return False
    return True


@helper
def _bound(machine: Record, given: int, position: int, size: int, step: int) -> int:
    bound = int(max(min(number(machine, position), FAR), -FAR)) if position else given
    bound += size if bound < 0 else 0
    return min(max(bound, 0), size) if step > 0 else min(max(bound, -1), size - 1)


@helper
def _slice(machine: Record, source: Record, sliced: Record) -> bool:
    """Make `sliced` the view that the parts give. ROWS leaves its axis whole."""
    settings, axis, rank, sliced.address = settings_of(machine), 0, 0, source.address
    for place in range(settings.part_count):
        part = _part_at(settings.parts, place)
        if part.kind == Part.NEW:
            rank += 1
            continue
        size, stride, step = source.shape[axis], source.strides[axis], part.step
        if part.kind == Part.AT:
            at = number(machine, part.start_from)
            if not -size <= at < size:
                return False
            sliced.address += (int(at) + (size if int(at) < 0 else 0)) * stride
        else:
            start, stop = 0, size
            if part.kind == Part.SLICE:
                start = _bound(machine, part.start, part.start_from, size, step)
                stop = _bound(machine, part.stop, part.stop_from, size, step)
            sliced.shape[rank], sliced.strides[rank] = max(-((start - stop) // step), 0), stride * step
            sliced.address += start * stride
            rank += 1
        axis += 1
    return True


@helper
def _rows(machine: Record, size: int) -> Address:
    """The view of the row numbers that argument 1 picks, or 0."""
    given = operand(machine, 1)
    if not given:
        return 0
    key = view_at(given, 0)
    address, is_flags = (
        new_view(machine, Element.INT64.value, 1, key.shape[0], 1, 1),
        key.element == Element.BOOL,
    )
    if not address or (is_flags and key.shape[0] != size):
        return 0
    rows, count = pointer(view_at(address, 0).address, np.int64), 0
    for place in range(key.shape[0]):
        row = int(value_at(key, place, 0, 0))
        if not (is_flags or -size <= row < size):
            return 0
        rows[count] = place if is_flags else row + (size if row < 0 else 0)
        count += row != 0 or not is_flags
    view_at(address, 0).shape[0] = count
    return address


@shortcut
def index(machine: Record) -> None:
    given = operand(machine, 0)
    spare = new_view(machine, view_at(given, 0).element, 0, 1, 1, 1) if given else 0
    if not spare or not _slice(machine, view_at(given, 0), view_at(spare, 0)):
        return
    sliced = view_at(spare, 0)
    count, second, third = sliced.shape[0], sliced.shape[1], sliced.shape[2]
    if _part_at(settings_of(machine).parts, 0).kind != Part.ROWS:
        address = new_result(machine, count, second, third)
        if address and _copy(sliced, view_at(address, 0), (count, second, third)):
            finish(machine, view_at(address, 0))
        return
    rows = _rows(machine, count)
    address = new_result(machine, view_at(rows, 0).shape[0], second, third) if rows else 0
    if not address:
        return
    result = view_at(address, 0)
    source_start, result_start = sliced.address, result.address
    for place in range(result.shape[0]):
        sliced.address = source_start + int(value_at(view_at(rows, 0), place, 0, 0)) * sliced.strides[0]
        result.address = result_start + place * result.strides[0]
        if not _copy(sliced, result, (1, second, third)):
            return
    result.address = result_start
    finish(machine, result)


@shortcut
def join(machine: Record) -> None:
    """Concatenate. Arguments with an axis less than the result are stacked."""
    count, axis, total = instruction_of(machine).count, settings_of(machine).axes, 0
    table = allocate(machine, 8 * count)
    if not table:
        return
    views = pointer(table, np.int64)
    for position in range(count):
        views[position] = operand(machine, position)
        if not views[position]:
            return
        view = view_at(views[position], 0)
        if view.rank < instruction_of(machine).rank:
            for later in range(MOST_AXES - 1, axis, -1):
                view.shape[later], view.strides[later] = view.shape[later - 1], view.strides[later - 1]
            view.shape[axis] = 1
        for other in range(MOST_AXES):
            if other != axis and view.shape[other] != view_at(views[0], 0).shape[other]:
                return
        total += view.shape[axis]
    shape = view_at(views[0], 0).shape
    address = new_result(
        machine,
        total if axis == 0 else shape[0],
        total if axis == 1 else shape[1],
        total if axis == 2 else shape[2],
    )
    if not address:
        return
    result = view_at(address, 0)
    for position in range(count):
        view = view_at(views[position], 0)
        if not _copy(view, result, (view.shape[0], view.shape[1], view.shape[2])):
            return
        result.address += view.shape[axis] * result.strides[axis]
    result.address = address + VIEW_SIZE
    finish(machine, result)


@helper
def _size(machine: Record, position: int) -> int:
    """An argument that is a size, 1 past the last one, or negative if no array can have it."""
    size = number(machine, position) if position < instruction_of(machine).count else 1.0
    return int(size) if 0.0 <= size <= MOST_VALUES else -1


@shortcut
def arange(machine: Record) -> None:
    address = new_result(machine, _size(machine, 0), 1, 1)
    if address:
        result = view_at(address, 0)
        for row in range(result.shape[0]):
            pointer(result.address, np.int64)[row] = row
        finish(machine, result)


@shortcut
def argsort(machine: Record) -> None:
    """Stable."""
    given = operand(machine, 0)
    address = new_result(machine, view_at(given, 0).shape[0], 1, 1) if given else 0
    if not address or view_at(given, 0).shape[0] > MOST_SORTED:
        return
    keys, result = view_at(given, 0), view_at(address, 0)
    order = pointer(result.address, np.int64)
    for row in range(result.shape[0]):
        key, place = value_at(keys, row, 0, 0), row
        if np.isnan(key):
            return
        while place and value_at(keys, order[place - 1], 0, 0) > key:
            order[place] = order[place - 1]
            place -= 1
        order[place] = row
    finish(machine, result)


@shortcut
def random_array(machine: Record) -> None:
    settings, address = (
        settings_of(machine),
        new_result(machine, _size(machine, 1), _size(machine, 2), _size(machine, 3)),
    )
    if address:
        result, key = view_at(address, 0), key_of(machine.seed, machine.epoch, settings.per_batch)
        sample = pointer(machine.indices, np.int64)[0 if settings.per_batch else machine.row]
        fill_with_draws(result.address, values_in(result), settings.normal, key, number(machine, 0), sample)
        finish(machine, result)
