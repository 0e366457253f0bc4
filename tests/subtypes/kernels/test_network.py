import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from distnet.subtypes.kernels.network import influence_graph, laplacian, smoothing_kernel
from tests.oracles import subtypes as oracle


@st.composite
def graphs(draw):
    """Sparse enough to have lone genes, small components and ties."""
    n = draw(st.integers(2, 90))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    return n, *np.nonzero(np.triu(rng.random((n, n)) < draw(st.floats(0.5, 6)) / n, 1))


@given(graphs(), st.floats(0, 0.99), st.booleans())
def test_smoothing_kernel_matches_the_general_inverse(graph, alpha, symmetric):
    expected = oracle.smoothing_kernel(oracle.adjacency_matrix(*graph), alpha, symmetric)
    found = smoothing_kernel(*graph, alpha, symmetric)
    np.testing.assert_allclose(found, expected, atol=1e-12)
    assert found.min() >= 0


@given(graphs(), st.integers(1, 12))
def test_influence_graph_matches_the_oracle(graph, neighbours):
    expected = oracle.influence_graph(oracle.adjacency_matrix(*graph), neighbours)
    found = laplacian(graph[0], *influence_graph(*graph, neighbours, 0.01)).toarray()
    np.testing.assert_array_equal(found, np.diag(expected.sum(axis=1)) - expected)
