"""Resample one row of RGB bytes to floats, for CPUs whose registers hold eight of them.

One load fetches four taps of a pixel. Shuffles then give each value of the result a word of its four bytes,
in the order of the row, so nothing is transposed. The taps are weighed one by one in floats, or two by two
in integers of 14 bits. That is faster, and exact to a hundredth of a grey level for each tap.
"""

import numpy as np

from augkit.backends.cpu.kernels.channels import Lanes, pinned
from augkit.backends.cpu.kernels.taps import GROUP, axis_at, firsts_of
from augkit.backends.cpu.task import specialised
from augkit.native.jit import Compiled, helper
from augkit.native.memory import Address, Pointer, Record, pointer
from augkit.native.vectors import (
    convert,
    dot_pairs,
    floor,
    join,
    load,
    prefetch,
    reinterpret,
    shuffler,
    splat,
    store,
)

UNROLLED_TAPS, UNROLLED_PAIRS = 8, 4
WHOLE = 1 << 14  # the sum of a pixel's weights as integers. One may exceed it, but never twice
_BYTES = (0, 2, 1, 3)  # of a word's taps, so that a pair has one in each half


def _by_color(pixel: int) -> Lanes:
    """For this one of four pixels: each colour's taps, in the word where the row has that colour."""
    colors = [(word + pixel) % 4 for word in range(4)]
    return shuffler(half + color + 3 * tap for half in (0, 16) for color in colors for tap in _BYTES)


_by_color_0, _by_color_1, _by_color_2, _by_color_3 = map(_by_color, range(4))
# Of each four words, the last ones from the second vector.
_last_1, _last_2, _last_3 = (shuffler(k + 8 * (k % 4 >= 4 - count) for k in range(8)) for count in (1, 2, 3))
_lows, _low_and_high, _highs = (
    shuffler([*range(a, a + 4), *range(b, b + 4)]) for a, b in [(0, 8), (0, 12), (4, 12)]
)
_thrice = shuffler(k // 3 for k in range(3 * GROUP))


@helper
def _two_pixels(row: Pointer, offsets: Pointer, i: int) -> Lanes:
    return join(load(row, offsets[i], 16), load(row, offsets[i + 4], 16))


@helper
def _words(row: Pointer, offsets: Pointer, i: int) -> tuple[Lanes, Lanes, Lanes]:
    """Four taps for each of the 24 values of eight pixels, in the bytes that `_BYTES` gives."""
    p = pinned(_by_color_0(_two_pixels(row, offsets, i)))
    q = pinned(_by_color_1(_two_pixels(row, offsets, i + 1)))
    r = pinned(_by_color_2(_two_pixels(row, offsets, i + 2)))
    s = pinned(_by_color_3(_two_pixels(row, offsets, i + 3)))
    a, b, c = pinned(_last_1(join(p, q))), pinned(_last_2(join(q, r))), pinned(_last_3(join(r, s)))
    first, second, third = _lows(join(a, b)), _low_and_high(join(c, a)), _highs(join(b, c))
    return reinterpret(first, np.int32), reinterpret(second, np.int32), reinterpret(third, np.int32)


@helper
def _tap(words: Lanes, k: int) -> Lanes:
    """Those in the middle bytes stay where they are, and their weights make up for it."""
    return convert(words >> 24 & 255 if k == 3 else words & 255 << 8 * _BYTES[k], np.float32)


@helper
def spread_taps(axis: Record, spread: Pointer) -> None:
    """Give each value its pixel's weights."""
    weights = pointer(axis.weights, np.float32)
    for i in range(0, axis.count, GROUP):
        for k in range(axis.most):
            at, unit = i * axis.most + k * GROUP, 1 if k & 3 == 3 else 1 << 8 * _BYTES[k & 3]
            store(spread, 3 * at, _thrice(load(weights, at, GROUP) * (1 / unit)))


def tap_resampler(fixed_taps: int) -> Compiled:
    def resample_by_taps(
        axis_address: Address, spread: Address, start: Address, to: Address, ahead: int
    ) -> None:
        axis = axis_at(axis_address, 0)
        taps, offsets = fixed_taps if fixed_taps else axis.most, firsts_of(axis)
        weights, out = pointer(spread, np.float32), pointer(to, np.float32)
        for i in range(0, axis.count, GROUP):
            prefetch(start + offsets[i] + ahead)
            at = 3 * i * taps
            u, v, w = _words(pointer(start, np.uint8), offsets, i)
            a = _tap(u, 0) * load(weights, at, GROUP)
            b = _tap(v, 0) * load(weights, at + GROUP, GROUP)
            c = _tap(w, 0) * load(weights, at + 2 * GROUP, GROUP)
            for k in range(1, taps):
                if k & 3 == 0:
                    u, v, w = _words(pointer(start + 3 * k, np.uint8), offsets, i)
                at += 3 * GROUP
                a += _tap(u, k & 3) * load(weights, at, GROUP)
                b += _tap(v, k & 3) * load(weights, at + GROUP, GROUP)
                c += _tap(w, k & 3) * load(weights, at + 2 * GROUP, GROUP)
            store(out, 3 * i, a)
            store(out, 3 * i + GROUP, b)
            store(out, 3 * i + 2 * GROUP, c)

    return specialised(resample_by_taps, fixed_taps)


@helper
def _weighed(words: Lanes, pair: int, weights: Pointer, at: int) -> Lanes:
    """The sum of each word's first or second pair of taps."""
    halves = reinterpret(words, np.uint16)
    taps = halves >> 8 if pair & 1 else halves & 255
    return dot_pairs(reinterpret(taps, np.int16), load(weights, 2 * at, 16))


@helper
def spread_pairs(axis: Record, spread: Pointer) -> None:
    """Give each value its pixel's weights in pairs.

    It is their running sum that is rounded, so a plain area keeps its colour exactly.
    """
    weights, pairs = pointer(axis.weights, np.float32), (axis.most + 1) // 2
    for i in range(0, axis.count, GROUP):
        total, given = splat(0, np.float32, GROUP), splat(0, np.int32, GROUP)
        for pair in range(pairs):
            at = i * axis.most + 2 * pair * GROUP
            total += load(weights, at, GROUP)
            middle = convert(floor(total * WHOLE + 0.5), np.int32)
            if 2 * pair + 1 < axis.most:
                total += load(weights, at + GROUP, GROUP)
            end = convert(floor(total * WHOLE + 0.5), np.int32)
            both = ((middle - given) & 0xFFFF) | ((end - middle) << 16)
            store(spread, 3 * (i * pairs + pair * GROUP), _thrice(both))
            given = end


def pair_resampler(fixed_pairs: int) -> Compiled:
    def resample_by_pairs(
        axis_address: Address, spread: Address, start: Address, to: Address, ahead: int
    ) -> None:
        axis = axis_at(axis_address, 0)
        pairs, offsets = fixed_pairs if fixed_pairs else (axis.most + 1) // 2, firsts_of(axis)
        weights, out = pointer(spread, np.int16), pointer(to, np.float32)
        for i in range(0, axis.count, GROUP):
            prefetch(start + offsets[i] + ahead)
            at = 3 * i * pairs
            u, v, w = _words(pointer(start, np.uint8), offsets, i)
            a = _weighed(u, 0, weights, at)
            b = _weighed(v, 0, weights, at + GROUP)
            c = _weighed(w, 0, weights, at + 2 * GROUP)
            for pair in range(1, pairs):
                if pair & 1 == 0:
                    u, v, w = _words(pointer(start + 6 * pair, np.uint8), offsets, i)
                at += 3 * GROUP
                a += _weighed(u, pair, weights, at)
                b += _weighed(v, pair, weights, at + GROUP)
                c += _weighed(w, pair, weights, at + 2 * GROUP)
            store(out, 3 * i, convert(a, np.float32))
            store(out, 3 * i + GROUP, convert(b, np.float32))
            store(out, 3 * i + 2 * GROUP, convert(c, np.float32))

    return specialised(resample_by_pairs, fixed_pairs)
