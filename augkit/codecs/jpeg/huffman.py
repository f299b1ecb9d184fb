"""Huffman decoding of a sequential JPEG, in place of libjpeg's own, which is two thirds of a photo's time.

libjpeg calls its entropy decoder through a pointer, and `take_over` points that here. The library still reads
and checks the headers and the tables, and makes pixels of the coefficients. Each lookup of a code must wait
for the last, so here one serves two coefficients where it can, and the data decides few branches.

Anything irregular in the data ends the call through libjpeg's error handler, and Pillow decodes the file.
"""

import numpy as np
from numba import int32, int64, void

from augkit.codecs.jpeg.structures import (
    BUFFER_BYTES,
    COMPONENT,
    ENTROPY_DECODER,
    ERROR_MANAGER,
    GROUP_BYTES,
    INFO_START,
    PLACES,
    QUICK_BITS,
    SOURCE_MANAGER,
    STATE,
    offsets_of,
)
from augkit.native.jit import compiled, helper, subroutine
from augkit.native.memory import Address, Record, call, copy_bytes, pointer, records, set_bytes
from augkit.native.scalars import greater, top_bits, word_at
from augkit.native.vectors import everywhere, load, store

_info_at, _places_at, _state_at = records(INFO_START), records(PLACES), records(STATE)
_errors_at, _source_at = records(ERROR_MANAGER), records(SOURCE_MANAGER)
_entropy_at, _component_at = records(ENTROPY_DECODER), records(COMPONENT)
_NEXT, _UNWANTED, _QUICK, _PAIRS, _BUFFER = (
    offsets_of(STATE)[name] for name in ("next", "unwanted", "quick", "pairs", "buffer")
)

_FIRST_AC = 4  # of the eight tables
_LONGEST_CODE = 16
_SYMBOLS = 17  # where they start in libjpeg's table, after the count of codes of each length
_TABLE_BYTES = 4 << QUICK_BITS
_FIRST_RESTART = 0xD0

# The place in a block of each coefficient. A run may pass the end, and then libjpeg too writes to the last.
_BY_DIAGONAL = sorted(range(64), key=lambda i: (i // 8 + i % 8, i // 8 if (i // 8 + i % 8) % 2 else i % 8))
_ZIGZAG = np.array(_BY_DIAGONAL + [63] * 64, np.uint8)


@helper
def _entry(symbol: int, code_bits: int, is_ac: bool) -> int:
    """Byte 0: the bits of the code and the value. Byte 1: the places it moves on. Then the value's mask.

    A run of 16 zeros is 15 and a value of 0. The end of a block is a 0 beyond its last place.
    """
    value_bits, zeros = symbol & 15, symbol >> 4
    step = 64 if (value_bits == 0) & (zeros != 15) else zeros + 1
    return (code_bits + value_bits) | (step * is_ac) << 8 | ((1 << value_bits) - 1) << 16


@helper
def _tabulate(quick: Address, table: Address, is_ac: bool) -> None:
    """An entry for each way that the next QUICK_BITS can be, or 0. libjpeg has checked that the codes fit."""
    entries, given = pointer(quick, np.uint32), pointer(table, np.uint8)
    at, symbol = 0, _SYMBOLS
    for bits in range(1, QUICK_BITS + 1):
        for _ in range(given[bits]):
            entry, stop = _entry(int64(given[symbol]), bits, is_ac), at + (1 << (QUICK_BITS - bits))
            while at < stop:
                entries[at] = entry
                at += 1
            symbol += 1
    set_bytes(quick + 4 * at, 0, _TABLE_BYTES - 4 * at)


@helper
def _alone(entry: int) -> int:
    """A pair whose second half writes the same value again, without moving on."""
    return entry << 32 | entry & ~0xFF00


@helper
def _pair_up(pairs: Address, quick: Address) -> None:
    """The upper half is the first entry. The lower is the next, if its code is in sight, with all bits."""
    entries, out = pointer(quick, np.uint32), pointer(pairs, np.int64)
    for at in range(1 << QUICK_BITS):
        first = int64(entries[at])
        bits = first & 255
        second = int64(entries[at << bits & ((1 << QUICK_BITS) - 1)])
        # Bits that are out of sight are taken as zeros. They must all belong to the second value.
        unseen = greater(bits + (second & 255) - QUICK_BITS, 0)
        in_sight = (first != 0) & (second != 0) & ((1 << unseen) - 1 <= second >> 16)
        out[at] = first << 32 | second + bits if in_sight else _alone(first)


@compiled(void(int64, int64, int64), bookkeeping=True)
def take_over(address: Address, places_at: Address, decoder: Address) -> None:
    """For a file with one scan, of which libjpeg has read just the header. `decoder` is `decode_group`."""
    info, places = _info_at(address, 0), _places_at(places_at, 0)
    if pointer(address + places.arith_code, np.int32)[0] | pointer(address + places.Ss, np.int32)[0]:
        return  # arithmetic or lossless
    state, source = _state_at(info.client_data, 0), _source_at(info.src, 0)
    set_bytes(info.client_data + _NEXT, 0, _QUICK - _NEXT)
    state.next, state.end = source.next_input_byte, source.next_input_byte + source.bytes_in_buffer
    state.restart_interval = pointer(address + places.restart_interval, np.uint32)[0]
    state.block_count = pointer(address + places.blocks_in_MCU, np.int32)[0]
    used = 0
    for block in range(state.block_count):
        index = state.components[block] = pointer(address + places.MCU_membership, np.int32)[block]
        component = _component_at(pointer(address + places.cur_comp_info, np.int64)[index], 0)
        dc = state.table_numbers[2 * block] = component.dc_tbl_no
        ac = state.table_numbers[2 * block + 1] = _FIRST_AC + component.ac_tbl_no
        used |= 1 << dc | 1 << ac
    for number in range(2 * _FIRST_AC):
        if used >> number & 1:
            quick = info.client_data + _QUICK + number * _TABLE_BYTES
            _tabulate(quick, info.huff_tbl_ptrs[number], number >= _FIRST_AC)
            if number >= _FIRST_AC:
                _pair_up(info.client_data + _PAIRS + (number - _FIRST_AC) * 2 * _TABLE_BYTES, quick)
    _entropy_at(pointer(address + places.entropy, np.int64)[0], 0).decode_mcu = decoder


@helper
def _give_up(address: Address) -> None:
    """It does not return."""
    call(_errors_at(_info_at(address, 0).err, 0).error_exit, (address,))


@helper
def _restart(state: Record) -> bool:
    """Go on after a restart marker. False unless all data before it is read, and it is the one in turn."""
    marker = pointer(state.next, np.uint8)
    is_due = state.at_marker & (8 * state.filled - state.position < 8) & (state.next + 2 <= state.end)
    if not is_due or marker[1] != _FIRST_RESTART + (state.restarts & 7):
        return False
    state.next += 2
    state.restarts += 1
    state.at_marker = state.filled = state.position = state.groups = 0
    for component in range(4):
        state.predictions[component] = 0
    return True


@helper
def _fill(state: Record, buffer: Address) -> None:
    """Keep what is unread, and add data up to a marker. In the file, a data byte of 255 has a 0 after it."""
    kept = state.filled - (state.position >> 3)
    copy_bytes(buffer, buffer + state.filled - kept, kept)  # from the end of a full buffer: no overlap
    state.position &= 7
    data, out = pointer(state.next, np.uint8), pointer(buffer, np.uint8)
    at, left = 0, state.end - state.next
    while kept < BUFFER_BYTES:
        if at + 16 <= left and everywhere(load(data, at, 16) < 255):
            store(out, kept, load(data, at, 16))
            at, kept = at + 16, kept + 16
            continue
        while at < left and data[at] != 255:  # there are fewer than 16
            out[kept] = data[at]
            at, kept = at + 1, kept + 1
        if at + 2 > left or data[at + 1] != 0:
            state.at_marker = 1
            break
        out[kept] = 255
        at, kept = at + 2, kept + 1
    state.next, state.filled = state.next + at, kept


@subroutine
def _long_entry(address: Address, number: int, window: int) -> int:
    """The entry for a code that is not in the quick table. Codes count upwards, from length to length."""
    given = pointer(_info_at(address, 0).huff_tbl_ptrs[number], np.uint8)
    first, symbol = 0, _SYMBOLS
    for bits in range(1, _LONGEST_CODE + 1):
        rank = top_bits(window, bits) - first
        if rank < given[bits]:
            return _entry(int64(given[symbol + rank]), bits, number >= _FIRST_AC)
        first, symbol = 2 * (first + given[bits]), symbol + given[bits]
    _give_up(address)
    return 0


@helper
def _value(window: int, entry: int) -> int:
    """The lower half of the values of each size stand for the negative ones."""
    mask = entry >> 16 & 0xFFFF
    value = top_bits(window, entry & 63) & mask
    return value - (mask & ((2 * value - mask) >> 63))


@compiled(int32(int64, int64), bookkeeping=True)
def decode_group(address: Address, blocks: Address) -> int:
    """libjpeg's `decode_mcu`. `blocks` lists the group's blocks, which are zeroed, or is 0 to skip them."""
    memory = _info_at(address, 0).client_data
    state, buffer = _state_at(memory, 0), memory + _BUFFER
    if state.groups == state.restart_interval > 0 and not _restart(state):
        _give_up(address)
    if (state.at_marker == 0) & (state.filled - (state.position >> 3) < GROUP_BYTES):
        _fill(state, buffer)
    position = state.position
    for block in range(state.block_count):
        out = pointer(pointer(blocks, np.int64)[block] if blocks else memory + _UNWANTED, np.int16)
        dc, ac = state.table_numbers[2 * block], state.table_numbers[2 * block + 1]
        window = word_at(buffer + (position >> 3)) << (position & 7)
        entry = int64(pointer(memory + _QUICK + dc * _TABLE_BYTES, np.uint32)[top_bits(window, QUICK_BITS)])
        if entry == 0:
            entry = _long_entry(address, dc, window)
        component = state.components[block]
        out[0] = state.predictions[component] = state.predictions[component] + _value(window, entry)
        pairs, place = pointer(memory + _PAIRS + (ac - _FIRST_AC) * 2 * _TABLE_BYTES, np.int64), 0
        while place < 63:
            # The last window still holds the next codes, so the lookup need not wait for the new one.
            pair = pairs[top_bits(window << (entry & 63), QUICK_BITS)]
            position += entry & 255
            window = word_at(buffer + (position >> 3)) << (position & 7)
            if pair == 0:
                pair = _alone(_long_entry(address, ac, window))
            entry = pair >> 32
            place += entry >> 8 & 255
            out[_ZIGZAG[np.uint64(place)]] = _value(window, entry)
            if place >= 63:
                break
            entry = pair
            place += entry >> 8 & 255
            out[_ZIGZAG[np.uint64(place)]] = _value(window, entry)
        position += entry & 255
    if position > 8 * state.filled:
        _give_up(address)
    state.position = position
    state.groups += 1
    return 1
