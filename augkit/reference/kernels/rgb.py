"""The point kernels that need all three colours of a pixel."""

import numpy as np

from augkit.plan import kernels
from augkit.reference.kernels.base import Picture, defines


@defines(kernels.MIX)
def mix(picture: Picture, matrix: np.ndarray) -> np.ndarray:
    return picture.clip(picture.colors @ matrix.reshape(3, 3).T)


@defines(kernels.HUE)
def hue(picture: Picture, turns: float) -> np.ndarray:
    old, chroma, value = _to_wheel(picture.colors)
    return _from_wheel(old + turns, chroma, value)


@defines(kernels.HSV)
def hsv(picture: Picture, is_bgr: float, **by: float) -> np.ndarray:
    """Hue, saturation and value each run from 0 to 1. A gray pixel has no hue, and stays gray."""
    order = slice(None, None, -1 if is_bgr else 1)
    turns, chroma, value = _to_wheel(picture.colors[..., order])
    saturation = chroma / np.maximum(value, 1e-20) * by["saturation_scale"] + by["saturation_shift"]
    value = picture.clip(value * by["value_scale"] + by["value_shift"] * picture.peak)
    chroma = np.where(chroma > 0, saturation.clip(0, 1) * value, 0)
    return _from_wheel(turns * by["hue_scale"] + by["hue_shift"], chroma, value)[..., order]


def _to_wheel(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The hue in turns, the chroma, and the largest colour."""
    (r, g, b), value, chroma = np.moveaxis(rgb, -1, 0), rgb.max(-1), np.ptp(rgb, axis=-1)
    sixths = np.select([value == r, value == g], [g - b, b - r + 2 * chroma], r - g + 4 * chroma)
    return sixths / np.maximum(chroma, 1e-20) / 6 % 1, chroma, value


def _from_wheel(turns: np.ndarray, chroma: np.ndarray, value: np.ndarray) -> np.ndarray:
    sixths = (6 * turns[..., None] + np.array([5, 3, 1], turns.dtype)) % 6
    return value[..., None] - chroma[..., None] * np.minimum(sixths, 4 - sixths).clip(0, 1)
