import json
from functools import partial

import numpy as np
import pytest
from hydra.utils import instantiate

import augkit as ak
from augkit import augmentations as A
from augkit.config import build_fields
from tests.steps.draws import record


def shift(sample, amount=0):
    return ak.ops.scale_colors(sample, shift=amount)


def test_a_pipeline_round_trips_through_plain_data(registry):
    @ak.augmentation
    def local(sample, *, amount: float = 0.0):
        return shift(sample, ak.random.uniform(0, amount))

    fading = ak.schedule(epochs=[0, -1], values=[0.9, 0.1], kind="linear")
    steps = [
        A.random_crop(),
        A.one_of(steps=[A.horizontal_flip(p=fading), None, local(amount=0.3)], weights=[1, 5, 2]),
        partial(shift, amount=np.float32(0.125)),
        A.random_crop(size=6),
    ]
    fields = {"points": ak.Keypoints(flip_pairs=[(0, 1)])}
    before = {"shift": "one_of"}
    pipeline = ak.Pipeline(steps, fields=fields, seed=4, size=(8, 9), epochs=5, before=before)
    config = json.loads(json.dumps(pipeline.to_config()))
    assert config["steps"]["random_crop"]["_target_"] == "augkit.augmentations.random_crop"
    assert config["fields"]["points"]["_target_"] == "augkit.Keypoints"
    image = np.random.default_rng(0).integers(256, size=(12, 12, 3), dtype=np.uint8)
    samples = [{"image": image, "points": np.array([[1.0, 2], [5, 6]])}] * 16
    first, second = (
        one.batch(samples, indices=range(16), epoch=2) for one in (pipeline, instantiate(config))
    )
    np.testing.assert_equal(first, second)


def test_what_no_config_can_name_is_an_error():
    with pytest.raises(ak.ConfigError, match=r"steps\.sequence\.steps\.lambda is .* pipeline\.save"):
        ak.Pipeline([A.sequence(steps=[record("x")])]).to_config()


@pytest.mark.parametrize(
    "item", [ak.Mask(), ak.Mask, "Mask", {"_target_": "augkit.Mask"}, partial(ak.Mask, fill=0)]
)
def test_every_form_of_a_field(item):
    assert build_fields({"a": item, "b": None}) == {"a": ak.Mask()}
    assert build_fields([item]) == [ak.Mask()]


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"_target_": "augkit.Box"}, r"fields\.a: there is no field 'Box'\. Did you mean 'Boxes'"),
        ({"_target_": "augkit.Boxes", "fromat": 1}, r"fields\.a\.fromat .* Did you mean 'format'"),
        ({"_target_": "augkit.Boxes", "format": "xywj"}, r"fields\.a: format .* Did you mean 'xywh'"),
        ({"format": "xywh"}, r"fields\.a must be a field"),
    ],
)
def test_wrong_fields_name_their_key(item, message):
    with pytest.raises(ak.ConfigError, match=message):
        build_fields({"a": item})
