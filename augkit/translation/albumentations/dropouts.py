"""Transforms that paint over parts of the picture."""

from typing import Any

from augkit import augmentations as A
from augkit.steps import Step
from augkit.translation.albumentations.adapters.labels import column_key
from augkit.translation.albumentations.adapters.masks import inpainted, with_masks
from augkit.translation.albumentations.arguments import (
    color,
    coloring_masks,
    mask_fill,
    span,
    translates,
    whole,
)
from augkit.translation.reading import Transform

INPAINTINGS = ("inpaint_telea", "inpaint_ns")


def _painting(t: Transform, fill: str = "fill") -> dict[str, Any]:
    labels = t.notes.get("labels", {})
    paint = 0 if t["fill"] in INPAINTINGS else color(t["fill"])
    return {fill: paint, "fill_mask": mask_fill(t), "hide_keypoints": labels.get("remove_invisible", False)}


def _painted(t: Transform, step: Step) -> Step:
    """A mask of `masks` stays, even if the holes leave nothing of it."""
    if t.get("fill") in INPAINTINGS:
        step = inpainted(steps=[step], method=t["fill"].removeprefix("inpaint_"))
    name = "fill_mask" if "fill_mask" in t else "mask_drop_value"
    return step if t[name] is None else coloring_masks(t, with_masks(steps=[step]), name)


@translates("CoarseDropout")
def _(t: Transform) -> Step:
    ranges = t.take("num_holes_range", "hole_height_range", "hole_width_range")
    return _painted(t, A.coarse_dropout(**ranges, **_painting(t)))


@translates("Erasing")
def _(t: Transform) -> Step:
    return _painted(
        t, A.erasing(**t.take("scale", "ratio"), variant="albumentations", **_painting(t, "value"))
    )


@translates("GridDropout")
def _(t: Transform) -> Step:
    """It takes `holes_number_xy` for rows and columns, and stops short of the largest unit."""
    counts, units = t["holes_number_xy"], t["unit_size_range"]
    step = A.grid_dropout(
        random_offset=t["random_offset"] and "per_cell",
        holes_number_xy=counts and counts[::-1],
        unit_size_range=(units[0], max(units[0], units[1] - 1)) if units and not counts else None,
        **t.take("ratio", "shift_xy"),
        **_painting(t),
    )
    return _painted(t, step)


BANDS = ("num_masks_x", "num_masks_y", "mask_x_length", "mask_y_length")


@translates("XYMasking")
def _(t: Transform) -> Step:
    return _painted(t, A.xy_masking(**{name: whole(span(t, name, 0)) for name in BANDS}, **_painting(t)))


@translates("TimeMasking", "FrequencyMasking")
def _(t: Transform) -> Step:
    """As there, the number of bands is drawn from 0 and 1."""
    t.ignore(*BANDS, "fill", "fill_mask")  # of its base class, and set from its one argument
    axis, name = ("x", "time_mask_param") if t.name == "TimeMasking" else ("y", "freq_mask_param")
    bands = dict.fromkeys(BANDS, 0) | {f"num_masks_{axis}": (0, 1), f"mask_{axis}_length": (0, t[name])}
    hides = t.notes.get("labels", {}).get("remove_invisible", False)
    return with_masks(steps=[A.xy_masking(**bands, fill_mask=0, hide_keypoints=hides)])


@translates("ConstrainedCoarseDropout")
def _(t: Transform) -> list[Step]:
    """With neither classes of the mask nor labels of boxes, it does nothing."""
    indices, classes = t["mask_indices"] or None, t["bbox_labels"] or None
    options = t.take("num_holes_range", "hole_height_range", "hole_width_range") | _painting(t)
    if indices:
        return [_painted(t, A.object_dropout(mask_indices=indices, **options))]
    if not classes:
        return []
    in_column = [column_key(4)] if "bboxes" in t.fields else ["labels"]
    labels = (t.notes.get("labels", {}).get("box_labels") or in_column)[0]
    return [_painted(t, A.object_dropout(bbox_labels=classes, labels=labels, **options))]


@translates("MaskDropout")
def _(t: Transform) -> Step:
    return _painted(t, A.mask_dropout(max_objects=whole(span(t, "max_objects", 1)), **_painting(t)))


@translates("PixelDropout")
def _(t: Transform) -> Step:
    fill = "random_uniform" if t["drop_value"] is None else color(t["drop_value"])
    options = t.take("dropout_prob", "per_channel")
    return _painted(t, A.pixel_dropout(fill=fill, fill_mask=mask_fill(t, "mask_drop_value"), **options))
