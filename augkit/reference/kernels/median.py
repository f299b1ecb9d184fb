"""The median filter."""

import math

import numpy as np

from augkit.plan import kernels
from augkit.plan.kernels import MAX_MEDIAN_RADIUS
from augkit.reference.kernels.base import Picture, defines


@defines(kernels.MEDIAN)
def median(picture: Picture, colors: int, radius: float) -> np.ndarray:
    radius = min(max(math.floor(radius), 0), MAX_MEDIAN_RADIUS)
    padded = np.pad(picture.values[..., :colors], [(radius, radius), (radius, radius), (0, 0)], "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * radius + 1,) * 2, axis=(0, 1))
    return np.median(windows, axis=(-2, -1))
