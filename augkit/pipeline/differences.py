"""How a sample from graph mode differs from its twin from eager mode, beyond what rounding explains.

Fusion drops rounding and repeated blur, so pixels are compared as the means of blocks.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from augkit.fields import Boxes, Count, Masks
from augkit.graph.types import PEAKS, Type

BLOCK = 8  # pixels a side
MEAN_TOLERANCE, BLOCK_TOLERANCE = 0.015, 0.3  # shares of white: on average, and in the worst block
MASK_TOLERANCE = 0.02  # the share of a mask's pixels that may differ away from its edges
POINT_TOLERANCE, NORMALIZED_TOLERANCE = 0.1, 1e-3
FITTED_TOLERANCE = 0.1  # of the frame, for boxes that come with masks
NUMBER_TOLERANCE = 0.01  # of other floats, which may have been measured on pixels
REMEDY = (
    "Graph mode runs a step's Python once, while tracing. Look for state on a class or in a C object, "
    "a clock, or a library that is handed a traced value"
)


def row_difference(
    traced: Mapping[Any, Any], eager: Mapping[Any, Any], types: Mapping[Any, Type]
) -> str | None:
    if traced.keys() != eager.keys():
        return f"the fields are {list(traced)} in graph mode and {list(eager)} in eager mode"
    masks = next((key for key, kind in types.items() if isinstance(kind.field, Masks)), None)
    # Boxes are fitted to masks, whose thin tips and slivers come and go with each resampling.
    sliver = masks is not None and abs(len(traced[masks]) - len(eager[masks])) == 1
    for key, kind in types.items():
        if sliver and (kind.is_per_object or isinstance(kind.field, Count)):
            continue
        ours, theirs = np.asarray(traced[key]), np.asarray(eager[key])
        fitted = 0.0
        if masks is not None and isinstance(kind.field, Boxes):
            fitted = FITTED_TOLERANCE * (1 if kind.field.normalized else max(traced[masks].shape[1:]))
        if ours.shape != theirs.shape:
            return f"field {key!r} has the shape {ours.shape} in graph mode and {theirs.shape} in eager mode"
        if ours.size and (problem := _value_difference(ours, theirs, kind, fitted)):
            return f"field {key!r}: {problem}"
    return None


def _value_difference(ours: np.ndarray, theirs: np.ndarray, kind: Type, least_slack: float) -> str | None:
    if kind.is_continuous:
        return _pixel_difference(ours.astype(np.float32), theirs.astype(np.float32), kind)
    if kind.is_pixels:
        return _mask_difference(ours, theirs, kind.height_axis)
    if ours.dtype.kind not in "biuf" or theirs.dtype.kind not in "biuf":
        return None if ours.tolist() == theirs.tolist() else f"{ours!r:.40} against {theirs!r:.40}"
    slack = 0.0
    if kind.is_points:
        normalized = kind.normalized
        slack = 1 if ours.dtype.kind != "f" else NORMALIZED_TOLERANCE if normalized else POINT_TOLERANCE
    elif ours.dtype.kind == "f":
        slack = NUMBER_TOLERANCE * max(1.0, float(np.abs(np.nan_to_num(theirs)).max()))
    if not (wrong := ~np.isclose(ours, theirs, rtol=0, atol=max(slack, least_slack), equal_nan=True)).any():
        return None
    return f"a value is {float(ours[wrong][0]):g} in graph mode and {float(theirs[wrong][0]):g} in eager mode"


def _pixel_difference(ours: np.ndarray, theirs: np.ndarray, kind: Type) -> str | None:
    ours, theirs = np.nan_to_num(ours), np.nan_to_num(theirs)
    white = PEAKS.get(kind.dtype, 1.0) if kind.is_image else 0.0
    if kind.standardized:
        white = 4.0  # deviations are about a quarter of white
    white = max(white, float(np.ptp(theirs)), 1e-6)
    means = (ours - theirs) / white
    for axis in (kind.height_axis, kind.height_axis + 1):
        length = means.shape[axis]
        starts = np.linspace(0, length, max(length // BLOCK, 1), endpoint=False).astype(int)
        means = np.add.reduceat(means, starts, axis) * (len(starts) / length)
    mean, worst = float(np.abs(means).mean()), float(np.abs(means).max())
    if mean <= MEAN_TOLERANCE and worst <= BLOCK_TOLERANCE:
        return None
    return f"pixels differ by {mean:.1%} of white on average, and by up to {worst:.0%}"


def _mask_difference(ours: np.ndarray, theirs: np.ndarray, axis: int) -> str | None:
    """Each nearest-pixel resampling moves an edge a little, so thin lines of difference do not count."""
    wrong = ours != theirs
    for along in (axis, axis + 1):
        wrong = wrong & np.roll(wrong, 1, along) & np.roll(wrong, -1, along)
    return f"{wrong.mean():.1%} of its pixels differ" if wrong.mean() > MASK_TOLERANCE else None
