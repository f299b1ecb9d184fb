"""Fuse one more move into the open pass, where that leaves the picture as it would be step by step.

The pass has one matrix. Its window shrinks with each crop, so cropped pixels stay gone, and each frame that
a later move looks beyond is kept as edges, outside which the fill shows.
"""

import math

import numpy as np

from augkit.engine.fusing.passes import open_pass
from augkit.engine.planning import matrices
from augkit.engine.planning.links import argument
from augkit.engine.planning.matrices import Matrix, keeps_axes, load, product, scaling, store, swaps_axes
from augkit.engine.planning.records import instruction_at, link_at
from augkit.native.jit import helper, subroutine
from augkit.native.memory import Record, copy_bytes, pointer
from augkit.plan.instructions import CONSTANT_BORDER, Op
from augkit.plan.tables import MAX_EDGES, Dtype, Interpolation

Edge = tuple[float, float, float]

# Where a nearest sample falls exactly between two pixels, it takes the later one of the frame that it is
# resampled from, whatever flips came before.
NUDGE = 1e-6
SLACK = 1e-4


@helper
def _frame_edge(frame: Record, side: int) -> Edge:
    sign = 1.0 - 2.0 * (side & 1)
    return (
        (sign, 0.0, float(frame.width * (side & 1)))
        if side < 2
        else (0.0, sign, float(frame.height * (side & 1)))
    )


@subroutine
def _carried(edge: Edge, inverse: Matrix, frame: Record) -> tuple[Edge, bool]:
    """An edge in the coordinates after a move, and whether any pixel there is not wholly inside it."""
    p, q, r = edge
    m = inverse
    a, b, c = p * m[0] + q * m[3] + r * m[6], p * m[1] + q * m[4] + r * m[7], p * m[2] + q * m[5] + r * m[8]
    # It blends over one pixel of the old frame or of the new one, whichever is wider.
    depth, slope = abs(m[6] * frame.width / 2 + m[7] * frame.height / 2 + m[8]), a * a + b * b
    if (depth != 1.0) | (slope != 1.0):  # whole moves are spared the root and the divisions
        scale = max(depth, math.sqrt(slope), 1e-12)
        a, b, c = a / scale, b / scale, c / scale
    least = c + min(a * 0.5, a * (frame.width - 0.5)) + min(b * 0.5, b * (frame.height - 0.5))
    return (a, b, c), least < 0.5 - SLACK


@subroutine
def looks_outside(machine: Record, link: Record) -> bool:
    op, before = (
        instruction_at(machine.instructions, link.instruction).op,
        link_at(machine.links, link.parent),
    )
    opens = False
    for side in range(4 if op == Op.PAD or op == Op.WARP else 0):
        opens |= _carried(_frame_edge(before.frame, side), load(link.inverse), link.frame)[1]
    return opens


@helper
def _fill_value(machine: Record, link: Record, channel: int) -> float:
    instruction = instruction_at(machine.instructions, link.instruction)
    position = min(instruction.first_number + channel, instruction.count - 1)
    value = (
        argument(machine, instruction, link.registers, position)
        if position >= instruction.first_number
        else 0.0
    )
    if instruction.dtype <= Dtype.UINT16:
        return np.rint(min(value, instruction.peak)) if value > 0.0 else 0.0
    return value


@subroutine
def set_fill(builder: Record, machine: Record, link: Record) -> None:
    current, instruction = open_pass(builder), instruction_at(machine.instructions, link.instruction)
    current.fill, current.fill_bytes = builder.numbers_used, builder.numbers_used + link.channels
    builder.numbers_used += 2 * link.channels
    spare = builder.numbers + 8 * builder.numbers_used
    for channel in range(link.channels):
        value = pointer(builder.numbers, np.float64)[current.fill + channel] = _fill_value(
            machine, link, channel
        )
        if not instruction.is_float:
            pointer(spare, np.int64)[0] = int(value)
        elif instruction.item_size == 4:
            pointer(spare, np.float32)[0] = value
        else:
            pointer(spare, np.float64)[0] = value
        raw = builder.numbers + 8 * current.fill_bytes + channel * instruction.item_size
        copy_bytes(raw, spare, instruction.item_size)


@helper
def can_join(builder: Record, machine: Record, link: Record, opens: bool) -> bool:
    current, instruction = open_pass(builder), instruction_at(machine.instructions, link.instruction)
    before = link_at(machine.links, link.parent).frame
    so_far, step = load(current.matrix), load(link.inverse)
    exact, smooth = matrices.is_exact(step), current.interpolation != Interpolation.NEAREST
    if builder.filtered:
        return False
    if exact and not opens:
        # A separable resize would lose its quality if it had to be done as a warp.
        return builder.commutes and not (smooth and keeps_axes(so_far) and swaps_axes(step))
    if current.op_count or builder.bordered:
        return False
    if opens and instruction.border != CONSTANT_BORDER:
        return not (builder.resampled or current.edge_count)
    if opens and current.edge_count:
        same_fill = current.edge_count + 4 <= MAX_EDGES
        for channel in range(link.channels):
            same_fill &= pointer(builder.numbers, np.float64)[current.fill + channel] == _fill_value(
                machine, link, channel
            )
        if not same_fill:
            return False
    if exact:
        return not (smooth and keeps_axes(so_far) and swaps_axes(step))
    will_smooth = instruction.interpolation != Interpolation.NEAREST
    if will_smooth and keeps_axes(step) and swaps_axes(so_far):
        return False
    if not builder.resampled:
        # A filter must weigh padding as it does pixels, which edges only approximate.
        return not (will_smooth and current.edge_count and keeps_axes(step))
    if instruction.readings != builder.readings:
        return False
    if instruction.interpolation != current.interpolation or (
        smooth and not instruction.antialias & builder.antialias
    ):
        return False
    shrunk = max(matrices.strides(so_far, before.height, before.width)) > 1.01
    enlarges = min(matrices.strides(step, link.frame.height, link.frame.width)) < 0.99
    # Detail that was lost stays lost. And a shrinking resize is the very prefilter that a warp would need.
    return not (shrunk and (enlarges or (smooth and keeps_axes(so_far) and not keeps_axes(step))))


@helper
def join(builder: Record, machine: Record, link: Record, opens: bool) -> None:
    current, instruction = open_pass(builder), instruction_at(machine.instructions, link.instruction)
    before, step = link_at(machine.links, link.parent).frame, load(link.inverse)
    if not matrices.is_exact(step):
        _narrow_window(current, before)
        builder.resampled, builder.antialias, current.interpolation = (
            1,
            instruction.antialias,
            instruction.interpolation,
        )
        builder.readings = instruction.readings
        if current.interpolation == Interpolation.NEAREST:
            step = product(scaling(1.0, 1.0, NUDGE, NUDGE), step)
    is_filled = opens and instruction.border == CONSTANT_BORDER
    if is_filled:
        set_fill(builder, machine, link)
    elif opens:
        builder.bordered, current.border = 1, instruction.border
    edges, old_count, current.edge_count = current.edges, current.edge_count, 0
    for i in range(old_count + 4 * is_filled):
        old = (
            (edges[3 * i], edges[3 * i + 1], edges[3 * i + 2])
            if i < old_count
            else _frame_edge(before, i - old_count)
        )
        edge, cuts = _carried(old, step, link.frame)
        if cuts:
            at = 3 * current.edge_count
            edges[at], edges[at + 1], edges[at + 2] = edge
            current.edge_count += 1
    store(current.matrix, product(load(current.matrix), step))
    if not (builder.resampled or builder.bordered):
        _narrow_window(current, link.frame)


@subroutine
def _narrow_window(current: Record, frame: Record) -> None:
    """To the source pixels that `frame`, the pass's present one, shows."""
    matrix, window = load(current.matrix), current.window
    if keeps_axes(matrix) or swaps_axes(matrix):
        x0, y0 = matrix[2], matrix[5]
        x1, y1 = matrices.mapped(matrix, float(frame.width), float(frame.height))
        window.left, window.right = narrowed(
            window.left, window.right, min(x0, x1) + SLACK, max(x0, x1) - SLACK
        )
        window.top, window.bottom = narrowed(
            window.top, window.bottom, min(y0, y1) + SLACK, max(y0, y1) - SLACK
        )


@helper
def narrowed(start: int, stop: int, low: float, high: float) -> tuple[int, int]:
    """The pixels from `start` to `stop` that the range from `low` to `high` touches, or the nearest one."""
    first = int(min(max(float(start), np.floor(low)), stop - 1.0))
    return first, int(max(min(float(stop), np.ceil(high)), first + 1.0))
