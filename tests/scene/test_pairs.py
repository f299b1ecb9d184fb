"""One scene at several resolutions, and RAFT's recipe."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import augkit as ak
from augkit import augmentations as A
from tests.config.composing import recipe

LOW = np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype=np.uint8)
FIELDS = {"other": ak.Image()}


def enlarged(picture, factor):
    return picture.repeat(factor, 0).repeat(factor, 1)


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_a_pair_is_cropped_and_flipped_on_whole_pixels(mode):
    steps = [A.horizontal_flip(), A.paired_crop(size=(8, 6)), A.square_symmetry()]
    pipeline = ak.Pipeline(steps, fields=FIELDS, seed=0, mode=mode)
    sample = {"image": enlarged(LOW, 3), "other": LOW, "mask": LOW[..., 0]}
    results = [pipeline(sample, index=index) for index in range(8)]
    for result in results:
        assert sorted(result["other"].shape) == [3, 6, 8]
        assert_array_equal(result["image"], enlarged(result["other"], 3))
        assert_array_equal(result["mask"], result["other"][..., 0])
    assert len({result["other"].sum() for result in results}) > 5


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_objects_lie_on_the_first_image(mode):
    target = {"boxes": np.float32([[0, 0, 2, 2], [12, 8, 15, 11]]), "labels": np.array([4, 5])}
    fields = [ak.Image(), ak.Image()]
    pipeline = ak.Pipeline([A.paired_crop(size=10, position="center")], fields=fields, mode=mode)
    low, high, target = pipeline((LOW, enlarged(LOW, 4), target))
    assert_array_equal(low, LOW[5:15, 10:20])
    assert_array_equal(high, enlarged(low, 4))
    assert (target["boxes"].tolist(), target["labels"].tolist()) == ([[2, 3, 5, 6]], [5])


@pytest.mark.parametrize(
    ("step", "rows", "message"),
    [
        (A.paired_crop(size=8), 39, "39×60 is no whole multiple"),
        (A.paired_crop(size=21), 40, "smaller than the crop"),
        (A.random_crop(size=8), 40, "use paired_crop"),
    ],
)
def test_pairs_that_do_not_fit(step, rows, message):
    with pytest.raises(ak.DataError, match=message):
        ak.Pipeline([step], fields=FIELDS)({"image": LOW, "other": enlarged(LOW, 2)[:rows]})


def test_raft():
    image = np.full((40, 50, 3), (90, 120, 60), np.uint8)
    sample = {"image": image, "image2": image, "flow": np.ones((40, 50, 2), np.float32)}
    batch = recipe("raft", "pipeline.size=[24,32]").batch([sample] * 400)
    assert batch["image"].shape == (400, 24, 32, 3) and np.isfinite(batch["flow"]).all()
    vectors = batch["flow"][:, 0, 0]
    assert (vectors < 0).mean(axis=0) == pytest.approx([0.5, 0.1], abs=0.06)
    assert (abs(vectors) == 1).all(axis=1).mean() == pytest.approx(0.2, abs=0.06)
    assert 0.8 <= abs(vectors).min() < 0.95 and 2 < abs(vectors).max() < 2**1.2 + 0.02
    apart = abs(batch["image"].astype(int) - batch["image2"]).max(axis=(1, 2, 3)) > 1
    assert apart.mean() == pytest.approx(0.2, abs=0.06)


def test_the_eraser_paints_the_second_frame_in_its_mean_colour():
    pipeline = ak.Pipeline([A.mean_erasing(sides=(5, 9), only=["other"], p=1)], fields=FIELDS, seed=0)
    batch = pipeline.batch([{"image": LOW, "other": LOW}] * 20)
    painted = (batch["other"] != LOW).any(axis=-1)
    assert (batch["image"] == LOW).all() and painted.any(axis=(1, 2)).all()
    assert 81 < painted.sum(axis=(1, 2)).max() <= 162
    assert_allclose(batch["other"][painted] - LOW.mean(axis=(0, 1)), 0, atol=0.51)
