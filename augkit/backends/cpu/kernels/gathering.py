"""The filters that are no convolution: the extreme of a neighbourhood, and the mean along a ray."""

import numpy as np

from augkit.backends.cpu.kernels.channels import LANES, Lanes
from augkit.backends.cpu.kernels.neighbors import (
    is_blank,
    load_bordered,
    open_ring,
    padded_size,
    ring_size,
    turn_ring,
)
from augkit.backends.cpu.task import (
    buffer_at,
    implements,
    load_pixels,
    pass_at,
    pixel_address,
    task_at,
    workspace,
)
from augkit.native.jit import helper
from augkit.native.memory import Address, Record, pointer, set_bytes
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import load, maximum, minimum, store
from augkit.plan import kernels
from augkit.plan.kernels import MAX_ZOOMS
from augkit.plan.tables import Dtype, FilterBorder

_RUN = 32
_BYTE_RUN = 64
_UINT8, _EDGE = int(Dtype.UINT8), int(FilterBorder.EDGE)


@helper
def _extreme(first: Lanes, second: Lanes, dilates: bool) -> Lanes:
    return maximum(first, second) if dilates else minimum(first, second)


@helper
def _list_marks(element: Record, taps: Address) -> int:
    """Write the (dy, dx) of each marked neighbour. Returns how many they are."""
    offsets, count = pointer(taps, np.int64), 0
    for j in range(element.height):
        for i in range(element.width):
            offsets[2 * count], offsets[2 * count + 1] = j - element.height // 2, i - element.width // 2
            count += pointer(element.address + j * element.row_stride, np.float32)[i] != 0
    return count


@helper
def _morph_bytes(task: Record, taps: Address, count: int, lines: Address, dilates: bool) -> None:
    """The whole region, from bytes to bytes. It is wider than the element by a run at least."""
    source, target, area = buffer_at(task.source, 0), buffer_at(task.target, 0), task.readable
    region, offsets, rows = pass_at(task.step, 0).region, pointer(taps, np.int64), pointer(lines, np.int64)
    channels, reach = source.channels, buffer_at(task.operand, 0).width // 2
    start, stop = region.left + reach, region.right - reach
    for y in range(region.top, region.bottom):
        own, out = pixel_address(source, 0, y), pointer(pixel_address(target, 0, y), np.uint8)
        for tap in range(count):
            row = lesser(greater(y + offsets[2 * tap], area.top), area.bottom - 1)
            rows[tap] = pixel_address(source, offsets[2 * tap + 1], row)
        for position in range(start * channels, stop * channels, _BYTE_RUN):
            i = lesser(position, stop * channels - _BYTE_RUN)
            run = load(pointer(own, np.uint8), i, _BYTE_RUN)
            for tap in range(count):
                run = _extreme(run, load(pointer(rows[tap], np.uint8), i, _BYTE_RUN), dilates)
            store(out, i, run)
        for rim in range(2 * reach):
            x = region.left + rim if rim < reach else stop + rim - reach
            for channel in range(channels):
                value = load(pointer(own, np.uint8), x * channels + channel, 1)
                for tap in range(count):
                    dx = offsets[2 * tap + 1]
                    at = (lesser(greater(x + dx, area.left), area.right - 1) - dx) * channels + channel
                    value = _extreme(value, load(pointer(rows[tap], np.uint8), at, 1), dilates)
                store(out, x * channels + channel, value)


@helper
def _stays_in_bytes(task: Record, colors: int) -> bool:
    source, target, step = buffer_at(task.source, 0), buffer_at(task.target, 0), pass_at(task.step, 0)
    is_bytes = (source.dtype == _UINT8) & (target.dtype == _UINT8) & (colors == source.channels)
    is_wide = (task.width - buffer_at(task.operand, 0).width) * colors >= _BYTE_RUN
    return is_bytes & is_wide & (step.op_count + step.edge_count + target.plane_stride == 0)


@implements(kernels.MORPH)
def sample_extreme(address: Address, numbers: Record) -> None:
    task = task_at(address, 0)
    element, channels = buffer_at(task.operand, 0), task.channels
    colors, dilates = int(numbers.colors), numbers.sign > 0
    height, area = greater(element.height, 1), element.height * element.width
    count, width = task.width * channels, task.width + greater(element.width - 1, 0)
    size = 4 * width * channels
    ring = workspace(task, ring_size(height, size) + 24 * (area + 1))
    if not ring or is_blank(task):
        return
    taps = ring + ring_size(height, size)
    marks = _list_marks(element, taps)
    if _stays_in_bytes(task, colors):
        _morph_bytes(task, taps, marks, taps + 16 * (area + 1), dilates)
        task.finished = 1
        return
    if task.first:
        open_ring(ring, height, size)
    rows, offsets = pointer(ring, np.int64), pointer(taps, np.int64)
    above, before = height // 2, element.width // 2
    for y in range(task.top - (height - 1) * task.first, task.top + task.rows):
        load_bordered(
            address, task.left - before, y + height - 1 - above, width, _EDGE, turn_ring(ring, height)
        )
        if y < task.top:
            continue
        row = pointer(task.values + 4 * count * (y - task.top), np.float32)
        own = pointer(rows[above] + 4 * before * channels, np.float32)
        for i in range(0, count, _RUN):
            run = load(own, i, _RUN)
            for tap in range(marks):
                line = pointer(rows[above + offsets[2 * tap]], np.float32)
                run = _extreme(run, load(line, i + (before + offsets[2 * tap + 1]) * channels, _RUN), dilates)
            store(row, i, run)
        for i in range(colors, count if colors < channels else 0, channels):
            row[i] = own[i]


@helper
def _zoomed(index: int, start: int, stop: int, shrink: float) -> tuple[int, float]:
    """The pixel before the place that a zoom shows at `index`, and the weight of the one after."""
    middle = (start + stop - 1) / 2
    place = (index - middle) * shrink + middle
    before = lesser(greater(floor_index(place), start), stop - 1)
    return before, place - before


@implements(kernels.ZOOM)
def sample_zooms(address: Address, numbers: Record) -> None:
    """Each zoom blends two rows in whole vectors, and then gathers four channels of a pixel at once."""
    task = task_at(address, 0)
    source, area, channels, width = buffer_at(task.source, 0), task.readable, task.channels, task.width
    zooms, step = lesser(greater(floor_index(numbers.count), 0), MAX_ZOOMS), numbers.step
    across, padded = greater(area.right - area.left, 0), (channels + 3) & -4
    size = padded_size(4 * (across + 1) * channels)
    memory = workspace(task, 2 * size + width * (4 * padded + 8 * zooms))
    if not memory or is_blank(task):
        return
    upper, lower = pointer(memory, np.float32), pointer(memory + size, np.float32)
    sums, tables = pointer(memory + 2 * size, np.float32), memory + 2 * size + 4 * padded * width
    starts, shares = pointer(tables, np.int32), pointer(tables + 4 * zooms * width, np.float32)
    if task.first:
        set_bytes(memory, 0, 2 * size)
        for at in range(zooms * width):
            x, share = _zoomed(task.left + at % width, area.left, area.right, 1 / (1 + step * (at // width)))
            starts[at], shares[at] = (x - area.left) * channels, share
    weight = np.float32(1 / (zooms + 1))
    for y in range(task.top, task.top + task.rows):
        set_bytes(memory + 2 * size, 0, 4 * padded * width)
        for zoom in range(zooms):
            top, down = _zoomed(y, area.top, area.bottom, 1 / (1 + step * zoom))
            load_pixels(task, source, area.left, top, across, memory)
            load_pixels(task, source, area.left, lesser(top + 1, area.bottom - 1), across, memory + size)
            for i in range(0, across * channels, LANES):
                first = load(upper, i, LANES)
                store(upper, i, first + (load(lower, i, LANES) - first) * down)
            for channel in range(0, channels, 4):
                for x in range(width):
                    start, to = starts[zoom * width + x] + channel, x * padded + channel
                    left = load(upper, start, 4)
                    blended = left + (load(upper, start + channels, 4) - left) * shares[zoom * width + x]
                    store(sums, to, load(sums, to, 4) + blended)
        row = task.values + 4 * width * channels * (y - task.top)
        load_pixels(task, source, task.left, y, width, row)
        values = pointer(row, np.float32)
        for color in range(int(numbers.colors)):
            for x in range(width):
                at = x * channels + color
                values[at] = (values[at] + sums[x * padded + color]) * weight
