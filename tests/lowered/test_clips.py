"""Clips, exported, against the CPU backend."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.config.composing import recipe
from tests.lowered.comparison import assert_alike, onnx_function


def clip(count, height=30, width=44):
    rng = np.random.default_rng(count)
    return {"video": rng.integers(0, 256, (count, height, width, 3), np.uint8), "label": count}


def with_masks(sample):
    return sample | {"mask": sample["video"][..., 0] // 9}


def test_kinetics_eval_exports_to_both(tmp_path):
    pipeline, samples = recipe("kinetics_eval", "pipeline.size=24"), [clip(100), clip(1), clip(70, 50, 28)]
    assert pipeline(samples[0])["video"].shape == (10, 3, 32, 24, 24, 3)
    assert_alike(pipeline, pipeline.to_tf_function(samples[0]), samples)
    assert_alike(pipeline, onnx_function(pipeline, samples[0], tmp_path / "kinetics.onnx"), samples)


def test_frames_share_their_draws_or_have_their_own():
    steps = [
        A.frame_stride(stride=(1, 3)),
        A.reverse_time(),
        A.random_resized_crop(size=16),
        A.per_frame(steps=[A.horizontal_flip()]),
        A.gaussian_noise(p=1),
        A.channels_first(),
    ]
    pipeline = ak.Pipeline(steps, fields={"mask": ak.Frames(ak.Mask())}, seed=4)
    samples = [with_masks(clip(count)) for count in range(3, 11)]
    assert_alike(pipeline, pipeline.to_tf_function(samples[0]), samples, epoch=1)


@pytest.mark.slow
def test_views_with_frames_of_their_own():
    view = [A.sample_clip(frames=3, stride=2), A.random_resized_crop(size=12)]
    pipeline = ak.Pipeline([A.views(views={"video": {"steps": view, "count": 2}})], seed=1)
    samples = [clip(count) for count in (20, 9, 14)]
    assert_alike(pipeline, pipeline.to_tf_function(samples[0]), samples)


def test_a_bad_clip_fails_in_both(tmp_path):
    pipeline, sample = (
        ak.Pipeline([A.resize(size=(8, 8))], fields={"mask": ak.Frames(ak.Mask())}),
        with_masks(clip(4)),
    )
    for function in pipeline.to_tf_function(sample), onnx_function(pipeline, sample, tmp_path / "clip.onnx"):
        assert_alike(pipeline, function, [sample])
        with pytest.raises(Exception, match=r"frames, but field .{1,2}video"):
            function(sample | {"mask": sample["mask"][:3]})
        with pytest.raises(Exception, match="it has no frames"):
            function(sample | {"video": sample["video"][:0], "mask": sample["mask"][:0]})


def test_objects_in_each_frame_are_refused():
    pipeline = ak.Pipeline([A.center_crop(size=8)], fields={"boxes": ak.Frames(ak.Boxes())})
    with pytest.raises(ak.ConfigError, match=r"'boxes' cannot be exported .* from frame to frame"):
        pipeline.to_tf_function(clip(2) | {"boxes": [np.float32([[1, 1, 9, 9]])] * 2})
