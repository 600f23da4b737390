"""How many processes can work at once."""

import math
import os
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
# Where cgroups version 2 and version 1 state a quota of CPU time, and the period that it is for.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def usable_cores(cgroup: Path = _CGROUP) -> int:
    """In a container, `os.cpu_count()` is the host's. A container is held to a set of cores, or to a quota of time."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        try:
            quota, period = (int(word) for name in names for word in (cgroup / name).read_text().split())
        except (OSError, ValueError):
            continue
        if quota > 0:
            return min(cores, math.ceil(quota / period))
    return cores
