"""From features to subtypes: search on a pool of patients, choose k, and fit everyone."""

from collections.abc import Iterable, Sequence

import dask
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from distnet.arrays import Array
from distnet.compute.lazy import as_list
from distnet.compute.steps import collect, fan_out
from distnet.compute.threads import one_thread_per_task
from distnet.errors import InputError
from distnet.options import resolve
from distnet.subtypes.mixture.blocked import improved_by_blocks
from distnet.subtypes.mixture.choice import choose_k
from distnet.subtypes.mixture.kernels.parameters import Mixture, Prior
from distnet.subtypes.mixture.model import of_subtypes, passenger_rates
from distnet.subtypes.mixture.patients import (
    BLOCK_PATIENTS,
    Block,
    Patients,
    joined,
    patient_blocks,
    rows_of,
)
from distnet.subtypes.mixture.placing import placed
from distnet.subtypes.mixture.runs import FOLDS, fitted_to_pool, repeatability, search
from distnet.subtypes.mixture.stored import as_dataset
from distnet.subtypes.stratify_options import StratifyOptions
from distnet.subtypes.streams import Stream, at_most


@one_thread_per_task()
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
        Rounded up to a multiple of ten: five fifths, with and without founders.
    seed
        Of the pool, the fifths and the halves.
    execution
        With "blocked", or in a cohort larger than the pool, EM goes on over everyone, block by
        block. With "whole", everyone is in the pool.
    max_patients
        The size of the random pool of patients that the runs search.

    Returns
    -------
    xarray.Dataset
        `subtype_at_k` and `confidence_at_k` (k, patient); `held_out` (k), the gain in log
        likelihood over no subtypes, with `held_out_error`; `repeatability` (k), the adjusted Rand
        index between models of two halves of the cohort; and the models, whose `mixture_frequency`
        is θ. `subtype` and `confidence` are left out, so that selecting a k cannot mislabel them:
        see `choose_k`.

    Examples
    --------
    >>> import distnet
    >>> cohort = distnet.simulate_mutations(patients=150, subtypes=3, genes=300)
    >>> fit = fit_subtypes(distnet.subtype_features(cohort.mutations))
    >>> choose_k(fit)
    3
    """
    named = {"runs": runs, "seed": seed, "execution": execution, "max_patients": max_patients}
    (given,) = resolve(named | {"k": k}, StratifyOptions)
    n_patients, lazy = features.sizes["patient"], patient_blocks(features)
    size = (
        n_patients
        if given.execution == "whole"
        else min(given.max_patients or n_patients, n_patients)
    )
    if size < (least := max(FOLDS, *given.k or [1])):
        raise InputError(f"Finding subtypes takes at least {least} patients here, not {size}.")
    rate = features["passenger_rate"].fillna(0).to_numpy()
    weight = features["weight"].fillna(1).to_numpy().astype(float)
    blocks = fan_out("features", dict, lazy, label="Counting features" if len(lazy) > 1 else None)
    rows = at_most(np.arange(n_patients), size, Stream.POOL.generator(given.seed))
    pool = _pool(blocks, rows, rate, weight)
    (rate,) = collect([pool], "passenger_rate")

    searched = search(pool, size, max(given.k) if given.k else None, given.runs, given.seed)
    ks = list(given.k or range(1, len(searched.gain) + 1))
    fits, at = fitted_to_pool(pool, searched, ks), np.array(ks) - 1
    scores = {"held_out": ("k", searched.gain[at]), "held_out_error": ("k", searched.error[at])}
    result = xr.Dataset(scores, {"k": ks})
    has_founders = bool(searched.has_founders[(chosen := choose_k(result)) - 1])
    result["repeatability"] = "k", repeatability(pool, size, has_founders, ks, given.seed)
    if given.execution == "blocked" or size < n_patients:
        # Unless they were asked for, the other k only show the choice. Each would cost as much.
        for index in range(len(ks)) if given.k else [ks.index(chosen)]:
            prior = Prior(weight, bool(searched.has_founders[at[index]]))
            fits[index] = improved_by_blocks(blocks, rate, fits[index].model, prior)

    subtype, confidence = placed(blocks, rate, [fit.model for fit in fits])
    models = [_largest_first(fit.model, labels) for fit, labels in zip(fits, subtype, strict=True)]
    result = result.assign(as_dataset(models, features.assign(passenger_rate=("feature", rate))))
    return result.assign_coords(patient=features["patient"].variable).assign(
        subtype_at_k=(("k", "patient"), subtype),
        confidence_at_k=(("k", "patient"), confidence),
        fitted=("patient", np.isin(np.arange(n_patients), rows)),
        mixture_iterations=("k", [fit.iterations for fit in fits]),
        mixture_converged=("k", [fit.converged for fit in fits]),
    )


def _pool(blocks: Sequence[Delayed], rows: Array, rate: Array, weight: Array) -> Delayed:
    """These patients as one block, with what is known of the features."""
    inside = np.split(rows, np.searchsorted(rows, np.arange(1, len(blocks)) * BLOCK_PATIENTS))
    pieces = [
        dask.delayed(rows_of)(block, own % BLOCK_PATIENTS)
        for block, own in zip(blocks, inside, strict=True)
    ]
    return fan_out("pool", _joined_with, [as_list(pieces)], rate, weight)[0]


def _joined_with(pieces: list[Block], rate: Array, weight: Array) -> Block:
    pool = joined(pieces)
    rate = passenger_rates(Patients.to_fit(pool, rate), weight)
    return pool | {"passenger_rate": rate, "weight": weight}


def _largest_first(model: Mixture, subtype: Array) -> Mixture:
    """Number the subtypes by size, in the model and, in place, in the patients' labels."""
    order = np.argsort(-np.bincount(subtype, minlength=len(model.share) + 1)[1:], kind="stable")
    subtype[:] = np.append(0, np.argsort(order) + 1)[subtype]
    return of_subtypes(model, order)
