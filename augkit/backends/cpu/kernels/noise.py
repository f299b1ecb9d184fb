"""The point ops that add noise. The reference defines the draws."""

import numpy as np

from augkit.backends.cpu.kernels.channels import LANES, Lanes, clip, color_lanes, store_where
from augkit.backends.cpu.kernels.powers import exp2, normal_deviate
from augkit.backends.cpu.task import implements
from augkit.native.jit import helper
from augkit.native.memory import Pointer, Record, pointer
from augkit.native.scalars import floor_index
from augkit.native.vectors import (
    convert,
    floor,
    load,
    maximum,
    ramp,
    reinterpret,
    select,
    splat,
    square_root,
    store,
)
from augkit.plan import kernels
from augkit.plan.kernels import FEW_PHOTONS, POISSON_TERMS

_GOLDEN = 0x9E3779B1  # 2**32 over the golden ratio
_LOG2_E = 1.4426950408889634


@helper
def _mix(h: Lanes) -> Lanes:
    """The finalizer of MurmurHash3."""
    h = (h ^ (h >> 16)) * 0x85EBCA6B
    h = (h ^ (h >> 13)) * 0xC2B2AE35
    return h ^ (h >> 16)


@helper
def draw_row(
    task: Record, seed: float, y: int, start: int, stop: int, per_channel: bool, draws: Pointer
) -> None:
    """The uniform draw for each of the values start..stop of a row of the block, at the same index.

    A loop of its own is short enough for the CPU to overlap its iterations.
    """
    key = _mix(_mix(splat(floor_index(seed), np.uint32, LANES)) + y)
    first, share = (task.left * task.channels, 1.0) if per_channel else (task.left, 1 / task.channels)
    position = ramp(np.float32, LANES) + (start + 0.5)
    for i in range(start, stop, LANES):
        index = reinterpret(convert(position * share, np.int32), np.uint32) + first
        bits = reinterpret(_mix((index * _GOLDEN) ^ key) >> 9, np.int32)
        store(draws, i, convert(bits, np.float32) * 2.0**-23 + 2.0**-24)
        position += LANES


@helper
def _draw_block(task: Record, seed: float, per_channel: bool) -> tuple[Pointer, Pointer, int]:
    """The block's values, a uniform draw for each, and how many they are."""
    count = task.width * task.channels
    for row in range(task.rows):
        draw_row(
            task,
            seed,
            task.top + row,
            0,
            count,
            per_channel,
            pointer(task.spare + 4 * row * count, np.float32),
        )
    return pointer(task.values, np.float32), pointer(task.spare, np.float32), task.rows * count


@implements(kernels.GAUSSIAN_NOISE)
def add_gaussian_noise(task: Record, op: Record, numbers: Record) -> None:
    colors = color_lanes(task.channels, op.colors)
    values, draws, count = _draw_block(task, numbers.seed, numbers.per_channel != 0)
    mean, std, low, high = numbers.mean, numbers.std, numbers.low, numbers.high
    for i in range(0, count, LANES):
        x = load(values, i, LANES)
        store_where(
            values, i, colors, clip(x + mean + normal_deviate(load(draws, i, LANES)) * std, low, high)
        )


@implements(kernels.SPECKLE_NOISE)
def add_speckle_noise(task: Record, op: Record, numbers: Record) -> None:
    colors = color_lanes(task.channels, op.colors)
    values, draws, count = _draw_block(task, numbers.seed, numbers.per_channel != 0)
    low, span, peak = numbers.least, numbers.most - numbers.least, op.peak
    for i in range(0, count, LANES):
        x = load(values, i, LANES)
        store_where(values, i, colors, clip(x * (load(draws, i, LANES) * span + low), 0, peak))


@implements(kernels.IMPULSE_NOISE)
def add_impulse_noise(task: Record, op: Record, numbers: Record) -> None:
    colors = color_lanes(task.channels, op.colors)
    values, draws, count = _draw_block(task, numbers.seed, False)
    salt, either, peak = numbers.salt, numbers.salt + numbers.pepper, op.peak
    for i in range(0, count, LANES):
        x, u = load(values, i, LANES), load(draws, i, LANES)
        store_where(values, i, colors, select(u < salt, peak, select(u < either, 0, x)))


@helper
def _count_photons(expected: Lanes, u: Lanes) -> Lanes:
    """The inverse of the Poisson distribution, term by term. For few photons."""
    chance, found = exp2(expected * -_LOG2_E), splat(0, np.float32, LANES)
    for photons in range(1, POISSON_TERMS + 1):
        u -= chance
        found += select(u > 0, splat(1, np.float32, LANES), 0)
        chance = select(u > 0, chance, 0) * (expected * (1 / photons))  # 0 in place of slow subnormal numbers
    return found


@implements(kernels.SHOT_NOISE)
def add_shot_noise(task: Record, op: Record, numbers: Record) -> None:
    colors = color_lanes(task.channels, op.colors)
    values, draws, count = _draw_block(task, numbers.seed, True)
    photon, peak = numbers.photon, op.peak
    for i in range(0, count, LANES):
        x, u = load(values, i, LANES), load(draws, i, LANES)
        expected, z = maximum(x * (1 / photon), 0), normal_deviate(u)
        many = floor(expected + square_root(expected) * z + (z * z + 2) * (1 / 6))
        photons = select(expected < FEW_PHOTONS, _count_photons(expected, u), many)
        store_where(values, i, colors, clip(photons * photon, 0, peak))
