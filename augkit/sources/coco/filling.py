"""Fill all polygons of an image in one compiled call, with the pixels that pycocotools gives.

COCO's rule rounds the vertices to a grid five times as fine as the pixels, and walks each edge on it in
single steps. Wherever the walk crosses the middle of a column, the pixels from there down change sides.
"""

import math

import numpy as np
from numba import int64

from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, address_of, pointer, set_bytes
from augkit.sources.coco.polygons import PackedPolygons
from augkit.sources.run_lengths import REACH

_FINE = 5


def filled_masks(
    polygons: PackedPolygons, rows: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, list[int]]:
    """The masks of those objects, and the places of any that are left blank for lack of plain rings."""
    height, width = size
    masks, spare = np.empty((len(rows), height, width), np.uint8), np.empty((height + 1) * width, np.uint8)
    tables = (
        table.buffer_info()[0] for table in (polygons.numbers, polygons.ring_starts, polygons.object_starts)
    )
    left_blank = np.empty_like(rows)
    count = _fill.call(*tables, *map(address_of, (rows, masks, spare, left_blank)), len(rows), height, width)
    return masks, left_blank[:count].tolist()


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


@helper
def _fill_ring(
    numbers: Address, count: int, mask_at: Address, spare: Address, height: int, width: int
) -> None:
    left, right = _span(pointer(numbers, np.float64), count, 0, width)
    top, bottom = _span(pointer(numbers, np.float64), count, 1, height)
    for y in range(top, bottom):
        set_bytes(spare + y * width + left, 0, right - left)
    for i in range(count):
        start, end = numbers + 16 * i, numbers + 16 * ((i + 1) % count)
        _mark_crossings(
            pointer(start, np.float64), pointer(end, np.float64), pointer(spare, np.uint8), height, width
        )
    for y in range(top, bottom):
        inside = pointer(spare + y * width + left, np.uint8)
        below = pointer(spare + (y + 1) * width + left, np.uint8)
        mask = pointer(mask_at + y * width + left, np.uint8)
        for x in range(right - left):
            mask[x] |= inside[x]
            below[x] ^= inside[x]


@compiled(int64(*[int64] * 10))
def _fill(
    numbers: Address,
    ring_starts: Address,
    object_starts: Address,
    rows: Address,
    masks: Address,
    spare: Address,
    left_blank: Address,
    count: int,
    height: int,
    width: int,
) -> int:
    """It clears the masks too, which NumPy would do under the GIL. Returns how many are left blank."""
    starts, blank_count = pointer(ring_starts, np.int64), 0
    for place in range(count):
        row, mask = pointer(rows, np.int64)[place], masks + place * height * width
        first, stop = pointer(object_starts, np.int64)[row], pointer(object_starts, np.int64)[row + 1]
        set_bytes(mask, 0, height * width)
        is_plain = first < stop
        for i in range(starts[first], starts[stop]):
            is_plain &= abs(pointer(numbers, np.float64)[i]) <= REACH * max(height, width)
        if not is_plain:
            pointer(left_blank, np.int64)[blank_count] = place
            blank_count += 1
            continue
        for ring in range(first, stop):
            _fill_ring(
                numbers + 8 * starts[ring], (starts[ring + 1] - starts[ring]) // 2, mask, spare, height, width
            )
    return blank_count
