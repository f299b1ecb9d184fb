"""The geometric samplers in plain NumPy, written from the plan's description."""

import numpy as np

from augkit.plan.tables import Border, Interpolation

PAD_MODES = {Border.EDGE: "edge", Border.REFLECT: "reflect", Border.SYMMETRIC: "symmetric"}
RADII = {Interpolation.BILINEAR: 1, Interpolation.BICUBIC: 2, Interpolation.LANCZOS: 3}
REACH = 2000


def picture(rng, shape, dtype):
    if np.dtype(dtype).kind == "f":
        return rng.uniform(0, 255, shape).astype(dtype)
    return rng.integers(0, 255, shape).astype(dtype)


def centres(height, width):
    return np.meshgrid(np.arange(width) + 0.5, np.arange(height) + 0.5)


def project(matrix, height, width):
    x, y, w = np.tensordot(matrix, [*centres(height, width), np.ones((height, width))], 1)
    return x / w, y / w


def frame_edges(matrix, height, width):
    """The source's frame as half-planes of the target, for an affine matrix."""
    x, y, one = np.asarray(matrix, float)
    return [edge / np.hypot(*edge[:2]) for edge in (x, width * one - x, y, height * one - y)]


def cover(edges, height, width, hard):
    x, y = centres(height, width)
    distances = np.array([a * x + (b * y + c) for a, b, c in edges]).reshape(-1, height, width)
    return (distances >= 0 if hard else (distances + 0.5).clip(0, 1)).prod(axis=0)[..., None]


def bordered(indices, size, border):
    return np.pad(np.arange(size), REACH, PAD_MODES[border])[indices.astype(int) + REACH]


def curve(distance, interpolation):
    d = np.abs(distance)
    if interpolation == Interpolation.BILINEAR:
        return (1 - d).clip(0)
    if interpolation == Interpolation.BICUBIC:
        return np.where(d < 1, 1.5 * d**3 - 2.5 * d**2 + 1, (-0.5 * d**3 + 2.5 * d**2 - 4 * d + 2) * (d < 2))
    return np.sinc(d) * np.sinc(d / 3) * (d < 3)


def sample(image, x, y, interpolation, border):
    height, width = image.shape[:2]
    if interpolation == Interpolation.NEAREST:
        return image[bordered(np.floor(y), height, border), bordered(np.floor(x), width, border)]
    steps = np.arange(1 - RADII[interpolation], RADII[interpolation] + 1)
    result = weights = 0
    for row in np.floor(y - 0.5) + steps[:, None, None]:
        for column in np.floor(x - 0.5) + steps[:, None, None]:
            weight = (curve(row + 0.5 - y, interpolation) * curve(column + 0.5 - x, interpolation))[..., None]
            result = result + weight * image[bordered(row, height, border), bordered(column, width, border)]
            weights = weights + weight
    return result / weights


def resize_weights(positions, size, stretch, interpolation):
    """A matrix from a source axis to a target axis."""
    taps, centre = np.arange(size), positions.clip(0, size)[:, None]
    if interpolation == Interpolation.AREA:
        weights = (np.minimum(taps + 1, centre + stretch / 2) - np.maximum(taps, centre - stretch / 2)).clip(
            0
        )
    else:
        weights = curve((taps + 0.5 - centre) / stretch, interpolation)
    return weights / weights.sum(axis=1, keepdims=True)
