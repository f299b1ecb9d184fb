"""Samples in Albumentations' forms come back as Albumentations returns them."""

import numpy as np
import pytest

import augkit as ak
from tests.translation.albumentations_cases import BOXES, HEIGHT, IMAGE, LABELS, MASK, OTHER, WIDTH, alb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CORNERS = np.float64([*BOXES, (70, 2, 90, 12), (30, 20, 60, 50)])
FRAME = np.array([WIDTH, HEIGHT] * 2)
STARTS, SIDES = CORNERS[:, :2], CORNERS[:, 2:] - CORNERS[:, :2]
IN_FORMAT = {
    "pascal_voc": CORNERS,
    "coco": np.c_[STARTS, SIDES],
    "yolo": np.c_[STARTS + SIDES / 2, SIDES] / FRAME,
    "albumentations": CORNERS / FRAME,
}
NAMES = ["a", "b", "c", "d"]


def moves():
    return [alb.Crop(8, 4, 64, 56), alb.HorizontalFlip(p=1), alb.Pad((3, 1)), alb.VerticalFlip(p=1)]


def assert_as_there(compose, tolerance=1e-3, **sample):
    sample = {"image": IMAGE, **sample}
    ours, theirs = ak.from_albumentations(compose, strict=True)(**sample), compose(**sample)
    assert ours.keys() == theirs.keys()
    for key, expected in theirs.items():
        assert type(ours[key]) is type(expected), key
        if expected is None or np.asarray(expected).dtype.kind in "UO":
            assert np.array_equal(ours[key], expected), key
        elif key != "image" or tolerance < 1:
            assert np.shape(ours[key]) == np.shape(expected), key
            np.testing.assert_allclose(ours[key], expected, atol=tolerance, err_msg=key)
    return ours


@pytest.mark.parametrize("format", IN_FORMAT)
@pytest.mark.parametrize("extra", [0, 2])
def test_boxes(format, extra):
    rows = np.c_[IN_FORMAT[format], np.arange(4 * extra).reshape(4, extra)]
    compose = alb.Compose(moves(), alb.BboxParams(format, ["names", "ids"]))
    out = assert_as_there(compose, bboxes=list(map(tuple, rows)), names=NAMES, ids=[5, 6, 7, 8])
    assert out["names"] == ["a", "b", "d"]
    assert_as_there(compose, bboxes=rows.astype(np.float32), names=NAMES, ids=[0.5, 1, 2, 3])
    assert_as_there(compose, bboxes=[], names=[], ids=[])


@pytest.mark.parametrize(
    "limits",
    [
        {"min_area": 300},
        {"min_area": 300, "check_each_transform": False},
        {"min_visibility": 0.5},
        {"min_visibility": 0.7},
        {"min_width": 15},
        {"min_height": 21},
        {"max_accept_ratio": 1.2},
    ],
    ids=str,
)
def test_limits_hold_after_each_transform(limits):
    steps = [alb.Crop(20, 0, 96, 72), alb.Crop(0, 16, 44, 72), alb.Resize(112, 88, interpolation=0)]
    compose = alb.Compose(steps, alb.BboxParams("pascal_voc", ["names"], **limits))
    assert 0 < len(assert_as_there(compose, bboxes=CORNERS, names=NAMES)["names"]) < 4


@pytest.mark.parametrize(
    ("options", "box", "words"),
    [
        ({"clip": True, "min_visibility": 0.9}, (-40, 10, 20, 90), "sticks out.*clip=True"),
        ({"filter_invalid_bboxes": True}, (30, 10, 20, 40), "ends before it starts.*filter_invalid_bboxes"),
    ],
)
def test_bad_boxes_need_their_option(options, box, words):
    sample = {"image": IMAGE, "bboxes": [BOXES[0], box], "labels": LABELS}
    strict, lenient = (
        alb.Compose([alb.HorizontalFlip(p=1)], alb.BboxParams("pascal_voc", ["labels"], **x))
        for x in ({}, options)
    )
    assert_as_there(lenient, **sample)
    with pytest.raises(ak.DataError, match=words):
        ak.from_albumentations(strict)(**sample)


def test_labels_must_be_there_and_be_as_many():
    pipeline = ak.from_albumentations(alb.Compose(moves(), alb.BboxParams("pascal_voc", ["names"])))
    with pytest.raises(ak.DataError, match="'names' has 4 labels for 2 boxes"):
        pipeline(image=IMAGE, bboxes=BOXES, names=NAMES)
    with pytest.raises(ak.ConfigError, match="label_fields names 'names'"):
        pipeline(image=IMAGE, bboxes=BOXES)


POINTS = np.float64(
    [(8, 4, 10, 2, 7), (63, 55, 200, 3, 8), (64, 30, 0, 1, 9), (7, 30, 45, 1, 1), (20.25, 9, 100, 5, 2)]
)


@pytest.mark.parametrize("format", ["xy", "yx", "xya", "xys", "xyas", "xysa", "xyz"])
@pytest.mark.parametrize("removes", [False, True])
def test_keypoints(format, removes):
    rows = POINTS[:, [{"x": 0, "y": 1, "a": 2, "s": 3, "z": 3}[letter] for letter in format] + [4]]
    turn = alb.Affine(scale=1.1, rotate=(20, 20), p=1)
    compose = alb.Compose([*moves(), turn], keypoint_params=alb.KeypointParams(format, ["parts"], removes))
    sample = {"keypoints": list(map(tuple, rows)), "parts": [*NAMES, "e"]}
    ours, theirs = (x(image=IMAGE, **sample) for x in (ak.from_albumentations(compose), compose))
    assert ours["parts"] == theirs["parts"] and (len(ours["parts"]) < 5) == removes
    np.testing.assert_allclose(ours["keypoints"], theirs["keypoints"], atol=1e-2)
    assert ak.from_albumentations(compose)(image=IMAGE, keypoints=[], parts=[])["keypoints"] == []


def test_keypoints_on_the_rim_stay_and_radians_are_radians():
    compose = alb.Compose(
        [alb.VerticalFlip(p=1)], keypoint_params=alb.KeypointParams("xya", angle_in_degrees=False)
    )
    assert_as_there(compose, 0.5, keypoints=[(0, 0, 1), (WIDTH - 1, HEIGHT - 1, 2), (WIDTH - 0.1, 5, 3)])


@pytest.mark.parametrize(
    "transform",
    [
        alb.Resize(216, 192),
        alb.D4(),
        alb.Perspective(p=1),
        alb.ElasticTransform(alpha=80, sigma=9, p=1),
        alb.RandomGridShuffle(p=1),
        alb.RandomResizedCrop((150, 150), scale=(0.7, 1)),
    ],
    ids=lambda transform: type(transform).__name__,
)
def test_a_keypoint_stays_on_its_pixel(transform):
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    spot = np.exp(-((x - 44) ** 2 + (y - 34) ** 2) / 3).astype(np.float32)
    pipeline = ak.from_albumentations(alb.Compose([transform], keypoint_params={"format": "xy"}, seed=0))
    for _ in range(4):
        out = pipeline(image=spot, keypoints=[(44, 34)])
        centre = [
            (out["image"] * along).sum() / out["image"].sum() for along in np.indices(out["image"].shape)
        ]
        np.testing.assert_allclose(out["keypoints"], [centre[::-1]], atol=0.2)


def test_holes_take_the_keypoints_and_boxes_that_they_hide():
    hole = alb.CoarseDropout((1, 1), (HEIGHT, HEIGHT), (WIDTH, WIDTH), fill_mask=9, p=1)
    compose = alb.Compose([hole], alb.BboxParams("pascal_voc", ["labels"]), alb.KeypointParams("xy"))
    out = assert_as_there(
        compose, bboxes=BOXES, labels=LABELS, keypoints=[(3, 4)], mask=MASK, masks=[MASK] * 3
    )
    assert out["bboxes"] == out["keypoints"] == []


@pytest.mark.parametrize("count", [0, 1, 4])
def test_masks_stay_when_boxes_leave(count):
    masks = [np.roll(MASK, 9 * n, axis=1) for n in range(count)]
    compose = alb.Compose([*moves(), alb.Pad(2, fill_mask=7)], alb.BboxParams("pascal_voc", ["rows"]))
    assert len(assert_as_there(compose, bboxes=CORNERS, rows=[0, 1, 2, 3], masks=masks)["masks"]) == count


def test_empty_masks_stay_under_holes_and_in_shuffled_cells():
    masks = np.stack([MASK, MASK * 0])
    out = ak.from_albumentations(alb.CoarseDropout(fill_mask=0, p=1))(image=IMAGE, mask=MASK, masks=masks)
    assert np.array_equal(out["masks"], [out["mask"], MASK * 0])
    shuffle = ak.from_albumentations(
        alb.Compose([alb.RandomGridShuffle(p=1)], {"format": "pascal_voc"}, seed=0)
    )
    out = shuffle(image=IMAGE, mask=MASK, masks=masks, bboxes=BOXES)
    assert np.array_equal(out["masks"], [out["mask"], MASK * 0]) and not np.array_equal(out["mask"], MASK)


def test_additional_targets():
    targets = {"twin": "image", "parts": "mask", "layers": "masks", "heads": "bboxes", "marks": "keypoints"}
    compose = alb.Compose([*moves(), alb.InvertImg(p=1)], {"format": "pascal_voc"}, {"format": "xy"}, targets)
    labels = {
        "bboxes": np.c_[CORNERS, 1:5],
        "heads": CORNERS[1:],
        "keypoints": POINTS[:2],
        "marks": POINTS[:, :2],
    }
    assert_as_there(
        compose, twin=IMAGE[::-1].copy(), parts=MASK, layers=np.stack([MASK] * 2), mask=None, **labels
    )


def test_label_fields_beside_more_boxes():
    compose = alb.Compose(
        moves(), alb.BboxParams("pascal_voc", ["names"]), additional_targets={"heads": "bboxes"}
    )
    out = ak.from_albumentations(compose)(image=IMAGE, bboxes=CORNERS, names=NAMES, heads=CORNERS[2:])
    assert out["names"] == ["a", "b", "d"] and np.allclose(out["heads"], out["bboxes"][2:])


@pytest.mark.parametrize("image", [IMAGE, IMAGE[..., 0].copy(), np.dstack([IMAGE, MASK])], ids=np.shape)
@pytest.mark.parametrize("transpose_mask", [False, True])
def test_to_tensor(image, transpose_mask):
    pytest.importorskip("torch")
    steps = [alb.InvertImg(p=1), alb.Normalize(0.4, 0.2), alb.ToTensorV2(transpose_mask)]
    compose = alb.Compose(steps, alb.BboxParams("yolo", ["names"], min_area=1))
    assert_as_there(
        compose, image=image, mask=np.dstack([MASK, 2 * MASK]), bboxes=IN_FORMAT["yolo"], names=NAMES
    )


def test_a_batch_keeps_each_samples_labels():
    compose = alb.Compose(moves(), alb.BboxParams("yolo"), alb.KeypointParams("xy"))
    rows = np.c_[IN_FORMAT["yolo"], 1:5].tolist()
    samples = [{"image": IMAGE, "bboxes": rows[:n], "keypoints": POINTS[:n, :2].tolist()} for n in (0, 4, 1)]
    batch = ak.from_albumentations(compose).batch(samples)
    assert batch["num_objects"].tolist() == [0, 3, 1]
    for row, sample in enumerate(samples[1:], 1):
        theirs = compose(**sample)
        np.testing.assert_allclose(
            batch["bboxes"][row, : batch["num_objects"][row]], theirs["bboxes"], atol=1e-5
        )
        points = batch["keypoints"][row]
        np.testing.assert_allclose(points[~np.isnan(points[:, 0])], theirs["keypoints"], atol=1e-3)


def test_a_mosaics_labels_lie_on_their_pictures():
    def item(number, size):
        mask = np.zeros(size, np.uint8)
        mask[8:-8, 8:-8] = number
        labels = {"bboxes": [(8, 8, size[1] - 8, size[0] - 8)], "labels": [number], "parts": [number]}
        return {"image": np.dstack([mask] * 3), "mask": mask, "keypoints": [(20, 20), (25, 28)], **labels} | {
            "parts": [number] * 2
        }

    mosaic = alb.Mosaic(target_size=(110, 100), cell_shape=(60, 60), interpolation=0, p=1)
    compose = alb.Compose(
        [mosaic], alb.BboxParams("pascal_voc", ["labels"]), alb.KeypointParams("xy", ["parts"])
    )
    others = [item(n, (40 + n, 44)) for n in (2, 3, 4)]
    out = ak.from_albumentations(compose, seed=0)(**item(1, OTHER.shape[:2]), mosaic_metadata=others)
    assert sorted(out["labels"]) == [1, 2, 3, 4] and np.array_equal(out["image"][..., 0], out["mask"])
    for box, label in zip(out["bboxes"], out["labels"], strict=True):
        y, x = np.nonzero(out["mask"] == label)
        np.testing.assert_allclose(box, [x.min(), y.min(), x.max() + 1, y.max() + 1], atol=1)
    assert [out["mask"][round(y), round(x)] for x, y in out["keypoints"]] == out["parts"] and len(
        out["parts"]
    ) == 8
