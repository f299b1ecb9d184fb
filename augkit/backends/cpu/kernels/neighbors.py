"""The rows around the one that a filter is making, with the border already applied.

They lie in a ring, so each row of the source is converted once. A table lists their addresses from top to
bottom. Each is followed by `PADDING` bytes that may be read.
"""

import numpy as np

from augkit.backends.cpu.task import border_index, buffer_at, load_pixels, task_at
from augkit.native.jit import helper, subroutine
from augkit.native.memory import Address, Record, pointer, set_bytes
from augkit.native.scalars import greater, lesser
from augkit.plan.tables import FilterBorder

PADDING = 256


@helper
def padded_size(size: int) -> int:
    """The room for a row of `size` bytes, in whole cache lines."""
    return (size + PADDING + 63) & -64


@helper
def ring_size(rows: int, size: int) -> int:
    return padded_size(8 * rows) + rows * padded_size(size)


@helper
def open_ring(ring: Address, rows: int, size: int) -> None:
    """Lay out `ring_size` bytes, with the table first. They are zeroed: stray bits can be slow floats."""
    set_bytes(ring, 0, ring_size(rows, size))
    for row in range(rows):
        pointer(ring, np.int64)[row] = ring + padded_size(8 * rows) + row * padded_size(size)


@helper
def turn_ring(ring: Address, rows: int) -> Address:
    """Move down by one row. Returns the bottom row, for the caller to fill."""
    table = pointer(ring, np.int64)
    oldest = table[0]
    for row in range(rows - 1):
        table[row] = table[row + 1]
    table[rows - 1] = oldest
    return oldest


@helper
def is_blank(task: Record) -> bool:
    """With nothing to read, the driver fills the block."""
    return (task.readable.left >= task.readable.right) | (task.readable.top >= task.readable.bottom)


@subroutine
def load_bordered(address: Address, left: int, y: int, count: int, border: int, row: Address) -> None:
    """`count` pixels of the source from (left, y) as float32 values. They may lie outside it."""
    task = task_at(address, 0)
    source, area = buffer_at(task.source, 0), task.readable
    channels, values = source.channels, pointer(row, np.float32)
    start, stop = greater(left, area.left), lesser(left + count, area.right)
    if border == FilterBorder.CONSTANT:
        pixel = 4 * channels
        if start < stop and area.top <= y < area.bottom:
            set_bytes(row, 0, pixel * (start - left))
            load_pixels(task, source, start, y, stop - start, row + pixel * (start - left))
            set_bytes(row + pixel * (stop - left), 0, pixel * (left + count - stop))
        else:
            set_bytes(row, 0, pixel * count)
        return
    y = border_index(y, area.top, area.bottom, border)
    inside = greater(stop - start, 0)
    if inside:
        load_pixels(task, source, start, y, inside, row + 4 * channels * (start - left))
    for outside in range(count - inside):
        x = left + outside + (inside if left + outside >= start else 0)
        origin = border_index(x, area.left, area.right, border)
        if start <= origin < stop:
            for channel in range(channels):
                values[(x - left) * channels + channel] = values[(origin - left) * channels + channel]
        else:
            load_pixels(task, source, origin, y, 1, row + 4 * channels * (x - left))
