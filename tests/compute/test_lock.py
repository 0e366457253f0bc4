import signal
import subprocess
import sys
import time
import uuid

import fsspec
import pytest

from distnet.compute import lock
from distnet.compute.lock import LOCK, locked
from distnet.errors import InputError
from distnet.store import address


@pytest.fixture
def bucket(monkeypatch):
    monkeypatch.setattr(lock, "RENEWAL_SECONDS", 0.03)
    return f"memory://{uuid.uuid4().hex}"


@pytest.fixture(params=["disk", "object storage"])
def folder(request, tmp_path, bucket):
    return str(tmp_path) if request.param == "disk" else bucket


def test_a_second_job_is_refused_until_the_first_ends(folder):
    with locked(folder):
        with pytest.raises(InputError, match="Another job is writing"), locked(folder):
            pass
        assert address.names_in(folder) == {LOCK}
    with pytest.raises(KeyError), locked(folder):
        raise KeyError
    assert address.names_in(folder) == set()


def test_a_killed_job_does_not_hold_its_folder(tmp_path):
    script = "import sys\nfrom distnet.compute.lock import locked\n"
    script += "with locked(sys.argv[1]): input('held\\n')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as job:
        assert job.stdout.readline() == "held\n"
        with pytest.raises(InputError), locked(str(tmp_path)):
            pass
        job.kill()
    with locked(str(tmp_path)):
        assert (tmp_path / LOCK).exists()


def test_an_abandoned_lease_is_taken_over(bucket, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.1)
    files = fsspec.filesystem("memory")
    files.pipe_file(f"{bucket}/{LOCK}", b"a killed job")
    with locked(bucket):
        assert files.cat_file(f"{bucket}/{LOCK}") != b"a killed job"


@pytest.mark.parametrize("handler", [signal.default_int_handler, signal.SIG_IGN])
def test_a_job_that_has_lost_its_lease_stops(bucket, handler, request):
    usual = signal.signal(signal.SIGINT, handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    files = fsspec.filesystem("memory")

    def stall():
        for _ in range(500):
            files.pipe_file(f"{bucket}/{LOCK}", b"the next job")
            time.sleep(0.01)
        pytest.fail("the job went on")

    with pytest.raises(InputError, match="took over") as refusal, locked(bucket):
        stall()
    assert isinstance(refusal.value.__context__, KeyboardInterrupt)
    assert files.cat_file(f"{bucket}/{LOCK}") == b"the next job"
