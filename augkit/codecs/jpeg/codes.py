"""Reading Huffman codes and their values from a scan's data, which has lost its stuffing."""

import numpy as np
from numba import int64

from augkit.codecs.jpeg.structures import AC_BITS, DC_BITS, ERROR_MANAGER, INFO_START
from augkit.codecs.jpeg.tables import BIAS, ENTRIES, FIRST_BITS, FIRST_STEP, FIRST_VALUE, STEP, long_entry
from augkit.native.jit import helper
from augkit.native.memory import Address, Record, call, pointer, records
from augkit.native.scalars import seldom, top_bits, word_at

_info_at, _errors_at = records(INFO_START), records(ERROR_MANAGER)

# Within a block: the position in bits, the window there, its entry, and the last place that was written.
Cursor = tuple[int, int, int, int]

# The place in a block of each coefficient. A run may pass the end, and then libjpeg too writes to the last.
_BY_DIAGONAL = sorted(range(64), key=lambda i: (i // 8 + i % 8, i // 8 if (i // 8 + i % 8) % 2 else i % 8))
_ZIGZAG = np.array(_BY_DIAGONAL + [63] * 80, np.uint8)


@helper
def give_up(address: Address) -> None:
    """It does not return."""
    call(_errors_at(_info_at(address, 0).err, 0).error_exit, (address,))


@helper
def settle(address: Address, table: Address, window: int, sight: int) -> int:
    """The entry for a code that is longer than a lookup sees. It gives up if there is no such code."""
    entry = long_entry(table, window, sight)
    if entry == 0:
        give_up(address)
    return entry


@helper
def bits_left(state: Record, position: int) -> int:
    """In the current run."""
    return 8 * int64(pointer(state.run_ends, np.uint32)[state.run]) - position


@helper
def window_at(data: Address, position: int) -> int:
    """At least 57 bits from there on."""
    return word_at(data + (position >> 3)) << (position & 7)


@helper
def _value_of(window: int, entry: int) -> int:
    """Only its lowest 16 bits count."""
    return top_bits(window, entry & 63) + (entry >> BIAS)


@helper
def look_up(table: Address, window: int, sight: int) -> int:
    return pointer(table + ENTRIES, np.int64)[top_bits(window, sight)]


@helper
def begin_block(
    address: Address, data: Address, position: int, window: int, dc_table: Address, ac_table: Address
) -> tuple[int, Cursor]:
    """The change in the first coefficient, and the cursor after it."""
    entry = look_up(dc_table, window, DC_BITS)
    if seldom(entry & 255 == 0):
        entry = settle(address, dc_table, window, DC_BITS)
    position += entry & 255
    following = look_up(ac_table, window << (entry & 63), AC_BITS)
    return _value_of(window, entry), (position, window_at(data, position), following, 0)


@helper
def read_entry(
    address: Address, data: Address, table: Address, block: Address, cursor: Cursor
) -> tuple[Cursor, bool]:
    """Write one or two more coefficients. Returns the cursor after them, and whether they end the block."""
    position, window, entry, place = cursor
    out, first = pointer(block, np.int16), place + (entry >> FIRST_STEP & 255)
    if seldom(first >= 63):
        if entry >> FIRST_BITS & 255:  # the second code belongs to the next block
            out[63] = entry >> FIRST_VALUE
            position += entry >> FIRST_BITS & 255
            return (position, window_at(data, position), entry, first), True
        if entry & 255 == 0:
            entry, first = settle(address, table, window, AC_BITS), place + 1
    place += entry >> STEP & 255
    position += entry & 255
    first_value, value = entry >> FIRST_VALUE, _value_of(window, entry)
    # All reading comes before the writing: where speculation is restricted, as in many virtual machines,
    # a read waits for the addresses of earlier writes. And the last window still holds the next codes.
    entry = look_up(table, window << (entry & 63), AC_BITS)
    window = window_at(data, position)
    first_at, second_at = _ZIGZAG[np.uint64(first)], _ZIGZAG[np.uint64(place)]
    out[first_at] = first_value
    out[second_at] = value
    return (position, window, entry, place), seldom(place >= 63)
