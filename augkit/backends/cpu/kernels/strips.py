"""The usual resize: of bytes, by a moderate factor.

A strip of 16 source rows is transposed, so that a vector holds one value of each row. Blending columns then
takes whole vectors, as blending rows does, and each byte becomes a float only once. The result is transposed
back into a ring of two strips, from which the rows are blended.
"""

import numpy as np

from augkit.backends.cpu.kernels.channels import Lanes
from augkit.backends.cpu.kernels.formats import saturated_bytes
from augkit.backends.cpu.kernels.taps import GROUP, axis_at, counts_of, firsts_of, weights_of
from augkit.backends.cpu.task import (
    BLEND_VECTORS,
    buffer_at,
    ends_in_bytes,
    find,
    pixel_address,
    specialised,
    taking,
    task_at,
    workspace,
)
from augkit.native.jit import Compiled, compiled, helper
from augkit.native.memory import Address, Pointer, Record, call, pointer, set_bytes
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import convert, join, load, prefetch, shuffler, splat, store
from augkit.plan.tables import Dtype

STRIP = 16
_VECTOR = 4 * STRIP  # bytes
_RING = 2 * STRIP
_RUN = 96  # values of a row that are blended at once
_LONGEST_ROW = 1 << 15  # values. It bounds the ring
UNROLLED_TAPS = 8
_MOST_OUTPUTS = 32  # pixels of a strip that are made at once
_WINDOW = 80  # source pixels that they should span at most, to stay in the L1 cache

# The workspace after the taps: which strips the ring holds, the addresses of 16 rows, and then vectors.
_ROWS = 64
_PIXELS = _ROWS + 8 * STRIP
_VALUES = _PIXELS + _VECTOR * _MOST_OUTPUTS * 4

# From two vectors, these work within each group of four lanes, as one instruction of most CPUs does.
_low_ones, _high_ones, _low_twos, _high_twos = (
    shuffler(group + lane for group in range(0, STRIP, 4) for lane in lanes)
    for lanes in [(0, 16, 1, 17), (2, 18, 3, 19), (0, 1, 16, 17), (2, 3, 18, 19)]
)


@helper
def suits_strips(source: Record, across: Record, down: Record) -> bool:
    """Whether no row or column is skipped, and the sizes fit the loops here."""
    width = across.count * source.channels
    suits = (source.dtype == Dtype.UINT8) & (source.channels <= 4) & (width >= _RUN) & (width <= _LONGEST_ROW)
    suits &= (across.most <= STRIP) & (down.most <= STRIP) & (down.high - down.low >= STRIP // 2)
    suits &= (across.high - across.low) * source.channels >= 16
    return suits & (abs(across.scale) <= across.most) & (abs(down.scale) <= down.most)


@helper
def _transposed(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """As four matrices of 4×4, side by side."""
    low = join(_low_ones(join(a, b)), _low_ones(join(c, d)))
    high = join(_high_ones(join(a, b)), _high_ones(join(c, d)))
    return _low_twos(low), _high_twos(low), _low_twos(high), _high_twos(high)


@helper
def _words(a: Address, b: Address, c: Address, d: Address) -> Lanes:
    """16 bytes from each address."""
    upper = join(load(pointer(a, np.int32), 0, 4), load(pointer(b, np.int32), 0, 4))
    return join(upper, join(load(pointer(c, np.int32), 0, 4), load(pointer(d, np.int32), 0, 4)))


@helper
def _from_rows(rows: Pointer, row: int, at: int) -> Lanes:
    return _words(rows[row] + at, rows[row + 4] + at, rows[row + 8] + at, rows[row + 12] + at)


@helper
def _from_vectors(at: Address) -> Lanes:
    return _words(at, at + 4 * _VECTOR, at + 8 * _VECTOR, at + 12 * _VECTOR)


@helper
def _unpack(values: Pointer, at: int, words: Lanes) -> None:
    store(values, at * STRIP, convert(words & 255, np.float32))
    store(values, (at + 1) * STRIP, convert(words >> 8 & 255, np.float32))
    store(values, (at + 2) * STRIP, convert(words >> 16 & 255, np.float32))
    store(values, (at + 3) * STRIP, convert(words >> 24 & 255, np.float32))


@helper
def _fill_window(memory: Address, begin: int, end: int, ahead: int) -> None:
    """Make a vector of each of these bytes of the strip's rows. They are at least 16."""
    rows, values = pointer(memory + _ROWS, np.int64), pointer(memory + _VALUES, np.float32)
    for position in range(begin, end, 16):
        at = lesser(position, end - 16)
        for row in range(4):  # four turns cover a cache line of each row
            prefetch(rows[(position >> 2 & 12) + row] + position + ahead)
        a, b, c, d = _transposed(
            _from_rows(rows, 0, at),
            _from_rows(rows, 1, at),
            _from_rows(rows, 2, at),
            _from_rows(rows, 3, at),
        )
        _unpack(values, at - begin, a)
        _unpack(values, at - begin + 4, b)
        _unpack(values, at - begin + 8, c)
        _unpack(values, at - begin + 12, d)


@helper
def _to_rows(vectors: Address, rows: Address, pitch: int) -> None:
    """Transpose 16 vectors into 16 rows."""
    for quarter in range(4):
        at, to = vectors + 16 * quarter, rows + 4 * quarter * pitch
        a, b, c, d = _transposed(
            _from_vectors(at),
            _from_vectors(at + _VECTOR),
            _from_vectors(at + 2 * _VECTOR),
            _from_vectors(at + 3 * _VECTOR),
        )
        store(pointer(to, np.int32), 0, a)
        store(pointer(to + pitch, np.int32), 0, b)
        store(pointer(to + 2 * pitch, np.int32), 0, c)
        store(pointer(to + 3 * pitch, np.int32), 0, d)


def vector_blender(variant: int) -> Compiled:
    fixed_taps, channels = divmod(variant, 8)

    def blend_vectors(axis_address: Address, start: int, stop: int, origin: Address, out: Address) -> None:
        """`start` is that of a group, and `origin` is where the vectors of column 0 would be."""
        axis = axis_at(axis_address, 0)
        taps, firsts = fixed_taps if fixed_taps else axis.most, firsts_of(axis)
        weights, pixels = pointer(weights_of(axis, start), np.float32), pointer(out, np.float32)
        for i in range(stop - start):
            values = pointer(origin + _VECTOR * channels * firsts[start + i], np.float32)
            at = (i & -GROUP) * taps + (i & (GROUP - 1))
            # Those of `b`, `c` and `d` that are past the channels are never stored, and cost nothing.
            weight = weights[at]
            a, b = load(values, 0, STRIP) * weight, load(values, STRIP, STRIP) * weight
            c, d = load(values, 2 * STRIP, STRIP) * weight, load(values, 3 * STRIP, STRIP) * weight
            for k in range(1, taps):
                weight, tap = weights[at + k * GROUP], k * channels * STRIP
                a += load(values, tap, STRIP) * weight
                b += load(values, tap + STRIP, STRIP) * weight
                c += load(values, tap + 2 * STRIP, STRIP) * weight
                d += load(values, tap + 3 * STRIP, STRIP) * weight
            to = i * channels * STRIP
            store(pixels, to, a)
            if channels > 1:
                store(pixels, to + STRIP, b)
            if channels > 2:
                store(pixels, to + 2 * STRIP, c)
            if channels > 3:
                store(pixels, to + 3 * STRIP, d)

    return specialised(blend_vectors, variant)


@helper
def _make_strip(
    across: Address,
    channels: int,
    blend: Address,
    memory: Address,
    out: Address,
    pitch: int,
    ahead: int,
) -> None:
    """Resample the rows that `memory` lists, into `out`. The next strip is `ahead` bytes further on."""
    axis = axis_at(across, 0)
    firsts, low, high = firsts_of(axis), axis.low * channels, axis.high * channels
    outputs = greater(lesser(floor_index(_WINDOW / abs(axis.scale)), _MOST_OUTPUTS) & -STRIP, STRIP)
    start = 0
    while start < axis.count:
        stop = lesser(start + outputs, axis.count)
        end = lesser((greater(firsts[start], firsts[stop - 1]) + axis.most) * channels, high)
        begin = greater(lesser(lesser(firsts[start], firsts[stop - 1]) * channels, end - 16), low)
        _fill_window(memory, begin, greater(end, begin + 16), ahead)
        call(blend, (across, start, stop, memory + _VALUES - _VECTOR * begin, memory + _PIXELS))
        for at in range(0, (stop - start) * channels, STRIP):
            _to_rows(memory + _PIXELS + _VECTOR * at, out + 4 * (start * channels + at), pitch)
        start = stop


@helper
def _weighed_run(
    rows: Pointer, weights: Pointer, taps: int, i: int, base: float
) -> tuple[Lanes, Lanes, Lanes]:
    a = b = c = splat(base, np.float32, 32)
    for k in range(taps):
        row, weight = pointer(rows[k], np.float32), weights[k * GROUP]
        a += load(row, i, 32) * weight
        b += load(row, i + 32, 32) * weight
        c += load(row, i + 64, 32) * weight
    return a, b, c


@helper
def weigh_rows(task: Record, y: int, rows: Pointer, weights: Pointer, taps: int, count: int) -> None:
    """Into the block's row for the target's `y`, as bytes if it is staged."""
    start = ((y - task.top) * task.width + task.visible.left - task.left) * task.channels
    if task.staged:
        levels = pointer(task.values + start, np.uint8)
        for position in range(0, count, _RUN):
            i = lesser(position, count - _RUN)
            a, b, c = _weighed_run(rows, weights, taps, i, 0.5)
            store(levels, i, saturated_bytes(convert(a, np.int32)))
            store(levels, i + 32, saturated_bytes(convert(b, np.int32)))
            store(levels, i + 64, saturated_bytes(convert(c, np.int32)))
        return
    values = pointer(task.values + 4 * start, np.float32)
    for position in range(0, count, _RUN):
        i = lesser(position, count - _RUN)
        a, b, c = _weighed_run(rows, weights, taps, i, 0.0)
        store(values, i, a)
        store(values, i + 32, b)
        store(values, i + 64, c)


@helper
def _prefetch_first_strip(source: Record, across: Record, down: Record) -> None:
    """Each later one is prefetched by the one before it."""
    top = down.low + (firsts_of(down)[0] - down.low) // STRIP * STRIP
    for y in range(top, lesser(top + STRIP, down.high)):
        for line in range(pixel_address(source, across.low, y), pixel_address(source, across.high, y), 64):
            prefetch(line)


@compiled(taking(3), bookkeeping=True)
def resize_in_strips(address: Address, across_address: Address, down_address: Address) -> None:
    task, across, down = task_at(address, 0), axis_at(across_address, 0), axis_at(down_address, 0)
    source, visible, memory = buffer_at(task.source, 0), task.visible, down.end
    channels = source.channels
    window = greater(_WINDOW, STRIP * (floor_index(abs(across.scale)) + 1)) + across.most + 16
    ring, count = memory + _VALUES + _VECTOR * channels * window, across.count * channels
    pitch = (4 * count + 63) & -64 | 64  # an odd number of cache lines, so that rows use all sets
    blend = find(task, BLEND_VECTORS + 8 * (across.most if across.most <= UNROLLED_TAPS else 0) + channels)
    if blend == 0 or workspace(task, ring + _RING * pitch - task.free) == 0:
        return
    held, rows = pointer(memory, np.int64), pointer(memory + _ROWS, np.int64)
    if task.first:
        task.staged = ends_in_bytes(task)
        set_bytes(memory, 0, ring - memory)  # padded taps must not find NaN
        held[0] = held[1] = -1
        _prefetch_first_strip(source, across, down)
    ahead = (-STRIP if down.scale < 0 else STRIP) * source.row_stride
    for y in range(greater(task.top, visible.top), lesser(task.top + task.rows, visible.bottom)):
        first, taps = firsts_of(down)[y - down.start] - down.low, counts_of(down)[y - down.start]
        for strip in range(first // STRIP, (first + taps - 1) // STRIP + 1):
            if held[strip & 1] != strip:
                held[strip & 1], top = strip, down.low + strip * STRIP
                for row in range(STRIP):
                    rows[row] = pixel_address(source, 0, lesser(top + row, down.high - 1))
                slot = ring + (strip & 1) * STRIP * pitch
                _make_strip(across_address, channels, blend, memory, slot, pitch, ahead)
        for k in range(taps):
            rows[k] = ring + ((first + k) & (_RING - 1)) * pitch
        weights = pointer(weights_of(down, y - down.start), np.float32)
        weigh_rows(task, y, rows, weights, taps, count)
