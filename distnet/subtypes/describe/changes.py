"""Where the drivers' variants lie in the protein, counted by subtype. No patient is named."""

import dask
import numpy as np
import pandas as pd
import xarray as xr

from distnet.arrays import Array
from distnet.compute.lazy import spans_of, whole
from distnet.compute.steps import compute
from distnet.omics.alterations import EFFECT_WORDS, Effect
from distnet.omics.mutations import alterations
from distnet.omics.variants import Variants, variants

MOST_GENES = 50
_KEYS = ["gene", "codon", "effect"]


def protein_changes(
    mutations: xr.Dataset, drivers: xr.Dataset, group: Array, n_groups: int
) -> xr.Dataset:
    """Count the carriers of each class of variant at each codon of the leading drivers.

    Parameters
    ----------
    mutations
        As `read_mutations` returns them. Without positions the answer is empty.
    drivers
        From `find_drivers`.
    group, n_groups
        Each patient's `counted_group` at each k, or -1; and their number.

    Returns
    -------
    `change_gene`, `change_codon` and `change_effect` (change), with the genes that drive the most
    tumours first, and `change_carriers` (counted_group, change).
    """
    driving = drivers["driver_frequency"].to_series()[drivers["weight"].to_numpy() > 0.5]
    genes = driving.nlargest(MOST_GENES).index
    if "variants" not in mutations or genes.empty:
        return xr.Dataset()
    blocks = zip(variants(mutations, genes), spans_of(alterations(mutations), 0), strict=True)
    parts = compute(*(dask.delayed(_counted)(found, whole(group[rows])) for found, rows in blocks))
    counts = pd.concat(parts).groupby([*_KEYS, "group"]).sum()
    if counts.empty:
        return xr.Dataset()
    table = counts.unstack("group", fill_value=0).reindex(columns=range(n_groups), fill_value=0)
    gene, codon, effect = (table.index.get_level_values(key).to_numpy() for key in _KEYS)
    return xr.Dataset(
        {
            "change_gene": ("change", genes.to_numpy(object)[gene]),
            "change_codon": ("change", codon),
            "change_effect": ("change", np.array(EFFECT_WORDS, object)[effect]),
            "change_carriers": (("counted_group", "change"), table.to_numpy(np.int32).T),
        }
    )


def _counted(found: Variants, group: Array) -> "pd.Series[int]":
    table = pd.DataFrame({key: getattr(found, key) for key in ("row", *_KEYS)})
    table = table[(found.codon > 0) & (found.effect != Effect.SILENT)].drop_duplicates()
    table = pd.concat(table.assign(group=at_k) for at_k in group[table["row"]].T)
    return table[table["group"] >= 0].groupby([*_KEYS, "group"]).size()
