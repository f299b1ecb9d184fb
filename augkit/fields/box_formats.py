"""Between the formats of boxes and their corners."""

import numpy as np


def to_corners(boxes: np.ndarray, format: str) -> np.ndarray:
    """Left, top, right and bottom."""
    first, second = boxes[..., :2], boxes[..., 2:]
    if format == "xywh":
        return np.concatenate([first, first + second], -1)
    if format == "cxcywh":
        return np.concatenate([first - second / 2, first + second / 2], -1)
    return boxes[..., [1, 0, 3, 2]] if format == "yxyx" else boxes


def from_corners(corners: np.ndarray, format: str) -> np.ndarray:
    first, second = corners[..., :2], corners[..., 2:]
    if format in ("xywh", "cxcywh"):
        return np.concatenate([first if format == "xywh" else (first + second) / 2, second - first], -1)
    return to_corners(corners, format)
