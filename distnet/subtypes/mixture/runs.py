"""Searches on parts of a pool of patients, as independent tasks.

Each run adds subtypes on four fifths of the pool, with or without founders, and is scored on the
rest. Pairs of further runs have a half each, and show how well subtypes repeat.
"""

from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed

from distnet.arrays import Array, Arrays
from distnet.compute.lazy import as_list
from distnet.compute.steps import collect, compute, fan_out
from distnet.subtypes.mixture.choice import (
    adjusted_rand_index,
    best_place,
    compared,
    following_burden,
)
from distnet.subtypes.mixture.kernels.parameters import Mixture, Prior
from distnet.subtypes.mixture.model import Fit, expectation, stacked, trimmed
from distnet.subtypes.mixture.patients import Block, Patients
from distnet.subtypes.mixture.search import Search, best_of
from distnet.subtypes.stratify_options import MAX_K
from distnet.subtypes.streams import Stream

FOLDS = 5
_PARTS = FOLDS + 2  # runs of each kind in a repeat: the folds, and then the halves


@dataclass(frozen=True)
class Searched:
    """What the runs found at each k from 1."""

    runs: list[Delayed]  # (repeat, without and with founders, part), flattened
    gain: Array
    error: Array
    has_founders: Array


def search(pool: Delayed, size: int, top: int | None, runs: int, seed: int) -> Searched:
    """Grow each run to `top` subtypes, or until more have stopped helping."""
    repeats = -(-runs // (2 * FOLDS))
    orders = [
        Stream.SUBSAMPLE.generator(seed, repeat).permutation(size) for repeat in range(repeats)
    ]
    plans = [
        {"is_fitted": order % parts != part, "has_founders": has_founders}
        for order in orders
        for has_founders in (False, True)
        for parts in (FOLDS, 2)
        for part in range(parts)
    ]
    found: list[Any] = [dask.delayed(plan, traverse=False) for plan in plans]
    wanted = top or min(_beyond(2), size)
    while True:
        found = fan_out(
            f"search-{wanted}", _grow, found, pool, wanted, label=f"Searching to k = {wanted}"
        )
        folds = [run for index, run in enumerate(found) if index % _PARTS < FOLDS]
        scores = np.reshape(collect(folds, "held_out"), (repeats, 2, FOLDS, wanted + 1, size))
        scores = scores.sum(axis=2).mean(axis=0)
        searched = Searched(found, *compared(scores[:, 1:], scores[0, 0]))
        reached, wanted = wanted, min(_beyond(best_place(searched.gain) + 1), MAX_K, size)
        if top or wanted <= reached:
            return searched


def _beyond(best: int) -> int:
    """How far to look past the best k so far. Scores rise slowly among small classes."""
    return best + 2 + best // 2


def fitted_to_pool(pool: Delayed, searched: Searched, ks: list[int]) -> tuple[list[Fit], Array]:
    """The best fit that starts from any run's model, and the halves' agreement, at each k."""
    items = [(k, bool(searched.has_founders[k - 1])) for k in ks]
    parts = fan_out(
        "mixtures",
        _best,
        items,
        pool,
        as_list(map(dask.delayed(dict), searched.runs)),
        label="Fitting",
    )
    found = compute(*(dask.delayed(dict)(part) for part in parts))
    return [fit_in(each) for each in found], np.array([each["repeatability"] for each in found])


def fit_in(arrays: Block) -> Fit:
    """A fit from `as_arrays`."""
    model = Mixture(*(arrays[name] for name in Mixture._fields))
    return Fit(model, *(np.asarray(arrays[name]).item() for name in Fit._fields[1:]))


def as_arrays(fit: Fit) -> dict[str, Any]:
    return fit.model._asdict() | dict(zip(Fit._fields[1:], fit[1:], strict=True))


def _grow(run: Block, pool: Block, top: int) -> Arrays:
    """Carry one run on. Its scores begin with `following_burden`, and are 0 for its patients."""
    run, (patients, weight) = dict(run), _opened(pool)
    fitted, held_out = (patients.taken(np.flatnonzero(run["is_fitted"] == x)) for x in (1, 0))
    growing = Search(fitted, Prior(weight, bool(run["has_founders"])))
    models = _unstacked(run) if "share" in run else [growing.first()]
    while len(models) < top:
        models.append(growing.grown(models[-1]))
    scores = np.zeros((top + 1, len(patients)))
    scores[:, ~run["is_fitted"]] = [
        following_burden(fitted, models[0], held_out),
        *(expectation(held_out, model).given_burden for model in models),
    ]
    return run | stacked(models) | {"held_out": scores}


def _best(item: tuple[int, bool], pool: Block, runs: list[Block]) -> dict[str, Any]:
    (k, has_founders), (patients, weight) = item, _opened(pool)
    models = [trimmed(Mixture(*(run[name][k - 1] for name in Mixture._fields))) for run in runs]
    starts = [model for index, model in enumerate(models) if index % _PARTS < FOLDS]
    fit = best_of(patients, starts, Prior(weight, has_founders))
    halves = [
        [expectation(patients, model).membership.argmax(axis=1) for model in models[at : at + 2]]
        for at in range(has_founders * _PARTS + FOLDS, len(models), 2 * _PARTS)
    ]
    return as_arrays(fit) | {"repeatability": np.mean([adjusted_rand_index(*x) for x in halves])}


def _opened(pool: Block) -> tuple[Patients, Array]:
    return Patients.to_fit(pool, pool["passenger_rate"]), pool["weight"].copy()


def _unstacked(arrays: Block) -> list[Mixture]:
    each = zip(*(arrays[name] for name in Mixture._fields), strict=True)
    return [trimmed(Mixture(*values)) for values in each]
