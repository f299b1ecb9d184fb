"""A bilinear affine warp of RGB bytes in integers, for a result that is rounded to bytes.

Two taps along a row are weighed at once, with weights of 14 bits. That is exact to a sixteenth of a grey
level. Each 128 bits of a register serve four pixels, whose twelve values come out in three *thirds*:
RGBR, GBRG and BRGB. A third needs only two neighbouring pixels, so its shuffles stay within those bits.
"""

import numpy as np

from augkit.backends.cpu.kernels.channels import Lanes, pinned
from augkit.backends.cpu.kernels.positions import CHUNK
from augkit.backends.cpu.kernels.warp_rgb import (
    bytes_ahead,
    fetch_words,
    first_position,
    nearest_readable,
    prefetch_some,
)
from augkit.backends.cpu.task import buffer_at, pass_at, pixel_address, taking, task_at
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, Record, pointer
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import (
    REGISTER,
    convert,
    dot_pairs,
    join,
    load,
    maximum,
    minimum,
    opaque,
    ramp,
    reinterpret,
    shuffler,
    store,
)
from augkit.plan.tables import Dtype

_POSITION_BITS, _WEIGHT_BITS = 20, 14  # after the point
_PIXEL, _WHOLE = 1 << _POSITION_BITS, 1 << _WEIGHT_BITS
_LONGEST_STEP = 2  # source pixels for one of the target
_REACH = _LONGEST_STEP * (CHUNK + REGISTER)  # pixels. Twice as many still fit an int32

_FOURS = range(REGISTER // 4)


def _words_of(third: int) -> Lanes:
    """From `fetch_words`, a third's two of each four pixels."""
    places = [pixel // 2 * REGISTER // 2 + pixel % 2 for pixel in (third, third + 1)]
    return shuffler(2 * four + place for four in _FOURS for place in places)


def _taps_of(third: int, skipped: int) -> Lanes:
    """From the words of a third's pixels, each value's two taps as the low bytes of two halves."""
    values = range(4 * third, 4 * third + 4)
    starts = [8 * (value // 3 - third) + skipped + value % 3 for value in values]
    return shuffler(16 * four + start + tap for four in _FOURS for start in starts for tap in (0, 0, 3, 3))


def _weights_of(third: int) -> Lanes:
    """From a pair of weights for each pixel, one for each value."""
    return shuffler(4 * four + value // 3 for four in _FOURS for value in range(4 * third, 4 * third + 4))


_words_0, _words_1, _words_2 = map(_words_of, range(3))
_upper_0, _upper_1, _upper_2 = (_taps_of(third, 0) for third in range(3))
_lower_0, _lower_1, _lower_2 = (_taps_of(third, 2) for third in range(3))
_weights_0, _weights_1, _weights_2 = map(_weights_of, range(3))
_in_order = shuffler(
    third * REGISTER + 4 * four + k for four in _FOURS for third in range(3) for k in range(4)
)


@helper
def suits_pairs(task: Record) -> bool:
    """Of the warps that suit `blend_rgb_line`."""
    m = pass_at(task.step, 0).matrix
    is_moderate = (abs(m[0]) <= _LONGEST_STEP) & (abs(m[3]) <= _LONGEST_STEP)
    return is_moderate & (buffer_at(task.target, 0).dtype == Dtype.UINT8)


@helper
def _positions(first: float, step: float) -> tuple[Lanes, int]:
    """Those of a register's first taps, and how far the next register's are from them.

    A chunk that begins out of reach stays outside the picture, wherever it begins. The half of a weight's
    last bit that is added here makes cutting the other bits off a rounding.
    """
    start = floor_index((first - 0.5 + 0.5 / _WHOLE) * _PIXEL)
    start = lesser(greater(start, -_REACH * _PIXEL), _REACH * _PIXEL)
    steps = convert(ramp(np.float32, REGISTER) * (step * _PIXEL), np.int32)
    return steps + start, floor_index(step * (REGISTER * _PIXEL) + 0.5)


@helper
def _limits(start: int, stop: int) -> tuple[int, int]:
    """Of the positions whose two taps both lie in start..stop. Clamping to them repeats the edge."""
    return greater(start, -2 * _REACH) * _PIXEL, lesser(stop - 1, 2 * _REACH) * _PIXEL - 1


@helper
def _share(position: Lanes) -> Lanes:
    """The second tap's."""
    return position >> (_POSITION_BITS - _WEIGHT_BITS) & (_WHOLE - 1)


@helper
def _note_taps(table: Pointer, i: int, xs: Lanes, ys: Lanes, stride: int) -> None:
    """Each pixel's offset, the weights of its upper taps, and those of its lower taps."""
    store(table, i, (ys >> _POSITION_BITS) * stride + (xs >> _POSITION_BITS) * 3)
    right, down = _share(xs), _share(ys)
    both = right * down >> _WEIGHT_BITS
    lower = down - both + (both << 16)
    store(table, CHUNK + i, _WHOLE - right + (right << 16) - lower)
    store(table, 2 * CHUNK + i, lower)


@helper
def _bytes(words: Lanes) -> Lanes:
    return reinterpret(pinned(words), np.uint8)


@helper
def _thirds(row: Address, offsets: Pointer, i: int) -> tuple[Lanes, Lanes, Lanes]:
    words = fetch_words(row, offsets, i)
    first, last = _bytes(_words_0(words)), _bytes(_words_2(words))
    return first, _bytes(_words_1(reinterpret(join(first, last), np.uint64))), last


@helper
def _weighed(taps: Lanes, weights: Lanes) -> Lanes:
    return dot_pairs(reinterpret(taps, np.int16) & 255, reinterpret(weights, np.int16))


@helper
def _levels(total: Lanes) -> Lanes:
    return opaque(convert(total, np.float32) * (1 / _WHOLE))


@compiled(taking(5))
def blend_line_by_pairs(address: Address, out: Address, count: int, x: int, y: int) -> None:
    """As `blend_rgb_line`."""
    task = task_at(address, 0)
    source, step, area = buffer_at(task.source, 0), pass_at(task.step, 0), task.readable
    first_x, first_y = first_position(step, x, y)
    x0, y0 = nearest_readable(area, first_x, first_y)
    xs, step_x = _positions(first_x - x0, step.matrix[0])
    ys, step_y = _positions(first_y - y0, step.matrix[3])
    left, right = _limits(area.left - x0, area.right - x0)
    top, bottom = _limits(area.top - y0, area.bottom - y0)
    table, stride = pointer(task.free, np.int32), source.row_stride
    for i in range(0, count, REGISTER):
        _note_taps(table, i, minimum(maximum(xs, left), right), minimum(maximum(ys, top), bottom), stride)
        xs += step_x
        ys += step_y

    origin, ahead = pixel_address(source, x0, y0), bytes_ahead(step, stride)
    for i in range(0, count, REGISTER):
        prefetch_some(origin + ahead, table, i)
        # The lower words begin two bytes early, so that no load leaves the picture.
        (a, b, c), (d, e, f) = _thirds(origin, table, i), _thirds(origin + stride - 2, table, i)
        upper, lower = load(table, CHUNK + i, REGISTER), load(table, 2 * CHUNK + i, REGISTER)
        first = _levels(_weighed(_upper_0(a), _weights_0(upper)) + _weighed(_lower_0(d), _weights_0(lower)))
        second = _levels(_weighed(_upper_1(b), _weights_1(upper)) + _weighed(_lower_1(e), _weights_1(lower)))
        third = _levels(_weighed(_upper_2(c), _weights_2(upper)) + _weighed(_lower_2(f), _weights_2(lower)))
        store(pointer(out, np.float32), 3 * i, _in_order(join(join(first, second), join(third, third))))
