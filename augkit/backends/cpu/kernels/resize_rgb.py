"""The usual resize of RGB bytes, for CPUs whose registers hold eight floats.

One load fetches four taps of a pixel. Shuffles then give each value of the result a word of its four bytes,
in the order of the row, so nothing is transposed. Rows are resampled one by one, into a ring that has no more
rows than the filter, and so stays in the L1 cache.
"""

import numpy as np

from augkit.backends.cpu.kernels.channels import Lanes
from augkit.backends.cpu.kernels.strips import STRIP, weigh_rows
from augkit.backends.cpu.kernels.taps import GROUP, axis_at, counts_of, firsts_of, weights_of
from augkit.backends.cpu.task import (
    RESAMPLE_RGB,
    buffer_at,
    find,
    pixel_address,
    specialised,
    taking,
    task_at,
    workspace,
)
from augkit.native.jit import Compiled, compiled, helper
from augkit.native.memory import Address, Pointer, Record, call, copy_bytes, pointer
from augkit.native.scalars import greater, lesser
from augkit.native.vectors import (
    REGISTER,
    convert,
    join,
    load,
    opaque,
    prefetch,
    reinterpret,
    shuffler,
    store,
)

SERVES_RGB = REGISTER == GROUP  # wider registers gain more from strips
UNROLLED_TAPS = 8
_OVERREAD = 64  # bytes after a row that the loads of its last pixel may reach
_ROWS_AHEAD = 4  # of prefetching
_WEIGHTS = 16 * STRIP  # in the workspace, after the numbers of the ring's rows and the addresses of some


def _by_color(pixel: int) -> Lanes:
    """For this one of four pixels: each colour's taps, in the word where the row has that colour."""
    colors = [(word + pixel) % 4 for word in range(4)]
    return shuffler(half + color + 3 * tap for half in (0, 16) for color in colors for tap in range(4))


_by_color_0, _by_color_1, _by_color_2, _by_color_3 = map(_by_color, range(4))
# Of each four words, the last ones from the second vector.
_last_1, _last_2, _last_3 = (shuffler(k + 8 * (k % 4 >= 4 - count) for k in range(8)) for count in (1, 2, 3))
_lows, _low_and_high, _highs = (
    shuffler([*range(a, a + 4), *range(b, b + 4)]) for a, b in [(0, 8), (0, 12), (4, 12)]
)
_thrice = shuffler(k // 3 for k in range(3 * GROUP))


@helper
def suits_rgb(source: Record, across: Record) -> bool:
    """Of the resizes that suit strips."""
    return SERVES_RGB & (source.channels == 3) & (3 * (across.high - across.low) >= _OVERREAD)


@helper
def _two_pixels(row: Pointer, offsets: Pointer, i: int) -> Lanes:
    return join(load(row, offsets[i], 16), load(row, offsets[i + 4], 16))


@helper
def _pinned(vector: Lanes) -> Lanes:
    """As words. Left to merge the shuffles, LLVM would need more of them."""
    return opaque(reinterpret(vector, np.float32))


@helper
def _words(row: Pointer, offsets: Pointer, i: int) -> tuple[Lanes, Lanes, Lanes]:
    """Four taps for each of the 24 values of eight pixels."""
    p = _pinned(_by_color_0(_two_pixels(row, offsets, i)))
    q = _pinned(_by_color_1(_two_pixels(row, offsets, i + 1)))
    r = _pinned(_by_color_2(_two_pixels(row, offsets, i + 2)))
    s = _pinned(_by_color_3(_two_pixels(row, offsets, i + 3)))
    a, b, c = _pinned(_last_1(join(p, q))), _pinned(_last_2(join(q, r))), _pinned(_last_3(join(r, s)))
    first, second, third = _lows(join(a, b)), _low_and_high(join(c, a)), _highs(join(b, c))
    return reinterpret(first, np.int32), reinterpret(second, np.int32), reinterpret(third, np.int32)


@helper
def _tap(words: Lanes, k: int) -> Lanes:
    """The second and third byte stay where they are, and their weights make up for it."""
    return convert(words >> 24 & 255 if k == 3 else words & 255 << 8 * k, np.float32)


@helper
def _spread_weights(axis: Record, spread: Pointer) -> None:
    """Give each value its pixel's weights, and turn the first taps into offsets in bytes."""
    weights, firsts = pointer(axis.weights, np.float32), firsts_of(axis)
    for i in range(0, axis.count, GROUP):
        for k in range(axis.most):
            at, unit = i * axis.most + k * GROUP, 1 if k & 3 == 3 else 1 << 8 * (k & 3)
            store(spread, 3 * at, _thrice(load(weights, at, GROUP) * (1 / unit)))
        for j in range(i, i + GROUP):
            firsts[j] = 3 * (firsts[j] - axis.low) if j < axis.count else 0


def row_resampler(fixed_taps: int) -> Compiled:
    def resample_rgb(axis_address: Address, spread: Address, start: Address, to: Address, ahead: int) -> None:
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

    return specialised(resample_rgb, fixed_taps)


@compiled(taking(3), bookkeeping=True)
def resize_rgb(address: Address, across_address: Address, down_address: Address) -> None:
    task, across, down = task_at(address, 0), axis_at(across_address, 0), axis_at(down_address, 0)
    source, visible, memory = buffer_at(task.source, 0), task.visible, down.end
    pitch, row_bytes = (12 * (across.count + GROUP) + 63) & -64, 3 * (across.high - across.low)
    ring = memory + _WEIGHTS + pitch * across.most
    padded_row = ring + pitch * down.most
    resample = find(task, RESAMPLE_RGB + (across.most if across.most <= UNROLLED_TAPS else 0))
    if resample == 0 or workspace(task, padded_row + row_bytes + _OVERREAD - task.free) == 0:
        return
    held, rows = pointer(memory, np.int64), pointer(memory + 8 * STRIP, np.int64)
    if task.first:
        _spread_weights(across, pointer(memory + _WEIGHTS, np.float32))
        for slot in range(down.most):
            held[slot] = -1
    ahead = (-_ROWS_AHEAD if down.scale < 0 else _ROWS_AHEAD) * source.row_stride
    for y in range(greater(task.top, visible.top), lesser(task.top + task.rows, visible.bottom)):
        first, taps = firsts_of(down)[y - down.start], counts_of(down)[y - down.start]
        slot = first % down.most
        for k in range(taps):
            rows[k] = ring + slot * pitch
            if held[slot] != first + k:
                held[slot], start = first + k, pixel_address(source, across.low, first + k)
                if first + k == task.readable.bottom - 1:  # no other row is known to follow it
                    copy_bytes(padded_row, start, row_bytes)
                    start = padded_row
                call(resample, (across_address, memory + _WEIGHTS, start, rows[k], ahead))
            slot = slot + 1 if slot + 1 < down.most else 0
        out = task.values + 12 * ((y - task.top) * task.width + visible.left - task.left)
        weights = pointer(weights_of(down, y - down.start), np.float32)
        weigh_rows(pointer(out, np.float32), rows, weights, taps, 3 * across.count)
