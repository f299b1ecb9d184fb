"""Make links of real arrays.

Asking Python for one array's address and shape takes about a microsecond, which is a good part of what a
small image may cost in all. So this reads them from the objects in a list, through CPython's and
NumPy's structs (`native/structs.py`). The caller holds the list, and nobody changes it meanwhile.
"""

import numpy as np
from numba import int64, void

from augkit.engine.planning.matrices import IDENTITY, store
from augkit.engine.planning.records import (
    ANY,
    FRAME,
    LINK,
    MAX_RANK,
    Layout,
    instruction_at,
    link_at,
    machine_at,
)
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, copy_bytes, pointer
from augkit.native.structs import (
    ARRAY_DATA,
    ARRAY_DTYPE,
    ARRAY_FLAGS,
    ARRAY_RANK,
    ARRAY_SHAPE,
    CONTIGUOUS_AND_ALIGNED,
    DTYPE_BYTE_ORDER,
    DTYPE_NUMBER,
    HEAD,
    LIST_ITEMS,
)
from augkit.native.vectors import prefetch

BIG_ENDIAN = ord(">")
_AHEAD = 16  # items
FRAME_SIZE = FRAME.itemsize
LINK_SIZE = LINK.itemsize  # a link starts with its frame


@helper
def _word(address: Address) -> int:
    return pointer(address, np.int64)[0]


@compiled(int64(int64, int64, int64, int64, int64, int64, int64), bookkeeping=True)
def bind(
    address: Address,
    index: int,
    rows_at: Address,
    values: Address,
    count: int,
    array_type: Address,
    vetted: int,
) -> int:
    """Make the objects of the list `values` the results of instruction `index`, for those rows.

    Unless they are `vetted`, it stops at the first that is not a plain array of the instruction's type.
    Returns how many it has bound.
    """
    machine, rows = machine_at(address, 0), pointer(rows_at, np.int64)
    instruction, items = instruction_at(machine.instructions, index), _word(values + LIST_ITEMS)
    for k in range(count):
        item = _word(items + 8 * k)
        if k + _AHEAD < count:
            _prefetch_headers(items + 8 * k, array_type)
        is_array = _word(item + HEAD - 8) == array_type
        if not (vetted or (is_array and _fits(item, instruction))):
            return k
        data, rank, shape = 0, 0, 0
        if is_array:
            data, shape = _word(item + ARRAY_DATA), _word(item + ARRAY_SHAPE)
            rank = pointer(item + ARRAY_RANK, np.int32)[0]
        bind_row(machine, index, rows[k], data, rank, shape)
    return count


@helper
def bind_row(machine: Record, index: int, row: int, data: Address, rank: int, shape_at: Address) -> int:
    """Make an array one sample's result, and return its link. For other values, `data` and `rank` are 0."""
    instruction, shape = instruction_at(machine.instructions, index), pointer(shape_at, np.int64)
    link_id = row * machine.slots + instruction.slot
    link = link_at(machine.links, link_id)
    link.instruction, link.parent, link.address, link.outlines = index, -1, data, 0
    link.count, link.channels = shape[0] if rank else 0, 1
    frame = link.frame
    frame.height, frame.width, frame.bend = 0, 0, 0.0
    if rank and instruction.layout == Layout.PLANES:
        frame.height, frame.width = shape[1], shape[2]
        link.channels = shape[3] if rank > 3 else 1
    elif rank and instruction.layout <= Layout.PICTURE:
        frame.height, frame.width = (1, shape[0]) if rank == 1 else (shape[0], shape[1])
        link.channels = shape[2] if rank > 2 else 1
    frame.source_height, frame.source_width = frame.height, frame.width
    store(frame.pose, IDENTITY)
    pointer(machine.registers, np.float64)[row * machine.length + index] = link_id
    pointer(machine.done, np.uint8)[row * machine.length + index] = 1
    return link_id


@helper
def _prefetch_headers(item_at: Address, array_type: Address) -> None:
    """Of later items: an array's shape lies apart from its header."""
    prefetch(_word(item_at + 8 * _AHEAD))
    prefetch(_word(item_at + 8 * _AHEAD) + ARRAY_FLAGS)
    item = _word(item_at + 8 * (_AHEAD // 2))
    if _word(item + HEAD - 8) == array_type:
        prefetch(_word(item + ARRAY_SHAPE))


@helper
def _fits(array: Address, instruction: Record) -> bool:
    dtype, rank = _word(array + ARRAY_DTYPE), pointer(array + ARRAY_RANK, np.int32)[0]
    fits = (rank == instruction.rank) & (rank <= MAX_RANK)
    fits &= pointer(array + ARRAY_FLAGS, np.int32)[0] & CONTIGUOUS_AND_ALIGNED == CONTIGUOUS_AND_ALIGNED
    fits &= pointer(dtype + DTYPE_NUMBER, np.int32)[0] == instruction.type_number
    fits &= pointer(dtype + DTYPE_BYTE_ORDER, np.uint8)[0] != BIG_ENDIAN
    shape = pointer(_word(array + ARRAY_SHAPE), np.int64)
    for axis in range(rank * fits):
        needs_pixels = (instruction.layout == Layout.PICTURE) | (
            (instruction.layout == Layout.PLANES) & (axis > 0)
        )
        fits &= (instruction.shape[axis] == shape[axis]) | (
            (instruction.shape[axis] == ANY) & (shape[axis] >= needs_pixels)
        )
    return fits


@compiled(void(int64, int64, int64, int64, int64), bookkeeping=True)
def place(address: Address, index: int, rows_at: Address, count: int, like: int) -> None:
    """Put the results of instruction `index` in the frames of those of instruction `like`.

    Pixels keep their own size. If that is another one, something unknown has moved them.
    """
    machine, rows = machine_at(address, 0), pointer(rows_at, np.int64)
    layout = instruction_at(machine.instructions, index).layout
    for k in range(count):
        registers = pointer(machine.registers + 8 * rows[k] * machine.length, np.float64)
        link = link_at(machine.links, int(registers[index]))
        frame = link.frame
        height, width = frame.height, frame.width
        copy_bytes(
            machine.links + int(registers[index]) * LINK_SIZE,
            machine.links + int(registers[like]) * LINK_SIZE,
            FRAME_SIZE,
        )
        has_size = layout <= Layout.PICTURE or (layout == Layout.PLANES and link.count > 0)
        if has_size and (height != frame.height or width != frame.width):
            frame.height, frame.width, frame.bend = height, width, frame.bend + height + 1.0 / (1 + width)


@compiled(int64(int64, int64, int64, int64), bookkeeping=True)
def pixel_bytes(address: Address, indices: Address, count: int, rows: int) -> int:
    """Of the results of those instructions that give pictures or masks, for the first rows."""
    machine, total = machine_at(address, 0), 0
    for k in range(count):
        instruction = instruction_at(machine.instructions, pointer(indices, np.int64)[k])
        has_planes = instruction.layout == Layout.PLANES
        for row in range(rows if has_planes or instruction.layout == Layout.PICTURE else 0):
            link = link_at(machine.links, row * machine.slots + instruction.slot)
            values = link.frame.height * link.frame.width * link.channels * (link.count if has_planes else 1)
            total += values * instruction.item_size
    return total
