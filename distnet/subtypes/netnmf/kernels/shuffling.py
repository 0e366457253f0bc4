"""Random cohorts that keep their margins."""

import numpy as np
from scipy import sparse

from distnet.arrays import Array
from distnet.jit import kernel

_ROUNDS_OF_TRADES = 40


@kernel(allocates=True)
def _trade(first: Array, second: Array, holders: Array, rng: np.random.Generator) -> None:
    """Deal the genes that only one of two patients has back to them at random."""
    for gene in first:
        holders[gene] += 1
    for gene in second:
        holders[gene] += 1
    n_shared = 0
    for genes in (first, second):  # the shared genes go to the front, and stay
        n_shared = 0
        for i in range(len(genes)):
            if holders[genes[i]] == 2:
                genes[i], genes[n_shared] = genes[n_shared], genes[i]
                n_shared += 1
    for i in range(n_shared, len(first)):
        pick = i + int(rng.random() * (len(first) - i + len(second) - n_shared))
        if pick < len(first):
            first[i], first[pick] = first[pick], first[i]
        else:
            pick += n_shared - len(first)
            first[i], second[pick] = second[pick], first[i]
    for genes in (first, second):
        for gene in genes:
            holders[gene] = 0


@kernel(allocates=True)
def _trade_in_pairs(
    starts: Array, genes: Array, pairs: Array, holders: Array, rng: np.random.Generator
) -> None:
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        _trade(genes[starts[a] : starts[a + 1]], genes[starts[b] : starts[b + 1]], holders, rng)


def shuffle_mutations(
    mutated: sparse.csr_array, strata: Array, rng: np.random.Generator
) -> sparse.csr_array:
    """Keep each patient's count, and each gene's within each stratum (the curveball method)."""
    starts, genes = mutated.indptr.astype(np.int64), mutated.indices.astype(np.int64)
    holders = np.zeros(mutated.shape[1], np.int8)
    for _ in range(_ROUNDS_OF_TRADES):
        order = np.lexsort((rng.random(len(strata)), strata))
        neighbours = np.column_stack([order[:-1], order[1:]])
        pairs = neighbours[strata[order[:-1]] == strata[order[1:]]]
        _trade_in_pairs(starts, genes, pairs, holders, rng)
    return sparse.csr_array((mutated.data, genes, starts), mutated.shape).sorted_indices()
