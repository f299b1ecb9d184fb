"""The point ops that give each colour a new one: by its lightness, by a table, or by its density."""

import numpy as np

from augkit.backends.cpu.kernels.channels import LANES, Lanes, block_of, clip, color_lanes, store_where
from augkit.backends.cpu.kernels.planes import load_rgb, store_rgb
from augkit.backends.cpu.kernels.powers import exp2, log2
from augkit.backends.cpu.kernels.rgb import mix_rows, mixed
from augkit.backends.cpu.task import buffer_at, implements, listed
from augkit.native.jit import helper
from augkit.native.memory import Pointer, Record, pointer
from augkit.native.scalars import greater, lesser
from augkit.native.vectors import REGISTER, load, maximum, minimum, select, splat, store
from augkit.plan import kernels
from augkit.plan.kernels import DARKEST

_LOG2_E = 1.4426950408889634


@helper
def load_lightness(values: Pointer, at: int, channels: int, peak: float) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Red, green, blue, and the lightness of HSL."""
    r, g, b = load_rgb(values, at, channels)
    r, g, b = clip(r, 0, peak), clip(g, 0, peak), clip(b, 0, peak)
    return r, g, b, (maximum(maximum(r, g), b) + minimum(minimum(r, g), b)) * 0.5


@helper
def store_lightness(
    values: Pointer, at: int, channels: int, peak: float, pixels: tuple[Lanes, ...], new: Lanes
) -> None:
    """`pixels` are those of `load_lightness`."""
    (r, g, b, old), new = pixels, clip(new, 0, peak)
    gain = minimum(new, new * -1 + peak) / maximum(minimum(old, old * -1 + peak), DARKEST * peak)
    red, green, blue = new + (r - old) * gain, new + (g - old) * gain, new + (b - old) * gain
    store_rgb(values, at, channels, clip(red, 0, peak), clip(green, 0, peak), clip(blue, 0, peak))


@implements(kernels.BLEACH)
def bleach(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    channels, peak, below, gain = task.channels, op.peak, numbers.below * op.peak, numbers.gain
    for i in range(0, count, REGISTER * channels):
        pixels = load_lightness(values, i, channels, peak)
        old = pixels[3]
        store_lightness(values, i, channels, peak, pixels, select(old < below, old * gain, old))


@implements(kernels.TABLE_CURVE)
def follow_table(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    table, channels, peak = buffer_at(task.buffers, op.operand), task.channels, np.float32(op.peak)
    last, stride, places = table.height - 1, table.row_stride // 4, pointer(task.spare, np.float32)
    for i in range(0, count, LANES):
        store(places, i, clip(load(values, i, LANES) * (last / peak), 0, last))
    for color in range(op.colors):
        column = pointer(table.address + 4 * color, np.float32)
        for pixel in range(count // channels):
            i = pixel * channels + color
            if places[i] == places[i]:
                row = greater(lesser(np.int32(places[i]), last - 1), 0)
                low, high = column[row * stride], column[(row + 1) * stride]
                share = low + (high - low) * (places[i] - np.float32(row))
                values[i] = min(max(share, np.float32(0)), np.float32(1)) * peak


@implements(kernels.STAIN)
def stain(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    channels, peak, logs = task.channels, op.peak, pointer(task.spare, np.float32)
    weights, shifts = listed(numbers, numbers.weights), listed(numbers, numbers.shifts)
    luma, below = (weights[0], weights[1], weights[2]), numbers.below * peak
    red, green, blue = -shifts[0] * _LOG2_E, -shifts[1] * _LOG2_E, -shifts[2] * _LOG2_E
    plain, tissue = mix_rows(listed(numbers, numbers.matrix)), mix_rows(listed(numbers, numbers.tissue))
    for i in range(0, count + 3 * LANES, LANES):  # also the slack that the last pixels are loaded with
        store(logs, i, splat(0, np.float32, LANES))
        if i < count:
            store(logs, i, log2(maximum(DARKEST, load(values, i, LANES) * (1 / peak))))
    for i in range(0, count, REGISTER * channels):
        r, g, b = load_rgb(values, i, channels)
        is_tissue = mixed(r, g, b, luma) < below
        r, g, b = load_rgb(logs, i, channels)
        new_r = select(is_tissue, mixed(r, g, b, tissue[0]) + red, mixed(r, g, b, plain[0]))
        new_g = select(is_tissue, mixed(r, g, b, tissue[1]) + green, mixed(r, g, b, plain[1]))
        new_b = select(is_tissue, mixed(r, g, b, tissue[2]) + blue, mixed(r, g, b, plain[2]))
        store_rgb(logs, i, channels, new_r, new_g, new_b)
    colors = color_lanes(channels, op.colors)
    for i in range(0, count, LANES):
        store_where(values, i, colors, exp2(load(logs, i, LANES)) * peak)
