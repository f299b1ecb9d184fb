"""Time the recipe `kinetics`, from decoded videos and from files, on one thread and in turns."""

import argparse
import os
import random
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import av
import numpy as np

from benchmarks.compare import compare, start
from benchmarks.measure import serve

FRAMES, STRIDE, SIDE, SHORT, MEAN, STD = 32, 2, 224, (256, 320), (0.45,) * 3, (0.225,) * 3
SPAN = (FRAMES - 1) * STRIDE + 1
LENGTH, RATE, BATCH = 300, 30, 2
PEERS = {"decoded": ("torchvision", "albumentations"), "files": ("torchvision",)}


def lay_out(folder: Path, videos: list[Path], clips: int, length: int) -> None:
    """As Kinetics is usually kept: ten seconds of H.264 at 30 a second, with a short side of 256."""
    for number, source in enumerate(videos):
        with av.open(source) as container:
            stream = container.streams.video[0]
            scale = SHORT[0] / min(stream.height, stream.width)
            height, width = (2 * round(side * scale / 2) for side in (stream.height, stream.width))
            frames = [
                frame.to_ndarray(width=width, height=height, format="rgb24")
                for frame in container.decode(stream)
            ]
        frames += frames[::-1]  # so that a short video goes on without a cut
        with av.open(folder / f"{number}.mp4", "w") as container:
            stream = container.add_stream("libx264", rate=RATE)
            stream.height, stream.width, stream.pix_fmt = height, width, "yuv420p"
            for place in range(length):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frames[place % len(frames)])))
            container.mux(stream.encode())
    (folder / "clips.txt").write_text("\n".join(f"{n % len(videos)}.mp4" for n in range(clips)), "utf-8")


def samples_of(name: str, folder: Path) -> list:
    files = [folder / line for line in (folder / "clips.txt").read_text("utf-8").split()]
    if name == "files":
        return files
    decoded = {}
    for file in set(files):
        with av.open(file) as container:
            decoded[file] = np.stack(
                [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
            )
    return [decoded[file] for file in files]


def with_augkit(name, samples):
    import augkit as ak
    from augkit.codecs import video
    from benchmarks.cases import recipe

    loader = ak.Loader([{"video": x} for x in samples], recipe("kinetics"), batch_size=BATCH, threads=0)

    def epoch():
        for batch in loader:
            video._local_index.cache_clear()  # a real dataset has too many files for them to be remembered
            yield {"image": batch["video"]}

    return [epoch]


def clip_of(video):
    first = random.randrange(len(video) - SPAN + 1)
    return video[first : first + SPAN : STRIDE]


def read_clip(path):
    """Seek to the key frame before the clip, decode up to its end, and convert only its frames."""
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        tick = int(1 / (stream.average_rate * stream.time_base))
        first = random.randrange(stream.frames - SPAN + 1)
        wanted = range(first * tick, (first + SPAN) * tick, STRIDE * tick)
        clip, reformatter = (
            np.empty((FRAMES, stream.height, stream.width, 3), np.uint8),
            av.video.reformatter.VideoReformatter(),
        )
        container.seek(wanted[0], stream=stream)
        for frame in container.decode(stream):
            if frame.pts in wanted:
                clip[wanted.index(frame.pts)] = reformatter.reformat(
                    frame, format="rgb24", threads=1
                ).to_ndarray()
            if frame.pts == wanted[-1]:
                return clip
    raise SystemExit(f"{path} ended before its clip did.")


def in_batches(samples, augment):
    """`augment(sample, out)` writes one clip. The batch's memory is used again, which is cheapest."""
    batch = np.zeros((BATCH, FRAMES, SIDE, SIDE, 3), np.float32)

    def epoch():
        for first in range(0, len(samples), BATCH):
            for sample, out in zip(samples[first:], batch, strict=False):
                augment(sample, out)
            yield {"image": batch[: len(samples) - first]}

    return epoch


def with_torchvision(name, samples):
    """On uint8 with channels last in memory, as its performance notes advise."""
    import torch
    from torchvision import tv_tensors
    from torchvision.transforms import v2

    torch.set_num_threads(1)
    steps = v2.Compose(
        [
            v2.RandomResize(SHORT[0], SHORT[1] + 1),
            v2.RandomCrop(SIDE),
            v2.RandomHorizontalFlip(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(MEAN, STD, inplace=True),
        ]
    )
    read = read_clip if name == "files" else clip_of

    def whole(sample, out):
        clip = tv_tensors.Video(torch.from_numpy(np.ascontiguousarray(read(sample))).permute(0, 3, 1, 2))
        torch.from_numpy(out).copy_(steps(clip).permute(0, 2, 3, 1))

    return [in_batches(samples, whole)]


def with_albumentations(name, samples):
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations as alb
    import cv2

    cv2.setNumThreads(0)
    names = ["image", *(f"image{number}" for number in range(1, FRAMES))]
    steps = alb.Compose(
        [
            alb.SmallestMaxSize(list(range(SHORT[0], SHORT[1] + 1))),
            alb.RandomCrop(SIDE, SIDE),
            alb.HorizontalFlip(),
            alb.Normalize(MEAN, STD),
        ],
        additional_targets=dict.fromkeys(names[1:], "image"),
    )

    def whole(sample, out):
        out[:] = steps(images=clip_of(sample))["images"]

    def by_frame(sample, out):
        frames = steps(**dict(zip(names, clip_of(sample), strict=True)))
        np.stack([frames[name] for name in names], out=out)

    return [in_batches(samples, by_frame), in_batches(samples, whole)]


def side(library: str, folder: Path) -> None:
    def prepare(name):
        samples = samples_of(name, folder)
        return globals()[f"with_{library}"](name, samples), len(samples)

    serve(prepare)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", help="a folder of MP4 files")
    parser.add_argument("--clips", type=int, default=16, help="in an epoch")
    parser.add_argument("--length", type=int, default=LENGTH, help="of a video, in frames")
    arguments = parser.parse_args()
    if not (videos := sorted(Path(arguments.videos).glob("*.mp4"))):
        raise SystemExit(f"{arguments.videos} holds no MP4 files.")
    rows = [["ms per clip", "augkit", "fastest peer", "times that peer"], ["---", *["--:"] * 3]]
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        lay_out(Path(scratch), videos, arguments.clips, arguments.length)
        libraries = ("augkit", *PEERS["decoded"])
        processes = {one: stack.enter_context(start(one, scratch, "benchmarks.video")) for one in libraries}
        for name, peers in PEERS.items():
            times, problems = compare({one: processes[one] for one in ("augkit", *peers)}, name)
            if problems:
                raise SystemExit(
                    "\n".join(["The outputs are not alike, so the times say nothing:", *problems])
                )
            ours, peer = times.pop("augkit"), min(times, key=times.__getitem__)
            label = f"{'PyAV with ' if name == 'files' else ''}{peer}: {times[peer] / 1000:.1f}"
            rows.append([f"kinetics, {name}", f"{ours / 1000:.1f}", label, f"**{times[peer] / ours:.1f}×**"])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


if __name__ == "__main__":
    if len(sys.argv) == 3 and f"with_{sys.argv[1]}" in globals():  # as `start` calls it
        side(sys.argv[1], Path(sys.argv[2]))
    else:
        main()
