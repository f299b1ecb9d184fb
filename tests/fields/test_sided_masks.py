"""A mirror swaps the classes in a mask's `flip_pairs`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import augkit as ak
from augkit import augmentations as A

MASK = np.random.default_rng(0).integers(0, 6, (12, 12), np.uint8)
SAMPLE = {
    "image": np.zeros((12, 12, 3), np.uint8),
    "mask": MASK,
    "keypoints": np.float32([[2, 3, 1], [7, 9, 2]]),
}
FIELDS = {"mask": ak.Mask(fill=255, flip_pairs=[(1, 2), (5, 3)]), "keypoints": ak.Keypoints([(0, 1)])}
SWAP = np.r_[0, 2, 1, 5, 4, 3, 6:256].astype(np.uint8)


def slanted_mirror(sample):
    sign = ak.random.choice([-1, 1])
    return ak.ops.warp(sample, matrix=[[sign, 0.11, 6 - 6 * sign], [0.03, 1, 0], [0.002, 0, 1]])


def flips(sample):
    return ak.ops.flip(sample, horizontal=ak.random.coin_flip(), vertical=ak.random.coin_flip())


@pytest.mark.parametrize("mode", ["graph", "eager"])
@pytest.mark.parametrize("step", [flips, slanted_mirror, A.square_symmetry(), A.transpose(p=0.5)])
def test_classes_swap_exactly_when_keypoints_do(step, mode):
    sided = ak.Pipeline([step], fields=FIELDS, seed=0, mode=mode)
    plain = ak.Pipeline([step], fields={"mask": ak.Mask(fill=255)}, seed=0, mode=mode)
    seen = set()
    for index in range(16):
        result, moved = sided(SAMPLE, index=index), plain(SAMPLE, index=index)["mask"]
        seen.add(mirrored := bool(result["keypoints"][0, 2] == 2))
        assert_array_equal(result["mask"], SWAP[moved] if mirrored else moved)
    assert seen == {False, True}


def test_undo_and_a_saved_pipeline_swap_them_too(tmp_path):
    ak.Pipeline([A.horizontal_flip(p=1), A.record_transform()], fields=FIELDS).save(
        tmp_path / "p.json", example=SAMPLE
    )
    result = ak.load(tmp_path / "p.json")(SAMPLE)
    assert_array_equal(result["mask"], SWAP[MASK[:, ::-1]])
    assert_array_equal(ak.undo(result["mask"], result["transform"], FIELDS["mask"]), MASK)


def test_what_cannot_be_swapped_is_refused():
    with pytest.raises(ak.ConfigError, match="the fill 0 is in flip_pairs"):
        ak.Mask(flip_pairs=[(0, 1)])
    with pytest.raises(ak.ConfigError, match="pairs of classes, each used once"):
        ak.Mask(flip_pairs=[(1, 2), (2, 3)])
    with pytest.raises(ak.TraceError, match="in one channel"):
        ak.Pipeline([flips], fields=FIELDS)(SAMPLE | {"mask": np.dstack([MASK] * 2)})
    with pytest.raises(ak.TraceError, match="cannot hold 300"):
        ak.Pipeline([flips], fields={"mask": ak.Mask(flip_pairs=[(1, 300)])})(SAMPLE)


def test_pairs_are_counted_anew_with_their_classes():
    steps = [A.reduce_zero_label(), A.horizontal_flip(p=1)]
    first, last = (ak.Pipeline(order, fields=FIELDS)(SAMPLE)["mask"] for order in (steps, steps[::-1]))
    assert_array_equal(first, SWAP[MASK[:, ::-1]] - 1)
    assert_array_equal(last, first)
    with pytest.raises(ak.ConfigError, match="class 0 in flip_pairs"):
        ak.Pipeline(steps, fields={"mask": ak.Mask(fill=255, flip_pairs=[(0, 1)])})(SAMPLE)


def test_a_mirrored_border_on_a_sided_mask_warns():
    pipeline = ak.Pipeline([A.pad(padding_mode="reflect")], fields={"mask": ak.Mask(flip_pairs=[(1, 2)])})
    with pytest.warns(UserWarning, match="flip_pairs are not swapped"):
        pipeline(image=np.zeros((8, 8), np.uint8), mask=np.ones((8, 8), np.uint8))
