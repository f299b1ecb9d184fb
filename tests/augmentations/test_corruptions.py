"""ImageNet-C: each corruption against its published definition, where NumPy or Pillow can say it."""

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from augkit.augmentations.corruptions import SEVERITIES
from tests.config.composing import recipe
from tests.pictures import distance, scene

IMAGE, GRAY = scene(64, 64), np.full((96, 96, 3), 0.5, np.float32)


def corrupted(name, severity, image=IMAGE, **more):
    return ak.Pipeline([A.corrupt(corruption=name, severity=severity)], seed=0)({"image": image, **more})


@pytest.mark.parametrize("name", SEVERITIES)
def test_the_highest_severity_does_more_harm_than_the_lowest(name):
    clean, mild, severe = (abs(corrupted(name, level)["image"] * 1.0 - IMAGE).mean() for level in (0, 1, 5))
    assert clean == 0 < mild
    # The first two elastic ones move the whole picture far, and frost darkens by as much as it adds.
    assert mild < severe or name in ("elastic_transform", "frost")


@pytest.mark.parametrize(
    ("name", "deviation"),
    [
        ("gaussian_noise", 0.08),
        ("shot_noise", (0.5 / 60) ** 0.5),
        ("impulse_noise", 0.03**0.5 / 2),
        ("speckle_noise", 0.15 / 2),
    ],
)
def test_noise_has_its_deviation_in_each_value_apart(name, deviation):
    noise = corrupted(name, 1, GRAY)["image"].reshape(-1, 3) - 0.5
    assert abs(noise.mean()) < 0.003 and noise.std() == pytest.approx(deviation, rel=0.05)
    np.testing.assert_allclose(np.corrcoef(noise.T), np.eye(3), atol=0.05)


def test_contrast_and_pixelate():
    mean = IMAGE.mean((0, 1))
    assert abs(corrupted("contrast", 2)["image"] - ((IMAGE - mean) * 0.3 + mean)).max() < 0.51
    coarse = Image.fromarray(IMAGE).resize((16, 16), Image.BOX).resize((64, 64), Image.BOX)
    assert distance(corrupted("pixelate", 5)["image"], np.array(coarse)) <= 1


def test_blurs_spread_a_point_as_defined():
    point = np.zeros((61, 61, 1), np.float32)
    point[30, 30] = 1
    distances = np.hypot(*np.mgrid[-30:31, -30:31])
    disc = distances <= 3
    np.testing.assert_allclose(
        corrupted("defocus_blur", 1, point)["image"][..., 0], disc / disc.sum(), atol=1e-6
    )
    trail, weights = corrupted("motion_blur", 2, point)["image"][..., 0], np.exp(-(np.arange(31) ** 2) / 50)
    assert trail.sum() == pytest.approx(1, abs=1e-4) and not trail[:, 31:].any()
    assert (trail * distances).sum() == pytest.approx(np.average(np.arange(31), weights=weights), rel=0.05)


def test_a_mask_follows_the_elastic_transform():
    mask = np.uint8(np.indices((96, 96)).sum(0) // 24 % 2)
    out = corrupted("elastic_transform", 4, np.dstack([mask * 255] * 3), mask=mask)
    assert np.mean(out["mask"] != mask) > 0.05 and np.mean(out["mask"] != (out["image"][..., 0] > 127)) < 0.02


def test_the_recipe_takes_corruption_and_severity_as_keys():
    def deviation(severity):
        keys = "pipeline.steps.corrupt.corruption=contrast", f"pipeline.steps.corrupt.severity={severity}"
        return recipe("imagenet_c", *keys)({"image": IMAGE})["image"][..., 1].std()

    assert deviation(3) / deviation(0) == pytest.approx(0.2, abs=0.01)
