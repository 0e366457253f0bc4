"""A command's report, drawn by processes that get ready while the analysis runs.

Matplotlib holds the GIL, and importing it and drawing are a third of a small job. Only commands
do this, since only they know that their process has no threads yet and so may fork. If anything
goes wrong there, the report is drawn here as usual.
"""

import contextlib
import contextvars
import gc
import importlib
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import xarray as xr

from distnet.compute import allocation
from distnet.compute.run_options import RunOptions
from distnet.report.content import BUILDERS
from distnet.scheduler import on_threads
from distnet.store.scratch import scratch_path

MOST_PROCESSES = 4
_drawer = contextvars.ContextVar[Connection | None]("drawer", default=None)


@contextlib.contextmanager
def drawing_ahead(kind: str, options: Mapping[str, Any]) -> Iterator[None]:
    """Prepare for one report on this kind of result, if a command's options leave cores for it."""
    threads = RunOptions(threads=options.get("threads")).threads
    processes = min(threads or allocation.cores(), MOST_PROCESSES)
    # The system libraries of macOS do not survive a fork.
    may_fork = sys.platform == "linux" and threading.active_count() == 1
    if not (may_fork and processes > 1 and options.get("report", True)):
        yield
        return
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # such as a limit on the number of processes
            near, far = map(stack.enter_context, multiprocessing.Pipe())
            scratch = scratch_path("")
            if (child := os.fork()) == 0:
                tempfile.tempdir = scratch  # without a home, Matplotlib would leave a cache behind
                near.close()
                _serve(far, kind, processes)
            far.close()
            os.setpgid(child, child)
            stack.callback(_end, child)
            stack.callback(_drawer.reset, _drawer.set(near))
        yield


def begin_report(result: xr.Dataset) -> Callable[[], str]:
    """Hand a result over for its report, and give the function that waits for the HTML."""
    if (drawer := _drawer.get()) is not None:
        with contextlib.suppress(OSError):
            # None of these reports shows the network, whose names are most of a small result.
            drawer.send_bytes(cloudpickle.dumps(result.isel(edge=[], missing_dims="ignore")))

    def finish() -> str:
        if drawer is not None:
            with contextlib.suppress(OSError, EOFError):
                return drawer.recv_bytes().decode()
        from distnet.report.page import render_report  # Matplotlib is slow to import

        with on_threads():
            return render_report(result)

    return finish


def _serve(job: Connection, kind: str, processes: int) -> None:
    """In a process group of its own, which ends as a whole, and at the latest with the pipe."""
    try:
        os.setpgid(0, 0)
        gc.disable()  # a collection would copy all the memory that is shared with the job
        from distnet.report.page import rehearse, render_report

        importlib.import_module(BUILDERS[kind])
        rehearse()
        forking = multiprocessing.get_context("fork")
        with on_threads(), ProcessPoolExecutor(processes, forking, job.close) as pool:
            pool.submit(int)  # forks them all, before any thread starts
            page = render_report(job.recv(), pool.map)
        job.send_bytes(page.encode())
    finally:
        _end(os.getpid())
        os._exit(1)


def _end(leader: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
        os.waitpid(leader, 0)
