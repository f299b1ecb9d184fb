"""Interpolation at any positions: affine and perspective maps, and displacement.

A chunk of a row goes through three loops: positions, then weights and offsets for eight pixels at a time,
then the pixels. A pixel's taps along a source row are one vector.
"""

import numpy as np

from augkit.backends.cpu.kernels.curves import weigh
from augkit.backends.cpu.kernels.formats import STORAGE, widen
from augkit.backends.cpu.kernels.positions import CHUNK, POSITION_BYTES, fades, locate
from augkit.backends.cpu.kernels.warp_pairs import suits_pairs
from augkit.backends.cpu.task import (
    BODIES,
    FADE,
    SAMPLER,
    WARP_BY_PAIRS,
    WARP_PIXELS,
    WARP_RGB,
    WARP_RGB_LINE,
    WARP_WEIGHTS,
    border_index,
    buffer_at,
    find,
    pass_at,
    pixel_address,
    span_at,
    specialised,
    task_at,
    workspace,
)
from augkit.native.jit import Compiled, compiled, helper
from augkit.native.memory import Address, Record, call, copy_bytes, pointer
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import (
    convert,
    floor,
    load,
    maximum,
    minimum,
    part,
    select,
    splat,
    store,
    to_index,
)
from augkit.plan.tables import Border, Dtype, Interpolation, Sampler

_MOST_TAPS = 6
# After the positions, the workspace has these. Weights are by tap: all the x's, then the y's.
_OFFSETS = POSITION_BYTES
_WEIGHTS = _OFFSETS + 8 * CHUNK
_PATCH = _WEIGHTS + 4 * 2 * _MOST_TAPS * CHUNK


def weight_maker(radius: int) -> Compiled:
    taps = 2 * radius

    def make_weights(address: Address, count: int) -> None:
        """A pixel's offset is that of its first tap, or negative if one of its taps is not readable."""
        task = task_at(address, 0)
        source, readable = buffer_at(task.source, 0), task.readable
        positions, offsets = pointer(task.free, np.float64), pointer(task.free + _OFFSETS, np.int64)
        weights = pointer(task.free + _WEIGHTS, np.float32)
        left, top, right, bottom = readable.left, readable.top, readable.right, readable.bottom
        stride, pixel = source.row_stride, source.channels * source.item_size
        last_x = right - taps - (1 if source.channels == 3 else 0)  # three channels are read as four
        for i in range(0, count, 8):
            x = minimum(maximum(load(positions, i, 8) - (radius - 0.5), left - taps), right)
            y = minimum(maximum(load(positions, CHUNK + i, 8) - (radius - 0.5), top - taps), bottom)
            column, row = floor(x), floor(y)
            inside = (column >= left) & (column <= last_x) & (row >= top) & (row <= bottom - taps)
            store(offsets, i, select(inside, to_index(row * stride + column * pixel), -1))
            for axis in range(2):
                fraction = convert(y - row if axis else x - column, np.float32)
                at = axis * taps * CHUNK + i
                if radius == 1:
                    store(weights, at, 1 - fraction)
                    store(weights, at + CHUNK, fraction)
                    continue
                sums = splat(0, np.float32, 8)
                for k in range(taps):
                    weight = weigh(fraction + (radius - 1 - k), radius)
                    store(weights, at + k * CHUNK, weight)
                    sums += weight
                for k in range(taps if radius == 3 else 0):  # the cubic's sum to 1 as they are
                    store(weights, at + k * CHUNK, load(weights, at + k * CHUNK, 8) / sums)

    return specialised(make_weights, radius)


@helper
def _copy_patch(address: Address, i: int, taps: int, pixel: int) -> Address:
    """Copy the taps of a pixel at the border to where they are side by side."""
    task = task_at(address, 0)
    step, source, readable = pass_at(task.step, 0), buffer_at(task.source, 0), task.readable
    positions, window = pointer(task.free, np.float64), step.window
    border = Border.EDGE.value if fades(task) else step.border
    left, top = floor_index(positions[i] - (taps - 1) / 2), floor_index(positions[CHUNK + i] - (taps - 1) / 2)
    for j in range(taps):
        y = border_index(top + j, window.top, window.bottom, border)
        row = pixel_address(source, 0, lesser(greater(y, readable.top), readable.bottom - 1))
        for k in range(taps):
            x = border_index(left + k, window.left, window.right, border)
            x = lesser(greater(x, readable.left), readable.right - 1)
            copy_bytes(task.free + _PATCH + (j * taps + k) * pixel, row + x * pixel, pixel)
    return task.free + _PATCH


@helper
def variant_of(dtype: int, radius: int, channels: int) -> int:
    return (dtype * 4 + radius) * 8 + (channels if channels <= 4 else 0)


def pixel_blender(variant: int) -> Compiled:
    storage, taps, channels = STORAGE[variant // 32], 2 * (variant // 8 % 4), variant % 8
    item_size = np.dtype(storage).itemsize
    lanes = 4 if channels == 3 else channels
    row_lanes = 8 if (taps, channels) == (2, 3) else taps * channels
    second, third, fourth, fifth, sixth = (k * channels for k in range(1, _MOST_TAPS))

    def blend_pixels(address: Address, out: Address, count: int) -> None:
        """With three channels it writes one value too many."""
        task = task_at(address, 0)
        source, values = buffer_at(task.source, 0), pointer(out, np.float32)
        offsets, weights = pointer(task.free + _OFFSETS, np.int64), pointer(task.free + _WEIGHTS, np.float32)
        origin, row_stride = source.address, source.row_stride
        for i in range(count):
            start, stride = origin + offsets[i], row_stride
            if offsets[i] < 0:
                start, stride = (
                    _copy_patch(address, i, taps, channels * item_size),
                    taps * channels * item_size,
                )
            row = widen(load(pointer(start, storage), 0, row_lanes)) * weights[taps * CHUNK + i]
            for j in range(1, taps):
                row += (
                    widen(load(pointer(start + j * stride, storage), 0, row_lanes))
                    * weights[(taps + j) * CHUNK + i]
                )
            value = part(row, 0, lanes) * weights[i] + part(row, second, lanes) * weights[CHUNK + i]
            if taps > 2:
                value += part(row, third, lanes) * weights[2 * CHUNK + i]
                value += part(row, fourth, lanes) * weights[3 * CHUNK + i]
            if taps > 4:
                value += part(row, fifth, lanes) * weights[4 * CHUNK + i]
                value += part(row, sixth, lanes) * weights[5 * CHUNK + i]
            store(values, i * channels, value)

    def blend_bands(address: Address, out: Address, count: int) -> None:
        task = task_at(address, 0)
        source, values = buffer_at(task.source, 0), pointer(out, np.float32)
        offsets, weights = pointer(task.free + _OFFSETS, np.int64), pointer(task.free + _WEIGHTS, np.float32)
        bands = source.channels
        for i in range(count):
            start, stride = source.address + offsets[i], source.row_stride
            if offsets[i] < 0:
                start, stride = _copy_patch(address, i, taps, bands * item_size), taps * bands * item_size
            for position in range(0, bands, 4):
                band, value = lesser(position, bands - 4), splat(0, np.float32, 4)
                for j in range(taps):
                    for k in range(taps):
                        weight = weights[(taps + j) * CHUNK + i] * weights[k * CHUNK + i]
                        value += (
                            widen(load(pointer(start + j * stride, storage), k * bands + band, 4)) * weight
                        )
                store(values, i * bands + band, value)

    return specialised(blend_pixels if channels else blend_bands, variant)


@helper
def _is_affine(step: Record) -> bool:
    """Whether the positions are those of an affine map, and no border folds them."""
    m = step.matrix
    return (
        (step.sampler == Sampler.WARP)
        & (step.border == Border.EDGE)
        & (m[6] == 0)
        & (m[7] == 0)
        & (m[8] == 1)
    )


@compiled(SAMPLER, bookkeeping=True)
def sample_warped(address: Address) -> None:
    task = task_at(address, 0)
    step, source = pass_at(task.step, 0), buffer_at(task.source, 0)
    radius = (
        2
        if step.interpolation == Interpolation.BICUBIC
        else 3
        if step.interpolation == Interpolation.LANCZOS
        else 1
    )
    workspace(task, _PATCH + (_MOST_TAPS**2 + 1) * source.channels * source.item_size)
    readable = task.readable
    height, width = readable.bottom - readable.top, readable.right - readable.left
    is_usual = (radius == 1) & (source.dtype == Dtype.UINT8) & (source.channels == 3)
    is_usual &= step.border != Border.WRAP  # that path clamps its taps
    if (
        is_usual
        & (height > 1)
        & (width > 1)
        & (height * source.row_stride < 2**31)
        & (height + width < 2**24)
    ):
        along_lines = _is_affine(step)
        by_line = WARP_BY_PAIRS if suits_pairs(task) else WARP_RGB_LINE
        make_weights, blend = 0, find(task, by_line if along_lines else WARP_RGB)
    else:
        along_lines = False
        make_weights = find(task, WARP_WEIGHTS + radius)
        blend = find(task, WARP_PIXELS + variant_of(source.dtype, radius, source.channels))
    fade = find(task, FADE) if fades(task) else 0
    if task.wanted_kernel | task.wanted_end:
        return
    for y in range(task.top, task.top + task.rows):
        span = span_at(task.spans, y)
        for x in range(span.left, span.right, CHUNK):
            count = lesser(CHUNK, span.right - x)
            out = task.values + 4 * ((y - task.top) * task.width + x - task.left) * source.channels
            if along_lines:
                call(blend, (address, out, count, x, y))
                continue
            if not locate(address, x, y, count):
                return
            if make_weights:
                call(make_weights, (address, count))
            call(blend, (address, out, count))
            if fade:
                call(fade, (address, out, count))


@compiled(SAMPLER, bookkeeping=True)
def sample_displaced(address: Address) -> None:
    """The samplers that follow a matrix take their positions from the grid instead."""
    task = task_at(address, 0)
    step, source, target = pass_at(task.step, 0), buffer_at(task.source, 0), buffer_at(task.target, 0)
    if step.interpolation != Interpolation.NEAREST:
        sampler = Sampler.WARP.value
    elif step.op_count == 0 and source.dtype == target.dtype and target.plane_stride == 0:
        sampler = Sampler.MOVE.value
    else:
        sampler = Sampler.NEAREST.value
    kernel = find(task, BODIES + sampler)
    if kernel:
        call(kernel, (address,))
