"""The filters that are no convolution: the extreme of a neighbourhood, and the mean along a ray."""

import numpy as np

from augkit.plan import kernels
from augkit.reference.kernels.base import Picture, defines


@defines(kernels.MORPH)
def morph(picture: Picture, colors: int, sign: float) -> np.ndarray:
    """The greatest (`sign` 1) or least (-1) of a pixel and those that the operand marks. Edges repeat."""
    values = picture.values[..., : int(colors)] * sign
    marks, (height, width), result = np.atleast_3d(picture.operand)[..., 0], values.shape[:2], values
    for dy, dx in np.argwhere(marks) - np.array(marks.shape) // 2:
        rows, columns = np.arange(height) + dy, np.arange(width) + dx
        result = np.maximum(result, values.take(rows, 0, mode="clip").take(columns, 1, mode="clip"))
    return result * sign


def _zoomed(values: np.ndarray, factor: float, axis: int) -> np.ndarray:
    middle = (values.shape[axis] - 1) / 2
    places = (np.arange(values.shape[axis]) - middle) / factor + middle
    before = np.floor(places).astype(int)
    share = np.expand_dims(places - before, (1 - axis, 2))
    return values.take(before, axis) * (1 - share) + values.take(before + 1, axis, mode="clip") * share


@defines(kernels.ZOOM)
def zoom(picture: Picture, colors: int, count: float, step: float) -> np.ndarray:
    """The mean of the picture and of `count` linear zooms into its centre, by 1, 1 + `step` and so on."""
    values = picture.values[..., : int(colors)]
    factors = 1 + step * np.arange(int(count))
    return sum((_zoomed(_zoomed(values, z, 0), z, 1) for z in factors), values) / (int(count) + 1)
