"""What JPEG loses in each block of 8×8: the cosine transform, the quantization, and the way back.

Both transforms are Loeffler's, in fixed point. They round where libjpeg's default ones do, so that the levels
are the same. A vector is a row of a block, and so a transform of eight vectors goes down the columns.
"""

import numpy as np

from augkit.backends.cpu.kernels.channels import Lanes
from augkit.backends.cpu.task import taking
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, address_of, pointer
from augkit.native.vectors import convert, floor, join, load, maximum, minimum, shuffler, store

SIDE = 8
_BITS = 13  # of the factors' fractions
_EXTRA_BITS = 2  # that values keep between the two directions
_GAIN_BITS = 3  # each transform of a block multiplies by 8
_MIDDLE = 128
_AWAY_FROM_ZERO = 1 + 2.0**-20  # it decides ties, and is too small to move anything else past one

Four = tuple[Lanes, Lanes, Lanes, Lanes]
Block = tuple[Lanes, ...]

_low_ones, _high_ones = (shuffler(k + i for i in (0, 8, 1, 9, 4, 12, 5, 13)) for k in (0, 2))
_low_twos, _high_twos = (shuffler(k + i for i in (0, 1, 8, 9, 4, 5, 12, 13)) for k in (0, 2))
_low_fours, _high_fours = (shuffler(k + i for i in (0, 1, 2, 3, 8, 9, 10, 11)) for k in (0, 4))


@helper
def _transposed_halves(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Four:
    low = join(_low_ones(join(a, b)), _low_ones(join(c, d)))
    high = join(_high_ones(join(a, b)), _high_ones(join(c, d)))
    return _low_twos(low), _high_twos(low), _low_twos(high), _high_twos(high)


@helper
def _transposed(x: Block) -> Block:
    upper, lower = _transposed_halves(x[0], x[1], x[2], x[3]), _transposed_halves(x[4], x[5], x[6], x[7])
    a, b = join(upper[0], lower[0]), join(upper[1], lower[1])
    c, d = join(upper[2], lower[2]), join(upper[3], lower[3])
    left = _low_fours(a), _low_fours(b), _low_fours(c), _low_fours(d)
    return left + (_high_fours(a), _high_fours(b), _high_fours(c), _high_fours(d))  # noqa: RUF005


@helper
def _even_rotation(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    """Between frequencies 2 and 6 and their butterflies, either way."""
    shared = (a + b) * 4433
    return shared + a * 6270, shared - b * 15137


@helper
def _odd_rotations(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Four:
    """Between frequencies 1, 3, 5 and 7 and their butterflies, either way."""
    shared = (a + b + c + d) * 9633
    outer, inner = (a + d) * 7373, (b + c) * 20995
    first, second = shared - (a + c) * 3196, shared - (b + d) * 16069
    return (
        a * 12299 - outer + first,
        b * 25172 - inner + second,
        c * 16819 - inner + first,
        d * 2446 - outer + second,
    )


@helper
def _forward(x: Block, shift: int) -> Block:
    half = 1 << (shift - 1)
    a, b, c, d = x[0] + x[7], x[1] + x[6], x[2] + x[5], x[3] + x[4]
    f0, f4 = (a + d + (b + c)) << _BITS, (a + d - (b + c)) << _BITS
    f2, f6 = _even_rotation(a - d, b - c)
    f1, f3, f5, f7 = _odd_rotations(x[0] - x[7], x[1] - x[6], x[2] - x[5], x[3] - x[4])
    return _shifted(
        (f0 + half, f1 + half, f2 + half, f3 + half, f4 + half, f5 + half, f6 + half, f7 + half), shift
    )


@helper
def _inverse(f: Block, shift: int) -> Block:
    half = 1 << (shift - 1)
    outer, inner = ((f[0] + f[4]) << _BITS) + half, ((f[0] - f[4]) << _BITS) + half
    first, second = _even_rotation(f[2], f[6])
    a, b, c, d = outer + first, inner + second, inner - second, outer - first
    p, q, r, s = _odd_rotations(f[1], f[3], f[5], f[7])
    return _shifted((a + p, b + q, c + r, d + s, d - s, c - r, b - q, a - p), shift)


@helper
def _shifted(x: Block, n: int) -> Block:
    return x[0] >> n, x[1] >> n, x[2] >> n, x[3] >> n, x[4] >> n, x[5] >> n, x[6] >> n, x[7] >> n


@helper
def _load_block(values: Pointer) -> Block:
    upper = load(values, 0, 8), load(values, 8, 8), load(values, 16, 8), load(values, 24, 8)
    return upper + (load(values, 32, 8), load(values, 40, 8), load(values, 48, 8), load(values, 56, 8))  # noqa: RUF005


@helper
def _store_block(values: Pointer, block: Block) -> None:
    for row in range(SIDE):
        store(values, SIDE * row, block[row])


@compiled(taking(5))
def _quantize(plane: Address, height: int, width: int, tables: Address, scratch: Address) -> None:
    """Each stage sweeps a row of blocks, so that the CPU can overlap one block's work with the next one's."""
    steps, inverses = pointer(tables, np.float32), pointer(tables + 4 * SIDE * SIDE, np.float32)
    for top in range(0, height, SIDE):
        levels, values = pointer(plane + top * width, np.uint8), pointer(scratch, np.int32)
        for left in range(0, width, SIDE):
            for row in range(SIDE):
                centred = convert(load(levels, row * width + left, SIDE), np.int32) - _MIDDLE
                store(values, SIDE * (left + row), centred)
        for left in range(0, width, SIDE):
            block = pointer(scratch + 4 * SIDE * left, np.int32)
            across = _forward(_transposed(_load_block(block)), _BITS - _EXTRA_BITS)
            _store_block(block, _forward(_transposed(across), _BITS + _EXTRA_BITS))
        for left in range(0, width, SIDE):
            for i in range(0, SIDE * SIDE, SIDE):
                exact = convert(load(values, SIDE * left + i, SIDE), np.float32) * load(inverses, i, SIDE)
                store(values, SIDE * left + i, convert(floor(exact + 0.5) * load(steps, i, SIDE), np.int32))
        for left in range(0, width, SIDE):
            block = pointer(scratch + 4 * SIDE * left, np.int32)
            down = _inverse(_load_block(block), _BITS - _EXTRA_BITS)
            _store_block(block, _transposed(_inverse(_transposed(down), _BITS + _EXTRA_BITS + _GAIN_BITS)))
        for left in range(0, width, SIDE):
            for row in range(SIDE):
                level = minimum(maximum(load(values, SIDE * (left + row), SIDE) + _MIDDLE, 0), 255)
                store(levels, row * width + left, convert(level, np.uint8))


def quantize_blocks(plane: np.ndarray, steps: np.ndarray) -> None:
    """In place, on contiguous bytes whose sides are multiples of 8. `steps` is a table of 64, row by row."""
    tables = np.array([steps, _AWAY_FROM_ZERO / (steps << _GAIN_BITS)], np.float32)
    scratch = np.empty(SIDE * plane.shape[1], np.int32)
    _quantize.call(address_of(plane), *plane.shape, address_of(tables), address_of(scratch))
