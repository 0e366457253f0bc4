"""The E step. A state is a subtype k at a level of detection j, and lies at j·K + k."""

import math

import numpy as np

from distnet.arrays import Array
from distnet.jit import inlined, kernel
from distnet.subtypes.mixture.kernels.parameters import (
    DETECTION,
    Expectation,
    Mixture,
    Observed,
    Sums,
)

DEGREES = 3  # of freedom, of the burden's t distribution
_RESCALE_EVERY = 16  # factors, each between 1e-12 and 1e12
_TINY = 1e-290


@kernel(allocates=True, fastmath=True)
def expect(observed: Observed, model: Mixture, found: Expectation) -> None:
    """Fill in `found`. Likelihoods leave out the factors exp(−e_i r_f), which no model changes."""
    (n_features, n_subtypes), n_patterns = model.frequency.shape, len(observed.assayed)
    n_states, spread = len(DETECTION) * n_subtypes, model.spread[()]
    odds, drivers = np.empty((n_features, n_states)), np.zeros((n_features, n_states))
    no_hit, members = np.zeros((n_patterns, n_states)), np.zeros((n_patterns, n_states))
    work, scales = np.empty((3, n_states)), np.empty(n_patterns)
    state, of_features, weight, moments = work[0], work[1], work[2], found.sums.moments
    _without_hits(observed.assayed, model, state, odds, no_hit, scales)
    for k in range(n_subtypes):
        moments[0, k] = moments[1, k] = moments[2, k] = 0
    certainty = log_likelihood = 0.0
    for i in range(len(observed.pattern)):
        pattern, first, last = observed.pattern[i], observed.starts[i], observed.starts[i + 1]
        feature, as_passenger = observed.feature[first:last], observed.as_passenger[first:last]
        scale = scales[pattern] + _with_hits(no_hit[pattern], odds, feature, as_passenger, state)

        y, rho, joint, of_burden = observed.log_burden[i], observed.burden_certainty[i], 0.0, 0.0
        for k in range(n_subtypes):
            of_features[k] = _TINY
            for level in range(len(DETECTION)):
                of_features[k] += state[level * n_subtypes + k]
            nearness = 1 / (1 + ((y - rho * model.centre[k]) / spread) ** 2 / DEGREES)
            weight[k] = nearness * (DEGREES + 1) / DEGREES
            density = model.share[k] * nearness ** ((DEGREES + 1) // 2)
            found.membership[i, k] = density * of_features[k]
            joint += density * of_features[k]
            of_burden += density
        found.given_burden[i] = scale + math.log(joint / of_burden)
        log_likelihood += scale + math.log(joint)
        certainty += rho

        for k in range(n_subtypes):
            q = found.membership[i, k] = found.membership[i, k] / joint
            moments[0, k] += q * weight[k] * rho * rho
            moments[1, k] += q * weight[k] * rho * y
            moments[2, k] += q * weight[k] * y * y
            for level in range(len(DETECTION)):
                state[level * n_subtypes + k] *= q / of_features[k]
                members[pattern, level * n_subtypes + k] += state[level * n_subtypes + k]
        for hit in range(len(feature)):
            f, passenger = feature[hit], as_passenger[hit]
            for s in range(n_states):
                drivers[f, s] += state[s] * odds[f, s] / (odds[f, s] + passenger)
    found.sums.certainty[()] = certainty
    found.sums.log_likelihood[()] = log_likelihood - certainty * math.log(spread)
    _count(observed.assayed, odds, drivers, members, state, found.sums)


@inlined
def _without_hits(
    assayed: Array, model: Mixture, work: Array, odds: Array, no_hit: Array, scales: Array
) -> None:
    """Fill in the odds that a driver shows, and the chance of each state and of no hit in it.

    Each pattern's chances are divided by their largest, whose log is its scale.
    """
    n_subtypes, n_states = len(model.share), len(work)
    for f in range(len(odds)):
        for s in range(n_states):
            shown = DETECTION[s // n_subtypes] * model.frequency[f, s % n_subtypes]
            odds[f, s], work[s] = shown / (1 - shown), math.log(1 - shown)
        for pattern in range(len(assayed)):
            for s in range(n_states):
                no_hit[pattern, s] += assayed[pattern, f] * work[s]
    for pattern in range(len(assayed)):
        scale = no_hit[pattern, 0]
        for s in range(n_states):
            scale = max(scale, no_hit[pattern, s])
        for s in range(n_states):
            level = model.detection[s // n_subtypes]
            no_hit[pattern, s] = level * math.exp(no_hit[pattern, s] - scale)
        scales[pattern] = scale


@inlined
def _with_hits(
    no_hit: Array, odds: Array, feature: Array, as_passenger: Array, state: Array
) -> float:
    """Fill in each state's likelihood, given a patient's hits. Gives the log of its divisor."""
    scale = 0.0
    for s in range(len(state)):
        state[s] = no_hit[s]
    for hit in range(len(feature)):
        f, passenger = feature[hit], as_passenger[hit]
        for s in range(len(state)):
            state[s] *= odds[f, s] + passenger
        if hit % _RESCALE_EVERY == _RESCALE_EVERY - 1:
            largest = _TINY
            for s in range(len(state)):
                largest = max(largest, state[s])
            for s in range(len(state)):
                state[s] = state[s] / largest + _TINY
            scale += math.log(largest)
    return scale


@inlined
def _count(
    assayed: Array, odds: Array, drivers: Array, members: Array, trials: Array, sums: Sums
) -> None:
    """A driver that may have gone undetected counts neither for its frequency nor against it."""
    n_levels, n_subtypes = sums.members.shape
    for f in range(len(odds)):
        for s in range(len(trials)):
            trials[s] = 0
        for pattern in range(len(assayed)):
            for s in range(len(trials)):
                trials[s] += assayed[pattern, f] * members[pattern, s]
        for k in range(n_subtypes):
            hits = misses = 0.0
            for s in range(k, len(trials), n_subtypes):
                hits += drivers[f, s]
                misses += max(trials[s] - drivers[f, s], 0.0) * odds[f, s]
            sums.hits[f, k], sums.misses[f, k] = hits, misses / odds[f, k]
    for level in range(n_levels):
        for k in range(n_subtypes):
            sums.members[level, k] = 0
            for pattern in range(len(assayed)):
                sums.members[level, k] += members[pattern, level * n_subtypes + k]
