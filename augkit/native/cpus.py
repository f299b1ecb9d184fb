"""How many CPUs this process has."""

import math
import os
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")


def usable_cpus() -> int:
    """The CPUs this process may run on, and no more than its container's quota."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return within_quota(cpus)


def within_quota(cpus: int) -> int:
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, then v1
        try:
            quota, period = map(int, " ".join((CGROUP / file).read_text() for file in files).split())
        except (OSError, ValueError):  # absent, or "max"
            continue
        if quota > 0:
            return min(cpus, math.ceil(quota / period))
    return cpus
