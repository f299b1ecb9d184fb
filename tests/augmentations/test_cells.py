"""Shuffled cells, transplanted classes, and steps on a part of the picture."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.augmentations.markers import FIELDS, assert_same_region, bounds, filled, scene
from tests.pictures import scene as photo


def marked(*left_out):
    return {key: value for key, value in scene().items() if key not in ("rotated_boxes", *left_out)}


@pytest.mark.parametrize("left_out", [(), ("boxes", "polygons"), ("masks", "polygons")], ids=str)
def test_labels_follow_shuffled_cells(left_out):
    given = marked(*left_out) | {"corners": np.float32([[0.5, 0.5], [128, 96], [-3, 4]])}
    fields = FIELDS | {"corners": ak.Keypoints()}
    pipeline = ak.Pipeline([A.grid_shuffle(grid=(2, 3))], fields=fields, seed=0)
    for index in range(3):
        out = pipeline(given, index=index)
        sources = out["origins"][..., :2] * (128, 96)
        x, y = sources.astype(int).transpose(2, 0, 1)
        assert len(np.unique(y * 128 + x)) == 96 * 128 and (x != np.arange(128)).any()
        for key in ("image", "mask", "depth"):
            np.testing.assert_array_equal(out[key], given[key][y, x])
        assert out["num_objects"] == len(out["ids"]) and (len(out["ids"]) > 3) == ("boxes" in out)
        for identity in range(3):
            rows, paint = np.flatnonzero(out["ids"] == identity), out["image"][..., identity] / 255
            if "masks" in out:
                np.testing.assert_array_equal(out["masks"][rows].sum(axis=0), paint)
            if "polygons" in out:
                rings = [ring for row in rows for ring in out["polygons"][row]]
                assert_same_region(filled(rings, (96, 128)), paint, 2, "the polygons")
            if "boxes" in out:
                inside = filled(out["boxes"][rows][:, [[0, 1], [2, 1], [2, 3], [0, 3]]], (96, 128))
                assert paint[~inside].sum() < 0.02 * paint.sum()
            across, down = out["keypoints"][rows[-1], :, :2].astype(int).T
            np.testing.assert_allclose(sources[down, across], given["keypoints"][identity, :, :2], atol=0.51)
        first, last, outside = out["corners"]
        np.testing.assert_allclose(sources[int(first[1]), int(first[0])], (0.5, 0.5), atol=1e-4)
        np.testing.assert_allclose(sources[int(last[1]) - 1, int(last[0]) - 1], (127.5, 95.5), atol=1e-4)
        assert outside.tolist() == [-3, 4]


def test_cells_are_cut_from_the_picture_as_earlier_steps_left_it():
    image = np.random.default_rng(0).integers(0, 256, (41, 50, 3), dtype=np.uint8)
    earlier = [A.horizontal_flip(p=1), A.crop(top=3, left=5, size=(31, 40)), A.invert()]
    fused = ak.Pipeline([*earlier, A.grid_shuffle(), A.vertical_flip(p=1)], seed=0)({"image": image}, index=0)
    alone = ak.Pipeline([A.grid_shuffle()], seed=0)({"image": 255 - image[:, ::-1][3:34, 5:45]}, index=0)
    np.testing.assert_array_equal(fused["image"], alone["image"][::-1])


def test_cells_stay_as_often_as_in_albumentations(monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    alb = pytest.importorskip("albumentations")
    image, count = np.arange(88, dtype=np.uint8).reshape(8, 11), 600
    ours = ak.Pipeline([A.grid_shuffle()], seed=0).batch([image] * count, indices=range(count))
    compose = alb.Compose([alb.RandomGridShuffle(p=1)], seed=0)
    theirs = np.array([compose(image=image)["image"] for _ in range(count)])
    ours = np.reshape(ours, theirs.shape)
    np.testing.assert_allclose((ours == image).mean(axis=0), (theirs == image).mean(axis=0), atol=0.1)


def test_transplant_pastes_one_whole_class_with_its_objects():
    first = marked("polygons", "origins")
    second = {
        key: np.asarray(x) for key, x in ak.Pipeline([A.vertical_flip(p=1)], fields=FIELDS)(first).items()
    }
    second["ids"], second["num_objects"] = first["ids"] + 3, 3
    pipeline, seen = ak.Pipeline([A.transplant()], fields=FIELDS, seed=0), set()
    for epoch in range(12):
        out = {key: x[0] for key, x in pipeline.batch([first, second], indices=[0, 1], epoch=epoch).items()}
        count = out["num_objects"]
        seen.add(added := int(out["ids"][count - 1]) - 3)
        pasted = second["mask"] == added + 1
        np.testing.assert_array_equal(out["mask"], np.where(pasted, second["mask"], first["mask"]))
        np.testing.assert_array_equal(
            out["image"], np.where(pasted[..., None], second["image"], first["image"])
        )
        np.testing.assert_array_equal(out["masks"][:count], [*(first["masks"] * ~pasted), pasted])
        np.testing.assert_array_equal(out["boxes"][:count], list(map(bounds, out["masks"][:count])))
    assert seen == {0, 1, 2}
    without_masks = {key: first[key] for key in ("image", "mask", "boxes")}
    with pytest.raises(ak.ConfigError, match=r"needs Masks .* 'boxes'"):
        pipeline.batch([without_masks] * 2)


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_steps_on_some_channels(mode):
    image = photo(20, 30)
    step = A.on_channels(steps=[A.invert(), A.horizontal_flip(p=1)], channels=(2, 0))
    expected = image.copy()
    expected[..., ::2] = 255 - image[:, ::-1, ::2]
    np.testing.assert_array_equal(ak.Pipeline([step], mode=mode)(image), expected)


def test_each_patch_has_draws_of_its_own():
    image = np.zeros((7, 10, 3), np.uint8)
    step = A.on_patches(steps=[A.invert(p=0.5)], grid=(2, 3))
    out = np.asarray(ak.Pipeline([step], seed=0).batch([image] * 500, indices=range(500)))[..., 0]
    firsts = out[:, [0, 3]][:, :, [0, 3, 6]]
    np.testing.assert_array_equal(out, firsts.repeat([3, 4], axis=1).repeat([3, 3, 4], axis=2))
    assert len(np.unique(firsts, axis=0)) == 64


@pytest.mark.parametrize("mode", ["graph", "eager"])
@pytest.mark.parametrize("container", [A.on_channels, A.on_patches])
def test_a_part_may_not_leave_annotations_behind_or_change_its_size(container, mode):
    sample = {"image": photo(20, 20), "boxes": np.float32([[1, 2, 6, 8]])}
    with pytest.raises(ak.AugkitError, match="'boxes'"):
        ak.Pipeline([container(steps=[A.horizontal_flip(p=1)])], mode=mode)(sample)
    with pytest.raises(ak.AugkitError, match="must keep the size"):
        ak.Pipeline([container(steps=[A.resize(size=(4, 4))])], mode=mode)(sample["image"])


def test_each_of_the_weak_and_strong_views_has_its_own_mask():
    step = A.weak_and_strong(weak=[A.horizontal_flip(p=1)], strong=[A.transpose(), A.invert()])
    given = marked("origins")
    out = ak.Pipeline([step], fields=FIELDS)(given)
    np.testing.assert_array_equal(out["mask"], given["mask"][:, ::-1])
    np.testing.assert_array_equal(out["masks"], given["masks"][..., ::-1])
    np.testing.assert_array_equal(out["strong_mask"], given["mask"].T)
    np.testing.assert_array_equal(out["strong"], 255 - given["image"].swapaxes(0, 1))
    np.testing.assert_array_equal(out["strong_depth"], given["depth"].T)


def test_a_masks_fill_is_neither_foreground_nor_a_class_to_transplant():
    mask, fields = np.zeros((24, 200), np.uint8), {"mask": ak.Mask(fill=19)}
    mask[10:14, 100:104] = 1
    crop = ak.Pipeline([A.foreground_crop(size=32)], fields=fields, seed=0)
    assert (crop.batch([{"image": mask, "mask": mask}] * 40)["mask"] == 1).any(axis=(1, 2)).all()
    pair = [{"image": mask, "mask": mask * 0}, {"image": mask, "mask": np.where(mask, mask, 19)}]
    transplant = ak.Pipeline([A.transplant()], fields=fields, seed=0)
    for epoch in range(8):
        np.testing.assert_array_equal(transplant.batch(pair, epoch=epoch)["mask"][0], mask)
