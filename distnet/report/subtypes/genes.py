"""Figures of the genes that define the subtypes."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.report.sentences.describe import LEVEL
from distnet.report.style import GREY, canvas, colour, shortened, styled
from distnet.report.subtypes.key import BySubtype, Key, of_subtypes, panels
from distnet.subtypes.describe.describe_tables import table_of
from distnet.subtypes.describe.overview import differences_of

_Z_LIMIT = 6


@of_subtypes
def markers(
    result: xr.Dataset,
    top: int | None = None,
    *,
    subtype: Any = None,
    names: BySubtype = None,
    colours: BySubtype = None,
    ax: Axes | None = None,
) -> Figure:
    """The genes altered more, and less, in each subtype (bars) than elsewhere (diamonds).

    Parameters
    ----------
    result
        Subtypes, with their mutations.
    top
        The most genes to show in each direction.
    subtype
        The one to show, which `ax` needs.
    names, colours, ax
        As for `survival`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if "marker" not in result.dims:
        raise InputError("This result holds no markers. They need mutations, and two subtypes.")
    key = Key(result, names, colours)
    top = top or (5 if len(key.subtypes) <= 9 else 3)
    genes = differences_of(result).groupby(["subtype", "direction"]).head(top)
    n_rows = max([3, *genes["subtype"].value_counts()])
    end = max(0.1, genes[["frequency", "frequency_elsewhere"]].to_numpy().max(initial=0))
    for shown, axes in panels(key, key.subtypes, subtype, ax, 0.95 + 0.16 * n_rows):
        own = genes[genes["subtype"] == shown]
        is_less = (own["direction"] == "less").to_numpy()
        rows = np.arange(len(own)) + 0.5 * is_less * (not is_less.all())
        shades = [(key.colour(shown), 0.35 if less else 1.0) for less in is_less]
        axes.barh(rows, own["frequency"], 0.72, color=shades)
        arrows = np.where(is_less, " ↓", " ↑")
        labels = [shortened(gene, 14) + way for gene, way in zip(own["gene"], arrows, strict=True)]
        _compare(axes, rows, own["frequency_elsewhere"], labels)
        axes.set(xlim=(0, min(1, 1.05 * end)), ylim=(n_rows + 0.2, -0.7))
        axes.set_xlabel("Here (bar), elsewhere (◇)", fontsize=8)
        if own.empty:
            axes.annotate("No gene stands out", (0.5, 0.5), xycoords="axes fraction", ha="center")
    return canvas(axes, 0)[0]


@of_subtypes
def driver_match(
    result: xr.Dataset,
    top: int = 6,
    *,
    subtype: Any = None,
    colours: BySubtype = None,
    ax: Axes | None = None,
) -> Figure:
    """Each subtype's leading drivers in the new patients (bars) and in the model (diamonds).

    Parameters
    ----------
    result
        From `assign_subtypes`.
    top, subtype, colours, ax
        As for `markers`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if "model_frequency" not in result:
        raise InputError("This result compares no drivers with a model's. assign_subtypes does.")
    key = Key(result, colours=colours)
    for shown, axes in panels(key, key.subtypes, subtype, ax, 0.95 + 0.16 * top):
        own = result[["model_frequency", "new_frequency"]].isel(group=shown - 1).to_dataframe()
        own = own.nlargest(top, "model_frequency")
        axes.barh(range(len(own)), own["new_frequency"], 0.72, color=key.colour(shown))
        _compare(
            axes, np.arange(len(own)), own["model_frequency"], [shortened(g, 14) for g in own.index]
        )
        axes.set(xlim=(0, 1), ylim=(top - 0.3, -0.7))
        axes.set_xlabel("New patients (bar), model (◇)", fontsize=8)
    return canvas(axes, 0)[0]


def _compare(axes: Axes, rows: Array, shares: pd.Series, labels: list[str]) -> None:
    """Label bars of frequencies, and mark those that they are compared with."""
    axes.plot(shares, rows, "kD", mfc="white", ms=4, clip_on=False, in_layout=False, zorder=3)
    axes.set_yticks(rows, labels, fontsize=8)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=3)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


@styled
def cooccurrence(result: xr.Dataset, top: int = 15, *, ax: Axes | None = None) -> Figure:
    """Which drivers are altered together, or exclude each other, at equal burden.

    A dot marks q < 0.05.

    Parameters
    ----------
    result
        Subtypes, with their mutations.
    top, ax
        How many of the commonest drivers to show, and axes to draw on.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if not result.sizes.get("cooccurrence"):
        raise InputError("This result holds no pairs of drivers. They need at least two drivers.")
    pairs = table_of(result, "cooccurrence")
    # Each pair names its commoner gene first.
    genes = pd.Index([*pairs["gene"].value_counts().index, *pairs["other"]]).unique()[: max(2, top)]
    pairs = pairs[pairs["other"].isin(genes)]
    row, column = genes.get_indexer(pairs["other"]) - 1, genes.get_indexer(pairs["gene"])
    z = np.full((len(genes) - 1,) * 2, np.nan)
    z[row, column] = pairs["z"]
    size = 1.3 + 0.2 * max(8, len(genes))
    figure, axes = canvas(ax, size, size + 1.3)
    image = axes.imshow(z, cmap="PuOr_r", vmin=-_Z_LIMIT, vmax=_Z_LIMIT, interpolation="none")
    is_clear = (pairs["q"] < LEVEL).to_numpy()
    axes.plot(column[is_clear], row[is_clear], "o", color="white", mec="black", ms=4, mew=0.6)
    labels = [shortened(gene, 14) for gene in genes]
    axes.set_xticks(range(len(z)), labels[:-1], rotation=90, fontsize=8)
    axes.set_yticks(range(len(z)), labels[1:], fontsize=8)
    axes.tick_params(length=0)
    axes.set_frame_on(False)
    bar = figure.colorbar(image, cax=axes.inset_axes((0.97, 0.55, 0.035, 0.42)))
    bar.set_ticks([-_Z_LIMIT, 0, _Z_LIMIT], labels=["Exclusive", "Unrelated", "Together"], size=8)
    bar.outline.set_visible(False)  # type: ignore[operator]
    return figure


@styled
def drivers(result: xr.Dataset, top: int = 20, *, ax: Axes | None = None) -> Figure:
    """The genes that drive the most tumours, split into drivers and possible passengers.

    Parameters
    ----------
    result
        From `stratify` or `find_drivers`.
    top, ax
        How many genes to show, and axes to draw on.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if "driver_share" not in result:
        raise InputError("This result holds no drivers. stratify and find_drivers rank them.")
    altered = result["driver_frequency" if "driver" in result.dims else "frequency"].to_series()
    driving = (altered * result["driver_share"].to_series()).nlargest(top)
    table = altered[driving.index].to_frame("frequency")
    figure, axes = canvas(ax, 0.9 + 0.17 * len(table), 6.4)
    rows = np.arange(len(table))
    axes.barh(rows, table["frequency"], color=(GREY, 0.5), label="Could be passengers")
    axes.barh(rows, driving, color=colour(0), label="Drivers")
    axes.set_yticks(rows, [shortened(gene, 20) for gene in table.index], fontsize=8)
    axes.tick_params(axis="y", length=0)
    axes.set(ylim=(len(table) - 0.3, -0.7), xlabel="Patients with the gene altered")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="lower right", reverse=True)
    return figure
