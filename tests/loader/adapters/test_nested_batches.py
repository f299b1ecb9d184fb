"""Nested samples from their own libraries, through the loader and its exports."""

import io
from collections import namedtuple

import datasets
import numpy as np
import PIL.Image
import pytest
import tensorflow as tf

import augkit as ak
from augkit import augmentations as A

IMAGE = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
PIL.Image.fromarray(IMAGE).save(FILE := io.BytesIO(), "PNG")
OBJECTS = [
    {"bbox": [[1.0, 2, 4, 6], [20, 4, 8, 6]], "label": [7, 8]},
    {"bbox": [[1.0, 2, 4, 6]], "label": [9]},
]
FLIPPED = [[[25, 2, 4, 6], [2, 4, 8, 6]], [[25, 2, 4, 6], [0, 0, 0, 0]]]
Pair = namedtuple("Pair", "image target")


def loader(source, **options):
    pipeline = ak.Pipeline([A.horizontal_flip(p=1)], fields={"bbox": ak.Boxes("xywh")})
    return ak.Loader(source, pipeline, batch_size=2, **options)


@pytest.mark.parametrize("cache", [None, "memory"])
@pytest.mark.parametrize("decode", [False, True])
def test_a_hugging_face_dataset(decode, cache):
    table = datasets.Dataset.from_dict(
        {"image": [{"bytes": FILE.getvalue(), "path": None}] * 2, "objects": OBJECTS}
    )
    batches = loader(table.cast_column("image", datasets.Image(decode=decode)), cache=cache)
    for (batch,) in (batches, batches):
        assert np.array_equal(batch["image"], [IMAGE[:, ::-1]] * 2)
        assert batch["objects"]["bbox"].tolist() == FLIPPED
        assert batch["objects"]["label"].tolist() == [[7, 8], [9, -1]]


def test_a_tf_dataset_of_paths(tmp_path):
    (path := tmp_path / "a.png").write_bytes(FILE.getvalue())
    source = tf.data.Dataset.from_tensors({"image": str(path), "objects": OBJECTS[0]}).repeat(2)
    fields = {"image": ak.Image(path=True), "objects/bbox": ak.Boxes("xywh")}
    pipeline = ak.Pipeline([A.horizontal_flip(p=1)], fields=fields)
    ((images, objects),) = ak.Loader(source, pipeline, batch_size=2).to_tf(x="image", y="objects")
    assert np.array_equal(images, [IMAGE[:, ::-1]] * 2)
    assert objects["bbox"].numpy().tolist() == [FLIPPED[0]] * 2


@pytest.mark.parametrize("kind", [tuple, list, Pair._make])
def test_exports_keep_the_nesting(kind):
    samples = [kind([IMAGE, objects]) for objects in OBJECTS]
    (in_torch,), (in_tf,) = loader(samples).to_torch(), loader(samples).to_tf()
    assert type(in_torch) is type(samples[0])
    assert type(in_tf) is (tuple if kind is list else type(samples[0]))
    for _, target in (in_torch, in_tf):
        assert target["bbox"].numpy().tolist() == FLIPPED
        assert target["num_objects"].numpy().tolist() == [2, 1]
    ragged = loader(samples, collate="ragged")
    ((_, in_torch),), ((_, in_tf),) = ragged.to_torch(x=0, y="1/label"), ragged.to_tf(x=0, y="1/label")
    assert [row.tolist() for row in in_torch] == in_tf.to_list() == [[7, 8], [9]]
