"""Layers, and the ops that change images by as much as a layer says at each pixel.

A layer is an image in its own right, so blurs and curves work on it. Its values count as shares of its white.
It is stretched to the size of each image it is laid on. The ops take `x` and `only` as the colour ops do.
"""

from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import DataError, TraceError, check_choice
from augkit.graph.builtins.control import need_numbers, static_int
from augkit.graph.nodes import Node
from augkit.graph.primitive import Primitive, primitive
from augkit.graph.terms import Term
from augkit.graph.types import Type
from augkit.ops.arguments import Array, Number, Numbers, Only, Sample
from augkit.ops.arrays import checked_shape
from augkit.ops.dispatch import apply
from augkit.ops.geometry import resize
from augkit.ops.images import (
    checked,
    fitted,
    listed,
    need_colors,
    need_count,
    need_image,
    need_pairs,
    need_rgb,
    paired,
    per_color,
)
from augkit.ops.numbers import require
from augkit.ops.samples import map_images, size, typed_items
from augkit.plan import kernels
from augkit.plan.kernels import Effect
from augkit.tracing import cond

MAX_ROUGHNESS = 100  # its power for the finest level must fit in float32


def layer_type(dtype: str, height: int | None, width: int | None, channels: int) -> Type:
    return Type(dtype, (height, width, channels), fields.Image("bands"))


def _with_layer(op: Primitive, x: Sample, layer: Array, only: Only, *args: Any, **attrs: Any) -> Sample:
    layer = typed_items(layer)[0]

    def lay_on(image: Any) -> Any:
        (height, width), (rows, columns) = size(image), size(layer)
        fits = (height == rows) & (width == columns)
        stretched = cond(fits, lambda: layer, lambda: resize(layer, size=(height, width)))
        return apply(op, image, stretched, *args, **attrs)

    return map_images(x, lay_on, only)


def _need_layer(op: str, layer: Node, colors: int = 1) -> None:
    if layer.type.range or layer.type.dtype == "int16":
        raise TraceError(f"{op} needs a layer that runs from 0 to white; convert it with to_dtype('uint16')")
    if (count := need_image(op, layer).channels) not in (1, colors):
        wanted = "one channel" if colors == 1 else f"one channel or {colors}"
        raise TraceError(f"{op} needs a layer of {wanted} for this image, and got one of {count}")


@primitive("overlay")
def overlay_p(image: Node, layer: Node, zero: Node, *scales_and_shifts: Node) -> Type:
    kind = need_colors("overlay", image, zero, *scales_and_shifts)
    _need_layer("overlay", layer, kind.colors)
    need_pairs("overlay", kind, scales_and_shifts, 1, kind.colors, 3 if kind.colors == 1 else 1)
    return kind


@overlay_p.lowers_to_kernels
def _(image: Type, layer: Term, zero: Term, *numbers: Term) -> list[Effect]:
    middle = len(numbers) // 2
    scales, shifts = (per_color(image, fitted(image, part)) for part in (numbers[:middle], numbers[middle:]))
    lists = {"gains": [scale - 1 for scale in scales], "shifts": [shift * image.peak for shift in shifts]}
    return checked(image, kernels.OVERLAY(layer, unit=1 / layer.type.peak, zero=zero, **lists))


def overlay(
    x: Sample,
    layer: Array,
    *,
    scale: Numbers = 1.0,
    shift: Numbers = 0.0,
    zero: Number = 0.0,
    only: Only = None,
) -> Sample:
    """Go `layer - zero` of the way from each value to `value * scale + shift`.

    `shift` alone adds the layer in that colour, `scale=0` paints the colour with the layer as its opacity,
    and `scale=2, zero=1` multiplies by the layer. The layer has one channel, or one for each colour in the
    image's own order. A gray image takes the average of three scales or shifts.
    """
    return _with_layer(overlay_p, x, layer, only, zero, *paired("scale and shift", scale, shift))


@primitive("overlay_hsv")
def overlay_hsv_p(image: Node, layer: Node, *numbers: Node) -> Type:
    """The zero, the scale, and three shifts."""
    need_count("overlay_hsv", numbers, 5)
    _need_layer("overlay_hsv", layer)
    return need_rgb("overlay_hsv", image, *numbers, or_gray=False)


@overlay_hsv_p.lowers_to_kernels
def _(image: Type, layer: Term, *numbers: Term) -> list[Effect]:
    given = dict(zip(("zero", "scale", "hue", "saturation", "value"), numbers, strict=True))
    shift = kernels.SHIFT_HSV(layer, unit=1 / layer.type.peak, is_bgr=float(image.is_bgr), **given)
    return checked(image, shift)


def overlay_hsv(
    x: Sample, layer: Array, *, shift: Numbers, scale: Number = 1.0, zero: Number = 0.0, only: Only = None
) -> Sample:
    """Scale hue, saturation and value (0 to 1), and add their `shift` times `layer - zero`. RGB only."""
    return _with_layer(overlay_hsv_p, x, layer, only, zero, scale, *listed(shift))


@primitive("overlay_lightness")
def overlay_lightness_p(image: Node, layer: Node, weight: Node, *, replace: bool) -> Type:
    _need_layer("overlay_lightness", layer)
    return need_rgb("overlay_lightness", image, weight, or_gray=False)


@overlay_lightness_p.lowers_to_kernels
def _(image: Type, layer: Term, weight: Term, *, replace: bool) -> list[Effect]:
    return checked(image, kernels.RELIGHT(layer, unit=weight / layer.type.peak, replaces=float(replace)))


def overlay_lightness(
    x: Sample, layer: Array, *, weight: Number = 1.0, replace: bool = False, only: Only = None
) -> Sample:
    """Take HSL's lightness `layer * weight` of the way to white. Hue and saturation stay. RGB only.

    With `replace`, the lightness becomes that product wherever it is above 0.
    """
    return _with_layer(overlay_lightness_p, x, layer, only, weight, replace=bool(replace))


@primitive("draw_layer")
def draw_layer_p(height: Node, width: Node, shapes: Node, value: Node, opacity: Node, *, dtype: str) -> Type:
    need_numbers(height, width)
    check_choice("dtype", dtype, ("uint8", "float32"))
    if shapes.type.shape[1:] != (3,) and shapes.type.shape[2:] != (2,):
        raise TraceError(f"shapes must be N×3 discs or N×K×2 polygons, but got {shapes.type}")
    channels = value.type.shape[1] if len(value.type.shape) == 2 else 1
    if not channels or len(value.type.shape) > 2 or len(opacity.type.shape) > 1:
        raise TraceError("value and opacity are one number or one for each shape; value may also be N×C")
    return layer_type(dtype, static_int(height), static_int(width), channels)


@draw_layer_p.computes
def _(
    node: Node, height: int, width: int, shapes: np.ndarray, value: Any, opacity: Any, *, dtype: str
) -> Any:
    from augkit.backends.cpu.routines.painting import paint  # numba is slow to import

    layer = np.zeros((*checked_shape((height, width)), node.type.channels), dtype)
    corners, geometry = shapes.shape[1] if shapes.ndim == 3 else 0, int(np.prod(shapes.shape[1:]))
    if not shapes.size:
        return layer
    table = np.empty((len(shapes), geometry + 1 + layer.shape[2]))
    table[:, :geometry], table[:, geometry] = shapes.reshape(-1, geometry), opacity
    table[:, geometry + 1 :] = np.reshape(value, (-1, layer.shape[2]))
    if not np.isfinite(table).all():
        raise DataError("the shapes of draw_layer, their values and their opacities must be finite")
    table[:, geometry:] = table[:, geometry:].clip(0, 1)
    paint(layer, table, corners)
    return layer


def draw_layer(
    size: Numbers, shapes: Array, *, value: Numbers = 1.0, opacity: Numbers = 1.0, dtype: str = "float32"
) -> Any:
    """A black layer of `size`, on which shapes are painted in turn wherever they cover a pixel's centre.

    `shapes` is N × (x, y, radius) for discs, or N × K × (x, y) for polygons. `value` and `opacity` run from 0
    to 1, and are one number or one for each shape. An N×C `value` gives C channels. "uint8" is the faster
    `dtype`, and rounds after each shape.
    """
    return apply(draw_layer_p, *listed(size), shapes, value, opacity, dtype=dtype)


@primitive("plasma")
def plasma_p(height: Node, width: Node, seed: Node, roughness: Node, *, tiled: bool) -> Type:
    need_numbers(height, width, seed, roughness)
    return layer_type("float32", static_int(height), static_int(width), 1)


@plasma_p.computes
def _(node: Node, height: int, width: int, seed: int, roughness: float, *, tiled: bool) -> np.ndarray:
    from augkit.backends.cpu.routines import fractals  # numba is slow to import

    checked_shape((max(height, width),) * 2)
    make = fractals.tiled_plasma if tiled else fractals.plasma
    return make(int(height), int(width), int(seed) % 2**52, roughness)[..., None]


def plasma(size: Numbers, *, seed: Number, roughness: Number = 0.5, tiled: bool = False) -> Any:
    """A layer with a diamond-square fractal from 0 to 1. Each finer level has `roughness` times the noise.

    It is Albumentations' variant, or with `tiled` the classic one, which wraps around at a power of two.
    """
    fits = (roughness >= 0) & (roughness <= MAX_ROUGHNESS)
    require(fits, f"roughness must be from 0 to {MAX_ROUGHNESS}, not {{}}", roughness)
    return apply(plasma_p, *listed(size), seed, roughness, tiled=bool(tiled))
