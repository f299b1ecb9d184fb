"""The training apps, run as a user runs them. Each process pays for importing its framework."""

import csv
import json
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.cli.projects import ENVIRONMENT

APPS = Path(__file__).resolve().parents[2] / "examples" / "sweep"


def sweep(folder, app, line, metric="result"):
    """The table at the end, and each job's accuracy."""
    command = [sys.executable, APPS / f"train_{app}.py", "-m", "hydra.sweep.dir=runs", *line.split()]
    environment = {**ENVIRONMENT, "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    table = (folder / "runs" / "results.txt").read_text()
    assert done.stdout.endswith(table)
    files = sorted(folder.glob("runs/*/result.json"))
    policies = csv.DictReader((folder / "runs" / "results.csv").read_text("utf-8-sig").splitlines())
    return list(policies), [json.loads(f.read_text())["results"][metric] for f in files]


@pytest.mark.slow
def test_torch_under_joblib(tmp_path):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    line = "hydra/launcher=joblib hydra.launcher.n_jobs=2 aug@pipeline.steps.warp=none,affine seed=0,1"
    table, accuracies = sweep(tmp_path, "torch", line)
    means = {row["aug@pipeline.steps.warp"]: float(row["mean"]) for row in table}
    assert means == pytest.approx(
        {"none": statistics.mean(accuracies[:2]), "affine": statistics.mean(accuracies[2:])}
    )
    assert min(accuracies) > 0.6 and len(set(accuracies)) > 2


@pytest.mark.slow
def test_torch_under_optuna_on_archives(tmp_path):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    rng = np.random.default_rng(0)
    for part in range(2):
        x, y = rng.integers(0, 256, (20, 32, 32, 3), np.uint8), np.arange(20, dtype=np.uint8) % 10
        np.savez(tmp_path / f"part{part}.npz", x_train=x, y_train=y, x_test=x, y_test=y)
    line = "hydra/sweeper=optuna hydra.sweeper.direction=maximize"
    line += " hydra.sweeper.n_trials=3 hydra.sweeper.n_jobs=1"
    line += " data=npz data.files=part*.npz pipeline=cifar pipeline@evaluation=cifar_eval epochs=2"
    table, accuracies = sweep(tmp_path, "torch", f"{line} pipeline.steps.erase.p=interval(0,1)")
    best = yaml.safe_load((tmp_path / "runs" / "optimization_results.yaml").read_text())
    assert len(table) == 3 and best["best_value"] == max(accuracies) == float(table[0]["mean"])
    assert all(0 < float(row["pipeline.steps.erase.p"]) < 1 for row in table)


@pytest.mark.slow
def test_keras(tmp_path):
    table, accuracies = sweep(tmp_path, "keras", "epochs=8", "val_accuracy")
    assert (table[0]["metric"], table[0]["runs"]) == ("val_accuracy", "1") and accuracies[0] > 0.6
