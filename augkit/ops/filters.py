"""Primitives that read a pixel's neighbours. They take `x` and `only` as the colour primitives do.

`border` says what lies outside the image: "reflect" (c b | a b c), "symmetric" (b a | a b c), "edge" (the
nearest pixel) or "constant" (black). The blurs and `convolve` also work on normalized images.
Alpha stays as it is.
"""

from collections.abc import Sequence

import numpy as np

from augkit.errors import TraceError
from augkit.graph.builtins.numbers import maximum_p, minimum_p
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.terms import Term
from augkit.graph.types import Type
from augkit.ops.arguments import Matrix, Number, Only, Sample
from augkit.ops.images import bounds, checked, dtype_limits, in_shares, need_colors, need_image, on_images
from augkit.ops.numbers import require
from augkit.plan import kernels
from augkit.plan.kernels import Effect
from augkit.plan.tables import FILTER_BORDERS, FilterBorder

MAX_KERNEL_SIZE = 1025
MAX_MEDIAN_SIZE = 15  # the count of its pixels fits in a byte
REACH = 4  # in deviations. Taps farther out hold under 0.01% of a Gaussian's weight, and are dropped
LEAST_SIGMA = 1e-3


def _need_border(border: str) -> None:
    if border not in FILTER_BORDERS:
        raise TraceError(f"border cannot be {border!r}; choose from {', '.join(FILTER_BORDERS)}")


def _blur(
    image: Type,
    border: str,
    radius: Term | float,
    falloff: Term | float,
    amount: Term | None = None,
    threshold: Term | float = 0,
) -> Effect:
    """A plain blur, or with `amount` an unsharp mask."""
    shape = {
        "colors": image.colors,
        "border": FilterBorder[border.upper()].value,
        "radius": radius,
        "falloff": falloff,
    }
    if amount is None:
        return kernels.BLUR(**shape, amount=-1, threshold=0, **dtype_limits("float32"))
    return kernels.BLUR(**shape, amount=amount, threshold=threshold, **bounds(image))


def _on_black(image: Type, border: str, blur: Effect) -> list[Effect]:
    """A blur is the same in any units, but for the zeros of a constant border."""
    return in_shares(image, blur) if border == "constant" else [blur]


def _bell(sigma: Term, kernel_size: Term) -> tuple[Term, Term]:
    """The radius and the falloff of a Gaussian."""
    radius = (kernel_size // 2).apply(minimum_p, sigma * REACH + 0.5)
    sigma = sigma.apply(maximum_p, LEAST_SIGMA)
    return radius, (sigma * sigma * 2) ** -1.0


def _require_odd(kernel_size: Number, largest: int) -> None:
    fits = (kernel_size % 2 == 1) & (kernel_size >= 1) & (kernel_size <= largest)
    require(fits, f"kernel_size must be an odd number from 1 to {largest}, not {{}}", kernel_size)


def _gaussian(sigma: Number, kernel_size: Number | None) -> tuple[Number, Number]:
    require(sigma >= 0, "sigma must be 0 or more, not {}", sigma)
    if kernel_size is None:
        largest = MAX_KERNEL_SIZE // 8
        require(sigma <= largest, f"sigma must be at most {largest}, not {{}}: shrink the image first", sigma)
        return sigma, MAX_KERNEL_SIZE
    _require_odd(kernel_size, MAX_KERNEL_SIZE)
    return sigma, kernel_size


@primitive("gaussian_blur")
def gaussian_blur_p(image: Node, sigma: Node, kernel_size: Node, *, border: str) -> Type:
    _need_border(border)
    return need_image("gaussian_blur", image, sigma, kernel_size)


@gaussian_blur_p.lowers_to_kernels
def _(image: Type, sigma: Term, kernel_size: Term, *, border: str) -> list[Effect]:
    return _on_black(image, border, _blur(image, border, *_bell(sigma, kernel_size)))


def gaussian_blur(
    x: Sample, *, sigma: Number, kernel_size: Number | None = None, border: str = "reflect", only: Only = None
) -> Sample:
    """Blur with a Gaussian whose deviation is `sigma` pixels.

    It is cut off at an odd `kernel_size`, or at four deviations from its centre if that is nearer.
    """
    return on_images(gaussian_blur_p, x, only, *_gaussian(sigma, kernel_size), border=border)


@primitive("box_blur")
def box_blur_p(image: Node, kernel_size: Node, *, border: str) -> Type:
    _need_border(border)
    return need_image("box_blur", image, kernel_size)


@box_blur_p.lowers_to_kernels
def _(image: Type, kernel_size: Term, *, border: str) -> list[Effect]:
    return _on_black(image, border, _blur(image, border, kernel_size // 2, 0))


def box_blur(x: Sample, *, kernel_size: Number, border: str = "reflect", only: Only = None) -> Sample:
    """The mean of a square with an odd side."""
    _require_odd(kernel_size, MAX_KERNEL_SIZE)
    return on_images(box_blur_p, x, only, kernel_size, border=border)


@primitive("median_blur")
def median_blur_p(image: Node, kernel_size: Node) -> Type:
    return need_image("median_blur", image, kernel_size)


@median_blur_p.lowers_to_kernels
def _(image: Type, kernel_size: Term) -> list[Effect]:
    return [kernels.MEDIAN(colors=image.colors, radius=kernel_size // 2)]


def median_blur(x: Sample, *, kernel_size: Number, only: Only = None) -> Sample:
    """The median of a square with an odd side of at most 15, for each colour. The edge is repeated."""
    _require_odd(kernel_size, MAX_MEDIAN_SIZE)
    return on_images(median_blur_p, x, only, kernel_size)


@primitive("convolve")
def convolve_p(image: Node, kernel: Node, *, border: str) -> Type:
    _need_border(border)
    weights = kernel.type
    if weights.dtype != "float32" or len(weights.shape) != 2 or weights.field is not None:
        raise TraceError(f"the kernel must be a matrix of float32 weights, but got {weights}")
    if 0 in weights.shape:
        raise TraceError("the kernel is empty; give at least one weight")
    return need_image("convolve", image)


@convolve_p.lowers_to_kernels
def _(image: Type, kernel: Term, *, border: str) -> list[Effect]:
    return in_shares(
        image, kernels.CONVOLVE(kernel, colors=image.colors, border=FilterBorder[border.upper()].value)
    )


def convolve(x: Sample, *, kernel: Matrix, border: str = "reflect", only: Only = None) -> Sample:
    """The sum of each pixel's neighbours, weighted by the matrix `kernel`, as OpenCV's `filter2D` gives it.

    The kernel is not mirrored, and its centre is at (height // 2, width // 2). Zero weights cost nothing.
    Floats are not clipped.
    """
    weights = np.asarray(kernel, np.float32) if isinstance(kernel, Sequence) else kernel.astype(np.float32)
    return on_images(convolve_p, x, only, weights, border=border)


@primitive("adjust_sharpness")
def adjust_sharpness_p(image: Node, factor: Node) -> Type:
    return need_colors("adjust_sharpness", image, factor)


@adjust_sharpness_p.lowers_to_kernels
def _(image: Type, factor: Term) -> list[Effect]:
    """Pillow's smoothing kernel is a 3×3 box with 4 more at its centre, so it goes 9/13 of the box's way."""
    return checked(image, _blur(image, "keep", 1, 0, (factor - 1) * (9 / 13)))


def adjust_sharpness(x: Sample, *, factor: Number, only: Only = None) -> Sample:
    """Pillow's `Sharpness`: 0 smooths, 1 changes nothing and 2 sharpens. The outermost pixels stay."""
    return on_images(adjust_sharpness_p, x, only, factor)


@primitive("unsharp_mask")
def unsharp_mask_p(image: Node, sigma: Node, kernel_size: Node, amount: Node, threshold: Node) -> Type:
    return need_colors("unsharp_mask", image, sigma, kernel_size, amount, threshold)


@unsharp_mask_p.lowers_to_kernels
def _(image: Type, sigma: Term, kernel_size: Term, amount: Term, threshold: Term) -> list[Effect]:
    return checked(image, _blur(image, "edge", *_bell(sigma, kernel_size), amount, threshold * image.peak))


def unsharp_mask(
    x: Sample,
    *,
    sigma: Number,
    amount: Number,
    threshold: Number = 0.0,
    kernel_size: Number | None = None,
    only: Only = None,
) -> Sample:
    """Add `amount` times the difference from a Gaussian blur, where it is at least `threshold` of white."""
    return on_images(unsharp_mask_p, x, only, *_gaussian(sigma, kernel_size), amount, threshold)
