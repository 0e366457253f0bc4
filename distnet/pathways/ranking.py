"""The order of each group's sets, the genes that they stand on, and which sets repeat others."""

import numpy as np
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.pathways.comparison import PAIR
from distnet.pathways.kernels.repeats import repeats

DRIVING_GENES = 5
# A score starts to count at the first z, and counts in full from the second.
LEAST_Z, CLEAR_Z = 1.0, 3.0


def main_genes(member: sparse.csr_array, target: xr.DataArray) -> Array:
    """Each set's genes with the most in `target`, as (group, set, place); -1 pads."""
    found = np.full((len(target), member.shape[0], DRIVING_GENES), -1, np.int32)
    for places, values in zip(found, target.to_numpy(), strict=True):
        genes = np.argsort(-values, kind="stable")[: np.count_nonzero(values > 0)]
        gene_set, column = (listed := member[:, genes].sorted_indices()).tocoo().coords
        place = np.arange(listed.nnz) - listed.indptr[gene_set]
        is_kept = place < DRIVING_GENES
        places[gene_set[is_kept], place[is_kept]] = genes[column[is_kept]]
    return found


def leading_genes(member: sparse.csr_array, target: xr.DataArray) -> Array:
    """The name of each pair's gene with the most in `target`, or "" if none has any."""
    return np.append(target["gene"].to_numpy(), "")[main_genes(member, target)[..., 0]]


def driving_genes(member: sparse.csr_array, target: xr.DataArray, frequency: Array) -> Array:
    """Each pair's main genes as text, such as "TP53 (84%), CDKN2A (9.3%)"."""
    names, rows = target["gene"].to_numpy(), []
    for genes, shares in zip(main_genes(member, target), frequency, strict=True):
        labels = {j: f"{names[j]} ({100 * shares[j]:.3g}%)" for j in np.unique(genes).tolist()}
        rows.append([", ".join([labels[j] for j in row if j >= 0]) for row in genes.tolist()])
    return np.array(rows, object)


def ranked(
    association: xr.DataArray,
    z: Array,
    member: sparse.csr_array,
    target: xr.DataArray,
    sets_apart_first: bool,
) -> xr.Dataset:
    """Each pair's `rank` and `same_as`. The order is by score, then by z.

    With `sets_apart_first`, a score counts as far as z shows that the group has more of the set.
    """
    scores, z = association.to_numpy(), np.nan_to_num(z, nan=CLEAR_Z)
    counted = scores * (z >= LEAST_Z) * np.minimum(z / CLEAR_Z, 1) if sets_apart_first else scores
    order = np.lexsort((-scores, -z, -counted))
    names = np.append(association["gene_set"].to_numpy(), "")
    leader = main_genes(member, target)[..., 0]
    same_as = [repeats(member, *each) for each in zip(target.values, leader, order, strict=True)]
    return xr.Dataset(
        {"rank": (PAIR, order.argsort(1) + 1), "same_as": (PAIR, names[np.array(same_as)])},
        association.coords,
    )
