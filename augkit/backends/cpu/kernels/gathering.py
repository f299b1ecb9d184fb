"""The filters that are no convolution: the extreme of a neighbourhood, and the mean along a ray."""

import numpy as np

from augkit.backends.cpu.kernels.channels import LANES, Lanes, color_lanes, store_where
from augkit.backends.cpu.kernels.formats import widen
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
from augkit.native.memory import Address, Pointer, Record, pointer, set_bytes
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import absolute, convert, floor, lane, load, maximum, minimum, ramp, store
from augkit.plan import kernels
from augkit.plan.kernels import MAX_ZOOMS
from augkit.plan.tables import Dtype, FilterBorder

_RUN = 32
_BYTE_RUN = 64
_ZOOM_RUN = 8
_ZOOM_MARGIN = 2 * _ZOOM_RUN  # pixels beside a row that are read, with no weight
_LARGEST_STEP = 2.0**40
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


@helper
def _plan_zoom(task: Record, shrink: float, starts: Pointer, places: Pointer) -> int:
    """A zoom shows neighbours side by side, so each vector of values is a blend of a few unaligned ones.

    For each, write where the first of those starts in the source's row, and by how many pixels each lane lies
    beyond it. Returns how many pixels that spans at most.
    """
    area, channels, taps = task.readable, task.channels, 0
    middle, last = (area.left + area.right - 1) / 2, (area.right - area.left) * channels
    for i in range(0, task.width * channels, _ZOOM_RUN):
        x = floor((ramp(np.float64, _ZOOM_RUN) + (i + 0.5)) / channels) + task.left
        shifts = (x - middle) * (shrink - 1)
        least = floor_index(lane(shifts, _ZOOM_RUN - 1))
        start = i + (task.left - area.left + least) * channels
        starts[i // _ZOOM_RUN] = lesser(greater(start, -_ZOOM_MARGIN * channels), last)
        store(places, i, convert(shifts - least, np.float32))
        taps = greater(taps, floor_index(lane(shifts, 0)) - least + 2)
    return taps


@helper
def _blend_rows(task: Record, y: int, shrink: float, upper: Address, lower: Address) -> None:
    """Put the row that a zoom shows at `y` in `upper`, in the columns that the block shows of it."""
    source, area = buffer_at(task.source, 0), task.readable
    top, down = _zoomed(y, area.top, area.bottom, shrink)
    left = greater(_zoomed(task.left, area.left, area.right, shrink)[0] - _ZOOM_MARGIN, area.left)
    right = lesser(
        _zoomed(task.left + task.width, area.left, area.right, shrink)[0] + _ZOOM_MARGIN, area.right
    )
    bottom, skipped = lesser(top + 1, area.bottom - 1), 4 * (left - area.left) * task.channels
    row, count = pointer(upper + skipped, np.float32), (right - left) * task.channels
    if source.dtype == _UINT8 and count >= _RUN:
        above = pointer(pixel_address(source, left, top), np.uint8)
        below = pointer(pixel_address(source, left, bottom), np.uint8)
        for position in range(0, count, _RUN):
            i = lesser(position, count - _RUN)
            first = widen(load(above, i, _RUN))
            store(row, i, first + (widen(load(below, i, _RUN)) - first) * down)
    else:
        load_pixels(task, source, left, top, right - left, upper + skipped)
        load_pixels(task, source, left, bottom, right - left, lower + skipped)
        for i in range(0, count, _RUN):
            first = load(row, i, _RUN)
            store(row, i, first + (load(pointer(lower + skipped, np.float32), i, _RUN) - first) * down)


@helper
def _tap(row: Pointer, start: int, distance: Lanes) -> Lanes:
    return load(row, start, _ZOOM_RUN) * maximum(1 - absolute(distance), 0)


@implements(kernels.ZOOM)
def sample_zooms(address: Address, numbers: Record) -> None:
    task = task_at(address, 0)
    source, area, channels = buffer_at(task.source, 0), task.readable, task.channels
    zooms = lesser(greater(floor_index(numbers.count), 0), MAX_ZOOMS)
    step, count = min(numbers.step, _LARGEST_STEP) if numbers.step > 0 else 0.0, task.width * channels
    margin, table_size = 4 * _ZOOM_MARGIN * channels, padded_size(4 * count)
    size = padded_size(4 * greater(area.right - area.left, 0) * channels + 2 * margin)
    # Each zoom has a table of places, and a shorter one with its taps and then the starts.
    zoom_size = table_size + padded_size(4 * count // _ZOOM_RUN)
    memory = workspace(task, 2 * size + table_size + zooms * zoom_size)
    if not memory or is_blank(task):
        return
    blended, sums = pointer(memory + margin, np.float32), pointer(memory + 2 * size, np.float32)
    tables = memory + 2 * size + table_size
    if task.first:
        set_bytes(memory, 0, 2 * size)
        for zoom in range(zooms):
            table = tables + zoom * zoom_size
            starts, places = pointer(table + table_size + 4, np.int32), pointer(table, np.float32)
            starts[-1] = _plan_zoom(task, 1 / (1 + step * zoom), starts, places)
    weight, colors = 1 / (zooms + 1), int(numbers.colors)
    for y in range(task.top, task.top + task.rows):
        set_bytes(memory + 2 * size, 0, table_size)
        for zoom in range(zooms):
            _blend_rows(task, y, 1 / (1 + step * zoom), memory + margin, memory + size)
            table = tables + zoom * zoom_size
            starts, places = pointer(table + table_size + 4, np.int32), pointer(table, np.float32)
            for tap in range(0, starts[-1], 3):
                for run in range((count + _ZOOM_RUN - 1) // _ZOOM_RUN):
                    i, start = run * _ZOOM_RUN, starts[run] + tap * channels
                    place = load(places, i, _ZOOM_RUN) - tap
                    total = load(sums, i, _ZOOM_RUN) + _tap(blended, start, place)
                    total += _tap(blended, start + channels, place - 1)
                    store(sums, i, total + _tap(blended, start + 2 * channels, place - 2))
        row = task.values + 4 * count * (y - task.top)
        load_pixels(task, source, task.left, y, task.width, row)
        values, is_color = pointer(row, np.float32), color_lanes(channels, colors)
        for i in range(0, count, LANES):
            store_where(values, i, is_color, (load(values, i, LANES) + load(sums, i, LANES)) * weight)
