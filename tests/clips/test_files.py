"""Video files, against PyAV decoding all of them."""

import subprocess
import sys
from collections import Counter

import av
import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from augkit.codecs import video
from tests.clips.videos import barred, bars_of, decoded, shifted, write


def taken(file, numbers, **arguments):
    return ak.Pipeline([lambda x: ak.ops.take_frames(x, numbers=numbers)], **arguments)(video=file)["video"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("open_groups.mp4", {"x264-params": "open-gop=1:scenecut=0"}),
        ("a.mkv", {}),
        ("a.ts", {}),
        ("a.h264", {}),
        ("a.avi", {}),
        ("mpeg4.avi", {"codec": "mpeg4", "bf": "0"}),
        ("a.mpg", {"codec": "mpeg2video"}),
        ("a.webm", {"codec": "libvpx-vp9", "deadline": "realtime"}),
    ],
)
def test_any_frames_are_those_of_decoding_all(tmp_path, name, options):
    path = write(tmp_path / name, 60, **options)
    every = decoded(path)
    assert bars_of(every) == list(range(60))
    for numbers in ([59, 0, 30, 30], [11, 12, 13], [23], [35, 47, 58], list(range(1, 60, 3))):
        np.testing.assert_array_equal(taken(path, numbers), every[numbers])
    np.testing.assert_array_equal(ak.Pipeline([])(video=path.read_bytes())["video"], every)


def test_a_real_video_gives_what_its_frames_give_alone(data):
    path, steps = data / "video" / "bikes.mp4", [A.random_resized_crop(size=64), A.color_jitter()]
    clip = A.sample_clip(frames=4, stride=9, position="center")
    result = ak.Pipeline([*steps, clip], seed=0)({"video": path}, index=5)["video"]
    with av.open(path) as container:
        frames = list(container.decode(video=0))[111:139:9]
    for found, frame in zip(result, frames, strict=True):
        np.testing.assert_array_equal(
            found, ak.Pipeline(steps, seed=0)(frame.to_ndarray(format="rgb24"), index=5)
        )


def test_little_more_is_decoded_than_is_used(tmp_path, monkeypatch):
    path, counts = write(tmp_path / "long.mp4", 300, **{"x264-params": "scenecut=0"}), Counter()
    frames, converted = video._frames, video._Reading.converted

    def counted_frames(*arguments):
        for frame in frames(*arguments):
            counts["decoded"] += 1
            yield frame

    monkeypatch.setattr(video, "_frames", counted_frames)
    monkeypatch.setattr(video._Reading, "converted", lambda *x: counts.update(["converted"]) or converted(*x))
    assert bars_of(taken(path, [100, 104, 250], verify=False)) == [100, 104, 250]
    assert counts["converted"] == 3 and 3 <= counts["decoded"] <= 2 * 12


PEAK = """
import pathlib, resource, sys
import augkit as ak
pipeline = ak.Pipeline([ak.augmentations.sample_clip(frames=8, position="spread", clips=2, fps=25)])
for name in sys.argv[1:]:
    pipeline(video=pathlib.Path(name))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is counted in Linux's units")
def test_memory_follows_the_frames_used(tmp_path):
    options = {"size": (360, 480), "preset": "ultrafast"}
    short, long = (write(tmp_path / f"{count}.mp4", count, **options) for count in (40, 400))
    run = subprocess.run([sys.executable, "-c", PEAK, short, short, long], capture_output=True, check=True)
    _, before, after = map(int, run.stdout.split())
    assert after - before < 15_000  # kilobytes; the long video's frames are 100 MB before they are converted


@pytest.mark.parametrize(
    ("rotation", "mirrored"), [(90, False), (180, False), (-90, False), (0, True), (90, True)]
)
def test_a_video_is_turned_upright(tmp_path, rotation, mirrored):
    path = write(tmp_path / "phone.mp4", 3, rotation=rotation, mirrored=mirrored)
    expected = np.rot90(decoded(path), rotation // 90, (1, 2))  # the angle is counter-clockwise
    np.testing.assert_array_equal(taken(path, [0, 1, 2]), expected[:, :, ::-1] if mirrored else expected)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_frame_rate_that_varies(tmp_path, name):
    times = [*range(0, 1000, 50), *range(1000, 3000, 200)]  # 20 a second, then 5
    path = write(tmp_path / name, 30, milliseconds=times)
    assert bars_of(taken(path, [3, 19, 22, 29])) == [3, 19, 22, 29]
    clip = ak.Pipeline([A.sample_clip(frames=30, stride=1, fps=10)])(video=path)["video"]
    assert bars_of(clip) == [*range(0, 20, 2), *np.repeat(range(20, 30), 2)]


def test_boxes_belong_to_the_frames_of_a_file(tmp_path):
    sample = {"video": write(tmp_path / "a.mp4", 30), "boxes": [[[n, 0, n + 5, 9]] for n in range(30)]}
    pipeline = ak.Pipeline(
        [A.sample_clip(frames=4), A.reverse_time(p=1)], fields={"boxes": ak.Frames(ak.Boxes())}
    )
    result = pipeline(sample)
    assert [round(boxes[0, 0]) for boxes in result["boxes"]] == bars_of(result["video"])


def test_the_field_decides_the_colours(tmp_path):
    path = write(tmp_path / "a.mp4", 2)
    bgr, gray = (
        taken(str(path), [1], fields={"video": ak.Frames(ak.Image(c, path=True))}) for c in ("bgr", "gray")
    )
    np.testing.assert_allclose(bgr[0, 40, 8], barred(1)[40, 8, ::-1], atol=4)
    assert gray.shape == (1, 48, 64, 1) and abs(int(gray[0, 40, 8, 0]) - 81) <= 3


def between_frames(path):
    with av.open(path) as container:
        return path.read_bytes()[: [packet.pos for packet in container.demux(video=0)][30]]


def overwritten(path):
    with av.open(path) as container:
        packet = [packet for packet in container.demux(video=0) if packet.is_keyframe][2]
    data, start, end = path.read_bytes(), packet.pos + packet.size // 2, packet.pos + packet.size
    return data[:start] + bytes(end - start) + data[end:]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("a.mp4", lambda path: b""),
        ("a.mp4", lambda path: b"<html>404</html>"),
        ("a.mp4", lambda path: path.read_bytes()[:-500]),
        ("a.mp4", between_frames),
        ("a.mp4", overwritten),
        ("a.mov", lambda path: path.read_bytes()[:2000]),
        ("a.avi", between_frames),
        ("a.mkv", between_frames),
    ],
)
def test_a_damaged_file_is_named(tmp_path, name, damage):
    path = write(tmp_path / name, 60)
    path.write_bytes(damage(path))
    with pytest.raises(ak.DataError, match=f"sample 4, .*{name}, field 'video': the video is damaged"):
        ak.Pipeline([])({"video": path}, index=4)


@pytest.fixture
def folder(tmp_path):
    for number, name in enumerate(["run/a.mp4", "run/b.MKV", "walk/deep/c.mp4"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write(tmp_path / name, 10 + number)
    return tmp_path


def test_a_folder_of_classes(folder):
    (folder / "walk" / "broken.mp4").write_bytes(b"no video")
    (folder / "walk" / "d.rm").touch()
    with pytest.warns(UserWarning, match=r"not a video's \(1\): walk/d.rm"):
        source = ak.sources.video_folder(folder)
    assert source.classes == ("run", "walk")
    pipeline = ak.Pipeline([A.reverse_time(p=1), A.frame_stride(stride=8)])
    with pytest.warns(UserWarning, match="skipped sample 2.*broken.mp4"):
        (batch,) = ak.Loader(source, pipeline, batch_size=4, shuffle=False, on_error="skip")
    assert batch["label"].tolist() == [0, 0, 1] and bars_of(batch["video"]) == [[9, 1], [10, 2], [11, 3]]


def test_what_a_folder_refuses(folder):
    with pytest.raises(ak.ConfigError, match=r"classes lacks .*walk"):
        ak.sources.video_folder(folder, classes=["run"])
    write(folder / "loose.mp4", 1)
    with pytest.raises(ak.ConfigError, match=r"videos of no class such as 'loose\.mp4'"):
        ak.sources.video_folder(folder)
    assert [list(sample) for sample in ak.sources.video_folder(folder, labels=False)] == [["video"]] * 4


def test_a_clock_that_steps_back_does_not_reorder_frames(tmp_path):
    source, path = write(tmp_path / "part.mp4", 48), tmp_path / "joined.ts"
    marks = {"mpegts_flags": "initial_discontinuity"}
    parts = [shifted(source, tmp_path / f"{start}.ts", start, **marks).read_bytes() for start in (1, 2.013)]
    path.write_bytes(b"".join(parts))
    assert bars_of(ak.Pipeline([])(video=path)["video"]) == [*range(48)] * 2


def test_a_trim_may_start_in_an_open_group_of_pictures(tmp_path):
    options = {"x264-params": "bframes=3:b-adapt=0:scenecut=0:open-gop=1"}
    path = shifted(write(tmp_path / "whole.mp4", 60, **options), tmp_path / "trimmed.mp4", -17 / 25)
    assert bars_of(ak.Pipeline([])(video=path)["video"]) == list(range(17, 60))


@pytest.mark.parametrize("name", ["clip.mkv", "clip.gif"])
def test_a_file_that_lacks_only_its_last_frames_is_named(tmp_path, name):
    path = tmp_path / name
    if name == "clip.gif":
        first, *rest = (Image.fromarray(barred(number)) for number in range(30))
        first.save(path, append_images=rest, duration=40)
    whole = (path if path.exists() else write(path, 30)).read_bytes()
    assert len(ak.Pipeline([])(video=whole + bytes(3))["video"]) == 30
    with pytest.raises(ak.DataError, match="truncated"):
        ak.Pipeline([])(video=whole[: len(whole) * 9 // 10])


def test_a_live_recording_states_no_length(tmp_path):
    path = shifted(write(tmp_path / "clip.mp4", 30), tmp_path / "live.mkv", 1, live="1")
    assert bars_of(ak.Pipeline([])(video=path)["video"]) == list(range(30))
