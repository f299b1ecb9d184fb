"""Warps through a grid of control points that are moved at random. Boxes, points and polygons follow them."""

from functools import cache
from typing import Annotated, Any, Literal

import numpy as np

import augkit as ak
from augkit.augmentations.color import draw_whole
from augkit.augmentations.distortions import warn_of_folds
from augkit.fields import Points
from augkit.parameters import Border, Fill, Interpolation, NonNegative, PositiveInt, Range, Share, Span
from augkit.steps import augmentation

__all__ = ["grid_elastic", "piecewise_affine", "thin_plate_spline"]

Count = Annotated[int, Range(2, 32)]
NODES = 37  # along each side, where a curve is worked out; grids of 2 to 5, 7 and 10 points fall on them


@augmentation
def thin_plate_spline(
    sample: Any,
    *,
    scale_range: Span[Share] = (0.2, 0.4),
    num_control_points: Annotated[int, Range(2, 16)] = 4,
    variant: Literal["exact", "albumentations"] = "exact",
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
    border: Border = "constant",
) -> Any:
    """Bend the picture like a thin sheet, through `num_control_points` by as many points.

    Each moves by normal draws, whose deviation is a tenth of a draw from `scale_range`, in shares of the
    sides. A grid of two also has a point in the middle. Albumentations' variant fits its weights to another
    kernel than it draws with, so it misses the points and bends much further. That can fold the picture, so
    a sample with boxes or points gets the exact variant, with a warning.
    """
    height, width = ak.ops.size(sample)
    weights = spline_weights(num_control_points, _unfolding(sample, "thin_plate_spline", variant, "exact"))
    moves = ak.random.normal(0.0, ak.random.uniform(*scale_range) / 10, shape=(2, weights.shape[-1]))
    offsets = (moves * weights[:, :, None]).sum(axis=-1) * ak.ops.stack([width, height])
    return ak.ops.displace(sample, offsets=offsets, interpolation=interpolation, fill=fill, border=border)


def _unfolding(sample: Any, step: str, variant: str, plain: str) -> str:
    if variant != plain and ak.ops.values(sample, Points):
        warn_of_folds(sample, f"{step}'s variant {variant!r}", f"The variant {plain!r} is used instead")
        return plain
    return variant


@cache
def spline_weights(count: int, variant: str) -> np.ndarray:
    """Nodes × nodes × points: how much of each point's move a node takes. The spline is linear in those."""
    points = _unit_grid(count).reshape(-1, 2)
    points = np.vstack([points, [0.5, 0.5]]) if count == 2 else points

    def basis(at: np.ndarray, power: int) -> np.ndarray:
        squared = ((at[..., None, :] - points) ** 2).sum(axis=-1)
        bends = squared**power * np.log(squared + 1e-12)
        return np.concatenate([bends, np.ones_like(at[..., :1]), at], axis=-1)

    upper = basis(points, 1 if variant == "exact" else 2)
    system = np.vstack([upper, np.hstack([upper[:, -3:].T, np.zeros((3, 3))])])
    return basis(_unit_grid(NODES), 1) @ np.linalg.inv(system)[:, :-3]


def _unit_grid(count: int) -> np.ndarray:
    """Rows × columns × (x, y)."""
    return np.stack(np.meshgrid(*[np.linspace(0, 1, count)] * 2), axis=-1)


@augmentation
def piecewise_affine(
    sample: Any,
    *,
    scale: Span[NonNegative] = (0.03, 0.05),
    nb_rows: Span[Count] = (4, 4),
    nb_cols: Span[Count] = (4, 4),
    absolute_scale: bool = False,
    variant: Literal["linear", "albumentations"] = "linear",
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
    border: Border = "constant",
) -> Any:
    """Move the points of a grid of `nb_rows` by `nb_cols`, and stretch each cell linearly between them.

    The moves are normal, and stay in the frame. Three deviations are a draw from `scale`: a share of the
    shorter side, or pixels with `absolute_scale`. Albumentations' variant weighs all points by their inverse
    squared distance, which also magnifies the picture around each. That can fold it, so a sample with boxes
    or points gets the linear variant, with a warning.
    """
    (height, width), rows, columns = ak.ops.size(sample), draw_whole(nb_rows), draw_whole(nb_cols)
    deviation = ak.random.uniform(*scale) * (1 if absolute_scale else ak.ops.minimum(height, width)) / 3
    frame = ak.ops.stack([width, height])
    down, across = (ak.ops.arange(count) / (count - 1) for count in (rows, columns))
    points = (down[:, None, None] * np.array([0, 1]) + across[:, None] * np.array([1, 0])) * frame
    moved = ak.ops.clip(points + ak.random.normal(0.0, deviation, shape=(rows, columns, 2)), 0, frame)
    offsets = moved - points
    if _unfolding(sample, "piecewise_affine", variant, "linear") == "albumentations":
        nodes = _unit_grid(NODES) * frame
        points, moved = points.reshape(-1, 2), moved.reshape(-1, 2)
        squared = (nodes[..., :1] - points[:, 0]) ** 2 + (nodes[..., 1:] - points[:, 1]) ** 2
        weights = 1 / (squared + 1e-8)
        means = [(weights * moved[:, axis]).sum(axis=-1) / weights.sum(axis=-1) for axis in (0, 1)]
        offsets = ak.ops.stack(means, axis=-1) - nodes
    return ak.ops.displace(sample, offsets=offsets, interpolation=interpolation, fill=fill, border=border)


@augmentation
def grid_elastic(
    sample: Any,
    *,
    num_grid_xy: tuple[Annotated[int, Range(1, 256)], Annotated[int, Range(1, 256)]] = (4, 4),
    magnitude: PositiveInt | None = None,
    interpolation: Interpolation = "bilinear",
) -> Any:
    """Cut the picture into `num_grid_xy` cells across and down, and move their inner corners. The edges stay.

    Each moves by up to `magnitude` whole pixels on each axis, by default a fifth of a cell's shorter side.
    """
    (height, width), (columns, rows) = ak.ops.size(sample), num_grid_xy
    if magnitude is None:
        magnitude = ak.ops.ceil(ak.ops.minimum(height / rows, width / columns) / 5)
    inner = np.pad(np.ones((rows - 1, columns - 1)), 1)[..., None]
    offsets = ak.random.integers(-magnitude, magnitude + 1, shape=(rows + 1, columns + 1, 2)) * inner
    return ak.ops.displace(sample, offsets=offsets, interpolation=interpolation, border="edge")
