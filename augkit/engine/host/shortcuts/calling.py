"""What a shortcut is told, how it reads its arguments, and how it hands over its result."""

from collections.abc import Callable

import numba
import numpy as np

from augkit.engine.geometry.views import (
    form_at,
    new_view,
    put,
    start_boxes_of,
    value_at,
    view_at,
    view_of,
)
from augkit.engine.planning.links import argument
from augkit.engine.planning.matrices import IDENTITY, store
from augkit.engine.planning.records import ANY, FRAME, MACHINE, instruction_at, link_at
from augkit.native.jit import Compiled, compiled, helper, subroutine
from augkit.native.memory import Address, Record, address_of_record, copy_bytes, pointer, records

SETTINGS = np.dtype(
    [
        ("forms", "i8"),  # the address of a `FORM` for the result, and then one for each argument
        ("like", "i8"),  # the argument in whose frame a spatial result lies
        ("function", "i8"),
        ("axes", "i8"),  # one axis, or a bit for each of several
        ("parts", "i8"),  # the address of an index's parts
        ("part_count", "i8"),
        ("normal", "i8"),
        ("per_batch", "i8"),
        ("at_output", "i8"),
        ("cut", "i8"),
        ("byte_masks", "i8"),  # what boxes are fitted to
        ("reads_masks", "i8"),  # as patches
        ("min_size", "f8"),
        ("min_visible", "f8"),
    ]
)
FRAME_SIZE = FRAME.itemsize
_settings_at = records(SETTINGS)


def shortcut(function: Callable[[Record], None]) -> Compiled:
    """It takes the machine, whose `row` and `index` say which sample and which instruction."""
    return compiled(numba.void(numba.from_dtype(MACHINE)), bookkeeping=True)(function)


@helper
def instruction_of(machine: Record) -> Record:
    return instruction_at(machine.instructions, machine.index)


@helper
def settings_of(machine: Record) -> Record:
    return _settings_at(instruction_of(machine).settings, 0)


@helper
def result_form(machine: Record) -> Record:
    return form_at(settings_of(machine).forms, 0)


@helper
def argument_form(machine: Record, position: int) -> Record:
    return form_at(settings_of(machine).forms, 1 + position)


@helper
def number(machine: Record, position: int) -> float:
    """An argument's register."""
    return argument(
        machine, instruction_of(machine), machine.registers + 8 * machine.row * machine.length, position
    )


@helper
def link_of(machine: Record, position: int) -> Record:
    return link_at(machine.links, int(number(machine, position)))


@subroutine
def operand(machine: Record, position: int) -> Address:
    """The view of an argument, or 0: then give up."""
    form, register = argument_form(machine, position), number(machine, position)
    if form.rank:
        return view_of(machine, int(register), form)
    address = new_view(machine, form.element, form.rank, 1, 1, 1)
    return address if address and put(view_at(address, 0).address, form.element, register) else 0


@helper
def new_result(machine: Record, first: int, second: int, third: int) -> Address:
    form = result_form(machine)
    return new_view(machine, form.element, form.rank, first, second, third)


@helper
def hand_over(machine: Record, register: float) -> None:
    at = machine.row * machine.length + machine.index
    pointer(machine.registers, np.float64)[at], pointer(machine.done, np.uint8)[at] = register, 1


@helper
def own_link_id(machine: Record) -> int:
    return machine.row * machine.slots + instruction_of(machine).slot


@helper
def new_link(machine: Record, address: Address, count: int) -> Record:
    """The result's link, as a stored array's. It has no frame yet."""
    link = link_at(machine.links, own_link_id(machine))
    link.instruction, link.parent, link.address, link.outlines = machine.index, -1, address, 0
    link.count, link.channels = count, 1
    return link


@helper
def lay_like(link: Record, other: Record) -> None:
    copy_bytes(address_of_record(link), address_of_record(other), FRAME_SIZE)


@subroutine
def finish(machine: Record, view: Record) -> None:
    """Hand over a contiguous array, or its one number, unless it contradicts the result's type."""
    form, declared = result_form(machine), instruction_of(machine).shape
    if form.rank == 0:
        hand_over(machine, value_at(view, 0, 0, 0))
        return
    for axis in range(form.rank):
        if declared[axis] != ANY and declared[axis] != view.shape[axis]:
            return
    link = new_link(machine, view.address, view.shape[0])
    if form.is_boxes:
        lay_like(link, link_of(machine, settings_of(machine).like))
        if not start_boxes_of(machine, link, form, view):
            return
    else:
        frame, link.channels, link.frame.bend = link.frame, view.shape[2], 0.0
        frame.height, frame.width = (1, link.count) if form.rank == 1 else (link.count, view.shape[1])
        frame.source_height, frame.source_width = frame.height, frame.width
        store(frame.pose, IDENTITY)
    hand_over(machine, float(own_link_id(machine)))
