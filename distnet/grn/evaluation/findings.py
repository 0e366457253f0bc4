"""An evaluation in words, and in the few numbers of its summary."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from distnet.grn.evaluation.candidates import Candidates, is_result
from distnet.grn.evaluation.options import EvaluationOptions


def findings(result: xr.Dataset) -> dict[str, Any]:
    """The candidates, the chance level and each model's metrics over all pairs."""
    overall = result.sel(subset="all")
    pairs, gold_edges = int(overall["pairs"]), int(overall["gold_edges"])
    return {
        "regulators": result.sizes["regulator"],
        "targets": result.sizes["target"],
        "pairs": pairs,
        "gold_edges": gold_edges,
        "chance": gold_edges / pairs,
        "metrics": overall["value"].to_pandas().to_dict("index"),
    }


def leaders(result: xr.Dataset) -> tuple[str, str]:
    """The model and the baseline with the highest AUPR."""
    aupr = result["value"].sel(subset="all", metric="aupr").to_pandas()
    is_baseline = result["is_baseline"].values
    return aupr[~is_baseline].idxmax(), aupr[is_baseline].idxmax()


def verdict(result: xr.Dataset, options: EvaluationOptions) -> list[str]:
    """How the best model stands against the best baseline, and on which pairs."""
    found, (model, baseline) = findings(result), leaders(result)
    ours, theirs = found["metrics"][model], found["metrics"][baseline]
    finding = (
        f"{model} has AUPR {ours['aupr']:.3f} and AUROC {ours['auroc']:.3f}; the best baseline "
        f"({baseline}) has {theirs['aupr']:.3f} and {theirs['auroc']:.3f}."
    )
    if options.bootstraps:
        pair = result.sel(subset="all", metric="aupr", model=model, versus=baseline)
        low, high = float(pair["difference_low"]), float(pair["difference_high"])
        standing = "ahead" if low > 0 else "behind" if high < 0 else "not clearly ahead or behind"
        finding += (
            f" In AUPR the model is {standing}: {float(pair['difference']):+.3f} "
            f"({100 * options.confidence:g}% interval {low:+.3f} to {high:+.3f})."
        )
    which = "" if options.all_regulators else " that have gold edges"
    sentences = [
        finding,
        f"Scored on {found['pairs']:,} pairs: {found['regulators']:,} regulators{which} × "
        f"{found['targets']:,} targets, without self pairs. {found['gold_edges']:,} are gold "
        f"edges, so chance is AUPR {found['chance']:.3g} and AUROC 0.5.",
    ]
    return sentences + _beyond_the_prior(result, model) + _known_regulators(result)


def _beyond_the_prior(result: xr.Dataset, model: str) -> list[str]:
    auroc = result["value"].sel(model=model, metric="auroc").to_pandas().drop("all").dropna()
    sides = " and ".join(f"{value:.3f} {subset}" for subset, value in auroc.items())
    return [f"{model} has AUROC {sides}; the prior alone would get 0.5."] if sides else []


def _known_regulators(result: xr.Dataset) -> list[str]:
    if "hypergeometric_p" not in result:
        return []
    tests = result[["busiest", "known_busiest", "expected", "hypergeometric_p"]].to_dataframe()
    return [
        f"{test.known_busiest} of the {test.busiest} busiest regulators of {test.Index} are known, "
        f"where {test.expected:.1f} are expected (p = {test.hypergeometric_p:.2g})."
        for test in tests.itertuples()
    ]


def caveats(
    models: Mapping[str, xr.Dataset], inputs: Mapping[str, xr.Dataset], candidates: Candidates
) -> list[str]:
    """What was not scored, and how each model's gaps and signs were read."""
    sentences = []
    n_gold = inputs["gold"].sizes["pair"]
    if n_left_out := n_gold - candidates.count(inputs["gold"]):
        sentences.append(
            f"{n_left_out:,} of the {n_gold:,} gold edges are self pairs or have an end outside "
            "the candidates, and were not scored."
        )
    for name, model in models.items():
        n_regulators = (~candidates.regulators.isin(model["regulator"].values)).sum()
        n_targets = (~candidates.targets.isin(model["target"].values)).sum()
        if n_regulators or n_targets:
            sentences.append(
                f"{name} has no prediction for {n_regulators:,} of the regulators and "
                f"{n_targets:,} of the targets. Their pairs score zero."
            )
        if not is_result(model) and "weight" not in model:
            sentences.append(f"{name} has no weights, so all its edges tie.")
        elif not is_result(model) and (model["weight"] < 0).any():
            sentences.append(f"{name} has negative weights. Its edges are ranked by their size.")
    return sentences
