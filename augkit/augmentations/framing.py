"""Crops that are measured from the picture's edges."""

from typing import Annotated, Any, TypeVar

import augkit as ak
from augkit.augmentations.color import draw_whole
from augkit.augmentations.draws import draw_window
from augkit.augmentations.finding import without_annotations
from augkit.augmentations.padding import Position, place, require_room
from augkit.parameters import (
    Border,
    Fill,
    Interpolation,
    Interval,
    NonNegativeInt,
    Positive,
    PositiveInt,
    Range,
    Share,
    Size,
    Span,
)
from augkit.steps import augmentation

__all__ = ["border_crop", "crop", "crop_and_pad", "five_crop", "random_height_crop", "ten_crop"]

T = TypeVar("T")
Side = Span[T] | tuple[T, ...]
Sides = Span[T] | tuple[Side[T], Side[T], Side[T], Side[T]]


@augmentation
def crop(
    sample: Any,
    *,
    size: Size,
    top: NonNegativeInt = 0,
    left: NonNegativeInt = 0,
    pad_if_needed: bool = True,
    position: Position = "top_left",
    fill: Fill = 0,
    padding_mode: Border = "constant",
) -> Any:
    """Cut out the rectangle of `size` at `top` and `left`.

    With `pad_if_needed`, a picture that ends before the rectangle does is first padded as `pad_to_size` does.
    """
    reach = top + size[0], left + size[1]
    if pad_if_needed:
        sample = place(sample, reach, position, fill=fill, border=padding_mode)
    else:
        require_room(sample, reach, "that counts top and left. Set pad_if_needed=true")
    return ak.ops.crop(sample, top=top, left=left, size=size)


@augmentation
def crop_and_pad(
    sample: Any,
    *,
    px: Sides[int] | None = None,
    percent: Sides[Annotated[float, Range(-1)]] | None = None,
    keep_size: bool = True,
    sample_independently: bool = True,
    interpolation: Interpolation = "bilinear",
    antialias: bool = True,
    fill: Fill = 0,
    fill_range: Interval[float] | None = None,
    padding_mode: Border = "constant",
) -> Any:
    """Pad each side by a positive amount, or crop it by a negative one. `keep_size` then resizes back.

    The amounts are `px`, or `percent` in shares of the sides, by default (-0.1, 0.1). Either is one number
    or range for all sides, or four for the top, right, bottom and left. Among those four, a longer list is
    one to choose from. Without `sample_independently`, a range for all sides is drawn from once. With
    `fill_range`, the fill is a gray drawn from it. At least one pixel of the picture stays.
    """
    height, width = ak.ops.size(sample)
    limits: Any = px or percent or (-0.1, 0.1)

    def draw(side: tuple) -> Any:
        if len(side) != 2:
            return ak.random.choice(side)
        return draw_whole(side) if px else ak.random.uniform(*side)

    if len(limits) == 2 and not sample_independently:
        amounts = [draw(limits)] * 4
    else:
        amounts = [draw(side) for side in (limits if len(limits) == 4 else [limits] * 4)]
    if not px:
        amounts = [
            ak.ops.cast(x * side, "int64") for x, side in zip(amounts, (height, width) * 2, strict=True)
        ]
    top, right, bottom, left = amounts
    (first_row, rows), (first_column, columns) = _rest(height, top, bottom), _rest(width, left, right)
    sample = ak.ops.crop(sample, top=first_row, left=first_column, size=(rows, columns))
    top, right, bottom, left = (ak.ops.maximum(amount, 0) for amount in amounts)
    if fill_range is not None:
        white = ak.ops.white(next(iter(ak.ops.values(sample, ak.Image).values())))
        fill = draw_whole(fill_range) if white > 1 else ak.random.uniform(*fill_range)
    sample = ak.ops.pad(
        sample, top=top, right=right, bottom=bottom, left=left, fill=fill, border=padding_mode
    )
    if not keep_size:
        return sample
    return ak.ops.resize(sample, size=(height, width), interpolation=interpolation, antialias=antialias)


@crop_and_pad.check
def _one_unit(px: Any, percent: Any) -> None:
    if px is not None and percent is not None:
        raise ak.ConfigError("give px or percent, not both.")
    for side in px or percent or ():
        if isinstance(side, tuple) and (not side or (len(side) == 2 and side[0] > side[1])):
            raise ak.ConfigError(f"a side takes a number, a range from low to high or a list, not {side}.")


def _rest(side: Any, before: Any, after: Any) -> tuple[Any, Any]:
    """The start and the length of what negative amounts leave."""
    start = ak.ops.clip(-before, 0, side - 1)
    return start, ak.ops.maximum(side - start + ak.ops.minimum(after, 0), 1)


@augmentation
def border_crop(
    sample: Any,
    *,
    crop_left: Share = 0.1,
    crop_right: Share = 0.1,
    crop_top: Share = 0.1,
    crop_bottom: Share = 0.1,
) -> Any:
    """Cut a strip off each side, of up to that side's share of the picture. The output's size varies."""

    def span(side: Any, before: Any, after: Any) -> tuple[Any, Any]:
        start = ak.random.integers(ak.ops.minimum(ak.ops.floor(side * before) + 1, side))
        earliest = ak.ops.maximum(ak.ops.floor(side * (1 - after)), start + 1)
        return start, ak.random.integers(earliest, side + 1) - start

    height, width = ak.ops.size(sample)
    (top, rows), (left, columns) = span(height, crop_top, crop_bottom), span(width, crop_left, crop_right)
    return ak.ops.crop(sample, top=top, left=left, size=(rows, columns))


@augmentation
def random_height_crop(
    sample: Any,
    *,
    size: Size,
    min_max_height: Span[PositiveInt] | None = None,
    w2h_ratio: Positive = 1.0,
    interpolation: Interpolation = "bilinear",
    antialias: bool = True,
) -> Any:
    """Cut out a rectangle anywhere, `w2h_ratio` times as wide as high, and resize it to `size`.

    Its height is drawn from `min_max_height` in pixels, by default from half to all of what fits. A side
    that is longer than the picture's is shortened to it.
    """
    height, width = ak.ops.size(sample)
    tallest = ak.ops.clip(ak.ops.floor(width / w2h_ratio), 1, height)
    rows = draw_whole(min_max_height or ((tallest + 1) // 2, tallest))
    window = ak.ops.minimum(rows, height), ak.ops.clip(ak.ops.floor(rows * w2h_ratio), 1, width)
    top, left = draw_window((height, width), window)
    sample = ak.ops.crop(sample, top=top, left=left, size=window)
    return ak.ops.resize(sample, size=size, interpolation=interpolation, antialias=antialias)


@augmentation
def five_crop(sample: Any, *, size: Size, drop_annotations: bool = False) -> Any:
    """Replace each image by five stacked views: top left, top right, bottom left, bottom right and centre.

    A smaller picture is padded as `center_crop` does. Masks, boxes and points cannot follow several views,
    so they are an error unless `drop_annotations` removes them.
    """
    sample = without_annotations(sample, "five_crop", drop_annotations)
    images = ak.ops.values(sample, ak.Image)
    return ak.ops.update(sample, {key: ak.ops.stack(_five(image, size)) for key, image in images.items()})


@augmentation
def ten_crop(sample: Any, *, size: Size, vertical_flip: bool = False, drop_annotations: bool = False) -> Any:
    """The views of `five_crop`, then those of the image mirrored: left to right, or with `vertical_flip`."""

    def ten(image: Any) -> Any:
        mirrored = ak.ops.flip(image, horizontal=not vertical_flip, vertical=vertical_flip)
        return ak.ops.stack(_five(image, size) + _five(mirrored, size))

    sample = without_annotations(sample, "ten_crop", drop_annotations)
    return ak.ops.update(sample, {key: ten(image) for key, image in ak.ops.values(sample, ak.Image).items()})


def _five(image: Any, size: tuple[int, int]) -> list[Any]:
    image = place(image, size, "center")
    down, across = (side - wanted for side, wanted in zip(ak.ops.size(image), size, strict=True))
    corners = [(0, 0), (0, across), (down, 0), (down, across), (round(down / 2), round(across / 2))]
    return [ak.ops.crop(image, top=top, left=left, size=size) for top, left in corners]
