"""The self-test of CPython's and NumPy's structs, and the way round them."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit.native import structs


def test_this_python_passes():
    assert structs.are_as_expected()


@pytest.mark.parametrize(
    "place", ["LIST_ITEMS", "ARRAY_DATA", "ARRAY_RANK", "ARRAY_DTYPE", "ARRAY_FLAGS", "DTYPE_NUMBER"]
)
def test_a_member_in_another_place_is_noticed(place, monkeypatch):
    monkeypatch.setattr(structs, place, getattr(structs, place) - 8)
    assert not structs.are_as_expected.__wrapped__()


def test_replicas_give_the_same_batches(monkeypatch):
    samples = [dict(sample) for sample in ak.sources.shapes(count=4)]
    mirrored = [{**sample, "image": np.asarray(sample["image"])[:, ::-1]} for sample in samples]

    def batches():
        pipeline = ak.Pipeline([A.random_resized_crop(size=32), A.horizontal_flip()], seed=0)
        return [pipeline.batch(batch, indices=range(4)) for batch in (samples, samples, mirrored)]

    expected = batches()
    monkeypatch.setattr(structs, "are_as_expected", lambda: False)
    np.testing.assert_equal(batches(), expected)
