"""What the noise steps draw, read back from their results."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.augmentations.draws import assert_uniform, outcomes

GRAY = np.full((64, 64, 3), 0.5, np.float32)


def test_each_sample_gets_its_own_noise():
    noise = outcomes(A.gaussian_noise(sigma=(0.02, 0.1)), GRAY, 60).reshape(60, -1)
    assert_uniform(noise.std(1), 0.019, 0.101)
    assert np.abs(np.corrcoef(noise) - np.eye(60)).max() < 0.05


def test_sigma_in_levels_is_refused():
    with pytest.raises(ak.ConfigError, match="divide levels by 255"):
        A.gaussian_noise(sigma=25)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("elementwise", [False, True])
def test_multiplicative_noise(per_channel, elementwise):
    factors = (
        outcomes(A.multiplicative_noise(per_channel=per_channel, elementwise=elementwise), GRAY[:3, :3]) * 2
    )
    assert_uniform(factors[:, 1, 2, 0], 0.9, 1.1)
    assert np.ptp(factors, axis=3).any() == per_channel and np.ptp(factors, axis=(1, 2)).any() == elementwise


def test_salt_and_pepper():
    results = outcomes(A.salt_and_pepper(amount=0.2, salt_vs_pepper=0.25), GRAY, 10)
    assert [(results == 1).mean(), (results == 0).mean()] == pytest.approx([0.05, 0.15], abs=0.006)


def test_shot_noise_keeps_the_amount_of_light():
    light = outcomes(A.shot_noise(scale_range=0.05), GRAY, 4) ** 2.2
    assert (light.mean(), light.var()) == pytest.approx((0.5**2.2, 0.05 * 0.5**2.2), rel=0.05)
