"""Flow, depth, normals and intrinsics in saved files, clips, loaders, exports, previews and checks."""

import pickle
import re

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import augkit as ak
from augkit import augmentations as A
from augkit.backends.memory import to_host
from augkit.drawing import GAP, draw
from augkit.inspection.checks.annotations import flaws
from tests.scene.samples import scene

STEPS = [A.resize(size=(33, 71)), A.horizontal_flip(), A.rotate(degrees=30), A.random_crop(size=32)]
KINDS = {"flow": ak.Flow(), "depth": ak.Depth(), "normals": ak.Normals(), "intrinsics": ak.Intrinsics()}
CLIP_FIELDS = {key: ak.Frames(field) for key, field in {"image": ak.Image(), **KINDS}.items()}


def clip(length=4):
    frames = [scene(seed) for seed in range(length)]
    return {key: np.stack([frame[key] for frame in frames]) for key in frames[0]}


def assert_same(ours, theirs):
    assert list(ours) == list(theirs)
    for key, value in theirs.items():
        assert_array_equal(ours[key], value)


@pytest.mark.parametrize("is_clip", [False, True])
def test_saving(tmp_path, is_clip):
    fields = (
        CLIP_FIELDS if is_clip else {"depth": {"_target_": "augkit.Depth", "invalid": np.nan}, "flow": "Flow"}
    )
    pipeline, sample = ak.Pipeline(STEPS, fields=fields, seed=0), clip() if is_clip else scene()
    pipeline.save(tmp_path / "saved", example=sample)
    for copy in (ak.load(tmp_path / "saved"), pickle.loads(pickle.dumps(pipeline))):
        assert_same(copy(sample, index=3), pipeline(sample, index=3))


def test_each_frame_is_augmented_as_it_would_be_alone(device):
    result = ak.Pipeline(STEPS, fields=CLIP_FIELDS, seed=0, device=device)(clip(), index=2)
    for number in range(4):
        alone = ak.Pipeline(STEPS, seed=0)(scene(number), index=2)
        for key in KINDS:
            assert_allclose(to_host(result[key])[number], alone[key], atol=1e-4)


def test_flow_needs_frames_that_follow_each_other_and_move_together():
    shaky = A.per_frame(steps=[A.random_crop(size=20)])
    for step in (A.reverse_time(p=1), A.frame_stride(), A.sample_clip(frames=2, stride=2), shaky):
        with pytest.raises(ak.AugkitError, match=r"(?i)flow"):
            ak.Pipeline([step], fields=CLIP_FIELDS)(clip())
    flicker = ak.Pipeline([A.per_frame(steps=[A.brightness()])], fields=CLIP_FIELDS)
    assert_array_equal(flicker(clip())["flow"], clip()["flow"])


@pytest.mark.parametrize("cache", ["memory", "disk"])
@pytest.mark.parametrize("is_clip", [False, True])
def test_caches(tmp_path, cache, is_clip):
    sample = clip(2) if is_clip else scene()
    files = [tmp_path / f"{number}.flo" for number in range(2)]
    for number, file in enumerate(files):
        cv2.writeOpticalFlow(str(file), scene(number)["flow"])
    pipeline = ak.Pipeline(STEPS, fields=CLIP_FIELDS if is_clip else None, seed=0)
    options = {"cache": cache} | ({"cache_dir": tmp_path / "cache"} if cache == "disk" else {})
    source = [sample | {"flow": files if is_clip else files[0]}] * 2
    cached = ak.Loader(source, pipeline, batch_size=2, threads=0, **options)
    plain = ak.Loader([sample] * 2, pipeline, batch_size=2, threads=0)
    for _ in range(2):
        assert_same(*list(cached), *list(plain))


@pytest.mark.parametrize("is_clip", [False, True])
def test_tensorflow_and_torch(is_clip):
    def loader():
        pipeline = ak.Pipeline(STEPS, fields=CLIP_FIELDS if is_clip else None, seed=0)
        return ak.Loader([clip() if is_clip else scene()] * 2, pipeline, batch_size=2, threads=0)

    (expected,), (from_tf,), (from_torch,) = loader(), loader().to_tf(), loader().to_torch()
    for key in KINDS:
        assert_array_equal(from_tf[key], expected[key])
        assert_array_equal(from_torch[key], expected[key])


def test_plain_tensorflow_ops():
    pipeline = ak.Pipeline(STEPS, seed=0)
    ours, expected = pipeline.to_tf_function(scene())(scene(), index=1), pipeline(scene(), index=1)
    for key in KINDS:
        assert_allclose(ours[key], expected[key], atol=1e-3)


def test_flow_and_depth_are_coloured_beside_the_image():
    image, flow, depth = np.zeros((128, 4, 3), np.uint8), np.zeros((128, 4, 2)), np.ones((128, 4))
    flow[:], depth[:] = [(2, 0), (-2, 0), (0, 0), (np.nan, np.nan)], (1, 1, 9, 0)
    row = np.asarray(draw({"image": image, "flow": flow, "depth": depth}))[0]
    assert row[4 + GAP : 8 + GAP].tolist() == [[255, 0, 0], [0, 255, 255], [255, 255, 255], [0, 0, 0]]
    near, _, far, hole = row[-4:]
    assert near[0] > near[2] and far[0] < far[2] and not hole.any()


@pytest.mark.parametrize("is_clip", [False, True])
def test_a_preview_shows_the_flow(tmp_path, is_clip):
    sample, fields = (clip(2), CLIP_FIELDS) if is_clip else (scene(), None)
    pipeline, pages = ak.Pipeline(STEPS, fields=fields, seed=0), []
    for sign in (1, -1):
        ak.preview([sample | {"flow": sign * sample["flow"]}], pipeline, draws=1).save(tmp_path / "a.html")
        pages.append(set(re.findall('data:image/[^"]+', (tmp_path / "a.html").read_text("utf-8"))))
    assert len(pages[0] - pages[1]) >= 3


def test_check_takes_holes_as_meant():
    sample = scene()
    types = {key: node.type for key, node in ak.Pipeline([]).trace(sample).inputs.items()}
    assert not list(flaws(sample, types, None))
    (flaw,) = flaws(sample | {"flow": sample["flow"] * np.nan}, types, None)
    assert "all holes" in str(flaw)
