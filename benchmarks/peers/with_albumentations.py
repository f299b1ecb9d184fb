import os
import random
from functools import partial

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations as alb
import cv2
import numpy as np

from benchmarks.peers import batched, pixel_singles, shape_singles

cv2.setNumThreads(0)
BOXES = {"format": "pascal_voc", "label_fields": ["labels"], "clip": True}


def _plain(*steps, decode=False):
    def way(samples, size):
        compose = alb.Compose(list(steps))

        def augment(index):
            image = samples[index]["image"]
            if decode:
                image = cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_COLOR_RGB)
            return compose(image=image)

        return batched(samples, size, augment) if size else lambda: map(augment, range(len(samples)))

    return [way]


def _instances(samples, size, *, as_channels):
    """Masks go either as a stack or, transposed beforehand and left so, as the channels of one mask."""
    steps = [
        alb.HorizontalFlip(),
        alb.RandomScale((-0.5, 1), p=1),
        alb.RandomCrop(512, 512, pad_if_needed=True),
    ]
    compose = alb.Compose([*steps, alb.Normalize()], bbox_params=BOXES)
    key = "mask" if as_channels else "masks"
    masks = [
        np.ascontiguousarray(s["masks"].transpose(1, 2, 0)) if as_channels else s["masks"] for s in samples
    ]

    def augment(index):
        sample = samples[index]
        result = compose(
            image=sample["image"], bboxes=sample["boxes"], labels=sample["labels"], **{key: masks[index]}
        )
        return {"image": result["image"], "masks": result[key]}

    return batched(samples, size, augment)


def _simclr(samples, size):
    view = alb.Compose(
        [
            alb.RandomResizedCrop((224, 224), scale=(0.1, 1), interpolation=cv2.INTER_CUBIC),
            alb.HorizontalFlip(),
            alb.ColorJitter(0.8, 0.8, 0.8, 0.2, p=0.8),
            alb.ToGray(p=0.2),
            alb.GaussianBlur((23, 23), (0.1, 2), p=0.5),
            alb.ToFloat(),
        ]
    )
    return batched(
        samples,
        size,
        lambda i: {name: view(image=samples[i]["image"])["image"] for name in ("image", "other")},
    )


def _yolo(samples, size):
    """Each image of a batch is resized once, and serves in the mosaics of the others."""
    fit = alb.Compose([alb.LongestMaxSize(640)], bbox_params=BOXES)
    compose = alb.Compose(
        [
            alb.Mosaic(target_size=(640, 640), cell_shape=(640, 640), fit_mode="contain", fill=114, p=1),
            alb.Affine(scale=(0.5, 1.5), keep_ratio=True, translate_percent=(-0.1, 0.1), fill=114, p=1),
            alb.HueSaturationValue(3, 70, 40, p=1),
            alb.HorizontalFlip(),
            alb.ToFloat(),
        ],
        bbox_params={**BOXES, "min_visibility": 0.1},
    )
    fitted = []

    def augment(index):
        if index % size == 0:
            batch = samples[index : index + size]
            fitted[:] = [fit(image=s["image"], bboxes=s["boxes"], labels=s["labels"]) for s in batch]
        return {
            "image": compose(**fitted[index % size], mosaic_metadata=random.choices(fitted, k=3))["image"]
        }

    return batched(samples, size, augment)


def _segmentation(samples, size):
    """The library has no class-balanced crop, so a plain one stands in, which spares it the tries."""
    compose = alb.Compose(
        [
            alb.SmallestMaxSize(list(range(256, 1025, 8))),
            alb.RandomCrop(
                512, 512, pad_if_needed=True, pad_position="top_left", fill=(124, 116, 104), fill_mask=255
            ),
            alb.HorizontalFlip(),
            alb.RandomBrightnessContrast(32 / 255, 0.5, p=0.75),
            alb.HueSaturationValue(18, 60, 0, p=0.75),
            alb.Normalize(),
        ]
    )
    return batched(samples, size, lambda index: compose(**samples[index]))


def _crop_and_flip():
    return alb.RandomResizedCrop((224, 224)), alb.HorizontalFlip()


def _heavy():
    return _plain(
        *_crop_and_flip(),
        alb.Rotate(15, p=0.5),
        alb.ColorJitter(0.4, 0.4, 0.4, 0.1, p=0.8),
        alb.ToGray(p=0.2),
        alb.Normalize(),
        alb.Erasing(p=0.25),
    )


def _small():
    return _plain(alb.Pad(4), alb.RandomCrop(32, 32), alb.HorizontalFlip(), alb.Erasing(p=1), alb.Normalize())


_SINGLES = {
    "resize": partial(alb.Resize, 224, 224),
    "shortest_side": partial(alb.SmallestMaxSize, 256),
    "longest_side": partial(alb.LongestMaxSize, 640),
    "random_scale": partial(alb.RandomScale, (-0.25, -0.25)),
    "center_crop": partial(alb.CenterCrop, 224, 224),
    "random_crop": partial(alb.RandomCrop, 224, 224),
    "random_resized_crop": partial(alb.RandomResizedCrop, (224, 224)),
    "pad": partial(alb.Pad, 16),
    "pad_to_size": partial(alb.PadIfNeeded, 640, 640, position="top_left"),
    "horizontal_flip": alb.HorizontalFlip,
    "vertical_flip": alb.VerticalFlip,
    "transpose": alb.Transpose,
    "rotate90": alb.RandomRotate90,
    "square_symmetry": alb.D4,
    "rotate": partial(alb.Rotate, 45),
    "affine": partial(alb.Affine, (0.9, 1.1), (-0.1, 0.1), rotate=(-15, 15), shear=(-10, 10)),
    "perspective": alb.Perspective,
    "elastic": partial(alb.ElasticTransform, 50, 5),
    "grid_distortion": alb.GridDistortion,
    "lens_distortion": partial(alb.OpticalDistortion, 0.3),
    "color_jitter": partial(alb.ColorJitter, 0.4, 0.4, 0.4, 0.1),
    "brightness_contrast": alb.RandomBrightnessContrast,
    "hue_saturation_value": alb.HueSaturationValue,
    "grayscale": alb.ToGray,
    "gamma": alb.RandomGamma,
    "tone_curve": alb.RandomToneCurve,
    "invert": alb.InvertImg,
    "solarize": alb.Solarize,
    "posterize": alb.Posterize,
    "equalize": alb.Equalize,
    "autocontrast": alb.AutoContrast,
    "clahe": alb.CLAHE,
    "rgb_shift": alb.RGBShift,
    "color_temperature": alb.PlanckianJitter,
    "pca_lighting": alb.FancyPCA,
    "channel_shuffle": alb.ChannelShuffle,
    "channel_dropout": alb.ChannelDropout,
    "gaussian_blur": partial(alb.GaussianBlur, (7, 7), (0.5, 2.0)),
    "box_blur": alb.Blur,
    "median_blur": alb.MedianBlur,
    "motion_blur": alb.MotionBlur,
    "defocus": alb.Defocus,
    "sharpness": alb.Sharpen,
    "unsharp_mask": alb.UnsharpMask,
    "jpeg": partial(alb.ImageCompression, quality_range=(30, 90)),
    "downscale": alb.Downscale,
    "gaussian_noise": partial(alb.GaussNoise, (0.1, 0.1)),
    "shot_noise": alb.ShotNoise,
    "multiplicative_noise": alb.MultiplicativeNoise,
    "salt_and_pepper": alb.SaltAndPepper,
    "erasing": alb.Erasing,
    "coarse_dropout": alb.CoarseDropout,
    "grid_dropout": alb.GridDropout,
    "normalize": alb.Normalize,
    "to_dtype": alb.ToFloat,
}

WAYS = {
    "classify": _plain(*_crop_and_flip(), alb.Normalize(), decode=True),
    "heavy": _heavy(),
    "instances": [partial(_instances, as_channels=False), partial(_instances, as_channels=True)],
    "small": _small(),
    "heavy, one at a time": _heavy(),
    "small, one at a time": _small(),
    "simclr": [_simclr],
    "yolo": [_yolo],
    "segmentation": [_segmentation],
    **{
        name: _plain(step(p=1))
        for name, step in (_SINGLES | pixel_singles.SINGLES | shape_singles.SINGLES).items()
    },
    **{name: [partial(shape_singles.guided, step)] for name, step in shape_singles.GUIDED.items()},
}
