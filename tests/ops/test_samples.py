"""Values that steps rename, derive or reorder must still be moved as what they are."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit import ops

IMAGE = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
MODES = pytest.mark.parametrize("mode", ["graph", "eager"])
MIRROR = A.horizontal_flip(p=1)


@MODES
@pytest.mark.parametrize(
    ("field", "boxes_of"), [(ak.Value(), lambda raw: raw), (ak.PerObject(), lambda raw: raw[:, :4])]
)
def test_numbers_put_under_the_name_boxes_are_boxes(field, boxes_of, mode):
    steps = [lambda s: {"image": s["image"], "boxes": boxes_of(s["raw"])}, MIRROR]
    result = ak.Pipeline(steps, fields={"raw": field}, mode=mode)({"image": IMAGE, "raw": [[1, 1, 4, 4]]})
    assert result["boxes"].tolist() == [[12, 1, 15, 4]]


@MODES
def test_a_declaration_wins_over_the_name(mode):
    steps = [lambda s: {**s, "boxes": ops.declare(s["boxes"], ak.Value())}, MIRROR]
    assert ak.Pipeline(steps, mode=mode)({"image": IMAGE, "boxes": [[1, 1, 4, 4]]})["boxes"].tolist() == [
        [1, 1, 4, 4]
    ]


@MODES
def test_a_channel_put_under_the_name_mask_is_a_mask(mode):
    steps = [lambda x: {"mask": x[..., 2], "image": x}, A.invert(), A.resize(size=(4, 16))]
    assert np.array_equal(ak.Pipeline(steps, mode=mode)(IMAGE)["mask"], IMAGE[1::3, :, 2])


def test_a_map_that_a_step_derives_from_the_image_needs_a_field():
    steps = [lambda x: {"image": x, "edges": x.max(-1)}, MIRROR]
    with pytest.raises(ak.TraceError, match=r"'edges'.*ak.Mask"):
        ak.Pipeline(steps)(IMAGE)
    result = ak.Pipeline(steps, fields={"edges": ak.Mask()})(IMAGE)
    assert np.array_equal(result["edges"], IMAGE.max(-1)[:, ::-1])


@MODES
@pytest.mark.parametrize("number", [int, np.int32])
def test_a_count_and_a_label_may_change_places(number, mode):
    steps = [lambda s: [s[0], s[1], s[3], s[2]], A.center_crop(size=4)]
    pipeline = ak.Pipeline(steps, fields=[ak.Image(), ak.Boxes(), ak.Count(), ak.Label()], mode=mode)
    *_, label, count = pipeline((IMAGE, [[0, 0, 2, 2], [6, 4, 10, 8]], number(2), number(7)))
    assert (label, count) == (7, 1) and type(label) is type(count) is number


@MODES
@pytest.mark.parametrize(("old", "new"), [("label", "y"), ("class", "label")])
def test_a_renamed_label_is_mixed(old, new, mode):
    steps = [lambda s: {"image": s["image"], new: s[old]}, A.mixup(num_classes=3)]
    batch = ak.Pipeline(steps, seed=0, mode=mode).batch([{"image": IMAGE, old: i} for i in (0, 1)])
    assert batch[new].shape == (2, 3) and (batch[new][:, :2] > 0).all()


@MODES
def test_where_gives_the_frame_of_the_value_that_it_chooses(mode):
    def step(s):
        never = ak.random.uniform(0, 1) > 1
        return {key: ops.where(never, ops.flip(value, horizontal=True), value) for key, value in s.items()}

    result = ak.Pipeline([step, A.record_transform()], mode=mode)({"image": IMAGE, "boxes": [[1, 1, 4, 4]]})
    assert ak.undo({"boxes": result["boxes"]}, result["transform"])["boxes"].tolist() == [[1, 1, 4, 4]]


@MODES
def test_normalized_points_move_on_after_only_the_image_is_resized(mode):
    steps = [
        lambda s: {**s, "image": ops.resize(s["image"], size=(6, 8))},
        lambda s: ops.crop(s, top=0, left=0, size=(3, 4)),
    ]
    fields = {"boxes": ak.Boxes(normalized=True), "keypoints": ak.Keypoints(normalized=True)}
    sample = {"image": IMAGE, "boxes": [[0, 0, 0.25, 0.5]], "keypoints": [[0.25, 0.25]]}
    result = ak.Pipeline(steps, fields=fields, mode=mode)(sample)
    assert result["boxes"].tolist() == [[0, 0, 0.5, 1]] and result["keypoints"].tolist() == [[0.5, 0.5]]


@MODES
def test_normalized_boxes_are_padded_with_their_image_and_not_its_copy(mode):
    steps = [lambda s: {"small": ops.resize(s["image"], size=(4, 4)), **s}]
    samples = [{"image": IMAGE[:height], "boxes": [[0, 0, 1, 1]]} for height in (6, 12)]
    batch = ak.Pipeline(steps, fields={"boxes": ak.Boxes(normalized=True)}, mode=mode).batch(samples)
    assert batch["boxes"].tolist() == [[[0, 0, 1, 0.5]], [[0, 0, 1, 1]]]


@MODES
def test_a_class_that_a_mask_cannot_hold_is_refused(mode):
    def ignoring(dtype):
        steps = [lambda s: {"mask": ops.where(s["mask"] == 255, -1, ops.cast(s["mask"], dtype))}]
        return ak.Pipeline(steps, mode=mode)({"mask": np.array([[255, 1]], np.uint8)})["mask"]

    assert ignoring("int16").tolist() == [[-1, 1]]
    with pytest.raises(ak.TraceError, match="cannot hold -1"):
        ignoring("uint8")


@MODES
def test_a_label_may_be_replaced_in_some_samples(mode):
    steps = [lambda s: {"label": 9} if s["label"] > 0 else s]
    labels = ak.Pipeline(steps, mode=mode).batch([{"label": np.int32(i)} for i in (0, 1)])["label"]
    assert labels.tolist() == [0, 9] and labels.dtype == np.int32


@MODES
def test_a_step_cannot_write_to_the_users_array(mode):
    image = IMAGE.copy()
    with pytest.raises(ak.TraceError):
        ak.Pipeline([lambda x: x.fill(0) or x], mode=mode)(image)
    assert np.array_equal(image, IMAGE) and image.flags.writeable
