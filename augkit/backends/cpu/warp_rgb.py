"""Bilinear interpolation of uint8 RGB, the usual warp, for eight pixels at a time."""

import numpy as np

from augkit.backends.cpu.channels import Lanes
from augkit.backends.cpu.positions import CHUNK, POSITION_BYTES
from augkit.backends.cpu.task import buffer_at, pixel_address, taking, task_at
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, pointer
from augkit.native.vectors import (
    convert,
    fetch_words,
    floor,
    join,
    load,
    maximum,
    minimum,
    opaque,
    shuffler,
    store,
)

# Each colour goes to the lanes that it has in three interleaved vectors, and then blends are enough.
_spread_red, _spread_green, _spread_blue = (
    shuffler(next(i for i in range(k, 24, 8) if i % 3 == channel) // 3 for k in range(8))
    for channel in range(3)
)
_interleave = shuffler(i % 3 * 8 + i % 8 for i in range(24))


@helper
def _taps(positions: Pointer, at: int, start: int, stop: int) -> tuple[Lanes, Lanes]:
    """The first tap, counted from `start`, and the second one's weight. Clamping repeats the edge."""
    position = minimum(maximum(load(positions, at, 8) - (start + 0.5), 0), stop - start - 1)
    first = minimum(floor(position), stop - start - 2)
    return convert(first, np.int32), convert(position - first, np.float32)


@helper
def _channel(a: Lanes, b: Lanes, c: Lanes, d: Lanes, bits: int, x: Lanes, y: Lanes) -> Lanes:
    """The colour in these bits of four pixels, blended, and still shifted to where the bits are."""
    upper, lower = convert(a & bits, np.float32), convert(c & bits, np.float32)
    upper += (convert(b & bits, np.float32) - upper) * x
    lower += (convert(d & bits, np.float32) - lower) * x
    return upper + (lower - upper) * y


@compiled(taking(3))
def blend_rgb_bytes(address: Address, out: Address, count: int) -> None:
    """At least 2×2 pixels must be readable, in under 2 GiB. It writes up to seven pixels too many."""
    task = task_at(address, 0)
    source, area, values = buffer_at(task.source, 0), task.readable, pointer(out, np.float32)
    left, top, right, bottom, stride = area.left, area.top, area.right, area.bottom, source.row_stride
    positions, offsets = pointer(task.free, np.float64), pointer(task.free + POSITION_BYTES, np.int32)
    weights = pointer(task.free + POSITION_BYTES + 4 * CHUNK, np.float32)
    for i in range(0, count, 8):
        (column, x), (row, y) = _taps(positions, i, left, right), _taps(positions, CHUNK + i, top, bottom)
        store(offsets, i, row * stride + column * 3)
        store(weights, i, x)
        store(weights, CHUNK + i, y)
    # Two pixels are six bytes of a word. The other two lie between the rows, so no load leaves the picture.
    origin = pixel_address(source, left, top)
    for i in range(0, count, 8):
        upper, lower = fetch_words(origin, offsets, i), fetch_words(origin + stride - 2, offsets, i)
        a, b = convert(upper, np.int32), convert(upper >> 24, np.int32)
        c, d = convert(lower >> 16, np.int32), convert(lower >> 40, np.int32)
        x, y = load(weights, i, 8), load(weights, CHUNK + i, 8)
        red = opaque(_spread_red(_channel(a, b, c, d, np.int32(0xFF), x, y)))
        green = opaque(_spread_green(_channel(a, b, c, d, np.int32(0xFF00), x, y) * 2.0**-8))
        blue = opaque(_spread_blue(_channel(a, b, c, d, np.int32(0xFF0000), x, y) * 2.0**-16))
        store(values, 3 * i, _interleave(join(join(red, green), join(blue, blue))))
