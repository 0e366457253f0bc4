"""Figures of an inferred network."""

from collections.abc import Sequence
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
from distnet.grn.grn_options import SIGNIFICANT
from distnet.report.style import GREY, canvas, colour, line_style, new_figure, shortened, styled
from distnet.scheduler import loaded

UP, DOWN = colour(0), colour(5)
# Only a prior can say how a regulator acts. The data say how two genes move together.
EFFECTS: dict[str, dict[str, Any]] = {
    "activates": {"color": UP, "marker": "o"},
    "represses": {"color": DOWN, "marker": "s"},
    "rises with it": {"color": UP},
    "falls as it rises": {"color": DOWN},
    "unknown": {"color": GREY},
}


def one_network(result: xr.Dataset, group: str | None) -> xr.Dataset:
    """The result's network, or that of one of its groups."""
    names = list(result["group"].values) if "group" in result.dims else [None]
    if group not in names:
        choices = (
            f"one of {', '.join(map(str, names))}"
            if names[0]
            else "left out: the result has no groups"
        )
        raise InputError(f"group must be {choices}.")
    return result.sel(group=group) if group else result


def effects(edges: pd.DataFrame) -> pd.Series:
    """What is known of each edge's direction, as a key of `EFFECTS`."""
    stated = edges.get("prior_sign", 0)
    seen = np.sign(edges["correlation"]) * (edges.get("q", 1) <= SIGNIFICANT)
    cases = np.broadcast_arrays(stated > 0, stated < 0, seen > 0, seen < 0)
    return pd.Series(np.select(cases, list(EFFECTS)[:-1], "unknown"), edges.index)


def target_counts(
    network: xr.Dataset, edges_per_target: int | None = None, q: float = SIGNIFICANT
) -> pd.DataFrame:
    """Each regulator's targets, and how many of them are in the prior. Busiest first."""
    if edges_per_target:
        is_target = best_edges(network, edges_per_target)
    elif "q" in network:
        is_target = network["q"] <= q
    else:
        is_target = best_edges(
            network.assign(score=abs(network["correlation"])), hub_edges(network)
        )
    kinds = {"targets": is_target}
    if "in_prior" in network:
        kinds["in the prior"] = is_target & network["in_prior"]
    counts = loaded(xr.Dataset(kinds).sum("target").reset_coords(drop=True)).to_dataframe()
    return counts.sort_values("targets", ascending=False, kind="stable")


def busiest_regulators(
    result: xr.Dataset,
    n: int = 25,
    edges_per_target: int | None = None,
    *,
    q: float = SIGNIFICANT,
    group: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The regulators with the most significant edges, in which the prior has no part.

    Parameters
    ----------
    result
        From `infer_grn`.
    n, q
        How many regulators to show, and the false discovery rate of the edges that count.
    edges_per_target
        Count so many of each target's best edges by score instead.
    group
        Which network, if there is one for each group.
    ax
        Axes to draw on.

    Returns
    -------
    matplotlib.figure.Figure
    """
    return draw_target_counts(target_counts(one_network(result, group), edges_per_target, q), n, ax)


@styled
def draw_target_counts(counts: pd.DataFrame, n: int = 25, ax: Axes | None = None) -> Figure:
    counts = counts.head(max(1, min(n, np.count_nonzero(counts["targets"]))))
    figure, axes = canvas(ax, 1.1 + 0.2 * len(counts))
    rows, in_prior = np.arange(len(counts)), counts.get("in the prior", 0)
    others = axes.barh(rows, counts["targets"] - in_prior, left=in_prior, color=colour(0))
    axes.bar_label(others, [f"{count:,}" for count in counts["targets"]], padding=3)
    if "in the prior" in counts:
        known = axes.barh(rows, in_prior, color=GREY)
        axes.legend([known, others], ["also in the prior", "not in the prior"], loc="lower right")
    axes.set_yticks(rows, [shortened(name) for name in counts.index])
    axes.set(ylim=(len(counts) - 0.4, -0.6), xlabel="Targets")
    axes.set_xlim(0, 1.08 * max(counts["targets"].max(), 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


@styled
def neighbourhood(
    result: xr.Dataset,
    regulator: str | None = None,
    n: int = 20,
    *,
    group: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """A regulator, its best targets, and each one's best other regulator.

    Parameters
    ----------
    result, group, ax
        As for `busiest_regulators`.
    regulator, n
        Which one, by default the busiest, and how many of its targets.

    Returns
    -------
    matplotlib.figure.Figure
    """
    result = one_network(result, group)
    if regulator is None:
        regulator = target_counts(result).index[0]
    if regulator not in result.indexes["regulator"]:
        raise InputError(f"{regulator!r} is not among the regulators of this result.")
    edges = _edges_around(result, regulator, n)
    if edges.empty:
        raise InputError(f"{regulator} has no edge that scores above zero.")
    edges["effect"] = effects(edges)
    own, others = edges[edges["regulator"] == regulator], edges[edges["regulator"] != regulator]

    # Targets that share another regulator stand together, so that no edges cross.
    partner = others.set_index("target")["regulator"].reindex(own["target"])
    targets = partner.groupby(partner, sort=False, dropna=False).ngroup().sort_values(kind="stable")
    target_row = pd.Series(np.arange(len(targets)), targets.index)
    rows = target_row.groupby(partner).mean().to_dict() | {regulator: (len(targets) - 1) / 2}

    figure, axes = canvas(ax, 1.8 + 0.22 * len(targets))
    for edge in edges.itertuples():
        x = 0.0 if edge.regulator == regulator else 2.0
        axes.plot(
            (x, 1 + 0.25 * (x - 1)),
            (rows[edge.regulator], target_row[edge.target]),
            linestyle="solid" if getattr(edge, "in_prior", True) else "dashed",
            linewidth=0.5 + 1.8 * edge.score / edges["score"].max(),
            markevery=[1],
            **EFFECTS[edge.effect],
        )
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
    styles = {name: style for name, style in EFFECTS.items() if name in set(edges["effect"])}
    if "in_prior" in result:
        styles["not in the prior"] = {"color": "black", "linestyle": "dashed"}
    handles = [Line2D([], [], **style) for style in styles.values()]
    axes.legend(handles, list(styles), loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3)
    return figure


def _edges_around(result: xr.Dataset, regulator: str, n: int) -> pd.DataFrame:
    names = "score", "coefficient", "correlation", "in_prior", "q", "prior_sign"
    result = result[[name for name in names if name in result]]
    own = result[["score", "coefficient"]].sel(regulator=[regulator])
    targets = _best_first(own)["target"].head(n)
    pairs = _best_first(result.sel(target=sorted(targets)))
    is_own = pairs["regulator"] == regulator
    return pd.concat([pairs[is_own], pairs[~is_own].drop_duplicates("target")])


def _best_first(pairs: xr.Dataset) -> pd.DataFrame:
    """The pairs that score above zero. The coefficient's size breaks ties, as in edges.tsv."""
    table = loaded(pairs).to_dataframe().reset_index().query("score > 0")
    return table.sort_values(["score", "coefficient"], ascending=False, key=abs)


@styled
def fit_error(result: xr.Dataset, k: int = 10, *, ax: Sequence[Axes] | None = None) -> Figure:
    """Error against K, and against iteration.

    Parameters
    ----------
    result
        From `infer_grn`, or from `evaluate_grn` to set its fitted models side by side.
    k
        The iterations are those of the nearest K.
    ax
        A pair of axes to draw on.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if "fit_error" in result:
        names = result["fitted_model"].values
        errors = {name: result["fit_error"].sel(fitted_model=name) for name in names}
    elif "group" in result.dims:
        errors = {name: result["error"].sel(group=name) for name in result["group"].values}
    elif "error" in result:
        errors = {"": result["error"]}
    else:
        raise InputError("This result has no fit errors: none of its models is from infer_grn.")
    by_k, by_iteration = (
        new_figure(3.0 + 0.2 * (len(errors) // 3)).subplots(1, 2) if ax is None else ax
    )
    figure, _ = canvas(by_k, 0)
    # Colours follow the models' order in the other figures.
    order = list(result["model"].values) if "model" in result.dims else list(errors)
    lines: list[Line2D] = []
    shown = set()
    for name, error in errors.items():
        table = loaded(error).to_series().dropna().unstack("iteration")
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
    if "" not in errors and ax is None:
        figure.legend(lines, map(shortened, errors), loc="outside lower center", ncols=3)  # type: ignore[call-overload]
    elif "" not in errors:
        by_k.legend(lines, map(shortened, errors))
    return figure
