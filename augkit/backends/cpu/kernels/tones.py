"""The point ops that map each value by a curve, and the measurement of a picture's range."""

import numpy as np

from augkit.backends.cpu.kernels.channels import (
    LANES,
    block_of,
    clip,
    color_lanes,
    lane_channels,
    numbers_of,
    per_lane,
    store_where,
)
from augkit.backends.cpu.kernels.powers import exp2, log2
from augkit.backends.cpu.task import (
    POINT_OP,
    SAMPLER,
    SLACK,
    buffer_at,
    load_pixels,
    op_at,
    task_at,
    workspace,
)
from augkit.native.jit import compiled
from augkit.native.memory import Address, pointer
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import floor, load, maximum, minimum, select, splat, store

_MAX_BITS = 16


@compiled(POINT_OP)
def scale_contrast(address: Address, op_address: Address) -> None:
    task, op = task_at(address, 0), op_at(op_address, 0)
    values, count = block_of(task)
    factor, peak = numbers_of(task, op)[task.channels], op.peak
    mean = pointer(buffer_at(task.buffers, op.operand).address, np.float32)[0]
    colors = color_lanes(task.channels, op.colors)
    scale = select(colors, factor, splat(1, np.float32, LANES))
    shift = (1 - scale) * mean
    for i in range(0, count, LANES):
        store(values, i, clip(load(values, i, LANES) * scale + shift, 0, peak))


@compiled(POINT_OP)
def raise_to_power(address: Address, op_address: Address) -> None:
    task, op = task_at(address, 0), op_at(op_address, 0)
    values, count = block_of(task)
    gamma, peak, colors = numbers_of(task, op)[0], op.peak, color_lanes(task.channels, op.colors)
    logs = pointer(task.spare, np.float32)
    # As one loop, the chain of dependent steps would be too long for the CPU to overlap iterations.
    for i in range(0, count, LANES):
        store(logs, i, log2(load(values, i, LANES) * (1 / peak)) * gamma)
    for i in range(0, count, LANES):
        x = load(values, i, LANES)
        store_where(values, i, colors, select(x > 0, exp2(load(logs, i, LANES)) * peak, maximum(0, x)))


@compiled(POINT_OP)
def apply_cubic(address: Address, op_address: Address) -> None:
    task, op = task_at(address, 0), op_at(op_address, 0)
    values, count = block_of(task)
    numbers, channels, peak = numbers_of(task, op), task.channels, op.peak
    # Vectors that are `channels` apart have the same channels in the same lanes.
    for start in range(0, LANES * channels, LANES):
        channel = lane_channels(start, channels)
        linear = select(channel < op.colors, per_lane(numbers, 0, 3, op.colors, channel), 1)
        square = per_lane(numbers, 1, 3, op.colors, channel) * (1 / peak)
        cube = per_lane(numbers, 2, 3, op.colors, channel) * (1 / (peak * peak))
        for i in range(start, count, LANES * channels):
            x = load(values, i, LANES)
            store(values, i, clip(((cube * x + square) * x + linear) * x, 0, peak))


@compiled(POINT_OP)
def apply_threshold(address: Address, op_address: Address) -> None:
    task, op = task_at(address, 0), op_at(op_address, 0)
    values, count = block_of(task)
    numbers, peak, colors = numbers_of(task, op), op.peak, color_lanes(task.channels, op.colors)
    threshold, addend, scale, shift = numbers[0], numbers[1], numbers[2], numbers[3]
    for i in range(0, count, LANES):
        x = load(values, i, LANES)
        x = floor(x + 0.5) if peak > 1 else x
        store_where(values, i, colors, clip(select(x < threshold, x + addend, x * scale + shift), 0, peak))


@compiled(POINT_OP)
def posterize(address: Address, op_address: Address) -> None:
    task, op = task_at(address, 0), op_at(op_address, 0)
    values, count = block_of(task)
    levels = 1 << lesser(greater(floor_index(numbers_of(task, op)[0]), 0), _MAX_BITS)
    span, offset = 1.0, 0.0
    if op.peak > 1:
        span, offset = op.peak + 1, 0.5
        levels = lesser(levels, int(span))
    step, colors = span / levels, color_lanes(task.channels, op.colors)
    for i in range(0, count, LANES):
        x = load(values, i, LANES)
        store_where(values, i, colors, clip(floor((x + offset) * (1 / step)), 0, levels - 1) * step)


@compiled(SAMPLER)
def measure_range(address: Address) -> None:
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


@compiled(POINT_OP)
def stretch(address: Address, op_address: Address) -> None:
    task, op = task_at(address, 0), op_at(op_address, 0)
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
