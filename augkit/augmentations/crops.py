"""Crops that are placed without regard to what the picture shows."""

from typing import Any, Literal

import augkit as ak
from augkit.augmentations.draws import draw_window, first_accepted
from augkit.augmentations.padding import Padding, missing, pad_sides, place, require_room
from augkit.augmentations.resizing import scale_jitter
from augkit.parameters import Border, Fill, Interpolation, Positive, Span
from augkit.steps import augmentation
from augkit.steps.building import PositiveInt, Size

__all__ = ["center_crop", "large_scale_jitter", "random_crop", "random_resized_crop", "random_size_crop"]

TRIES = 10


@augmentation
def center_crop(
    sample: Any,
    *,
    size: Size,
    fill: Fill = 0,
    pad_if_needed: bool = True,
    rounding: Literal["even", "down"] = "even",
) -> Any:
    """Cut `size` out of the middle. A smaller picture is padded evenly with `fill`, if `pad_if_needed`.

    `rounding` places a crop that falls between pixels: "even" as torchvision does, "down" as Albumentations.
    """
    if not pad_if_needed:
        require_room(sample, size, "set pad_if_needed=true")
    whole = ak.ops.round if rounding == "even" else ak.ops.floor
    sample = place(sample, size, "center", fill=fill)
    height, width = ak.ops.size(sample)
    return ak.ops.crop(
        sample, top=whole((height - size[0]) / 2), left=whole((width - size[1]) / 2), size=size
    )


@augmentation
def random_crop(
    sample: Any,
    *,
    size: Size,
    padding: Padding | None = None,
    pad_if_needed: bool = True,
    fill: Fill = 0,
    padding_mode: Border = "constant",
) -> Any:
    """Cut `size` out anywhere, after adding `padding` as `pad` does.

    With `pad_if_needed`, a picture that is still too small lands anywhere in the crop; without, it is an
    error.
    """
    if padding is not None:
        sample = pad_sides(sample, padding, fill=fill, border=padding_mode)
    rows, columns = missing(sample, size)
    if not pad_if_needed:
        require_room(sample, size, "set pad_if_needed=true")
    elif not (isinstance(lack := rows + columns, int) and lack == 0):
        sample = pad_sides(sample, (columns, rows), fill=fill, border=padding_mode)
    top, left = draw_window(ak.ops.size(sample), size)
    return ak.ops.crop(sample, top=top, left=left, size=size)


@augmentation
def random_resized_crop(
    sample: Any,
    *,
    size: Size,
    scale: Span[Positive] = (0.08, 1.0),
    ratio: Span[Positive] = (3 / 4, 4 / 3),
    interpolation: Interpolation = "bilinear",
    antialias: bool = True,
) -> Any:
    """Cut out a share of the area drawn from `scale`, of an aspect from `ratio`, and resize it to `size`.

    The aspect is width over height, drawn log-uniformly. If ten draws do not fit, it is the largest centred
    crop within `ratio`.
    """
    height, width = ak.ops.size(sample)
    tries = []
    for _ in range(TRIES):
        area = height * width * ak.random.uniform(*scale)
        aspect = ak.ops.exp(ak.random.uniform(*map(ak.ops.log, ratio)))
        rows, columns = round(ak.ops.sqrt(area / aspect)), round(ak.ops.sqrt(area * aspect))
        tries.append(((rows <= height) & (columns <= width) & (rows * columns > 0), (rows, columns, True)))
    largest = (
        ak.ops.clip(round(width / ratio[0]), 1, height),
        ak.ops.clip(round(height * ratio[1]), 1, width),
    )
    rows, columns, found = first_accepted(tries, (*largest, False))
    top, left = draw_window((height, width), (rows, columns))
    top, left = first_accepted([(found, (top, left))], ((height - rows) // 2, (width - columns) // 2))
    sample = ak.ops.crop(sample, top=top, left=left, size=(rows, columns))
    return ak.ops.resize(sample, size=size, interpolation=interpolation, antialias=antialias)


@augmentation
def random_size_crop(sample: Any, *, min_size: PositiveInt = 384, max_size: PositiveInt = 600) -> Any:
    """Cut out a rectangle anywhere, as DETR does. Each side is drawn from `min_size` to `max_size` pixels.

    Neither limit is taken to be more than the picture's own side.
    """
    frame = ak.ops.size(sample)
    rows, columns = (
        ak.random.integers(ak.ops.minimum(side, min_size), ak.ops.minimum(side, max_size) + 1)
        for side in frame
    )
    top, left = draw_window(frame, (rows, columns))
    return ak.ops.crop(sample, top=top, left=left, size=(rows, columns))


@random_size_crop.check
def _sizes_rise(min_size: int, max_size: int) -> None:
    if min_size > max_size:
        raise ak.ConfigError(f"min_size ({min_size}) cannot be above max_size ({max_size}).")


@augmentation
def large_scale_jitter(
    sample: Any,
    *,
    size: Size,
    scale_range: Span[Positive] = (0.1, 2.0),
    fill: Fill = 0,
    interpolation: Interpolation = "bilinear",
    antialias: bool = True,
) -> Any:
    """Scale as `scale_jitter` does, then crop to `size` and pad at the bottom and right.

    One draw places the crop on both axes, as in torchvision's detection reference.
    """
    options = {"interpolation": interpolation, "antialias": antialias}
    sample = place(
        scale_jitter(sample, size=size, scale_range=scale_range, **options), size, "top_left", fill=fill
    )
    (height, width), along = ak.ops.size(sample), ak.random.uniform()
    top, left = ak.ops.floor((height - size[0]) * along), ak.ops.floor((width - size[1]) * along)
    return ak.ops.crop(sample, top=top, left=left, size=size)
