"""Warps that bend straight lines. Boxes, points and polygons follow them."""

import math
from itertools import accumulate
from typing import Annotated, Any

import numpy as np

import augkit as ak
from augkit.augmentations.draws import draw_around_zero
from augkit.parameters import Border, Fill, Interpolation, Interval, NonNegative
from augkit.steps import augmentation
from augkit.steps.validation import Range

__all__ = ["elastic", "grid_distortion", "lens_distortion"]

ALONG_X, ALONG_Y = np.eye(2)
LENS_NODES = (
    33  # along each side: within a tenth of a pixel of the true curve, at the default strength in VGA
)


@augmentation
def elastic(
    sample: Any,
    *,
    alpha: NonNegative = 50.0,
    sigma: Annotated[float, Range(1)] = 5.0,
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
    border: Border = "constant",
) -> Any:
    """Ripple the picture with smooth random offsets. `alpha` is their strength, and `sigma` their smoothness.

    The offsets are as large and as steep as torchvision's, which blurs noise by `sigma` pixels: their
    deviation is about `alpha / (12 sigma)` pixels. They are drawn on a grid, and interpolated between its
    nodes.
    """
    # Blurred noise from -alpha/2 to alpha/2 has this deviation, and the slope of nodes sigma √6 apart.
    deviation = alpha / (4 * math.sqrt(3 * math.pi) * sigma)
    nodes = [ak.ops.ceil(side / (sigma * math.sqrt(6))) + 1 for side in ak.ops.size(sample)]
    offsets = ak.random.normal(0.0, 1.5 * deviation, shape=(*nodes, 2))  # interpolation leaves 2/3 of it
    return ak.ops.displace(sample, offsets=offsets, interpolation=interpolation, fill=fill, border=border)


@augmentation
def grid_distortion(
    sample: Any,
    *,
    num_steps: Annotated[int, Range(2, 64)] = 5,
    distort_limit: Annotated[float, Range(0, lt=1)] | Interval[Annotated[float, Range(gt=-1)]] = 0.3,
    interpolation: Interpolation = "bilinear",
) -> Any:
    """Cut the picture into `num_steps` rows and columns, and stretch each by its own amount. The edges stay.

    A row or column takes in 1 + x times its share of the picture, with x drawn from `distort_limit`.
    """

    def offsets_along(side: Any) -> Any:
        ends = list(accumulate(1 + draw_around_zero(distort_limit) for _ in range(num_steps)))
        return ak.ops.stack(
            [0.0, *(side * (end / ends[-1] - i / num_steps) for i, end in enumerate(ends, 1))]
        )

    down, across = map(offsets_along, ak.ops.size(sample))
    offsets = across[None, :, None] * ALONG_X + down[:, None, None] * ALONG_Y
    return ak.ops.displace(sample, offsets=offsets, interpolation=interpolation, border="edge")


@augmentation
def lens_distortion(
    sample: Any,
    *,
    distort_limit: Annotated[float, Range(0, 0.35)] | Interval[Annotated[float, Range(-0.35, 2)]] = 0.3,
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
    border: Border = "constant",
) -> Any:
    """Bend the picture as a lens does: like a barrel for k above 0, and like a pincushion below.

    k is drawn from `distort_limit`. The output at the distance r from the middle, in shares of the width and
    height, shows the input at r (1 + k r² + k r⁴). Below -0.35, that would fold the corners.
    """
    height, width = ak.ops.size(sample)
    along = np.linspace(-0.5, 0.5, LENS_NODES)
    nodes = np.stack(np.meshgrid(along, along), axis=-1)
    squared = (nodes**2).sum(axis=-1, keepdims=True)
    k = draw_around_zero(distort_limit)
    offsets = ak.ops.stack([k * width, k * height]) * (nodes * (squared + squared**2))
    return ak.ops.displace(sample, offsets=offsets, interpolation=interpolation, fill=fill, border=border)
