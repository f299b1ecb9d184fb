"""Noise against its definition in the plan format and against the distributions it names, and erasing."""

import math
from functools import partial
from statistics import NormalDist

import numpy as np
import pytest

import augkit as ak
from tests.pictures import DTYPES, WHITES, scene

ops = ak.ops
GRAY = np.full((200, 301, 3), 0.5, np.float32)


def mix(h):
    h = (h ^ (h >> 16)) * np.uint32(0x85EBCA6B)
    h = (h ^ (h >> 13)) * np.uint32(0xC2B2AE35)
    return h ^ (h >> 16)


def draws(seed, height, width, channels):
    """The uniform draws, as `reference/kernels/noise.py` defines them."""
    keys = mix(mix(np.uint32([seed])) + np.arange(height, dtype=np.uint32))[:, None]
    bits = mix((np.arange(width * channels, dtype=np.uint32) * np.uint32(0x9E3779B1)) ^ keys)
    return (((bits >> 9) + 0.5) / 2**23).reshape(height, width, channels)


@pytest.mark.parametrize("seed", [0, 2**31 - 1])
@pytest.mark.parametrize("per_channel", [True, False])
def test_draws_follow_their_definition(seed, per_channel):
    image = GRAY[:40]
    u = np.broadcast_to(draws(seed, 40, 301, 3 if per_channel else 1), image.shape)
    speckled = ops.speckle_noise(image, seed=seed, low=0.5, high=1.5, per_channel=per_channel)
    np.testing.assert_allclose(speckled, 0.5 * (0.5 + u), atol=1e-6)
    noisy = ops.gaussian_noise(image, seed=seed, mean=0.25, sigma=1, per_channel=per_channel, clip=False)
    np.testing.assert_allclose(noisy - 0.75, np.vectorize(NormalDist().inv_cdf)(u), atol=5e-4)


def test_noise_is_normal_and_uncorrelated():
    z, other = (ops.gaussian_noise(GRAY, seed=seed, sigma=1, clip=False) - 0.5 for seed in (1, 2))
    assert abs(z.mean()) < 0.01 and abs(z.std() - 1) < 0.01 and abs((z**4).mean() - 3) < 0.06
    for neighbor in (other, np.roll(z, 1, 0), np.roll(z, 1, 1), np.roll(z, 1, 2), np.roll(z, (1, 1), (0, 1))):
        assert abs((z * neighbor).mean()) < 0.01


@pytest.mark.parametrize("dtype", DTYPES)
def test_noise_is_in_shares_of_white_and_saturates(dtype):
    white = WHITES[dtype]
    noisy = ops.gaussian_noise(np.full(GRAY.shape, white, dtype), seed=0, sigma=0.1) / white
    assert noisy.max() == 1 and 1 - noisy.mean() == pytest.approx(0.1 / math.sqrt(2 * math.pi), rel=0.02)


@pytest.mark.parametrize("photons", [0, 0.3, 3.9, 4.1, 12, 300])
def test_shot_noise_is_poisson_in_linear_light(photons):
    scale = 0.2 / max(photons, 4)
    image = np.full(GRAY.shape, (photons * scale) ** (1 / 2.2), np.float32)
    counts = ops.shot_noise(image, seed=3, scale=scale).astype(float) ** 2.2 / scale
    np.testing.assert_allclose(counts, counts.round(), atol=0.02)
    found = np.bincount(counts.round().astype(int).ravel()).cumsum() / counts.size
    terms = [
        math.exp(k * math.log(photons or 1e-99) - photons - math.lgamma(k + 1)) for k in range(len(found))
    ]
    assert np.abs(found - np.cumsum(terms)).max() < 0.006


def test_salt_and_pepper_takes_whole_pixels():
    noisy = ops.salt_and_pepper(GRAY, seed=0, salt=0.1, pepper=0.3)
    assert (noisy == noisy[..., :1]).all()
    assert [(noisy == value).mean() for value in (1, 0, 0.5)] == pytest.approx([0.1, 0.3, 0.6], abs=0.007)


def test_noise_stays_with_its_pixels_when_steps_fuse():
    noise, image = partial(ops.gaussian_noise, seed=4, sigma=0.1), scene()
    move = [partial(ops.crop, top=3, left=7, size=(30, 40)), partial(ops.flip, horizontal=True)]
    np.testing.assert_array_equal(ak.Pipeline([noise, *move])(image), noise(image)[3:33, 7:47][:, ::-1])
    np.testing.assert_array_equal(ak.Pipeline([*move, noise])(image), noise(image[3:33, 7:47][:, ::-1]))


@pytest.mark.parametrize("channels", [1, 3, 4, 13])
@pytest.mark.parametrize(
    ("top", "left", "size"),
    [
        (3, 5, (20, 41)),
        (-4, -9, (10, 12)),
        (40, 60, (99, 99)),
        (0, 0, (0, 9)),
        (9, 9, (5, -2)),
        (50, 2, (5, 5)),
    ],
)
def test_erase_paints_a_clipped_rectangle(channels, top, left, size):
    image, colors = scene(channels=channels), 3 if channels == 4 else channels
    fill, expected = list(range(1, colors + 1)), image.copy()
    expected[max(top, 0) : top + size[0], max(left, 0) : left + size[1], :colors] = fill
    np.testing.assert_array_equal(ops.erase(image, top=top, left=left, size=size, fill=fill), expected)


@pytest.mark.parametrize("period", [(7, 10), (0, 10), (7, 0), (2, 100)])
def test_erase_repeats(period):
    image = scene()
    rows, columns = (
        ((offset := (np.arange(n) - start) % step if step else np.arange(n) - start) >= 0) & (offset < side)
        for n, start, side, step in zip(image.shape, (12, -3), (3, 4), period, strict=False)
    )
    result = ops.erase(image, top=12, left=-3, size=(3, 4), period=period, fill=255)
    np.testing.assert_array_equal(result, np.where(np.outer(rows, columns)[..., None], 255, image))


def test_erase_with_noise_before_and_after_normalize():
    erase, image = partial(ops.erase, top=10, left=0, size=(190, 301), seed=1), scene(200, 301)
    normalize = partial(ops.normalize, mean=0.5, std=0.25)
    after, before = ak.Pipeline([normalize, erase])(image), ak.Pipeline([erase, normalize])(image)
    np.testing.assert_array_equal(after[:10], normalize(image)[:10])
    assert abs(after[10:].mean()) < 0.01 and abs(after[10:].std() - 1) < 0.01
    np.testing.assert_allclose(before[10:], after[10:].clip(-2, 2), atol=0.01)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda x: ops.gaussian_noise(x, seed=0, sigma=-1), "sigma"),
        (lambda x: ops.shot_noise(x, seed=0, scale=0), "scale"),
        (lambda x: ops.salt_and_pepper(x, seed=0, salt=0.7, pepper=0.7), "at most 1"),
        (lambda x: ops.erase(x, top=0, left=0, size=2, fill=(1, 2)), "fill has 2 values"),
        (lambda x: ops.erase(x, top=0, left=0, size=(1, 2, 3)), "size"),
    ],
)
def test_bad_arguments_are_named(step, message):
    with pytest.raises(ak.AugkitError, match=message):
        ak.Pipeline([step])(scene())
