"""Ops that give each colour a new one. They take `x` and `only` as the colour ops do."""

from dataclasses import replace
from typing import Any

import numpy as np

from augkit.errors import DataError, TraceError
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.terms import Term
from augkit.graph.types import Type
from augkit.ops.arguments import Array, Matrix, Number, Numbers, Only, Sample
from augkit.ops.arrays import cast
from augkit.ops.color import color_count
from augkit.ops.dispatch import apply, type_of
from augkit.ops.images import (
    LUMA,
    checked,
    dtype_limits,
    fitted,
    linear,
    list_lengths,
    listed,
    need_colors,
    need_count,
    need_image,
    need_pairs,
    need_rgb,
    on_images,
    paired,
    per_color,
)
from augkit.ops.samples import map_images
from augkit.plan import kernels
from augkit.plan.kernels import Effect

_RIDGE = 1e-6  # keeps two stains of one colour apart


@primitive("bleach")
def bleach_p(image: Node, below: Node, gain: Node) -> Type:
    return need_rgb("bleach", image, below, gain, or_gray=False)


@bleach_p.lowers_to_kernels
def _(image: Type, below: Term, gain: Term) -> list[Effect]:
    return checked(image, kernels.BLEACH(below=below, gain=gain))


def bleach(x: Sample, *, below: Number, gain: Number, only: Only = None) -> Sample:
    """Multiply HSL's lightness by `gain` where it is under `below`. Hue and saturation stay. RGB only."""
    return on_images(bleach_p, x, only, below, gain)


@primitive("apply_curve")
def apply_curve_p(image: Node, table: Node) -> Type:
    kind, shape = need_colors("apply_curve", image), table.type.shape
    is_table = table.type.dtype == "float32" and table.type.field is None and shape[1:] == (kind.colors,)
    if not is_table or (shape[0] or 0) < 2:
        raise TraceError(
            f"the table needs two or more fixed rows of 1 or {kind.colors} values, not {table.type}"
        )
    return kind


@apply_curve_p.lowers_to_kernels
def _(image: Type, table: Term) -> list[Effect]:
    return checked(image, kernels.TABLE_CURVE(table))


def apply_curve(x: Sample, *, table: Array, only: Only = None) -> Sample:
    """Map values through a table of shares of white, at even steps from black to white and linear between.

    `table` is a vector, or has a column for each colour in the image's own order.
    """

    def follow(image: Any) -> Any:
        columns = table if len(type_of(table).shape) == 2 else table[:, None] * np.ones(color_count(image))
        return apply(apply_curve_p, image, cast(columns, "float32"))

    return map_images(x, follow, only)


@primitive("shift_and_mix")
def shift_and_mix_p(image: Node, *numbers: Node) -> Type:
    need_count("shift_and_mix", numbers, 12)
    return need_rgb("shift_and_mix", image, *numbers, or_gray=False)


@shift_and_mix_p.lowers_to_kernels
def _(image: Type, *numbers: Term) -> list[Effect]:
    shifts, matrix = [shift * image.peak for shift in per_color(image, numbers[:3])], numbers[3:]
    moved = linear(image, dtype_limits("float32"), [1.0] * 3, shifts)
    return checked(image, moved, kernels.MIX(matrix=matrix[::-1] if image.is_bgr else matrix))


def shift_and_mix(x: Sample, *, shift: Numbers, matrix: Matrix, only: Only = None) -> Sample:
    """Add `shift` to red, green and blue, and then `mix_colors`, with no clipping between. RGB only."""
    entries = [entry for row in listed(matrix) for entry in listed(row)]
    return on_images(shift_and_mix_p, x, only, *listed(shift), *entries)


@primitive("adjust_stains")
def adjust_stains_p(image: Node, *numbers: Node) -> Type:
    """The two stains, their scales, their shifts, and the luma below which a pixel is tissue."""
    need_count("adjust_stains", numbers, 11)
    return need_rgb("adjust_stains", image, *numbers, or_gray=False)


@adjust_stains_p.lowers_to_kernels
def _(image: Type, *numbers: Term) -> list[Effect]:
    """Concentrations are the least-squares fit of the stains to the densities, so all is linear in these."""
    first, second = per_color(image, numbers[:3]), per_color(image, numbers[3:6])
    pairs, (scale_1, scale_2, shift_1, shift_2, below) = list(zip(first, second, strict=True)), numbers[6:]
    own_1, own_2 = (sum((value * value for value in stain), _RIDGE) for stain in (first, second))
    shared = sum(a * b for a, b in pairs)
    determinant = own_1 * own_2 - shared * shared
    fits = [
        ((a * own_2 - b * shared) / determinant, (b * own_1 - a * shared) / determinant) for a, b in pairs
    ]
    stain = kernels.STAIN(
        below=below,
        weights=per_color(image, LUMA),
        matrix=[a * p + b * q for a, b in pairs for p, q in fits],
        tissue=[a * p * scale_1 + b * q * scale_2 for a, b in pairs for p, q in fits],
        shifts=[a * shift_1 + b * shift_2 for a, b in pairs],
    )
    return checked(image, stain)


def adjust_stains(
    x: Sample, *, stains: Matrix, scale: Numbers, shift: Numbers, below: Number = 0.85, only: Only = None
) -> Sample:
    """Split each pixel into two stains, and scale and shift their concentrations where the luma is `below`.

    `stains` has a row of RGB optical densities for each. What neither explains is lost. RGB only.
    """
    entries = [entry for row in listed(stains) for entry in listed(row)]
    return on_images(adjust_stains_p, x, only, *entries, *listed(scale), *listed(shift), below)


@primitive("denormalize")
def denormalize_p(image: Node, *means_and_stds: Node) -> Type:
    kind = need_image("denormalize", image, *means_and_stds)
    need_pairs("denormalize", kind, means_and_stds, *list_lengths(kind))
    return replace(kind.without_range(), dtype="float32", standardized=False)


@denormalize_p.lowers_to_kernels
def _(image: Type, *numbers: Term) -> list[Effect]:
    middle = len(numbers) // 2
    means, stds = (per_color(image, fitted(image, part)) for part in (numbers[:middle], numbers[middle:]))
    return [linear(image, dtype_limits("float32"), [std / image.peak for std in stds], means, 1 / image.peak)]


def denormalize(x: Sample, *, mean: Numbers, std: Numbers, only: Only = None) -> Sample:
    """`value * std + mean` as float32, which undoes `normalize`. Integers count as shares of white."""
    return on_images(denormalize_p, x, only, *paired("mean and std", mean, std))


@primitive("linear_transformation")
def linear_transformation_p(image: Node, matrix: Node, mean: Node) -> Type:
    kind, shape = need_image("linear_transformation", image), matrix.type.shape
    if kind.dtype != "float32":
        raise TraceError(f"linear_transformation needs float32, but got {kind}; put to_dtype ahead of it")
    if len(shape) != 2 or shape[0] != shape[1] or mean.type.shape != shape[:1]:
        raise TraceError(
            f"linear_transformation needs a D×D matrix and D means, not {matrix.type} and {mean.type}"
        )
    return replace(kind.without_range(), standardized=True)


@linear_transformation_p.computes
def _(node: Node, image: np.ndarray, matrix: np.ndarray, mean: np.ndarray) -> np.ndarray:
    axis = 0 if node.type.channels_first or image.ndim == 2 else 2
    planes = np.moveaxis(image, axis, 0)
    if len(matrix) == image.size:
        return np.moveaxis(((planes.ravel() - mean) @ matrix).reshape(planes.shape), 0, axis)
    if len(matrix) != node.type.channels:
        raise DataError(
            f"the matrix is for {len(matrix)} values, not an image of {image.shape}; resize it first"
        )
    return np.moveaxis(
        (matrix.T @ (planes.reshape(len(mean), -1) - mean[:, None])).reshape(planes.shape), 0, axis
    )


def linear_transformation(x: Sample, *, matrix: Array, mean: Array, only: Only = None) -> Sample:
    """Flatten a float32 image channel by channel, subtract `mean`, and multiply by `matrix` from the right.

    A matrix with a row for each channel is applied to each pixel. The result counts as normalized.
    """
    return on_images(linear_transformation_p, x, only, cast(matrix, "float32"), cast(mean, "float32"))
