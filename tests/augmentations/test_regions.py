"""Regions of masks, and the masks over patches."""

import numpy as np
import pytest
from scipy import ndimage

import augkit as ak
from augkit import augmentations as A
from augkit.ops.regions import connected_regions, region_pixels


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (40, 33)])
@pytest.mark.parametrize("classes", [1, 2, 4])
def test_regions_are_scipys(shape, classes):
    mask = np.random.default_rng(0).integers(classes, size=shape).astype(np.uint8)
    ours, theirs = connected_regions(mask), np.zeros(shape, int)
    for value in range(1, classes):
        theirs += (mask == value) * (ndimage.label(mask == value, np.ones((3, 3)))[0] + theirs.max())
    assert ours.max() == theirs.max() and ((ours == 0) == (mask == 0)).all()
    assert len(set(zip(ours.flat, theirs.flat, strict=True))) == len(np.unique(theirs))
    draws = np.random.default_rng(1).random((ours.max(), 3))
    for number, pixels in enumerate(region_pixels(ours, draws=draws), 1):
        own = np.argwhere(ours == number)
        np.testing.assert_array_equal(pixels[:, :2], own[np.int64(draws[number - 1] * len(own))])
        assert (pixels[:, 2] == len(own)).all()


def masks(step, count=200):
    samples = [{"image": np.zeros((28, 29, 3), np.uint8)}] * count
    return ak.Pipeline([step], seed=0).batch(samples, indices=range(count))["image_patch_mask"]


def test_patch_mask_keeps_49_of_196_evenly():
    hidden = masks(A.patch_mask(patch_size=2))
    assert (hidden.shape, hidden.dtype) == ((200, 14, 14), bool)
    assert ((~hidden).sum(axis=(1, 2)) == 49).all()
    np.testing.assert_allclose(hidden.mean(axis=0), 0.75, atol=0.12)


def test_block_mask_nearly_reaches_its_share_in_blocks():
    hidden = masks(A.block_mask(patch_size=2, ratio=0.4))
    counts = hidden.sum(axis=(1, 2))
    assert counts.max() == 78 and counts.mean() > 75
    assert np.mean([ndimage.label(mask)[1] for mask in hidden]) < 4  # scattered patches would make over 20
    assert masks(A.block_mask(patch_size=2, masked_share=0.3)).any(axis=(1, 2)).mean() == pytest.approx(
        0.3, abs=0.08
    )
