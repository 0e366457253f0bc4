"""The oncoprint: a column for each patient and a row for each gene.

The cells are one small image, so the figure is as large for a million patients as for a thousand.
"""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.omics.alterations import Alteration
from distnet.report.style import COLOURS, WIDTH, canvas, shortened
from distnet.report.subtypes.key import BySubtype, Key, of_subtypes, told_apart
from distnet.subtypes.describe import columns
from distnet.subtypes.describe.counts import shown_rows
from distnet.subtypes.describe.describe_options import DescribeOptions
from distnet.subtypes.describe.findings import AssociationFindings
from distnet.subtypes.describe.labels import labels_of, reading_order
from distnet.subtypes.describe.overview import GENES_IN_NAME, differences_of

MAX_PATIENTS = 600
DEFAULT_TRACKS = 2
_CELL = 10  # pixels in a row's height, the last of which is a gap
_WHOLE, _MIDDLE, _TOP = slice(0, 9), slice(2, 7), slice(0, 3)
# In the order of painting, so the most disruptive of a gene's small variants shows.
KINDS = {
    Alteration.AMPLIFICATION: ("Amplification", "#D7191C", _WHOLE),
    Alteration.DEEP_DELETION: ("Deep deletion", "#2C7BD6", _WHOLE),
    Alteration.OTHER_MUTATION: ("Other mutation", "#55606E", _MIDDLE),
    Alteration.MISSENSE: ("Missense", "#009E73", _MIDDLE),
    Alteration.INFRAME: ("In-frame", "#8C510A", _MIDDLE),
    Alteration.SPLICE: ("Splice", "#E69F00", _MIDDLE),
    Alteration.TRUNCATING: ("Truncating", "#000000", _MIDDLE),
    Alteration.FUSION: ("Fusion", "#A93AC4", _TOP),
}
_UNALTERED, _UNKNOWN, _OTHER = "#E6E6E6", "#FFFFFF", "#BBBBBB"
# Paul Tol's muted colours, which differ from the subtypes'.
_CLASSES = ("#332288", "#DDCC77", "#88CCEE", "#882255", "#44AA99", "#CC6677", "#999933")
_BURDEN_ROWS = 2.6
_LETTERS_PER_INCH = 15
Legend = list[tuple[str, str | None]]  # text and colour, under a heading that has none


@of_subtypes
def oncoprint(
    result: xr.Dataset,
    genes: int | Sequence[str] | None = None,
    *,
    tracks: str | Sequence[str] | None = None,
    max_patients: int = MAX_PATIENTS,
    names: BySubtype = None,
    colours: BySubtype = None,
    ax: Axes | None = None,
) -> Figure:
    """Patients by subtype, with their alterations, burden and clinical columns.

    Parameters
    ----------
    result
        One that holds mutations.
    genes
        Names, or how many to show: those that define subtypes, then the commonest drivers. By
        default 20, or two for each subtype.
    tracks
        Clinical columns that the result keeps: by default those of `--tracks`, or else `--known`
        and the categories that differ most.
    max_patients
        Above this, each subtype is thinned evenly.
    names, colours, ax
        As for `survival`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if "shown_gene" not in result.dims:
        raise InputError(
            "This result holds no alterations. Add them with "
            "distnet.describe_subtypes(result, mutations)."
        )
    key = Key(result, names, colours)
    genes = max(20, 2 * len(key.subtypes)) if genes is None else genes
    genes = _chosen_genes(result, genes) if isinstance(genes, int) else _named(result, genes)
    shown = result[["shown_alteration", "shown_assayed"]].sel(shown_gene=genes)
    flags, is_assayed = (array.to_numpy() for array in shown.values())
    rows = shown_rows(result)
    codes = np.where(rows >= 0, labels_of(result).cat.codes.to_numpy()[rows], -1)
    order = _columns_in_order(flags > 0, codes, max_patients)
    is_gap, patients = order < 0, rows[order]

    legends = [_kinds_legend(flags[order[~is_gap]], is_assayed[order[~is_gap]])]
    subtypes: Legend = [
        ("Subtype", None),
        *((key.label(s, 34), key.colour(s)) for s in key.subtypes),
    ]
    half = len(subtypes) // 2 + 1
    legends += [subtypes] if len(subtypes) < 12 else [subtypes[:half], subtypes[half:]]
    strips = {"Subtype": np.array([to_rgb(key.colour(s)) for s in key.subtypes])[codes[order]]}
    for name, values in _tracks(result, tracks).items():
        strips[name], legend = _track(values, patients)
        legends.append(legend)
    legends = _side_by_side(legends, WIDTH if ax is None else ax.bbox.width / ax.figure.dpi)
    n_rows = len(strips) + len(genes)
    figure, axes = canvas(ax, 0.9 + 0.175 * n_rows + 0.165 * len(legends[0]))

    image = np.concatenate([*map(_strip, strips.values()), _cells(flags[order], is_assayed[order])])
    image[:, is_gap] = 1
    axes.imshow(image, aspect="auto", extent=(0, len(order), n_rows, 0), interpolation="none")
    _draw_burden(axes, np.where(is_gap, np.nan, result["burden"].to_numpy()[patients]))
    for code, subtype in enumerate(key.subtypes):
        (own,) = np.nonzero((codes[order] == code) & ~is_gap)
        if len(own) > 0.012 * len(order) * len(key.tag(subtype)):
            style: dict[str, Any] = {
                "color": "white",
                "weight": "bold",
                "fontsize": 7,
                "va": "center",
            }
            axes.text(own.mean() + 0.5, 0.5, key.tag(subtype), ha="center", **style)
    labels = ["Mutated genes", *(shortened(name, 22) for name in [*strips, *genes])]
    axes.set_yticks([-_BURDEN_ROWS / 2, *np.arange(n_rows) + 0.45], labels, fontsize=8)
    axes.set(xticks=[], xlim=(0, len(order)), ylim=(n_rows, -_BURDEN_ROWS - 0.3), frame_on=False)
    axes.tick_params(length=0)
    is_counted = is_assayed & (codes >= 0)[:, None]
    shares = ((flags > 0) & is_counted).sum(axis=0) / np.maximum(1, is_counted.sum(axis=0))
    for row, share in enumerate(shares, len(strips)):
        _beside(axes, row + 0.45, f"{share:.0%}" if share >= 0.005 else "<1%")
    if ax is None:
        _draw_legend(figure, legends, loc="outside lower center")
    else:
        _draw_legend(axes, legends, loc="upper right", bbox_to_anchor=(1, 0))
    return figure


def _named(result: xr.Dataset, genes: Sequence[str]) -> list[str]:
    held = result.indexes["shown_gene"]
    genes = [genes] if isinstance(genes, str) else list(dict.fromkeys(genes))
    if missing := [gene for gene in genes if gene not in held]:
        raise InputError(
            f"The result does not hold the alterations of {missing[0]}. It keeps the commonest "
            "drivers and the genes that differ between subtypes: see result['shown_gene']."
        )
    return genes


def _chosen_genes(result: xr.Dataset, number: int) -> list[str]:
    """The commonest first, of each subtype's leading markers and then the drivers."""
    counts = (result["shown_alteration"] > 0).sum("shown_patient").to_series()
    counts = counts[counts > 0].sort_values(ascending=False, kind="stable")
    drivers = counts.index[result["counted_driver"].to_series()[counts.index]]
    defining, further, genes = [], [], pd.DataFrame({"subtype": []})
    if "marker" in result.dims:
        genes = differences_of(result)
        place = genes.groupby(["subtype", "direction"]).cumcount().sort_values(kind="stable")
        further = list(genes["gene"][place.index])
        defining = further[: (place < GENES_IN_NAME).sum()]
    if not (len(drivers) or further):
        further += list(counts.index)
    chosen = pd.Index([*defining, *drivers, *further]).unique()[: max(1, number)]
    order = counts.index[counts.index.isin(chosen)]
    if genes["subtype"].nunique() > len(COLOURS):  # many subtypes read best in a stair
        more = genes[genes["direction"] == "more"].sort_values("frequency", ascending=False)
        marking = more.drop_duplicates("gene").sort_index()["gene"]
        order = pd.Index([*marking[marking.isin(order)], *order]).unique()
    return list(order) or list(result.indexes["shown_gene"][:1])


def _columns_in_order(altered: Array, codes: Array, limit: int) -> Array:
    """The patients to draw, with -1 for a gap. Each subtype is sorted by its commonest genes."""
    n_placed = int(np.sum(codes >= 0))
    gap, pieces = [-1] * max(1, min(n_placed, limit) // 120), []
    for code in np.unique(codes[codes >= 0]):
        (own,) = np.nonzero(codes == code)
        rarest_first = np.argsort(altered[own].sum(axis=0)[::-1], kind="stable")
        own = own[np.lexsort(~altered[own].T[::-1][rarest_first])]
        kept = min(len(own), max(3, round(len(own) * limit / n_placed)))
        pieces += [*gap, *own[((np.arange(kept) + 0.5) * len(own) / kept).astype(int)]]
    return np.array(pieces[len(gap) :], int)


def _cells(flags: Array, is_assayed: Array) -> Array:
    image = np.ones((flags.shape[1], _CELL, len(flags), 3))
    by_cell = image.transpose(0, 2, 1, 3)
    by_cell[is_assayed.T, _WHOLE] = to_rgb(_UNALTERED)
    for kind, (_, shade, band) in KINDS.items():
        by_cell[flags.T & kind > 0, band] = to_rgb(shade)
    return image.reshape(-1, len(flags), 3)


def _strip(shades: Array) -> Array:
    image = np.ones((_CELL, len(shades), 3))
    image[_WHOLE] = shades
    return image


def _kinds_legend(flags: Array, is_assayed: Array) -> Legend:
    present = np.bitwise_or.reduce(flags, axis=None)
    entries: Legend = [(name, shade) for kind, (name, shade, _) in KINDS.items() if present & kind]
    if present & Alteration.SMALL_VARIANT == Alteration.OTHER_MUTATION:  # no classes were given
        entries = [(name.replace("Other m", "M"), shade) for name, shade in entries]
    unknown: Legend = [] if is_assayed.all() else [("Not assayed", _UNKNOWN)]
    return [("Alteration", None), *entries, *unknown]


def _tracks(result: xr.Dataset, wanted: str | Sequence[str] | None) -> dict[str, pd.Series]:
    kept, options = columns.columns_of(result), DescribeOptions.of(result)
    if wanted is None and not options.tracks:
        telling = [name for name in AssociationFindings.of(result).telling_columns if name in kept]
        wanted = columns.find(kept, [options.known, *telling])[:DEFAULT_TRACKS]
    wanted = options.tracks if wanted is None else [wanted] if isinstance(wanted, str) else wanted
    return {name: kept[name] for name in columns.find(kept, wanted, is_kept=True)}


def _track(values: pd.Series, patients: Array) -> tuple[Array, Legend]:
    """A column's colour for each of these patients, and its legend."""
    heading: Legend = [(shortened(values.name, 26), None)]
    if values.dtype != "category":
        low, high = values.quantile([0.02, 0.98])
        scale = mpl.colormaps["Purples"].with_extremes(bad=_UNKNOWN)
        share = ((values.to_numpy()[patients] - low) / (high - low or 1)).clip(0, 1)
        digits = ",.0f" if 100 <= max(abs(low), abs(high)) < 1e9 else ".3g"
        ends = [(f"{low:{digits}} or less", 0.2), (f"{high:{digits}} or more", 1.0)]
        entries: Legend = [(text, mpl.colors.to_hex(scale(end))) for text, end in ends]
        return scale(0.2 + 0.8 * share)[:, :3], heading + entries
    commonest = values.value_counts().index[: len(_CLASSES)]
    shades = dict(zip(sorted(commonest, key=reading_order), _CLASSES, strict=False))
    palette = [to_rgb(shades.get(level, _OTHER)) for level in values.cat.categories]
    entries = list(zip(told_apart(shades, 26), shades.values(), strict=True))
    entries += [("Other", _OTHER)] * (len(palette) > len(shades))
    codes = values.cat.codes.to_numpy()[patients]
    return np.array([*palette, to_rgb(_UNKNOWN)])[codes], heading + entries


def _draw_burden(axes: Axes, burden: Array) -> None:
    """Bars on a logarithmic scale above the first row, with a line at each power of ten."""
    heights = np.log10(1 + np.nan_to_num(burden))
    top = max(np.log10(11), heights.max())
    axes.stairs(-0.15 - heights * _BURDEN_ROWS / top, baseline=-0.15, fill=True, color="#777777")
    for count in 10 ** np.arange(1, int(top) + 1):
        level = -0.15 - np.log10(1 + count) * _BURDEN_ROWS / top
        axes.axhline(level, color="#CCCCCC", lw=0.4, zorder=0)
        _beside(axes, level, f"{count:,}", size=6)


def _beside(axes: Axes, row: float, text: str, size: int = 7) -> None:
    axes.text(1.008, row, text, transform=axes.get_yaxis_transform(), va="center", fontsize=size)


def _side_by_side(legends: list[Legend], inches: float) -> list[Legend]:
    """As many columns of equal length as fit in this width."""
    for n_columns in range(len(legends), 0, -1):
        stacks: list[Legend] = [[] for _ in range(n_columns)]
        for legend in legends:
            min(stacks, key=len).extend(legend)
        letters = sum(5 + max(len(text) for text, _ in stack) for stack in stacks)
        if letters <= _LETTERS_PER_INCH * inches:
            break
    length = max(map(len, stacks))
    return [stack + [("", None)] * (length - len(stack)) for stack in stacks]


def _draw_legend(owner: Axes | Figure, stacks: list[Legend], **place: Any) -> None:
    texts, shades = zip(*(entry for stack in stacks for entry in stack), strict=True)
    handles = [
        Patch(facecolor=shade or "none", edgecolor=_OTHER if shade == _UNKNOWN else "none")
        for shade in shades
    ]
    spacing: dict[str, Any] = {
        "handlelength": 1,
        "handletextpad": 0.5,
        "columnspacing": 1.2,
        "borderpad": 0,
    }
    legend = owner.legend(handles, texts, ncols=len(stacks), fontsize=7.5, **place, **spacing)
    for text, shade in zip(legend.get_texts(), shades, strict=True):
        text.set_fontweight("normal" if shade else "bold")
