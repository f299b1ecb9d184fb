"""Random chains of colour steps, filters and whole-pixel moves: fused, they equal their steps one by one."""

import random

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.pictures import scene

# None of these has a jump, so on floats the two modes differ only by their rounding errors.
STEPS = [
    A.color_jitter(),
    A.contrast(p=0.5),
    A.autocontrast(),
    A.gamma(),
    A.invert(),
    A.gaussian_blur(p=0.7),
    A.median_blur(),
    A.motion_blur(),
    A.sharpness(),
    A.gaussian_noise(),
    A.salt_and_pepper(),
    A.erasing(value="random"),
    A.grid_dropout(fill=0.3),
    lambda x: ak.ops.blend(x, ak.ops.flip(x, vertical=True), weight=0.3),
    lambda x: ak.ops.pad(x, top=3, left=5, right=1, fill=0.6),
    lambda x: ak.ops.pad(x, bottom=4, left=2, border="reflect"),
    lambda x: ak.ops.crop(x, top=2, left=3, size=[side - 4 for side in ak.ops.size(x)]),
    A.horizontal_flip(),
    A.transpose(),
]


@pytest.mark.parametrize("seed", range(40))
def test_a_fused_chain_equals_eager_mode(seed):
    steps = random.Random(seed).choices(STEPS, weights=[1] * 14 + [2] * 5, k=6)
    image = scene(channels=3 + seed % 2, dtype="float32")
    graph, eager = (ak.Pipeline(steps, seed=seed, mode=mode)(image, index=0) for mode in ("graph", "eager"))
    np.testing.assert_allclose(graph, eager, atol=1e-4)
