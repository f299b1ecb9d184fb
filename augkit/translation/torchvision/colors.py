"""Transforms that change the values of pixels, and the policies."""

from typing import Any

from augkit import augmentations as A
from augkit.steps import Step
from augkit.translation.adapters import CLIPS, SPREAD, squeezed
from augkit.translation.reading import Transform, UntranslatableError, as_data
from augkit.translation.torchvision.adapters.images import oblong_blur, to_rgb
from augkit.translation.torchvision.objects import TABLE, fill, filling_masks, interpolation

POLICIES = ("RandAugment", "TrivialAugmentWide", "AutoAugment", "AugMix")
JITTERS = ("brightness", "contrast", "saturation", "hue")


def only_changes_colors(t: Transform) -> bool:
    translation = TABLE.get(t.name) if t.description.known else None
    return translation is not None and translation.__module__ == __name__ and t.name not in POLICIES


def need_colors(t: Transform) -> None:
    if t.notes.get("normalized"):
        raise UntranslatableError(CLIPS)


def _on_any_scale(t: Transform, step: Step) -> Step:
    return squeezed(steps=[step]) if t.notes.get("normalized") else step


def _for_colors(t: Transform, *same: str) -> dict[str, Any]:
    need_colors(t)
    return t.take(*same)


@TABLE.translates("ColorJitter")
def _(t: Transform) -> Step | list[Step]:
    strengths = _for_colors(t, *JITTERS)
    return A.color_jitter(**strengths) if any(strengths.values()) else []


@TABLE.translates("RandomPhotometricDistort")
def _(t: Transform) -> Step:
    return A.photometric_distort(**_for_colors(t, *JITTERS, "p"))


@TABLE.translates("Grayscale")
def _(t: Transform) -> Step:
    return _on_any_scale(t, A.grayscale(**t.take("num_output_channels")))


@TABLE.translates("RandomGrayscale")
def _(t: Transform) -> Step:
    return _on_any_scale(t, A.grayscale(p=t["p"]))


@TABLE.translates("RGB")
def _(t: Transform) -> Step:
    return to_rgb()


@TABLE.translates("RandomChannelPermutation")
def _(t: Transform) -> Step:
    return _on_any_scale(t, A.channel_shuffle())


@TABLE.translates("RandomInvert")
def _(t: Transform) -> Step:
    return A.invert(**_for_colors(t, "p"))


@TABLE.translates("RandomSolarize")
def _(t: Transform) -> Step:
    return A.solarize(**_for_colors(t, "threshold", "p"))


@TABLE.translates("RandomPosterize")
def _(t: Transform) -> Step:
    return A.posterize(**_for_colors(t, "bits", "p"))


@TABLE.translates("RandomEqualize")
def _(t: Transform) -> Step:
    return A.equalize(**_for_colors(t, "p"))


@TABLE.translates("RandomAutocontrast")
def _(t: Transform) -> Step:
    return A.autocontrast(**_for_colors(t, "p"))


@TABLE.translates("RandomAdjustSharpness")
def _(t: Transform) -> Step:
    return A.sharpness(**_for_colors(t, "sharpness_factor", "p"))


@TABLE.translates("JPEG")
def _(t: Transform) -> Step:
    return A.jpeg(**_for_colors(t, "quality"))


@TABLE.translates("GaussianBlur")
def _(t: Transform) -> Step:
    width, height = t["kernel_size"]
    if width != height:
        return oblong_blur(width=width, height=height, sigma=t["sigma"])
    return A.gaussian_blur(kernel_size=width, sigma=t["sigma"])


@TABLE.translates("GaussianNoise")
def _(t: Transform) -> Step:
    if not t.notes.get("normalized"):
        return A.gaussian_noise(**t.take("mean", "sigma", "clip"))
    return squeezed(
        steps=[A.gaussian_noise(mean=t["mean"] / SPREAD, sigma=t["sigma"] / SPREAD)], clip=t["clip"]
    )


@TABLE.translates("RandomErasing")
def _(t: Transform) -> Step:
    t.ignore("inplace")
    value = "random" if t["value"] is None else as_data(t["value"])
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return A.erasing(**t.take("scale", "ratio", "p"), value=value)


def _for_policy(t: Transform, *same: str) -> dict[str, Any]:
    need_colors(t)
    return t.take(*same) | {"interpolation": interpolation(t), "fill": fill(t)}


@TABLE.translates("RandAugment")
def _(t: Transform) -> Step:
    return filling_masks(t, A.rand_augment(**_for_policy(t, "num_ops", "magnitude", "num_magnitude_bins")))


@TABLE.translates("TrivialAugmentWide")
def _(t: Transform) -> Step:
    return filling_masks(t, A.trivial_augment(**_for_policy(t, "num_magnitude_bins")))


@TABLE.translates("AutoAugment")
def _(t: Transform) -> Step:
    if "policies" in t and t["policies"] != t.description.make()._get_policies(t["policy"]):
        t.refuse("policies")
    return filling_masks(t, A.auto_augment(policy=as_data(t["policy"]), **_for_policy(t)))


@TABLE.translates("AugMix")
def _(t: Transform) -> Step:
    return A.augmix(**_for_policy(t, "severity", "mixture_width", "chain_depth", "alpha", "all_ops"))
