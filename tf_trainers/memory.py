"""The machine's memory: refusing at the start what would not fit, and handing back what is no longer used."""

import ctypes
import os
import platform
from contextlib import suppress
from pathlib import Path

import psutil

from tf_trainers.errors import ConfigError

_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8  # From malloc.h.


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


def keep_one_heap_per_core() -> None:
    """glibc gives threads up to eight for each core, and every one holds on to some of what was freed in it."""
    if _GLIBC and "MALLOC_ARENA_MAX" not in os.environ:
        _GLIBC.mallopt(_M_ARENA_MAX, os.process_cpu_count() or 1)
