"""Writing a plan: the pass under construction, and the buffers, ops and numbers that it refers to."""

import numpy as np

from augkit.engine.planning import matrices
from augkit.engine.planning.links import argument
from augkit.engine.planning.matrices import IDENTITY, load, product, scaling, store
from augkit.engine.planning.records import instruction_at, link_at
from augkit.native.jit import helper, subroutine
from augkit.native.memory import Record, copy_bytes, pointer, records
from augkit.plan.tables import (
    BUFFER,
    HEADER,
    JOB,
    NONE,
    OP,
    PASS,
    PREFILTER_ABOVE,
    RADIUS,
    TABLES,
    Border,
    Dtype,
    Interpolation,
    Sampler,
    Slot,
)

BUILDER = np.dtype(
    [
        *HEADER.descr,
        *((f"{table}_room", "i8") for table in TABLES),
        ("most_numbers", "i8"),  # that any one link adds
        ("may_repeat", "i8"),  # whether one job may move several objects' masks
        ("pending_sources", "i8"),  # buffers whose images are still encoded
        # The pass under construction.
        ("resampled", "i8"),
        ("antialias", "i8"),
        ("readings", "i8"),  # those of the instruction that has resampled it
        ("bordered", "i8"),  # its border mode shows, so its window must stay as it is
        ("filtered", "i8"),  # its sampler is chosen, and no geometry can join it
        ("commutes", "i8"),  # flips and crops may go before all its point ops
    ],
    align=True,
)
PASS_SIZE = PASS.itemsize

builder_at = records(BUILDER)
header_at = records(HEADER)
job_at = records(JOB)
pass_at = records(PASS)
op_at = records(OP)
buffer_at = records(BUFFER)


@helper
def open_pass(builder: Record) -> Record:
    return pass_at(builder.passes, builder.passes_used)


@helper
def set_rect(rect: Record, left: int, top: int, right: int, bottom: int) -> None:
    rect.left, rect.top, rect.right, rect.bottom = left, top, right, bottom


@helper
def set_whole(rect: Record, buffer: Record) -> None:
    rect.left, rect.top, rect.right, rect.bottom = 0, 0, buffer.width, buffer.height


@subroutine
def add_buffer(builder: Record, machine: Record, link: Record, slot: int) -> int:
    """A buffer of the size and dtype of one of the link's planes."""
    instruction = instruction_at(machine.instructions, link.instruction)
    buffer = buffer_at(builder.buffers, builder.buffers_used)
    buffer.address, buffer.slot, buffer.link, buffer.offset, buffer.plane_stride = 0, slot, NONE, 0, 0
    buffer.dtype, buffer.item_size, buffer.channels = instruction.dtype, instruction.item_size, link.channels
    buffer.repeats, buffer.repeat_stride = 0, 0
    resize_buffer(buffer, link.frame.height, link.frame.width)
    buffer.needed.left, buffer.needed.top, buffer.needed.right, buffer.needed.bottom = 0, 0, 0, 0
    builder.buffers_used += 1
    return builder.buffers_used - 1


@helper
def resize_buffer(buffer: Record, height: int, width: int) -> None:
    buffer.height, buffer.width, buffer.row_stride = height, width, width * buffer.channels * buffer.item_size


@subroutine
def add_source(builder: Record, machine: Record, link_id: int, plane: int) -> int:
    link = link_at(machine.links, link_id)
    index = add_buffer(builder, machine, link, Slot.SOURCE.value)
    buffer = buffer_at(builder.buffers, index)
    buffer.link, buffer.offset = link_id, plane * buffer.height * buffer.row_stride
    buffer.address = link.address + buffer.offset
    builder.pending_sources += link.address == 0
    return index


@helper
def other_scratch(builder: Record, buffer: int) -> int:
    in_a = buffer_at(builder.buffers, buffer).slot == Slot.SCRATCH_A
    return Slot.SCRATCH_A.value + in_a


@subroutine
def add_numbers(builder: Record, machine: Record, link: Record) -> int:
    instruction, start = instruction_at(machine.instructions, link.instruction), builder.numbers_used
    for position in range(instruction.first_number, instruction.count):
        value = argument(machine, instruction, link.registers, position)
        pointer(builder.numbers, np.float64)[builder.numbers_used] = value
        builder.numbers_used += 1
    return start


@subroutine
def begin(builder: Record, source: int) -> None:
    """Open a pass that copies `source`."""
    new = open_pass(builder)
    new.source, new.operand, new.first_op, new.op_count = source, NONE, builder.ops_used, 0
    new.numbers, new.fill, new.fill_bytes, new.edge_count, new.pasted = 0, 0, 0, 0, 0
    new.fades = 0
    new.interpolation, new.border = Interpolation.NEAREST.value, Border.EDGE.value
    new.stretch_x, new.stretch_y = 1.0, 1.0
    set_whole(new.window, buffer_at(builder.buffers, source))
    store(new.matrix, IDENTITY)
    builder.resampled, builder.antialias, builder.bordered, builder.filtered, builder.commutes = 0, 0, 0, 0, 1


@helper
def is_plain_copy(builder: Record, machine: Record, link: Record) -> bool:
    """Whether the open pass, which leads to `link`, would only repeat its source."""
    current = open_pass(builder)
    source = buffer_at(builder.buffers, current.source)
    same = (source.height == link.frame.height) & (source.width == link.frame.width)
    same &= source.dtype == instruction_at(machine.instructions, link.instruction).dtype
    busy = builder.resampled + builder.filtered + builder.bordered + current.op_count + current.edge_count
    return same & (busy == 0) & (load(current.matrix) == IDENTITY)


@subroutine
def close(builder: Record, machine: Record, link: Record, slot: int, planar: bool) -> int:
    """Choose the open pass's sampler, and have it write `link` to a new buffer, which is returned.

    With the slot SOURCE, that is whichever scratch is free.
    """
    current = open_pass(builder)
    source, matrix = buffer_at(builder.buffers, current.source), load(current.matrix)
    if builder.filtered:
        pass
    elif current.interpolation == Interpolation.NEAREST:
        same_dtype = source.dtype == instruction_at(machine.instructions, link.instruction).dtype
        # A raw fill cannot be written for float16.
        is_raw = same_dtype & (current.op_count == 0) & (not planar) & (source.dtype != Dtype.FLOAT16)
        current.sampler = Sampler.MOVE.value if is_raw else Sampler.NEAREST.value
    else:
        along_x, along_y = matrices.strides(matrix, link.frame.height, link.frame.width)
        along_x, along_y = max(1.0, along_x * builder.antialias), max(1.0, along_y * builder.antialias)
        if matrices.keeps_axes(matrix) and not builder.bordered:
            current.sampler, current.stretch_x, current.stretch_y = Sampler.RESIZE.value, along_x, along_y
            if current.edge_count == 0 and source.slot != Slot.SOURCE:
                _inherit_padding(current, pass_at(builder.passes, builder.passes_used - 1))
        else:
            if max(along_x, along_y) > PREFILTER_ABOVE:
                current = _prefilter(builder, machine, link, along_x, along_y)
            current.sampler = Sampler.WARP.value
            if current.interpolation == Interpolation.AREA:
                current.interpolation = Interpolation.BILINEAR.value
    current.target = add_buffer(
        builder, machine, link, slot if slot else other_scratch(builder, current.source)
    )
    set_whole(current.region, buffer_at(builder.buffers, current.target))
    builder.passes_used += 1
    return current.target


@helper
def _inherit_padding(resize: Record, last: Record) -> None:
    """Where a resize would weigh nothing but the fill of the pass before it, give it that fill instead."""
    if (last.target != resize.source) | (last.sampler != Sampler.MOVE) | (last.pasted != 0):
        return
    m, edges, radius = resize.matrix, resize.edges, max(RADIUS[resize.interpolation], 1.0)
    for i in range(0, 3 * last.edge_count, 3):
        a, b, c = last.edges[i], last.edges[i + 1], last.edges[i + 2]
        if (a == 0) == (b == 0):
            continue
        reach = radius * (abs(a) * resize.stretch_x + abs(b) * resize.stretch_y) + abs(a + b)
        scale, at = abs(a * m[0] + b * m[4]), 3 * resize.edge_count
        edges[at], edges[at + 1] = np.sign(a * m[0]), np.sign(b * m[4])
        edges[at + 2] = np.ceil((a * m[2] + b * m[5] + c + reach) / scale)  # between pixels: none is blended
        resize.fill, resize.fill_bytes, resize.edge_count = last.fill, last.fill_bytes, resize.edge_count + 1


@helper
def _prefilter(builder: Record, machine: Record, link: Record, along_x: float, along_y: float) -> Record:
    """Antialias a warp: shrink its window first, in a pass of its own. Returns the warp's pass."""
    shrink = open_pass(builder)
    address = builder.passes + builder.passes_used * PASS_SIZE
    copy_bytes(address + PASS_SIZE, address, PASS_SIZE)
    builder.passes_used += 1
    warp, window, source = open_pass(builder), shrink.window, buffer_at(builder.buffers, shrink.source)
    shrink.target = warp.source = add_buffer(builder, machine, link, other_scratch(builder, shrink.source))
    small = buffer_at(builder.buffers, shrink.target)
    height, width = window.bottom - window.top, window.right - window.left
    small.dtype, small.item_size = source.dtype, source.item_size
    resize_buffer(small, max(1, int(height / along_y + 0.5)), max(1, int(width / along_x + 0.5)))
    x, y = width / small.width, height / small.height
    shrink.sampler, shrink.stretch_x, shrink.stretch_y = Sampler.RESIZE.value, x, y
    shrink.op_count, shrink.edge_count, shrink.border = 0, 0, Border.EDGE.value
    store(shrink.matrix, scaling(x, y, float(window.left), float(window.top)))
    store(warp.matrix, product(scaling(1 / x, 1 / y, -window.left / x, -window.top / y), load(warp.matrix)))
    set_whole(shrink.region, small)
    set_whole(warp.window, small)
    return warp
