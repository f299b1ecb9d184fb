"""Bilinear interpolation of uint8 RGB, the usual warp, for a register of pixels at a time."""

from typing import Any

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from augkit.backends.cpu.kernels.channels import LANES, Lanes
from augkit.backends.cpu.kernels.planes import in_lane_order, interleave_rgb, store_separated
from augkit.backends.cpu.kernels.positions import CHUNK, POSITION_BYTES
from augkit.backends.cpu.task import buffer_at, pass_at, pixel_address, taking, task_at
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, Record, pointer
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import (
    REGISTER,
    Vector,
    convert,
    floor,
    load,
    maximum,
    minimum,
    prefetch,
    ramp,
    reinterpret,
    shuffler,
    store,
)

Limits = tuple[np.float32, np.float32, np.float32, np.float32]  # left, right, top and bottom

_ROWS_AHEAD = 8  # of prefetching
_PREFETCH_STEP = 4  # pixels
# In the workspace, after the positions.
_OFFSETS = POSITION_BYTES
_SHARES = _OFFSETS + 4 * CHUNK
_WORDS = _SHARES + 8 * CHUNK

# The halves of the words in two registers, in the order that needs no shuffle across 128 bits.
_ORDER = [k // 4 * 2 + k % 2 + k // 2 % 2 * REGISTER // 2 for k in range(REGISTER)]
_low_halves, _high_halves = (shuffler(2 * word + half for word in _ORDER) for half in range(2))


@intrinsic
def fetch_words(context: Any, address: Any, offsets: Any, start: Any) -> Any:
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
def _taps(position: Lanes, low: np.float32, high: np.float32) -> tuple[Lanes, Lanes]:
    """The first tap, and the second one's weight. Clamping repeats the edge."""
    position = minimum(maximum(position, low), high)
    first = minimum(floor(position), high - 1)
    return convert(first, np.int32), position - first


@helper
def nearest_readable(area: Record, x: float, y: float) -> tuple[int, int]:
    """Counted from this pixel, the positions of a chunk that begins there are exact enough in float32."""
    return (
        lesser(greater(floor_index(x), area.left), area.right - 1),
        lesser(greater(floor_index(y), area.top), area.bottom - 1),
    )


@helper
def _limits(area: Record, x0: int, y0: int) -> Limits:
    left, right = np.float32(area.left - x0), np.float32(area.right - 1 - x0)
    return left, right, np.float32(area.top - y0), np.float32(area.bottom - 1 - y0)


@helper
def _note_taps(memory: Address, i: int, xs: Lanes, ys: Lanes, limits: Limits, stride: int) -> None:
    (column, x), (row, y) = _taps(xs, limits[0], limits[1]), _taps(ys, limits[2], limits[3])
    store(pointer(memory + _OFFSETS, np.int32), i, row * stride + column * 3)
    store(pointer(memory + _SHARES, np.float32), i, x)
    store(pointer(memory + _SHARES, np.float32), CHUNK + i, y)


@helper
def prefetch_some(address: Address, offsets: Pointer, start: int) -> None:
    """For a register of pixels. On a slope, they lie in several cache lines."""
    for k in range(0, REGISTER, _PREFETCH_STEP):
        prefetch(address + offsets[start + k])


@helper
def _halves(address: Address, offsets: Pointer, start: int) -> tuple[Lanes, Lanes]:
    words = reinterpret(fetch_words(address, offsets, start), np.int32)
    return _low_halves(words), _high_halves(words)


@helper
def _blended(a: Lanes, b: Lanes, c: Lanes, d: Lanes, weights: Any) -> Lanes:
    """Of the lowest byte of each."""
    upper = convert(a & 255, np.float32) * weights[0] + convert(b & 255, np.float32) * weights[1]
    return upper + convert(c & 255, np.float32) * weights[2] + convert(d & 255, np.float32) * weights[3]


@helper
def _blend(memory: Address, origin: Address, stride: int, ahead: int, out: Address, count: int) -> None:
    """In short loops, whose turns the CPU can overlap. It writes up to 15 pixels too many.

    A row that is soon due reads `ahead` bytes further on.
    """
    offsets, shares = pointer(memory + _OFFSETS, np.int32), pointer(memory + _SHARES, np.float32)
    words, values = pointer(memory + _WORDS, np.int32), pointer(out, np.float32)
    # Two pixels are six bytes of a word. The other two lie between the rows, so no load leaves the picture.
    for i in range(0, count, REGISTER):
        prefetch_some(origin + ahead, offsets, i)
        (a, b), (c, d) = _halves(origin, offsets, i), _halves(origin + stride - 2, offsets, i)
        store(words, 4 * i, a)
        store(words, 4 * i + REGISTER, b)
        store(words, 4 * i + 2 * REGISTER, c)
        store(words, 4 * i + 3 * REGISTER, d)
    for i in range(0, count, REGISTER):
        a, b = load(words, 4 * i, REGISTER), load(words, 4 * i + REGISTER, REGISTER)
        c, d = load(words, 4 * i + 2 * REGISTER, REGISTER), load(words, 4 * i + 3 * REGISTER, REGISTER)
        x, y = load(shares, i, REGISTER), load(shares, CHUNK + i, REGISTER)
        both = x * y
        weights = 1 - x - (y - both), x - both, y - both, both
        red = _blended(a, a >> 24, c >> 16, d >> 8, weights)
        green = _blended(a >> 8, b, c >> 24, d >> 16, weights)
        blue = _blended(a >> 16, b >> 8, d, d >> 24, weights)
        store_separated(values, 3 * (i & -LANES) + (i & (LANES - 1)), red, green, blue)
    interleave_rgb(values, 3 * count)


@compiled(taking(3))
def blend_rgb_bytes(address: Address, out: Address, count: int) -> None:
    """At the chunk's positions. At least 2×2 pixels must be readable, in under 2 GiB."""
    task = task_at(address, 0)
    source, memory, positions = buffer_at(task.source, 0), task.free, pointer(task.free, np.float64)
    x0, y0 = nearest_readable(task.readable, positions[0], positions[CHUNK])
    limits, stride = _limits(task.readable, x0, y0), source.row_stride
    for i in range(0, count, REGISTER):
        xs = in_lane_order(convert(load(positions, i, REGISTER) - (x0 + 0.5), np.float32))
        ys = in_lane_order(convert(load(positions, CHUNK + i, REGISTER) - (y0 + 0.5), np.float32))
        _note_taps(memory, i, xs, ys, limits, stride)
    _blend(memory, pixel_address(source, x0, y0), stride, _ROWS_AHEAD * stride, out, count)


@helper
def first_position(step: Record, x: int, y: int) -> tuple[float, float]:
    """Where an affine map puts the centre of this pixel of the target."""
    m, across, down = step.matrix, x + 0.5, y + 0.5
    return m[0] * across + (m[1] * down + m[2]), m[3] * across + (m[4] * down + m[5])


@helper
def bytes_ahead(step: Record, stride: int) -> int:
    """How much further on an affine map reads for a row that is soon due."""
    return floor_index(_ROWS_AHEAD * step.matrix[4]) * stride + floor_index(_ROWS_AHEAD * step.matrix[1]) * 3


@compiled(taking(5))
def blend_rgb_line(address: Address, out: Address, count: int, x: int, y: int) -> None:
    """The same for an affine map, whose positions from the target's (x, y) on need no table."""
    task = task_at(address, 0)
    source, memory, step = buffer_at(task.source, 0), task.free, pass_at(task.step, 0)
    first_x, first_y = first_position(step, x, y)
    x0, y0 = nearest_readable(task.readable, first_x, first_y)
    limits, stride = _limits(task.readable, x0, y0), source.row_stride
    step_x, step_y, steps = step.matrix[0], step.matrix[3], in_lane_order(ramp(np.float32, REGISTER))
    for i in range(0, count, REGISTER):
        xs, ys = steps * step_x + (first_x - (x0 + 0.5)), steps * step_y + (first_y - (y0 + 0.5))
        _note_taps(memory, i, xs, ys, limits, stride)
        steps += REGISTER
    _blend(memory, pixel_address(source, x0, y0), stride, bytes_ahead(step, stride), out, count)
