"""Clips through the recipes, the loader and its adapters, saved files, the GPU, previews and checks."""

import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import Image, ImageSequence

import augkit as ak
from augkit import augmentations as A
from augkit.backends.memory import to_host
from augkit.cli import main
from tests.backends.cuda.conftest import cupy  # noqa: F401
from tests.clips.videos import bars_of, moving, numbered, write
from tests.config.composing import recipe

FIELDS = {"video": ak.Frames(), "boxes": ak.Frames(ak.Boxes()), "mask": ak.Frames(ak.Mask(fill=255))}
STEPS = [
    A.reverse_time(),
    A.random_resized_crop(size=24, scale=(0.8, 1)),
    A.per_frame(steps=[A.brightness()]),
]


def annotated(count):
    boxes = [[[10 + n, 10, 30, 30]] * (n % 3) for n in range(count)]
    return {"video": moving(count), "boxes": boxes, "mask": moving(count)[..., 0] // 64, "label": count}


SAMPLES = [annotated(3), annotated(5)]


def pipeline(**arguments):
    return ak.Pipeline(STEPS, fields=FIELDS, seed=0, **arguments)


def loader(samples=SAMPLES, **arguments):
    return ak.Loader(samples, pipeline(), batch_size=2, shuffle=False, **arguments)


def test_kinetics():
    clip = numbered(100, 30, 40)
    batch = recipe("kinetics").batch([{"video": clip, "label": 1}] * 2, indices=[0, 1])
    assert batch["video"].shape == (2, 32, 224, 224, 3)
    numbers = (batch["video"][:, :, 100, 100, 0] * 0.225 + 0.45) * 255
    np.testing.assert_allclose(np.diff(numbers), 2, atol=0.01)


def test_kinetics_eval_is_ten_clips_in_three_crops():
    clip = numbered(153, 8, 16)
    clip[..., 1] = np.arange(16)
    found = (recipe("kinetics_eval", "pipeline.size=8")(video=clip)["video"] * 0.225 + 0.45) * 255
    expected = [[clip[t : t + 64 : 2, :, x : x + 8] for x in (0, 4, 8)] for t in range(0, 100, 10)]
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_videomae_masks_and_crops_as_its_source():
    videomae, sample = recipe("videomae"), {"video": np.zeros((2, 256, 340, 3), np.uint8)}
    result = videomae(sample)
    assert result["video"].shape == (16, 224, 224, 3)
    assert result["video_tube_mask"].sum((1, 2)).tolist() == [176] * 8
    crop = ak.Pipeline([videomae.steps["crop"]], size=224, fields={"corners": ak.Keypoints()}, seed=0)
    corners = {"image": sample["video"][0, :, :, 0], "corners": np.float32([[0, 0], [1, 1]])}
    found = set()
    for start in range(0, 1500, 100):
        first, second = crop.batch([corners] * 100, indices=range(start, start + 100))["corners"].swapaxes(
            0, 1
        )
        scale = np.float64(second) - first
        found |= set(map(tuple, np.rint(np.hstack([224 / scale, -first / scale])).astype(int).tolist()))
    sides = [256, 224, 192, 168]
    quarters = [
        (0, 0),
        (4, 0),
        (0, 4),
        (4, 4),
        (2, 2),
        (0, 2),
        (4, 2),
        (2, 4),
        (2, 0),
        (1, 1),
        (3, 1),
        (1, 3),
        (3, 3),
    ]
    assert found == {
        (w, h, x * ((340 - w) // 4), y * ((256 - h) // 4))
        for i, w in enumerate(sides)
        for h in sides[max(i - 1, 0) : i + 2]
        for x, y in quarters
    }


def test_a_saved_pipeline_takes_other_clips(tmp_path):
    pipeline().save(tmp_path / "clips.json", example=annotated(4))
    found = ak.load(tmp_path / "clips.json").batch(SAMPLES, indices=[0, 1])
    np.testing.assert_equal(found, pipeline().batch(SAMPLES, indices=[0, 1]))


@pytest.mark.parametrize("cache", ["memory", "disk"])
def test_the_caches_keep_the_frames_of_a_list(tmp_path, cache, monkeypatch):
    paths = [tmp_path / f"{number}.png" for number in range(3)]
    for path, frame in zip(paths, moving(3), strict=True):
        Image.fromarray(frame).save(path)
    samples = [
        SAMPLES[0] | {"video": paths},
        SAMPLES[0] | {"video": write(tmp_path / "a.mp4", 3, size=(40, 56))},
    ]
    plain = loader(samples)
    expected = [list(plain), list(plain)]
    cached = loader(samples, cache=cache, **({"cache_dir": tmp_path / "cache"} if cache == "disk" else {}))
    np.testing.assert_equal(list(cached), expected[0])
    monkeypatch.setattr("augkit.codecs.pillow.PillowFile.decode", lambda _: pytest.fail("decoded again"))
    np.testing.assert_equal(list(cached), expected[1])


def test_torch_gets_channels_ahead_of_frames():
    (expected,), (found,) = loader(), loader().to_torch()
    np.testing.assert_array_equal(found["video"], expected["video"].transpose(0, 4, 1, 2, 3))
    np.testing.assert_array_equal(found["mask"], expected["mask"])


def test_tensorflow_knows_the_shapes():
    (expected,), dataset = loader(), loader().to_tf()
    assert dataset.element_spec["video"].shape.as_list()[1:] == [None, 24, 24, 3]
    np.testing.assert_equal(next(dataset.as_numpy_iterator()), expected)
    (expected,), (found,) = loader(collate="ragged"), loader(collate="ragged").to_tf()
    assert found["boxes"].to_list() == [[boxes.tolist() for boxes in clip] for clip in expected["boxes"]]
    assert found["video"].to_list() == [clip.tolist() for clip in expected["video"]]


@pytest.mark.parametrize("last", [A.invert(), A.channels_first()], ids=["last", "first"])
def test_the_gpu_gives_what_the_cpu_gives(cupy, tmp_path, last):  # noqa: F811
    samples = [*SAMPLES, annotated(4) | {"video": write(tmp_path / "a.mp4", 4, size=(40, 56))}]
    steps = [*STEPS, A.gaussian_noise(), last]
    expected = ak.Pipeline(steps, fields=FIELDS, seed=0).batch(samples, indices=range(3))
    samples[1] = samples[1] | {"video": cupy.asarray(samples[1]["video"])}
    found = ak.Pipeline(steps, fields=FIELDS, seed=0, device="cuda").batch(samples, indices=range(3))
    assert list(found) == list(expected)
    for key, value in found.items():
        assert not isinstance(value, np.ndarray)
        np.testing.assert_allclose(np.float64(to_host(value)), expected[key], atol=key == "video")


def test_a_step_that_a_graph_cannot_follow_is_caught_on_a_clip():
    def brighter_in_a_graph(sample):
        is_real = type(sample["video"]).__name__ != "Traced"
        return sample if is_real else A.invert(p=1)(sample)

    with pytest.raises(ak.TraceError, match="does not do in the graph what it does in eager mode"):
        ak.Pipeline([A.sample_clip(frames=2), brighter_in_a_graph])(video=moving(3))


def test_a_preview_plays_the_clip(tmp_path):
    steps = [A.sample_clip(frames=4, stride=5, position="center"), A.normalize(), A.channels_first()]
    samples = [{"video": write(tmp_path / "a.mp4", 34)}]
    ak.preview(samples, ak.Pipeline(steps), draws=1).save(tmp_path / "a.html")
    page = json.loads(re.search('id="data">(.*?)</script>', (tmp_path / "a.html").read_text("utf-8"))[1])
    (strip,) = page["variants"][0]["strips"]

    def played(shot):
        file = Image.open(io.BytesIO(base64.b64decode(page["pictures"][shot["picture"]].partition(",")[2])))
        return bars_of(
            np.array([frame.convert("RGB").resize((64, 48)) for frame in ImageSequence.Iterator(file)])
        )

    assert played(strip["original"]) == list(range(0, 34, 3))
    assert [played(stage) for stage in strip["draws"][0]["stages"]] == [[9, 14, 19, 24]] * 3


def test_check_finds_a_damaged_video(tmp_path, capsys):
    (tmp_path / "run").mkdir()
    whole = write(tmp_path / "run" / "a.mp4", 20).read_bytes()
    arguments = [
        "check",
        "pipeline=videomae",
        "pipeline.size=32",
        "source=video_folder",
        f"source.root={tmp_path}",
    ]
    assert main(arguments) == 0
    assert "1 sample read, of which 1 came through" in capsys.readouterr().out
    (tmp_path / "run" / "b.mp4").write_bytes(whole[:-200])
    assert main(arguments) != 0
    assert re.search(r"b\.mp4.*the video is damaged", capsys.readouterr().out)
