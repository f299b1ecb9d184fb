import json
import os

import pytest

import augkit as ak
from tests.loader.samples import column, numbered, telling

HOSTS = {"chief": ["127.0.0.1:1"], "worker": ["127.0.0.1:2", "127.0.0.1:3"]}  # only counted


def tf_config(job, index):
    return {"TF_CONFIG": json.dumps({"cluster": HOSTS, "task": {"type": job, "index": index}})}


def automatic_share(monkeypatch, variables):
    for name in ("TF_CONFIG", "RANK", "WORLD_SIZE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return column(ak.Loader(numbered(6), telling(), batch_size=6, shard="auto"))


@pytest.mark.parametrize(
    ("variables", "share"),
    [
        ({}, [0, 1, 2, 3, 4, 5]),
        ({"TF_CONFIG": "{}"}, [0, 1, 2, 3, 4, 5]),
        (tf_config("chief", 0), [0, 3]),
        (tf_config("worker", 1), [2, 5]),
        (tf_config("evaluator", 0), [0, 1, 2, 3, 4, 5]),
        ({"RANK": "1", "WORLD_SIZE": "2"}, [1, 3, 5]),
    ],
)
def test_automatic_shards(monkeypatch, variables, share):
    assert automatic_share(monkeypatch, variables) == share


@pytest.mark.parametrize("variables", [{"TF_CONFIG": "{oops"}, {"WORLD_SIZE": "2"}])
def test_automatic_shards_do_not_guess(monkeypatch, variables):
    with pytest.raises(ak.ConfigError, match=r"pass shard=\(rank, count\)"):
        automatic_share(monkeypatch, variables)


@pytest.mark.parametrize(
    ("files", "cpus"),
    [
        ({}, 6),
        ({"cpu.max": "max 100000\n"}, 6),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "900000 100000\n"}, 6),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 6),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_threads_default_to_the_cpus_this_process_may_use(monkeypatch, tmp_path, files, cpus):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr("augkit.native.cpus.CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(6)), raising=False)
    assert ak.Loader([], telling(), batch_size=1).threads == cpus
