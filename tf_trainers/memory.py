"""The machine's memory: refusing at the start what would not fit, and handing back what is no longer used."""

import ctypes
import os
import platform
from contextlib import suppress
from pathlib import Path

import psutil

from tf_trainers.cores import usable_cores
from tf_trainers.errors import ConfigError

_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # From malloc.h.


def total_memory() -> int:
    """The bytes of this machine, or of its container if that has fewer."""
    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # No limit is spelt "max".
            limits.append(int(Path(path).read_bytes()))
    return min(limits)


def require_memory(size: int, what: str, remedy: str) -> None:
    if size > (memory := total_memory()):
        raise ConfigError(
            f"{what} needs {size / 1e9:,.1f} GB, which this machine, with {memory / 1e9:,.1f} GB of memory, "
            f"cannot give it. {remedy}"
        )


def release_freed_memory() -> None:
    """glibc keeps what was freed, which after an XLA compile or a large update is over 100 MB."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def keep_heaps_small() -> None:
    """glibc gives threads up to eight heaps for each core, and each holds on to up to 64 MB that was freed in it."""
    for variable, parameter, value in (
        ("MALLOC_ARENA_MAX", _M_ARENA_MAX, usable_cores()),
        ("MALLOC_MMAP_THRESHOLD_", _M_MMAP_THRESHOLD, 16 << 20),
        ("MALLOC_TRIM_THRESHOLD_", _M_TRIM_THRESHOLD, 32 << 20),
    ):
        if _GLIBC and variable not in os.environ:
            _GLIBC.mallopt(parameter, value)
