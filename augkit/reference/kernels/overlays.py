"""The point kernels that lay something over a picture: another picture, or rectangles."""

import math

import numpy as np

from augkit.plan import kernels
from augkit.reference.kernels.base import Picture, defines
from augkit.reference.kernels.noise import normal_quantile, uniforms


@defines(kernels.BLEND)
def blend(picture: Picture, weight: float, low: float, high: float) -> np.ndarray:
    return np.clip(picture.values * (1 - weight) + picture.operand.astype(np.float64) * weight, low, high)


@defines(kernels.ERASE)
def erase(
    picture: Picture,
    low: float,
    high: float,
    seed: float,
    std: float,
    filled: int,
    fills: np.ndarray,
    **place: float,
) -> np.ndarray:
    """The first `filled` channels become their fills, plus normal noise."""
    values = picture.values[..., :filled]
    rows = _within(values.shape[0], place["top"], place["height"], place["period_y"])
    columns = _within(values.shape[1], place["left"], place["width"], place["period_x"])
    noise = std * normal_quantile(uniforms(picture, seed, True))[..., :filled]
    paint = np.clip(np.clip(fills, low, high) + noise, low, high)
    return np.where(np.outer(rows, columns)[..., None], paint, values)


def _within(size: int, start: float, length: float, period: float) -> np.ndarray:
    distance = np.arange(size) - math.floor(start)
    if period >= 1:
        distance %= math.floor(period)
    return (distance >= 0) & (distance < math.floor(length))
