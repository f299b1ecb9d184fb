"""Ops that measure masks, and make them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import DataError, TraceError
from augkit.fields.boxes import tight_corners
from augkit.graph.builtins.arrays import declare_p
from augkit.graph.builtins.control import need_numbers
from augkit.graph.lowering import Lowerer
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import FLOAT, Type
from augkit.ops.arguments import Array, Number
from augkit.ops.dispatch import apply
from augkit.ops.samples import size

_COUNT = partial(np.unique, return_counts=True)


def _need(x: Node, kind: type[fields.Field]) -> None:
    if not isinstance(x.type.field, kind):
        raise TraceError(f"expected {kind.__name__}, but got {x.type}; say what it is with ak.ops.declare")


@primitive("mask_corners")
def mask_corners_p(masks: Node) -> Type:
    _need(masks, fields.Masks)
    return Type("float64", (masks.type.shape[0], 4))


@mask_corners_p.computes
def _(node: Node, masks: np.ndarray) -> np.ndarray:
    return tight_corners(masks)


@mask_corners_p.lowers
def _(program: Lowerer, node: Node) -> int:
    from augkit.engine.host.bounds import tight_bounds  # numba is slow to import

    return program.python(node, lambda call: call.compute(lambda _, masks: tight_bounds(masks)))


def mask_corners(masks: Array) -> Any:
    """The tight box of each mask, as `box_corners` gives boxes. An empty mask's is all 0."""
    return apply(mask_corners_p, masks)


@primitive("rasterize")
def rasterize_p(polygons: Node, height: Node, width: Node) -> Type:
    _need(polygons, fields.Polygons)
    need_numbers(height, width)
    return Type("uint8", (polygons.type.shape[0], None, None))


@rasterize_p.computes
def _(node: Node, polygons: np.ndarray, height: int, width: int) -> np.ndarray:
    masks = np.zeros((len(polygons), height, width), np.uint8)
    for mask, rings in zip(masks, polygons, strict=True):
        for ring in rings:
            _fill_ring(mask, np.asarray(ring, np.float64).reshape(-1, 2))
    return masks


def _fill_ring(mask: np.ndarray, ring: np.ndarray) -> None:
    """A pixel is inside if an odd number of edges cross its row at or before its centre."""
    if len(ring) < 3:
        return
    limits = mask.shape[::-1]
    (left, top), (right, bottom) = np.clip(np.ceil([ring.min(0) - 0.5, ring.max(0) - 0.5]), 0, limits).astype(
        int
    )
    (x0, y0), (x1, y1), centres = ring.T, np.roll(ring, 1, axis=0).T, np.arange(top, bottom)[:, None] + 0.5
    row, edge = np.nonzero((y0 <= centres) != (y1 <= centres))
    x = x0[edge] + (centres[row, 0] - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    crossings = np.zeros((bottom - top, right - left + 1), np.uint8)
    np.bitwise_xor.at(crossings, (row, np.clip(np.ceil(x - 0.5), left, right).astype(int) - left), 1)
    mask[top:bottom, left:right] |= np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1]


def rasterize(polygons: Array, *, frame: Any = None) -> Any:
    """One uint8 mask per object: 1 at each pixel whose centre is in one of its rings.

    `frame` is the image that the polygons lie on. With it, the masks' size is as static as the image's.
    """
    frame = polygons if frame is None else frame
    height, width = size(frame)
    static = [side if isinstance(side, int) else None for side in (height, width)]
    field = fields.Masks(shape=(None, *static))
    return apply(declare_p, apply(rasterize_p, polygons, height, width), polygons, field=field)


@primitive("class_share")
def class_share_p(
    mask: Node, top: Node, left: Node, height: Node, width: Node, *, ignore: int | None
) -> Type:
    _need(mask, fields.Mask)
    need_numbers(top, left, height, width)
    if mask.type.channels != 1:
        raise TraceError(f"classes can be counted only in a mask with one channel, not {mask.type}")
    return FLOAT


@class_share_p.computes
def _largest_share(
    node: Node,
    mask: np.ndarray,
    top: int,
    left: int,
    height: int,
    width: int,
    *,
    ignore: int | None,
    count: Callable[..., Any] = _COUNT,
) -> float:
    top, left, bottom, right = int(top), int(left), int(top + height), int(left + width)
    if not (0 <= top < bottom <= mask.shape[0] and 0 <= left < right <= mask.shape[1]):
        raise DataError(f"rows {top} to {bottom} and columns {left} to {right} are no window of the mask")
    classes, counts = count(mask[top:bottom, left:right])
    counts = counts if ignore is None else counts[classes != ignore]
    return float(counts.max() / counts.sum()) if counts.any() else 1.0


@class_share_p.lowers
def _(program: Lowerer, node: Node) -> int:
    from augkit.engine.host.counting import count_classes  # numba is slow to import

    return program.python(node, lambda call: call.compute(partial(_largest_share, count=count_classes)))


def class_share(
    mask: Array, *, top: Number, left: Number, size: Sequence[Number], ignore: int | None = None
) -> Any:
    """The share of the most frequent value in a `(height, width)` window of a mask.

    Pixels that hold `ignore` do not count. If there are no others, the share is 1.
    """
    return apply(class_share_p, mask, top, left, *size, ignore=ignore)
