from concurrent.futures import CancelledError

import pytest
from distributed import Client, Security

from distnet.compute.clusters import servers, supervisor
from distnet.compute.clusters.supervisor import Pool, supervised
from distnet.errors import ClusterError


@pytest.fixture
def idle_client(monkeypatch):
    """The Client of a scheduler that has no workers."""
    monkeypatch.setattr(supervisor, "POLL_SECONDS", 0.02)
    security = Security.temporary()
    with (
        servers.scheduler_here(security, host="127.0.0.1") as address,
        Client(address, security=security) as client,
    ):
        yield client


def test_waiting_is_explained_once_and_has_an_end(idle_client, capsys):
    pool = Pool("address", None, 0.5, lambda connected: "a free node")
    with (
        pytest.raises(ClusterError, match=r"Gave up after 0\.5 s of waiting for a free node"),
        supervised(idle_client, pool),
    ):
        idle_client.submit(int).result()
    assert capsys.readouterr().err == "Waiting for a free node\n"


def test_a_job_ends_with_the_cause_when_no_worker_can_start(idle_client):
    def tend(connected):
        raise ClusterError("no such partition")

    with (
        pytest.raises(ClusterError, match="no such partition"),
        supervised(idle_client, Pool("address", None, 60, tend)),
    ):
        idle_client.submit(int).result()


def test_a_task_that_the_user_cancels_is_no_fault_of_the_cluster(idle_client):
    task = idle_client.submit(int)
    task.cancel()
    with pytest.raises(CancelledError), supervised(idle_client, Pool("address", None, 60, str)):
        task.result()


def test_a_log_is_cut_down_to_its_complaints():
    log = (
        "12:00 - distributed.nanny - INFO - Start Nanny\nTraceback (most recent call last):\n"
        '  File "x.py", line 1\nOSError: the cause\n\nThe above exception was the direct cause\n'
        "RuntimeError: failed to start\nOSError: the cause\n"
    )
    assert servers.log_ending(log) == "\n    OSError: the cause\n    RuntimeError: failed to start"
