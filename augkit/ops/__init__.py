"""Deterministic primitives, on one value or a whole sample. Their arguments may be traced.

In a pipeline they add to its graph. Outside one, they run at once on arrays.
"""

from augkit.ops.arrays import arange, cast, concatenate, declare, mean, reshape, stack
from augkit.ops.geometry import crop, displace, flip, pad, paste, resize, transform_of, transpose, warp
from augkit.ops.numbers import (
    atan2,
    ceil,
    clip,
    cos,
    exp,
    floor,
    log,
    maximum,
    minimum,
    require,
    round,
    sin,
    sqrt,
    where,
)
from augkit.ops.objects import fit_boxes, take_objects
from augkit.ops.samples import fields, map_images, size

__all__ = [
    "arange",
    "atan2",
    "cast",
    "ceil",
    "clip",
    "concatenate",
    "cos",
    "crop",
    "declare",
    "displace",
    "exp",
    "fields",
    "fit_boxes",
    "flip",
    "floor",
    "log",
    "map_images",
    "maximum",
    "mean",
    "minimum",
    "pad",
    "paste",
    "require",
    "reshape",
    "resize",
    "round",
    "sin",
    "size",
    "sqrt",
    "stack",
    "take_objects",
    "transform_of",
    "transpose",
    "warp",
    "where",
]
