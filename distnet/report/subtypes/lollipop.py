"""A gene's variants along its protein, marked by subtype."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from distnet.errors import InputError
from distnet.omics.driver_genes import listed_length
from distnet.report.style import GREY, canvas, new_figure, shortened
from distnet.report.subtypes.key import BySubtype, Key, of_subtypes
from distnet.subtypes.describe.counts import Counts, reported_k

TRUNCATING = ("nonsense", "splice", "frameshift")
LABELLED = 4  # codons of a gene, each with at least three carriers


def has_changes(result: xr.Dataset) -> bool:
    """Whether the result has counted the variants of its present subtypes by codon."""
    return "change" in result.dims and Counts.of(result) is not None


@of_subtypes
def lollipop(
    result: xr.Dataset,
    genes: str | Sequence[str] | int = 4,
    *,
    names: BySubtype = None,
    colours: BySubtype = None,
    ax: Axes | None = None,
) -> Figure:
    """Drivers' variants along their proteins: truncating ones below the line, the others above.

    A stick's height is the codon's carriers. It is divided among their subtypes, and its head has
    the colour of the commonest.

    Parameters
    ----------
    result
        Subtypes, from mutations that gave each variant's place in the protein.
    genes
        One or several of the 50 leading drivers, or how many of the first to show.
    names, colours
        For each subtype, instead of the defaults.
    ax
        Axes to draw one gene on.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with a row for each gene.
    """
    if not has_changes(result):
        raise InputError(
            "This result holds no places in proteins for its subtypes. They need a driver gene, "
            "and mutations with a column of protein changes, such as HGVSp_Short."
        )
    key, table = Key(result, names, colours), _carriers(result)
    known = table.index.unique("gene")
    chosen = known[:genes] if isinstance(genes, int) else pd.Index(np.atleast_1d(genes))
    if chosen.empty or not chosen.isin(known).all():
        raise InputError(f"Choose among the leading drivers: {', '.join(known)}.")
    if ax is not None and len(chosen) > 1:
        raise InputError("One axes holds one gene. Choose it with genes=.")
    legend_rows = -(-len(key.subtypes) // 3)
    height = 1.55 * len(chosen) + 0.4 + 0.17 * legend_rows
    rows = [ax] if ax else new_figure(height).subplots(len(chosen), squeeze=False).ravel()
    for gene, axes in zip(chosen, rows, strict=True):
        _draw(axes, gene, table.xs(gene), [key.colour(subtype) for subtype in key.subtypes])
    axes.set_xlabel("Codon")
    figure = canvas(axes, 0)[0]
    marks = [
        Line2D([], [], color=key.colour(s), marker="o", label=key.label(s)) for s in key.subtypes
    ]
    if ax is None:
        figure.legend(handles=marks, loc="outside lower center", ncols=3, fontsize=7.5)
    else:
        ax.legend(handles=marks, fontsize=7.5)
    return figure


def _carriers(result: xr.Dataset) -> pd.DataFrame:
    """Rows are (gene, side of the line, codon), and columns the subtypes in order."""
    own = result["counted_k"].to_numpy() == reported_k(result)
    gene, codon, effect = (result[f"change_{x}"].to_numpy() for x in ("gene", "codon", "effect"))
    rows = [gene, np.where(np.isin(effect, TRUNCATING), -1, 1), codon]
    table = pd.DataFrame(result["change_carriers"].to_numpy()[own].T)
    table = table.set_index(pd.MultiIndex.from_arrays(rows, names=["gene", "side", "codon"]))
    table = table.groupby(level=table.index.names, sort=False).sum()
    return table[table.any(axis=1)]


def _draw(axes: Axes, gene: str, carriers: pd.DataFrame, colours: list[str]) -> None:
    side, codon = (carriers.index.get_level_values(name).to_numpy() for name in ("side", "codon"))
    counts, length = carriers.to_numpy(), max(listed_length(gene), codon.max())
    tops = side[:, None] * counts.cumsum(1)
    for own, top, colour in zip(counts.T, tops.T, colours, strict=True):
        axes.vlines(
            codon[own > 0], (top - side * own)[own > 0], top[own > 0], colour, linewidth=1.3
        )
    heads, total = np.array(colours, object)[counts.argmax(1)], counts.sum(1)
    axes.scatter(codon, tops[:, -1], 14, list(heads), linewidths=0, zorder=3)
    axes.hlines(0, 1, length, GREY, linewidth=2.5, zorder=1)
    labelled: list[int] = []
    for i in np.argsort(-total, kind="stable")[: min(np.count_nonzero(total > 2), 2 * LABELLED)]:
        is_clear = all(
            abs(codon[i] - codon[j]) > length / 20 or side[i] != side[j] for j in labelled
        )
        if is_clear and len(labelled) < LABELLED and total[i] >= total.max() / 8:
            labelled.append(i)
            place = codon[i], tops[i, -1]
            axes.annotate(codon[i], place, (4, 0), textcoords="offset points", size=7, va="center")
    low, high = min(tops.min(), 0), max(tops.max(), 0)
    margin = 0.1 * (high - low)
    axes.set(xlim=(-0.01 * length, 1.04 * length), ylim=(low - margin, high + margin))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.yaxis.set_major_formatter(lambda value, _: f"{abs(value):,.0f}")
    axes.set_ylabel("Patients")
    cut = total[side < 0].sum()
    axes.set_title(
        f"{shortened(gene, 30)}: {total.sum():,} variants, {cut:,} truncating (below)", size=9
    )
