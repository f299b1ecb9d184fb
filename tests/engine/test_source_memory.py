"""A source may hand a loader views of its own tables. Nothing downstream may write to them."""

import numpy as np
import pytest

import augkit as ak
from tests.engine.test_files import ORDINARY, assert_same, coco_of

KEYS = ("boxes", "labels", "iscrowd")


@ak.custom_op
def scribble(image, *arrays):
    for array in arrays:
        array[...] = 1
    return image


def scribbles(sample):
    sample["image"] = scribble(sample["image"], *(sample[key] for key in KEYS))
    return sample


def annotations_of(source):
    return [{key: sample[key].copy() for key in KEYS} for sample in source]


@pytest.mark.parametrize("collate", ["pad", "ragged", list])
@pytest.mark.parametrize("steps", [[], [scribbles]])
@pytest.mark.parametrize("size", [1, 4])
def test_writing_to_arguments_batches_and_samples_leaves_coco_as_it_was(collate, steps, size, tmp_path):
    source = coco_of(ORDINARY, tmp_path)
    before = annotations_of(source)
    loader = ak.Loader(source, ak.Pipeline(steps, seed=0), batch_size=size, threads=0, collate=collate)
    for batch in [*loader, *source]:
        for values in batch if isinstance(batch, list) else [batch]:
            for key in KEYS:
                for array in values[key] if isinstance(values[key], list) else [values[key]]:
                    np.copyto(array, 1)
    assert_same(annotations_of(source), before)
