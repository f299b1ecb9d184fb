"""Translated transforms beside Albumentations' own. docs/albumentations.md has what differs by design."""

from itertools import count, islice

import numpy as np
import pytest

import augkit as ak
from tests.parity.distributions import assert_alike, assert_same_chance, statistics
from tests.translation import albumentations_cases as cases
from tests.translation.albumentations_cases import IMAGE, alb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DRAWS = 80
SLOW_THERE = {"PiecewiseAffine": 20, "RandomFog": 40, "Superpixels": 40}  # fewer draws


def pairs(compose, sample):
    """Our result and theirs, for one draw after another. Some of its transforms write to the mask."""
    pipeline = ak.from_albumentations(compose, strict=True)
    for index in count():
        copies = {key: sample[key].copy() for key in ("image", "mask") if key in sample}
        yield pipeline(**sample, index=index), compose(**sample | copies)


def outputs(compose, sample, draws):
    return zip(*islice(pairs(compose, sample), draws), strict=True)


def pixels(out):
    """In levels out of 255, with the channels last. Normalized values count as shares of white."""
    image = out["image"]
    image = image if isinstance(image, np.ndarray) else image.permute(1, 2, 0).numpy()
    return image * np.float32(255 / {"uint8": 255, "uint16": 65535}.get(image.dtype.name, 1))


def summary(out, given):
    image, mask = pixels(out), np.asarray(out["mask"])
    found = statistics(image[::2, ::2]) | dict(zip(("height", "width"), image.shape, strict=False))
    if image.shape == given.shape:
        found["change"] = abs(image - given).mean()
    found |= {f"percent of class {number}": (mask == number).mean() * 100 for number in (1, 2, 5)}
    return found


def boxes(out):
    corners = np.reshape(out.get("bboxes", []), (-1, 4))
    means = corners.mean(axis=0) if len(corners) else np.zeros(4)
    return {"boxes": len(corners) * 10, **dict(zip(("left", "top", "right", "bottom"), means, strict=True))}


# What differs by design, for the reasons in docs/parity.md. A later test has the boxes of most of these.
WITHOUT_BOXES = ("MaskDropout", "Morphological", "OverlayElements", "PiecewiseAffine", "ThinPlateSpline")
WITHOUT_BOXES += ("RandomGridShuffle",)
ONLY_IN_TONE = ("Downscale",)  # its nearest pixels are others
LEVELS = {"CLAHE-0": 9, "CLAHE-1": 9, "ElasticTransform-2": 4, "Mosaic-1": 12}
LEVELS |= {"OpticalDistortion-0": 4, "SafeRotate-0": 4}
FAULTY_THERE = ("PixelDistributionAdaptation",)  # it only darkens
# Where only these arguments avoid a fault of Albumentations'.
INSTEAD = {"PlasmaBrightnessContrast": {"brightness_range": (0, 0.3), "contrast_range": (0, 0.3)}}


@pytest.mark.parametrize(
    ("name", "arguments"), [case for case in cases.CASES if case.values[0] not in FAULTY_THERE]
)
def test_each_transform(name, arguments, request):
    """Where neither library's result varies, pixels are compared. Otherwise their distributions are."""
    sample, levels = cases.sample_for(name), LEVELS.get(request.node.callspec.id, 1.5)
    transform = cases.made(name, INSTEAD.get(name, {}) | arguments)
    compose = cases.with_boxes(transform, seed=0)
    if name in WITHOUT_BOXES:
        compose, _ = alb.Compose([transform], seed=0), sample.pop("bboxes")
    results = pairs(compose, sample)
    ours, theirs = zip(*islice(results, 12), strict=True)
    assert str(ours[0]["image"].dtype) == str(theirs[0]["image"].dtype).replace("64", "32")
    is_fixed = all(np.array_equal(out["image"], outs[0]["image"]) for outs in (ours, theirs) for out in outs)
    if is_fixed and name not in ONLY_IN_TONE:
        assert pixels(ours[0]).shape == pixels(theirs[0]).shape
        assert abs(pixels(ours[0]) - pixels(theirs[0])).mean() < levels
        assert (np.asarray(ours[0]["mask"]) != np.asarray(theirs[0]["mask"])).mean() < 0.05
        np.testing.assert_allclose(ours[0].get("bboxes", []), theirs[0].get("bboxes", []), atol=1)
        return
    ours, theirs = zip(*islice(results, SLOW_THERE.get(name, DRAWS)), strict=True)
    given = pixels(sample)
    found, expected = ([summary(out, given) | boxes(out) for out in outs] for outs in (ours, theirs))
    keys = {"mean", "deviation", "detail"} if is_fixed else set.intersection(*map(set, found + expected))
    assert_alike(
        *([{key: one[key] for key in keys} for one in side] for side in (found, expected)), blur=levels
    )


@pytest.mark.parametrize("name", ["MaskDropout", "PiecewiseAffine", "ThinPlateSpline", "RandomGridShuffle"])
def test_boxes_that_are_not_albumentations_still_hold_their_objects(name):
    pipeline = ak.from_albumentations(cases.with_boxes(cases.made(name, {}), seed=0), strict=True)
    for index in range(10):
        out = pipeline(**cases.sample_for(name), index=index)
        for label in cases.LABELS:
            corners = np.reshape(out["bboxes"], (-1, 4))[np.equal(out["labels"], label)]
            rows, columns = np.nonzero(out["mask"] == label)
            assert bool(len(corners)) == bool(len(rows))
            if len(rows):
                bounds = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
                np.testing.assert_allclose([*corners.min(0)[:2], *corners.max(0)[2:]], bounds, atol=2)


@pytest.mark.parametrize(
    ("transform", "shift"),
    [
        (alb.OpticalDistortion((0.05, 0.05), p=1), (0.5, 0.5)),
        (alb.SafeRotate((25, 25), p=1), (-0.5, -0.5)),
    ],
)
def test_a_warp_is_albumentations_but_for_its_shift(transform, shift):
    (ours,), (theirs,) = outputs(alb.Compose([transform]), {"image": IMAGE}, 1)
    moved = cases.cv2.warpAffine(theirs["image"], np.c_[np.eye(2), shift], IMAGE.shape[1::-1], flags=4)
    assert abs(pixels(ours) - moved)[8:-8, 8:-8].mean() < 2


def test_an_elastic_warp_is_as_strong_away_from_the_edges():
    transform = cases.made("ElasticTransform", cases.OTHER_ARGUMENTS["ElasticTransform"][1])
    results = outputs(alb.Compose([transform], seed=0), {"image": IMAGE}, DRAWS)
    changes = (
        [{"change": abs(pixels(out) - IMAGE)[12:-12, 12:-12].mean()} for out in outs] for outs in results
    )
    assert_alike(*changes)


@pytest.mark.parametrize(("channels", "levels"), [([1], 0.1), ([1, 1, 1], 2.5)])
def test_clahe_differs_only_on_colours(channels, levels):
    compose = alb.Compose([alb.CLAHE((3, 3), (2, 4), p=1)])
    (ours,), (theirs,) = outputs(compose, {"image": IMAGE[..., channels].copy()}, 1)
    assert abs(pixels(ours) - theirs["image"]).mean() < levels


def marker(number, p=1.0):
    """Adds a column of its own level, so that the picture tells what ran, and in what order."""
    return alb.Pad((0, 0, 1, 0), fill=number, p=p)


CONTAINERS = {
    "p": lambda: [marker(1, 0.2), marker(2, 0.9), marker(3, 0)],
    "OneOf": lambda: [alb.OneOf([marker(1, 0.1), marker(2, 0.3), marker(3, 0)], p=0.7)],
    "OneOf forces containers": lambda: [
        alb.OneOf([alb.Sequential([marker(1), marker(2, 0.5)], p=0.2), alb.SomeOf([marker(3)], p=0.4)], p=1)
    ],
    "OneOrOther": lambda: [alb.OneOrOther(marker(1, 0.1), marker(2, 0.1), p=0.25)],
    "SomeOf": lambda: [alb.SomeOf([marker(1), marker(2, 0.3), marker(3)], n=2, p=0.8)],
    "SomeOf with repeats": lambda: [alb.SomeOf([marker(1), marker(2)], n=3, replace=True)],
    "RandomOrder": lambda: [alb.RandomOrder([marker(1), marker(2), marker(3, 0.5)], n=2)],
    "RandomOrder of all": lambda: [alb.RandomOrder([marker(1), marker(2)], n=2)],
    "RandomOrder with repeats": lambda: [alb.RandomOrder([marker(1), marker(2)], n=2, replace=True)],
    "nested Compose": lambda: [alb.Compose([marker(1), alb.Compose([marker(2, 0.5)], p=0.5)], p=0.6)],
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_the_chance_of_each_way_through_a_container(name):
    compose = alb.Compose(CONTAINERS[name](), p=0.9, seed=1)
    # Its seed gives every transform the same draws, so that their coins would fall together.
    compose.set_random_state(compose.random_generator, compose.py_random)
    results = outputs(compose, {"image": np.zeros((1, 1), np.uint8)}, 600)
    ours, theirs = ([tuple(out["image"].ravel()[1:]) for out in outs] for outs in results)
    assert set(ours) == set(theirs)
    for way in set(theirs):
        assert_same_chance((one == way for one in ours), (one == way for one in theirs))


def test_selective_channels():
    compose = alb.Compose([alb.SelectiveChannelTransform([alb.InvertImg(p=1)], channels=(2, 0))])
    (ours,), (theirs,) = outputs(compose, {"image": IMAGE}, 1)
    assert np.array_equal(ours["image"], theirs["image"])


@pytest.mark.parametrize("number", range(1, 26, 2))
def test_the_public_pipelines(data, number):
    path = data / "pipelines" / f"{number:02}.json"
    (compose := alb.load(path)).set_random_seed(0)
    compose.set_random_state(compose.random_generator, compose.py_random)
    sample = {"image": cases.cv2.resize(IMAGE, (288, 256))}
    sample |= {"bboxes": cases.BOXES, "labels": cases.LABELS} if "pascal_voc" in path.read_text() else {}
    pipeline = ak.from_albumentations(path, strict=True, seed=0)
    ours, theirs = (
        [statistics(pixels(run(index))[::3, ::3]) for index in range(DRAWS)]
        for run in (lambda index: pipeline(**sample, index=index), lambda _: compose(**sample))
    )
    assert_alike(ours, theirs, blur=3)
