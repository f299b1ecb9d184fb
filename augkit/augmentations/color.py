"""Tone curves, histograms, casts of colour, and changes to single channels."""

from functools import cache
from typing import Annotated, Any, Literal

import augkit as ak
from augkit.ops.fills import checked_fill
from augkit.ops.images import share_of
from augkit.parameters import Interval, NonNegative, Only, Positive, Share, Span
from augkit.steps import augmentation
from augkit.steps.building import PositiveInt
from augkit.steps.validation import Range

__all__ = [
    "autocontrast",
    "channel_dropout",
    "channel_shuffle",
    "clahe",
    "color_temperature",
    "equalize",
    "gamma",
    "grayscale",
    "invert",
    "pca_lighting",
    "posterize",
    "rgb_shift",
    "solarize",
    "tone_curve",
]

Levels = Annotated[float, Range(0, 255)] | Interval[Annotated[float, Range(-255, 255)]]

# The principal components of ImageNet's colours, a column each, and their deviations.
IMAGENET_COMPONENTS = ((-0.5675, 0.7192, 0.4009), (-0.5808, -0.0045, -0.8140), (-0.5836, -0.6948, 0.4203))
IMAGENET_DEVIATIONS = (0.2175, 0.0188, 0.0045)

DAYLIGHT = 6500  # kelvins
WAVELENGTHS = (0.61, 0.55, 0.465)  # of red, green and blue, in micrometres
RADIATION_CONSTANT = 14388  # the second, in micrometre-kelvins
DISPLAY_GAMMA = 2.2


def draw_offset(limit: Any) -> Any:
    """From a range, or from ± one number."""
    return ak.random.uniform(*limit) if isinstance(limit, tuple) else ak.random.uniform(-limit, limit)


def draw_whole(limits: Any) -> Any:
    """From a range with both its ends."""
    return ak.random.integers(limits[0], limits[1] + 1)


@augmentation
def grayscale(sample: Any, *, num_output_channels: Literal[1, 3] | None = None, only: Only = None) -> Any:
    """Replace the colours with their luma. The channels stay, or become `num_output_channels`."""
    return ak.ops.grayscale(sample, channels=num_output_channels, only=only)


@augmentation
def gamma(
    sample: Any,
    *,
    gamma_limit: Span[Annotated[float, Range(5), "It is in percent: 100 changes nothing."]] = (80, 120),
    only: Only = None,
) -> Any:
    """Raise the values, as shares of white, to a power from `gamma_limit` percent."""
    return ak.ops.adjust_gamma(sample, gamma=ak.random.uniform(*gamma_limit) / 100, only=only)


@augmentation
def tone_curve(sample: Any, *, scale: Share = 0.1, per_channel: bool = False, only: Only = None) -> Any:
    """Bend the tones by a Bézier curve. Its control values are 0.25 and 0.75, with the deviation `scale`."""

    @cache
    def draw(count: int) -> list[list[Any]]:
        return [
            [ak.ops.clip(ak.random.normal(mean, scale), 0, 1) for _ in range(count)] for mean in (0.25, 0.75)
        ]

    def bend(image: Any) -> Any:
        low, high = draw(ak.ops.color_count(image) if per_channel else 1)
        return ak.ops.tone_curve(image, low=low, high=high)

    return ak.ops.map_images(sample, bend, only)


@augmentation
def invert(sample: Any, *, only: Only = None) -> Any:
    """Make a negative."""
    return ak.ops.scale_colors(sample, scale=-1, shift=1, only=only)


@augmentation
def solarize(sample: Any, *, threshold: Span[NonNegative] | None = None, only: Only = None) -> Any:
    """Invert the values at or above `threshold`, in the image's own units. The default is half of white."""
    if threshold is None:
        return ak.ops.solarize(sample, only=only)
    level = ak.random.uniform(*threshold)

    def solarize_one(image: Any) -> Any:
        share, message = share_of(image, level), "threshold is {}, and white in this image is {}; scale it"
        ak.ops.require(share < 2, message, level, ak.ops.white(image))
        return ak.ops.solarize(image, threshold=share)

    return ak.ops.map_images(sample, solarize_one, only)


@augmentation
def posterize(sample: Any, *, bits: Span[Annotated[int, Range(0, 8)]] = (4, 4), only: Only = None) -> Any:
    """Keep the highest `bits` bits of each value."""
    return ak.ops.posterize(sample, bits=draw_whole(bits), only=only)


@augmentation
def equalize(sample: Any, *, only: Only = None) -> Any:
    """Flatten the histogram of each colour. The result has 256 levels."""
    return ak.ops.equalize(sample, only=only)


@augmentation
def autocontrast(sample: Any, *, only: Only = None) -> Any:
    """Stretch each colour so that it runs from black to white."""
    return ak.ops.autocontrast(sample, only=only)


@augmentation
def clahe(
    sample: Any,
    *,
    clip_limit: Annotated[float, Range(1)] | Interval[Positive] = 4.0,
    tile_grid_size: Annotated[tuple[int, int], Range(1, 64)] = (8, 8),
    only: Only = None,
) -> Any:
    """Equalize the luma tile by tile, in a grid of (rows, columns). RGB or gray.

    `clip_limit` bounds the gain in contrast. One number x stands for the range from 1 to x.
    """
    limit = ak.random.uniform(*(clip_limit if isinstance(clip_limit, tuple) else (1, clip_limit)))
    return ak.ops.clahe(sample, clip_limit=limit, grid=tile_grid_size, only=only)


@augmentation
def rgb_shift(
    sample: Any,
    *,
    r_shift_limit: Levels = 20,
    g_shift_limit: Levels = 20,
    b_shift_limit: Levels = 20,
    only: Only = None,
) -> Any:
    """Add up to ± its limit to each colour, in levels out of 255 whatever the dtype. RGB only."""
    shift = [draw_offset(limit) / 255 for limit in (r_shift_limit, g_shift_limit, b_shift_limit)]
    return ak.ops.scale_colors(sample, shift=shift, only=only)


@augmentation
def color_temperature(
    sample: Any,
    *,
    temperature_limit: Span[Annotated[float, Range(1000, 40000)]] = (4000, 15000),
    only: Only = None,
) -> Any:
    """Relight by a black body at a temperature in kelvins: warmer below 6500, cooler above. RGB only.

    The reciprocal of the temperature is drawn uniformly, since the colour changes evenly with it.
    Red and blue are scaled by Wien's law, and green stays.
    """
    warmth = ak.random.uniform(1 / temperature_limit[1], 1 / temperature_limit[0]) - 1 / DAYLIGHT
    slopes = [
        RADIATION_CONSTANT * (1 / WAVELENGTHS[1] - 1 / length) / DISPLAY_GAMMA for length in WAVELENGTHS
    ]
    return ak.ops.scale_colors(sample, scale=[ak.ops.exp(slope * warmth) for slope in slopes], only=only)


@augmentation
def pca_lighting(sample: Any, *, alpha: NonNegative = 0.1, only: Only = None) -> Any:
    """AlexNet's lighting noise: add ImageNet's principal colours, with the deviation `alpha`. RGB only."""
    weights = [ak.random.normal(0, alpha) * deviation for deviation in IMAGENET_DEVIATIONS]
    shift = [
        sum(entry * weight for entry, weight in zip(row, weights, strict=True)) for row in IMAGENET_COMPONENTS
    ]
    return ak.ops.scale_colors(sample, shift=shift, only=only)


@augmentation
def channel_shuffle(sample: Any, *, only: Only = None) -> Any:
    """Put the colour channels in a random order."""
    draw = cache(ak.random.permutation)  # images with as many colours get the same order
    return ak.ops.map_images(
        sample, lambda image: ak.ops.permute_colors(image, order=draw(ak.ops.color_count(image))), only
    )


@augmentation
def channel_dropout(
    sample: Any, *, channel_drop_range: Span[PositiveInt] = (1, 1), fill: float = 0, only: Only = None
) -> Any:
    """Set some colour channels to `fill`, in the image's own units. At least one always stays."""
    wanted, draw = draw_whole(channel_drop_range), cache(ak.random.permutation)

    def drop(image: Any) -> Any:
        colors = ak.ops.color_count(image)
        dropped = [1.0 * (rank < ak.ops.minimum(wanted, colors - 1)) for rank in draw(colors)]
        level = share_of(image, *checked_fill(image, [fill]))
        return ak.ops.scale_colors(image, scale=[1 - x for x in dropped], shift=[level * x for x in dropped])

    return ak.ops.map_images(sample, drop, only)
