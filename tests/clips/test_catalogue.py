"""Every built-in augmentation on clips, against each frame augmented alone."""

from functools import cache

import numpy as np
import pytest

import augkit as ak
from augkit.fields import DEFAULT_FIELDS
from augkit.steps import REGISTRY
from tests.augmentations import matrix

FRAMES = 3
OBJECTS = ("boxes", "labels", "masks", "keypoints", "rotated_boxes", "polygons")
SHARED = ("label", "extra")
# These move the picture by what it holds, so they need annotations that serve the whole clip.
GUIDED = {
    *("at_least_one_box_crop", "box_safe_crop", "class_balanced_crop", "foreground_crop"),
    *("iou_crop", "near_box_crop", "object_crop"),
}
NOISY = {"corrupt", "gaussian_noise", "iso_noise", "salt_and_pepper", "shot_noise"}


@cache
def frames_of(name, index):
    """Pixels and masks roll from frame to frame, and the last frame has lost an object."""
    first = matrix.samples(name)[index]
    frames = []
    for number in range(FRAMES):
        frame = dict(first)
        for key in {"image", "second", "mask", "depth"} & frame.keys():
            frame[key] = np.roll(first[key], 5 * number, 1)
        if number == FRAMES - 1:
            frame |= {key: first[key][1:] for key in OBJECTS if key in first}
            frame["num_objects"] -= 1
        frames.append(frame)
    return frames


def pipeline(name, timed=()):
    fields = {**DEFAULT_FIELDS, **matrix.FIELDS}
    fields = matrix.FIELDS | {key: ak.Frames(fields[key]) for key in timed}
    step = REGISTRY[name](**matrix.parameters(name), p=1)
    return ak.Pipeline([step], fields=fields, size=matrix.SIZE, seed=0)


def rows(pipeline, samples):
    (batch,) = ak.Loader(samples, pipeline, batch_size=len(samples), collate=list, shuffle=False, threads=0)
    return batch


def frame_of(clip, number, still, name, is_image):
    """A value without frames has the axes of the still's."""
    if isinstance(clip, list):
        return clip[number]
    if np.ndim(clip) == np.ndim(still):
        return clip
    is_ahead = is_image and (np.ndim(still) == 4 or name == "channels_first")
    return clip.take(number, int(is_ahead))  # views and first channels stand ahead of the frames


@pytest.mark.parametrize("name", matrix.NAMES)
@pytest.mark.sampled(3)
def test_each_frame_is_that_frame_augmented_alone(name):
    stills = [frames_of(name, index) for index in range(2)]
    timed = [key for key in stills[0][0] if key not in SHARED]
    if name in GUIDED:
        with pytest.raises(
            ak.TraceError, match=f"step '{name}'.* would move each frame of a clip differently"
        ):
            rows(pipeline(name, timed), clips_of(stills, timed))
        timed = [key for key in timed if key in ("image", "second")]
        stills = [[own[0] | {key: frame[key] for key in timed} for frame in own] for own in stills]
    clips = rows(pipeline(name, timed), clips_of(stills, timed))
    alone = pipeline(name)
    differing = set()
    for number in range(FRAMES):
        for clip, still in zip(clips, rows(alone, [own[number] for own in stills]), strict=True):
            assert list(clip) == list(still)
            for key, expected in still.items():
                found = frame_of(clip[key], number, expected, name, key in matrix.IMAGES)
                if (name, key) == ("pad_objects", "polygons"):  # to the longest of any frame
                    found = found[:, :, : expected.shape[2]]
                assert (np.shape(found), np.asarray(found).dtype) == (
                    np.shape(expected),
                    np.asarray(expected).dtype,
                )
                if not np.array_equal(matrix.flat(found), matrix.flat(expected), equal_nan=True):
                    differing.add((number, key in matrix.IMAGES))
    if name in NOISY:  # the first frame has the noise of a still, and the others their own
        assert differing == {(number, True) for number in range(1, FRAMES)}
    else:
        assert not differing


def clips_of(stills, timed):
    return [own[0] | {key: [frame[key] for frame in own] for key in timed} for own in stills]
