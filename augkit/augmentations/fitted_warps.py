"""Straight warps that can fit the picture to its frame, with Albumentations' geometry and parameters."""

from functools import reduce
from typing import Any, TypeVar

import augkit as ak
from augkit.augmentations.draws import draw_around_zero
from augkit.augmentations.matrices import (
    Matrix,
    cos_and_sin,
    in_order,
    inverted,
    mapped,
    rotation,
    scaling,
    square_to_corners,
    translation,
)
from augkit.augmentations.warps import Degrees, RotateMethod, Slant, warped
from augkit.parameters import Border, Fill, Interpolation, NonNegative, Positive, Span
from augkit.steps import augmentation

__all__ = ["affine_xy", "perspective_crop", "safe_rotate"]

T = TypeVar("T")
PerAxis = Span[T] | tuple[T, T, T, T]

SQUARE = ((0, 0), (1, 0), (1, 1), (0, 1))
DEEPEST_CORNER = 0.32  # a share of the side; under a third, no quadrilateral can fold


@augmentation
def affine_xy(
    sample: Any,
    *,
    scale: PerAxis[Positive] | None = None,
    degrees: Degrees | None = None,
    shear: PerAxis[Slant] | None = None,
    translate_percent: PerAxis[float] | None = None,
    translate_px: PerAxis[int] | None = None,
    keep_ratio: bool = False,
    balanced_scale: bool = False,
    fit_output: bool = False,
    rotate_method: RotateMethod = "largest_box",
    interpolation: Interpolation = "bilinear",
    antialias: bool = True,
    fill: Fill = 0,
    border: Border = "constant",
) -> Any:
    """Scale, rotate and shear about the middle, then shift, with draws of its own for each axis.

    `scale`, `shear` and the shift each take one number, a range, or `(x low, x high, y low, y high)`. The
    shift is `translate_percent`, in shares of the sides, or `translate_px`. With none of these or `degrees`
    named, the scale is (0.8, 1.2), the angle ±15 and the shift (-0.1, 0.1).

    `keep_ratio` scales y as x, and `balanced_scale` makes shrinking as likely as growing. With `fit_output`
    the canvas is sized to hold all of the picture. `rotate_method` is as in `rotate`.
    """
    if all(strength is None for strength in (scale, degrees, shear, translate_percent, translate_px)):
        scale, degrees, translate_percent = (0.8, 1.2), 15.0, (-0.1, 0.1)
    height, width = size = ak.ops.size(sample)
    steps = [translation(-width / 2, -height / 2)]
    if scale is not None:
        across, down = (_draw_factor(low, high, balanced_scale) for low, high in _by_axis(scale))
        steps.append(scaling(across, across if keep_ratio else down))
    if degrees is not None:
        steps.append(rotation(draw_around_zero(degrees)))
    if shear is not None:
        x, y = (-sin / cos for cos, sin in map(cos_and_sin, map(draw_around_zero, _by_axis(shear))))
        steps.append([[1, x, 0], [y, 1, 0], [0, 0, 1]])
    if translate_px is not None:
        steps.append(translation(*(ak.random.integers(a, b + 1) for a, b in _by_axis(translate_px))))
    elif translate_percent is not None:
        x, y = map(draw_around_zero, _by_axis(translate_percent))
        steps.append(translation(ak.ops.cast(x * width, "int64"), ak.ops.cast(y * height, "int64")))
    matrix = in_order(*steps, translation(width / 2, height / 2))
    if fit_output:
        # Albumentations measures from the first pixel's centre, and adds a pixel.
        bounds = _bounds(in_order(translation(0.5, 0.5), matrix, translation(-0.5, -0.5)), height, width)
        (left, right), (top, bottom) = ((ak.ops.floor(a + 1e-9), ak.ops.ceil(b - 1e-9)) for a, b in bounds)
        matrix, size = in_order(matrix, translation(-left, -top)), (bottom - top + 1, right - left + 1)
    options = {"interpolation": interpolation, "antialias": antialias, "fill": fill, "border": border}
    return warped(sample, matrix, size, rotate_method, **options)


@affine_xy.check
def _ranges_agree(
    scale: Any, shear: Any, translate_percent: Any, translate_px: Any, keep_ratio: bool
) -> None:
    if translate_percent is not None and translate_px is not None:
        raise ak.ConfigError("give translate_percent or translate_px, not both.")
    for limits in filter(None, (scale, shear, translate_percent, translate_px)):
        if any(low > high for low, high in _by_axis(limits)):
            raise ak.ConfigError(f"four numbers are (x low, x high, y low, y high), unlike {limits}.")
    if keep_ratio and scale and scale[:2] != scale[-2:]:
        raise ak.ConfigError(f"keep_ratio needs one range for both axes, but scale is {scale}.")


def _by_axis(limits: tuple) -> tuple[tuple, tuple]:
    return limits[:2], limits[-2:]


def _draw_factor(low: Any, high: Any, balanced: bool) -> Any:
    if balanced:
        shrinks = ak.ops.where((low < 1) & (high > 1), ak.random.coin_flip(), low < 1)
        low, high = ak.ops.where(shrinks, low, 1.0), ak.ops.where(shrinks, 1.0, high)
    return ak.random.uniform(low, high)


def _bounds(matrix: Matrix, height: Any, width: Any) -> list[tuple[Any, Any]]:
    """The least and the most x, and then y, of the moved frame."""
    corners = [mapped(matrix, x * width, y * height) for x, y in SQUARE]
    return [(reduce(ak.ops.minimum, x), reduce(ak.ops.maximum, x)) for x in zip(*corners, strict=True)]


@augmentation
def safe_rotate(
    sample: Any,
    *,
    degrees: Degrees = 90.0,
    rotate_method: RotateMethod = "largest_box",
    interpolation: Interpolation = "bilinear",
    antialias: bool = True,
    fill: Fill = 0,
    border: Border = "constant",
) -> Any:
    """Rotate as `rotate` does, and scale each axis so that all of the picture just fits its old frame."""
    (height, width), angle = ak.ops.size(sample), draw_around_zero(degrees)
    cos, sin = map(abs, cos_and_sin(angle))
    matrix = in_order(
        translation(-width / 2, -height / 2),
        rotation(angle),
        scaling(width / (width * cos + height * sin), height / (width * sin + height * cos)),
        translation(width / 2, height / 2),
    )
    options = {"interpolation": interpolation, "antialias": antialias, "fill": fill, "border": border}
    return warped(sample, matrix, (height, width), rotate_method, **options)


@augmentation
def perspective_crop(
    sample: Any,
    *,
    scale: Span[NonNegative] = (0.05, 0.1),
    keep_size: bool = True,
    fit_output: bool = False,
    interpolation: Interpolation = "bilinear",
    antialias: bool = True,
    fill: Fill = 0,
    border: Border = "constant",
) -> Any:
    """Zoom into a quadrilateral, which leaves no fill. This is Albumentations' `Perspective`.

    Each corner moves inwards by normal draws, whose deviation is a share of the sides drawn from `scale`.
    The quadrilateral is stretched to the picture's size, and as much as its own longest sides measure is
    kept from the top left. With `fit_output`, all of the picture is kept. `keep_size` resizes the result to
    the size of the input.
    """
    (height, width), deviation = ak.ops.size(sample), ak.random.uniform(*scale)
    moves = [[abs(ak.random.normal(0.0, deviation)) % DEEPEST_CORNER for _ in "xy"] for _ in SQUARE]
    corners = [
        (abs(x - a) * width, abs(y - b) * height) for (x, y), (a, b) in zip(SQUARE, moves, strict=True)
    ]
    matrix, size = onto_frame(corners, (height, width), fit_output)
    if keep_size:
        matrix, size = in_order(matrix, scaling(width / size[1], height / size[0])), (height, width)
    matrix = in_order(translation(-0.5, -0.5), matrix, translation(0.5, 0.5))  # it maps pixels' centres
    return ak.ops.warp(
        sample,
        matrix=matrix,
        size=size,
        interpolation=interpolation,
        antialias=antialias,
        fill=fill,
        border=border,
    )


def onto_frame(corners: list, frame: tuple[Any, Any], fit_output: bool) -> tuple[Matrix, tuple[Any, Any]]:
    """The matrix that takes a quadrilateral, clockwise from the top left, to the frame; and the size kept."""
    height, width = frame
    matrix = in_order(inverted(square_to_corners(corners)), scaling(width, height))
    if fit_output:
        (left, right), (top, bottom) = _bounds(matrix, height, width)
        return in_order(matrix, translation(-left, -top)), (round(bottom - top), round(right - left))
    sides = [
        ak.ops.sqrt((x - corners[i - 1][0]) ** 2 + (y - corners[i - 1][1]) ** 2)
        for i, (x, y) in enumerate(corners)
    ]
    rows, columns = (ak.ops.maximum(ak.ops.floor(ak.ops.maximum(*sides[i::2])), 1) for i in (0, 1))
    return matrix, (rows, columns)
