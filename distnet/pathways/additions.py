"""Genes that the factorisation adds to sets, and the evidence for each."""

import numpy as np
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.omics.network import adjacency
from distnet.pathways.links import link_p

PAIRS_AT_ONCE = 10_000


def positions(result: xr.Dataset) -> tuple[Array, Array]:
    """The set and the gene of each addition; -1 for one that was cut from the labels."""
    return (
        result.indexes["gene_set"].get_indexer(result["added_set"].to_numpy()),
        result.indexes["gene"].get_indexer(result["added_gene"].to_numpy()),
    )


def with_evidence(
    result: xr.Dataset, member: sparse.csr_array, network: xr.Dataset, p: Array, alpha: float | None
) -> xr.Dataset:
    """Keep the additions that a group supports, each with the one that pulls it hardest.

    `p` (group, addition) is that of each gene alone. A group supports an addition when its set
    passes at `alpha`, and so does the gene, corrected for all genes. None asks for no support.
    """
    gene_set, gene = positions(result)
    p = np.minimum(p * result["factorised"].size, 1)
    is_supported = np.ones(p.shape, bool)
    if alpha is not None:
        is_supported = (p < alpha) & (result["q"].to_numpy()[:, gene_set] < alpha)
    pull = result["association"].to_numpy()[:, gene_set] * result["factorised"].to_numpy()[:, gene]
    (kept,) = np.nonzero(is_supported.any(0))
    group = np.where(is_supported, pull, -1).argmax(0)[kept]
    gene_set, gene, edges = gene_set[kept], gene[kept], adjacency(network, result["gene"])
    neighbours = _neighbours(gene_set, gene, member, edges, result["gene"].to_numpy())
    links = np.array([len(names) for names in neighbours], int)
    evidence = {
        "group": result["group"].to_numpy()[group],
        "frequency": result["frequency"].to_numpy()[group, gene],
        "p": p[group, kept],
        "links": links,
        "link_p": link_p(links, gene_set, gene, member, np.diff(edges.indptr)),
        "neighbours": np.array([", ".join(names) for names in neighbours], object),
    }
    columns = {f"added_{name}": ("addition", values) for name, values in evidence.items()}
    return result.isel(addition=kept).assign(columns)


def grown(member: sparse.csr_array, result: xr.Dataset) -> sparse.csr_array:
    """1 for a set's members and 2 for its added genes."""
    gene_set, gene = positions(result)
    is_here = (gene_set >= 0) & (gene >= 0)
    entries = np.full(is_here.sum(), 2), (gene_set[is_here], gene[is_here])
    return member + sparse.csr_array(entries, member.shape)


def _neighbours(
    gene_set: Array, gene: Array, member: sparse.csr_array, edges: sparse.csr_array, names: Array
) -> list[Array]:
    """The members of each set that its added gene has an edge to."""
    found = []
    for first in range(0, len(gene), PAIRS_AT_ONCE):
        pairs = slice(first, first + PAIRS_AT_ONCE)
        shared = edges[gene[pairs]] * member[gene_set[pairs]]
        found += np.split(names[shared.indices], shared.indptr[1:-1])
    return found
