import numpy as np
import pytest
from pycocotools import mask as coco_mask

from augkit.sources.run_lengths import paint, read_runs


@pytest.mark.parametrize("share", [0, 0.0005, 0.02, 0.5, 0.9995, 1])
def test_compressed_masks_of_any_density(share):
    rng = np.random.default_rng(0)
    for shape in [(1, 1), (1, 9), (9, 1), (70, 130)]:
        expected = (rng.random(shape) < share).astype(np.uint8)
        mask = np.zeros(shape, np.uint8)
        paint(read_runs(coco_mask.encode(np.asfortranarray(expected))["counts"], *shape), mask)
        assert np.array_equal(mask, expected)


@pytest.mark.parametrize("counts", ["", "é", "o" * 40 + "0", None, [1.5, 2.5], [8, -4], [[4]]])
def test_damaged_counts(counts):
    with pytest.raises(ValueError, match="mask's"):
        read_runs(counts, 2, 2)
