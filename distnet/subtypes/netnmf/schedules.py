"""The factorisations of subsamples: many to a task, or each as a blocked graph."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from scipy import sparse

from distnet.arrays import Array, Arrays
from distnet.compute.memory import choose_execution, concurrent_tasks, require_memory
from distnet.compute.progress import stage
from distnet.compute.steps import compute, fan_out, once, persist, share
from distnet.omics.mutations import select_rows
from distnet.store.chunks import CHUNK_BYTES, rows_per_chunk
from distnet.store.sparse_rows import take_rows
from distnet.subtypes.netnmf.blocked import factorise_blocked, random_start
from distnet.subtypes.netnmf.kernels.labels import NO_LABEL
from distnet.subtypes.netnmf.kernels.updates import Fit, Limits, Penalty, factorise, random_loadings
from distnet.subtypes.netnmf.preparation import kernel_bytes
from distnet.subtypes.netnmf.profiles import in_one_task, mean_sorted, normalised, smoothed
from distnet.subtypes.netnmf.sampling import Sampling, Subsampler
from distnet.subtypes.stratify_options import NetnmfOptions
from distnet.subtypes.streams import Stream

_PRODUCTS_PER_TASK = 2.5e9  # patients × genes × factors × iterations: a quarter of a second
_MAX_RUNS_PER_TASK = 10
_BYTES_PER_MUTATION = 20  # the pool, and a run's copies of it


def plan_runs(sampling: Sampling) -> tuple[str, int]:
    """Whether runs are whole or blocked, and the bytes of a whole one beside the kernel."""
    subsampler, options = sampling.subsampler, sampling.subsampler.options
    n_genes = subsampler.n_network_genes
    profiles = subsampler.n_drawn * n_genes * np.dtype(options.precision).itemsize
    run = profiles + _BYTES_PER_MUTATION * sampling.n_mutations
    kernel = kernel_bytes(n_genes, options) // concurrent_tasks(0)  # threads share one copy
    what = f"a run of {subsampler.n_drawn:,} patients"
    execution = choose_execution(options.execution, kernel + run, kernel + 3 * CHUNK_BYTES, what)
    if options.shuffles:
        require_memory(
            kernel + run, f"{what} on a shuffled cohort (see --max-patients, --shuffles)"
        )
    return execution, run


def fit_whole(
    cohort: da.Array, sampling: Sampling, kernel: Delayed, penalty: Delayed, task_bytes: float
) -> list[Delayed]:
    """Fan the runs out, each inside one task. Each result holds what `fit_batch` gives."""
    subsampler, options = sampling.subsampler, sampling.subsampler.options
    products = subsampler.n_drawn * subsampler.n_network_genes * sum(options.ks)
    per_task = _PRODUCTS_PER_TASK / (products * options.max_iterations)
    size, runs = int(np.clip(per_task, 1, _MAX_RUNS_PER_TASK)), range(options.runs)
    batches = [runs[first : first + size] for first in runs[::size]]
    pool, drawing = select_rows(cohort, sampling.pool), dask.delayed(subsampler, traverse=False)
    shared = options.ks, pool, drawing, kernel, penalty
    return fan_out("runs-whole", fit_batch, batches, *shared, label="Runs", task_bytes=task_bytes)


def fit_batch(
    runs: Iterable[int],
    ks: Sequence[int],
    pool: sparse.csr_array,
    subsampler: Subsampler,
    kernel: list[Array],
    penalty: Penalty,
) -> Arrays:
    """Fit some runs in this task, as basis_4, iterations_4 and so on for each k."""
    options = subsampler.options
    by_k: dict[int, list[Arrays]] = {k: [] for k in ks}
    for run in runs:
        drawn, genes = subsampler.draw(run)
        mutated, passes = subsampler.restrict(pool[drawn], genes)
        patients = drawn[passes]
        profiles = in_one_task(mutated, kernel, options) if len(patients) else np.empty((0, 0))
        for k in ks:
            seed = Stream.START.sequence(options.seed, run, k)
            start = random_loadings(seed, k, 0, len(patients), options.epsilon)
            is_possible = len(patients) >= k
            fit = factorise(profiles, start, penalty, _limits(options)) if is_possible else None
            by_k[k].append(_record(fit, k, patients, subsampler))
    return _stacked(by_k)


def fit_blocked(
    cohort: da.Array, sampling: Sampling, kernel: Delayed, penalty: Penalty
) -> list[Delayed]:
    """Take the runs in turn, spreading each over the workers."""
    n_runs, results = sampling.subsampler.options.runs, []
    with stage("Runs", n_runs) as advance:
        for run in range(n_runs):
            fit = partial(_blocked_run, run, cohort, sampling, kernel, penalty)
            results.append(share(**once("run-blocked", fit)))
            advance()
    return results


def _blocked_run(
    run: int, cohort: da.Array, sampling: Sampling, kernel: Delayed, penalty: Penalty
) -> Arrays:
    subsampler, options = sampling.subsampler, sampling.subsampler.options
    n_genes, (drawn, genes) = subsampler.n_network_genes, subsampler.draw(run)
    size = rows_per_chunk(n_genes, np.dtype(options.precision).itemsize)
    drawing = {"drawing": dask.delayed(subsampler, traverse=False), "genes": dask.delayed(genes)}
    blocks = take_rows(cohort, sampling.pool[drawn], size)
    passes = blocks.map_blocks(_part, 1, **drawing, drop_axis=1, meta=np.empty(0, bool), dtype=bool)
    patients = drawn[compute(passes)[0]]
    if len(patients) >= min(options.ks):
        blocks = take_rows(cohort, sampling.pool[patients], size)
        chunks = blocks.chunks[0], (n_genes,)
        blocks = blocks.map_blocks(_part, 0, **drawing, chunks=chunks, meta=blocks._meta)
        profiles = smoothed(blocks, kernel, options.precision)
        if options.normalisation:  # in two passes, or Dask would hold every block between them
            profiles = normalised(profiles, *persist("reference", mean_sorted(profiles)))
        (profiles,) = persist("profiles", profiles)
    by_k = {}
    for k in options.ks:
        fit = None
        if len(patients) >= k:
            seed = Stream.START.sequence(options.seed, run, k)
            start = random_start(profiles, k, seed, options.epsilon)
            fit = factorise_blocked(profiles, start, penalty, _limits(options))
        by_k[k] = [_record(fit, k, patients, subsampler)]
    return _stacked(by_k)


def _part(block: sparse.csr_array, index: int, drawing: Subsampler, genes: Array) -> Any:
    return drawing.restrict(block, genes)[index]


def _limits(options: NetnmfOptions) -> Limits:
    tolerances = options.residual_tolerance, options.movement_tolerance
    return Limits(options.max_iterations, *tolerances, options.epsilon)


def _record(fit: Fit | None, k: int, patients: Array, subsampler: Subsampler) -> Arrays:
    """What is kept of one run. With fewer than k patients there is no fit and no label."""
    options = subsampler.options
    if fit is None:
        basis = np.zeros((k, subsampler.n_network_genes), options.precision)
        fit = Fit(basis, np.empty((k, 0)), 0, np.nan, False)
    record = {name: np.asarray(value) for name, value in fit._asdict().items()}
    loadings = record.pop("loadings")
    if not options.label_everyone:
        record["labels"] = np.full(subsampler.pool_size, NO_LABEL, np.int8)
        record["labels"][patients[: loadings.shape[1]]] = loadings.argmax(axis=0)
    return record


def _stacked(by_k: dict[int, list[Arrays]]) -> Arrays:
    return {
        f"{key}_{k}": np.stack([record[key] for record in records])
        for k, records in by_k.items()
        for key in records[0]
    }
