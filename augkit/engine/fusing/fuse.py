"""Turn chains of links into jobs, with as few passes as leave the picture the same."""

import math

import numpy as np
from numba import int64

from augkit.engine.fusing import geometry
from augkit.engine.fusing.passes import (
    PASS_SIZE,
    add_buffer,
    add_numbers,
    add_source,
    begin,
    buffer_at,
    builder_at,
    close,
    is_plain_copy,
    job_at,
    op_at,
    open_pass,
    pass_at,
    resize_buffer,
    set_rect,
    set_whole,
)
from augkit.engine.geometry.patches import row_in_parent
from augkit.engine.planning import matrices
from augkit.engine.planning.links import argument, prefetch_next, prefetch_registers
from augkit.engine.planning.matrices import load, scaling, store
from augkit.engine.planning.records import NO_KERNEL, Layout, instruction_at, link_at, machine_at
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, copy_bytes, pointer
from augkit.plan import kernels
from augkit.plan.instructions import CONSTANT_BORDER, Group, Op
from augkit.plan.tables import (
    BUFFER,
    BYTES_BEFORE_EDGES,
    EDGE_BYTES,
    NONE,
    RADIUS,
    Border,
    Dtype,
    Interpolation,
    Sampler,
    Slot,
)

MOST_PER_LINK = 5  # passes, ops or buffers
FAR = 2.0**40
_BUFFER_SIZE = BUFFER.itemsize
_ROUND = kernels.ROUND.code


@compiled(
    int64(int64, int64, int64, int64, int64, int64, int64, int64, int64), bookkeeping=True, both_ways=True
)
def fuse(
    machine_address: Address,
    builder_address: Address,
    ids_at: Address,
    count: int,
    target: Address,
    sample_stride: int,
    object_stride: int,
    row_stride: int,
    plane_stride: int,
) -> int:
    """Add the jobs that write these links to `target`, a batch with those strides in bytes.

    With no `sample_stride`, `target` is a table with the address of a tight array for each link.
    Returns 0 if the plan's tables are too small.
    """
    machine, builder = machine_at(machine_address, 0), builder_at(builder_address, 0)
    for k in range(count):
        link_id = pointer(ids_at, np.int64)[k]
        link = link_at(machine.links, link_id)
        has_planes = instruction_at(machine.instructions, link.instruction).layout == Layout.PLANES
        prefetch_registers(machine, k + 1)
        length = _gather(machine, link_id)
        for plane in range(link.count if has_planes else 1):
            if has_planes:
                _choose_plane(machine, length, plane)
            repeats = plane > 0 and _is_one_move(builder, job_at(builder.jobs, builder.jobs_used - 1))
            if repeats and _joins_last_job(builder, machine, length, object_stride if sample_stride else 0):
                continue
            if not _has_room(builder, length, link.channels):
                return 0
            job = job_at(builder.jobs, builder.jobs_used)
            job.first_pass, job.first_buffer, job.fault = builder.passes_used, builder.buffers_used, 0
            if repeats:
                output = buffer_at(builder.buffers, _repeat(builder, machine, length))
            else:
                output = buffer_at(builder.buffers, _build(builder, machine, length, plane_stride != 0))
            if sample_stride:
                output.address = target + k * sample_stride + plane * object_stride
                output.row_stride, output.plane_stride = row_stride, plane_stride
            else:
                output.address = pointer(target, np.int64)[k] + plane * output.height * output.row_stride
            set_whole(output.needed, output)
            job.pass_count = builder.passes_used - job.first_pass
            job.buffer_count = builder.buffers_used - job.first_buffer
            for index in range(builder.passes_used - 1, job.first_pass - 1, -1):
                if not repeats:
                    _limit_region(builder, pass_at(builder.passes, index))
            builder.jobs_used += 1
    return 1


@helper
def _is_one_move(builder: Record, job: Record) -> bool:
    """Whether it is one pass from its source to its output, which reads no other buffer."""
    return (job.pass_count == 1) & (job.buffer_count == 2)


@helper
def _offset_of_plane(machine: Record, length: int, source: Record) -> int:
    return pointer(machine.stack, np.int64)[2 * length - 1] * source.height * source.row_stride


@helper
def _joins_last_job(builder: Record, machine: Record, length: int, object_stride: int) -> bool:
    """Have its one move repeat, if the plane on the stack is the next in its source."""
    source = buffer_at(builder.buffers, builder.buffers_used - 2)
    target = buffer_at(builder.buffers, builder.buffers_used - 1)
    stride = source.height * source.row_stride
    is_next = _offset_of_plane(machine, length, source) == source.offset + (source.repeats + 1) * stride
    is_move = pass_at(builder.passes, builder.passes_used - 1).sampler == Sampler.MOVE
    if not (builder.may_repeat and object_stride and is_next and is_move):
        return False
    source.repeats = target.repeats = source.repeats + 1
    source.repeat_stride, target.repeat_stride = stride, object_stride
    return True


@helper
def _repeat(builder: Record, machine: Record, length: int) -> int:
    """In `_build`'s place: the last job's one pass again, from the plane on the stack."""
    first, step_at = builder.buffers_used, builder.passes + builder.passes_used * PASS_SIZE
    edges = pass_at(step_at, -1).edge_count
    copy_bytes(step_at, step_at - PASS_SIZE, BYTES_BEFORE_EDGES + edges * EDGE_BYTES)
    buffers_at = builder.buffers + first * _BUFFER_SIZE
    copy_bytes(buffers_at, buffers_at - 2 * _BUFFER_SIZE, 2 * _BUFFER_SIZE)
    step, source = open_pass(builder), buffer_at(builder.buffers, first)
    step.source, step.target = first, first + 1
    source.repeats = buffer_at(builder.buffers, first + 1).repeats = 0
    offset = _offset_of_plane(machine, length, source)
    source.address, source.offset = source.address - source.offset + offset, offset
    builder.passes_used, builder.buffers_used = builder.passes_used + 1, first + 2
    return first + 1


@helper
def _gather(machine: Record, link_id: int) -> int:
    """Put the chain on the stack, last link first, each with the plane 0."""
    stack, length = pointer(machine.stack, np.int64), 0
    while True:
        stack[2 * length], stack[2 * length + 1] = link_id, 0
        length += 1
        link = link_at(machine.links, link_id)
        prefetch_next(machine, link)
        if link.address or link.parent < 0:
            return length
        link_id = link.parent


@helper
def _choose_plane(machine: Record, length: int, plane: int) -> None:
    """Give each link on the stack the plane that is wanted of it."""
    stack = pointer(machine.stack, np.int64)
    for at in range(length - 1):
        stack[2 * at + 1] = plane
        plane = row_in_parent(machine, link_at(machine.links, stack[2 * at]), plane)
    stack[2 * length - 1] = plane


@helper
def _operand_id(machine: Record, link: Record, position: int) -> int:
    return int(
        argument(machine, instruction_at(machine.instructions, link.instruction), link.registers, position)
    )


@helper
def _has_room(builder: Record, length: int, channels: int) -> bool:
    rows = min(builder.passes_room - builder.passes_used, builder.ops_room - builder.ops_used)
    rows = min(rows, builder.buffers_room - builder.buffers_used)
    numbers = builder.numbers_room - builder.numbers_used > length * (builder.most_numbers + 2 * channels + 2)
    return (builder.jobs_used < builder.jobs_room) & (rows > MOST_PER_LINK * length) & numbers


@helper
def _build(builder: Record, machine: Record, length: int, planar: bool) -> int:
    """The passes for the chain on the stack. Returns the buffer of the result."""
    stack = pointer(machine.stack, np.int64)
    begin(builder, add_source(builder, machine, stack[2 * length - 2], stack[2 * length - 1]))
    for at in range(length - 2, -1, -1):
        link = link_at(machine.links, stack[2 * at])
        instruction, before = (
            instruction_at(machine.instructions, link.instruction),
            link_at(machine.links, link.parent),
        )
        op, moves, opens = instruction.op, instruction.group == Group.MOVE, False
        if moves:
            opens = geometry.looks_outside(machine, link)
            stores = not geometry.can_join(builder, machine, link, opens)
        else:
            stores = (op == Op.DISPLACE) | (op == Op.PASTE)
            stores |= (instruction.is_sampler != 0) | (instruction.table_size != 0)
        # A paste writes into the result so far, so that must be ours.
        borrowed = (op == Op.PASTE) & (
            buffer_at(builder.buffers, open_pass(builder).source).slot == Slot.SOURCE
        )
        if borrowed or (stores and not is_plain_copy(builder, machine, before)):
            begin(builder, close(builder, machine, before, Slot.SOURCE.value, False))
        if moves:
            geometry.join(builder, machine, link, opens)
        elif op == Op.DISPLACE:
            _displace(builder, machine, link)
        elif op == Op.PASTE:
            _paste(builder, machine, link, stack[2 * at + 1])
        elif op == Op.EFFECT and instruction.kernel != NO_KERNEL:
            _add_effect(builder, machine, link)
    last, source = link_at(machine.links, stack[0]), open_pass(builder).source
    if (
        buffer_at(builder.buffers, source).slot != Slot.SOURCE
        and not planar
        and is_plain_copy(builder, machine, last)
    ):
        buffer_at(builder.buffers, source).slot = Slot.OUTPUT.value
        return source
    return close(builder, machine, last, Slot.OUTPUT.value, planar)


@helper
def _whole_operand(builder: Record, machine: Record, link: Record, position: int) -> int:
    index = add_source(builder, machine, _operand_id(machine, link, position), 0)
    buffer = buffer_at(builder.buffers, index)
    set_whole(buffer.needed, buffer)
    return index


@helper
def _displace(builder: Record, machine: Record, link: Record) -> None:
    current, instruction = open_pass(builder), instruction_at(machine.instructions, link.instruction)
    builder.filtered, current.sampler = 1, Sampler.DISPLACE.value
    current.operand, current.interpolation = (
        _whole_operand(builder, machine, link, 1),
        instruction.interpolation,
    )
    current.border = max(instruction.border, Border.EDGE.value)
    current.fades = instruction.border == CONSTANT_BORDER
    geometry.set_fill(builder, machine, link)


@helper
def _paste(builder: Record, machine: Record, link: Record, plane: int) -> None:
    current, instruction = open_pass(builder), instruction_at(machine.instructions, link.instruction)
    canvas, source, x, y = current.source, _operand_id(machine, link, 1), 0, 0
    patch = link_at(machine.links, source)
    if patch.address == 0:  # then it is a crop of a stored picture
        source, x, y = patch.parent, int(patch.inverse[2]), int(patch.inverse[5])
    begin(builder, add_source(builder, machine, source, plane))
    height, width = patch.frame.height, patch.frame.width
    set_rect(current.window, x, y, x + width, y + height)
    top = np.rint(max(-FAR, min(FAR, argument(machine, instruction, link.registers, 2))))
    left = np.rint(max(-FAR, min(FAR, argument(machine, instruction, link.registers, 3))))
    current.sampler, current.pasted, current.target = Sampler.MOVE.value, 1, canvas
    if instruction.count == 5:
        current.operand = _whole_operand(builder, machine, link, 4)
    store(current.matrix, scaling(1.0, 1.0, x - left, y - top))
    set_rect(current.region, int(left), int(top), int(left) + width, int(top) + height)
    builder.passes_used += 1
    begin(builder, canvas)


@helper
def _add_effect(builder: Record, machine: Record, link: Record) -> None:
    current, instruction = open_pass(builder), instruction_at(machine.instructions, link.instruction)
    numbers, operand = add_numbers(builder, machine, link), NONE
    if instruction.first_number == 2:
        operand = _whole_operand(builder, machine, link, 1)
    if instruction.table_size:
        operand = current.target = add_buffer(builder, machine, link, Slot.TABLE.value)
        table = buffer_at(builder.buffers, operand)
        table.dtype, table.item_size, table.channels = Dtype.FLOAT32.value, 4, 1
        resize_buffer(table, 1, instruction.table_size)
        set_whole(table.needed, table)
        set_whole(current.region, table)
        current.sampler, current.numbers = instruction.measure, numbers
        builder.passes_used += 1
        begin(builder, current.source)
        current = open_pass(builder)
    if instruction.is_sampler:
        builder.filtered, current.sampler, current.numbers, current.operand = (
            1,
            instruction.kernel,
            numbers,
            operand,
        )
        return
    # These filters overshoot, and storing their result as integers would have cut that off.
    overshoots = (current.interpolation == Interpolation.BICUBIC) | (
        current.interpolation == Interpolation.LANCZOS
    )
    rounds = overshoots & (current.op_count == 0) & (instruction.peak > 1.0)
    for i in range(1 - rounds, 2):
        op = op_at(builder.ops, builder.ops_used)
        op.kind = instruction.kernel if i else _ROUND
        op.numbers, op.operand, op.colors, op.peak = (
            numbers,
            operand if i else NONE,
            instruction.colors,
            instruction.peak,
        )
        builder.ops_used += 1
        current.op_count += 1
    builder.commutes &= instruction.commutes


@helper
def _within_edges(current: Record, axis: int, start: int, stop: int) -> tuple[int, int]:
    """The columns or rows that the pass's straight edges do not leave wholly to the fill."""
    low, high, edges = -math.inf, math.inf, current.edges
    for i in range(0, 3 * current.edge_count, 3):
        slope = edges[i + axis] if edges[i + 1 - axis] == 0 else 0.0
        if slope > 0:
            low = max(low, (-1 - edges[i + 2]) / slope)
        elif slope < 0:
            high = min(high, (-1 - edges[i + 2]) / slope)
    return geometry.narrowed(start, stop, low, high)


@helper
def _limit_region(builder: Record, current: Record) -> None:
    """Compute only what later passes read, and note what that takes from the source."""
    region, wanted, window = current.region, buffer_at(builder.buffers, current.target).needed, current.window
    left, top = max(region.left, wanted.left), max(region.top, wanted.top)
    right, bottom = min(region.right, wanted.right), min(region.bottom, wanted.bottom)
    if right <= left or bottom <= top:
        set_rect(region, wanted.left, wanted.top, wanted.left, wanted.top)
        return
    set_rect(region, left, top, right, bottom)
    left, right = _within_edges(current, 0, left, right)
    top, bottom = _within_edges(current, 1, top, bottom)
    x0, y0, x1, y1, matrix = -math.inf, -math.inf, math.inf, math.inf, load(current.matrix)
    if current.sampler <= Sampler.WARP and current.border == Border.EDGE and matrices.is_affine(matrix):
        x, y = matrices.mapped(matrix, (left + right) / 2, (top + bottom) / 2)
        across, down, radius = (right - left) / 2, (bottom - top) / 2, RADIUS[current.interpolation]
        reach_x = abs(matrix[0]) * across + abs(matrix[1]) * down + np.ceil(radius * current.stretch_x) + 1
        reach_y = abs(matrix[3]) * across + abs(matrix[4]) * down + np.ceil(radius * current.stretch_y) + 1
        x0, y0, x1, y1 = x - reach_x, y - reach_y, x + reach_x, y + reach_y
    left, right = geometry.narrowed(window.left, window.right, x0, x1)
    top, bottom = geometry.narrowed(window.top, window.bottom, y0, y1)
    needed = buffer_at(builder.buffers, current.source).needed
    if needed.right > needed.left:
        left, top = min(left, needed.left), min(top, needed.top)
        right, bottom = max(right, needed.right), max(bottom, needed.bottom)
    set_rect(needed, left, top, right, bottom)
