"""The point kernels whose strength at each pixel is read from a second picture, the layer."""

import numpy as np

from augkit.plan import kernels
from augkit.reference.kernels.base import Picture, defines
from augkit.reference.kernels.remapping import lightness_of, with_lightness


def _layer(picture: Picture, unit: float) -> np.ndarray:
    return np.atleast_3d(picture.operand).astype(np.float64) * unit


@defines(kernels.OVERLAY)
def overlay(picture: Picture, unit: float, zero: float, gains: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The layer has one channel, or one for each colour."""
    return picture.clip(picture.colors + (_layer(picture, unit) - zero) * (picture.colors * gains + shifts))


@defines(kernels.SHIFT_HSV)
def shift_hsv(
    picture: Picture,
    unit: float,
    zero: float,
    scale: float,
    hue: float,
    saturation: float,
    value: float,
    is_bgr: float,
) -> np.ndarray:
    """Gray has the hue of red."""
    order = -1 if is_bgr else 1
    rgb, amount = picture.colors[..., ::order] / picture.peak, _layer(picture, unit)[..., 0] - zero
    (r, g, b), top, chroma = np.moveaxis(rgb, 2, 0), rgb.max(2), np.ptp(rgb, axis=2)
    sixths = np.select([top == r, top == g], [g - b, b - r + 2 * chroma], r - g + 4 * chroma)
    h = (sixths / np.maximum(chroma, 1e-20) / 6 % 1 * scale + amount * hue)[..., None]
    s = np.clip(chroma / np.maximum(top, 1e-20) * scale + amount * saturation, 0, 1)[..., None]
    v = np.clip(top * scale + amount * value, 0, 1)[..., None]
    phase = (np.array([5, 3, 1]) + 6 * h) % 6
    return (v - v * s * np.clip(np.minimum(phase, 4 - phase), 0, 1))[..., ::order] * picture.peak


@defines(kernels.RELIGHT)
def relight(picture: Picture, unit: float, replaces: float) -> np.ndarray:
    """The lightness goes the layer's share of the way to white, or becomes the layer where that is not 0."""
    layer, old = _layer(picture, unit), lightness_of(picture)
    return with_lightness(picture, np.where(layer > 0, layer, old) if replaces else old + layer * (1 - old))
