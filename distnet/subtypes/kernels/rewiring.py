"""Random networks in which each gene keeps its degree."""

import numpy as np

from distnet.arrays import Array
from distnet.jit import kernel

_SWAPS_PER_EDGE = 10


@kernel(allocates=True)
def _swap_edges(ends: Array, joined: Array, rng: np.random.Generator) -> None:
    for _ in range(_SWAPS_PER_EDGE * len(ends)):
        i, j = int(rng.random() * len(ends)), int(rng.random() * len(ends))
        side = int(rng.random() * 2)
        a, b, c, d = ends[i, 0], ends[i, 1], ends[j, side], ends[j, 1 - side]
        if a != d and c != b and not joined[a, d] and not joined[c, b]:
            joined[a, b] = joined[b, a] = joined[c, d] = joined[d, c] = False
            joined[a, d] = joined[d, a] = joined[c, b] = joined[b, c] = True
            ends[i, 1], ends[j, 1 - side] = d, b


def rewire(n_genes: int, ends: Array, rng: np.random.Generator) -> Array:
    """Swap the ends of random pairs of edges (edge, 2). Every gene keeps its degree."""
    ends, joined = np.array(ends, np.int64, order="C"), np.zeros((n_genes, n_genes), bool)
    joined[ends[:, 0], ends[:, 1]] = joined[ends[:, 1], ends[:, 0]] = True
    _swap_edges(ends, joined, rng)
    return ends
