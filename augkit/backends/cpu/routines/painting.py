"""Discs and polygons, filled one row at a time."""

import math
from functools import cache

import numpy as np

from augkit.backends.cpu.task import specialised
from augkit.native.jit import Compiled, helper
from augkit.native.memory import Pointer, address_of, pointer
from augkit.native.scalars import floor_index, greater, lesser


@helper
def _cross_disc(disc: Pointer, y: float, crossings: Pointer) -> int:
    square = disc[2] ** 2 - (y - disc[1]) ** 2
    if not square >= 0:
        return 0
    crossings[0], crossings[1] = disc[0] - math.sqrt(square), disc[0] + math.sqrt(square)
    return 2


@helper
def _cross_polygon(points: Pointer, corners: int, y: float, crossings: Pointer) -> int:
    """Where the outline meets this height, from left to right."""
    count, x0, y0 = 0, points[2 * corners - 2], points[2 * corners - 1]
    for corner in range(corners):
        x1, y1 = points[2 * corner], points[2 * corner + 1]
        if (y0 <= y) != (y1 <= y):
            x, place = x0 + (y - y0) * (x1 - x0) / (y1 - y0), count
            while place > 0 and crossings[place - 1] > x:
                crossings[place] = crossings[place - 1]
                place -= 1
            crossings[place] = x
            count += 1
        x0, y0 = x1, y1
    return count


@helper
def _rows(shape: Pointer, corners: int, height: int) -> tuple[int, int]:
    top, bottom = (shape[1], shape[1]) if corners else (shape[1] - shape[2], shape[1] + shape[2])
    for corner in range(corners):
        top, bottom = min(top, shape[2 * corner + 1]), max(bottom, shape[2 * corner + 1])
    return greater(floor_index(top), 0), lesser(floor_index(bottom) + 1, height)


@cache
def _painter(in_bytes: bool) -> Compiled:
    dtype, peak, rounding = (np.uint8, 255.0, 0.5) if in_bytes else (np.float32, 1.0, 0.0)

    def paint(
        layer: int, height: int, width: int, depth: int, table: int, count: int, corners: int, scratch: int
    ) -> None:
        crossings, geometry = pointer(scratch, np.float64), 2 * corners if corners else 3
        for index in range(count):
            shape = pointer(table + 8 * index * (geometry + 1 + depth), np.float64)
            top, bottom = _rows(shape, corners, height)
            keep = np.float32(1 - shape[geometry])
            for y in range(top, bottom):
                if corners:
                    found = _cross_polygon(shape, corners, y + 0.5, crossings)
                else:
                    found = _cross_disc(shape, y + 0.5, crossings)
                for k in range(0, found - 1, 2):
                    start = greater(floor_index(crossings[k] + 0.5), 0)
                    stop = lesser(floor_index(crossings[k + 1] + 0.5), width)
                    for channel in range(depth):
                        added = np.float32(shape[geometry + 1 + channel] * shape[geometry] * peak + rounding)
                        first = (y * width + start) * depth + channel
                        row = pointer(layer + first * (1 if in_bytes else 4), dtype)
                        if depth == 1:  # a loop that LLVM makes vectors of
                            for x in range(stop - start):
                                row[x] = np.float32(row[x]) * keep + added
                        else:
                            for x in range(stop - start):
                                row[x * depth] = np.float32(row[x * depth]) * keep + added

    return specialised(paint, in_bytes)


def paint(layer: np.ndarray, table: np.ndarray, corners: int) -> None:
    """A row of `table` is a disc's x, y and radius or a polygon's corners, an opacity, and the values."""
    scratch = np.empty(corners + 2)
    _painter(layer.dtype == np.uint8).call(
        address_of(layer), *layer.shape, address_of(table), len(table), corners, address_of(scratch)
    )
