"""What cannot be exported says so at export, and a bad sample fails there as it does in the pipeline."""

import numpy as np
import pytest
import tensorflow as tf

import augkit as ak
from augkit import augmentations as A
from tests.lowered.comparison import assert_alike, onnx_function
from tests.released import cases

SAMPLE = cases.samples("image", "boxes", "label")[0]


@ak.custom_op
def darken(image, by):
    return image // by


def darker(sample):
    return sample | {"image": darken(sample["image"], by=2)}


def mirror_by_hand(sample):
    return sample | {"image": sample["image"][:, ::-1]}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (
            A.jpeg(p=0.5),
            r"step 'mine' \(jpeg\).*the op 'jpeg' cannot be exported to TensorFlow: it is computed by Python",
        ),
        (A.mixup(num_classes=4), "step 'mine'.*the op 'partner' .* it mixes samples"),
        (darker, r"step 'mine'.*test_refusals.py:\d+: the op 'custom' .* @darken.tensorflow"),
        (mirror_by_hand, "step 'mine'.*the op 'index' .* use ak.ops.crop or flip"),
    ],
)
def test_tensorflow_names_the_step_and_the_op(step, message):
    with pytest.raises(ak.ConfigError, match=message):
        ak.Pipeline({"mine": step}).to_tf_function(SAMPLE)


def test_onnx_refuses_a_draw_and_writes_nothing(tmp_path):
    with pytest.raises(
        ak.ConfigError, match=r"step 'horizontal_flip'.*'coin_flip' cannot be exported to ONNX: it draws"
    ):
        ak.Pipeline([A.horizontal_flip()]).to_onnx(tmp_path / "flip.onnx", example=SAMPLE)
    assert not list(tmp_path.iterdir())


def test_polygons_are_refused_by_name():
    with pytest.raises(ak.ConfigError, match="the field 'polygons' cannot be exported"):
        ak.Pipeline([]).to_tf_function(cases.samples("image", "polygons")[0])


def test_a_variant_is_saved_with_its_operator_and_held_to_its_declaration(tmp_path):
    halve = ak.custom_op(lambda image, by: image // by)
    pipeline = ak.Pipeline([lambda sample: sample | {"image": halve(sample["image"], by=2)}])
    halve.tensorflow(lambda image, by: tf.cast(image, tf.float32))
    with pytest.raises(ak.ConfigError, match=r"returned .*float32.* declared to return Image uint8"):
        pipeline.to_tf_function(SAMPLE)
    halve.tensorflow(lambda image, by: image // tf.cast(by, tf.uint8))
    pipeline.save(tmp_path / "halve.json", example=SAMPLE)
    assert_alike(pipeline, ak.load(tmp_path / "halve.json", trust_code=True).to_tf_function(SAMPLE), [SAMPLE])


def picky(sample):
    if sample["label"] > 1:
        ak.ops.require(sample["label"] < 50, "the label {} is too large", sample["label"])
        sample["image"] = ak.ops.flip(sample["image"], horizontal=True)  # and the boxes stay behind
    return sample


def test_a_bad_sample_fails_in_both(tmp_path):
    pipeline = ak.Pipeline([picky], verify=False)
    functions = [pipeline.to_tf_function(SAMPLE), onnx_function(pipeline, SAMPLE, tmp_path / "picky.onnx")]
    for function in functions:
        assert_alike(pipeline, function, [SAMPLE])
        for change, message in [
            ({"label": 51}, "is too large"),
            ({"label": 2}, "boxes.{1,3} it does not lie on the image"),
            ({"boxes": np.float32([[9, 9, 2, 2]])}, "boxes.{1,3} a box ends before it starts"),
            ({"boxes": np.float32([[0.1, 0.1, 0.5, 0.5]])}, "it looks normalized"),
        ]:
            with pytest.raises(ak.AugkitError):
                pipeline(SAMPLE | change)
            with pytest.raises(Exception, match=message):
                function(SAMPLE | change)


def test_another_kind_of_sample_is_refused():
    function = ak.Pipeline([A.normalize()]).to_tf_function(SAMPLE)
    with pytest.raises(ak.DataError, match=r"field 'image': it is float32.*made for Image uint8"):
        function(SAMPLE | {"image": np.float32(SAMPLE["image"])})
    with pytest.raises(ak.DataError, match=r"it has the fields \['image'\]"):
        function({"image": SAMPLE["image"]})
