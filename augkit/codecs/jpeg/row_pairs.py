"""Huffman decoding of two rows of groups at once, for files that the seek index knows.

Each lookup waits for the one before it in its own row only, so the CPU works on the other row meanwhile. The
blocks are held until libjpeg asks for them. Known rows have been read once without a fault, and all that is
checked here is that nothing beyond the data is read.
"""

import numpy as np

from augkit.codecs.jpeg.codes import Cursor, begin_block, bits_left, give_up, read_entry, window_at
from augkit.codecs.jpeg.seeking import MARKS_PER_ROW, read_mark
from augkit.codecs.jpeg.structures import BLOCK_BYTES, HELD_BYTES, INFO_START, STATE, STREAM, offsets_of
from augkit.native.jit import helper, subroutine
from augkit.native.memory import Address, Record, address_of_record, copy_bytes, pointer, records
from augkit.native.vectors import splat, store

_info_at, _state_at, _stream_at = records(INFO_START), records(STATE), records(STREAM)
_STREAMS, _HELD, _DATA = offsets_of(STATE)["streams"], offsets_of(STATE)["held"], STATE.itemsize
_PREDICTIONS = offsets_of(STREAM)["predictions"]

# What a row needs at each lookup: the block that it is in, that one's table, and the cursor.
Progress = tuple[Address, Address, Cursor]


@helper
def _first_column(state: Record) -> int:
    """That of the last mark up to the window."""
    return state.first_column - state.first_column % state.spacing


@helper
def may_hold(state: Record) -> bool:
    return 2 * (state.stop_column - _first_column(state)) * state.block_count * BLOCK_BYTES <= HELD_BYTES


@helper
def _held(state: Record) -> Address:
    return (address_of_record(state) + _HELD + 63) & -64


@helper
def _check(address: Address, state: Record, position: int) -> None:
    if bits_left(state, position) < 0:
        give_up(address)


@helper
def _enter(
    address: Address, memory: Address, number: int, position: int, window: int, block: Address
) -> Progress:
    """Clear the row's next block, and read its first coefficient."""
    state, stream = _state_at(memory, 0), _stream_at(memory + _STREAMS, number)
    member = stream.member
    table, component = state.ac_tables[member], state.components[member]
    change, cursor = begin_block(address, memory + _DATA, position, window, state.dc_tables[member], table)
    value = stream.predictions[component] = stream.predictions[component] + change
    stream.member = member + 1 if member + 1 < state.block_count else 0
    store(pointer(block, np.int16), 0, splat(0, np.int16, 64))
    pointer(block, np.int16)[0] = value
    return block, table, cursor


@helper
def _step(address: Address, memory: Address, number: int, progress: Progress) -> tuple[Progress, bool]:
    """One lookup in the upper row, whose number is 0, or in the lower. Also, whether that has ended."""
    block, table, cursor = progress
    cursor, has_ended = read_entry(address, memory + _DATA, table, block, cursor)
    if not has_ended:
        return (block, table, cursor), False
    _check(address, _state_at(memory, 0), cursor[0])
    if block + BLOCK_BYTES == _stream_at(memory + _STREAMS, number).stop:
        return progress, True
    return _enter(address, memory, number, cursor[0], cursor[1], block + BLOCK_BYTES), False


@helper
def _begin_row(address: Address, memory: Address, number: int, row: int) -> Progress:
    state, stream = _state_at(memory, 0), _stream_at(memory + _STREAMS, number)
    start = _held(state) + number * state.held_bytes
    stream.member, stream.stop = 0, start + state.held_bytes
    mark = row * MARKS_PER_ROW + state.held_column // state.spacing
    position = read_mark(state.landmarks, mark, address_of_record(stream) + _PREDICTIONS)
    _check(address, state, position)
    return _enter(address, memory, number, position, window_at(memory + _DATA, position), start)


@subroutine
def read_rows(address: Address, row: int) -> None:
    """This one and the next, from the last mark before the window to its end."""
    memory = _info_at(address, 0).client_data
    state = _state_at(memory, 0)
    state.held_stop, state.held_column = row + 2, _first_column(state)
    state.held_bytes = (state.stop_column - state.held_column) * state.block_count * BLOCK_BYTES
    upper, lower = _begin_row(address, memory, 0, row), _begin_row(address, memory, 1, row + 1)
    while True:
        upper, has_ended = _step(address, memory, 0, upper)
        if has_ended:
            rest, number = lower, 1
            break
        lower, has_ended = _step(address, memory, 1, lower)
        if has_ended:
            rest, number = upper, 0
            break
    has_ended = False
    while not has_ended:
        rest, has_ended = _step(address, memory, number, rest)


@helper
def hand_over(state: Record, row: int, column: int, blocks: Address) -> None:
    """Copy a held group to the blocks that libjpeg lists."""
    start = _held(state) + (row + 2 - state.held_stop) * state.held_bytes
    start += (column - state.held_column) * state.block_count * BLOCK_BYTES
    for block in range(state.block_count):
        copy_bytes(pointer(blocks, np.int64)[block], start + block * BLOCK_BYTES, BLOCK_BYTES)
