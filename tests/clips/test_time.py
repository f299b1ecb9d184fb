"""The steps for time, and what has draws of its own in each frame."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit.graph.primitive import PRIMITIVES
from augkit.graph.timelines import MOVES, SEEDS
from tests.clips.videos import moving, numbered, numbers_of


def chosen(steps, count, index=0):
    return numbers_of(ak.Pipeline(steps, seed=0)({"video": numbered(count)}, index=index)["video"])


def test_the_ops_that_the_split_names_exist():
    assert {*MOVES, *SEEDS} <= set(PRIMITIVES)


def test_a_random_clip_starts_anywhere_that_it_fits():
    batch = ak.Pipeline([A.sample_clip(frames=3, stride=2)], seed=0).batch([{"video": numbered(8)}] * 64)
    assert set(map(tuple, numbers_of(batch["video"]))) == {(n, n + 2, n + 4) for n in range(4)}


@pytest.mark.parametrize(
    ("steps", "count", "expected"),
    [
        ([A.sample_clip(frames=3, stride=2, position="center")], 11, [3, 5, 7]),
        ([A.sample_clip(frames=4, stride=3)], 5, [0, 3, 4, 4]),
        ([A.sample_clip(frames=2, stride=1, position="spread", clips=3)], 10, [[0, 1], [4, 5], [8, 9]]),
        ([A.sample_clip(frames=2, stride=3, position="center", fps=10)], 6, [1, 4]),
        ([A.frame_stride(stride=3)], 7, [0, 3, 6]),
        ([A.reverse_time(p=1), A.horizontal_flip(p=1), A.frame_stride()], 6, [5, 3, 1]),
        ([A.frame_stride(), A.reverse_time(p=1)], 6, [4, 2, 0]),
        ([lambda x: ak.ops.take_frames(x, numbers=[0, ak.ops.frame_count(x) - 1, 0])], 9, [0, 8, 0]),
    ],
)
def test_the_frames_that_steps_choose(steps, count, expected):
    assert chosen(steps, count) == expected


def test_annotations_take_the_branch_that_their_frames_take():
    fields = {"mask": ak.Frames(ak.Mask()), "action": ak.Frames(ak.Label()), "name": ak.Frames(ak.Value())}
    sample = {
        "video": numbered(6),
        "mask": numbered(6)[..., 0],
        "action": np.arange(6),
        "name": list("012345"),
    }
    step = A.one_of(steps=[A.reverse_time(p=1), A.frame_stride(), A.invert(p=0)])
    batch = ak.Pipeline([step], fields=fields, seed=0).batch([sample] * 16)
    found = set()
    for row, count in enumerate(batch["num_frames"]):
        numbers = numbers_of(batch["video"][row, :count])
        assert batch["mask"][row, :count, 0, 0].tolist() == batch["action"][row, :count].tolist() == numbers
        assert batch["name"][row].tolist() == [*map(str, numbers), *[""] * (6 - count)]
        assert not batch["video"][row, count:].any()
        found.add(tuple(numbers))
    assert found == {(5, 4, 3, 2, 1, 0), (0, 2, 4), (0, 1, 2, 3, 4, 5)}


def test_views_choose_their_own_frames():
    clip = [A.sample_clip(frames=2, stride=1), A.center_crop(size=8)]
    views = {"pair": {"steps": clip, "count": 2}, "slow": [A.frame_stride(stride=20)]}
    batch = ak.Pipeline([A.views(views=views), A.channels_first()], seed=0).batch(
        [{"video": numbered(60)}] * 4
    )
    assert batch["pair"].shape == (4, 2, 3, 2, 8, 8)
    numbers = batch["pair"][:, :, 0, :, 0, 0]
    assert (numbers[..., 1] == numbers[..., 0] + 1).all() and (numbers[:, 0] != numbers[:, 1]).any()
    assert batch["slow"][:, 0, :, 0, 0].tolist() == [[0, 20, 40]] * 4


@pytest.mark.parametrize(
    "step",
    [
        A.gaussian_noise(),
        A.multiplicative_noise(elementwise=True),
        A.additive_noise(spatial_mode="per_pixel"),
        A.erasing(value="random", p=1),
        A.per_frame(steps=[A.brightness()]),
    ],
    ids=repr,
)
def test_what_is_fresh_in_each_frame(step):
    clip, pipeline = np.full((4, 24, 32, 3), 0.5, np.float32), ak.Pipeline([step], seed=0)
    result = pipeline({"video": clip}, index=3)["video"]
    assert len({frame.tobytes() for frame in result}) == 4
    np.testing.assert_array_equal(result[0], pipeline(clip[0], index=3))


def test_a_shaky_camera_takes_a_mask_for_the_whole_clip_along():
    picture = moving(1)[0]
    sample = {"video": np.stack([picture] * 5), "mask": picture[..., 0], "label": 2}
    steps = [A.per_frame(steps=[A.random_crop(size=16)]), A.horizontal_flip()]
    result = ak.Pipeline(steps, seed=0)(sample, index=0)
    assert len({frame.tobytes() for frame in result["video"]}) == 5 and result["label"] == 2
    np.testing.assert_array_equal(result["mask"], result["video"][..., 0])


def test_inside_per_frame_a_crop_follows_each_frames_mask():
    masks = np.zeros((3, 24, 32), np.uint8)
    masks[range(3), [2, 12, 21], [29, 3, 16]] = 1
    step = A.per_frame(steps=[A.foreground_crop(size=4)])
    pipeline = ak.Pipeline([step], fields={"mask": ak.Frames(ak.Mask())}, seed=0)
    assert pipeline({"video": numbered(3), "mask": masks})["mask"].sum((1, 2)).tolist() == [1, 1, 1]


def test_a_tube_mask_hides_the_same_patches_at_every_time():
    pipeline = ak.Pipeline([A.tube_mask(patch_size=8, ratio=0.7)], seed=0)
    masks = pipeline.batch([{"video": numbered(7)}] * 3)["video_tube_mask"]
    assert masks.shape == (3, 3, 3, 4) and (masks.sum((2, 3)) == 8).all()
    assert (masks == masks[:, :1]).all() and len({mask.tobytes() for mask in masks}) == 3


def test_clips_of_different_lengths_mix_from_start_to_end():
    samples = [
        {"video": numbered(count).astype(np.float32) / 8, "label": n} for n, count in enumerate((2, 4))
    ]
    batch = ak.Pipeline([A.mixup(num_classes=2)], seed=0).batch(samples, indices=[0, 1])
    own, video = batch["label"][0, 0], batch["video"][..., 0, 0, 0] * 8
    assert 0.01 < own < 0.99
    np.testing.assert_allclose(video[0, :2], own * np.arange(2) + (1 - own) * np.array([0, 2]), atol=1e-5)
    np.testing.assert_allclose(video[1], own * np.arange(4) + (1 - own) * np.array([0, 0, 1, 1]), atol=1e-5)


def only_the_video_backwards(sample):
    return sample | {"video": A.reverse_time(p=1)(sample["video"])}


def blended_with_its_reverse(sample):
    return {"video": ak.ops.blend(sample["video"], A.reverse_time(p=1)(sample["video"]), weight=0.5)}


def flipped_if_bright(sample):
    return ak.ops.flip(sample, horizontal=True) if sample["video"].mean() > 2 else sample


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([only_the_video_backwards], "'mask' no longer has the frames that the video has"),
        ([blended_with_its_reverse], "step 'blended_with_its_reverse'.* show different frames"),
        ([flipped_if_bright], "step 'flipped_if_bright'.* each frame of a clip differently"),
        ([A.cutmix(), A.reverse_time()], "step 'reverse_time'.* before the step that mixes"),
        ([A.sample_clip(clips=2), A.reverse_time()], "step 'reverse_time'.* several clips"),
        ([A.per_frame(steps=[A.sample_clip()])], r"step 'per_frame' \(sample_clip\).* inside per_frame"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(steps, message):
    pipeline = ak.Pipeline(steps, fields={"mask": ak.Frames(ak.Mask())})
    with pytest.raises(ak.TraceError, match=message):
        pipeline.batch([{"video": numbered(6), "mask": numbered(6)[..., 0]}] * 2)


@pytest.mark.parametrize(
    "step", [A.sample_clip(), A.frame_stride(), A.reverse_time(), A.tube_mask()], ids=repr
)
def test_a_step_for_time_refuses_a_still(step):
    with pytest.raises(ak.TraceError, match=r"needs a clip.*ak\.Frames"):
        ak.Pipeline([step])({"image": numbered(1)[0]})


def test_flow_turns_in_each_frame_and_refuses_a_change_of_time():
    sample = {"video": numbered(3), "flow": np.float32(numbered(3)[..., :2])}
    fields = {"flow": ak.Frames(ak.fields.Flow())}
    flow = ak.Pipeline([A.horizontal_flip(p=1)], fields=fields)(sample)["flow"]
    assert flow[:, 0, 0].tolist() == [[0, 0], [-1, 1], [-2, 2]]
    with pytest.raises(ak.TraceError, match="the flow in 'flow' leads from each frame to the video's next"):
        ak.Pipeline([A.reverse_time()], fields=fields)(sample)
    with pytest.raises(ak.TraceError, match="each frame differently, which Flow cannot follow"):
        ak.Pipeline([A.per_frame(steps=[A.horizontal_flip()])], fields=fields)(sample)
