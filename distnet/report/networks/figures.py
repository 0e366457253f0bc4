"""Figures of an inferred network."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from distnet.errors import InputError
from distnet.grn.evaluation.hubs import best_edges, hub_edges
from distnet.report.style import GREY, colour, line_style, new_figure, shortened, styled

ACTIVATES, REPRESSES = colour(0), colour(5)


def target_counts(result: xr.Dataset, edges_per_target: int | None = None) -> pd.DataFrame:
    """Each regulator's targets, and how many of them are in the prior. Busiest first."""
    is_best = best_edges(result, edges_per_target or hub_edges(result))
    kinds = {"targets": is_best}
    if "in_prior" in result:
        kinds["in the prior"] = is_best & result["in_prior"]
    counts = xr.Dataset(kinds).sum("target").compute().to_dataframe()
    return counts.sort_values("targets", ascending=False, kind="stable")


def busiest_regulators(
    result: xr.Dataset, n: int = 25, edges_per_target: int | None = None
) -> Figure:
    """The `n` regulators that are most often among a target's best, from `infer_grn`."""
    return draw_target_counts(target_counts(result, edges_per_target), n)


@styled()
def draw_target_counts(counts: pd.DataFrame, n: int = 25) -> Figure:
    counts = counts.head(n)
    figure = new_figure(1.1 + 0.2 * len(counts))
    axes, rows = figure.subplots(), np.arange(len(counts))
    in_prior = counts.get("in the prior", 0)
    others = axes.barh(rows, counts["targets"] - in_prior, left=in_prior, color=colour(0))
    axes.bar_label(others, [f"{count:,}" for count in counts["targets"]], padding=3)
    if "in the prior" in counts:
        known = axes.barh(rows, in_prior, color=GREY)
        axes.legend([known, others], ["in the prior", "not in the prior"], loc="lower right")
    axes.set_yticks(rows, [shortened(name) for name in counts.index])
    axes.set(ylim=(len(counts) - 0.4, -0.6), xlabel="Targets")
    axes.set_xlim(0, 1.08 * max(counts["targets"].max(), 1))
    return figure


@styled()
def neighbourhood(result: xr.Dataset, regulator: str | None = None, n: int = 20) -> Figure:
    """A regulator (by default the busiest), its `n` best targets and each one's best other."""
    if regulator is None:
        regulator = target_counts(result).index[0]
    if regulator not in result.indexes["regulator"]:
        raise InputError(f"{regulator!r} is not among the regulators of this result.")
    edges = _edges_around(result, regulator, n)
    if edges.empty:
        raise InputError(f"{regulator} has no edge that scores above zero.")
    own, others = edges[edges["regulator"] == regulator], edges[edges["regulator"] != regulator]

    # Targets that share another regulator stand together, so that no edges cross.
    partner = others.set_index("target")["regulator"].reindex(own["target"])
    targets = partner.groupby(partner, sort=False, dropna=False).ngroup().sort_values(kind="stable")
    target_row = pd.Series(np.arange(len(targets)), targets.index)
    rows = target_row.groupby(partner).mean().to_dict() | {regulator: (len(targets) - 1) / 2}

    figure = new_figure(1.6 + 0.22 * len(targets))
    axes = figure.subplots()
    for edge in edges.itertuples():
        x = 0.0 if edge.regulator == regulator else 2.0
        ends = (x, rows[edge.regulator]), (1 + 0.25 * (x - 1), target_row[edge.target])
        _draw_edge(axes, ends, edge, edges["score"].max())
    for name, row in target_row.items():
        axes.text(1, row, shortened(name, 16), ha="center", va="center")
    for name, row in rows.items():
        x, side, weight = (-0.03, "right", "bold") if name == regulator else (2.03, "left", None)
        axes.text(x, row, shortened(name, 16), ha=side, va="center", weight=weight)
    headings = ["Regulator", "Its best targets", "Their best other regulator"]
    for x, heading in zip((-0.1, 1, 2.1), headings, strict=True):
        axes.text(x, -1.3, heading, ha="center", va="center", color=GREY)
    axes.set(xlim=(-0.5, 2.6), ylim=(len(targets) - 0.5, -2))
    axes.set_axis_off()
    _edge_legend(figure, "in_prior" in result)
    return figure


def _edges_around(result: xr.Dataset, regulator: str, n: int) -> pd.DataFrame:
    names = [name for name in ("score", "coefficient", "correlation", "in_prior") if name in result]
    targets = _best_first(result[names].sel(regulator=[regulator]))["target"].head(n)
    pairs = _best_first(result[names].sel(target=sorted(targets)))
    is_own = pairs["regulator"] == regulator
    return pd.concat([pairs[is_own], pairs[~is_own].drop_duplicates("target")])


def _best_first(pairs: xr.Dataset) -> pd.DataFrame:
    """The pairs that score above zero. The coefficient's size breaks ties, as in edges.tsv."""
    table = pairs.compute().to_dataframe().reset_index().query("score > 0")
    return table.sort_values(["score", "coefficient"], ascending=False, key=abs)


def _draw_edge(axes: Axes, ends: Any, edge: Any, best_score: float) -> None:
    sign = edge.coefficient or edge.correlation
    axes.plot(
        *zip(*ends, strict=True),
        color=ACTIVATES if sign > 0 else REPRESSES if sign < 0 else GREY,
        linestyle="solid" if getattr(edge, "in_prior", True) else "dashed",
        linewidth=0.5 + 1.8 * edge.score / best_score,
    )


def _edge_legend(figure: Figure, has_prior: bool) -> None:
    styles: dict[str, dict[str, Any]] = {
        "activates": {"color": ACTIVATES},
        "represses": {"color": REPRESSES},
    }
    if has_prior:
        styles["in the prior"] = {"color": "black"}
        styles["not in the prior"] = {"color": "black", "linestyle": "dashed"}
    handles = [Line2D([], [], **style) for style in styles.values()]
    figure.legend(handles, list(styles), loc="outside lower center", ncols=len(styles))


@styled()
def fit_error(result: xr.Dataset, k: int = 10) -> Figure:
    """Error against K, and against iteration at the K nearest `k`.

    `result` is from `infer_grn`, or from `evaluate_grn` to set its fitted models side by side.
    """
    if "fit_error" in result:
        names = result["fitted_model"].values
        errors = {name: result["fit_error"].sel(fitted_model=name) for name in names}
    elif "error" in result:
        errors = {"": result["error"]}
    else:
        raise InputError("This result has no fit errors: none of its models is from infer_grn.")
    figure = new_figure(3.0 + 0.2 * (len(errors) // 3))
    by_k, by_iteration = figure.subplots(1, 2)
    # Colours follow the models' order in the other figures.
    order = list(result["model"].values) if "model" in result.dims else [""]
    lines, shown = [], set()
    for name, error in errors.items():
        table = error.to_series().dropna().unstack("iteration")
        nearest = table.index[abs(table.index - k).argmin()]
        shown.add(nearest)
        style = line_style(order.index(name))
        lines += by_k.plot(table.iloc[:, -1], marker=".", markersize=4, **style)
        by_iteration.plot(table.loc[nearest], **style)
    by_k.set(title="After the last iteration", xlabel="K, regulators for each target")
    by_k.set_ylabel("Share of expression unexplained")
    by_iteration.set(title=f"At K = {' or '.join(map(str, sorted(shown)))}", xlabel="Iteration")
    for axes in (by_k, by_iteration):
        axes.set_ylim(0, 1.03 * axes.get_ylim()[1])
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    if "fit_error" in result:
        figure.legend(lines, map(shortened, errors), loc="outside lower center", ncols=3)
    return figure
