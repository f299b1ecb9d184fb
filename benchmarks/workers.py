"""The disk cache against no cache, and a pure-Python operator on processes against threads.

    python -m benchmarks.workers PHOTOS

Run it on a quiet machine with two cores or more. Times are wall-clock, and taken as in `benchmarks.loader`.
"""

import argparse
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

import augkit as ak
from augkit import augmentations as A
from benchmarks.jobs import JOBS, Sample, find_photos
from benchmarks.loader import least_seconds
from benchmarks.report import print_table

BUDGET = 2**36


def cache_rows(photos: Sequence[Path], epochs: int, folder: str | None) -> Iterable[list[str]]:
    """The `imagenet` recipe, whose steps are those of the job `classify`, from files on one thread."""
    job = JOBS["classify"]
    samples = [{"image": path, "label": index} for index, path in enumerate(photos)]
    with tempfile.TemporaryDirectory(dir=folder) as cache_dir:
        caches = {
            "no cache": {},
            "disk, later epochs": {"cache": "disk", "cache_dir": cache_dir},
            "memory, later epochs": {"cache": "memory"},
        }
        loaders = {
            name: job.loader(samples, shuffle=True, threads=1, cache_bytes=BUDGET, **options)
            for name, options in caches.items()
        }
        for name in ("no cache", "memory, later epochs"):
            next(iter(loaders[name]))  # the kernels are loaded before the first epoch is timed
        start = time.perf_counter()
        for _ in loaders["disk, later epochs"]:
            pass
        seconds = {"disk, first epoch": time.perf_counter() - start}
        seconds = least_seconds(loaders, epochs) | seconds
    for name, taken in seconds.items():
        yield [name, f"{len(samples) / taken:,.0f}", f"{seconds['no cache'] / taken:.2f}"]


@ak.custom_op
def diffuse_errors(image: np.ndarray) -> np.ndarray:
    """Dithering along the rows: each value depends on the one before, so it is a Python loop."""
    levels, error = [], 0
    for value in image.ravel().tolist():
        level = 255 if value + error > 127 else 0
        error += value - level
        levels.append(level)
    return np.array(levels, np.uint8).reshape(image.shape)


def dither(sample: Sample) -> Sample:
    return {**sample, "image": diffuse_errors(sample["image"])}


def worker_rows(photos: Sequence[Path], count: int, epochs: int) -> Iterable[list[str]]:
    samples = [{"image": photos[index % len(photos)]} for index in range(count)]
    pipeline = ak.Pipeline([A.random_resized_crop(size=160), dither, A.normalize()], seed=0)
    loaders = {
        workers: ak.Loader(samples, pipeline, batch_size=16, threads=2, workers=workers)
        for workers in ("threads", "processes")
    }
    seconds = least_seconds(loaders, epochs)
    for name, taken in seconds.items():
        yield [f"two {name}", f"{count / taken:,.0f}", f"{seconds['threads'] / taken:.2f}"]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", help="a folder of JPEG files")
    parser.add_argument("--only", choices=["cache", "workers"], help="print just this table")
    parser.add_argument("--samples", type=int, default=512, help="samples in an epoch, at most")
    parser.add_argument("--epochs", type=int, default=5, help="timed epochs")
    parser.add_argument("--cache-dir", help="where the cache's temporary folder goes")
    arguments = parser.parse_args(argv)
    photos = find_photos(arguments.photos, arguments.samples)
    if arguments.only != "workers":
        rows = cache_rows(photos, arguments.epochs, arguments.cache_dir)
        print_table(["imagenet, one thread", "images/s", "ratio"], rows)
    if arguments.only != "cache":
        rows = worker_rows(photos, arguments.samples, arguments.epochs)
        print_table(["a pure-Python operator", "images/s", "ratio"], rows)


if __name__ == "__main__":
    main()
