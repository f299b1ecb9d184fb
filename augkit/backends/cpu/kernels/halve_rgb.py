"""A bilinear resize of RGB bytes to exactly half their size.

All its weights are 1, 3, 3 and 1 eighths, so the sums fit 16-bit integers and lose nothing.
"""

import numpy as np

from augkit.backends.cpu.kernels.channels import Lanes
from augkit.backends.cpu.kernels.taps import GROUP, axis_at
from augkit.backends.cpu.task import buffer_at, pixel_address, taking, task_at, workspace
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, Record, pointer, set_bytes
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import convert, join, load, prefetch, shuffler, store

_RUN = 32  # bytes of a row that are summed at once
_ROWS_AHEAD = 4  # of prefetching

_even_pixels = shuffler(6 * pixel + color for pixel in range(GROUP) for color in range(3))


@helper
def _covered(axis: Record, output: int) -> int:
    """The first of the two source pixels that an output covers."""
    return 2 * output + floor_index(axis.shift)


@helper
def halves(axis: Record) -> bool:
    """Whether each output covers two whole pixels, both of which may be read."""
    is_aligned = (axis.scale == 2.0) & (axis.stretch == 2.0) & (axis.shift == floor_index(axis.shift))
    start, stop = _covered(axis, axis.start), _covered(axis, axis.start + axis.count)
    return is_aligned & (axis.low <= start) & (stop <= axis.high)


@helper
def _widened(row: Address, at: int) -> Lanes:
    return convert(load(pointer(row, np.uint8), at, _RUN), np.uint16)


@helper
def _sum_rows(sums: Pointer, row: Address, stride: int, above: int, below: int, count: int) -> None:
    """Of this row and the next, and of `above` and `below` more, which are 0 or 1."""
    top, bottom = row - above * stride, row + (1 + below) * stride
    for position in range(0, count, _RUN):
        at = lesser(position, count - _RUN)
        prefetch(row + (_ROWS_AHEAD + (position >> 5 & 1)) * stride + at)
        inner = _widened(row, at) + _widened(row + stride, at)
        store(sums, at, inner * 3 + _widened(top, at) * above + _widened(bottom, at) * below)


@helper
def _weighed(sums: Pointer, at: int) -> Lanes:
    return load(sums, at, 16) + (load(sums, at + 3, 16) + load(sums, at + 6, 16)) * 3 + load(sums, at + 9, 16)


@helper
def _sum_columns(out: Pointer, sums: Pointer, count: int, unit: float) -> None:
    for position in range(0, count, GROUP):
        i = lesser(position, count - GROUP)
        a, b, c = _weighed(sums, 6 * i), _weighed(sums, 6 * i + 16), _weighed(sums, 6 * i + 32)
        store(out, 3 * i, convert(_even_pixels(join(join(a, b), join(c, c))), np.float32) * unit)


@helper
def _make_up_for_missing_tap(out: Pointer, pixel: int) -> None:
    store(out, 3 * pixel, load(out, 3 * pixel, 3) * (8 / 7))


@compiled(taking(3), bookkeeping=True)
def halve_rgb(address: Address, across_address: Address, down_address: Address) -> None:
    task, across, down = task_at(address, 0), axis_at(across_address, 0), axis_at(down_address, 0)
    source, visible, line = buffer_at(task.source, 0), task.visible, down.end
    # The line has a pixel beyond each end of what the outputs cover. It stays 0 if the source has none there.
    left, right = _covered(across, across.start) - 1, _covered(across, across.start + across.count) + 1
    line_bytes = 6 * (right - left + 1)
    if workspace(task, line + line_bytes - task.free) == 0:
        return
    if task.first:
        set_bytes(line, 0, line_bytes)
    sums, count = pointer(line + 6 * (across.low - left), np.uint16), 3 * (across.high - across.low)
    for y in range(greater(task.top, visible.top), lesser(task.top + task.rows, visible.bottom)):
        row = _covered(down, y)
        above, below = int(row > down.low), int(row + 2 < down.high)
        _sum_rows(sums, pixel_address(source, across.low, row), source.row_stride, above, below, count)
        out = pointer(task.values + 12 * ((y - task.top) * task.width + visible.left - task.left), np.float32)
        _sum_columns(out, pointer(line, np.uint16), across.count, 1 / (8 * (6 + above + below)))
        if across.low > left:
            _make_up_for_missing_tap(out, 0)
        if across.high < right:
            _make_up_for_missing_tap(out, across.count - 1)
