"""Augmentations that put the picture on a larger canvas.

`fill` is a number, or one per channel, in the image's own units. Masks and rasters use their field's fill.
"""

from typing import Annotated, Any, Literal

import augkit as ak
from augkit.augmentations.finding import fill_or_grey
from augkit.augmentations.resizing import fitting_factor, scale
from augkit.parameters import Border, Fill, Interpolation, NonNegativeInt, Span
from augkit.steps import augmentation
from augkit.steps.building import Size
from augkit.steps.validation import Range

__all__ = ["letterbox", "pad", "pad_to_multiple", "pad_to_size", "zoom_out"]

Padding = (
    NonNegativeInt
    | tuple[NonNegativeInt]
    | tuple[NonNegativeInt, NonNegativeInt]
    | tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt, NonNegativeInt]
)
Position = Literal["top_left", "top_right", "bottom_left", "bottom_right", "center", "random"]


@augmentation
def pad(sample: Any, *, padding: Padding = 4, fill: Fill = 0, padding_mode: Border = "constant") -> Any:
    """Add `padding` pixels: one number, `(left and right, top and bottom)` or `(left, top, right, bottom)`.

    A `padding_mode` other than "constant" fills from the picture itself.
    """
    return pad_sides(sample, padding, fill=fill, border=padding_mode)


@augmentation
def pad_to_size(
    sample: Any,
    *,
    size: Size,
    position: Position = "top_left",
    exact: bool = False,
    fill: Fill = 0,
    padding_mode: Border = "constant",
) -> Any:
    """Pad each side that is shorter than `size`. `position` is where the picture lies on the canvas.

    With `exact`, a larger picture is an error, and so the output's shape is static.
    """
    if exact:
        height, width = ak.ops.size(sample)
        message = "a {}×{} image is too large to be padded to {}×{}; crop it first, or set exact=false"
        ak.ops.require((height <= size[0]) & (width <= size[1]), message, height, width, *size)
    sample = place(sample, size, position, fill=fill, border=padding_mode)
    return with_static_size(sample, size) if exact else sample


@augmentation
def pad_to_multiple(
    sample: Any,
    *,
    multiple: Size = (32, 32),
    position: Position = "top_left",
    fill: Fill = 0,
    padding_mode: Border = "constant",
) -> Any:
    """Pad until the height and the width divide by `multiple`, as a network with that stride needs."""
    height, width = (side + -side % step for side, step in zip(ak.ops.size(sample), multiple, strict=True))
    return place(sample, (height, width), position, fill=fill, border=padding_mode)


@augmentation
def letterbox(
    sample: Any,
    *,
    size: Size,
    position: Position = "center",
    scale_up: bool = True,
    fill: Fill | None = None,
    interpolation: Interpolation = "bilinear",
    antialias: bool = True,
) -> Any:
    """Scale to just fit into `size`, and pad the rest. Without `scale_up`, small pictures are only padded.

    The default `fill` is the grey that is 114 in uint8.
    """
    factor = fitting_factor(sample, size)
    factor = factor if scale_up else ak.ops.minimum(factor, 1.0)
    sample = scale(sample, factor, interpolation=interpolation, antialias=antialias)
    return with_static_size(place(sample, size, position, fill=fill_or_grey(fill)), size)


@augmentation
def zoom_out(
    sample: Any, *, side_range: Span[Annotated[float, Range(1)]] = (1.0, 4.0), fill: Fill = 0
) -> Any:
    """Put the picture anywhere on a canvas that is larger by a factor from `side_range`, as SSD does."""
    factor = ak.random.uniform(*side_range)
    height, width = (ak.ops.floor(side * factor) for side in ak.ops.size(sample))
    return place(sample, (height, width), "random", fill=fill)


def pad_sides(sample: Any, padding: Any, **options: Any) -> Any:
    left, top, right, bottom = ((padding if isinstance(padding, tuple) else (padding,)) * 4)[:4]
    return ak.ops.pad(sample, top=top, bottom=bottom, left=left, right=right, **options)


def place(sample: Any, size: tuple[Any, Any], position: str, **options: Any) -> Any:
    """Pad to at least `size`."""
    rows, columns = missing(sample, size)
    if position == "random":
        top, left = ak.random.integers(rows + 1), ak.random.integers(columns + 1)
    elif position == "center":
        top, left = rows // 2, columns // 2
    else:
        top, left = rows if "bottom" in position else 0, columns if "right" in position else 0
    return pad_sides(sample, (left, top, columns - left, rows - top), **options)


def missing(sample: Any, size: tuple[Any, Any]) -> tuple[Any, Any]:
    """How many rows and columns the sample lacks to be of `size`."""
    height, width = ak.ops.size(sample)
    return ak.ops.maximum(size[0] - height, 0), ak.ops.maximum(size[1] - width, 0)


def require_room(sample: Any, size: tuple[Any, Any], remedy: str) -> None:
    rows, columns = missing(sample, size)
    message = "a {}×{} crop does not fit into a {}×{} image; " + remedy
    ak.ops.require(rows + columns == 0, message, *size, *ak.ops.size(sample))


def with_static_size(sample: Any, size: tuple[Any, Any]) -> Any:
    """A crop that cuts nothing off tells the graph a size that it could not work out."""
    return ak.ops.crop(sample, top=0, left=0, size=size)
