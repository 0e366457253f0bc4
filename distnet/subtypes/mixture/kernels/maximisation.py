"""The M step, and the loop of EM on patients who are in memory."""

import math

import numpy as np

from distnet.arrays import Array
from distnet.jit import inlined, kernel
from distnet.subtypes.mixture.kernels.expectation import expect
from distnet.subtypes.mixture.kernels.frequencies import estimate_frequencies
from distnet.subtypes.mixture.kernels.parameters import Expectation, Mixture, Observed, Prior, Sums

MOST_AT_LEVEL = np.array([1, 0.3, 0.015])  # or a group without drivers would pass for undetected
# In patients. Without the first, every tumour could show a tenth of frequencies ten times as high.
DETECTION_PRIOR, SHARE_PRIOR = np.array([30.0, 1.0, 1.0]), 3.0
LEAST_SPREAD = 0.4  # burdens within a factor of 1.5 tell no subtypes apart
# Burden is never quite t, so cutting it anywhere gains a little. A subtype's own centre earns only
# what it gains beyond this.
BURDEN_COST = 10.0
SLOPE_PRECISION, LONGEST_STEP = 4.0, 0.5  # of the normal prior on β, and of a Newton step in it


@kernel(allocates=True)
def maximise(sums: Sums, prior: Prior, model: Mixture) -> float:
    """Update the model in place from the sums of its E step, and give the objective."""
    frequency, slope, share, detection, centre, spread = model
    objective = float(sums.log_likelihood[()])
    for f in range(len(frequency)):
        for k in range(len(share)):
            objective -= sums.hits[f, k] * math.log(frequency[f, k])
            objective -= sums.misses[f, k] * math.log(1 - frequency[f, k])
        objective -= SLOPE_PRECISION * slope[f] ** 2 / 2
        change = (sums.trend[0, f] - SLOPE_PRECISION * slope[f]) / (
            sums.trend[1, f] + SLOPE_PRECISION
        )
        slope[f] += min(max(change, -LONGEST_STEP), LONGEST_STEP)
    objective += estimate_frequencies(sums.hits, sums.misses, prior, frequency)

    for k in range(len(share)):
        objective += SHARE_PRIOR * math.log(share[k])
        share[k] = SHARE_PRIOR
    for level in range(len(detection)):
        objective += DETECTION_PRIOR[level] * math.log(detection[level])
        detection[level] = DETECTION_PRIOR[level]
        for k in range(len(share)):
            share[k] += sums.members[level, k]
            detection[level] += sums.members[level, k]
    _normalise(share)
    _normalise(detection)
    for level in range(len(detection)):
        detection[level] = min(detection[level], MOST_AT_LEVEL[level])
    _normalise(detection)

    squares = 0.0
    for k in range(len(share)):
        centre[k] = sums.moments[1, k] / (sums.moments[0, k] + 1e-9)
        squares += sums.moments[2, k] - centre[k] * sums.moments[1, k]
    variance = max(squares / max(float(sums.certainty[()]), 1e-9), LEAST_SPREAD**2)
    spread[()] = math.sqrt(variance)
    for k in range(len(share)):
        objective -= min(centre[k] * sums.moments[1, k] / (2 * variance), BURDEN_COST)
    return objective


@kernel(allocates=True)
def improve(
    observed: Observed,
    prior: Prior,
    model: Mixture,
    work: Expectation,
    objective: float,
    most: int,
    tolerance: float,
) -> tuple[float, int, bool]:
    """Run EM in place, from a model with this objective.

    Gives the new objective, the iterations done, and whether they converged.
    """
    for done in range(most):
        expect(observed, model, work)
        before, objective = objective, maximise(work.sums, prior, model)
        if abs(objective - before) <= tolerance * len(observed.pattern):
            return objective, done + 1, True
    return objective, most, False


@inlined
def _normalise(values: Array) -> None:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    for index in range(len(values)):
        values[index] /= total
