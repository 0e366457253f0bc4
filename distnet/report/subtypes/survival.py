"""Figures of survival."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.cohort.follow_up import DAYS_IN
from distnet.report.sentences.describe import p_text
from distnet.report.style import COLOURS, GREY, canvas, shortened
from distnet.report.subtypes.key import BySubtype, Key, of_subtypes, panels
from distnet.subtypes.describe.describe_options import DescribeOptions
from distnet.subtypes.describe.describe_tables import patients_of, table_of
from distnet.subtypes.describe.findings import SurvivalFindings
from distnet.subtypes.describe.life_table import kaplan_meier

MAX_MARKED_PATIENTS = 2000  # beyond this, a mark for each patient is only a smear
MAX_STEPS = 400
MAX_BANDS = 5  # more would hide each other


def time_scale(
    result: xr.Dataset, unit: str | None = None, usual: float | None = None
) -> tuple[str, float]:
    """A unit and what to multiply times by: the longest in which the usual time is 1.5 or more."""
    own = result["time"].attrs["units"]
    if unit is None and own not in DAYS_IN:
        return own, 1.0
    if unit is None:
        days = (usual or np.nanquantile(result["time"].to_numpy(), 0.75)) * DAYS_IN[own]
        unit = next((u for u in ("years", "months") if days >= 1.5 * DAYS_IN[u]), "days")
    if unit not in DAYS_IN:
        raise InputError(f"unit must be one of {', '.join(DAYS_IN)}, not {unit!r}.")
    if own not in DAYS_IN:
        raise InputError("The unit of these times is unknown. State it with --time-unit.")
    return unit, DAYS_IN[own] / DAYS_IN[unit]


def duration(time: float) -> str:
    """A time as a table or a sentence gives it."""
    style = ".2g" if time < 1 else ".1f" if time < 100 else ",.0f"
    return "not reached" if np.isnan(time) else format(time, style)


@of_subtypes
def survival(
    result: xr.Dataset,
    *,
    unit: str | None = None,
    until: float | None = None,
    bands: bool | None = None,
    at_risk: bool = True,
    names: BySubtype = None,
    colours: BySubtype = None,
    ax: Axes | None = None,
) -> Figure:
    """Each subtype's Kaplan-Meier curve, above the numbers at risk.

    More than eight subtypes get a panel each, with the whole cohort's curve in grey.

    Parameters
    ----------
    result
        One that holds survival.
    unit, until
        "years", "months", "weeks" or "days", and how many of them the axis shows.
    bands
        Whether to shade the 95% limits; by default, for up to five curves.
    at_risk
        Whether to write the numbers at risk.
    names, colours
        By subtype, in place of the defaults.
    ax
        Axes on which to draw all the curves.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if "kaplan_meier" not in result.dims:
        raise InputError("This result holds no survival curves. They need --clinical, and events.")
    key, (unit, scale) = Key(result, names, colours), time_scale(result, unit)
    patients, steps = patients_of(result).dropna(subset="time"), table_of(result, "kaplan_meier")
    patients = patients.assign(
        time=patients["time"] * scale, entry=patients.get("entry", 0) * scale
    )
    steps = steps.assign(time=steps["time"] * scale)
    groups = dict(list(patients.groupby("subtype", observed=True)))
    is_apart = ax is None and len(groups) > len(COLOURS)
    if is_apart:
        places = dict(panels(key, list(groups), None, None, 1.75, 4))
        cohort = _curve(kaplan_meier(patients.astype({"event": bool})), patients["time"].max())
    else:
        places = dict.fromkeys(groups, canvas(ax, 3.8 + at_risk * (0.3 + 0.16 * len(groups)))[1])
    n_flat = 0
    for subtype, own in groups.items():
        axes, shade = places[subtype], key.colour(subtype)
        curve = _curve(steps[steps["subtype"] == subtype], own["time"].max())
        label, line = key.label(subtype, 34), key.line(subtype)
        if is_apart:
            axes.step(cohort["time"], cohort["survival"], where="post", color=GREY, lw=0.8)
            line["linestyle"] = "solid"
        elif not own["event"].any():  # such curves lie on each other
            label, line["linestyle"] = f"{label} (no events)", (3 * n_flat, (3, 3))
            n_flat += 1
        axes.step(curve["time"], curve["survival"], where="post", label=label, **line)
        if (is_apart or len(groups) <= MAX_BANDS) if bands is None else bands:
            limits = curve["time"], curve["lower"], curve["upper"]
            axes.fill_between(*limits, step="post", color=shade, alpha=0.13, lw=0)
        if len(patients) <= MAX_MARKED_PATIENTS and not is_apart:
            censored = own["time"][own["event"] == 0]
            step = np.searchsorted(curve["time"], censored, side="right") - 1
            axes.plot(censored, curve["survival"].iloc[step], "|", color=shade, ms=5, mew=0.7)

    end, figure = until or patients["time"].max() or 1.0, canvas(axes, 0)[0]
    ticks = _ticks(end, unit, 4 if is_apart else 7)
    for axes in dict.fromkeys(places.values()):
        axes.set(ylim=(0, 1.03), xlim=(-0.04 * end, 1.02 * end))
        axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if at_risk:
            shown = {key.tag(s): own for s, own in groups.items() if places[s] is axes}
            _write_at_risk(axes, shown, ticks, is_apart)
    outcome, time, test = shortened(result["time"].attrs["long_name"]), unit.capitalize(), ""
    if (p := SurvivalFindings.of(result).log_rank_p) is not None:
        test = (
            f"{'Stratified log' if DescribeOptions.of(result).strata else 'Log'}-rank {p_text(p)}"
        )
    if is_apart:
        figure.supxlabel(
            f"{time or 'Time'}{', above the numbers at risk' * at_risk}. {test}", size=9
        )
        figure.supylabel(outcome, size=9)
    else:
        axes.set(xlabel=time or "Time (unit not stated)", ylabel=outcome)
        axes.set_title(test, loc="right", y=1)
        axes.legend(**{"loc": "upper left", "bbox_to_anchor": (1, 1)} if ax is None else {})
    return figure


def _ticks(end: float, unit: str, most: int) -> Array:
    """Round times, which for months are quarters and years."""
    step, rounds = (3, [1, 2, 4, 8, 10]) if unit == "months" and end >= 12 else (1, [1, 2, 5, 10])
    ticks = step * np.asarray(MaxNLocator(most, steps=rounds).tick_values(0, end / step))
    return ticks[ticks <= end]


def _curve(steps: pd.DataFrame, end: float) -> pd.DataFrame:
    """From everyone at time 0 to the end of follow-up, without the steps too small to see."""
    steps = steps[np.ceil(steps["survival"] * MAX_STEPS).diff(-1) != 0]
    values = np.vstack([[0, 1, 1, 1], steps[["time", "survival", "lower", "upper"]]])
    values = np.vstack([values, [end, *values[-1, 1:]]])
    return pd.DataFrame(values, columns=["time", "survival", "lower", "upper"])


def _write_at_risk(
    axes: Axes, groups: dict[str, pd.DataFrame], ticks: Array, is_apart: bool
) -> None:
    """One text for each column, which is quicker to lay out than one for each number."""
    below: dict[str, Any] = {"textcoords": "offset points", "va": "top", "linespacing": 1.4}
    below |= {"xytext": (0, -8), "fontsize": 7} if is_apart else {"xytext": (0, -36), "fontsize": 8}
    if not is_apart:
        tags = "\n".join(["At risk", *groups])
        axes.annotate(tags, (-0.02, 0), xycoords="axes fraction", ha="right", **below)
    for tick in ticks:
        counts = (
            ((own["time"] >= tick) & ((own["entry"] < tick) | (own["entry"] == 0))).sum()
            for own in groups.values()
        )
        text = "\n".join([" ", *(f"{count:,}" for count in counts)])
        axes.annotate(text, (tick, 0), xycoords=axes.get_xaxis_transform(), ha="center", **below)
