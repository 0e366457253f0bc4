"""Workers as SLURM jobs, each replaced when it ends."""

import contextlib
import itertools
import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from distributed import Security

from distnet.compute.clusters import servers
from distnet.compute.clusters.description import Slurm
from distnet.compute.clusters.supervisor import Pool
from distnet.errors import ClusterError, InputError

# The controller serves the whole site, so a queue that stands still is asked about ever less.
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS, POLL_GROWTH = 5.0, 60.0, 1.5
COMMAND_SECONDS = 60
SUBMISSIONS_AT_ONCE = 50
FAILURES_ALLOWED = 3
# SLURM's commands take options from the environment. A user's account or partition is welcome in
# sbatch. These would hide or spare the workers' jobs, multiply them, or move their logs.
UNWANTED_VARIABLES = re.compile(r"(SQUEUE|SCANCEL)_\w+|SBATCH_(ARRAY_INX|ERROR|WAIT)")
# The reasons that squeue gives for a job that no amount of waiting will start. Limits on a user or
# a group pass as other jobs end, and PartitionNodeLimit can mean only that nodes are drained.
HOPELESS = re.compile(
    r"(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?|QOSMin\w+|MaxMemPerLimit|Partition(TimeLimit|Config)"
    r"|Invalid(Account|QOS)|(Account|QOS)NotAllowed|BadConstraints|DependencyNeverSatisfied"
    r"|Reservation(Deleted|Invalid)|Job's (QOS|account) not permitted to use this partition.*"
)


@contextlib.contextmanager
def start(description: Slurm) -> Iterator[Pool]:
    if shutil.which("sbatch") is None:
        raise InputError("A slurm cluster needs sbatch. Run this on the cluster's login node.")
    try:
        shared = Path(description.shared_folder).expanduser().absolute()
    except RuntimeError:
        raise InputError("There is no home folder. Give the cluster a shared_folder.") from None
    shared.mkdir(parents=True, exist_ok=True)
    security = Security.temporary()
    with (
        servers.private_folder(security, shared) as folder,
        servers.scheduler_here(security, interface=description.interface) as address,
        contextlib.closing(Jobs(description, address, folder)) as jobs,
    ):
        yield Pool(address, security, description.wait_seconds, jobs.tend)


class Jobs:
    """The jobs of one cluster. They share a job name, that of the cluster's private folder."""

    def __init__(self, description: Slurm, address: str, folder: Path) -> None:
        self._description, self._address, self._folder = description, address, folder
        # Given one user, squeue asks the controller for that user's jobs alone.
        self._selection = [f"--name={folder.name}", f"--user={os.getuid()}"]
        if clusters := description.sbatch_options.get("clusters", os.getenv("SBATCH_CLUSTERS")):
            self._selection.append(f"--clusters={clusters}")
        self._worker_of_job: dict[str, str] = {}
        self._connected: set[str] = set()
        self._joined: set[str] = set()
        self._numbers = itertools.count(1)
        self._failures: list[str] = []  # their causes, since the last sign that jobs can work
        self._last_queue: dict[str, str] = {}
        self._last_look, self._pause = -float("inf"), FIRST_POLL_SECONDS
        self._status = "SLURM"

    def tend(self, connected: set[str]) -> str:
        if connected != self._connected:
            self._connected, self._pause = connected, FIRST_POLL_SECONDS
        if connected - self._joined:
            self._joined |= connected
            self._failures.clear()
        is_due = time.monotonic() >= self._last_look + self._pause
        if is_due and len(connected) < self._description.workers:
            self._last_look = time.monotonic()
            self._pause = min(LONGEST_POLL_SECONDS, self._pause * POLL_GROWTH)
            try:
                self._status = self._replenish(self._queue() if self._worker_of_job else {})
            except subprocess.SubprocessError as error:
                complaint = servers.log_ending(str(getattr(error, "stderr", None) or ""))
                self._status = f"SLURM's controller to answer{complaint}"
        return self._status

    def close(self) -> None:
        with contextlib.suppress(subprocess.SubprocessError):  # workers end without a scheduler
            _run("scancel", *self._selection)

    def _queue(self) -> dict[str, str]:
        """For each job that is queued or running, what it waits for."""
        # With no --states, squeue lists every job that has not ended, under any of its many states.
        flags = "--all", "--noheader", "--format=%i|%T|%r"
        # With --clusters there are headings too.
        jobs = re.findall(r"^(\d+)\|(\w+)\|(.*)", _run("squeue", *flags, *self._selection), re.M)
        return {
            job: "starting" if state in ("CONFIGURING", "RUNNING") else reason
            for job, state, reason in jobs
            if state != "COMPLETING"  # for ever, if its node is lost
        }

    def _replenish(self, queue: dict[str, str]) -> str:
        if queue != self._last_queue or not queue:
            self._last_queue, self._pause = queue, FIRST_POLL_SECONDS
        for job in self._worker_of_job.keys() - queue.keys():
            if (worker := self._worker_of_job.pop(job)) in self._joined:
                self._failures.clear()
            else:
                self._failures.append(self._why_it_ended(job, worker))
        reasons = set(queue.values())
        if reasons and all(map(HOPELESS.fullmatch, reasons)):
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
            try:
                answer = _run("sbatch", *self._flags(worker), feed=self._script(worker))
            except subprocess.CalledProcessError as error:
                self._failures.append(_refusal(error.stderr))
                return
            # A site's wrapper may print a banner first.
            self._worker_of_job[re.findall(r"^(\d+)(?:;.*)?$", answer, re.M)[-1]] = worker

    def _flags(self, worker: str) -> list[str]:
        """As arguments of sbatch, not lines of the script, the user's values can only be text."""
        log = str(self._folder / f"{worker}.log").replace("%", "%%")
        own = {"job-name": self._folder.name, "output": log, "parsable": ""}
        options = self._description.sbatch_options | own
        return [f"--{name}={value}" if value else f"--{name}" for name, value in options.items()]

    def _script(self, worker: str) -> str:
        environment = servers.server_environment(str(self._folder))
        command = ["env", *(f"{name}={value}" for name, value in environment.items())]
        command += [*servers.WORKER_PROGRAM, self._address, "--name", worker]
        command += ["--death-timeout", "60", *servers.worker_arguments(self._description)]
        return f"#!/bin/sh\nexec {shlex.join(command)}\n"

    def _why_it_ended(self, job: str, worker: str) -> str:
        log = self._folder / f"{worker}.log"
        if log.exists():
            return f"Job {job} ended with:{servers.log_ending(log.read_text(errors='replace'))}"
        return (
            f"Job {job} left no log in {self._folder.parent}: it was cancelled, or the nodes do "
            "not share that folder. Set shared_folder to one that they do."
        )


def _run(*command: str, feed: str = "") -> str:
    wanted = {k: v for k, v in os.environ.items() if not UNWANTED_VARIABLES.fullmatch(k)}
    return subprocess.check_output(
        command, input=feed, text=True, stderr=subprocess.PIPE, timeout=COMMAND_SECONDS, env=wanted
    )


def _refusal(complaint: str) -> str:
    refusal = f"sbatch refused the job:{servers.log_ending(complaint)}"
    if "--mem" in complaint:
        refusal += (
            "\nWhere --mem is forbidden, put `sbatch: {mem-per-cpu: 4G}` in the description, or "
            "`sbatch: {mem: null}` to ask for no amount."
        )
    return refusal
