"""The mixture: its likelihood, and EM.

Patient i has one subtype k, with chance π_k, and a level of detection d, with chance w_d: an impure
or shallowly sequenced tumour shows fewer of its drivers. Of the s_if genes of feature f that were
assayed, each is then altered, as a driver or as a passenger, with the chance

    1 − (1 − d·θ_fk) exp(−e_i r_f)

The log burden y_i follows Student's t around ρ_i μ_k, with one scale σ. Its certainty ρ_i falls to
0 where few genes were sequenced. The objective is the likelihood with θ integrated over its prior,
which `kernels.frequencies` describes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distnet.arrays import Array, Arrays
from distnet.subtypes.kernels.expectation import expect
from distnet.subtypes.kernels.frequencies import found, shrink
from distnet.subtypes.mixture.patients import Patients

DETECTION = np.array([1, 0.5, 0.1])
MOST_AT_LEVEL = np.array([1, 0.3, 0.015])  # or a group without drivers would pass for undetected
# In patients. Without the first, every tumour could show a tenth of frequencies ten times as high.
DETECTION_PRIOR, SHARE_PRIOR = np.array([30.0, 1.0, 1.0]), 3.0
# Of the prior on θ, in patients, without founders and with. The weaker lets a founder be absent
# from other subtypes.
STRENGTHS = np.array([[2.0, 20.0], [0.5, 20.0]])
LEAST_SPREAD = 0.4  # burdens within a factor of 1.5 tell no subtypes apart
# Burden is never quite t, so cutting it anywhere gains a little. A subtype's own centre earns only
# what it gains beyond this.
BURDEN_COST = 10.0
TOLERANCE, MOST_ITERATIONS = 1e-4, 100  # the change for each patient at which EM stops


class Mixture(NamedTuple):
    frequency: Array  # (feature, k) θ
    share: Array  # (k,) π
    detection: Array  # (level,) w
    centre: Array  # (k,) μ
    spread: Array  # () σ

    def of_subtypes(self, chosen: Array) -> "Mixture":
        share = self.share[chosen] / self.share[chosen].sum()
        return self._replace(
            frequency=self.frequency.take(chosen, axis=1), share=share, centre=self.centre[chosen]
        )

    def trimmed(self) -> "Mixture":
        """Without the empty subtypes that `stacked` added."""
        return self.of_subtypes(np.flatnonzero(self.share))


def stacked(models: Sequence[Mixture]) -> Arrays:
    """Each parameter of several models as one array, with zeros for the subtypes that one lacks."""
    most = max(len(model.share) for model in models)
    padded = [
        model._replace(
            frequency=np.pad(model.frequency, ((0, 0), extra := (0, most - len(model.share)))),
            share=np.pad(model.share, extra),
            centre=np.pad(model.centre, extra),
        )
        for model in models
    ]
    return dict(zip(Mixture._fields, map(np.array, zip(*padded, strict=True)), strict=True))


class Prior(NamedTuple):
    """With founders, a few known drivers tell subtypes apart. Without, every feature may."""

    weight: Array  # (feature,) the chance of being a driver
    has_founders: bool

    def frequencies(self, hits: Array, misses: Array) -> tuple[Array, float]:
        """θ (feature, k), and the log marginal likelihood of these counts."""
        frequency, strengths = np.empty(hits.shape), STRENGTHS[int(self.has_founders)]
        weight = self.weight if self.has_founders else np.ones(len(hits))
        evidence = shrink(hits, misses, weight, strengths, np.empty((len(hits), 3)), frequency)
        return frequency, evidence + (found(hits, misses, frequency) if self.has_founders else 0)


class Sums(NamedTuple):
    """What an M step needs. Those of blocks of patients add up."""

    driver_hits: Array  # (feature, level, k)
    assayed: Array  # (feature, level, k)
    members: Array  # (level, k)
    moments: Array  # (3, k) of burden
    certainty: Array  # ()
    log_likelihood: Array  # ()


class Expectation(NamedTuple):
    sums: Sums
    membership: Array  # (patient, k)
    given_burden: Array  # (patient,) the log likelihood of the features


class Fit(NamedTuple):
    model: Mixture
    objective: float = -np.inf
    iterations: int = 0
    converged: bool = False


def _shown_odds(frequency: Array) -> Array:
    """The odds that a driver shows (feature, level, k)."""
    shown = DETECTION[:, None] * frequency[:, None]
    return shown / (1 - shown)


def expectation(patients: Patients, model: Mixture) -> Expectation:
    """The E step. Likelihoods leave out the factors exp(−e_i r_f), which no model changes."""
    n_features, n_subtypes = model.frequency.shape
    levels, n_states = (len(DETECTION), n_subtypes), len(DETECTION) * n_subtypes
    odds = _shown_odds(model.frequency).reshape(n_features, n_states)
    no_hit = np.log(model.detection).repeat(n_subtypes) - patients.assayed @ np.log1p(odds)
    scale, spread = no_hit.max(axis=1), float(model.spread)
    membership, (joint, of_burden) = (
        np.empty((len(patients), n_subtypes)),
        np.empty((2, len(patients))),
    )
    driver_hits, members = np.zeros(odds.shape), np.zeros(no_hit.shape)
    moments = np.zeros((3, n_subtypes))
    expect(
        (*patients.each_hit, patients.pattern, patients.log_burden, patients.burden_certainty),
        (odds, np.exp(no_hit - scale[:, None]), model.share, model.centre, spread),
        np.empty((3, n_states)),
        (membership, joint, of_burden),
        (driver_hits, members, moments),
    )
    joint += scale[patients.pattern]
    certainty = patients.burden_certainty.sum()
    sums = Sums(
        driver_hits.reshape(n_features, *levels),
        (patients.assayed.T @ members).reshape(n_features, *levels),
        members.sum(axis=0).reshape(levels),
        moments,
        certainty,
        joint.sum() - certainty * np.log(spread),
    )
    return Expectation(sums, membership, joint - np.log(of_burden))


def maximisation(fit: Fit, sums: Sums, prior: Prior) -> Fit:
    """The M step: a fit one iteration on, given the sums of its model's E step."""
    # A driver that may have gone undetected counts neither for its frequency nor against it.
    before, hits = fit.model.frequency, sums.driver_hits.sum(axis=1)
    odds = _shown_odds(before)
    misses = (np.maximum(sums.assayed - sums.driver_hits, 0) * odds / odds[:, :1]).sum(axis=1)
    frequency, evidence = prior.frequencies(hits, misses)

    share = sums.members.sum(axis=0) + SHARE_PRIOR
    levels = sums.members.sum(axis=1) + DETECTION_PRIOR
    levels = np.minimum(levels / levels.sum(), MOST_AT_LEVEL)
    weight, first, second = sums.moments
    centre = first / (weight + 1e-9)
    variance = (second - centre * first).sum() / max(sums.certainty, 1e-9)
    spread = np.sqrt(max(variance, LEAST_SPREAD**2))
    model = Mixture(frequency, share / share.sum(), levels / levels.sum(), centre, spread)

    objective = float(
        sums.log_likelihood
        + evidence
        - np.minimum(centre * first / (2 * spread**2), BURDEN_COST).sum()
        - (hits * np.log(before) + misses * np.log1p(-before)).sum()
        + SHARE_PRIOR * np.log(fit.model.share).sum()
        + DETECTION_PRIOR @ np.log(fit.model.detection)
    )
    is_still = abs(objective - fit.objective) <= TOLERANCE * sums.members.sum()
    return Fit(model, objective, fit.iterations + 1, bool(is_still))


def improved(patients: Patients, fit: Fit, prior: Prior, most: int = MOST_ITERATIONS) -> Fit:
    """Run EM until it converges, or has done this many iterations."""
    while not fit.converged and fit.iterations < most:
        fit = maximisation(fit, expectation(patients, fit.model).sums, prior)
    return fit


def passenger_rates(patients: Patients, weight: Array) -> Array:
    """r, by EM with one subtype. It is below the patients' where hits do not follow burden.

    Those rates count all hits of a gene that was not called a driver. They are not raised, which
    would explain away the drivers of hypermutated tumours. A feature that is not known to drive
    (`weight` 0) keeps half of its rate, which leaves subtypes room to show that it does.
    """
    counts, feature, most = patients.hits.data, patients.hits.indices, patients.passenger_rate
    exposure = patients.exposure.repeat(np.diff(patients.hits.indptr))
    assayed, exposed = (
        np.bincount(patients.pattern, each, len(patients.assayed)) @ patients.assayed + 1e-9
        for each in (None, patients.exposure)
    )
    half = (np.bincount(feature, counts, len(most)) + 0.5) / 2
    frequency, rate = half / (assayed + 1), np.minimum(half / exposed, most)
    for _ in range(MOST_ITERATIONS):
        odds, passengers = (frequency / (1 - frequency))[feature], exposure * rate[feature]
        scaled = counts / (odds - np.expm1(-passengers))
        frequency = (np.bincount(feature, scaled * odds, len(most)) + 0.1) / (assayed + 0.2)
        rate = np.bincount(feature, scaled * passengers * (1 + odds), len(most)) / exposed
        rate = np.minimum(rate, most)
    return rate * (1 + weight) / 2
