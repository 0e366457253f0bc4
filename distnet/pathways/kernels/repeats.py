"""Which gene sets only repeat a better one."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from distnet.arrays import Array
from distnet.jit import inlined, kernel

# A set repeats a better one that holds this share of its signal.
REPEATED_SHARE = 0.75
MOST_SETS_LED = 2


class _Lists(NamedTuple):
    starts: Array
    items: Array


def repeats(member: sparse.csr_array, signal: Array, leader: Array, order: Array) -> Array:
    """For each set, the better one that it only repeats, or -1.

    That is a set, itself no repeat, which holds this one's leading gene and most of its `signal`.
    Once a gene leads two sets, any further set that it leads repeats the closer of them.
    """
    order = order[leader[order] >= 0]
    by_set = sparse.csr_array(member[order] * (signal > 0))
    by_set.eliminate_zeros()
    genes, sets = (
        _Lists(m.indptr.astype(int), m.indices.astype(int)) for m in (by_set, by_set.tocsc())
    )
    found, same_as = np.full(len(order), -1), np.full(member.shape[0], -1)
    signal, leader = signal.astype(float), leader[order].astype(int)
    _find(genes, sets, signal, leader, np.zeros(len(signal)), found)
    same_as[order] = np.where(found < 0, -1, order[found])
    return same_as


@kernel
def _find(
    genes: _Lists, sets: _Lists, signal: Array, leader: Array, own: Array, out: Array
) -> None:
    """Sets are numbered from the best. `own` holds the signal of one set's genes at a time."""
    for this in range(len(out)):
        for at in range(genes.starts[this], genes.starts[this + 1]):
            own[genes.items[at]] = signal[genes.items[at]]
        enough = REPEATED_SHARE * _sum_over(own, genes, this)
        n_led, closest, most = 0, -1, 0.0
        for at in range(sets.starts[leader[this]], sets.starts[leader[this] + 1]):
            other = sets.items[at]
            if other == this:
                out[this] = closest if n_led == MOST_SETS_LED else -1
                break
            if out[other] < 0:
                shared = _sum_over(own, genes, other)
                if shared >= enough:
                    out[this] = other
                    break
                if leader[other] == leader[this]:
                    n_led += 1
                    closest, most = (other, shared) if shared > most else (closest, most)
        for at in range(genes.starts[this], genes.starts[this + 1]):
            own[genes.items[at]] = 0


@inlined
def _sum_over(values: Array, genes: _Lists, gene_set: int) -> float:
    total = 0.0
    for at in range(genes.starts[gene_set], genes.starts[gene_set + 1]):
        total += values[genes.items[at]]
    return total
