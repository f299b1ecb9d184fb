"""Primitives that change each pixel's colour.

`x` is one image or a whole sample, and `only` names the images of a sample to change. Every number may be
traced. Amounts are shares of white, whatever the dtype, and results are clipped to black and white. A list
with a value per colour runs red, green, blue, also for a BGR image. Alpha stays as it is.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from augkit.errors import TraceError
from augkit.fields.forms import form_of
from augkit.graph.builtins.indexing import index_p
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.terms import Term
from augkit.graph.types import Type
from augkit.ops.arguments import Array, Matrix, Number, Numbers, Only, Sample
from augkit.ops.dispatch import apply, type_of
from augkit.ops.images import (
    LUMA,
    bounds,
    checked,
    dtype_limits,
    halves,
    linear,
    listed,
    luma_weights,
    need_colors,
    need_count,
    need_image,
    need_pairs,
    need_rgb,
    on_images,
    paired,
)
from augkit.ops.numbers import require
from augkit.ops.samples import map_images, typed_items, views_of
from augkit.plan import kernels
from augkit.plan.kernels import Effect


def _triple(name: str, values: Any) -> list[Any]:
    if len(found := listed(values)) != 3:
        raise TraceError(f"{name} needs three values, not {len(found)}")
    return found


def white(image: Array) -> float:
    """The value of white in this image: the top of its range, or else 255, 65535, or 1 for floats."""
    return type_of(image).black_and_white[1]


def black(image: Array) -> float:
    """The value of black in this image: the bottom of its range, or else 0."""
    return type_of(image).black_and_white[0]


def color_count(image: Array) -> int:
    """How many of this image's channels are colours: all but alpha.

    The last of four channels is alpha, and so is the last of two if the field's `color` is "unchanged".
    """
    return type_of(typed_items(image)[0]).colors


@primitive("scale_colors")
def scale_colors_p(image: Node, *scales_and_shifts: Node) -> Type:
    kind = need_colors("scale_colors", image, *scales_and_shifts)
    need_pairs("scale_colors", kind, scales_and_shifts, 1, kind.colors)
    return kind


@scale_colors_p.lowers_to_kernels
def _scaled(image: Type, *scales_and_shifts: Term) -> list[Effect]:
    scales, shifts = halves(image, scales_and_shifts)
    return checked(image, linear(image, bounds(image), scales, [shift * image.peak for shift in shifts]))


def scale_colors(x: Sample, *, scale: Numbers = 1.0, shift: Numbers = 0.0, only: Only = None) -> Sample:
    """`value * scale + shift`. Each is one number, or one per colour.

    `scale` alone is Pillow's brightness, and `scale=-1, shift=1` inverts.
    """
    return on_images(scale_colors_p, x, only, *paired("scale and shift", scale, shift))


@primitive("mix_colors")
def mix_colors_p(image: Node, *matrix: Node) -> Type:
    need_count("mix_colors", matrix, 9)
    return need_rgb("mix_colors", image, *matrix, or_gray=False)


@mix_colors_p.lowers_to_kernels
def _mixed(image: Type, *matrix: Term) -> list[Effect]:
    # Swapping red and blue in both the rows and the columns reverses the entries.
    return checked(image, kernels.MIX(matrix=matrix[::-1] if image.is_bgr else matrix))


def mix_colors(x: Sample, *, matrix: Matrix, only: Only = None) -> Sample:
    """Multiply each pixel by a 3×3 matrix, whose rows give the new red, green and blue. RGB only."""
    entries = [entry for row in _triple("matrix", matrix) for entry in _triple("a row of matrix", row)]
    return on_images(mix_colors_p, x, only, *entries)


def permute_colors(x: Sample, *, order: Numbers, only: Only = None) -> Sample:
    """Make colour i what colour `order[i]` was. `order` has an index for each colour of the image."""
    sources = listed(order)
    for source in sources:
        require(
            (source >= 0) & (source < len(sources)), "order names colour {}, which does not exist", source
        )

    def permute(image: Any) -> Any:
        if color_count(image) != len(sources):
            raise TraceError(
                f"order has {len(sources)} indices, and this image has {color_count(image)} colours"
            )
        if len(sources) == 3:
            return apply(
                mix_colors_p, image, *(1.0 * (source == color) for source in sources for color in range(3))
            )
        return image if len(sources) == 1 else _pick_channels("permute_colors", image, sources)

    return map_images(x, permute, only)


def grayscale(x: Sample, *, channels: int | None = None, only: Only = None) -> Sample:
    """Replace the colours with their luma, 0.299 R + 0.587 G + 0.114 B. Needs RGB or gray.

    With `channels`, the result has that many equal channels, and no alpha.
    """

    def convert(image: Any) -> Any:
        gray = apply(adjust_saturation_p, image, 0.0)
        if channels is None or channels == type_of(gray).channels == color_count(gray):
            return gray
        return _pick_channels("grayscale", gray, [0] * channels)

    return map_images(x, convert, only)


def _pick_channels(op: str, image: Array, indices: list[Any]) -> Any:
    kind, whole = type_of(image), (None, None, None)
    if kind.channels_first:
        raise TraceError(f"{op} needs channels last here; move it ahead of channels_first with `before`")
    if len(kind.shape) == 2:
        image = apply(index_p, image, pattern=("...", "new"))
    return apply(index_p, image, indices, pattern=(whole, whole, "at"))


@primitive("blend")
def blend_p(image: Node, other: Node, weight: Node) -> Type:
    first, second = need_image("blend", image, weight), need_image("blend", other)

    def units(kind: Type) -> str:
        notes = (", BGR" if kind.is_bgr else "") + (", normalized" if kind.standardized else "")
        notes += f", from {kind.range[0]:g} to {kind.range[1]:g}" if kind.range else ""
        return f"{kind.channels} channel(s) of {kind.dtype}{notes}"

    if units(first) != units(second):
        raise TraceError(f"blend needs two images of one kind, but got {units(first)} and {units(second)}")
    if any(None not in (a, b) and a != b for a, b in zip(first.size, second.size, strict=True)):
        raise TraceError(f"blend needs two images of one size, but got {first} and {second}; resize first")
    return first


@blend_p.lowers_to_kernels
def _(image: Type, other: Term, weight: Term) -> list[Effect]:
    return [kernels.BLEND(other, weight=weight, **dtype_limits(image.dtype))]


def blend(x: Sample, other: Sample, *, weight: Number, only: Only = None) -> Sample:
    """`x * (1 - weight) + other * weight`, for two images of one size and dtype. Alpha is blended too.

    For two samples, each image of `x` is blended with the one of its name in `other`, and all else is that
    of `x`. Works before and after `normalize`. Floats are not clipped.
    """
    others = typed_items(other)
    keys: Sequence[str | int] = [only] if isinstance(only, str | int) else only or []
    if form_of(x) == "bare":
        keys = [0]
    elif only is None:
        keys = [key for key, value in typed_items(x).items() if type_of(value).is_image]
    for key in keys:
        views = iter(views_of(others[key]) if key in others else ())

        def mix(image: Any, views: Iterator[Any] = views, key: str | int = key) -> Any:
            if (partner := next(views, None)) is None:
                raise TraceError(f"the other sample has no image to blend with {key!r}")
            return apply(blend_p, image, partner, weight)

        x = map_images(x, mix, [key])
    return x


@primitive("adjust_contrast")
def adjust_contrast_p(image: Node, factor: Node) -> Type:
    return need_colors("adjust_contrast", image, factor)


@adjust_contrast_p.lowers_to_kernels
def _(image: Type, factor: Term) -> list[Effect]:
    return checked(image, kernels.CONTRAST(factor=factor, weights=luma_weights(image)))


def adjust_contrast(x: Sample, *, factor: Number, only: Only = None) -> Sample:
    """Scale each value's distance from the image's mean gray, as Pillow does. 1 changes nothing."""
    return on_images(adjust_contrast_p, x, only, factor)


@primitive("adjust_saturation")
def adjust_saturation_p(image: Node, factor: Node) -> Type:
    return need_rgb("adjust_saturation", image, factor)


@adjust_saturation_p.lowers_to_kernels
def _(image: Type, factor: Term) -> list[Effect]:
    if image.colors == 1:
        return []
    gray = [(1 - factor) * weight for weight in LUMA]
    return _mixed(image, *(gray[j] + factor if i == j else gray[j] for i in range(3) for j in range(3)))


def adjust_saturation(x: Sample, *, factor: Number, only: Only = None) -> Sample:
    """Scale each pixel's distance from its own gray, as Pillow's `Color` does. 0 gives a gray picture.

    Needs RGB. A gray image stays as it is.
    """
    return on_images(adjust_saturation_p, x, only, factor)


@primitive("adjust_hue")
def adjust_hue_p(image: Node, turns: Node) -> Type:
    return need_rgb("adjust_hue", image, turns)


@adjust_hue_p.lowers_to_kernels
def _(image: Type, turns: Term) -> list[Effect]:
    if image.colors == 1:
        return []
    # Swapping red and blue mirrors the colour wheel.
    return checked(image, kernels.HUE(turns=turns * -1 if image.is_bgr else turns))


def adjust_hue(x: Sample, *, turns: Number, only: Only = None) -> Sample:
    """Turn the HSV hue: 1/3 takes red to green. Needs RGB. A gray image stays as it is."""
    return on_images(adjust_hue_p, x, only, turns)


@primitive("adjust_hsv")
def adjust_hsv_p(image: Node, *scales_and_shifts: Node) -> Type:
    need_count("adjust_hsv", scales_and_shifts, 6)
    return need_rgb("adjust_hsv", image, *scales_and_shifts)


@adjust_hsv_p.lowers_to_kernels
def _(image: Type, *scales_and_shifts: Term) -> list[Effect]:
    names = [f"{part}_{change}" for change in ("scale", "shift") for part in ("hue", "saturation", "value")]
    given = dict(zip(names, scales_and_shifts, strict=True))
    if image.colors == 1:
        return _scaled(image, given["value_scale"], given["value_shift"])
    return checked(image, kernels.HSV(is_bgr=float(image.is_bgr), **given))


def adjust_hsv(
    x: Sample, *, scale: Numbers = (1, 1, 1), shift: Numbers = (0, 0, 0), only: Only = None
) -> Sample:
    """Scale, then shift, the hue, saturation and value, which each run from 0 to 1.

    The hue wraps around, and the others are clipped. Gray pixels have no hue, and so stay gray.
    Needs RGB. On a gray image only the value changes.
    """
    return on_images(adjust_hsv_p, x, only, *_triple("scale", scale), *_triple("shift", shift))
