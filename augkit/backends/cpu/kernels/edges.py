"""A pass's edges: which pixels they leave, and the fill of the others."""

import numpy as np

from augkit.backends.cpu.task import SAMPLER, pass_at, span_at, task_at
from augkit.native.jit import compiled, helper, subroutine
from augkit.native.memory import Address, Record, copy_bytes, pointer, set_bytes
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import floor, lane, load, maximum, minimum, ramp, select, splat, store, to_index
from augkit.plan.tables import SOLID, Interpolation, Sampler


@subroutine
def _cut(slope: float, rest: float, least: float, start: int, stop: int) -> tuple[int, int]:
    """The part of start..stop where slope * centre + rest >= least. An empty part lies within start..stop."""
    index = lesser(greater(floor_index((least - rest) / slope), start), stop - 1)
    # The quotient only says which pixel to test, so that ties fall as the formula has it.
    inside = slope * (index + 0.5) + rest >= least
    if slope > 0:
        return lesser(greater(index if inside else index + 1, start), stop), stop
    return start, lesser(greater(index + 1 if inside else index, start), stop)


@helper
def _cut_rows(task: Record, a: float, b: float, c: float, solid: float) -> None:
    """As `_cut` does, for a slanted edge and the four columns of each span. They may end up crossed."""
    region, spans, lanes = pass_at(task.step, 0).region, pointer(task.spans, np.int64), ramp(np.int64, 4)
    least = select((lanes == 0) | (lanes == 3), -solid, splat(solid, np.float64, 4))
    for y in range(region.top, region.bottom):
        rest, span = b * (y + 0.5) + c, load(spans, 4 * y, 4)
        index = minimum(maximum(floor((least - rest) * (1 / a)), region.left), region.right - 1)
        inside = (index + 0.5) * a + rest >= least
        if a > 0:
            span = select(lanes < 2, maximum(span, to_index(select(inside, index, index + 1))), span)
        else:
            span = select(lanes < 2, span, minimum(span, to_index(select(inside, index + 1, index))))
        store(spans, 4 * y, span)


@helper
def _is_hard(step: Record) -> bool:
    """Whether each pixel is either all fill or has none."""
    return (step.interpolation == Interpolation.NEAREST) | (step.sampler <= Sampler.NEAREST)


@compiled(SAMPLER, bookkeeping=True)
def find_spans(address: Address) -> None:
    """Set `task.spans` and `task.visible`."""
    task = task_at(address, 0)
    step, readable, visible = pass_at(task.step, 0), task.readable, task.visible
    region, edges = step.region, step.edges
    hard = _is_hard(step)
    solid = 0.0 if hard else SOLID
    left = solid_left = region.left
    top = solid_top = region.top
    right = solid_right = region.right
    bottom = solid_bottom = region.bottom
    if (readable.left >= readable.right) | (readable.top >= readable.bottom):
        bottom = top
    for i in range(0, 3 * step.edge_count, 3):
        a, b, c = edges[i], edges[i + 1], edges[i + 2]
        if (a == 0) & (b == 0):
            bottom = bottom if c >= -solid else top
            solid_bottom = solid_bottom if c >= solid else solid_top
        elif b == 0:
            left, right = _cut(a, c, -solid, left, right)
            solid_left, solid_right = (left, right) if hard else _cut(a, c, solid, solid_left, solid_right)
        elif a == 0:
            top, bottom = _cut(b, c, -solid, top, bottom)
            solid_top, solid_bottom = (top, bottom) if hard else _cut(b, c, solid, solid_top, solid_bottom)
    visible.left, visible.top, visible.right, visible.bottom = left, top, right, bottom

    solid_left = lesser(greater(solid_left, left), right)
    solid_right = lesser(greater(solid_right, solid_left), right)
    spans, lanes, hidden = pointer(task.spans, np.int64), ramp(np.int64, 4), splat(left, np.int64, 4)
    blended = select(lanes == 3, right, hidden)
    plain = select(lanes == 1, solid_left, select(lanes == 2, solid_right, blended))
    for y in range(region.top, region.bottom):
        shown = plain if (solid_top <= y) & (y < solid_bottom) else blended
        store(spans, 4 * y, shown if (top <= y) & (y < bottom) else hidden)
    slanted = False
    for i in range(0, 3 * step.edge_count, 3):
        if (edges[i] != 0) & (edges[i + 1] != 0):
            slanted = True
            _cut_rows(task, edges[i], edges[i + 1], edges[i + 2], solid)
    for y in range(region.top, region.bottom if slanted else 0):
        span = span_at(task.spans, y)
        span.right = greater(span.right, left)
        span.left = lesser(span.left, span.right)
        span.solid_left = lesser(greater(span.solid_left, span.left), span.right)
        span.solid_right = lesser(greater(span.solid_right, span.solid_left), span.right)


@helper
def repeat_pixel(row: Address, pixel: int, size: int) -> None:
    """Copy the first `pixel` bytes of a row over all `size` of them."""
    while pixel < size:
        copy_bytes(row + pixel, row, lesser(pixel, size - pixel))
        pixel *= 2


@helper
def _copy_fill(to: Address, fill: Address, size: int) -> None:
    """A few pixels take two stores, which may overlap. Calling memcpy would cost more than they do."""
    out, pattern = pointer(to, np.uint8), pointer(fill, np.uint8)
    if 8 <= size <= 16:
        store(out, 0, load(pattern, 0, 8))
        store(out, size - 8, load(pattern, size - 8, 8))
    elif 16 < size <= 32:
        store(out, 0, load(pattern, 0, 16))
        store(out, size - 16, load(pattern, size - 16, 16))
    elif 32 < size <= 64:
        store(out, 0, load(pattern, 0, 32))
        store(out, size - 32, load(pattern, size - 32, 32))
    else:
        copy_bytes(to, fill, size)


@helper
def fill_outside(task: Record, row: Address, stride: int, pixel: int) -> None:
    """Copy `task.fill_row` over what is outside the block's spans. `row` is where the block begins."""
    spans, fill, left, right = task.spans, task.fill_row, task.left, task.left + task.width
    for y in range(task.top, task.top + task.rows):
        start, stop = span_at(spans, y).left, span_at(spans, y).right
        if start > left:
            _copy_fill(row, fill, (start - left) * pixel)
        if stop < right:
            _copy_fill(row + (stop - left) * pixel, fill, (right - stop) * pixel)
        row += stride


@compiled(SAMPLER)
def blend_edges(address: Address) -> None:
    task = task_at(address, 0)
    step, channels = pass_at(task.step, 0), task.channels
    edges, fill, pixel = step.edges, pointer(task.fill_row, np.float32), 4 * channels
    if task.first:
        set_bytes(task.fill_row, 0, pixel)
        for channel in range(channels if step.edge_count else 0):
            store(fill, channel, splat(pointer(task.numbers, np.float64)[step.fill + channel], np.float32, 1))
        repeat_pixel(task.fill_row, pixel, task.width * pixel)
    fill_outside(task, task.values, task.width * pixel, pixel)
    for y in range(task.top, task.top + (0 if _is_hard(step) else task.rows)):
        span, row = span_at(task.spans, y), task.values + (y - task.top) * task.width * pixel
        solid = span.solid_right - span.solid_left
        for column in range(span.left, span.right - solid):
            x = column if column < span.solid_left else column + solid
            cover = splat(1, np.float64, 1)
            for i in range(0, 3 * step.edge_count, 3):
                distance = edges[i] * (x + 0.5) + (edges[i + 1] * (y + 0.5) + edges[i + 2])
                cover *= minimum(maximum(splat(distance + 0.5, np.float64, 1), 0), 1)
            values = pointer(row + (x - task.left) * pixel, np.float32)
            for channel in range(channels):
                above_fill = load(values, channel, 1) - fill[channel]
                store(values, channel, above_fill * lane(cover, 0) + fill[channel])
