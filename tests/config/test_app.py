"""A user's own Hydra app, in a folder of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

APP = """
import json
import hydra
import augkit as ak

@ak.augmentation
def darken(sample, *, factor: float = 0.5):
    return ak.ops.scale_colors(sample, scale=factor)

@hydra.main(version_base=None, config_path=".", config_name="config")
def main(cfg):
    train, val = hydra.utils.instantiate(cfg.pipeline), hydra.utils.instantiate(cfg.val)
    color = train.steps.get("color")
    graph = train.trace(hydra.utils.instantiate(cfg.source)[0])
    found = [color and color.name, train.seed, graph.outputs["image"].type.shape, list(val.steps)]
    folder = hydra.core.hydra_config.HydraConfig.get().runtime.output_dir
    with open(f"{folder}/found.json", "w") as file:
        json.dump(found, file)

if __name__ == "__main__":
    main()
"""
CONFIG = """
defaults:
  - pipeline: imagenet
  - pipeline@val: imagenet_eval
  - source: shapes
  - _self_
"""


def run(folder, *arguments):
    (folder / "train.py").write_text(APP)
    (folder / "config.yaml").write_text(CONFIG)
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "train.py", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("launcher", [[], ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]])
def test_a_sweep_over_built_in_and_own_augmentations(tmp_path, launcher):
    if launcher:
        pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    sweep = ["aug@pipeline.steps.color=none,rand_augment,darken", "pipeline.seed=0,1", "pipeline.size=32"]
    result = run(tmp_path, "-m", *sweep, *launcher, "hydra.sweep.dir=runs")
    assert result.returncode == 0, result.stderr
    found = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("runs/*/found.json"))]
    rest = [[32, 32, 3], ["resize", "crop", "normalize"]]
    assert found == [[name, seed, *rest] for name in (None, "rand_augment", "darken") for seed in (0, 1)]


def test_a_wrong_value_is_reported_with_its_key(tmp_path):
    result = run(tmp_path, "aug@pipeline.steps.color=darken", "pipeline.steps.color.factor=dark")
    assert result.returncode == 1
    assert "darken.factor must be a number, not 'dark'" in result.stderr
    assert "pipeline.steps.color" in result.stderr
