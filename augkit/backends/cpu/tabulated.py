"""From bytes to bytes through a table: a pass's point ops run once on each level, not on each pixel.

The table has a row for each channel. It lies in `task.fill_row`, which a pass without edges does not need.
"""

import numpy as np

from augkit.backends.cpu.task import (
    POINT_OPS,
    STORE,
    buffer_at,
    call,
    find,
    op_at,
    pass_at,
    pixel_address,
    taking,
    task_at,
)
from augkit.backends.plan import LEVELS, OP, Dtype
from augkit.native.jit import compiled
from augkit.native.memory import Address, pointer

_OP_BYTES = OP.itemsize


@compiled(taking(2))
def tabulate(address: Address, ops: Address) -> None:
    task = task_at(address, 0)
    step, values, width = pass_at(task.step, 0), pointer(task.values, np.float32), task.width
    channels = buffer_at(task.source, 0).channels
    for i in range(LEVELS * channels):
        values[i] = i // channels
    task.width, task.rows, task.channels = LEVELS, 1, channels
    for index in range(step.first_op, step.first_op + step.op_count):
        kernel = find(task, POINT_OPS + op_at(ops, index).kind)
        if kernel:
            call(kernel, (address, ops + index * _OP_BYTES))
    task.width, kernel = width, find(task, STORE + Dtype.UINT8.value)
    if kernel:
        call(kernel, (task.spare, task.values, LEVELS * channels))
    table, levels = pointer(task.fill_row, np.uint8), pointer(task.spare, np.uint8)
    for i in range(LEVELS * channels):
        table[i % channels * LEVELS + i // channels] = levels[i]


@compiled(taking(2))
def map_bytes(address: Address, stream: Address) -> None:
    """Write the block, which holds raw pixels, to the target. With `stream`, past the cache."""
    task = task_at(address, 0)
    target, table = buffer_at(task.target, 0), pointer(task.fill_row, np.uint8)
    channels, width = target.channels, task.width
    for row in range(task.rows):
        to, pixels = (
            pixel_address(target, task.left, task.top + row),
            pointer(task.values + row * width * channels, np.uint8),
        )
        out = pointer(task.spare if stream else to, np.uint8)
        if channels == 3:
            for x in range(width):
                r, g, b = pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2]
                out[3 * x], out[3 * x + 1], out[3 * x + 2] = (
                    table[r],
                    table[LEVELS + g],
                    table[2 * LEVELS + b],
                )
        else:
            for channel in range(channels):
                for i in range(channel, width * channels, channels):
                    out[i] = table[channel * LEVELS + pixels[i]]
        if stream:
            call(stream, (to, task.spare, width * channels))
