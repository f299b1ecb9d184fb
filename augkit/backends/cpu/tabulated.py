"""From bytes to bytes through a table: a pass's point ops run once on each level, not on each pixel.

The table has a row for each channel. It lies in `task.fill_row`, which a pass without edges does not need.
"""

from typing import Any

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from augkit.backends.cpu.task import (
    POINT_OPS,
    STORE,
    buffer_at,
    find,
    op_at,
    pass_at,
    pixel_address,
    taking,
    task_at,
)
from augkit.backends.plan import LEVELS, OP, Dtype, PointOp
from augkit.native.jit import compiled
from augkit.native.memory import Address, call, copy_bytes, pointer
from augkit.native.vectors import Vector, load, store

_OP_BYTES = OP.itemsize
_SLOW = 1 << PointOp.GAMMA | 1 << PointOp.LOOKUP  # than a lookup
_QUICK = ("LINEAR", "ROUND", "CONTRAST", "CUBIC", "THRESHOLD", "POSTERIZE", "STRETCH")
_BY_VALUE = _SLOW | sum(1 << PointOp[name] for name in _QUICK)
_RUN = 96  # bytes: three vectors, and a whole number of pixels


@intrinsic(prefer_literal=True)
def _look_up(context: Any, table: Any, pixels: Any, start: Any, channel: Any) -> Any:
    """The entries for 16 bytes of RGB that begin with this channel. One store is cheaper than 16."""
    if not isinstance(channel, types.IntegerLiteral):
        return None
    result = Vector(types.uint8, 16)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entries, index = context.get_constant_null(result), args[2].type
        for i in range(result.lanes):
            level = builder.load(builder.gep(args[1], [builder.add(args[2], index(i))]))
            row = builder.gep(args[0], [index((channel.literal_value + i) % 3 * LEVELS)])
            entry = builder.load(builder.gep(row, [builder.zext(level, index)]))
            entries = builder.insert_element(entries, entry, index(i))
        return entries

    return result(table, pixels, types.int64, channel), build


@compiled(taking(2))
def tabulate(address: Address, ops: Address) -> None:
    """Make the table if the ops allow it, and set `task.staged` if it is quicker than they are."""
    task = task_at(address, 0)
    step, values, width = pass_at(task.step, 0), pointer(task.values, np.float32), task.width
    channels, kinds = buffer_at(task.source, 0).channels, 0
    for index in range(step.first_op, step.first_op + step.op_count):
        kinds |= 1 << op_at(ops, index).kind
    if kinds & ~_BY_VALUE:
        return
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
    task.bitwise = 1  # as inverting, posterizing and dropping a channel are
    for i in range(LEVELS * channels):
        black, white = table[i & -LEVELS], table[i | (LEVELS - 1)]
        task.bitwise &= table[i] == (i & (black ^ white)) ^ black
    task.staged = task.bitwise | (kinds & _SLOW != 0)


@compiled(taking(2))
def map_bytes(address: Address, stream: Address) -> None:
    """Write the block, which holds raw pixels, to the target. With `stream`, past the cache."""
    task = task_at(address, 0)
    target, table = buffer_at(task.target, 0), pointer(task.fill_row, np.uint8)
    channels, width = target.channels, task.width
    count, pixels = width * channels, pointer(task.values, np.uint8)
    if task.bitwise:
        masks = pointer(task.spare, np.uint8)
        for channel in range(channels):
            black, white = table[channel * LEVELS], table[channel * LEVELS + LEVELS - 1]
            for i in range(channel, _RUN, channels):
                masks[i], masks[_RUN + i] = black ^ white, black
        for i in range(0, task.rows * count, _RUN):
            for k in range(0, _RUN, 32):
                store(
                    pixels, i + k, (load(pixels, i + k, 32) & load(masks, k, 32)) ^ load(masks, _RUN + k, 32)
                )
    elif channels == 3:
        for i in range(0, task.rows * count, 48):
            store(pixels, i, _look_up(table, pixels, i, 0))
            store(pixels, i + 16, _look_up(table, pixels, i + 16, 1))
            store(pixels, i + 32, _look_up(table, pixels, i + 32, 2))
    else:
        for channel in range(channels):
            for i in range(channel, task.rows * count, channels):
                pixels[i] = table[channel * LEVELS + pixels[i]]
    for row in range(task.rows):
        to, start = pixel_address(target, task.left, task.top + row), task.values + row * count
        if stream:
            call(stream, (to, start, count))
        else:
            copy_bytes(to, start, count)
