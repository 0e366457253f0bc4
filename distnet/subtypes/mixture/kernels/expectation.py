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
    odds, tilts = np.empty((n_features, n_states)), np.empty((n_patterns, n_features))
    drivers, members = np.zeros((3, n_features, n_states)), np.zeros((n_patterns, n_states))
    no_hit, work, scales = np.empty(members.shape), np.empty((3, n_states)), np.empty(n_patterns)
    state, of_features, weight, moments = work[0], work[1], work[2], found.sums.moments
    _odds_and_tilts(model, observed.step, odds, tilts)
    for p in range(n_patterns):
        scales[p] = _without_hits(observed.assayed[p], odds, tilts[p], model, state, no_hit[p])
    for k in range(n_subtypes):
        moments[0, k] = moments[1, k] = moments[2, k] = 0
    certainty = log_likelihood = 0.0
    for i in range(len(observed.pattern)):
        pattern, first, last = observed.pattern[i], observed.starts[i], observed.starts[i + 1]
        hits = observed.feature[first:last], observed.as_passenger[first:last], tilts[pattern]
        scale = scales[pattern] + _with_hits(no_hit[pattern], odds, *hits, state)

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
        _add_drivers(state, odds, *hits, observed.step[pattern], drivers)
    found.sums.certainty[()] = certainty
    found.sums.log_likelihood[()] = log_likelihood - certainty * math.log(spread)
    for f in range(n_features):
        _count(f, observed, odds[f], tilts, drivers, members, state, found.sums)
    _count_members(members, found.sums.members)


@inlined
def _odds_and_tilts(model: Mixture, step: Array, odds: Array, tilts: Array) -> None:
    """Fill in the odds that a driver shows (feature, state), and burden's factor on them."""
    n_subtypes = len(model.share)
    for f in range(len(odds)):
        for level in range(len(DETECTION)):
            for k in range(n_subtypes):
                shown = DETECTION[level] * model.frequency[f, k]
                odds[f, level * n_subtypes + k] = shown / (1 - shown)
        for pattern in range(len(step)):
            tilts[pattern, f] = math.exp(model.slope[f] * step[pattern])


@inlined
def _without_hits(
    assayed: Array, odds: Array, tilt: Array, model: Mixture, product: Array, no_hit: Array
) -> float:
    """Fill in the chance of each state and of no hit in it. Gives the log of its divisor."""
    for s in range(len(no_hit)):
        no_hit[s], product[s] = 0, 1
    for f in range(len(odds)):
        if assayed[f] == 1:  # as most are, and logs are slow
            for s in range(len(no_hit)):
                product[s] *= 1 + odds[f, s] * tilt[f]
        elif assayed[f]:
            for s in range(len(no_hit)):
                no_hit[s] -= assayed[f] * math.log(1 + odds[f, s] * tilt[f])
        if f % _RESCALE_EVERY == _RESCALE_EVERY - 1 or f == len(odds) - 1:
            for s in range(len(no_hit)):
                no_hit[s], product[s] = no_hit[s] - math.log(product[s]), 1
    return _as_chances(no_hit, model.detection)


@inlined
def _as_chances(logs: Array, detection: Array) -> float:
    scale = logs[0]
    for s in range(len(logs)):
        scale = max(scale, logs[s])
    for s in range(len(logs)):
        logs[s] = detection[s * len(detection) // len(logs)] * math.exp(logs[s] - scale)
    return scale


@inlined
def _with_hits(
    no_hit: Array, odds: Array, feature: Array, as_passenger: Array, tilt: Array, state: Array
) -> float:
    """Fill in each state's likelihood, given a patient's hits. Gives the log of its divisor."""
    scale = 0.0
    for s in range(len(state)):
        state[s] = no_hit[s]
    for hit in range(len(feature)):
        f, passenger = feature[hit], as_passenger[hit]
        factor = tilt[f]
        for s in range(len(state)):
            state[s] *= odds[f, s] * factor + passenger
        if hit % _RESCALE_EVERY == _RESCALE_EVERY - 1:
            largest = _TINY
            for s in range(len(state)):
                largest = max(largest, state[s])
            for s in range(len(state)):
                state[s] = state[s] / largest + _TINY
            scale += math.log(largest)
    return scale


@inlined
def _add_drivers(
    state: Array,
    odds: Array,
    feature: Array,
    as_passenger: Array,
    tilt: Array,
    step: float,
    drivers: Array,
) -> None:
    """Add each hit's chance of being a driver in each state: alone, times tilt and times step."""
    for hit in range(len(feature)):
        f = feature[hit]
        factor, passenger = tilt[f], as_passenger[hit] / tilt[f]
        for s in range(len(state)):
            chance = state[s] * odds[f, s] / (odds[f, s] + passenger)
            drivers[0, f, s] += chance
            drivers[1, f, s] += chance * factor
            drivers[2, f, s] += chance * step


@inlined
def _count(
    f: int,
    observed: Observed,
    odds: Array,
    tilts: Array,
    drivers: Array,
    members: Array,
    trials: Array,
    sums: Sums,
) -> None:
    """A feature's sums. A miss counts as far as a driver would have shown."""
    gradient = curvature = 0.0
    for s in range(len(trials)):
        trials[s] = 0
        gradient += drivers[2, f, s]
    for pattern in range(len(members)):
        assayed, tilt, step = (
            observed.assayed[pattern, f],
            tilts[pattern, f],
            observed.step[pattern],
        )
        for s in range(len(trials)):
            own, chance = assayed * members[pattern, s], 1 - 1 / (1 + odds[s] * tilt)
            trials[s] += own * tilt
            gradient -= own * chance * step
            curvature += own * chance * (1 - chance) * step**2
    sums.trend[0, f], sums.trend[1, f] = gradient, curvature
    n_subtypes = sums.hits.shape[1]
    for k in range(n_subtypes):
        hits = misses = 0.0
        for s in range(k, len(trials), n_subtypes):
            hits += drivers[0, f, s]
            misses += max(trials[s] - drivers[1, f, s], 0.0) * odds[s]
        sums.hits[f, k], sums.misses[f, k] = hits, misses / odds[k]


@inlined
def _count_members(members: Array, totals: Array) -> None:
    n_levels, n_subtypes = totals.shape
    for level in range(n_levels):
        for k in range(n_subtypes):
            totals[level, k] = 0
            for pattern in range(len(members)):
                totals[level, k] += members[pattern, level * n_subtypes + k]
