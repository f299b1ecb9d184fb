import os
import pickle

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

import augkit as ak
from augkit.sources import alignment
from augkit.sources.coco.filling import filled_masks
from augkit.sources.coco.segmentations import PackedSegmentations


def filled(objects, size):
    packed = PackedSegmentations()
    for segmentation in objects:
        packed.append(segmentation)
    return filled_masks(packed, np.arange(len(objects)), size)


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_polygons_have_the_pixels_of_pycocotools(decimals):
    rng = np.random.default_rng(decimals)
    for _ in range(150):
        height, width = rng.integers(1, 70, 2).tolist()

        def ring(size=(width, height)):
            points = rng.uniform(-0.2, 1.2, 2) + rng.normal(
                0, rng.choice([0.03, 0.5]), (rng.integers(3, 9), 2)
            )
            return (points * size).round(decimals).ravel().tolist()

        objects = [[ring() for _ in range(rng.integers(1, 4))] for _ in range(4)]
        masks, left_blank = filled(objects, (height, width))
        assert left_blank == []
        for mask, rings in zip(masks, objects, strict=True):
            expected = coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(rings, height, width)))
            np.testing.assert_array_equal(mask, expected)


@pytest.mark.parametrize("number", [float("nan"), float("inf"), 1e9, -1e9, None, "x", [1], 10**400])
def test_doubtful_numbers_are_left_to_the_careful_reader(number):
    plain = [0, 0, 8, 0, 8, 8]
    masks, left_blank = filled([[plain], [plain, [0, 0, 8, number, 8, 8]], [plain]], (9, 9))
    assert left_blank == [1] and not masks[1].any()
    assert masks[0].any() and (masks[0] == masks[2]).all()


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
def test_listed_runs_have_the_pixels_of_pycocotools():
    rng = np.random.default_rng(0)
    for _ in range(100):
        size = rng.integers(1, 30, 2).tolist()
        ends = np.sort(rng.integers(0, np.prod(size) + 1, rng.integers(0, 12)))
        runs = {"size": size, "counts": np.diff(ends, prepend=0, append=np.prod(size)).tolist()}
        masks, left_blank = filled([runs], size)
        assert left_blank == []
        np.testing.assert_array_equal(masks[0], coco_mask.decode(coco_mask.frPyObjects(runs, *size)))


@pytest.mark.parametrize(
    ("size", "counts"),
    [
        ([4, 3], [2, 10]),
        ([3, 4], [2, 11]),
        ([3, 4], [2, 9]),
        ([3, 4], [-1, 13]),
        ([3, 4], []),
        ([3, 4], "2:"),
    ],
)
def test_doubtful_runs_are_left_to_the_careful_reader(size, counts):
    masks, left_blank = filled([{"size": size, "counts": counts}], (3, 4))
    assert left_blank == [0] and not masks.any()


def test_a_header_is_read_again_only_when_its_file_has_changed(tmp_path, monkeypatch):
    path, opened, original = str(tmp_path / "a.bmp"), [], alignment.open_encoded
    monkeypatch.setattr(alignment, "open_encoded", lambda *args: opened.append(args) or original(*args))
    Image.new("RGB", (8, 4)).save(path)
    assert [alignment.Frame(path, None).size for _ in range(2)] == [(4, 8)] * 2
    assert len(opened) == 1
    Image.new("RGB", (4, 8)).save(path)  # as many bytes
    os.utime(path, (1, 1))
    assert alignment.Frame(path, None).size == (8, 4)


def test_a_source_pickles_after_batches_and_a_kept_batch_of_masks_stays_whole(data):
    source = ak.sources.coco(data / "coco/annotations/instances_val2017.json", masks=True)
    batches = [source._read_columns(range(start, start + 4), True)["masks"] for start in (0, 4, 0, 4)]
    copy = pickle.loads(pickle.dumps(source))
    for index, masks in enumerate(batches[0] + batches[1]):
        np.testing.assert_array_equal(masks, copy[index]["masks"], strict=True)
