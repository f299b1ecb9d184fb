"""The point ops that need all three colours of a pixel. Their block is separated: see `planes.py`."""

import numpy as np

from augkit.backends.cpu.kernels.channels import LANES, Lanes, block_of, clip
from augkit.backends.cpu.kernels.planes import load_separated, store_separated
from augkit.backends.cpu.task import implements, listed
from augkit.native.jit import helper
from augkit.native.memory import Pointer, Record
from augkit.native.scalars import floor_index
from augkit.native.vectors import absolute, floor, load, maximum, minimum, opaque, select, splat, store
from augkit.plan import kernels

TINY = 1e-20  # stands in for a divisor of 0

Weights = tuple[float, float, float]


@helper
def mix_rows(matrix: Pointer) -> tuple[Weights, Weights, Weights, bool]:
    """The rows of MIX's matrix, and whether they are all the same, which makes gray."""
    rr, rg, rb = matrix[0], matrix[1], matrix[2]
    gr, gg, gb = matrix[3], matrix[4], matrix[5]
    br, bg, bb = matrix[6], matrix[7], matrix[8]
    is_gray = (rr == gr == br) & (rg == gg == bg) & (rb == gb == bb)
    return (rr, rg, rb), (gr, gg, gb), (br, bg, bb), is_gray


@helper
def mixed(r: Lanes, g: Lanes, b: Lanes, weights: Weights) -> Lanes:
    return r * weights[0] + g * weights[1] + b * weights[2]


@implements(kernels.MIX)
def mix_colors(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    channels, peak = task.channels, op.peak
    to_red, to_green, to_blue, is_gray = mix_rows(listed(numbers, numbers.matrix))
    black = opaque(splat(0, np.float32, LANES))  # with a constant 0, LLVM's maximum takes two instructions
    for i in range(0, count * is_gray, LANES * channels):
        r, g, b = load_separated(values, i)
        gray = clip(mixed(r, g, b, to_red), black, peak)
        store_separated(values, i, gray, gray, gray)
    for i in range(count * is_gray, count, LANES * channels):
        r, g, b = load_separated(values, i)
        red = clip(mixed(r, g, b, to_red), black, peak)
        green = clip(mixed(r, g, b, to_green), black, peak)
        blue = clip(mixed(r, g, b, to_blue), black, peak)
        store_separated(values, i, red, green, blue)


@implements(kernels.HUE)
def turn_hue(task: Record, op: Record, numbers: Record) -> None:
    """Thirds of a turn only permute the colours. What is left is at most a sixth, either way.

    Along the wheel each colour is a triangle wave, cut off at the pixel's lowest and highest colour. The wave
    is at twice the colour less the middle one. It moves by the chroma in a sixth of a turn, and rises where
    the colour before it exceeds the one after.
    """
    values, count = block_of(task)
    turns, channels = numbers.turns, task.channels
    thirds = floor_index(3 * turns + 0.5)
    sixths, thirds = 6 * turns - 2 * thirds, thirds % 3
    for i in range(0, count, LANES * channels):
        r, g, b = load_separated(values, i)
        if thirds == 1:
            r, g, b = b, r, g
        elif thirds == 2:
            r, g, b = g, b, r
        lower, upper = minimum(r, g), maximum(r, g)
        low, middle, high = minimum(lower, b), clip(b, lower, upper), maximum(upper, b)
        rising, falling = (high - low) * sixths - middle, (high - low) * -sixths - middle
        red = clip(r * 2 + select(b > g, rising, falling), low, high)
        green = clip(g * 2 + select(r > b, rising, falling), low, high)
        blue = clip(b * 2 + select(g > r, rising, falling), low, high)
        store_separated(values, i, red, green, blue)


@helper
def to_hue(r: Lanes, g: Lanes, b: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The hue, the chroma and the largest colour. The hue is from -1 to 5 times the chroma: 6 is a turn."""
    value = maximum(maximum(r, g), b)
    chroma = value - minimum(minimum(r, g), b)
    hue = select(value == r, g - b, select(value == g, b - r + chroma * 2, r - g + chroma * 4))
    return hue, chroma, value


@helper
def from_hue(hue: Lanes, chroma: Lanes, value: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """For a hue from 0 to 6 times the chroma. Each colour is a trapezoid along the wheel."""
    from_green, from_blue = hue - chroma * 2, hue - chroma * 4
    red = value - clip(chroma * 2 - absolute(from_green - chroma), 0, chroma)
    green = value - clip(absolute(from_green) - chroma, 0, chroma)
    blue = value - clip(absolute(from_blue) - chroma, 0, chroma)
    return red, green, blue


@implements(kernels.HSV)
def adjust_hsv(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    channels, peak = task.channels, op.peak
    hue_scale, saturation_scale, value_scale = (
        numbers.hue_scale / 6,
        numbers.saturation_scale,
        numbers.value_scale,
    )
    hue_shift, saturation_shift, value_shift = (
        numbers.hue_shift,
        numbers.saturation_shift,
        numbers.value_shift * peak,
    )
    red_at, blue_at = (2 * LANES, 0) if numbers.is_bgr else (0, 2 * LANES)
    # As one loop, the chain of dependent steps would be too long for the CPU to overlap iterations.
    for i in range(0, count, LANES * channels):
        r, g, b = (
            load(values, i + red_at, LANES),
            load(values, i + LANES, LANES),
            load(values, i + blue_at, LANES),
        )
        hue, chroma, value = to_hue(r, g, b)
        turns = select(hue < 0, hue + chroma * 6, hue) / maximum(chroma, TINY)
        store_separated(values, i, turns, select(chroma > 0, chroma / maximum(value, TINY), -np.inf), value)
    for i in range(0, count, LANES * channels):
        turns, saturation, value = load_separated(values, i)
        turns = turns * hue_scale + hue_shift
        value = clip(value * value_scale + value_shift, 0, peak)
        chroma = select(
            saturation >= 0, clip(saturation * saturation_scale + saturation_shift, 0, 1) * value, 0
        )
        store_separated(values, i, (turns - floor(turns)) * (chroma * 6), chroma, value)
    for i in range(0, count, LANES * channels):
        r, g, b = from_hue(*load_separated(values, i))
        store(values, i + red_at, r)
        store(values, i + LANES, g)
        store(values, i + blue_at, b)
