"""Figures of a pathway result."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from distnet.errors import InputError
from distnet.pathways import pathway_tables as tables
from distnet.pathways.ranking import LEAST_Z
from distnet.report.style import GREY, SEQUENTIAL, canvas, colour, new_figure, shortened, styled

MAX_GROUPS = 40
HEAT_MAP_ROWS = 30
Name = str | int


@styled
def pathway_scores(
    result: xr.Dataset,
    top: int | None = None,
    *,
    groups: Iterable[Name] | None = None,
    gene_sets: Iterable[str] | None = None,
    repeats: bool = False,
    cmap: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """A heat map of the groups' best sets across the groups, with a dot where the test passes.

    Parameters
    ----------
    result
        From `find_pathways`.
    top, gene_sets
        How many of each group's sets to show, by default as many as fit; or which.
    groups
        The columns, in order.
    repeats
        Keep the sets that only repeat a better one.
    cmap, ax
        A Matplotlib colour map, and axes to draw on.

    Returns
    -------
    matplotlib.figure.Figure
    """
    result = _loaded(result)
    shown = largest_groups(result) if groups is None else _chosen(result, "group", groups)
    table = tables.ranked_pathways(result.sel(group=shown))
    table["score"] = table["score"].where(_is_counted(result, table), 0)
    table["share"] = (table["score"] / table.groupby("group")["score"].transform("max")).fillna(0)
    if gene_sets is None:
        sets = _best_of_each(table if repeats else tables.distinct(table), shown, top)
    else:
        sets = _chosen(result, "gene_set", gene_sets)
    share, q = (
        table.pivot(index="pathway", columns="group", values=name).loc[sets, shown]
        for name in ("share", "q")
    )

    names = [shortened(name, 30) for name in shown]
    longest = max(map(len, names))
    height = 1.4 + 0.17 * len(sets) + 0.04 * longest
    figure, ax = canvas(ax, height, min(8, 5.5 + 0.3 * len(shown)))
    if not sets:
        ax.text(0.5, 0.5, "No set stands out", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return figure
    image = ax.imshow(
        share, vmin=0, vmax=1, aspect="auto", cmap=cmap or SEQUENTIAL, interpolation="none"
    )
    row, column = np.nonzero(q < result.attrs["parameters"]["alpha"])
    ax.scatter(column, row, s=14, color=colour(1), edgecolors="black", lw=0.4)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    angle, side = (40, "left") if longest > 2 else (0, "center")
    ax.set_xticks(range(len(names)), names, size=8, rotation=angle, ha=side, rotation_mode="anchor")
    ax.set_yticks(range(len(sets)), short_names(result, sets), fontsize=7.5)
    ax.spines[:].set_visible(False)
    figure.colorbar(image, ax=ax, label="Relative score", ticks=[0, 1], shrink=0.6, aspect=25)
    return figure


@styled
def top_pathways(
    result: xr.Dataset,
    group: Name | None = None,
    top: int = 10,
    *,
    genes: int = 3,
    repeats: bool = False,
    title: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """A group's best sets as bars, each with the genes that drive it.

    Parameters
    ----------
    result, repeats, ax
        As for `pathway_scores`.
    group, title
        The group, or by default the whole cohort; and a title in place of its name.
    top, genes
        How many sets to show, and how many genes beside each.

    Returns
    -------
    matplotlib.figure.Figure
    """
    result = _loaded(result)
    if group is not None:
        (group,) = _chosen(result, "group", [group])
        table = tables.ranked_pathways(result, group)
    elif "cohort_score" in result:
        table = tables.cohort_pathways(result)
    else:
        raise InputError("This result has no scores for the whole cohort. Name a group.")
    best = leading_rows(result, table if repeats else tables.distinct(table), top)

    figure, ax = canvas(ax, 1.3 + 0.21 * max(len(best), 1))
    kinds = _kinds(best, result.attrs["parameters"]["alpha"])
    places = np.arange(len(best))
    ax.barh(places, best["score"], color=[_LEGEND[kind] for kind in kinds])
    ax.set_yticks(places, short_names(result, list(best["pathway"])), fontsize=7.5)
    ax.set(xlabel="Score", ylim=(max(len(best), 1) - 0.4, -0.6))
    ax.xaxis.set_major_locator(MaxNLocator(3))
    whose = (
        "The whole cohort"
        if group is None
        else f"Group {group}"
        if str(group).isdecimal()
        else group
    )
    ax.set_title(shortened(whose if title is None else title, 48))
    leading = [shortened(", ".join(text.split(", ")[:genes]), 56) for text in best["driving_genes"]]
    right = ax.secondary_yaxis("right")
    right.set_ticks(places, leading, fontsize=7.5)
    right.tick_params(length=0)
    right.spines[:].set_visible(False)
    if keys := [
        Patch(color=_LEGEND[kind], label=kind) for kind in _LEGEND if kind in {*kinds} - {""}
    ]:
        below: dict[str, Any] = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, 0),
            "borderaxespad": 4.5,
        }
        ax.legend(handles=keys, ncols=3, fontsize=7, handlelength=1, **below)
    if best.empty:
        ax.text(0.5, 0.5, "No set stands out", ha="center", transform=ax.transAxes)
    return figure


_LEGEND = {
    "": colour(0),
    "holds without its leading gene": colour(0),
    "rests on its leading gene": colour(4),
    "does not pass the test": GREY,
}


def _kinds(best: pd.DataFrame, alpha: float) -> list[str]:
    plain, holds, rests, fails = _LEGEND
    if "q" not in best or best["z"].isna().all():
        return [plain] * len(best)
    kinds = np.full(len(best), plain, object)
    if "holds_without_leading_gene" in best:
        kinds = np.where(best["holds_without_leading_gene"], holds, rests)
    return list(np.where(best["q"] >= alpha, fails, kinds))


@styled
def pathway_objective(result: xr.Dataset, *, ax: Axes | None = None) -> Figure:
    """The objective after each iteration and, unless `ax` is given, its relative change.

    Parameters
    ----------
    result
        From `find_pathways`.
    ax
        Axes to draw on.

    Returns
    -------
    matplotlib.figure.Figure
    """
    total = _loaded(result)["objective"].sum("term").to_series()
    value, *others = new_figure(2.4).subplots(1, 2) if ax is None else [ax]
    value.plot(total, marker=".")
    value.set(title="Objective")
    value.ticklabel_format(axis="y", useOffset=False)
    for change in others:
        relative = (total.diff().abs() / total.shift()).where(lambda share: share > 0)
        change.plot(np.log10(relative), marker=".")
        change.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        change.yaxis.set_major_formatter("1e{x:g}")
        change.set(title="Its relative change")
    for axes in (value, *others):
        axes.set(xlabel="Iteration")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return canvas(value, 0)[0]


def leading_rows(result: xr.Dataset, table: pd.DataFrame, top: int) -> pd.DataFrame:
    """The first rows of one ranking, without the sets that rank on nothing."""
    alpha = result.attrs["parameters"]["alpha"]
    passes = table["q"] < alpha if "q" in table else False
    # A set can owe a small score to its members' neighbours alone.
    has_score = (table["score"] > 0) & (table["driving_genes"] != "")
    return table[(_is_counted(result, table) & has_score) | passes].head(top)


def largest_groups(result: xr.Dataset) -> list[str]:
    """As many groups as a figure holds, in their own order."""
    sizes = result["patients"].to_series()
    return list(sizes.index[sizes.rank(method="first", ascending=False) <= MAX_GROUPS])


def short_names(result: xr.Dataset, sets: list[str]) -> list[str]:
    """The sets' names without a database's prefix that all share, such as KEGG_."""
    names = result["gene_set"].to_numpy()
    prefix = names[0].partition("_")[0] + "_"
    is_shared = all(name.startswith(prefix) for name in names)
    return [shortened(name.removeprefix(prefix) if is_shared else name, 42) for name in sets]


def _is_counted(result: xr.Dataset, table: pd.DataFrame) -> pd.Series:
    """Where the score decides the rank."""
    if "cohort_score" in result and "z" in table:
        return ~(table["z"] < LEAST_Z)
    return pd.Series(True, table.index)


def _best_of_each(table: pd.DataFrame, groups: list[str], top: int | None) -> list[str]:
    """Each set lies with the group in which it does best, so that a diagonal forms."""
    table = table[table["share"] >= (0.05 if top is None else 1e-9)]
    table = table.assign(place=table.groupby("group").cumcount())
    best = table.sort_values(["place", "z"], ascending=[True, False]).drop_duplicates("pathway")
    best = best.head(HEAT_MAP_ROWS) if top is None else best[best["place"] < top]
    home = best.assign(column=pd.Index(groups).get_indexer(best["group"]))
    return list(home.sort_values(["column", "place"])["pathway"])


def _chosen(result: xr.Dataset, dim: str, wanted: Iterable[Name]) -> list[str]:
    names = [str(name) for name in ([wanted] if isinstance(wanted, str | int) else wanted)]
    for name in names:
        if name not in result.indexes[dim]:
            some = ", ".join(result.indexes[dim][:MAX_GROUPS])
            raise InputError(f"There is no {dim.replace('_', ' ')} {name}. Choose from {some}.")
    return names


def _loaded(result: xr.Dataset) -> xr.Dataset:
    if result.attrs.get("kind") != "pathways":
        raise InputError("This figure needs a result of find_pathways.")
    return tables.in_memory(result)
