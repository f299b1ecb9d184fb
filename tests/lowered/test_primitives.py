"""Each op, and users' own branching steps, exported, against the CPU backend."""

import numpy as np
import pytest
import tensorflow as tf
from omegaconf import OmegaConf

import augkit as ak
from augkit import augmentations as A
from augkit import ops
from examples import conditional_hydra
from tests.fields.kinds import Vectors
from tests.lowered.comparison import assert_alike, onnx_function
from tests.released import cases
from tests.tracing.modes import define
from tests.tracing.test_random_programs import Writer

pytestmark = pytest.mark.filterwarnings("ignore:a mirrored border")


def without_polygons(samples):
    return [{key: value for key, value in sample.items() if key != "polygons"} for sample in samples]


def colors(sample):
    return {key: x for key, x in cases.colors(sample).items() if key not in ("jpeg", "clahe", "median_blur")}


@pytest.mark.parametrize(
    "name", ["draws", "branches", "numbers", "elementwise", "arrays", "colors", "flip", "warp"]
)
@pytest.mark.sampled(2)
def test_ops_in_tensorflow(name):
    steps, keys = cases.CASES[name]
    pipeline = ak.Pipeline(
        [colors] if name == "colors" else steps, fields=cases.FIELDS, seed=11, verify=False
    )
    samples = without_polygons(cases.samples(*keys))
    assert_alike(
        pipeline, pipeline.to_tf_function(samples[0]), samples, indices=[5, 0, 2**40, 2**62 + 1], epoch=2
    )


def undrawn(sample):
    """Ops of all kinds, with numbers that come from the sample."""
    image, number = sample["image"], sample["label"] + 2
    grid = ops.arange(6).reshape(2, 3) * number
    grid[1, ::2] = -number
    raw = {
        **cases.arithmetic(number / 3, 1.25, number, 3),
        **{f"{key} of arrays": x for key, x in cases.arithmetic(abs(grid) / 7 + 1, 1.5, grid, 4).items()},
        "picked": grid[[1, 0], [2, -1]],
        "masked": grid[grid > 2],
        "corners": ops.mask_corners(sample["masks"]),
        "share": ops.class_share(sample["mask"], top=1, left=2, size=(9, 11), ignore=0),
        "soft": ops.mix_labels([sample["label"], 1], [0.75, 0.25], num_classes=4, smoothing=0.1),
    }
    return cases.as_values(raw) | {
        "equalized": ops.equalize(image),
        "stretched": ops.autocontrast(image),
        "contrast": ops.adjust_contrast(image, factor=number / 3),
        "hue": ops.adjust_hue(image, turns=number / 7),
        "blurred": ops.gaussian_blur(image, sigma=1.2),
        "noisy": ops.gaussian_noise(image, seed=number, sigma=0.1),
        "pasted": ops.paste(image, image, top=3, left=-number, mask=sample["mask"] > 1),
        "chosen": ak.switch(number % 3, [lambda x: x, lambda x: 255 - x, lambda x: x // 2], image),
    }


def test_ops_in_both(tmp_path):
    pipeline = ak.Pipeline([undrawn], fields=cases.FIELDS, verify=False)
    samples = cases.samples("image", "mask", "masks", "label")
    assert_alike(pipeline, onnx_function(pipeline, samples[0], tmp_path / "ops.onnx"), samples)
    assert_alike(pipeline, pipeline.to_tf_function(samples[0]), samples)


@pytest.mark.parametrize("name", ["transpose", "resize", "pad", "warp"])
def test_moves_in_onnx(name, tmp_path):
    pipeline, samples = (
        ak.Pipeline(cases.CASES[name][0], fields=cases.FIELDS),
        without_polygons(cases.samples()),
    )
    objects = ("boxes", "masks", "rotated_boxes", "keypoints", "labels")
    samples.append(samples[0] | {key: samples[0][key][:0] for key in objects})
    assert_alike(pipeline, onnx_function(pipeline, samples[0], tmp_path / "move.onnx"), samples)


def test_every_filter(tmp_path):
    def resize_each_way(sample):
        return {
            f"{name} {antialias} {size}": ops.resize(
                sample["image"], size=size, interpolation=name, antialias=antialias
            )
            for name in ak.fields.INTERPOLATIONS
            for antialias in (True, False)
            for size in [(7, 40)]
        }

    pipeline, samples = ak.Pipeline([resize_each_way], verify=False), cases.samples("image")
    assert_alike(pipeline, pipeline.to_tf_function(samples[0]), samples)
    assert_alike(pipeline, onnx_function(pipeline, samples[0], tmp_path / "filters.onnx"), samples)


def test_a_users_kind_of_field_follows(tmp_path):
    pipeline = ak.Pipeline([A.horizontal_flip(p=1), A.resize(size=(9, 30))], fields={"wind": Vectors()})
    samples = [s | {"wind": np.float32(s["image"][..., :2] / 100)} for s in cases.samples("image")]
    assert_alike(pipeline, onnx_function(pipeline, samples[0], tmp_path / "wind.onnx"), samples)


def test_the_founding_example():
    config = OmegaConf.load(conditional_hydra.__file__.replace(".py", ".yaml"))
    config.module = conditional_hydra.__name__
    config.augmentations = [*config.augmentations] * 2
    pipeline, samples = conditional_hydra.make_pipeline(config), list(conditional_hydra.paint_samples(12))
    assert_alike(pipeline, pipeline.to_tf_function(samples[0]), samples)


def result_of(function, sample, index):
    try:
        return {key: np.asarray(x).item() for key, x in function(sample, index=index).items() if key in "ab"}
    except (ak.DataError, tf.errors.InvalidArgumentError):
        return "fails"


def test_random_branching_programs():
    """Their results are sums over every variable, so another branch anywhere gives another number."""
    results = []
    for seed in range(1, 15):
        step = define(Writer(seed, has_source=True, imports=False, is_large=seed == 3).program())
        pipeline = ak.Pipeline([step], seed=seed, verify=False)
        sample = {"a": seed % 5, "b": seed % 4, "path": "cat.png"}
        try:
            pipeline.trace(sample)
        except ak.AugkitError:
            continue
        function = pipeline.to_tf_function(sample)
        for index in range(10):
            results.append(result_of(pipeline, sample, index))
            assert result_of(function, sample, index) == results[-1], (seed, index)
    assert len(results) >= 100 and "fails" in results and len(set(map(str, results))) > 50


def test_tensorflows_optimizer_changes_no_number():
    def step(sample):
        n, k = sample["label"], sample["k"]
        numbers = [n / 49 * 49, n * 0.1 + 0.7 + 0.2, n * 3 / 49 * (k / 3), n * 0.1 * 3 + (k * 0.1 + n * 0.7)]
        return dict(zip("abcd", numbers, strict=True))

    pipeline, samples = ak.Pipeline([step], verify=False), [{"label": n, "k": 49} for n in range(40)]
    function = pipeline.to_tf_function(samples[0])
    for sample in samples:
        assert {key: float(x) for key, x in function(sample).items()} == step(sample)


def test_a_sample_pays_only_for_its_own_branch():
    calls = []

    def counting(number):
        operator = ak.custom_op(lambda image: image)

        @operator.tensorflow
        def _(image):
            noted = tf.numpy_function(lambda x: calls.append(number) or x, [image], tf.uint8)
            return tf.ensure_shape(noted, image.shape)

        return lambda sample: sample | {"image": operator(sample["image"]), "label": number}

    pipeline = ak.Pipeline([A.one_of(steps=[counting(number) for number in range(3)], p=1)], seed=0)
    sample = cases.samples("image", "label")[0]
    function = pipeline.to_tf_function(sample)
    taken = [int(function(sample, index)["label"]) for index in range(12)]
    assert calls == taken == [pipeline(sample, index=index)["label"] for index in range(12)]
    assert set(taken) == {0, 1, 2}
