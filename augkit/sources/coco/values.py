"""The numbers, polygons and sizes in a COCO item. Every ValueError's text is for the user."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from augkit.codecs.encoded import check_size
from augkit.storage.text import parse_number

Item = dict[str, Any]


def rings_of(segmentation: object) -> list[np.ndarray]:
    """Polygons as M×2 doubles. A ring of fewer than three points has no area, and is left out."""
    if not isinstance(segmentation, list):
        raise ValueError("a segmentation must be a list of polygons or a run-length mask")
    if segmentation and not isinstance(segmentation[0], list):
        segmentation = [segmentation]  # one polygon, without the list around it
    rings = [number_array(ring) for ring in segmentation]
    if any(len(ring) % 2 for ring in rings):
        raise ValueError("a polygon has an odd count of numbers")
    if len(rings) > 2 and all(len(ring) == 2 for ring in rings):
        rings = [np.concatenate(rings)]  # one polygon, as a list of points
    return [ring.reshape(-1, 2) for ring in rings if len(ring) >= 6]


def mask_size(segmentation: Item) -> tuple[int, int]:
    height, width = (round(side) for side in numbers_of(required(segmentation, "size"), "size", 2))
    check_size(height, width, None)
    return height, width


def number_array(values: object) -> np.ndarray:
    try:
        numbers = np.array(values, np.float64).ravel()
    except (TypeError, ValueError, OverflowError):
        numbers = np.array([np.nan])
    if not np.isfinite(numbers).all():
        raise ValueError(f"{values!r:.60} is not a list of finite numbers")
    return numbers


def numbers_of(values: object, name: str = "the size", count: int = 2) -> Iterator[float]:
    if not isinstance(values, list) or len(values) != count:
        raise ValueError(f"{name} must be a list of {count} numbers, not {values!r:.60}")
    for value in values:
        try:
            yield value if type(value) in (int, float) and math.isfinite(value) else parse_number(str(value))
        except ValueError as error:
            raise ValueError(f"in {name}, {error}") from None


def required(item: Item, key: str) -> Any:
    if item.get(key) is None:
        raise ValueError(f"it needs {key}, and has only {', '.join(name for name in item if name != key)}")
    return item[key]
