"""The real program, stopped in the middle of a job, ends in the right answer or a clear error."""

import contextlib
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest
import xarray as xr

import distnet

pytestmark = pytest.mark.slow
NETNMF = {"weights": "equal", "runs": 500, "max_iterations": 25}  # long enough to be caught
PATIENCE_SECONDS = 120


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    distnet.simulate_mutations(output=folder, patients=200, genes=400, quiet=True)
    return folder


@pytest.fixture(scope="module")
def uninterrupted(cohort):
    files = cohort / "mutations.tsv", cohort / "network.tsv"
    return distnet.stratify(*files, 4, **NETNMF, quiet=True).compute()


@pytest.fixture
def command(cohort):
    def make(output, *more, method=NETNMF):
        words = [sys.executable, "-m", "distnet", "stratify", cohort / "mutations.tsv"]
        words += ["--network", cohort / "network.tsv", "-k", 4, "--no-report"]
        words += [f"--{name.replace('_', '-')}={value}" for name, value in method.items()]
        return [str(word) for word in [*words, "-o", output, *more]]

    return make


@contextlib.contextmanager
def in_mid_job(command, output, step="runs"):
    """The program, once it has saved some of its runs, and the processes it has started."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as program:
        children = []
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not any(output.glob(f".distnet-work/parts*/{step}*/*.npz")):
                assert program.poll() is None, program.stderr.read()
                assert time.monotonic() < deadline
                time.sleep(0.02)
            children = psutil.Process(program.pid).children(recursive=True)
            yield program, children
        finally:
            program.kill()
            for child in children:
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.kill()


def run(command):
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)


def assert_all_end(processes):
    def is_running(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 30
    while any(map(is_running, processes)):
        assert time.monotonic() < deadline, "a process outlived the program"
        time.sleep(0.1)


def test_a_killed_worker_changes_nothing(command, uninterrupted, tmp_path):
    with in_mid_job(command(tmp_path, "--workers", 2), tmp_path) as (program, children):
        max(children, key=lambda child: child.memory_info().rss).kill()
        assert not (tmp_path / "summary.json").exists()
        _, errors = program.communicate(timeout=PATIENCE_SECONDS)
    assert program.returncode == 0, errors
    xr.testing.assert_equal(distnet.open(tmp_path), uninterrupted)


def test_a_killed_client_resumes_on_another_scheduler(command, uninterrupted, tmp_path):
    with in_mid_job(command(tmp_path, "--workers", 1), tmp_path) as (program, children):
        program.kill()
        assert_all_end(children)
    resumed = run(command(tmp_path))
    assert "resuming with" in resumed.stderr
    xr.testing.assert_equal(distnet.open(tmp_path), uninterrupted)


def test_a_killed_search_for_a_mixture_resumes_on_another_scheduler(cohort, command, tmp_path):
    job = command(tmp_path, method={"runs": 100})
    with in_mid_job([*job, "--workers", "1"], tmp_path, "search") as (program, children):
        program.kill()
        assert_all_end(children)
    assert "resuming with" in run(job).stderr
    files = cohort / "mutations.tsv", cohort / "network.tsv"
    expected = distnet.stratify(*files, 4, runs=100, quiet=True)
    xr.testing.assert_equal(distnet.open(tmp_path), expected)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("place", [("--threads", 1), ("--workers", 1)])
def test_a_signal_stops_the_job_and_keeps_only_its_work(command, place, number, tmp_path):
    with in_mid_job(command(tmp_path, *place), tmp_path) as (program, children):
        program.send_signal(number)
        _, errors = program.communicate(timeout=PATIENCE_SECONDS)
        assert_all_end(children)
    assert program.returncode == 128 + number
    assert "Traceback" not in errors
    assert "Fitting: done" not in errors
    assert [path.name for path in tmp_path.iterdir()] == [".distnet-work"]
    assert not list(tmp_path.glob(".distnet-work/attempt*"))


def test_a_second_job_is_kept_out_of_the_folder(command, uninterrupted, tmp_path):
    with in_mid_job(command(tmp_path), tmp_path) as (first, _):
        first.send_signal(signal.SIGSTOP)
        second = run(command(tmp_path, "--overwrite", "--seed", 1))
        first.send_signal(signal.SIGCONT)
        first.communicate(timeout=PATIENCE_SECONDS)
    assert second.returncode == 2
    assert "Another job is writing" in second.stderr
    xr.testing.assert_equal(distnet.open(tmp_path), uninterrupted)


def test_a_damaged_checkpoint_is_redone(command, uninterrupted, tmp_path):
    with in_mid_job(command(tmp_path), tmp_path):
        pass
    for part in tmp_path.glob(".distnet-work/parts*/*/*.npz"):
        content = bytearray(part.read_bytes())
        content[len(content) // 2] ^= 1
        part.write_bytes(content)
    run(command(tmp_path)).check_returncode()
    xr.testing.assert_equal(distnet.open(tmp_path), uninterrupted)


def test_a_full_disk_is_reported_and_the_job_resumes(command, uninterrupted, tmp_path):
    private_mounts = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    if sys.platform != "linux" or run([*private_mounts, "true"]).returncode:
        pytest.skip("a small disk needs Linux's user namespaces")
    disk, job = shlex.quote(str(tmp_path)), shlex.join(command(tmp_path / "disk/out"))
    script = f"""
        cd {disk}; mkdir disk; mount -t tmpfs -o size=3m none disk
        {job} 2>first.log || echo $? >first.code
        mount -o remount,size=200m disk
        {job}
        cp -r disk/out kept
    """
    second = run([*private_mounts, script])
    first = (tmp_path / "first.log").read_text()
    assert (tmp_path / "first.code").read_text() == "1\n"
    assert "No space left on device" in first
    assert "Traceback" not in first
    assert "resuming with" in second.stderr
    xr.testing.assert_equal(distnet.open(tmp_path / "kept"), uninterrupted)
