"""What detectors take, from the recipes and the overrides that their headers show."""

import json
import re

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit.config.groups import CONFIGS
from tests.config.composing import composed, recipe

SAMPLE = {
    "image": np.full((20, 40, 3), 51, np.uint8),
    "boxes": np.int32([[0, 0, 10, 10], [10, 5, 20, 10], [4, 4, 4, 4]]),
    "labels": np.int32([0, 2, 1]),
    "iscrowd": np.array([0, 0, 1]),
}
FIELDS = {"boxes": ak.Boxes("xywh")}


def targets(sample=SAMPLE, mode="graph", **options):
    return ak.Pipeline([A.detection_targets(**options)], fields=FIELDS, mode=mode)(sample)


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_torchvision_gets_corners_and_classes_from_1(mode):
    out = targets(mode=mode)
    assert (out["boxes"].tolist(), out["labels"].tolist()) == ([[0, 0, 10, 10], [10, 5, 30, 15]], [1, 3])
    assert [out[key].dtype for key in ("image", "boxes", "labels")] == ["float32", "float32", "int64"]
    np.testing.assert_allclose(out["image"], 0.2)
    assert targets(mode=mode, crowds=True, class_ids=(7, 8, 90))["labels"].tolist() == [7, 90, 8]


def test_detr_gets_a_pixel_mask_and_shares_of_each_image():
    pipeline = ak.Pipeline([A.detection_targets(model="detr")], fields=FIELDS)
    batch = pipeline.batch([SAMPLE, SAMPLE | {"image": np.zeros((30, 80, 3), np.uint8)}], indices=[0, 1])
    assert batch["pixel_values"].shape == (2, 30, 80, 3) and batch["class_labels"].tolist() == [[0, 2]] * 2
    np.testing.assert_array_equal(batch["pixel_mask"][0], np.pad(np.ones((20, 40)), [(0, 10), (0, 40)]))
    np.testing.assert_allclose(batch["boxes"][0], [[0.125, 0.25, 0.25, 0.5], [0.5, 0.5, 0.5, 0.5]])


def test_a_nested_sample_comes_out_flat():
    sample = SAMPLE["image"], {key: SAMPLE[key] for key in ("boxes", "labels", "iscrowd")}
    out = targets(sample)
    assert list(out) == ["image", "labels", "boxes", "iscrowd"] and out["labels"].tolist() == [1, 3]


def test_classes_that_cannot_be_told_or_mapped_are_refused():
    with pytest.raises(ak.AugkitError, match="beyond the 2 class_ids"):
        targets(class_ids=(1, 2))
    with pytest.raises(ak.ConfigError, match="background"):
        targets(class_ids=(0, 1, 2))
    with pytest.raises(ak.AugkitError, match="holds the classes"):
        targets({key: SAMPLE[key] for key in ("image", "boxes")})


@pytest.mark.parametrize("name", ["detr", "detr_eval", "ssd", "lsj_copy_paste"])
def test_a_recipes_header_shows_overrides_that_work_on_coco(name, data):
    header = (CONFIGS / "pipeline" / f"{name}.yaml").read_text(encoding="utf-8")
    (override,), (no_crowds,) = re.findall(r"aug@pipeline\S+", header), re.findall(r"source\.\S+=\S+", header)
    assert composed("+source=coco", no_crowds).source.crowds is False
    path = next((data / "coco/annotations").glob("instances*.json"))
    source, file = ak.sources.coco(path, masks=name == "lsj_copy_paste"), json.loads(path.read_text())
    crowded = {one["image_id"] for one in file["annotations"] if one["iscrowd"] and one["category_id"] == 1}
    samples = [source[index] for index in range(len(source))]
    sample = next(one for one in samples if one["image_id"] in crowded)
    batch = recipe(name, override, "pipeline.size=160").batch([sample] * 3, indices=range(3))
    classes = batch["class_labels" if "detr" in name else "labels"]
    is_object = np.arange(classes.shape[1]) < batch["num_objects"][:, None]
    assert is_object.any() and not batch["iscrowd"][is_object].any()
    assert classes[classes >= 0].min() == (0 if "detr" in name else 1)
