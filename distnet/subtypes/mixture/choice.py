"""How many subtypes there are, by how well each number predicts patients that it has not seen."""

import numpy as np
import xarray as xr

from distnet.arrays import Array

# Each further subtype must gain this much. One wrong model gains log 20 with a chance of 1 in 20,
# and several are tried.
LEAST_GAIN = np.log(100)
FOUNDERS_MAY_LOSE = 0.1  # of the gain, and still be preferred for their plainer subtypes


def choose_k(fit: xr.Dataset) -> int:
    """Choose the fewest subtypes that predict within one standard error of the best.

    Parameters
    ----------
    fit
        What `fit_subtypes` returns.

    Returns
    -------
    int
        One of the fit's k. It is 1 if the fit has that, and no other predicts clearly better.
    """
    k, gain, error = (np.atleast_1d(fit[name]) for name in ("k", "held_out", "held_out_error"))
    return fewest_enough(k, gain, error)


def fewest_enough(k: Array, gain: Array, error: Array) -> int:
    net = _net(gain, k)
    return int(k[(net >= net.max() - error) & ((net > 0) | (net == net.max()))].min())


def has_subtypes(fit: xr.Dataset) -> bool:
    """Whether any of the fit's k predicts held-out patients clearly better than no subtypes."""
    return bool(_net(fit["held_out"].values, fit["k"].values).max() > 0)


def _net(gain: Array, k: Array) -> Array:
    return gain - LEAST_GAIN * (k - 1)


def compared(scores: Array) -> tuple[Array, Array, Array]:
    """For each k: the gain over no subtypes, its error from the best, and whether founders stay.

    `scores` are held-out log likelihoods (without and with founders, k, patient).
    """
    totals = scores.sum(axis=2)
    totals -= totals[:, 0].max()
    has_founders = totals[1] >= totals[0] - np.maximum(FOUNDERS_MAY_LOSE * totals[0], LEAST_GAIN)
    has_founders |= totals[0] < LEAST_GAIN * np.arange(len(has_founders))  # with nothing to lose
    chosen = has_founders.astype(int), np.arange(len(has_founders))
    gain, scores = np.append(0, totals[chosen][1:]), scores[chosen]
    best = _net(gain, np.arange(len(gain)) + 1).argmax()
    error = (scores - scores[best]).std(axis=1) * np.sqrt(scores.shape[1])
    return gain, error, has_founders


def adjusted_rand_index(first: Array, second: Array) -> float:
    """scikit-learn has it, but takes longer to import than a cohort takes to fit."""

    def pairs(labels: Array) -> float:
        counts = np.bincount(labels).astype(float)
        return counts @ (counts - 1)

    both, each = pairs(first * (second.max() + 1) + second), (pairs(first), pairs(second))
    by_chance = each[0] * each[1] / max(len(first) * (len(first) - 1), 1)
    room = sum(each) / 2 - by_chance
    return (both - by_chance) / room if room > 0 else 1.0
