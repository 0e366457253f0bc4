import contextlib
from unittest import mock

import dask
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from distnet.subtypes.netnmf import inversion
from distnet.subtypes.netnmf.influence import influence_graph, smoothing_kernel
from distnet.subtypes.netnmf.kernels.network import laplacian
from tests.oracles import subtypes as oracle


@st.composite
def graphs(draw):
    """Sparse enough to have lone genes, small components and ties."""
    n = draw(st.integers(2, 90))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    return n, *np.nonzero(np.triu(rng.random((n, n)) < draw(st.floats(0.5, 6)) / n, 1))


@contextlib.contextmanager
def in_tiles_of(rows):
    with mock.patch.multiple(inversion, ONE_TILE_UP_TO=rows, TILE_ROWS=rows):
        yield


TILE_ROWS = st.sampled_from([13, 32, 100])


@given(graphs(), st.floats(0, 0.99), st.booleans(), TILE_ROWS)
def test_smoothing_kernel_matches_the_general_inverse(graph, alpha, symmetric, rows):
    expected = oracle.smoothing_kernel(oracle.adjacency_matrix(*graph), alpha, symmetric)
    with in_tiles_of(rows):
        bands = smoothing_kernel(*graph, alpha, symmetric)
    found = np.vstack(dask.compute(*bands, scheduler="sync"))
    np.testing.assert_allclose(found, expected, atol=1e-12)
    assert found.min() >= 0


@given(graphs(), st.integers(1, 12), TILE_ROWS)
def test_influence_graph_matches_the_oracle(graph, neighbours, rows):
    expected = oracle.influence_graph(oracle.adjacency_matrix(*graph), neighbours)
    with in_tiles_of(rows):
        edges = influence_graph(*graph, neighbours, 0.01).compute(scheduler="sync")
    found = laplacian(graph[0], *edges).toarray()
    np.testing.assert_array_equal(found, np.diag(expected.sum(axis=1)) - expected)


def test_an_inversion_holds_little_more_than_half_the_matrix():
    n, held = 400, []

    def weigh(key, result, graph, state, worker):
        arrays = (a for a in state["cache"].values() if isinstance(a, np.ndarray))
        held.append(sum(a.size for a in arrays if a.base is None))

    with in_tiles_of(25):
        edges = influence_graph(n, np.arange(n - 1), np.arange(1, n), 3, 0.01)
    edges.compute(scheduler="sync", callbacks=[(None, None, None, weigh, None)])
    assert 0.5 < max(held) / n**2 < 0.7
