"""Choosing k by stability, and telling whether a cohort beats its shuffles at all."""

import numpy as np
import xarray as xr
from scipy import special

from distnet.arrays import Array

LEVEL = 0.05
NEAR_BEST = 0.03


def with_tests(result: xr.Dataset) -> xr.Dataset:
    """Add `p` and `supported` for each k, if there are shuffles.

    `p` is from a one-sided t prediction interval, times the number of k.
    """
    if "shuffled_stability" not in result:
        return result
    shuffled = result["shuffled_stability"].to_numpy()
    n_ks, n = shuffled.shape
    spread = np.maximum(shuffled.std(axis=1, ddof=1), 1e-9) * np.sqrt(1 + 1 / n)
    t = (shuffled.mean(axis=1) - _stability(result)) / spread
    p = np.minimum(n_ks * special.stdtr(n - 1, t), 1)
    return result.assign(p=("k", p), supported=("k", p < LEVEL))


def most_stable_k(result: xr.Dataset) -> int:
    """The k that closes most of the gap between its shuffles' stability and 1.

    Only a k that is `supported` can win, if there is one.
    """
    ks, gain = result["k"].to_numpy(), _stability(result)
    if "supported" in result:
        mean = result["shuffled_stability"].to_numpy().mean(axis=1)
        gain = (gain - mean) / np.maximum(1 - mean, 1e-9)
        if not result["supported"].any():
            return int(ks[gain.argmax()])
        gain[~result["supported"].to_numpy()] = -np.inf
    # Merging subtypes is often as stable as telling them apart, so large k wins a tie.
    return int(ks[gain >= gain.max() - NEAR_BEST][-1])


def _stability(result: xr.Dataset) -> Array:
    return np.nan_to_num(result["stability"].to_numpy())
