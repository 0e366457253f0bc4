"""A login host and two nodes of different processors, which share a file system that caches."""

import contextlib
import json
import shutil
import signal
import sys
import uuid

import pytest
import yaml

import distnet
from tests.integration.analyses import COMMANDS, ROUNDING, saved_parts
from tests.integration.sandbox import DISTNET, ROOT, finish, services, wait_until

pytestmark = pytest.mark.integration
AWKWARD = "it's $(touch ran) `touch ran` %j #1"
LOGIN, NODE_1, NODE_2 = "192.0.2.10", "192.0.2.1", "192.0.2.2"
# Dask would otherwise take half a minute to miss a silent host.
IMPATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP": "15s"}


class Site:
    """Commands see the shared folder through their host's mount. The tests look at its disk."""

    def __init__(self, sandbox, analyses):
        self.sandbox, self.analyses, self.run = sandbox, analyses, sandbox.run
        self.shared, self.disk = sandbox.folder / "shared", sandbox.folder / "disk"
        shutil.copytree(analyses.folder, self.disk / "inputs")

    def arguments(self, name, output):
        return self.analyses.arguments(name, self.shared / output, self.shared / "inputs")

    def description(self, **changes):
        settings = yaml.safe_load((ROOT / "deploy/slurm/many-runs.yaml").read_text())
        settings |= {"workers": 2, "interface": "eth0", "shared_folder": f"{self.shared}/{AWKWARD}"}
        (path := self.sandbox.folder / "cluster.yaml").write_text(
            yaml.safe_dump(settings | changes)
        )
        return path

    def command(self, name, output, **changes):
        return *DISTNET, *self.arguments(name, output), "--cluster", self.description(**changes)

    def jobs(self, states="RUNNING", column="%i"):
        return self.run("squeue", "--noheader", "--states", states, "--format", column).splitlines()

    @contextlib.contextmanager
    def session(self, **changes):
        program = sys.executable, "-m", "tests.integration.session", self.description(**changes)
        with self.sandbox.started(*program, env=IMPATIENT) as process:
            yield Session(process)
            finish(process)
        self.assert_tidy()

    def assert_agrees(self, name, output):
        self.analyses.assert_agrees_with_local(name, self.disk / output)
        assert not list((self.disk / output).glob(".*"))

    def assert_tidy(self):
        assert not self.jobs("PENDING,RUNNING")
        assert not list((self.disk / AWKWARD).glob("*"))


class Session:
    def __init__(self, process):
        self.process = process
        self.wait()

    def start(self, *arguments):
        print(json.dumps(list(map(str, arguments))), file=self.process.stdin, flush=True)

    def wait(self):
        log = ""
        while not (line := self.process.stdout.readline()).startswith("workers:"):
            assert line, log
            log += line
        assert "Traceback" not in log, log
        self.workers = [address.rpartition(":")[0] for address in line.split()[1:]]
        return log

    def run(self, *arguments):
        self.start(*arguments)
        return self.wait()


@pytest.fixture(scope="module")
def site(analyses):
    with services("slurm") as sandbox:
        yield Site(sandbox, analyses)


@pytest.fixture
def output():
    return f"output-{uuid.uuid4().hex}"


@pytest.fixture
def lose_node(site):
    """Cuts a node off and kills all that runs on it. It is booted again afterwards."""
    lost = []
    yield lambda node: (lost.append(node), site.sandbox.tell(f"lose {node}"))
    for node in lost:
        site.sandbox.tell(f"boot {node}")


def test_a_host_does_not_see_a_name_that_it_has_looked_for(site, output):
    """Without this, the tests below would show nothing."""
    site.run("test", "-e", site.shared / output, code=1)
    site.run("srun", "touch", site.shared / output)
    assert (site.disk / output).exists()
    site.run("test", "-e", site.shared / output, code=1)


class TestOneCluster:
    @pytest.fixture(scope="class")
    @staticmethod
    def session(site):
        with site.session(sbatch={"mem-per-cpu": "3G", "comment": AWKWARD}) as session:
            yield session

    def test_workers_are_on_both_nodes_as_described(self, site, session):
        assert set(session.workers) == {f"tls://{NODE_1}", f"tls://{NODE_2}"}
        assert site.jobs(column="%m %k") == [f"3G {AWKWARD}"] * 2
        hosts = {address.partition(":")[0] for address in site.sandbox.listening("python")}
        assert hosts == {LOGIN, "127.0.0.1"}
        assert not (site.sandbox.folder / "ran").exists()

    @pytest.mark.parametrize("name", COMMANDS)
    def test_an_analysis_agrees_with_the_local_one(self, site, session, output, name):
        session.run(*site.arguments(name, output))
        site.assert_agrees(name, output)

    def test_in_float32_few_targets_differ_by_more_than_rounding(self, site, session, output):
        session.run(*site.arguments("grn", output), "--precision", "float32")
        ours, exact = distnet.open(site.disk / output), distnet.open(site.analyses.local("grn"))
        error = abs(ours["score"] - exact["score"]).max("regulator") / exact["score"].max()
        assert (error > ROUNDING).mean() < 0.05

    def test_a_result_is_replaced_where_the_nodes_have_looked_in_vain(self, site, session, output):
        look = f"test -e {site.shared}/{output}/.distnet-work; true"
        for flags in ([], ["--overwrite"]):
            site.run("srun", "--nodes=2", "--mem=100M", "sh", "-c", look)
            session.run(*site.arguments("grn", output), *flags)
            site.assert_agrees("grn", output)

    def test_jobs_share_what_was_prepared_in_a_network_store(self, site, session, output):
        store = site.shared / f"{output}.zarr"
        session.run("import", "network", site.shared / "inputs/cohort/network.tsv", "-o", store)
        logs = [
            session.run(*site.arguments("published", f"{output}-{n}"), "--network", store)
            for n in (1, 2)
        ]
        assert ["Using what was prepared" in log for log in logs] == [False, True]
        site.assert_agrees("published", f"{output}-2")

    def test_files_are_imported(self, site, session, output):
        cohort = distnet.open(site.disk / "inputs/cohort/mutations.zarr")
        pairs = cohort["mutated"].to_series().loc[lambda values: values > 0].index.to_frame()
        files = [f"{output}-{half}.tsv" for half in (0, 1)]
        for half, file in enumerate(files):
            pairs[half::2].to_csv(site.disk / file, sep="\t", index=False)
        paths = [site.shared / file for file in files]
        session.run("import", "mutations", *paths, "-o", site.shared / output)
        found = distnet.open(site.disk / output)["mutated"].to_series()
        assert set(found[found > 0].index) == set(pairs.index)


@pytest.mark.parametrize("name", ["stratify", "blocked-pathways", "blocked-grn"])
def test_a_node_is_lost_in_mid_job(site, lose_node, output, name):
    with site.session() as session:
        session.start(*site.arguments(name, output))
        wait_until(lambda: saved_parts(site.disk / output), session.process)
        session.process.send_signal(signal.SIGSTOP)  # the job must not finish meanwhile
        assert not (site.disk / output / "result.zarr").exists()
        lose_node("node2")
        session.process.send_signal(signal.SIGCONT)
        session.wait()
        wait_until(lambda: site.jobs(column="%N") == ["node1"] * 2, session.process)
    site.assert_agrees(name, output)


def test_a_killed_job_resumes_on_a_new_cluster(site, output):
    command = site.command("blocked-pathways", output, shared_folder=f"{site.shared}/{output}-keys")
    with site.sandbox.started(*command) as job:
        wait_until(
            lambda: any("state" in part.name for part in saved_parts(site.disk / output)), job
        )
    site.run("scancel", *site.jobs())
    assert "resuming after iteration" in site.run(*command)
    site.assert_agrees("blocked-pathways", output)


def test_the_shipped_script_is_requeued_on_another_node_and_resumes(site, lose_node, output):
    log = site.sandbox.folder / f"{output}.log"
    flags = "--cpus-per-task=1", "--mem-per-cpu=4G", f"--output={log}"
    arguments = site.arguments("stratify", output)
    site.run("sbatch", *flags, ROOT / "deploy/slurm/distnet.sbatch", *arguments)
    (node,) = wait_until(lambda: site.jobs(column="%N"))
    wait_until(lambda: saved_parts(site.disk / output, "run"))
    lose_node(node)
    assert (site.disk / output / ".distnet.lock").exists()
    wait_until(lambda: (site.disk / output / "summary.json").exists() and not site.jobs())
    assert "resuming" in log.read_text()
    site.assert_agrees("stratify", output)


def test_the_command_that_directs_the_workers_can_be_submitted_too(site, output):
    flags = (
        "--wait",
        "--cpus-per-task=2",
        "--mem=4G",
        f"--output={site.sandbox.folder}/{output}.log",
    )
    arguments = *site.arguments("pathways", output), "--cluster", site.description()
    site.run("sbatch", *flags, ROOT / "deploy/slurm/distnet.sbatch", *arguments)
    site.assert_agrees("pathways", output)
    site.assert_tidy()


def test_a_job_on_another_host_keeps_a_second_out(site, output):
    hold = "import sys; from distnet.compute.lock import locked\n"
    hold += "with locked(sys.argv[1]): print('held', flush=True); input()"
    (site.disk / output).mkdir()
    site.run("test", "-e", site.shared / output / ".distnet.lock", code=1)
    with site.sandbox.started("srun", "python", "-c", hold, site.shared / output) as holder:
        assert holder.stdout.readline() == "held\n"
        assert "Another job" in site.run(*DISTNET, *site.arguments("grn", output), code=2)
        finish(holder, feed="\n")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_queued_jobs_are_explained_and_cancelled_on_a_signal(site, output, ending):
    command = site.command("grn", output, sbatch={"hold": ""})
    habits = {"SQUEUE_PARTITION": "other", "SCANCEL_STATE": "RUNNING", "SBATCH_WAIT": "1"}
    with site.sandbox.started(*command, env=habits) as job:
        assert any("Waiting for SLURM to run a worker (JobHeld" in line for line in job.stdout)
        assert len(site.jobs("PENDING")) == 2
        job.send_signal(ending)
        assert "Traceback" not in finish(job, code=128 + ending)
    site.assert_tidy()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"partition": "absent"}, "invalid partition"),
        ({"walltime": "9:00:00"}, "PartitionTimeLimit"),
        ({"workers": 3, "sbatch": {"export": "ALL,PYTHONHOME=/absent"}}, "Fatal Python error"),
    ],
)
def test_the_job_gives_up_with_the_cause(site, output, changes, cause):
    assert cause in site.run(*site.command("grn", output, **changes), code=1)
    site.assert_tidy()


def test_threads_and_memory_follow_the_allocation(site):
    report = "from distnet.compute.allocation import *; print(cores(), memory() // 2**20)"
    assert site.run("srun", "-c", "1", "--mem", "900M", "python", "-c", report) == "1 900\n"
