"""The median filter.

Values become signed integers in the same order: bytes for a uint8 source, and else the bits of a float32.
"""

from typing import Any

import numpy as np

from augkit.backends.cpu.kernels.channels import LANES, Lanes
from augkit.backends.cpu.kernels.neighbors import (
    is_blank,
    load_bordered,
    open_ring,
    padded_size,
    ring_size,
    turn_ring,
)
from augkit.backends.cpu.task import buffer_at, implements, task_at, workspace
from augkit.native.jit import helper
from augkit.native.memory import Address, Pointer, Record, pointer
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import convert, load, maximum, minimum, reinterpret, select, splat, store
from augkit.plan import kernels
from augkit.plan.kernels import MAX_MEDIAN_RADIUS
from augkit.plan.tables import Dtype, FilterBorder

_RUN = 128  # bytes of keys that are ranked at once
_SHORT_RUN = 32  # for the 3×3 network, which holds nine vectors
_EDGE = int(FilterBorder.EDGE)


@helper
def _keys(address: Address, offset: int, dtype: Any) -> Lanes:
    return reinterpret(load(pointer(address, np.int8), offset, _RUN), dtype)


@helper
def _ordered(bits: Lanes) -> Lanes:
    """Between the bits of floats and integers in their order. It is its own inverse."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


@helper
def _middle(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return maximum(minimum(a, b), minimum(maximum(a, b), c))


@helper
def _sorted_column(taps: Pointer, column: int, offset: int, dtype: Any) -> tuple[Lanes, Lanes, Lanes]:
    a = reinterpret(load(pointer(taps[column], np.int8), offset, _SHORT_RUN), dtype)
    b = reinterpret(load(pointer(taps[column + 3], np.int8), offset, _SHORT_RUN), dtype)
    c = reinterpret(load(pointer(taps[column + 6], np.int8), offset, _SHORT_RUN), dtype)
    return minimum(minimum(a, b), c), _middle(a, b, c), maximum(maximum(a, b), c)


@helper
def _find_medians(target: Address, taps: Pointer, count: int, size: int, dtype: Any, bits: int) -> None:
    """The median key of `count` lines, which are `size` bytes long and start at the addresses in `taps`."""
    result = pointer(target, np.int8)
    for offset in range(0, size if count == 9 else 0, _SHORT_RUN):
        low_0, middle_0, high_0 = _sorted_column(taps, 0, offset, dtype)
        low_1, middle_1, high_1 = _sorted_column(taps, 1, offset, dtype)
        low_2, middle_2, high_2 = _sorted_column(taps, 2, offset, dtype)
        low, high = maximum(maximum(low_0, low_1), low_2), minimum(minimum(high_0, high_1), high_2)
        store(result, offset, reinterpret(_middle(low, _middle(middle_0, middle_1, middle_2), high), np.int8))
    # The median is the largest key that at most half of the others are below. It is found bit by bit.
    zero = reinterpret(splat(0, np.int8, _RUN), dtype)
    for offset in range(0, 0 if count == 9 else size, _RUN):
        median = zero + (1 << (bits - 1))
        for bit in range(bits - 1, -1, -1):
            guess = median ^ (1 << bit)
            excess = zero - (count // 2 + 1)
            for tap in range(count):
                excess -= select(_keys(taps[tap], offset, dtype) < guess, -1, zero)
            median = select(excess < 0, guess, median)
        store(result, offset, reinterpret(median, np.int8))


@implements(kernels.MEDIAN)
def sample_median(address: Address, numbers: Record) -> None:
    task = task_at(address, 0)
    channels = task.channels
    colors, radius = int(numbers.colors), lesser(greater(floor_index(numbers.radius), 0), MAX_MEDIAN_RADIUS)
    is_bytes = buffer_at(task.source, 0).dtype == Dtype.UINT8
    side, count, width = 2 * radius + 1, task.width * channels, task.width + 2 * radius
    key_size = 1 if is_bytes else 4
    size, line_size = key_size * width * channels, padded_size(4 * width * channels)
    ring = workspace(task, ring_size(side, size) + line_size + 8 * side * side)
    if not ring or is_blank(task):
        return
    line = ring + ring_size(side, size)
    rows, floats, taps = (
        pointer(ring, np.int64),
        pointer(line, np.float32),
        pointer(line + line_size, np.int64),
    )
    if task.first:
        open_ring(ring, side, size)
    for y in range(task.top - (side - 1) * task.first, task.top + task.rows):
        load_bordered(address, task.left - radius, y + radius, width, _EDGE, line)
        bottom = turn_ring(ring, side)
        for i in range(0, width * channels, LANES):
            x = load(floats, i, LANES)
            if is_bytes:
                store(pointer(bottom, np.int8), i, convert(convert(x - 128, np.int32), np.int8))
            else:
                store(pointer(bottom, np.int32), i, _ordered(reinterpret(x, np.int32)))
        if y < task.top:
            continue
        for j in range(side):
            for i in range(side):
                taps[j * side + i] = rows[j] + i * channels * key_size
        if is_bytes:
            _find_medians(line, taps, side * side, count, np.int8, 8)
        else:
            _find_medians(line, taps, side * side, 4 * count, np.int32, 32)
        for i in range(colors * key_size, count * key_size if colors < channels else 0, channels * key_size):
            for byte in range(i, i + key_size):
                pointer(line, np.int8)[byte] = pointer(taps[side * side // 2], np.int8)[byte]
        row = pointer(task.values + 4 * count * (y - task.top), np.float32)
        for i in range(0, count, LANES):
            if is_bytes:
                store(row, i, convert(load(pointer(line, np.int8), i, LANES), np.float32) + 128)
            else:
                store(row, i, reinterpret(_ordered(load(pointer(line, np.int32), i, LANES)), np.float32))
