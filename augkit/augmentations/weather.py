"""Rain, snow, fog and dirt. Colours are red, green and blue out of 255, whatever the dtype."""

import math
from typing import Annotated, Any, Literal

import numpy as np

import augkit as ak
from augkit.augmentations.filters import Side
from augkit.augmentations.layers import (
    Color,
    Region,
    above,
    as_layer,
    canvas_size,
    check_region,
    coarse_grid,
    in_pixels,
    multiplied,
    normal_layer,
    shares,
    with_moments,
)
from augkit.augmentations.noise import draw_seed
from augkit.parameters import NonNegative, Only, PositiveInt, Share, Span
from augkit.steps import augmentation
from augkit.steps.validation import Range

__all__ = ["fog", "gravel", "rain", "snow", "spatter"]

DROPS_PER_ROW = {"drizzle": 1 / 4, "default": 1 / 3, "heavy": 1, "torrential": 2}
FOG_REGIONS, FOG_SHRINK = 10, 0.9  # nested rectangles, which crowd the fog towards the centre
WATER, MUD = (175, 238, 238), (63, 42, 20)
SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
RELIEF = np.array([[-2, -1, 0], [-1, 1, 1], [0, 1, 2]], np.float32)
DROP_REACH = 20  # pixels from a drop's rim, beyond which its surface is flat


@augmentation
def rain(
    sample: Any,
    *,
    slant_range: Span[float] = (-10, 10),
    drop_length: PositiveInt | None = None,
    drop_width: PositiveInt = 1,
    drop_color: Color = (200, 200, 200),
    blur_value: Side = 7,
    brightness_coefficient: Share = 0.7,
    rain_type: Literal["drizzle", "default", "heavy", "torrential"] = "default",
    only: Only = None,
) -> Any:
    """Add streaks, blurred over `blur_value` pixels, and darken the picture.

    A streak falls by `drop_length` pixels, or an eighth of the height, and drifts right by a number of pixels
    from `slant_range`. `drop_width` is the thickness of a line in OpenCV.
    """
    height, width = size = canvas_size(sample, only)
    length = ak.ops.maximum(height // 8, 1) if drop_length is None else drop_length
    slant = ak.ops.floor(ak.random.uniform(*slant_range))
    thickness = ak.ops.where(drop_width > 1, (drop_width + 1) // 2 * 2 + 1, 1)
    path = ak.ops.where(drop_width > 1, ak.ops.sqrt(length**2 + slant**2), length + abs(slant))
    half, cap = thickness * path / length / 2, ak.ops.maximum(0.4 * thickness, 0.5)
    streak = [[-half, -cap], [half, -cap], [slant + half, length + cap], [slant - half, length + cap]]
    draws = ak.random.uniform(shape=(ak.ops.floor(height * DROPS_PER_ROW[rain_type]), 1, 2))
    starts = ak.ops.floor(draws * ak.ops.stack([width, ak.ops.maximum(height - length, 1)])) + 0.5
    layer = ak.ops.draw_layer(size, starts + ak.ops.stack(streak), dtype="uint8")
    if blur_value % 2:
        layer = ak.ops.box_blur(layer, kernel_size=blur_value)
    else:
        taps = ak.ops.arange(blur_value) * 0 + 1 / blur_value
        layer = ak.ops.convolve(ak.ops.convolve(layer, kernel=taps[None]), kernel=taps[:, None])
    sample = ak.ops.overlay(sample, layer, shift=shares(drop_color), only=only)
    return ak.ops.scale_colors(sample, scale=brightness_coefficient, only=only)


@augmentation
def snow(
    sample: Any,
    *,
    brightness_coeff: NonNegative = 2.5,
    snow_point_range: Span[Share] = (0.1, 0.3),
    method: Literal["bleach", "texture"] = "bleach",
    only: Only = None,
) -> Any:
    """Whiten the picture as lying snow does, the more so the higher the snow point. RGB only.

    "bleach" multiplies the lightness of the darker parts by `brightness_coeff`. "texture" brightens all, and
    adds a grain that fades downwards and white sparkles. `corrupt` has falling snow.
    """
    point = ak.random.uniform(*snow_point_range)
    if method == "bleach":
        return ak.ops.bleach(sample, below=point / 2 + 1 / 3, gain=brightness_coeff, only=only)
    size = canvas_size(sample, only)
    grain = with_moments(ak.ops.gaussian_blur(normal_layer(size), sigma=math.sqrt(2)), 0.5, 0.3)
    grain = multiplied(grain, as_layer(1 - coarse_grid(size)[1] * (0.8 / ak.ops.maximum(size[0] - 1, 1))))
    sample = ak.ops.adjust_hsv(sample, scale=(1, 1, 1 + brightness_coeff * point), only=only)
    shift = [0.85 * point * unit for unit in (255 / 180, 1, 1)]  # as on OpenCV's bytes
    sample = ak.ops.overlay_hsv(sample, grain, scale=0.85, shift=shift, only=only)
    return ak.ops.salt_and_pepper(sample, seed=draw_seed(), salt=0.01, pepper=0, only=only)


def _fog_places(height: Any, width: Any, density: Any) -> Any:
    """N × (x, y). Each rectangle that is larger than a cell gets discs by its area."""
    cell, ends, total = ak.ops.maximum(ak.ops.floor(width // 3 * density), 1), [], 0
    rows, columns = height, width
    for _ in range(FOG_REGIONS):
        count = ak.ops.floor(rows * columns / cell**2 * density * 10)
        total += ak.ops.where((rows > cell) & (columns > cell), count, 0)
        ends.append(total)
        rows, columns = ak.ops.floor(rows * FOG_SHRINK), ak.ops.floor(columns * FOG_SHRINK)
    region = (ak.ops.arange(total)[:, None] >= ak.ops.stack(ends)).sum(1)[:, None]
    offsets = ak.random.uniform(-0.5, 0.5, shape=(total, 2)) * ak.ops.exp(region * math.log(FOG_SHRINK))
    return (offsets + 0.5) * ak.ops.stack([width, height])


@augmentation
def fog(
    sample: Any, *, alpha_coef: Share = 0.08, fog_coef_range: Span[Share] = (0.3, 1.0), only: Only = None
) -> Any:
    """Lay many faint white discs over the picture, most of them near its centre, and blur it.

    Their size grows with the density from `fog_coef_range`. Their opacity is the density times `alpha_coef`.
    """
    size, density = canvas_size(sample, only), ak.random.uniform(*fog_coef_range)
    places, short = _fog_places(*size, density), ak.ops.minimum(*size)
    largest = ak.ops.maximum(ak.ops.floor(short * 0.1 * density), 2)
    radii = ak.random.integers(largest // 2, largest, shape=(places.shape[0], 1))
    layer = ak.ops.draw_layer(
        size, ak.ops.concatenate([places, radii * 1.0], 1), opacity=alpha_coef * density
    )
    side = ak.ops.maximum(short // 60 * 2 + 1, 3)
    sample = ak.ops.overlay(sample, layer, scale=0, shift=1, only=only)
    return ak.ops.gaussian_blur(sample, sigma=0.15 * side + 0.35, kernel_size=side, only=only)


@augmentation
def gravel(
    sample: Any,
    *,
    gravel_roi: Region = (0.1, 0.4, 0.9, 0.9),
    number_of_patches: PositiveInt = 2,
    only: Only = None,
) -> Any:
    """Scatter patches of small squares, each with a random lightness. RGB only.

    `gravel_roi` is (left, top, right, bottom) as shares of the image. A patch has a square per 100 pixels.
    """
    size = canvas_size(sample, only)
    left, top, right, bottom = in_pixels(gravel_roi, size)
    room, most = (
        ak.ops.stack([right - left, bottom - top]),
        ((right - left) // 5) * ((bottom - top) // 5) // 100,
    )
    sides = room // 10 + ak.random.uniform(shape=(number_of_patches, 1, 2)) * (room // 10)
    corners = ak.random.uniform(shape=(number_of_patches, 1, 2)) * (room - sides) + ak.ops.stack([left, top])
    centres = ak.ops.round(corners + ak.random.uniform(shape=(number_of_patches, most, 2)) * sides)
    shown = ak.ops.arange(most) + 1 <= sides[..., 0] * sides[..., 1] / 100
    count = number_of_patches * most
    squares = ak.ops.reshape(centres, (count, 1, 2)) + ak.random.integers(1, 4, shape=(count, 1, 1)) * SQUARE
    lightness, opacity = ak.random.uniform(1 / 255, 1, shape=count), ak.ops.reshape(shown, count)
    layer = ak.ops.draw_layer(size, squares, value=lightness, opacity=opacity, dtype="uint8")
    return ak.ops.overlay_lightness(sample, layer, replace=True, only=only)


@gravel.check
def _has_room(gravel_roi: tuple[float, ...]) -> None:
    check_region("gravel_roi", gravel_roi)


def liquid_layer(size: tuple[Any, Any], mean: Any, std: Any, sigma: Any) -> Any:
    side = 2 * ak.ops.round(3 * sigma) + 1
    return with_moments(
        ak.ops.gaussian_blur(normal_layer(size), sigma=sigma, kernel_size=side, border="edge"), mean, std
    )


def water_drops(liquid: Any, threshold: Any, rim: float) -> Any:
    """The liquid above the threshold, lit from one side. It rises over `rim` pixels from each edge."""
    liquid = multiplied(liquid, above(liquid, threshold))
    depth = ak.ops.edge_distance(liquid, low=50, high=150, limit=DROP_REACH)
    depth = ak.ops.gaussian_blur(depth, sigma=1, kernel_size=3, border="edge")
    depth = ak.ops.scale_colors(depth, scale=DROP_REACH / rim, shift=-0.499 / 255)
    depth = ak.ops.to_dtype(depth, dtype="uint8")
    depth = ak.ops.autocontrast(
        ak.ops.match_histograms(depth, as_layer(np.linspace(0, 1, 256)[None, :, None]))
    )
    light = ak.ops.convolve_colors(depth, kernel=RELIEF)
    return ak.ops.autocontrast(
        multiplied(liquid, ak.ops.gaussian_blur(light, sigma=1.5, kernel_size=5, border="edge"))
    )


@augmentation
def spatter(
    sample: Any,
    *,
    mean: Span[Share] = (0.65, 0.65),
    std: Span[Share] = (0.3, 0.3),
    gauss_sigma: Span[Annotated[float, Range(0, 128)]] = (2, 2),
    cutout_threshold: Span[Share] = (0.68, 0.68),
    intensity: Span[Share] = (0.6, 0.6),
    mode: Literal["rain", "mud"] = "rain",
    color: Color | None = None,
    only: Only = None,
) -> Any:
    """Splash water or mud on the lens. By default it is pale turquoise or brown.

    It lies where normal noise of `mean` and `std`, blurred by `gauss_sigma` pixels, tops `cutout_threshold`.
    """
    centre, deviation, sigma, threshold, strength = (
        ak.random.uniform(*limits) for limits in (mean, std, gauss_sigma, cutout_threshold, intensity)
    )
    liquid = liquid_layer(canvas_size(sample, only), centre, deviation, sigma)
    tint = [share * strength for share in shares(color or (WATER if mode == "rain" else MUD))]
    if mode == "rain":
        return ak.ops.overlay(
            sample, water_drops(liquid, threshold, 1), shift=[0.9 * x for x in tint], only=only
        )
    mud = ak.ops.autocontrast(ak.ops.gaussian_blur(above(liquid, threshold), sigma=sigma, border="edge"))
    return ak.ops.overlay(sample, mud, scale=1 - strength, shift=tint, only=only)
