"""netNMF beside a plain transcription, the whole commands, and both methods at scale."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import distnet
from benchmarks.harness import Ratio, ScaleRow, Usage, best_time, measured
from distnet import simd
from distnet.compute.progress import quietly
from distnet.compute.steps import persist
from distnet.compute.threads import one_thread_per_task
from distnet.omics.mutations import altered, select_rows
from distnet.simulate.cohort import SimulatedCohort
from distnet.store.writing import write_store
from distnet.subtypes.netnmf.kernels.network import laplacian
from distnet.subtypes.netnmf.kernels.updates import make_penalty
from distnet.subtypes.netnmf.preparation import kernel_of
from distnet.subtypes.netnmf.sampling import Sampling
from distnet.subtypes.netnmf.schedules import fit_batch, fit_whole
from distnet.subtypes.stratify_options import NetnmfOptions
from tests.oracles import subtypes as oracle

GB = 10**9
PLAIN = "dense A and D, `scipy.optimize.nnls` for each patient"


class Bladder:
    """TCGA's bladder cohort with its network prepared, ready for runs as published."""

    def __init__(self, folder: Path) -> None:
        network = distnet.read_network(folder / "CancerSubnetwork.txt.gz")
        mutations = distnet.read_mutations(folder / "BLCA_mutations.txt.gz")
        options, genes = NetnmfOptions.published(k=4), network.indexes["gene"]
        own = mutations.indexes["gene"]
        columns = genes.append(own[~own.isin(genes)])
        (self.cohort,) = persist("mutations", altered(mutations, columns))
        self.sampling = Sampling.plan(self.cohort, columns.isin(own), len(genes), options)
        self.laplacian = distnet.regulariser(network).to_numpy()
        self.penalty = make_penalty(self.laplacian, options.regularisation, options.precision)
        self.pool, self.kernel = dask.compute(
            select_rows(self.cohort, self.sampling.pool), kernel_of(network, options, None)
        )

    def tuned_run(self, k: int) -> float:
        shared = self.pool, self.sampling.subsampler, self.kernel, self.penalty
        assert fit_batch([0], [k], *shared)[f"iterations_{k}"] == 250
        return best_time(lambda: fit_batch([0], [k], *shared), repeats=5)

    def plain_run(self, k: int) -> float:
        patients, genes = self.sampling.subsampler.draw(0)
        mutated = self.sampling.subsampler.restrict(self.pool[patients], genes)[0].toarray()
        kernel, graph = np.vstack(self.kernel, dtype=float), self.laplacian
        start = np.random.default_rng(0).random((k, len(mutated)))
        return best_time(lambda: oracle.run(mutated, kernel, graph, start), repeats=1)

    def all_runs(self, threads: int) -> float:
        shared = [dask.delayed(item, traverse=False) for item in (self.kernel, self.penalty)]

        def fit() -> None:
            with one_thread_per_task(threads):
                fit_whole(self.cohort, self.sampling, *shared, 0)

        return best_time(fit, 2, time.perf_counter)


def kernels(data: Path) -> Iterator[Ratio]:
    folder = data / "stratify"
    with quietly(True), one_thread_per_task():
        bladder = Bladder(folder)
        plain = {k: bladder.plain_run(k) for k in (4, 2, 7, 10)}
        for k, seconds in plain.items():
            share = min(1, 4 / k)
            work_done = f"one BLCA run, k = {k}, smoothing to 249 updates"
            aim = (180 if simd.BITS == 512 else 100) * share
            yield Ratio(work_done, PLAIN, seconds, bladder.tuned_run(k), 50 * share, aim)
        one, two = bladder.all_runs(1), bladder.all_runs(2)
    yield Ratio("100 BLCA runs on two cores", "one core", one, two, 1.8)
    published = _command(folder, "-k", "4", "--preset", "published", "--no-report", repeats=2)
    yield Ratio(
        "the BLCA command as published, 100 runs", "two plain runs", 2 * plain[4], published, 1
    )
    clinical = "--clinical", str(folder / "BLCA_survival.txt")
    default = _command(folder, "-k", "4", *clinical)
    work_done = "the default BLCA command at k = 4, with survival and the report"
    yield Ratio(work_done, "300 plain runs, from one", 300 * plain[4], default)
    yield Ratio("the same, choosing k", "k = 4 alone", default, _command(folder, *clinical), 0.5)


def _command(folder: Path, *flags: str, repeats: int = 1) -> float:
    def run() -> None:
        with tempfile.TemporaryDirectory() as output:
            command = [
                sys.executable,
                "-m",
                "distnet",
                "stratify",
                folder / "BLCA_mutations.txt.gz",
            ]
            command += ["--network", folder / "CancerSubnetwork.txt.gz", *flags]
            subprocess.run([*command, "--quiet", "-o", output], check=True)

    return best_time(run, repeats, time.perf_counter)


def scale(folder: Path, size: float) -> Iterator[ScaleRow]:
    yield _many_patients(folder / "patients", round(1_000_000 * size))
    yield _large_matrix(folder / "matrix.zarr", round(900_000 * size))
    yield _large_network(folder / "network", max(1000, round(19_000 * size)))


def _stratify(
    cohort: SimulatedCohort, network: Any, output: Path, **options: Any
) -> tuple[Usage, float]:
    """What a job used, and its adjusted Rand index with the planted subtypes."""
    with measured() as usage:
        result = distnet.stratify(
            cohort.mutations, network, 4, output=output, workers=2, quiet=True, **options
        )
    return usage, adjusted_rand_score(cohort.groups["group"].values, result["subtype"].values)


def _many_patients(folder: Path, patients: int) -> ScaleRow:
    jobs = []
    for n in (patients // 10, patients):
        cohort = distnet.simulate_mutations(patients=n, genes=2300)
        jobs.append(_stratify(cohort, cohort.network, folder / str(n), memory="2GB"))
    (tenth, tenth_index), (usage, index) = jobs
    is_quick = usage.seconds < min(15 * 60, 10 * tenth.seconds)
    return ScaleRow(
        f"stratify, {patients:,} patients, 2,300 genes",
        usage,
        "a tenth of the patients",
        tenth.seconds,
        f"ARI {index:.3f} ({tenth_index:.3f} for the tenth)",
        min(index, tenth_index) >= 0.95 and is_quick and _peak(usage) < 2 * GB,
    )


def _large_matrix(store: Path, patients: int, genes: int = 2304, updates: int = 4) -> ScaleRow:
    """Four planted factors. The cost of an iteration is the difference between two solves."""
    ring = np.arange(genes)
    graph = sparse.csr_array(laplacian(genes, ring, np.roll(ring, 1)))
    planted = (ring[:, None] * 4 // genes == np.arange(4)).astype(np.float32)
    groups = da.arange(patients, chunks=1800) % 4
    noise = da.random.default_rng(0).random((genes, patients), np.float32, chunks=(-1, 1800))
    signal = groups.map_blocks(
        partial(np.take, planted, axis=1), new_axis=0, chunks=noise.chunks, meta=planted
    )
    with quietly(True), distnet.cluster(workers=2, memory="2GB"), one_thread_per_task():
        (noise + signal).to_zarr(store)
        data = da.from_zarr(store)
        solve = partial(distnet.mixed_netNMF, KNN_glap=graph, k=4, execution="blocked")
        solve(data[:, :7200], maxiter=2)  # loads the kernels on the workers
        one_read = best_time(
            lambda: data.map_blocks(_corner, chunks=(1, 1), meta=planted).compute(),
            2,
            time.perf_counter,
        )
        short = best_time(lambda: solve(data, maxiter=2), 1, time.perf_counter)
        with measured() as usage:
            loadings = solve(data, maxiter=2 + updates)[1]
    each = (usage.seconds - short) / updates
    index = adjusted_rand_score(np.arange(patients) % 4, loadings.argmax(axis=0))
    return ScaleRow(
        f"blocked netNMF of {data.nbytes / GB:.1f} GB, {1 + updates} updates",
        usage,
        "one plain read",
        one_read,
        f"an iteration takes {each / one_read:.2f} reads; ARI {index:.3f}",
        each <= 1.5 * one_read and _peak(usage) < 2 * GB,
    )


def _corner(block: np.ndarray) -> np.ndarray:
    return block[:1, :1].copy()


def _large_network(folder: Path, genes: int) -> ScaleRow:
    edges = round(2_500_000 * (genes / 19_000) ** 2)
    cohort = distnet.simulate_mutations(genes=genes, edges=edges, module_size=100, drivers=10)
    store = folder / "network.zarr"
    write_store(cohort.network, store)
    options = {"weights": "equal", "memory": "8GB"}
    first, _ = _stratify(cohort, store, folder / "first", runs=1, **options)
    later, index = _stratify(cohort, store, folder / "later", runs=30, **options)
    return ScaleRow(
        f"stratify with equal weights: preparing {genes:,} genes and {edges:,} edges, and one run",
        first,
        "a later job of 30 runs",
        later.seconds,
        f"ARI {index:.3f}",
        first.seconds < 600 and first.client_bytes < 2 * GB and index >= 0.95,
    )


def _peak(usage: Usage) -> int:
    return max(usage.client_bytes, usage.worker_bytes)
