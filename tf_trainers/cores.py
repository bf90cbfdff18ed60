"""How many cores this process can keep busy."""

import math
import os
from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
# The files that hold a container's time on a core for each period, and then the period: in cgroup v2, and in v1.
_QUOTA_FILES = ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]


def usable_cores() -> int:
    """A container sees all of its machine's cores, but may be given the time of only a few."""
    cores = os.process_cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # No limit is spelt "max", or -1.
            quota, period = (int(word) for name in names for word in (CGROUP / name).read_bytes().split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores
