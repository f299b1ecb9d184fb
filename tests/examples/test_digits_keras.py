import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from sklearn.datasets import load_digits

from examples import digits_keras


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    digits_keras.write_records(folder)
    return folder


def test_the_dataset_is_finite_and_works_eagerly(folder):
    digits = load_digits()
    dataset = digits_keras.make_dataset(folder / "test.tfrecord", training=False)
    assert len(dataset) == 6
    assert (
        dataset.reduce(np.int64(0), lambda total, pair: total + tf.reduce_sum(pair[1]))
        == digits.target[::5].sum()
    )
    labels = dataset.map(lambda images, labels: labels).repeat(2)
    assert np.concatenate(list(labels)).tolist() == digits.target[::5].tolist() * 2
    ((images, _),) = dataset.take(1)
    first = Image.fromarray((digits.images[0] * 255 / 16).astype(np.uint8)).resize((16, 16), Image.BILINEAR)
    np.testing.assert_allclose(images[0, ..., 0] * 255, first, atol=1.01)


def test_each_epoch_draws_afresh(folder):
    dataset = digits_keras.make_dataset(folder / "test.tfrecord", training=True)
    assert len({image.tobytes() for images, _ in dataset.repeat(2) for image in images.numpy()}) == 2 * 360


def test_the_model_learns(folder):
    assert digits_keras.train(folder, epochs=4) > 0.85
