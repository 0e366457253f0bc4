"""The E step of the subtype mixture. `mixture.model` has the equations.

A state is a subtype k at a level of detection j, and lies at j·K + k.
"""

import math

from distnet.arrays import Array
from distnet.jit import kernel

DEGREES = 3  # of freedom, of the burden's t distribution
_RESCALE_EVERY = 16  # factors, each between 1e-12 and 1e12
_TINY = 1e-290


@kernel(forceinline=True, fastmath=True)
def _times_odds(state: Array, odds: Array, feature: Array, chance: Array) -> float:
    """Multiply each state's likelihood by a patient's hits. Gives the log of what it divided by."""
    scale = 0.0
    for hit in range(len(feature)):
        row, passenger = odds[feature[hit]], chance[hit]
        for s in range(len(state)):
            state[s] *= row[s] + passenger
        if hit % _RESCALE_EVERY == _RESCALE_EVERY - 1:
            largest = _TINY
            for s in range(len(state)):
                largest = max(largest, state[s])
            for s in range(len(state)):
                state[s] = state[s] / largest + _TINY
            scale += math.log(largest)
    return scale


@kernel(forceinline=True, fastmath=True)
def _count_drivers(sums: Array, state: Array, odds: Array, feature: Array, chance: Array) -> None:
    """Add each hit's chance of being a driver, in each state."""
    for hit in range(len(feature)):
        row, own, passenger = odds[feature[hit]], sums[feature[hit]], chance[hit]
        for s in range(len(state)):
            own[s] += state[s] * row[s] / (row[s] + passenger)


@kernel(fastmath=True)
def expect(
    patients: tuple[Array, Array, Array, Array, Array, Array],
    model: tuple[Array, Array, Array, Array, float],
    work: Array,
    each: tuple[Array, Array, Array],
    sums: tuple[Array, Array, Array],
) -> None:
    """Fill in what is known of each patient, and add to the sums.

    patients: the starts of their hits, each hit's feature and chance as a passenger, and each
        patient's pattern, burden y and certainty ρ.
    model: odds (feature, state), the chance of the state and of no hit in it (pattern, state),
        π (k), μ (k) and σ.
    work: three rows, each as long as the states.
    each: membership (patient, k), the log likelihood, and the likelihood of burden alone.
    sums: driver hits (feature, state), patients (pattern, state) and burden's moments (3, k).
    """
    starts, feature, chance, pattern, burden, certainty = patients
    odds, no_hit, share, centre, spread = model
    membership, log_likelihood, burden_likelihood = each
    driver_hits, members, moments = sums
    state, of_features, weight = work[0], work[1], work[2]
    n_states, n_subtypes = odds.shape[1], len(share)
    for i in range(len(pattern)):
        for s in range(n_states):
            state[s] = no_hit[pattern[i], s]
        hits = slice(starts[i], starts[i + 1])
        scale = _times_odds(state, odds, feature[hits], chance[hits])

        q, y, rho = membership[i], burden[i], certainty[i]
        joint = of_burden = 0.0
        for k in range(n_subtypes):
            of_features[k] = _TINY
            for s in range(k, n_states, n_subtypes):
                of_features[k] += state[s]
            nearness = 1 / (1 + ((y - rho * centre[k]) / spread) ** 2 / DEGREES)
            weight[k] = nearness * (DEGREES + 1) / DEGREES
            density = share[k] * nearness ** ((DEGREES + 1) // 2)
            q[k] = density * of_features[k]
            joint += q[k]
            of_burden += density
        log_likelihood[i], burden_likelihood[i] = scale + math.log(joint), of_burden

        for k in range(n_subtypes):
            q[k] /= joint
            moments[0, k] += q[k] * weight[k] * rho * rho
            moments[1, k] += q[k] * weight[k] * rho * y
            moments[2, k] += q[k] * weight[k] * y * y
            factor = q[k] / of_features[k]
            for s in range(k, n_states, n_subtypes):
                state[s] *= factor
                members[pattern[i], s] += state[s]
        _count_drivers(driver_hits, state, odds, feature[hits], chance[hits])
