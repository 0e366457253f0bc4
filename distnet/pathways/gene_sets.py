"""Gene sets, between a labelled Dataset and a sparse matrix."""

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.compute.steps import compute, share
from distnet.errors import InputError
from distnet.store.chunks import rows_per_chunk
from distnet.store.sparse import compressed, csr_meta, dense_view, sparse_blocks


def member_matrix(gene_sets: xr.Dataset, genes: pd.Index | None = None) -> sparse.csr_array:
    """Ones for each set's members among `genes`, by default the Dataset's own."""
    if "member" not in gene_sets or {*gene_sets["member"].dims} != {"gene_set", "gene"}:
        raise InputError("Gene sets need member (gene_set, gene), as read_gene_sets returns them.")
    listed = gene_sets["member"].transpose("gene_set", "gene").data
    if isinstance(listed, np.ndarray):
        matrix = compressed(listed)
    else:
        blocks = compute(*sparse_blocks(listed).to_delayed(optimize_graph=False).ravel())
        matrix = sparse.vstack(blocks, format="csr")
    matrix = (matrix > 0).astype(float)  # aligning fills gaps with NaN
    if genes is None:
        return matrix
    position = genes.get_indexer(gene_sets.indexes["gene"])
    (kept,) = np.nonzero(position >= 0)
    entries = np.ones(len(kept)), (kept, position[kept])
    return (matrix @ sparse.csr_array(entries, (len(position), len(genes)))).sorted_indices()


def _as_array(member: sparse.csr_array) -> Array | da.Array:
    """Lazy if it is more than a chunk."""
    member, (n_sets, n_genes) = member.astype(np.uint8), member.shape
    if n_sets <= (step := rows_per_chunk(n_genes, 1)):
        return member.toarray()
    shared = share(member=member)["member"]
    blocks = [
        da.from_delayed(
            shared[first : first + step],
            (min(step, n_sets - first), n_genes),
            meta=csr_meta(np.uint8),
        )
        for first in range(0, n_sets, step)
    ]
    return dense_view(da.concatenate(blocks))


def restricted(gene_sets: xr.Dataset, genes: pd.Index) -> xr.Dataset:
    """The sets that have a member among `genes`, with their sizes before and after."""
    own = gene_sets.indexes["gene"]
    everything = member_matrix(gene_sets, genes.append(own.difference(genes)))
    member = everything[:, : len(genes)]
    is_kept = np.diff(member.indptr) > 0
    if not is_kept.any():
        raise InputError("No gene set has a member among the genes that were listed and sequenced.")
    return xr.Dataset(
        {
            "member": (("gene_set", "gene"), _as_array(member[is_kept])),
            "genes": ("gene_set", np.diff(member.indptr)[is_kept]),
            "listed_genes": ("gene_set", np.diff(everything.indptr)[is_kept]),
        },
        {"gene_set": gene_sets.indexes["gene_set"][is_kept], "gene": genes},
    )
