"""Brightness, contrast, saturation and hue, alone and in the mixtures that recipes use."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import augkit as ak
from augkit.augmentations.color import Levels, channel_shuffle, draw_offset
from augkit.parameters import Interval, NonNegative, Only, Share
from augkit.steps import augmentation
from augkit.steps.decorator import Probability
from augkit.steps.validation import Range

__all__ = [
    "brightness",
    "brightness_contrast",
    "color_jitter",
    "contrast",
    "hsv_gains",
    "hue",
    "hue_saturation_value",
    "photometric_distort",
    "photometric_distort_hsv",
    "saturation",
]

Factor = NonNegative | Interval[NonNegative]  # one number x stands for 1 ± x
Turns = Annotated[float, Range(0, 0.5)] | Interval[Annotated[float, Range(-0.5, 0.5)]]
SignedShare = Share | Interval[Annotated[float, Range(-1, 1)]]
Gain = NonNegative | Interval[float]  # what is added to a factor of 1

HUE_STEPS = 180  # OpenCV's 8-bit hue has this many to a turn


def _draw_factor(strength: Any) -> Any:
    if isinstance(strength, tuple):
        return ak.random.uniform(*strength)
    return ak.random.uniform(ak.ops.maximum(1 - strength, 0.0), 1 + strength)


def _maybe(p: Any, step: Callable[[Any], Any], sample: Any) -> Any:
    return ak.cond(ak.random.coin_flip(p), step, lambda sample: sample, sample)


@augmentation
def brightness(sample: Any, *, strength: Factor = 0.4, only: Only = None) -> Any:
    """Multiply the colours by a factor from 1 ± `strength`, or from a range."""
    return ak.ops.scale_colors(sample, scale=_draw_factor(strength), only=only)


@augmentation
def contrast(sample: Any, *, strength: Factor = 0.4, only: Only = None) -> Any:
    """Scale the distance from the image's mean gray by a factor from 1 ± `strength`, or from a range."""
    return ak.ops.adjust_contrast(sample, factor=_draw_factor(strength), only=only)


@augmentation
def saturation(sample: Any, *, strength: Factor = 0.4, only: Only = None) -> Any:
    """Scale each pixel's distance from gray by a factor from 1 ± `strength`, or from a range. RGB or gray."""
    return ak.ops.adjust_saturation(sample, factor=_draw_factor(strength), only=only)


@augmentation
def hue(sample: Any, *, strength: Turns = 0.1, only: Only = None) -> Any:
    """Turn the hue by up to ± `strength` turns, or by an amount from a range. RGB or gray."""
    return ak.ops.adjust_hue(sample, turns=draw_offset(strength), only=only)


@augmentation
def color_jitter(
    sample: Any,
    *,
    brightness: Factor | None = None,
    contrast: Factor | None = None,
    saturation: Factor | None = None,
    hue: Turns | None = None,
    only: Only = None,
) -> Any:
    """Change brightness, contrast, saturation and hue in a random order, as torchvision's `ColorJitter` does.

    One number x means a factor of 1 ± x, or for `hue` ± x turns; a pair is the range itself. With none of
    them named, they are 0.4, 0.4, 0.4 and 0.1. Naming one turns the unnamed ones off.
    """
    if all(strength is None for strength in (brightness, contrast, saturation, hue)):
        brightness, contrast, saturation, hue = 0.4, 0.4, 0.4, 0.1
    parts: list[tuple[Any, str, Any, Any]] = [
        (ak.ops.scale_colors, "scale", _draw_factor, brightness),
        (ak.ops.adjust_contrast, "factor", _draw_factor, contrast),
        (ak.ops.adjust_saturation, "factor", _draw_factor, saturation),
        (ak.ops.adjust_hue, "turns", draw_offset, hue),
    ]
    changes = [
        partial(op, **{name: draw(strength)}, only=only)
        for op, name, draw, strength in parts
        if strength is not None and not (isinstance(strength, float) and strength == 0)
    ]
    if len(changes) < 2:
        return changes[0](sample) if changes else sample
    for index in ak.random.permutation(len(changes)):
        sample = ak.switch(index, changes, sample)
    return sample


@augmentation
def brightness_contrast(
    sample: Any, *, brightness_limit: SignedShare = 0.2, contrast_limit: Gain = 0.2, only: Only = None
) -> Any:
    """Multiply by 1 ± `contrast_limit`, then add ± `brightness_limit` of white. A pair is a range."""
    scale, shift = 1 + draw_offset(contrast_limit), draw_offset(brightness_limit)
    return ak.ops.scale_colors(sample, scale=scale, shift=shift, only=only)


@augmentation
def hsv_gains(
    sample: Any, *, hue: Share = 0.015, saturation: Share = 0.7, value: Share = 0.4, only: Only = None
) -> Any:
    """Multiply hue, saturation and value each by 1 ± its gain, as YOLOv8 does. RGB or gray."""
    return ak.ops.adjust_hsv(
        sample, scale=[_draw_factor(gain) for gain in (hue, saturation, value)], only=only
    )


@augmentation
def hue_saturation_value(
    sample: Any,
    *,
    hue_shift_limit: Levels = 20,
    sat_shift_limit: Levels = 30,
    val_shift_limit: Levels = 20,
    only: Only = None,
) -> Any:
    """Add up to ± each limit to hue (180 to a turn), saturation and value (both out of 255). RGB or gray."""
    limits = [(hue_shift_limit, HUE_STEPS), (sat_shift_limit, 255), (val_shift_limit, 255)]
    return ak.ops.adjust_hsv(sample, shift=[draw_offset(limit) / unit for limit, unit in limits], only=only)


def _distort(sample: Any, p: Any, steps: list[Callable[[Any], Any]]) -> Any:
    """Brightness, contrast, saturation and hue, each with the chance `p`. Contrast may come last."""
    brighten, stretch, saturate, turn = steps
    stretches, is_early = ak.random.coin_flip(p), ak.random.coin_flip(0.5)
    sample = _maybe(p, brighten, sample)
    sample = ak.cond(ak.ops.where(is_early, stretches, False), stretch, lambda sample: sample, sample)
    sample = _maybe(p, turn, _maybe(p, saturate, sample))
    return ak.cond(ak.ops.where(is_early, False, stretches), stretch, lambda sample: sample, sample)


@augmentation
def photometric_distort(
    sample: Any,
    *,
    brightness: Factor = (0.875, 1.125),
    contrast: Factor = (0.5, 1.5),
    saturation: Factor = (0.5, 1.5),
    hue: Turns = (-0.05, 0.05),
    only: Only = None,
    p: Probability = 0.5,
) -> Any:
    """SSD's distortion: brightness, contrast, saturation, hue, then shuffled channels. RGB or gray.

    As in torchvision's `RandomPhotometricDistort`, `p` is the chance of each of the five, and half the time
    contrast comes after hue.
    """
    steps: list[Callable[[Any], Any]] = [
        partial(ak.ops.scale_colors, scale=_draw_factor(brightness), only=only),
        partial(ak.ops.adjust_contrast, factor=_draw_factor(contrast), only=only),
        partial(ak.ops.adjust_saturation, factor=_draw_factor(saturation), only=only),
        partial(ak.ops.adjust_hue, turns=draw_offset(hue), only=only),
    ]
    return channel_shuffle(_distort(sample, p, steps), only=only, p=p)


@augmentation
def photometric_distort_hsv(
    sample: Any,
    *,
    brightness_delta: Levels = 32,
    contrast_range: Factor = (0.5, 1.5),
    saturation_range: Factor = (0.5, 1.5),
    hue_delta: Annotated[int, Range(0, HUE_STEPS // 2)] = 18,
    only: Only = None,
    p: Probability = 0.5,
) -> Any:
    """MMSegmentation's `PhotoMetricDistortion`, where `p` is the chance of each of four parts. RGB or gray.

    It adds ± `brightness_delta` out of 255, multiplies the values and the HSV saturation by factors from
    their ranges, and adds ± `hue_delta` out of 180 to the hue. Half the time contrast comes last.
    """
    turns = ak.ops.floor(draw_offset(hue_delta)) / HUE_STEPS
    steps: list[Callable[[Any], Any]] = [
        partial(ak.ops.scale_colors, shift=draw_offset(brightness_delta) / 255, only=only),
        partial(ak.ops.scale_colors, scale=_draw_factor(contrast_range), only=only),
        partial(ak.ops.adjust_hsv, scale=[1, _draw_factor(saturation_range), 1], only=only),
        partial(ak.ops.adjust_hue, turns=turns, only=only),
    ]
    return _distort(sample, p, steps)
