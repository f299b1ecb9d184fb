"""The measurement of a picture's mean."""

import numpy as np

from augkit.plan import kernels
from augkit.reference.kernels.base import Picture, defines


@defines(kernels.MEAN)
def mean(picture: Picture, factor: float, weights: np.ndarray) -> np.ndarray:
    return (picture.values @ weights).mean()
