import signal

import pytest
import yaml

from tests.integration.analyses import saved_runs
from tests.integration.sandbox import DISTNET, ROOT, finish, services, wait_until

pytestmark = pytest.mark.integration
AWKWARD = "it's $(touch ran) `touch ran` %j #1"


@pytest.fixture(scope="module")
def slurm():
    with services("slurm") as sandbox:
        yield sandbox


@pytest.fixture
def command(slurm, analyses, tmp_path):
    """Makes the command for an analysis on a shipped description. Nothing may be left behind."""
    shared = tmp_path / AWKWARD

    def command(name, **changes):
        description = yaml.safe_load((ROOT / "deploy/slurm/many-runs.yaml").read_text())
        description |= {"workers": 2, "interface": "lo", "shared_folder": str(shared)} | changes
        (tmp_path / "cluster.yaml").write_text(yaml.safe_dump(description))
        arguments = analyses.arguments(name, tmp_path / "out")
        return *DISTNET, *arguments, "--cluster", tmp_path / "cluster.yaml"

    yield command
    assert not jobs(slurm, "PENDING,RUNNING")
    assert not list(shared.glob("*"))


def jobs(slurm, states="RUNNING", column="%i"):
    return slurm.run("squeue", "--noheader", "--states", states, "--format", column).splitlines()


@pytest.mark.parametrize("name", ["pathways", "grn"])
def test_an_analysis_gives_the_local_result(slurm, analyses, command, tmp_path, name):
    slurm.run(*command(name))
    analyses.assert_as_local(name, tmp_path / "out")


def test_a_worker_cancelled_in_mid_job_is_replaced(slurm, analyses, command, tmp_path):
    with slurm.started(*command("stratify", sbatch={"comment": AWKWARD})) as job:
        wait_until(lambda: saved_runs(tmp_path / "out") and len(jobs(slurm)) == 2, job)
        job.send_signal(signal.SIGSTOP)  # the job must not finish meanwhile
        first = jobs(slurm)
        assert jobs(slurm, column="%k") == [AWKWARD] * 2
        assert {address.partition(":")[0] for address in slurm.listening("python")} == {"127.0.0.1"}
        # The other worker is held up until the replacement runs, or it might finish alone.
        slurm.run("scancel", first[0])
        slurm.run("scontrol", "suspend", first[1])
        job.send_signal(signal.SIGCONT)
        wait_until(lambda: set(jobs(slurm)) - set(first), job)
        slurm.run("scontrol", "resume", first[1])
        finish(job)
    analyses.assert_as_local("stratify", tmp_path / "out")
    assert not (slurm.folder / "ran").exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_queued_jobs_are_explained_and_cancelled_on_a_signal(slurm, command, ending):
    with slurm.started(*command("grn", sbatch={"hold": ""})) as job:
        assert any("Waiting for SLURM to run a worker (JobHeld" in line for line in job.stdout)
        assert len(jobs(slurm, "PENDING")) == 2
        job.send_signal(ending)
        assert "Traceback" not in finish(job, code=128 + ending)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"partition": "absent"}, "invalid partition"),
        ({"walltime": "9:00:00"}, "PartitionTimeLimit"),
        ({"workers": 3, "sbatch": {"export": "ALL,PYTHONHOME=/absent"}}, "Fatal Python error"),
    ],
)
def test_the_job_gives_up_with_the_cause(slurm, command, changes, cause):
    assert cause in slurm.run(*command("grn", **changes), code=1)


def test_the_shipped_script_runs_an_analysis_in_its_allocation(slurm, analyses, tmp_path):
    script = ROOT / "deploy/slurm/distnet.sbatch"
    slurm.run("sbatch", script, *analyses.arguments("grn", tmp_path / "out"))
    wait_until(lambda: not jobs(slurm, "PENDING,RUNNING"))
    analyses.assert_as_local("grn", tmp_path / "out")


def test_threads_and_memory_follow_the_allocation(slurm):
    report = "from distnet.compute.allocation import *; print(cores(), memory() // 2**20)"
    assert slurm.run("srun", "-c", "1", "--mem", "900M", "python", "-c", report) == "1 900\n"
