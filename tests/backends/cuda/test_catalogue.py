"""Every registered augmentation and every recipe, against the CPU backend."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hydra import compose, initialize
from hydra.utils import instantiate

import augkit as ak
from tests.augmentations import matrix
from tests.backends.cuda.agreement import RARE, assert_same_batch

RECIPES = sorted(path.stem for path in (Path(__file__).parents[3] / "configs/pipeline").glob("*.yaml"))
FOR_CLIPS = ("kinetics", "kinetics_eval", "videomae")
EXACT = ("masks", "flow", "video_tube_mask")
EVERY = ("boxes", "masks", "keypoints", "mask")
# What a recipe is given, where that is not everything.
ANNOTATIONS = {
    **dict.fromkeys(("deit", "imagenet_v2", "dinov2", "fixmatch", "fixmatch_shared"), ()),
    "lsj_copy_paste": ("boxes", "masks"),
}


def samples_for(name):
    """Of several sizes, with texture, so that a filter that is off shows."""
    annotations, rng, samples = ANNOTATIONS.get(name, EVERY), np.random.default_rng(0), []
    for index, size in enumerate([(48, 64), (61, 43), (40, 40), (52, 70)]):
        sample = dict(ak.sources.shapes(4, size=size, annotations=annotations, num_keypoints=17)[index])
        sample["image"] = (sample["image"] * 0.8 + rng.integers(0, 50, (*size, 3))).astype(np.uint8)
        samples.append(
            as_clip(sample) if name in FOR_CLIPS else as_pair(sample) if name == "raft" else sample
        )
    return samples


def as_clip(sample):
    return {"video": np.stack([np.roll(sample["image"], shift, 1) for shift in range(5)]), "label": 1}


def as_pair(sample):
    """The flow has holes."""
    flow = sample["image"][..., :2] / np.float32(50)
    flow[::5, ::7] = np.nan
    return {"image": sample["image"], "image2": np.roll(sample["image"], 2, 1), "flow": flow}


def textured(sample):
    noise = np.random.default_rng(0).integers(0, 40, sample["image"].shape, np.uint8)
    return sample | {"image": sample["image"] + noise}


@pytest.mark.parametrize("name", matrix.NAMES)
@pytest.mark.sampled(4)
def test_augmentation(cupy, name):
    samples = list(map(textured, matrix.samples(name)))
    expected, result = (
        matrix.run(matrix.pipeline(name, device=device), samples) for device in ("cpu", "cuda")
    )
    assert_same_batch(result, expected, matrix.IMAGES, outliers=RARE if name == "shot_noise" else 0)


@pytest.mark.parametrize("name", RECIPES)
@pytest.mark.sampled(2)
def test_a_recipe_agrees_and_never_waits_for_the_device(cupy, name):
    def batch(device):
        with initialize(version_base=None):
            config = compose(overrides=[f"+pipeline={name}", f"pipeline.device={device}"]).pipeline
        config.size = config.size and (48 if name == "videomae" else 40)
        if name in ("dino", "dinov2"):
            config.steps.views.views.local.count = 1
        if name in ("kinetics", "kinetics_eval"):
            config.steps.clip.frames = 2
        return instantiate(config).batch(samples_for(name), indices=range(4))

    counts = getattr(cupy, "counts", Counter())  # a real GPU counts nothing
    counts.clear()
    result = batch("cuda")
    assert (counts["waits"], counts["downloads"]) == (0, 0)
    expected = batch("cpu")
    images = [key for key, x in expected.items() if getattr(x, "ndim", 0) >= 4 and key not in EXACT]
    assert_same_batch(result, expected, inexact=images)
