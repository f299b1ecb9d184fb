"""Steps on images, where torchvision has what the catalogue does not."""

from typing import Any

import numpy as np

import augkit as ak
from augkit.augmentations.color import draw_whole
from augkit.ops.arguments import Array, Sample
from augkit.ops.dispatch import type_of
from augkit.parameters import Interpolation, Positive, PositiveInt, Span
from augkit.translation.library import adapter


@adapter
def resize_short_side(
    sample: Sample,
    *,
    length: Span[PositiveInt],
    max_size: PositiveInt | None = None,
    interpolation: Interpolation = "bilinear",
    antialias: bool = True,
) -> Sample:
    """Scale the short side to a drawn `length`. Sides are rounded down before and after `max_size`."""
    height, width = ak.ops.size(sample)
    short = length[0] if length[0] == length[1] else draw_whole(length)  # ONNX takes no draw
    long = short * ak.ops.maximum(height, width) // ak.ops.minimum(height, width)
    if max_size is not None:
        short = ak.ops.clip(max_size * short // long, 1, short)
        long = ak.ops.minimum(long, max_size)
    size = ak.ops.where(width <= height, long, short), ak.ops.where(width <= height, short, long)
    return ak.ops.resize(sample, size=size, interpolation=interpolation, antialias=antialias)


@adapter
def oblong_blur(sample: Sample, *, width: PositiveInt, height: PositiveInt, sigma: Span[Positive]) -> Sample:
    """A Gaussian blur that is cut off at `width` by `height` pixels."""
    across, down = ((np.arange(side) - side // 2) ** 2 for side in (width, height))
    weights = ak.ops.exp(-0.5 / ak.random.uniform(*sigma) ** 2 * (across + down[:, None]))
    return ak.ops.convolve(sample, kernel=weights / weights.sum(), border="reflect")


@adapter
def normalize_any(sample: Sample, *, mean: tuple[float, ...], std: tuple[Positive, ...]) -> Sample:
    """Floats are taken as they are. Integers, which torchvision refuses, count as shares of white."""

    def normalize(image: Array) -> Array:
        is_plain = image.dtype.kind == "f" and not type_of(image).range
        return ak.ops.normalize(image, mean=mean, std=std, max_value=1 if is_plain else None)

    return ak.ops.map_images(sample, normalize)


@adapter
def to_rgb(sample: Sample) -> Sample:
    """Repeat a gray channel, and drop alpha."""

    def convert(image: Array) -> Array:
        kind = type_of(image)
        if kind.colors == 1:
            return ak.ops.grayscale(image, channels=3)
        if kind.colors < kind.channels:
            return ak.ops.declare(_channels_last(image)[..., :3], ak.Image())
        return image

    return ak.ops.map_images(sample, convert)


@adapter
def to_pil(sample: Sample, *, channels: PositiveInt | None = None) -> Sample:
    """What a PIL image holds: uint8, with the channels last."""

    def convert(image: Array) -> Array:
        if channels not in (None, found := type_of(image).channels):
            raise ak.ConfigError(f"ToPILImage's mode has {channels} channel(s), but the image has {found}.")
        image = _channels_last(image)
        return ak.ops.to_dtype(image, dtype="uint8") if image.dtype.kind == "f" else image

    return ak.ops.map_images(sample, convert)


def _channels_last(image: Array) -> Any:
    if not type_of(image).channels_first:
        return image
    return ak.ops.declare(np.transpose(image, (1, 2, 0)), ak.Image(), frame=image)


@adapter
def as_numbers(sample: Sample, *, dtype: str) -> Sample:
    """Cast the images to a dtype that no image can have. They are plain values then."""
    images = ak.ops.values(sample, ak.Image)
    return ak.ops.update(
        sample, {key: ak.ops.declare(x.astype(dtype), ak.Value()) for key, x in images.items()}
    )


@adapter
def to_pure_tensor(sample: Sample) -> Sample:
    """Tell the pipeline to return plain tensors, and none of torchvision's classes."""
    return sample
