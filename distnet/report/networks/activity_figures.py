"""Figures of the regulators' activities between groups."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from distnet.errors import InputError
from distnet.report.networks.figures import DOWN, UP, one_network
from distnet.report.style import GREY, canvas, colour, shortened, styled


@styled
def activity_by_group(
    result: xr.Dataset,
    n: int = 20,
    *,
    regulators: Sequence[str] | None = None,
    group: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """How much more active regulators are in each group than in the rest.

    Parameters
    ----------
    result
        From `find_activities` or `infer_grn` with `compare`, or from `compare_activities`.
    n, regulators
        Which to show. By default the groups take turns to choose the `n` that rise most in them.
    group
        Which group of `split_by`, if the comparison was made within each.
    ax
        Axes to draw on.

    Returns
    -------
    matplotlib.figure.Figure
        With two groups, it also marks the difference in each regulator's own mRNA.
    """
    result, rises, _ = _leading(result, n, regulators, group)
    figure, axes = canvas(ax, 1.3 + 0.2 * len(rises))
    rows, groups = np.arange(len(rises)), [shortened(name, 24) for name in rises.columns]
    if len(groups) == 2:
        values = rises.iloc[:, 1]
        axes.barh(rows, values, color=np.where(values > 0, UP, DOWN))
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_xlabel(f"Activity in {groups[1]} less that in {groups[0]}")
        if "expression_difference" in result:
            own = result["expression_difference"].sel(compared_group=rises.columns[1])
            axes.plot(own.to_series()[rises.index], rows, "kD", markersize=3, label="its own mRNA")
            axes.legend(loc="lower right")
    else:
        limit = float(np.nanmax(np.abs(rises.to_numpy()))) or 1
        image = axes.imshow(
            rises, cmap="RdBu", vmin=-limit, vmax=limit, aspect="auto", interpolation="none"
        )
        axes.set_xticks(range(len(groups)), groups, rotation=45, ha="right")
        figure.colorbar(image, ax=axes, label="Activity above the other groups'")
    axes.set_yticks(rows, [shortened(name) for name in rises.index])
    axes.set_ylim(len(rises) - 0.5, -0.5)
    return figure


@styled
def activity_by_replicate(
    result: xr.Dataset,
    n: int = 12,
    *,
    regulators: Sequence[str] | None = None,
    group: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Leading regulators' activity in each replicate, beside the targets that add most to it.

    Parameters
    ----------
    result, n, regulators, group, ax
        As for `activity_by_group`.

    Returns
    -------
    matplotlib.figure.Figure
        With two groups, a line joins each replicate that is in both.
    """
    if "replicate_activity" not in result:
        raise InputError("This result has no replicates. Give compare and replicate.")
    result, rises, highest = _leading(result, n, regulators, group)
    if "unit_group" in result:
        result = result.isel(unit=result["unit_group"].values == group)
    means = result["replicate_activity"].to_pandas()[rises.index].to_numpy()
    labels, donors = result["unit_compared_group"].values, result["unit_replicate"].values
    is_pair = rises.shape[1] == 2
    is_marked = labels[:, None] == np.array([rises.columns[1]] * len(rises) if is_pair else highest)
    heights = np.arange(len(rises)) + np.where(is_marked, -0.2, 0.2)
    figure, axes = canvas(ax, 1.3 + 0.36 * len(rises))
    names = rises.columns[::-1] if is_pair else ["the group named", "the other groups"]
    for chosen, shade, name in zip((is_marked, ~is_marked), (colour(0), GREY), names, strict=True):
        axes.plot(means[chosen], heights[chosen], "o", ms=4, c=shade, label=shortened(name, 24))
    if is_pair:
        points = np.stack([means.T, heights.T], axis=-1)
        pairs = [own for own in pd.Series(donors).groupby(donors).indices.values() if len(own) == 2]
        lines = [line for own in pairs for line in points[:, own]]
        axes.add_collection(LineCollection(lines, colors=GREY, linewidths=0.5, zorder=1))
    rows = [name if is_pair else f"{name} in {own}" for name, own in highest.items()]
    axes.set_yticks(range(len(rises)), [shortened(name, 30) for name in rows])
    axes.set(ylim=(len(rises) - 0.4, -0.6), xlabel="Mean activity of each replicate")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    if "leading_targets" in result:
        targets = result["leading_targets"].to_pandas()
        beside = axes.secondary_yaxis("right")
        texts = [shortened(targets.loc[own, name], 48) for name, own in highest.items()]
        beside.set_yticks(range(len(rises)), texts, fontsize=8)
        beside.tick_params(length=0)
        beside.spines["right"].set_visible(False)
    return figure


def _leading(
    result: xr.Dataset, n: int, regulators: Sequence[str] | None, group: str | None
) -> tuple[xr.Dataset, pd.DataFrame, pd.Series]:
    """One split, its chosen differences (regulator, group), and where each one ranks best."""
    if "activity_difference" not in result:
        raise InputError("This result compares no groups. Give compare.")
    if group is not None or "group" in result["activity_difference"].dims:
        result = one_network(result, group)
    rises = pd.DataFrame(result["activity_difference"].transpose("regulator", ...).to_pandas())
    rises = rises.dropna(how="all").dropna(axis=1, how="all")
    if rises.empty:
        raise InputError("No regulator of this comparison has an activity.")
    ranks = rises.rank(ascending=False, method="first")
    highest = ranks.idxmin(axis=1)
    if regulators is None:
        chosen = ranks.min(axis=1).nsmallest(n).index
        order = rises.iloc[:, 0] if rises.shape[1] == 2 else highest
        regulators = list(order[chosen].sort_values(kind="stable").index)
    for name in set(regulators).difference(rises.index):
        raise InputError(f"{name!r} is not among the regulators that have an activity.")
    return result, rises.loc[list(regulators)], highest[list(regulators)]
