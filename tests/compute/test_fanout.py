import dask
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from distnet.compute import allocation, memory, progress
from distnet.compute.fanout import fan_out
from distnet.compute.scheduler import one_thread_per_task
from distnet.errors import InputError, StoreError


def scaled(item, shared):
    threads = max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
    return {"value": item * shared["base"], "threads": threads}


@pytest.fixture(params=["threads", "client"])
def scheduler(request):
    if request.param == "threads":
        yield
        return
    from distributed import Client, LocalCluster

    loopback = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", **loopback
        ) as cluster,
        Client(cluster),
    ):
        yield


def test_results_keep_their_order_and_blas_has_one_thread(workspace, scheduler):
    shared = workspace.share("shared", base=np.arange(3))
    with threadpool_limits(2), one_thread_per_task():
        parts = fan_out(workspace, "runs", scaled, [1, dask.delayed(int)("2"), 3], shared)
    assert [part.load("value")["value"][1] for part in parts] == [1, 2, 3]
    assert {int(part.load()["threads"]) for part in parts} == {1}
    assert parts[2].lazy("value", (3,), "int64").sum().compute() == 9


def test_a_failed_task_fails_the_job(workspace, scheduler):
    with pytest.raises(ZeroDivisionError):
        fan_out(workspace, "runs", lambda item: {"value": 1 / item}, [1, 0, 2])


def test_saved_parts_are_not_redone(workspace, capsys):
    calls = []

    def task(item):
        calls.append(item)
        return {"value": item}

    fan_out(workspace, "runs", task, range(4))[2].delete()
    calls.clear()
    fan_out(workspace, "runs", task, range(4), label="Fitting")
    assert calls == [2]
    assert "3 of 4 parts done" in capsys.readouterr().err


def test_no_flipped_bit_changes_a_checkpoint_unnoticed(workspace):
    part, values = workspace.part("state"), np.arange(2000.0)
    part.save({"values": values})
    with open(part.url, "rb") as file:
        original = file.read()
    refused = 0
    for position in [*range(250), *range(len(original) - 150, len(original))]:
        changed = bytearray(original)
        changed[position] ^= 1 << position % 8
        with open(part.url, "wb") as file:
            file.write(changed)
        try:
            np.testing.assert_array_equal(part.load()["values"], values)
        except StoreError:
            refused += 1
    assert refused > 200


def test_a_log_is_told_the_time_left(monkeypatch, capsys):
    clock = iter(range(0, 10_000, 20))
    monkeypatch.setattr("rich.console.monotonic", lambda: next(clock))
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0)
    with progress.stage("Fitting [k]", 4) as advance, progress.stage("Inner", 1):
        for _ in range(4):
            advance()
    shown = capsys.readouterr()
    assert "Fitting [k]: 50%, 0:0" in shown.err
    assert "Inner" not in shown.err
    assert not shown.out


def test_the_schedule_follows_the_memory(monkeypatch):
    monkeypatch.setattr(allocation, "memory", lambda: 4e9)
    with dask.config.set(num_workers=4):
        assert memory.choose_execution("auto", 1e8, 1e7, "the fit") == "whole"
        assert memory.choose_execution("auto", 1e9, 1e7, "the fit") == "blocked"
        assert memory.choose_execution("whole", 1e9, 1e7, "the fit") == "whole"
        assert memory.concurrent_tasks(1e9) == 2
        with pytest.raises(InputError, match="at least 8 GB"):
            memory.choose_execution("whole", 5e9, 1e7, "the fit")
