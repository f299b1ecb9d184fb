"""The samplers that take weighted sums of a pixel's neighbours."""

import numpy as np

from augkit.backends.cpu.channels import LANES, clip, color_lanes, numbers_of
from augkit.backends.cpu.neighbors import (
    is_blank,
    load_bordered,
    open_ring,
    padded_size,
    ring_size,
    turn_ring,
)
from augkit.backends.cpu.task import SAMPLER, buffer_at, pass_at, task_at, workspace
from augkit.backends.plan import MAX_RADIUS, FilterBorder
from augkit.native.jit import compiled, helper, subroutine
from augkit.native.memory import Address, Pointer, Record, copy_bytes, pointer
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import absolute, load, select, splat, store

_RUN = 64  # values summed at once: enough independent sums to hide an addition's latency


@helper
def _floats(address: Address) -> Pointer:
    return pointer(address, np.float32)


@subroutine
def _sum_symmetric(target: Address, taps: Address, weights: Address, radius: int, count: int) -> None:
    """`taps` lists the addresses of 2 * radius + 1 lines, and `weights` goes from the middle one outwards."""
    lines, weight = pointer(taps, np.int64), _floats(weights)
    for i in range(0, count, _RUN):
        total = load(_floats(lines[radius]), i, _RUN) * weight[0]
        for distance in range(1, radius + 1):
            before, after = _floats(lines[radius - distance]), _floats(lines[radius + distance])
            total += (load(before, i, _RUN) + load(after, i, _RUN)) * weight[distance]
        store(_floats(target), i, total)


@helper
def _fill_weights(weights: Pointer, radius: int, falloff: float) -> None:
    weights[0] = total = 1.0
    for distance in range(1, radius + 1):
        weights[distance] = np.exp(-falloff * distance * distance)
        total += 2 * weights[distance]
    for distance in range(radius + 1):
        weights[distance] /= total


@helper
def _keep_rim(task: Record, y: int, radius: int, row: Address, original: Address) -> None:
    """Put back the pixels whose neighbours are not all inside the source."""
    area, pixel = task.readable, 4 * task.channels
    start = lesser(greater(area.left + radius - task.left, 0), task.width)
    stop = lesser(greater(area.right - radius - task.left, start), task.width)
    if y < area.top + radius or y >= area.bottom - radius:
        stop = start
    copy_bytes(row, original, start * pixel)
    copy_bytes(row + stop * pixel, original + stop * pixel, (task.width - stop) * pixel)


@compiled(SAMPLER)
def sample_blur(address: Address) -> None:
    task = task_at(address, 0)
    numbers, channels = numbers_of(task, pass_at(task.step, 0)), task.channels
    colors, border = int(numbers[0]), int(numbers[1])
    radius, falloff = lesser(greater(floor_index(numbers[2]), 0), MAX_RADIUS), numbers[3]
    amount, threshold, low, high = numbers[4], numbers[5], numbers[6], numbers[7]
    side, count, width = 2 * radius + 1, task.width * channels, task.width + 2 * radius
    size = 4 * width * channels
    ring = workspace(task, ring_size(side, size) + padded_size(size) + 12 * side)
    if not ring or is_blank(task):
        return
    line = ring + ring_size(side, size)
    columns = line + padded_size(size)
    weights = columns + 8 * side
    if task.first:
        open_ring(ring, side, size)
        _fill_weights(_floats(weights), radius, falloff)
        for tap in range(side):
            pointer(columns, np.int64)[tap] = line + 4 * tap * channels
    is_plain = (amount == -1) & (threshold <= 0) & (colors == channels)
    is_color, outside = color_lanes(channels, colors), 0 if border == FilterBorder.KEEP else border
    for y in range(task.top - (side - 1) * task.first, task.top + task.rows):
        load_bordered(address, task.left - radius, y + radius, width, outside, turn_ring(ring, side))
        if y < task.top:
            continue
        row = task.values + 4 * count * (y - task.top)
        original = pointer(ring, np.int64)[radius] + 4 * radius * channels
        _sum_symmetric(line, ring, weights, radius, width * channels)
        _sum_symmetric(row, columns, weights, radius, count)
        for i in range(0, 0 if is_plain else count, LANES):
            x = load(_floats(original), i, LANES)
            detail = x - load(_floats(row), i, LANES)
            changes = is_color & (absolute(detail) >= threshold)
            store(_floats(row), i, select(changes, clip(x + detail * amount, low, high), x))
        if border == FilterBorder.KEEP:
            _keep_rim(task, y, radius, row, original)


@compiled(SAMPLER)
def sample_convolution(address: Address) -> None:
    task = task_at(address, 0)
    numbers, kernel, channels = (
        numbers_of(task, pass_at(task.step, 0)),
        buffer_at(task.operand, 0),
        task.channels,
    )
    colors, border = int(numbers[0]), int(numbers[1])
    height, area = greater(kernel.height, 1), kernel.height * kernel.width
    count, width = task.width * channels, task.width + greater(kernel.width - 1, 0)
    size = 4 * width * channels
    ring = workspace(task, ring_size(height, size) + 8 + 28 * area)
    if not ring or is_blank(task):
        return
    # The taps with a weight: how many they are, then for each its row, its offset, its address and its
    # weight.
    rows, lists = pointer(ring, np.int64), ring + ring_size(height, size) + 8
    tap_count, tap_rows = pointer(lists - 8, np.int64), pointer(lists, np.int64)
    offsets, lines = pointer(lists + 8 * area, np.int64), pointer(lists + 16 * area, np.int64)
    weights = _floats(lists + 24 * area)
    if task.first:
        open_ring(ring, height, size)
        taps = 0
        for j in range(kernel.height):
            for i in range(kernel.width):
                tap_rows[taps], offsets[taps] = j, 4 * i * channels
                weights[taps] = _floats(kernel.address + j * kernel.row_stride)[i]
                taps += weights[taps] != 0
        tap_count[0] = taps
    taps, above, before = tap_count[0], height // 2, kernel.width // 2
    for y in range(task.top - (height - 1) * task.first, task.top + task.rows):
        load_bordered(
            address, task.left - before, y + height - 1 - above, width, border, turn_ring(ring, height)
        )
        if y < task.top:
            continue
        row = _floats(task.values + 4 * count * (y - task.top))
        for tap in range(taps):
            lines[tap] = rows[tap_rows[tap]] + offsets[tap]
        for i in range(0, count, _RUN):
            total = splat(0, np.float32, _RUN)
            for tap in range(taps):
                total += load(_floats(lines[tap]), i, _RUN) * weights[tap]
            store(row, i, total)
        for i in range(colors, count if colors < channels else 0, channels):
            row[i] = _floats(rows[above])[before * channels + i]
