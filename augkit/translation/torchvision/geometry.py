"""Transforms that move pixels."""

from typing import Any

import numpy as np

from augkit import augmentations as A
from augkit.steps import Step
from augkit.translation.reading import Transform
from augkit.translation.torchvision.adapters.images import resize_short_side
from augkit.translation.torchvision.adapters.moves import rotate_off_centre
from augkit.translation.torchvision.objects import (
    TABLE,
    fill,
    filling_masks,
    interpolation,
    is_v2,
    resampling,
)


@TABLE.translates("RandomHorizontalFlip")
def _(t: Transform) -> Step:
    return A.horizontal_flip(p=t["p"])


@TABLE.translates("RandomVerticalFlip")
def _(t: Transform) -> Step:
    return A.vertical_flip(p=t["p"])


@TABLE.translates("Resize")
def _(t: Transform) -> Step:
    size, max_size = [t["size"]] if isinstance(t["size"], int) else t["size"], t["max_size"]
    if size is None:
        return A.shortest_side(size=max_size, max_size=max_size, **resampling(t))
    if len(size) == 2:
        if max_size is not None:
            t.refuse("max_size", "it needs one number as the size")
        return A.resize(size=tuple(size), **resampling(t))
    if max_size is None:
        return A.shortest_side(size=size[0], **resampling(t))
    return resize_short_side(length=size[0], max_size=max_size, **resampling(t))


@TABLE.translates("RandomResize")
def _(t: Transform) -> Step:
    return resize_short_side(length=(t["min_size"], t["max_size"] - 1), **resampling(t))


@TABLE.translates("RandomShortestSize")
def _(t: Transform) -> Step:
    return A.random_shortest_size(**t.take("min_size", "max_size"), **resampling(t))


@TABLE.translates("ScaleJitter")
def _(t: Transform) -> Step:
    width, height = t["target_size"]  # as torchvision uses it
    return A.scale_jitter(size=(height, width), scale_range=t["scale_range"], **resampling(t))


@TABLE.translates("CenterCrop")
def _(t: Transform) -> Step:
    return A.center_crop(size=t["size"])


@TABLE.translates("RandomCrop")
def _(t: Transform) -> Step:
    padding = t["padding"]
    if padding and is_v2(t.description.make()):
        left, right, top, bottom = padding
        padding = left, top, right, bottom
    step = A.random_crop(**t.take("size", "pad_if_needed", "padding_mode"), padding=padding, fill=fill(t))
    return filling_masks(t, step)


@TABLE.translates("RandomResizedCrop")
def _(t: Transform) -> Step:
    return A.random_resized_crop(**t.take("size", "scale", "ratio"), **resampling(t))


@TABLE.translates("RandomIoUCrop")
def _(t: Transform) -> Step:
    same = ("min_scale", "max_scale", "min_aspect_ratio", "max_aspect_ratio", "trials")
    return A.iou_crop(**t.take(*same, sampler_options="options"))


@TABLE.translates("FiveCrop")
def _(t: Transform) -> Step:
    return A.five_crop(size=t["size"])


@TABLE.translates("TenCrop")
def _(t: Transform) -> Step:
    return A.ten_crop(**t.take("size", "vertical_flip"))


@TABLE.translates("Pad")
def _(t: Transform) -> Step:
    padding, options = t["padding"], {"fill": fill(t), "padding_mode": t["padding_mode"]}
    left, top, right, bottom = ([padding] * 4 if isinstance(padding, int) else list(padding) * 4)[:4]
    if min(left, top, right, bottom) < 0:
        return filling_masks(t, A.crop_and_pad(px=(top, right, bottom, left), keep_size=False, **options))
    return filling_masks(t, A.pad(padding=padding, **options))


@TABLE.translates("RandomZoomOut")
def _(t: Transform) -> Step:
    return filling_masks(t, A.zoom_out(**t.take("side_range", "p"), fill=fill(t)))


def _warping(t: Transform) -> dict[str, Any]:
    return {"interpolation": interpolation(t), "fill": fill(t)}


@TABLE.translates("RandomRotation")
def _(t: Transform) -> Step:
    if t["expand"] and t["center"] is not None:
        return filling_masks(t, rotate_off_centre(**t.take("degrees", "center"), **_warping(t)))
    return filling_masks(t, A.rotate(**t.take("degrees", "expand", "center"), **_warping(t)))


@TABLE.translates("RandomAffine")
def _(t: Transform) -> Step:
    low, high = t["degrees"]  # these run clockwise, unlike RandomRotation's
    same = t.take("translate", "scale", "shear", "center")
    return filling_masks(t, A.affine(degrees=(0.0 - high, 0.0 - low), **same, **_warping(t)))


@TABLE.translates("RandomPerspective")
def _(t: Transform) -> Step:
    return filling_masks(t, A.perspective(**t.take("distortion_scale", "p"), **_warping(t)))


def _as_wide_blur(sigma: float) -> float:
    """A blur of a few taps, or none, weakens noise as much as a smooth one of this sigma does."""
    if sigma >= 1:
        return sigma
    taps = np.exp(-((np.arange(-4, 5) / max(sigma, 0.01)) ** 2) / 2)
    return round(float(taps.sum() ** 2 / (2 * np.sqrt(np.pi) * (taps**2).sum())), 4)


@TABLE.translates("ElasticTransform")
def _(t: Transform) -> Step:
    strengths: dict[str, float | None] = {}
    for name in ("alpha", "sigma"):
        across, down = map(_as_wide_blur, t[name]) if name == "sigma" else t[name]
        strengths |= {name: across, f"{name}_y": None if down == across else down}
    return filling_masks(t, A.elastic(**strengths, **_warping(t)))
