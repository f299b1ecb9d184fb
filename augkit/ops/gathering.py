"""Ops that make a pixel from others near it. They take `x` and `only` as the colour ops do."""

from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import TraceError, check_choice
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.terms import Term
from augkit.graph.types import Type
from augkit.ops.annotations import update, values
from augkit.ops.arguments import Array, Number, Only, Sample
from augkit.ops.arrays import cast
from augkit.ops.conversions import to_dtype
from augkit.ops.dispatch import apply
from augkit.ops.filters import convolve_p
from augkit.ops.images import bounds, checked, linear, need_colors, need_image, on_images
from augkit.ops.layers import layer_type
from augkit.ops.numbers import require
from augkit.ops.samples import typed_items
from augkit.plan import kernels
from augkit.plan.kernels import MAX_ZOOMS, Effect
from augkit.plan.tables import FilterBorder

SIGNS = {"dilation": 1, "erosion": -1}
MAX_REACH = 1024  # of a shuffle


def need_channels_last(op: str, kind: Type) -> Type:
    if kind.channels_first:
        raise TraceError(f"{op} needs channels last; move it ahead of channels_first with `before`")
    return kind


def _need_element(element: Node, operation: str) -> None:
    check_choice("operation", operation, tuple(SIGNS))
    kind = element.type
    if kind.dtype != "float32" or len(kind.shape) != 2 or kind.field is not None or 0 in kind.shape:
        raise TraceError(f"the element must be a matrix that marks neighbours, but got {kind}")


@primitive("convolve_colors")
def convolve_colors_p(image: Node, kernel: Node) -> Type:
    convolve_p.infer(image, kernel, border="reflect")
    return need_colors("convolve_colors", image)


@convolve_colors_p.lowers_to_kernels
def _(image: Type, kernel: Term) -> list[Effect]:
    summed = kernels.CONVOLVE(kernel, colors=image.colors, border=FilterBorder.REFLECT.value)
    return checked(image, summed, linear(image, bounds(image), [1.0] * image.colors, [0.0] * image.colors))


def convolve_colors(x: Sample, *, kernel: Array, only: Only = None) -> Sample:
    """`convolve` with a reflected border, clipped to black and white: for kernels with negative weights."""
    return on_images(convolve_colors_p, x, only, cast(kernel, "float32"))


@primitive("morphology")
def morphology_p(image: Node, element: Node, *, operation: str) -> Type:
    _need_element(element, operation)
    return need_image("morphology", image)


@morphology_p.lowers_to_kernels
def _(image: Type, element: Term, *, operation: str) -> list[Effect]:
    return [kernels.MORPH(element, colors=image.colors, sign=SIGNS[operation])]


@primitive("mask_morphology")
def mask_morphology_p(mask: Node, element: Node, *, operation: str) -> Type:
    _need_element(element, operation)
    if not mask.type.is_pixels:
        raise TraceError(f"mask_morphology needs a mask, but got {mask.type}")
    return mask.type


@mask_morphology_p.computes
def _(node: Node, mask: np.ndarray, element: np.ndarray, *, operation: str) -> np.ndarray:
    axis, extreme = node.type.height_axis, np.maximum if operation == "dilation" else np.minimum
    if not mask.size:
        return mask
    result, (height, width) = mask.copy(), mask.shape[axis : axis + 2]
    margins = [(0, 0)] * mask.ndim
    margins[axis : axis + 2] = [(side // 2, side // 2) for side in element.shape]
    padded = np.pad(mask, margins, "edge")
    for y, x in np.argwhere(element):
        extreme(result, padded[(slice(None),) * axis + np.s_[y : y + height, x : x + width]], out=result)
    return result


def morphology(
    x: Sample, *, element: Array, operation: str = "dilation", masks: bool = False, only: Only = None
) -> Sample:
    """The greatest ("dilation") or least ("erosion") of each value and the neighbours that `element` marks.

    `element` is a matrix centred at (height // 2, width // 2). With `masks`, a sample's masks change too.
    """
    marks = cast(element, "float32")
    x = on_images(morphology_p, x, only, marks, operation=operation)
    found = values(x, fields.Mask) | values(x, fields.Masks) if masks else {}
    changed = {key: apply(mask_morphology_p, mask, marks, operation=operation) for key, mask in found.items()}
    return update(x, changed) if changed else x


@primitive("zoom_blur")
def zoom_blur_p(image: Node, count: Node, step: Node) -> Type:
    return need_image("zoom_blur", image, count, step)


@zoom_blur_p.lowers_to_kernels
def _(image: Type, count: Term, step: Term) -> list[Effect]:
    return [kernels.ZOOM(colors=image.colors, count=count, step=step)]


def zoom_blur(x: Sample, *, count: Number, step: Number, only: Only = None) -> Sample:
    """The mean of the image and of `count` linear zooms into its centre, by 1, 1 + `step` and so on."""
    require((count >= 0) & (count <= MAX_ZOOMS), f"count must be from 0 to {MAX_ZOOMS}, not {{}}", count)
    require(step >= 0, "step must be 0 or more, not {}", step)
    return on_images(zoom_blur_p, x, only, count, step)


@primitive("shuffle_pixels")
def shuffle_pixels_p(image: Node, seed: Node, reach: Node, rounds: Node, *, swap: bool) -> Type:
    return need_channels_last("shuffle_pixels", need_image("shuffle_pixels", image, seed, reach, rounds))


@shuffle_pixels_p.computes
def _(node: Node, image: np.ndarray, seed: int, reach: int, rounds: int, *, swap: bool) -> np.ndarray:
    from augkit.backends.cpu.routines.rearranging import shuffled_order  # numba is slow to import

    order = shuffled_order(len(image), image.shape[1], int(reach), int(rounds), int(seed) % 2**32, swap)
    pixels = image.reshape(len(order), -1)
    result = pixels.take(order, 0)
    result[:, node.type.colors :] = pixels[:, node.type.colors :]
    return result.reshape(image.shape)


def shuffle_pixels(
    x: Sample, *, seed: Number, reach: Number, rounds: Number = 1, swap: bool = True, only: Only = None
) -> Sample:
    """In each round, exchange every pixel with one from `-reach` to `reach - 1` away. A rim takes no turn.

    With `swap` all do so at once. Without, each in turn copies its partner, from the bottom right.
    """
    require((reach >= 0) & (reach <= MAX_REACH), f"reach must be from 0 to {MAX_REACH}, not {{}}", reach)
    return on_images(shuffle_pixels_p, x, only, seed, reach, rounds, swap=bool(swap))


@primitive("superpixels")
def superpixels_p(image: Node, chosen: Node) -> Type:
    if len(chosen.type.shape) != 1:
        raise TraceError(f"chosen must have a boolean for each segment, but got {chosen.type}")
    return need_channels_last("superpixels", need_colors("superpixels", image))


@superpixels_p.computes
def _(node: Node, image: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    from augkit.backends.cpu.routines.rearranging import segment  # numba is slow to import

    result = image.copy()
    colors = result.reshape(*image.shape[:2], -1)[..., : node.type.colors]
    shares = np.array(colors, np.float32, order="C")
    labels = segment(shares / max(shares.max(), np.float32(1e-6)), len(chosen))
    sizes = np.maximum(np.bincount(labels), 1)
    means = np.stack([np.bincount(labels, plane.ravel()) / sizes for plane in np.moveaxis(shares, 2, 0)], 1)
    grid = labels.reshape(image.shape[:2])
    is_chosen = chosen.take(grid, mode="wrap") != 0
    colors[is_chosen] = (means if image.dtype.kind == "f" else means.round())[grid[is_chosen]]
    return result


def superpixels(x: Sample, *, chosen: Array, only: Only = None) -> Sample:
    """Cut the image into about `len(chosen)` compact segments by SLIC. The chosen take their mean colour."""
    return on_images(superpixels_p, x, only, chosen)


@primitive("edge_distance")
def edge_distance_p(image: Node, low: Node, high: Node, limit: Node) -> Type:
    kind = need_channels_last("edge_distance", need_colors("edge_distance", image, low, high, limit))
    if (kind.channels, kind.dtype) != (1, "uint8"):
        raise TraceError(f"edge_distance needs an image of one channel, but got {kind}")
    return layer_type("float32", kind.size[0], kind.size[1], 1)


@edge_distance_p.computes
def _(node: Node, image: np.ndarray, low: float, high: float, limit: float) -> np.ndarray:
    from augkit.backends.cpu.routines.measuring import edge_distances  # numba is slow to import

    levels = np.ascontiguousarray(image.reshape(image.shape[:2]))
    return np.minimum(edge_distances(levels, max(int(low), 0), int(high)) / limit, 1)[..., None]


def edge_distance(layer: Array, *, low: Number, high: Number, limit: Number) -> Any:
    """A layer with the distance to a gray layer's nearest edge, from 0 to 1 at `limit` pixels or more.

    The edges are Canny's, with the thresholds `low` and `high` in levels out of 255 as OpenCV has them.
    """
    require(limit > 0, "limit must be above 0, not {}", limit)
    return apply(edge_distance_p, to_dtype(typed_items(layer)[0], dtype="uint8"), low, high, limit)
