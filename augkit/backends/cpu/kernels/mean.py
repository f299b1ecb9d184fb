"""The measurement of a picture's mean."""

import numpy as np

from augkit.backends.cpu.task import (
    SLACK,
    buffer_at,
    implements,
    listed,
    load_pixels,
    pixel_address,
    task_at,
    workspace,
)
from augkit.native.jit import helper
from augkit.native.memory import Address, Pointer, Record, pointer, set_bytes
from augkit.native.scalars import greater, lesser
from augkit.native.vectors import convert, load, splat, store
from augkit.plan import kernels
from augkit.plan.tables import Dtype

_ROWS_PER_SUM = 256  # so few that sums of bytes fit in 16 bits, and float32 sums of uint16 values are exact
_RUN = 64


@helper
def _sum_bytes(sums: Pointer, start: Address, stride: int, rows: int, count: int) -> None:
    """Down each column, in 16 bits. There are at least `_RUN` columns."""
    for position in range(0, count, _RUN):
        i, total = lesser(position, count - _RUN), splat(0, np.uint16, _RUN)
        for y in range(rows):
            total += convert(load(pointer(start + y * stride, np.uint8), i, _RUN), np.uint16)
        store(sums, i, convert(total, np.float32))


@helper
def _mean_of_known(task: Record, weights: Pointer, memory: Address) -> float:
    """Without the pixels that hold NaN. It is slow, and seldom needed."""
    source, area, row = buffer_at(task.source, 0), task.readable, pointer(memory, np.float32)
    total, count = 0.0, 0
    for y in range(area.top, area.bottom):
        load_pixels(task, source, area.left, y, area.right - area.left, memory)
        for x in range(area.right - area.left):
            value = 0.0
            for channel in range(source.channels):
                value += weights[channel] * row[x * source.channels + channel]
            if value == value:
                total, count = total + value, count + 1
    return total / greater(count, 1)


@implements(kernels.MEAN)
def measure_mean(address: Address, numbers: Record) -> None:
    task = task_at(address, 0)
    source, area = buffer_at(task.source, 0), task.readable
    weights = listed(numbers, numbers.weights)
    width, channels = greater(area.right - area.left, 0), source.channels
    count = width * channels
    size = 4 * (count + SLACK)
    memory = workspace(task, 2 * size)
    if memory == 0:
        return
    row, sums = pointer(memory, np.float32), pointer(memory + size, np.float32)
    result = 0.0
    for top in range(area.top, area.bottom, _ROWS_PER_SUM):
        rows = lesser(_ROWS_PER_SUM, area.bottom - top)
        if (source.dtype == Dtype.UINT8) & (count >= _RUN):
            _sum_bytes(sums, pixel_address(source, area.left, top), source.row_stride, rows, count)
        else:
            set_bytes(memory, 0, 2 * size)
            for y in range(top, top + rows):
                load_pixels(task, source, area.left, y, width, memory)
                for i in range(0, count, 32):
                    store(sums, i, load(sums, i, 32) + load(row, i, 32))
        for channel in range(channels):
            for i in range(channel, count, channels):
                result += weights[channel] * sums[i]
    pixels = greater(width * (area.bottom - area.top), 1)
    mean = result / pixels if result == result else _mean_of_known(task, weights, memory)
    pointer(buffer_at(task.target, 0).address, np.float32)[0] = mean
