"""Workers as SLURM jobs, each replaced when it ends."""

import asyncio
import contextlib
import itertools
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from distributed import Security

from distnet.compute.clusters import servers
from distnet.compute.clusters.description import Slurm
from distnet.compute.clusters.supervisor import Pool
from distnet.errors import ClusterError, InputError

# Importing dask-jobqueue would replace the Ctrl-C handler, and fail off the main thread.
with patch("signal.signal"):
    from dask_jobqueue.slurm import SLURMJob

QUEUE_POLL_SECONDS = 5.0
COMMAND_SECONDS = 60
SUBMISSIONS_AT_ONCE = 50
FAILURES_ALLOWED = 3
# Parts of the reasons that squeue gives for a job that no amount of waiting will start.
HOPELESS = (
    *("PartitionTimeLimit", "PartitionNodeLimit", "PartitionConfig", "BadConstraints"),
    *("InvalidAccount", "InvalidQOS", "NotAllowed", "PerJobLimit", "DependencyNeverSatisfied"),
)


@contextlib.contextmanager
def start(description: Slurm) -> Iterator[Pool]:
    if shutil.which("sbatch") is None:
        raise InputError("A slurm cluster needs sbatch. Run this on the cluster's login node.")
    shared = Path(description.shared_folder).expanduser().absolute()
    shared.mkdir(parents=True, exist_ok=True)
    security = Security.temporary()
    with (
        servers.private_folder(security, shared) as folder,
        servers.scheduler_here(security, interface=description.interface) as address,
        contextlib.closing(_Jobs(description, address, folder)) as jobs,
    ):
        yield Pool(address, security, description.wait_seconds, jobs.tend)


def worker_job(description: Slurm, address: str, folder: Path, name: str) -> SLURMJob:
    """One worker's job. dask-jobqueue quotes nothing: what it gets is validated or quoted."""
    environment = servers.server_environment(str(folder))
    job = SLURMJob(
        scheduler=address,
        name=name,
        cores=description.cores,
        processes=1,
        memory=description.memory_bytes,
        walltime=description.walltime,
        python=shlex.join([sys.executable, "-P"]),
        interface=description.interface,
        worker_extra_args=servers.NO_DASHBOARD,
        job_script_prologue=[f"export {k}={shlex.quote(v)}" for k, v in environment.items()],
    )
    # As arguments of sbatch, not lines of the script, the user's values can only be text.
    options = {"partition": description.partition, "account": description.account}
    options |= {"export": "ALL", **(description.sbatch or {}), "job-name": folder.name}
    options["output"] = str(folder / f"{name}.log").replace("%", "%%")
    flags = [f"--{k}={v}" if v != "" else f"--{k}" for k, v in options.items() if v is not None]
    job.submit_command = shlex.join(["sbatch", "--parsable", *flags])
    return job


class _Jobs:
    """The jobs of one cluster. They share a job name, that of the cluster's private folder."""

    def __init__(self, description: Slurm, address: str, folder: Path) -> None:
        self._description, self._address, self._folder = description, address, folder
        self._selection = f"--name={folder.name}"
        self._worker_of_job: dict[str, str] = {}
        self._joined: set[str] = set()
        self._numbers = itertools.count(1)
        self._failures: list[str] = []  # their causes, since the last sign that jobs can work
        self._next_look, self._status = 0.0, "SLURM"

    def tend(self, connected: set[str]) -> str:
        if connected - self._joined:
            self._joined |= connected
            self._failures.clear()
        if len(connected) < self._description.workers and time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + QUEUE_POLL_SECONDS
            try:
                self._status = self._replenish(self._queue())
            except subprocess.SubprocessError:
                self._status = "SLURM's controller to answer squeue"
        return self._status

    def close(self) -> None:
        subprocess.run(["scancel", self._selection], capture_output=True, check=False)

    def _queue(self) -> dict[str, str]:
        """For each job that is queued or running, what it waits for."""
        command = ["squeue", "--all", "--noheader", "--states=PD,CF,R,S", "--format=%i %T %r"]
        listing = subprocess.check_output(
            [*command, self._selection], text=True, stderr=subprocess.PIPE, timeout=COMMAND_SECONDS
        )
        jobs = (line.split(maxsplit=2) for line in listing.splitlines())
        return {job: reason if state == "PENDING" else "starting" for job, state, reason in jobs}

    def _replenish(self, queue: dict[str, str]) -> str:
        for job in self._worker_of_job.keys() - queue.keys():
            if (worker := self._worker_of_job.pop(job)) in self._joined:
                self._failures.clear()
            else:
                self._failures.append(self._why_it_ended(job, worker))
        reasons = set(queue.values())
        if reasons and all(any(sign in reason for sign in HOPELESS) for reason in reasons):
            raise ClusterError(
                f"SLURM will never start the workers: {', '.join(sorted(reasons))}. Change the "
                "walltime, cores, memory, partition or account in the cluster's description."
            )
        if len(self._failures) < FAILURES_ALLOWED:
            self._submit(self._description.workers - len(self._worker_of_job))
        # A first job that sbatch refuses is a mistake; a later refusal may pass.
        is_final = len(self._failures) >= FAILURES_ALLOWED or not self._joined
        if is_final and not self._worker_of_job:
            raise ClusterError(f"No worker could start. {self._failures[-1]}")
        return f"SLURM to run a worker ({', '.join(sorted(reasons - {'None'})) or 'submitted'})"

    def _submit(self, count: int) -> None:
        for _ in range(min(count, SUBMISSIONS_AT_ONCE)):
            worker = f"worker-{next(self._numbers)}"
            job = worker_job(self._description, self._address, self._folder, worker)
            try:
                asyncio.run(job.start())
            except RuntimeError as error:
                refusal = str(error).rpartition("stderr:")[2]
                self._failures.append(f"sbatch refused the job:{servers.log_ending(refusal)}")
                return
            self._worker_of_job[str(job.job_id)] = worker

    def _why_it_ended(self, job: str, worker: str) -> str:
        log = self._folder / f"{worker}.log"
        if log.exists():
            return f"Job {job} ended with:{servers.log_ending(log.read_text(errors='replace'))}"
        return (
            f"Job {job} left no log in {self._folder.parent}: it was cancelled, or the nodes do "
            "not share that folder. Set shared_folder to one that they do."
        )
