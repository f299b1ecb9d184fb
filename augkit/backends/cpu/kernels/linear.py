"""The point ops that scale, round and check values."""

import numpy as np

from augkit.backends.cpu.kernels.channels import LANES, Lanes, block_of, clip, store_where
from augkit.backends.cpu.task import implements, job_at, listed, taking
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, Record, copy_bytes, pointer, records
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
    stream,
)
from augkit.plan import kernels
from augkit.plan.tables import Fault

_OUT_OF_RANGE = int(Fault.OUT_OF_RANGE)
_linear_at = records(kernels.LINEAR.record)


# From a number for each of four channels, three vectors of pixels.
_threes_0, _threes_1, _threes_2 = (shuffler((start + k) % 3 for k in range(LANES)) for start in range(3))
_fours = shuffler(k % 4 for k in range(LANES))


@helper
def _tiled(per_channel: Pointer, channels: int, start: int) -> tuple[Lanes, Lanes, Lanes]:
    """For up to four channels, from `start` values after a pixel begins."""
    four = splat(0, np.float32, 4)
    for k in range(4):
        channel = (start + k) % 3 if channels == 3 else (start + k) & (channels - 1)
        four = select(ramp(np.int32, 4) == k, per_channel[channel], four)
    if channels == 3:
        return _threes_0(four), _threes_1(four), _threes_2(four)
    return _fours(four), _fours(four), _fours(four)


@implements(kernels.LINEAR)
def scale_and_shift(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    channels, low, high = task.channels, numbers.low, numbers.high
    scales, shifts = listed(numbers, numbers.scales), listed(numbers, numbers.shifts)
    if channels <= 4:
        gains, offsets = _tiled(scales, channels, 0), _tiled(shifts, channels, 0)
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


@compiled(taking(6))
def stream_scaled(to: Address, source: Address, size: int, at: Address, first: int, channels: int) -> None:
    """LINEAR with the numbers `at`, and past the cache, for pixels of up to four channels from `first` on."""
    numbers, values, count = _linear_at(at, 0), pointer(source, np.float32), size // 4
    low, high, head = numbers.low, numbers.high, lesser((-to & 63) // 4, count)
    scales, shifts = listed(numbers, numbers.scales + first), listed(numbers, numbers.shifts + first)
    if head:  # parts of a cache line are scaled in place, and copied
        gain, shift = _tiled(scales, channels, 0)[0], _tiled(shifts, channels, 0)[0]
        ends = clip(load(values, 0, LANES) * gain + shift, low, high)
        store_where(values, 0, ramp(np.int32, LANES) < head, ends)
        copy_bytes(to, source, 4 * head)
    gains, offsets = _tiled(scales, channels, head), _tiled(shifts, channels, head)
    out, tail = pointer(to, np.float32), head + ((count - head) & -LANES)
    for i in range(head, tail, 3 * LANES):
        for k in range(3):
            if i + k * LANES < tail:
                scaled = load(values, i + k * LANES, LANES) * gains[k] + offsets[k]
                stream(out, i + k * LANES, clip(scaled, low, high))
    if tail < count:
        gain, shift = _tiled(scales, channels, tail)[0], _tiled(shifts, channels, tail)[0]
        ends = clip(load(values, tail, LANES) * gain + shift, low, high)
        store_where(values, tail, ramp(np.int32, LANES) < count - tail, ends)
        copy_bytes(to + 4 * tail, source + 4 * tail, size - 4 * tail)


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
