"""Values that could be taken for something else either come out right, or are refused with a remedy."""

import pickle
import re

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from augkit.fields.carrying import FieldedSample

RNG = np.random.default_rng(0)
IMAGE = RNG.integers(0, 256, (40, 48, 3), np.uint8)
CLASSES = RNG.integers(0, 9, (40, 48), np.uint8)
FLIP = A.horizontal_flip(p=1)

pytestmark = pytest.mark.parametrize("mode", ["graph", "eager"])


@pytest.mark.parametrize("form", ["array", "pil", "path"])
def test_a_label_of_the_images_size_is_a_mask(mode, form, tmp_path):
    Image.fromarray(CLASSES).save(tmp_path / "label.png")
    label = {"array": CLASSES, "pil": Image.fromarray(CLASSES), "path": tmp_path / "label.png"}[form]
    assert_array_equal(
        ak.Pipeline([FLIP], mode=mode)({"label": label, "image": IMAGE})["label"], CLASSES[:, ::-1]
    )


@pytest.mark.parametrize("label", [CLASSES[::2, ::2], CLASSES[None]], ids=["smaller", "channels first"])
def test_a_label_that_may_be_a_mask_is_refused_until_it_is_declared(mode, label):
    sample = {"image": IMAGE, "label": label}
    with pytest.raises(ak.DataError, match=r"field 'label'.*like that of a picture"):
        ak.Pipeline([FLIP], mode=mode)(sample)
    assert_array_equal(ak.Pipeline([FLIP], fields={"label": ak.Label()}, mode=mode)(sample)["label"], label)


def test_a_table_of_labels_stays(mode):
    assert_array_equal(
        ak.Pipeline([FLIP], mode=mode)({"image": IMAGE, "label": np.eye(3)})["label"], np.eye(3)
    )


@pytest.mark.parametrize(
    "step", [A.mixup(num_classes=10), A.cutmix(num_classes=10), A.one_hot(num_classes=10)]
)
def test_a_class_in_an_array_of_one_is_that_class(mode, step):
    def labels(wrap):
        samples = [{"image": IMAGE, "label": wrap(label)} for label in (3, 7, 0, 9)]
        return ak.Pipeline([step], seed=0, mode=mode).batch(samples, indices=range(4))["label"]

    assert labels(int).shape == (4, 10)
    assert_array_equal(labels(lambda label: np.uint8([label])), labels(int))


def test_a_count_in_an_array_of_one_keeps_its_shape(mode):
    sample = {"image": IMAGE, "boxes": [[0, 0, 4, 4], [20, 15, 30, 25]], "num_objects": np.int32([2])}
    pipeline = ak.Pipeline([A.center_crop(size=20)], mode=mode)
    counts = pipeline.batch([sample] * 2)["num_objects"]
    assert counts.tolist() == [[1], [1]] and counts.dtype == np.int32
    with pytest.raises(ak.DataError, match="is 3, but field 'boxes' has 2 rows"):
        pipeline(sample | {"num_objects": [3]})


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (CLASSES, CLASSES[:, ::-1]),
        (Image.fromarray(CLASSES), CLASSES[:, ::-1]),
        (Image.fromarray(IMAGE), IMAGE[:, ::-1]),
        (np.float32(IMAGE[..., :2]), IMAGE[:, ::-1, :2]),
        (np.stack([CLASSES] * 2), [CLASSES[:, ::-1]] * 2),
        (np.float32([[10, 5], [40, 30]]), [[38, 5], [8, 30]]),
        (np.float32([[10, 5, 40, 30]]), [[8, 5, 38, 30]]),
    ],
    ids=["mask", "pil mask", "pil image", "raster", "masks", "points", "boxes"],
)
def test_the_declaration_that_an_error_offers_makes_the_value_follow(mode, value, expected):
    sample = {"image": IMAGE, "extra": value}
    with pytest.raises(ak.DataError) as refused:
        ak.Pipeline([FLIP], mode=mode)(sample)
    fields = eval(re.search(r"fields=(\{.*\})", str(refused.value))[1])
    assert_array_equal(ak.Pipeline([FLIP], fields=fields, mode=mode)(sample)["extra"], expected)


@pytest.mark.parametrize(("value", "remedy"), [(CLASSES, r"ak.Mask\(\)"), (CLASSES[None], r"ak.Masks\(\)")])
def test_a_picture_is_no_per_object_value(mode, value, remedy):
    with pytest.raises(ak.DataError, match=f"field 'labels'.*Declare {remedy}"):
        ak.Pipeline([FLIP], mode=mode)({"image": IMAGE, "labels": value})


def test_bands_first_are_refused_unless_declared(mode):
    bands, crop = np.zeros((13, 64, 64), np.uint16), [A.center_crop(size=8)]
    with pytest.raises(ak.DataError, match="looks channels first"):
        ak.Pipeline(crop, mode=mode)(bands)
    assert ak.Pipeline(crop, fields=ak.Image(shape=(None, None, 64)), mode=mode)(bands).shape == (8, 8, 64)


@pytest.mark.parametrize(("key", "value"), [("keypoints", [[45, 10]]), ("boxes", [[2, 2, 45, 10]])])
def test_coordinates_that_outgrow_their_dtype_are_refused(mode, key, value):
    samples = [{"image": IMAGE, key: np.uint8(value) // part} for part in (2, 1)]
    enlarge = [A.resize(size=(320, 384))]
    with pytest.raises(ak.DataError, match=r"sample 1.*moved to 360, which uint8 cannot hold"):
        ak.Pipeline(enlarge, mode=mode).batch(samples)
    fields = {key: ak.fields.DEFAULT_FIELDS[key].replace(dtype="float32")}
    assert_array_equal(ak.Pipeline(enlarge, fields=fields, mode=mode)(samples[1])[key], np.multiply(value, 8))


def test_a_hidden_keypoint_need_not_fit_its_dtype(mode):
    sample = {"image": IMAGE, "keypoints": np.uint8([[1, 1, 2], [24, 20, 2]])}
    assert ak.Pipeline([A.center_crop(size=20)], mode=mode)(sample)["keypoints"].tolist() == [
        [0, 0, 0],
        [10, 10, 2],
    ]


@pytest.mark.parametrize("fill", [0.5, 300, -1, (0, 0, 256)])
def test_a_fill_in_other_units_is_refused(mode, fill):
    with pytest.raises(ak.AugkitError, match="a uint8 image takes levels from 0 to 255"):
        ak.Pipeline([lambda s: ak.ops.pad(s, top=1, fill=fill)], mode=mode)(IMAGE)


def test_an_array_on_the_host_whose_class_could_be_on_a_gpu(mode):
    class Either:
        @property
        def __cuda_array_interface__(self):
            raise AttributeError("this one is on the host")

        def __array__(self, dtype=None, copy=None):
            return IMAGE

    assert_array_equal(ak.Pipeline([FLIP], mode=mode)({"image": Either()})["image"], IMAGE[:, ::-1])


SIDED = {"keypoints": ak.Keypoints(flip_pairs=[(0, 1)]), "mask": ak.Mask(fill=255)}
POSE = {"image": IMAGE, "mask": CLASSES, "keypoints": np.float32([[10, 5], [40, 30]])}
SWAPPED, UNSWAPPED = [[8, 30], [38, 5]], [[38, 5], [8, 30]]


@pytest.mark.parametrize("cache", [None, "memory"])
def test_carried_fields_hold_through_subsets_concatenation_and_pickling(mode, cache):
    sample = FieldedSample(POSE, SIDED)
    data = torch.utils.data.ConcatDataset(
        [[sample], [pickle.loads(pickle.dumps(sample)) | {"image": torch.tensor(IMAGE)}]]
    )
    pipeline = ak.Pipeline([FLIP, lambda s: ak.ops.pad(s, bottom=1)], mode=mode)
    (batch,) = ak.Loader(torch.utils.data.Subset(data, [1, 0]), pipeline, batch_size=2, cache=cache)
    assert batch["keypoints"].tolist() == [SWAPPED] * 2 and (batch["mask"][:, -1] == 255).all()


def test_each_call_goes_by_its_own_samples_fields_and_the_pipelines_win(mode):
    pipeline, sample = ak.Pipeline([FLIP], mode=mode), FieldedSample(POSE, SIDED)
    assert [pipeline(one)["keypoints"].tolist() for one in (sample, POSE, sample)] == [
        SWAPPED,
        UNSWAPPED,
        SWAPPED,
    ]
    assert (
        ak.Pipeline([FLIP], fields={"keypoints": ak.Keypoints()}, mode=mode)(sample)["keypoints"].tolist()
        == UNSWAPPED
    )


def test_samples_that_disagree_cannot_share_a_batch_until_the_pipeline_decides(mode):
    samples = [FieldedSample(POSE, SIDED), POSE]
    with pytest.raises(ak.ConfigError, match="disagree on what"):
        ak.Pipeline([FLIP], mode=mode).batch(samples)
    assert ak.Pipeline([FLIP], fields=SIDED, mode=mode).batch(samples)["keypoints"].tolist() == [SWAPPED] * 2


def test_unlabelled_reflections_get_a_warning(mode, recwarn):
    pipeline = ak.Pipeline([A.pad(padding=4, padding_mode="symmetric")], mode=mode)
    pipeline({"image": IMAGE, "mask": CLASSES})
    assert not recwarn.list
    with pytest.warns(UserWarning, match="reflection gets no box"):
        pipeline({"image": IMAGE, "boxes": [[1, 4, 3, 6]]})


def test_a_replaced_value_is_in_the_default_units_and_keeps_its_sides(mode):
    sample = FieldedSample(POSE | {"boxes": [[10, 5, 20, 20]]}, SIDED | {"boxes": ak.Boxes("xywh")})
    pipeline = ak.Pipeline([FLIP], mode=mode)
    converted = sample | {"boxes": [[10, 5, 30, 25]]}
    converted["keypoints"] = POSE["keypoints"].astype(np.float64)
    assert pipeline(sample)["boxes"].tolist() == [[18, 5, 20, 20]]
    assert pipeline(converted)["boxes"].tolist() == [[18, 5, 38, 25]]
    assert pipeline(converted)["keypoints"].tolist() == SWAPPED


def test_a_pipeline_saved_with_a_sources_sample_takes_any_size(mode, tmp_path):
    ak.Pipeline([FLIP], mode=mode).save(tmp_path / "p.json", example=ak.sources.arrays(image=IMAGE[None])[0])
    assert_array_equal(ak.load(tmp_path / "p.json")({"image": IMAGE[:9]})["image"], IMAGE[:9, ::-1])
