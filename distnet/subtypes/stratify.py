"""Network-based stratification, from a cohort and a network to subtypes and their model."""

from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from distnet.compute.fanout import fan_out
from distnet.compute.workspace import Arrays, Workspace
from distnet.store.chunks import rows_per_chunk
from distnet.subtypes import consensus, notes, placement, preparation, sizing
from distnet.subtypes.cohort import Cohort
from distnet.subtypes.kernels.products import Matrix
from distnet.subtypes.options import StratifyOptions
from distnet.subtypes.profiles import Profiler, Profiles
from distnet.subtypes.runs import Runs, fit_blocked, fit_whole, penalty_of
from distnet.subtypes.sampling import Sampling
from distnet.subtypes.shuffles import choose_k, shuffled_stability


def find_subtypes(
    mutations: xr.Dataset, network: xr.Dataset, options: StratifyOptions, workspace: Workspace
) -> tuple[xr.Dataset, Profiles]:
    """Fit the runs, label the patients, find the consensus at each k and choose among them."""
    n_genes, store = network.sizes["gene"], preparation.store_of(network, options)
    sizing.require_room_for_tree(mutations.sizes["patient"], options)
    network = preparation.as_used(network, options)
    cohort = Cohort.compress(mutations, network.indexes["gene"], workspace)
    sampling = Sampling.plan(cohort, options)
    execution, run_bytes = sizing.plan_runs(cohort, sampling)
    prepared = preparation.prepare(network, options, workspace, store)
    profiler = dask.delayed(Profiler)(n_genes, options, prepared.smoothing)
    penalty = dask.delayed(penalty_of)(prepared.regulariser, n_genes, options)
    reference = _reference(cohort, sampling, profiler, workspace)
    profiles = Profiles(cohort, profiler, dask.delayed(reference))

    if execution == "whole":
        runs = fit_whole(cohort, sampling, profiler, penalty, workspace, run_bytes)
    else:
        runs = fit_blocked(cohort, sampling, profiler, penalty, workspace)
    after_runs = workspace.child(execution)
    if options.label_everyone:
        bases = [runs.delayed("basis", k) for k in options.k]
        run_label = placement.label_cohort(profiles, bases, options.runs, after_runs)
    else:
        shape = options.runs, len(cohort)
        labels = [da.from_delayed(runs.delayed("labels", k), shape, np.int8) for k in options.k]
        run_label = da.stack(labels)
    result = _subtypes(run_label, sampling, options, after_runs)

    shuffled = None
    if options.shuffles:
        panels = _panels(mutations)
        shuffled = shuffled_stability(profiles, penalty, panels, sampling, workspace, run_bytes)
    choice = choose_k(options.k, result["stability"].to_numpy(), shuffled)
    if shuffled is not None:
        result = result.assign(shuffled_stability=(("k", "shuffle"), shuffled), p=("k", choice.p))
    chosen = result.sel(k=choice.k)
    groups, confidence = chosen["subtype_at_k"].to_numpy() - 1, chosen["confidence_at_k"].to_numpy()
    result = result.assign(
        **placement.describe_patients(cohort, groups, confidence, ~sampling.is_eligible),
        **_describe_runs(runs, n_genes, options),
        **network,
        fitted=("patient", np.isin(range(len(cohort)), sampling.pool) & sampling.is_eligible),
        run_label=(("k", "run", "patient"), run_label),
        reference=("rank", reference),
    ).assign_coords(
        patient=mutations["patient"].to_numpy(), gene=network["gene"], run=np.arange(options.runs)
    )

    told = notes.on_stratification(result, choice, sampling.subsampler, execution)
    return result.assign_attrs(told, network_store=store), profiles


def _reference(
    cohort: Cohort, sampling: Sampling, profiler: Delayed, workspace: Workspace
) -> Matrix:
    """The sample's mean sorted profile, which every labelled profile is given."""
    (part,) = fan_out(
        workspace, "reference", _mean_sorted, [cohort.select(sampling.sample)], profiler
    )
    return part.load()["reference"]


def _mean_sorted(mutated: Any, profiler: Profiler) -> Arrays:
    return {"reference": profiler.sorted_sum(mutated) / mutated.shape[0]}


def _panels(mutations: xr.Dataset) -> Matrix:
    if "panel" not in mutations:
        return np.zeros(mutations.sizes["patient"], int)
    return np.unique(mutations["panel"].to_numpy(), return_inverse=True)[1]


def _consensus_at(item: tuple[int, Matrix, Matrix], options: StratifyOptions) -> Arrays:
    k, labels, sample_labels = item
    found = consensus.find_consensus(labels, k, options)
    return found | {"stability": np.array(consensus.stability(sample_labels, k))}


def _subtypes(
    run_label: da.Array, sampling: Sampling, options: StratifyOptions, workspace: Workspace
) -> xr.Dataset:
    """The consensus at each k, with subtypes numbered from the largest."""
    sample = run_label[:, :, sampling.sample]
    clustered = run_label if options.linkage else sample
    items = [(k, clustered[index], sample[index]) for index, k in enumerate(options.k)]
    task_bytes = sizing.consensus_bytes(clustered.shape[2], options)
    parts = fan_out(workspace, "consensus", _consensus_at, items, options, task_bytes=task_bytes)
    found = [part.load() for part in parts]
    if options.linkage:
        groups = np.stack([rule["groups"] for rule in found])
        rows = zip(run_label.compute(), groups, found, strict=True)
        confidence = np.stack(
            [consensus.confidence(*row, rule["composition"]) for *row, rule in rows]
        )
    else:
        groups, confidence = placement.place_cohort(run_label, [part.delayed() for part in parts])

    most = max(options.k)
    tables = {
        name: np.zeros((len(found), options.runs, most, most)) for name in ("vote", "composition")
    }
    for index, (k, rule) in enumerate(zip(options.k, found, strict=True)):
        by_size = np.argsort(-np.bincount(groups[index] + 1, minlength=k + 1)[1:], kind="stable")
        groups[index] = np.append(np.argsort(by_size), -1)[groups[index]]
        for name, table in tables.items():
            table[index, :, :k, :k] = rule[name][:, :, by_size]
    return xr.Dataset(
        {
            "subtype_at_k": (("k", "patient"), groups + 1),
            "confidence_at_k": (("k", "patient"), confidence),
            **{name: (("k", "run", "factor", "group"), table) for name, table in tables.items()},
            **{
                name: ("k", [rule[name] for rule in found])
                for name in ("stability", "reproducibility")
            },
        },
        {"k": list(options.k)},
    )


def _describe_runs(runs: Runs, n_genes: int, options: StratifyOptions) -> dict[str, Any]:
    """Each run's ending, and its basis with factors of zeros up to the largest k."""
    most, bases = max(options.k), []
    for k in options.k:
        shape = options.runs, k, n_genes
        basis = da.from_delayed(runs.delayed("basis", k), shape, options.precision)
        basis = basis.rechunk({0: rows_per_chunk(most * n_genes, basis.itemsize)})
        bases.append(da.pad(basis, ((0, 0), (0, most - k), (0, 0))).rechunk({1: -1}))
    endings = {
        name: (("k", "run"), np.stack([runs.load(name, k) for k in options.k]))
        for name in ("iterations", "converged", "residual")
    }
    return endings | {"basis": (("k", "run", "factor", "gene"), da.stack(bases))}
