"""Histograms and moments of bytes, and the distance to edges."""

import numpy as np

from augkit.backends.cpu.task import taking
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, address_of, pointer
from augkit.native.scalars import lesser
from augkit.plan.kernels import LEVELS

_ROWS_PER_SUM = 2**16  # so few that sums of squared bytes fit in 32 bits
_TAN_22 = 0.41421356
_MARGIN = 2  # the reach of a chamfer's longest move
# A straight step, a diagonal one and a knight's move, in tenths of a thousandth of a pixel.
_STRAIGHT, _DIAGONAL, _KNIGHT = 10000, 14000, 21969
_FAR = 2**30


@compiled(taking(4))
def _count(source: Address, pixels: int, channels: int, target: Address) -> None:
    values, counts = pointer(source, np.uint8), pointer(target, np.int64)
    for pixel in range(pixels):
        for channel in range(channels):
            counts[channel * LEVELS + values[pixel * channels + channel]] += 1


def histograms(image: np.ndarray) -> np.ndarray:
    """Channels × 256 counts, for H×W×C bytes."""
    height, width, channels = image.shape
    counts = np.zeros((channels, LEVELS), np.int64)
    _count.call(address_of(image), height * width, channels, address_of(counts))
    return counts


@compiled(taking(4))
def _sum_columns(source: Address, rows: int, count: int, target: Address) -> None:
    sums, squares = pointer(target, np.uint32), pointer(target + 4 * count, np.uint32)
    for y in range(rows):
        row = pointer(source + y * count, np.uint8)
        for i in range(count):
            value = np.uint32(row[i])
            sums[i] += value
            squares[i] += np.uint32(value * value)


def column_sums(rows: np.ndarray) -> np.ndarray:
    """The sum of each column of bytes, and below it the sum of their squares."""
    total = np.zeros((2, rows.shape[1]))
    for top in range(0, len(rows), _ROWS_PER_SUM):
        part, sums = rows[top : top + _ROWS_PER_SUM], np.zeros(total.shape, np.uint32)
        _sum_columns.call(address_of(part), *part.shape, address_of(sums))
        total += sums
    return total


@helper
def _gradient(values: Pointer, at: int, stride: int) -> tuple[int, int]:
    """Sobel's."""
    up, down = at - stride, at + stride
    falling, rising = values[down + 1] - values[up - 1], values[up + 1] - values[down - 1]
    dx, dy = values[at + 1] - values[at - 1], values[down] - values[up]
    return falling + rising + 2 * dx, falling - rising + 2 * dy


@compiled(taking(7))
def _mark_edges(
    source: Address, height: int, stride: int, low: int, high: int, work: Address, out: Address
) -> None:
    """Canny's. On int32 with a margin. An edge's distance becomes 0, a mere candidate's above far."""
    values, distances = pointer(source, np.int32), pointer(out, np.int32)
    sizes, stack, depth = pointer(work, np.int32), pointer(work + 4 * height * stride, np.int32), 0
    for y in range(_MARGIN, height - _MARGIN):
        for at in range(y * stride + _MARGIN, (y + 1) * stride - _MARGIN):
            dx, dy = _gradient(values, at, stride)
            sizes[at] = abs(dx) + abs(dy)
    for at in range(height * stride):
        if sizes[at] <= low:
            continue
        dx, dy = _gradient(values, at, stride)
        step = stride + (1 if dx * dy > 0 else -1)
        step = 1 if abs(dy) < _TAN_22 * abs(dx) else stride if abs(dx) < _TAN_22 * abs(dy) else step
        if sizes[at] > sizes[at - step] and sizes[at] >= sizes[at + step]:
            distances[at] = 0 if sizes[at] > high else _FAR + 1
            stack[depth] = at
            depth += sizes[at] > high
    while depth:
        depth -= 1
        centre = stack[depth]
        for k in range(9):
            at = centre + (k // 3 - 1) * stride + k % 3 - 1
            if distances[at] > _FAR:
                distances[at], stack[depth] = 0, at
                depth += 1


@compiled(taking(4))
def _chamfer(address: Address, height: int, stride: int, direction: int) -> None:
    """One sweep, forwards (1) or backwards (-1)."""
    d, up = pointer(address, np.int32), -direction * stride
    for row in range(_MARGIN, height - _MARGIN):
        start = (row if direction > 0 else height - 1 - row) * stride
        for at in range(start + _MARGIN, start + stride - _MARGIN):
            knight = lesser(
                lesser(d[at + up - 2], d[at + up + 2]), lesser(d[at + 2 * up - 1], d[at + 2 * up + 1])
            )
            near = lesser(d[at + up] + _STRAIGHT, lesser(d[at + up - 1], d[at + up + 1]) + _DIAGONAL)
            d[at] = lesser(d[at], lesser(near, knight + _KNIGHT))
        at, best = start + (_MARGIN if direction > 0 else stride - _MARGIN - 1), _FAR
        for _ in range(stride - 2 * _MARGIN):
            d[at] = best = lesser(d[at], best + _STRAIGHT)
            at += direction


def edge_distances(levels: np.ndarray, low: int, high: int) -> np.ndarray:
    """For H×W bytes, how many pixels away the nearest of Canny's edges is."""
    padded = np.pad(levels, _MARGIN, "edge").astype(np.int32)
    work, distances = np.zeros((2, *padded.shape), np.int32), np.full(padded.shape, _FAR, np.int32)
    _mark_edges.call(address_of(padded), *padded.shape, low, high, address_of(work), address_of(distances))
    for direction in (1, -1):
        _chamfer.call(address_of(distances), *padded.shape, direction)
    return distances[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN].astype(np.float32) / _STRAIGHT
