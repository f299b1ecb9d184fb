"""The policies beside torchvision's and timm's. See docs/parity.md."""

import random

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from augkit.augmentations import policies
from augkit.augmentations.policy_tables import SUB_POLICIES
from tests.augmentations.draws import outcomes
from tests.pictures import photos, scene

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision.transforms")
timm = pytest.importorskip("timm.data.auto_augment")
stats = pytest.importorskip("scipy.stats")
torch.set_num_threads(1)

FILL = (124, 116, 104)
NEAREST = {"interpolation": "nearest", "fill": FILL}
OUR_NAMES = {"color": "saturation"} | {name.replace("_", ""): name for name in policies.TIMM_SET}


def our_name(theirs):
    name = theirs.removesuffix("Increasing").removesuffix("Rel").lower()
    return OUR_NAMES.get(name, name)


@pytest.fixture(scope="module", params=["procedural", "photos"])
def images(request):
    return photos(request.getfixturevalue("data"), 2) if request.param == "photos" else [scene(90, 130)]


def ours(scale, name, image, t, sign, interpolation="nearest"):
    operation = getattr(policies.Operations(scale, interpolation, FILL, None), name)
    return ak.Pipeline([lambda image: operation(image, t, sign)])(image).astype(int)


@pytest.mark.parametrize(
    ("policy", "scale", "bins"),
    [
        ("RandAugment", policies.STANDARD, 31),
        ("TrivialAugmentWide", policies.WIDE, 31),
        ("AutoAugment", policies.STANDARD, 10),
        ("AugMix", policies.AUGMIX, 10),
    ],
)
def test_torchvisions_operations(images, policy, scale, bins):
    for image in images:
        size = [] if policy == "TrivialAugmentWide" else [image.shape[:2]]
        space = getattr(torchvision, policy)()._augmentation_space(bins, *size)
        for name, (magnitudes, signed) in space.items():
            for level, sign in [(3, 1), (29 if bins == 31 else 7, -1 if signed else 1)]:
                magnitude = sign * float(magnitudes[level]) if magnitudes.ndim else 0.0
                nearest = torchvision.InterpolationMode.NEAREST
                theirs = torchvision.autoaugment._apply_op(
                    Image.fromarray(image), name, magnitude, nearest, FILL
                )
                apart = abs(ours(scale, our_name(name), image, level / (bins - 1), sign) - theirs)
                assert (apart <= 1).mean() > 0.99, (name, level)


@pytest.mark.parametrize("name", timm._RAND_INCREASING_TRANSFORMS)
def test_timms_operations(images, name, monkeypatch):
    monkeypatch.setattr(timm, "_randomly_negate", lambda value: value)
    sign = -1 if name.startswith("Translate") else 1  # timm moves the window, and torchvision the picture
    for image in images:
        for magnitude in (3.3, 9.1):
            settings = {"img_mean": FILL, "interpolation": Image.Resampling.BICUBIC}
            theirs = timm.AugmentOp(name, 1.0, magnitude, settings)(Image.fromarray(image))
            apart = abs(ours(policies.TIMM, our_name(name), image, magnitude / 10, sign, "bicubic") - theirs)
            assert apart.mean() < 2 if our_name(name) in policies.GEOMETRIC else apart.max() <= 1


def test_the_sets_and_tables_are_theirs():
    assert sorted(map(our_name, timm._RAND_INCREASING_TRANSFORMS)) == sorted(policies.TIMM_SET)
    space = torchvision.RandAugment()._augmentation_space(31, (8, 8))
    assert sorted(map(our_name, space)) == sorted(policies.TORCHVISION_SET)
    for policy in torchvision.AutoAugmentPolicy:
        pairs = torchvision.AutoAugment(policy).policies
        table = tuple(tuple((our_name(name), p, level or 0) for name, p, level in pair) for pair in pairs)
        assert SUB_POLICIES[policy.value] == table


def timms():
    settings = {"img_mean": FILL, "interpolation": Image.Resampling.NEAREST}
    return timm.rand_augment_transform("rand-m9-mstd0.5-inc1", settings)


def augmix():
    return torchvision.AugMix(interpolation=torchvision.InterpolationMode.NEAREST, fill=list(FILL))


DRAWS = {
    "rand_augment": (A.rand_augment(**NEAREST), lambda: torchvision.RandAugment(fill=FILL)),
    "timm": (A.rand_augment(variant="timm", **NEAREST), timms),
    "trivial_augment": (A.trivial_augment(**NEAREST), lambda: torchvision.TrivialAugmentWide(fill=FILL)),
    "auto_augment": (A.auto_augment(**NEAREST), lambda: torchvision.AutoAugment(fill=FILL)),
    "augmix": (A.augmix(**NEAREST), augmix),
}


@pytest.mark.parametrize("name", DRAWS)
def test_results_are_distributed_alike(name):
    """Where they truncate and we round, a measure is off by up to a level, which added noise hides."""
    step, make = DRAWS[name]
    image, transform = scene(40, 48), make()
    torch.manual_seed(0)
    random.seed(0)
    np.random.seed(0)
    theirs = np.stack([transform(Image.fromarray(image)) for _ in range(2000)]).astype(float)
    theirs += 0.5 * (name == "augmix")  # its blend is always truncated
    mine = outcomes(step, image, 2000).astype(float)
    measures = {
        "change": lambda results: abs(results - image).mean(axis=(1, 2, 3)),
        "brightness": lambda results: results.mean(axis=(1, 2, 3)),
        "contrast": lambda results: results.std(axis=(1, 2, 3)),
    }
    rng = np.random.default_rng(0)
    for key, measure in measures.items():
        first, second = (measure(results) + rng.normal(0, 3, 2000) for results in (mine, theirs))
        assert stats.ks_2samp(first, second).statistic < 0.07, key
