"""Moves that only torchvision, Pillow or timm's NaFlex has."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import PIL.Image

import augkit as ak
from augkit import augmentations as A
from augkit.augmentations.matrices import cos_and_sin, in_order, rotation, translation
from augkit.ops.arguments import Number, Sample
from augkit.parameters import Fill, Interpolation, Span, Steps
from augkit.translation.fallback import seeded
from augkit.translation.library import adapter

SLACK = 1e-4  # pixels, by which a corner may stick out without widening the canvas


@adapter
def rotate_off_centre(
    sample: Sample,
    *,
    degrees: Span[float],
    center: tuple[float, float],
    interpolation: Interpolation,
    fill: Fill,
) -> Sample:
    """Rotate about `center`. The canvas grows evenly to the turned picture's size, so it may cut that off."""
    (height, width), angle, (x, y) = ak.ops.size(sample), ak.random.uniform(*degrees), center
    cos, sin = cos_and_sin(angle)
    right, down = width / 2 - x, height / 2 - y
    rows = _covered(y + sin * right + cos * down, height * abs(cos) + width * abs(sin))
    columns = _covered(x + cos * right - sin * down, width * abs(cos) + height * abs(sin))
    back = translation(x + (columns - width) / 2, y + (rows - height) / 2)
    matrix = in_order(translation(-x, -y), rotation(angle), back)
    return ak.ops.warp(sample, matrix=matrix, size=(rows, columns), interpolation=interpolation, fill=fill)


def _covered(middle: Number, length: Number) -> Number:
    return ak.ops.ceil(middle + length / 2 - SLACK) - ak.ops.floor(middle - length / 2 + SLACK)


def _resampled(image: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """`before` and `after` are the image's `transform_of`, between which it was cropped and resized."""
    back = before[:9].reshape(3, 3) @ np.linalg.inv(after[:9].reshape(3, 3))
    height, width = map(int, after[-2:])
    (left, top), (right, bottom) = np.rint([back[:2, 2], (back @ (width, height, 1))[:2]]).astype(int)
    channels = np.moveaxis(np.atleast_3d(image[top:bottom, left:right]), 2, 0)
    resized = [
        PIL.Image.fromarray(one).resize((width, height), PIL.Image.Resampling.HAMMING) for one in channels
    ]
    return np.dstack(list(map(np.asarray, resized))).reshape(height, width, *image.shape[2:])


@adapter
def with_hamming(sample: Sample, *, steps: Steps) -> Sample:
    """Apply `steps`, which crop and resize, and have Pillow make their images with Hamming's filter."""
    result, fields = A.sequence(sample, steps=steps), ak.ops.fields(sample)
    moved, changes = ak.ops.values(result, ak.Image), {}
    for key, image in ak.ops.values(sample, ak.Image).items():
        returns = ak.Value(dtype=image.dtype, shape=(None, None, *image.shape[2:]))
        pixels = ak.custom_op(_resampled, returns=returns)(
            image, *map(ak.ops.transform_of, (image, moved[key]))
        )
        changes[key] = ak.ops.declare(pixels, fields[key], frame=moved[key])
    return ak.ops.update(result, changes)


def _size_of_sequence(height: int, width: int, *, limits: Mapping[str, Any]) -> np.ndarray:
    from timm.data.naflex_transforms import get_image_size_for_seq

    return np.array(get_image_size_for_seq((height, width), **limits)[1])


@adapter
def resize_to_sequence(sample: Sample, *, limits: Mapping[str, Any], interpolation: Interpolation) -> Sample:
    """Resize to the most patches that `limits` allow. timm works that size out."""
    measure = ak.custom_op(
        partial(_size_of_sequence, limits=limits), returns=ak.Value(dtype="int64", shape=(2,))
    )
    return ak.ops.resize(sample, size=measure(*ak.ops.size(sample)), interpolation=interpolation)


def _crop_of_sequence(seed: int, height: int, width: int, *, limits: Mapping[str, Any]) -> np.ndarray:
    import torch
    from timm.data.naflex_transforms import RandomResizedCropToSequence

    with seeded(int(seed)):
        crop, size, _ = RandomResizedCropToSequence.get_params(torch.empty(0, height, width), **limits)
    return np.array([*crop, *size])


@adapter
def crop_to_sequence(sample: Sample, *, limits: Mapping[str, Any], interpolation: Interpolation) -> Sample:
    """`resize_to_sequence` of a crop, which timm draws."""
    draw = ak.custom_op(
        partial(_crop_of_sequence, limits=limits), returns=ak.Value(dtype="int64", shape=(6,))
    )
    drawn = draw(ak.random.integers(0, 2**32), *ak.ops.size(sample))
    sample = ak.ops.crop(sample, top=drawn[0], left=drawn[1], size=(drawn[2], drawn[3]))
    return ak.ops.resize(sample, size=(drawn[4], drawn[5]), interpolation=interpolation)
