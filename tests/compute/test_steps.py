import contextlib
import errno
import gc
import os
import pickle
import re
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from fsspec.implementations.local import LocalFileOpener
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

from distnet.compute import steps
from distnet.compute.checkpoints import Checkpoints
from distnet.compute.parts import Part
from distnet.compute.progress import stage
from distnet.compute.steps import collect, fan_out, iterate, kept_in, once, persist, share
from distnet.compute.threads import one_thread_per_task
from distnet.errors import StoreError
from distnet.store import address
from distnet.store.sparse import dense_view, is_sparse, sparse_blocks


@pytest.fixture
def attempt(tmp_path):
    return lambda: Checkpoints(str(tmp_path), exists=True).active()


@pytest.fixture(params=["in a job", "by itself"])
def anywhere(request, scheduler, attempt):
    with attempt() if request.param == "in a job" else contextlib.nullcontext():
        yield


def scaled(item, shared):
    threads = max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
    rows = sparse.csr_array(np.eye(2) * item)
    return {"value": item * shared["base"][:3], "threads": threads, "rows": rows}


@pytest.mark.parametrize("size", [3, 100_000])
def test_results_keep_their_order_and_blas_has_one_thread(anywhere, size):
    shared = share(base=np.arange(size))
    with threadpool_limits(2), one_thread_per_task():
        results = fan_out("runs", scaled, [1, dask.delayed(int)("2"), 3], shared)
    assert [value[1] for value in collect(results, "value")] == [1, 2, 3]
    assert {int(count) for count in collect(results, "threads")} == {1}
    assert results[2]["rows"].toarray().compute().tolist() == [[3, 0], [0, 3]]
    assert set(dask.delayed(dict)(results[0]).compute()) == {"value", "threads", "rows"}


def test_results_of_different_kinds_keep_their_places():
    five, six = dask.delayed(int)(5), dask.delayed(int)(6)
    ones = xr.DataArray(da.ones(1)).sum()
    found = steps.compute(da.ones(2).sum(), {"a": five, "b": ones}, da.ones(3).sum(), six, 7)
    assert found == (2, {"a": 5, "b": 1}, 3, 6, 7)


def test_a_failed_task_fails_the_step(anywhere):
    with pytest.raises(ZeroDivisionError):
        fan_out("runs", lambda item: {"value": 1 / item}, [1, 0, 2])


def test_persisting_computes_shared_work_once_and_keeps_sparse_blocks(anywhere, tmp_path_factory):
    marks = tmp_path_factory.mktemp("marks")

    def noted(block):
        (marks / os.urandom(8).hex()).touch()
        return block

    values = np.arange(24.0).reshape(6, 4) % 3
    base = da.from_array(values, (2, 4)).map_blocks(noted, meta=values[:0, :0])
    same, total, view = persist("p", base, base.sum(), dense_view(sparse_blocks(base)))
    assert is_sparse(view)
    for _ in range(2):
        np.testing.assert_array_equal(dask.compute(same, view), [values, values])
        assert total.compute() == values.sum()
    assert len(list(marks.iterdir())) == 3


def doubling(stop_at=None, calls=None):
    def update(state):
        if state["n"] == stop_at:
            raise KeyboardInterrupt
        if calls is not None:
            calls.append(int(state["n"]))
        return {"n": state["n"] + 1, "x": state["x"] * 2}

    start = {"n": np.array(0), "x": da.ones(4, chunks=2)}
    return iterate("doubling", update, start, lambda state: state["n"] == 5)


def test_an_iteration_does_not_grow_its_graph(anywhere):
    x = doubling()["x"]
    assert x.compute().tolist() == [32] * 4
    assert len(x.dask) == 2


@pytest.mark.parametrize(("is_damaged", "redone"), [(False, [3, 4]), (True, [0, 1, 2, 3, 4])])
def test_an_iteration_resumes(attempt, tmp_path, is_damaged, redone):
    with attempt(), pytest.raises(KeyboardInterrupt):
        doubling(stop_at=3)
    (block,) = tmp_path.rglob("000001.*")
    if is_damaged:
        block.write_bytes(b"")
    calls = []
    for _ in range(2):
        with attempt():
            assert doubling(calls=calls)["x"].compute().tolist() == [32] * 4
    assert calls == redone


def test_only_missing_and_damaged_parts_are_redone(attempt, tmp_path, capsys):
    calls = []

    def task(item):
        calls.append(item)
        return {"value": item}

    with attempt():
        fan_out("runs", task, range(9), label="Fitting")
    first, *files = sorted(tmp_path.rglob("*.npz"))
    first.unlink()
    for file in files[:6]:
        file.write_bytes(file.read_bytes()[:-30])
    calls.clear()
    with attempt():
        assert collect(fan_out("runs", task, range(9), label="Fitting"), "value") == [*range(9)]
    assert sorted(calls) == [*range(7)]
    assert "2 of 9 parts done" in capsys.readouterr().err


def test_two_steps_of_one_name_do_not_share_parts(attempt):
    for _ in range(2):
        with attempt():
            found = [fan_out("runs", lambda item: {"value": item}, [item]) for item in (1, 2)]
        assert [collect(results, "value") for results in found] == [[1], [2]]


def test_once_keeps_the_answer_and_drops_the_way_to_it(attempt, tmp_path):
    def total():
        return {"total": persist("ones", da.ones(6, chunks=2))[0].sum().compute()}

    for function in (total, pytest.fail):
        with attempt():
            assert once("total", function) == {"total": 6}
        assert len(list(tmp_path.rglob("*.npz"))) == 1


@pytest.mark.parametrize("done", [2, 3])
def test_once_says_how_much_of_its_stage_was_done(attempt, capsys, done):
    for count in (done, 3):
        assert "resuming" not in capsys.readouterr().err
        with attempt(), stage("Runs", 3):
            for _ in range(count):
                once("run", dict)
    assert re.findall(".*resuming.*", capsys.readouterr().err) == [
        f"Runs: resuming with {done} parts done"
    ]


@pytest.mark.parametrize(("size", "is_small"), [(10, True), (100_000, False)])
def test_a_small_part_is_fetched_from_object_storage_once(tmp_path, size, is_small):
    part = Part.saved(f"memory:/{tmp_path}/state", {"values": np.arange(size)})
    np.testing.assert_array_equal(part["values"], np.arange(size))
    address.remove(part.url)
    assert part.is_whole() == is_small


def test_a_store_keeps_results_and_redoes_a_damaged_one(tmp_path):
    (tmp_path / "zarr.json").touch()

    def kept(*values):
        results = kept_in(str(tmp_path), "kernel", lambda x: {"x": x}, values)
        return collect(results, "x")

    assert kept(1, 2) == kept(3, 4) == [1, 2]
    next(tmp_path.rglob("kernel-1.*.npz")).write_bytes(b"")
    assert kept(5, 6) == [1, 6]


def test_temporary_parts_go_with_their_last_user():
    (result,) = fan_out("runs", lambda item: {"value": item}, [1])
    path, value = Path(result.part.url), result["value"]
    del result
    gc.collect()
    assert value.compute() == 1
    del value
    gc.collect()
    assert not path.exists()


def test_a_small_state_is_saved_now_and_then(attempt, tmp_path, monkeypatch):
    def update(state):
        if state["n"] == 2:
            raise KeyboardInterrupt
        return {"n": state["n"] + 1}

    for interval, n_saved in ((1e9, 0), (0, 1)):
        monkeypatch.setattr(steps, "SAVE_INTERVAL_SECONDS", interval)
        with attempt(), pytest.raises(KeyboardInterrupt):
            iterate("count", update, {"n": 0}, lambda state: False)
        assert len(list(tmp_path.rglob("*.npz"))) == n_saved


def test_no_flipped_bit_changes_a_part_unnoticed(tmp_path):
    arrays = {"values": np.arange(2000.0), "more": np.ones(2)}
    part = pickle.loads(pickle.dumps(Part.saved(f"{tmp_path}/state", arrays)))
    original, refused = Path(part.url).read_bytes(), 0
    for position in [*range(250), *range(len(original) - 400, len(original))]:
        changed = bytearray(original)
        changed[position] ^= 1 << position % 8
        Path(part.url).write_bytes(changed)
        if part.is_whole():
            np.testing.assert_equal(part.load(), arrays)
        else:
            refused += 1
    assert refused > 400
    Path(part.url).write_bytes(original[:-1])
    with pytest.raises(StoreError, match="Run the same command again"):
        part["values"]


def test_storage_that_does_not_answer_is_not_called_damage(attempt, tmp_path, monkeypatch):
    def throttled(*_):
        raise OSError(errno.EBUSY, "Please reduce your request rate")

    with attempt():
        fan_out("runs", lambda item: {"value": item}, [1])
    monkeypatch.setattr(LocalFileOpener, "read", throttled)
    with attempt(), pytest.raises(OSError, match="request rate"):
        fan_out("runs", pytest.fail, [1])
    assert len(list(tmp_path.rglob("*.npz"))) == 1
