"""One library's side of the comparison. `compare` starts it, and gives it a command a line.

"prepare NAME" readies a case and answers with what it outputs; "time" answers with the time of one epoch.
"""

import argparse
import json
import sys
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module

import numpy as np

from benchmarks.cases import CASES, Epoch
from benchmarks.jobs import find_photos
from benchmarks.timing import seconds


def describe(epoch: Epoch) -> dict[str, object]:
    """What an epoch gives: enough to tell that two libraries do the same work."""
    count, means, spreads, shapes = 0, [], [], []
    for batch in epoch():
        images = np.asarray(batch["image"])
        images = images[None] if images.ndim == 3 else images[:, 0] if images.ndim == 5 else images
        count += len(images)
        shapes.append(images.shape[1:])
        means.append(images[:, ::4, ::4].mean(dtype=np.float64))
        spreads.append(images[:, ::4, ::4].std(dtype=np.float64))
    return {
        "count": count,
        "shape": [sides[0] if len(set(sides)) == 1 else None for sides in zip(*shapes, strict=True)],
        "dtype": images.dtype.name,
        "mean": np.mean(means),
        "std": np.mean(spreads),
    }


def serve(prepare: Callable[[str], tuple[list[Epoch], int]]) -> None:
    """`prepare` gives a case's ways, of which the fastest counts, and the number of samples in an epoch."""
    answers, sys.stdout = sys.stdout, sys.stderr  # libraries print too
    epochs, count = [], 0
    for line in sys.stdin:
        command, _, name = line.strip().partition(" ")
        if command == "time":
            answer = min(map(seconds, epochs)) / count * 1e6
        else:
            epochs, count = prepare(name)
            answer = [*map(describe, epochs), None][0]  # which warms each of them up
        print(json.dumps(answer), file=answers, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("photos")
    arguments = parser.parse_args()
    photos = find_photos(arguments.photos)
    samples_of = lru_cache(1)(lambda read: read(photos))
    if arguments.library == "augkit":
        ways = {name: [lambda samples, _, case=case: case.epoch(samples)] for name, case in CASES.items()}
    else:
        ways = import_module(f"benchmarks.peers.with_{arguments.library}").WAYS

    def prepare(name: str) -> tuple[list[Epoch], int]:
        if name not in ways:
            return [], 0
        samples = samples_of(CASES[name].samples)
        return [way(samples, CASES[name].batch_size) for way in ways[name]], len(samples)

    serve(prepare)


if __name__ == "__main__":
    main()
