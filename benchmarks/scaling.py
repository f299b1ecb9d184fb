"""Start-up times, growth with pixels, objects and steps, and what reduced decoding costs and gains."""

import argparse
import io
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from benchmarks.jobs import JOBS, Sample, find_photos
from benchmarks.report import print_table
from benchmarks.timing import microseconds

START_UP = """
import sys, time
start = time.perf_counter()
import augkit as ak
imported = time.perf_counter()
import hydra
with hydra.initialize(version_base=None):
    pipeline = hydra.utils.instantiate(hydra.compose(overrides=["+pipeline=imagenet"]).pipeline)
next(iter(ak.Loader(ak.sources.image_folder(sys.argv[1]), pipeline, batch_size=32)))
print(imported - start, time.perf_counter() - imported)
"""
ONE_CORE = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
RUNS = 5
CAMERA_SIDE = 4000


def time_of(steps: list[Any], samples: list[Sample], batch_size: int = 8, **arguments: Any) -> float:
    loader = ak.Loader(samples, ak.Pipeline(steps, seed=0, **arguments), batch_size=batch_size, threads=1)
    return microseconds(lambda: loader, len(samples))


def start_up_rows(folder: str) -> Iterator[list[str]]:
    environment = dict(os.environ)
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    subprocess.check_call(
        [sys.executable, "-c", "import augkit.pipeline.batcher, augkit.backends.cpu"], env=environment
    )

    def run(cache: str, prelude: str = "") -> list[float]:
        command = [sys.executable, "-c", prelude + START_UP, folder]
        output = subprocess.check_output(command, env=environment | {"AUGKIT_CACHE_DIR": cache})
        return [float(word) for word in output.split()]

    with tempfile.TemporaryDirectory() as caches:
        cold = [run(f"{caches}/{i}") for i in range(RUNS)]
        warm = [run(f"{caches}/0") for _ in range(RUNS)]
        rows = {
            "`import augkit`": [imported for imported, _ in warm],
            "first `imagenet` batch, empty kernel cache": [batch for _, batch in cold],
            "first `imagenet` batch, warm kernel cache": [batch for _, batch in warm],
        }
        if hasattr(os, "sched_setaffinity"):
            rows["with an empty cache and one core"] = [
                run(f"{caches}/one-{i}", ONE_CORE)[1] for i in range(RUNS)
            ]
    for name, times in rows.items():
        yield [name, f"{statistics.median(times):.2f}", f"{max(times):.2f}"]


def growth_rows(photos: Sequence[Path]) -> Iterator[list[str]]:
    def pixels(times: int) -> float:
        side = round(times**0.5 * 400)
        samples = [{"image": np.array(Image.open(path).resize((side, side)))} for path in photos[:16]]
        return time_of([A.random_scale(), A.rotate(), A.color_jitter(), A.normalize()], samples)

    def objects(times: int) -> float:
        samples = JOBS["instances"].samples(photos[:16])
        more = [
            {key: x if key == "image" else np.repeat(x, times, 0) for key, x in s.items()} for s in samples
        ]
        return time_of(JOBS["instances"].steps(), more)

    def steps(times: int) -> float:
        kinds = (A.horizontal_flip, A.rotate, A.brightness, A.gaussian_blur, A.erasing)
        return time_of([kind() for _ in range(times) for kind in kinds], JOBS["heavy"].samples(photos[:16]))

    for name, measure in {"pixels (400×400)": pixels, "objects (7)": objects, "steps (5)": steps}.items():
        usual, tenfold = measure(1), measure(10)
        yield [name, f"{usual:.0f}", f"{tenfold:.0f}", f"{tenfold / usual:.1f}"]


def undrawn_rows(photos: Sequence[Path]) -> Iterator[list[str]]:
    """The chance is not 0, which would leave the step out of the graph."""
    samples, count = JOBS["small"].samples(photos[:64]), 50
    bare = time_of([A.normalize()], samples, 256)
    for kind in (A.rotate, A.color_jitter, A.rand_augment):
        taken = time_of([*(kind(p=1e-9) for _ in range(count)), A.normalize()], samples, 256)
        yield [f"`{kind.__name__}`", f"{(taken - bare) / count:.2f}"]


def reduced_rows(photos: Sequence[Path]) -> Iterator[list[str]]:
    def enlarged(path: Path) -> bytes:
        image, file = Image.open(path), io.BytesIO()
        size = [round(side * CAMERA_SIDE / max(image.size)) for side in image.size]
        image.resize(size, Image.Resampling.LANCZOS).save(file, "JPEG", quality=90)
        return file.getvalue()

    sets = {
        "the photos": [path.read_bytes() for path in photos],
        f"24 of them, enlarged to {CAMERA_SIDE}": map(enlarged, photos[:24]),
    }
    for name, files in sets.items():
        samples, steps = [{"image": file} for file in files], [A.random_resized_crop(size=224)]
        options = [{"fields": {"image": ak.Image(draft=draft)}} for draft in (False, True)]
        exact, reduced = (ak.Pipeline(steps, seed=0, **option).batch(samples)["image"] for option in options)
        errors = np.abs(exact.astype(np.int16) - reduced).reshape(len(samples), -1)
        changed = errors[errors.any(1)]
        times = (f"{time_of(steps, samples, **option):.0f}" for option in options)
        summary = (
            [f"{changed.mean():.2f}", f"{np.percentile(changed, 99.9):.0f}"] if len(changed) else ["", ""]
        )
        yield [name, *times, f"{len(changed) / len(samples):.0%}", *summary]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder of JPEG files")
    parser.add_argument(
        "--only", choices=["start-up", "growth", "undrawn", "reduced"], help="print just this table"
    )
    arguments = parser.parse_args()
    photos = find_photos(arguments.photos, 256)
    tables = {
        "start-up": (["wall clock, in seconds", "median", "slowest"], start_up_rows(arguments.photos)),
        "growth": (
            ["µs per image (the usual amount)", "usual", "ten times as many", "ratio"],
            growth_rows(photos),
        ),
        "undrawn": (["a step that is not drawn", "µs per image"], undrawn_rows(photos)),
        "reduced": (
            [
                "random resized crop to 224",
                "exact, µs",
                "draft, µs",
                "images changed",
                "their mean error",
                "99.9% are within",
            ],
            reduced_rows(photos),
        ),
    }
    for name, (header, rows) in tables.items():
        if arguments.only in (None, name):
            print_table(header, rows)


if __name__ == "__main__":
    main()
