"""ERASE from bytes to bytes, for single rectangles of one colour. The pixels around them are only copied."""

import numpy as np

from augkit.backends.cpu.kernels.channels import clip
from augkit.backends.cpu.kernels.edges import repeat_pixel
from augkit.backends.cpu.kernels.formats import narrow
from augkit.backends.cpu.task import AHEAD, listed, op_at, pass_at, taking, task_at
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, copy_bytes, pointer, records
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import load, prefetch, splat, store
from augkit.plan import kernels

_numbers_at = records(kernels.ERASE.record)
_ERASE = kernels.ERASE.code


@helper
def is_plain_hole(task: Record, op: Record, channels: int) -> bool:
    if op.kind != _ERASE:
        return False
    numbers = _numbers_at(task.numbers + 8 * op.numbers, 0)
    is_plain = (numbers.period_y < 1) & (numbers.period_x < 1) & (numbers.std == 0)
    is_plain &= numbers.filled >= channels
    for channel in range(channels if is_plain else 0):
        is_plain &= abs(listed(numbers, numbers.fills)[channel]) < 2.0**64  # ERASE paints no NaN
    return is_plain


@compiled(taking(2), bookkeeping=True)
def erase_bytes(address: Address, ops: Address) -> None:
    """Each of the pass's ops `is_plain_hole`."""
    task = task_at(address, 0)
    channels, stride = task.channels, task.width * task.channels
    source, out = task.pixels, pointer(task.values, np.uint8)
    if source != task.values:
        for i in range(0, task.rows * stride, 64):
            prefetch(source + i + AHEAD)  # which memcpy would not do
            store(out, i, load(pointer(source, np.uint8), i, 64))
    for index in range(pass_at(task.step, 0).op_count):
        numbers = _numbers_at(task.numbers + 8 * op_at(ops, index).numbers, 0)
        top, left = floor_index(numbers.top) - task.top, floor_index(numbers.left) - task.left
        bottom = lesser(top + floor_index(numbers.height), task.rows)
        right = lesser(left + floor_index(numbers.width), task.width)
        top, left = greater(top, 0), greater(left, 0)
        if top >= bottom or left >= right:
            continue
        first, size = task.values + top * stride + left * channels, (right - left) * channels
        for channel in range(channels):
            fill = splat(listed(numbers, numbers.fills)[channel], np.float32, 1)
            store(pointer(first, np.uint8), channel, narrow(clip(fill, numbers.low, numbers.high), np.uint8))
        repeat_pixel(first, channels, size)
        for row in range(1, bottom - top):
            copy_bytes(first + row * stride, first, size)
