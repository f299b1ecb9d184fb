"""The four jobs on CUDA.

    python -m benchmarks.cuda [PHOTOS]

With a GPU: images a second, by the wall clock, beside augkit on the CPU and beside DALI and torchvision where
they are installed. Without one, or with --host: what a batch costs the host, against a double for cupy that
only counts calls. Without PHOTOS, it makes pictures of the size of ImageNet's.
"""

import argparse
import os
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from benchmarks.jobs import JOBS, find_photos
from benchmarks.peers.on_gpu import WAYS
from benchmarks.timing import EPOCHS, LEAST_SECONDS, seconds

BATCH_SIZE = 256
DISTINCT_BATCHES, EPOCH_BATCHES = 4, 400  # on a GPU, an epoch goes round the same samples


def has_gpu() -> bool:
    try:
        ak.Pipeline([], device="cuda")
    except ak.ConfigError:
        return False
    return True


def made_photos(folder: Path) -> list[Path]:
    """Noise at three scales, which makes JPEG files about as large as photos."""
    rng, paths = np.random.default_rng(0), [folder / f"{index}.jpg" for index in range(32)]
    for index, path in enumerate(paths):
        size = (500, 375) if index % 4 else (375, 500)
        layers = (
            Image.fromarray(rng.integers(0, 256, (n, n, 3), np.uint8)).resize(size) for n in (6, 50, 300)
        )
        pixels = sum(
            np.asarray(layer) * share for layer, share in zip(layers, (0.6, 0.25, 0.15), strict=True)
        )
        Image.fromarray(pixels.astype(np.uint8)).save(path, quality=92)
    return paths


def install_double() -> Any:
    from tests.backends.cuda import double

    double.install(pytest.MonkeyPatch())
    double.settings.executes = False
    return double


def host_times(loader: ak.Loader, duration: float) -> list[float]:
    """Microseconds an image, for each epoch after a warm-up: the process's CPU time on one thread."""
    seconds(loader.__iter__)
    times, end = [], time.monotonic() + duration
    while len(times) < EPOCHS or time.monotonic() < end:
        times.append(seconds(loader.__iter__) / len(loader.source) * 1e6)
    return times


def host_row(name: str, photos: Sequence[Path], size: int, batches: int, duration: float) -> list[str]:
    from augkit.backends.cuda import packing

    double = install_double()
    pipeline, samples = JOBS[name].pipeline(device="cuda"), JOBS[name].samples(photos, size * batches)
    loader = ak.Loader(samples, pipeline, batch_size=size, threads=0)
    double.counts.clear()
    whole = host_times(loader, duration)
    launches, uploads, sent = (
        double.counts[key] / (1 + len(whole)) / batches for key in ("launches", "uploads", "bytes uploaded")
    )
    with mock.patch.object(packing, "pack_pixels", SimpleNamespace(call=lambda *_: None)):
        rest = host_times(loader, duration)
    cached = host_times(ak.Loader(samples, pipeline, batch_size=size, threads=0, cache="device"), duration)
    times = [f"{min(epochs):,.1f} ({median(epochs):,.1f})" for epochs in (whole, rest, cached)]
    return [f"{launches:.1f}", f"{uploads:.1f}", f"{sent:,.0f}", *times]


def rate(epoch: Callable[[], Iterable[Any]], size: int, duration: float) -> float:
    """Images a second, until the GPU has finished. A first run compiles kernels and fills caches."""
    import cupy

    def measure() -> float:
        start, batches = time.perf_counter(), 0
        while batches < 2 * DISTINCT_BATCHES or time.perf_counter() - start < duration:
            for _ in epoch():
                batches += 1
                if batches >= 2 * DISTINCT_BATCHES and time.perf_counter() - start >= duration:
                    break
        cupy.cuda.Device().synchronize()
        return batches * size / (time.perf_counter() - start)

    measure()
    return measure()


def gpu_row(name: str, photos: Sequence[Path], size: int, duration: float, threads: int) -> list[str]:
    job = JOBS[name]
    size = min(size, job.batch_size) if name == "instances" else size  # 256 of these take 1.3 GB
    samples = job.samples(photos, size * DISTINCT_BATCHES)
    order = list(range(len(samples))) * (EPOCH_BATCHES // DISTINCT_BATCHES)
    row = [str(size)]
    for device, cache in (("cuda", None), ("cuda", "device"), ("cpu", None)):
        pipeline = job.pipeline(device=device)
        loader = ak.Loader(samples, pipeline, batch_size=size, threads=threads, sampler=order, cache=cache)
        row.append(f"{rate(loader.__iter__, size, duration):,.0f}")
    for way in WAYS.values():
        try:
            row.append(f"{rate(way(name, samples, size, threads), size, duration):,.0f}")
        except ImportError:
            row.append("not installed")
        except Exception:  # a peer's fault must not cost the other figures
            traceback.print_exc()
            row.append("failed")
    return row


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", nargs="?", help="a folder of JPEG files")
    parser.add_argument("--host", action="store_true", help="measure only the host's work, also with a GPU")
    parser.add_argument("--double", action="store_true", help="try the GPU's table against the double")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--batch-size", type=int, default=BATCH_SIZE)
    parser.add_argument("--batches", type=int, default=2, help="in an epoch of the host's table")
    parser.add_argument("--seconds", type=float, default=LEAST_SECONDS, help="for each figure")
    parser.add_argument("--threads", type=int, default=min(os.cpu_count() or 1, 16))
    given = parser.parse_args()
    if given.double:
        install_double()
    on_gpu = not given.host and has_gpu()
    if on_gpu:
        print(f"Images a second, with {given.threads} threads. Only the device cache skips decoding.\n")
        columns = ["batch", "augkit, CUDA", "with the device cache", "augkit, CPU", *WAYS]
    else:
        print(
            f"No GPU was used. Counts are for a batch of {given.batch_size}, and times are the host's µs an"
        )
        print("image, decoding included: the least of all epochs, and in brackets their median.\n")
        columns = ["launches", "uploads", "bytes uploaded", "all", "copies aside", "with the device cache"]
    print(f"| job | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    with tempfile.TemporaryDirectory() as folder:
        photos = find_photos(given.photos, given.batch_size) if given.photos else made_photos(Path(folder))
        for name in given.jobs:
            if on_gpu:
                row = gpu_row(name, photos, given.batch_size, given.seconds, given.threads)
            else:
                row = host_row(name, photos, given.batch_size, given.batches, given.seconds)
            print(f"| {name} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
