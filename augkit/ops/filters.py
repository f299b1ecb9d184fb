"""Primitives that read a pixel's neighbours. They take `x` and `only` as the colour primitives do.

`border` says what lies outside the image: "reflect" (c b | a b c), "symmetric" (b a | a b c), "edge" (the
nearest pixel) or "constant" (zeros). The blurs and `convolve` also work on normalized images.
Alpha stays as it is.
"""

from typing import Any

import numpy as np

from augkit.graph.rules.filters import MAX_KERNEL_SIZE, MAX_MEDIAN_SIZE
from augkit.ops.color import Only, on_images
from augkit.ops.dispatch import apply, type_of
from augkit.ops.numbers import require
from augkit.ops.samples import map_images


def _require_odd(kernel_size: Any, largest: int) -> None:
    fits = (kernel_size % 2 == 1) & (kernel_size >= 1) & (kernel_size <= largest)
    require(fits, f"kernel_size must be an odd number from 1 to {largest}, not {{}}", kernel_size)


def _gaussian(sigma: Any, kernel_size: Any) -> tuple[Any, Any]:
    require(sigma >= 0, "sigma must be 0 or more, not {}", sigma)
    if kernel_size is None:
        largest = MAX_KERNEL_SIZE // 8
        require(sigma <= largest, f"sigma must be at most {largest}, not {{}}: shrink the image first", sigma)
        return sigma, MAX_KERNEL_SIZE
    _require_odd(kernel_size, MAX_KERNEL_SIZE)
    return sigma, kernel_size


def gaussian_blur(
    x: Any, *, sigma: Any, kernel_size: Any = None, border: str = "reflect", only: Only = None
) -> Any:
    """Blur with a Gaussian whose deviation is `sigma` pixels.

    It is cut off at an odd `kernel_size`, or at four deviations from its centre if that is nearer.
    """
    return on_images("gaussian_blur", x, only, *_gaussian(sigma, kernel_size), border=border)


def box_blur(x: Any, *, kernel_size: Any, border: str = "reflect", only: Only = None) -> Any:
    """The mean of a square with an odd side."""
    _require_odd(kernel_size, MAX_KERNEL_SIZE)
    return on_images("box_blur", x, only, kernel_size, border=border)


def median_blur(x: Any, *, kernel_size: Any, only: Only = None) -> Any:
    """The median of a square with an odd side of at most 15, for each colour. The edge is repeated."""
    _require_odd(kernel_size, MAX_MEDIAN_SIZE)
    return on_images("median_blur", x, only, kernel_size)


def convolve(x: Any, *, kernel: Any, border: str = "reflect", only: Only = None) -> Any:
    """The sum of each pixel's neighbours, weighted by the matrix `kernel`, as OpenCV's `filter2D` gives it.

    The kernel is not mirrored, and its centre is at (height // 2, width // 2). Zero weights cost nothing.
    Floats are not clipped.
    """
    weights = (
        np.asarray(kernel, np.float32) if isinstance(kernel, list | tuple) else kernel.astype(np.float32)
    )
    return on_images("convolve", x, only, weights, border=border)


def adjust_sharpness(x: Any, *, factor: Any, only: Only = None) -> Any:
    """Pillow's `Sharpness`: 0 smooths, 1 changes nothing and 2 sharpens. The outermost pixels stay."""
    return on_images("adjust_sharpness", x, only, factor)


def unsharp_mask(
    x: Any, *, sigma: Any, amount: Any, threshold: Any = 0.0, kernel_size: Any = None, only: Only = None
) -> Any:
    """Add `amount` times the difference from a Gaussian blur, where it is at least `threshold` of white."""
    return on_images("unsharp_mask", x, only, *_gaussian(sigma, kernel_size), amount, threshold)


def jpeg(x: Any, *, quality: Any, only: Only = None) -> Any:
    """Encode as a JPEG of `quality` 1 to 100 with 4:2:0 chroma, and decode again.

    Needs RGB or gray. The result has 256 levels, whatever the dtype. It always runs on the CPU.
    """
    require((quality >= 1) & (quality <= 100), "quality must be from 1 to 100, not {}", quality)

    def compress(image: Any) -> Any:
        kind = type_of(image)
        return apply("jpeg", image, quality, colors=kind.colors, bgr=kind.is_bgr)

    return map_images(x, compress, only)
