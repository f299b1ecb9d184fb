"""Fill the masks of an image or a batch in one compiled call, with the pixels of pycocotools.

COCO's rule rounds a ring's vertices to a grid five times as fine as the pixels, and walks each edge on it in
single steps. Wherever the walk crosses the middle of a column, the pixels from there down change sides.
"""

import math
from array import array
from collections.abc import Sequence

import numpy as np
from numba import int64

from augkit.backends.pool import Pool
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, Record, address_of, pointer, records, set_bytes
from augkit.sources.coco.segmentations import PackedSegmentations
from augkit.sources.run_lengths import REACH

_FINE = 5
_BYTE = np.dtype(np.uint8)
# `rows` is the address of its objects' rows, and `masks` that of their pixels.
_IMAGE = np.dtype([(name, "i8") for name in ("rows", "count", "height", "width", "masks")])
_PACKED = ("numbers", "ring_starts", "first_rings", "runs", "first_runs")
_image_at, _tables_at = records(_IMAGE), records(np.dtype([(name, "i8") for name in (*_PACKED, "rows")]))


def filled_masks(
    packed: PackedSegmentations, rows: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, list[int]]:
    """The masks of those objects, and the places of any that are left blank for Python to read."""
    height, width = size
    masks, spare = np.empty((len(rows), height, width), _BYTE), np.empty((height + 1) * width, _BYTE)
    images = array("q", (address_of(rows), len(rows), height, width, address_of(masks)))
    return masks, list(_fill_images(packed, images, len(rows), address_of(spare))[1::2])


def filled_batch(
    packed: PackedSegmentations,
    rows: np.ndarray,
    spans: list[slice],
    heights: list[int],
    widths: list[int],
    pool: Pool,
) -> tuple[list[np.ndarray], set[int]]:
    """The masks of each span of `rows`, and the places of the images in which any is left blank.

    They lie in the pool's memory, since the system would give and take its own under the GIL.
    """
    spare, size, objects = (max(heights) + 1) * max(widths), 0, 0
    for span, height, width in zip(spans, heights, widths, strict=True):
        size += (span.stop - span.start) * height * width
        objects += span.stop - span.start
    room = 1 << (spare + size).bit_length()  # sizes must repeat to be used again
    memory, address = pool.take((room,), _BYTE)
    masks, images, start, rows_at = [], array("q"), spare, address_of(rows)
    for span, height, width in zip(spans, heights, widths, strict=True):
        count = span.stop - span.start
        masks.append(np.ndarray((count, height, width), _BYTE, memory, start))
        images.extend((rows_at + 8 * span.start, count, height, width, address + start))
        start += count * height * width
    return masks, set(_fill_images(packed, images, objects, address)[::2])


def _fill_images(
    packed: PackedSegmentations, images: "array[int]", objects: int, spare: Address
) -> Sequence[int]:
    """`images` is a table of `_IMAGE`. Returns an image and a place for each mask that is left blank."""
    left_blank = array("q", bytes(16 * objects))
    tables = _tables_of(packed, 0)
    addresses = [table.buffer_info()[0] for table in (tables, images, left_blank)]
    count = _fill.call(*addresses, 8 * len(images) // _IMAGE.itemsize, spare)
    return left_blank[: 2 * count]


def filler(packed: PackedSegmentations, rows: np.ndarray) -> tuple[Address, "array[int]"]:
    """As `FlatSamples.filler`, for the objects in the order of `rows`."""
    return _fill_image.address, _tables_of(packed, address_of(rows))


def _tables_of(packed: PackedSegmentations, rows: Address) -> "array[int]":
    return array("q", [*(getattr(packed, name).buffer_info()[0] for name in _PACKED), rows])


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


@helper
def _fill_rings(
    numbers: Address, starts: Pointer, count: int, mask: Address, spare: Address, height: int, width: int
) -> bool:
    """False, at once, if there are none or a number is amiss."""
    for i in range(starts[0], starts[count]):
        if not abs(pointer(numbers, np.float64)[i]) <= REACH * max(height, width):
            return False
    for ring in range(count):
        points = (starts[ring + 1] - starts[ring]) // 2
        _fill_ring(numbers + 8 * starts[ring], points, mask, spare, height, width)
    return count > 0


@helper
def _fill_runs(runs: Pointer, count: int, mask: Pointer, height: int, width: int) -> bool:
    """False, at once, unless they state the image's size and cover it exactly."""
    total = 0
    for i in range(2, count):
        total += runs[i]
    if not count or runs[0] != height or runs[1] != width or total != height * width:
        return False
    start = 0
    for i in range(2, count - 1, 2):
        start += runs[i]
        x, y = divmod(start, height)
        for _ in range(runs[i + 1]):
            mask[y * width + x] = 1
            x, y = (x, y + 1) if y + 1 < height else (x + 1, 0)
        start += runs[i + 1]
    return True


@helper
def _fill_mask(tables: Record, row: int, mask: Address, spare: Address, height: int, width: int) -> bool:
    """False if it is left blank. It clears the mask too, which NumPy would do under the GIL."""
    set_bytes(mask, 0, height * width)
    first, stop = pointer(tables.first_rings, np.int64)[row], pointer(tables.first_rings, np.int64)[row + 1]
    starts = pointer(tables.ring_starts + 8 * first, np.int64)
    if _fill_rings(tables.numbers, starts, stop - first, mask, spare, height, width):
        return True
    first, stop = pointer(tables.first_runs, np.int64)[row], pointer(tables.first_runs, np.int64)[row + 1]
    runs = pointer(tables.runs + 4 * first, np.uint32)
    return _fill_runs(runs, stop - first, pointer(mask, np.uint8), height, width)


@compiled(int64(int64, int64, int64, int64, int64))
def _fill(tables_at: Address, images: Address, left_blank: Address, count: int, spare: Address) -> int:
    """Returns how many are left blank."""
    tables, blanks, blank_count = _tables_at(tables_at, 0), pointer(left_blank, np.int64), 0
    for index in range(count):
        image = _image_at(images, index)
        for place in range(image.count):
            row, mask = pointer(image.rows, np.int64)[place], image.masks + place * image.height * image.width
            if not _fill_mask(tables, row, mask, spare, image.height, image.width):
                blanks[2 * blank_count], blanks[2 * blank_count + 1] = index, place
                blank_count += 1
    return blank_count


@compiled(int64(int64, int64, int64, int64, int64, int64, int64), both_ways=True)
def _fill_image(
    tables_at: Address, first: int, count: int, height: int, width: int, masks: Address, spare: Address
) -> int:
    tables = _tables_at(tables_at, 0)
    for place in range(count):
        row = pointer(tables.rows, np.int64)[first + place]
        if not _fill_mask(tables, row, masks + place * height * width, spare, height, width):
            return 0
    return 1
