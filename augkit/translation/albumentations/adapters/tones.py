"""Changes of tone and colour that take other units than augkit's steps, or that only Albumentations has."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np

import augkit as ak
from augkit import augmentations as A
from augkit.ops.arguments import Array, Number, Sample
from augkit.parameters import NonNegativeInt, Positive, PositiveInt, Range, Share, Span, Steps
from augkit.translation.library import adapter

WHITE_LIGHT, WARM_CHANCE = 6000, 0.4  # kelvins; how often the light is warmer than that
# Red and blue over green, in the light of a black body and in CIE's daylight.
LIGHTS = {
    "blackbody": {
        3000: (1.674, 0.003), 3500: (1.481, 0.393), 4000: (1.354, 0.575), 4500: (1.262, 0.708),
        5000: (1.191, 0.813), 6000: (1.086, 0.975), 7000: (1.011, 1.094), 8500: (0.93, 1.223),
        10000: (0.871, 1.315), 12000: (0.813, 1.403), 15000: (0.753, 1.49),
    },
    "cied": {
        4000: (1.318, 0.518), 4500: (1.221, 0.653), 5000: (1.146, 0.762), 6000: (1.039, 0.931),
        7000: (0.962, 1.055), 8500: (0.877, 1.189), 10000: (0.814, 1.283), 12000: (0.751, 1.371),
        15000: (0.682, 1.458),
    },
}  # fmt: skip
LUMINANCE = (0.212671, 0.71516, 0.072169)  # of linear sRGB

GrayMethod = Literal["weighted_average", "from_lab", "desaturation", "average", "max", "pca"]


@adapter
def linear_tones(
    sample: Sample,
    *,
    brightness_limit: Span[float],
    contrast_limit: Span[float],
    brightness_by_max: bool,
    ensure_safe_range: bool,
) -> Sample:
    """`brightness_contrast`, whose shift may be a share of the first image's mean, or never clip."""
    scale, shift = 1 + ak.random.uniform(*contrast_limit), ak.random.uniform(*brightness_limit)
    if not brightness_by_max:
        image = next(iter(ak.ops.values(sample, ak.Image).values()))
        shift = shift * ak.ops.mean(image) / ak.ops.white(image)
    if ensure_safe_range:
        shift = ak.ops.where(scale > 0, ak.ops.clip(shift, 0, 1), ak.ops.minimum(shift, 1.0))
        scale = ak.ops.where(scale > 0, ak.ops.minimum(scale, 1 - shift), ak.ops.maximum(scale, -shift))
    return ak.ops.scale_colors(sample, scale=scale, shift=shift)


@adapter
def power(sample: Sample, *, exponent: Span[Positive]) -> Sample:
    """`gamma` with any exponent."""
    return ak.ops.adjust_gamma(sample, gamma=ak.random.uniform(*exponent))


@adapter
def solarize_share(sample: Sample, *, threshold: Span[Share]) -> Sample:
    """`solarize` with a threshold in shares of white."""
    return ak.ops.solarize(sample, threshold=ak.random.uniform(*threshold))


@adapter
def on_luma(sample: Sample, *, steps: Steps) -> Sample:
    """Apply `steps` to the luma, and move each colour by as much."""

    def change(image: Array) -> Array:
        gray = ak.ops.grayscale(image, channels=1)
        difference = ak.ops.blend(
            ak.ops.to_dtype(A.sequence(gray, steps=steps), dtype="float32"),
            ak.ops.scale_colors(ak.ops.to_dtype(gray, dtype="float32"), scale=-1, shift=1),
            weight=0.5,
        )
        return ak.ops.overlay(image, difference, shift=2, zero=0.5)

    return ak.ops.map_images(sample, change)


def _by_table(sample: Sample, measure: Callable[[np.ndarray], np.ndarray]) -> Sample:
    """`measure` makes a column of 256 shares for each colour, from the image as uint8."""

    def follow(image: Array) -> Array:
        shape = 256, ak.ops.color_count(image)
        returns = ak.Value(dtype="float32", shape=shape)
        table = ak.custom_op(measure, returns=returns)(ak.ops.to_dtype(image, dtype="uint8"))
        return ak.ops.apply_curve(image, table=table.reshape(*shape))

    return ak.ops.map_images(sample, follow)


def _equalizing_table(levels: np.ndarray, *, mode: str, mask: np.ndarray | None) -> np.ndarray:
    levels, columns = np.atleast_3d(levels), []
    if mask is not None and mask.shape[:2] != levels.shape[:2]:
        raise ValueError(f"Equalize's mask is {mask.shape}, but the image is {levels.shape}")
    counted = None if mask is None else np.broadcast_to(np.atleast_3d(mask), levels.shape) != 0
    for color in range(levels.shape[2]):
        values = levels[..., color] if counted is None else levels[..., color][counted[..., color]]
        counts, table = np.bincount(values.ravel(), minlength=256), np.arange(256)
        total, used = counts.cumsum(), counts[counts > 0]
        if mode == "cv" and len(used) > 1:
            table = np.rint((total - used[0]) * 255 / used[1:].sum())
        elif mode == "pil" and (step := used[:-1].sum() // 255):
            table = (total + step // 2) // step
        columns.append(table.clip(0, 255) / 255)
    return np.stack(columns, axis=1).astype(np.float32)


@adapter
def equalize_within(sample: Sample, *, mode: Literal["cv", "pil"], mask: Any = None) -> Sample:
    """Equalize by the pixels where `mask` is not 0. "pil" is a level's count brighter than Pillow."""
    return _by_table(
        sample, partial(_equalizing_table, mode=mode, mask=None if mask is None else np.asarray(mask))
    )


def _stretching_table(levels: np.ndarray, *, cutoff: float, ignore: int | None, method: str) -> np.ndarray:
    columns = []
    for channel in np.atleast_3d(levels).transpose(2, 0, 1):
        counts, table = np.bincount(channel.ravel(), minlength=256), np.arange(256) / 255
        if ignore is not None:
            counts[ignore] = 0
        total = counts.cumsum()
        cut = max(total[-1] * cutoff / 100, 0.5)
        low = int(np.searchsorted(total, cut)) + (1 if cutoff else 0)
        high = 255 - int(np.searchsorted(counts[::-1].cumsum(), cut))
        if low < high and total[low] < total[high]:
            rising = total if method == "cdf" else np.arange(256)
            table = ((rising - rising[low]) / (rising[high] - rising[low])).clip(0, 1)
        if ignore is not None:
            table[ignore] = ignore / 255
        columns.append(table)
    return np.stack(columns, axis=1).astype(np.float32)


@adapter
def stretch(
    sample: Sample,
    *,
    cutoff: Annotated[float, Range(0, 100)],
    ignore: Annotated[NonNegativeInt, Range(le=255)] | None,
    method: Literal["cdf", "pil"],
) -> Sample:
    """Stretch or equalize each colour, less `cutoff` percent at each end. The level `ignore` stays."""
    return _by_table(sample, partial(_stretching_table, cutoff=cutoff, ignore=ignore, method=method))


def _gray(image: np.ndarray, *, method: str, white: float) -> np.ndarray:
    shares = image.astype(np.float32) / white
    if method == "from_lab":
        light = np.where(shares > 0.04045, ((shares + 0.055) / 1.055) ** 2.4, shares / 12.92) @ LUMINANCE
        gray = np.where(light > 0.008856, 1.16 * np.cbrt(light) - 0.16, 9.033 * light)
    elif method == "pca":
        axis = np.linalg.eigh(np.cov(shares.reshape(-1, shares.shape[2]).T))[1][:, -1]
        along = shares @ (axis if axis.sum() >= 0 else -axis)
        gray = (along - along.min()) / max(np.ptp(along), 1e-6)
    elif method == "desaturation":
        gray = (shares.max(axis=2) + shares.min(axis=2)) / 2
    else:
        gray = shares.max(axis=2) if method == "max" else shares.mean(axis=2)
    return (gray * white if image.dtype.kind == "f" else np.rint(gray * white)).astype(image.dtype)


def _repeated(gray: Array, channels: int) -> Array:
    if channels == 3:
        return ak.ops.grayscale(gray, channels=3)
    plane = gray if gray.ndim == 2 else gray[..., 0]
    if channels == 1:
        return plane
    return ak.ops.declare(ak.ops.stack([plane] * channels, axis=-1), ak.Image("bands"), frame=gray)


@adapter
def to_gray(sample: Sample, *, method: GrayMethod, channels: PositiveInt) -> Sample:
    """Gray in `channels` equal channels, of which one has no axis. A gray image stays as it is."""

    def convert(image: Array) -> Array:
        if ak.ops.color_count(image) == 1:
            return image
        if method == "weighted_average":
            return _repeated(ak.ops.grayscale(image, channels=1), channels)
        returns = ak.Image(dtype=image.dtype, shape=(None, None))
        gray = ak.custom_op(partial(_gray, method=method, white=ak.ops.white(image)), returns=returns)(image)
        return _repeated(gray, channels)

    return ak.ops.map_images(sample, convert)


@adapter
def to_channels(sample: Sample, *, channels: PositiveInt) -> Sample:
    """Repeat a gray image's channel. Any other image stays as it is."""
    return ak.ops.map_images(sample, lambda x: _repeated(x, channels) if ak.ops.color_count(x) == 1 else x)


@adapter
def planckian_jitter(
    sample: Sample,
    *,
    mode: Literal["blackbody", "cied"],
    temperature_limit: Span[Annotated[float, Range(3000, 15000)]],
    sampling_method: Literal["uniform", "gaussian"],
) -> Sample:
    """Scale red and blue for a light that is drawn to one side of 6000 kelvins, out to the limit."""
    light, (low, high) = LIGHTS[mode], temperature_limit
    reach = ak.ops.where(ak.random.coin_flip(WARM_CHANCE), low, high) - WHITE_LIGHT
    share = ak.random.uniform() if sampling_method == "uniform" else abs(ak.random.normal(0, 1 / 3))
    kelvins = ak.ops.clip(WHITE_LIGHT + reach * share, low, high)

    def gain(color: int) -> Number:
        rises = [
            (light[b][color] - light[a][color]) * ak.ops.clip((kelvins - a) / (b - a), 0, 1)
            for a, b in pairwise(light)
        ]
        return light[min(light)][color] + sum(rises)

    return ak.ops.scale_colors(sample, scale=[gain(0), 1, gain(1)])
