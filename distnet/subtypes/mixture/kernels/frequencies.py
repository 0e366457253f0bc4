"""The M step's frequencies θ: posterior means, given each subtype's hits and misses.

A driver's θ_fk are drawn from a beta distribution around their mean, at one of two strengths. So
are those of some share of the other features, and the rest equal their mean. Thus a feature that
tells no subtypes apart adds little noise, and one that defines a subtype is left free.

With founders, a subtype may also have one feature that all its tumours carry. Likelihood alone
cannot tell a class that one event defines from a blur of it with its neighbours.
"""

import math

import numpy as np

from distnet.arrays import Array
from distnet.jit import inlined, kernel
from distnet.subtypes.mixture.kernels.parameters import Prior

# Of the prior on θ, in patients, without founders and with. The weaker lets a founder be absent
# from other subtypes.
STRENGTHS = np.array([[2.0, 20.0], [0.5, 20.0]])
CARRIED = 0.995  # a founder's θ
# The log odds for a founder rise with its carriers, from -2 half way to 18 at ten of them.
FOUNDER_ODDS, FOUNDER_CARRIERS, AGAINST_FOUNDER = 20.0, 10.0, 2.0
_NEVER, _TINY = -50.0, 1e-9


@kernel(allocates=True)
def estimate_frequencies(hits: Array, misses: Array, prior: Prior, frequency: Array) -> float:
    """Fill in `frequency` (feature, k), and give the counts' log marginal likelihood."""
    chance, weight = np.empty((len(hits), 3)), np.empty(len(hits))
    for f in range(len(hits)):
        weight[f] = prior.weight[f] if prior.has_founders else 1
    total = _shrink(hits, misses, weight, STRENGTHS[int(prior.has_founders)], chance, frequency)
    return total + (_found(hits, misses, frequency) if prior.has_founders else 0)


@inlined
def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@inlined
def _mean(hits: Array, misses: Array) -> tuple[float, float]:
    """A feature's frequency in the cohort, with half a hit and a miss added, and its trials."""
    all_hits = trials = 0.0
    for k in range(len(hits)):
        all_hits += hits[k]
        trials += hits[k] + misses[k] + _TINY
    return (all_hits + 0.5) / (trials + 1), trials


@inlined
def _weigh(hits: Array, misses: Array, strengths: Array, chance: Array) -> float:
    """One feature's likelihood if it is equal and at each strength, over the log that is given."""
    mean, trials = _mean(hits, misses)
    chance[0] = (trials + 1) * (mean * math.log(mean) + (1 - mean) * math.log1p(-mean))
    for index in range(2):
        a, b = strengths[index] * mean, strengths[index] * (1 - mean)
        evidence = -len(hits) * _log_beta(a, b)
        for k in range(len(hits)):
            # The halves are shared out by size, so that the cohort's frequency is one at every k.
            half = (hits[k] + misses[k] + _TINY) / trials / 2
            evidence += _log_beta(a + hits[k] + half, b + misses[k] + half)
        chance[1 + index] = evidence
    most = max(chance[0], chance[1], chance[2])
    for index in range(3):
        chance[index] = math.exp(chance[index] - most)
    return most


@inlined
def _varying_share(chance: Array, weight: Array) -> float:
    """The share of the features that are no drivers, and yet differ between subtypes. By EM."""
    share = 0.2
    for _ in range(10):
        varying, everyone = 1.0, 10.0
        for f in range(len(chance)):
            differs = (chance[f, 1] + chance[f, 2]) / 2
            mixed = share * differs + (1 - share) * chance[f, 0]
            as_passenger = (1 - weight[f]) / (weight[f] * differs + (1 - weight[f]) * mixed + _TINY)
            varying += as_passenger * share * differs
            everyone += as_passenger * mixed
        share = varying / everyone
    return share


@inlined
def _shrink(
    hits: Array, misses: Array, weight: Array, strengths: Array, chance: Array, frequency: Array
) -> float:
    """`weight` is each feature's chance of being a driver, and `chance` is for work."""
    total = 0.0
    for f in range(len(hits)):
        total += _weigh(hits[f], misses[f], strengths, chance[f])
    share = _varying_share(chance, weight)
    for f in range(len(hits)):
        varying, (mean, trials) = weight[f] + (1 - weight[f]) * share, _mean(hits[f], misses[f])
        equal = chance[f, 0] * (1 - varying) + _TINY**2
        weak, strong = chance[f, 1] * varying / 2, chance[f, 2] * varying / 2
        total += math.log(equal + weak + strong)
        for k in range(hits.shape[1]):
            size = hits[f, k] + misses[f, k] + _TINY
            own, size = hits[f, k] + size / trials / 2, size + size / trials
            summed = equal * mean + weak * (own + strengths[0] * mean) / (size + strengths[0])
            summed += strong * (own + strengths[1] * mean) / (size + strengths[1])
            frequency[f, k] = summed / (equal + weak + strong)
    return total


@inlined
def _found(hits: Array, misses: Array, frequency: Array) -> float:
    """Raise each subtype's likeliest founder by its chance of being one. Gives the evidence."""
    total = 0.0
    for k in range(hits.shape[1]):
        founder, best = 0, _NEVER
        for f in range(len(hits)):
            carriers = hits[f, k]
            if carriers > misses[f, k]:
                odds = FOUNDER_ODDS * carriers / (carriers + FOUNDER_CARRIERS) - AGAINST_FOUNDER
                odds += carriers * math.log(CARRIED / frequency[f, k])
                odds += misses[f, k] * math.log((1 - CARRIED) / (1 - frequency[f, k]))
                if odds > best:
                    founder, best = f, odds
        if best > _NEVER:
            evidence = max(best, 0.0) + math.log1p(math.exp(-abs(best)))
            before = frequency[founder, k]
            frequency[founder, k] = before + math.exp(best - evidence) * (CARRIED - before)
            total += evidence
    return total
