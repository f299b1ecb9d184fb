"""The bounds that a mask will have, found in its source without making it.

After flips, crops, padding and one resize, each column of a mask shows one column of its source, and each
row one row. Only the rim of the object is read.
"""

from typing import Any

import numpy as np

from augkit.backends.memory import ON_DEVICE
from augkit.engine.fusing.geometry import NUDGE
from augkit.engine.geometry.patches import is_blank, row_in_parent, set_bounds
from augkit.engine.planning.links import argument
from augkit.engine.planning.records import instruction_at, link_at
from augkit.fields.boxes import FIT_MARGIN
from augkit.native.jit import helper, subroutine
from augkit.native.memory import Address, Pointer, Record, pointer
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import CACHE_LINE, load, prefetch, splat, store
from augkit.plan.instructions import CONSTANT_BORDER, Op
from augkit.plan.tables import Interpolation

STRIP = 8  # columns that are searched at once. Most rows then cost one line of the cache
_PROBED = 16  # one in so many rows

# Columns or rows: a scale, an offset, a start and a stop. Each from the start to the stop shows the source's
# at scale * centre + offset.
Lines = tuple[float, float, int, int]


@helper
def _source_of(lines: Lines, index: int) -> int:
    return floor_index(lines[0] * (index + 0.5) + lines[1])


@helper
def _showing(lines: Lines, low: int, high: int) -> Lines:
    """Those that show the source's from `low` to `high`. No centre falls exactly on either."""
    scale, offset, start, stop = lines
    first, last = floor_index((low - offset) / scale + 0.5), floor_index((high - offset) / scale + 0.5)
    return scale, offset, greater(start, lesser(first, last)), lesser(stop, greater(first, last))


@helper
def _shown(lines: Lines) -> tuple[int, int]:
    """Where the source's start and stop."""
    first, last = _source_of(lines, lines[2]), _source_of(lines, lines[3] - 1)
    return lesser(first, last), greater(first, last) + 1


@helper
def _in_parent(lines: Lines, scale: float, offset: float) -> Lines:
    return scale * lines[0], scale * lines[1] + offset, lines[2], lines[3]


@helper
def _pads_with_zeros(machine: Record, link: Record) -> bool:
    instruction = instruction_at(machine.instructions, link.instruction)
    is_zero = instruction.border == CONSTANT_BORDER
    for position in range(instruction.first_number, instruction.count):
        is_zero &= argument(machine, instruction, link.registers, position) == 0.0
    return is_zero


@subroutine
def find_extent(machine: Record, link: Record, plane: int, patch: Record, spare: Address) -> bool:
    """Shrink the patch's bounds to what a mask of the link holds in them. It gets no pixels.

    Returns False, and changes nothing, for any other chain. `spare` has room for `STRIP` bytes.
    """
    columns = 1.0, 0.0, greater(patch.left, 0), lesser(patch.right, link.frame.width)
    rows, resizes = (1.0, 0.0, greater(patch.top, 0), lesser(patch.bottom, link.frame.height)), 0
    while link.parent >= 0:
        instruction = instruction_at(machine.instructions, link.instruction)
        op, inverse, parent = instruction.op, link.inverse, link_at(machine.links, link.parent)
        is_resize = op == Op.RESIZE and instruction.interpolation == Interpolation.NEAREST
        is_exact = op == Op.FLIP or op == Op.CROP or (op == Op.PAD and _pads_with_zeros(machine, link))
        if not (is_resize or is_exact or op == Op.TAKE):
            return False
        resizes, nudge = resizes + is_resize, NUDGE if is_resize else 0.0
        if op != Op.TAKE:
            columns = _in_parent(columns, inverse[0], inverse[2] + nudge)
            rows = _in_parent(rows, inverse[4], inverse[5] + nudge)
        if op == Op.PAD:
            columns, rows = _showing(columns, 0, parent.frame.width), _showing(rows, 0, parent.frame.height)
        link, plane = parent, row_in_parent(machine, link, plane)
    # Whether two resizes become one is for the fuser to say.
    if resizes > 1 or not 0 < link.address < ON_DEVICE // 2 or link.frame.width < STRIP:
        return False
    origin = link.address + plane * link.frame.height * link.frame.width
    _search(patch, origin, link.frame.width, columns, rows, spare)
    return True


@helper
def _distinct(lines: Lines) -> Lines:
    """An enlargement shows all of the source's lines, so those are searched in its place."""
    if abs(lines[0]) > 1.0:
        return lines
    start, stop = _shown(lines)
    return 1.0, 0.0, start, stop


@helper
def _holds_any(row: Address, columns: Lines) -> bool:
    start, stop = _shown(columns)
    if is_blank(row, start, stop):
        return False
    if columns[0] == 1.0:
        return True
    x = columns[2]
    while x < columns[3] and not pointer(row, np.uint8)[_source_of(columns, x)]:
        x += 1
    return x < columns[3]


@helper
def _row(origin: Address, width: int, rows: Lines, y: int) -> Pointer:
    return pointer(origin + (y if rows[0] == 1.0 else _source_of(rows, y)) * width, np.uint8)


@helper
def _seen_in_strip(origin: Address, width: int, rows: Lines) -> Any:
    """All its rows, combined by `or`."""
    seen, first = splat(0, np.uint8, STRIP), rows[2]
    if rows[0] == 1.0:
        pixels, first = pointer(origin, np.uint8), rows[3] - (rows[3] - rows[2]) % 4
        for at in range(rows[2] * width, first * width, 4 * width):
            upper = load(pixels, at, STRIP) | load(pixels, at + width, STRIP)
            seen |= upper | load(pixels, at + 2 * width, STRIP) | load(pixels, at + 3 * width, STRIP)
    for y in range(first, rows[3]):
        seen |= load(_row(origin, width, rows, y), 0, STRIP)
    return seen


@subroutine
def _outermost(origin: Address, width: int, columns: Lines, rows: Lines, step: int, spare: Address) -> int:
    """The first column that holds anything, or with a `step` of -1 the last."""
    x = columns[2] if step > 0 else columns[3] - 1
    while columns[2] <= x < columns[3]:
        column = _source_of(columns, x)
        strip = lesser(column, width - STRIP) if step * columns[0] > 0 else greater(column + 1 - STRIP, 0)
        for y in range(rows[2], rows[3], _PROBED):  # a side that was cut is mostly found here
            if _row(origin, width, rows, y)[column]:
                return x
        store(pointer(spare, np.uint8), 0, _seen_in_strip(origin + strip, width, rows))
        while strip <= column < strip + STRIP:
            if pointer(spare, np.uint8)[column - strip]:
                return x
            x += step
            column = _source_of(columns, x)
    return x


@helper
def _prefetch_rim(origin: Address, width: int, columns: Lines, rows: Lines) -> None:
    """The searches' first reads, which would each wait for main memory in turn."""
    (left, right), (top, bottom) = _shown(columns), _shown(rows)
    for depth in range(lesser(FIT_MARGIN + 1, bottom - top)):
        for y in (top + depth, bottom - 1 - depth):
            for x in range(left, right + CACHE_LINE - 1, CACHE_LINE):
                prefetch(origin + y * width + lesser(x, right - 1))
    for y in range(top + _PROBED, bottom, _PROBED):
        prefetch(origin + y * width + left)
        prefetch(origin + y * width + right - 1)


@helper
def _search(patch: Record, origin: Address, width: int, across: Lines, down: Lines, spare: Address) -> None:
    set_bounds(patch, 0, 0, 0, 0)
    if across[2] >= across[3] or down[2] >= down[3]:
        return
    columns, rows = _distinct(across), _distinct(down)
    _prefetch_rim(origin, width, columns, rows)
    top, bottom = rows[2], rows[3]
    while top < bottom and not _holds_any(origin + _source_of(rows, top) * width, columns):
        top += 1
    if top == bottom:
        return
    while bottom > top + 1 and not _holds_any(origin + _source_of(rows, bottom - 1) * width, columns):
        bottom -= 1
    rows = rows[0], rows[1], top, bottom
    left = _outermost(origin, width, columns, rows, 1, spare)
    right = _outermost(origin, width, columns, rows, -1, spare) + 1
    low, high = _shown((columns[0], columns[1], left, right))
    across = _showing(across, low, high)
    low, high = _shown(rows)
    down = _showing(down, low, high)
    set_bounds(patch, across[2], down[2], across[3], down[3])
