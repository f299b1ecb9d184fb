"""Colour steps on a normalized image, whose values lie far outside black and white."""

import augkit as ak
from augkit import augmentations as A
from augkit.ops.arguments import Sample
from augkit.parameters import Span, Steps
from augkit.translation.library import adapter

SPREAD = 512  # so wide a range of values around 0 is squeezed to between black and white
CLIPS = "after Normalize it would clip the values to between 0 and 1. Put it ahead of Normalize"


@adapter
def squeezed(
    sample: Sample,
    *,
    steps: Steps,
    clip: bool = False,
    scale: Span[float] = (1, 1),
    shift: Span[float] = (0, 0),
) -> Sample:
    """Apply `steps` to the values divided by `SPREAD`, around mid-gray, where nothing is clipped.

    With `clip`, the result is multiplied by `scale`, moved by `shift`, and cut to between 0 and 1.
    """
    sample = A.sequence(ak.ops.denormalize(sample, mean=0.5, std=1 / SPREAD), steps=steps)
    if not clip:
        return ak.ops.normalize(sample, mean=0.5, std=1 / SPREAD, max_value=1)
    gain = SPREAD * ak.random.uniform(*scale)
    sample = ak.ops.scale_colors(sample, scale=gain, shift=ak.random.uniform(*shift) - gain / 2)
    return ak.ops.normalize(sample, mean=0, std=1, max_value=1)
