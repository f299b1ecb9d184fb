"""Bilinear interpolation of uint8 RGB, the usual warp, for eight pixels at a time."""

from typing import Any

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from augkit.backends.cpu.channels import Lanes
from augkit.backends.cpu.positions import CHUNK, POSITION_BYTES
from augkit.backends.cpu.task import buffer_at, pixel_address, taking, task_at
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, pointer
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import (
    Vector,
    convert,
    floor,
    join,
    load,
    maximum,
    minimum,
    opaque,
    reinterpret,
    shuffler,
    store,
)

# The halves of eight words, in the order that needs no shuffle across the two halves of a register.
_ORDER = (0, 1, 4, 5, 2, 3, 6, 7)
_low_halves, _high_halves = (shuffler(2 * word + half for word in _ORDER) for half in range(2))
# Each colour goes to the lanes that it has in three interleaved vectors, and then blends are enough.
_spread_red, _spread_green, _spread_blue = (
    shuffler(next(i for i in range(k, 24, 8) if i % 3 == channel) // 3 for k in range(8))
    for channel in range(3)
)
_interleave = shuffler(i % 3 * 8 + i % 8 for i in range(24))


@intrinsic
def _fetch_words(context: Any, address: Any, offsets: Any, start: Any) -> Any:
    """The uint64 at `address` plus each of eight offsets, placed so that `_ORDER` puts them back."""
    result = Vector(types.uint64, 8)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words, word = context.get_constant_null(result), args[0].type
        for i, lane in enumerate(_ORDER):
            offset = builder.sext(builder.load(builder.gep(args[1], [builder.add(args[2], word(i))])), word)
            place = builder.inttoptr(builder.add(args[0], offset), word.as_pointer())
            words = builder.insert_element(words, builder.load(place, align=1), word(lane))
        return words

    return result(types.int64, offsets, types.int64), build


@helper
def _taps(positions: Pointer, at: int, origin: float, low: float, high: float) -> tuple[Lanes, Lanes]:
    """The first tap, counted from `origin`, and the second one's weight. Clamping repeats the edge."""
    position = minimum(maximum(convert(load(positions, at, 8) - origin, np.float32), low), high)
    first = minimum(floor(position), high - 1)
    return convert(first, np.int32), position - first


@helper
def _halves(address: Address, offsets: Pointer, start: int) -> tuple[Lanes, Lanes]:
    words = reinterpret(_fetch_words(address, offsets, start), np.uint32)
    return _low_halves(words), _high_halves(words)


@helper
def _level(pixels: Lanes, bits: int) -> Lanes:
    """The colour in these bits, still shifted to where they are."""
    return convert(reinterpret(pixels & bits, np.int32), np.float32)


@helper
def _blended(pixels: Any, weights: Any, bits: int) -> Lanes:
    upper = _level(pixels[0], bits) * weights[0] + _level(pixels[1], bits) * weights[1]
    return upper + _level(pixels[2], bits) * weights[2] + _level(pixels[3], bits) * weights[3]


@compiled(taking(3))
def blend_rgb_bytes(address: Address, out: Address, count: int) -> None:
    """At least 2×2 pixels must be readable, in under 2 GiB. It writes up to seven pixels too many."""
    task = task_at(address, 0)
    source, area, values = buffer_at(task.source, 0), task.readable, pointer(out, np.float32)
    positions, offsets = pointer(task.free, np.float64), pointer(task.free + POSITION_BYTES, np.int32)
    shares, stride = pointer(task.free + POSITION_BYTES + 4 * CHUNK, np.float32), source.row_stride
    # Counted from a pixel near the first, positions are exact enough in float32.
    x0 = lesser(greater(floor_index(positions[0]), area.left), area.right - 1)
    y0 = lesser(greater(floor_index(positions[CHUNK]), area.top), area.bottom - 1)
    left, right = np.float32(area.left - x0), np.float32(area.right - 1 - x0)
    top, bottom = np.float32(area.top - y0), np.float32(area.bottom - 1 - y0)
    for i in range(0, count, 8):
        column, x = _taps(positions, i, x0 + 0.5, left, right)
        row, y = _taps(positions, CHUNK + i, y0 + 0.5, top, bottom)
        store(offsets, i, row * stride + column * 3)
        store(shares, i, x)
        store(shares, CHUNK + i, y)
    # Two pixels are six bytes of a word. The other two lie between the rows, so no load leaves the picture.
    origin = pixel_address(source, x0, y0)
    for i in range(0, count, 8):
        (a, b), (c, d) = _halves(origin, offsets, i), _halves(origin + stride - 2, offsets, i)
        pixels = a, (a >> 24) | (b << 8), (c >> 16) | (d << 16), d >> 8
        x, y = load(shares, i, 8), load(shares, CHUNK + i, 8)
        both = x * y
        weights = 1 - x - (y - both), x - both, y - both, both
        red = opaque(_spread_red(_blended(pixels, weights, np.int32(0xFF))))
        green = opaque(_spread_green(_blended(pixels, weights, np.int32(0xFF00)) * 2.0**-8))
        blue = opaque(_spread_blue(_blended(pixels, weights, np.int32(0xFF0000)) * 2.0**-16))
        store(values, 3 * i, _interleave(join(join(red, green), join(blue, blue))))
