"""Histogram equalization, of a whole picture and of its tiles."""

import itertools
import math

import numpy as np

from augkit.plan import kernels
from augkit.plan.kernels import LEVELS
from augkit.reference.kernels.base import Picture, defines
from augkit.reference.portable import real, take

TOP = LEVELS - 1


def _levels(values: np.ndarray, peak: float) -> np.ndarray:
    return np.floor(np.nan_to_num(values) * TOP / peak + 0.5).clip(0, TOP).astype(np.int64)


@defines(kernels.EQUALIZE)
def equalize(picture: Picture, peak: float) -> np.ndarray:
    """Pillow's table for each channel."""
    tables = []
    for channel in np.moveaxis(_levels(picture.values, peak), -1, 0):
        counts = np.bincount(channel.ravel(), minlength=LEVELS)
        step, below = (channel.size - counts[channel.max()]) // TOP, np.cumsum(counts) - counts
        spread = np.minimum((step // 2 + below) // np.maximum(step, 1), TOP)
        tables.append(np.where(step > 0, spread, np.arange(LEVELS)))
    return real(np.stack(tables) * peak / TOP)


@defines(kernels.LOOKUP)
def lookup(picture: Picture, peak: float) -> np.ndarray:
    entries = _levels(picture.colors, peak) + LEVELS * np.arange(picture.color_count)
    return take(picture.operand.ravel(), entries, 0)


def _luma_levels(picture: Picture, weights: np.ndarray) -> np.ndarray:
    """In float32 and in this order, so that all backends put a pixel in the same bin."""
    colors = np.broadcast_to(picture.colors, (*picture.values.shape[:2], 3))
    first, second, third = np.moveaxis(colors.astype(np.float32) * weights.astype(np.float32), -1, 0)
    return _levels((first + second + third) * np.float32(TOP / picture.peak), TOP)


@defines(kernels.EQUALIZE_TILES)
def equalize_tiles(
    picture: Picture, rows: int, columns: int, clip_limit: float, weights: np.ndarray, **_: float
) -> np.ndarray:
    """OpenCV's table for each tile. Tiles that reach past the picture read its reflection."""
    levels = _luma_levels(picture, weights)
    height, width = math.ceil(levels.shape[0] / rows), math.ceil(levels.shape[1] / columns)
    levels = np.pad(
        levels, [(0, height * rows - levels.shape[0]), (0, width * columns - levels.shape[1])], "reflect"
    )
    tables, limit = (
        np.zeros((rows, columns, LEVELS)),
        max(math.floor(clip_limit * height * width / LEVELS), 1),
    )
    for row, column in np.ndindex(rows, columns):
        tile = levels[row * height :, column * width :][:height, :width]
        counts = np.minimum(np.bincount(tile.ravel(), minlength=LEVELS), limit)
        share, remainder = divmod(tile.size - counts.sum(), LEVELS)
        counts += share
        counts[:: LEVELS // max(remainder, 1)][:remainder] += 1
        tables[row, column] = np.floor(TOP * np.cumsum(counts) / tile.size + 0.5)
    return tables


@defines(kernels.CLAHE)
def clahe(picture: Picture, rows: int, columns: int, weights: np.ndarray, **_: float) -> np.ndarray:
    """Each colour moves by as much as the luma does in the four nearest tiles, weighed by their nearness."""
    levels = _luma_levels(picture, weights)
    height, width = levels.shape
    down = np.arange(height)[:, None] / math.ceil(height / rows) - 0.5
    across = np.arange(width) / math.ceil(width / columns) - 0.5
    mapped = np.zeros(levels.shape)
    for row, column in itertools.product(np.floor([down, down + 1]), np.floor([across, across + 1])):
        entries = picture.operand[
            row.clip(0, rows - 1).astype(int), column.clip(0, columns - 1).astype(int), levels
        ]
        mapped += entries * (1 - abs(row - down)) * (1 - abs(column - across))
    return picture.clip(picture.colors + (mapped - levels)[..., None] * picture.peak / TOP)
