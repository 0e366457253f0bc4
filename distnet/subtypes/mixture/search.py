"""Finding a good mixture by adding one subtype at a time. Nothing here is random."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import xlogy

from distnet.arrays import Array
from distnet.subtypes.mixture.kernels.frequencies import estimate_frequencies
from distnet.subtypes.mixture.kernels.maximisation import DETECTION_PRIOR, LEAST_SPREAD
from distnet.subtypes.mixture.kernels.parameters import Mixture, Prior
from distnet.subtypes.mixture.model import ROUGH, Fit, expectation, improved
from distnet.subtypes.mixture.patients import Patients

MOST_CANDIDATES, CANDIDATES_TRIED = 100, 3  # of the commonest features, to start a subtype
TRIAL_ITERATIONS = 3


def best_of(
    patients: Patients, starts: Iterable[Mixture], prior: Prior, tolerance: float = ROUGH
) -> Fit:
    """Give each start a few iterations, and run the best until it converges."""
    trials = (
        improved(patients, Fit(start), prior, tolerance, TRIAL_ITERATIONS) for start in starts
    )
    return improved(patients, max(trials, key=lambda trial: trial.objective), prior, tolerance)


def grown(patients: Patients, prior: Prior, models: list[Mixture], top: int) -> list[Mixture]:
    """Carry on the list of models with 1, 2 and more subtypes, until it has `top`."""
    search = Search(patients, prior)
    models = list(models) or [search.first()]
    while len(models) < top:
        models.append(search.grown(models[-1]))
    return models


class Search:
    """A subtype starts from a feature's carriers, from high burden, or from no driver."""

    def __init__(self, patients: Patients, prior: Prior) -> None:
        self.patients, self.prior = patients, prior
        hits = patients.hits.toarray().astype(np.float32)
        self.assayed = patients.assayed.astype(np.float32)[patients.pattern]
        chance = -np.expm1(-np.outer(patients.exposure, patients.passenger_rate), dtype=np.float32)
        # To begin with, at least half of a feature's hits are taken for drivers.
        totals = hits.sum(axis=0) + 0.5
        drivers = np.maximum(totals - (self.assayed * chance).sum(axis=0), totals / 2)
        frequency = drivers / (self.assayed.sum(axis=0) + 1)
        altered = frequency + (1 - frequency) * chance
        self.drivers = hits * frequency / altered
        carriers = np.minimum(self.drivers, 1) * (hits > self.assayed * altered)
        commonest = np.argsort(-carriers.sum(axis=0), kind="stable")[:MOST_CANDIDATES]
        self.carriers, self.weight = carriers[:, commonest], prior.weight[commonest]
        self.driverless = np.maximum(1 - carriers @ prior.weight, 0).astype(np.float32)

    def first(self) -> Mixture:
        """The model with one subtype."""
        everyone = np.ones((len(self.patients), 1), np.float32)
        start = self._model_of(
            everyone, np.zeros(len(self.prior.weight)), DETECTION_PRIOR / DETECTION_PRIOR.sum()
        )
        return best_of(self.patients, [start], self.prior).model

    def grown(self, model: Mixture) -> Mixture:
        """The best model that is found with one more subtype."""
        old = expectation(self.patients, model).membership.astype(np.float32)
        leaving = *self._by_feature(old), *self._by_burden(old), self.driverless
        memberships = (np.c_[old * (1 - share[:, None]), share] for share in leaving)
        starts = (
            self._model_of(membership, model.slope, model.detection) for membership in memberships
        )
        return best_of(self.patients, starts, self.prior).model

    def _by_feature(self, membership: Array) -> Array:
        """The carriers of each of the features whose leaving is likeliest to help."""
        (n_patients, n_subtypes), n_candidates = membership.shape, self.carriers.shape[1]
        leaving = self.carriers[:, :, None] * membership[:, None]
        leaving = leaving.reshape(n_patients, n_candidates * n_subtypes).T

        def afterwards(counts: Array) -> Array:
            """(candidate, subtype, column), with the new subtype last."""
            moved = (leaving @ counts).reshape(n_candidates, n_subtypes, counts.shape[1])
            staying = np.maximum(membership.T @ counts - moved, 0)
            return np.hstack([staying, moved.sum(axis=1, keepdims=True)])

        members, hits = afterwards(np.ones((n_patients, 1), np.float32)), afterwards(self.drivers)
        hits, misses = hits + 0.1, np.maximum(afterwards(self.assayed) - hits, 0) + 1
        score = hits * np.log(hits / (hits + misses)) + misses * np.log(misses / (hits + misses))
        score = score.sum(axis=(1, 2)) + xlogy(members, members).sum(axis=(1, 2))
        # Where nothing depends on anything, the commonest driver is the plainest way to divide.
        carried = membership.T @ self.carriers
        varies = self.weight * (
            carried * (1 - carried / (membership.sum(axis=0)[:, None] + 1e-9))
        ).sum(axis=0)
        tried = np.argsort(-score, kind="stable")[:CANDIDATES_TRIED], np.argsort(-varies)[:1]
        return self.carriers.T[np.union1d(*tried)]

    def _by_burden(self, membership: Array) -> Iterator[Array]:
        """Those above the cut that best divides the burdens of one subtype, if there are any."""
        if (burden := self.patients.log_burden).any():
            order = np.argsort(burden, kind="stable")
            below = np.cumsum(membership[order], axis=0)
            totals = np.cumsum(membership[order] * burden[order, None], axis=0)
            excess = totals - below * totals[-1] / (below[-1] + 1e-9)
            explained = excess**2 * below[-1] / (below * (below[-1] - below) + 1)
            cut, subtype = np.unravel_index(explained.argmax(), explained.shape)
            yield membership[:, subtype] * (burden > burden[order[cut]])

    def _model_of(self, membership: Array, slope: Array, detection: Array) -> Mixture:
        hits = (self.drivers.T @ membership).astype(float)
        misses, frequency = np.maximum(self.assayed.T @ membership - hits, 0), np.empty(hits.shape)
        estimate_frequencies(hits, misses, self.prior, frequency)
        members, certainty = membership.sum(axis=0, dtype=float) + 1, self.patients.burden_certainty
        centre = self.patients.log_burden @ membership / (certainty @ membership + 1e-9)
        return Mixture(
            frequency, slope, members / members.sum(), detection, centre, np.array(LEAST_SPREAD)
        )
