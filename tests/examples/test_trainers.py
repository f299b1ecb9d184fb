"""The examples for Lightning, the detectors and Keras, and how each trainer's seed reaches its recipe."""

import signal
from pathlib import Path

import hydra
import keras
import lightning as L
import numpy as np
import pytest
import tensorflow as tf
import torch
from omegaconf import OmegaConf

import augkit as ak
from examples import classifier_lightning, detectors_torch, weighted_keras
from tests.loader.processes import PATIENCE, started

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")


@pytest.fixture(autouse=True)
def unseeded(monkeypatch):
    """The examples seed their libraries, which other tests must not inherit."""
    for name in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
    tf.random.set_seed(None)
    torch.seed()
    yield
    tf.random.set_seed(None)


def config_of(example, *overrides):
    path = Path(example.__file__)
    with hydra.initialize_config_dir(str(path.parent), version_base="1.3"):
        return hydra.compose(path.stem, list(overrides))


def steps_in(text):
    return [line for line in text.splitlines() if line.startswith("step ")]


def test_a_classifier_that_is_killed_goes_on_with_the_same_batches(tmp_path, capsys):
    def run(name, *overrides):
        config = config_of(classifier_lightning, f"folder='{tmp_path / name}'", *overrides)
        return classifier_lightning.train(config), steps_in(capsys.readouterr().out)

    accuracy, whole = run("whole")
    assert accuracy >= 0.9 and len({line.split()[3] for line in whole}) == 15
    with started(classifier_lightning.__file__, f"folder='{tmp_path}/killed'", "kill_at_step=7") as process:
        out, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == -signal.SIGKILL, errors
    assert steps_in(out) == whole[:7]
    assert run("killed") == (accuracy, whole[7:])
    assert run("other", "seed=1", "epochs=1")[1][0].split()[3] != whole[0].split()[3]
    data = classifier_lightning.Data(config_of(classifier_lightning, f"folder='{tmp_path}/whole'"))
    held_out = [data.validation.classes[sample["label"]] for sample in data.validation]
    assert sorted(held_out) == ["blue"] + ["green"] * 4 + ["red"] * 5


def test_both_detectors_take_a_step_and_predict_on_the_source_images(tmp_path):
    config, annotations = config_of(detectors_torch), detectors_torch.paint_coco(tmp_path)
    torch.manual_seed(0)
    loss, found = detectors_torch.run_mask_rcnn(annotations, config)
    assert 0 < loss < 100
    assert [one["masks"].shape for one in found] == [
        (5, 1, *size) for size in [(90, 120), (120, 100), (80, 80), (100, 140)]
    ]
    loss, boxes = detectors_torch.run_detr(annotations, config)
    assert 0 < loss < 100 and isinstance(boxes, torch.Tensor) and boxes.shape == (4, 10, 4)


def test_a_detector_that_predicted_its_targets_would_find_the_files_objects(tmp_path):
    config = config_of(detectors_torch)
    source = ak.sources.coco(detectors_torch.paint_coco(tmp_path), masks=True)
    truth = ak.Loader(source, ak.Pipeline([]), batch_size=1, collate=lambda samples: samples[0])
    _, targets = detectors_torch.first_batch(source, config.mask_rcnn.predict, "torchvision")
    found = ak.undo(targets, [target["transform"] for target in targets])
    labels = detectors_torch.first_batch(source, config.detr.predict, "detr")["labels"]
    shares = ak.undo(
        [one["boxes"] for one in labels],
        [one["transform"] for one in labels],
        ak.Boxes("cxcywh", normalized=True),
        relative_to="image",
    )
    for sample, ours, detrs, for_detr in zip(truth, found, shares, labels, strict=True):
        corners = np.hstack([sample["boxes"][:, :2], sample["boxes"][:, :2] + sample["boxes"][:, 2:]])
        corners = corners if source.fields["boxes"].format == "xywh" else sample["boxes"]
        np.testing.assert_allclose(ours["boxes"], corners, atol=1e-3)
        assert (ours["masks"].numpy() != sample["masks"]).sum() <= 0.15 * sample["masks"].sum()
        centres = (corners[:, :2] + corners[:, 2:]) / 2 / sample["image"].shape[1::-1]
        np.testing.assert_allclose(detrs[:, :2], centres, atol=1e-4)
        assert (ours["labels"] - 1).tolist() == for_detr["class_labels"].tolist() == sample["labels"].tolist()


def test_keras_fits_with_weights_and_validation():
    config = config_of(weighted_keras)
    model, history = weighted_keras.train(config)
    assert model.optimizer.iterations == 30 and history["val_accuracy"][-1] == 1
    _, held_out = ak.sources.split(weighted_keras.paint_source(), [0.8, 0.2], stratify=True)
    batch = hydra.utils.instantiate(config.evaluation).batch(list(held_out))
    logits = torch.from_numpy(model({"photo": batch["image"]}).numpy())
    losses = torch.nn.functional.cross_entropy(logits, torch.from_numpy(batch["label"]), reduction="none")
    assert history["val_loss"][-1] == pytest.approx((losses.numpy() * batch["weight"]).mean(), rel=1e-3)


@pytest.mark.parametrize(
    ("library", "set_seed"),
    [("lightning", L.seed_everything), ("keras", keras.utils.set_random_seed), ("torch", torch.manual_seed)],
)
def test_a_trainers_seed_reaches_a_config(library, set_seed):
    config = OmegaConf.create(
        {"_target_": "augkit.Pipeline", "steps": [], "seed": f"${{augkit.seed_of:{library}}}"}
    )
    with pytest.raises(Exception, match=f"{library} has no seed yet"):
        hydra.utils.instantiate(config)
    for seed in (0, 2):
        set_seed(seed)
        assert hydra.utils.instantiate(config).seed == seed
