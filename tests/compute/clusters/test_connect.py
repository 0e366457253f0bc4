import asyncio
import contextlib
import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import dask
import numpy as np
import psutil
import pytest
import xarray as xr
from distributed import Client, Scheduler, Security
from distributed.comm import CommClosedError

import distnet
from distnet.compute import installation
from distnet.compute.clusters import checks, servers
from distnet.compute.clusters.clients import TidyClient
from distnet.compute.clusters.connect import connect
from distnet.compute.plugin import SameDistnet, on_every_worker
from distnet.compute.run_options import RunOptions
from distnet.compute.threads import one_thread_per_task
from distnet.errors import ClusterError, InputError
from distnet.scheduler import compute, current_client
from distnet.store import address
from distnet.store.writing import write_store
from tests.integration.sandbox import wait_until

slow = pytest.mark.slow


def test_threads_need_no_distributed():
    script = """
import sys, dask
from distnet.compute.clusters.connect import RunOptions, connect
from distnet.scheduler import compute
with connect(RunOptions()):
    compute(dask.delayed(int)())
    print("distributed" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_scheduler_that_does_not_answer_is_explained():
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        running = RunOptions(scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(ClusterError, match="Cannot connect"), connect(running):
            pass
    assert dask.delayed(os.getpid)().compute() == os.getpid()


@pytest.mark.parametrize("given", ["tcp://127.0.0.1:port", "http://127.0.0.1:1", ""])
def test_a_malformed_address_is_refused(given):
    with pytest.raises(InputError, match="address"), connect(RunOptions(scheduler=given)):
        pass


def test_an_asynchronous_client_is_refused():
    cohort = distnet.simulate_mutations(patients=40, genes=300)

    async def analyse():
        async with (
            Scheduler(host="127.0.0.1", port=0, dashboard_address="127.0.0.1:0") as scheduler,
            Client(scheduler.address, asynchronous=True),
        ):
            distnet.stratify(cohort.mutations, cohort.network, k=2)

    with pytest.raises(InputError, match="Client is asynchronous"):
        asyncio.run(analyse())


@slow
class TestRunningCluster:
    @pytest.fixture(scope="class")
    @staticmethod
    def client():
        with distnet.cluster(workers=1, memory="1GB") as client:
            yield client

    def test_workers_are_as_described(self, client):
        (worker,) = client.scheduler_info()["workers"].values()
        assert (worker["nthreads"], worker["memory_limit"]) == (1, 10**9)

    def test_every_socket_is_on_loopback_and_serves_no_page(self, client):
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [s for process in processes for s in process.net_connections()]
        listening = {s.laddr for s in sockets if s.status == psutil.CONN_LISTEN}
        assert {address.ip for address in listening} == {"127.0.0.1"}

        info = client.scheduler_info()
        (worker,) = info["workers"].values()
        encrypted = [info["address"], *info["workers"], worker["nanny"]]
        assert all(address.startswith("tls://") for address in encrypted)
        plain = {s.port for s in listening} - {int(a.rpartition(":")[2]) for a in encrypted}
        assert plain == {server["services"]["dashboard"] for server in (info, worker)}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for url in (f"http://127.0.0.1:{port}/health" for port in plain):
            with pytest.raises(urllib.error.HTTPError, match="404") as refusal:
                opener.open(url)
            refusal.value.close()

    def test_only_the_owner_can_read_the_key(self, client):
        key = Path(client.submit(dask.config.get, "distributed.comm.tls.worker.key").result())
        assert [stat.S_IMODE(path.stat().st_mode) for path in (key, key.parent)] == [0o600, 0o700]

    def test_a_client_without_the_key_is_refused(self, client):
        address, stranger = client.scheduler.address, Security.temporary()
        stranger.tls_ca_file = client.security.tls_ca_file  # it trusts the scheduler
        for target, security in [(address, stranger), (address.replace("tls", "tcp"), None)]:
            with pytest.raises(CommClosedError):
                TidyClient(target, security=security)
        with TidyClient(address, security=client.security) as owner:
            assert owner.submit(abs, -1).result() == 1

    def test_the_active_client_is_used_and_left_open(self, client):
        with connect(RunOptions()):
            assert current_client() is client
        with connect(RunOptions(threads=1)):
            assert current_client() is None
        assert dask.delayed(os.getpid)().compute() != os.getpid()

    def test_a_scheduler_is_joined_and_left_running(self, client):
        tls = client.security.get_tls_config_for_role("client")
        keys = {"ca-file": tls["ca_file"], "client.cert": tls["cert"], "client.key": tls["key"]}
        with (
            dask.config.set({f"distributed.comm.tls.{name}": key for name, key in keys.items()}),
            connect(RunOptions(scheduler=client.scheduler.address)),
        ):
            own = current_client()
            assert compute(dask.delayed(os.getpid)()) != (os.getpid(),)
        assert (own.status, client.status, current_client()) == ("closed", "running", client)

    def test_another_distnet_is_refused(self, client, monkeypatch):
        monkeypatch.setattr(installation, "INSTALLED", "distnet 99")
        with pytest.raises(ClusterError, match="client has distnet 99"), connect(RunOptions()):
            pass

    def test_no_code_is_sent_to_another_python(self, client, monkeypatch):
        versions = client.get_versions()
        (worker,) = versions["workers"].values()
        worker["host"]["python"] = "3.99.1.final.0"
        monkeypatch.setattr(client, "get_versions", lambda: versions)
        for sending in ("run", "run_on_scheduler", "submit"):
            monkeypatch.delattr(Client, sending)
        with pytest.raises(ClusterError, match=r"worker .* Python 3\.99"), connect(RunOptions()):
            pass

    def test_workers_must_share_the_folder(self, client, tmp_path):
        checks.check_workers(client, str(tmp_path))
        assert not list(tmp_path.iterdir())
        with pytest.raises(ClusterError, match="cannot use memory://private"):
            checks.check_workers(client, "memory://private")

    def test_a_store_that_only_the_client_sees_is_noticed(self, client, tmp_path):
        values = {"expression": (("sample", "gene"), np.ones((1, 1)))}
        dataset = xr.Dataset(values, {"sample": ["s"], "gene": ["g"]}, {"kind": "expression"})
        urls = [f"{tmp_path}/shared.zarr", "memory://private.zarr"]
        for url in urls:
            write_store(dataset, url)
        assert [checks.reachable(client, url) for url in urls] == [True, False]

    @pytest.mark.parametrize("name", ["folder", "folder/file"])
    def test_so_is_any_other_file_or_folder(self, client, tmp_path, name):
        def write(root, content):
            address.write_json(f"{root}/folder/file", content)

        write(tmp_path, "shared")
        write("memory://each", "the client's")
        client.run(write, "memory://each", "a worker's own")
        assert checks.reachable(client, f"{tmp_path}/{name}")
        assert not checks.reachable(client, f"memory://each/{name}")

    def test_a_killed_worker_is_replaced(self, client):
        first = client.submit(os.getpid, pure=False).result()
        os.kill(first, signal.SIGKILL)
        assert client.submit(os.getpid, pure=False).result() != first


@slow
def test_workers_that_cannot_start_end_the_job_with_their_log(monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL", "1 fortnight")
    with pytest.raises(ClusterError, match="fortnight"), distnet.cluster(workers=1):
        pass
    assert current_client() is None


@slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_a_script_without_a_main_guard(tmp_path, ending):
    script = tmp_path / "script.py"
    script.write_text(
        "import signal, time, distnet\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "with distnet.cluster(workers=1) as client:\n"
        "    task = client.submit(time.sleep, 600)\n"
        "    print('started', flush=True)\n"
        "    task.result()\n"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with psutil.Popen([sys.executable, script], stdout=subprocess.PIPE, env=environment) as job:
        assert job.stdout.readline() == b"started\n"
        workers = job.children(recursive=True)
        job.send_signal(ending)
    assert workers
    wait_until(lambda: not any(map(is_alive, workers)), seconds=20)
    if ending == signal.SIGKILL:
        next_run = "from distnet.store.scratch import scratch_path; scratch_path('')"
        subprocess.run([sys.executable, "-c", next_run], env=environment, check=True)
    assert not list(tmp_path.glob("distnet-*"))


@slow
@pytest.mark.parametrize(
    ("file", "change", "found"),
    [("errors.py", "# updated", "distnet"), ("__init__.py", "raise ImportError", ".* or none")],
)
def test_a_worker_that_joins_with_another_distnet_runs_no_task(
    tmp_path, monkeypatch, file, change, found
):
    package, mark = tmp_path / "distnet", tmp_path / "ran"
    shutil.copytree(Path(distnet.__file__).parent, package)
    monkeypatch.syspath_prepend(tmp_path)  # where the workers find it

    def job():
        with distnet.cluster(workers=1) as client:
            first = client.submit(os.getpid).result()
            with (package / file).open("a") as source:
                print(change, file=source)
            with connect(RunOptions()), one_thread_per_task():  # the first runs what it loaded
                os.kill(first, signal.SIGKILL)
                client.submit(address.write_json, str(mark), {}).result(timeout=120)

    with pytest.raises(ClusterError, match=f"joined with {found}"):
        job()
    assert not mark.exists()


@pytest.mark.parametrize("scheduler", ["client"], indirect=True)
def test_a_refused_worker_serves_its_owner_again_after_the_last_job(scheduler, monkeypatch):
    client, first, second = current_client(), SameDistnet(), SameDistnet()
    monkeypatch.setattr(installation, "INSTALLED", "distnet 99")
    with on_every_worker(client, first):
        with on_every_worker(client, second):
            pass
        with pytest.raises(RuntimeError, match="with distnet 99"):
            client.submit(abs, -1).result()
    assert client.submit(abs, -2).result() == 2


@slow
def test_a_killed_scheduler_ends_the_job_with_one_message(tmp_path):
    script = """
import os, sys, time, dask
from distnet.compute.clusters.connect import RunOptions, connect
from distnet.errors import ClusterError
from distnet.scheduler import compute
try:
    with connect(RunOptions(scheduler=sys.argv[1])):
        compute(dask.delayed(lambda pid: (os.kill(pid, 9), time.sleep(600)))(int(sys.argv[2])))
except ClusterError as error:
    sys.exit(str(error))
"""
    file = tmp_path / "scheduler.json"
    flags = "--host", "127.0.0.1", "--scheduler-file", file, *servers.NO_DASHBOARD
    with contextlib.ExitStack() as stack:
        for program, own in [("worker", "--no-nanny"), ("scheduler", "--port=0")]:
            command = [sys.executable, "-m", "dask", program, own, *flags]
            server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(server.kill)
        address = json.loads(wait_until(lambda: file.exists() and file.read_text()))["address"]
        command = [sys.executable, "-c", script, address, str(server.pid)]
        job = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert job.stderr.splitlines()[-1] == f"The connection to the scheduler {address} was lost."
    assert "Traceback" not in job.stderr


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
