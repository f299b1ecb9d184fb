"""Fill all polygons of an image in one compiled call, with the pixels that pycocotools gives.

COCO's rule rounds the vertices to a grid five times as fine as the pixels, and walks each edge on it in
single steps. Wherever the walk crosses the middle of a column, the pixels from there down change sides.
"""

import math
from itertools import chain

import numpy as np
from numba import int64

from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, address_of, pointer, set_bytes
from augkit.sources.run_lengths import REACH

_FINE = 5


def fill_polygons(segmentations: list[object], masks: np.ndarray) -> list[int]:
    """Set the pixels of zeroed uint8 masks. Returns the places of all that is not plainly a list of rings."""
    rings: list[list[float]] = []
    table: list[int] = []
    others: list[int] = []
    for place, given in enumerate(segmentations):
        if type(given) is list and given and all(map(_is_ring, given)):
            rings += given
            for ring in given:
                table += place, len(ring) // 2
        else:
            others.append(place)
    try:
        numbers = np.fromiter(chain.from_iterable(rings), np.float64)
    except (TypeError, ValueError, OverflowError):
        return list(range(len(segmentations)))
    height, width = masks.shape[1:]
    rows, spare = np.array(table, np.int64), np.empty((height + 1) * width, np.uint8)
    addresses = map(address_of, (numbers, rows, masks, spare))
    if _fill.call(*addresses, len(numbers), len(rings), height, width):
        return others
    return list(range(len(segmentations)))


def _is_ring(ring: object) -> bool:
    return type(ring) is list and len(ring) >= 6 and len(ring) % 2 == 0


@helper
def _snapped(coordinate: float) -> int:
    return int(_FINE * coordinate + 0.5)


@helper
def _span(points: Pointer, count: int, axis: int, size: int) -> tuple[int, int]:
    """Columns or rows that hold all of a ring's crossings."""
    low = high = points[axis]
    for i in range(count):
        low, high = min(low, points[2 * i + axis]), max(high, points[2 * i + axis])
    return min(max(int(low) - 2, 0), size), min(max(int(high) + 3, 0), size)


@helper
def _mark_crossings(start: Pointer, end: Pointer, marks: Pointer, height: int, width: int) -> None:
    x0, y0, x1, y1 = _snapped(start[0]), _snapped(start[1]), _snapped(end[0]), _snapped(end[1])
    is_flat = abs(x1 - x0) >= abs(y1 - y0)
    if x0 == x1:
        return
    if (x0 > x1) if is_flat else (y0 > y1):
        x0, y0, x1, y1 = x1, y1, x0, y0
    steps = x1 - x0 if is_flat else y1 - y0
    slope, last_x, last_y = (y1 - y0 if is_flat else x1 - x0) / steps, 0, 0
    for step in range(steps + 1):
        x = x0 + step if is_flat else int(x0 + slope * step + 0.5)
        y = int(y0 + slope * step + 0.5) if is_flat else y0 + step
        before = min(x, last_x)
        if step and x != last_x and 0 <= before < _FINE * width and before % _FINE == _FINE // 2:
            row = math.ceil((min(y, last_y) + 0.5) / _FINE - 0.5)
            marks[min(max(row, 0), height) * width + before // _FINE] ^= 1
        last_x, last_y = x, y


@compiled(int64(int64, int64, int64, int64, int64, int64, int64, int64))
def _fill(
    numbers: Address,
    table: Address,
    masks: Address,
    spare: Address,
    total: int,
    rings: int,
    height: int,
    width: int,
) -> int:
    """`table` has an object and a count of points for each ring. Returns 0, at once, if a number is amiss."""
    for i in range(total):
        if not abs(pointer(numbers, np.float64)[i]) <= REACH * max(height, width):
            return 0
    for ring in range(rings):
        place, count = pointer(table, np.int64)[2 * ring], pointer(table, np.int64)[2 * ring + 1]
        left, right = _span(pointer(numbers, np.float64), count, 0, width)
        top, bottom = _span(pointer(numbers, np.float64), count, 1, height)
        for y in range(top, bottom):
            set_bytes(spare + y * width + left, 0, right - left)
        for i in range(count):
            start, end = (
                pointer(numbers + 16 * i, np.float64),
                pointer(numbers + 16 * ((i + 1) % count), np.float64),
            )
            _mark_crossings(start, end, pointer(spare, np.uint8), height, width)
        for y in range(top, bottom):
            inside, below = (
                pointer(spare + y * width + left, np.uint8),
                pointer(spare + (y + 1) * width + left, np.uint8),
            )
            mask = pointer(masks + (place * height + y) * width + left, np.uint8)
            for x in range(right - left):
                mask[x] |= inside[x]
                below[x] ^= inside[x]
        numbers += 16 * count
    return 1
