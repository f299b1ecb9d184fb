"""Reading a height × width × channels picture between its pixels, whose centres are at i + 0.5."""

import itertools
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from augkit.plan.tables import RADIUS, Border, Interpolation
from augkit.reference.portable import arange, array, full, real, replaceable, surely, take, whole

Size = tuple[int, int]


def keeps_axes(matrix: np.ndarray) -> bool:
    return (matrix[0, 1] == 0) & (matrix[1, 0] == 0) & is_affine(matrix)


def swaps_axes(matrix: np.ndarray) -> bool:
    return (matrix[0, 0] == 0) & (matrix[1, 1] == 0) & is_affine(matrix)


def is_affine(matrix: np.ndarray) -> bool:
    return (matrix[2, 0] == 0) & (matrix[2, 1] == 0)


def centres(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """A row of x and a column of y."""
    return arange(width)[None] + 0.5, arange(height)[:, None] + 0.5


def project(matrix: np.ndarray, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Where a matrix takes the centre of each pixel."""
    (x, y), matrix = centres(height, width), array(matrix)
    u, v, w = (a * x + (b * y + c) for a, b, c in matrix)
    return (u, v) if surely(is_affine(matrix) & (matrix[2, 2] == 1)) else (u / w, v / w)


def cover(edges: Iterable[Sequence[float] | np.ndarray], height: int, width: int, hard: bool) -> np.ndarray:
    """How much of each pixel lies in all half-planes (a, b, c). Unless `hard`, they blend over 1."""
    x, y = centres(height, width)
    distances = [a * x + (b * y + c) for a, b, c in edges]
    return cover_at(distances or [x + y], hard)


def cover_at(distances: Sequence[np.ndarray], hard: bool) -> np.ndarray:
    """Booleans, if it is `hard`."""
    if hard:
        return reduce(np.logical_and, (distance >= 0 for distance in distances))[..., None]
    return reduce(np.multiply, ((real(distance) + 0.5).clip(0, 1) for distance in distances))[..., None]


def bordered(indices: np.ndarray, size: int, border: Border) -> np.ndarray:
    """The pixel that a tap at each index reads."""
    indices = indices.astype(np.int64)
    if border == Border.EDGE:
        return indices.clip(0, size - 1)
    if border == Border.WRAP:
        return indices % size
    repeats_edge = int(border == Border.SYMMETRIC)
    period = np.maximum(2 * (size - 1 + repeats_edge), 1)
    return np.minimum(indices % period, period - repeats_edge - indices % period)


@replaceable
def window(image: np.ndarray, top: int, left: int, height: int, width: int) -> np.ndarray:
    return image[top : top + height, left : left + width]


def padded(image: np.ndarray, axis: int, before: int, after: int, fill: np.ndarray) -> np.ndarray:
    fill, shape = fill.astype(image.dtype), image.shape
    first, last = (full((*shape[:axis], count, *shape[axis + 1 :]), fill) for count in (before, after))
    return np.concatenate([first, image, last], axis)


def extended(image: np.ndarray, axis: int, before: int, after: int, border: Border) -> np.ndarray:
    size = image.shape[axis]
    return take(image, bordered(arange(before + size + after) - before, size, border), axis)


def curve(distance: np.ndarray, interpolation: Interpolation) -> np.ndarray:
    """A triangle, Keys's cubic with a = -0.5, or Lanczos's filter with three lobes."""
    d = np.abs(distance)
    if interpolation == Interpolation.BILINEAR:
        return (1 - d).clip(0)
    if interpolation == Interpolation.BICUBIC:
        return np.where(d < 1, 1.5 * d**3 - 2.5 * d**2 + 1, (-0.5 * d**3 + 2.5 * d**2 - 4 * d + 2) * (d < 2))
    return np.sinc(d) * np.sinc(d / 3) * (d < 3)


def sample(
    image: np.ndarray, x: np.ndarray, y: np.ndarray, interpolation: Interpolation, border: Border
) -> np.ndarray:
    """With a filter of unit width, at which "area" is bilinear."""
    height, width, channels = image.shape
    pixels = image.reshape(height * width, channels)

    def read(row: np.ndarray, column: np.ndarray) -> np.ndarray:
        return take(pixels, bordered(row, height, border) * width + bordered(column, width, border), 0)

    if interpolation == Interpolation.NEAREST:
        return read(np.floor(y), np.floor(x))
    if interpolation == Interpolation.AREA:
        interpolation = Interpolation.BILINEAR
    steps = np.arange(1 - RADIUS[interpolation], RADIUS[interpolation] + 1).tolist()
    result, total = 0.0, 0.0
    for down, across in itertools.product(steps, steps):
        row, column = np.floor(y - 0.5) + down, np.floor(x - 0.5) + across
        weight = curve(real(row + 0.5 - y), interpolation) * curve(real(column + 0.5 - x), interpolation)
        result, total = result + weight[..., None] * real(read(row, column)), total + weight[..., None]
    return np.divide(result, total)


@replaceable
def projected(
    image: np.ndarray, back: np.ndarray, size: Size, interpolation: Interpolation, border: Border
) -> np.ndarray:
    """`back` leads from the target's coordinates to the source's."""
    return sample(image, *project(back, *size), interpolation, border)


def resized_along(
    image: np.ndarray, axis: int, positions: np.ndarray, stretch: float, interpolation: Interpolation
) -> np.ndarray:
    """With the filter stretched. Taps outside the source are dropped, as in Pillow."""
    size = image.shape[axis]
    if interpolation == Interpolation.NEAREST:
        return take(image, bordered(np.floor(positions), size, Border.EDGE), axis)
    reach, centre = RADIUS[interpolation] * stretch, positions.clip(0, size)[:, None]
    taps = np.floor(centre - reach) + arange(whole(np.ceil(2 * reach)) + 1)
    if interpolation == Interpolation.AREA:
        weights = (np.minimum(taps + 1, centre + reach) - np.maximum(taps, centre - reach)).clip(0)
    else:
        weights = curve((taps + 0.5 - centre) / stretch, interpolation)
    weights = weights * ((taps >= 0) & (taps < size))
    taps = np.where(weights == 0, np.floor(centre), taps)  # so that a NaN spreads no further than the filter
    lines = np.moveaxis(image, axis, 0)
    read = take(lines.reshape(size, lines.shape[1] * lines.shape[2]), bordered(taps, size, Border.EDGE), 0)
    sums = real(weights / weights.sum(axis=1, keepdims=True))[:, None] @ real(read)
    return np.moveaxis(sums.reshape(positions.shape[0], *lines.shape[1:]), 0, axis)


@replaceable
def resized(image: np.ndarray, size: Size, interpolation: Interpolation, antialias: bool) -> np.ndarray:
    """The whole picture, with any filter but the nearest."""
    for axis, count in enumerate(size):
        step = image.shape[axis] / count
        stretch = np.maximum(step, 1) if antialias else 1
        image = resized_along(image, axis, (arange(count) + 0.5) * step, stretch, interpolation)
    return image


def offsets_at(grid: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A displacement's offsets at these shares of the frame. The grid's corner nodes sit on the frame's."""
    rows, columns = grid.shape[:2]
    return sample(grid, x * (columns - 1) + 0.5, y * (rows - 1) + 0.5, Interpolation.BILINEAR, Border.EDGE)
