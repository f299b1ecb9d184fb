"""COCO's run-length masks, and polygons through them.

Runs go down each column from the left, and alternate between background and object. Every ValueError's text
is for the user.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

_FIRST_CHARACTER, _BITS, _PAYLOAD, _SIGN, _MORE = 48, 5, 0x1F, 0x10, 0x20
_MOST_CHARACTERS = 12  # of one number, so that it fits 64 bits
REACH = 8  # how many image sizes a vertex may lie outside; the rasterizer's memory grows with the outline


class Stretch(NamedTuple):
    """An object's consecutive pixels in one column. `bottom` is the row after them."""

    x: int
    top: int
    bottom: int


def polygon_runs(rings: Sequence[np.ndarray], height: int, width: int) -> np.ndarray:
    """The union of M×2 rings, by COCO's own rule, which needs the coordinates as doubles."""
    from pycocotools import mask as coco_mask

    if not rings:
        return np.array([height * width])
    if max(np.abs(ring).max() for ring in rings) > REACH * max(height, width):
        raise ValueError("a polygon reaches far outside its image")
    parts = coco_mask.frPyObjects([ring.ravel().tolist() for ring in rings], height, width)
    return read_runs(coco_mask.merge(parts)["counts"], height, width)


def read_runs(counts: object, height: int, width: int) -> np.ndarray:
    """The runs of a list or of a compressed string. They must cover the image exactly."""
    if isinstance(counts, str):
        counts = counts.encode()
    runs = _decompress(counts) if isinstance(counts, bytes) else _whole_numbers(counts)
    if runs.min(initial=0) < 0 or runs.sum(dtype=np.float64) != height * width:
        raise ValueError(f"the mask's runs cover {runs.sum()} pixels, not {height}×{width}")
    return runs


def paint(runs: np.ndarray, mask: np.ndarray) -> None:
    """Set the object's pixels to 1 in a zeroed H×W mask, touching only the columns that it spans."""
    height = len(mask)
    if len(runs) < 2:
        return
    runs = runs.copy()
    left, runs[0] = divmod(runs[0], height)
    if len(runs) % 2:
        runs[-1] %= height
    strip = np.repeat((np.arange(len(runs)) & 1).astype(np.uint8), runs).reshape(-1, height)
    mask[:, left : left + len(strip)] = strip.T


def outlines(runs: np.ndarray, height: int) -> list[np.ndarray]:
    """M×2 rings along the pixels' edges that cover exactly the mask.

    Rings cannot have holes, so the mask is cut into pieces that each have one stretch in a column.
    """
    pieces: list[list[Stretch]] = []
    growing: list[list[Stretch]] = []
    for x, stretches in groupby(_stretches(runs, height), key=lambda stretch: stretch.x):
        before = deque(piece for piece in growing if piece[-1].x == x - 1)
        growing = []
        for stretch in stretches:
            while before and before[0][-1].bottom <= stretch.top:
                before.popleft()
            if before and before[0][-1].top < stretch.bottom:
                piece = before.popleft()
            else:
                pieces.append(piece := [])
            piece.append(stretch)
            growing.append(piece)
    return [_ring(piece) for piece in pieces]


def _stretches(runs: np.ndarray, height: int) -> Iterator[Stretch]:
    ends = runs.cumsum().tolist()
    for start, end in zip(ends[::2], ends[1::2], strict=False):
        while start < end:
            x, top = divmod(start, height)
            bottom = min(height, top + end - start)
            yield Stretch(x, top, bottom)
            start += bottom - top


def _ring(piece: list[Stretch]) -> np.ndarray:
    """Along the tops and back along the bottoms, with a vertex only where the outline turns."""
    tops = [(x, stretch.top) for stretch in piece for x in (stretch.x, stretch.x + 1)]
    bottoms = [(x, stretch.bottom) for stretch in piece for x in (stretch.x, stretch.x + 1)]
    ring = np.array(tops + bottoms[::-1], np.float32)
    y = ring[:, 1]
    return ring[(y != np.roll(y, 1)) | (y != np.roll(y, -1))]


def _whole_numbers(counts: object) -> np.ndarray:
    runs = np.asarray(counts)
    if runs.ndim != 1 or runs.dtype.kind not in "iuf" or not np.isfinite(runs).all() or (runs % 1).any():
        raise ValueError("a mask's counts must be a string or a list of whole numbers")
    return runs.astype(np.int64)


def _decompress(text: bytes) -> np.ndarray:
    """Each number is signed, in groups of five bits with the lowest first."""
    codes = np.frombuffer(text, np.uint8).astype(np.int64) - _FIRST_CHARACTER
    last = np.flatnonzero(codes & _MORE == 0)
    lengths = np.diff(last, prepend=-1)
    if not len(last) or last[-1] != len(codes) - 1 or (codes >> 6).any() or lengths.max() > _MOST_CHARACTERS:
        raise ValueError("a mask's counts are not a compressed run-length string")
    first = last - lengths + 1
    places = np.arange(len(codes)) - np.repeat(first, lengths)
    runs = np.add.reduceat((codes & _PAYLOAD) << (_BITS * places), first)
    runs -= np.where(codes[last] & _SIGN, 1 << (_BITS * lengths), 0)
    # From the fourth on, a number is the difference from the run two places before it.
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs
