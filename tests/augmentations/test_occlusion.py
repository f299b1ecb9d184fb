"""The holes that the occlusion steps make."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.augmentations.draws import assert_uniform, outcomes
from tests.pictures import scene

WHITE = np.full((100, 120), 255, np.uint8)


def holes(step, image=WHITE, count=400):
    """For each result: where it was painted, and how many rows and columns that touches."""
    painted = outcomes(step, image, count) == 0
    return painted, painted.any(2).sum(1), painted.any(1).sum(1)


def test_erasing_draws_an_area_a_shape_and_a_place():
    painted, heights, widths = holes(A.erasing(scale=(0.1, 0.3), ratio=(0.5, 2)))
    assert (painted.sum((1, 2)) == heights * widths).all()
    assert_uniform(heights * widths / WHITE.size, 0.097, 0.306)
    assert_uniform(np.log2(heights / widths), -1.03, 1.03)
    assert_uniform((painted.any(1).argmax(1) + 0.5) / (121 - widths), 0, 1)


def test_erasing_tries_ten_times():
    # Half the area fits only if the ratio is below 2, which a tenth of the draws are.
    _, heights, _ = holes(A.erasing(scale=0.5, ratio=(1, 1024)), WHITE[:, :100], 1000)
    assert heights.max() < 100 and (heights == 0).mean() == pytest.approx(0.9**10, abs=0.05)
    assert not holes(A.erasing(), WHITE[:1, :1], 20)[0].any()


def test_erasing_after_normalize_writes_zeros():
    image = scene()
    plain, erased = (ak.Pipeline([A.normalize(), *more])(image) for more in ([], [A.erasing()]))
    assert (erased == 0).any() and ((erased == plain) | (erased == 0)).all()


def test_cutout_is_centred_on_any_pixel():
    painted, heights, widths = holes(A.cutout(length=16), WHITE[:32, :32], 2000)
    assert (heights.min(), heights.max(), widths.min(), widths.max()) == (8, 16, 8, 16)
    assert painted[:, 16, 16].mean() == pytest.approx(0.25, abs=0.03)
    assert holes(A.cutout())[1].max() == 50


def test_coarse_dropout_in_shares_and_in_pixels():
    _, heights, widths = holes(A.coarse_dropout(num_holes_range=1, hole_width_range=(3, 5)))
    assert set(heights) == set(range(10, 20)) and set(widths) == {3, 4, 5}
    painted, _, _ = holes(A.coarse_dropout(num_holes_range=(0, 3), hole_height_range=1, hole_width_range=1))
    assert set(painted.sum((1, 2))) == {0, 1, 2, 3}


def test_the_number_of_holes_can_be_scheduled():
    count = ak.schedule(epochs=[0, 1, 2], values=[0, 3, 40])
    step = A.coarse_dropout(num_holes_range=count, hole_height_range=1, hole_width_range=1)
    pipeline = ak.Pipeline([step], seed=0)
    assert [(pipeline(WHITE, index=0, epoch=epoch) == 0).sum() for epoch in (0, 1)] == [0, 3]
    with pytest.raises(ak.DataError, match="at most 32"):
        pipeline(WHITE, index=0, epoch=2)


def test_grid_dropout():
    painted, _, _ = holes(A.grid_dropout(), count=20)
    assert (painted.mean((1, 2)) == 0.25).all() and len(np.unique(painted, axis=0)) > 5
    np.testing.assert_array_equal(painted, np.roll(painted, (10, 12), (1, 2)))
    fixed = holes(A.grid_dropout(ratio=0.3, unit_size_range=(20, 20), random_offset=False), count=1)[0][0]
    np.testing.assert_array_equal(fixed, np.outer(np.arange(100) % 20 < 6, np.arange(120) % 20 < 6))


@pytest.mark.parametrize("step", [A.erasing(), A.cutout(), A.coarse_dropout(), A.grid_dropout()], ids=repr)
def test_annotations_stay(step):
    sample = {"image": WHITE, "mask": WHITE, "boxes": np.float32([[40, 40, 44, 44]])}
    result = ak.Pipeline([step])(sample)
    assert (
        (result["image"] == 0).any()
        and result["mask"].all()
        and result["boxes"].tolist() == [[40, 40, 44, 44]]
    )
