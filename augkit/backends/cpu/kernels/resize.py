"""Separable resampling. `resize_rgb.py`, `halve_rgb.py` and `strips.py` do the usual kinds; the rest is here.

Source rows are blended into float lines first, which is plain vector work on contiguous memory. Columns are
then blended from four lines at once, which share each load of an index or a weight.
"""

import numpy as np

from augkit.backends.cpu.kernels.formats import STORAGE, widen
from augkit.backends.cpu.kernels.halve_rgb import halves
from augkit.backends.cpu.kernels.resize_rgb import suits_rgb
from augkit.backends.cpu.kernels.strips import suits_strips
from augkit.backends.cpu.kernels.taps import (
    AXIS_BYTES,
    GROUP,
    axis_at,
    counts_of,
    firsts_of,
    lay_out,
    weights_of,
)
from augkit.backends.cpu.task import (
    BLEND_COLUMNS,
    BLEND_ROWS,
    BLEND_VALUES,
    HALVE_RGB,
    RESIZE_LINES,
    RESIZE_RGB,
    RESIZE_STRIPS,
    ROW_GROUP,
    SAMPLER,
    TAPS,
    buffer_at,
    find,
    pass_at,
    pixel_address,
    specialised,
    taking,
    task_at,
    workspace,
)
from augkit.native.jit import Compiled, compiled
from augkit.native.memory import Address, call, pointer, set_bytes
from augkit.native.scalars import greater, lesser
from augkit.native.vectors import (
    load,
    part,
    prefetch,
    splat,
    store,
)
from augkit.plan.tables import Interpolation


def row_blender(dtype: int) -> Compiled:
    storage = STORAGE[dtype]
    item_size = np.dtype(storage).itemsize

    def blend_rows(
        line: Address, rows: Address, stride: int, factors: Address, taps: int, count: int
    ) -> None:
        values, weights = pointer(line, np.float32), pointer(factors, np.float32)
        if count < 32:
            for i in range(count):
                value = splat(0, np.float32, 1)
                for k in range(taps):
                    value += widen(load(pointer(rows + k * stride, storage), i, 1)) * weights[k * GROUP]
                store(values, i, value)
            return
        for position in range(0, count, 32):
            i = lesser(position, count - 32)
            prefetch(rows + (taps + 1) * stride + i * item_size)
            prefetch(rows + (taps + 2) * stride + i * item_size)
            sums = widen(load(pointer(rows, storage), i, 32)) * weights[0]
            for k in range(1, taps):
                sums += widen(load(pointer(rows + k * stride, storage), i, 32)) * weights[k * GROUP]
            store(values, i, sums)

    return specialised(blend_rows, dtype)


@compiled(taking(6))
def blend_columns(
    axis_address: Address, lines: Address, gap: int, rows: Address, pitch: int, channels: int
) -> None:
    """For three or four channels: a pixel is one vector. All outputs take as many taps as the widest."""
    axis = axis_at(axis_address, 0)
    firsts, count, taps = firsts_of(axis), axis.count, axis.most
    source, out = pointer(lines, np.float32), pointer(rows, np.float32)
    for i in range(count):
        at, weights = firsts[i] * channels, pointer(weights_of(axis, i), np.float32)
        a = b = c = d = splat(0, np.float32, 4)
        for k in range(taps):
            weight = weights[k * GROUP]
            a += load(source, at, 4) * weight
            b += load(source, at + gap, 4) * weight
            c += load(source, at + 2 * gap, 4) * weight
            d += load(source, at + 3 * gap, 4) * weight
            at += channels
        to = i * channels
        if (i == count - 1) & (channels == 3):  # a fourth lane would land on the start of the next row
            store(out, to, part(a, 0, 3))
            store(out, to + pitch, part(b, 0, 3))
            store(out, to + 2 * pitch, part(c, 0, 3))
            store(out, to + 3 * pitch, part(d, 0, 3))
            return
        store(out, to, a)
        store(out, to + pitch, b)
        store(out, to + 2 * pitch, c)
        store(out, to + 3 * pitch, d)


@compiled(taking(6))
def blend_values(
    axis_address: Address, lines: Address, gap: int, rows: Address, pitch: int, channels: int
) -> None:
    """For any number of channels. No tap is padded, so a NaN in a depth map spreads no further for it."""
    axis = axis_at(axis_address, 0)
    firsts, counts = firsts_of(axis), counts_of(axis)
    for channel in range(channels):
        source, out = pointer(lines + 4 * channel, np.float32), pointer(rows + 4 * channel, np.float32)
        for i in range(axis.count):
            weights = pointer(weights_of(axis, i), np.float32)
            a = b = c = d = splat(0, np.float32, 1)
            for k in range(counts[i]):
                at, weight = (firsts[i] + k) * channels, weights[k * GROUP]
                a += load(source, at, 1) * weight
                b += load(source, at + gap, 1) * weight
                c += load(source, at + 2 * gap, 1) * weight
                d += load(source, at + 3 * gap, 1) * weight
            store(out, i * channels, a)
            store(out, i * channels + pitch, b)
            store(out, i * channels + 2 * pitch, c)
            store(out, i * channels + 3 * pitch, d)


@compiled(taking(3))
def resize_in_lines(address: Address, across_address: Address, down_address: Address) -> None:
    task, across, down = task_at(address, 0), axis_at(across_address, 0), axis_at(down_address, 0)
    source, visible, lines = buffer_at(task.source, 0), task.visible, down.end
    channels = source.channels
    pitch, count = task.width * channels, (across.high - across.low) * channels
    gap = (count + across.most * channels + 16) & -16
    blend_rows = find(task, BLEND_ROWS + source.dtype)
    blend_columns = find(task, BLEND_COLUMNS if (channels == 3) | (channels == 4) else BLEND_VALUES)
    if task.wanted_kernel or workspace(task, lines + 4 * ROW_GROUP * gap - task.free) == 0:
        return
    if task.first:  # padded taps read past the end of a line. They must find zeros, since 0 × NaN is not 0
        set_bytes(lines, 0, 4 * ROW_GROUP * gap)
    stop = lesser(task.top + task.rows, visible.bottom)
    for top in range(task.top + (greater(visible.top - task.top, 0) & -ROW_GROUP), stop, ROW_GROUP):
        for y in range(greater(top, visible.top), lesser(top + ROW_GROUP, stop)):
            i, line = y - down.start, lines + 4 * (y - top) * gap
            rows = pixel_address(source, across.low, firsts_of(down)[i])
            call(blend_rows, (line, rows, source.row_stride, weights_of(down, i), counts_of(down)[i], count))
        out = task.values + 4 * ((top - task.top) * pitch + (visible.left - task.left) * channels)
        call(blend_columns, (across_address, lines - 4 * across.low * channels, gap, out, pitch, channels))


@compiled(SAMPLER, bookkeeping=True)
def sample_resized(address: Address) -> None:
    task = task_at(address, 0)
    step, visible, readable = pass_at(task.step, 0), task.visible, task.readable
    if (visible.left >= visible.right) | (visible.top >= visible.bottom):
        return
    memory, make_taps = workspace(task, 2 * AXIS_BYTES), find(task, TAPS + step.interpolation)
    if task.wanted_kernel | task.wanted_end:
        return
    across, down = axis_at(memory, 0), axis_at(memory, 1)
    if task.first:
        across.scale, across.shift = step.matrix[0], step.matrix[2]
        across.start, across.count = visible.left, visible.right - visible.left
        across.low, across.high = readable.left, readable.right
        lay_out(across, step.stretch_x, step.interpolation, memory + 2 * AXIS_BYTES)
        down.scale, down.shift = step.matrix[4], step.matrix[5]
        down.start, down.count = visible.top, visible.bottom - visible.top
        down.low, down.high = readable.top, readable.bottom
        lay_out(down, step.stretch_y, step.interpolation, across.end)
        if workspace(task, down.end - memory) == 0:
            return
        call(make_taps, (memory,))
        call(make_taps, (memory + AXIS_BYTES,))
    source, way = buffer_at(task.source, 0), RESIZE_LINES
    if suits_strips(source, across, down):
        way = RESIZE_RGB if suits_rgb(source, across) else RESIZE_STRIPS
        is_bilinear_rgb = (step.interpolation == Interpolation.BILINEAR) & (source.channels == 3)
        if is_bilinear_rgb & halves(across) & halves(down):
            way = HALVE_RGB
    kernel = find(task, way)
    if kernel:
        call(kernel, (address, memory, memory + AXIS_BYTES))
