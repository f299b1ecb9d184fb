"""The point ops whose strength at each pixel is read from a second picture, the layer."""

import numpy as np

from augkit.backends.cpu.kernels.channels import LANES, Lanes, block_of, clip
from augkit.backends.cpu.kernels.planes import in_lane_order, load_rgb, store_rgb
from augkit.backends.cpu.kernels.remapping import load_lightness, store_lightness
from augkit.backends.cpu.kernels.rgb import TINY, from_hue, to_hue
from augkit.backends.cpu.task import buffer_at, implements, listed, load_pixels
from augkit.native.jit import helper
from augkit.native.memory import Pointer, Record, pointer
from augkit.native.scalars import lesser
from augkit.native.vectors import REGISTER, everywhere, floor, load, maximum, select, splat, store
from augkit.plan import kernels

_TAIL = 3 * LANES  # values past the layer that are read, where stray bits could be slow floats


@helper
def _load_layer(task: Record, op: Record) -> tuple[Pointer, int]:
    """The layer's values for the block, in the spare, and how many each pixel has."""
    layer, loaded = buffer_at(task.buffers, op.operand), pointer(task.spare, np.float32)
    count = task.width * layer.channels
    for row in range(task.rows):
        load_pixels(task, layer, task.left, task.top + row, task.width, task.spare + 4 * row * count)
    store(loaded, task.rows * count, splat(0, np.float32, _TAIL))
    return loaded, layer.channels


@helper
def _for_pixels(layer: Pointer, pixel: int, channels: int) -> Lanes:
    """A gray layer's values, in the order in which `load_rgb` gives these pixels."""
    values = load(layer, pixel, REGISTER)
    return in_lane_order(values) if channels == 3 else values


@helper
def _overlaid(x: Lanes, amount: Lanes, gain: float, shift: float, peak: float) -> Lanes:
    return clip(x + amount * (x * gain + shift), 0, peak)


@implements(kernels.OVERLAY)
def overlay(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    layer, depth = _load_layer(task, op)
    channels, peak, unit, zero = task.channels, op.peak, numbers.unit, numbers.zero
    gains, shifts = listed(numbers, numbers.gains), listed(numbers, numbers.shifts)
    if channels == 1:
        gain, shift = gains[0], shifts[0]
        for i in range(0, count, LANES):
            amount = load(layer, i, LANES) * unit - zero
            store(values, i, _overlaid(load(values, i, LANES), amount, gain, shift, peak))
    elif op.colors == 3 and (depth == 1 or depth == channels):
        gain_r, gain_g, gain_b = gains[0], gains[1], gains[2]
        shift_r, shift_g, shift_b = shifts[0], shifts[1], shifts[2]
        for pixel in range(0, count // channels, REGISTER):
            r, g, b = load_rgb(values, pixel * channels, channels)
            if depth == 1:
                on_r = on_g = on_b = _for_pixels(layer, pixel, channels)
            else:
                on_r, on_g, on_b = load_rgb(layer, 3 * pixel, 3)
            r = _overlaid(r, on_r * unit - zero, gain_r, shift_r, peak)
            g = _overlaid(g, on_g * unit - zero, gain_g, shift_g, peak)
            b = _overlaid(b, on_b * unit - zero, gain_b, shift_b, peak)
            store_rgb(values, pixel * channels, channels, r, g, b)
    else:
        for pixel in range(count // channels):
            for color in range(op.colors):
                at = pixel * channels + color
                share = load(layer, pixel * depth + lesser(color, depth - 1), 1) * unit - zero
                store(values, at, _overlaid(load(values, at, 1), share, gains[color], shifts[color], peak))


@implements(kernels.SHIFT_HSV)
def shift_hsv(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    layer, channels, peak = _load_layer(task, op)[0], task.channels, op.peak
    unit, zero, scale, is_bgr = numbers.unit, numbers.zero, numbers.scale, numbers.is_bgr != 0
    hue_shift, saturation_shift, value_shift = numbers.hue, numbers.saturation, numbers.value * peak
    for pixel in range(0, count // channels, REGISTER):
        amount = _for_pixels(layer, pixel, channels) * unit - zero
        r, g, b = load_rgb(values, pixel * channels, channels)
        if is_bgr:
            r, b = b, r
        hue, chroma, value = to_hue(r, g, b)
        sixths = select(hue < 0, hue + chroma * 6, hue) / maximum(chroma, TINY)
        turns = sixths * (scale / 6) + amount * hue_shift
        saturation = clip(chroma / maximum(value, TINY) * scale + amount * saturation_shift, 0, 1)
        value = clip(value * scale + amount * value_shift, 0, peak)
        chroma = saturation * value
        r, g, b = from_hue((turns - floor(turns)) * (chroma * 6), chroma, value)
        if is_bgr:
            r, b = b, r
        store_rgb(values, pixel * channels, channels, r, g, b)


@implements(kernels.RELIGHT)
def relight(task: Record, op: Record, numbers: Record) -> None:
    values, count = block_of(task)
    layer, channels, peak = _load_layer(task, op)[0], task.channels, op.peak
    unit, replaces = numbers.unit, numbers.replaces != 0
    for pixel in range(0, count // channels, REGISTER):
        amount = _for_pixels(layer, pixel, channels) * unit
        if replaces and everywhere(amount <= 0):
            continue
        pixels = load_lightness(values, pixel * channels, channels, peak)
        old = pixels[3]
        new = select(amount > 0, amount * peak, old) if replaces else old - amount * (old - peak)
        store_lightness(values, pixel * channels, channels, peak, pixels, new)
