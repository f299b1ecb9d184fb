"""What the jitters draw, read back from their results."""

import colorsys
from itertools import permutations

import cv2
import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.augmentations.draws import assert_uniform, outcomes
from tests.pictures import levels, scene

PIXEL = np.float32([[[0.2, 0.4, 0.3]]])


def hsv(results):
    return np.array([colorsys.rgb_to_hsv(*pixel) for pixel in results.reshape(-1, 3).tolist()]).T


@pytest.mark.parametrize(
    ("strength", "low", "high"), [(0.4, 0.6, 1.4), (1.3, 0, 2.3), ((1.1, 1.2), 1.1, 1.2)]
)
def test_a_strength_is_a_range_of_factors(strength, low, high):
    for step in (A.brightness(strength=strength), A.color_jitter(brightness=strength)):
        factors = outcomes(step, PIXEL)[:, 0, 0] / PIXEL[0]
        assert_uniform(factors[:, 0], low, high)
        np.testing.assert_allclose(factors, factors[:, [0, 0, 0]], atol=1e-5)  # the others are off
    for step in (A.contrast(strength=strength), A.saturation(strength=strength)):
        assert_uniform(np.ptp(outcomes(step, PIXEL), axis=-1) / 0.2, low, high)


def test_hue_is_in_turns():
    assert_uniform(hsv(outcomes(A.hue(strength=0.2), PIXEL))[0] - hsv(PIXEL)[0], -0.2, 0.2)


def test_color_jitter_takes_every_order():
    image = scene(6, 8, dtype="float32")
    changes = [
        lambda x: ak.ops.scale_colors(x, scale=1.9),
        lambda x: ak.ops.adjust_contrast(x, factor=1.8),
        lambda x: ak.ops.adjust_saturation(x, factor=2.5),
        lambda x: ak.ops.adjust_hue(x, turns=0.3),
    ]
    expected = np.array([a(b(c(d(image)))) for a, b, c, d in permutations(changes)])
    step = A.color_jitter(brightness=(1.9, 1.9), contrast=(1.8, 1.8), saturation=(2.5, 2.5), hue=(0.3, 0.3))
    matches = np.abs(outcomes(step, image)[:, None] - expected).max((2, 3, 4)) < 1e-4
    assert matches.any(1).all() and matches.any(0).all()


def test_the_graph_of_color_jitter_is_small_and_grows_linearly():
    one, five = (len(ak.Pipeline([A.color_jitter()] * count).trace(scene()).nodes) for count in (1, 5))
    assert one < 60 and five <= 5 * one


def test_color_jitter_needs_rgb_only_for_saturation_and_hue():
    many = scene(channels=13)
    assert ak.Pipeline([A.color_jitter(brightness=0.4, contrast=0.4, hue=0)])(many).shape == many.shape
    with pytest.raises(ak.TraceError, match="only on RGB"):
        ak.Pipeline([A.color_jitter()])(many)


def test_a_strength_can_be_scheduled():
    pipeline = ak.Pipeline([A.color_jitter(brightness=ak.schedule(epochs=[0, 1], values=[0, 0.5]))], seed=0)
    assert np.array_equal(pipeline(PIXEL, index=0, epoch=0), PIXEL)
    assert not np.array_equal(pipeline(PIXEL, index=0, epoch=1), PIXEL)


def test_brightness_contrast():
    results = outcomes(A.brightness_contrast(brightness_limit=0.1, contrast_limit=(0, 0.5)), PIXEL)[:, 0, 0]
    scale = (results[:, 1] - results[:, 0]) / 0.2
    assert_uniform(scale, 1, 1.5)
    assert_uniform(results[:, 0] - 0.2 * scale, -0.1, 0.1)


def test_hsv_gains_multiply_and_hsv_shifts_add():
    for gains, limit in zip(hsv(outcomes(A.hsv_gains(), PIXEL)) / hsv(PIXEL), (0.015, 0.7, 0.4), strict=True):
        assert_uniform(gains, 1 - limit, 1 + limit)
    shifts = hsv(outcomes(A.hue_saturation_value(), PIXEL)) - hsv(PIXEL)
    for shift, limit in zip(shifts, (20 / 180, 30 / 255, 20 / 255), strict=True):
        assert_uniform(shift, -limit, limit)


def test_hsv_gains_are_near_yolo_tables():
    image, gains = scene(), (1.015, 1.5, 0.7)
    planes = cv2.cvtColor(image, cv2.COLOR_RGB2HSV) * np.float32(gains)
    planes[..., 0] %= 180
    expected = cv2.cvtColor(planes.clip(0, 255).astype(np.uint8), cv2.COLOR_HSV2RGB)
    assert np.abs(levels(ak.ops.adjust_hsv(image, scale=gains)) - expected).mean() < 1


def test_each_part_of_photometric_distort_has_the_chance_p():
    off = {"brightness": 0, "contrast": 0, "saturation": 0, "hue": 0}
    results = outcomes(A.photometric_distort(**off | {"brightness": (2, 2)}, p=0.3), PIXEL, 1000)[:, 0, 0]
    assert (results.max(1) > 0.7).mean() == pytest.approx(0.3, abs=0.05)
    assert (results.argsort() != PIXEL[0].argsort()).any(1).mean() == pytest.approx(0.3 * 5 / 6, abs=0.05)
    assert (outcomes(A.photometric_distort(p=0), PIXEL, 20) == PIXEL).all()


def test_contrast_comes_once_and_is_last_half_the_time():
    step = A.photometric_distort_hsv(
        brightness_delta=(51, 51), contrast_range=(2, 2), saturation_range=0, hue_delta=0, p=1
    )
    np.testing.assert_allclose(outcomes(step, PIXEL, 20) - np.float32([0.8, 1, 1]), 0, atol=1e-5)
    # Tripling clips green. That lowers the saturation, unless it has been halved before.
    step = A.photometric_distort_hsv(
        brightness_delta=0, contrast_range=(3, 3), saturation_range=(0.5, 0.5), hue_delta=0, p=1
    )
    reds = outcomes(step, PIXEL)[:, 0, 0, 0].round(3)
    assert np.unique(reds) == pytest.approx([0.8, 0.9]) and (reds > 0.85).mean() == pytest.approx(
        0.5, abs=0.08
    )
