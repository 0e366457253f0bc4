"""Figures of how the subtypes' patients differ."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from distnet.errors import InputError
from distnet.report.style import canvas, new_figure, plain_log_ticks
from distnet.report.subtypes.key import BySubtype, Key, of_subtypes, told_apart
from distnet.subtypes.describe.describe_tables import patients_of, table_of
from distnet.subtypes.describe.known import BASELINE, BASELINE_GENES, NO_SUBTYPE, SUBTYPES
from distnet.subtypes.describe.labels import reading_order

_NO_MUTATION = 0.6  # where 0 lies on a logarithmic axis


@of_subtypes
def burden(
    result: xr.Dataset,
    *,
    names: BySubtype = None,
    colours: BySubtype = None,
    ax: Axes | None = None,
) -> Figure:
    """The number of mutated genes by subtype: quartiles, and the 5th and 95th percentiles.

    Parameters
    ----------
    result
        Subtypes, with their mutations.
    names, colours, ax
        As for `survival`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if "burden" not in result:
        raise InputError("This result holds no burden. It needs the mutations.")
    values = pd.Series(result["burden"].to_numpy()).clip(lower=_NO_MUTATION)
    figure, axes = _boxes(result, values, Key(result, names, colours), ax)
    axes.set(xscale="log", xlabel="Mutated genes per patient")
    plain_log_ticks(axes.xaxis)
    return figure


@of_subtypes
def patient_fit(
    result: xr.Dataset,
    *,
    names: BySubtype = None,
    colours: BySubtype = None,
    ax: Axes | None = None,
) -> Figure:
    """How well the patients that `assign_subtypes` placed fit their subtypes.

    Parameters
    ----------
    result
        From `assign_subtypes`.
    names, colours, ax
        As for `survival`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if "fit" not in result:
        raise InputError("This result holds no measure of fit. assign_subtypes gives one.")
    values = pd.Series(result["fit"].to_numpy())
    figure, axes = _boxes(result, values, Key(result, names, colours), ax)
    axes.set(xlim=(-0.02, 1.02), xlabel="Fit to the subtype")
    return figure


def _boxes(result: xr.Dataset, values: pd.Series, key: Key, ax: Axes | None) -> tuple[Figure, Axes]:
    patients = patients_of(result).assign(value=values).dropna(subset="value")
    groups = patients.groupby("subtype", observed=True)["value"]
    figure, axes = canvas(ax, 0.8 + 0.36 * groups.ngroups)
    for row, (subtype, own) in enumerate(groups):
        low, first, median, third, high = own.quantile([0.05, 0.25, 0.5, 0.75, 0.95])
        shade = key.colour(subtype)
        axes.barh(row, third - first, 0.6, first, color=(shade, 0.2), edgecolor=shade)
        axes.hlines([row] * 2, [low, third], [first, high], color=shade)
        axes.vlines(median, row - 0.3, row + 0.3, color="black", zorder=3)
    axes.use_sticky_edges = False
    axes.set_yticks(range(groups.ngroups), [key.label(own) for own in groups.size().index])
    axes.set_ylim(max(1, groups.ngroups) - 0.4, -0.6)
    return figure, axes


@of_subtypes
def known_classes(
    result: xr.Dataset,
    method: str | None = None,
    *,
    names: BySubtype = None,
    ax: Axes | None = None,
) -> Figure:
    """The patients of each known class in each subtype, beside the same for the baseline.

    Parameters
    ----------
    result
        Subtypes that were described with `known`.
    method
        "subtypes" or "k-means". By default both, or on `ax` the first.
    names, ax
        As for `survival`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if "known" not in result.dims:
        raise InputError("This result holds no known classes. Name their column with --known.")
    key, cells = Key(result, names), table_of(result, "known")
    agreement = table_of(result, "agreement").set_index("method")["ami"]
    if method not in (None, *agreement.index):
        raise InputError(f"method must be one of {', '.join(agreement.index)}, not {method!r}.")
    methods = [method or SUBTYPES] if method or ax else list(agreement.index)
    classes = sorted(cells["class"].unique(), key=reading_order)
    height = 1.8 + 0.28 * cells["subtype"].nunique()
    places = [ax] if ax else new_figure(height).subplots(1, len(methods), squeeze=False)[0]
    labels = {str(subtype): key.label(subtype, 28) for subtype in key.subtypes}
    for shown, axes in zip(methods, places, strict=True):
        own = cells[cells["method"] == shown]
        table = own.pivot(index="subtype", columns="class", values="patients")
        table = table.reindex(index=own["subtype"].unique(), columns=classes).fillna(0)
        shares = (table / table.sum().clip(lower=1)).to_numpy()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
        for (row, column), count in np.ndenumerate(table.to_numpy(int)):
            if count and len(classes) <= 12:
                ink = "white" if shares[row, column] > 0.6 else "black"
                axes.text(column, row, f"{count:,}", ha="center", va="center", color=ink, size=8)
        rows = (
            table.index if shown == BASELINE else [labels.get(s, NO_SUBTYPE) for s in table.index]
        )
        axes.set_yticks(range(len(table)), rows, fontsize=8)
        slanted: dict[str, Any] = {
            "rotation": 30,
            "ha": "right",
            "rotation_mode": "anchor",
            "fontsize": 8,
        }
        axes.set_xticks(range(len(classes)), told_apart(classes, 30), **slanted)
        axes.tick_params(length=0)
        axes.set_frame_on(False)
        title = f"k-means on {BASELINE_GENES} genes" if shown == BASELINE else "Subtypes"
        axes.set_title(f"{title}: AMI {agreement[shown]:z.2f}", fontsize=9)
    return canvas(axes, 0)[0]
