"""Bilinear interpolation of uint8 RGB, the usual warp, for a register of pixels at a time."""

from typing import Any

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from augkit.backends.cpu.kernels.channels import Lanes
from augkit.backends.cpu.kernels.planes import in_lane_order, store_rgb
from augkit.backends.cpu.kernels.positions import CHUNK, POSITION_BYTES
from augkit.backends.cpu.task import buffer_at, pixel_address, taking, task_at
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, pointer
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import (
    REGISTER,
    Vector,
    convert,
    floor,
    load,
    maximum,
    minimum,
    reinterpret,
    shuffler,
    store,
)

# The halves of the words in two registers, in the order that needs no shuffle across 128 bits.
_ORDER = [k // 4 * 2 + k % 2 + k // 2 % 2 * REGISTER // 2 for k in range(REGISTER)]
_low_halves, _high_halves = (shuffler(2 * word + half for word in _ORDER) for half in range(2))


@intrinsic
def _fetch_words(context: Any, address: Any, offsets: Any, start: Any) -> Any:
    """The uint64 at `address` plus each of some offsets, placed so that `_ORDER` puts them back."""
    result = Vector(types.uint64, REGISTER)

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
    position = in_lane_order(convert(load(positions, at, REGISTER) - origin, np.float32))
    position = minimum(maximum(position, low), high)
    first = minimum(floor(position), high - 1)
    return convert(first, np.int32), position - first


@helper
def _halves(address: Address, offsets: Pointer, start: int) -> tuple[Lanes, Lanes]:
    words = reinterpret(_fetch_words(address, offsets, start), np.int32)
    return _low_halves(words), _high_halves(words)


@helper
def _blended(a: Lanes, b: Lanes, c: Lanes, d: Lanes, weights: Any) -> Lanes:
    """Of the lowest byte of each."""
    upper = convert(a & 255, np.float32) * weights[0] + convert(b & 255, np.float32) * weights[1]
    return upper + convert(c & 255, np.float32) * weights[2] + convert(d & 255, np.float32) * weights[3]


@compiled(taking(3))
def blend_rgb_bytes(address: Address, out: Address, count: int) -> None:
    """At least 2×2 pixels must be readable, in under 2 GiB. It writes up to 15 pixels too many."""
    task = task_at(address, 0)
    source, area, values = buffer_at(task.source, 0), task.readable, pointer(out, np.float32)
    positions, offsets = pointer(task.free, np.float64), pointer(task.free + POSITION_BYTES, np.int32)
    shares, stride = pointer(task.free + POSITION_BYTES + 4 * CHUNK, np.float32), source.row_stride
    # Counted from a pixel near the first, positions are exact enough in float32.
    x0 = lesser(greater(floor_index(positions[0]), area.left), area.right - 1)
    y0 = lesser(greater(floor_index(positions[CHUNK]), area.top), area.bottom - 1)
    left, right = np.float32(area.left - x0), np.float32(area.right - 1 - x0)
    top, bottom = np.float32(area.top - y0), np.float32(area.bottom - 1 - y0)
    for i in range(0, count, REGISTER):
        column, x = _taps(positions, i, x0 + 0.5, left, right)
        row, y = _taps(positions, CHUNK + i, y0 + 0.5, top, bottom)
        store(offsets, i, row * stride + column * 3)
        store(shares, i, x)
        store(shares, CHUNK + i, y)
    # Two pixels are six bytes of a word. The other two lie between the rows, so no load leaves the picture.
    origin = pixel_address(source, x0, y0)
    for i in range(0, count, REGISTER):
        (a, b), (c, d) = _halves(origin, offsets, i), _halves(origin + stride - 2, offsets, i)
        x, y = load(shares, i, REGISTER), load(shares, CHUNK + i, REGISTER)
        both = x * y
        weights = 1 - x - (y - both), x - both, y - both, both
        red = _blended(a, a >> 24, c >> 16, d >> 8, weights)
        green = _blended(a >> 8, b, c >> 24, d >> 16, weights)
        blue = _blended(a >> 16, b >> 8, d, d >> 24, weights)
        store_rgb(values, 3 * i, 3, red, green, blue)
