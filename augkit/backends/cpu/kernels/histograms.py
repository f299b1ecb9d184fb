"""Histogram equalization, of a whole picture and of its tiles."""

import numpy as np

from augkit.backends.cpu.kernels.channels import LANES, Lanes, block_of, clip, lane_channels
from augkit.backends.cpu.kernels.neighbors import is_blank, load_bordered, padded_size
from augkit.backends.cpu.task import (
    buffer_at,
    implements,
    listed,
    load_pixels,
    task_at,
    workspace,
)
from augkit.native.jit import helper
from augkit.native.memory import Address, Pointer, Record, pointer, set_bytes
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import convert, lane, load, maximum, minimum, store
from augkit.plan import kernels
from augkit.plan.kernels import LEVELS, TILE_HEADER
from augkit.plan.tables import FilterBorder

_TOP = LEVELS - 1
_COPIES = 2  # of each histogram. Neighbours often share a bin, and would wait for each other's count
_REFLECT = int(FilterBorder.REFLECT)


@helper
def _level(scaled: Lanes) -> Lanes:
    """Always a valid index, also for NaN."""
    return convert(minimum(maximum(scaled + 0.5, 0), _TOP), np.int32)


@helper
def _find_bins(values: Pointer, count: int, channels: int, peak: float, bins: Pointer) -> None:
    """Each value's place in a table of `LEVELS` entries per channel."""
    for start in range(0, LANES * channels, LANES):
        first = lane_channels(start, channels) * LEVELS
        for i in range(start, count, LANES * channels):
            store(bins, i, _level(load(values, i, LANES) * (_TOP / peak)) + first)


@implements(kernels.EQUALIZE)
def measure_equalization(address: Address, numbers: Record) -> None:
    task = task_at(address, 0)
    source, area = buffer_at(task.source, 0), task.readable
    peak = numbers.peak
    width, channels = greater(area.right - area.left, 0), source.channels
    size, entries = padded_size(4 * width * channels), LEVELS * channels
    memory = workspace(task, size + 8 * _COPIES * entries)
    if not memory:
        return
    bins, counts = pointer(memory, np.int32), pointer(memory + size, np.int64)
    set_bytes(memory + size, 0, 8 * _COPIES * entries)
    for y in range(area.top, area.bottom):
        load_pixels(task, source, area.left, y, width, memory)
        _find_bins(pointer(memory, np.float32), width * channels, _COPIES * channels, peak, bins)
        for i in range(width * channels):
            counts[bins[i]] += 1
    table = pointer(buffer_at(task.target, 0).address, np.float32)
    for first in range(0, entries, LEVELS):
        total = brightest = 0
        for i in range(first, first + LEVELS):
            counts[i] += counts[i + entries]
            total += counts[i]
            brightest = counts[i] or brightest
        step = (total - brightest) // _TOP
        below = step // 2
        for level in range(LEVELS):
            table[first + level] = (lesser(below // step, _TOP) if step else level) * peak / _TOP
            below += counts[first + level]


@implements(kernels.LOOKUP)
def look_up(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    table, channels = pointer(buffer_at(task.buffers, op.operand).address, np.float32), task.channels
    bins = pointer(task.spare, np.int32)
    _find_bins(values, count, channels, op.peak, bins)
    if op.colors == channels:
        for i in range(count):
            store(values, i, load(table, bins[i], 1))
    else:
        for color in range(op.colors):
            for i in range(color, count, channels):
                store(values, i, load(table, bins[i], 1))


@helper
def _find_luma_levels(values: Pointer, pixels: int, channels: int, numbers: Record, target: Address) -> None:
    """Writes int32 levels. `numbers` are those of CLAHE."""
    scale, next_color = _TOP / numbers.peak, 1 if numbers.colors == 3 else 0
    weights = listed(numbers, numbers.weights)
    first, second, third = np.float32(weights[0]), np.float32(weights[1]), np.float32(weights[2])
    luma = pointer(target, np.float32)
    for x in range(pixels):
        i = x * channels
        luma[x] = values[i] * first + values[i + next_color] * second + values[i + 2 * next_color] * third
    for x in range(0, pixels, LANES):
        store(pointer(target, np.int32), x, _level(load(luma, x, LANES) * scale))


@helper
def _equalize_tile(counts: Pointer, area: int, clip_limit: float, table: Pointer) -> None:
    """What exceeds the limit is dealt out to all bins, and the remainder at even distances."""
    limit, excess = greater(floor_index(clip_limit * area / LEVELS), 1), 0
    for level in range(LEVELS):
        excess += greater(counts[level] - limit, 0)
    share, remainder = excess // LEVELS, excess % LEVELS
    distance, lucky, total = LEVELS // greater(remainder, 1), 0, 0
    for level in range(LEVELS):
        total += lesser(counts[level], limit) + share
        if level == lucky and remainder > 0:
            total, lucky, remainder = total + 1, lucky + distance, remainder - 1
        table[level] = (2 * _TOP * total + area) // (2 * area)


@implements(kernels.EQUALIZE_TILES)
def measure_tiles(address: Address, numbers: Record) -> None:
    task = task_at(address, 0)
    source = buffer_at(task.source, 0)
    rows, columns = int(numbers.rows), int(numbers.columns)
    tile_height, tile_width = greater(-(-source.height // rows), 1), greater(-(-source.width // columns), 1)
    width, table = tile_width * columns, buffer_at(task.target, 0).address
    size = padded_size(4 * width * source.channels)
    row = workspace(task, 2 * size + 8 * LEVELS * columns)
    if not row:
        return
    levels, histograms = pointer(row + size, np.int32), row + 2 * size
    pointer(table, np.float32)[0], pointer(table, np.float32)[1] = tile_height, tile_width
    for j in range(0 if is_blank(task) else rows):
        set_bytes(histograms, 0, 8 * LEVELS * columns)
        for y in range(j * tile_height, (j + 1) * tile_height):
            load_bordered(address, 0, y, width, _REFLECT, row)
            _find_luma_levels(pointer(row, np.float32), width, source.channels, numbers, row + size)
            for i in range(columns):
                counts = pointer(histograms + 8 * LEVELS * i, np.int64)
                for x in range(i * tile_width, (i + 1) * tile_width):
                    counts[levels[x]] += 1
        for i in range(columns):
            counts = pointer(histograms + 8 * LEVELS * i, np.int64)
            entries = pointer(table + 4 * (TILE_HEADER + LEVELS * (j * columns + i)), np.float32)
            _equalize_tile(counts, tile_height * tile_width, numbers.clip_limit, entries)


@helper
def _between_tiles(position: int, side: int, tiles: int) -> tuple[int, int, float]:
    """The tiles whose centres a pixel lies between, and its way from the first to the second."""
    first = (2 * position - side) // (2 * side)
    way = position / side - 0.5 - first
    return lesser(greater(first, 0), tiles - 1), lesser(greater(first + 1, 0), tiles - 1), way


@implements(kernels.CLAHE)
def blend_tiles(task: Record, op: Record, numbers: Record) -> None:
    channels, peak = task.channels, np.float32(op.peak)
    rows, columns, width, colors = int(numbers.rows), int(numbers.columns), task.width, op.colors
    table = pointer(buffer_at(task.buffers, op.operand).address, np.float32)
    tile_height, tile_width = int(table[0]), int(table[1])
    levels, unit, pace = pointer(task.spare, np.int32), np.float32(peak / _TOP), np.float32(1 / tile_width)
    for row in range(task.rows):
        values = pointer(task.values + 4 * row * width * channels, np.float32)
        _find_luma_levels(values, width, channels, numbers, task.spare)
        upper, lower, down = _between_tiles(task.top + row, tile_height, rows)
        upper, lower = TILE_HEADER + LEVELS * columns * upper, TILE_HEADER + LEVELS * columns * lower
        start = 0
        while start < width:
            left, right, way = _between_tiles(task.left + start, tile_width, columns)
            stop = lesser(start + greater(floor_index((1 - way) * tile_width + 0.75), 1), width)
            left, right = LEVELS * left, LEVELS * right
            for x in range(start, stop):
                level, across = levels[x], np.float32(way) + np.float32(x - start) * pace
                above, below = load(table, upper + left + level, 1), load(table, lower + left + level, 1)
                above += (load(table, upper + right + level, 1) - above) * across
                below += (load(table, lower + right + level, 1) - below) * across
                change = lane((above + (below - above) * down - level) * unit, 0)
                if colors == 3:
                    store(values, x * channels, clip(load(values, x * channels, 3) + change, 0, peak))
                else:
                    store(values, x * channels, clip(load(values, x * channels, 1) + change, 0, peak))
            start = stop
