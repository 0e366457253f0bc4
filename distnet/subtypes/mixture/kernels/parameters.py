"""The arrays that the mixture's kernels read and fill. `mixture.model` has the equations."""

from typing import NamedTuple

import numpy as np

from distnet.arrays import Array

DETECTION = np.array([1, 0.5, 0.1])  # d


class Observed(NamedTuple):
    starts: Array  # (patient + 1,) of each patient's hits
    feature: Array  # (hit,)
    as_passenger: Array  # (hit,) its chance
    assayed: Array  # (pattern, feature) s
    step: Array  # (pattern,) its patients' burden, rounded
    pattern: Array  # (patient,)
    log_burden: Array  # (patient,) y
    burden_certainty: Array  # (patient,) ρ


class Mixture(NamedTuple):
    frequency: Array  # (feature, k) θ
    slope: Array  # (feature,) β
    share: Array  # (k,) π
    detection: Array  # (level,) w
    centre: Array  # (k,) μ
    spread: Array  # () σ


class Prior(NamedTuple):
    """With founders, a few known drivers tell subtypes apart. Without, every feature may."""

    weight: Array  # (feature,) the chance of being a driver
    has_founders: bool


class Sums(NamedTuple):
    """What an M step needs. Those of blocks of patients add up."""

    hits: Array  # (feature, k) as drivers
    misses: Array  # (feature, k) where a driver would have shown
    trend: Array  # (2, feature) the log likelihood's gradient in β, and its curvature
    members: Array  # (level, k)
    moments: Array  # (3, k) of burden
    certainty: Array  # ()
    log_likelihood: Array  # ()


class Expectation(NamedTuple):
    sums: Sums
    membership: Array  # (patient, k)
    given_burden: Array  # (patient,) the log likelihood of the features
