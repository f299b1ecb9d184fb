"""The grey that detectors pad with."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A

FIELDS = {"image": ak.Image(), "shares": ak.Image(), "signed": ak.Image(range=(-1, 1))}
STEPS = [A.letterbox(size=64), A.affine_crop(size=64), A.mosaic(size=64, p=1)]


@pytest.mark.parametrize("mode", ["graph", "eager"])
@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
def test_each_image_gets_it_in_its_own_units(step, mode):
    ones = np.ones((4, 20, 3), np.float32)
    sample = {"image": np.uint8(255 * ones), "shares": ones, "signed": ones}
    out = ak.Pipeline([step], fields=FIELDS, seed=0, mode=mode).batch([sample] * 4)
    greys = [np.median(out[key]) for key in FIELDS]
    np.testing.assert_allclose(greys, [114, 114 / 255, 2 * 114 / 255 - 1], atol=1e-5)
