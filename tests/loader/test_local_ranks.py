import json
import os
import time

import pytest

import augkit as ak
from tests.loader.samples import eventually, numbered, telling

CLUSTER = {"cluster": {"worker": ["a:1", "a:2", "b:1"]}, "task": {"type": "worker", "index": 1}}


@pytest.fixture
def host(monkeypatch, tmp_path):
    """It has 32 CPUs."""

    def enter(variables, own=32, launchers=32):
        monkeypatch.setattr(os, "environ", variables)
        monkeypatch.setattr(os, "cpu_count", lambda: 32)
        monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(launchers if pid else own)), False)
        monkeypatch.setattr("augkit.native.cpus.CGROUP", tmp_path)

    return enter


@pytest.mark.parametrize(
    ("variables", "cpus", "threads"),
    [
        ({}, {}, 32),
        ({"LOCAL_WORLD_SIZE": "8"}, {}, 4),
        ({"LOCAL_WORLD_SIZE": "64"}, {}, 1),
        ({"LOCAL_WORLD_SIZE": "many"}, {}, 32),
        ({"LOCAL_WORLD_SIZE": "4"}, {"own": 16, "launchers": 16}, 4),  # torchrun in half of a host
        ({"LOCAL_WORLD_SIZE": "4"}, {"own": 8}, 8),  # bound to its share already
        ({"WORLD_SIZE": "4", "MASTER_ADDR": "127.0.0.1"}, {}, 8),
        ({"WORLD_SIZE": "4", "MASTER_ADDR": "node7"}, {}, 32),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "4"}, {}, 8),
        ({"MPI_LOCALNRANKS": "4"}, {"own": 8, "launchers": 8}, 8),
        ({"SLURM_STEP_TASKS_PER_NODE": "4(x2),2", "SLURM_NODEID": "1", "SLURM_CPUS_ON_NODE": "24"}, {}, 6),
        ({"SLURM_STEP_TASKS_PER_NODE": "4(x2),2", "SLURM_NODEID": "2"}, {}, 16),
        ({"SLURM_TASKS_PER_NODE": "4"}, {}, 32),
        ({"TF_CONFIG": json.dumps(CLUSTER)}, {}, 16),
    ],
)
def test_ranks_share_their_hosts_cpus(host, variables, cpus, threads):
    pipeline = telling()
    host(variables, **cpus)
    assert ak.Loader([], pipeline, batch_size=1).threads == threads
    assert ak.Loader([], pipeline, batch_size=1, threads=5).threads == 5


def test_they_share_a_containers_quota(host, tmp_path):
    (tmp_path / "cpu.max").write_text("800000 100000")
    host({"LOCAL_WORLD_SIZE": "4"})
    assert ak.Loader([], telling(), batch_size=1).threads == 2


@pytest.mark.parametrize(("ranks", "ahead"), [(1, 10), (2, 5), (8, 1)])
def test_the_hosts_batches_in_flight_do_not_grow_with_its_ranks(host, ranks, ahead):
    made, pipeline = [], telling()
    pipeline(numbered(1)[0])
    host({**os.environ, "LOCAL_WORLD_SIZE": str(ranks)}, own=8, launchers=8)
    next(
        batches := iter(
            ak.Loader(numbered(40), pipeline, batch_size=1, collate=lambda x: made.append(x) or x)
        )
    )
    assert eventually(lambda: len(made) >= 1 + ahead)
    time.sleep(0.05)
    batches.close()
    assert len(made) == 1 + ahead
