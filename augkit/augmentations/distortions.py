"""Warps that bend straight lines. Boxes, points and polygons follow them."""

import math
import warnings
from itertools import accumulate
from typing import Annotated, Any, Literal

import numpy as np

import augkit as ak
from augkit.augmentations.draws import draw_around_zero
from augkit.fields import Points
from augkit.parameters import Border, Fill, Interpolation, Interval, NonNegative, PositiveInt, Share
from augkit.steps import augmentation
from augkit.steps.validation import Range

__all__ = ["elastic", "grid_distortion", "lens_distortion"]

ALONG_X, ALONG_Y = np.eye(2)
FOLDS_BELOW = {"camera": -0.35, "fisheye": -0.33}
LENS_NODES = (
    33  # along each side: within a tenth of a pixel of the true curve, at the default strength in VGA
)


@augmentation
def elastic(
    sample: Any,
    *,
    alpha: NonNegative = 50.0,
    sigma: Annotated[float, Range(0.25)] = 5.0,
    alpha_y: NonNegative | None = None,
    sigma_y: Annotated[float, Range(0.25)] | None = None,
    noise_distribution: Literal["uniform", "gaussian"] = "uniform",
    same_dxdy: bool = False,
    kernel_size: PositiveInt | None = None,
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
    border: Border = "constant",
) -> Any:
    """Ripple the picture with smooth random offsets. `alpha` is their strength, and `sigma` their smoothness.

    The offsets are as large and as steep as torchvision's, which blurs noise by `sigma` pixels: their
    deviation is about `alpha / (12 sigma)` pixels. They are drawn on a grid, and interpolated between its
    nodes. `alpha_y` and `sigma_y` give the vertical its own values, and with `same_dxdy` all offsets run
    along the diagonal. `kernel_size` cuts the blur off at that many pixels.

    The noise runs from -alpha/2 to alpha/2: evenly, or as "gaussian" noise that is scaled to that range.
    So Albumentations' alpha is half of this one.
    """
    size = ak.ops.size(sample)
    sigmas = [_cut_off(x, kernel_size) for x in (sigma if sigma_y is None else sigma_y, sigma)]
    sigma = sigmas[0] if sigma_y is None else ak.ops.sqrt(sigmas[0] * sigmas[1])
    # Blurred noise from -alpha/2 to alpha/2 has this deviation, and the slope of nodes sigma √6 apart.
    strength = alpha if alpha_y is None else ak.ops.stack([alpha, alpha_y])
    deviation = strength / (4 * math.sqrt(3 * math.pi) * sigma)
    if noise_distribution == "gaussian":
        deviation = deviation * math.sqrt(3) / _largest_normal(size[0] * size[1] * (1 if same_dxdy else 2))
    nodes = [ak.ops.ceil(side / (x * math.sqrt(6))) + 1 for side, x in zip(size, sigmas, strict=True)]
    # Interpolation leaves 2/3 of the deviation.
    offsets = ak.random.normal(0.0, 1.5 * deviation, shape=(*nodes, 1 if same_dxdy else 2))
    offsets = offsets * np.ones(2) if same_dxdy else offsets
    return ak.ops.displace(sample, offsets=offsets, interpolation=interpolation, fill=fill, border=border)


def _cut_off(sigma: Any, kernel_size: int | None) -> Any:
    """The sigma of the whole blur that weakens noise as much as this one does within `kernel_size`."""
    if kernel_size is None:
        return sigma
    taps = [ak.ops.exp(-(((i - (kernel_size - 1) / 2) / sigma) ** 2) / 2) for i in range(kernel_size)]
    return sum(taps) ** 2 / (2 * math.sqrt(math.pi) * sum(tap * tap for tap in taps))


def _largest_normal(count: Any) -> Any:
    """The expected largest magnitude among so many standard normal draws, by Gumbel's limit."""
    root = ak.ops.sqrt(2 * ak.ops.log(2 * count))
    return root + (np.euler_gamma - ak.ops.log(2 * math.pi * root * root) / 2) / root


@augmentation
def grid_distortion(
    sample: Any,
    *,
    num_steps: Annotated[int, Range(1, 64)] = 5,
    distort_limit: Share | Interval[Annotated[float, Range(-1)]] = 0.3,
    normalized: bool = True,
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
    border: Border = "edge",
) -> Any:
    """Cut the picture into `num_steps` rows and columns, and stretch each by its own amount.

    A row or column takes in 1 + x times its share of the picture, with x drawn from `distort_limit`. If
    `normalized`, the edges stay. If not, the picture ends before or beyond the right and bottom ones.
    """

    def offsets_along(side: Any) -> Any:
        ends = list(accumulate(1 + draw_around_zero(distort_limit) for _ in range(num_steps)))
        whole = ends[-1] if normalized else num_steps
        return ak.ops.stack([0.0, *(side * (end / whole - i / num_steps) for i, end in enumerate(ends, 1))])

    down, across = map(offsets_along, ak.ops.size(sample))
    offsets = across[None, :, None] * ALONG_X + down[:, None, None] * ALONG_Y
    return ak.ops.displace(sample, offsets=offsets, interpolation=interpolation, fill=fill, border=border)


@grid_distortion.check
def _cells_show_something(distort_limit: Any) -> None:
    if distort_limit == (-1, -1):
        raise ak.ConfigError("distort_limit must reach above -1, where a cell shows nothing of the picture.")


@augmentation
def lens_distortion(
    sample: Any,
    *,
    distort_limit: NonNegative | Interval[float] = 0.3,
    mode: Literal["camera", "fisheye"] = "camera",
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
    border: Border = "constant",
) -> Any:
    """Bend the picture as a lens does: like a barrel for k above 0, and like a pincushion below.

    k is drawn from `distort_limit`. The output at the distance r from the middle, in shares of the width and
    height, shows the input at r (1 + k r² + k r⁴). A "fisheye" shows it at r (1 + k r²), with r in shares
    of half the diagonal.

    Below about -1/3 the picture folds, and its rim shows the inside again. Boxes and points cannot be in
    two places, so a sample that has any is bent no further than that, with a warning.
    """
    height, width = ak.ops.size(sample)
    along = np.linspace(-0.5, 0.5, LENS_NODES)
    nodes = np.stack(np.meshgrid(along, along), axis=-1)
    squared = (nodes**2).sum(axis=-1, keepdims=True)
    k = draw_around_zero(distort_limit)
    low = distort_limit[0] if isinstance(distort_limit, tuple) else -distort_limit
    if ak.ops.values(sample, Points):
        k = ak.ops.maximum(k, FOLDS_BELOW[mode])
        if isinstance(low, float) and low < FOLDS_BELOW[mode]:
            remedy = f"Draws below {FOLDS_BELOW[mode]} are raised to that"
            warn_of_folds(sample, f"lens_distortion's distort_limit of {low:g}", remedy)
    if mode == "camera":
        bend = nodes * (squared + squared**2)
    else:
        wide = width * width / (width * width + height * height)
        bend = 4 * nodes * (wide * nodes[..., :1] ** 2 + (1 - wide) * nodes[..., 1:] ** 2)
    offsets = ak.ops.stack([k * width, k * height]) * bend
    return ak.ops.displace(sample, offsets=offsets, interpolation=interpolation, fill=fill, border=border)


def warn_of_folds(sample: Any, cause: str, remedy: str) -> None:
    key = next(iter(ak.ops.values(sample, Points)))
    warnings.warn(f"{cause} would fold the picture, which {key!r} cannot follow. {remedy}.", stacklevel=1)
