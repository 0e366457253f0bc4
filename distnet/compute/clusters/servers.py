"""Dask's scheduler and workers as distnet runs them: TLS only, and no web pages.

Whoever reaches a scheduler runs code as its owner, and other users reach loopback too.
"""

import contextlib
import logging
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import dask
from distributed import Scheduler, Security, SpecCluster
from distributed.utils import silence_logging_cmgr

from distnet.compute.clusters.description import Description
from distnet.compute.threads import Shared
from distnet.errors import ClusterError

CERTIFICATE, KEY = "tls.crt", "tls.key"
# Dask cannot do without an HTTP port, so it gets one on loopback with nothing behind it.
NO_DASHBOARD = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WORKER_PROGRAM = [sys.executable, "-P", "-m", "distributed.cli.dask_worker"]
LOG_LINES_SHOWN = 6
_ROUTINE = re.compile(r"\s|$|Traceback|During handling|The above exception|.* - INFO - ")
_NO_ROUTES = Shared(lambda: dask.config.set({"distributed.scheduler.http.routes": []}))
silent_dask = Shared(lambda: silence_logging_cmgr(logging.CRITICAL))


def key_files(security: Security) -> dict[str, str]:
    """The name and content of each file that a server needs."""
    tls = security.get_tls_config_for_role("worker")
    return {CERTIFICATE: tls["cert"], KEY: tls["key"]}


@contextlib.contextmanager
def private_folder(security: Security, parent: Path) -> Iterator[Path]:
    """A temporary folder that only its owner can enter, holding the keys."""
    with tempfile.TemporaryDirectory("", "distnet-", parent, ignore_cleanup_errors=True) as name:
        for file, content in key_files(security).items():
            Path(name, file).touch(mode=0o600)
            Path(name, file).write_text(content)
        yield Path(name)


def server_environment(key_folder: str) -> dict[str, str]:
    """The settings of a scheduler or a worker, as environment variables."""
    certificate, key = f"{key_folder}/{CERTIFICATE}", f"{key_folder}/{KEY}"
    settings = {
        "COMM__REQUIRE_ENCRYPTION": "True",
        "COMM__TLS__CA_FILE": certificate,
        "COMM__TLS__SCHEDULER__CERT": certificate,
        "COMM__TLS__SCHEDULER__KEY": key,
        "COMM__TLS__WORKER__CERT": certificate,
        "COMM__TLS__WORKER__KEY": key,
        "SCHEDULER__HTTP__ROUTES": "[]",
        "WORKER__HTTP__ROUTES": "[]",
        # A worker that pauses over memory that it cannot spill would hang the job for ever.
        "WORKER__MEMORY__PAUSE": "False",
    }
    # Under Dask's own threshold, each array over 128 kB would be mapped and faulted in anew.
    # From 4 MB on, NumPy asks for huge pages, and keeping such arrays would swell a worker.
    reuse = {"MALLOC_MMAP_THRESHOLD_": str(2**22), "MALLOC_TRIM_THRESHOLD_": str(2**25)}
    return {f"DASK_DISTRIBUTED__{name}": value for name, value in settings.items()} | reuse


def worker_arguments(description: Description) -> list[str]:
    """The options of `dask worker` that follow from any description."""
    cores, memory = str(description.cores), str(description.memory_bytes)
    return ["--nthreads", cores, "--memory-limit", memory, *listening_arguments(description)]


def listening_arguments(description: Description) -> list[str]:
    """The options of `dask scheduler` and `dask worker` that say where to listen."""
    interface = getattr(description, "interface", None)
    return [*(["--interface", interface] if interface else []), *NO_DASHBOARD]


@contextlib.contextmanager
def scheduler_here(security: Security, **where: str | None) -> Iterator[str]:
    """Run a scheduler in this process, on a `host` or an `interface`, and give its address."""
    options = {"protocol": "tls", "port": 0, "security": security, **where}
    options |= {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with silent_dask:
        try:
            # A Scheduler takes its routes only from the settings, as it is made.
            with _NO_ROUTES:
                scheduler = {"cls": Scheduler, "options": options}
                cluster = SpecCluster(scheduler=scheduler, security=security)
        except RuntimeError as error:
            raise ClusterError(f"Cannot start the scheduler: {error.__cause__ or error}") from error
        with cluster:
            yield cluster.scheduler_address


def log_ending(log: str) -> str:
    """The last complaints in a server's log, without its routine lines and stack frames."""
    lines = dict.fromkeys(line for line in log.splitlines() if not _ROUTINE.match(line))
    return "".join(f"\n    {line}" for line in list(lines)[-LOG_LINES_SHOWN:])
