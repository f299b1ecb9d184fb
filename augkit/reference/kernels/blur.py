"""The filters that weigh a pixel's neighbours."""

import math
from typing import Any

import numpy as np

from augkit.plan import kernels
from augkit.plan.kernels import MAX_RADIUS
from augkit.plan.tables import FilterBorder
from augkit.reference.kernels.base import Picture, defines


def _correlated(values: np.ndarray, weights: np.ndarray, border: float) -> np.ndarray:
    """The centre of the weights is at (height // 2, width // 2). Taps of weight 0 are not read."""
    mode: Any = "edge" if border == FilterBorder.KEEP else FilterBorder(int(border)).name.lower()
    padded = np.pad(values, [*((side // 2, (side - 1) // 2) for side in weights.shape), (0, 0)], mode)
    result, (height, width) = np.zeros(values.shape), values.shape[:2]
    for row, column in np.argwhere(weights):
        result += weights[row, column] * padded[row : row + height, column : column + width]
    return result


@defines(kernels.BLUR)
def blur(
    picture: Picture,
    colors: int,
    border: float,
    radius: float,
    falloff: float,
    amount: float,
    threshold: float,
    low: float,
    high: float,
) -> np.ndarray:
    """An unsharp mask. A plain blur has the amount -1, and no limits."""
    x, radius = picture.values[..., :colors], min(max(math.floor(radius), 0), MAX_RADIUS)
    weights = np.exp(-falloff * np.arange(-radius, radius + 1) ** 2.0)
    weights /= weights.sum()
    detail = x - _correlated(_correlated(x, weights[:, None], border), weights[None], border)
    changes = abs(detail) >= threshold
    if border == FilterBorder.KEEP:
        for axis in range(2):
            side = np.moveaxis(changes, axis, 0)
            side[:radius] = side[max(len(side) - radius, 0) :] = False
    return np.where(changes, np.clip(x + amount * detail, low, high), x)


@defines(kernels.CONVOLVE)
def convolve(picture: Picture, colors: int, border: float) -> np.ndarray:
    return _correlated(picture.values[..., :colors], picture.operand[..., 0], border)
