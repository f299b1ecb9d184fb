"""Other ways than `normalize` into a model's units, and the way back."""

from typing import Any, Literal

import numpy as np

import augkit as ak
from augkit.augmentations.layers import sampled
from augkit.parameters import Only, Positive
from augkit.steps import augmentation

__all__ = ["denormalize", "linear_transformation", "normalize_per_image"]

EPSILON = 1e-4  # in the image's own units: a flat image is divided by it


@augmentation
def normalize_per_image(
    sample: Any,
    *,
    method: Literal["standard", "min_max"] = "standard",
    per_channel: bool = False,
    only: Only = None,
) -> Any:
    """Give each image, or each of its colours, the mean 0 and deviation 1, or the range 0 to 1, as float32.

    Colour steps must come before this one.
    """

    def standardize(image: Any) -> Any:
        table = ak.ops.color_statistics(image)
        mean, std, low, high = (table[row] for row in range(4))
        if not per_channel:
            std = ak.ops.sqrt((std**2).mean() + mean.std() ** 2)
            mean, low, high = mean.mean(), low.min(), high.max()
        centre, spread = (mean, std) if method == "standard" else (low, high - low)
        # Floats may be on any scale here, which `normalize` refuses unless it is told the unit.
        unit = None if getattr(ak.ops.fields(image)[0], "range", None) else ak.ops.white(image)
        return ak.ops.normalize(image, mean=centre, std=spread + EPSILON / (unit or 1), max_value=unit)

    return ak.ops.map_images(sample, standardize, only)


@augmentation
def denormalize(
    sample: Any,
    *,
    mean: float | tuple[float, ...] = (0.485, 0.456, 0.406),
    std: Positive | tuple[Positive, ...] = (0.229, 0.224, 0.225),
    only: Only = None,
) -> Any:
    """Undo `normalize`: `value * std + mean` as float32, on which colour steps work again."""
    return ak.ops.denormalize(sample, mean=mean, std=std, only=only)


@augmentation
def linear_transformation(
    sample: Any, *, transformation_matrix: Any = None, mean_vector: Any = None, only: Only = None
) -> Any:
    """Flatten the image channel by channel as float32, subtract `mean_vector`, and multiply by the matrix.

    Each is an array, a list, or the path of a .npy file. A matrix with a row for each channel is applied to
    each pixel. With none, each image's own colours are whitened (ZCA). No colour step can follow.
    """

    def transform(image: Any) -> Any:
        floats = ak.ops.to_dtype(image, dtype="float32")
        if transformation_matrix is None:
            return _whitened(floats)
        matrix = _array(transformation_matrix)
        mean = np.zeros(len(matrix)) if mean_vector is None else _array(mean_vector)
        return ak.ops.linear_transformation(floats, matrix=matrix, mean=mean)

    return ak.ops.map_images(sample, transform, only)


@linear_transformation.check
def _has_a_matrix(transformation_matrix: Any, mean_vector: Any) -> None:
    if transformation_matrix is None and mean_vector is not None:
        raise ak.ConfigError(
            "mean_vector needs a transformation_matrix. To subtract a mean alone, use normalize."
        )


def _array(given: Any) -> np.ndarray:
    return np.asarray(np.load(given) if isinstance(given, str) else given, np.float32)


def _whitened(image: Any) -> Any:
    """Alpha is whitened as one more colour."""
    mean, variances, axes = ak.ops.principal_colors(ak.ops.declare(sampled(image), ak.Image("bands")))
    matrix = (axes[:, :, None] * axes[:, None] / ak.ops.sqrt(variances + 1e-3)[:, None, None]).sum(0)
    return ak.ops.linear_transformation(image, matrix=matrix, mean=mean)
