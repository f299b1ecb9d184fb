"""Copy the pixels of a row as raw bytes."""

import numpy as np

from augkit.backends.cpu.task import AHEAD, specialised, taking
from augkit.native.jit import Compiled, compiled
from augkit.native.memory import Address, copy_bytes, pointer, set_bytes
from augkit.native.scalars import greater, lesser
from augkit.native.vectors import everywhere, load, prefetch, reverse, splat, store

LARGEST_PIXEL = 16  # bytes. Larger pixels share one kernel


def gatherer(fixed_size: int) -> Compiled:
    def gather(target: Address, source: Address, table: Address, count: int, any_size: int) -> None:
        """`table` has an int64 offset from `source` for each pixel."""
        offsets, size = pointer(table, np.int64), fixed_size if fixed_size else any_size
        for i in range(count):
            copy_bytes(target + i * size, source + offsets[i], size)

    return specialised(gather, fixed_size)


def reverser(size: int) -> Compiled:
    group = 16 // np.gcd(size, 16).item()  # pixels that fill whole 16-byte vectors
    lanes = group * size

    def reverse_pixels(
        target: Address, source: Address, count: int, rows: int, target_stride: int, source_stride: int
    ) -> None:
        last = (count - group) * size
        for _ in range(rows):
            out, pixels = pointer(target, np.uint8), pointer(source, np.uint8)
            if count < group:
                for i in range(count):
                    copy_bytes(target + i * size, source + (count - 1 - i) * size, size)
            else:
                i = 0
                while i < last:
                    prefetch(source + i + AHEAD)
                    store(out, i, reverse(load(pixels, last - i, lanes), size))
                    i += lanes
                store(out, last, reverse(load(pixels, 0, lanes), size))
            target, source = target + target_stride, source + source_stride

    return specialised(reverse_pixels, size)


@compiled(taking(5))
def gather_mask(target: Address, source: Address, table: Address, count: int, size: int) -> None:
    """For bytes, at offsets that only rise or only fall. A mask is mostly long runs of one value."""
    out, row, offsets = pointer(target, np.uint8), pointer(source, np.uint8), pointer(table, np.int64)
    first, last = lesser(offsets[0], offsets[count - 1]), greater(offsets[0], offsets[count - 1]) - 31
    if last < first or count < 16:
        for i in range(count):
            store(out, i, load(row, offsets[i], 1))
        return
    seen = load(row, last, 32)
    for i in range(first, last, 32):
        prefetch(source + i + AHEAD)
        seen |= load(row, i, 32)
    if everywhere(seen == 0):
        set_bytes(target, 0, count)
        return
    for position in range(0, count, 16):
        i = lesser(position, count - 16)
        low, high = lesser(offsets[i], offsets[i + 15]), greater(offsets[i], offsets[i + 15])
        if high - low < 32 and everywhere(load(row, lesser(low, last), 32) == row[low]):
            store(out, i, splat(row[low], np.uint8, 16))
        else:
            for k in range(16):
                store(out, i + k, load(row, offsets[i + k], 1))
