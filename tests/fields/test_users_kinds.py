"""A kind of field that is added from outside the package works as the built-in ones do."""

import json
import pickle
import subprocess
import sys

import hydra
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import augkit as ak
from augkit import augmentations as A
from augkit.drawing import draw
from tests.fields.kinds import Arrows, Parts, Silent, Vectors

IMAGE = np.zeros((40, 60, 3), np.uint8)
ARROWS = np.float32([[10, 5, 20, 15, 1], [50, 30, 55, 35, -1]])
SAMPLE = {"image": IMAGE, "arrows": ARROWS, "labels": np.array([7, 8])}
FIELDS = {"arrows": Arrows(), "flow": Vectors(), "parts": Parts(), "secret": Silent()}
FLIP, DOUBLE = A.horizontal_flip(p=1), A.resize(size=(80, 120))

modes = pytest.mark.parametrize("mode", ["graph", "eager"])


def crop(sample):
    return ak.ops.crop(sample, top=2, left=4, size=(20, 30))


def pipeline(*steps, **options):
    return ak.Pipeline(list(steps), fields=FIELDS, seed=0, **options)


@modes
def test_points_flip_and_crop(mode):
    assert pipeline(FLIP, mode=mode)(SAMPLE)["arrows"].tolist() == [[50, 5, 40, 15, -1], [10, 30, 5, 35, 1]]
    cropped = pipeline(crop, mode=mode)(SAMPLE)
    assert cropped["arrows"].tolist() == [[6, 3, 16, 13, 1]] and cropped["labels"].tolist() == [7]


@modes
def test_points_batch(mode):
    fewer, none = (SAMPLE | {"arrows": ARROWS[:n].tolist(), "labels": [7] * n} for n in (1, 0))
    batch = pipeline(FLIP, mode=mode).batch([SAMPLE, fewer, none])
    assert batch["num_objects"].tolist() == [2, 1, 0]
    assert batch["arrows"][1].tolist() == [[50, 5, 40, 15, -1], [0] * 5] and not batch["arrows"][2].any()


def test_points_undo():
    batch = pipeline(FLIP, A.rotate(degrees=5), DOUBLE, A.record_transform()).batch([SAMPLE] * 3)
    assert abs(batch["arrows"] - ARROWS).min() > 1
    assert_allclose(ak.undo(batch["arrows"], batch["transform"], Arrows()), [ARROWS] * 3, atol=1e-4)


def test_points_save_pickle_and_go_into_a_config(tmp_path):
    made = pipeline(FLIP, A.random_crop(size=36))
    made.save(tmp_path / "saved.json", example=SAMPLE)
    copies = (
        ak.load(tmp_path / "saved.json"),
        pickle.loads(pickle.dumps(made)),
        hydra.utils.instantiate(made.to_config()),
    )
    for copy in copies:
        assert_array_equal(copy(SAMPLE, index=3)["arrows"], made(SAMPLE, index=3)["arrows"])


def test_loading_imports_no_kind_and_names_the_missing_one(tmp_path):
    pipeline(FLIP).save(path := tmp_path / "saved.json", example=SAMPLE)
    assert "tests.fields.kinds.Arrows" in json.dumps(json.loads(path.read_text()))
    code = f"import augkit as ak; ak.load({str(path)!r})"
    failed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "tests.fields.kinds.Arrows. Import the module that defines it" in failed.stderr


def test_points_are_checked_drawn_and_mixed():
    with pytest.raises(ak.DataError, match="field 'arrows': an arrow's side"):
        pipeline(FLIP)(SAMPLE | {"arrows": ARROWS * 2})
    with pytest.raises(ak.DataError, match="Arrows must be N×5 numbers"):
        pipeline(FLIP)(SAMPLE | {"arrows": ARROWS[:, :4]})
    picture = np.asarray(draw({"image": IMAGE, "arrows": ARROWS}, FIELDS))
    assert picture[10 * 3, 15 * 3].any() and not picture[25 * 3, 15 * 3].any()  # drawn three times as large
    assert pipeline(A.mixup()).batch([SAMPLE] * 2)["num_objects"].tolist() == [4, 4]
    with pytest.raises(ak.ConfigError, match="cutmix cannot merge the Arrows field 'arrows'; use mosaic"):
        pipeline(A.cutmix()).batch([SAMPLE] * 2)


@modes
def test_vectors_turn_with_the_picture_and_back(mode):
    flow = np.broadcast_to(np.float32([3, 0]), (40, 60, 2))
    result = pipeline(FLIP, DOUBLE, A.record_transform(), mode=mode)({"image": IMAGE, "flow": flow})
    assert_allclose(result["flow"], np.broadcast_to([-6, 0], (80, 120, 2)), atol=1e-5)
    assert_allclose(ak.undo(result["flow"], result["transform"], Vectors()), flow, atol=1e-5)


@pytest.mark.parametrize(
    ("step", "message"), [(A.perspective(p=1), "perspective"), (A.elastic(p=1), "displacement")]
)
def test_vectors_refuse_a_move_with_no_one_matrix(step, message):
    with pytest.raises(ak.AugkitError, match=f"Vectors.* cannot follow a {message}"):
        pipeline(step)({"image": IMAGE, "flow": np.ones((40, 60, 2), np.float32)})


@modes
def test_a_picture_with_channels_for_each_object(mode):
    parts = np.random.default_rng(0).random((2, 40, 60, 3), np.float32)
    empty = SAMPLE | {"arrows": ARROWS[:0], "labels": [], "parts": parts[:0]}
    batch = pipeline(crop, FLIP, mode=mode).batch([SAMPLE | {"parts": parts}, empty])
    assert_array_equal(batch["parts"], [parts[:1, 2:22, 33:3:-1], np.zeros((1, 20, 30, 3))])


def test_leading_axes_are_in_the_type():
    sample = SAMPLE | {"parts": np.zeros((2, 40, 60, 3), np.float32), "keypoints": np.zeros((4, 2))}
    leading = {key: node.type.leading for key, node in pipeline().trace(sample).inputs.items()}
    objects = ("objects",)
    assert leading == {"image": (), "arrows": objects, "labels": objects, "parts": objects, "keypoints": ()}


def flip_the_image_alone(sample):
    return sample | {"image": ak.ops.flip(sample["image"], horizontal=True)}


@modes
def test_a_kind_that_does_not_say_how_it_moves_is_refused_when_its_picture_does(mode):
    sample = {"image": IMAGE, "secret": ARROWS}
    assert_array_equal(pipeline(A.invert(p=1), mode=mode)(sample)["secret"], ARROWS)
    with pytest.raises(ak.TraceError, match="'secret' is Silent, which does not say how it moves"):
        pipeline(FLIP, mode=mode)(sample)
    with pytest.raises(ak.TraceError, match="'secret' no longer lies on field 'image'"):
        pipeline(flip_the_image_alone, mode=mode)(sample)
    with pytest.raises(ak.ConfigError, match="mixup cannot merge the Silent field"):
        pipeline(A.mixup(), mode=mode).batch([sample] * 2)
    with pytest.raises(ak.ConfigError, match="Silent does not say how it moves"):
        ak.undo(ARROWS, ak.ops.transform_of(IMAGE), Silent())
