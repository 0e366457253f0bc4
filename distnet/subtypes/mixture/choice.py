"""How many subtypes there are, by how well each number predicts patients that it has not seen."""

import numpy as np
import xarray as xr

from distnet.arrays import Array

# Held-out patients are 20 times as likely under a wrong model with a chance of at most 1 in 20.
LEAST_GAIN = np.log(20)


def choose_k(fit: xr.Dataset) -> int:
    """The fewest subtypes that predict within a standard error of the best; 1 if none are shown.

    If 1 is not among the fit's k, it is the best of those that are.
    """
    k, gain, error = (np.atleast_1d(fit[name]) for name in ("k", "held_out", "held_out_error"))
    if 1 in k and gain.max() < LEAST_GAIN:
        return 1
    is_near = (gain >= gain.max() - error) & (gain >= min(LEAST_GAIN, gain.max()))
    return int(k[is_near].min())


def has_subtypes(fit: xr.Dataset) -> bool:
    """Whether any of the fit's k predicts held-out patients clearly better than one subtype."""
    return bool(fit["held_out"].max() >= LEAST_GAIN)


def gains_and_errors(scores: Array) -> tuple[Array, Array]:
    """From log likelihoods (k, patient): each k's gain on the first, and error from the best."""
    totals = scores.sum(axis=1)
    differences = scores - scores[totals.argmax()]
    return totals - totals[0], differences.std(axis=1) * np.sqrt(scores.shape[1])


def adjusted_rand_index(first: Array, second: Array) -> float:
    """scikit-learn has it, but takes longer to import than a cohort takes to fit."""

    def pairs(labels: Array) -> float:
        counts = np.bincount(labels).astype(float)
        return counts @ (counts - 1)

    both, each = pairs(first * (second.max() + 1) + second), (pairs(first), pairs(second))
    by_chance = each[0] * each[1] / max(len(first) * (len(first) - 1), 1)
    room = sum(each) / 2 - by_chance
    return (both - by_chance) / room if room > 0 else 1.0
