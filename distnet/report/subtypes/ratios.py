"""Forest plots of hazard ratios and odds ratios."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from distnet.errors import InputError
from distnet.report.sentences.describe import LEVEL, p_text
from distnet.report.style import GREY, canvas, plain_log_ticks, shortened
from distnet.report.subtypes.key import BySubtype, Key, of_subtypes
from distnet.subtypes.describe.describe_tables import table_of
from distnet.subtypes.describe.hazards import INTERACTION

_INK = "#333333"
_LIMITS = 1e-2, 1e2  # a mark beyond them is drawn at the edge
_MOST_ROWS = 30
_HAZARD = "Hazard ratio (above 1, events come sooner)"


@of_subtypes
def hazard_ratios(
    result: xr.Dataset,
    model: str | None = None,
    *,
    names: BySubtype = None,
    colours: BySubtype = None,
    ax: Axes | None = None,
) -> Figure:
    """A forest plot of the Cox models. A hollow mark shows hazards that are not proportional.

    Parameters
    ----------
    result
        One that holds survival.
    model
        Such as "subtype + burden". By default all, or the fullest if they are many rows.
    names, colours, ax
        As for `survival`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    key, terms = Key(result, names, colours), _table(result, "cox", "--clinical, and events")
    models = list(terms["model"].unique())
    if model is not None and model not in models:
        raise InputError(f"There is no model {model!r}, only {models}.")
    if model is not None or len(terms) > _MOST_ROWS:
        fullest = models[-2:] if models[-1].startswith(INTERACTION) else models[-1:]
        terms = terms[terms["model"].isin([model] if model else fullest)]
    contrasts = {f"subtype {s} vs {r}": (s, r) for s in key.subtypes for r in key.subtypes}
    titles, rows = dict[str, str](), []
    with_events = set(result["kaplan_meier_subtype"].to_numpy().tolist())
    for term in terms.itertuples():
        title, row = titles.setdefault(term.model, shortened(term.model, 70)), {"shade": _INK}
        if term.term in contrasts:
            subtype, reference = contrasts[term.term]
            titles[term.model] = (
                title.partition(" (against")[0] + f" (against {key.tag(reference)})"
            )
            row = {"label": key.label(subtype, 36), "shade": key.colour(subtype)}
            row |= {} if subtype in with_events else {"unknown": "no events"}
        rows.append({"label": shortened(term.term, 44)} | row)
    shown = pd.DataFrame(rows, terms.index).assign(title=terms["model"].map(titles))
    shown["is_hollow"] = terms.get("p_proportional", np.nan) < LEVEL
    return _forest(shown.join(terms), "hazard_ratio", "p", _HAZARD, ax)


@of_subtypes
def driver_hazards(result: xr.Dataset, top: int = 12, *, ax: Axes | None = None) -> Figure:
    """A forest plot of the drivers' hazard ratios. A filled mark has q < 0.05.

    Parameters
    ----------
    result
        One that holds survival and mutations.
    top
        How many drivers to show: those with the smallest p, alone and given any covariates.
    ax
        Axes to draw on.

    Returns
    -------
    matplotlib.figure.Figure
    """
    genes = _table(result, "driver_hazard", "mutations, --clinical and events")
    genes = genes.groupby("model").head(top)
    labels = [f"{shortened(row.gene, 24)} ({row.altered:,})" for row in genes.itertuples()]
    titles = [shortened(f"Each {model}", 70) for model in genes["model"]]
    shown = genes.assign(label=labels, title=titles, shade=_INK, is_hollow=~(genes["q"] < LEVEL))
    shown["unknown"] = pd.Series("no events", shown.index).where(shown["events_if_altered"] == 0)
    return _forest(shown, "hazard_ratio", "q", _HAZARD, ax)


@of_subtypes
def odds_ratios(
    result: xr.Dataset,
    top: int | None = None,
    *,
    subtype: Any = None,
    names: BySubtype = None,
    colours: BySubtype = None,
    ax: Axes | None = None,
) -> Figure:
    """A forest plot of the genes that differ most between groups. A filled mark has q < 0.05.

    Parameters
    ----------
    result
        A description, with mutations, of groups that owe nothing to them.
    top
        How many genes to show for each group: by default 15, or fewer for many groups.
    subtype
        The group to compare with the others: by default each, or the smaller of two.
    names, colours, ax
        As for `survival`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    needs = "mutations, and groups that were not learned from them (--independent-groups)"
    key, genes = Key(result, names, colours), _table(result, "comparison", needs)
    sizes = genes.groupby("subtype")["assayed"].max()
    if subtype is not None or len(sizes) == 2:
        key.require(subtype := sizes.idxmin() if subtype is None else subtype)
        genes = genes[genes["subtype"] == subtype]
    top = top or int(np.clip(_MOST_ROWS // genes["subtype"].nunique(), 2, 15))
    genes = genes.groupby("subtype").head(top)
    others = {s: key.label(sizes.index.drop(s)[0]) for s in sizes.index if len(sizes) == 2}
    shown = genes.assign(
        title=[f"{key.label(s)} against {others.get(s, 'the others')}" for s in genes["subtype"]],
        label=[
            f"{shortened(row.gene, 24)} ({row.altered / row.assayed:.0%} vs "
            f"{row.altered_elsewhere / row.assayed_elsewhere:.0%})"
            for row in genes.itertuples()
        ],
        shade=genes["subtype"].map(key.colour),
        is_hollow=genes["q"] >= LEVEL,
    )
    return _forest(shown, "odds_ratio", "q", "Odds ratio (above 1, altered more often)", ax)


def _table(result: xr.Dataset, name: str, needs: str) -> pd.DataFrame:
    if not result.sizes.get(name):
        raise InputError(f"This result holds no table {name!r}. It needs {needs}.")
    return table_of(result, name)


def _forest(table: pd.DataFrame, ratio: str, test: str, axis: str, ax: Axes | None) -> Figure:
    """Rows have `title`, `label`, `shade`, `is_hollow` and limits; `unknown` says why no ratio."""
    group, titles = pd.factorize(table["title"])
    rows = np.arange(len(table)) + 1.4 * (group + 1)
    figure, axes = canvas(ax, 0.8 + 0.19 * rows[-1])
    ends = table[[ratio, "lower", "upper"]].clip(*_LIMITS)
    shades, fills = list(table["shade"]), list(table["shade"].mask(table["is_hollow"], "white"))
    axes.axvline(1, color=GREY, lw=0.8)
    axes.hlines(rows, ends["lower"], ends["upper"], colors=shades)
    axes.scatter(ends[ratio], rows, 24, marker="s", facecolors=fills, edgecolors=shades, zorder=3)
    limits = np.fmin(0.5, ends.min(axis=None)) / 1.2, np.fmax(2, ends.max(axis=None)) * 1.2
    axes.set(xscale="log", xlim=limits, ylim=(rows[-1] + 0.7, -0.3), xlabel=axis)
    plain_log_ticks(axes.xaxis)
    axes.set_yticks(rows, table["label"], fontsize=8)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    beside: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center", "size": 8}
    for row, (_, term) in zip(rows, table.iterrows(), strict=True):
        value, *bounds = (term[name] for name in (ratio, "lower", "upper"))
        text = _number(value) + " ({} to {})".format(*map(_number, bounds)) * pd.notna(bounds[0])
        if np.isnan(value):
            text = term["unknown"] if pd.notna(term.get("unknown")) else "cannot be estimated"
        tested = "" if np.isnan(term[test]) else f", {test}{p_text(term[test])[1:]}"
        axes.text(1.02, row, text + tested, **beside)
    for first, title in zip(np.unique(group, return_index=True)[1], titles, strict=True):
        cover = {"color": "white", "pad": 1}
        axes.text(0, rows[first] - 1, title, weight="bold", bbox=cover, in_layout=False, **beside)
    return figure


def _number(ratio: float) -> str:
    return (
        "∞"
        if np.isinf(ratio)
        else format(ratio, ".2g" if ratio < 0.1 else ".2f" if ratio < 100 else ".3g")
    )
