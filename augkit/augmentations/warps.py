"""Warps that keep straight lines straight.

What the picture no longer covers takes `fill`, or with a `border` other than "constant", the picture's own
pixels.
"""

from typing import Annotated, Any, Literal, cast

import augkit as ak
from augkit.augmentations.draws import draw_around_zero
from augkit.augmentations.finding import fill_or_grey, sides_of, upright_corners, within_frame
from augkit.augmentations.matrices import (
    Matrix,
    cos_and_sin,
    in_order,
    rotation,
    scaling,
    shearing,
    square_to_corners,
    translation,
)
from augkit.parameters import Border, Fill, Interpolation, Interval, NonNegative, Positive, Share, Span
from augkit.steps import augmentation
from augkit.steps.building import Size
from augkit.steps.validation import Range

__all__ = ["affine", "affine_crop", "perspective", "rotate"]

Degrees = NonNegative | Interval[float]
RotateMethod = Literal["largest_box", "ellipse"]
Slant = Annotated[float, Range(gt=-90, lt=90)]
Shear = Annotated[float, Range(0, lt=90)] | Interval[Slant] | tuple[Slant, Slant, Slant, Slant]


@augmentation
def rotate(
    sample: Any,
    *,
    degrees: Degrees = 15.0,
    expand: bool = False,
    crop_border: bool = False,
    rotate_method: RotateMethod = "largest_box",
    center: tuple[float, float] | None = None,
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
    border: Border = "constant",
) -> Any:
    """Rotate counter-clockwise by an angle drawn from `degrees`: a `(low, high)` pair, or ± one number.

    `center` is the pivot `(x, y)` in pixels, by default the middle. With `expand`, the canvas grows to
    hold all four corners, and the pivot makes no difference. With `crop_border`, it shrinks to the largest
    rectangle that shows no fill. A box becomes the bounds of its own turned outline, or with
    `rotate_method="ellipse"` those of the ellipse in it, which fit round objects better.
    """
    height, width = size = ak.ops.size(sample)
    angle = draw_around_zero(degrees)
    x, y = target = (width / 2, height / 2) if center is None or expand else center
    if expand:
        size = (_turned_side(height, width, angle), _turned_side(width, height, angle))
        target = (size[1] / 2, size[0] / 2)
    matrix = in_order(translation(-x, -y), rotation(angle), translation(*target))
    if crop_border:
        (top, rows), (left, columns) = map(_centred_span, size, _inner_sides(height, width, angle))
        matrix, size = in_order(matrix, translation(-left, -top)), (rows, columns)
    return warped(sample, matrix, size, rotate_method, interpolation=interpolation, fill=fill, border=border)


@rotate.check
def _one_canvas(expand: bool, crop_border: bool, center: Any) -> None:
    if crop_border and (expand or center is not None):
        raise ak.ConfigError(
            "crop_border turns about the middle and shrinks the canvas; unset expand and center."
        )


def _inner_sides(height: Any, width: Any, angle: Any) -> tuple[Any, Any]:
    """Of the largest upright rectangle in the turned picture.

    Either two of its corners touch the picture's long sides, or each of the four touches a side.
    """
    cos, sin = map(abs, cos_and_sin(angle))
    short, long = ak.ops.minimum(height, width), ak.ops.maximum(height, width)
    if short <= 2 * sin * cos * long + 1e-9:
        first, second = short / (2 * cos), short / (2 * sin)
        return ak.ops.where(width >= height, first, second), ak.ops.where(width >= height, second, first)
    twice = cos * cos - sin * sin
    return (height * cos - width * sin) / twice, (width * cos - height * sin) / twice


def _centred_span(side: Any, length: Any) -> tuple[Any, Any]:
    start, end = (ak.ops.clip(ak.ops.floor((side + x) / 2 + 1e-9), 0, side) for x in (-length, length))
    return start, ak.ops.maximum(end - start, 1)


def warped(sample: Any, matrix: Matrix, size: tuple[Any, Any], rotate_method: str, **options: Any) -> Any:
    """An affine warp. Masks and polygons say more of an object's shape than an ellipse, so they go first."""
    boxes = list(ak.ops.values(sample, ak.Boxes).items())[:1]
    if rotate_method != "ellipse" or not boxes or ak.ops.values(sample, ak.Masks, ak.Polygons):
        return ak.ops.warp(sample, matrix=matrix, size=size, **options)
    ((key, value),) = boxes
    bounds = _ellipse_bounds(ak.ops.box_corners(value), matrix)
    # As a field, the bounds lose the same rows as the other values.
    sample = ak.ops.update(sample, {"ellipse bounds": ak.ops.declare(bounds, ak.PerObject())})
    sample = ak.ops.warp(sample, matrix=matrix, size=size, **options)
    spare, bounds = list(ak.ops.values(sample, ak.PerObject).items())[-1]
    shown = within_frame(bounds, size)
    (widths, heights), (whole_widths, whole_heights) = sides_of(shown), sides_of(bounds)
    field = cast(ak.Boxes, ak.ops.fields(sample)[key])
    least = whole_widths * whole_heights * field.min_visible
    moved = ak.ops.with_corners(ak.ops.values(sample, ak.Boxes)[key], shown)
    sample = ak.ops.update(sample, {key: moved, spare: None})
    return ak.ops.take_objects(sample, keep=widths * heights >= least - 1e-9)


def _ellipse_bounds(corners: Any, matrix: Matrix) -> Any:
    widths, heights = sides_of(corners)
    x, y = corners[:, 0] + widths / 2, corners[:, 1] + heights / 2
    middles = [a * x + b * y + c for a, b, c in matrix[:2]]
    reaches = [ak.ops.sqrt((a * widths) ** 2 + (b * heights) ** 2) / 2 for a, b, _ in matrix[:2]]
    ends = [middle + sign * reach for sign in (-1, 1) for middle, reach in zip(middles, reaches, strict=True)]
    return ak.ops.stack(ends, axis=1)


def _turned_side(side: Any, other: Any, angle: Any) -> Any:
    """Both ends grow by whole pixels, as in Pillow. A quarter turn swaps the sides."""
    cos, sin = cos_and_sin(angle)
    growth = ak.ops.ceil((abs(cos) * side + abs(sin) * other - side) / 2 - 1e-9)
    return ak.ops.where(cos == 0, other, side + 2 * growth)


@augmentation
def affine(
    sample: Any,
    *,
    degrees: Degrees | None = None,
    translate: Share | tuple[Share, Share] | None = None,
    scale: Span[Positive] | None = None,
    shear: Shear | None = None,
    center: tuple[float, float] | None = None,
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
    border: Border = "constant",
) -> Any:
    """Shear, scale and rotate about `center` (by default the middle), then shift, all in one resampling.

    `degrees` is a range of counter-clockwise angles, or ± one number. `translate` is the largest shift as
    shares of `(width, height)`, rounded to whole pixels. `scale` is a range of factors. `shear` is ± one
    angle along x, a range along x, or `(x low, x high, y low, y high)`.

    With none of the four named, they are 15, 0.1, (0.9, 1.1) and 5. Naming one turns the others off.
    """
    if all(strength is None for strength in (degrees, translate, scale, shear)):
        degrees, translate, scale, shear = 15.0, 0.1, (0.9, 1.1), 5.0
    height, width = ak.ops.size(sample)
    x, y = (width / 2, height / 2) if center is None else center
    steps = [translation(-x, -y)]
    if isinstance(shear, tuple) and len(shear) == 4:
        steps.append(shearing(draw_around_zero(shear[:2]), draw_around_zero(shear[2:])))
    elif shear is not None:
        steps.append(shearing(draw_around_zero(shear), 0))
    if scale is not None:
        steps.append(scaling(factor := ak.random.uniform(*scale), factor))
    if degrees is not None:
        steps.append(rotation(draw_around_zero(degrees)))
    if translate is not None:
        across, down = translate if isinstance(translate, tuple) else (translate, translate)
        x, y = x + round(draw_around_zero(across * width)), y + round(draw_around_zero(down * height))
    matrix = in_order(*steps, translation(x, y))
    return ak.ops.warp(sample, matrix=matrix, interpolation=interpolation, fill=fill, border=border)


@affine.check
def _shears_rise(shear: Any) -> None:
    if isinstance(shear, tuple) and len(shear) == 4 and (shear[0] > shear[1] or shear[2] > shear[3]):
        raise ak.ConfigError(f"shear is (x low, x high, y low, y high), unlike {shear}.")


@augmentation
def affine_crop(
    sample: Any,
    *,
    size: Size,
    degrees: Degrees = 0.0,
    translate: Share = 0.1,
    scale: Span[Positive] = (0.5, 1.5),
    shear: Annotated[float, Range(0, lt=90)] = 0.0,
    min_size: NonNegative = 2.0,
    min_visible: Share = 0.1,
    max_aspect_ratio: Annotated[float, Range(gt=1)] = 100.0,
    interpolation: Interpolation = "bilinear",
    fill: Fill | None = None,
) -> Any:
    """YOLO's warp onto `size`: scale, rotate and shear about the middle, then shift by up to `translate`.

    An object stays if both sides of its clipped box are above `min_size` pixels, their ratio is under
    `max_aspect_ratio`, and its area is above the share `min_visible` of the scaled box's. A rotated box
    counts by its own sides, and by the share of its bounds that is in the frame. The default `fill` is the
    grey that is 114 in uint8.
    """
    (height, width), factor = ak.ops.size(sample), ak.random.uniform(*scale)
    matrix = in_order(
        translation(-width / 2, -height / 2),
        scaling(factor, factor),
        rotation(draw_around_zero(degrees)),
        shearing(draw_around_zero(shear), draw_around_zero(shear)),
        translation(
            size[1] * (0.5 + draw_around_zero(translate)), size[0] * (0.5 + draw_around_zero(translate))
        ),
    )
    upright = ak.ops.values(sample, ak.Boxes)
    for boxes in list((upright or ak.ops.values(sample, ak.RotatedBoxes)).values())[:1]:
        moved = ak.ops.warp(boxes, matrix=matrix, size=size)
        if upright:
            old_widths, old_heights = sides_of(ak.ops.box_corners(boxes))
            widths, heights = sides_of(ak.ops.box_corners(moved))
            visible = widths * heights > old_widths * old_heights * (min_visible * factor * factor)
        else:
            bounds, widths, heights = upright_corners(moved), moved[:, 2], moved[:, 3]
            whole, shown = sides_of(bounds), sides_of(within_frame(bounds, size))
            visible = shown[0] * shown[1] > whole[0] * whole[1] * min_visible
        short, long = ak.ops.minimum(widths, heights), ak.ops.maximum(widths, heights)
        sample = ak.ops.take_objects(
            sample, keep=visible & (short > min_size) & (long < short * max_aspect_ratio)
        )
    fill = fill_or_grey(fill)
    return ak.ops.warp(sample, matrix=matrix, size=size, interpolation=interpolation, fill=fill)


@augmentation
def perspective(
    sample: Any,
    *,
    distortion_scale: Share = 0.5,
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
    border: Border = "constant",
) -> Any:
    """Move each corner inwards, on each axis by up to `distortion_scale` of the way to the middle.

    A draw that would fold the picture, which can happen only above 0.5, is made half as strong.
    """
    height, width = ak.ops.size(sample)
    moves = [[ak.random.uniform(0, distortion_scale / 2) for _ in "xy"] for _ in range(4)]
    strength = ak.ops.where(_is_convex(_corners(moves, 1)), 1.0, 0.5)
    matrix = in_order(
        scaling(1 / width, 1 / height), square_to_corners(_corners(moves, strength)), scaling(width, height)
    )
    return ak.ops.warp(sample, matrix=matrix, interpolation=interpolation, fill=fill, border=border)


def _corners(moves: list[list[Any]], strength: Any) -> list[tuple[Any, Any]]:
    square = ((0, 0), (1, 0), (1, 1), (0, 1))
    pairs = zip(square, moves, strict=True)
    return [(abs(x - strength * across), abs(y - strength * down)) for (x, y), (across, down) in pairs]


def _is_convex(corners: list[tuple[Any, Any]]) -> Any:
    convex = True
    for index, (x, y) in enumerate(corners):
        (x1, y1), (x2, y2) = corners[index - 1], corners[index - 2]
        convex &= (x1 - x2) * (y - y1) - (y1 - y2) * (x - x1) > 0.01
    return convex
