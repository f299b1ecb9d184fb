"""Plasma by the diamond-square algorithm, from draws that are a function of a seed."""

import numpy as np

from augkit.backends.cpu.task import taking
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, address_of, pointer


@helper
def random_bits(seed: int, index: int) -> int:
    """32 of them, by MurmurHash3's finalizer."""
    h = np.uint32(np.uint32(index * 0x9E3779B1) ^ np.uint32(seed * 0x2545F491 + (seed >> 32)))
    h = np.uint32((h ^ (h >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    h = np.uint32((h ^ (h >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return int(np.int64(h ^ (h >> np.uint32(16))))


@compiled(taking(3))
def _draw(address: Address, count: int, seed: int) -> None:
    values = pointer(address, np.float32)
    for i in range(count):
        values[i] = np.float32(np.int32(random_bits(seed, i) >> 8)) * np.float32(2.0**-23) - np.float32(1)


def _noise(shape: tuple[int, ...], seed: int, level: int) -> np.ndarray:
    """Uniform from -1 to 1."""
    values = np.empty(shape, np.float32)
    _draw.call(address_of(values), values.size, 64 * seed + level)
    return values


@compiled(taking(3))
def _refine(coarse_at: Address, fine_at: Address, count: int) -> None:
    """`fine` holds noise, and gets the nodes of `coarse` and the means between them added."""
    coarse, fine, side = pointer(coarse_at, np.float32), pointer(fine_at, np.float32), 2 * count - 1
    zero, quarter = np.float32(0), np.float32(0.25)
    for y in range(count):
        for x in range(count):
            fine[2 * y * side + 2 * x] += coarse[y * count + x]
    for y in range(1, side, 2):
        for at in range(y * side + 1, (y + 1) * side, 2):
            total = fine[at - side - 1] + fine[at - side + 1] + fine[at + side - 1] + fine[at + side + 1]
            fine[at] = (fine[at] + total * quarter) * np.float32(total > 0)
    for y in range(side):
        for x in range(1 - y % 2, side, 2):
            at = y * side + x
            total = (fine[at - 1] if x > 0 else zero) + (fine[at + 1] if x < side - 1 else zero)
            total += (fine[at - side] if y > 0 else zero) + (fine[at + side] if y < side - 1 else zero)
            fine[at] = (fine[at] + total * quarter) * np.float32(total > 0)


def _stretched(values: np.ndarray) -> np.ndarray:
    values -= values.min()
    values /= max(values.max(), 1e-30)
    return values


def plasma(height: int, width: int, seed: int, roughness: float) -> np.ndarray:
    """Every node gets new noise at each level, means below 0 are dropped, and each level runs from 0 to 1."""
    grid, level = _noise((3, 3), seed, 63), 0
    while len(grid) < max(height, width):
        fine = _noise((2 * len(grid) - 1,) * 2, seed, level)
        fine *= roughness**level
        _refine.call(address_of(grid), address_of(fine), len(grid))
        grid, level = _stretched(fine), level + 1
    return _stretched(np.ascontiguousarray(grid[:height, :width]))


def tiled_plasma(height: int, width: int, seed: int, roughness: float) -> np.ndarray:
    """The classic one, which wraps around at a power of two."""
    grid, level = np.zeros((1, 1), np.float32), 0
    while len(grid) < max(height, width):
        fine = _noise((2 * len(grid),) * 2, seed, level) * np.float32(roughness**level)
        across, down = grid + np.roll(grid, -1, 1), grid + np.roll(grid, -1, 0)
        fine[::2, ::2] = grid
        fine[1::2, 1::2] += (across + np.roll(across, -1, 0)) / 4
        centres = fine[1::2, 1::2]
        fine[::2, 1::2] += (across + centres + np.roll(centres, 1, 0)) / 4
        fine[1::2, ::2] += (down + centres + np.roll(centres, 1, 1)) / 4
        grid, level = fine, level + 1
    return _stretched(grid)[:height, :width]
