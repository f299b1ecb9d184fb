"""The point ops that map each value by a curve, and the measurement of a picture's range."""

import numpy as np

from augkit.backends.cpu.kernels.channels import (
    LANES,
    block_of,
    clip,
    color_lanes,
    lane_channels,
    per_lane,
    store_where,
)
from augkit.backends.cpu.kernels.powers import exp2, log2
from augkit.backends.cpu.task import (
    SLACK,
    buffer_at,
    implements,
    listed,
    load_pixels,
    task_at,
    workspace,
)
from augkit.native.memory import Address, Record, pointer
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import floor, load, maximum, minimum, select, splat, store
from augkit.plan import kernels
from augkit.plan.kernels import MAX_BITS


@implements(kernels.CONTRAST)
def scale_contrast(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    factor, peak = numbers.factor, op.peak
    mean = pointer(buffer_at(task.buffers, op.operand).address, np.float32)[0]
    colors = color_lanes(task.channels, op.colors)
    scale = select(colors, factor, splat(1, np.float32, LANES))
    shift = (1 - scale) * mean
    for i in range(0, count, LANES):
        store(values, i, clip(load(values, i, LANES) * scale + shift, 0, peak))


@implements(kernels.GAMMA)
def raise_to_power(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    gamma, peak, colors = numbers.gamma, op.peak, color_lanes(task.channels, op.colors)
    logs = pointer(task.spare, np.float32)
    # As one loop, the chain of dependent steps would be too long for the CPU to overlap iterations.
    for i in range(0, count, LANES):
        store(logs, i, log2(load(values, i, LANES) * (1 / peak)) * gamma)
    for i in range(0, count, LANES):
        x = load(values, i, LANES)
        store_where(values, i, colors, select(x > 0, exp2(load(logs, i, LANES)) * peak, maximum(0, x)))


@implements(kernels.CUBIC)
def apply_cubic(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    channels, peak = task.channels, op.peak
    # Vectors that are `channels` apart have the same channels in the same lanes.
    for start in range(0, LANES * channels, LANES):
        channel = lane_channels(start, channels)
        linear = select(
            channel < op.colors, per_lane(listed(numbers, numbers.linear), 0, 1, op.colors, channel), 1
        )
        square = per_lane(listed(numbers, numbers.square), 0, 1, op.colors, channel) * (1 / peak)
        cube = per_lane(listed(numbers, numbers.cube), 0, 1, op.colors, channel) * (1 / (peak * peak))
        for i in range(start, count, LANES * channels):
            x = load(values, i, LANES)
            store(values, i, clip(((cube * x + square) * x + linear) * x, 0, peak))


@implements(kernels.THRESHOLD)
def apply_threshold(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    peak, colors = op.peak, color_lanes(task.channels, op.colors)
    threshold, addend, scale, shift = numbers.threshold, numbers.addend, numbers.scale, numbers.shift
    for i in range(0, count, LANES):
        x = load(values, i, LANES)
        x = floor(x + 0.5) if peak > 1 else x
        store_where(values, i, colors, clip(select(x < threshold, x + addend, x * scale + shift), 0, peak))


@implements(kernels.POSTERIZE)
def posterize(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    levels = 1 << lesser(greater(floor_index(numbers.bits), 0), MAX_BITS)
    span, offset = 1.0, 0.0
    if op.peak > 1:
        span, offset = op.peak + 1, 0.5
        levels = lesser(levels, int(span))
    step, colors = span / levels, color_lanes(task.channels, op.colors)
    for i in range(0, count, LANES):
        x = load(values, i, LANES)
        store_where(values, i, colors, clip(floor((x + offset) * (1 / step)), 0, levels - 1) * step)


@implements(kernels.RANGE)
def measure_range(address: Address, numbers: Record) -> None:
    task = task_at(address, 0)
    source, area = buffer_at(task.source, 0), task.readable
    width, channels = greater(area.right - area.left, 0), source.channels
    count = width * channels
    size = 4 * (count + SLACK)
    memory = workspace(task, 3 * size)
    if not memory:
        return
    row = pointer(memory, np.float32)
    lows, highs = pointer(memory + size, np.float32), pointer(memory + 2 * size, np.float32)
    for i in range(0, count, LANES):
        store(lows, i, splat(np.inf, np.float32, LANES))
        store(highs, i, splat(-np.inf, np.float32, LANES))
    for y in range(area.top, area.bottom):
        load_pixels(task, source, area.left, y, width, memory)
        for i in range(0, count, LANES):
            x = load(row, i, LANES)
            store_where(lows, i, x < load(lows, i, LANES), x)
            store_where(highs, i, x > load(highs, i, LANES), x)
    table = pointer(buffer_at(task.target, 0).address, np.float32)
    for channel in range(channels):
        low, high = splat(np.inf, np.float32, 1), splat(-np.inf, np.float32, 1)
        for i in range(channel, count, channels):
            low, high = minimum(load(lows, i, 1), low), maximum(load(highs, i, 1), high)
        store(table, 2 * channel, low)
        store(table, 2 * channel + 1, high)


@implements(kernels.STRETCH)
def stretch(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    table, channels, peak = (
        pointer(buffer_at(task.buffers, op.operand).address, np.float32),
        task.channels,
        op.peak,
    )
    for start in range(0, LANES * channels, LANES):
        channel = lane_channels(start, channels)
        low, high = per_lane(table, 0, 2, op.colors, channel), per_lane(table, 1, 2, op.colors, channel)
        scale, low = select(high > low, peak / (high - low), 1), select(high > low, low, 0)
        for i in range(start, count, LANES * channels):
            store(values, i, clip((load(values, i, LANES) - low) * scale, 0, peak))
