"""The interactions among a subtype's markers, as arcs beside a list of them."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from distnet.errors import InputError
from distnet.report.style import GREY, canvas, shortened
from distnet.report.subtypes.key import BySubtype, Key, of_subtypes, panels
from distnet.subtypes.describe.describe_tables import table_of

DEFAULT_GENES = 8


@of_subtypes
def subnetworks(
    result: xr.Dataset,
    top: int = DEFAULT_GENES,
    *,
    subtype: Any = None,
    names: BySubtype = None,
    colours: BySubtype = None,
    ax: Axes | None = None,
) -> Figure:
    """How each subtype's leading markers interact, and in grey the genes that link them.

    Parameters
    ----------
    result
        One that holds a network and markers.
    top
        How many markers to show for each subtype.
    subtype
        The one to show, which `ax` needs.
    names, colours, ax
        As for `survival`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if "subnetwork" not in result.dims or not result.sizes["marker"]:
        raise InputError("This result holds no subnetworks. They need a network, and markers.")
    key, genes = Key(result, names, colours), table_of(result, "marker")
    edges = table_of(result, "subnetwork")
    linked = set(edges["subtype"]) or set(genes["subtype"])
    marked = [own for own in key.subtypes if own in linked]
    for shown, axes in panels(key, marked, subtype, ax, 0.8 + 0.19 * top):
        own = genes[genes["subtype"] == shown].set_index("gene")
        links = edges.loc[edges["subtype"] == shown, ["source", "target"]]
        markers = own.index[own["role"] == "marker"][:top]
        ends = [links[end][links[other].isin(markers)] for end, other in (links, [*links][::-1])]
        n_joined = pd.concat(ends).value_counts()
        linkers = own.index[
            (own["role"] == "linker") & own.index.isin(n_joined.index[n_joined > 1])
        ]
        rows, angle = markers.append(linkers), np.linspace(0, np.pi, 30)
        for pair in links[links.isin(list(rows)).all(axis=1)].to_numpy():
            first, last = sorted(rows.get_indexer(pair))
            radius, shade = (last - first) / 2, key.colour(shown) if last < len(markers) else GREY
            arc = radius * np.sin(angle), first + radius * (1 - np.cos(angle))
            axes.plot(*arc, color=shade, lw=0.9)
        shades = [key.colour(shown)] * len(markers) + [GREY] * len(linkers)
        axes.scatter(np.zeros(len(rows)), range(len(rows)), 16, shades, zorder=3)
        labels = [f"{shortened(gene, 14)} {own['frequency'][gene]:.0%}" for gene in markers]
        axes.set_yticks(range(len(rows)), labels + [shortened(g, 14) for g in linkers], fontsize=8)
        size = max(top, len(rows))
        axes.set(xticks=[], xlim=(-0.2, size / 2), ylim=(size - 0.5, -0.5), frame_on=False)
        axes.tick_params(length=0)
    return canvas(axes, 0)[0]
