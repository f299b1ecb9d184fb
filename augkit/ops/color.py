"""Primitives that change each pixel's colour.

`x` is one image or a whole sample, and `only` names the images of a sample to change. Every number may be
traced. Amounts are shares of white, whatever the dtype, and results are clipped to black and white. A list
with a value per colour runs red, green, blue, also for a BGR image. Alpha stays as it is.
"""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

from augkit.errors import TraceError
from augkit.fields.forms import form_of
from augkit.ops.dispatch import apply, type_of
from augkit.ops.numbers import require
from augkit.ops.samples import map_images, typed_items, views_of

Only = Sequence[str | int] | None


def on_images(op: str, x: Any, only: Only, *args: Any, **attrs: Any) -> Any:
    return map_images(x, lambda image: apply(op, image, *args, **attrs), only)


def listed(values: Any) -> list[Any]:
    """One number, or a list or vector of them, as a list."""
    if isinstance(values, Sequence) and not isinstance(values, str):
        return list(values)
    shape = getattr(values, "shape", ())
    if shape and shape[0] is None:
        raise TraceError("a list of values must have the same length for every sample")
    return [values[i] for i in range(shape[0])] if shape else [values]


def paired(names: str, first: Any, second: Any) -> list[Any]:
    """Two lists of one length, joined. A single value is repeated."""
    left, right = listed(first), listed(second)
    count = max(len(left), len(right))
    if {len(left), len(right)} - {1, count}:
        raise TraceError(f"{names} must have the same length, not {len(left)} and {len(right)}")
    return [value for values in (left, right) for value in (values * count)[:count]]


def _triple(name: str, values: Any) -> list[Any]:
    if len(found := listed(values)) != 3:
        raise TraceError(f"{name} needs three values, not {len(found)}")
    return found


def white(image: Any) -> float:
    """The value of white in this image: 255 for uint8, 65535 for uint16, and 1 for floats."""
    return type_of(image).peak


def color_count(image: Any) -> int:
    """How many of this image's channels are colours: all but alpha.

    The last of four channels is alpha, and so is the last of two if the field's `color` is "unchanged".
    """
    return type_of(typed_items(image)[0]).colors


def scale_colors(x: Any, *, scale: Any = 1.0, shift: Any = 0.0, only: Only = None) -> Any:
    """`value * scale + shift`. Each is one number, or one per colour.

    `scale` alone is Pillow's brightness, and `scale=-1, shift=1` inverts.
    """
    return on_images("scale_colors", x, only, *paired("scale and shift", scale, shift))


def mix_colors(x: Any, *, matrix: Any, only: Only = None) -> Any:
    """Multiply each pixel by a 3×3 matrix, whose rows give the new red, green and blue. RGB only."""
    entries = [entry for row in _triple("matrix", matrix) for entry in _triple("a row of matrix", row)]
    return on_images("mix_colors", x, only, *entries)


def permute_colors(x: Any, *, order: Any, only: Only = None) -> Any:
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
                "mix_colors", image, *(1.0 * (source == color) for source in sources for color in range(3))
            )
        return image if len(sources) == 1 else _pick_channels("permute_colors", image, sources)

    return map_images(x, permute, only)


def grayscale(x: Any, *, channels: int | None = None, only: Only = None) -> Any:
    """Replace the colours with their luma, 0.299 R + 0.587 G + 0.114 B. Needs RGB or gray.

    With `channels`, the result has that many equal channels, and no alpha.
    """

    def convert(image: Any) -> Any:
        gray = apply("adjust_saturation", image, 0.0)
        if channels is None or channels == type_of(gray).channels == color_count(gray):
            return gray
        return _pick_channels("grayscale", gray, [0] * channels)

    return map_images(x, convert, only)


def _pick_channels(op: str, image: Any, indices: list[Any]) -> Any:
    kind, whole = type_of(image), (None, None, None)
    if kind.channels_first:
        raise TraceError(f"{op} needs channels last here; move it ahead of channels_first with `before`")
    if len(kind.shape) == 2:
        image = apply("index", image, pattern=("...", "new"))
    return apply("index", image, indices, pattern=(whole, whole, "at"))


def blend(x: Any, other: Any, *, weight: Any, only: Only = None) -> Any:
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
            return apply("blend", image, partner, weight)

        x = map_images(x, mix, [key])
    return x


def adjust_contrast(x: Any, *, factor: Any, only: Only = None) -> Any:
    """Scale each value's distance from the image's mean gray, as Pillow does. 1 changes nothing."""
    return on_images("adjust_contrast", x, only, factor)


def adjust_saturation(x: Any, *, factor: Any, only: Only = None) -> Any:
    """Scale each pixel's distance from its own gray, as Pillow's `Color` does. 0 gives a gray picture.

    Needs RGB. A gray image stays as it is.
    """
    return on_images("adjust_saturation", x, only, factor)


def adjust_hue(x: Any, *, turns: Any, only: Only = None) -> Any:
    """Turn the HSV hue: 1/3 takes red to green. Needs RGB. A gray image stays as it is."""
    return on_images("adjust_hue", x, only, turns)


def adjust_hsv(x: Any, *, scale: Any = (1, 1, 1), shift: Any = (0, 0, 0), only: Only = None) -> Any:
    """Scale, then shift, the hue, saturation and value, which each run from 0 to 1.

    The hue wraps around, and the others are clipped. Gray pixels have no hue, and so stay gray.
    Needs RGB. On a gray image only the value changes.
    """
    return on_images("adjust_hsv", x, only, *_triple("scale", scale), *_triple("shift", shift))


def adjust_gamma(x: Any, *, gamma: Any, only: Only = None) -> Any:
    """Raise each value, as a share of white, to the power `gamma`. Above 1 darkens."""
    require(gamma > 0, "gamma must be above 0, not {}", gamma)
    return on_images("adjust_gamma", x, only, gamma)


def tone_curve(x: Any, *, low: Any, high: Any, only: Only = None) -> Any:
    """Map values through the cubic Bézier curve whose control values are 0, `low`, `high` and 1.

    Each is one number, or one per colour. 1/3 and 2/3 change nothing.
    """
    return on_images("tone_curve", x, only, *paired("low and high", low, high))


def solarize(x: Any, *, threshold: Any = 0.5, only: Only = None) -> Any:
    """Invert the values at or above `threshold`."""
    _require_share(threshold)
    return on_images("solarize", x, only, threshold)


def solarize_add(x: Any, *, amount: Any, threshold: Any = 0.5, only: Only = None) -> Any:
    """Add `amount` to the values below `threshold`."""
    _require_share(threshold)
    return on_images("solarize_add", x, only, amount, threshold)


def _require_share(threshold: Any) -> None:
    # 256/255 is in common use, and means that nothing is inverted.
    require(threshold < 2, "threshold is a share of white, not {}: divide it by 255", threshold)


def posterize(x: Any, *, bits: Any, only: Only = None) -> Any:
    """Keep the highest `bits` bits of each value, from 0 to 16. Floats are cut down to 2**bits levels."""
    require((bits >= 0) & (bits <= 16), "bits must be from 0 to 16, not {}", bits)
    return on_images("posterize", x, only, bits)


def autocontrast(x: Any, *, only: Only = None) -> Any:
    """Stretch each colour so that it runs from black to white. A constant one stays as it is."""
    return on_images("autocontrast", x, only)


def equalize(x: Any, *, only: Only = None) -> Any:
    """Flatten each colour's histogram, as Pillow does. The result has 256 levels, whatever the dtype."""
    return on_images("equalize", x, only)


def clahe(x: Any, *, clip_limit: Any, grid: int | Sequence[int] = 8, only: Only = None) -> Any:
    """Equalize the luma in each of `grid` (rows, columns) tiles, and blend between them, as OpenCV does.

    No bin of a tile's histogram counts for more than `clip_limit` times the average. Each colour moves by as
    much as the luma did. Needs RGB or gray. `grid` cannot be traced.
    """
    require(clip_limit > 0, "clip_limit must be above 0, not {}", clip_limit)
    tiles = listed(grid) * (2 if len(listed(grid)) == 1 else 1)
    if not all(isinstance(count, Integral) for count in tiles):
        raise TraceError("clahe's grid must be plain whole numbers; it cannot be drawn or scheduled")
    return on_images("clahe", x, only, clip_limit, grid=tuple(map(int, tiles)))
