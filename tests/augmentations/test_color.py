"""What the colour steps draw, read back from their results."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.augmentations.draws import assert_uniform, outcomes
from tests.pictures import scene

GRAY = np.full((1, 1, 3), 0.5, np.float32)
RAMP = np.arange(256, dtype=np.uint8).reshape(16, 16)


def once(step, image):
    return ak.Pipeline([step], seed=0)(image, index=0)


def test_gamma_is_in_percent():
    assert_uniform(-np.log2(outcomes(A.gamma(), GRAY)[..., 0]), 0.8, 1.2)
    with pytest.raises(ak.ConfigError, match="percent"):
        A.gamma(gamma_limit=(0.8, 1.2))


def test_tone_curve_keeps_black_and_white():
    image = np.float32([[[0] * 3, [0.5] * 3, [1] * 3]])
    for per_channel in (False, True):
        results = outcomes(A.tone_curve(per_channel=per_channel), image)[:, 0]
        np.testing.assert_allclose(results[:, ::2] - image[0, ::2], 0, atol=1e-6)
        assert results[:, 1].std() == pytest.approx(3 / 8 * 0.1 * 2**0.5, rel=0.1)
        assert (results[:, 1, 0] != results[:, 1, 2]).any() == per_channel


def test_solarize_takes_the_images_own_units():
    expected = np.where(RAMP < 128, RAMP, 255 - RAMP)
    np.testing.assert_array_equal(once(A.solarize(), RAMP), expected)
    np.testing.assert_array_equal(once(A.solarize(threshold=128), RAMP), expected)
    np.testing.assert_allclose(
        once(A.solarize(threshold=0.5), RAMP / np.float32(255)), expected / 255, atol=1e-6
    )
    with pytest.raises(ak.DataError, match="white in this image is 1"):
        once(A.solarize(threshold=128), GRAY)


def test_posterize_draws_both_ends_of_its_range():
    assert {len(np.unique(result)) for result in outcomes(A.posterize(bits=(1, 3)), RAMP, 40)} == {2, 4, 8}


def test_grayscale_can_change_the_channels():
    assert once(A.grayscale(), scene(channels=4)).shape == (45, 67, 4)
    assert once(A.grayscale(num_output_channels=1), scene()).shape == (45, 67, 1)
    assert once(A.grayscale(num_output_channels=3), RAMP).shape == (16, 16, 3)


def test_rgb_shift_has_a_limit_for_each_colour():
    shifts = (outcomes(A.rgb_shift(r_shift_limit=(0, 10), b_shift_limit=50), GRAY)[:, 0, 0] - 0.5) * 255
    for shift, limits in zip(shifts.T, [(0, 10), (-20, 20), (-50, 50)], strict=True):
        assert_uniform(shift, *limits)


def test_low_temperatures_are_warm():
    warm, neutral, cool = (
        once(A.color_temperature(temperature_limit=k), GRAY)[0, 0] for k in (3000, 6500, 12000)
    )
    assert warm[0] > warm[1] == 0.5 > warm[2] and cool[0] < cool[1] == 0.5 < cool[2]
    np.testing.assert_allclose(neutral, 0.5)


def test_pca_lighting_is_mostly_along_gray():
    shifts = outcomes(A.pca_lighting(), GRAY, 1000)[:, 0, 0] - 0.5
    variances, components = np.linalg.eigh(np.cov(shifts.T))
    assert variances**0.5 == pytest.approx([0.00045, 0.00188, 0.02175], rel=0.1)
    assert np.abs(components[:, -1]) == pytest.approx([3**-0.5] * 3, abs=0.02)


@pytest.mark.parametrize(("channels", "orders"), [(1, 1), (2, 2), (3, 6), (4, 6), (13, 100)])
def test_channel_shuffle(channels, orders):
    pixel = np.arange(channels, dtype=np.uint8).reshape(1, 1, -1)
    results = outcomes(A.channel_shuffle(), pixel, 100)[:, 0, 0]
    assert (np.sort(results) == pixel[0]).all() and len(np.unique(results, axis=0)) == orders


def test_channel_dropout_leaves_a_colour_and_alpha():
    dropped = outcomes(A.channel_dropout(channel_drop_range=(1, 3), fill=7), scene(2, 2, 4))[:, 0, 0] == 7
    assert set(dropped.sum(1)) == {1, 2} and dropped.mean(0) == pytest.approx([5 / 9] * 3 + [0], abs=0.08)


@pytest.mark.parametrize(
    "step",
    [
        A.channel_shuffle(),
        A.channel_dropout(),
        A.tone_curve(per_channel=True),
        A.color_jitter(),
        A.gaussian_noise(),
        A.multiplicative_noise(per_channel=True),
        A.motion_blur(),
        A.erasing(),
        A.coarse_dropout(fill="random"),
    ],
    ids=lambda step: step.name,
)
def test_the_images_of_a_sample_share_their_draws(step):
    image, fields = scene(), {"left": ak.Image(), "right": ak.Image()}
    batch = ak.Pipeline([step], fields=fields, seed=0).batch(
        [{"left": image, "right": image}] * 8, indices=range(8)
    )
    np.testing.assert_array_equal(batch["left"], batch["right"])
    assert len(np.unique(batch["left"], axis=0)) > 1
