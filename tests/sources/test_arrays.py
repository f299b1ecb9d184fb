import pickle

import numpy as np
import pytest

from augkit import fields as F
from augkit.errors import ConfigError
from augkit.sources import arrays
from tests.sources.datasets import assert_declared

IMAGES = np.random.default_rng(0).integers(0, 256, (50, 8, 6, 3), np.uint8)
LABELS = np.arange(50)


def test_rows_are_views_and_fields_declare_them():
    source = arrays(image=IMAGES, label=LABELS, boxes=np.zeros((50, 2, 4), np.float32), weight=LABELS / 2)
    assert len(source) == 50 and source[7]["label"] == 7
    assert np.shares_memory(source[7]["image"], IMAGES[7])
    assert source.fields["image"] == F.Image(dtype="uint8", shape=(8, 6, 3))
    assert source.fields["boxes"].shape == (None, 4)
    assert_declared(source)


def test_an_unknown_array_is_left_for_the_pipeline_to_ask_about():
    assert "bboxes" not in arrays(image=IMAGES, bboxes=np.zeros((50, 2, 4))).fields


def test_lists_may_hold_file_names(tmp_path):
    assert arrays(image=[str(tmp_path / "a.jpg")], note=["a"])[0] == {
        "image": tmp_path / "a.jpg",
        "note": "a",
    }


def test_files_as_columns(tmp_path, upload):
    np.save(tmp_path / "images.npy", IMAGES)
    np.savez(tmp_path / "all.npz", x=IMAGES, label=LABELS)
    for root in (tmp_path, upload(tmp_path)):
        for image in ("images.npy", "all.npz:x"):
            pickled = pickle.dumps(arrays(image=f"{root}/{image}", label=f"{root}/all.npz"))
            assert len(pickled) < IMAGES.nbytes
            np.testing.assert_equal(pickle.loads(pickled)[3], {"image": IMAGES[3], "label": 3})


def test_real_archive(data):
    path = data / "mnist/mnist_5k.npz"
    source = arrays(image=f"{path}:x", label=f"{path}:y")
    assert (len(source), source.fields["image"].shape) == (5000, (28, 28))


def test_wrong_columns(tmp_path):
    np.savez(tmp_path / "all.npz", x_train=IMAGES, y_train=LABELS)
    (tmp_path / "cut.npy").write_bytes(b"\x93NUMPY")
    for columns, message in [
        ({}, "needs columns"),
        ({"image": IMAGES, "label": LABELS[:9]}, "image has 50, label has 9"),
        ({"label": 3}, "a row for each sample"),
        ({"image": f"{tmp_path}/all.npz:xtrain"}, "Did you mean 'x_train'"),
        ({"image": f"{tmp_path}/al.npz:x_train"}, r"Did you mean .*all\.npz"),
        ({"image": tmp_path / "cut.npy"}, "damaged"),
    ]:
        with pytest.raises(ConfigError, match=message):
            arrays(**columns)
