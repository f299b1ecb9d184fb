"""The point ops that scale, round and check values."""

import numpy as np

from augkit.backends.cpu.task import POINT_OP, job_at, op_at, task_at
from augkit.backends.plan import Fault
from augkit.native.jit import compiled
from augkit.native.memory import Address, pointer
from augkit.native.vectors import (
    absolute,
    everywhere,
    floor,
    load,
    maximum,
    minimum,
    splat,
    store,
)

_PERIOD = 24  # values: three vectors, and a whole number of pixels for the usual channel counts
_OUT_OF_RANGE = int(Fault.OUT_OF_RANGE)


@compiled(POINT_OP)
def scale_and_shift(address: Address, op_address: Address) -> None:
    task, op = task_at(address, 0), op_at(op_address, 0)
    values, numbers = pointer(task.values, np.float32), pointer(task.numbers + 8 * op.numbers, np.float64)
    channels = task.channels
    count = task.rows * task.width * channels
    low, high = np.float32(numbers[0]), np.float32(numbers[1])
    if _PERIOD % channels:
        for channel in range(channels):
            scale, shift = numbers[2 + channel], numbers[2 + channels + channel]
            for i in range(channel, count, channels):
                store(values, i, minimum(high, maximum(low, load(values, i, 1) * scale + shift)))
        return
    tiles = pointer(task.spare, np.float32)
    for channel in range(channels):
        for i in range(channel, _PERIOD, channels):
            tiles[i], tiles[_PERIOD + i] = numbers[2 + channel], numbers[2 + channels + channel]
    scales = load(tiles, 0, 8), load(tiles, 8, 8), load(tiles, 16, 8)
    shifts = load(tiles, _PERIOD, 8), load(tiles, _PERIOD + 8, 8), load(tiles, _PERIOD + 16, 8)
    for i in range(0, count, _PERIOD):
        for k in range(3):
            value = load(values, i + 8 * k, 8) * scales[k] + shifts[k]
            store(values, i + 8 * k, minimum(high, maximum(low, value)))


@compiled(POINT_OP)
def round_values(address: Address, op_address: Address) -> None:
    task = task_at(address, 0)
    values, peak = pointer(task.values, np.float32), np.float32(op_at(op_address, 0).peak)
    for i in range(0, task.rows * task.width * task.channels, 16):
        store(values, i, floor(minimum(maximum(load(values, i, 16), 0), peak) + 0.5))


@compiled(POINT_OP)
def check_range(address: Address, op_address: Address) -> None:
    task = task_at(address, 0)
    values, count = pointer(task.values, np.float32), task.rows * task.width * task.channels
    limit = np.float32(pointer(task.numbers, np.float64)[op_at(op_address, 0).numbers])
    largest = splat(0, np.float32, 32)
    store(values, count, largest)
    for i in range(0, count, 32):
        largest = maximum(absolute(load(values, i, 32)), largest)
    if not everywhere(largest <= limit):
        job_at(task.job, 0).fault = _OUT_OF_RANGE
