"""Finding a good mixture by adding one subtype at a time. Nothing here is random."""

from collections.abc import Iterator

import numpy as np
from scipy.special import xlogy

from distnet.arrays import Array
from distnet.subtypes.mixture.model import (
    DETECTION,
    LEAST_SPREAD,
    Fit,
    Mixture,
    Prior,
    expectation,
    improved,
    log_likelihood,
)
from distnet.subtypes.mixture.patients import Patients

MOST_FOUNDERS = 100  # the commonest features, each of which may found a subtype
SPLITS, GATHERINGS, BURDEN_SPLITS = 3, 3, 2  # the starts of each kind that are tried
TRIAL_ITERATIONS = 4


class Search:
    """Proposes a new subtype for the carriers of a feature, or for the more burdened patients."""

    def __init__(self, patients: Patients, prior: Prior) -> None:
        self.patients, self.prior = patients, prior
        hits, m = patients.hits.toarray().astype(np.float32), prior.frequency.astype(np.float32)
        escape = np.exp(-np.outer(patients.exposure, patients.passenger_rate), dtype=np.float32)
        altered = 1 - (1 - m) * escape
        self.assayed = patients.assayed.astype(np.float32)[patients.pattern]
        self.drivers = hits * m / altered
        carriers = (hits > self.assayed * altered) * (m / altered)
        commonest = np.argsort(-carriers.sum(axis=0), kind="stable")[:MOST_FOUNDERS]
        self.carriers = np.minimum(carriers[:, commonest], 1)

    def first(self) -> Mixture:
        start = self._model_of(np.ones((len(self.patients), 1), np.float32), DETECTION)
        return improved(self.patients, start, self.prior).model

    def grown(self, model: Mixture) -> Mixture:
        """The best model that is found with one more subtype."""
        membership = expectation(self.patients, model)[1].astype(np.float32)
        starts = [
            self._model_of(np.c_[membership - moved, moved.sum(axis=1)], model.detection)
            for moved in (*self._by_feature(membership), *self._by_burden(membership))
        ]
        return best_of(self.patients, starts, self.prior).model

    def _by_feature(self, membership: Array) -> Iterator[Array]:
        """Memberships to move: those of a feature's carriers, in one subtype or in all.

        They are ranked by what the likelihood would gain if every patient stayed where it is put.
        """
        n_subtypes, n_founders = membership.shape[1], self.carriers.shape[1]
        leaving = (membership[:, :, None] * self.carriers[:, None]).reshape(len(membership), -1)
        counts = self.drivers, self.assayed, np.ones((len(membership), 1), np.float32)
        before = [(membership.T @ each)[:, None] for each in counts]
        moved = [(leaving.T @ each).reshape(n_subtypes, n_founders, -1) for each in counts]
        staying = [np.maximum(whole - part, 0) for whole, part in zip(before, moved, strict=True)]
        loss = self._score(*before) - self._score(*staying)
        split = self._score(*moved) - loss
        gathered = self._score(*(each.sum(axis=0) for each in moved)) - loss.sum(axis=0)
        for place in np.argsort(-split, axis=None, kind="stable")[:SPLITS]:
            subtype, founder = divmod(place, n_founders)
            yield membership * self.carriers[:, [founder]] * (np.arange(n_subtypes) == subtype)
        if n_subtypes > 1:
            for founder in np.argsort(-gathered, kind="stable")[:GATHERINGS]:
                yield membership * self.carriers[:, [founder]]

    def _score(self, drivers: Array, assayed: Array, members: Array) -> Array:
        return log_likelihood(drivers, assayed, self.prior) + xlogy(members, members)[..., 0]

    def _by_burden(self, membership: Array) -> Iterator[Array]:
        burden = self.patients.log_burden
        above = burden[:, None] - burden @ membership / (membership.sum(axis=0) + 1e-9)
        squares = (membership * above**2).sum(axis=0)
        for subtype in np.argsort(-squares, kind="stable")[: BURDEN_SPLITS * burden.any()]:
            yield membership * (above > 0) * (np.arange(len(squares)) == subtype)

    def _model_of(self, membership: Array, detection: Array) -> Mixture:
        hits, misses = self.prior.hits_and_misses
        hits, both = self.drivers.T @ membership + hits, self.assayed.T @ membership + hits + misses
        members, certainty = membership.sum(axis=0) + 1.0, self.patients.burden_certainty
        centre = self.patients.log_burden @ membership / (certainty @ membership + 1e-9)
        share = members.astype(float) / members.sum()
        frequency = np.minimum(hits / both, 0.999)
        return Mixture(
            frequency, share, detection / detection.sum(), centre, np.array(LEAST_SPREAD)
        )


def best_of(patients: Patients, starts: list[Mixture], prior: Prior) -> Fit:
    """Give each start a few iterations, and run the best until it converges."""
    trials = [improved(patients, start, prior, TRIAL_ITERATIONS) for start in starts]
    return improved(patients, max(trials, key=lambda trial: trial.objective).model, prior)
