"""The memory plan: what one task may use, and what to ask for when that is too little."""

import math
from typing import Literal

from distnet.compute import allocation
from distnet.compute.threads import thread_count
from distnet.errors import InputError
from distnet.scheduler import current_client

# Dask pauses a worker at 80% of its limit, and the libraries take their share before any data.
USABLE_SHARE = 0.75
LIBRARY_BYTES = 350 * 10**6


def _processes() -> list[tuple[float, int]]:
    """The usable bytes and the threads of each process that runs tasks."""
    limits = [(allocation.memory(), thread_count())]
    if (client := current_client()) is not None:
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        limits = [(w["memory_limit"] or limits[0][0], w["nthreads"]) for w in workers] or limits
    return [(max(0, limit * USABLE_SHARE - LIBRARY_BYTES), threads) for limit, threads in limits]


def task_memory() -> int:
    """The bytes that one task may use while every other thread runs one too."""
    return int(min(usable / threads for usable, threads in _processes()))


def concurrent_tasks(task_bytes: float) -> int:
    """How many such tasks this process can run at once."""
    usable, threads = _processes()[0]
    return max(1, min(threads, int(usable // max(task_bytes, 1))))


def require_memory(n_bytes: float, what: str) -> None:
    """Refuse a task that cannot fit, and say what to ask for."""
    on_threads = current_client() is None
    # On threads, large tasks take turns. A worker starts one on each of its threads.
    room = _processes()[0][0] if on_threads else task_memory()
    if n_bytes <= room:
        return
    wanted = math.ceil((n_bytes + LIBRARY_BYTES) / USABLE_SHARE / 1e9)
    fix = (
        f"Use a machine or an allocation with at least {wanted} GB"
        if on_threads
        else f"Ask for at least {wanted} GB for each worker thread (--memory {wanted}GB)"
    )
    raise InputError(
        f"Not enough memory for {what}: one task needs about {n_bytes / 1e9:.2f} GB and may use "
        f"{room / 1e9:.2f} GB. {fix}."
    )


def choose_execution(
    requested: str, whole_bytes: float, blocked_bytes: float, what: str
) -> Literal["whole", "blocked"]:
    """Settle `execution`, given the size of the largest task under each schedule."""
    fits_whole = whole_bytes <= max(task_memory(), blocked_bytes)
    if requested == "whole" or (requested == "auto" and fits_whole):
        require_memory(whole_bytes, f"{what} in one piece")
        return "whole"
    require_memory(blocked_bytes, what)
    return "blocked"
