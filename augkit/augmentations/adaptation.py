"""Steps that make an image look like a reference: another image of the sample, or of the batch."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import augkit as ak
from augkit.augmentations.layers import sampled
from augkit.errors import suggestion
from augkit.parameters import Only, Share, Span
from augkit.steps import augmentation
from augkit.steps.validation import Range

__all__ = ["fourier_adaptation", "histogram_matching", "pixel_distribution_adaptation"]

Reference = str | int | None  # an image of the sample, or None for the same image of another sample


def _adapted(sample: Any, reference: Reference, only: Only, adapt: Callable[[Any, Any], Any]) -> Any:
    images = ak.ops.values(sample, ak.Image)
    if reference is not None and reference not in images:
        raise ak.ConfigError(
            f"reference names {reference!r}, which is no image. Declare it with ak.Image() in fields. "
            + suggestion(reference, map(str, images))
        )
    others = ak.ops.values(ak.partners(1)[0], ak.Image) if reference is None else {}
    for key in [key for key in images if key != reference] if only is None else only:
        other = others.get(key) if reference is None else images[reference]
        if other is None:
            raise ak.ConfigError(f"the other sample has no image {key!r} to serve as the reference.")
        other = other[0] if other.ndim == 4 else other
        sample = ak.ops.map_images(sample, lambda image, other=other: adapt(image, other), [key])  # type: ignore[misc]
    return sample


@augmentation
def fourier_adaptation(
    sample: Any,
    *,
    reference: Reference = None,
    beta_limit: Span[Annotated[float, Range(0, 0.5)]] = (0, 0.1),
    only: Only = None,
) -> Any:
    """Give the lowest frequencies the amplitudes of the reference's (FDA), up to beta times the short side.

    `reference` names an image of the sample. By default it is another sample of the batch.
    """
    beta = ak.random.uniform(*beta_limit)

    def adapt(image: Any, other: Any) -> Any:
        return ak.ops.swap_amplitudes(
            image, other, reach=ak.ops.floor(beta * ak.ops.minimum(*ak.ops.size(image)))
        )

    return _adapted(sample, reference, only, adapt)


@augmentation
def histogram_matching(
    sample: Any, *, reference: Reference = None, blend_ratio: Span[Share] = (0.5, 1.0), only: Only = None
) -> Any:
    """Go `blend_ratio` of the way to having the reference's histogram in each colour.

    `reference` names an image of the sample. By default it is another sample of the batch.
    """
    weight = ak.random.uniform(*blend_ratio)
    return _adapted(
        sample, reference, only, lambda image, other: ak.ops.match_histograms(image, other, weight=weight)
    )


def _rescaled(image: Any, other: Any, by_range: bool) -> Any:
    ours, theirs = ak.ops.color_statistics(image), ak.ops.color_statistics(other)
    (start, spread), (goal, wanted) = (
        (x[2], x[3] - x[2]) if by_range else (x[0], x[1]) for x in (ours, theirs)
    )
    gain = wanted / ak.ops.maximum(spread, 1e-4)
    return ak.ops.scale_colors(image, scale=gain, shift=goal - start * gain)


def _turned(image: Any, other: Any) -> Any:
    """Each principal axis becomes the reference's, in whichever of its two directions is nearer."""
    (mean, _, ours), (goal, _, theirs) = (ak.ops.principal_colors(sampled(x)) for x in (image, other))
    if ak.ops.color_count(image) == 1:
        return ak.ops.scale_colors(image, shift=goal - mean)
    if ak.ops.color_count(image) != 3:
        raise ak.TraceError('"pca" works only on RGB and gray images. Choose transform_type="standard".')
    theirs = theirs * (((ours * theirs).sum(1) >= 0) * 2.0 - 1)[:, None]
    matrix = (theirs[:, :, None] * ours[:, None]).sum(0)
    return ak.ops.shift_and_mix(image, shift=(matrix * goal[:, None]).sum(0) - mean, matrix=matrix)


@augmentation
def pixel_distribution_adaptation(
    sample: Any,
    *,
    reference: Reference = None,
    blend_ratio: Span[Share] = (0.25, 1.0),
    transform_type: Literal["pca", "standard", "minmax"] = "pca",
    only: Only = None,
) -> Any:
    """Go `blend_ratio` of the way to the statistics of the reference's colours.

    "pca" takes its mean and principal axes (RGB or gray), "standard" each colour's mean and deviation, and
    "minmax" each colour's range. `reference` names an image of the sample. By default it is another sample of
    the batch.
    """
    weight = ak.random.uniform(*blend_ratio)

    def adapt(image: Any, other: Any) -> Any:
        if (ours := ak.ops.color_count(image)) != (theirs := ak.ops.color_count(other)):
            raise ak.TraceError(
                f"the image has {ours} colours and its reference {theirs}. Declare both with one color="
            )
        moved = (
            _turned(image, other)
            if transform_type == "pca"
            else _rescaled(image, other, transform_type == "minmax")
        )
        return ak.ops.blend(moved, image, weight=1 - weight)

    return _adapted(sample, reference, only, adapt)
