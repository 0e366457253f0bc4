import os
import signal
import tarfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

# Run in a shell's background, the tests and the programs that they start would ignore Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public cohorts and reference outputs."""
    folder = os.environ.get("DISTNET_TEST_DATA")
    if not folder:
        pytest.skip("DISTNET_TEST_DATA does not name the folder of real data")
    return Path(folder).resolve(strict=True)


@pytest.fixture
def no_compute():
    """Within `with no_compute():`, computing anything is an error."""
    import dask

    def refuse(graph, keys, **_):
        raise AssertionError("A lazy step computed something.")

    return lambda: dask.config.set(scheduler=refuse)


@pytest.fixture(params=["threads", "client"])
def scheduler(request):
    """Runs a test on threads, and on a Client whose worker is in this process."""
    if request.param == "threads":
        yield
        return
    from distributed import Client, LocalCluster

    places = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    places |= {"protocol": "tcp://", "host": "127.0.0.1"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **places) as cluster,
        Client(cluster),
    ):
        yield


def unpacked(name, tmp_path_factory):
    folder = tmp_path_factory.mktemp(name)
    with tarfile.open(Path(__file__).parent / f"fixtures/released/{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """Small inputs, stores and results that release 0.1.0 wrote. Copy one before changing it."""
    return unpacked("format-1", tmp_path_factory)


@pytest.fixture(scope="session")
def released_2(tmp_path_factory):
    """The same of release 0.2.0, with the subtypes that its models gave new patients."""
    return unpacked("format-2", tmp_path_factory)
