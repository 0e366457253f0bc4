"""What a model has to beat: rankings that need no fitting, and what they are made from."""

from collections.abc import Mapping
from typing import NamedTuple

import dask.array as da
import numpy as np
import xarray as xr

from distnet.grn.cross_products import cross_products
from distnet.grn.evaluation.candidates import Candidates
from distnet.omics.network import pair_positions

CHANCE = "chance"
PRIOR = "prior alone"
CORRELATION = "correlation alone"
PRIOR_THEN_CORRELATION = "prior then correlation"
PRIOR_AND_DEGREE = "prior and degree"
PRIOR_AND_DEGREES = "prior and both degrees"
VARIANCE = "target's variance"
SHUFFLED = "{}, samples shuffled"
KEPT_AS = {"prior": "in_prior", "expression": "correlation"}  # in a result of `infer_grn`


class Prior(NamedTuple):
    has_pair: da.Array  # (regulator, target)
    degree: da.Array  # (regulator, 1): its targets in the whole prior, scored or not
    target_degree: da.Array  # (target): its regulators there


class Expression(NamedTuple):
    correlation: da.Array  # (regulator, target)
    variance: da.Array | None  # (target); results before release 0.3 lack it


def holders(models: Mapping[str, xr.Dataset], role: str) -> list[str]:
    """The results that bring a prior, or expression, along. The first of the largest leads."""
    names = [name for name, model in models.items() if KEPT_AS[role] in model]
    return sorted(names, key=lambda name: -models[name][KEPT_AS[role]].size)


def prior_of(
    models: Mapping[str, xr.Dataset], inputs: Mapping[str, xr.Dataset], candidates: Candidates
) -> Prior | None:
    """The prior that the user gave, or else a result's."""
    if "prior" in inputs:
        ends = pair_positions(inputs["prior"])
        is_pair = (ends[0] >= 0) & (ends[1] >= 0)
        scored = pair_positions(inputs["prior"], candidates.regulators, candidates.targets)
        degrees = [
            np.bincount(end[is_pair & (end >= 0)], minlength=size)
            for end, size in zip(scored, candidates.shape, strict=True)
        ]
        has_pair = candidates.members(inputs["prior"])
        return Prior(has_pair, da.asarray(degrees[0][:, None]), da.asarray(degrees[1]))
    for name in holders(models, "prior"):
        in_prior = models[name]["in_prior"].fillna(0).astype(bool)
        targets = in_prior.sum("target").reindex(regulator=candidates.regulators, fill_value=0)
        regulators = _of_targets(in_prior.sum("regulator"), candidates)
        return Prior(candidates.matrix(in_prior), da.asarray(targets.data)[:, None], regulators)
    return None


def expression_of(
    models: Mapping[str, xr.Dataset], inputs: Mapping[str, xr.Dataset], candidates: Candidates
) -> Expression | None:
    """What the baselines need of the expression that the user gave, or else of a result's."""
    if "expression" in inputs:
        given = inputs["expression"], candidates.regulators
        source = cross_products(*given, targets=candidates.targets, eager=True)
        source["variance"] = source["target_length"] ** 2
    elif names := holders(models, "expression"):
        source = models[names[0]]
    else:
        return None
    variance = _of_targets(source["variance"], candidates) if "variance" in source else None
    return Expression(candidates.matrix(source["correlation"].fillna(0)), variance)


def _of_targets(values: xr.DataArray, candidates: Candidates) -> da.Array:
    return da.asarray(values.fillna(0).reindex(target=candidates.targets, fill_value=0).data)


def baseline_scores(
    models: Mapping[str, xr.Dataset],
    prior: Prior | None,
    expression: Expression | None,
    candidates: Candidates,
) -> dict[str, da.Array]:
    """The scores of each baseline that the inputs allow."""
    correlation, variance = expression or (None, None)
    scores = {
        SHUFFLED.format(name): candidates.matrix(model["shuffled_score"].fillna(0))
        for name, model in models.items()
        if "shuffled_score" in model
    }
    if prior is not None and correlation is not None:
        # In single precision the sum would make ties of correlations that differ.
        scores[PRIOR_THEN_CORRELATION] = 2 * prior.has_pair + abs(correlation).astype(np.float64)
    if prior is not None:
        scores[PRIOR_AND_DEGREE] = prior.has_pair * np.int32(2**30) + prior.degree.astype(np.int32)
        both = (1 + prior.degree) * (1 + prior.target_degree)
        scores[PRIOR_AND_DEGREES] = prior.has_pair * 2.0**50 + both
        scores[PRIOR] = prior.has_pair
    if correlation is not None:
        scores[CORRELATION] = abs(correlation)
    if variance is not None:
        scores[VARIANCE] = da.broadcast_to(variance, candidates.shape)
    scores[CHANCE] = da.zeros(candidates.shape, dtype=bool)
    return scores
