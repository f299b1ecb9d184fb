"""Huffman tables in the form in which `huffman.py` looks codes up.

In the data, a code is followed by the bits of a value, and the lower half of the values of each size stand
for the negative ones. So once the code and the value's first bit are known, the coefficient is all those bits
as a number, plus a constant: the entry's bias, modulo 2**16. Where a whole coefficient leaves room for the
next code in the bits that a lookup sees, the entry holds it ready as the first value, and describes the
second.
"""

import numpy as np

from augkit.codecs.jpeg.structures import AC_BITS, DC_BITS, LONGEST_CODE, TABLE, offsets_of
from augkit.native.jit import helper, subroutine
from augkit.native.memory import Address, pointer, records
from augkit.native.scalars import top_bits

ENTRIES = offsets_of(TABLE)["entries"]
_table_at = records(TABLE)
_SYMBOLS = 17  # where they start in libjpeg's table, after the count of codes of each length
_END = 64  # the step of the end of a block, which is a 0 beyond its last place

# An entry's lowest byte is the number of bits that it stands for. These are the shifts of its other parts.
STEP, FIRST_BITS, FIRST_STEP = 8, 16, 24  # a byte each. A step is the places that the block moves on
FIRST_VALUE, BIAS = 32, 48  # two bytes each
_UNSETTLED = _END << FIRST_STEP  # it has no bits, and leads off the usual path


@helper
def _single(symbol: int, code: int, code_bits: int, is_positive: int) -> int:
    """The entry for one coefficient. Its first is a 0 in the next place, which has not been written yet.

    A run of 16 zeros is 15 and a value of 0.
    """
    value_bits, zeros = symbol & 15, symbol >> 4
    step = _END if (value_bits == 0) & (zeros != 15) else zeros + 1
    bias = -(code << value_bits) - (0 if is_positive else (1 << value_bits) - 1)
    return (code_bits + value_bits) | step << STEP | 1 << FIRST_STEP | bias << BIAS


@helper
def _list_singles(target: Address, given: Address, sight: int) -> None:
    """An entry for each way that `sight` bits can be. In place of the first value, how many of them it needs.

    libjpeg has checked that the codes fit.
    """
    entries, counts = pointer(target, np.int64), pointer(given, np.uint8)
    at, symbol_at = 0, _SYMBOLS
    for bits in range(1, sight + 1):
        for _ in range(counts[bits]):
            symbol, code = np.int64(counts[symbol_at]), at >> (sight - bits)
            needed = bits + (symbol & 15 != 0)
            if needed > sight:
                entries[at] = _UNSETTLED | needed << FIRST_VALUE
                at += 1
            else:
                for is_positive in range(needed - bits + 1):
                    entry = _single(symbol, code, bits, is_positive) | needed << FIRST_VALUE
                    for _ in range(1 << (sight - needed)):
                        entries[at] = entry
                        at += 1
            symbol_at += 1
    while at < 1 << sight:
        entries[at] = _UNSETTLED | (sight + 1) << FIRST_VALUE
        at += 1


@helper
def _pair_up(target: Address, singles: Address) -> None:
    entries, given = pointer(target, np.int64), pointer(singles, np.int64)
    for at in range(1 << AC_BITS):
        first = given[at]
        bits, step = first & 255, first >> STEP & 255
        second = given[at << bits & ((1 << AC_BITS) - 1)]
        entry = first & ~(255 << FIRST_VALUE)
        if (bits != 0) & (step != _END) & (bits + (second >> FIRST_VALUE & 255) <= AC_BITS):
            head = at >> (AC_BITS - bits)
            value, bias = head + (first >> BIAS), (second >> BIAS) - (head << (second & 255))
            entry = (first & 0xFFFF) + (second & 0xFFFF) | bits << FIRST_BITS | step << FIRST_STEP
            entry |= (value & 0xFFFF) << FIRST_VALUE | bias << BIAS
        entries[at] = entry


@helper
def tabulate(address: Address, given: Address, is_ac: bool, singles: Address) -> None:
    """Make a TABLE of one of libjpeg's. `singles` is memory to work in."""
    table, counts = _table_at(address, 0), pointer(given, np.uint8)
    code, symbols = 0, given + _SYMBOLS
    for bits in range(1, LONGEST_CODE + 1):  # codes count upwards, from length to length
        table.offsets[bits] = symbols - code
        code, symbols = code + counts[bits], symbols + counts[bits]
        table.limits[bits] = code << (LONGEST_CODE - bits)
        code *= 2
    _list_singles(singles if is_ac else address + ENTRIES, given, AC_BITS if is_ac else DC_BITS)
    if is_ac:
        _pair_up(address + ENTRIES, singles)


@subroutine
def long_entry(address: Address, window: int, sight: int) -> int:
    """The entry for a code that a lookup of `sight` bits has not settled, or 0 if there is no such code."""
    table = _table_at(address, 0)
    for bits in range(sight, LONGEST_CODE + 1):
        if top_bits(window, LONGEST_CODE) < table.limits[bits]:
            code = top_bits(window, bits)
            symbol = np.int64(pointer(table.offsets[bits] + code, np.uint8)[0])
            return _single(symbol, code, bits, top_bits(window << bits, 1))
    return 0
