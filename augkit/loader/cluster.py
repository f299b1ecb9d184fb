"""What this process's surroundings say: its place among the ranks, and its share of the host."""

import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress

from augkit.errors import ConfigError
from augkit.native.cpus import usable_cpus, within_quota
from augkit.sources.arguments import whole_number

# The ranks on this host, according to Open MPI, MPICH and Intel MPI, MVAPICH, Cray's launchers and Horovod.
_MPI_SIZES = (
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "PMI_LOCAL_SIZE",
    "HOROVOD_LOCAL_SIZE",
)


def resolve_shard(shard: Sequence[int] | str | None) -> tuple[int, int]:
    """(rank, count)."""
    if shard is None:
        return 0, 1
    if isinstance(shard, str) and shard == "auto":
        return _torch_shard() or _tensorflow_shard() or _launcher_shard() or (0, 1)
    if isinstance(shard, str) or not isinstance(shard, Sequence) or len(shard) != 2:
        raise ConfigError(f"shard must be (rank, count), 'auto' or None, not {shard!r}.")
    rank, count = whole_number("shard's rank", shard[0], 0), whole_number("shard's count", shard[1], 1)
    if rank >= count:
        raise ConfigError(f"shard is (rank, count), with ranks from 0 to {count - 1}, not {tuple(shard)}.")
    return rank, count


def _torch_shard() -> tuple[int, int] | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return None
    return distributed.get_rank(), distributed.get_world_size()


def _launcher_shard() -> tuple[int, int] | None:
    """torchrun's variables, for a loader that is built before `init_process_group`."""
    rank, count = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    if rank.isdigit() and count.isdigit():
        return resolve_shard((int(rank), int(count)))
    if count not in ("", "1"):
        raise ConfigError(
            f"shard='auto' sees WORLD_SIZE={count} but no RANK. Build the loader after "
            "torch.distributed.init_process_group (under Lightning, in train_dataloader()), or pass "
            "shard=(rank, count)."
        )
    return None


def _tensorflow_shard() -> tuple[int, int] | None:
    text = os.environ.get("TF_CONFIG")
    if not text:
        return None
    try:
        config = json.loads(text)
        if not config.get("cluster"):
            return None
        chiefs, workers = (len(config["cluster"].get(job, ())) for job in ("chief", "worker"))
        job, index = config["task"]["type"], int(config["task"].get("index", 0))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ConfigError(
            f"shard='auto' cannot read the cluster and the task in TF_CONFIG ({error!r}). "
            "Correct it, or pass shard=(rank, count)."
        ) from None
    if job not in ("chief", "worker"):  # an evaluator works alone, on all the samples
        return 0, 1
    return resolve_shard((index if job == "chief" else chiefs + index, chiefs + workers))


def local_share() -> tuple[int, int]:
    """This rank's CPUs, and how many ranks its host has.

    What is divided is the whole job's CPUs, so a rank that its launcher has bound to a share keeps all of it.
    """
    own = usable_cpus()
    ranks = _number("LOCAL_WORLD_SIZE") or _loopback_ranks() or _tensorflow_neighbours()
    if ranks > 1:
        shared = _launchers_cpus() or own
    else:
        ranks = max(*map(_number, _MPI_SIZES), _slurm_tasks())
        shared = _number("SLURM_CPUS_ON_NODE") or os.cpu_count() or own
    if ranks <= 1:
        return own, 1
    return max(1, min(own, within_quota(shared) // ranks)), ranks


def _number(variable: str) -> int:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0


def _launchers_cpus() -> int | None:
    with suppress(AttributeError, OSError):  # only Linux tells
        return len(os.sched_getaffinity(0) | os.sched_getaffinity(os.getppid()))
    return None


def _loopback_ranks() -> int:
    """Ranks that meet at the loopback address, as those of Lightning and of `mp.spawn` do, have one host."""
    if os.environ.get("MASTER_ADDR") not in ("localhost", "127.0.0.1", "::1"):
        return 0
    return (_torch_shard() or (0, _number("WORLD_SIZE")))[1]


def _tensorflow_neighbours() -> int:
    """A TF_CONFIG that cannot be read is for `shard="auto"` to report."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        config = json.loads(os.environ["TF_CONFIG"])
        cluster, task = config["cluster"], config["task"]
        hosts = [name.rpartition(":")[0] for job in ("chief", "worker") for name in cluster.get(job, ())]
        return hosts.count(cluster[task["type"]][int(task.get("index", 0))].rpartition(":")[0])
    return 0


def _slurm_tasks() -> int:
    """Of this node, in a list such as "4(x2),3". A batch script without srun has none, and is alone."""
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", ""))
    node = _number("SLURM_NODEID")
    for tasks, nodes in runs:
        node -= int(nodes or 1)
        if node < 0:
            return int(tasks)
    return 0
