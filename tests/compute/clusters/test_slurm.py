"""What is asked of SLURM, and what is made of its answers. tests/integration has a real one."""

import os
import subprocess

import pytest

from distnet.compute.clusters import slurm
from distnet.compute.clusters.description import describe
from distnet.errors import ClusterError


class Site:
    """Stands in for SLURM's commands and for the clock."""

    def __init__(self, folder):
        self.folder, self.calls, self.reason, self.now = folder, [], "Priority", 0
        self.state = "PENDING"

    def run(self, program, *flags, feed=""):
        self.calls.append((program, *flags, *feed.split()))
        jobs = range(1, len(self.sent("sbatch")) + 1)
        if program == "sbatch":
            return f"Welcome to node 7\n{len(jobs)};east\n"
        return "CLUSTER: east\n" + "".join(f"{job}|{self.state}|{self.reason}\n" for job in jobs)

    def sent(self, program):
        return [call for call in self.calls if call[0] == program]

    def tend(self, seconds=10, **settings):
        jobs = slurm.Jobs(describe(kind="slurm", **settings), "tls://127.0.0.1:1", self.folder)
        for self.now in range(seconds):
            status = jobs.tend(set())
        jobs.close()
        return status


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = Site(tmp_path)
    monkeypatch.setattr(slurm, "_run", site.run)
    monkeypatch.setattr(slurm.time, "monotonic", lambda: site.now)
    return site


@pytest.mark.parametrize(
    ("options", "asked", "limit"),
    [
        ({}, ["--mem=3815M"], 4 * 10**9),
        ({"mem-per-cpu": "3G"}, ["--mem-per-cpu=3G"], 6 * 2**30),
        ({"mem": 2000}, ["--mem=2000"], 2000 * 2**20),
        ({"mem": 0}, ["--mem=0"], 4 * 10**9),
        ({"mem": None}, [], 4 * 10**9),
        ({"mem": "null"}, [], 4 * 10**9),
    ],
)
def test_memory_is_asked_for_in_one_way_and_the_worker_keeps_to_it(site, options, asked, limit):
    site.tend(workers=1, cores=2, sbatch=options)
    (words,) = site.sent("sbatch")
    assert [word for word in words if word.startswith(("--mem=", "--mem-"))] == asked
    assert words[words.index("--memory-limit") + 1] == str(limit)


def test_a_site_that_forbids_mem_is_answered_with_the_way_out(site, monkeypatch):
    def refuse(*command, feed):
        raise subprocess.CalledProcessError(1, command, stderr="sbatch: error: do not use --mem")

    monkeypatch.setattr(slurm, "_run", refuse)
    with pytest.raises(ClusterError, match=r"do not use --mem\n.*mem-per-cpu"):
        site.tend()


NEVER = """QOSMaxMemoryPerJob AssocMaxMemPerJob MaxMemPerLimit QOSMaxCpuPerNode QOSMinGRES
QOSMaxWallDurationPerJobLimit AssocMaxCpuMinutesPerJobLimit QOSMinCpuNotSatisfied
PartitionTimeLimit QOSNotAllowed"""
LATER = """PartitionNodeLimit PartitionDown Resources QOSMaxNodePerUserLimit QOSGrpMemLimit
QOSMaxJobsPerUserLimit AssocMaxJobsLimit MaxNodePerAccount AssocGrpCPUMinutesLimit"""


@pytest.mark.parametrize("reason", NEVER.split())
def test_a_request_that_can_never_be_met_ends_the_job(site, reason):
    site.reason = reason
    with pytest.raises(ClusterError, match=f"never start the workers: {reason}"):
        site.tend()


@pytest.mark.parametrize("reason", [*LATER.split(), "ReqNodeNotAvail, UnavailableNodes:n[1-2]"])
def test_a_limit_that_may_pass_is_waited_for(site, reason):
    site.reason = reason
    assert site.tend() == f"SLURM to run a worker ({reason})"
    assert len(site.sent("sbatch")) == 2


def test_the_controller_is_asked_seldom_and_for_own_jobs_on_the_chosen_cluster(site):
    site.tend(3600, sbatch={"clusters": "east"})
    assert 60 <= len(site.sent("squeue")) <= 70
    assert all("--clusters=east" in call for call in site.calls)
    for call in site.sent("squeue") + site.sent("scancel"):
        assert {f"--user={os.getuid()}", f"--name={site.folder.name}"} <= set(call)


def test_a_cluster_that_the_environment_names_to_sbatch_is_the_one_asked(site, monkeypatch):
    monkeypatch.setenv("SBATCH_CLUSTERS", "east")
    site.tend()
    assert all("--clusters=east" in call for call in site.sent("squeue") + site.sent("scancel"))


@pytest.mark.parametrize("state", ["REQUEUE_HOLD", "RESIZING", "SIGNALING", "SUSPENDED"])
def test_a_job_in_a_rarer_state_is_not_submitted_again(site, state):
    site.state = state
    site.tend(60)
    assert len(site.sent("sbatch")) == 2
    assert not any("--states" in word for call in site.sent("squeue") for word in call)


def test_commands_keep_the_users_account_and_lose_what_would_hide_jobs(monkeypatch):
    hiding = "SQUEUE_PARTITION", "SQUEUE_FORMAT2", "SCANCEL_STATE", "SBATCH_WAIT"
    kept = "SBATCH_ACCOUNT", "SBATCH_WAIT_ALL_NODES", "SLURM_CLUSTERS"
    for name in hiding + kept:
        monkeypatch.setenv(name, "1")
    names = {line.partition("=")[0] for line in slurm._run("env").splitlines()}
    assert names & {*hiding, *kept} == {*kept}
