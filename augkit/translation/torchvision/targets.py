"""Transforms of boxes, points and labels."""

from augkit import augmentations as A
from augkit.steps import Step
from augkit.translation.reading import Transform, as_data
from augkit.translation.torchvision.adapters.annotations import (
    clamp_keypoints,
    convert_box_format,
    require_label,
    sanitize_keypoints,
)
from augkit.translation.torchvision.objects import TABLE


@TABLE.translates("SanitizeBoundingBoxes")
def _(t: Transform) -> Step:
    t.ignore("labels_getter")  # every per-object value leaves with its box
    return A.filter_objects(**t.take("min_size", "min_area"))


@TABLE.translates("ClampBoundingBoxes")
def _(t: Transform) -> list[Step]:
    """Boxes are always clipped."""
    t.ignore("clamping_mode")
    return []


@TABLE.translates("SetClampingMode")
def _(t: Transform) -> list[Step]:
    return t.choose("clamping_mode", {"soft": [], "hard": []})


@TABLE.translates("ConvertBoundingBoxFormat")
def _(t: Transform) -> Step:
    return convert_box_format(format=as_data(t["format"]).lower())


@TABLE.translates("ClampKeyPoints")
def _(t: Transform) -> Step:
    return clamp_keypoints()


@TABLE.translates("SanitizeKeyPoints")
def _(t: Transform) -> Step:
    return sanitize_keypoints(with_labels=t["labels_getter"] is not None)


@TABLE.translates("MixUp")
def _(t: Transform) -> list[Step]:
    return [require_label(), A.mixup(alpha=t["alpha"], num_classes=_classes(t))]


@TABLE.translates("CutMix")
def _(t: Transform) -> list[Step]:
    return [require_label(), A.cutmix(alpha=t["alpha"], num_classes=_classes(t))]


def _classes(t: Transform) -> int:
    """With none, labels must be weights already, which keep their length."""
    return t["num_classes"] or 1
