"""Single steps that crop, warp, shuffle, drop or paste. The parameters are those of `peers.shape_singles`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from augkit import augmentations as A
from benchmarks.jobs import Sample

SINGLES: dict[str, Callable[[], Any]] = {
    "crop": partial(A.crop, top=32, left=64, size=224),
    "crop_and_pad": partial(A.crop_and_pad, percent=(-0.1, 0.1)),
    "random_height_crop": partial(A.random_height_crop, min_max_height=(256, 512), size=224),
    "resize_to_cover": partial(A.resize_to_cover, size=(256, 320)),
    "affine_xy": partial(A.affine_xy, scale=(0.9, 1.1), degrees=15, translate_percent=(-0.1, 0.1)),
    "safe_rotate": partial(A.safe_rotate, antialias=False),  # as Albumentations does not filter
    "perspective_crop": A.perspective_crop,
    "thin_plate_spline": partial(A.thin_plate_spline, variant="albumentations"),
    "grid_elastic": partial(A.grid_elastic, magnitude=10),
    "grid_shuffle": A.grid_shuffle,
    "xy_masking": partial(A.xy_masking, mask_x_length=(25, 50), mask_y_length=(25, 50)),
    "pixel_dropout": A.pixel_dropout,
    "on_channels": lambda: A.on_channels(steps=[A.invert()], channels=(0, 2)),
}
# These need an annotation, of the kind named. The sizes of the crops' outputs are made equal by a resize.
GUIDED: dict[str, tuple[Callable[[], Any], str]] = {
    "border_crop": (lambda: A.sequence(steps=[A.border_crop(), A.resize(size=(224, 224))]), "boxes"),
    "near_box_crop": (lambda: A.sequence(steps=[A.near_box_crop(), A.resize(size=(224, 224))]), "boxes"),
    "at_least_one_box_crop": (partial(A.at_least_one_box_crop, size=224), "boxes"),
    "foreground_crop": (partial(A.foreground_crop, size=224), "mask"),
    "object_dropout": (A.object_dropout, "boxes"),
    "mask_dropout": (A.mask_dropout, "mask"),
    "overlay": (partial(A.overlay, scale=0.25), "mask"),
    "text_overlay": (A.text_overlay, "boxes"),
}
BOXES = np.array([[40, 60, 200, 260], [260, 100, 470, 230], [180, 320, 400, 480]], np.float32)


def annotated(samples: list[Sample], kind: str) -> list[Sample]:
    """The same three objects on each square of 512, as "boxes" or as a "mask"."""
    mask = np.zeros(samples[0]["image"].shape[:2], np.uint8)
    for number, (left, top, right, bottom) in enumerate(BOXES.astype(int), 1):
        mask[top:bottom, left:right] = number
    added = {"mask": mask} if kind == "mask" else {"boxes": BOXES, "labels": np.arange(len(BOXES))}
    return [{**sample, **added} for sample in samples]
