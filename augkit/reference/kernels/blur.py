"""The filters that weigh a pixel's neighbours."""

import numpy as np

from augkit.plan import kernels
from augkit.plan.kernels import MAX_RADIUS
from augkit.plan.tables import Border, FilterBorder
from augkit.reference.kernels.base import Picture, defines
from augkit.reference.portable import arange, replaceable, whole
from augkit.reference.sampling import extended, padded


def _correlated(values: np.ndarray, weights: np.ndarray, border: float) -> np.ndarray:
    """The centre of the weights is at (height // 2, width // 2)."""
    for axis, side in enumerate(weights.shape):
        if border == FilterBorder.CONSTANT:
            values = padded(values, axis, side // 2, (side - 1) // 2, np.zeros(1))
        else:
            how = Border.EDGE if border == FilterBorder.KEEP else Border(int(border))
            values = extended(values, axis, side // 2, (side - 1) // 2, how)
    return weighed(values, weights)


@replaceable
def weighed(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Wherever all the weights lie on the values. Taps of weight 0 are not read."""
    height, width = (values.shape[axis] - weights.shape[axis] + 1 for axis in (0, 1))
    result = np.zeros_like(values[:height, :width])
    for row, column in np.argwhere(weights).tolist():
        result = result + float(weights[row, column]) * values[row : row + height, column : column + width]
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
    x, radius = picture.values[..., :colors], whole(np.clip(radius, 0, MAX_RADIUS))
    weights = np.exp(-falloff * (arange(2 * radius + 1) - radius) ** 2.0)
    weights = weights / weights.sum()
    detail = x - _correlated(_correlated(x, weights[:, None], border), weights[None], border)
    changes = abs(detail) >= threshold
    if border == FilterBorder.KEEP:
        rows, columns = ((arange(side) >= radius) & (arange(side) < side - radius) for side in x.shape[:2])
        changes = changes & (rows[:, None] & columns)[..., None]
    return np.where(changes, np.clip(x + amount * detail, low, high), x)


@defines(kernels.CONVOLVE)
def convolve(picture: Picture, colors: int, border: float) -> np.ndarray:
    return _correlated(picture.values[..., :colors], picture.operand[..., 0], border)
