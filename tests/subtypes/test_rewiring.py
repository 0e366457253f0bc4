from collections import Counter

import numpy as np

from distnet.subtypes.kernels.rewiring import rewire


def test_rewiring_keeps_degrees_and_makes_no_loop_or_double_edge():
    rng = np.random.default_rng(0)
    ends = np.argwhere(np.triu(rng.random((60, 60)) < 0.1, 1))
    rewired = rewire(60, ends, rng)
    before, after = ({frozenset(edge) for edge in edges.tolist()} for edges in (ends, rewired))
    assert Counter(rewired.ravel()) == Counter(ends.ravel())
    assert len(after) == len(before)
    assert all(len(edge) == 2 for edge in after)
    assert len(after & before) < 0.3 * len(before)
