"""Points and boxes follow the chain of their links.

A box travels as its outline, cut to every frame on the way. So it is transformed once, however many
steps turn it, and what was cropped off it stays gone. Until a step turns it, its bounds are all that is kept.
"""

import math

import numpy as np
from numba import int64, void

from augkit.engine.geometry.patches import row_in_parent
from augkit.engine.planning import matrices
from augkit.engine.planning.arena import allocate
from augkit.engine.planning.links import link_argument
from augkit.engine.planning.records import instruction_at, link_at, machine_at
from augkit.native.jit import compiled, helper, subroutine
from augkit.native.memory import Address, Pointer, Record, copy_bytes, pointer, records
from augkit.native.vectors import CACHE_LINE, prefetch
from augkit.plan.instructions import Op

CORNERS = 64  # the most that an outline can have
OUTLINE = np.dtype(
    [
        ("count", "i8"),  # of its corners. It is 0 once nothing is left
        ("turned", "i8"),  # it is no longer an upright rectangle around its object
        ("share", "f8"),  # of its area that has stayed in the frames
        ("clear", "f8"),  # the share of that which no hole hides
        ("bounds", "f8", (4,)),  # left, top, right, bottom
        ("points", "f8", (2 * CORNERS,)),  # only once it has turned. Last, as few of them are in use
    ],
    align=True,
)
OUTLINE_SIZE = OUTLINE.itemsize
_POINTS_AT = OUTLINE_SIZE - 16 * CORNERS
outline_at = records(OUTLINE)


@helper
def copy_outline(target: Address, source: Address) -> None:
    copy_bytes(target, source, _POINTS_AT)
    if outline_at(source, 0).turned:
        copy_bytes(target + _POINTS_AT, source + _POINTS_AT, 16 * outline_at(source, 0).count)


@helper
def prefetch_outlines(table: Address, count: int) -> None:
    """A rectangle has one line of the cache, too far from the next for the processor to see it coming."""
    for address in range(table, table + count * OUTLINE_SIZE, OUTLINE_SIZE):
        prefetch(address)


@helper
def new_outlines(machine: Record, count: int) -> Address:
    """A table in the arena with a spare row before it, or 0: then give up."""
    address = allocate(machine, (count + 1) * OUTLINE_SIZE + CACHE_LINE)
    if not address:
        return 0
    address = (address + CACHE_LINE) & -CACHE_LINE
    prefetch_outlines(address, count + 1)
    return address + OUTLINE_SIZE


@subroutine
def _move(machine: Record, link: Record, address: Address, count: int) -> None:
    instruction, points = instruction_at(machine.instructions, link.instruction), pointer(address, np.float64)
    if instruction.op == Op.DISPLACE:
        grid = link_argument(machine, instruction, link.registers, 1)
        for i in range(0, 2 * count, 2):
            points[i], points[i + 1] = _displaced(grid, link.frame, points[i], points[i + 1])
    else:
        matrix = matrices.load(link.matrix)
        for i in range(0, 2 * count, 2):
            points[i], points[i + 1] = matrices.mapped(matrix, points[i], points[i + 1])


@helper
def _cell(position: float, size: int, nodes: int) -> tuple[int, float, float]:
    """The grid cell of a coordinate, the place in it, and how fast that place changes."""
    rate = (nodes - 1) / size
    at = min(position * rate, nodes - 1.0) if position > 0.0 else 0.0
    cell = min(int(at), nodes - 2)
    return cell, at - cell, rate if 0.0 <= position <= size else 0.0


@helper
def _offset(nodes: Pointer, at: int, row: int, u: float, v: float) -> tuple[float, float, float]:
    """One component of the offset, and its slopes within the cell."""
    a, b, c, d = float(nodes[at]), float(nodes[at + 2]), float(nodes[at + row]), float(nodes[at + row + 2])
    upper, lower = a + (b - a) * u, c + (d - c) * u
    return upper + (lower - upper) * v, (b - a) * (1 - v) + (d - c) * v, lower - upper


@helper
def _displaced(grid: Record, frame: Record, x: float, y: float) -> tuple[float, float]:
    """The offsets lead from the output to the input, so Newton's method finds where a point goes."""
    nodes, row = pointer(grid.address, np.float32), 2 * grid.frame.width
    p, q, best_p, best_q, least, length = x, y, x, y, math.inf, 1.0
    step_x = step_y = 0.0
    for _ in range(60):
        column, u, rate_x = _cell(p, frame.width, grid.frame.width)
        line, v, rate_y = _cell(q, frame.height, grid.frame.height)
        dx, xu, xv = _offset(nodes, line * row + 2 * column, row, u, v)
        dy, yu, yv = _offset(nodes, line * row + 2 * column + 1, row, u, v)
        miss_x, miss_y = p + dx - x, q + dy - y
        if abs(miss_x) + abs(miss_y) < least:
            best_p, best_q, least, length = p, q, abs(miss_x) + abs(miss_y), 1.0
            a, b, c, d = 1 + xu * rate_x, xv * rate_y, yu * rate_x, 1 + yv * rate_y
            det = a * d - b * c
            step_x, step_y = (
                ((d * miss_x - b * miss_y) / det, (a * miss_y - c * miss_x) / det)
                if det > 0.01
                else (miss_x, miss_y)
            )
        else:
            length /= 2
        if least < 1e-7:
            break
        p, q = best_p - length * step_x, best_q - length * step_y
    return best_p, best_q


@helper
def _is_inside(points: Pointer, count: int, frame: Record) -> bool:
    is_inside, width, height = True, float(frame.width), float(frame.height)
    for i in range(0, 2 * count, 2):
        x, y = points[i], points[i + 1]
        is_inside &= (x >= 0.0) & (x <= width) & (y >= 0.0) & (y <= height)
    return is_inside


@subroutine
def _clip(address: Address, count: int, room: int, spare: Address, frame: Record) -> int:
    """Cut a ring to the frame, in place (Sutherland-Hodgman). Returns its new length."""
    points, kept = pointer(address, np.float64), pointer(spare, np.float64)
    for side in range(4 if frame.height > 0 and not _is_inside(points, count, frame) else 0):
        axis, sign = side >> 1, 1.0 - 2.0 * (side & 1)
        limit, length = float((frame.height if axis else frame.width) * (side & 1)), 0
        while length < count and sign * (points[2 * length + axis] - limit) >= 0.0:
            length += 1
        if length == count:  # this side cuts nothing
            continue
        length = 0
        for i in range(count):
            here, before = 2 * i, 2 * (i - 1 if i else count - 1)
            depth, earlier = sign * (points[here + axis] - limit), sign * (points[before + axis] - limit)
            if depth * earlier < 0.0 and length < room:
                start, end = points[before + 1 - axis], points[here + 1 - axis]
                kept[2 * length + axis] = limit
                kept[2 * length + 1 - axis] = start + (end - start) * earlier / (earlier - depth)
                length += 1
            if depth >= 0.0 and length < room:
                kept[2 * length], kept[2 * length + 1] = points[here], points[here + 1]
                length += 1
        count = length
        copy_bytes(address, spare, 16 * count)
    return count


@helper
def _area(points: Pointer, count: int) -> float:
    total = 0.0
    for i in range(count):
        j = i - 1 if i else count - 1
        total += (points[2 * j] - points[2 * i]) * (points[2 * j + 1] + points[2 * i + 1])
    return abs(total) / 2


@helper
def _subdivide(address: Address, count: int, spare: Address) -> int:
    """More corners, so that straight sides can bend. It leaves room for those that clipping adds."""
    points, old, parts = pointer(address, np.float64), pointer(spare, np.float64), max(1, 48 // max(count, 1))
    copy_bytes(spare, address, 16 * count)
    for i in range(2 * count * parts):
        side, axis = i // 2 // parts, i & 1
        start, end = old[2 * side + axis], old[2 * ((side + 1) % count) + axis]
        points[i] = start + (end - start) * (i // 2 % parts) / parts
    return count * parts


@helper
def _set_bounds(outline: Record) -> None:
    for axis in range(2):
        low = high = outline.points[axis] if outline.count else 0.0
        for i in range(outline.count):
            low, high = min(low, outline.points[2 * i + axis]), max(high, outline.points[2 * i + axis])
        outline.bounds[axis], outline.bounds[2 + axis] = low, high


@helper
def _set_rectangle(outline: Record, frame: Record, x0: float, y0: float, x1: float, y1: float) -> float:
    """Between two opposite corners, and cut to the frame. Returns the share of its area that stays."""
    left, top, right, bottom = min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
    whole, bounds = (right - left) * (bottom - top), outline.bounds
    if frame.height > 0:
        left, right = max(left, 0.0), min(right, float(frame.width))
        top, bottom = max(top, 0.0), min(bottom, float(frame.height))
    if (right < left) | (bottom < top) | (outline.count == 0):
        left = top = right = bottom = 0.0
        outline.count = 0
    bounds[0], bounds[1], bounds[2], bounds[3] = left, top, right, bottom
    return (right - left) * (bottom - top) / whole if whole > 0.0 else 0.0


@helper
def start_outline(outline: Record, frame: Record) -> None:
    """Make it the rectangle of its bounds, cut to the frame."""
    bounds, outline.turned, outline.count = outline.bounds, 0, 4
    _set_rectangle(outline, frame, bounds[0], bounds[1], bounds[2], bounds[3])


@helper
def _start_turning(outline: Record) -> None:
    for corner in range(4):
        outline.points[2 * corner] = outline.bounds[2 * (corner == 1 or corner == 2)]
        outline.points[2 * corner + 1] = outline.bounds[1 + 2 * (corner >= 2)]
    outline.turned = 1
    # Rounding would give a mere line an area, and turning it would give it bounds.
    outline.share *= (outline.bounds[2] > outline.bounds[0]) & (outline.bounds[3] > outline.bounds[1])


@subroutine
def _follow_turned(machine: Record, link: Record, address: Address, spare: Address) -> None:
    outline, ring = outline_at(address, 0), address + _POINTS_AT
    points = pointer(ring, np.float64)
    if not outline.turned:
        _start_turning(outline)
    if instruction_at(machine.instructions, link.instruction).op == Op.DISPLACE:
        outline.count = _subdivide(ring, outline.count, spare)
    _move(machine, link, ring, outline.count)
    whole = _area(points, outline.count)
    if not (whole > 0.0 and _is_inside(points, outline.count, link.frame)):
        outline.count = _clip(ring, outline.count, CORNERS, spare, link.frame)
        outline.share *= _area(points, outline.count) / whole if whole > 0.0 else 0.0


@helper
def _follow_link(machine: Record, link: Record, table: Address, count: int, spare: Address) -> None:
    matrix = matrices.load(link.matrix)
    bends = instruction_at(machine.instructions, link.instruction).op == Op.DISPLACE
    turns = bends or not (matrices.keeps_axes(matrix) or matrices.swaps_axes(matrix))
    for row in range(count):
        outline = outline_at(table, row)
        if turns or outline.turned:
            _follow_turned(machine, link, table + row * OUTLINE_SIZE, spare)
        else:
            x0, y0 = matrices.mapped(matrix, outline.bounds[0], outline.bounds[1])
            x1, y1 = matrices.mapped(matrix, outline.bounds[2], outline.bounds[3])
            outline.share *= _set_rectangle(outline, link.frame, x0, y0, x1, y1)


@subroutine
def _follow(machine: Record, link_id: int, table: Address, spare: Address) -> None:
    """Write the link's outlines, from the nearest ones up its chain."""
    stack = pointer(machine.stack + 8 * machine.length, np.int64)  # the planner may be using the first half
    length, link = 0, link_at(machine.links, link_id)
    count = link.count
    while not link.outlines:
        stack[length], link_id = link_id, link.parent
        length, link = length + 1, link_at(machine.links, link_id)
    prefetch_outlines(link.outlines, link.count)
    for place in range(count):
        row = place
        for at in range(length):
            row = row_in_parent(machine, link_at(machine.links, stack[at]), row)
        copy_outline(table + place * OUTLINE_SIZE, link.outlines + row * OUTLINE_SIZE)
    for at in range(length - 1, -1, -1):
        link = link_at(machine.links, stack[at])
        if instruction_at(machine.instructions, link.instruction).op != Op.TAKE:
            _follow_link(machine, link, table, count, spare)
    for row in range(count):
        if outline_at(table, row).turned:
            _set_bounds(outline_at(table, row))


@subroutine
def outlines_in(machine: Record, link_id: int) -> Address:
    """The table of a link's outlines, or 0 if the arena lacks memory."""
    link = link_at(machine.links, link_id)
    table = 0 if link.outlines else new_outlines(machine, link.count)
    if table:
        _follow(machine, link_id, table, table - OUTLINE_SIZE)
        link.outlines = table
    return link.outlines


@compiled(void(int64, int64, int64, int64, int64))
def trace_outlines(
    machine_address: Address, ids_at: Address, count: int, target: Address, starting: int
) -> None:
    """Write the outlines of these links' boxes to a table, in order, and remember them in the links.

    If `starting`, they are made from the bounds that the table holds. Its first row is spare.
    """
    machine, address = machine_at(machine_address, 0), target + OUTLINE_SIZE
    for k in range(count):
        link_id = pointer(ids_at, np.int64)[k]
        link = link_at(machine.links, link_id)
        if starting:
            for row in range(link.count):
                start_outline(outline_at(address, row), link.frame)
        else:
            _follow(machine, link_id, address, target)
        link.outlines = address
        address += link.count * OUTLINE_SIZE


@compiled(int64(int64, int64, int64, int64, int64))
def move_points(machine_address: Address, link_id: int, address: Address, count: int, room: int) -> int:
    """Take points through one link, in place. With `room`, they are a ring, which is also cut to the frame.

    The array then holds twice `room` points. Returns how many points there are now.
    """
    machine = machine_at(machine_address, 0)
    link = link_at(machine.links, link_id)
    _move(machine, link, address, count)
    return _clip(address, count, room, address + 16 * room, link.frame) if room else count
