"""The usual resize of RGB bytes, for CPUs whose registers hold eight floats.

Rows are resampled one by one, into a ring with no more rows than the filter, which stays in the L1 cache.
"""

import numpy as np

from augkit.backends.cpu.kernels.rgb_rows import (
    UNROLLED_PAIRS,
    UNROLLED_TAPS,
    WHOLE,
    spread_pairs,
    spread_taps,
)
from augkit.backends.cpu.kernels.strips import STRIP, weigh_rows
from augkit.backends.cpu.kernels.taps import GROUP, axis_at, counts_of, firsts_of, weights_of
from augkit.backends.cpu.task import (
    RESAMPLE_BY_PAIRS,
    RESAMPLE_BY_TAPS,
    buffer_at,
    ends_in_bytes,
    find,
    pixel_address,
    taking,
    task_at,
    workspace,
)
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, call, copy_bytes, pointer
from augkit.native.scalars import greater, lesser
from augkit.native.vectors import REGISTER, load, store
from augkit.plan.tables import Dtype

SERVES_RGB = REGISTER == GROUP  # wider registers gain more from strips
_OVERREAD = 64  # bytes after a row that the loads of its last pixel may reach
_ROWS_AHEAD = 4  # of prefetching
_WEIGHTS = 16 * STRIP  # in the workspace, after the numbers of the ring's rows and the addresses of some


@helper
def suits_rgb(source: Record, across: Record) -> bool:
    """Of the resizes that suit strips."""
    return SERVES_RGB & (source.channels == 3) & (3 * (across.high - across.low) >= _OVERREAD)


@helper
def _prepare(across: Record, down: Record, spread: Address, by_pairs: bool) -> None:
    """Spread the weights along a row, and turn its first taps into offsets in bytes."""
    firsts, weights = firsts_of(across), pointer(down.weights, np.float32)
    for i in range((across.count + GROUP - 1) & -GROUP):
        firsts[i] = 3 * (firsts[i] - across.low) if i < across.count else 0
    if not by_pairs:
        spread_taps(across, pointer(spread, np.float32))
        return
    spread_pairs(across, pointer(spread, np.int32))
    for i in range(0, ((down.count + GROUP - 1) & -GROUP) * down.most, GROUP):
        store(weights, i, load(weights, i, GROUP) * (1 / WHOLE))


@compiled(taking(3), bookkeeping=True)
def resize_rgb(address: Address, across_address: Address, down_address: Address) -> None:
    task, across, down = task_at(address, 0), axis_at(across_address, 0), axis_at(down_address, 0)
    source, visible, memory = buffer_at(task.source, 0), task.visible, down.end
    pitch, row_bytes = (12 * (across.count + GROUP) + 63) & -64, 3 * (across.high - across.low)
    by_pairs = buffer_at(task.target, 0).dtype == Dtype.UINT8  # whose rounding is far coarser than theirs
    if by_pairs:
        terms = (across.most + 1) // 2
        resample = find(task, RESAMPLE_BY_PAIRS + (terms if terms <= UNROLLED_PAIRS else 0))
    else:
        terms = across.most
        resample = find(task, RESAMPLE_BY_TAPS + (terms if terms <= UNROLLED_TAPS else 0))
    ring = memory + _WEIGHTS + pitch * terms
    padded_row = ring + pitch * down.most
    if resample == 0 or workspace(task, padded_row + row_bytes + _OVERREAD - task.free) == 0:
        return
    held, rows = pointer(memory, np.int64), pointer(memory + 8 * STRIP, np.int64)
    if task.first:
        task.staged = ends_in_bytes(task)
        _prepare(across, down, memory + _WEIGHTS, by_pairs)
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
        weights = pointer(weights_of(down, y - down.start), np.float32)
        weigh_rows(task, y, rows, weights, taps, 3 * across.count)
