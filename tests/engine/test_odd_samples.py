"""In a random nested sample, every array follows the picture, or the sample is refused."""

import random
from collections import namedtuple

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A

HEIGHT, WIDTH, KEPT = 12, 20, 10
STEPS = [lambda s: ak.ops.crop(s, top=0, left=0, size=(HEIGHT, KEPT)), A.horizontal_flip(p=1)]
PIXELS = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
PLANES = np.ones((2, HEIGHT, WIDTH), np.uint8)
PLANES[:, 0, 0] = 0
ODD_NAMES = ["", " ", "a/b", "a", "b", "/", 0, 1, 7, "0", "größe", "{}", "objects", "target", "Image", "id"]


def moved(pixels):
    return pixels[:, KEPT - 1 :: -1]


# What a value truly is: its field, the names that it often has, and itself before and after the steps.
# Of two objects, the second leaves.
TRUTHS = [
    (ak.Image(), ["image"], PIXELS, moved(PIXELS)),
    (ak.Mask(), ["mask", "label", "labels"], PIXELS[..., 0], moved(PIXELS[..., 0])),
    (ak.Masks(), ["masks", "labels"], PLANES, PLANES[:1, :, KEPT - 1 :: -1]),
    (ak.Keypoints(), ["keypoints"], [[[2.0, 3]], [[15, 3]]], [[[8, 3]]]),
    (ak.PerObject(), ["labels", "iscrowd"], np.array([4, 5]), [4]),
    (ak.PerObject(), ["labels"], ["cat", "dog"], ["cat"]),
    (ak.Value(), ["label", "name"], 3, 3),
    (ak.Value(), ["name"], "text", "text"),
]
BOXES = (ak.Boxes(), ["boxes"], [[1.0, 2, 5, 8], [14, 2, 18, 8]], [[5, 2, 9, 8]])


def nested(truths, rng, depth=0):
    """A sample of these values, what it should become, and fields that declare most of it."""
    entries = []
    while truths:
        count = rng.randint(1, len(truths)) if depth < 3 and rng.random() < 0.4 else 0
        if count:
            entries.append((rng.choice(ODD_NAMES), *nested(truths[:count], rng, depth + 1)))
        else:
            field, names, before, after = truths[0]
            name = rng.choice(names if rng.random() < 0.6 else ODD_NAMES)
            entries.append((name, before, after, field if rng.random() < 0.8 else None))
        truths = truths[count or 1 :]
    if rng.random() < 0.1:
        entries.append(("empty", {}, {}, None))
    names, *columns = zip(*entries, strict=True)
    names = [name if name not in names[:n] else f"{name}{n}" for n, name in enumerate(names)]
    kind = rng.choice([dict, dict, dict, tuple, list, namedtuple])
    if kind is dict:
        return [dict(zip(names, column, strict=True)) for column in columns]
    make = namedtuple("Part", map(str, names), rename=True)._make if kind is namedtuple else kind
    return make(columns[0]), make(columns[1]), list(columns[2])


def agree(result, expected):
    if isinstance(expected, dict):
        return list(result) == list(expected) and all(agree(result[key], expected[key]) for key in expected)
    if isinstance(result, list | tuple):
        is_alike = type(result) is type(expected) and len(result) == len(expected)
        return is_alike and all(map(agree, result, expected))
    return np.array_equal(result, expected)


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_every_array_follows_the_picture_or_is_refused(mode, count=150):
    followed = 0
    for seed in range(count):
        rng = random.Random(seed)
        truths = [TRUTHS[0], BOXES, *rng.choices(TRUTHS, k=rng.randint(0, 3))]
        sample, expected, fields = nested(rng.sample(truths, len(truths)), rng)
        try:
            result = ak.Pipeline(STEPS, fields=fields, mode=mode)(sample)
        except (ak.DataError, ak.ConfigError):
            continue
        assert agree(result, expected), f"seed {seed}"
        followed += 1
    assert count / 3 < followed < count
