"""Figures of how firm the subtypes are."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from distnet.errors import InputError
from distnet.report.content import Block, Format, Picture, Table
from distnet.report.sentences.describe import p_value
from distnet.report.style import GREY, canvas, colour, styled
from distnet.scheduler import loaded
from distnet.subtypes.describe.labels import labels_of
from distnet.subtypes.selection import with_k_dimension

MAX_PATIENTS = 500
_MEASURES = {
    "held_out": "Held-out log likelihood,\nabove no subtypes",
    "explained": "Share of variance explained",
    "stability": "Agreement between runs (ARI)",
}
_COLUMNS: dict[str, tuple[str, Format]] = {
    "k": ("k", "d"),
    "held_out": ("Held-out log likelihood, above no subtypes", ",.0f"),
    "held_out_error": ("Standard error of its distance from the best", ",.0f"),
    "repeatability": ("Agreement between two halves of the patients", ".2f"),
    "p": ("p against shuffled cohorts", p_value),
    "stability": ("Agreement between two runs", ".2f"),
    "reproducibility": ("Between two halves of the runs", ".2f"),
    "network_moved": ("Patients whom the network moved", ".0%"),
}
# The captions of the figure of k, and of the table.
_OF_MIXTURE = (
    "How much better k subtypes predict the drivers of patients who were left out of the fit than "
    "no subtypes do. Bars are the standard error of each k's distance from the best. The smallest "
    "k that does about as well as any is chosen.",
    "A model was fitted to each half of the patients, and each model then placed everyone.",
)
_OF_NETNMF = (
    "Shuffled cohorts have the same burdens and gene frequencies, and no subtypes; the band is "
    "their range. Real structure lifts the cohort above them.",
    "Single runs are noisy; two halves say how far the subtypes would change with another seed.",
)


@styled
def consensus(result: xr.Dataset, k: int | None = None, *, ax: Axes | None = None) -> Figure:
    """How often each two patients share a cluster, at the chosen k or another.

    Patients are in order of subtype and confidence. Of a large cohort, 500 are shown, evenly
    spaced in that order.

    Parameters
    ----------
    result
        A result of netNMF, or patients that were placed in its subtypes.
    k
        Another of the result's k.
    ax
        Axes to draw on.

    Returns
    -------
    matplotlib.figure.Figure
    """
    from distnet.subtypes.netnmf.votes import consensus_rows  # numba is slow to import

    if "run_label" not in result:
        raise InputError("Only netNMF has a consensus of runs. For the mixture, see confidence.")
    result = with_k_dimension(result)
    k = k or result.attrs["findings"]["k"]
    if k not in result.indexes["k"]:
        raise InputError(f"This result holds k = {result.indexes['k'].tolist()}, not {k}.")
    at_k, suffix = result.sel(k=k), "_at_k" if "subtype_at_k" in result else ""
    subtype, confidence = (at_k[name + suffix].to_numpy() for name in ("subtype", "confidence"))
    order = np.lexsort((-confidence, subtype))[np.sum(subtype == 0) :]
    shown = order[np.linspace(0, len(order) - 1, min(len(order), MAX_PATIENTS)).round().astype(int)]
    rows, place = np.unique(shown, return_inverse=True)
    labels = loaded(at_k["run_label"].isel(patient=rows)).to_numpy()[:, place]
    together = np.concatenate([piece for _, piece in consensus_rows(labels, k)])

    figure, axes = canvas(ax, 4.2, 5.6)
    size = len(shown)
    image = axes.imshow(
        together, vmin=0, vmax=1, extent=(0, size, size, 0), cmap="Blues", interpolation="none"
    )
    numbers, starts, counts = np.unique(subtype[shown], return_index=True, return_counts=True)
    for number, start, count in zip(numbers, starts, counts, strict=True):
        span, shade = (start, start + count), colour(number - 1)
        axes.vlines(-0.02 * size, *span, color=shade, lw=6, clip_on=False)
        axes.hlines(1.02 * size, *span, color=shade, lw=6, clip_on=False)
    axes.set(xlim=(0, size), ylim=(size, 0), xlabel="Patients, by subtype", frame_on=False)
    axes.set_xticks(starts + counts / 2, numbers)
    axes.set_yticks(starts + counts / 2, numbers)
    axes.tick_params(length=0, pad=14)
    label = "Runs that cluster the two patients together"
    figure.colorbar(image, ax=axes, shrink=0.6, label=label, format=PercentFormatter(1))
    return figure


@styled
def choice_of_k(result: xr.Dataset, *, ax: Axes | None = None) -> Figure:
    """What k was chosen by, at each k.

    That is the held-out likelihood, or for netNMF the stability beside that of shuffled cohorts.

    Parameters
    ----------
    result
        A result of `stratify`.
    ax
        Axes to draw on.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if "subtype_at_k" not in result:
        raise InputError("Only a result of stratify compares numbers of subtypes.")
    result = with_k_dimension(result)
    measure, label = next((name, label) for name, label in _MEASURES.items() if name in result)
    figure, axes = canvas(ax, 3.0, 6.4)
    ks, errors = result["k"].to_numpy(), result.get(f"{measure}_error")
    axes.errorbar(ks, result[measure], errors, fmt="o-", color=colour(0), label="This cohort")
    if f"shuffled_{measure}" in result:
        shuffled = result[f"shuffled_{measure}"].to_numpy()
        axes.plot(ks, shuffled.mean(axis=1), "s--", color=GREY, ms=4, label="Shuffled cohorts")
        axes.fill_between(ks, shuffled.min(axis=1), shuffled.max(axis=1), color=GREY, alpha=0.2)
    else:
        axes.axhline(0, color=GREY, lw=1, zorder=0)
    axes.axvline(result.attrs["findings"]["k"], color=colour(1), zorder=0, label="Reported k")
    axes.set(xticks=ks, xlabel="Number of subtypes, k", ylabel=label)
    axes.set_ylim(bottom=min(0, axes.get_ylim()[0]))
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, columnspacing=1.2)
    return figure


def firmness(result: xr.Dataset) -> Iterator[Block]:
    """The blocks of the section on how firm the subtypes are."""
    if "run_label" in result:
        placed = labels_of(result).count()
        yield Picture(
            partial(consensus, result),
            "Each row and each column is a patient. Stable subtypes are dark squares on a pale "
            "ground; shading between two squares means that the runs often mix those subtypes."
            + f" {MAX_PATIENTS} of the {placed:,} patients are shown."
            * bool(placed > MAX_PATIENTS),
        )
    if "subtype_at_k" not in result:
        return
    of_figure, of_table = _OF_NETNMF if "run_label" in result else _OF_MIXTURE
    if result.sizes["k"] > 1:
        yield Picture(partial(choice_of_k, result), of_figure)
    shown = {title: result[name] for name, (title, _) in _COLUMNS.items() if name in result}
    yield Table(
        pd.DataFrame(shown),
        f"Agreement is the adjusted Rand index: 1 for the same groups, 0 for chance. {of_table}",
        dict(_COLUMNS.values()),
    )
