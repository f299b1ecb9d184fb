"""CLAHE on the scale of Lab's lightness, where Albumentations applies it to colours."""

import numpy as np

import augkit as ak
from augkit.ops.arguments import Array, Sample
from augkit.parameters import Positive, PositiveInt, Span
from augkit.translation.library import adapter


def linear_light(shares: np.ndarray) -> np.ndarray:
    """Of sRGB values."""
    return np.where(shares > 0.04045, ((shares + 0.055) / 1.055) ** 2.4, shares / 12.92)


def lightness(light: np.ndarray) -> np.ndarray:
    """CIE's L*, from 0 to 1."""
    return np.where(light > 0.008856, 1.16 * np.cbrt(light) - 0.16, 9.033 * light)


_LEVELS = np.linspace(0, 1, 256)
TO_LIGHTNESS = lightness(linear_light(_LEVELS)).astype(np.float32)
FROM_LIGHTNESS = np.interp(_LEVELS, TO_LIGHTNESS, _LEVELS).astype(np.float32)


@adapter
def lightness_clahe(
    sample: Sample, *, clip_limit: Span[Positive], tile_grid_size: tuple[PositiveInt, PositiveInt]
) -> Sample:
    """`clahe` between the curves that take a gray to its lightness and back. A gray image needs neither."""
    limit = ak.random.uniform(*clip_limit)

    def equalize(image: Array) -> Array:
        if ak.ops.color_count(image) == 1:
            return ak.ops.clahe(image, clip_limit=limit, grid=tile_grid_size)
        image = ak.ops.apply_curve(image, table=TO_LIGHTNESS)
        image = ak.ops.clahe(image, clip_limit=limit, grid=tile_grid_size)
        return ak.ops.apply_curve(image, table=FROM_LIGHTNESS)

    return ak.ops.map_images(sample, equalize)
