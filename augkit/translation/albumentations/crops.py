"""Crops and padding."""

from typing import Any

from augkit import augmentations as A
from augkit.fields import Value
from augkit.steps import Step
from augkit.translation.albumentations.arguments import (
    BORDERS,
    border,
    moving,
    resampling,
    span,
    translates,
    whole,
)
from augkit.translation.reading import Transform, as_data


def _size(t: Transform) -> tuple[int, int]:
    return t["height"], t["width"]


def _padded(t: Transform) -> list[Step]:
    if not t["pad_if_needed"]:
        t.ignore("pad_position", "border_mode", "fill", "fill_mask")
        return []
    return moving(t, A.pad_to_size(size=_size(t), position=t["pad_position"], **border(t, "padding_mode")))


@translates("RandomCrop")
def _(t: Transform) -> list[Step]:
    return [*_padded(t), A.random_crop(size=_size(t), pad_if_needed=False)]


@translates("CenterCrop")
def _(t: Transform) -> list[Step]:
    return [*_padded(t), A.center_crop(size=_size(t), pad_if_needed=False, rounding="down")]


@translates("Crop")
def _(t: Transform) -> list[Step]:
    size = t["y_max"] - t["y_min"], t["x_max"] - t["x_min"]
    options = t.take("pad_if_needed", top="y_min", left="x_min", position="pad_position")
    return moving(t, A.crop(size=size, **options, **border(t, "padding_mode")))


@translates("RandomResizedCrop")
def _(t: Transform) -> list[Step]:
    return moving(t, A.random_resized_crop(**t.take("size", "scale", "ratio"), **resampling(t)))


@translates("RandomSizedCrop")
def _(t: Transform) -> list[Step]:
    options = t.take("size", "w2h_ratio") | resampling(t)
    return moving(t, A.random_height_crop(min_max_height=whole(span(t, "min_max_height", 1)), **options))


@translates("RandomCropFromBorders")
def _(t: Transform) -> Step:
    return A.border_crop(**t.take("crop_left", "crop_right", "crop_top", "crop_bottom"))


@translates("CropNonEmptyMaskIfExists")
def _(t: Transform) -> Step:
    ignored = {name: t[name] or () for name in ("ignore_values", "ignore_channels")}
    return A.foreground_crop(size=_size(t), pad_if_needed=False, **ignored)


@translates("AtLeastOneBBoxRandomCrop")
def _(t: Transform) -> Step:
    return A.at_least_one_box_crop(size=_size(t), erosion_factor=t["erosion_factor"], pad_if_needed=False)


@translates("BBoxSafeRandomCrop")
def _(t: Transform) -> Step:
    return A.box_safe_crop(erosion_rate=t["erosion_rate"], erode="union")


@translates("RandomSizedBBoxSafeCrop")
def _(t: Transform) -> list[Step]:
    return moving(
        t, A.box_safe_crop(size=_size(t), erosion_rate=t["erosion_rate"], erode="union", **resampling(t))
    )


@translates("RandomCropNearBBox")
def _(t: Transform) -> Step:
    t.fields[t["cropping_bbox_key"]] = Value()
    return A.near_box_crop(max_part_shift=span(t, "max_part_shift", 0), box=t["cropping_bbox_key"])


@translates("Pad")
def _(t: Transform) -> list[Step]:
    return moving(t, A.pad(padding=t["padding"], **border(t, "padding_mode")))


@translates("PadIfNeeded")
def _(t: Transform) -> list[Step]:
    t.ignore("padding")  # of its base class, and unused
    least, multiples = (t["min_height"], t["min_width"]), (t["pad_height_divisor"], t["pad_width_divisor"])
    if any((side is None) == (multiple is None) for side, multiple in zip(least, multiples, strict=True)):
        t.refuse("min_height", "each side takes either a least size or a divisor, with None for the other")
    options = t.take("position") | border(t, "padding_mode")
    steps = [A.pad_to_size(size=[side or 1 for side in least], **options)] if any(least) else []
    if any(multiples):
        steps.append(A.pad_to_multiple(multiple=[side or 1 for side in multiples], **options))
    return moving(t, *steps)


def _without_high_ends(px: Any) -> Any:
    """Its ranges of pixels stop short of their end."""
    if not isinstance(px, list):
        return px
    return [px[0], max(px[0], px[1] - 1)] if len(px) == 2 else list(map(_without_high_ends, px))


@translates("CropAndPad")
def _(t: Transform) -> list[Step]:
    """Two fills are a range to draw a gray from, and more are a choice."""
    if t["px"] is None and t["percent"] is None:
        t.refuse("px", "it takes either that or percent")
    options = t.take("percent", "keep_size", "sample_independently") | resampling(t)
    options |= {"px": _without_high_ends(as_data(t["px"])), "padding_mode": t.choose("border_mode", BORDERS)}
    fill = as_data(t["fill"])
    if isinstance(fill, list) and len(fill) == 2:
        return moving(t, A.crop_and_pad(fill_range=span(t, "fill"), **options))
    steps = [A.crop_and_pad(fill=level, **options) for level in (fill if isinstance(fill, list) else [fill])]
    return moving(t, steps[0] if len(steps) == 1 else A.one_of(steps=steps))
