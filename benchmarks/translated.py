"""Public pipelines, translated, in turns with their own library.

    python -m benchmarks.translated FOLDER PHOTOS

FOLDER has Albumentations' saved .json files, and .txt files of one expression over torchvision's `v2`. Both
sides get the same decoded photos, on one thread, one at a time. augkit is also timed with whole batches.
"""

import os

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import argparse
import statistics
import warnings
from pathlib import Path

import albumentations
import cv2
import numpy as np
import torch
from PIL import Image
from torchvision.transforms import v2

import augkit as ak
from augkit.terminal import format_table
from benchmarks.timing import EPOCHS, seconds

BATCH = 16


def with_albumentations(path, photos):
    """The library's call, the translation, and the samples."""
    theirs, samples = albumentations.load(path), []
    for photo in photos:
        sample = {"image": np.array(photo)}
        for processor in theirs.processors.values():
            sample |= annotations(processor.params, photo.size)
        samples.append(sample)
    return lambda sample: theirs(**sample), ak.from_albumentations(path, strict=True, seed=0), samples


def annotations(params, size):
    """Three objects about the middle."""
    corners = np.float32([[0.2, 0.2, 0.8, 0.8], [0.4, 0.3, 0.6, 0.7], [0.1, 0.5, 0.5, 0.9]])
    labels = {name: np.arange(3) for name in params.label_fields or ()}
    pixels = corners * np.float32([*size, *size])
    if isinstance(params, albumentations.KeypointParams):
        return {"keypoints": pixels[:, :2], **labels}
    boxes = albumentations.core.bbox_utils.convert_bboxes_from_albumentations(
        corners, params.format, {"height": size[1], "width": size[0]}
    )
    return {"bboxes": boxes, **labels}


def with_torchvision(path, photos):
    theirs = eval(path.read_text(encoding="utf-8"), {"v2": v2})
    return theirs, ak.from_torchvision(theirs, strict=True, seed=0), photos


def measure(theirs, ours, samples, epochs):
    """Microseconds a sample. Each epoch has other draws, so this is their median."""
    batches = [samples[start : start + BATCH] for start in range(0, len(samples), BATCH)]
    sides = [lambda: map(theirs, samples), lambda: map(ours, samples), lambda: map(ours.batch, batches)]
    turns = [list(map(seconds, sides)) for _ in range(epochs + 1)][1:]
    return [statistics.median(times) / len(samples) * 1e6 for times in zip(*turns, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("photos", type=Path, help="a folder of JPEG files")
    parser.add_argument("--count", type=int, default=48, help="photos in an epoch")
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--only", nargs="*", help="the stems of some files")
    arguments = parser.parse_args()
    cv2.setNumThreads(0), torch.set_num_threads(1), warnings.simplefilter("ignore")
    files = sorted(arguments.photos.glob("*.jpg"))
    photos = [Image.open(files[n % len(files)]).convert("RGB") for n in range(arguments.count)]
    rows, gains = [], []
    for path in sorted(arguments.folder.glob("[0-9]*")):
        if not arguments.only or path.stem in arguments.only:
            prepare = with_albumentations if path.suffix == ".json" else with_torchvision
            theirs, *ours = measure(*prepare(path, photos), arguments.epochs)
            gains.append([theirs / one for one in ours])
            rows.append((path.name, *(f"{x:.0f}" for x in (theirs, *ours)), *(f"{x:.2f}" for x in gains[-1])))
    means = (f"{statistics.geometric_mean(column):.2f}" for column in zip(*gains, strict=True))
    heads = ("pipeline", "library, µs", "augkit, µs", "in batches, µs", "gain", "gain in batches")
    print(format_table(heads, [*rows, ("geometric mean", "", "", "", *means)]))


if __name__ == "__main__":
    main()
