"""`augkit convert`."""

import numpy as np
import pytest
from hydra.utils import instantiate
from omegaconf import OmegaConf

import augkit as ak
from augkit.cli import main

PIXELS = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
CONFIG = """
size: 32
model: {_target_: torchvision.models.resnet18}
data:
  train:
    _target_: torchvision.transforms.v2.Compose
    transforms:
      - {_target_: torchvision.transforms.v2.RandomResizedCrop, size: "${size}"}
      - {_target_: torchvision.transforms.v2.GaussianBlur, kernel_size: [3, 5], sigma: [1e-1, 2]}
      - {_target_: torchvision.transforms.ToTensor}
  test: {_target_: timm.data.create_transform, input_size: "${size}"}
"""


def converted(capsys, *words):
    assert main(["convert", *map(str, words)]) == 0
    return OmegaConf.create(capsys.readouterr().out)


def assert_same(recipe, pipeline):
    ours = instantiate(recipe, seed=0)
    for index in range(4):
        first, second = (one({"image": PIXELS}, index=index)["image"] for one in (ours, pipeline))
        np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("key", ["data.train", "data.test"])
def test_a_part_of_a_hydra_config(key, tmp_path, capsys):
    (path := tmp_path / "train.yaml").write_text(CONFIG)
    original = instantiate(OmegaConf.select(OmegaConf.load(path), key))
    assert_same(converted(capsys, path, "--key", key), ak.from_torchvision(original, seed=0))


def test_a_hydra_config_of_albumentations(tmp_path, capsys):
    (path := tmp_path / "steps.yaml").write_text(
        "flip: {_target_: albumentations.HorizontalFlip, p: 1}\n"
        "crop: {_target_: albumentations.Crop, x_min: 0, y_min: 0, x_max: 9, y_max: 5}"
    )
    np.testing.assert_array_equal(
        instantiate(converted(capsys, path))(image=PIXELS)["image"], PIXELS[:5, :-10:-1]
    )


@pytest.mark.parametrize("name", ["17.json", "21.json"])
def test_a_saved_pipeline_of_albumentations(name, data, capsys):
    path = data / "pipelines" / name
    recipe = converted(capsys, path)
    assert instantiate(recipe).to_config() == ak.from_albumentations(path).to_config()


def test_a_list_of_steps_without_their_defaults(tmp_path, capsys):
    (path := tmp_path / "steps.yaml").write_text("- _target_: torchvision.transforms.RandomHorizontalFlip")
    steps = converted(capsys, path).steps
    assert steps == {"horizontal_flip": {"_target_": "augkit.augmentations.horizontal_flip"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CONFIG, "Choose one with --key: data.train, data.test"),
        ("lr: 3", "has no transform"),
        ("", "has no transform"),
        ("words", "has no transform"),
        ("a: [", "cannot be read"),
        ("{_target_: torchvision.transforms.Resize, size: '${other}'}", "other"),
        (
            "{_target_: torchvision.transforms.v2.UniformTemporalSubsample, num_samples: 2}",
            "A recipe cannot hold it",
        ),
    ],
)
def test_mistakes_are_named(text, message, tmp_path, capsys):
    (path := tmp_path / "config.yaml").write_text(text)
    assert main(["convert", str(path)]) == 2
    assert message in capsys.readouterr().err
