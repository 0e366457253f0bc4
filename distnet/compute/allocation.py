"""The cores and memory that this process may use: those of its allocation, not of its host."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil
from dask.system import cpu_count

MEMBERSHIP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    """The least of what the processor affinity, SLURM and the control groups allow."""
    limits = [cpu_count(), _slurm("CPUS_PER_TASK"), _slurm("CPUS_ON_NODE")]
    for group in _control_groups("cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(filter(None, limits))


def memory() -> int:
    """The least bytes that the host, SLURM and the control groups allow."""
    mebibytes = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE")
    limits = [psutil.virtual_memory().total, mebibytes * 2**20]
    if psutil.LINUX:  # srun sets this limit, and none of those variables
        limits.append(max(0, psutil.Process().rlimit(psutil.RLIMIT_RSS)[1]))
    for group in _control_groups("memory"):
        limits += _numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes")
    return min(filter(None, limits))


def _slurm(name: str) -> int:
    """0 outside an allocation."""
    return int(os.environ.get(f"SLURM_{name}") or 0)


def _control_groups(controller: str) -> Iterator[Path]:
    """This process's groups and those above them. Dask misses limits that are set in between."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, name = line.split(":", maxsplit=2)
        if not controllers or controller in controllers.split(","):  # version 2 names none
            group = Path(name.lstrip("/"))
            yield from (CGROUPS / controllers / level for level in (group, *group.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """The numbers in a group's files, without the "max" and -1 that stand for no limit."""
    files = [group / name for name in names if os.access(group / name, os.R_OK)]
    return [int(word) for file in files for word in file.read_text().split() if word.isdigit()]
