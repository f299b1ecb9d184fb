"""Light that differs from place to place: slopes, plasma, shadows and the sun."""

import math
from typing import Annotated, Any, Literal

import numpy as np

import augkit as ak
from augkit.augmentations.color import draw_whole
from augkit.augmentations.layers import (
    Color,
    Region,
    as_layer,
    canvas_size,
    check_region,
    coarse_grid,
    in_pixels,
    multiplied,
    sampled,
    shares,
)
from augkit.augmentations.noise import draw_seed
from augkit.parameters import Only, Positive, PositiveInt, Share, Span
from augkit.steps import augmentation
from augkit.steps.validation import Range

__all__ = ["illumination", "plasma_brightness_contrast", "plasma_shadow", "shadow", "sun_flare"]

Signed = Annotated[float, Range(-1, 1)]
Roughness = Annotated[float, Range(0, 100)]

RING = 10  # pixels from one disc of the sun to the next
RAYS = np.array([[math.cos(angle), math.sin(angle)] for angle in np.radians([0, 45, 90, 135])])
GLOW = 15  # the deviation of a flare's blur, in pixels


def _slope(x: Any, y: Any, degrees: Any) -> Any:
    """For x and y from 0 to 1. So is it, along an axis or a diagonal; else it is 0 at the top left."""
    across, down = ak.ops.cos(degrees * (math.pi / 180)), ak.ops.sin(degrees * (math.pi / 180))
    is_fitted = degrees % 45 == 0
    low = ak.ops.where(is_fitted, ak.ops.minimum(across, 0) + ak.ops.minimum(down, 0), 0.0)
    span = ak.ops.where(is_fitted, abs(across) + abs(down), 1.0)
    return (x * across - low) / span + y * (down / span)


@augmentation
def illumination(
    sample: Any,
    *,
    mode: Literal["linear", "corner", "gaussian"] = "linear",
    intensity_range: Span[Share] = (0.01, 0.2),
    effect_type: Literal["brighten", "darken", "both"] = "both",
    angle_range: Span[float] = (0, 360),
    center_range: Span[Share] = (0.1, 0.9),
    sigma_range: Span[Positive] = (0.2, 1.0),
    only: Only = None,
) -> Any:
    """Multiply by a smooth pattern of light, which is the stronger the higher the intensity.

    "linear" rises towards an angle in degrees, clockwise from the right. "corner" falls with the distance
    from a random corner. "gaussian" is a spot: its centre and deviation are shares of the image.
    "darken" turns each the other way. As in Albumentations, a slope that is no multiple of 45 degrees may
    also dim or brighten the whole picture, in a corner by nearly four times the intensity.
    """
    height, width = size = canvas_size(sample, only)
    x, y = coarse_grid(size)
    sign = {"brighten": 1, "darken": -1}.get(effect_type) or ak.random.choice([1, -1])
    intensity = sign * ak.random.uniform(*intensity_range)
    if mode == "linear":
        x, y = x / ak.ops.maximum(width - 1, 1), y / ak.ops.maximum(height - 1, 1)
        pattern = _slope(x, y, ak.random.uniform(*angle_range))
        return ak.ops.overlay(sample, as_layer(pattern), scale=1 + 2 * intensity, zero=0.5, only=only)
    if mode == "corner":
        x, y = x - (width - 1) * ak.random.integers(2), y - (height - 1) * ak.random.integers(2)
        pattern = ak.ops.sqrt(x * x + y * y) / -ak.ops.sqrt(height**2 + width**2)
    else:
        x, y = x - width * ak.random.uniform(*center_range), y - height * ak.random.uniform(*center_range)
        falloff = -0.5 / (ak.ops.maximum(height, width) * ak.random.uniform(*sigma_range)) ** 2
        pattern = ak.ops.exp(x * x * falloff) * ak.ops.exp(y * y * falloff)
    return ak.ops.overlay(sample, as_layer(pattern), scale=1 + intensity, only=only)


@augmentation
def plasma_brightness_contrast(
    sample: Any,
    *,
    brightness_range: Span[Signed] = (-0.3, 0.3),
    contrast_range: Span[Signed] = (-0.3, 0.3),
    roughness: Roughness = 0.5,
    only: Only = None,
) -> Any:
    """Change brightness and then contrast, by as much as a plasma fractal is bright at each place.

    Each finer level of the fractal has `roughness` times the noise: above 1 it is grain, not clouds.
    """
    pattern = ak.ops.plasma(canvas_size(sample, only), seed=draw_seed(), roughness=roughness)
    brightness, contrast = ak.random.uniform(*brightness_range), ak.random.uniform(*contrast_range)

    def change(image: Any) -> Any:
        image = ak.ops.overlay(image, pattern, shift=brightness)
        mean = ak.ops.color_statistics(sampled(image))[0].mean()
        return ak.ops.overlay(image, pattern, scale=1 + contrast, shift=-contrast * mean)

    return ak.ops.map_images(sample, change, only)


@augmentation
def plasma_shadow(
    sample: Any,
    *,
    shadow_intensity_range: Span[Share] = (0.3, 0.7),
    roughness: Roughness = 0.5,
    only: Only = None,
) -> Any:
    """Darken by a plasma fractal, as clouds do. Each finer level of it has `roughness` times the noise."""
    pattern = ak.ops.plasma(canvas_size(sample, only), seed=draw_seed(), roughness=roughness)
    return ak.ops.overlay(sample, pattern, scale=1 - ak.random.uniform(*shadow_intensity_range), only=only)


@augmentation
def shadow(
    sample: Any,
    *,
    shadow_roi: Region = (0, 0.5, 1, 1),
    num_shadows_limit: Span[PositiveInt] = (1, 2),
    shadow_dimension: Annotated[int, Range(3)] = 5,
    shadow_intensity_range: Span[Share] = (0.5, 0.5),
    only: Only = None,
) -> Any:
    """Darken random polygons with `shadow_dimension` corners.

    The corners lie in `shadow_roi`, which is (left, top, right, bottom) as shares of the image.
    """
    size, count = canvas_size(sample, only), draw_whole(num_shadows_limit)
    left, top, right, bottom = in_pixels(shadow_roi, size)
    draws = ak.random.uniform(shape=(count, shadow_dimension, 2))
    polygons = draws * ak.ops.stack([right - left, bottom - top]) + ak.ops.stack([left, top])
    darkness = ak.random.uniform(*shadow_intensity_range, shape=count)
    return ak.ops.overlay(
        sample, ak.ops.draw_layer(size, polygons, opacity=darkness, dtype="uint8"), scale=0, only=only
    )


def _discs(centres: Any, radii: Any) -> Any:
    column = radii[:, None] * 1.0
    return ak.ops.concatenate([centres + column * 0, column], 1)


def _overlaid_flare(size: Any, sun: Any, radius: Any, ghosts: Any, radii: Any) -> tuple[Any, Any, Any]:
    """Layers: the ghosts' opacity, that times their shades of the sun's colour, and the sun's opacity."""
    count, discs = radii.shape[0], _discs(ghosts, radii)
    alphas, order = ak.random.uniform(0.05, 0.2, shape=count), ak.ops.arange(count)
    # A ghost is blended in once more with each that lies beneath it.
    opacities = 1 - ak.ops.exp((ak.ops.log(1 - alphas) * (order <= order[:, None])).sum(1))
    shades = ak.random.uniform(0.8, 1, shape=(count, 3)) * opacities[:, None]
    rings = radius // RING
    outwards = ak.ops.arange(rings) / ak.ops.maximum(rings - 1, 1)
    strongest = ak.ops.minimum((alphas * radii).sum() / radii.sum() * 5, 1) * (rings > 1)
    halo = _discs(sun, 1 + outwards * (radius - 1))
    return (
        ak.ops.draw_layer(size, discs, value=opacities, dtype="uint8"),
        ak.ops.draw_layer(size, discs, value=shades, dtype="uint8"),
        ak.ops.draw_layer(size, halo, opacity=((1 - outwards) * strongest) ** 3),
    )


def _glowing_flare(size: Any, sun: Any, radius: Any, ghosts: Any, radii: Any) -> Any:
    """The sun, four rays and small ghosts, blurred, and fading with the distance from the sun."""
    longest, sideways = ak.ops.maximum(*size), RAYS[:, ::-1] * (1.5, -1.5)
    rays = (
        np.stack([RAYS * 0, RAYS, RAYS, RAYS * 0], 1),
        np.stack([sideways, sideways, -sideways, -sideways], 1),
    )
    discs = ak.ops.concatenate(
        [_discs(sun, ak.ops.stack([radius])), _discs(ghosts, ak.ops.floor(radii**0.33))]
    )
    layer = ak.ops.draw_layer(size, ak.ops.stack([longest]) * rays[0] + rays[1] + sun)
    layer = ak.ops.overlay(layer, ak.ops.draw_layer(size, discs, dtype="uint8"), shift=1)
    x, y = coarse_grid(size)
    distance = ak.ops.sqrt((x - sun[0]) ** 2 + (y - sun[1]) ** 2)
    fading = as_layer(ak.ops.maximum(1 - distance / (0.7 * longest), 0))
    return multiplied(ak.ops.gaussian_blur(layer, sigma=GLOW), fading)


@augmentation
def sun_flare(
    sample: Any,
    *,
    flare_roi: Region = (0, 0, 1, 0.5),
    src_radius: PositiveInt | None = None,
    src_color: Color = (255, 255, 255),
    angle_range: Span[Share] = (0, 1),
    num_flare_circles_range: Span[PositiveInt] = (6, 10),
    method: Literal["overlay", "physics_based"] = "overlay",
    only: Only = None,
) -> Any:
    """Put a sun of `src_radius` pixels in `flare_roi`, and ghosts on a line through it. RGB only.

    `flare_roi` is (left, top, right, bottom) as shares of the image, and the line's angle is in turns.
    "overlay" paints a halo and wide discs. "physics_based" adds a blurred glow with rays. By default the
    radius is half the image's short side.
    """
    height, width = size = canvas_size(sample, only)
    radius = src_radius or ak.ops.maximum(ak.ops.minimum(height, width) // 2, 1)
    x, y = width * ak.random.uniform(*flare_roi[::2]), height * ak.random.uniform(*flare_roi[1::2])
    angle, count = 2 * math.pi * ak.random.uniform(*angle_range), draw_whole(num_flare_circles_range)
    sun, direction = ak.ops.stack([x, y]), ak.ops.stack([ak.ops.cos(angle), ak.ops.sin(angle)])
    ghosts = ak.random.uniform(-x, width - x, shape=(count, 1)) * direction + sun
    radii = ak.random.integers(1, ak.ops.maximum(height // 100, 2) + 1, shape=count) ** 3
    color = shares(src_color)
    if method == "physics_based":
        glow = _glowing_flare(size, sun, radius, ghosts, radii)
        return ak.ops.overlay(sample, glow, scale=[1 - share for share in color], shift=color, only=only)
    opacity, shades, halo = _overlaid_flare(size, sun, radius, ghosts, radii)
    sample = ak.ops.overlay(
        ak.ops.overlay(sample, opacity, scale=0, only=only), shades, shift=color, only=only
    )
    return ak.ops.overlay(sample, halo, scale=0, shift=color, only=only)


@shadow.check
def _has_room_for_shadows(shadow_roi: tuple[float, ...]) -> None:
    check_region("shadow_roi", shadow_roi)


@sun_flare.check
def _has_room_for_the_sun(flare_roi: tuple[float, ...]) -> None:
    check_region("flare_roi", flare_roi)
