"""Rotated rectangles: CVAT's unrotated box with an angle, and the four corners of DOTA and YOLO."""

import math
from collections.abc import Sequence

import numpy as np

Box = tuple[float, float, float, float]


def rotated_corners(box: Sequence[float], degrees: float) -> np.ndarray:
    """The 4×2 corners of an xyxy box that is turned clockwise about its centre."""
    left, top, right, bottom = box
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float64)
    centre = corners.mean(axis=0)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return (corners - centre) @ np.array([[cos, sin], [-sin, cos]]) + centre


def bounds(points: np.ndarray) -> Box:
    (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return left, top, right, bottom


def rectangles_around(corners: np.ndarray) -> np.ndarray:
    """The smallest rotated box around each four corners, as N×5 float32.

    Its width runs most nearly from the first corner to the second, so the angle keeps an object's heading.
    """
    # As complex numbers with y up, in which a product turns counter-clockwise.
    points = corners.reshape(-1, 4, 2).astype(np.float64) @ np.array([1, -1j])
    # One side of the smallest rectangle runs through two of the points, in whatever order they come.
    angles = np.angle(points[:, [1, 2, 3, 0, 2, 3]] - points[:, [0, 1, 2, 3, 0, 1]])
    angles += np.round((angles[:, :1] - angles) / (np.pi / 2)) * (np.pi / 2)
    level = points[:, None] * np.exp(-1j * angles)[..., None]
    low = level.real.min(axis=2) + 1j * level.imag.min(axis=2)
    size = np.ptp(level.real, axis=2) + 1j * np.ptp(level.imag, axis=2)
    best = np.arange(len(points)), (size.real * size.imag).argmin(axis=1)
    turn = np.exp(1j * angles[best])
    centre = (low + size / 2)[best] * turn
    columns = centre.real, -centre.imag, size[best].real, size[best].imag, np.angle(turn, deg=True)
    return np.column_stack(columns).astype(np.float32)
