"""How many subtypes there are, by how well each number predicts patients that it has not seen."""

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from distnet.arrays import Array
from distnet.omics.coverage import indicator
from distnet.subtypes.mixture.kernels.parameters import DETECTION, Mixture
from distnet.subtypes.mixture.patients import Patients

# Held-out patients are 20 times as likely under a wrong model with a chance of at most 1 in 20.
# Each further subtype must gain this much.
LEAST_GAIN = np.log(20)
ERRORS = 1.5
FOUNDERS_MAY_LOSE = 0.1  # of the gain, and still be preferred for their plainer subtypes
_PRECISION = 4.0  # of a change in a driver's log odds, and of their slope


def choose_k(fit: xr.Dataset) -> int:
    """Choose the fewest subtypes that predict within 1.5 standard errors of the best.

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
    return int(k[(net >= net.max() - ERRORS * error) & ((net > 0) | (net == net.max()))].min())


def has_subtypes(fit: xr.Dataset) -> bool:
    """Whether any of the fit's k predicts held-out patients clearly better than no subtypes."""
    return bool(_net(fit["held_out"].values, fit["k"].values).max() > 0)


def _net(gain: Array, k: Array) -> Array:
    return gain - LEAST_GAIN * (k - 1)


def compared(scores: Array, by_burden: Array) -> tuple[Array, Array, Array]:
    """For each k: the gain over no subtypes, its error from the best, and whether founders stay.

    `scores` are held-out log likelihoods (without and with founders, k, patient), and `by_burden`
    those of `following_burden`.
    """
    totals = scores.sum(axis=2)
    totals -= max(totals[:, 0].max(), by_burden.sum())
    has_founders = totals[1] >= totals[0] - np.maximum(FOUNDERS_MAY_LOSE * totals[0], LEAST_GAIN)
    has_founders |= totals[0] < LEAST_GAIN * np.arange(len(has_founders))  # with nothing to lose
    chosen = has_founders.astype(int), np.arange(len(has_founders))
    gain, scores = np.append(0, totals[chosen][1:]), scores[chosen]
    best = _net(gain, np.arange(len(gain)) + 1).argmax()
    error = (scores - scores[best]).std(axis=1) * np.sqrt(scores.shape[1])
    return gain, error, has_founders


def following_burden(fitted: Patients, model: Mixture, held_out: Patients) -> Array:
    """Held-out log likelihoods under one subtype whose drivers' odds may rise with burden.

    Shuffling a cohort within its margins gives that. Subtypes that are mere steps of burden would
    predict it better than one subtype does.
    """
    steps, step = np.unique(np.round(fitted.log_burden, 1), return_inverse=True)
    members, terms = indicator(step, len(steps)), np.c_[np.ones(len(steps)), steps]
    hits, assayed = (members @ fitted.hits).toarray(), members @ fitted.assayed[fitted.pattern]
    exposure = members @ fitted.exposure / members.sum(axis=1)
    escape = np.exp(-np.outer(exposure, fitted.passenger_rate))
    intercept = logit(model.frequency[:, 0] * (DETECTION @ model.detection))
    found = start = np.c_[intercept, np.zeros(len(intercept))]
    squares = (terms[:, :, None] * terms[:, None]).reshape(-1, 4)
    for _ in range(20):  # EM for every feature at once, with one step of Newton's as its M step
        chance = expit(terms @ found.T)
        drivers = hits * chance / (1 - (1 - chance) * escape)
        gradient = (drivers - assayed * chance).T @ terms - _PRECISION * (found - start)
        curvature = ((assayed * chance * (1 - chance)).T @ squares).reshape(-1, 2, 2)
        change = np.linalg.solve(curvature + _PRECISION * np.eye(2), gradient[..., None])
        found = found + change[..., 0].clip(-0.5, 0.5)

    odds = np.exp(found[:, 0] + np.outer(held_out.log_burden, found[:, 1]))
    as_passenger = -np.expm1(-np.outer(held_out.exposure, held_out.passenger_rate))
    no_hit = (held_out.assayed[held_out.pattern] * np.log1p(odds)).sum(axis=1)
    return (held_out.hits * np.log(odds + as_passenger)).sum(axis=1) - no_hit


def adjusted_rand_index(first: Array, second: Array) -> float:
    """scikit-learn has it, but takes longer to import than a cohort takes to fit."""

    def pairs(labels: Array) -> float:
        counts = np.bincount(labels).astype(float)
        return counts @ (counts - 1)

    both, each = pairs(first * (second.max() + 1) + second), (pairs(first), pairs(second))
    by_chance = each[0] * each[1] / max(len(first) * (len(first) - 1), 1)
    room = sum(each) / 2 - by_chance
    return (both - by_chance) / room if room > 0 else 1.0
