"""Every registered augmentation and every recipe, against the CPU backend."""

from pathlib import Path

import numpy as np
import pytest
from hydra import compose, initialize
from hydra.utils import instantiate

import augkit as ak
from augkit.steps import REGISTRY
from tests.backends.cuda.agreement import RARE, assert_same_batch

RECIPES = sorted(path.stem for path in (Path(__file__).parents[3] / "configs" / "pipeline").glob("*.yaml"))
BUILT_IN = sorted(name for name, step in REGISTRY.items() if step.__module__.startswith("augkit."))
STEPS = ["rotate", "horizontal_flip", "invert"]
ARGUMENTS = {
    **{name: {"steps": STEPS} for name in ("one_of", "random_order", "sequence", "some_of")},
    "views": {"views": {"image": {"steps": ["random_resized_crop"], "count": 2}}},
    "random_shortest_size": {"min_size": [30, 50], "max_size": 60},
}
EVERY = ("boxes", "masks", "keypoints", "mask")
# What an augmentation or a recipe is given, where that is not everything.
ANNOTATIONS = {
    "mixup": (),
    "cutmix": (),
    "mixup_or_cutmix": (),
    "masks_from_polygons": ("boxes", "polygons"),
    "copy_paste": ("boxes", "masks"),
    "lsj_copy_paste": ("boxes", "masks"),
    "views": (),
    "deit": (),
    "imagenet_v2": (),
}


def samples_for(name):
    """Of several sizes, with texture, so that a filter that is off shows."""
    annotations, rng, samples = ANNOTATIONS.get(name, EVERY), np.random.default_rng(0), []
    for index, size in enumerate([(48, 64), (61, 43), (40, 40), (52, 70)]):
        sample = dict(ak.sources.shapes(4, size=size, annotations=annotations, num_keypoints=17)[index])
        sample["image"] = (sample["image"] * 0.8 + rng.integers(0, 50, (*size, 3))).astype(np.uint8)
        samples.append(sample)
    return samples


@pytest.mark.parametrize("name", BUILT_IN)
def test_augmentation(cupy, name):
    samples = samples_for(name)
    expected, result = (
        ak.Pipeline([REGISTRY[name](**ARGUMENTS.get(name, {}))], size=32, seed=0, device=device).batch(
            samples, indices=range(4)
        )
        for device in ("cpu", "cuda")
    )
    assert_same_batch(result, expected, outliers=RARE if name == "shot_noise" else 0)


@pytest.mark.parametrize("name", RECIPES)
def test_recipe(cupy, name):
    def batch(device):
        with initialize(version_base=None):
            config = compose(overrides=[f"+pipeline={name}", f"pipeline.device={device}"]).pipeline
        config.size = config.size and 40
        if name == "dino":
            config.steps.views.views.local.count = 1
        return instantiate(config).batch(samples_for(name), indices=range(4))

    assert_same_batch(batch("cuda"), batch("cpu"), inexact=("global_1", "global_2", "local"))
