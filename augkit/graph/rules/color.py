"""Ops that change each pixel's colour, and the conversions at the end of a pipeline.

Each takes an image, then numbers. Amounts are shares of white, and lists run in the order red, green, blue.
"""

from dataclasses import replace

from augkit.errors import TraceError
from augkit.fields.grids import IMAGE_DTYPES
from augkit.graph.nodes import Node, primitive
from augkit.graph.rules.control import need_numbers
from augkit.graph.types import PEAKS, Type

MAX_TILES = 64  # along each side, for CLAHE
FLOAT_LIMIT = 2.0  # a float beyond it is in other units than 0 to 1. Below it, resampling may have overshot


def need_image(op: str, image: Node, *numbers: Node) -> Type:
    """The type of an image that the kernels can read."""
    need_numbers(*numbers)
    kind = image.type
    if not kind.is_image or len(kind.shape) not in (2, 3):
        raise TraceError(f"{op} needs one image, but got {kind}")
    if kind.dtype not in IMAGE_DTYPES:
        raise TraceError(f"{op} cannot work on {kind.dtype}; cast the image to uint8, uint16 or float32")
    return kind


def need_colors(op: str, image: Node, *numbers: Node) -> Type:
    """The type of an image whose values still run from black to white."""
    kind = need_image(op, image, *numbers)
    if kind.standardized:
        raise TraceError(
            f"{op} needs values from black to white, but this image is already normalized. Move the step "
            "ahead of normalize with the pipeline's `before`, as in +pipeline.before.<step>=normalize"
        )
    return kind


def need_count(op: str, numbers: tuple[Node, ...], count: int) -> None:
    if len(numbers) != count:
        raise TraceError(f"{op} takes {count} numbers, not {len(numbers)}")


def _need_rgb(op: str, image: Type, *, or_gray: bool) -> None:
    if image.colors != 3 and not (or_gray and image.colors == 1):
        raise TraceError(
            f"{op} works only on RGB{' and gray' if or_gray else ''} images, and this one has "
            f"{image.channels} channel(s). Drop the step, or name the RGB images with only="
        )


def _need_pairs(op: str, image: Type, numbers: tuple[Node, ...], *counts: int) -> None:
    """Two lists of one length, one after the other."""
    if len(numbers) % 2 or len(numbers) // 2 not in counts:
        wanted = "an RGB image" if len(numbers) == 6 else f"{len(numbers) // 2} channels"
        raise TraceError(
            f"{op} got values for {wanted}, and this image has {image.colors} colour channel(s). "
            "Give one value or one for each of them, or name the images that the step is for with only="
        )


def _lengths(image: Type) -> tuple[int, ...]:
    """Those of a list of values that may cover alpha. For a gray image, three values are averaged."""
    return 1, image.colors, image.channels, 3 if image.colors == 1 else 1


def register_recoloring(op: str, count: int, *, rgb: bool = False, or_gray: bool = True) -> None:
    """An op with `count` numbers, which keeps the image's type."""

    @primitive(op)
    def rule(image: Node, *numbers: Node) -> Type:
        need_count(op, numbers, count)
        kind = need_colors(op, image, *numbers)
        if rgb:
            _need_rgb(op, kind, or_gray=or_gray)
        return kind


register_recoloring("adjust_contrast", 1)  # factor
register_recoloring("adjust_saturation", 1, rgb=True)  # factor
register_recoloring("adjust_hue", 1, rgb=True)  # turns
register_recoloring("adjust_hsv", 6, rgb=True)  # three scales, three shifts
register_recoloring("adjust_gamma", 1)  # gamma
register_recoloring("mix_colors", 9, rgb=True, or_gray=False)  # the matrix, row by row
register_recoloring("solarize", 1)  # threshold
register_recoloring("solarize_add", 2)  # amount, threshold
register_recoloring("posterize", 1)  # bits
register_recoloring("equalize", 0)
register_recoloring("autocontrast", 0)


@primitive("scale_colors")
def _scale_colors(image: Node, *scales_and_shifts: Node) -> Type:
    kind = need_colors("scale_colors", image, *scales_and_shifts)
    _need_pairs("scale_colors", kind, scales_and_shifts, 1, kind.colors)
    return kind


@primitive("tone_curve")
def _tone_curve(image: Node, *lows_and_highs: Node) -> Type:
    kind = need_colors("tone_curve", image, *lows_and_highs)
    _need_pairs("tone_curve", kind, lows_and_highs, 1, kind.colors)
    return kind


@primitive("clahe")
def _clahe(image: Node, clip_limit: Node, *, grid: tuple[int, int]) -> Type:
    kind = need_colors("clahe", image, clip_limit)
    _need_rgb("clahe", kind, or_gray=True)
    if len(grid) != 2 or not all(type(n) is int and 1 <= n <= MAX_TILES for n in grid):
        raise TraceError(f"clahe's grid must be two fixed counts from 1 to {MAX_TILES}, not {grid}")
    return kind


@primitive("blend")
def _blend(image: Node, other: Node, weight: Node) -> Type:
    first, second = need_image("blend", image, weight), need_image("blend", other)

    def units(kind: Type) -> str:
        notes = ", BGR" * kind.is_bgr + ", normalized" * kind.standardized
        return f"{kind.channels} channel(s) of {kind.dtype}{notes}"

    if units(first) != units(second):
        raise TraceError(f"blend needs two images of one kind, but got {units(first)} and {units(second)}")
    if any(None not in (a, b) and a != b for a, b in zip(first.size, second.size, strict=True)):
        raise TraceError(f"blend needs two images of one size, but got {first} and {second}; resize first")
    return first


@primitive("erase")
def _erase(image: Node, *numbers: Node, noise: bool) -> Type:
    """Top, left, height, width, the two periods, then the seed of the noise, or else the fill."""
    kind = need_image("erase", image, *numbers)
    if noise:
        need_count("erase", numbers, 7)
    elif len(numbers) - 6 not in _lengths(kind):
        raise TraceError(
            f"the fill has {len(numbers) - 6} values, and this image has {kind.channels} channel(s). "
            "Give one value, or one for each of them"
        )
    return kind


@primitive("normalize")
def _normalize(image: Node, *means_and_stds: Node, max_value: float | None) -> Type:
    kind = need_image("normalize", image, *means_and_stds)
    if kind.standardized:
        raise TraceError("this image is already normalized; drop one of the two normalize steps")
    if max_value is not None and not max_value > 0:
        raise TraceError(f"max_value must be above 0, not {max_value}")
    _need_pairs("normalize", kind, means_and_stds, *_lengths(kind))
    return replace(kind, dtype="float32", standardized=True)


@primitive("to_dtype")
def _to_dtype(image: Node, *, dtype: str) -> Type:
    """White stays white. Without rescaling, the op is a cast."""
    kind = need_image("to_dtype", image)
    if dtype not in IMAGE_DTYPES:
        raise TraceError(f"an image cannot become {dtype}; choose from {', '.join(IMAGE_DTYPES)}")
    if dtype in PEAKS:
        need_colors(f"to_dtype({dtype!r})", image)
    return replace(kind, dtype=dtype)


@primitive("channels_first")
def _channels_first(image: Node) -> Type:
    kind = need_image("channels_first", image)
    return replace(kind, shape=(kind.channels, *kind.size), channels_first=True)
