"""Figures of an evaluation. Models are coloured, and baselines are grey."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from distnet.errors import InputError
from distnet.grn.evaluation import baselines
from distnet.report.style import GREY, line_style, new_figure, shortened, styled

_BASELINE_STYLES: dict[str, dict[str, Any]] = {
    baselines.PRIOR_THEN_CORRELATION: {"color": "#333333", "linestyle": "dashed"},
    baselines.PRIOR_AND_DEGREE: {"color": "#333333", "linestyle": "solid"},
    baselines.PRIOR_AND_DEGREES: {"color": "#333333", "linestyle": "dashdot"},
    baselines.VARIANCE: {"color": GREY, "linestyle": "dashed"},
    baselines.PRIOR: {"color": GREY, "linestyle": "dashdot"},
    baselines.CORRELATION: {"color": GREY, "linestyle": "solid"},
    baselines.CHANCE: {"color": GREY, "linestyle": "dotted"},
}


def metric_labels(result: xr.Dataset) -> dict[str, str]:
    """Each metric's name for a reader."""
    rate = result.attrs["parameters"]["false_positive_rate"]
    labels = {
        "auroc": "AUROC",
        "aupr": "AUPR",
        "early_precision": "Early precision",
        "tpr_at_fpr": f"TPR at {100 * rate:g}% FPR",
        "early_precision_ratio": "Early precision ratio",
    }
    return {metric: labels[metric] for metric in result["metric"].values}


def _styles(result: xr.Dataset) -> dict[str, dict[str, Any]]:
    names = list(result["model"].values)
    styles = {name: line_style(index) | {"zorder": 3} for index, name in enumerate(names)}
    for name in names:
        if (control := baselines.SHUFFLED.format(name)) in styles:
            styles[control] = styles[name] | {"linestyle": "dotted", "linewidth": 1.1}
    for name in styles.keys() & _BASELINE_STYLES.keys():
        styles[name] = _BASELINE_STYLES[name] | {"linewidth": 1.1}
    return styles


@styled
def roc_and_precision_recall(result: xr.Dataset) -> Figure:
    """The ROC and precision-recall curves of each model and baseline.

    Parameters
    ----------
    result
        From `evaluate_grn`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    styles, rate = _styles(result), result["rate"].values
    figure = new_figure(3.9 + 0.2 * (len(styles) // 3))
    roc, precision = figure.subplots(1, 2)
    lines = []
    for style, tpr, precise in zip(
        styles.values(), result["roc"].values, result["precision"].values, strict=True
    ):
        lines += roc.plot(np.append(0, rate), np.append(0, tpr), **style)
        precision.plot(rate, precise, drawstyle="steps-pre", **style)
    roc.set(title="ROC", xlabel="False-positive rate", ylabel="True-positive rate")
    roc.set(xlim=(-0.01, 1), ylim=(0, 1.01))
    precision.set(title="Precision and recall", xlabel="Recall", ylabel="Precision")
    # The precision of the very first pairs is noise, which must not set the scale.
    highest = result["precision"].values[:, rate >= 0.01].max()
    precision.set(xlim=(-0.01, 1), ylim=(0, min(1.2 * highest, 1.01)))
    figure.legend(lines, map(shortened, styles), loc="outside lower center", ncols=3)
    return figure


@styled
def bootstrap_distributions(result: xr.Dataset, subset: str = "all") -> Figure:
    """Each metric over the bootstraps, with its value and interval.

    Parameters
    ----------
    result
        From `evaluate_grn`.
    subset
        The subset of pairs that was scored.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if "resampled" not in result:
        raise InputError("This evaluation has no bootstraps. Run it again with some.")
    chosen, styles, labels = (
        result.sel(subset=subset).compute(),
        _styles(result),
        metric_labels(result),
    )
    labels.pop("early_precision_ratio", None)  # it only rescales the early precision
    figure = new_figure(0.9 + 0.36 * len(styles))
    panels, rows = figure.subplots(1, len(labels), sharey=True), np.arange(len(styles))
    for axes, (metric, label) in zip(panels, labels.items(), strict=True):
        found = chosen.sel(metric=metric)
        for row, (values, style) in enumerate(
            zip(found["resampled"].values, styles.values(), strict=True)
        ):
            heights, edges = np.histogram(values[~np.isnan(values)].round(9), bins=20)
            if np.count_nonzero(heights) > 1:
                tops = row - 0.7 * heights / heights.max()
                axes.stairs(tops, edges, baseline=row, fill=True, color=style["color"], alpha=0.6)
        axes.hlines(rows, found["low"].values, found["high"].values, color="black", linewidth=1)
        axes.plot(found["value"].values, rows, "o", color="black", markersize=3)
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.set(title=label)
    panels[0].set_yticks(rows, [shortened(name, 30) for name in styles])
    panels[0].set_ylim(len(styles) - 0.6, -0.9)
    return figure
