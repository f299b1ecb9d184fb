"""MIX from RGB bytes to RGB bytes, with the floats kept in registers."""

import numpy as np

from augkit.backends.cpu.kernels.channels import Lanes, load_eight_pixels
from augkit.backends.cpu.kernels.formats import packed_bytes
from augkit.backends.cpu.kernels.rgb import Weights, mix_rows, mixed
from augkit.backends.cpu.task import AHEAD, listed, op_at, taking, task_at
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, Record, pointer, records
from augkit.native.vectors import (
    PERMUTES_BYTES,
    convert,
    load,
    maximum,
    minimum,
    part,
    prefetch,
    reinterpret,
    shuffler,
    store,
)
from augkit.plan import kernels

_numbers_at = records(kernels.MIX.record)
_MIX = kernels.MIX.code
_LARGEST_WEIGHT = 2.0**20  # so that every sum fits an int32

# These stay within the groups of `load_eight_pixels`.
_reds, _greens, _blues = (
    shuffler(i // 16 * 16 + i % 16 // 4 * 3 + color for i in range(32)) for color in range(3)
)
_to_pixels = shuffler(i // 16 * 16 + i % 16 % 3 * 4 + i % 16 // 3 for i in range(32))
# With VBMI any shuffle is cheap, so a register holds sixteen pixels.
_all_reds, _all_greens, _all_blues = (shuffler(i // 4 * 3 + color for i in range(64)) for color in range(3))
_to_all_pixels = shuffler(i % 48 // 3 * 4 + i % 3 for i in range(64))
_STEP = 48 if PERMUTES_BYTES else 24  # bytes

Colors = tuple[Lanes, Lanes, Lanes]


@helper
def is_moderate_mix(task: Record, op: Record) -> bool:
    if op.kind != _MIX:
        return False
    numbers, is_moderate = _numbers_at(task.numbers + 8 * op.numbers, 0), True
    for i in range(9):
        is_moderate &= abs(listed(numbers, numbers.matrix)[i]) < _LARGEST_WEIGHT
    return is_moderate


@helper
def _floats(repeated: Lanes) -> Lanes:
    return convert(reinterpret(repeated, np.int32) & 255, np.float32)


@helper
def _load_8(source: Address) -> Colors:
    prefetch(source + AHEAD)
    groups = load_eight_pixels(pointer(source, np.uint8), 0)
    return _floats(_reds(groups)), _floats(_greens(groups)), _floats(_blues(groups))


@helper
def _load_16(source: Address) -> Colors:
    prefetch(source + AHEAD)
    pixels = load(pointer(source, np.uint8), 0, 64)
    return _floats(_all_reds(pixels)), _floats(_all_greens(pixels)), _floats(_all_blues(pixels))


@helper
def _level(colors: Colors, weights: Weights) -> Lanes:
    return convert(mixed(colors[0], colors[1], colors[2], weights) + 0.5, np.int32)


@helper
def _store_8(out: Pointer, start: int, red: Lanes, green: Lanes, blue: Lanes) -> None:
    groups = _to_pixels(packed_bytes(red, green, blue, blue))
    store(out, start, part(groups, 0, 16))
    store(out, start + 12, part(groups, 16, 16))


@helper
def _byte(level: Lanes) -> Lanes:
    return minimum(maximum(level, 0), 255)


@helper
def _store_16(out: Pointer, start: int, red: Lanes, green: Lanes, blue: Lanes) -> None:
    words = _byte(red) | (_byte(green) << 8) | (_byte(blue) << 16)
    store(out, start, _to_all_pixels(reinterpret(words, np.uint8)))


_load_colors, _store_colors = (_load_16, _store_16) if PERMUTES_BYTES else (_load_8, _store_8)


@compiled(taking(2))
def mix_bytes(address: Address, op_address: Address) -> None:
    """Each store runs over the next ones, so the block moves to the spare."""
    task = task_at(address, 0)
    source, out = task.pixels, pointer(task.spare, np.uint8)
    numbers = _numbers_at(task.numbers + 8 * op_at(op_address, 0).numbers, 0)
    to_red, to_green, to_blue, is_gray = mix_rows(listed(numbers, numbers.matrix))
    count = 3 * task.rows * task.width
    if is_gray:
        for i in range(0, count, _STEP):
            gray = _level(_load_colors(source + i), to_red)
            _store_colors(out, i, gray, gray, gray)
    else:
        for i in range(0, count, _STEP):
            old = _load_colors(source + i)
            _store_colors(out, i, _level(old, to_red), _level(old, to_green), _level(old, to_blue))
    task.values, task.spare = task.spare, task.values
