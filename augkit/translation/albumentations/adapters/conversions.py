"""Floats on other scales, Normalize and ToTensorV2."""

from typing import Literal

import augkit as ak
from augkit.augmentations.conversions import check_statistics
from augkit.ops.arguments import Array, Sample
from augkit.ops.clips import has_frames
from augkit.ops.dispatch import type_of
from augkit.parameters import Positive
from augkit.translation.kinds import MaskStack
from augkit.translation.library import adapter


def _divided(image: Array, divisor: float) -> Array:
    """As float32, with no clipping."""
    return ak.ops.denormalize(ak.ops.normalize(image, mean=0, std=1, max_value=divisor), mean=0, std=1)


@adapter
def to_float(sample: Sample, *, max_value: Positive) -> Sample:
    """Divide integers by `max_value`. Floats stay as they are."""
    return ak.ops.map_images(sample, lambda x: x if x.dtype.kind == "f" else _divided(x, max_value))


@adapter
def from_float(
    sample: Sample, *, dtype: Literal["uint8", "uint16", "float32"], max_value: Positive
) -> Sample:
    """Multiply by `max_value`, and round. Floats that stay floats stay as they are."""
    if dtype == "float32":
        return sample
    return ak.ops.map_images(
        sample, lambda x: ak.ops.to_dtype(_divided(x, 1 / max_value), dtype=dtype, scale=False)
    )


@adapter
def normalize(
    sample: Sample,
    *,
    mean: float | tuple[float, ...],
    std: Positive | tuple[Positive, ...],
    max_value: Positive | None,
) -> Sample:
    """A gray image takes the first channel's statistics."""

    def standardize(image: Array) -> Array:
        is_gray = type_of(image).channels == 1
        means, stds = (x[0] if is_gray and isinstance(x, tuple) else x for x in (mean, std))
        return ak.ops.normalize(image, mean=means, std=stds, max_value=max_value)

    return ak.ops.map_images(sample, standardize)


normalize.check(check_statistics)


@adapter
def to_tensor(sample: Sample, *, transpose_mask: bool = False) -> Sample:
    """Put the channels of images first, and with `transpose_mask` those of masks.

    A clip's frames become plain values, since an image's channels would stand ahead of them.
    """
    masks = ak.ops.values(sample, ak.Mask) if transpose_mask else {}
    changes = {
        key: ak.ops.declare(
            ak.ops.stack([mask[..., i] for i in range(mask.shape[2])]), MaskStack(), frame=mask
        )
        for key, mask in masks.items()
        if mask.ndim == 3
    }
    sample = ak.ops.channels_first(ak.ops.update(sample, changes) if changes else sample)
    clips = {key: x for key, x in ak.ops.values(sample, ak.Image).items() if has_frames(x)}
    frames = {key: ak.ops.declare(x, ak.Value()) for key, x in clips.items()}
    return ak.ops.update(sample, frames) if frames else sample
