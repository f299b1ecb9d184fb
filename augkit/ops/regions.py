"""Ops that find regions in a mask, or grow them."""

import math
from typing import Any

import numpy as np

from augkit.errors import TraceError
from augkit.graph.builtins.control import need_numbers, static_int
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import Type
from augkit.ops.arguments import Array, Number
from augkit.ops.arrays import checked_shape
from augkit.ops.dispatch import apply

BLOCK_TRIES = 10


@primitive("connected_regions")
def connected_regions_p(mask: Node) -> Type:
    if len(mask.type.shape) != 2 or mask.type.dtype == "object":
        raise TraceError(f"regions are found in height × width numbers, not in {mask.type}")
    return Type("int32", mask.type.shape)


@connected_regions_p.computes
def _(node: Node, mask: np.ndarray) -> np.ndarray:
    """By runs of one value, which are far fewer than pixels."""
    width, pixels = mask.shape[1], mask.ravel()
    is_first = np.append(True, pixels[1:] != pixels[:-1])
    is_first[::width] = True
    starts = np.flatnonzero(is_first)
    lengths, values = np.diff(starts, append=pixels.size), pixels[starts]
    roots = _roots(len(starts), *_touching(starts, lengths, values, width))
    numbers = np.cumsum((roots == np.arange(len(roots))) & (values != 0), dtype=np.int32)
    return np.repeat(numbers[roots] * (values != 0), lengths).reshape(mask.shape)


def _touching(
    starts: np.ndarray, lengths: np.ndarray, values: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of runs of one value that touch, corners included, in one row and the row above."""
    runs = np.flatnonzero((values != 0) & (starts >= width))
    above = starts[runs] - width
    row = above - above % width
    ends = np.maximum(above - 1, row), np.minimum(above + lengths[runs], row + width - 1)
    first, last = (np.searchsorted(starts, end, "right") - 1 for end in ends)
    counts = last - first + 1
    lower = np.repeat(runs, counts)
    upper = np.repeat(last + 1 - np.cumsum(counts), counts) + np.arange(len(lower))
    alike = values[lower] == values[upper]
    return lower[alike], upper[alike]


def _roots(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each of `count` things, the earliest that a chain of these pairs ties it to."""
    roots = np.arange(count)
    while not np.array_equal(one := roots[first], other := roots[second]):
        np.minimum.at(roots, np.maximum(one, other), np.minimum(one, other))
        while not np.array_equal(roots, further := roots[roots]):
            roots = further
    return roots


def connected_regions(mask: Array) -> Any:
    """Number the regions of one value from 1, in reading order, as int32. Pixels that are 0 stay 0.

    Pixels that meet at a corner are connected.
    """
    return apply(connected_regions_p, mask)


@primitive("block_mask")
def block_mask_p(draws: Node, rows: Node, columns: Node, count: Node, least: Node, aspect: Node) -> Type:
    need_numbers(rows, columns, count, least, aspect)
    if draws.type.shape[1:] != (4,):
        raise TraceError(f"a block mask takes four draws for each try, not {draws.type}")
    return Type("bool", (static_int(rows), static_int(columns)))


@block_mask_p.computes
def _(
    node: Node, draws: np.ndarray, rows: int, columns: int, count: int, least: float, aspect: float
) -> np.ndarray:
    mask, misses = np.zeros(checked_shape((rows, columns)), bool), 0
    for area_draw, aspect_draw, down, across in draws:
        if count <= 0 or misses == BLOCK_TRIES:
            break
        area, ratio = least + (count - least) * area_draw, aspect ** (1 - 2 * aspect_draw)
        height, width = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        misses += 1
        if height < rows and width < columns:
            top, left = int(down * (rows - height + 1)), int(across * (columns - width + 1))
            block = mask[top : top + height, left : left + width]
            if 0 < (new := block.size - int(np.count_nonzero(block))) <= count:
                block[...], count, misses = True, count - new, 0
    return mask


def block_mask(
    draws: Array, *, size: tuple[Number, Number], count: Number, least: Number, aspect: Number
) -> Any:
    """Booleans of `size`: a union of blocks that holds up to `count` cells, as BEiT and DINOv2 grow it.

    Each row of `draws` is a try, with four uniform numbers. A block's area is from `least` to what is still
    wanted, and its aspect from `aspect` to its inverse. It ends after ten tries in a row that add nothing.
    """
    return apply(block_mask_p, draws, *size, count, least, aspect)


@primitive("region_pixels")
def region_pixels_p(regions: Node, draws: Node) -> Type:
    if regions.type.dtype != "int32" or len(regions.type.shape) != 2 or len(draws.type.shape) != 2:
        raise TraceError(f"expected numbered regions and rows of draws, not {regions.type} and {draws.type}")
    return Type("int64", (*draws.type.shape, 3))


@region_pixels_p.computes
def _(node: Node, regions: np.ndarray, draws: np.ndarray) -> np.ndarray:
    pixels = np.flatnonzero(regions > 0)
    numbers = regions.ravel()[pixels]
    areas = np.bincount(numbers)[1:, None]
    ranks = np.cumsum(areas, axis=0) - areas + (draws * areas).astype(np.int64)
    rows, columns = np.divmod(pixels[np.argsort(numbers, kind="stable")[ranks]], regions.shape[1])
    return np.stack([rows, columns, np.broadcast_to(areas, rows.shape)], axis=-1)


def region_pixels(regions: Array, *, draws: Array) -> Any:
    """For each of regions × K uniform `draws`, a pixel of that region: row, column, and region's area."""
    return apply(region_pixels_p, regions, draws)


@primitive("fill_rectangles")
def fill_rectangles_p(corners: Node, height: Node, width: Node) -> Type:
    need_numbers(height, width)
    if corners.type.shape[1:] != (4,):
        raise TraceError(f"rectangles are N×4 numbers, not {corners.type}")
    return Type("bool", (None, None))


@fill_rectangles_p.computes
def _(node: Node, corners: np.ndarray, height: int, width: int) -> np.ndarray:
    filled = np.zeros(checked_shape((height, width)), bool)
    for left, top, right, bottom in np.maximum(corners, 0).astype(np.int64).tolist():
        filled[top:bottom, left:right] = True
    return filled


def fill_rectangles(corners: Array, *, size: tuple[Number, Number]) -> Any:
    """Booleans of `size`, true in each of N × (left, top, right, bottom), which are rounded down."""
    return apply(fill_rectangles_p, corners, *size)
