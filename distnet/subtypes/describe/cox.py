"""Cox's proportional hazards model, with Efron's rule for ties.

Every sum over a risk set is a cumulative sum, so a million patients take seconds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from distnet.arrays import Array
from distnet.subtypes.describe.risk_sets import RiskSets

MAX_STEPS = 60
_GAIN_TOLERANCE = 1e-10  # of the log likelihood, for each event
_ALIAS_TOLERANCE = 1e-9
_PIECE = 8192  # patients


@dataclass(frozen=True)
class CoxFit:
    """Log hazard ratios are NaN for a term that is redundant, or whose estimate is infinite."""

    coefficients: Array
    standard_errors: Array
    log_likelihood: float  # NaN if the fit did not converge
    degrees_of_freedom: int
    predictor: Array  # each patient's log hazard, but for a constant
    drift: Array  # the score for letting each coefficient change with time
    drift_variance: Array  # (term, term)

    def proportional_p(self, terms: Sequence[int]) -> float:
        """Grambsch and Therneau's score test that these terms' hazard ratios stay constant."""
        finite = [term for term in terms if np.isfinite(self.coefficients[term])]
        return chi_square(self.drift[finite], self.drift_variance[np.ix_(finite, finite)])[2]

    def against(self, smaller: "CoxFit") -> tuple[float, int, float]:
        """The likelihood-ratio test of the terms that it adds: statistic, degrees and p."""
        degrees = self.degrees_of_freedom - smaller.degrees_of_freedom
        statistic = float(np.maximum(0, 2 * (self.log_likelihood - smaller.log_likelihood)))
        return statistic, degrees, special.chdtrc(degrees, statistic) if degrees > 0 else np.nan


def chi_square(score: Array, variance: Array) -> tuple[float, int, float]:
    """The statistic uᵀV⁻u, its degrees of freedom and p, which is NaN if there are none."""
    spreads, directions = np.linalg.eigh(variance)
    is_free = spreads > _ALIAS_TOLERANCE * max(1, spreads.max(initial=0))
    statistic = float(np.sum((score @ directions)[is_free] ** 2 / spreads[is_free]))
    degrees = int(is_free.sum())
    return statistic, degrees, float(special.chdtrc(degrees, statistic)) if degrees else np.nan


class _Likelihood:
    """Σ over events of η - log(Σ_at risk exp η - f Σ_tied exp η), with η = xβ.

    f is 0, 1/d, ... (d - 1)/d for the d events at one moment.
    """

    def __init__(self, sets: RiskSets) -> None:
        self.sets, ties = sets, sets.events()
        self.moment = np.repeat(np.arange(len(ties)), ties)  # of each event
        place = np.arange(len(self.moment)) - (ties.cumsum() - ties)[self.moment]
        self.fraction = place / ties[self.moment]

    def value(self, predictor: Array) -> float:
        predictor = predictor - predictor.max()
        totals = self._risk_sums(np.exp(predictor))
        if totals.min() < 1e-250:  # a step so long that a whole risk set underflows
            return -np.inf
        return float(predictor @ self.sets.event - np.log(totals).sum())

    def derivatives(
        self, terms: Array, predictor: Array, *weights: Array
    ) -> list[tuple[Array, Array]]:
        """The gradient and the information matrix. `terms` is (term, patient).

        There is a pair for each of the `weights`, which multiply what each moment adds to both.
        """
        risk = np.exp(predictor - predictor.max())
        totals, found = self._risk_sums(risk), []
        means = np.array([self._risk_sums(risk * term) / totals for term in terms])
        means = means.reshape(len(terms), len(totals))
        for weight in weights or [np.ones(len(self.sets.time))]:
            hazard = weight * np.bincount(self.moment, 1 / totals)
            spared = weight * np.bincount(self.moment, self.fraction / totals)
            expected = risk * (self.sets.while_at_risk(hazard) - self.sets.at_event(spared))
            gradient = terms @ (self.sets.at_event(weight) - expected)
            found.append((gradient, _gram(terms, expected) - _gram(means, weight[self.moment])))
        return found

    def _risk_sums(self, values: Array) -> Array:
        """For each event, Σ_at risk - f Σ_tied."""
        if len(self.moment) == len(self.sets.time):
            return self.sets.at_risk(values)
        at_risk, tied = self.sets.at_risk(values), self.sets.events(values)
        return at_risk[self.moment] - self.fraction * tied[self.moment]


def _gram(rows: Array, weight: Array) -> Array:
    """rows · diag(weight) · rowsᵀ, in pieces that stay in the cache."""
    pieces = (slice(start, start + _PIECE) for start in range(0, len(weight), _PIECE))
    return np.sum([(rows[:, piece] * weight[piece]) @ rows[:, piece].T for piece in pieces], 0)


def fit_cox(sets: RiskSets, terms: Sequence[ArrayLike], clock: Array | None = None) -> CoxFit:
    """Fit a Cox model. Of terms that repeat each other, the first is kept.

    Parameters
    ----------
    sets
        The patients' risk sets, with at least one event.
    terms
        Each has a value for every patient.
    clock
        Each moment's time, on the scale on which to test proportional hazards, if at all.

    Returns
    -------
    The fit.
    """
    likelihood = _Likelihood(sets)
    scaled = np.array(terms, float).reshape(len(terms), len(sets.event))
    spread = np.ptp(scaled, axis=1)
    scaled -= scaled.mean(axis=1, keepdims=True)
    scaled /= np.where(spread > 0, spread, 1)[:, None]
    ((gradient, information),) = likelihood.derivatives(scaled, np.zeros(len(sets.event)))
    kept = _independent(information)
    scaled, pairs = scaled if kept.all() else scaled[kept], np.ix_(kept, kept)
    estimate, information, step, log_likelihood = _maximise(
        likelihood, scaled, gradient[kept], information[pairs]
    )
    covariance, predictor = np.linalg.pinv(information, hermitian=True), estimate @ scaled
    finite, variance = _where_finite(estimate, covariance.diagonal(), step)
    coefficients, errors, drift = np.full((3, len(terms)), np.nan)
    coefficients[kept], errors[kept] = finite / spread[kept], np.sqrt(variance) / spread[kept]

    drift_variance = np.zeros((len(terms), len(terms)))
    if clock is not None:
        clock = clock - clock[likelihood.moment].mean()
        (drift[kept], shared), (_, own) = likelihood.derivatives(scaled, predictor, clock, clock**2)
        drift_variance[pairs] = own - shared @ covariance @ shared
    degrees = int(kept.sum())
    return CoxFit(coefficients, errors, log_likelihood, degrees, predictor, drift, drift_variance)


def _independent(information: Array) -> Array:
    """The terms that hold information beyond that of the terms before them."""
    rest, kept = information.copy(), np.zeros(len(information), bool)
    for index in range(len(rest)):
        if rest[index, index] > _ALIAS_TOLERANCE * max(1, information[index, index]):
            kept[index] = True
            rest -= np.outer(rest[index], rest[index]) / rest[index, index]
    return kept


def _maximise(
    likelihood: _Likelihood, terms: Array, gradient: Array, information: Array
) -> tuple[Array, Array, Array, float]:
    """Newton's method from 0, halving steps: the estimate, information, next step and maximum."""
    estimate = np.zeros(len(terms))
    value, gain = likelihood.value(estimate @ terms), np.inf
    for _ in range(MAX_STEPS):
        step = np.linalg.pinv(information, hermitian=True) @ gradient
        if gain < _GAIN_TOLERANCE * len(likelihood.fraction) or not step.any():
            return estimate, information, step, value
        while (reached := likelihood.value((estimate + step) @ terms)) < value:
            step /= 2
        estimate, value, gain = estimate + step, reached, reached - value
        ((gradient, information),) = likelihood.derivatives(terms, estimate @ terms)
    return estimate, information, np.full(len(terms), np.inf), np.nan


def _where_finite(estimate: Array, variance: Array, step: Array) -> tuple[Array, Array]:
    """Blank the estimates along which the likelihood still rises, or has become flat.

    At a finite maximum Newton's steps vanish; towards an infinite one they stay near a constant.
    """
    size = np.maximum(1, np.abs(estimate))
    is_finite = (np.abs(step) < 1e-3 * size) & (variance > 0) & (variance < (100 * size) ** 2)
    return np.where(is_finite, estimate, np.nan), np.where(is_finite, variance, np.nan)
