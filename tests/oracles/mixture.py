"""The subtype mixture's equations, on dense arrays."""

import numpy as np
from scipy import stats
from scipy.special import betaln, softmax

DETECTION = np.array([1, 0.5, 0.1])


def expectation(hits, assayed, exposure, burden, certainty, rate, model):
    """Memberships, the features' log likelihood given burden, and drivers' hits and misses."""
    shown = DETECTION[:, None] * model.frequency[:, None]  # feature, level, k
    chance = 1 - (1 - shown) * np.exp(-np.outer(exposure, rate))[:, :, None, None]
    x, s = hits[:, :, None, None], assayed[:, :, None, None]
    features = (chance**x * (1 - chance) ** (s - x)).prod(axis=1) * model.detection[:, None]
    centres = np.outer(certainty, model.centre)
    weight = model.share * stats.t.pdf(burden[:, None], 3, centres, model.spread)
    joint = features * weight[:, None]
    total = joint.sum(axis=(1, 2))
    state = joint / total[:, None, None]
    drivers = (state[:, None] * x * shown / chance).sum(axis=0)
    # Where no driver showed, one that was there would have shown with this chance.
    would_show = DETECTION[:, None] * (1 - model.frequency[:, None]) / (1 - shown)
    misses = (((state[:, None] * s).sum(axis=0) - drivers) * would_show).sum(axis=1)
    return state.sum(axis=1), np.log(total / weight.sum(axis=1)), drivers.sum(axis=1), misses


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
