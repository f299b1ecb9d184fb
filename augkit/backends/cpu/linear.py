"""The point ops that scale, round and check values."""

import numpy as np

from augkit.backends.cpu.task import POINT_OP, job_at, op_at, task_at
from augkit.backends.cpu.vectors import (
    absolute,
    convert,
    everywhere,
    floor,
    load,
    maximum,
    minimum,
    shuffler,
    splat,
    store,
)
from augkit.backends.plan import Fault
from augkit.native.jit import compiled
from augkit.native.memory import Address, pointer

# 24 values are a whole number of pixels, and of vectors.
_repeat_1, _repeat_3, _repeat_4 = (shuffler(i % channels for i in range(24)) for channels in (1, 3, 4))
_OUT_OF_RANGE = int(Fault.OUT_OF_RANGE)


@compiled(POINT_OP)
def scale_and_shift(address: Address, op_address: Address) -> None:
    task, op = task_at(address, 0), op_at(op_address, 0)
    values, numbers = pointer(task.values, np.float32), pointer(task.numbers + 8 * op.numbers, np.float64)
    channels = task.channels
    count = task.rows * task.width * channels
    low, high = np.float32(numbers[0]), np.float32(numbers[1])
    if channels == 3:
        scales, shifts = _repeat_3(load(numbers, 2, 3)), _repeat_3(load(numbers, 5, 3))
    elif channels == 1:
        scales, shifts = _repeat_1(load(numbers, 2, 1)), _repeat_1(load(numbers, 3, 1))
    elif channels == 4:
        scales, shifts = _repeat_4(load(numbers, 2, 4)), _repeat_4(load(numbers, 6, 4))
    else:
        for channel in range(channels):
            scale, shift = numbers[2 + channel], numbers[2 + channels + channel]
            for i in range(channel, count, channels):
                store(values, i, minimum(high, maximum(low, load(values, i, 1) * scale + shift)))
        return
    factor, term = convert(scales, np.float32), convert(shifts, np.float32)
    for i in range(0, count, 24):
        store(values, i, minimum(high, maximum(low, load(values, i, 24) * factor + term)))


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
