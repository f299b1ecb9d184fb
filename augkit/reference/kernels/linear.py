"""The point kernels that scale, round and check values."""

import numpy as np

from augkit.errors import FLOATS_OUT_OF_RANGE, DataError
from augkit.plan import kernels
from augkit.reference.kernels.base import Picture, defines


@defines(kernels.LINEAR)
def linear(picture: Picture, low: float, high: float, scales: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    return np.clip(picture.values * scales + shifts, low, high)


@defines(kernels.ROUND)
def rounded(picture: Picture) -> np.ndarray:
    return np.floor(picture.clip(picture.values) + 0.5)


@defines(kernels.CHECK_RANGE)
def check_range(picture: Picture, low: float, high: float) -> np.ndarray:
    if ((picture.values < low) | (picture.values > high)).any():
        raise DataError(FLOATS_OUT_OF_RANGE)
    return picture.values
