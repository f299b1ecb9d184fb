"""BLUR's sums for a source of bytes, read in place: its rows fit the cache, and a ring of floats does not.

`lines` has the address of each row under the filter, from top to bottom, at the first column that is read.
"""

import numpy as np

from augkit.backends.cpu.kernels.channels import Lanes
from augkit.backends.cpu.kernels.formats import narrow
from augkit.backends.cpu.task import border_index, buffer_at, pass_at, pixel_address
from augkit.native.jit import helper
from augkit.native.memory import Address, Pointer, Record, pointer
from augkit.native.scalars import greater, lesser
from augkit.native.vectors import convert, load, prefetch, store
from augkit.plan.tables import Dtype, FilterBorder

LARGEST_RADIUS = 7  # up to it, the sum of a box fits 16 bits
_RUN = 64
_UINT8 = Dtype.UINT8.value


@helper
def reads_bytes(task: Record, radius: int) -> bool:
    """Whether this module can serve the pass."""
    area, region = task.readable, pass_at(task.step, 0).region
    is_within = (area.left <= region.left) & (region.right <= area.right)
    is_within &= (area.top <= region.top) & (region.bottom <= area.bottom)
    is_suited = (radius <= LARGEST_RADIUS) & (task.width * task.channels >= _RUN)
    return (buffer_at(task.source, 0).dtype == _UINT8) & is_within & is_suited


@helper
def put_run(task: Record, row: Address, start: int, values: Lanes) -> None:
    """Into the block, which holds bytes if it is staged."""
    if task.staged:
        store(pointer(row, np.uint8), start, narrow(values, np.uint8))
    else:
        store(pointer(row, np.float32), start, values)


@helper
def _columns(task: Record, radius: int) -> tuple[int, int]:
    """Those of the source that are read."""
    area = task.readable
    return greater(task.left - radius, area.left), lesser(task.left + task.width + radius, area.right)


@helper
def find_lines(task: Record, lines: Pointer, y: int, radius: int, border: int, zeros: Address) -> None:
    source, area, start = buffer_at(task.source, 0), task.readable, _columns(task, radius)[0]
    for tap in range(2 * radius + 1):
        row = y - radius + tap
        if border == FilterBorder.CONSTANT and not area.top <= row < area.bottom:
            lines[tap] = zeros
        else:
            lines[tap] = pixel_address(source, start, border_index(row, area.top, area.bottom, border))


@helper
def _add_sides(task: Record, sums: Pointer, radius: int, border: int) -> None:
    """Fill the columns that lie outside the source. `sums` begins `radius` pixels before the block."""
    area, channels, left = task.readable, task.channels, task.left - radius
    start, stop = _columns(task, radius)
    for outside in range(left, left + task.width + 2 * radius - (stop - start)):
        x = outside if outside < start else outside + stop - start
        to, origin = (x - left) * channels, (border_index(x, area.left, area.right, border) - left) * channels
        for channel in range(channels):
            sums[to + channel] = 0 if border == FilterBorder.CONSTANT else sums[origin + channel]


@helper
def _levels(line: Address, start: int, dtype: type) -> Lanes:
    return convert(load(pointer(line, np.uint8), start, _RUN), dtype)


@helper
def _extent(task: Record, lines: Pointer, radius: int) -> tuple[int, int, Address]:
    """Where the values that are read go in a row of sums, how many they are, and what to prefetch."""
    start, stop = _columns(task, radius)
    ahead = lines[2 * radius] + 2 * buffer_at(task.source, 0).row_stride
    return (start - task.left + radius) * task.channels, (stop - start) * task.channels, ahead


@helper
def weigh_down(
    task: Record, sums: Pointer, lines: Pointer, weights: Pointer, radius: int, border: int
) -> None:
    """`weights` goes from the middle outwards."""
    first, count, ahead = _extent(task, lines, radius)
    for position in range(0, count, _RUN):
        i = lesser(position, count - _RUN)
        prefetch(ahead + i)
        total = convert(_levels(lines[radius], i, np.int32), np.float32) * weights[0]
        for distance in range(1, radius + 1):
            pair = _levels(lines[radius - distance], i, np.int32) + _levels(
                lines[radius + distance], i, np.int32
            )
            total += convert(pair, np.float32) * weights[distance]
        store(sums, first + i, total)
    _add_sides(task, sums, radius, border)


@helper
def average_box(task: Record, row: Address, sums: Pointer, lines: Pointer, radius: int, border: int) -> None:
    """A whole row, with `sums` as uint16 scratch."""
    first, count, ahead = _extent(task, lines, radius)
    for position in range(0, count, _RUN):
        i = lesser(position, count - _RUN)
        prefetch(ahead + i)
        total = _levels(lines[radius], i, np.uint16)
        for tap in range(radius):
            total += _levels(lines[tap], i, np.uint16) + _levels(lines[2 * radius - tap], i, np.uint16)
        store(sums, first + i, total)
    _add_sides(task, sums, radius, border)
    channels, share = task.channels, 1 / (2 * radius + 1) ** 2
    for i in range(0, task.width * channels, _RUN):
        middle = i + radius * channels
        total = load(sums, middle, _RUN)
        for distance in range(1, radius + 1):
            total += load(sums, middle - distance * channels, _RUN) + load(
                sums, middle + distance * channels, _RUN
            )
        put_run(task, row, i, convert(total, np.float32) * share)
