"""Transforms of colours that come after Normalize.

The note "normalized" is "shares" where that has left the values between 0 and 1, and otherwise "beyond".
"""

import numpy as np

from augkit import augmentations as A
from augkit.steps import Step
from augkit.translation.adapters import CLIPS, SPREAD, squeezed
from augkit.translation.albumentations.arguments import around_zero, span
from augkit.translation.reading import Transform, UntranslatableError

BLURS = ("Blur", "AdvancedBlur", "GaussianBlur", "GlassBlur", "MedianBlur", "MotionBlur", "ZoomBlur")
ON_ANY_SCALE = (*BLURS, "Defocus", "Downscale", "Superpixels", "ToFloat", "ToRGB")


def wherever_it_comes(t: Transform, steps: list[Step]) -> list[Step]:
    """The steps of a transform that changes only the image, for the values that it meets."""
    state = t.notes.get("normalized")
    if t.name in ("Normalize", "FromFloat"):
        t.notes["normalized"] = _state_after(t)
        return [A.denormalize(mean=0, std=1), *steps] if state else steps
    if not state or t.name in ON_ANY_SCALE:
        return steps
    if state == "shares":
        return [A.denormalize(mean=0, std=1), *steps, A.normalize(mean=0, std=1, max_value=1)]
    return [_beyond_shares(t, steps)]


def _state_after(t: Transform) -> str | None:
    if t.name == "FromFloat":
        return None
    if t["normalization"] != "standard":
        return "shares" if t["normalization"].startswith("min_max") else "beyond"
    mean, std = np.asarray(t["mean"]), np.asarray(t["std"])
    return "shares" if np.all(mean <= 0) and np.all(1 - mean <= std) else "beyond"


def _beyond_shares(t: Transform, steps: list[Step]) -> Step:
    if t.name == "ChannelShuffle" or (t.name == "ToGray" and t["method"] not in ("from_lab", "pca")):
        return squeezed(steps=steps)
    if t.name == "RandomBrightnessContrast" and t["brightness_by_max"] and not t["ensure_safe_range"]:
        scale = [1 + end for end in around_zero(t, "contrast_limit")]
        return squeezed(steps=[], clip=True, scale=scale, shift=around_zero(t, "brightness_limit"))
    if t.name == "GaussNoise" and t["noise_scale_factor"] == 1:
        sigma = [end / SPREAD for end in span(t, "std_range")]
        noise = A.gaussian_noise(sigma=sigma, per_channel=t["per_channel"])
        return squeezed(steps=[noise], clip=True, shift=span(t, "mean_range"))
    raise UntranslatableError(CLIPS)
