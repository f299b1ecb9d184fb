"""Blurs, sharpening, and the losses that compression and low resolution bring."""

import math
from typing import Annotated, Any, Literal

import augkit as ak
from augkit.augmentations.color import draw_whole
from augkit.parameters import Interpolation, Interval, NonNegative, Only, Positive, Span
from augkit.steps import augmentation
from augkit.steps.validation import Range

__all__ = [
    "box_blur",
    "defocus",
    "downscale",
    "gaussian_blur",
    "jpeg",
    "median_blur",
    "motion_blur",
    "sharpness",
    "unsharp_mask",
    "webp",
]

Side = Annotated[int, Range(1, 1025)]
Sides = Annotated[int, Range(3, 1025)] | Interval[Side]  # one number n stands for (3, n)
Sigma = Annotated[float, Range(0, 128)]


def draw_odd(blur_limit: Any) -> Any:
    low, high = blur_limit if isinstance(blur_limit, tuple) else (3, blur_limit)
    return 2 * ak.random.integers(low // 2, (high + 1) // 2) + 1


def holds_an_odd_size(blur_limit: Any) -> None:
    if isinstance(blur_limit, tuple) and blur_limit[0] == blur_limit[1] and blur_limit[0] % 2 == 0:
        raise ak.ConfigError(f"blur_limit must include an odd size, and {blur_limit} has none.")


def tap_offsets(radius: Any) -> tuple[Any, Any]:
    """The x and y of each tap of a square kernel, which broadcast against each other."""
    x = ak.ops.arange(2 * radius + 1) - 1.0 * radius
    return x, x[:, None]


@augmentation
def gaussian_blur(
    sample: Any,
    *,
    kernel_size: Side | None = None,
    sigma: Span[Sigma] = (0.1, 2.0),
    border: Literal["constant", "edge", "reflect", "symmetric"] = "reflect",
    only: Only = None,
) -> Any:
    """Blur with a Gaussian of deviation `sigma` pixels, cut off at an odd `kernel_size` or at 4 sigma.

    torchvision's border is "reflect", Pillow's is "edge", and SimCLR's is "constant" (zeros).
    """
    deviation = ak.random.uniform(*sigma)
    return ak.ops.gaussian_blur(sample, sigma=deviation, kernel_size=kernel_size, border=border, only=only)


@gaussian_blur.check
def _is_odd(kernel_size: int | None) -> None:
    if kernel_size is not None and kernel_size % 2 == 0:
        raise ak.ConfigError(f"kernel_size must be odd, not {kernel_size}.")


@augmentation
def box_blur(sample: Any, *, blur_limit: Sides = (3, 7), only: Only = None) -> Any:
    """Average over a square with an odd side from `blur_limit`. One number n stands for 3 to n."""
    return ak.ops.box_blur(sample, kernel_size=draw_odd(blur_limit), only=only)


@augmentation
def median_blur(
    sample: Any, *, blur_limit: Annotated[Sides, Range(le=15)] = (3, 7), only: Only = None
) -> Any:
    """Take the median of a square with an odd side from `blur_limit`. One number n stands for 3 to n."""
    return ak.ops.median_blur(sample, kernel_size=draw_odd(blur_limit), only=only)


@augmentation
def motion_blur(
    sample: Any, *, blur_limit: Sides = (3, 7), angle_range: Span[float] = (0, 360), only: Only = None
) -> Any:
    """Smear along a line with an odd length from `blur_limit`, at an angle in degrees.

    The line is centred, so nothing moves away from its annotations.
    """
    radius, angle = draw_odd(blur_limit) // 2, ak.random.uniform(*angle_range) * (math.pi / 180)
    (x, y), cos, sin = tap_offsets(radius), ak.ops.cos(angle), ak.ops.sin(angle)
    along, across = abs(x * cos - y * sin), abs(x * sin + y * cos)
    line = ak.ops.clip(radius + 1 - along, 0, 1) * ak.ops.maximum(1 - across, 0)
    return ak.ops.convolve(sample, kernel=line / line.sum(), only=only)


@augmentation
def defocus(
    sample: Any, *, radius: Span[Annotated[float, Range(0, 128)]] = (3, 10), only: Only = None
) -> Any:
    """Average over a disc with a soft rim, as a lens out of focus does. `radius` is in pixels."""
    reach = ak.random.uniform(*radius)
    x, y = tap_offsets(ak.ops.floor(reach + 0.5))
    disc = ak.ops.clip(reach + 0.5 - ak.ops.sqrt(x * x + y * y), 0, 1)
    return ak.ops.convolve(sample, kernel=disc / disc.sum(), only=only)


@augmentation
def sharpness(sample: Any, *, sharpness_factor: Span[NonNegative] = (2.0, 2.0), only: Only = None) -> Any:
    """Pillow's sharpness: 0 smooths, 1 changes nothing, and 2 sharpens."""
    return ak.ops.adjust_sharpness(sample, factor=ak.random.uniform(*sharpness_factor), only=only)


@augmentation
def unsharp_mask(
    sample: Any,
    *,
    blur_limit: Sides = (3, 7),
    sigma_limit: Sigma | Interval[Sigma] = 0.0,
    alpha: Span[NonNegative] = (0.2, 0.5),
    threshold: Annotated[float, Range(0, 255)] = 10,
    only: Only = None,
) -> Any:
    """Add `alpha` times the difference from a Gaussian blur, where that is at least `threshold` out of 255.

    One number for `sigma_limit` stands for the range from 0. A deviation of 0 follows from the blur's size.
    """
    side = draw_odd(blur_limit)
    sigma = ak.random.uniform(*(sigma_limit if isinstance(sigma_limit, tuple) else (0, sigma_limit)))
    sigma = ak.ops.where(sigma > 0, sigma, 0.15 * side + 0.35)  # OpenCV's rule
    amount = ak.random.uniform(*alpha)
    return ak.ops.unsharp_mask(
        sample, sigma=sigma, kernel_size=side, amount=amount, threshold=threshold / 255, only=only
    )


for _blur in (box_blur, median_blur, motion_blur, unsharp_mask):
    _blur.check(holds_an_odd_size)


@augmentation
def jpeg(sample: Any, *, quality: Span[Annotated[int, Range(1, 100)]] = (30, 90), only: Only = None) -> Any:
    """Add the artefacts of JPEG compression at a `quality` from 1 to 100. RGB or gray."""
    return ak.ops.jpeg(sample, quality=draw_whole(quality), only=only)


@augmentation
def webp(sample: Any, *, quality: Span[Annotated[int, Range(1, 100)]] = (30, 90), only: Only = None) -> Any:
    """Add the artefacts of lossy WebP compression at a `quality` from 1 to 100. RGB or gray."""
    return ak.ops.webp(sample, quality=draw_whole(quality), only=only)


@augmentation
def downscale(
    sample: Any,
    *,
    scale_range: Span[Annotated[Positive, Range(le=1)]] = (0.25, 0.25),
    interpolation: Interpolation = "nearest",
    up_interpolation: Interpolation | None = None,
    antialias: bool = True,
    only: Only = None,
) -> Any:
    """Shrink the images and enlarge them again, which loses detail. Masks keep theirs.

    `up_interpolation` is that of the way back, if it is to differ.
    """
    scale = ak.random.uniform(*scale_range)

    def degrade(image: Any) -> Any:
        size = ak.ops.size(image)
        small = [ak.ops.maximum(ak.ops.round(side * scale), 1) for side in size]
        image = ak.ops.resize(image, size=small, interpolation=interpolation, antialias=antialias)
        return ak.ops.resize(image, size=size, interpolation=up_interpolation or interpolation)

    return ak.ops.map_images(sample, degrade, only)
