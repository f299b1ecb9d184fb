"""Steps that convert, filter and pad annotations."""

import cv2
import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.augmentations.markers import FIELDS, bounds, scene

IMAGE = np.zeros((20, 40, 3), np.uint8)


@pytest.fixture(params=["graph", "eager"])
def run(request):
    return lambda steps, sample, fields=None: ak.Pipeline(steps, fields=fields, mode=request.param)(sample)


@pytest.mark.parametrize(
    ("options", "expected", "dtype"),
    [
        ({"format": "xywh"}, [4, 2, 7, 8], "int64"),
        ({"format": "yxyx", "normalized": True}, [0.1, 0.1, 0.5, 0.275], "float32"),
        ({"format": "cxcywh"}, [7.5, 6, 7, 8], "float32"),
        ({}, [0.1875, 0.3, 0.175, 0.4], "float32"),
    ],
)
def test_convert_boxes(run, options, expected, dtype):
    sample = {"image": IMAGE, "boxes": np.array([[4, 2, 11, 10]])}
    boxes = run([A.convert_boxes(**options)], sample)["boxes"]
    np.testing.assert_allclose(boxes, [expected], atol=1e-6)
    assert boxes.dtype == dtype
    steps = [
        A.convert_boxes(**options),
        A.horizontal_flip(p=1),
        A.convert_boxes(format="xyxy", normalized=False),
    ]
    np.testing.assert_allclose(run(steps, sample)["boxes"], [[29, 2, 36, 10]], atol=1e-5)


def test_one_hot(run):
    assert run([A.one_hot(num_classes=3)], {"label": 2})["label"].tolist() == [0, 0, 1]
    _, weights = run([A.one_hot(num_classes=4, smoothing=0.2)], (IMAGE, 1), [ak.Image(), ak.Label()])
    np.testing.assert_allclose(weights, [0.05, 0.85, 0.05, 0.05], atol=1e-6)
    soft = run([A.one_hot(smoothing=0.5)], {"label": np.array([0.2, 0.8])})["label"]
    np.testing.assert_allclose(soft, [0.35, 0.65], atol=1e-6)
    for label in (-1, 3, 0.5):
        with pytest.raises(ak.DataError, match="num_classes"):
            run([A.one_hot(num_classes=3)], {"label": label})


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_reduce_zero_label(run, dtype):
    sample = {"image": IMAGE[:1, :4], "mask": np.array([[0, 1, 150, 255]], dtype)}
    mask = run([A.reduce_zero_label(), A.pad(padding=(1, 0, 0, 0))], sample, {"mask": ak.Mask(fill=255)})[
        "mask"
    ]
    assert (mask.tolist(), mask.dtype) == ([[255, 255, 0, 149, 255]], dtype)


def test_boxes_from_masks(run):
    given = scene()
    given["masks"][1] = 0
    expected = np.array([bounds(mask) for mask in given["masks"][::2]])
    out = run([A.boxes_from_masks()], {"image": given["image"], "masks": given["masks"], "labels": [5, 6, 7]})
    assert (out["boxes"].tolist(), out["labels"].tolist()) == (expected.tolist(), [5, 7])
    fields = [ak.Masks(), ak.Boxes("yxyx", normalized=True)]
    _, boxes = run([A.boxes_from_masks()], (given["masks"], np.array([[0.0, 0, 1, 1]] * 3)), fields)
    np.testing.assert_allclose(boxes, expected[:, [1, 0, 3, 2]] / [96, 128, 96, 128])


def test_masks_from_polygons_hold_the_pixels_whose_centres_are_inside(run):
    rng = np.random.default_rng(0)
    angles = np.sort(rng.uniform(0, 2 * np.pi, (4, 9)))
    stars = np.dstack([np.cos(angles), np.sin(angles)]) * rng.uniform(2, 14, (4, 9, 1)) + rng.uniform(
        5, 20, (4, 1, 2)
    )
    rings = list(stars.astype(np.float32))
    polygons = [rings[:1], rings[1:]]
    out = run([A.masks_from_polygons()], {"image": IMAGE, "polygons": polygons})
    assert list(out) == ["image", "masks"]
    for mask, own in zip(out["masks"], polygons, strict=True):
        for y, x in np.ndindex(mask.shape):
            assert mask[y, x] == any(
                cv2.pointPolygonTest(ring, (x + 0.5, y + 0.5), False) > 0 for ring in own
            )
    assert run([A.masks_from_polygons()], {"image": IMAGE, "polygons": []})["masks"].shape == (0, 20, 40)


def test_masks_from_polygons_move_on_with_their_image(run):
    given, fields = scene(), [ak.Image(), ak.Polygons(), ak.Count()]
    sample, strip = (given["image"], given["polygons"], 3), A.center_crop(size=(96, 8))
    _, polygons, count, masks = run([A.masks_from_polygons(keep_polygons=True), strip], sample, fields)
    np.testing.assert_array_equal(masks, given["masks"][2:, :, 60:68])
    assert len(polygons) == count == 1
    _, masks, count = run([strip, A.masks_from_polygons()], sample, fields)
    np.testing.assert_array_equal(masks, given["masks"][2:, :, 60:68])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [1, 2, 3]),
        ({"min_size": 5}, [2, 3]),
        ({"min_area": 50}, [1, 3]),
        ({"max_aspect_ratio": 4}, [2, 3]),
        ({"min_keypoints": 2}, [1]),
        ({"keep": {"iscrowd": 0, "labels": [0, 2, 3]}}, [2]),
    ],
)
def test_filter_objects(run, options, expected):
    sample = {
        "image": IMAGE,
        "boxes": np.array([[0, 0, 1.5, 9], [0, 0, 30, 3], [1, 1, 7, 7], [0, 0, 10, 10]]),
        "keypoints": np.dstack([np.ones((4, 2, 2)), [[1, 1], [2, 1], [0, 2], [0, 0]]]),
        "labels": np.arange(4),
        "iscrowd": np.array([False, False, False, True]),
    }
    assert run([A.filter_objects(**options)], sample)["labels"].tolist() == expected


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_pad_objects_gives_static_rows_and_the_true_count(mode):
    given = {name: value for name, value in scene().items() if name != "num_objects"}
    steps = [lambda sample: ak.ops.crop(sample, top=0, left=0, size=(55, 128)), A.pad_objects(max_objects=4)]
    batch = ak.Pipeline(steps, fields=FIELDS, mode=mode).batch([given, given])
    assert batch["num_objects"].tolist() == [2, 2]
    assert batch["ids"][0].tolist() == [0, 1, -1, -1]
    for name in ("boxes", "masks", "keypoints", "rotated_boxes"):
        assert batch[name].shape[:2] == (2, 4)
        assert batch[name][0].reshape(4, -1).any(axis=1).tolist() == [True, True, False, False]


def test_num_objects_leaves_out_padding_beside_a_count_of_another_name():
    pipeline = ak.Pipeline([A.pad_objects()], fields={"count": ak.Count()})
    batch = pipeline.batch([{"labels": [4, 5], "count": 2}])
    assert batch["num_objects"].tolist() == batch["count"].tolist() == [2]


def test_pad_objects_loses_none_unasked(run):
    with pytest.raises(ak.DataError, match="truncate"):
        run([A.pad_objects(max_objects=2)], scene(), FIELDS)
    out = run([A.pad_objects(max_objects=2, truncate=True)], scene(), FIELDS)
    assert (out["ids"].tolist(), out["num_objects"]) == ([0, 1], 2)


@pytest.mark.parametrize("last", [A.pad_objects(), A.record_transform()], ids=lambda step: step.name)
def test_nothing_moves_after_a_final_step(run, last):
    with pytest.raises(ak.TraceError, match=last.name):
        run([last, A.horizontal_flip(p=1)], scene(), FIELDS)


@pytest.mark.parametrize(
    "step", [A.convert_boxes(), A.one_hot(), A.boxes_from_masks(), A.iou_crop()], ids=str
)
def test_a_missing_field_is_named(run, step):
    with pytest.raises(ak.ConfigError, match=f"{step.name} needs a sample with"):
        run([step], {"image": IMAGE})
