"""Digits in Keras: TFRecords -> gray decode -> augmentation -> a finite tf.data.Dataset -> model.fit.

Run `python examples/digits_keras.py`. It needs TensorFlow and scikit-learn, whose digits it uses.
"""

import tempfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits

import augkit as ak
from augkit import augmentations as A

SIZE = (16, 16)
FEATURES = {"image_raw": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}


def write_records(folder):
    """The digits as PNGs in `train.tfrecord` and, every fifth one, in `test.tfrecord`."""
    digits = load_digits()
    images = (digits.images[..., None] * 255 / 16).astype(np.uint8)
    is_test = np.arange(len(images)) % 5 == 0
    for name, rows in (("train", ~is_test), ("test", is_test)):
        with tf.io.TFRecordWriter(str(folder / f"{name}.tfrecord")) as writer:
            for png, label in zip(tf.io.encode_png(images[rows]).numpy(), digits.target[rows], strict=True):
                example = tf.train.Example()
                example.features.feature["image_raw"].bytes_list.value.append(png)
                example.features.feature["label"].int64_list.value.append(label)
                writer.write(example.SerializeToString())


def make_dataset(path, training):
    steps = [
        A.resize(size=SIZE),
        A.affine(degrees=10, translate=0.06) if training else None,
        A.to_dtype(dtype="float32"),
    ]
    pipeline = ak.Pipeline(steps, fields={"image_raw": ak.Image(color="gray")}, seed=0)
    source = ak.sources.tfrecord(path, features=FEATURES)
    return ak.Loader(source, pipeline, batch_size=64, shuffle=training).to_tf(x="image_raw", y="label")


def train(folder, epochs=8):
    """The accuracy on the test digits."""
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Flatten(), keras.layers.Dense(128, activation="relu"), keras.layers.Dense(10)]
    model = keras.Sequential([keras.Input((*SIZE, 1)), *layers])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.005), loss, metrics=["accuracy"])
    # No steps_per_epoch: the dataset knows its length, and each pass over it draws afresh.
    model.fit(make_dataset(folder / "train.tfrecord", training=True), epochs=epochs, shuffle=False, verbose=2)
    return model.evaluate(make_dataset(folder / "test.tfrecord", training=False), verbose=0)[1]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        write_records(Path(temporary))
        print(f"test accuracy: {train(Path(temporary)):.3f}")
