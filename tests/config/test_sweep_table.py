"""Sweeps of a real Hydra app, and the table that is rebuilt from their folders."""

import csv
import json
import math
import subprocess
import sys
from argparse import Namespace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from augkit.cli import main
from augkit.cli.composition import compose_variants
from augkit.config.sweeps import records
from tests.cli.projects import ENVIRONMENT

stats = pytest.importorskip("scipy.stats")

APP = """
import os
import hydra
import augkit

@hydra.main(config_path=".", config_name="config", version_base="1.3")
def main(config):
    steps = hydra.utils.instantiate(config.pipeline).steps
    magnitude = steps["color"].parameters["magnitude"] if "color" in steps else 0
    if (magnitude, config.seed) == (9, 1) and config.fault == "raise":
        raise RuntimeError("out of memory")
    if (magnitude, config.seed) == (9, 1) and config.fault == "kill":
        os._exit(9)
    score = 50 + magnitude + config.seed * (10 + magnitude / 100)
    print("score", score)
    return {"top1": score, "loss": 1 / score}

main()
"""
SEARCHING = """
import hydra
import augkit

@hydra.main(version_base="1.3")
def main(config):
    return len(repr(hydra.utils.instantiate(config.pipeline).steps))

main()
"""
CONFIG = """
defaults: [{aug@pipeline.steps.color: none}, _self_, {override hydra/callbacks: sweep_table}]
pipeline: {_target_: augkit.Pipeline}
sizes: [1]
seed: 0
fault: null
hydra: {job: {chdir: true}, sweep: {dir: runs}}
"""
SLOT = "pipeline.steps.color"
MISSPELT = "hydra.callbacks.sweep_table.metric=top"
STRENGTHS = f"aug@{SLOT}=none,rand_augment {SLOT}.magnitude=5,9"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line, *more, status=0):
        assert main([*line.split(), *more]) == status
        return "".join(capsys.readouterr())

    return run


def app(line):
    Path("app.py").write_text(APP)
    Path("config.yaml").write_text(CONFIG)
    words = [sys.executable, "app.py", "-m", *line.split()]
    return subprocess.run(words, env=ENVIRONMENT, capture_output=True, text=True)


def rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def released(scores, key="aug"):
    """A folder as the first release left it."""
    jobs = [(name, seed, x) for name, values in scores.items() for seed, x in enumerate(values)]
    for number, (name, seed, x) in enumerate(jobs):
        Path(f"runs/{number}").mkdir(parents=True)
        overrides = ["epochs=3", f"{key}={name}", f"pipeline.seed={seed}"]
        record = {"version": 1, "job": number, "overrides": overrides, "results": {"result": x}}
        Path(f"runs/{number}/result.json").write_text(json.dumps(record))


def test_a_baseline_beside_strengths_with_a_crash(command):
    released({"stale": range(14)})
    done = app(f"{STRENGTHS} seed=0,1 fault=raise sizes.0=2")
    assert done.returncode == 1 and "Callback" not in done.stderr
    table = Path("runs/results.txt").read_text()
    assert done.stdout.endswith(table) and command("sweep runs") == table
    assert "job 7, crashed: RuntimeError: out of memory" in table and "1 of 2" in table
    policies = [(one[f"{SLOT}.magnitude"], one["runs"], one["verdict"]) for one in rows("runs/results.csv")]
    assert policies == [("5", "2", "better"), ("9", "1", "cannot tell: too few pairs"), ("", "2", "baseline")]
    assert "Ranked by loss; lower is better" in command("sweep runs --metric loss")
    job = rows("runs/jobs.csv")[3]
    again = subprocess.run(job["rerun"], shell=True, env=ENVIRONMENT, capture_output=True, text=True)
    assert again.stdout.split() == ["score", job["top1"]] and job["folder"].endswith("3")

    Path("app.py").write_text(APP.replace('"raise"', '"mended"'))
    crashed = rows("runs/jobs.csv")[7]
    line = f"{crashed['rerun']} hydra.run.dir=runs/7 hydra.job.num=7"
    subprocess.run(line, shell=True, env=ENVIRONMENT, capture_output=True, check=True)
    command("sweep runs --csv mended.csv")
    best = rows("mended.csv")[0]
    assert (best["jobs"], best["runs"], best["verdict"]) == ("#6 #7", "2", "better")


def test_a_killed_sweep(command):
    assert app(f"seed=1,2 aug@{SLOT}=rand_augment,none fault=kill").returncode == 9
    table = command("sweep runs")
    assert "job 0, unfinished" in table and "Not started: 3 of the sweep's 4 jobs" in table
    assert f"Baseline: aug@{SLOT}=rand_augment" in command("sweep runs --baseline rand_augment")


def test_a_misspelt_strength_stops_the_sweep_before_any_job(command):
    done = app(STRENGTHS.replace("magnitude", "magnitud"))
    assert done.returncode and "magnitud'" in done.stderr and "score" not in done.stdout


@pytest.mark.slow
def test_workers_pass_over_a_strength_too(command):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    done = app(f"{STRENGTHS} hydra/launcher=joblib hydra.launcher.n_jobs=2 {MISSPELT}")
    assert done.returncode == 0 and "Did you mean 'top1'" in done.stdout, done.stderr
    assert [float(one["mean"]) for one in rows("runs/results.csv")] == [59, 55, 50]


def test_intervals_are_those_of_a_paired_t_test(command):
    scores = {"a": [0.61, 0.7, 0.83, 0.52], "none": [0.6, 0.72, 0.8, 0.5], "b": [0.65, 0.78, math.nan, 0.555]}
    released(scores)
    assert "job 10, diverged" in command("sweep runs --csv out.csv")
    table = {one["aug"]: one for one in rows("out.csv")}
    assert list(table) == ["a", "b", "none"]
    for name, verdict in [("a", "cannot tell"), ("b", "better")]:
        expected = stats.ttest_rel(scores[name], scores["none"], nan_policy="omit").confidence_interval()
        assert [float(table[name][end]) for end in ("low", "high")] == pytest.approx(list(expected))
        assert float(table[name]["std"]) == pytest.approx(np.nanstd(scores[name], ddof=1))
        assert table[name]["verdict"] == verdict
    text = command("sweep runs --better lower --baseline b --csv out.csv")
    assert [rows("out.csv")[0][name] for name in ("aug", "verdict")] == ["none", "better"]
    assert "Best mean: aug=none. These runs cannot tell it from: aug=a." in text


def test_without_scipy_only_the_intervals_are_missing(command, monkeypatch):
    released({"none": [1, 2], "a": [3, 5]})
    monkeypatch.setitem(sys.modules, "scipy.special", None)
    text = command("sweep runs")
    assert "+2.50" in text and "pip install scipy" in text


def test_users_text_stays_text(command):
    released({"=1+1": [3, 4], "$\\é$": [2, 2.5], "-5": [1, 1.2], "007": [1], "1-2": [0]}, key="+name")
    command("sweep runs --csv out.csv")
    assert [one["'+name"] for one in rows("out.csv")] == ["'=1+1", "$\\é$", "-5", "'007", "'1-2"]
    assert float(rows("out.csv")[1]["difference"]) == -1.25
    pytest.importorskip("matplotlib")
    command("sweep runs --plot out.svg")
    assert "+name=$\\é$" in Path("out.svg").read_text("utf-8")


def test_wrong_arguments_and_damaged_files(command):
    assert "sweep_table" in command("sweep .", status=2)
    released({"none": [1, 2], "affine": [3, 4]})
    assert "no spread" in command("sweep runs")
    assert "Did you mean 'result'" in command("sweep runs --metric resul", status=2)
    assert "Did you mean 'aug=affine'" in command("sweep runs --baseline afine", status=2)
    Path("runs/multirun.yaml").touch()
    assert "not one sweep's folder" in command("sweep .", status=2)
    Path("runs/3/result.json").write_text('{"vers')
    assert "unreadable" in command("sweep runs")
    Path("runs/3/result.json").write_text('{"version": 3}')
    assert "Upgrade" in command("sweep runs", status=2)


def test_what_a_job_may_return():
    history = SimpleNamespace(history={"loss": [3, 2], "val_loss": [4, 3], "val_top1": [0.1, 0.2]})
    assert list(records.results_of(history)[0].items()) == [("val_top1", 0.2), ("val_loss", 3), ("loss", 2)]
    assert records.results_of(np.array(0.5)) == ({"result": 0.5}, "")
    assert records.results_of({"a": 1, "b": [2]}) == ({"a": 1}, "b is a value of type list, not a number")
    for value, name in [(None, "None"), ("0.5", "str"), ((1, 2), "tuple"), ({}, "empty")]:
        results, reason = records.results_of(value)
        assert not results and name in reason


def test_commands_show_the_baseline_once():
    options = {"imports": [], "config_dir": None, "config_name": None, "multirun": True}
    variants = compose_variants(Namespace(overrides=STRENGTHS.split(), **options))
    assert [config.pipeline.steps.color.get("magnitude") for _, config in variants] == [None, 5, 9]
    assert variants[0][0] == f"aug@{SLOT}=none"


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        (f"-m {STRENGTHS.replace('magnitude', 'magnitud')}", f"Did you mean '{SLOT}.magnitude'"),
        (f"{SLOT}.magnitude=5", f"Fill it with aug@{SLOT}=NAME"),
        ("pipeline.steps.flip=None", "For no step, write null"),
        (f"{SLOT}=rand_augment {SLOT}.magnitude=5", f"swap with aug@{SLOT}=rand_augment"),
        (f"{SLOT}=rand_augment +{SLOT}.magnitude=5", "swap it with aug@"),
    ],
)
def test_hints(command, line, hint):
    assert hint in command(f"explain {line}", status=2)


def test_structured_configs_come_with_import(command):
    Path("schemas_of_app.py").write_text(
        "from typing import Any\n"
        "from dataclasses import make_dataclass\nfrom hydra.core.config_store import ConfigStore\n"
        "ConfigStore.instance().store('app_schema', make_dataclass('App', [('side', int, 32), "
        "('pipeline', Any, None)]))\n"
    )
    Path("app.yaml").write_text("defaults: [app_schema, {pipeline: imagenet}, _self_]\n")
    assert "add --import" in command("explain -cd . -cn app", status=2)
    assert "add --import" in command("explain aug@pipeline.steps.flip=rare_flip", status=2)
    assert "_dummy" not in command("explain -cn training", status=2)
    assert "side=wide" in command("explain -cd . -cn app --import schemas_of_app.py side=wide", status=2)


def test_importing_an_app_that_starts_itself_names_the_guard(command, monkeypatch):
    Path("unguarded_app.py").write_text(APP)
    line = "explain --import unguarded_app.py"
    monkeypatch.setattr(sys, "argv", ["augkit", *line.split()])
    assert 'under `if __name__ == "__main__":`' in command(line, status=2)


@pytest.mark.slow
def test_the_examples_search_ranks_as_optuna_does(command):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    Path("app.py").write_text(SEARCHING)
    configs = Path(__file__).resolve().parents[2] / "examples" / "sweep" / "conf"
    line = "-m -cn search hydra.sweep.dir=runs hydra.sweeper.n_trials=3 hydra.sweeper.direction=minimize"
    words = [sys.executable, "app.py", "-cp", str(configs), *line.split()]
    done = subprocess.run(words, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    best = yaml.safe_load(Path("runs/optimization_results.yaml").read_text())["best_value"]
    means = [float(one["mean"]) for one in rows("runs/results.csv")]
    assert means[0] == best < means[-1] and "--config-name=search" in done.stdout
