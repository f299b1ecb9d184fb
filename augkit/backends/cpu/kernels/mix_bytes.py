"""MIX from RGB bytes to RGB bytes, with the floats kept in registers."""

import numpy as np

from augkit.backends.cpu.kernels.channels import Lanes
from augkit.backends.cpu.kernels.rgb import mix_rows, mixed
from augkit.backends.cpu.task import listed, op_at, taking, task_at
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, pointer, records
from augkit.native.vectors import (
    REGISTER,
    convert,
    load,
    maximum,
    minimum,
    opaque,
    reinterpret,
    shuffler,
    splat,
    store,
)
from augkit.plan import kernels

_numbers_at = records(kernels.MIX.record)
_BYTES = 4 * REGISTER
_to_words = shuffler(i // 4 * 3 + i % 4 for i in range(_BYTES))
_to_pixels = shuffler(i // 3 * 4 + i % 3 if i < 3 * REGISTER else i for i in range(_BYTES))


@helper
def _level(value: Lanes) -> Lanes:
    return convert(minimum(maximum(value + 0.5, opaque(splat(0, np.float32, REGISTER))), 255), np.int32)


@compiled(taking(2))
def mix_bytes(address: Address, op_address: Address) -> None:
    """The block holds raw pixels. Each store runs over the next ones, so the block moves to the spare."""
    task = task_at(address, 0)
    pixels, out = pointer(task.values, np.uint8), pointer(task.spare, np.uint8)
    numbers = _numbers_at(task.numbers + 8 * op_at(op_address, 0).numbers, 0)
    to_red, to_green, to_blue, is_gray = mix_rows(listed(numbers, numbers.matrix))
    for i in range(0, 3 * task.rows * task.width, 3 * REGISTER):
        words = reinterpret(_to_words(load(pixels, i, _BYTES)), np.int32)
        r, g = convert(words & 255, np.float32), convert(words >> 8 & 255, np.float32)
        b = convert(words >> 16 & 255, np.float32)
        words = _level(mixed(r, g, b, to_red))
        if is_gray:
            words *= 0x010101
        else:
            words |= _level(mixed(r, g, b, to_green)) << 8 | _level(mixed(r, g, b, to_blue)) << 16
        store(out, i, _to_pixels(reinterpret(words, np.uint8)))
    task.values, task.spare = task.spare, task.values
