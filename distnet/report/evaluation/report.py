"""The report of an evaluation."""

from functools import partial

import pandas as pd
import xarray as xr

from distnet.grn.evaluation.baselines import CHANCE, PRIOR, PRIOR_THEN_CORRELATION
from distnet.grn.evaluation.findings import EvaluationFindings, leaders
from distnet.grn.evaluation.metric_tables import (
    differences_table,
    known_regulators_table,
    metrics_table,
)
from distnet.report.content import Block, Picture, Report, Section, Table
from distnet.report.evaluation.figures import (
    bootstrap_distributions,
    metric_labels,
    roc_and_precision_recall,
)
from distnet.report.networks.figures import fit_error
from distnet.report.networks.report import FIT_ERROR_CAPTION, QIN_2014
from distnet.report.sentences.evaluation import decimals

_UNBROKEN_DASH = "–\N{WORD JOINER}"


def build(result: xr.Dataset) -> Report:
    """The report of a result of `evaluate_grn`."""
    result = result.compute()
    errors = (
        [Picture(partial(fit_error, result), FIT_ERROR_CAPTION)] if "fit_error" in result else []
    )
    sections = [
        Section("How well are the gold edges recovered?", _accuracy(result)),
        Section("Are the differences more than chance?", _differences(result)),
        Section("Which regulators are predicted well?", _by_regulator(result)),
        Section("What is added to the prior?", _beyond_the_prior(result)),
        Section("Are the busiest regulators the known ones?", _known_regulators(result)),
        Section("How closely do the models fit the expression?", errors),
    ]
    return Report("Evaluation of regulatory networks", sections, _methods(result), [QIN_2014])


def _accuracy(result: xr.Dataset) -> list[Block]:
    rate = result.attrs["parameters"]["false_positive_rate"]
    return [
        Table(
            _metrics(result, "all"),
            "Higher is better. AUROC: the chance that a gold edge outranks a false pair. AUPR: the "
            "average precision. Early precision: the share of gold edges among as many top pairs "
            "as there are gold edges; its ratio is that over chance. TPR: the share found before "
            f"{100 * rate:g}% of the false pairs.{_interval_remark(result)}",
        ),
        Picture(
            partial(roc_and_precision_recall, result),
            "A model is useful where it lies above the baselines, which are the thin lines. Gold "
            "edges are rare, so the right-hand panel says more about what to expect from testing "
            "the top predictions.",
        ),
    ]


def _metrics(result: xr.Dataset, subset: str) -> pd.DataFrame:
    table = metrics_table(result, subset)

    def cell(row: pd.Series, metric: str) -> str:
        ends = [row[f"{metric}_{end}"] for end in ("low", "high") if "low" in result]
        is_spread = bool(ends) and ends[1] - ends[0] > 1e-9
        digits = {"aupr": decimals(result), "early_precision_ratio": 1}.get(metric, 3)
        value, *limits = (f"{number:.{digits}f}" for number in (row[metric], *ends))
        return f"{value} ({_UNBROKEN_DASH.join(limits)})" if is_spread else value

    labels = metric_labels(result)
    cells = {label: table.apply(cell, axis=1, args=(metric,)) for metric, label in labels.items()}
    return pd.DataFrame({"Model": table["model"], **cells})


def _interval_remark(result: xr.Dataset) -> str:
    confidence = result.attrs["parameters"]["confidence"]
    return f" In brackets: {100 * confidence:g}% intervals." if "low" in result else ""


def _differences(result: xr.Dataset) -> list[Block]:
    if "difference" not in result:
        return []
    table = differences_table(result).query("subset == 'all' and metric in ('aupr', 'auroc')")
    shown = pd.DataFrame(
        {
            "Model": table["model"],
            "Minus": table["versus"],
            "Metric": table["metric"].map(metric_labels(result)),
            "Difference": table["difference"],
            "From": table["low"],
            "To": table["high"],
            "Clear of zero": (table["low"] > 0) | (table["high"] < 0),
        }
    )
    formats = dict.fromkeys(["Difference", "From", "To"], f"+.{decimals(result)}f")
    is_main = table["versus"] == leaders(result)[1]
    return [
        Picture(
            partial(bootstrap_distributions, result),
            f"Each metric in {result.sizes['bootstrap']:,} resamples of {_resampled(result)}. "
            "The dot is its value on all pairs, and the bar its interval. Two bars can overlap "
            "while the difference is clear, because all models are scored on the same resamples.",
        ),
        Table(shown[is_main], "Each model against the best baseline.", formats),
        Table(shown, "Every comparison in AUROC and AUPR", formats, is_folded=True),
    ]


def _resampled(result: xr.Dataset) -> str:
    has_regulators = EvaluationFindings.of(result).resampled_regulators
    return "the regulators and targets" if has_regulators else "the targets"


def _by_regulator(result: xr.Dataset) -> list[Block]:
    if "regulator_value" not in result:
        return []
    values, labels = result["regulator_value"], metric_labels(result)
    means = pd.DataFrame(values.mean("regulator").to_pandas()).rename(columns=labels)
    model, baseline = leaders(result)
    each = pd.DataFrame(
        {
            "Regulator": result["regulator"],
            "Gold edges": result["regulator_gold_edges"],
            "Chance": values.sel(model=CHANCE, metric="aupr"),
            "Model": values.sel(model=model, metric="aupr"),
            "Baseline": values.sel(model=baseline, metric="aupr"),
        }
    ).dropna()
    return [
        Table(
            means.reset_index(names="Model"),
            f"Each metric within a regulator's own pairs, averaged over {len(each):,} regulators. "
            "Knowing which regulators have many targets is worth nothing here.",
            dict.fromkeys(labels.values(), ".3f"),
        ),
        Table(
            each.sort_values("Gold edges", ascending=False, kind="stable"),
            f"Each regulator's AUPR by {model} and by the best baseline ({baseline})",
            dict.fromkeys(["Chance", "Model", "Baseline"], ".3f"),
            is_folded=True,
        ),
    ]


def _beyond_the_prior(result: xr.Dataset) -> list[Block]:
    blocks: list[Block] = []
    for subset in result["subset"].values[1:]:
        pairs, gold_edges = (int(result[n].sel(subset=subset)) for n in ("pairs", "gold_edges"))
        counts = f"{subset.capitalize()}, {gold_edges:,} of {pairs:,} pairs are gold edges."
        if 0 < gold_edges < pairs:
            # On one side of the prior these two are chance and correlation again.
            table = _metrics(result, subset)
            blocks += [counts, Table(table[~table["Model"].isin([PRIOR, PRIOR_THEN_CORRELATION])])]
        else:
            blocks.append(f"{counts} There is nothing to tell apart there.")
    introduction = (
        "A model can score well by repeating its prior. Among the pairs inside the prior, and "
        "among those outside it, the prior alone is no better than chance, so these tables show "
        "what a model adds."
    )
    return [introduction, *blocks] if blocks else []


def _known_regulators(result: xr.Dataset) -> list[Block]:
    if "hypergeometric_p" not in result:
        return []
    table = known_regulators_table(result)
    table.columns = ["Model", "Regulators", "Known", "Busiest", "Both", "Expected", "p", "Names"]
    caption = (
        "The overlap of each model's busiest regulators with the known ones, by the "
        "hypergeometric test. Regulators that have a prior tend to be both."
    )
    return [Table(table, caption, {"Expected": ".1f", "p": ".2g"})]


def _methods(result: xr.Dataset) -> str:
    found, parameters = EvaluationFindings.of(result), result.attrs["parameters"]
    listed = " that the gold standard lists as true or false" if found.listed_pairs else ""
    text = (
        f"Networks were scored with distnet on {found.pairs:,} pairs of {found.regulators:,} "
        f"regulators and {found.targets:,} targets{listed}, self pairs excluded, of which "
        f"{found.gold_edges:,} were gold edges. Pairs without a prediction scored zero, and tied "
        "pairs were never ordered. AUPR is the average precision, without interpolation."
    )
    if found.listed_pairs:
        text += " As in DREAM5, the pairs that tied for the last place entered it evenly mixed."
    if parameters["bootstraps"]:
        text += (
            f" Intervals are the central {100 * parameters['confidence']:g}% of "
            f"{parameters['bootstraps']:,} bootstrap resamples of {_resampled(result)}, the same "
            "for every model."
        )
    return text
