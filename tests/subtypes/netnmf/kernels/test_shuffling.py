from collections import Counter

import numpy as np
from scipy import sparse, stats

from distnet.subtypes.netnmf.kernels.shuffling import shuffle_mutations


def test_shuffles_keep_burdens_and_each_panels_gene_frequencies():
    rng = np.random.default_rng(0)
    panels = rng.integers(0, 3, 90)
    mutated = rng.random((90, 40)) < rng.random((90, 1)) * rng.random((3, 40))[panels]
    shuffled = shuffle_mutations(sparse.csr_array(mutated.astype(np.int8)), panels, rng).toarray()
    assert shuffled.max() == 1
    np.testing.assert_array_equal(shuffled.sum(axis=1), mutated.sum(axis=1))
    for panel in range(3):
        rows = panels == panel
        np.testing.assert_array_equal(shuffled[rows].sum(axis=0), mutated[rows].sum(axis=0))
    assert (shuffled & mutated).sum() < 0.65 * mutated.sum()


def test_every_matrix_with_the_margins_is_as_likely():
    mutated, rng = sparse.csr_array([[1, 1, 0], [1, 0, 0], [0, 0, 1]]), np.random.default_rng(0)
    draws = (shuffle_mutations(mutated, np.zeros(3), rng).toarray().tobytes() for _ in range(300))
    counts = list(Counter(draws).values())
    assert len(counts) == 5
    assert stats.chisquare(counts).pvalue > 0.01
