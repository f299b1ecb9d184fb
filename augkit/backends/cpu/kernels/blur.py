"""The samplers that take weighted sums of a pixel's neighbours."""

import numpy as np

from augkit.backends.cpu.kernels.blur_bytes import average_box, find_lines, put_run, reads_bytes, weigh_down
from augkit.backends.cpu.kernels.channels import LANES, clip, color_lanes
from augkit.backends.cpu.kernels.neighbors import (
    is_blank,
    load_bordered,
    open_ring,
    padded_size,
    ring_size,
    turn_ring,
)
from augkit.backends.cpu.task import buffer_at, ends_in_bytes, implements, load_pixels, task_at, workspace
from augkit.native.jit import helper
from augkit.native.memory import Address, Pointer, Record, copy_bytes, pointer, set_bytes
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import REGISTER, absolute, load, select, splat, store
from augkit.plan import kernels
from augkit.plan.kernels import MAX_RADIUS
from augkit.plan.tables import FilterBorder

_RUN = 64  # values summed at once: enough independent sums to hide an addition's latency
_PAIR_RUN = 64 if REGISTER == 16 else 16  # four such runs must fit in the registers


@helper
def _floats(address: Address) -> Pointer:
    return pointer(address, np.float32)


@helper
def _sum_down(
    upper: Pointer, lower: Pointer, ring: Address, weights: Pointer, radius: int, count: int
) -> None:
    """Two rows at once, from the ring's 2 * radius + 2. `weights` goes from the middle outwards."""
    lines = pointer(ring, np.int64)
    for i in range(0, count, _PAIR_RUN):
        above, below = (
            load(_floats(lines[radius]), i, _PAIR_RUN),
            load(_floats(lines[radius + 1]), i, _PAIR_RUN),
        )
        first, second = above * weights[0], below * weights[0]
        for distance in range(1, radius + 1):
            higher = load(_floats(lines[radius - distance]), i, _PAIR_RUN)
            deeper = load(_floats(lines[radius + 1 + distance]), i, _PAIR_RUN)
            first += (higher + below) * weights[distance]
            second += (above + deeper) * weights[distance]
            above, below = higher, deeper
        store(upper, i, first)
        store(lower, i, second)


@helper
def _sum_across(task: Record, row: Address, middle: Pointer, weights: Pointer, radius: int) -> None:
    step = task.channels
    for i in range(0, task.width * step, _RUN):
        total = load(middle, i, _RUN) * weights[0]
        for distance in range(1, radius + 1):
            pair = load(middle, i - distance * step, _RUN) + load(middle, i + distance * step, _RUN)
            total += pair * weights[distance]
        put_run(task, row, i, total)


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


@helper
def _block_row(task: Record, y: int) -> Address:
    return task.values + (y - task.top) * task.width * task.channels * (1 if task.staged else 4)


@implements(kernels.BLUR)
def sample_blur(address: Address, numbers: Record) -> None:
    task = task_at(address, 0)
    channels = task.channels
    colors, border = int(numbers.colors), int(numbers.border)
    radius, falloff = lesser(greater(floor_index(numbers.radius), 0), MAX_RADIUS), numbers.falloff
    amount, threshold, low, high = numbers.amount, numbers.threshold, numbers.low, numbers.high
    height, count, width = 2 * radius + 2, task.width * channels, task.width + 2 * radius
    size, margin = 4 * width * channels, 4 * radius * channels
    ring = workspace(task, ring_size(height, size) + 2 * padded_size(size) + 4 * height)
    if not ring or is_blank(task):
        return
    upper = ring + ring_size(height, size)
    lower = upper + padded_size(size)
    weights = _floats(lower + padded_size(size))
    if task.first:
        open_ring(ring, height, size)
        set_bytes(upper, 0, 2 * padded_size(size))
        _fill_weights(weights, radius, falloff)
    is_plain = (amount == -1) & (threshold <= 0) & (colors == channels)
    is_color, outside = color_lanes(channels, colors), 0 if border == FilterBorder.KEEP else border
    # Rows go in pairs, and every block but the last has an even number of them.
    loaded = task.top + (-radius if task.first else radius)
    task.staged = is_plain & (border != FilterBorder.KEEP) & ends_in_bytes(task)
    from_bytes, lines = reads_bytes(task, radius), pointer(ring, np.int64)
    for y in range(task.top, task.top + task.rows):
        second, row = (y - task.top) & 1, _block_row(task, y)
        if from_bytes:
            sums, original = upper, lower
            # The ring's last row is never filled, and so is zeros.
            find_lines(task, lines, y, radius, outside, lines[height - 1])
            if not is_plain or border == FilterBorder.KEEP:
                load_pixels(task, buffer_at(task.source, 0), task.left, y, task.width, original)
        else:
            if not second:
                while loaded < y + radius + 2:
                    load_bordered(
                        address, task.left - radius, loaded, width, outside, turn_ring(ring, height)
                    )
                    loaded += 1
                _sum_down(_floats(upper), _floats(lower), ring, weights, radius, width * channels)
            sums, original = lower if second else upper, lines[radius + second] + margin
        if from_bytes and falloff == 0:
            average_box(task, row, pointer(sums, np.uint16), lines, radius, outside)
        else:
            if from_bytes:
                weigh_down(task, _floats(sums), lines, weights, radius, outside)
            _sum_across(task, row, _floats(sums + margin), weights, radius)
        for i in range(0, 0 if is_plain else count, LANES):
            x = load(_floats(original), i, LANES)
            detail = x - load(_floats(row), i, LANES)
            changes = is_color & (absolute(detail) >= threshold)
            store(_floats(row), i, select(changes, clip(x + detail * amount, low, high), x))
        if border == FilterBorder.KEEP:
            _keep_rim(task, y, radius, row, original)


@implements(kernels.CONVOLVE)
def sample_convolution(address: Address, numbers: Record) -> None:
    task = task_at(address, 0)
    kernel, channels = buffer_at(task.operand, 0), task.channels
    colors, border = int(numbers.colors), int(numbers.border)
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
    task.staged = (colors >= channels) & ends_in_bytes(task)
    taps, above, before = tap_count[0], height // 2, kernel.width // 2
    for y in range(task.top - (height - 1) * task.first, task.top + task.rows):
        load_bordered(
            address, task.left - before, y + height - 1 - above, width, border, turn_ring(ring, height)
        )
        if y < task.top:
            continue
        row = _block_row(task, y)
        for tap in range(taps):
            lines[tap] = rows[tap_rows[tap]] + offsets[tap]
        for i in range(0, count, _RUN):
            total = splat(0, np.float32, _RUN)
            for tap in range(taps):
                total += load(_floats(lines[tap]), i, _RUN) * weights[tap]
            put_run(task, row, i, total)
        for i in range(colors, count if colors < channels else 0, channels):
            _floats(row)[i] = _floats(rows[above])[before * channels + i]
