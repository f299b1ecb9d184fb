"""On the CPU. Inputs are not copied, and outputs stay in DALI's memory, as a list of arrays."""

from functools import partial

import numpy as np
from nvidia.dali import fn, pipeline_def, types

from benchmarks.peers import MEAN, STD

NORMAL = {"mean": [255 * m for m in MEAN], "std": [255 * s for s in STD], "output_layout": "HWC"}


def _way(graph, samples, size, columns=("image",)):
    def column(key, batch):
        values = [sample[key] for sample in batch]
        if isinstance(values[0], bytes):
            return [np.frombuffer(value, np.uint8) for value in values]
        return [np.ascontiguousarray(x.transpose(1, 2, 0)) for x in values] if key == "masks" else values

    parts = [samples[start : start + size] for start in range(0, len(samples), size)]
    feeds = {key: [column(key, part) for part in parts] for key in columns}

    @pipeline_def(batch_size=size, num_threads=1, device_id=None, enable_conditionals=True, seed=0)
    def build():
        layouts = {key: "HWC" if feeds[key][0][0].ndim == 3 else None for key in columns}
        return graph(
            *(
                fn.external_source(feeds[key], cycle="quiet", no_copy=True, layout=layouts[key])
                for key in columns
            )
        )

    pipeline = build()
    pipeline.build()

    def epoch():
        for _ in parts:
            images = pipeline.run()[0]
            yield {"image": [images.at(row) for row in range(len(images))]}

    return epoch


def _coin(p):
    return fn.random.coin_flip(probability=p, dtype=types.BOOL)


def _between(low, high, **options):
    return fn.random.uniform(range=(low, high), **options)


def _erase(images):
    shape = _between(0.15, 0.57, shape=[2])
    return fn.erase(
        images, anchor=_between(0, 1, shape=[2]) * (1 - shape), shape=shape, normalized=True, axis_names="HW"
    )


def classify(files):
    images = fn.decoders.image_random_crop(files, random_area=(0.08, 1.0), num_attempts=10)
    images = fn.resize(images, size=(224, 224))
    return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), **NORMAL)


def _heavy(images):
    images = fn.random_resized_crop(images, size=224)
    if _coin(0.5):
        images = fn.rotate(images, angle=_between(-15, 15), keep_size=True, fill_value=0)
    if _coin(0.8):
        factors = {name: _between(0.6, 1.4) for name in ("brightness", "contrast", "saturation")}
        images = fn.color_twist(images, hue=_between(-36, 36), **factors)
    if _coin(0.2):
        images = fn.saturation(images, saturation=0.0)
    images = fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), **NORMAL)
    if _coin(0.25):
        images = _erase(images)
    return images


def _instances(images, masks, boxes):
    """Its boxes are only scaled: it has no operator that crops them with a given window."""
    factor, mirror = _between(0.5, 2), fn.random.coin_flip()
    size = fn.cast(images.shape()[:2], dtype=types.FLOAT) * factor
    window = {
        "crop": (512, 512),
        "crop_pos_x": _between(0, 1),
        "crop_pos_y": _between(0, 1),
        "out_of_bounds_policy": "pad",
    }
    images = fn.crop_mirror_normalize(fn.resize(images, size=size), mirror=mirror, **window, **NORMAL)
    masks = fn.crop(fn.resize(masks, size=size, interp_type=types.INTERP_NN), **window)
    return images, fn.flip(masks, horizontal=mirror), boxes * factor


def _small(images):
    start = fn.random.uniform(values=list(range(-4, 5)), shape=[2], dtype=types.INT32)
    images = fn.slice(images, start=start, shape=[32, 32], axes=(0, 1), out_of_bounds_policy="pad")
    return fn.crop_mirror_normalize(_erase(images), mirror=fn.random.coin_flip(), **NORMAL)


def _view(images):
    images = fn.random_resized_crop(images, size=224, random_area=(0.1, 1.0), interp_type=types.INTERP_CUBIC)
    if _coin(0.8):
        factors = {name: _between(0.2, 1.8) for name in ("brightness", "contrast", "saturation")}
        images = fn.color_twist(images, hue=_between(-72, 72), **factors)
    if _coin(0.2):
        images = fn.saturation(images, saturation=0.0)
    if _coin(0.5):
        images = fn.gaussian_blur(images, sigma=_between(0.1, 2), window_size=23)
    return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), scale=1 / 255, output_layout="HWC")


def _simclr(images):
    return _view(images), _view(images)


WAYS = {
    "classify": [partial(_way, classify)],
    "heavy": [partial(_way, _heavy)],
    "instances": [partial(_way, _instances, columns=("image", "masks", "boxes"))],
    "small": [partial(_way, _small)],
    "simclr": [partial(_way, _simclr)],
}
