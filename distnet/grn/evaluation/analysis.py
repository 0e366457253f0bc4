"""Score models and baselines on the same pairs and the same resamples."""

from collections.abc import Mapping

import xarray as xr

from distnet.compute.steps import compute
from distnet.errors import InputError
from distnet.grn.evaluation.baselines import baseline_scores, expression_of, prior_of
from distnet.grn.evaluation.candidates import Candidates
from distnet.grn.evaluation.comparison import compare_models
from distnet.grn.evaluation.evaluation_options import EvaluationOptions
from distnet.grn.evaluation.findings import findings_of
from distnet.grn.evaluation.hubs import overlap_with_known
from distnet.grn.evaluation.ranking import METRICS
from distnet.grn.evaluation.scoring import score_models


def evaluate(
    models: Mapping[str, xr.Dataset],
    inputs: Mapping[str, xr.Dataset],
    candidates: Candidates,
    options: EvaluationOptions,
) -> xr.Dataset:
    """`inputs` has the gold standard and perhaps a prior, expression and known regulators."""
    prior = prior_of(models, inputs, candidates)
    expression = expression_of(models, inputs, candidates)
    baselines = baseline_scores(models, prior, expression, candidates)
    for name in models.keys() & baselines.keys():
        raise InputError(f"{name!r} is the name of a baseline. Give the model another (--name).")
    scores = {name: candidates.scores(model) for name, model in models.items()} | baselines

    in_prior = None if prior is None else prior.has_pair
    result = score_models(scores, inputs["gold"], in_prior, candidates, options)
    result["is_baseline"] = "model", [name in baselines for name in scores]
    if options.bootstraps:
        result = compare_models(result, options.confidence)
    for name, suffix in {"value": "", "low": "_low", "high": "_high"}.items():
        if name in result:  # also under the names of metrics.tsv's columns
            result.update({m + suffix: result[name].sel(metric=m, drop=True) for m in METRICS})
    if "known_regulators" in inputs:
        result.update(overlap_with_known(models, inputs["known_regulators"], options))
    result.update(_fit_errors(models))
    return findings_of(result, models, inputs, candidates).added_to(result)


def _fit_errors(models: Mapping[str, xr.Dataset]) -> xr.Dataset:
    """The fitted models' error curves, side by side."""
    errors = {name: model["error"] for name, model in models.items() if "error" in model}
    if not errors:
        return xr.Dataset()
    stacked = xr.concat(compute(*errors.values()), "fitted_model", join="outer")
    return xr.Dataset({"fit_error": stacked}, {"fitted_model": list(errors)})
