"""`fit_runs`: many factorisations of subsamples, and every patient's label under each."""

from collections.abc import Iterable
from dataclasses import replace

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed
from scipy import sparse

from distnet.arrays import Array
from distnet.compute.steps import collect, compute, persist, share
from distnet.errors import InputError
from distnet.omics.mutations import MAX_BLOCK_PATIENTS, SMALL_VARIANT, altered
from distnet.store.chunks import rows_per_chunk
from distnet.store.sparse import sparse_blocks
from distnet.store.sparse_rows import take_columns, take_rows
from distnet.subtypes.netnmf.kernels.updates import Penalty, make_penalty
from distnet.subtypes.netnmf.labelled import by_patient, laplacian_over
from distnet.subtypes.netnmf.labelling import (
    label_mutations,
    label_patients,
    require_room_for_labelling,
)
from distnet.subtypes.netnmf.preparation import kernel_of
from distnet.subtypes.netnmf.profiles import mean_sorted, smoothed
from distnet.subtypes.netnmf.sampling import Sampling, pool_among
from distnet.subtypes.netnmf.schedules import fit_blocked, fit_whole, plan_runs
from distnet.subtypes.netnmf.shuffles import shuffled_stability
from distnet.subtypes.stratify_options import NetnmfOptions

_OF_MUTATIONS = (
    *("gene_share", "burden_threshold", "min_fitted_share", "smoothing", "alpha", "symmetric"),
    *("normalisation", "shuffles", "shuffle_runs"),
)


def fit_runs(
    cohort: xr.Dataset | xr.DataArray,
    k: int | str | Iterable[int],
    laplacian: xr.DataArray | None = None,
    network: xr.Dataset | None = None,
    *,
    runs: int = 300,
    patient_share: float = 0.8,
    max_patients: int | None = 2000,
    regularisation: float = 200.0,
    max_iterations: int = 250,
    residual_tolerance: float = 1e-4,
    movement_tolerance: float = 1e-8,
    epsilon: float = 1e-15,
    label_everyone: bool = True,
    seed: int = 0,
    precision: str = "float32",
    execution: str = "auto",
    gene_share: float = 0.8,
    burden_threshold: int = 10,
    min_fitted_share: float = 0.5,
    smoothing: bool = True,
    alpha: float = 0.7,
    symmetric: bool = False,
    normalisation: bool = True,
    shuffles: int = 0,
    shuffle_runs: int = 20,
    store: str | None = None,
) -> xr.Dataset:
    """Factorise many subsamples: each run minimises ‖X − WH‖² + λ tr(WᵀLW) with k factors.

    Parameters
    ----------
    cohort
        Mutations, as `stratify` gives them. Each run then draws patients and genes, and makes its
        X of those as `smooth` and `normalise` do. Or finished profiles (patient, gene) that are
        not negative, of which each run draws patients.
    k
        The number of factors, or several.
    laplacian
        L, as from `regulariser`. Genes that it lacks are not regularised.
    network
        What mutations are smoothed over.
    store
        A network store that keeps the smoothing kernel.
    runs, patient_share, max_patients, label_everyone, seed, precision, execution
        As for `stratify(weights="equal")`.
    regularisation, max_iterations, residual_tolerance, movement_tolerance, epsilon
        The same, for each run's solver.
    gene_share, burden_threshold, min_fitted_share, smoothing, alpha, symmetric, normalisation
        The same, and only for mutations.
    shuffles, shuffle_runs
        The same, and only for mutations: the shuffled cohorts, and the runs of each.

    Returns
    -------
    xarray.Dataset
        `basis` (k, run, factor, gene), `run_label` (k, run, patient), `fitted` (patient), and each
        run's `iterations`, `converged` and `residual`. Of mutations, also the `reference` that
        `normalise` takes for new patients, and any `shuffled_stability` (k, shuffle).

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(patients=150, subtypes=3, genes=300)
    >>> laplacian = distnet.regulariser(cohort.network)
    >>> fit_runs(cohort.mutations, [2, 3], laplacian, cohort.network, runs=5)["run_label"].shape
    (2, 5, 150)
    """
    given, usual = dict(locals()), vars(NetnmfOptions(shuffles=0))
    options = NetnmfOptions(**{name: given[name] for name in given.keys() & usual})
    if isinstance(cohort, xr.Dataset) and network is not None:
        return _of_mutations(cohort, network, laplacian, options, store)
    if isinstance(cohort, xr.Dataset) or network is not None:
        raise InputError("Give fit_runs mutations and a network, or profiles and no network.")
    if unused := [name for name in _OF_MUTATIONS if given[name] != usual[name]]:
        raise InputError(f"Finished profiles have no use for {', '.join(unused)}. Leave that out.")
    as_given = replace(
        options, gene_share=1.0, burden_threshold=0, smoothing=False, normalisation=False
    )
    return _of_profiles(cohort, laplacian, as_given)


def _of_mutations(
    mutations: xr.Dataset,
    network: xr.Dataset,
    laplacian: xr.DataArray | None,
    options: NetnmfOptions,
    store: str | None,
) -> xr.Dataset:
    genes, own = network.indexes["gene"], mutations.indexes["gene"]
    columns = genes.append(own[~own.isin(genes)])  # the others count towards a run's burdens
    (matrix,) = persist("mutations", altered(mutations, columns, SMALL_VARIANT))
    sampling = Sampling.plan(matrix, columns.isin(own), len(genes), options)
    require_room_for_labelling(len(genes), options)
    execution, run_bytes = plan_runs(sampling)
    kernel = kernel_of(network, options, store, is_reused=True)
    runs, penalty = _fit(matrix, sampling, genes, kernel, laplacian, execution, run_bytes)

    inside = take_columns(matrix, np.arange(len(genes)))
    sample = take_rows(inside, sampling.sample, MAX_BLOCK_PATIENTS)
    (reference,) = compute(mean_sorted(smoothed(sample, kernel, options.precision)))
    runs = runs.assign(reference=("rank", reference), eligible=("patient", sampling.is_eligible))
    if options.label_everyone:
        runs["run_label"] = ("k", "run", "patient"), label_mutations(inside, kernel, runs, options)
    if options.shuffles:
        panels = np.zeros(len(matrix), int)
        if "panel" in mutations:
            panels = pd.factorize(mutations["panel"].to_numpy(), sort=True)[0]
        shared = kernel, penalty, run_bytes, reference, panels
        runs["shuffled_stability"] = ("k", "shuffle"), shuffled_stability(matrix, sampling, *shared)
    runs.attrs["burden_threshold"] = sampling.subsampler.threshold
    return runs.assign_coords(patient=mutations["patient"].variable)


def _of_profiles(
    profiles: xr.DataArray, laplacian: xr.DataArray | None, options: NetnmfOptions
) -> xr.Dataset:
    """Only the pool is kept, so that the profiles of a large cohort can stay lazy."""
    blocks, genes = by_patient(profiles), profiles.indexes["gene"]
    rows = pool_among(np.ones(len(blocks), bool), options)
    pool = da.where(da.isnan(blocks), 0, blocks)[rows].astype(options.precision)
    matrix, is_wrong = persist("pool", sparse_blocks(pool), ((pool < 0) | da.isinf(pool)).any(1))
    if compute(is_wrong.any())[0]:
        raise InputError("The profiles hold negative or infinite values. Remove or replace them.")
    sampling = Sampling.plan(matrix, np.ones(len(genes), bool), len(genes), options)
    runs, _ = _fit(matrix, sampling, genes, dask.delayed([]), laplacian, *plan_runs(sampling))
    runs = runs.assign_coords(patient=profiles["patient"].variable[rows])
    runs = runs.reindex(patient=profiles["patient"].variable, fill_value=False)
    if options.label_everyone:
        runs["run_label"] = label_patients(profiles, runs)
    return runs


def _fit(
    matrix: da.Array,
    sampling: Sampling,
    genes: pd.Index,
    kernel: Delayed,
    laplacian: xr.DataArray | None,
    execution: str,
    run_bytes: int,
) -> tuple[xr.Dataset, Delayed]:
    """The runs, with labels only if they are those of the fit itself; and their `Penalty`."""
    options, graph = sampling.subsampler.options, sparse.csr_array((len(genes),) * 2)
    if laplacian is not None and options.regularisation > 0:
        (held,) = persist("regulariser", da.asarray(laplacian.data), label="Regulariser")
        graph = laplacian_over(laplacian.copy(data=held), genes)
    penalty = make_penalty(graph, options.regularisation, options.precision)
    shared = dask.delayed(_as_penalty)(share(**penalty._asdict()))
    if execution == "whole":
        results = fit_whole(matrix, sampling, kernel, shared, run_bytes)
    else:
        results = fit_blocked(matrix, sampling, kernel, penalty)

    def joined(key: str, k: int, shape: tuple[int, ...], dtype: str) -> da.Array:
        whole = dask.delayed(_joined)(f"{key}_{k}", *results)
        return da.from_delayed(whole, (options.runs, *shape), dtype)

    is_fitted = np.zeros(len(matrix), bool)
    is_fitted[sampling.pool] = sampling.is_eligible[sampling.pool]
    bases = [joined("basis", k, (k, len(genes)), options.precision) for k in options.ks]
    runs = xr.Dataset(
        {
            "basis": (("k", "run", "factor", "gene"), _padded(bases)),
            "fitted": ("patient", is_fitted),
        },
        {"k": list(options.ks), "run": np.arange(options.runs), "gene": genes},
        {"execution": execution},
    )
    for name in ("iterations", "converged", "residual"):
        endings = [np.concatenate(collect(results, f"{name}_{k}")) for k in options.ks]
        runs[name] = ("k", "run"), np.array(endings)
    if not options.label_everyone:
        labels = [joined("labels", k, (len(matrix),), "int8") for k in options.ks]
        runs["run_label"] = ("k", "run", "patient"), da.stack(labels)
    return runs, shared


def _as_penalty(arrays: dict[str, Array]) -> Penalty:
    return Penalty(**arrays)


def _joined(key: str, *results: dict[str, Array]) -> Array:
    return np.concatenate([result[key] for result in results])


def _padded(bases: list[da.Array]) -> da.Array:
    """The bases of each k, with factors of zeros up to the largest."""
    _, most, n_genes = bases[-1].shape
    chunks = {0: rows_per_chunk(most * n_genes, bases[-1].itemsize)}
    parts = (basis.rechunk(chunks, method="tasks") for basis in bases)
    padded = (da.pad(part, ((0, 0), (0, most - part.shape[1]), (0, 0))) for part in parts)
    return da.stack([part.rechunk({1: -1}, method="tasks") for part in padded])
