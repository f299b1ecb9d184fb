"""The point kernels that lay something over a picture: another picture, or rectangles."""

import numpy as np

from augkit.plan import kernels
from augkit.reference.kernels.base import Picture, defines
from augkit.reference.kernels.noise import normal_quantile, uniforms
from augkit.reference.portable import arange, real, surely


@defines(kernels.BLEND)
def blend(picture: Picture, weight: float, low: float, high: float) -> np.ndarray:
    return np.clip(picture.values * (1 - weight) + real(picture.operand) * weight, low, high)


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
    rows = within(values.shape[0], place["top"], place["height"], place["period_y"])
    columns = within(values.shape[1], place["left"], place["width"], place["period_x"])
    noise = 0 if surely(std == 0) else std * normal_quantile(uniforms(picture, seed, True))[..., :filled]
    paint = np.clip(np.clip(fills, low, high) + noise, low, high)
    return np.where((rows[:, None] & columns)[..., None], paint, values)


def within(size: int, start: float, length: float, period: float) -> np.ndarray:
    distance = arange(size) - np.floor(start)
    distance = np.where(period >= 1, distance % np.maximum(np.floor(period), 1), distance)
    return (distance >= 0) & (distance < np.floor(length))
