"""Correcting for many tests, without the second that importing scipy.stats takes."""

import numpy as np

from distnet.arrays import Array


def false_discovery_rates(p: Array) -> Array:
    """Benjamini and Hochberg's q for each of a list of p-values. NaN is no test, and stays."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))][::-1]
    q = np.full(len(p), np.nan)
    q[order] = np.minimum.accumulate(p[order] * len(order) / np.arange(len(order), 0, -1))
    return q
