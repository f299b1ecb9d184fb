"""The measurement of a picture's mean."""

import numpy as np

from augkit.plan import kernels
from augkit.reference.kernels.base import Picture, defines


@defines(kernels.MEAN)
def mean(picture: Picture, factor: float, weights: np.ndarray) -> np.ndarray:
    """Without the pixels that hold NaN."""
    values = picture.values @ weights
    return np.nansum(values) / np.maximum(np.count_nonzero(~np.isnan(values)), 1)
