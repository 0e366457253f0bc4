"""From features to subtypes: search on a pool of patients, choose k, and fit everyone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from distnet.arrays import Array, Arrays
from distnet.compute.lazy import as_list
from distnet.compute.steps import collect, compute, fan_out
from distnet.errors import InputError
from distnet.options import Options, option
from distnet.subtypes.mixture.blocked import improved_by_blocks
from distnet.subtypes.mixture.choice import adjusted_rand_index, choose_k, gains_and_errors
from distnet.subtypes.mixture.model import Fit, Mixture, Prior, expectation, one_subtype
from distnet.subtypes.mixture.patients import (
    BLOCK_PATIENTS,
    Patients,
    joined,
    patient_blocks,
    rows_of,
)
from distnet.subtypes.mixture.placing import placed
from distnet.subtypes.mixture.search import Search, best_of
from distnet.subtypes.mixture.stored import as_dataset
from distnet.subtypes.streams import Stream, at_most

MAX_K = 30
FOLDS, HALVINGS = 5, 2
PATIENCE = 3  # further k that must all predict worse before the search stops
Block = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class _Settings(Options):
    k: tuple[int, ...] | None = option(None, "Subtypes.", minimum=1, maximum=MAX_K)
    runs: int = option(10, "Searches.", minimum=1)
    seed: int = option(0, "Seed.", minimum=0)
    execution: str = option("auto", "Schedule.", choices=("auto", "whole", "blocked"))
    max_patients: int | None = option(5000, "Pool.", minimum=2)


def fit_subtypes(
    features: xr.Dataset,
    k: int | str | Iterable[int] | None = None,
    *,
    runs: int = 10,
    seed: int = 0,
    execution: str = "auto",
    max_patients: int | None = 5000,
) -> xr.Dataset:
    """Fit the mixture of subtypes by EM, and score each k on patients that were held out.

    Each run adds one subtype at a time on four fifths of the patients, and is scored on the rest.
    At each k the runs' models are the starts for a fit to all of them.

    Parameters
    ----------
    features
        As `subtype_features` returns them.
    k
        The numbers of subtypes. By default they go from 1 until more stop helping.
    runs
        The number of runs, rounded up to a multiple of five.
    seed
        Of the pool, the fifths and the halves.
    execution
        With "blocked", or in a cohort larger than the pool, EM goes on over everyone, block by
        block. With "whole", everyone is in the pool.
    max_patients
        The size of the random pool of patients that the runs search.

    Returns
    -------
    `subtype_at_k` and `confidence_at_k` (k, patient); `held_out` (k), the gain in log likelihood
    over one subtype, with `held_out_error`; `repeatability` (k), the adjusted Rand index between
    models of two halves of the cohort; and the models, whose `mixture_frequency` is θ. `subtype`
    and `confidence` are left out, so that selecting a k cannot mislabel them: see `choose_k`.

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(patients=150, subtypes=3, genes=300)
    >>> fit = fit_subtypes(distnet.subtype_features(cohort.mutations))
    >>> choose_k(fit)
    3
    """
    given = _Settings(k=k, runs=runs, seed=seed, execution=execution, max_patients=max_patients)
    n_patients, lazy = features.sizes["patient"], patient_blocks(features)
    if given.k and max(given.k) > n_patients:
        raise InputError(f"k = {max(given.k)} is more than the {n_patients} patients. Lower k.")
    label = "Counting features" if len(lazy) > 1 else None
    blocks = fan_out("features", dict, lazy, label=label)
    most = n_patients if given.execution == "whole" else given.max_patients or n_patients
    rows = at_most(np.arange(n_patients), most, Stream.POOL.generator(given.seed))
    pool = _pool(blocks, rows, features["passenger_rate"].fillna(0).to_numpy())
    rate, frequency = (collect([pool], name)[0] for name in ("passenger_rate", "prior"))

    ks, searched, scores = _searched(pool, len(rows), given)
    parts = fan_out("mixtures", _best, ks, pool, as_list(searched), label="Fitting")
    found = compute(*(dask.delayed(dict)(part) for part in parts))
    fits = [Fit(_mixture(each), *(each[name].item() for name in Fit._fields[1:])) for each in found]
    gain, error = gains_and_errors(scores[[0, *(each - 1 for each in ks)]])
    result = xr.Dataset(
        {
            "held_out": ("k", gain[1:]),
            "held_out_error": ("k", error[1:]),
            "repeatability": ("k", [each["repeatability"].item() for each in found]),
            "fitted": ("patient", np.isin(np.arange(n_patients), rows)),
        },
        {"k": ks, "patient": features["patient"].variable},
    )
    if given.execution == "blocked" or len(rows) < n_patients:
        # The other k only show the choice, and each would cost as much again.
        for index in range(len(ks)) if given.k else [ks.index(choose_k(result))]:
            fits[index] = improved_by_blocks(blocks, rate, fits[index].model, Prior(frequency))

    subtype, confidence = placed(blocks, rate, [fit.model for fit in fits])
    models = [_largest_first(fit.model, labels) for fit, labels in zip(fits, subtype, strict=True)]
    result = result.assign(as_dataset(models, features.assign(passenger_rate=("feature", rate))))
    return result.assign(
        subtype_at_k=(("k", "patient"), subtype),
        confidence_at_k=(("k", "patient"), confidence),
        mixture_iterations=("k", [fit.iterations for fit in fits]),
        mixture_converged=("k", [fit.converged for fit in fits]),
    )


def _pool(blocks: Sequence[Delayed], rows: Array, passenger_rate: Array) -> Delayed:
    """These patients, with the passenger rates and the prior that they give."""
    inside = np.split(rows, np.searchsorted(rows, np.arange(1, len(blocks)) * BLOCK_PATIENTS))
    pieces = [
        dask.delayed(rows_of)(block, own % BLOCK_PATIENTS)
        for block, own in zip(blocks, inside, strict=True)
    ]
    return fan_out("pool", _with_prior, [as_list(pieces)], passenger_rate)[0]


def _with_prior(pieces: list[Block], passenger_rate: Array) -> dict[str, Any]:
    pool = joined(*pieces)
    patients, prior = one_subtype(Patients.of(pool, passenger_rate))
    return pool | {"passenger_rate": patients.passenger_rate, "prior": prior.frequency}


def _opened(pool: Block) -> tuple[Patients, Prior]:
    return Patients.of(pool, pool["passenger_rate"]), Prior(pool["prior"])


def _searched(pool: Delayed, size: int, given: _Settings) -> tuple[list[int], list[Delayed], Array]:
    """The k that were reached, each run's models, and the held-out scores (k, patient).

    The last runs are pairs of halves, which show how well subtypes repeat.
    """
    repeats = -(-given.runs // FOLDS)
    kept = [
        Stream.SUBSAMPLE.generator(given.seed, parts, repeat).permutation(size) % parts != part
        for parts, times in ((FOLDS, repeats), (2, HALVINGS))
        for repeat, part in np.ndindex(times, parts)
    ]
    runs: list[Any] = [{} for _ in kept]
    top, wanted, most = 0, max(given.k) if given.k else 2 + PATIENCE, min(MAX_K, size)
    while top < (wanted := wanted if given.k else min(wanted, most)):
        items = [as_list([dask.delayed(rows), run]) for rows, run in zip(kept, runs, strict=True)]
        label, top = f"Searching up to k = {wanted}", wanted
        runs = fan_out(f"search-{top}", _grow, items, pool, top, label=label)
        scores = np.zeros((top, size))
        for rows, held_out in zip(kept, collect(runs[: FOLDS * repeats], "held_out"), strict=False):
            scores[:, ~rows] += held_out / repeats
        if not given.k:
            wanted = scores.sum(axis=1).argmax() + 1 + PATIENCE
    return list(given.k or range(1, top + 1)), runs, scores


def _grow(run: tuple[Array, Block], pool: Block, top: int) -> Arrays:
    """Carry one run on to `top` subtypes."""
    (is_kept, earlier), (patients, prior) = run, _opened(pool)
    search = Search(patients.taken(np.flatnonzero(is_kept)), prior)
    earlier = dict(earlier)
    models = [_mixture(earlier, k) for k in range(1, len(earlier.get("held_out", ())) + 1)]
    models = models or [search.first()]
    while len(models) < top:
        models.append(search.grown(models[-1]))
    held_out = patients.taken(np.flatnonzero(~is_kept))
    saved = {f"{name} {len(m.share)}": x for m in models for name, x in m._asdict().items()}
    return saved | {"held_out": np.array([expectation(held_out, m)[2] for m in models])}


def _best(k: int, pool: Block, runs: list[Block]) -> dict[str, Any]:
    (patients, prior), models = _opened(pool), [_mixture(run, k) for run in runs]
    fit = best_of(patients, models[: -2 * HALVINGS], prior)
    halves = [expectation(patients, model)[1].argmax(axis=1) for model in models[-2 * HALVINGS :]]
    agreement = np.mean(
        [adjusted_rand_index(*halves[at : at + 2]) for at in range(0, len(halves), 2)]
    )
    return fit._asdict() | fit.model._asdict() | {"model": k, "repeatability": agreement}


def _mixture(saved: Block, k: int | None = None) -> Mixture:
    return Mixture(*(saved[name if k is None else f"{name} {k}"] for name in Mixture._fields))


def _largest_first(model: Mixture, subtype: Array) -> Mixture:
    """Number the subtypes by size, in the model and, in place, in the patients' labels."""
    order = np.argsort(-np.bincount(subtype, minlength=len(model.share) + 1)[1:], kind="stable")
    subtype[:] = np.append(0, np.argsort(order) + 1)[subtype]
    return model.of_subtypes(order)
