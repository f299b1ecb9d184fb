"""CVAT's rotated rectangles, which it exports as the unrotated box and an angle."""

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
