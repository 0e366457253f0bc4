"""The subtype mixture's equations, on dense arrays."""

import numpy as np
from scipy import stats
from scipy.special import betaln, expit, logit, softmax

DETECTION = np.array([1, 0.5, 0.1])


def expectation(hits, assayed, exposure, burden, certainty, rate, model):
    """Memberships, the log likelihood given burden, drivers' hits and misses, and the total."""
    usual = DETECTION[:, None] * model.frequency[:, None]  # feature, level, k
    tilt = np.exp(np.outer(np.round(2 * burden).clip(-8, 8) / 2, model.slope))[:, :, None, None]
    shown = expit(logit(usual) + np.log(tilt))
    chance = 1 - (1 - shown) * np.exp(-np.outer(exposure, rate))[:, :, None, None]
    x, s = hits[:, :, None, None], assayed[:, :, None, None]
    features = (chance**x * (1 - chance) ** (s - x)).prod(axis=1) * model.detection[:, None]
    centres = np.outer(certainty, model.centre)
    weight = model.share * stats.t.pdf(burden[:, None], 3, centres, model.spread)
    joint = features * weight[:, None]
    total = joint.sum(axis=(1, 2))
    state = joint / total[:, None, None]
    drivers = state[:, None] * x * shown / chance
    # Where no driver showed, one that was there would have shown with this chance.
    would_show = tilt * DETECTION[:, None] * (1 - model.frequency[:, None]) / (1 - usual)
    misses = ((state[:, None] * s - drivers) * would_show).sum(axis=(0, 2))
    given_burden = np.log(total / weight.sum(axis=1))
    return state.sum(axis=1), given_burden, drivers.sum(axis=(0, 2)), misses, np.log(total).sum()


def frequencies_of_drivers(hits, misses, strengths):
    """Posterior means, and the log marginal likelihood, where every feature is surely a driver."""
    size = hits + misses
    half = size / size.sum(axis=1, keepdims=True) / 2
    hits, misses = hits + half, misses + half
    mean = hits.sum(axis=1, keepdims=True) / (hits + misses).sum(axis=1, keepdims=True)
    a, b = strengths[:, None, None] * mean, strengths[:, None, None] * (1 - mean)
    evidence = (betaln(a + hits, b + misses) - betaln(a, b)).sum(axis=2)
    means = (a + hits) / (a + b + hits + misses)
    total = np.log(np.exp(evidence).mean(axis=0)).sum()
    return (softmax(evidence, axis=0)[:, :, None] * means).sum(axis=0), total
