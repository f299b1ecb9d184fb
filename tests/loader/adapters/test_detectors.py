import numpy as np
import pytest
import torch

import augkit as ak
from augkit import augmentations as A
from tests.loader.samples import numbered, plain, telling, with_objects

SOURCE = [{**one, "track": one["labels"] + 100} for one in with_objects(3)]


def batches(*steps, model, **options):
    pipeline = ak.Pipeline(steps, fields={"track": ak.PerObject()})
    return ak.Loader(SOURCE, pipeline, batch_size=3, **options).to_torch(model=model)


@pytest.mark.parametrize("options", [{}, {"collate": "ragged"}, {"workers": "processes", "threads": 1}])
def test_torchvision_gets_two_lists(options):
    ((images, targets),) = batches(A.detection_targets(), model="torchvision", **options)
    assert type(images) is type(targets) is list
    for sample, image, target in zip(SOURCE, images, targets, strict=True):
        np.testing.assert_allclose(image.permute(1, 2, 0), sample["image"] / 255, atol=1e-6)
        assert target["boxes"].shape == sample["boxes"].shape and target["name"] == sample["name"]
        assert target["boxes"].tolist() == sample["boxes"].tolist()
        assert target["labels"].tolist() == (sample["labels"] + 1).tolist()


@pytest.mark.parametrize("collate", ["pad", "ragged"])
def test_detr_gets_its_keywords(collate):
    (batch,) = batches(A.detection_targets(model="detr"), model="detr", collate=collate)
    assert list(batch) == ["pixel_values", "pixel_mask", "labels"]
    assert batch["pixel_values"].shape == (3, 3, 6, 8) and batch["pixel_mask"].dtype == torch.int64
    assert batch["pixel_mask"][:, :, 0].tolist() == [[1] * 5 + [0], [1] * 6, [1] * 5 + [0]]
    assert [one["class_labels"].tolist() for one in batch["labels"]] == [[], [1], [2, 2]]
    assert [one["track"].tolist() for one in batch["labels"]] == [[], [101], [102, 102]]
    np.testing.assert_allclose(batch["labels"][2]["boxes"][1], [2.5 / 8, 2 / 5, 3 / 8, 4 / 5], atol=1e-6)


def test_a_pipeline_that_does_not_fit_the_model_is_refused():
    with pytest.raises(ak.ConfigError, match=r"needs 'pixel_values'.*detection_targets\(model='detr'\)"):
        batches(A.detection_targets(), model="detr")
    with pytest.raises(ak.ConfigError, match="function for collate"):
        batches(A.detection_targets(), model="torchvision", collate=list)
    from_0 = [{**with_objects(2)[1], "labels": np.array([0])}]
    with pytest.raises(ak.DataError, match="background"):
        list(ak.Loader(from_0, ak.Pipeline([A.normalize()]), batch_size=1).to_torch(model="torchvision"))


def test_pin_memory():
    def export(**options):
        return ak.Loader(numbered(6), telling(), batch_size=4).to_torch(**options)

    if torch.cuda.is_available():
        pinned = list(export(pin_memory=True))
        assert all(value.is_pinned() for batch in pinned for value in batch.values())
    else:
        with pytest.warns(UserWarning, match="nothing is pinned"):
            pinned = list(export(pin_memory=True))
    assert plain(pinned) == plain(export())
