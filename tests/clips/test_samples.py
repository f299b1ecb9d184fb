"""What can be given as a clip, and what comes back."""

import numpy as np
import pytest
from hydra.utils import instantiate
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from tests.clips.videos import moving, numbered, numbers_of

TRACKS = {"boxes": ak.Frames(ak.Boxes()), "track_ids": ak.Frames(ak.PerObject())}


def tracked():
    """Object 7 walks out to the right, and object 9 stays from the second frame on."""
    boxes = [[[2, 2, 8, 8]], [[12, 2, 18, 8], [1, 10, 5, 14]], [[24, 2, 30, 8], [1, 10, 5, 14]], []]
    return {"video": numbered(4), "boxes": boxes, "track_ids": [[7], [7, 9], [7, 9], []]}


def left_part(sample):
    return ak.ops.crop(sample, top=0, left=0, size=(24, 20))


def test_track_ids_leave_with_their_boxes():
    pipeline = ak.Pipeline([left_part, A.horizontal_flip(p=1)], fields=TRACKS)
    result = pipeline(tracked())
    assert [ids.tolist() for ids in result["track_ids"]] == [[7], [7, 9], [9], []]
    np.testing.assert_allclose(result["boxes"][1], [[2, 2, 8, 8], [15, 10, 19, 14]])
    short = {key: value[:2] for key, value in tracked().items()}
    batch = pipeline.batch([short, tracked()])
    assert batch["num_frames"].tolist() == [2, 4]
    assert batch["num_objects"].tolist() == [[1, 2, 0, 0], [1, 2, 1, 0]]
    assert batch["track_ids"][:, 2].tolist() == [[-1, -1], [9, -1]]
    np.testing.assert_allclose(batch["boxes"][1, 2], [[15, 10, 19, 14], [0, 0, 0, 0]])


@pytest.mark.parametrize("timed", [False, True])
def test_a_padded_batch_keeps_normalized_boxes_and_masks_on_their_pixels(timed):
    boxes = ak.Boxes(normalized=True)
    fields = {"boxes": ak.Frames(boxes) if timed else boxes, "masks": ak.Frames(ak.Masks())}
    box = [[0.5, 0.5, 1, 1]]
    samples = [
        {
            "video": numbered(count, *size) + 1,
            "boxes": [box] * count if timed else box,
            "masks": np.ones((count, 1, *size), np.uint8),
        }
        for count, size in [(3, (10, 40)), (2, (20, 20))]
    ]
    batch = ak.Pipeline([], fields=fields).batch(samples)
    assert batch["image_size"].tolist() == [[10, 40], [20, 20]]
    np.testing.assert_allclose(
        batch["boxes"].reshape(2, -1)[:, :4], [[0.5, 0.25, 1, 0.5], [0.25, 0.5, 0.5, 1]]
    )
    np.testing.assert_array_equal(batch["masks"][:, :, 0], batch["video"][..., 0] > 0)
    assert batch["masks"].sum((2, 3, 4)).tolist() == [[400, 400, 400], [400, 400, 0]]


def test_a_scan_and_its_labels_are_turned_together():
    rng = np.random.default_rng(0)
    scan, organs = rng.integers(-1000, 1000, (5, 40, 40), np.int16), rng.integers(0, 4, (5, 40, 40), np.uint8)
    fields = [ak.Frames(ak.Image(range=(-1000, 1000))), ak.Frames(ak.Mask())]
    found = ak.Pipeline([A.transpose(p=1), A.reverse_time(p=1)], fields=fields)((scan, organs))
    np.testing.assert_array_equal(found, [x[::-1].transpose(0, 2, 1) for x in (scan, organs)])


def test_of_a_list_of_files_only_the_first_and_the_chosen_are_opened(tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(7)]
    for number in (0, 2, 4):
        Image.fromarray(numbered(7)[number]).save(paths[number])
    pipeline = ak.Pipeline([A.sample_clip(frames=2, stride=2, position="center")])
    assert numbers_of(pipeline(video=paths)["video"]) == [2, 4]
    Image.new("RGB", (5, 5)).save(paths[4])
    with pytest.raises(ak.DataError, match=r"field 'video': in frame 4, .* must be alike"):
        pipeline(video=paths)


def test_other_arrays_give_the_same_clip():
    clip, pipeline = moving(3), ak.Pipeline([A.rotate(), A.invert(p=1)], seed=0)
    expected = pipeline({"video": clip}, index=0)["video"]
    for other in (list(clip), np.asfortranarray(clip), [Image.fromarray(frame) for frame in clip]):
        np.testing.assert_array_equal(pipeline({"video": other}, index=0)["video"], expected)


@pytest.mark.parametrize("shape", [(8, 64, 64), (90, 64, 64), (64, 64, 64), (4, 24, 32, 3)])
def test_a_stack_given_as_a_picture_points_to_frames(shape):
    with pytest.raises(ak.DataError, match=r"declare ak\.Frames\(ak\.Image\(\)\)"):
        ak.Pipeline([])({"image": np.zeros(shape, np.uint8)})
    pipeline = ak.Pipeline([], fields={"image": ak.Frames(ak.Image())})
    assert pipeline({"image": np.zeros(shape, np.uint8)})["image"].shape == shape


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"video": numbered(1)[0]}, "that of one picture"),
        ({"video": numbered(4).transpose(3, 0, 1, 2)}, "looks channels first"),
        ({"video": numbered(0)}, "no frames"),
        ({"video": numbered(5)}, "field 'boxes': it has 4 frames, but field 'video' has 5"),
        ({"track_ids": [[7], [7, 9], [7], []]}, "in frame 2, field 'track_ids' has 1 rows"),
        ({"track_ids": 3}, "a list with an item for each frame"),
    ],
)
def test_a_bad_clip_is_named(change, message):
    with pytest.raises(ak.DataError, match=f"sample 11.*{message}"):
        ak.Pipeline([], fields=TRACKS).batch([tracked(), tracked() | change], indices=[10, 11])


def test_frames_of_different_sizes_are_refused():
    with pytest.raises(ak.DataError, match="Follow per_frame with a crop or a resize"):
        ak.Pipeline([A.per_frame(steps=[A.random_scale()])], seed=0)({"video": numbered(6)}, index=0)


def test_beside_a_picture_video_is_only_a_note(tmp_path):
    for note in (3, "walk.mp4", tmp_path / "walk.mp4"):
        assert ak.Pipeline([A.horizontal_flip()])(image=numbered(1)[0], video=note)["video"] == note


def test_eager_mode_says_what_to_do():
    with pytest.raises(ak.ConfigError, match=r"'video' is a clip.*mode='graph'"):
        ak.Pipeline([], mode="eager")(video=numbered(2))


def test_frames_survive_a_config():
    pipeline = ak.Pipeline([], fields={"boxes": ak.Frames(ak.Boxes("xywh"))})
    assert instantiate(pipeline.to_config()).fields == pipeline.fields
    given = {"mask": {"_target_": "augkit.Frames", "field": "Mask"}}
    assert ak.Pipeline([], fields=given).fields == {"mask": ak.Frames(ak.Mask())}
