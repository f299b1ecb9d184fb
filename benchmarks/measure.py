"""Time one library on some cases, and print a line of JSON for each. `compare` runs this once per library."""

import argparse
import json
from functools import cache
from importlib import import_module

import numpy as np

from benchmarks.cases import CASES, Epoch
from benchmarks.jobs import find_photos
from benchmarks.timing import microseconds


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
    parser.add_argument("cases", nargs="+")
    arguments = parser.parse_args()
    photos = find_photos(arguments.photos)
    samples_of = cache(lambda read: read(photos))
    if arguments.library == "augkit":
        ways = {name: [lambda samples, _, case=case: case.epoch(samples)] for name, case in CASES.items()}
    else:
        ways = import_module(f"benchmarks.peers.with_{arguments.library}").WAYS
    for name in filter(ways.__contains__, arguments.cases):
        samples = samples_of(CASES[name].samples)
        epochs = [way(samples, CASES[name].batch_size) for way in ways[name]]
        time = min(microseconds(epoch, len(samples)) for epoch in epochs)
        print(json.dumps({"case": name, "microseconds": time, "output": describe(epochs[0])}), flush=True)


if __name__ == "__main__":
    main()
