"""The samplers that pick the nearest pixel.

Both have a picker copy raw pixels: MOVE's go straight to the target, and NEAREST converts a block of them.
A picker takes the task, the address for the block's first pixel and a row stride. It writes only the spans.
"""

import numpy as np

from augkit.backends.cpu.kernels.edges import fill_outside, repeat_pixel
from augkit.backends.cpu.kernels.gather import LARGEST_PIXEL
from augkit.backends.cpu.kernels.positions import CHUNK, POSITION_BYTES, fades, locate
from augkit.backends.cpu.task import (
    FADE,
    GATHER,
    GATHER_MASK,
    LOAD,
    PICK_SCALED,
    PICK_SCATTERED,
    PICK_SHIFTED,
    REVERSE,
    SAMPLER,
    SLACK,
    border_index,
    buffer_at,
    find,
    pass_at,
    pixel_address,
    span_at,
    taking,
    task_at,
    workspace,
)
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, call, copy_bytes, pointer, set_bytes
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import everywhere, floor, load, maximum, minimum, prefetch, store, to_index
from augkit.plan.tables import Border, Dtype, Sampler

_TILE_WIDTH, _TILE_HEIGHT = 32, 64  # of a transposition
_RUN = 32
_BYTES_AHEAD, _MOST_ROWS_AHEAD = 5 << 10, 16  # of prefetching. Both less and more are slower
_PICKER = taking(3)


@helper
def _pick(address: Address, out: Address, stride: int) -> None:
    task = task_at(address, 0)
    step, visible, source = pass_at(task.step, 0), task.visible, buffer_at(task.source, 0)
    if (visible.left >= visible.right) | (visible.top >= visible.bottom):
        return
    m, picker = step.matrix, PICK_SCATTERED
    if (m[6] == 0) & (m[7] == 0) & (m[8] == 1) & (task.operand == 0):
        upright = (m[1] == 0) & (m[3] == 0)
        if upright | ((m[0] == 0) & (m[4] == 0)):
            picker = PICK_SCALED
        if upright & ((m[0] == 1) | ((m[0] == -1) & (source.channels * source.item_size <= LARGEST_PIXEL))):
            picker = PICK_SHIFTED
    kernel = find(task, picker)
    if kernel:
        call(kernel, (address, out, stride))


@helper
def _are_rows_within(task: Record, top: int, count: int) -> bool:
    """Whether so many rows of the target, from `top` on, are readable rows of the source in turn."""
    m, readable = pass_at(task.step, 0).matrix, task.readable
    first = top + floor_index(m[5] + 0.5)
    return (m[4] == 1) & (first >= readable.top) & (first + count <= readable.bottom)


@helper
def _is_shift_within(task: Record) -> bool:
    """Whether the block is a part of the source, as a paste's is."""
    m, readable = pass_at(task.step, 0).matrix, task.readable
    is_shift = (m[0] == 1) & (m[1] == 0) & (m[3] == 0) & (m[6] == 0) & (m[7] == 0) & (m[8] == 1)
    left = task.left + floor_index(m[2] + 0.5)
    is_within = (left >= readable.left) & (left + task.width <= readable.right)
    return is_shift & is_within & _are_rows_within(task, task.top, task.rows)


@helper
def _find_pixels(task: Record) -> Address:
    """The block in the source, if it lies there with no gaps and `SLACK` after it, or else `task.values`."""
    source, m = buffer_at(task.source, 0), pass_at(task.step, 0).matrix
    left, top = task.left + floor_index(m[2] + 0.5), task.top + floor_index(m[5] + 0.5)
    is_run = _is_shift_within(task) & (source.row_stride == task.width * source.channels)
    has_slack = (task.readable.bottom - top - task.rows) * source.row_stride >= 4 * SLACK
    return pixel_address(source, left, top) if is_run & has_slack else task.values


@helper
def raw_pixels(address: Address) -> Address:
    """Where the block's pixels are, for a pass without edges: in the source, or else copied to the spare."""
    task = task_at(address, 0)
    pixels = _find_pixels(task)
    if pixels != task.values:
        return pixels
    _pick(address, task.spare, task.width * task.channels)
    return task.spare


@compiled(SAMPLER)
def move(address: Address) -> None:
    task = task_at(address, 0)
    step, target, visible = pass_at(task.step, 0), buffer_at(task.target, 0), task.visible
    out, pixel = pixel_address(target, task.left, task.top), target.channels * target.item_size
    stride = target.row_stride
    if task.on_bytes:  # it then works while the source arrives, and not after
        task.pixels = _find_pixels(task)
        if task.pixels != task.values:
            return
    if task.staged:
        out, stride = task.values, task.width * pixel
    else:
        task.rows, task.finished = step.region.bottom - task.top, 1
    _pick(address, out, stride)
    if step.pasted or (step.edge_count == 0 and visible.top < visible.bottom):
        return
    if task.first:
        if step.edge_count:
            copy_bytes(task.fill_row, task.numbers + 8 * step.fill_bytes, pixel)
        else:
            set_bytes(task.fill_row, 0, pixel)
        repeat_pixel(task.fill_row, pixel, task.width * pixel)
    fill_outside(task, out, stride, pixel)


@helper
def _convert_runs(task: Record, convert: Address, left: int, top: int, bottom: int) -> None:
    """These rows of the block are runs of the source from its column `left`, and need no copy in between."""
    source, visible, m = buffer_at(task.source, 0), task.visible, pass_at(task.step, 0).matrix
    count, run = task.width * source.channels, (visible.right - visible.left) * source.channels
    to = task.values + 4 * ((top - task.top) * count + (visible.left - task.left) * source.channels)
    first, rows = top + floor_index(m[5] + 0.5), bottom - top
    if _are_rows_within(task, top, rows) & (rows > 0) & (source.row_stride == count * source.item_size):
        # What lies between the runs lands where the fill will be.
        call(convert, (to, pixel_address(source, left, first), (rows - 1) * count + run))
        return
    for y in range(top, bottom):
        call(convert, (to + 4 * (y - top) * count, pixel_address(source, left, _row(task, y)), run))


@compiled(SAMPLER)
def sample_nearest(address: Address) -> None:
    task = task_at(address, 0)
    source, visible, readable = buffer_at(task.source, 0), task.visible, task.readable
    count, m, convert = (
        task.width * source.channels,
        pass_at(task.step, 0).matrix,
        find(task, LOAD + source.dtype),
    )
    left, top = floor_index(m[2] + 0.5) + visible.left, greater(task.top, visible.top)
    columns, bottom = visible.right - visible.left, lesser(task.top + task.rows, visible.bottom)
    is_shift = (m[0] == 1) & (m[1] == 0) & (m[3] == 0) & (m[6] == 0) & (m[7] == 0) & (m[8] == 1)
    if (
        is_shift
        & (task.operand == 0)
        & (columns > 0)
        & (left >= readable.left)
        & (left + columns <= readable.right)
    ):
        _convert_runs(task, convert, left, top, bottom)
        return
    _pick(address, task.values if source.dtype == Dtype.FLOAT32 else task.spare, count * source.item_size)
    if source.dtype != Dtype.FLOAT32:
        call(convert, (task.values, task.spare, count * task.rows))


@helper
def _index(task: Record, position: float, vertical: bool) -> int:
    """The source's column or row for a position."""
    step, readable, index = pass_at(task.step, 0), task.readable, floor_index(position)
    low, high = (readable.top, readable.bottom) if vertical else (readable.left, readable.right)
    if low <= index < high:
        return index
    start, stop = (step.window.top, step.window.bottom) if vertical else (step.window.left, step.window.right)
    return lesser(greater(border_index(index, start, stop, step.border), low), high - 1)


@helper
def _row(task: Record, y: int) -> int:
    """The source's row for one of the target, where the matrix keeps the axes."""
    m = pass_at(task.step, 0).matrix
    return _index(task, m[4] * (y + 0.5) + m[5], True)


@helper
def _copy_backwards(target: Address, source: Address, size: int, ahead: int) -> None:
    """For rows that are read from the bottom up: the CPU fetches ahead only if all addresses fall."""
    for stop in range(size, 0, -_RUN):
        i = greater(stop - _RUN, 0)
        prefetch(source + i + ahead)
        store(pointer(target, np.uint8), i, load(pointer(source, np.uint8), i, _RUN))


@compiled(_PICKER)
def pick_shifted(address: Address, out: Address, stride: int) -> None:
    """Each row is a run of a source row, forwards or backwards, perhaps with a border at its ends."""
    task = task_at(address, 0)
    source, readable, m = buffer_at(task.source, 0), task.readable, pass_at(task.step, 0).matrix
    pixel, backwards, origin = source.channels * source.item_size, m[0] < 0, floor_index(m[0] * 0.5 + m[2])
    reverse = find(task, REVERSE + pixel) if backwards else 0
    if task.wanted_kernel:
        return
    run_start = origin - readable.right + 1 if backwards else readable.left - origin
    rows_ahead = lesser(_BYTES_AHEAD // (task.width * pixel + 1) + 1, _MOST_ROWS_AHEAD)
    ahead = (-rows_ahead if m[4] < 0 else rows_ahead) * source.row_stride
    run_stop = run_start + readable.right - readable.left
    spans, top, down = task.spans, task.top, floor_index(m[5] + 0.5)
    first_row, row_stride, out = source.address, source.row_stride, out - top * stride - task.left * pixel
    visible = task.visible
    shown = greater(top, visible.top)
    rows = lesser(top + task.rows, visible.bottom) - shown
    is_within = _are_rows_within(task, shown, rows)
    if backwards & is_within & (run_start <= visible.left) & (visible.right <= run_stop):
        to, start = (
            out + shown * stride + visible.left * pixel,
            pixel_address(source, origin - visible.right + 1, shown + down),
        )
        call(reverse, (to, start, visible.right - visible.left, rows, stride, row_stride))
        return
    for y in range(shown, shown + rows):
        left, right, to = span_at(spans, y).left, span_at(spans, y).right, out + y * stride
        row = first_row + row_stride * (y + down if is_within else _row(task, y))
        start = lesser(greater(run_start, left), right)
        stop = lesser(greater(run_stop, start), right)
        if backwards:
            call(reverse, (to + start * pixel, row + (origin - stop + 1) * pixel, stop - start, 1, 0, 0))
        elif ahead < 0 and (stop - start) * pixel >= _RUN:
            _copy_backwards(to + start * pixel, row + (origin + start) * pixel, (stop - start) * pixel, ahead)
        else:
            for line in range(row + (origin + start) * pixel, row + (origin + stop) * pixel, 64):
                prefetch(line + ahead)
            copy_bytes(to + start * pixel, row + (origin + start) * pixel, (stop - start) * pixel)
        for column in range(left, right - (stop - start)):
            x = column if column < start else column + stop - start
            copy_bytes(to + x * pixel, row + _index(task, m[0] * (x + 0.5) + m[2], False) * pixel, pixel)


@compiled(_PICKER)
def pick_scaled(address: Address, out: Address, stride: int) -> None:
    """A pixel's address is one term for its row plus one for its column. So it is in a transposition."""
    task = task_at(address, 0)
    step, source, visible = pass_at(task.step, 0), buffer_at(task.source, 0), task.visible
    m, pixel = step.matrix, source.channels * source.item_size
    turned = (m[1] != 0) | (m[3] != 0)
    in_order = (pixel == 1) & (step.border == Border.EDGE) and not turned
    gather = find(task, GATHER_MASK if in_order else GATHER + (pixel if pixel <= LARGEST_PIXEL else 0))
    table = workspace(task, 8 * task.width) - 8 * task.left
    if task.wanted_kernel | task.wanted_end:
        return
    for x in range(visible.left, visible.right if task.first else 0):
        position = m[3] * (x + 0.5) + m[5] if turned else m[0] * (x + 0.5) + m[2]
        pointer(table, np.int64)[x] = _index(task, position, turned) * (
            source.row_stride if turned else pixel
        )

    tile_width, bottom = _TILE_WIDTH if turned else task.width, task.top + task.rows
    for top in range(task.top, bottom, _TILE_HEIGHT):
        for left in range(visible.left, visible.right, tile_width):
            last_row = last_start = last_stop = 0
            for y in range(top, lesser(top + _TILE_HEIGHT, bottom)):
                span = span_at(task.spans, y)
                start, stop = greater(span.left, left), lesser(span.right, left + tile_width)
                position = m[1] * (y + 0.5) + m[2] if turned else m[4] * (y + 0.5) + m[5]
                row = source.address + _index(task, position, not turned) * (
                    pixel if turned else source.row_stride
                )
                to = out + (y - task.top) * stride + (start - task.left) * pixel
                if (start < stop) & (row == last_row) & (start == last_start) & (stop == last_stop):
                    copy_bytes(to, to - stride, (stop - start) * pixel)
                elif start < stop:
                    call(gather, (to, row, table + 8 * start, stop - start, pixel))
                last_row, last_start, last_stop = row, start, stop


@helper
def _find_offsets(task: Record, buffer: Record, table: Address, count: int) -> None:
    """From the chunk's positions to bytes from the start of a buffer."""
    positions, window, needed = pointer(task.free, np.float64), task.readable, buffer.needed
    left, right = greater(window.left, needed.left), lesser(window.right, needed.right) - 1
    top, bottom = greater(window.top, needed.top), lesser(window.bottom, needed.bottom) - 1
    stride, pixel = buffer.row_stride, buffer.channels * buffer.item_size
    for i in range(0, count, 8):
        x = minimum(maximum(floor(load(positions, i, 8)), left), right)
        y = minimum(maximum(floor(load(positions, CHUNK + i, 8)), top), bottom)
        store(pointer(table, np.int64), i, to_index(y * stride + x * pixel))


@helper
def _paste_runs(task: Record, out: Address, stride: int) -> None:
    """Copy each run of the mask in one piece."""
    source, mask, m = buffer_at(task.source, 0), buffer_at(task.operand, 0), pass_at(task.step, 0).matrix
    across, down, pixel = floor_index(m[2] + 0.5), floor_index(m[5] + 0.5), source.channels * source.item_size
    for y in range(task.top, task.top + task.rows):
        span, flags = span_at(task.spans, y), pointer(pixel_address(mask, across, y + down), np.uint8)
        x, stop, to = span.left, span.right, out + (y - task.top) * stride - task.left * pixel
        while x < stop:
            while x + _RUN <= stop and everywhere(load(flags, x, _RUN) == 0):
                x += _RUN
            while x < stop and flags[x] == 0:
                x += 1
            start = x
            while x + _RUN <= stop and everywhere(load(flags, x, _RUN) == flags[start]):
                x += _RUN
            while x < stop and flags[x] != 0:
                x += 1
            copy_bytes(
                to + start * pixel, pixel_address(source, start + across, y + down), (x - start) * pixel
            )


@compiled(_PICKER)
def pick_scattered(address: Address, out: Address, stride: int) -> None:
    """Any matrix or displacement, and pasting through a mask."""
    task = task_at(address, 0)
    source = buffer_at(task.source, 0)
    pixel = source.channels * source.item_size
    masked = (task.operand != 0) & (pass_at(task.step, 0).sampler != Sampler.DISPLACE)
    if masked and _is_shift_within(task):
        _paste_runs(task, out, stride)
        return
    gather = find(task, GATHER + (pixel if pixel <= LARGEST_PIXEL else 0))
    fade = find(task, FADE) if fades(task) else 0
    table = workspace(task, POSITION_BYTES + 16 * CHUNK) + POSITION_BYTES
    if task.wanted_kernel | task.wanted_end:
        return
    for y in range(task.top, task.top + task.rows):
        span = span_at(task.spans, y)
        for x in range(span.left, span.right, CHUNK):
            count, to = lesser(CHUNK, span.right - x), out + (y - task.top) * stride + (x - task.left) * pixel
            if not locate(address, x, y, count):
                return
            _find_offsets(task, source, table, count)
            start = 0
            if masked:
                mask, offsets = buffer_at(task.operand, 0), pointer(table + 8 * CHUNK, np.int64)
                _find_offsets(task, mask, table + 8 * CHUNK, count)
                for i in range(count):
                    if pointer(mask.address, np.uint8)[offsets[i]] == 0:
                        if start < i:
                            call(
                                gather,
                                (to + start * pixel, source.address, table + 8 * start, i - start, pixel),
                            )
                        start = i + 1
            call(gather, (to + start * pixel, source.address, table + 8 * start, count - start, pixel))
            if fade:
                call(fade, (address, to, count))
