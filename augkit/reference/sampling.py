"""Reading a height × width × channels picture between its pixels, whose centres are at i + 0.5."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from augkit.plan.tables import RADIUS, Border, Interpolation


def keeps_axes(matrix: np.ndarray) -> bool:
    return not matrix[[0, 1, 2, 2], [1, 0, 0, 1]].any()


def centres(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    x, y = np.meshgrid(np.arange(width) + 0.5, np.arange(height) + 0.5)
    return x, y


def project(matrix: ArrayLike, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Where a matrix takes the centre of each pixel."""
    x, y, w = np.tensordot(np.asarray(matrix), [*centres(height, width), np.ones((height, width))], 1)
    return x / w, y / w


def cover(edges: ArrayLike, height: int, width: int, hard: bool) -> np.ndarray:
    """How much of each pixel lies in all half-planes (a, b, c). Unless `hard`, they blend over 1."""
    x, y = centres(height, width)
    return cover_at(
        np.reshape([a * x + (b * y + c) for a, b, c in np.reshape(edges, (-1, 3))], (-1, height, width)), hard
    )


def cover_at(distances: np.ndarray, hard: bool) -> np.ndarray:
    return (distances >= 0 if hard else (distances + 0.5).clip(0, 1)).prod(axis=0)[..., None]


def bordered(indices: np.ndarray, size: int, border: Border) -> np.ndarray:
    """The pixel that a tap at each index reads."""
    reach = int(np.abs(indices).max(initial=0)) + 1
    mode: Any = border.name.lower()
    return np.pad(np.arange(size), reach, mode)[indices.astype(int) + reach]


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
    height, width = image.shape[:2]
    if interpolation == Interpolation.NEAREST:
        return image[bordered(np.floor(y), height, border), bordered(np.floor(x), width, border)]
    if interpolation == Interpolation.AREA:
        interpolation = Interpolation.BILINEAR
    steps = np.arange(1 - RADIUS[interpolation], RADIUS[interpolation] + 1)
    result, total = np.zeros((*x.shape, image.shape[2])), np.zeros(x.shape)
    for down, across in itertools.product(steps, steps):
        row, column = np.floor(y - 0.5) + down, np.floor(x - 0.5) + across
        weight = curve(row + 0.5 - y, interpolation) * curve(column + 0.5 - x, interpolation)
        result += weight[..., None] * image[bordered(row, height, border), bordered(column, width, border)]
        total += weight
    return result / total[..., None]


def resize_weights(
    positions: np.ndarray, size: int, stretch: float, interpolation: Interpolation
) -> np.ndarray:
    """A matrix from a source's axis to a target's. Taps outside the source are dropped, as in Pillow."""
    taps, centre = np.arange(size), positions.clip(0, size)[:, None]
    if interpolation == Interpolation.AREA:
        overlap = np.minimum(taps + 1, centre + stretch / 2) - np.maximum(taps, centre - stretch / 2)
        weights = overlap.clip(0)
    else:
        weights = curve((taps + 0.5 - centre) / stretch, interpolation)
    return weights / weights.sum(axis=1, keepdims=True)


def resized(
    image: np.ndarray, x: np.ndarray, y: np.ndarray, stretch: np.ndarray, interpolation: Interpolation
) -> np.ndarray:
    """At the columns `x` and the rows `y`, with the filter stretched along each."""
    across = resize_weights(x, image.shape[1], stretch[0], interpolation)
    down = resize_weights(y, image.shape[0], stretch[1], interpolation)
    return np.einsum("yj,jic,xi->yxc", down, image.astype(np.float64), across, optimize=True)


def offsets_at(grid: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A displacement's offsets at …×2 shares of the frame. The grid's corner nodes sit on the frame's."""
    x, y = np.moveaxis(shares * (np.array(grid.shape[1::-1]) - 1) + 0.5, -1, 0)
    return sample(grid, x, y, Interpolation.BILINEAR, Border.EDGE)
