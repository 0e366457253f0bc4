"""The task on a block of targets: fit them, and turn the fits into scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distnet.arrays import Array, Arrays
from distnet.grn.design import Columns, Design
from distnet.grn.grn_options import FEW_SAMPLES, GrnOptions
from distnet.grn.kernels.block import Fit, fit_block
from distnet.grn.kernels.path import Schedule
from distnet.grn.kernels.penalties import CODES

# A gene is rare if it is detected in less than this share of the samples.
RARE = 0.5


class Model(NamedTuple):
    """What all blocks of targets share."""

    small: Arrays  # the products' variables that are not about pairs, `itself` and `prior_weight`
    design: Design
    options: GrnOptions


def scored_names(options: GrnOptions) -> list[str]:
    """The variables (regulator, target) that `score_block` gives."""
    return ["score", "coefficient"] + ["coefficient_at_k"] * bool(options.at_k)


def score_block(pairs: Arrays, targets: slice, model: Model) -> tuple[Array, Array]:
    """The `scored_names` and then the iterations, stacked (row, target); and the summed errors.

    `pairs` are (target, regulator).
    """
    small, design, options = model
    correlation, itself = pairs["correlation"], small["itself"][targets]
    fit = _fit(pairs, targets, model, options.sparsities)
    score = fit.entry if options.scoring == "entry" else fit.mean_size
    if options.scoring == "size" and small["samples"] < FEW_SAMPLES:
        score = score * min(options.sparsities[-1] / GrnOptions.sparsities[-1], 1)
    score = score + options.correlation_weight * np.abs(correlation)
    if options.ridge_weight:
        score += options.ridge_weight * np.abs(design.ridge.coefficients(correlation, itself))
    is_rare = (small["target_detected"][targets, None] < RARE) | (
        small["regulator_detected"] < RARE
    )
    if is_rare.any():
        products = correlation, pairs["unevenness"], float(small["samples"])
        score *= support(*products, is_rare, options.half_support)
    if "prior_evidence" in pairs:
        score += float(small["prior_weight"]) * pairs["prior_evidence"]
    score[itself >= 0, itself[itself >= 0]] = 0
    rows = [score, fit.mean]
    if options.at_k:
        rows.append(_fit(pairs, targets, model, [options.at_k]).mean)
    later = options.iterations - fit.error.shape[1]
    stacked = np.hstack([*rows, fit.iterations], dtype=options.precision).T
    return stacked, np.pad(fit.error, ((0, 0), (0, later)), "edge")


def _fit(pairs: Arrays, targets: slice, model: Model, sparsities: Sequence[int]) -> Fit:
    small, design, options = model
    correlation, columns = pairs["correlation"], columns_of(small, "target")[targets]
    regressions = design.regressions(columns, correlation, small["itself"][targets])
    start = None
    if options.start == "least-norm":
        start = regressions.cross @ design.pseudoinverse
    elif options.start == "prior":
        start = np.where(pairs["in_prior"], correlation.astype(np.float64), 0)
    schedule = Schedule(
        CODES[options.penalty], np.array(sparsities), design.iterations, options.tolerance
    )
    return fit_block(regressions, start, schedule, options.precision)


def support(
    correlation: Array, unevenness: Array, n_samples: float, is_rare: Array, half: float
) -> Array:
    """m / (m + half) for rare pairs. m = (Σ a b)² / Σ a² b² counts the samples that matter.

    Genes that never meet have almost no Σ a² b², though chance gives it 1 / samples. So that is
    its least, or such pairs would seem well supported.
    """
    squared = n_samples * correlation**2
    whole = squared + half * np.maximum(unevenness, 1)
    return np.divide(squared, whole, out=np.ones_like(whole), where=is_rare & (whole > 0))


def columns_of(small: Arrays, role: str) -> Columns:
    return Columns(small[f"{role}_length"], np.sqrt(small["samples"]) * small[f"{role}_mean"])
