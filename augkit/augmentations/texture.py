"""Filters that bring out a picture's fine structure, or flatten it."""

from typing import Annotated, Any, Literal

import numpy as np

import augkit as ak
from augkit.augmentations.color import draw_whole
from augkit.augmentations.filters import Side, Sigma
from augkit.parameters import Interpolation, NonNegative, Only, PositiveInt, Share, Span
from augkit.steps import augmentation
from augkit.steps.validation import Range

__all__ = ["emboss", "morphology", "sharpen", "superpixels"]


@augmentation
def emboss(
    sample: Any,
    *,
    alpha: Span[Share] = (0.2, 0.5),
    strength: Span[NonNegative] = (0.2, 0.7),
    only: Only = None,
) -> Any:
    """Blend in `alpha` of a relief, in which edges are lit from the top left."""
    share = ak.random.uniform(*alpha)
    side = share * ak.random.uniform(*strength)
    kernel = [[-share - side, -side, 0], [-side, 1, side], [0, side, share + side]]
    return ak.ops.convolve_colors(sample, kernel=ak.ops.stack(kernel), only=only)


@augmentation
def sharpen(
    sample: Any,
    *,
    alpha: Span[Share] = (0.2, 0.5),
    lightness: Span[NonNegative] = (0.5, 1.0),
    method: Literal["kernel", "gaussian"] = "kernel",
    kernel_size: Side = 5,
    sigma: Sigma = 1.0,
    only: Only = None,
) -> Any:
    """Blend in `alpha` of the Laplacian plus `lightness` times the picture: below 1, that darkens flat parts.

    "gaussian" instead adds `alpha` times the difference from a blur of `sigma` and an odd `kernel_size`.
    """
    share = ak.random.uniform(*alpha)
    if method == "gaussian":
        return ak.ops.unsharp_mask(
            sample, sigma=sigma, kernel_size=kernel_size // 2 * 2 + 1, amount=share, only=only
        )
    centre, rim = 1 + share * (7 + ak.random.uniform(*lightness)), -share
    kernel = [[rim, rim, rim], [rim, centre, rim], [rim, rim, rim]]
    return ak.ops.convolve_colors(sample, kernel=ak.ops.stack(kernel), only=only)


@augmentation
def morphology(
    sample: Any,
    *,
    element_size: Annotated[tuple[int, int], Range(1, 255)] = (3, 3),
    operation: Literal["dilation", "erosion"] = "dilation",
    masks: bool = False,
    only: Only = None,
) -> Any:
    """Grow the bright parts ("dilation") or the dark ones by OpenCV's ellipse of (height, width) pixels.

    With `masks`, the higher or the lower values of masks grow likewise. Boxes and points always stay.
    """
    height, width = element_size
    if not (isinstance(height, int) and isinstance(width, int)):
        raise ak.ConfigError("morphology's element_size must be plain whole numbers; it cannot be scheduled.")
    rows = np.arange(height)[:, None] - height // 2
    reach = np.round(width // 2 * np.sqrt((height // 2) ** 2 - rows**2) / max(height // 2, 1))
    element = np.float32(abs(np.arange(width) - width // 2) <= reach)
    return ak.ops.morphology(sample, element=np.asarray(element), operation=operation, masks=masks, only=only)


@augmentation
def superpixels(
    sample: Any,
    *,
    p_replace: Span[Share] = (0.0, 0.1),
    n_segments: Span[PositiveInt] = (100, 100),
    max_size: PositiveInt | None = 128,
    interpolation: Interpolation = "bilinear",
    only: Only = None,
) -> Any:
    """Cut the picture into compact segments, and give each its mean colour with a chance from `p_replace`.

    If any is chosen, the picture is shrunk to `max_size` for this and enlarged again, which also blurs it.
    """
    chosen = ak.random.coin_flip(ak.random.uniform(*p_replace), shape=draw_whole(n_segments))

    def flatten(image: Any) -> Any:
        size = ak.ops.size(image)
        scale = 1.0 if max_size is None else ak.ops.minimum(max_size / ak.ops.maximum(*size), 1.0)
        small = [ak.ops.maximum(ak.ops.floor(side * scale), 1) for side in size]
        image = ak.ops.resize(image, size=small, interpolation=interpolation, antialias=False)
        return ak.ops.resize(ak.ops.superpixels(image, chosen=chosen), size=size, interpolation=interpolation)

    return ak.ops.map_images(sample, flatten, only) if chosen.any() else sample
