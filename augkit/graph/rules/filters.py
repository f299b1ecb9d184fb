"""Ops that read a pixel's neighbours, and noise. Linear filters and medians work on normalized images too."""

from augkit.errors import TraceError
from augkit.graph.nodes import Node, primitive
from augkit.graph.rules.color import need_colors, need_count, need_image, register_recoloring
from augkit.graph.types import Type

BORDERS = ("constant", "edge", "reflect", "symmetric")
MAX_KERNEL_SIZE = 1025
MAX_MEDIAN_SIZE = 15  # the count of its pixels fits in a byte


def _need_border(border: str) -> None:
    if border not in BORDERS:
        raise TraceError(f"border cannot be {border!r}; choose from {', '.join(BORDERS)}")


@primitive("gaussian_blur")
def _gaussian_blur(image: Node, sigma: Node, kernel_size: Node, *, border: str) -> Type:
    _need_border(border)
    return need_image("gaussian_blur", image, sigma, kernel_size)


@primitive("box_blur")
def _box_blur(image: Node, kernel_size: Node, *, border: str) -> Type:
    _need_border(border)
    return need_image("box_blur", image, kernel_size)


@primitive("median_blur")
def _median_blur(image: Node, kernel_size: Node) -> Type:
    return need_image("median_blur", image, kernel_size)


@primitive("convolve")
def _convolve(image: Node, kernel: Node, *, border: str) -> Type:
    _need_border(border)
    weights = kernel.type
    if weights.dtype != "float32" or len(weights.shape) != 2 or weights.field is not None:
        raise TraceError(f"the kernel must be a matrix of float32 weights, but got {weights}")
    if 0 in weights.shape:
        raise TraceError("the kernel is empty; give at least one weight")
    return need_image("convolve", image)


register_recoloring("adjust_sharpness", 1)  # factor
register_recoloring("unsharp_mask", 4)  # sigma, kernel size, amount, threshold
register_recoloring("shot_noise", 2)  # seed, scale
register_recoloring("salt_and_pepper", 3)  # seed, salt, pepper


@primitive("gaussian_noise")
def _gaussian_noise(image: Node, *numbers: Node, per_channel: bool, clip: bool) -> Type:
    """Seed, mean, deviation."""
    need_count("gaussian_noise", numbers, 3)
    return need_colors("gaussian_noise", image, *numbers)


@primitive("speckle_noise")
def _speckle_noise(image: Node, *numbers: Node, per_channel: bool) -> Type:
    """Seed, the lowest factor, the highest."""
    need_count("speckle_noise", numbers, 3)
    return need_colors("speckle_noise", image, *numbers)


@primitive("jpeg")
def _jpeg(image: Node, quality: Node, *, colors: int, bgr: bool) -> Type:
    """The attrs repeat what the image's type says, since a host op sees only the values."""
    kind = need_colors("jpeg", image, quality)
    if colors != kind.colors or colors not in (1, 3):
        raise TraceError(f"jpeg works only on RGB and gray images, and this one has {kind.channels} channels")
    if kind.channels_first:
        raise TraceError("jpeg needs channels last; move it ahead of channels_first with `before`")
    return kind
