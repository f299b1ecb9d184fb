"""Conditional augmentations from Hydra: plain functions with plain `if`, chained into one step.

Run `python examples/conditional_hydra.py`, perhaps with `augmentations.1.probability=0.9`. It needs
TensorFlow, and paints its own samples.
"""

import tempfile
from functools import reduce
from pathlib import Path

import hydra
import numpy as np
import tensorflow as tf
from hydra.utils import instantiate

import augkit as ak

FIELDS = [ak.Image(), ak.Boxes(format="xywh", normalized=True), ak.PerObject(), ak.Masks(), ak.Count()]
SIGNATURE = (
    tf.TensorSpec((None, None, 3), tf.uint8),
    tf.TensorSpec((None, 4), tf.float32),
    tf.TensorSpec((None,), tf.int32),
    tf.TensorSpec((None, None, None), tf.uint8),
    tf.TensorSpec((), tf.int32),
)


def horizontal_flip(inputs, probability, indices):
    coin = ak.random.coin_flip(probability)
    for index in indices:
        inputs[index] = ak.ops.flip(inputs[index], horizontal=coin)
    return inputs


def resize(inputs, probability, size, indices):
    if ak.random.coin_flip(probability):
        for index in indices:
            inputs[index] = ak.ops.resize(inputs[index], size=size)
    return inputs


def paint_samples(count):
    """Rectangles on black: object i is white in channel i of the image, and in mask i."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        (height, width), objects = rng.integers(100, 801, 2), rng.integers(1, 4)
        extent = np.array([width, height])
        corners = rng.integers(0, extent // 2, (objects, 2))
        sides = rng.integers(extent // 8, extent // 2, (objects, 2))
        planes = np.zeros((3, height, width), np.uint8)
        for plane, (x, y), (w, h) in zip(planes, corners, sides, strict=False):
            plane[y : y + h, x : x + w] = 1
        boxes = np.float32(np.hstack([corners / extent, sides / extent]))
        labels = rng.integers(0, 80, objects, np.int32)
        yield np.moveaxis(planes * 255, 0, -1), boxes, labels, planes[:objects], np.int32(objects)


def make_source(count):
    return tf.data.Dataset.from_generator(lambda: paint_samples(count), output_signature=SIGNATURE)


def make_pipeline(config, **options):
    functions = [instantiate(entry, _partial_=True) for entry in config.augmentations]
    augment = reduce(lambda first, second: lambda inputs: second(first(inputs)), functions)
    return ak.Pipeline([augment], fields=FIELDS, seed=config.seed, **options)


@hydra.main(version_base="1.3", config_path=".", config_name="conditional_hydra")
def main(config):
    pipeline, example = make_pipeline(config), next(paint_samples(1))
    print(pipeline.trace(example), end="\n\n")
    with tempfile.TemporaryDirectory() as folder:
        pipeline.save(Path(folder, "pipeline.json"), example=example)
        loaded = ak.load(Path(folder, "pipeline.json"))

    source = make_source(config.count)
    datasets = [ak.Loader(source, one, batch_size=config.batch_size).to_tf() for one in (pipeline, loaded)]
    for batch, again in zip(*datasets, strict=True):
        images, boxes, _, masks, counts = batch
        same = all(map(np.array_equal, batch, again))
        print(images.shape, boxes.shape, masks.shape, counts.numpy(), f"same when loaded: {same}")


if __name__ == "__main__":
    main()
