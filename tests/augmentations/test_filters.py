"""The blurs, by their response to a single bright pixel."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.augmentations.draws import assert_uniform, outcomes
from tests.pictures import scene

Y, X = np.mgrid[-12:13, -12:13]
IMPULSE = np.float32((X == 0) & (Y == 0))


@pytest.mark.parametrize("step", [A.gaussian_blur(), A.box_blur(), A.motion_blur(), A.defocus()], ids=repr)
def test_a_blur_keeps_brightness_and_position(step):
    spread = outcomes(step, IMPULSE, 30)
    np.testing.assert_allclose(spread.sum((1, 2)), 1, atol=1e-5)
    np.testing.assert_allclose(spread, spread[:, ::-1, ::-1], atol=1e-6)


def test_sigma_is_the_deviation():
    assert_uniform((outcomes(A.gaussian_blur(sigma=(1, 2.5)), IMPULSE) * X**2).sum((1, 2)) ** 0.5, 1, 2.5)


@pytest.mark.parametrize(("limit", "sides"), [(7, {3, 5, 7}), ((2, 6), {3, 5}), ((1, 1), {1})])
def test_sizes_are_odd_and_within_the_limit(limit, sides):
    assert set((outcomes(A.box_blur(blur_limit=limit), IMPULSE, 40)[:, 12] > 0).sum(1)) == sides


def test_motion_blur_runs_counter_clockwise():
    level, rising = (
        outcomes(A.motion_blur(blur_limit=(9, 9), angle_range=a), IMPULSE, 1)[0] for a in (0, 45)
    )
    np.testing.assert_allclose(level, ((Y == 0) & (np.abs(X) <= 4)) / 9, atol=1e-6)
    assert rising[10, 14] > 0.05 and rising[14, 14] == 0


def test_defocus_is_a_disc():
    disc = outcomes(A.defocus(radius=6), IMPULSE, 1)[0]
    np.testing.assert_allclose(disc[np.hypot(X, Y) <= 5.5], 1 / (np.pi * 36), rtol=0.02)
    assert not disc[np.hypot(X, Y) >= 6.5].any()


def test_downscale_loses_detail_in_images_alone():
    image = scene(40, 64)
    sample = {"image": image, "mask": image[..., 0], "boxes": np.float32([[3, 5, 20, 31]])}
    result = ak.Pipeline([A.downscale(), A.horizontal_flip(p=1)])(sample)
    np.testing.assert_array_equal(result["image"][:, ::-1], image[2::4, 2::4].repeat(4, 0).repeat(4, 1))
    np.testing.assert_array_equal(result["mask"][:, ::-1], sample["mask"])
    assert result["boxes"].tolist() == [[44, 5, 61, 31]]


def test_annotations_still_follow_after_jpeg():
    sample = {"image": scene(40, 64), "boxes": np.float32([[3, 5, 20, 31]])}
    result = ak.Pipeline([A.jpeg(), A.horizontal_flip(p=1)])(sample)
    assert result["boxes"].tolist() == [[44, 5, 61, 31]]


@pytest.mark.parametrize(
    ("augmentation", "parameters"),
    [
        (A.gaussian_blur, {"kernel_size": 4}),
        (A.box_blur, {"blur_limit": (4, 4)}),
        (A.median_blur, {"blur_limit": 17}),
        (A.median_blur, {"blur_limit": (3, 17)}),
        (A.jpeg, {"quality": 0}),
        (A.downscale, {"scale_range": (0.5, 2)}),
    ],
)
def test_bad_values_fail_when_the_step_is_built(augmentation, parameters):
    with pytest.raises(ak.ConfigError, match=next(iter(parameters))):
        augmentation(**parameters)
