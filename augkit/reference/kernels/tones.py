"""The point kernels that map each value by a curve, and the measurement of a picture's range."""

import numpy as np

from augkit.plan import kernels
from augkit.plan.kernels import MAX_BITS
from augkit.reference.kernels.base import Picture, defines
from augkit.reference.portable import array


@defines(kernels.CONTRAST)
def contrast(picture: Picture, factor: float, weights: np.ndarray) -> np.ndarray:
    return picture.clip(picture.operand + (picture.colors - picture.operand) * factor)


@defines(kernels.GAMMA)
def power(picture: Picture, gamma: float) -> np.ndarray:
    return (picture.clip(picture.colors) / picture.peak) ** gamma * picture.peak


@defines(kernels.CUBIC)
def cubic(picture: Picture, linear: np.ndarray, square: np.ndarray, cube: np.ndarray) -> np.ndarray:
    t = picture.colors / picture.peak
    return picture.clip((linear * t + square * t**2 + cube * t**3) * picture.peak)


@defines(kernels.THRESHOLD)
def by_threshold(picture: Picture, threshold: float, addend: float, scale: float, shift: float) -> np.ndarray:
    """The comparison is in float32, so that a threshold of 128/255 means the level 128."""
    x = np.floor(picture.colors + 0.5) if picture.peak > 1 else picture.colors
    below = x.astype(np.float32) < array(threshold, np.float32)
    return picture.clip(np.where(below, x + addend, x * scale + shift))


@defines(kernels.POSTERIZE)
def posterize(picture: Picture, bits: float) -> np.ndarray:
    x, span, levels = picture.colors, 1.0, 2.0 ** np.clip(np.floor(bits), 0, MAX_BITS)
    if picture.peak > 1:
        x, span, levels = x + 0.5, picture.peak + 1, np.minimum(levels, picture.peak + 1)
    return np.floor(x * levels / span).clip(0, levels - 1) * span / levels


@defines(kernels.RANGE)
def extremes(picture: Picture) -> np.ndarray:
    """The lowest and the highest value of each channel."""
    return np.stack([np.nanmin(picture.values, (0, 1)), np.nanmax(picture.values, (0, 1))], -1)


@defines(kernels.STRETCH)
def stretch(picture: Picture) -> np.ndarray:
    low, high = picture.operand[: picture.color_count].T
    stretched = (picture.colors - low) * picture.peak / np.where(high > low, high - low, 1)
    return picture.clip(np.where(high > low, stretched, picture.colors))
