"""One library's side of the comparison. `compare` starts it, and gives it a command a line.

"prepare NAME" readies a case and answers with what it outputs; "time" answers with the time of one epoch.
"""

import argparse
import json
import sys
from functools import lru_cache
from importlib import import_module

import numpy as np

from benchmarks.cases import CASES, Epoch
from benchmarks.jobs import find_photos
from benchmarks.timing import seconds


def describe(epoch: Epoch) -> dict[str, object]:
    """What an epoch gives: enough to tell that two libraries do the same work."""
    count, means, spreads = 0, [], []
    for batch in epoch():
        images = np.asarray(batch["image"])
        images = images[None] if images.ndim == 3 else images[:, 0] if images.ndim == 5 else images
        count += len(images)
        means.append(images[:, ::4, ::4].mean(dtype=np.float64))
        spreads.append(images[:, ::4, ::4].std(dtype=np.float64))
    return {
        "count": count,
        "shape": images.shape[1:],
        "dtype": images.dtype.name,
        "mean": np.mean(means),
        "std": np.mean(spreads),
    }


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
    samples, epochs = [], []
    for line in sys.stdin:
        command, _, name = line.strip().partition(" ")
        answer: object = None
        if command == "time":
            answer = min(map(seconds, epochs)) / len(samples) * 1e6
        elif name in ways:
            samples = samples_of(CASES[name].samples)
            epochs = [way(samples, CASES[name].batch_size) for way in ways[name]]
            answer, *_ = map(describe, epochs)  # which warms each of them up
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
