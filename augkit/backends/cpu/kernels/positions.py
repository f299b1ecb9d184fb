"""Where in the source the pixels of a row come from, for samplers that are not separable.

Rows go in chunks. A chunk's float64 positions are at the start of the workspace: `CHUNK` x's, then the y's.
"""

import numpy as np

from augkit.backends.cpu.kernels.channels import Lanes
from augkit.backends.cpu.kernels.formats import narrow
from augkit.backends.cpu.task import (
    DISPLACE,
    MIRROR,
    PROJECT,
    buffer_at,
    find,
    pass_at,
    pixel_address,
    taking,
    task_at,
)
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, Record, call, copy_bytes, pointer
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import (
    absolute,
    convert,
    floor,
    lane,
    load,
    maximum,
    minimum,
    ramp,
    select,
    splat,
    store,
)
from augkit.plan.tables import Border, Dtype, Interpolation, Sampler

CHUNK = 272  # a multiple of 16, but not of a power of two that would make the arrays compete for cache sets
POSITION_BYTES = 16 * CHUNK
_WIDE_CELL = 8  # pixels of a displacement's cell, from which vectors pay


@helper
def fades(task: Record) -> bool:
    """Whether this is a displacement with a constant border."""
    return pass_at(task.step, 0).fades != 0


@helper
def locate(address: Address, x: int, y: int, count: int) -> bool:
    """Work out a chunk's positions, mirrored into the window if the border does that. False: return."""
    task = task_at(address, 0)
    step = pass_at(task.step, 0)
    kernel = find(task, DISPLACE if step.sampler == Sampler.DISPLACE else PROJECT)
    if kernel:
        call(kernel, (address, x, y, count))
    if step.border != Border.EDGE and not fades(task):
        kernel = find(task, MIRROR)
        if kernel:
            call(kernel, (address, count))
    return task.wanted_kernel == 0


@compiled(taking(4))
def project(address: Address, x: int, y: int, count: int) -> None:
    task = task_at(address, 0)
    m, positions = pass_at(task.step, 0).matrix, pointer(task.free, np.float64)
    x_step, y_step, w_step = m[0], m[3], m[6]
    x_rest, y_rest, w_rest = m[1] * (y + 0.5) + m[2], m[4] * (y + 0.5) + m[5], m[7] * (y + 0.5) + m[8]
    centres = ramp(np.float64, 8) + (x + 0.5)
    for i in range(0, count, 8):
        xs, ys = centres * x_step + x_rest, centres * y_step + y_rest
        if (w_step != 0) | (w_rest != 1):
            inverse = 1 / (centres * w_step + w_rest)
            xs, ys = xs * inverse, ys * inverse
        store(positions, i, xs)
        store(positions, CHUNK + i, ys)
        centres += 8


@helper
def _cell(upper: Pointer, lower: Pointer, column: int, next_node: int, down: float) -> tuple[Lanes, Lanes]:
    """The (x, y) offset at a cell's left edge, and its change to the right one, between two rows."""
    left, right = 2 * column, 2 * column + next_node
    a, b = convert(load(upper, left, 2), np.float64), convert(load(lower, left, 2), np.float64)
    c, d = convert(load(upper, right, 2), np.float64), convert(load(lower, right, 2), np.float64)
    before = a + (b - a) * down
    return before, c + (d - c) * down - before


@compiled(taking(4))
def displace(address: Address, x: int, y: int, count: int) -> None:
    task = task_at(address, 0)
    grid, frame, positions = (
        buffer_at(task.operand, 0),
        buffer_at(task.target, 0),
        pointer(task.free, np.float64),
    )
    v = (y + 0.5) * ((grid.height - 1) / frame.height)
    row = floor_index(v)
    upper = pointer(pixel_address(grid, 0, row), np.float32)
    lower = pointer(pixel_address(grid, 0, lesser(row + 1, grid.height - 1)), np.float32)
    nodes_per_pixel, next_node = (grid.width - 1) / frame.width, 2 * greater(lesser(grid.width - 1, 1), 0)
    if nodes_per_pixel * _WIDE_CELL > 1:
        column, before, slope = -1, splat(0, np.float64, 2), splat(0, np.float64, 2)
        for i in range(count):
            u = (x + i + 0.5) * nodes_per_pixel
            if int(u) != column:
                column = int(u)
                before, slope = _cell(upper, lower, column, next_node, v - row)
            offset = before + slope * (u - column)
            positions[i], positions[CHUNK + i] = x + i + 0.5 + lane(offset, 0), y + 0.5 + lane(offset, 1)
        return
    # Each cell writes whole vectors, from the one that holds its first pixel to the one that holds its last.
    first, last = int((x + 0.5) * nodes_per_pixel), int((x + count - 0.5) * nodes_per_pixel)
    i, xs, ys = 0, splat(0, np.float64, 4), splat(0, np.float64, 4)
    for column in range(first, last + 1):
        before, slope = _cell(upper, lower, column, next_node, v - row)
        while i < count:
            centres = ramp(np.float64, 4) + (x + i + 0.5)
            along = centres * nodes_per_pixel - column
            xs = select(along < 0, xs, centres + (along * lane(slope, 0) + lane(before, 0)))
            ys = select(along < 0, ys, y + 0.5 + (along * lane(slope, 1) + lane(before, 1)))
            store(positions, i, xs)
            store(positions, CHUNK + i, ys)
            if (x + i + 3.5) * nodes_per_pixel >= column + 1:
                break
            i += 4


@compiled(taking(2))
def mirror(address: Address, count: int) -> None:
    """The filters are symmetric, so mirroring a position does what mirroring each of its taps would.

    A border that wraps is the same, with half the period and no change of direction.
    """
    task = task_at(address, 0)
    step, positions = pass_at(task.step, 0), pointer(task.free, np.float64)
    window, inset = step.window, 0.5 if step.border == Border.REFLECT else 0.0
    wraps = step.border == Border.WRAP
    for axis in range(2):
        start, stop = (window.top, window.bottom) if axis else (window.left, window.right)
        origin, period = start + inset, (1 if wraps else 2) * (stop - start - 2 * inset)
        frequency = 1 / period if period else 0.0
        for i in range(axis * CHUNK, axis * CHUNK + count, 8):
            position = load(positions, i, 8)
            if step.interpolation == Interpolation.NEAREST:
                position = floor(position) + 0.5
            position -= origin
            position -= floor(position * frequency + 0.5) * period
            position = select(position < 0, position + period, position) if wraps else absolute(position)
            store(positions, i, origin + position)


@compiled(taking(3))
def fade(address: Address, row: Address, count: int) -> None:
    """Blend to the fill where positions are outside the window. With nearest, `row` is of raw pixels."""
    task = task_at(address, 0)
    step, source, positions = pass_at(task.step, 0), buffer_at(task.source, 0), pointer(task.free, np.float64)
    left, top, right, bottom = step.window.left, step.window.top, step.window.right, step.window.bottom
    channels, pixel = source.channels, source.channels * source.item_size
    values, fill = pointer(row, np.float32), pointer(task.numbers + 8 * step.fill, np.float64)
    for i in range(count):
        x, y = positions[i], positions[CHUNK + i]
        if left + 0.5 <= x <= right - 0.5 and top + 0.5 <= y <= bottom - 0.5:
            continue
        if step.interpolation == Interpolation.NEAREST:
            if left <= x <= right and top <= y <= bottom:
                continue
            copy_bytes(row + i * pixel, task.numbers + 8 * step.fill_bytes, pixel)
            for channel in range(channels if source.dtype == Dtype.FLOAT16 else 0):  # it has no raw fill
                half = narrow(splat(fill[channel], np.float32, 1), np.int16)
                store(pointer(row, np.int16), i * channels + channel, half)
            continue
        cover = splat(1, np.float64, 1)
        for distance in (x - left, right - x, y - top, bottom - y):
            cover *= minimum(maximum(splat(distance + 0.5, np.float64, 1), 0), 1)
        share = lane(cover, 0)
        for channel in range(channels):
            above_fill = values[i * channels + channel] - fill[channel]
            values[i * channels + channel] = fill[channel] + (above_fill * share if share else 0.0)
