"""The point ops that scale, round and check values."""

import numpy as np

from augkit.backends.cpu.kernels.channels import LANES, Lanes, block_of, clip
from augkit.backends.cpu.task import implements, job_at, listed
from augkit.native.jit import helper
from augkit.native.memory import Pointer, Record, pointer
from augkit.native.scalars import lesser
from augkit.native.vectors import (
    absolute,
    everywhere,
    floor,
    load,
    maximum,
    minimum,
    ramp,
    select,
    shuffler,
    splat,
    store,
)
from augkit.plan import kernels
from augkit.plan.tables import Fault

_OUT_OF_RANGE = int(Fault.OUT_OF_RANGE)


# From a number for each of four channels, three vectors of pixels.
_threes_0, _threes_1, _threes_2 = (shuffler((start + k) % 3 for k in range(LANES)) for start in range(3))
_fours = shuffler(k % 4 for k in range(LANES))


@helper
def _tiled(per_channel: Pointer, channels: int) -> tuple[Lanes, Lanes, Lanes]:
    """For up to four channels."""
    four = splat(per_channel[0], np.float32, 4)
    for k in range(1, 4):
        four = select(
            ramp(np.int32, 4) == k, per_channel[k % 3 if channels == 3 else k & (channels - 1)], four
        )
    if channels == 3:
        return _threes_0(four), _threes_1(four), _threes_2(four)
    return _fours(four), _fours(four), _fours(four)


@implements(kernels.LINEAR)
def scale_and_shift(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    channels, low, high = task.channels, numbers.low, numbers.high
    scales, shifts = listed(numbers, numbers.scales), listed(numbers, numbers.shifts)
    if channels <= 4:
        gains, offsets = _tiled(scales, channels), _tiled(shifts, channels)
        clips = (low > -np.inf) | (high < np.inf)
        for i in range(0, count, 3 * LANES):
            for k in range(3):
                scaled = load(values, i + k * LANES, LANES) * gains[k] + offsets[k]
                store(values, i + k * LANES, clip(scaled, low, high) if clips else scaled)
        return
    tile = pointer(task.spare, np.float32)
    for start in range(0, lesser(LANES * channels, count), LANES):
        for k in range(LANES):
            channel = (start + k) % channels
            tile[k], tile[LANES + k] = scales[channel], shifts[channel]
        scale, shift = load(tile, 0, LANES), load(tile, LANES, LANES)
        for i in range(start, count, LANES * channels):
            store(values, i, clip(load(values, i, LANES) * scale + shift, low, high))


@implements(kernels.ROUND)
def round_values(task: Record, op: Record, numbers: Record) -> None:
    values, peak = pointer(task.values, np.float32), np.float32(op.peak)
    for i in range(0, task.rows * task.width * task.channels, 16):
        store(values, i, floor(minimum(maximum(load(values, i, 16), 0), peak) + 0.5))


@implements(kernels.CHECK_RANGE)
def check_range(task: Record, op: Record, numbers: Record) -> None:
    values, count = pointer(task.values, np.float32), task.rows * task.width * task.channels
    centre, reach = np.float32((numbers.high + numbers.low) / 2), np.float32((numbers.high - numbers.low) / 2)
    largest = splat(0, np.float32, 32)
    store(values, count, splat(centre, np.float32, 32))
    for i in range(0, count, 32):
        largest = maximum(absolute(load(values, i, 32) - centre), largest)
    if not everywhere(largest <= reach):
        job_at(task.job, 0).fault = _OUT_OF_RANGE
