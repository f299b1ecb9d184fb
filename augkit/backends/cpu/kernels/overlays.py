"""The point ops that lay something over a picture: another picture, or rectangles."""

import numpy as np

from augkit.backends.cpu.kernels.channels import LANES, block_of, clip, store_where
from augkit.backends.cpu.kernels.edges import repeat_pixel
from augkit.backends.cpu.kernels.noise import draw_row
from augkit.backends.cpu.kernels.powers import normal_deviate
from augkit.backends.cpu.task import buffer_at, implements, listed, load_pixels
from augkit.native.jit import helper
from augkit.native.memory import Record, pointer
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import load, splat, store
from augkit.plan import kernels

_KEEP = np.inf  # in a stencil: leave the value as it is. Every fill is clipped to less


@implements(kernels.BLEND)
def blend(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    other = buffer_at(task.buffers, op.operand)
    weight, low, high = numbers.weight, numbers.low, numbers.high
    for row in range(task.rows):
        start = task.spare + 4 * row * task.width * task.channels
        load_pixels(task, other, task.left, task.top + row, task.width, start)
    others = pointer(task.spare, np.float32)
    for i in range(0, count, LANES):
        store(
            values,
            i,
            clip(load(values, i, LANES) * (1 - weight) + load(others, i, LANES) * weight, low, high),
        )


@helper
def _draw_stencil(task: Record, numbers: Record) -> tuple[int, int]:
    """Put in the spare what ERASE writes into a row that it touches. Returns the range of values."""
    stencil = pointer(task.spare, np.float32)
    left, width, period = (
        floor_index(numbers.left) - task.left,
        floor_index(numbers.width),
        floor_index(numbers.period_x),
    )
    channels, filled = task.channels, lesser(int(numbers.filled), task.channels)
    if period > 0:
        left, width = left % period - period, lesser(width, period)
        start, stop = 0, task.width
    else:
        start, stop, period = greater(left, 0), lesser(left + width, task.width), task.width
    if start >= stop or width <= 0:
        return 0, 0
    for i in range(start * channels, stop * channels + LANES, LANES):
        store(stencil, i, splat(_KEEP, np.float32, LANES))
    for first in range(left, stop if numbers.period_x >= 1 else left + 1, period):
        begin, end = greater(first, start) * channels, lesser(first + width, stop) * channels
        for channel in range(filled if begin < end else 0):
            fill = clip(
                splat(listed(numbers, numbers.fills)[channel], np.float32, 1), numbers.low, numbers.high
            )
            store(stencil, begin + channel, fill)
        repeat_pixel(task.spare + 4 * begin, 4 * channels, 4 * (end - begin))
    return start * channels, stop * channels


@implements(kernels.ERASE)
def erase(task: Record, op: Record, numbers: Record) -> None:
    count = task.width * task.channels
    top, height, period = (
        floor_index(numbers.top) - task.top,
        floor_index(numbers.height),
        floor_index(numbers.period_y),
    )
    if period <= 0 and (top >= task.rows or top + height <= 0):
        return
    low, high, seed, std = numbers.low, numbers.high, numbers.seed, numbers.std
    stencil, draws = (
        pointer(task.spare, np.float32),
        pointer(task.spare + 4 * (count + 2 * LANES), np.float32),
    )
    start, stop = _draw_stencil(task, numbers)
    rows = range(0, task.rows) if period > 0 else range(greater(top, 0), lesser(top + height, task.rows))
    for row in rows:
        if period > 0 and (row - top) % period >= height:
            continue
        values = pointer(task.values + 4 * row * count, np.float32)
        if std != 0:
            draw_row(task, seed, task.top + row, start, stop, True, draws)
        for i in range(start, stop, LANES):
            paint = fill = load(stencil, i, LANES)
            if std != 0:
                paint = clip(fill + normal_deviate(load(draws, i, LANES)) * std, low, high)
            store_where(values, i, fill < _KEEP, paint)
