"""Resampling a raster that has holes.

It moves twice: by the nearest pixel, which says where the holes go, and bilinearly with a weight of 0 in each
hole. Dividing by the moved weights then leaves a mean of known pixels only.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import TraceError
from augkit.fields.scene import Measured
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import Type
from augkit.ops.dispatch import apply

LEAST_WEIGHT = 1e-3  # below it, rounding would show in the quotient


@primitive("weigh_known")
def weigh_known_p(x: Node) -> Type:
    """The values with 0 in their holes, and a last channel that is 1 outside those."""
    kind = x.type
    if not isinstance(kind.field, Measured) or kind.leading or kind.channels_first:
        raise TraceError(f"only a raster with holes has known pixels to weigh, not {kind}")
    return replace(kind, dtype="float32", shape=(*kind.size, kind.channels + 1), field=fields.Raster())


@weigh_known_p.computes
def _(node: Node, x: np.ndarray) -> np.ndarray:
    field = node.args[0].type.field
    assert isinstance(field, Measured)
    x = x if x.ndim == 3 else x[..., None]
    known = field.known(x)
    planes = [np.where(known, x[..., channel], 0) for channel in range(x.shape[-1])]
    return np.stack([plane.astype(np.float32) for plane in (*planes, known)], axis=-1)


@primitive("blend_known")
def blend_known_p(nearest: Node, weighed: Node) -> Type:
    if not isinstance(nearest.type.field, Measured) or weighed.type.shape[2:] != (nearest.type.channels + 1,):
        raise TraceError(f"{weighed.type} does not hold the weighed values of {nearest.type}")
    return nearest.type


@blend_known_p.computes
def _(node: Node, nearest: np.ndarray, weighed: np.ndarray) -> np.ndarray:
    field = node.type.field
    assert isinstance(field, Measured)
    x, weights = nearest if nearest.ndim == 3 else nearest[..., None], weighed[..., -1]
    blends, divisor = field.known(x) & (weights > LEAST_WEIGHT), np.maximum(weights, LEAST_WEIGHT)
    means = [weighed[..., channel] / divisor for channel in range(x.shape[-1])]
    means = means if node.type.dtype.startswith("float") else [np.rint(mean) for mean in means]
    planes = [np.where(blends, mean, x[..., channel]) for channel, mean in enumerate(means)]
    return np.stack(planes, axis=-1) if nearest.ndim == 3 else planes[0]


def resampled(value: Any, move: Callable[[Any], Any]) -> Any:
    return apply(blend_known_p, move(value), move(apply(weigh_known_p, value)))
