import pickle
import tarfile

import numpy as np
import pytest

import augkit as ak
from augkit.fields.carrying import FieldedSample
from tests.sources.datasets import write_image


@pytest.fixture
def shard(tmp_path):
    with tarfile.open(tmp_path / "shard.tar", "w") as archive:
        for number in range(4):
            for folder in ("images", "masks"):
                path = write_image(tmp_path / f"{folder}/{number}.png")
            archive.add(path, path.name)
    return tmp_path / "shard.tar"


INDEXED = {
    "shapes": lambda data, shard: ak.sources.shapes(count=9, size=16),
    "arrays": lambda data, shard: ak.sources.arrays(label=np.arange(9)),
    "image_folder": lambda data, shard: ak.sources.image_folder(shard.parent / "images"),
    "mask_folder": lambda data, shard: ak.sources.mask_folder(shard.parent),
    "coco": lambda data, shard: ak.sources.coco(data / "coco/annotations/instances_val2017.json"),
    "voc": lambda data, shard: ak.sources.voc(data / "voc"),
    "yolo": lambda data, shard: ak.sources.yolo(data / "yolo/detect"),
    "tfrecord": lambda data, shard: ak.sources.tfrecord(min((data / "tfrecord").rglob("*.tfrecord*"))),
    "webdataset": lambda data, shard: ak.sources.webdataset(shard),
}
STREAMED = {
    "tar stream": lambda data, shard: ak.sources.webdataset(shard, random_access=False),
    "stream": lambda data, shard: ak.sources.stream([{"label": 1}, {"label": 2}]),
    "batches": lambda data, shard: ak.sources.stream([{"label": [1, 2]}], batched=True),
    "stream of a source": lambda data, shard: ak.sources.stream(ak.sources.shapes(count=2, size=16)),
}


@pytest.mark.parametrize("name", INDEXED | STREAMED)
def test_samples_carry_one_and_the_same_fields(name, data, shard):
    source = pickle.loads(pickle.dumps((INDEXED | STREAMED)[name](data, shard)))
    samples = iter(source)
    first, second = next(samples), next(samples)
    assert type(first) is FieldedSample and first.fields is second.fields
    assert first.fields == {key: field.replace(shape=None) for key, field in (source.fields or {}).items()}


@pytest.mark.parametrize("name", INDEXED)
@pytest.mark.parametrize("part", [slice(2), slice(-1, -4, -2), slice(0)])
def test_a_slice_is_a_source_of_those_samples(name, part, data, shard):
    source = INDEXED[name](data, shard)
    indices, sliced = range(len(source))[part], source[part]
    np.testing.assert_equal(list(sliced), [source[index] for index in indices])
    np.testing.assert_equal(list(sliced[1:]), [source[index] for index in indices[1:]])
    assert [sliced.describe(place) for place in range(len(sliced))] == list(map(source.describe, indices))
    assert (sliced.fields, sliced.classes) == (source.fields, source.classes)


def test_a_stream_keeps_the_fields_that_its_samples_bring():
    source = ak.sources.shapes(count=2, size=16)
    assert next(iter(ak.sources.stream(list(source)))).fields is source[0].fields
