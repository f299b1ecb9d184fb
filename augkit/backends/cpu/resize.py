"""Separable resampling, with Pillow's weights.

Source rows are blended into float lines first, which is plain vector work on contiguous memory. Columns are
then blended from four lines at once, which share each load of an index or a weight.
"""

import numpy as np

from augkit.backends.cpu.curves import RADIUS, weigh
from augkit.backends.cpu.formats import STORAGE, widen
from augkit.backends.cpu.task import (
    BLEND_COLUMNS,
    BLEND_ROWS,
    BLEND_VALUES,
    ROW_GROUP,
    SAMPLER,
    TAPS,
    border_index,
    buffer_at,
    find,
    pass_at,
    pixel_address,
    specialised,
    taking,
    task_at,
    workspace,
)
from augkit.backends.plan import Border, Interpolation
from augkit.native.jit import Compiled, compiled, helper
from augkit.native.memory import Address, Record, call, pointer, records, set_bytes
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import (
    absolute,
    lane,
    load,
    maximum,
    minimum,
    part,
    prefetch,
    ramp,
    select,
    splat,
    store,
    total,
)

_MOST_STRETCH = 2.0**20
_UNROLLED_TAPS = 8

_AXIS = np.dtype(
    [
        ("scale", "f8"),
        ("shift", "f8"),
        ("stretch", "f8"),
        ("start", "i8"),  # the first output
        ("count", "i8"),
        ("window_start", "i8"),
        ("window_stop", "i8"),
        ("low", "i8"),  # with `high`, what may be read. Once the taps are made, what is read
        ("high", "i8"),
        ("taps", "i8"),  # the address of a TAP for each output
        ("weights", "i8"),  # the address of `pitch` float32 weights for each output, padded with zeros
        ("pitch", "i8"),
        ("most", "i8"),  # taps of any output
    ]
)
_TAP = np.dtype([("first", "i8"), ("count", "i8")])
_AXIS_BYTES, _TAP_BYTES = _AXIS.itemsize, _TAP.itemsize
_axis_at, _tap_at = records(_AXIS), records(_TAP)


def tap_maker(interpolation: int) -> Compiled:
    covers = interpolation == Interpolation.AREA
    radius = RADIUS.get(interpolation, 1)

    def make_taps(axis_address: Address, border: int) -> None:
        axis = _axis_at(axis_address, 0)
        low, high, stretch = axis.low, axis.high, axis.stretch
        support = stretch / 2 + 0.5 if covers else stretch * radius
        inset = 0.5 if border == Border.REFLECT else 0.0
        origin, length = axis.window_start + inset, axis.window_stop - axis.window_start - 2 * inset
        axis.low, axis.high, axis.most = high, low, 0
        for i in range(axis.count):
            centre = axis.scale * (axis.start + i + 0.5) + axis.shift
            if border != Border.EDGE:
                laps = floor_index((centre - origin) / (2 * length) + 0.5)
                centre = origin + abs(centre - origin - 2 * length * laps)
            centre = lane(minimum(maximum(splat(centre, np.float64, 1), low), high), 0)
            begin, end = floor_index(centre - support + 0.5), -floor_index(0.5 - centre - support)
            first, stop = greater(begin, low), lesser(end, high)
            if border == Border.EDGE:
                begin, end = first, stop
            weights, sums = pointer(axis.weights + 4 * i * axis.pitch, np.float32), splat(0, np.float32, 8)
            for j in range(begin, end, 8):
                distance = ramp(np.float32, 8) + (j + 0.5 - centre)
                if covers:
                    weight = minimum(support - absolute(distance), 1)
                else:
                    weight = weigh(distance * (1 / stretch), radius)
                weight = select(ramp(np.float32, 8) < end - j, weight, 0)
                sums += weight
                if end - begin == stop - first:
                    store(weights, j - first, weight)
                    continue
                # The centre is in the window, so a mirrored tap lands on one that is nearer to the centre.
                for k in range(8):
                    index = border_index(j + k, axis.window_start, axis.window_stop, border)
                    weights[lesser(greater(index, first), stop - 1) - first] += lane(weight, k)
            for k in range(0, stop - first, 8):
                store(weights, k, load(weights, k, 8) / total(sums))
            tap = _tap_at(axis.taps, i)
            tap.first, tap.count = first, stop - first
            axis.low, axis.high = lesser(axis.low, first), greater(axis.high, stop)
            axis.most = greater(axis.most, stop - first)

    return specialised(make_taps, interpolation)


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
                    value += widen(load(pointer(rows + k * stride, storage), i, 1)) * weights[k]
                store(values, i, value)
            return
        for position in range(0, count, 32):
            i = lesser(position, count - 32)
            prefetch(rows + (taps + 1) * stride + i * item_size)
            prefetch(rows + (taps + 2) * stride + i * item_size)
            sums = widen(load(pointer(rows, storage), i, 32)) * weights[0]
            for k in range(1, taps):
                sums += widen(load(pointer(rows + k * stride, storage), i, 32)) * weights[k]
            store(values, i, sums)

    return specialised(blend_rows, dtype)


def column_blender(fixed_taps: int) -> Compiled:
    """For three or four channels: a pixel is one vector. All outputs take as many taps as the widest."""

    def blend_columns(
        axis_address: Address, lines: Address, gap: int, rows: Address, pitch: int, channels: int
    ) -> None:
        axis = _axis_at(axis_address, 0)
        table, count, weight_pitch = axis.taps, axis.count, axis.pitch
        taps = fixed_taps if fixed_taps else axis.most
        weights, source, out = (
            pointer(axis.weights, np.float32),
            pointer(lines, np.float32),
            pointer(rows, np.float32),
        )
        for i in range(count):
            at, weight = _tap_at(table, i).first * channels, weights[i * weight_pitch]
            a, b = load(source, at, 4) * weight, load(source, at + gap, 4) * weight
            c, d = load(source, at + 2 * gap, 4) * weight, load(source, at + 3 * gap, 4) * weight
            for k in range(1, taps):
                at, weight = at + channels, weights[i * weight_pitch + k]
                a += load(source, at, 4) * weight
                b += load(source, at + gap, 4) * weight
                c += load(source, at + 2 * gap, 4) * weight
                d += load(source, at + 3 * gap, 4) * weight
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

    return specialised(blend_columns, fixed_taps)


@compiled(taking(6))
def blend_values(
    axis_address: Address, lines: Address, gap: int, rows: Address, pitch: int, channels: int
) -> None:
    """For any number of channels. No tap is padded, so a NaN in a depth map spreads no further for it."""
    axis = _axis_at(axis_address, 0)
    table, weight_pitch, weights = axis.taps, axis.pitch, pointer(axis.weights, np.float32)
    for channel in range(channels):
        source, out = pointer(lines + 4 * channel, np.float32), pointer(rows + 4 * channel, np.float32)
        for i in range(axis.count):
            tap = _tap_at(table, i)
            a = b = c = d = splat(0, np.float32, 1)
            for k in range(tap.count):
                at, weight = (tap.first + k) * channels, weights[i * weight_pitch + k]
                a += load(source, at, 1) * weight
                b += load(source, at + gap, 1) * weight
                c += load(source, at + 2 * gap, 1) * weight
                d += load(source, at + 3 * gap, 1) * weight
            store(out, i * channels, a)
            store(out, i * channels + pitch, b)
            store(out, i * channels + 2 * pitch, c)
            store(out, i * channels + 3 * pitch, d)


@helper
def _lay_out(axis: Record, stretch: float, free: Address) -> Address:
    """Place the tables of an axis. Returns where they end."""
    axis.stretch = lane(minimum(maximum(splat(stretch, np.float64, 1), 1), _MOST_STRETCH), 0)
    axis.pitch = (lesser(floor_index(6 * axis.stretch) + 2, axis.high - axis.low) + 7) & -8
    axis.taps, axis.weights = free, free + axis.count * _TAP_BYTES
    return axis.weights + 4 * axis.count * axis.pitch


@compiled(SAMPLER)
def sample_resized(address: Address) -> None:
    task = task_at(address, 0)
    step, source, visible, readable = (
        pass_at(task.step, 0),
        buffer_at(task.source, 0),
        task.visible,
        task.readable,
    )
    if (visible.left >= visible.right) | (visible.top >= visible.bottom):
        return
    memory, channels = workspace(task, 2 * _AXIS_BYTES), source.channels
    make_taps, blend_rows = find(task, TAPS + step.interpolation), find(task, BLEND_ROWS + source.dtype)
    if task.wanted_kernel | task.wanted_end:
        return
    across, down = _axis_at(memory, 0), _axis_at(memory, 1)
    if task.first:
        across.scale, across.shift, down.scale, down.shift = (
            step.matrix[0],
            step.matrix[2],
            step.matrix[4],
            step.matrix[5],
        )
        across.start, across.count = visible.left, visible.right - visible.left
        down.start, down.count = visible.top, visible.bottom - visible.top
        across.window_start, across.window_stop = step.window.left, step.window.right
        down.window_start, down.window_stop = step.window.top, step.window.bottom
        across.low, across.high, down.low, down.high = (
            readable.left,
            readable.right,
            readable.top,
            readable.bottom,
        )
        _lay_out(down, step.stretch_y, _lay_out(across, step.stretch_x, memory + 2 * _AXIS_BYTES))
    lines = (down.weights + 4 * down.count * down.pitch + 63) & -64
    # Padded taps read past the end of a line. They must find zeros, since 0 × NaN is not 0.
    gap = ((readable.right - readable.left + across.pitch) * channels + 16) & -16
    if task.first:
        if workspace(task, lines + 4 * ROW_GROUP * gap - memory) == 0:
            return
        set_bytes(across.taps, 0, lines + 4 * ROW_GROUP * gap - across.taps)
        call(make_taps, (memory, step.border))
        call(make_taps, (memory + _AXIS_BYTES, step.border))
    variant = greater(across.most, 2) if across.most <= _UNROLLED_TAPS else 0
    blend_columns = find(task, BLEND_COLUMNS + variant if (channels == 3) | (channels == 4) else BLEND_VALUES)
    if blend_columns == 0:
        return

    pitch, count = task.width * channels, (across.high - across.low) * channels
    stop = lesser(task.top + task.rows, visible.bottom)
    for top in range(task.top + (greater(visible.top - task.top, 0) & -ROW_GROUP), stop, ROW_GROUP):
        for y in range(greater(top, visible.top), lesser(top + ROW_GROUP, stop)):
            tap, weights = (
                _tap_at(down.taps, y - down.start),
                down.weights + 4 * (y - down.start) * down.pitch,
            )
            rows = pixel_address(source, across.low, tap.first)
            call(
                blend_rows, (lines + 4 * (y - top) * gap, rows, source.row_stride, weights, tap.count, count)
            )
        out = task.values + 4 * ((top - task.top) * pitch + (visible.left - task.left) * channels)
        call(blend_columns, (memory, lines - 4 * across.low * channels, gap, out, pitch, channels))
