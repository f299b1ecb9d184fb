"""The four jobs on CUDA.

    python -m benchmarks.cuda PHOTOS

With a GPU: images a second, by the wall clock, beside augkit on the CPU and beside DALI and torchvision where
they are installed. Without one, or with --host: what a batch costs the host, against a double for cupy that
only counts calls.
"""

import argparse
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import pytest

import augkit as ak
from benchmarks.jobs import JOBS, find_photos
from benchmarks.peers.on_gpu import WAYS
from benchmarks.timing import EPOCHS, microseconds

BATCH_SIZE = 256


def has_gpu() -> bool:
    try:
        ak.Pipeline([], device="cuda")
    except ak.ConfigError:
        return False
    return True


def host_row(name: str, photos: Sequence[Path], size: int, batches: int, epochs: int) -> list[str]:
    """Time is the process's CPU time on one thread."""
    from augkit.backends.cuda import packing
    from tests.backends.cuda import double

    double.install(pytest.MonkeyPatch())
    double.settings.executes = False
    pipeline, samples = JOBS[name].pipeline(device="cuda"), JOBS[name].samples(photos, size * batches)
    loader = ak.Loader(samples, pipeline, batch_size=size, threads=0)
    double.counts.clear()
    whole = microseconds(lambda: loader, batches, epochs)
    launches, uploads, sent = (
        double.counts[key] / (1 + epochs) / batches for key in ("launches", "uploads", "bytes uploaded")
    )
    with mock.patch.object(packing, "pack_pixels", SimpleNamespace(call=lambda *_: None)):
        rest = microseconds(lambda: loader, batches, epochs)
    return [
        f"{launches:.1f}",
        f"{uploads:.1f}",
        f"{sent:,.0f}",
        f"{whole:,.0f}",
        f"{rest:,.0f}",
        f"{rest / size:.1f}",
    ]


def gpu_row(
    name: str, photos: Sequence[Path], size: int, batches: int, epochs: int, threads: int
) -> list[str]:
    import cupy

    samples = JOBS[name].samples(photos, size * batches)

    def rate(epoch: Callable[[], Iterable[Any]]) -> str:
        seconds = []
        for _ in range(1 + epochs):
            start = time.perf_counter()
            deque(epoch(), maxlen=0)
            cupy.cuda.Device().synchronize()
            seconds.append(time.perf_counter() - start)
        return f"{len(samples) / min(seconds[1:]):,.0f}"

    row = []
    for device in ("cuda", "cpu"):
        loader = ak.Loader(samples, JOBS[name].pipeline(device=device), batch_size=size, threads=threads)
        row.append(rate(loader.__iter__))
    for way in WAYS.values():
        try:
            row.append(rate(way(name, samples, size, threads)))
        except ImportError:
            row.append("not installed")
    return row


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", help="a folder of JPEG files")
    parser.add_argument("--host", action="store_true", help="measure only the host's work, also with a GPU")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--batch-size", type=int, default=BATCH_SIZE)
    parser.add_argument("--batches", type=int, help="in an epoch: by default 2, or 40 with a GPU")
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    given = parser.parse_args()
    photos, on_gpu = find_photos(given.photos, given.batch_size), not given.host and has_gpu()
    settings = (photos, given.batch_size, given.batches or (40 if on_gpu else 2), given.epochs)
    if on_gpu:
        print(f"Images a second, in batches of {given.batch_size}, with {given.threads} threads.\n")
        columns = ["augkit, CUDA", "augkit, CPU", *WAYS]
    else:
        print(f"No GPU was used. For each batch of {given.batch_size}; decoding counts as host work.\n")
        columns = [
            "launches",
            "uploads",
            "bytes uploaded",
            "host µs",
            "host µs, copies aside",
            "the same, per image",
        ]
    print(f"| job | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for name in given.jobs:
        row = gpu_row(name, *settings, given.threads) if on_gpu else host_row(name, *settings)
        print(f"| {name} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
