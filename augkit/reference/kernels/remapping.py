"""The point kernels that give each colour a new one: by its lightness, by a table, or by its density."""

import numpy as np

from augkit.plan import kernels
from augkit.plan.kernels import DARKEST
from augkit.reference.kernels.base import Picture, defines


def lightness_of(picture: Picture) -> np.ndarray:
    """That of HSL, from 0 to 1."""
    colors = picture.clip(picture.colors)
    return (colors.max(2, keepdims=True) + colors.min(2, keepdims=True)) / (2 * picture.peak)


def with_lightness(picture: Picture, new: np.ndarray) -> np.ndarray:
    """The hue and the saturation of HSL stay."""
    old, new = lightness_of(picture), np.clip(new, 0, 1)
    gain = np.minimum(new, 1 - new) / np.maximum(np.minimum(old, 1 - old), DARKEST)
    return picture.clip(new * picture.peak + (picture.clip(picture.colors) - old * picture.peak) * gain)


@defines(kernels.BLEACH)
def bleach(picture: Picture, below: float, gain: float) -> np.ndarray:
    old = lightness_of(picture)
    return with_lightness(picture, np.where(old < below, old * gain, old))


@defines(kernels.TABLE_CURVE)
def table_curve(picture: Picture) -> np.ndarray:
    """The operand's rows are shares of white, at even steps from black to white. A column is a colour."""
    table = picture.operand.reshape(len(picture.operand), -1)
    steps = np.linspace(0, picture.peak, len(table))
    curves = [np.interp(picture.colors[..., c], steps, table[:, c]) for c in range(picture.color_count)]
    return picture.clip(np.dstack(curves) * picture.peak)


@defines(kernels.STAIN)
def stain(
    picture: Picture,
    below: float,
    weights: np.ndarray,
    matrix: np.ndarray,
    tissue: np.ndarray,
    shifts: np.ndarray,
) -> np.ndarray:
    """Optical densities are multiplied by `matrix`, or where the luma is `below` by `tissue`, and shifted."""
    shares = picture.colors / picture.peak
    density = -np.log(np.maximum(shares, DARKEST))
    is_tissue = (shares @ weights < below)[..., None]
    mixed = np.where(is_tissue, density @ tissue.reshape(3, 3).T + shifts, density @ matrix.reshape(3, 3).T)
    return np.exp(-np.maximum(mixed, 0)) * picture.peak
