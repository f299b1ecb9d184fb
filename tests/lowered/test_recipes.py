"""The recipes, exported, against the CPU backend on real photos."""

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from augkit.config.groups import CONFIGS
from tests.config.composing import recipe
from tests.lowered.comparison import assert_alike, differences, onnx_function

# The recipe for clips is in test_clips.py.
EVALUATIONS = sorted(
    path.stem for path in CONFIGS.glob("pipeline/*_eval.yaml") if "steps.clip" not in path.read_text("utf-8")
)
ENLARGED = 0.01  # the share of pixels in which a later step may make more of one level


@pytest.fixture(scope="module")
def photos(data):
    """Files of distinct sizes, from the smallest up."""
    paths = {Image.open(path).size: path for path in sorted((data / "photos").glob("*.JPEG"))}
    sizes = sorted((size for size in paths if max(size) <= 1024), key=np.prod)
    return [paths[size].read_bytes() for size in sizes[:: len(sizes) // 5]]


def annotated(file, number, keys):
    """A photo with objects, of which the second sample has none."""
    rng, (height, width) = np.random.default_rng(number), ak.Pipeline([])(file).shape[:2]
    count, extent = [3, 0, 1, 5][number % 4], np.array([width, height])
    starts = rng.uniform(0, 0.7, (count, 2))
    ends = starts + rng.uniform(0.05, 0.3, (count, 2))
    points = (starts[:, None] + rng.uniform(0, 1, (count, 17, 2)) * (ends - starts)[:, None]) * extent
    values = {
        "label": number,
        "boxes": np.float32(np.hstack([starts * extent, ends * extent])),
        "labels": np.arange(count),
        "keypoints": np.float32(np.dstack([points, rng.integers(0, 3, (count, 17))])),
        "mask": np.uint8(np.add.outer(np.arange(height) // 150, np.arange(width) // 211) * (number % 3)),
    }
    return {"image": file} | {key: values[key] for key in keys}


def samples_for(name, photos):
    objects = ["boxes", "labels"]
    keys = {"detr": objects, "yolo": objects, "pose": [*objects, "keypoints"], "segmentation": ["mask"]}
    return [
        annotated(file, n, keys.get(name.removesuffix("_eval"), ["label"])) for n, file in enumerate(photos)
    ]


def decoded(samples):
    return [sample | {"image": ak.Pipeline([])(sample["image"])} for sample in samples]


@pytest.mark.parametrize("name", EVALUATIONS)
def test_an_evaluation_recipe_exports_to_both(name, photos, tmp_path):
    pipeline, samples = recipe(name), samples_for(name, photos)
    given = samples if name in ("imagenet_eval", "cifar_eval") else decoded(samples)
    assert_alike(pipeline, pipeline.to_tf_function(given[0]), given)
    assert_alike(pipeline, onnx_function(pipeline, samples[0], tmp_path / "model.onnx"), decoded(samples))


@pytest.mark.parametrize(
    ("name", "beyond"), [("imagenet", 0), ("cifar", 0), ("simclr", ENLARGED), ("segmentation", ENLARGED)]
)
def test_a_training_recipe_exports_to_tensorflow(name, beyond, photos):
    pipeline, samples = recipe(name, "pipeline.seed=5"), samples_for(name, photos) * 2
    samples = samples if name == "imagenet" else decoded(samples)
    assert_alike(pipeline, pipeline.to_tf_function(samples[0]), samples, epoch=3, beyond=beyond)


@pytest.mark.slow
@pytest.mark.parametrize("policy", [A.rand_augment(), A.trivial_augment()], ids=["rand", "trivial"])
def test_a_policy_after_a_resize(policy, photos):
    pipeline = ak.Pipeline([A.random_resized_crop(size=96), A.horizontal_flip(), policy], seed=2)
    samples = decoded([annotated(file, n, ["mask"]) for n, file in enumerate(photos)]) * 12
    assert_alike(pipeline, pipeline.to_tf_function(samples[0]), samples, beyond=ENLARGED)


@pytest.mark.slow
def test_trivial_augment_moves_boxes_and_masks_with_the_picture(photos):
    """The smallest photo is padded, and a warp joins that padding."""
    pipeline = ak.Pipeline([A.center_crop(size=200), A.trivial_augment()], seed=1)
    samples = decoded([annotated(file, n, ["boxes", "labels", "mask"]) for n, file in enumerate(photos)]) * 12
    assert_alike(pipeline, pipeline.to_tf_function(samples[0]), samples)


def test_a_server_maps_boxes_back_from_a_letterbox(photos, tmp_path):
    pipeline = ak.Pipeline([A.letterbox(size=320), A.to_dtype(), A.channels_first(), A.record_transform()])
    samples = decoded(samples_for("yolo", photos))
    serve = onnx_function(pipeline, {"image": samples[0]["image"]}, tmp_path / "letterbox.onnx")
    assert_alike(pipeline, serve, [{"image": sample["image"]} for sample in samples])
    for sample in samples:
        back = np.linalg.inv(serve(sample)["transform"][:9].reshape(3, 3))
        corners = pipeline(sample)["boxes"].reshape(-1, 2) @ back[:2, :2].T + back[:2, 2]
        np.testing.assert_allclose(corners.reshape(-1, 4), sample["boxes"], atol=1e-3)


def test_the_comparison_notices_another_index(photos):
    pipeline, samples = recipe("cifar", "pipeline.seed=5"), decoded(samples_for("cifar", photos))
    function = pipeline.to_tf_function(samples[0])
    found = differences(pipeline, lambda sample, index, epoch: function(sample, index + 1, epoch), samples)
    assert found["image"][1].mean() > 10
