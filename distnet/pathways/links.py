"""What the network says of a set: which members are central, and which genes it links to it."""

import numpy as np
from scipy import sparse, special

from distnet.arrays import Array
from distnet.pathways.pathway_options import FactorisationOptions


def link_p(
    links: Array, gene_set: Array, gene: Array, member: sparse.csr_array, degree: Array
) -> Array:
    """The chance that a gene has so many links to a set, were its edges rewired at random."""
    share = member @ degree / max(degree.sum(), 1)
    return special.bdtrc(links.astype(np.int64) - 1, degree[gene].astype(np.int64), share[gene_set])


def given_weights(
    member: sparse.csr_array, adjacency: sparse.csr_array, centrality: float
) -> sparse.csr_array:
    """V0 (set, gene), each set summing to 1. A member counts more for its edges to the others.

    So TP53 weighs more in the set that is built around it than in one that merely lists it.
    """
    weights = member
    if centrality:
        weights = (member + member * (member @ adjacency)).power(centrality)
    return sparse.diags_array(1 / weights.sum(1)) @ weights


def allowed_genes(
    member: sparse.csr_array, adjacency: sparse.csr_array, options: FactorisationOptions
) -> sparse.csr_array | None:
    """Each set's members and the genes that are linked to it; None if every gene may enter."""
    if options.min_links == 0:
        return None
    links = (member @ adjacency).tocoo()
    enough = links.data >= options.min_links
    gene_set, gene = links.row[enough], links.col[enough]
    chance = link_p(links.data[enough], gene_set, gene, member, np.diff(adjacency.indptr))
    linked = sparse.csr_array((chance <= options.link_p, (gene_set, gene)), member.shape)
    return (member + linked) > 0
