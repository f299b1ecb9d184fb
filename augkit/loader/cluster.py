"""What this process's surroundings say: its place among the ranks."""

import json
import os
import sys
from collections.abc import Sequence

from augkit.errors import ConfigError
from augkit.sources.arguments import whole_number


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
            "torch.distributed.init_process_group, or pass shard=(rank, count)."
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
