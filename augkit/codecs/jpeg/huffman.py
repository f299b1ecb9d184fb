"""Huffman decoding of a sequential JPEG, in place of libjpeg's own, which is two thirds of a photo's time.

libjpeg calls its entropy decoder through a pointer, and `take_over` points that here. The library still reads
and checks the headers and the tables, and makes pixels of the coefficients. Each lookup of a code must wait
for the last, so here one serves two coefficients where it can, and the data decides few branches.

libjpeg asks for every group of blocks down to the window's last row. Rows that the seek index knows were
regular, so of those only the window's groups are decoded, and the result is the same as without it.
`row_pairs.py` reads two such rows at once.

Anything irregular in the data ends the call through libjpeg's error handler, and Pillow decodes the file.
"""

import numpy as np
from numba import int32, int64, void

from augkit.codecs.jpeg.codes import (
    Cursor,
    begin_block,
    bits_left,
    give_up,
    look_up,
    read_entry,
    settle,
    window_at,
)
from augkit.codecs.jpeg.row_pairs import hand_over, may_hold, read_rows
from augkit.codecs.jpeg.seeking import MARKS_PER_ROW, find_landmarks, read_mark, write_mark
from augkit.codecs.jpeg.structures import (
    AC_BITS,
    COMPONENT,
    ENTROPY_DECODER,
    GROUP_BYTES,
    INFO_START,
    REQUEST,
    SETUP,
    SOURCE_MANAGER,
    STATE,
    TABLE,
    offsets_of,
)
from augkit.codecs.jpeg.tables import (
    FIRST_BITS,
    FIRST_STEP,
    STEP,
    tabulate,
)
from augkit.native.atomics import acquire, raise_to
from augkit.native.bits import first_lane
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, pointer, records, set_bytes
from augkit.native.scalars import greater, lesser
from augkit.native.vectors import load, store

_info_at, _setup_at, _request_at = records(INFO_START), records(SETUP), records(REQUEST)
_source_at = records(SOURCE_MANAGER)
_entropy_at, _component_at, _state_at = records(ENTROPY_DECODER), records(COMPONENT), records(STATE)
_COLUMNS, _PREDICTIONS, _SINGLES, _TABLES = (
    offsets_of(STATE)[name] for name in ("columns", "predictions", "singles", "tables")
)
_DATA, _TABLE_BYTES = STATE.itemsize, TABLE.itemsize

_FIRST_AC = 4  # of the eight tables
_FIRST_RESTART = 0xD0
_NEVER = 1 << 40  # more groups than a file can have


@helper
def _int_at(address: Address) -> int:
    return int64(pointer(address, np.int32)[0])


@helper
def _unstuff(memory: Address, start: Address, size: int) -> None:
    """Copy the data up to the first marker that is not the restart in turn. A byte of 255 loses its 0."""
    state, data, out = _state_at(memory, 0), pointer(start, np.uint8), pointer(memory + _DATA, np.uint8)
    state.run_ends = (memory + _DATA + size + GROUP_BYTES + 3) & -4
    ends, at, kept, runs = pointer(state.run_ends, np.uint32), 0, 0, 0
    while True:
        while at + 32 <= size:
            chunk = load(data, at, 32)
            store(out, kept, chunk)
            plain = first_lane(chunk == 255)
            if plain < 32:
                at, kept = at + plain, kept + plain
                break
            at, kept = at + 32, kept + 32
        while at < size and data[at] != 255:  # there are fewer than 32
            out[kept] = data[at]
            at, kept = at + 1, kept + 1
        if at + 2 > size:
            break
        if data[at + 1] == 0:
            out[kept] = 255
            kept += 1
        elif data[at + 1] == _FIRST_RESTART + (runs & 7):
            ends[runs] = kept
            runs += 1
        else:
            break
        at += 2
    ends[runs], state.run_count = kept, runs + 1


@compiled(void(int64, int64, int64, int64), bookkeeping=True)
def take_over(address: Address, setup_at: Address, request_at: Address, decoder: Address) -> None:
    """For a file with one scan, of which libjpeg has read just the header. `decoder` is `decode_group`."""
    info, setup, request = _info_at(address, 0), _setup_at(setup_at, 0), _request_at(request_at, 0)
    places, memory = setup.places, info.client_data
    if _int_at(address + places.arith_code) | _int_at(address + places.Ss):
        return  # arithmetic or lossless
    state, source = _state_at(memory, 0), _source_at(info.src, 0)
    set_bytes(memory + _COLUMNS, 0, _SINGLES - _COLUMNS)
    _unstuff(memory, source.next_input_byte, source.bytes_in_buffer)
    state.restart_interval = state.run_stop = _int_at(address + places.restart_interval) or _NEVER
    state.block_count = _int_at(address + places.blocks_in_MCU)
    used, sampling, down = 0, 1, 1
    for block in range(state.block_count):
        index = state.components[block] = _int_at(address + places.MCU_membership + 4 * block)
        component = _component_at(pointer(address + places.cur_comp_info, np.int64)[index], 0)
        dc, ac = component.dc_tbl_no, _FIRST_AC + component.ac_tbl_no
        state.dc_tables[block] = memory + _TABLES + dc * _TABLE_BYTES
        state.ac_tables[block] = memory + _TABLES + ac * _TABLE_BYTES
        used, sampling = used | 1 << dc | 1 << ac, greater(sampling, component.h_samp_factor)
        down = greater(down, component.v_samp_factor)
    for number in range(2 * _FIRST_AC):
        if used >> number & 1:
            table = memory + _TABLES + number * _TABLE_BYTES
            tabulate(table, info.huff_tbl_ptrs[number], number >= _FIRST_AC, memory + _SINGLES)
    components = _int_at(address + places.comps_in_scan)
    state.columns = state.stop_column = _int_at(address + places.MCUs_per_row)
    is_part = (request.left + request.top > 0) | (request.right < info.image_width)
    if (is_part | (request.recurs != 0)) & (request.factor == 1) & (components <= 3):
        width, rows = 8 * (sampling if components > 1 else 1), _int_at(address + places.MCU_rows_in_scan)
        state.first_column, state.stop_column = request.left // width, (request.right + width - 1) // width
        state.landmarks = find_landmarks(setup.seek_index, request.data, request.size, state.columns, rows)
        state.known = acquire(state.landmarks) if state.landmarks else 0
        state.spacing = (state.columns + MARKS_PER_ROW - 1) // MARKS_PER_ROW
        state.next_mark = state.spacing - 1
        if state.restart_interval == _NEVER and may_hold(state):
            height = 8 * (down if components > 1 else 1)
            wanted_rows = (request.bottom + height - 1) // height
            state.pairable_rows = lesser(state.known // state.columns, wanted_rows)
    _entropy_at(pointer(address + places.entropy, np.int64)[0], 0).decode_mcu = decoder


@helper
def _restart(state: Record) -> bool:
    """Go on after a restart marker. False unless there is one, and all data before it is read."""
    left = bits_left(state, state.position)
    if (left >= 8) | (state.run + 1 >= state.run_count):
        return False
    state.position += left
    state.run += 1
    state.run_stop += state.restart_interval
    for component in range(4):
        state.predictions[component] = 0
    return True


@helper
def _seek(memory: Address, group: int, column: int) -> bool:
    """Go to the last mark up to this group. False if it lies outside the data."""
    state = _state_at(memory, 0)
    mark = column // state.spacing
    number = group // state.columns * MARKS_PER_ROW + mark
    state.position = read_mark(state.landmarks, number, memory + _PREDICTIONS)
    state.next = group - column + mark * state.spacing
    state.run = greater(state.next - 1, 0) // state.restart_interval
    state.run_stop = (state.run + 1) * state.restart_interval
    return state.run < state.run_count and bits_left(state, state.position) >= 0


@helper
def _leave_mark(memory: Address, group: int, column: int) -> None:
    """After this group. A row counts as known once the next row has its first mark."""
    state = _state_at(memory, 0)
    ends_row = column + 1 == state.columns
    mark = MARKS_PER_ROW if ends_row else (column + 1) // state.spacing
    number = group // state.columns * MARKS_PER_ROW + mark
    write_mark(state.landmarks, number, state.position, memory + _PREDICTIONS)
    state.next_mark = lesser((0 if ends_row else column + 1) + state.spacing, state.columns) - 1
    if ends_row:
        raise_to(state.landmarks, group + 1)


@helper
def _read_ac(
    address: Address, data: Address, table: Address, block: Address, cursor: Cursor
) -> tuple[int, int]:
    """A block's coefficients after the first.

    Returns the position after them and its window. A CPU seldom foresees where a block ends, and then has
    nothing to do but wait for these.
    """
    while True:
        cursor, has_ended = read_entry(address, data, table, block, cursor)
        if has_ended:
            return cursor[0], cursor[1]


@helper
def _skip_ac(address: Address, data: Address, table: Address, cursor: Cursor) -> tuple[int, int]:
    """As `_read_ac`, for a block that makes no pixels."""
    position, window, entry, place = cursor
    while place < 63:
        if place + (entry >> FIRST_STEP & 255) >= 63:
            if entry >> FIRST_BITS & 255:
                position += entry >> FIRST_BITS & 255
                return position, window_at(data, position)
            if entry & 255 == 0:
                entry = settle(address, table, window, AC_BITS)
        place += entry >> STEP & 255
        position += entry & 255
        entry = look_up(table, window << (entry & 63), AC_BITS)
        window = window_at(data, position)
    return position, window


@helper
def _read_group(address: Address, memory: Address, blocks: Address) -> None:
    state, data = _state_at(memory, 0), memory + _DATA
    if state.next == state.run_stop and not _restart(state):
        give_up(address)
    position, window = state.position, window_at(data, state.position)
    for block in range(state.block_count):
        table, component = state.ac_tables[block], state.components[block]
        change, cursor = begin_block(address, data, position, window, state.dc_tables[block], table)
        value = state.predictions[component] + change
        if blocks:
            out = pointer(blocks, np.int64)[block]
            position, window = _read_ac(address, data, table, out, cursor)
            pointer(out, np.int16)[0] = value
        else:
            position, window = _skip_ac(address, data, table, cursor)
        state.predictions[component] = value
    state.position = position
    state.next += 1
    if bits_left(state, state.position) < 0:
        give_up(address)


@compiled(int32(int64, int64), bookkeeping=True)
def decode_group(address: Address, blocks: Address) -> int:
    """libjpeg's `decode_mcu`. `blocks` lists the group's blocks, which are zeroed, or is 0 to skip them."""
    memory = _info_at(address, 0).client_data
    state = _state_at(memory, 0)
    group, row, column = state.asked, state.row, state.column
    state.asked, state.column = group + 1, column + 1
    if state.column == state.columns:
        state.row, state.column = row + 1, 0
    is_known = group < state.known
    if (column < state.first_column) | (column >= state.stop_column):
        blocks = 0  # libjpeg would make no pixels of them
    if is_known & (blocks == 0):
        return 1
    if (row >= state.held_stop) & (row + 1 < state.pairable_rows):
        read_rows(address, row)
    if row < state.held_stop:
        hand_over(state, row, column, blocks)
        return 1
    if state.next != group and not _seek(memory, group, column):
        give_up(address)
    while state.next <= group:
        _read_group(address, memory, blocks if state.next == group else 0)
    if (state.landmarks != 0) & (column == state.next_mark) & (not is_known):
        _leave_mark(memory, group, column)
    return 1
