"""The loader's figures: memory, two threads against one, and the exports against the bare loader.

    python -m benchmarks.loader PHOTOS

Run it on a quiet Linux machine with two cores or more. Times are wall-clock: the least of several epochs
after a warm-up, with the contenders taking turns.
"""

import argparse
import multiprocessing
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.jobs import JOBS, find_photos
from benchmarks.report import print_table

MIB = 2**20
THREADS, PREFETCH = 2, 2
EXPORTED_BATCH = 128


def least_seconds(contenders: Mapping[str, Iterable[Any]], epochs: int) -> dict[str, float]:
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(1 + epochs):
        for name, batches in contenders.items():
            start = time.perf_counter()
            for _ in batches:
                pass
            seconds[name].append(time.perf_counter() - start)
    return {name: min(times[1:]) for name, times in seconds.items()}


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def memory_of(name: str, photos: Sequence[Path], count: int) -> list[str]:
    """Resident memory beyond the samples and the compiled pipeline. It needs a process of its own."""
    job = JOBS[name]
    samples = job.samples(photos, count)
    loader = job.loader(samples, shuffle=True, threads=THREADS, prefetch=PREFETCH)
    for index in range(min(count, job.batch_size)):
        loader.pipeline(samples[index], index=index)
    before, used, largest = resident_bytes(), [], 0
    for number, batch in enumerate(loader):
        if number < THREADS + PREFETCH:
            time.sleep(0.2)  # a slow training step, so that every batch that may be prefetched is
        used.append(resident_bytes() - before)
        largest = max(largest, sum(column.nbytes for column in batch.values()))
    figures = [largest, used[len(used) // 10], used[len(used) // 2], used[-1], max(used)]
    return [name, f"{count:,}", *(f"{figure / MIB:.0f}" for figure in figures)]


def memory_rows(photos: Sequence[Path], names: Sequence[str], count: int) -> Iterable[list[str]]:
    for name in names:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            yield process.submit(memory_of, name, photos, count).result()


def thread_rows(photos: Sequence[Path], batches: int, epochs: int) -> Iterable[list[str]]:
    for name, job in JOBS.items():
        samples = job.samples(photos, batches * job.batch_size)
        loaders = {"one": job.loader(samples, threads=1), "two": job.loader(samples, threads=2)}
        one, two = (len(samples) / seconds for seconds in least_seconds(loaders, epochs).values())
        yield [name, f"{one:,.0f}", f"{two:,.0f}", f"{two / one:.2f}"]


def export_rows(photos: Sequence[Path], batches: int, epochs: int) -> Iterable[list[str]]:
    job = JOBS["heavy"]
    samples = job.samples(photos, batches * EXPORTED_BATCH)
    loader = job.loader(samples, threads=THREADS, batch_size=EXPORTED_BATCH)
    seconds = least_seconds(
        {"Loader": loader, "to_tf()": loader.to_tf(), "to_torch()": loader.to_torch()}, epochs
    )
    for name, taken in seconds.items():
        yield [name, f"{len(samples) / taken:,.0f}", f"{seconds['Loader'] / taken:.0%}"]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", help="a folder of JPEG files")
    parser.add_argument("--only", choices=["memory", "threads", "exports"], help="print just this table")
    parser.add_argument("--batches", type=int, default=64, help="batches in a timed epoch")
    parser.add_argument("--epochs", type=int, default=5, help="timed epochs")
    parser.add_argument(
        "--samples", type=int, default=100_000, help="samples in an epoch of the memory table"
    )
    parser.add_argument("--memory-jobs", nargs="+", choices=JOBS, default=["classify", "heavy", "small"])
    arguments = parser.parse_args(argv)
    photos = find_photos(arguments.photos, 256)
    tables = {
        "memory": (
            ["job", "samples", "one batch, MiB", "after 10%", "after 50%", "at the end", "peak"],
            memory_rows(photos, arguments.memory_jobs, arguments.samples),
        ),
        "threads": (
            ["job", "one thread, images/s", "two threads", "ratio"],
            thread_rows(photos, arguments.batches, arguments.epochs),
        ),
        "exports": (
            [f"heavy, two threads, batches of {EXPORTED_BATCH}", "images/s", "of the loader's"],
            export_rows(photos, arguments.batches, arguments.epochs),
        ),
    }
    for name, (header, rows) in tables.items():
        if arguments.only in (None, name):
            print_table(header, rows)


if __name__ == "__main__":
    main()
