"""Records of raw pixels, and TFDS's detection samples."""

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from tests.sources.datasets import write_image

PIXELS = np.random.default_rng(0).integers(256, size=(6, 10, 3), dtype=np.uint8)
FLIP = [A.horizontal_flip(p=1)]


@pytest.fixture(scope="module")
def tf():
    return pytest.importorskip("tensorflow")


def records(tf, path, *rows):
    with tf.io.TFRecordWriter(str(path)) as writer:
        for row in rows:
            example = tf.train.Example()
            for name, values in row.items():
                kind = {bytes: "bytes_list", int: "int64_list"}.get(
                    type(values[0]) if values else 0, "float_list"
                )
                if values:
                    getattr(example.features.feature[name], kind).value.extend(values)
            writer.write(example.SerializeToString())
    return path


def test_raw_pixels(tf, tmp_path):
    depth = np.linspace(0, 1, 60, dtype=np.float32).reshape(6, 10)
    row = {"image_raw": [PIXELS.tobytes()], "depth": [depth.tobytes()], "height": [6], "width": [10]}
    path = records(tf, tmp_path / "raw.tfrecord", row, row | {"height": [7]})
    features = {
        "image_raw": {"dtype": "uint8", "shape": ["height", "width", 3]},
        "depth": {"dtype": tf.float32, "shape": [-1, 10], "raw": True},
    }
    source = ak.sources.tfrecord(path, features)
    result = ak.Pipeline(FLIP)(source[0])
    np.testing.assert_array_equal(result["image_raw"], PIXELS[:, ::-1])
    np.testing.assert_array_equal(result["depth"], depth[:, ::-1])
    with pytest.raises(ak.DataError, match=r"record 1.*180 bytes are not uint8 in the shape \[7, 10, 3\]"):
        source[1]
    with pytest.raises(ak.ConfigError, match="Raw bytes need sizes"):
        ak.sources.tfrecord(path, {"image_raw": {"dtype": "uint8"}})


@pytest.mark.parametrize("orientation", [1, 6])
def test_records_of_tfds(tf, tmp_path, orientation):
    pixels = np.zeros((20, 40, 3), np.uint8)
    pixels[5:10, 4:20] = 255
    image = write_image(tmp_path / "a.png", pixels, orientation).read_bytes()
    row = {"image": [image], "objects/bbox": [0.25, 0.1, 0.5, 0.5], "objects/label": [7]}
    source = ak.sources.tfrecord(records(tf, tmp_path / "coco.tfrecord", row, {"image": [image]}))
    result = ak.Pipeline(FLIP)(source[0])
    left, top, right, bottom = Image.fromarray(result["image"]).getbbox()
    scale = result["image"].shape[:2] * 2
    np.testing.assert_allclose(result["objects/bbox"] * scale, [[top, left, bottom, right]], atol=1e-4)
    (batch,) = ak.Loader(source, ak.Pipeline(FLIP), batch_size=2)
    assert batch["objects/label"].tolist() == [[7], [-1]]


def test_nested_samples_of_tfds(tf):
    boxes = tf.ragged.constant([[[0, 0, 0.5, 0.2], [0, 0.5, 1, 0.7]], []], ragged_rank=1, inner_shape=(4,))
    columns = boxes, tf.ragged.constant([[3, 4], []], tf.int64)
    dataset = tf.data.Dataset.from_tensor_slices(columns).map(
        lambda bbox, label: {
            "image": PIXELS,
            "image/filename": "a.jpg",
            "objects": {"bbox": bbox, "label": label},
        }
    )
    fields = {"objects/bbox": ak.Boxes("yxyx", normalized=True), "objects/label": ak.PerObject()}
    (batch,) = ak.Loader(dataset, ak.Pipeline([*FLIP, A.center_crop(size=6)], fields=fields), batch_size=2)
    np.testing.assert_array_equal(batch["image"][0], PIXELS[:, ::-1][:, 2:8])
    assert batch["objects"]["label"].tolist() == [[4], [-1]]
    np.testing.assert_allclose(batch["objects"]["bbox"][0], [[0, 1 / 6, 1, 0.5]], atol=1e-6)
