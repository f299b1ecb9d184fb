"""All that is compared with other libraries: what goes in, and what augkit does with it.

Each module in `peers` has the same work under the same names, as far as its library can do it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from hydra import compose, initialize
from hydra.utils import instantiate
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from benchmarks import pixel_cases, shape_cases
from benchmarks.jobs import JOBS, Sample

Epoch = Callable[[], Iterable[Any]]  # each call goes through all samples, and gives batches
SINGLE_SIDE = 512
CLASSES = 1000


@dataclass(frozen=True)
class Case:
    suite: str
    batch_size: int | None  # None: one sample at a time
    samples: Callable[[Sequence[Path]], list[Sample]]
    pipeline: Callable[[], ak.Pipeline]
    cache: str | None = None

    def epoch(self, samples: list[Sample]) -> Epoch:
        pipeline = self.pipeline()
        if self.batch_size is None:
            return lambda: map(pipeline, samples)
        loader = ak.Loader(samples, pipeline, batch_size=self.batch_size, threads=1, cache=self.cache)
        return lambda: loader


def recipe(name: str) -> ak.Pipeline:
    with initialize(version_base=None):
        return instantiate(compose(overrides=[f"+pipeline={name}"]).pipeline)


def _labelled(photos: Sequence[Path]) -> list[Sample]:
    return [{**sample, "label": i % CLASSES} for i, sample in enumerate(JOBS["heavy"].samples(photos))]


def _boxed(photos: Sequence[Path]) -> list[Sample]:
    return [
        {key: x for key, x in sample.items() if key != "masks"}
        for sample in JOBS["instances"].samples(photos)
    ]


def _segmented(photos: Sequence[Path]) -> list[Sample]:
    classes = np.arange(1, 8, dtype=np.uint8)[:, None, None]
    return [
        {"image": s["image"], "mask": (s["masks"] * classes).max(0)}
        for s in JOBS["instances"].samples(photos)
    ]


def _squares(photos: Sequence[Path]) -> list[Sample]:
    size = (SINGLE_SIDE, SINGLE_SIDE)
    return [
        {"image": np.array(Image.fromarray(s["image"]).resize(size))}
        for s in JOBS["heavy"].samples(photos[:128])
    ]


def _few_squares(photos: Sequence[Path]) -> list[Sample]:
    return _squares(photos[:32])


# Albumentations takes over 15 ms an image for these, so an epoch of one batch is enough.
COSTLY = {
    *("additive_noise, per pixel", "elastic", "fancy_pca", "fog", "fourier_adaptation", "glass_blur"),
    *("grid_elastic", "he_stain", "iso_noise", "pca_lighting", "pixel_distribution_adaptation", "shot_noise"),
    *(
        "snow, texture",
        "spatter",
        "sun_flare",
        "sun_flare, physics",
        "superpixels",
        "thin_plate_spline",
        "webp",
    ),
}

# The parameters are those of `peers.with_albumentations`.
SINGLES: dict[str, Callable[[], Any]] = {
    "resize": partial(A.resize, size=(224, 224)),
    "shortest_side": partial(A.shortest_side, size=256),
    "longest_side": partial(A.longest_side, size=640),
    "random_scale": partial(A.random_scale, scale_limit=(-0.25, -0.25)),
    "center_crop": partial(A.center_crop, size=224),
    "random_crop": partial(A.random_crop, size=224),
    "random_resized_crop": partial(A.random_resized_crop, size=224),
    "pad": partial(A.pad, padding=16),
    "pad_to_size": partial(A.pad_to_size, size=640),
    "horizontal_flip": partial(A.horizontal_flip, p=1),
    "vertical_flip": partial(A.vertical_flip, p=1),
    "transpose": partial(A.transpose, p=1),
    "rotate90": A.rotate90,
    "square_symmetry": A.square_symmetry,
    "rotate": partial(A.rotate, degrees=45),
    "affine": partial(A.affine, degrees=15, translate=(0.1, 0.1), scale=(0.9, 1.1), shear=10),
    "perspective": partial(A.perspective, distortion_scale=0.2),
    "elastic": partial(A.elastic, alpha=50, sigma=5),
    "grid_distortion": A.grid_distortion,
    "lens_distortion": A.lens_distortion,
    "color_jitter": partial(A.color_jitter, brightness=0.4, contrast=0.4, saturation=0.4, hue=0.1),
    "brightness_contrast": A.brightness_contrast,
    "hue_saturation_value": A.hue_saturation_value,
    "grayscale": A.grayscale,
    "gamma": A.gamma,
    "tone_curve": A.tone_curve,
    "invert": A.invert,
    "solarize": A.solarize,
    "posterize": A.posterize,
    "equalize": A.equalize,
    "autocontrast": A.autocontrast,
    "clahe": A.clahe,
    "rgb_shift": A.rgb_shift,
    "color_temperature": A.color_temperature,
    "pca_lighting": A.pca_lighting,
    "channel_shuffle": A.channel_shuffle,
    "channel_dropout": A.channel_dropout,
    "gaussian_blur": partial(A.gaussian_blur, kernel_size=7, sigma=(0.5, 2.0)),
    "box_blur": A.box_blur,
    "median_blur": A.median_blur,
    "motion_blur": A.motion_blur,
    "defocus": A.defocus,
    "sharpness": A.sharpness,
    "unsharp_mask": A.unsharp_mask,
    "jpeg": A.jpeg,
    "downscale": A.downscale,
    "gaussian_noise": A.gaussian_noise,
    "shot_noise": A.shot_noise,
    "multiplicative_noise": A.multiplicative_noise,
    "salt_and_pepper": A.salt_and_pepper,
    "erasing": A.erasing,
    "coarse_dropout": A.coarse_dropout,
    "grid_dropout": A.grid_dropout,
    "normalize": A.normalize,
    "to_dtype": A.to_dtype,
}


def _job(name: str, **changes: Any) -> Case:
    job = JOBS[name]
    return Case(
        **{"suite": "jobs", "batch_size": job.batch_size, **changes},
        samples=job.samples,
        pipeline=job.pipeline,
    )


def _single(name: str, step: Callable[[], Any]) -> Case:
    samples = _few_squares if name in COSTLY else _squares
    return Case("singles", 32, samples, lambda: ak.Pipeline([step()], seed=0))


CASES: dict[str, Case] = {
    "classify": _job("classify"),
    "heavy": _job("heavy"),
    "instances": _job("instances"),
    "small": _job("small"),
    "classify, cached": _job("classify", suite="modes", cache="memory"),
    "heavy, one at a time": _job("heavy", suite="modes", batch_size=None),
    "small, one at a time": _job("small", suite="modes", batch_size=None),
    "deit": Case("recipes", 32, _labelled, partial(recipe, "deit")),
    "simclr": Case("recipes", 32, JOBS["heavy"].samples, partial(recipe, "simclr")),
    "yolo": Case("recipes", 32, _boxed, partial(recipe, "yolo")),
    "segmentation": Case("recipes", 32, _segmented, partial(recipe, "segmentation")),
    **{
        name: _single(name, step)
        for name, step in (SINGLES | pixel_cases.SINGLES | shape_cases.SINGLES).items()
    },
    **{
        name: replace(
            _single(name, step),
            samples=lambda photos, kind=kind: shape_cases.annotated(_squares(photos), kind),
        )
        for name, (step, kind) in shape_cases.GUIDED.items()
    },
}
