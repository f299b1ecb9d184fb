"""Ops that make an image look like another one. Both need as many colours, in the same order."""

from typing import Any

import numpy as np

from augkit.errors import DataError, TraceError
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import Type
from augkit.ops.arguments import Array, Number, Only, Sample
from augkit.ops.conversions import to_dtype
from augkit.ops.dispatch import apply
from augkit.ops.gathering import need_channels_last
from augkit.ops.geometry import resize
from augkit.ops.images import need_colors
from augkit.ops.layers import layer_type, overlay
from augkit.ops.remapping import apply_curve_p
from augkit.ops.samples import map_images, size, typed_items
from augkit.plan.kernels import LEVELS


def _need_alike(op: str, image: Node, reference: Node, number: Node) -> Type:
    ours, theirs = (need_channels_last(op, need_colors(op, x, number)) for x in (image, reference))
    if (ours.colors, ours.is_bgr) != (theirs.colors, theirs.is_bgr):
        raise TraceError(
            f"{op} needs a reference with the image's colours in the same order, but got {ours.colors} "
            f"({ours.field}) and {theirs.colors} ({theirs.field}). Declare both with one color="
        )
    return ours


@primitive("matching_curve")
def matching_curve_p(image: Node, reference: Node, weight: Node) -> Type:
    if {image.type.dtype, reference.type.dtype} != {"uint8"}:
        raise TraceError(f"matching_curve counts bytes, but got {image.type} and {reference.type}")
    return Type("float32", (LEVELS, _need_alike("match_histograms", image, reference, weight).colors))


@matching_curve_p.computes
def _(node: Node, image: np.ndarray, reference: np.ndarray, weight: float) -> np.ndarray:
    from augkit.backends.cpu.routines.measuring import histograms  # numba is slow to import

    ours, theirs = (histograms(np.ascontiguousarray(np.atleast_3d(x))) for x in (image, reference))
    shares, curves = np.linspace(0, 1, LEVELS), []
    for own, other in zip(ours[: node.args[0].type.colors], theirs, strict=False):
        ranks = other[other > 0].cumsum() / other.sum()
        curves.append(np.interp(own.cumsum() / own.sum(), ranks, shares[other > 0]))
    return np.stack(curves, 1) * weight + shares[:, None] * (1 - weight)


def match_histograms(x: Sample, reference: Array, *, weight: Number = 1.0, only: Only = None) -> Sample:
    """Move each value `weight` of the way to the reference's value of the same rank, among 256 levels."""
    levels = to_dtype(typed_items(reference)[0], dtype="uint8")

    def match(image: Any) -> Any:
        curve = apply(matching_curve_p, to_dtype(image, dtype="uint8"), levels, weight)
        return apply(apply_curve_p, image, curve)

    return map_images(x, match, only)


@primitive("amplitude_change")
def amplitude_change_p(image: Node, reference: Node, reach: Node) -> Type:
    kind = _need_alike("swap_amplitudes", image, reference, reach)
    return layer_type("float32", kind.size[0], kind.size[1], kind.colors)


def _waves(side: int, reach: int) -> np.ndarray:
    """The rows of the Fourier matrix for the low frequencies."""
    start = (side - 1) // 2 - reach
    frequencies = np.arange(max(start, 0), min(start + 2 * reach, side)) - side // 2
    roots = np.exp(-2j * np.pi * np.arange(side) / side).astype(np.complex64)
    return roots[np.outer(frequencies, np.arange(side)) % side]


@amplitude_change_p.computes
def _(node: Node, image: np.ndarray, reference: np.ndarray, reach: float) -> np.ndarray:
    """Only a few frequencies change, and products of matrices give those sooner than a whole transform."""
    (height, width), colors = image.shape[:2], node.type.channels
    if reference.shape[:2] != (height, width):
        raise DataError("the reference must be of the image's size")
    down, across = _waves(height, int(reach)), _waves(width, int(reach))
    parts = np.concatenate([down.real, down.imag])

    def spectrum(picture: np.ndarray, kind: Type) -> np.ndarray:
        black, white = kind.black_and_white
        values = np.subtract(picture.reshape(height, -1), black, dtype=np.float32)
        rows = (parts @ values).reshape(2, len(down), width, kind.channels)
        return across @ (rows[0] + 1j * rows[1])[..., :colors] / (white - black)

    ours, theirs = spectrum(image, node.args[0].type), spectrum(reference, node.args[1].type)
    change = (np.abs(theirs) * np.exp(1j * np.angle(ours)) - ours) / (height * width)
    rows = (across.conj().T @ change).reshape(len(down), width * colors)
    return (parts.T @ np.concatenate([rows.real, rows.imag])).reshape(height, width, colors)


def swap_amplitudes(x: Sample, reference: Array, *, reach: Number, only: Only = None) -> Sample:
    """Give the lowest frequencies the reference's Fourier amplitudes. Their phases stay.

    They are a square of `2 * reach` a side, placed as in Albumentations: from `-reach` on an odd side, and
    from `-reach - 1` on an even one. The reference is stretched to the image's size.
    """
    other = typed_items(reference)[0]

    def swap(image: Any) -> Any:
        stretched = resize(other, size=size(image), antialias=False)
        return overlay(image, apply(amplitude_change_p, image, stretched, reach), shift=1.0)

    return map_images(x, swap, only)
