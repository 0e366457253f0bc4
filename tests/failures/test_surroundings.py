"""A job leaves a long-lived Python as it found it, and bears what happens to its folders."""

import copy
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import dask
import numpy as np
import pytest
import xarray as xr
from threadpoolctl import threadpool_info

import distnet
from distnet.api.job import run_job
from distnet.compute.run_options import RunOptions
from distnet.compute.steps import collect, fan_out, kept_in
from distnet.errors import StoreError
from distnet.scheduler import current_client
from distnet.store import scratch

PATIENCE_SECONDS = 60


def job(output=None, meanwhile=lambda: None, **running):
    def analyse(_):
        meanwhile()
        (row,) = collect(fan_out("rows", lambda one: {"row": np.full((1, 1), one)}, [1]), "row")
        return xr.Dataset({"mutated": (("patient", "gene"), row)}, {"gene": ["a"]})

    options = RunOptions(report=False, quiet=True, **running)
    return run_job("mutations", {}, [], options, output, analyse=analyse, tables=lambda _: {})


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize(
    "place", [{"threads": 1}, pytest.param({"workers": 1}, marks=pytest.mark.slow)]
)
def test_jobs_that_overlap_change_no_setting(scheduler, place):
    """The first to start is the first to end, so each would restore what the other had set."""
    job(**place)  # a library's import may add its defaults
    client, settings, blas = current_client(), copy.deepcopy(dask.config.config), blas_threads()
    first_runs, second_runs, seen = threading.Event(), threading.Event(), {}

    def in_first():
        first_runs.set()
        assert second_runs.wait(PATIENCE_SECONDS)

    def in_second():
        seen["settings"] = copy.deepcopy(dask.config.config)
        second_runs.set()
        first.result(PATIENCE_SECONDS)
        seen["blas"] = blas_threads()

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(job, meanwhile=in_first, **place)
        assert first_runs.wait(PATIENCE_SECONDS)
        assert current_client() is client
        pool.submit(job, meanwhile=in_second, **place).result()
        assert blas_threads() == blas
    assert seen == {"settings": settings, "blas": {1}}
    assert dask.config.config == settings
    assert current_client() is client


def test_a_removed_result_stays_removed_when_it_is_read(tmp_path):
    result = job(output := tmp_path / "out")
    shutil.rmtree(output)
    with pytest.raises(StoreError, match="removed"):
        result.load()
    kept = kept_in(result.encoding["source"], "kernel", lambda x: {"x": x}, [1])
    assert collect(kept, "x") == [1]
    assert not output.exists()
    assert job(output)["mutated"] == 1


@pytest.mark.parametrize("is_folder_kept", [True, False])
def test_jobs_go_on_after_the_temporary_folder_is_emptied(tmp_path, monkeypatch, is_folder_kept):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    monkeypatch.setattr(scratch, "_folders", {})
    job()
    shutil.rmtree(temporary)
    if is_folder_kept:
        temporary.mkdir()
    assert job()["mutated"] == 1
    (own,) = temporary.iterdir()
    assert own.stat().st_mode & 0o777 == 0o700


@pytest.mark.slow
def test_every_graph_of_a_job_goes_where_the_job_asked(tmp_path, no_compute):
    """One that went by Dask's own settings would reach a notebook's Client despite `threads`."""
    cohort = distnet.simulate_mutations(patients=120, genes=300)
    distnet.simulate_expression(output=tmp_path, genes=150, density=0.1, matrix="store")
    mutations, network, clinical = cohort.mutations, cohort.network, cohort.clinical
    outputs = ({"output": tmp_path / str(number), "threads": 2} for number in range(9))
    with no_compute():
        result = distnet.stratify(mutations, network, 3, clinical=clinical, **next(outputs))
        distnet.describe_subtypes(result, clinical=clinical, **next(outputs))
        distnet.assign_subtypes(mutations, result, **next(outputs))
        distnet.find_pathways(mutations, cohort.groups, network, cohort.gene_sets, **next(outputs))
        distnet.infer_grn(
            tmp_path / "expression.zarr", tmp_path / "regulators.txt", **next(outputs)
        )
