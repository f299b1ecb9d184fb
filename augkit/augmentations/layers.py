"""What the steps that lay something over a picture share: noise, slopes, and ways to measure a picture."""

from typing import Annotated, Any

import numpy as np

import augkit as ak
from augkit.augmentations.noise import draw_seed
from augkit.parameters import Only, Share
from augkit.steps.validation import Range

Color = Annotated[tuple[float, float, float], Range(0, 255)]  # red, green and blue, whatever the dtype
Region = tuple[Share, Share, Share, Share]  # left, top, right and bottom

SPREAD = 16  # a layer of normal noise has the mean 1/2 and the deviation 1 / SPREAD, so that none is clipped
COARSE = 64  # cells a side, for a layer that is smooth
_STEEP = 1e6


def canvas_size(sample: Any, only: Only) -> tuple[Any, Any]:
    """The size of the first image that a step changes. All its images get the same layer, stretched."""
    images: list[Any] = []

    def note(image: Any) -> Any:
        images.append(image)
        return image

    ak.ops.map_images(sample, note, only)
    return ak.ops.size(images[0] if images else sample)


def shares(color: Any) -> list[Any]:
    return [level / 255 for level in color]


def in_pixels(region: Any, size: tuple[Any, Any]) -> list[Any]:
    return [ak.ops.floor(share * side) for share, side in zip(region, size[::-1] * 2, strict=True)]


def check_region(name: str, region: tuple[float, ...]) -> None:
    if region[0] >= region[2] or region[1] >= region[3]:
        raise ak.ConfigError(
            f"{name} is (left, top, right, bottom) as shares of the image; {region} is empty."
        )


def as_layer(values: Any) -> Any:
    """From raw numbers."""
    return ak.ops.declare(ak.ops.cast(values, "float32"), ak.Image("bands"))


def flat_layer(size: tuple[Any, Any], value: float, channels: int = 1) -> Any:
    return ak.ops.resize(as_layer(np.full((1, 1, channels), value)), size=size, interpolation="nearest")


def uniform_layer(size: tuple[Any, Any], channels: int = 1, fresh_for: Any = None) -> Any:
    return ak.ops.speckle_noise(flat_layer(size, 1, channels), seed=draw_seed(fresh_for), low=0, high=1)


def normal_layer(size: tuple[Any, Any], channels: int = 1, fresh_for: Any = None) -> Any:
    return ak.ops.gaussian_noise(flat_layer(size, 0.5, channels), seed=draw_seed(fresh_for), sigma=1 / SPREAD)


def with_moments(noise: Any, mean: Any, std: Any) -> Any:
    """A `normal_layer`, as if it had been drawn with these, and clipped to 0 and 1."""
    return ak.ops.scale_colors(noise, scale=std * SPREAD, shift=mean - std * SPREAD / 2)


def above(layer: Any, threshold: Any) -> Any:
    """1 where the layer is above the threshold, and else 0."""
    return ak.ops.scale_colors(ak.ops.scale_colors(layer, shift=-threshold), scale=_STEEP)


def multiplied(x: Any, layer: Any, only: Only = None) -> Any:
    return ak.ops.overlay(x, layer, scale=2, zero=1, only=only)


def coarse_grid(size: tuple[Any, Any]) -> tuple[Any, Any]:
    """The column and the row of the pixel at each cell's centre. They broadcast to rows × columns × 1."""

    def centres(side: Any) -> Any:
        count = ak.ops.minimum(side, COARSE)
        return ak.ops.arange(count) * (side / count) + (side / count - 1) / 2

    return centres(size[1])[:, None], centres(size[0])[:, None, None]


def sampled(image: Any, side: int = 128) -> Any:
    """At most `side` × `side` of the pixels, evenly spread: enough for the statistics of its colours."""
    size = [ak.ops.minimum(length, side) for length in ak.ops.size(image)]
    return ak.ops.resize(image, size=size, interpolation="nearest")
