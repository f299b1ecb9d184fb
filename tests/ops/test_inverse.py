"""Annotations that went through a pipeline come back to where they were."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.augmentations.markers import FIELDS, scene

UPRIGHT = [A.horizontal_flip(p=1), A.letterbox(size=(200, 260)), A.rotate90(turns=1)]
TURNED = [A.vertical_flip(p=1), A.rotate(degrees=(25, 25), expand=True), A.longest_side(size=300)]
SLANTED = [A.longest_side(size=400), A.perspective(distortion_scale=0.3)]


def augmented(steps, sample, mode="graph", fields=FIELDS):
    return ak.Pipeline([*steps, A.record_transform()], fields=fields, seed=0, mode=mode)(sample)


@pytest.mark.parametrize("mode", ["graph", "eager"])
@pytest.mark.parametrize("steps", [UPRIGHT, TURNED, SLANTED], ids=["upright", "turned", "slanted"])
def test_one_sample_comes_back(steps, mode):
    given = scene()
    out = augmented(steps, given, mode)
    back = ak.undo(out, out["transform"], FIELDS)
    np.testing.assert_allclose(back["keypoints"], given["keypoints"], atol=1e-3)
    for name in ("mask", "masks"):
        assert back[name].dtype == given[name].dtype
        assert (back[name] != given[name]).mean() < 0.01  # pixels on an outline
    assert abs(back["depth"] - given["depth"]).mean() < 0.01
    for (ring,), (original,) in zip(back["polygons"], given["polygons"], strict=True):
        np.testing.assert_allclose(np.sort(ring, axis=0), np.sort(original, axis=0), atol=1e-3)
    if steps is UPRIGHT:
        np.testing.assert_allclose(back["boxes"], given["boxes"], atol=1e-3)
    if steps is not SLANTED:
        np.testing.assert_allclose(back["rotated_boxes"][:, :4], given["rotated_boxes"][:, :4], atol=0.1)
        turn = back["rotated_boxes"][:, 4] - given["rotated_boxes"][:, 4]
        np.testing.assert_allclose((turn + 90) % 180, 90, atol=0.1)


@pytest.mark.parametrize("relative_to", ["batch", "image"])
def test_a_padded_batch_comes_back(relative_to):
    rng = np.random.default_rng(0)
    boxes = np.array([[0.5, 0.5, 0.2, 0.4], [0.2, 0.3, 0.1, 0.1]])
    samples = [
        {"image": np.zeros((*size, 3), np.uint8), "mask": rng.integers(0, 9, size), "boxes": boxes[:count]}
        for size, count in (((20, 50), 2), ((40, 30), 1))
    ]
    fields = {"boxes": ak.Boxes("cxcywh", normalized=True)}
    steps = [A.horizontal_flip(p=1), A.random_scale(scale_limit=(1, 1)), A.record_transform()]
    steps.append(A.convert_boxes(normalized=True, relative_to=relative_to))
    batch = ak.Pipeline(steps, fields=fields).batch(samples)
    back = ak.undo(batch, batch["transform"], fields, relative_to=relative_to)
    np.testing.assert_allclose(back["boxes"], [boxes, [boxes[0], [0, 0, 0, 0]]], atol=1e-6)
    for row, sample in enumerate(samples):
        np.testing.assert_array_equal(back["mask"][row], sample["mask"])
        np.testing.assert_array_equal(
            ak.undo(batch["mask"][row], batch["transform"][row], ak.Mask()), sample["mask"]
        )


@pytest.mark.parametrize("collate", ["pad", "ragged"])
def test_a_loaders_batch_comes_back(collate):
    given = scene()
    pipeline = ak.Pipeline([*UPRIGHT, A.record_transform()], fields=FIELDS)
    (batch,) = ak.Loader([given, given], pipeline, batch_size=2, collate=collate)
    back = ak.undo(batch | {"scores": np.ones((2, 3))}, batch["transform"], FIELDS)
    for name in ("boxes", "keypoints", "polygons", "masks"):
        np.testing.assert_allclose(back[name][1], given[name], atol=1e-3)


def test_no_row_is_dropped():
    transform = augmented([A.letterbox(size=40)], np.zeros((10, 20, 3), np.uint8), fields=None)["transform"]
    predictions = {"boxes": np.array([[2, 0, 8, 6], [2, 8, 8, 14]]), "scores": np.array([0.3, 0.9])}
    back = ak.undo(predictions, transform)
    assert (back["boxes"].tolist(), back["scores"].tolist()) == ([[1, 0, 4, 0], [1, 0, 4, 2]], [0.3, 0.9])
    assert ak.undo(np.zeros((0, 4)), transform, ak.Boxes()).shape == (0, 4)
    assert ak.undo(np.zeros((0, 40, 40), bool), transform, ak.Masks()).shape == (0, 10, 20)


def test_logits_at_a_models_stride():
    def crop(sample):
        return ak.ops.crop(sample, top=8, left=0, size=(32, 64))

    transform = augmented([crop], {"image": np.zeros((40, 64), np.uint8)}, fields=None)["transform"]
    centres = np.dstack(np.meshgrid(np.arange(2.0, 64, 4), np.arange(2.0, 32, 4)))
    (back,) = ak.undo((centres,), transform, [ak.Raster(fill=-1)])
    expected = np.dstack(np.meshgrid(np.arange(64) + 0.5, np.arange(40) - 7.5))
    np.testing.assert_allclose(back[10:-2, 2:-2], expected[10:-2, 2:-2], atol=1e-3)
    assert (back[:6] == -1).all()


def test_mistakes_are_named():
    out = augmented([A.resize(size=(40, 60))], scene())
    transform = out["transform"]
    with pytest.raises(ak.ConfigError, match="'bboxes'"):
        ak.undo({"bboxes": out["boxes"]}, transform)
    with pytest.raises(ak.ConfigError, match="field"):
        ak.undo(out["boxes"], transform)
    with pytest.raises(ak.DataError, match="record_transform"):
        ak.undo({"boxes": out["boxes"]}, np.eye(3))
    with pytest.raises(ak.DataError, match="2 transforms"):
        ak.undo({"boxes": out["boxes"][None]}, np.stack([transform] * 2))
    with pytest.raises(ak.DataError, match="shape"):
        ak.undo({"boxes": out["boxes"][None]}, transform)
    for size in ((20, 60), (80, 120)):
        with pytest.raises(ak.DataError, match="unclear"):
            ak.undo({"mask": np.zeros(size, np.uint8)}, transform)
    with pytest.raises(ak.DataError, match="bent"):
        augmented([A.elastic()], scene())
    views = A.views(views={"image": {"steps": [A.horizontal_flip()], "count": 2}})
    with pytest.raises(ak.TraceError, match="stacked views"):
        augmented([views], {"image": out["image"]}, fields=None)


def test_strided_predictions_of_several_sizes_were_not_padded():
    masks = [np.tile(np.arange(side, dtype=np.uint8) // 8, (side, 1)) for side in (64, 32)]
    batch = ak.Pipeline([A.record_transform()]).batch([{"image": mask} for mask in masks])
    back = ak.undo({"mask": [mask[::4, ::4] for mask in masks]}, batch["transform"])
    np.testing.assert_equal(back["mask"], masks)


class Heatmap(ak.Raster):
    pass


@pytest.mark.parametrize("kind", [ak.Raster, Heatmap])
def test_a_raster_has_its_fill_only_where_the_source_was_cut_off(kind):
    steps = [A.crop(left=32, size=(128, 96)), A.resize(size=(32, 24)), A.record_transform()]
    transform = ak.Pipeline(steps)(image=np.zeros((128, 128), np.uint8))["transform"]
    back = ak.undo(np.full((8, 6), 0.9, np.float32), transform, kind(fill=-1))
    np.testing.assert_allclose(back, np.tile(np.where(np.arange(128) < 32, -1, 0.9), (128, 1)), rtol=1e-6)
