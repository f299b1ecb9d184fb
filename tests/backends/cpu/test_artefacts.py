"""JPEG's artefacts without a file, against a real round trip."""

import io

import numpy as np
import pytest
from PIL import Image

import augkit as ak


def assert_as_pillow(image, quality):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=quality)
    np.testing.assert_array_equal(ak.ops.jpeg(image, quality=quality), np.asarray(Image.open(file)))


@pytest.mark.parametrize("channels", [(), (3,)])
def test_every_remainder_of_a_group_is_as_pillow_has_it(channels):
    noise = np.random.default_rng(0).integers(0, 256, (34, 34, *channels), dtype=np.uint8)
    for height in range(1, 35):
        for width in (height, 35 - height, 16):
            assert_as_pillow(noise[:height, :width], 80)


def test_every_quality_is_as_pillow_has_it():
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 256, (48, 64, 3), dtype=np.uint8)
    extremes = rng.choice(np.uint8([0, 255]), (48, 64, 3))
    patches = extremes[:16, :16].repeat(3, 0).repeat(4, 1)
    black_and_white = extremes[..., :1].repeat(3, 2)
    image = np.vstack([noise, noise // 16 + 100, extremes, patches, black_and_white])
    for quality in range(1, 101):
        assert_as_pillow(image, quality)
