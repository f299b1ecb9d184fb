"""The operations against Pillow, and what each policy draws. tests/parity has torchvision and timm."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

import augkit as ak
from augkit import augmentations as A
from augkit.augmentations.policies import STANDARD, Operations
from tests.augmentations import markers
from tests.augmentations.draws import outcomes
from tests.pictures import scene

IMAGE = scene(40, 60)
PICTURE = Image.fromarray(IMAGE)
FILL = (10, 200, 30)


def affine(*matrix):
    return PICTURE.transform(PICTURE.size, Image.Transform.AFFINE, matrix, fillcolor=FILL)


def torchvision_set(t):
    """What each operation of torchvision's RandAugment makes at the level t, with either sign."""
    found = {
        ("identity", 1): PICTURE,
        ("posterize", 1): ImageOps.posterize(PICTURE, 8 - round(4 * t)),
        ("solarize", 1): ImageOps.solarize(PICTURE, 255 * (1 - t)),
        ("autocontrast", 1): ImageOps.autocontrast(PICTURE),
        ("equalize", 1): ImageOps.equalize(PICTURE),
    }
    for sign in (-1, 1):
        found |= {
            ("shear_x", sign): affine(1, sign * 0.3 * t, 0, 0, 1, 0),
            ("shear_y", sign): affine(1, 0, 0, sign * 0.3 * t, 1, 0),
            ("translate_x", sign): affine(1, 0, -sign * int(t * 60 * 150 / 331), 0, 1, 0),
            ("translate_y", sign): affine(1, 0, 0, 0, 1, -sign * int(t * 40 * 150 / 331)),
            ("rotate", sign): PICTURE.rotate(sign * 30 * t, fillcolor=FILL),
            ("brightness", sign): ImageEnhance.Brightness(PICTURE).enhance(1 + sign * 0.9 * t),
            ("saturation", sign): ImageEnhance.Color(PICTURE).enhance(1 + sign * 0.9 * t),
            ("contrast", sign): ImageEnhance.Contrast(PICTURE).enhance(1 + sign * 0.9 * t),
            ("sharpness", sign): ImageEnhance.Sharpness(PICTURE).enhance(1 + sign * 0.9 * t),
        }
    return {key: np.asarray(picture, float) for key, picture in found.items()}


EXPECTED = torchvision_set(17 / 30)


@pytest.mark.parametrize(("name", "sign"), EXPECTED)
def test_operations_are_pillows(name, sign):
    operation = getattr(Operations(STANDARD, "nearest", FILL, None), name)
    out = ak.Pipeline([lambda image: operation(image, 17 / 30, sign)])(IMAGE)
    assert (abs(out - EXPECTED[name, sign]) <= 1).mean() > 0.99


def test_rand_augment_draws_evenly_with_either_sign():
    step = A.rand_augment(num_ops=1, magnitude=17, interpolation="nearest", fill=FILL)
    candidates = np.stack(list(EXPECTED.values()))[:, ::3, ::3]
    errors = np.stack(
        [abs(candidates - out[::3, ::3]).mean(axis=(1, 2, 3)) for out in outcomes(step, IMAGE, 1400)]
    )
    assert errors.min(axis=1).max() < 1
    shares = np.bincount(errors.argmin(axis=1)) / len(errors)
    expected = [1 / 28 if (name, -1) in EXPECTED else 1 / 14 for name, _ in EXPECTED]
    np.testing.assert_allclose(shares, expected, atol=0.02)


def test_timms_variant_skips_each_operation_half_the_time():
    untouched = (outcomes(A.rand_augment(variant="timm"), IMAGE, 1000) == IMAGE).all(axis=(1, 2, 3))
    assert untouched.mean() == pytest.approx(0.25, abs=0.04)


def test_a_sample_pays_only_for_what_it_drew():
    pipeline = ak.Pipeline([A.trivial_augment()], seed=0)
    costly = {"warp", "equalize", "autocontrast", "adjust_contrast", "adjust_sharpness", "posterize"}
    assert costly <= {node.op for node in pipeline.trace(IMAGE).nodes}
    assert (
        max(
            sum(op.text.partition("(")[0] in costly for op in pipeline.explain(IMAGE, index=i).ops)
            for i in range(20)
        )
        == 1
    )


def test_trivial_augment_shifts_by_up_to_32_pixels():
    point = {"image": scene(80, 80), "keypoints": np.float32([[40, 40], [0, 0]])}
    moved = ak.Pipeline([A.trivial_augment()], seed=0).batch([point] * 2000, indices=range(2000))["keypoints"]
    shifts = moved - point["keypoints"]
    shifts = shifts[(shifts[:, 0] == shifts[:, 1]).all(axis=1), 0]
    assert (shifts == shifts.round()).all()
    assert (shifts.min(), shifts.max()) == (-32, 32)


@pytest.mark.parametrize("step", [A.rand_augment, A.trivial_augment, A.auto_augment])
def test_annotations_move_with_the_picture(step):
    """The colour operations get an image of their own, so that the paint stays."""
    pipeline = ak.Pipeline([step(only="spare")], fields={**markers.FIELDS, "spare": ak.Image()}, seed=0)
    sample = markers.scene() | {"spare": scene(markers.HEIGHT, markers.WIDTH)}
    outs = [pipeline(sample, index=index) for index in range(12)]
    assert sum(markers.assert_in_step(out, keeps_rectangles=False) for out in outs) > 50
    assert any(not np.array_equal(out["boxes"], sample["boxes"]) for out in outs)


def test_augmix_moves_nothing_that_has_annotations():
    dot = np.zeros((21, 21, 3), np.uint8)
    dot[4, 15] = 100
    pipeline = ak.Pipeline([A.augmix(severity=10, all_ops=False)], seed=0)
    annotated = pipeline.batch(
        [{"image": dot, "keypoints": np.float32([[15.5, 4.5]])}] * 50, indices=range(50)
    )
    alone = pipeline.batch([{"image": dot}] * 50, indices=range(50))

    def spreads(images):
        return ((images != images[:, :1, :1]).any(axis=-1).sum(axis=(1, 2)) > 1).mean()

    assert (annotated["keypoints"] == [15.5, 4.5]).all()
    assert spreads(annotated["image"]) == 0
    assert spreads(alone["image"]) > 0.5


def test_magnitude_has_its_variants_scale_and_can_be_scheduled():
    with pytest.raises(ak.ConfigError, match="from 0 to 10 in timm's variant, not 12"):
        A.rand_augment(variant="timm", magnitude=12)
    with pytest.raises(ak.ConfigError, match="from 0 to 30"):
        A.rand_augment(magnitude=ak.schedule(epochs=[0, 5], values=[0, 40]))
    rising = ak.Pipeline(
        [A.rand_augment(magnitude=ak.schedule(epochs=[0, 10], values=[0, 20], kind="linear"))], seed=0
    )
    fixed = ak.Pipeline([A.rand_augment(magnitude=10)], seed=0)
    np.testing.assert_array_equal(
        *(one.batch([IMAGE] * 30, indices=range(30), epoch=5) for one in (rising, fixed))
    )
