"""Searches on parts of a pool of patients, as independent tasks.

Each run adds subtypes on four fifths of the pool, with or without founders, and is scored on the
rest. Two further runs have a half each, and show how well subtypes repeat.
"""

from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed

from distnet.arrays import Array, Arrays
from distnet.compute.lazy import as_list
from distnet.compute.steps import collect, compute, fan_out
from distnet.subtypes.mixture.choice import adjusted_rand_index, compared, fewest_enough
from distnet.subtypes.mixture.kernels.parameters import Mixture, Prior
from distnet.subtypes.mixture.model import TOLERANCE, Fit, expectation, stacked, trimmed
from distnet.subtypes.mixture.patients import Block, Patients
from distnet.subtypes.mixture.search import best_of, grown
from distnet.subtypes.stratify_options import MAX_K
from distnet.subtypes.streams import Stream

FOLDS = 5


@dataclass(frozen=True)
class Searched:
    """What the runs found at each k from 1."""

    runs: list[Delayed]  # (repeat, fold, without and with founders), flattened
    gain: Array
    error: Array
    has_founders: Array


def search(pool: Delayed, size: int, top: int | None, runs: int, seed: int) -> Searched:
    """Grow each run to `top` subtypes, or until more have stopped helping."""
    repeats = -(-runs // (2 * FOLDS))
    found: list[Any] = [
        _plan(order % FOLDS != fold, has_founders)
        for order in (_order(size, seed, repeat) for repeat in range(repeats))
        for fold in range(FOLDS)
        for has_founders in (False, True)
    ]
    wanted = top or min(_beyond(2), size)
    while True:
        label = f"Searching to k = {wanted}"
        found = fan_out(f"search-{wanted}", _grow, found, pool, wanted, label=label)
        scores = np.reshape(collect(found, "held_out"), (repeats, FOLDS, 2, wanted, size))
        scores = scores.sum(axis=1).mean(axis=0)
        gain, error, has_founders = compared(scores)
        k = fewest_enough(np.arange(wanted) + 1, gain, error)
        reached, wanted = wanted, min(_beyond(k), MAX_K, size)
        if top or wanted <= reached:
            return Searched(found, gain, error, has_founders)


def _beyond(chosen: int) -> int:
    """How far to look past the k that would be chosen. Scores rise slowly among small classes."""
    return chosen + 2 + chosen // 2


def _order(size: int, seed: int, repeat: int) -> Array:
    return Stream.SUBSAMPLE.generator(seed, repeat).permutation(size)


def _plan(is_fitted: Array, has_founders: bool) -> Delayed:
    return dask.delayed({"is_fitted": is_fitted, "has_founders": has_founders}, traverse=False)


def fitted_to_pool(pool: Delayed, searched: Searched, ks: list[int]) -> list[Fit]:
    """At each k, the best fit that starts from any run's model."""
    items = [(k, bool(searched.has_founders[k - 1])) for k in ks]
    runs = as_list(map(dask.delayed(dict), searched.runs))
    parts = fan_out("mixtures", _best, items, pool, runs, label="Fitting")
    return [fit_in(each) for each in compute(*map(dask.delayed(dict), parts))]


def repeatability(pool: Delayed, size: int, has_founders: bool, ks: list[int], seed: int) -> Array:
    """At each k, the adjusted Rand index between the subtypes that two halves give everyone."""
    plans = [_plan(_order(size, seed, 0) % 2 == half, has_founders) for half in range(2)]
    halves = collect(fan_out("halves", _subtypes, plans, pool, max(ks)), "subtype")
    return np.array([adjusted_rand_index(*(half[k - 1] for half in halves)) for k in ks])


def fit_in(arrays: Block) -> Fit:
    """A fit from `as_arrays`."""
    model = Mixture(*(arrays[name] for name in Mixture._fields))
    return Fit(model, *(np.asarray(arrays[name]).item() for name in Fit._fields[1:]))


def as_arrays(fit: Fit) -> dict[str, Any]:
    return fit.model._asdict() | dict(zip(Fit._fields[1:], fit[1:], strict=True))


def _grow(run: Block, pool: Block, top: int) -> Arrays:
    """Carry one run on. Its scores are 0 for the patients that it is fitted to."""
    run, (patients, weight) = dict(run), _opened(pool)
    fitted, held_out = (patients.taken(np.flatnonzero(run["is_fitted"] == x)) for x in (1, 0))
    known = _unstacked(run) if "share" in run else []
    models = grown(fitted, Prior(weight, bool(run["has_founders"])), known, top)
    scores = np.zeros((top, len(patients)))
    if known:
        scores[: len(known)] = run["held_out"]
    for index in range(len(known), top):
        scores[index, ~run["is_fitted"]] = expectation(held_out, models[index]).given_burden
    return run | stacked(models) | {"held_out": scores}


def _subtypes(run: Block, pool: Block, top: int) -> Arrays:
    patients, weight = _opened(pool)
    half = patients.taken(np.flatnonzero(run["is_fitted"]))
    models = grown(half, Prior(weight, run["has_founders"]), [], top)
    return {
        "subtype": np.array([expectation(patients, m).membership.argmax(axis=1) for m in models])
    }


def _best(item: tuple[int, bool], pool: Block, runs: list[Block]) -> dict[str, Any]:
    (k, has_founders), (patients, weight) = item, _opened(pool)
    starts = (trimmed(Mixture(*(run[name][k - 1] for name in Mixture._fields))) for run in runs)
    return as_arrays(best_of(patients, starts, Prior(weight, has_founders), TOLERANCE))


def _opened(pool: Block) -> tuple[Patients, Array]:
    return Patients.to_fit(pool, pool["passenger_rate"]), pool["weight"].copy()


def _unstacked(arrays: Block) -> list[Mixture]:
    each = zip(*(arrays[name] for name in Mixture._fields), strict=True)
    return [trimmed(Mixture(*values)) for values in each]
