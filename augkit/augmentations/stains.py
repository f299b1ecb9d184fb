"""Casts of colour that follow from what is in the picture: sepia, stains, and its own principal colours."""

from typing import Annotated, Any, Literal

import numpy as np

import augkit as ak
from augkit.augmentations.layers import sampled
from augkit.parameters import NonNegative, Only, Span
from augkit.steps import augmentation
from augkit.steps.validation import Range

__all__ = ["fancy_pca", "he_stain", "sepia"]

SEPIA = ((0.393, 0.769, 0.189), (0.349, 0.686, 0.168), (0.272, 0.534, 0.131))

Preset = Literal["ruifrok", "macenko", "standard", "high_contrast", "h_heavy", "e_heavy", "dark", "light"]
# The optical densities of haematoxylin and of eosin, under Albumentations' names.
PRESETS = {
    "ruifrok": ((0.644211, 0.716556, 0.266844), (0.092789, 0.954111, 0.283111)),
    "macenko": ((0.5626, 0.7201, 0.4062), (0.2159, 0.8012, 0.5581)),
    "standard": ((0.65, 0.70, 0.29), (0.07, 0.99, 0.11)),
    "high_contrast": ((0.55, 0.88, 0.11), (0.12, 0.86, 0.49)),
    "h_heavy": ((0.75, 0.61, 0.32), (0.04, 0.93, 0.36)),
    "e_heavy": ((0.60, 0.75, 0.28), (0.17, 0.95, 0.25)),
    "dark": ((0.78, 0.55, 0.28), (0.09, 0.97, 0.21)),
    "light": ((0.57, 0.71, 0.38), (0.15, 0.89, 0.42)),
}
TISSUE_LUMA = 0.85  # a slide's background is brighter


@augmentation
def sepia(sample: Any, *, only: Only = None) -> Any:
    """Tone the picture brown, like an old print. A gray image stays as it is."""

    def tone(image: Any) -> Any:
        return image if ak.ops.color_count(image) == 1 else ak.ops.mix_colors(image, matrix=SEPIA)

    return ak.ops.map_images(sample, tone, only)


@augmentation
def he_stain(
    sample: Any,
    *,
    method: Literal["preset", "random_preset", "macenko", "vahadane"] = "random_preset",
    preset: Preset = "standard",
    intensity_scale_range: Span[NonNegative] = (0.7, 1.3),
    intensity_shift_range: Span[Annotated[float, Range(-1, 1)]] = (-0.2, 0.2),
    augment_background: bool = False,
    only: Only = None,
) -> Any:
    """Scale and shift the concentrations of haematoxylin and eosin in a slide's tissue. RGB only.

    The stains' colours are those of `preset`, of a random preset, or estimated from each image.
    """
    scale = [ak.random.uniform(*intensity_scale_range) for _ in range(2)]
    shift = [ak.random.uniform(*intensity_shift_range) for _ in range(2)]
    index = ak.random.integers(len(PRESETS)) if method == "random_preset" else list(PRESETS).index(preset)
    given = [
        [sum((index == k) * one[row][color] for k, one in enumerate(PRESETS.values())) for color in range(3)]
        for row in range(2)
    ]

    def restain(image: Any) -> Any:
        stains = given if "preset" in method else ak.ops.estimate_stains(sampled(image), method=method)
        below = 2.0 if augment_background else TISSUE_LUMA
        return ak.ops.adjust_stains(image, stains=stains, scale=scale, shift=shift, below=below)

    return ak.ops.map_images(sample, restain, only)


@augmentation
def fancy_pca(sample: Any, *, alpha: NonNegative = 0.1, only: Only = None) -> Any:
    """Stretch the colours along each of the image's own principal axes, about their mean. RGB or gray.

    The factor is 1 plus the axis's variance times a normal draw of deviation `alpha`. For gray, the standard
    deviation stands in for the variance. `pca_lighting` uses ImageNet's axes, and shifts.
    """
    draws = [ak.random.normal(0, alpha) for _ in range(3)]

    def stretch(image: Any) -> Any:
        mean, variances, axes = ak.ops.principal_colors(sampled(image))
        if ak.ops.color_count(image) == 1:
            gain = draws[0] * ak.ops.sqrt(variances[0])
            return ak.ops.scale_colors(image, scale=1 + gain, shift=-gain * mean[0])
        if ak.ops.color_count(image) != 3:
            raise ak.TraceError("fancy_pca works only on RGB and gray images. Name those with only=")
        gains = variances * ak.ops.stack(draws)
        matrix = (axes[:, :, None] * axes[:, None] * gains[:, None, None]).sum(0) + np.eye(3)
        shift = (axes * ((axes * mean).sum(1) * -gains / (1 + gains))[:, None]).sum(0)  # keeps the mean
        return ak.ops.shift_and_mix(image, shift=shift, matrix=matrix)

    return ak.ops.map_images(sample, stretch, only)
