"""Samples with every kind of field, and a pipeline for each built-in augmentation, with no code for any."""

from functools import cache

import numpy as np

import augkit as ak
from augkit import augmentations as A
from augkit.steps import REGISTRY
from tests.pictures import as_dtype, levels

FOR_CLIPS = {
    "frame_stride",
    "reverse_time",
    "sample_clip",
    "tube_mask",
}  # they refuse stills: see tests/clips
NAMES = sorted({name for name, one in REGISTRY.items() if one.__module__.startswith("augkit.")} - FOR_CLIPS)
SIZE = (48, 48)
SIDES = [(40, 56), (60, 44), (52, 66), (45, 45)]
FIELDS = {
    "second": ak.Image(),
    "mask": ak.Mask(fill=255),
    "keypoints": ak.Keypoints(flip_pairs=[(left, left + 1) for left in range(1, 17, 2)]),
    "landmarks": ak.Keypoints(),
    "extra": ak.Value(),
}
# The keys that a step may refuse.
OPTIONAL = ("mask", "polygons", "depth", "rotated_boxes", "landmarks", "second")
# Values for parameters, by name, whose defaults are missing or do not suit such small samples.
INNER = [A.horizontal_flip(p=1), A.invert()]
PARAMETERS = {
    "steps": INNER,
    "views": {"image": {"steps": [A.random_crop(), A.invert(p=0.5)], "count": 2}},
    "source": "image",
    "drop_annotations": True,
    "num_classes": 10,
    "max_objects": 8,
}
# Their steps may not move a picture that has annotations.
OWN_PARAMETERS = {"on_channels": {"steps": [A.invert()]}, "on_patches": {"steps": [A.invert(p=0.5)]}}
OWN_PARAMETERS["paired_crop"] = {"size": 36}  # it never pads
IMAGES = ("image", "second", "strong")


def parameters(name):
    defaults = REGISTRY[name].defaults
    return {key: value for key, value in PARAMETERS.items() if key in defaults} | OWN_PARAMETERS.get(name, {})


def pipeline(name, *, p=1, **arguments):
    return ak.Pipeline(
        [REGISTRY[name](**parameters(name), p=p)], fields=FIELDS, size=SIZE, seed=0, **arguments
    )


@cache
def full_sample(index, dtype="uint8"):
    """Every kind of field. The last object is a speck, whose box does not fit its mask."""
    annotations = ["boxes", "masks", "keypoints", "mask", "polygons", "rotated_boxes"]
    source = ak.sources.shapes(size=SIDES[index], annotations=annotations, max_objects=3, num_keypoints=17)
    sample = dict(source[index])
    height, width = SIDES[index]
    speck = np.zeros((1, height, width), np.uint8)
    speck[0, 19:22, 19:22] = 1
    rows = {
        "boxes": [[20, 20, 21.5, 21.5]],
        "labels": [9],
        "masks": speck,
        "keypoints": np.tile([20.5, 20.5, 2], (1, 17, 1)),
        "rotated_boxes": [[20.75, 20.75, 1.5, 1.5, 0]],
    }
    sample |= {key: np.concatenate([sample[key], row]).astype(sample[key].dtype) for key, row in rows.items()}
    sample["polygons"] = [*sample["polygons"], [np.float32([[20, 20], [21, 20], [21, 21], [20, 21]])]]
    image = sample["image"] // 4 * 3 + 20  # neither black nor white, so that stretching it shows
    return sample | {
        "image": as_dtype(image, dtype),
        "second": as_dtype(image[..., ::-1], dtype),
        "depth": np.float32(np.add.outer(np.arange(height), np.arange(width)) / 100),
        "landmarks": np.float32([[10.5, 12.5], [30, 25]]),
        "num_objects": len(sample["boxes"]),
        "extra": np.arange(3) + index,
    }


@cache
def refusals(name):
    """The error for each optional key that the augmentation refuses."""
    full, found = full_sample(0, "uint8"), {}
    while True:
        try:
            pipeline(name).trace({key: value for key, value in full.items() if key not in found})
        except ak.AugkitError as error:
            named = [key for key in OPTIONAL if repr(key) in str(error) and key not in found]
            if not named:
                raise
            found[named[0]] = error
        else:
            return found


def samples(name, dtype="uint8", count=None):
    """Samples of different sizes, with every field that the augmentation supports. They are read-only."""
    made = [full_sample(index, dtype) for index in range(count or len(SIDES))]
    for value in (value for sample in made for value in sample.values() if isinstance(value, np.ndarray)):
        value.flags.writeable = False
    return [{key: value for key, value in sample.items() if key not in refusals(name)} for sample in made]


def without_objects(sample):
    keys = [
        key for key in ("boxes", "labels", "masks", "keypoints", "rotated_boxes", "polygons") if key in sample
    ]
    return sample | {key: sample[key][:0] for key in keys} | {"num_objects": 0}


def run(pipeline, samples):
    return pipeline.batch(samples, indices=range(len(samples)))


def flat(value):
    """Ragged nests, such as polygons, as one array of all their numbers."""
    if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        return np.concatenate([np.zeros(0), *(np.ravel(flat(item)) for item in value)])
    return np.asarray(value)


def differences(first, second):
    """For each key, how far the values are apart by element; for images, in levels out of 255."""
    assert list(first) == list(second)
    found = {}
    for key in first:
        one, other = flat(first[key]), flat(second[key])
        assert (one.dtype, one.shape) == (other.dtype, other.shape), key
        scale = levels if key in IMAGES else np.float64
        one, other = scale(one), scale(other)
        found[key] = np.where(np.isnan(one) & np.isnan(other), 0, abs(one - other))  # NaN pads polygons
    return found
