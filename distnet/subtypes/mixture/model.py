"""The mixture: its likelihood, its priors, and EM.

Patient i has one subtype k, with chance π_k, and a level of detection d, with chance w_d: an impure
or shallowly sequenced tumour shows only some of its drivers. Of the s_if genes of feature f that
were assayed, each is then altered, as a driver or as a passenger, with the chance

    1 − (1 − d·θ_fk) exp(−e_i r_f)

The log burden y_i follows Student's t around ρ_i μ_k, with one scale σ. Its certainty ρ_i falls to
0 where few genes were sequenced.

Likelihood alone cannot tell a class that one event defines from a blur of it with its neighbours.
So EM raises memberships to the power β = 1.25, which maximises Σ_i log Σ_k P(i, k)^β / β and
settles such ties for the sharper classes. New patients and confidences use the plain posterior.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from distnet.arrays import Array
from distnet.subtypes.kernels.expectation import expect
from distnet.subtypes.mixture.patients import Patients

DETECTION = np.array([1, 0.5, 0.1])
FREQUENCY_PRIOR = 0.5  # a subtype starts with this many patients, over √m, like the whole cohort
SHARE_PRIOR = 5.0  # patients that every subtype starts with
RATE_PRIOR = 2.0  # passengers' worth of trust in the rates of `find_drivers`
LEAST_SPREAD = 0.4  # burdens within a factor of 1.5 tell no subtypes apart
TOLERANCE, MOST_ITERATIONS = 1e-4, 100  # the gain for each patient at which EM stops


class Mixture(NamedTuple):
    frequency: Array  # (feature, k) θ
    share: Array  # (k,) π
    detection: Array  # (level,) w
    centre: Array  # (k,) μ
    spread: Array  # () σ

    def of_subtypes(self, chosen: Array) -> "Mixture":
        share = self.share[chosen] / self.share[chosen].sum()
        return self._replace(
            frequency=self.frequency[:, chosen], share=share, centre=self.centre[chosen]
        )


class Sums(NamedTuple):
    """What an M step needs. Those of blocks of patients add up."""

    driver_hits: Array  # (feature, level, k)
    assayed: Array  # (feature, level, k)
    members: Array  # (level, k)
    moments: Array  # (3, k) of burden
    certainty: Array  # ()
    objective: Array  # ()


class Fit(NamedTuple):
    model: Mixture
    objective: float
    iterations: int
    converged: bool


@dataclass(frozen=True)
class Prior:
    """Each subtype's frequencies are drawn towards the cohort's, m."""

    frequency: Array  # (feature,)

    @property
    def hits_and_misses(self) -> tuple[Array, Array]:
        m = self.frequency[:, None]
        strength = FREQUENCY_PRIOR / np.sqrt(m)
        return strength * m, strength * (1 - m)

    def log_density(self, model: Mixture) -> float:
        hits, misses = self.hits_and_misses
        frequencies = hits * np.log(model.frequency) + misses * np.log1p(-model.frequency)
        return frequencies.sum() + SHARE_PRIOR * np.log(model.share).sum()


def expectation(
    patients: Patients, model: Mixture, sharpen: bool = True
) -> tuple[Sums, Array, Array]:
    """The E step: the sums, the memberships, and each patient's log likelihood given its burden.

    Likelihoods leave out the factor exp(−e_i r_f), which is the same under every model.
    """
    n_features, n_subtypes = model.frequency.shape
    levels = len(DETECTION), n_subtypes
    shown = (DETECTION[:, None] * model.frequency[:, None]).reshape(n_features, -1)
    no_hit = patients.assayed @ np.log1p(-shown) + np.log(model.detection).repeat(n_subtypes)
    scale = no_hit.max(axis=1, keepdims=True)
    membership, given_burden = np.empty((len(patients), n_subtypes)), np.empty(len(patients))
    driver_hits, members = np.zeros(shown.shape), np.zeros(no_hit.shape)
    moments, spread = np.zeros((3, n_subtypes)), float(model.spread)
    objective = expect(
        (*patients.single_hits, patients.pattern, patients.log_burden, patients.burden_certainty),
        (shown / (1 - shown), np.exp(no_hit - scale), model.share, model.centre, spread),
        sharpen,
        np.empty((3, shown.shape[1])),
        (membership, given_burden, driver_hits, members, moments),
    )
    certainty = patients.burden_certainty.sum()
    sums = Sums(
        driver_hits.reshape(n_features, *levels),
        (patients.assayed.T @ members).reshape(n_features, *levels),
        members.sum(axis=0).reshape(levels),
        moments,
        certainty,
        objective + patients.per_pattern @ scale[:, 0] - certainty * np.log(spread),
    )
    return sums, membership, given_burden + scale[patients.pattern, 0]


def maximisation(sums: Sums, model: Mixture, prior: Prior) -> Mixture:
    """The M step. A driver that went undetected counts neither for its frequency nor against."""
    detection, frequency = DETECTION[:, None], model.frequency[:, None]
    is_truly_absent = detection * (1 - frequency) / (1 - detection * frequency)
    hits, misses = prior.hits_and_misses
    hits = hits + sums.driver_hits.sum(axis=1)
    misses = misses + (np.maximum(sums.assayed - sums.driver_hits, 0) * is_truly_absent).sum(axis=1)
    share, levels = sums.members.sum(axis=0) + SHARE_PRIOR, sums.members.sum(axis=1) + DETECTION
    weight, first, second = sums.moments
    centre = first / (weight + 1e-9)
    variance = (second - centre * first).sum() / max(sums.certainty, 1e-9)
    spread = np.sqrt(max(variance, LEAST_SPREAD**2))
    return Mixture(
        hits / (hits + misses), share / share.sum(), levels / levels.sum(), centre, spread
    )


def improved(patients: Patients, model: Mixture, prior: Prior, most: int = MOST_ITERATIONS) -> Fit:
    """Run EM from a model, for at most this many iterations."""
    before = -np.inf
    for done in range(most + 1):
        sums = expectation(patients, model)[0]
        objective = float(sums.objective) + prior.log_density(model)
        if (converged := objective - before < TOLERANCE * len(patients)) or done == most:
            break
        model, before = maximisation(sums, model, prior), objective
    return Fit(model, objective, done, converged)


def one_subtype(patients: Patients) -> tuple[Patients, Prior]:
    """Split each feature's hits into drivers and passengers, in a cohort without subtypes.

    This refits r, so that a gene which merely grows commoner with burden is no sign of subtypes.
    """
    expected = patients.passenger_rate
    assayed = patients.per_pattern @ patients.assayed
    exposed = np.bincount(patients.pattern, patients.exposure, len(patients.assayed))
    exposed, counts = exposed @ patients.assayed, patients.hits.data
    feature, size = patients.hits.indices, len(expected)
    exposure = patients.exposure.repeat(np.diff(patients.hits.indptr))
    frequency, rate = (np.bincount(feature, counts, size) + 0.5) / (assayed + 1) / 2, expected
    for _ in range(30):
        odds, passengers = (frequency / (1 - frequency))[feature], exposure * rate[feature]
        weight = counts / (odds - np.expm1(-passengers))
        frequency = (np.bincount(feature, weight * odds, size) + 0.1) / (assayed + 0.2)
        found = np.bincount(feature, weight * passengers * (1 + odds), size)
        rate = expected * (found + RATE_PRIOR) / (expected * exposed + RATE_PRIOR)
    return replace(patients, passenger_rate=rate), Prior(frequency)


def log_likelihood(hits: Array, assayed: Array, prior: Prior) -> Array:
    """Of drivers counted in groups of patients (..., feature), each at its own frequencies."""
    more_hits, more_misses = (each[:, 0].astype(hits.dtype) for each in prior.hits_and_misses)
    hits, misses = hits + more_hits, np.maximum(assayed - hits, 0) + more_misses
    both = hits + misses
    return (hits * np.log(hits / both) + misses * np.log(misses / both)).sum(axis=-1)
