"""Albumentations' side of `benchmarks.shape_cases`."""

import os
from functools import partial
from pathlib import Path

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations as alb
import matplotlib
import numpy as np

from benchmarks.peers import batched

SINGLES = {
    "crop": partial(alb.Crop, 64, 32, 288, 256),
    "crop_and_pad": partial(alb.CropAndPad, percent=(-0.1, 0.1)),
    "random_height_crop": partial(alb.RandomSizedCrop, (256, 512), (224, 224)),
    "resize_to_cover": partial(alb.SmallestMaxSize, max_size_hw=(256, 320)),
    "affine_xy": partial(alb.Affine, (0.9, 1.1), (-0.1, 0.1), rotate=(-15, 15)),
    "safe_rotate": alb.SafeRotate,
    "perspective_crop": alb.Perspective,
    "thin_plate_spline": alb.ThinPlateSpline,
    "grid_elastic": partial(alb.GridElasticDeform, (4, 4), 10),
    "grid_shuffle": alb.RandomGridShuffle,
    "xy_masking": partial(alb.XYMasking, (1, 2), (1, 2), (25, 50), (25, 50)),
    "pixel_dropout": alb.PixelDropout,
    "on_channels": lambda p: alb.SelectiveChannelTransform([alb.InvertImg(p=1)], channels=(0, 2), p=p),
}
FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
GUIDED = {
    "border_crop": lambda: [alb.RandomCropFromBorders(), alb.Resize(224, 224)],
    "near_box_crop": lambda: [alb.RandomCropNearBBox((0.3, 0.3)), alb.Resize(224, 224)],
    "at_least_one_box_crop": lambda: [alb.AtLeastOneBBoxRandomCrop(224, 224)],
    "foreground_crop": lambda: [alb.CropNonEmptyMaskIfExists(224, 224)],
    "object_dropout": lambda: [
        alb.ConstrainedCoarseDropout((1, 1), (0.2, 0.4), (0.2, 0.4), bbox_labels=[0, 1, 2], p=1)
    ],
    "mask_dropout": lambda: [alb.MaskDropout(p=1)],
    "overlay": lambda: [alb.OverlayElements(p=1)],
    "text_overlay": lambda: [alb.TextImage(FONT, p=1)],
}
DISC = np.uint8(np.hypot(*np.mgrid[-63.5:64, -63.5:64]) < 64)
METADATA = {
    "overlay_metadata": {"image": np.full((128, 128, 3), 200, np.uint8), "mask": DISC},
    "textimage_metadata": {"bbox": [0.2, 0.4, 0.8, 0.6], "text": "Sample"},
}


def guided(make_steps, samples, size):
    steps, has_boxes = make_steps(), "boxes" in samples[0]
    boxes = {"format": "pascal_voc", "label_fields": ["labels"]} if has_boxes else None
    compose = alb.Compose(steps, bbox_params=boxes)
    wanted = {key: value for key, value in METADATA.items() if key in steps[0].targets_as_params}

    def augment(index):
        sample = samples[index]
        if not has_boxes:
            result = compose(**sample, **wanted)
            return {key: result[key] for key in sample}
        if "cropping_bbox" in steps[0].targets_as_params:
            wanted["cropping_bbox"] = sample["boxes"][index % len(sample["boxes"])].astype(int)
        result = compose(image=sample["image"], bboxes=sample["boxes"], labels=sample["labels"], **wanted)
        return {"image": result["image"]}

    return batched(samples, size, augment)
