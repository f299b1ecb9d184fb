"""Real processes, which talk to each other on loopback only."""

import json
import os
import socket
import sys
from pathlib import Path

import numpy as np
import pytest

from augkit.native.cache import cache_folder
from tests.export.cluster_programs import LENGTH
from tests.loader.processes import ROOT, run_together
from tests.loader.samples import encoded, numbered, telling, with_objects

PIPELINE = telling()


@pytest.fixture
def cluster(tmp_path):
    """Runs a program once for each dict of environment variables, all at the same time."""
    refused = tmp_path / "refused"
    refused.touch()
    guard = {
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent / "loopback"), str(ROOT)]),
        "REFUSED_HOSTS": str(refused),
    }

    def run(program, *variables):
        arguments = ["-m", "tests.export.cluster_programs", program]
        results = run_together(arguments, [{**guard, **each} for each in variables])
        assert refused.read_text() == ""
        return results

    return run


def check_epoch(shares, epoch, padding):
    """Each sample comes once with the draws of a run in one process, and padding with fresh ones."""
    pairs = [pair for share in shares for pair in zip(share["label"], share["draw"], strict=True)]
    assert len(set(pairs)) == len(pairs) == LENGTH + padding
    for index, sample in enumerate(numbered(LENGTH)):
        assert (index, pytest.approx(float(PIPELINE(sample, index=index, epoch=epoch)["draw"]))) in pairs


@pytest.mark.slow
def test_two_ddp_ranks(cluster, tmp_path):
    interface = "lo0" if sys.platform == "darwin" else "lo"
    arguments = [json.dumps([str(tmp_path / "meeting"), rank]) for rank in range(2)]
    ranks = cluster("ddp", *({"ARGUMENTS": each, "GLOO_SOCKET_IFNAME": interface} for each in arguments))
    for epoch in range(2):
        check_epoch([rank["epochs"][epoch] for rank in ranks], epoch, padding=1)
    check_epoch([rank["evaluation"] for rank in ranks], 0, padding=0)
    assert {label for rank in ranks for label in rank["skipping"]["label"]} == {0, 7, 8}
    assert ranks[0]["weights"] == ranks[1]["weights"]


@pytest.mark.slow
def test_two_tensorflow_workers(cluster):
    # The workers connect to these addresses only. TensorFlow listens on those ports on every interface.
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        hosts = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (first, second)]}
    configs = [
        json.dumps({"cluster": hosts, "task": {"type": "worker", "index": index}}) for index in range(2)
    ]
    workers = cluster("multi_worker", *({"TF_CONFIG": config, "NO_GCE_CHECK": "true"} for config in configs))
    for epoch in range(2):
        check_epoch([worker["epochs"][epoch] for worker in workers], epoch, padding=1)
    assert [worker["counted"] for worker in workers] == [2 * (LENGTH + 1)] * 2


@pytest.mark.slow
def test_a_mirrored_strategy(cluster):
    (result,) = cluster("mirrored", {})
    check_epoch(result["epochs"], 0, padding=0)
    assert result["keras"] == [2, 3, 4]


@pytest.mark.slow
def test_a_local_ray_instance(cluster, tmp_path):
    # Without this file in its home, Ray asks the clouds' metadata services where it runs, even with
    # usage statistics off. Without the last variable, it takes the address that leads off this machine.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    local = {"HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    (result,) = cluster("ray_data", {**local, "AUGKIT_CACHE_DIR": str(cache_folder())})
    assert result["address"] == "127.0.0.1"
    for name, index, source in (("source", "id", with_objects(LENGTH)), ("table", "key", encoded(LENGTH))):
        assert [row[index] for row in result[name]] == list(range(LENGTH))
        for row, sample in zip(result[name], source, strict=True):
            expected = PIPELINE(sample, index=row[index], epoch=1)
            assert {key: row[key] for key in expected} == {
                k: np.asarray(v).tolist() for k, v in expected.items()
            }
    assert "the dataset has no column 'id'" in result["no_index"]
    assert "sample 2, field 'image'" in result["damaged"]
    for row, count in zip(result["nested"], (1, 2, 0), strict=True):
        width = len(row["image"][0])
        assert row["objects"] == {"boxes": [[width - 3, 1, width - 1, 3]] * count, "labels": [7] * count}
