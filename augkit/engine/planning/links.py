"""The instructions that make links: sizes, matrices and frames are worked out here, but no pixel moves."""

import math

import numpy as np

from augkit.engine.planning import matrices
from augkit.engine.planning.matrices import IDENTITY, Matrix, load, product, scaling, store
from augkit.engine.planning.records import LINK, Layout, Problem, instruction_at, link_at
from augkit.native.jit import helper, subroutine
from augkit.native.memory import Address, Record, address_of_record, copy_bytes, pointer
from augkit.native.vectors import CACHE_LINE, prefetch
from augkit.plan.instructions import Group, Op

LINK_SIZE = LINK.itemsize
_INHERITED_BYTES = dict(LINK.fields or ())["instruction"][1]  # its frame, count and channels
SNAP = 1e-9  # the cosine of 90° is not quite 0, but a quarter turn must move whole pixels
SAME_POSE = 1e-6


@helper
def argument(machine: Record, instruction: Record, registers: Address, position: int) -> float:
    return pointer(registers, np.float64)[pointer(machine.arguments, np.int64)[instruction.first + position]]


@helper
def link_argument(machine: Record, instruction: Record, registers: Address, position: int) -> Record:
    return link_at(machine.links, int(argument(machine, instruction, registers, position)))


@helper
def prefetch_next(machine: Record, link: Record) -> None:
    """The same link of the next sample. A large batch's links leave the cache between their uses."""
    start = address_of_record(link) + machine.slots * LINK_SIZE
    for address in range(start, start + LINK_SIZE + CACHE_LINE - 1, CACHE_LINE):
        prefetch(address)


@helper
def prefetch_registers(machine: Record, row: int) -> None:
    start = machine.registers + 8 * row * machine.length
    for address in range(start, start + 8 * machine.length, CACHE_LINE):
        prefetch(address)


@subroutine
def extend(machine: Record, row: int, index: int, max_pixels: float) -> int:
    """Put a new link on the chain of instruction `index`'s first argument, unless nothing would change."""
    instruction = instruction_at(machine.instructions, index)
    registers = machine.registers + 8 * row * machine.length
    parent_id = int(argument(machine, instruction, registers, 0))
    own_id = row * machine.slots + instruction.slot
    copy_bytes(machine.links + own_id * LINK_SIZE, machine.links + parent_id * LINK_SIZE, _INHERITED_BYTES)
    link = link_at(machine.links, own_id)
    prefetch_next(machine, link)
    link.instruction, link.registers, link.parent, link.address, link.outlines = (
        index,
        registers,
        parent_id,
        0,
        0,
    )
    if instruction.op == Op.TAKE:
        problem, changes = _take(machine, instruction, link)
    elif instruction.group == Group.LINK:
        problem, changes = _check_operands(machine, instruction, link), True
    else:
        problem, changes = _move(machine, instruction, link, max_pixels)
    pointer(registers, np.float64)[index] = own_id if changes else parent_id
    return problem


@helper
def _move(machine: Record, instruction: Record, link: Record, max_pixels: float) -> tuple[int, bool]:
    frame, op = link.frame, instruction.op
    old_height, old_width = float(frame.height), float(frame.width)
    if frame.height == 0:
        return Problem.NO_FRAME.value, False
    # The stack has room beyond its deepest use.
    given = pointer(machine.stack + 8 * machine.length, np.float64)
    for position in range(1, instruction.first_number):
        given[position - 1] = argument(machine, instruction, link.registers, position)
    a, b, c, d = given[0], given[1], given[2], given[3]
    height, width, problem = old_height, old_width, Problem.NONE.value
    if op == Op.FLIP:
        x, y = -1.0 if a else 1.0, -1.0 if b else 1.0
        matrix = scaling(x, y, width * (x < 0), height * (y < 0))
    elif op == Op.TRANSPOSE:
        matrix, height, width = (0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0), width, height
    elif op == Op.RESIZE:
        matrix, height, width = scaling(b / width, a / height, 0.0, 0.0), a, b
    elif op == Op.CROP:
        if not (min(a, b) >= 0 and a + c <= height and b + d <= width):
            problem = Problem.CROP_OUTSIDE.value
        matrix, height, width = scaling(1.0, 1.0, -b, -a), c, d
    elif op == Op.PAD:
        if not min(a, b, c, d) >= 0:
            problem = Problem.BAD_PADDING.value
        if (a == 0) & (b == 0) & (c == 0) & (d == 0) & (height * width <= max_pixels):
            return problem, False
        matrix, height, width = scaling(1.0, 1.0, c, a), height + a + b, width + c + d
    else:
        matrix, height, width = (
            _tidied(pointer(machine.stack + 8 * (machine.length + 2), np.float64), frame),
            a,
            b,
        )
    inverse = matrices.inverted(matrix)
    if not (height >= 1 and width >= 1 and (height - np.floor(height)) + (width - np.floor(width)) == 0.0):
        return Problem.BAD_SIZE.value, False
    if problem == Problem.NONE and height * width > max_pixels:
        problem = Problem.TOO_LARGE.value
    if problem == Problem.NONE and not matrices.magnitude(matrix) + matrices.magnitude(inverse) < 1e12:
        problem = Problem.BAD_MATRIX.value
    frame.height, frame.width = int(height), int(width)
    store(link.matrix, matrix)
    store(link.inverse, inverse)
    in_pixels = product(matrix, matrices.scaled(load(frame.pose), old_width, old_height))
    store(frame.pose, matrices.scaled(in_pixels, 1 / width, 1 / height))
    return problem, (height != old_height) | (width != old_width) | (matrix != IDENTITY)


@helper
def _tidied(m: Record, frame: Record) -> Matrix:
    """Scaled to end in 1. It is NaN if a corner of the frame would lie on or beyond the horizon."""
    scale = m[8]
    for i in range(9):
        value = m[i] / scale
        m[i] = np.rint(value) if abs(value - np.rint(value)) < SNAP else value
    if not 1.0 + min(m[6] * frame.width, 0.0) + min(m[7] * frame.height, 0.0) > 0.0:
        m[0] = math.nan
    return load(m)


@helper
def _take(machine: Record, instruction: Record, link: Record) -> tuple[int, bool]:
    chosen = link_argument(machine, instruction, link.registers, 1)
    if link.count != argument(machine, instruction, link.registers, 2):
        return Problem.COUNTS_DIFFER.value, False
    rows, changes = pointer(chosen.address, np.int64), chosen.count != link.count
    for i in range(chosen.count):
        if not 0 <= rows[i] < link.count:
            return Problem.NO_SUCH_OBJECT.value, False
        changes |= rows[i] != i
    link.count = chosen.count
    return Problem.NONE.value, changes


@helper
def _same_size(a: Record, b: Record) -> bool:
    return (a.frame.height == b.frame.height) & (a.frame.width == b.frame.width)


@helper
def _check_operands(machine: Record, instruction: Record, link: Record) -> int:
    if instruction.op == Op.EFFECT and not instruction.same_size:
        return Problem.NONE.value
    other = link_argument(machine, instruction, link.registers, 1)
    if instruction.op == Op.DISPLACE:
        offsets, total = pointer(other.address, np.float32), 1.0
        for i in range(2 * other.frame.height * other.frame.width):
            total += abs(offsets[i]) * (1 + i % 7)
        link.frame.bend += total
        if link.frame.height == 0:
            return Problem.NO_FRAME.value
        fine = min(other.frame.height, other.frame.width) >= 2 and total < 1e15
        return Problem.NONE.value if fine else Problem.BAD_OFFSETS.value
    if instruction.op == Op.PASTE:
        if instruction.layout == Layout.PLANES and other.count != link.count:
            return Problem.COUNTS_DIFFER.value
        if instruction.count == 4:
            return Problem.NONE.value
        link = link_argument(machine, instruction, link.registers, 4)
    return Problem.NONE.value if _same_size(link, other) else Problem.SIZES_DIFFER.value


@helper
def lies_on_an_image(machine: Record, instruction: Record, registers: Address) -> bool:
    value = link_argument(machine, instruction, registers, 0)
    any_size = instruction_at(machine.instructions, value.instruction).layout == Layout.NORMALIZED_POINTS
    for position in range(1, instruction.count):
        image = link_argument(machine, instruction, registers, position)
        ours, theirs = value.frame.pose, image.frame.pose
        distance = abs(value.frame.bend - image.frame.bend)
        for i in range(0 if load(ours) == load(theirs) else 9):
            distance += abs(ours[i] / ours[8] - theirs[i] / theirs[8])
        if (any_size or _same_size(value, image)) and not distance > SAME_POSE:
            return True
    return value.frame.height == 0
