import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from distnet import InputError, mixed_netNMF
from distnet.compute import steps
from tests.oracles import subtypes as oracle

GENES, PATIENTS = 53, 37
_rng = np.random.default_rng(0)
DATA = _rng.random((GENES, 4)) ** 3 @ _rng.random((4, PATIENTS)) + _rng.random((GENES, PATIENTS))
_weights = np.triu(_rng.random((GENES, GENES)) * (_rng.random((GENES, GENES)) < 0.1), 1)
LAPLACIAN = np.diag((_weights + _weights.T).sum(axis=1)) - _weights - _weights.T


def start(k, data=DATA):
    loadings = np.random.default_rng(k).random((k, data.shape[1]))
    return oracle.start_basis(data, loadings), loadings


def assert_same_fit(found, expected, tolerance=1e-9):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.max(theirs))


@pytest.mark.parametrize("k", [1, 2, 3, 4, 5, 7, 10, 20])
@pytest.mark.parametrize("strength", [0, 200])
def test_matches_the_oracle(k, strength):
    basis, loadings = start(k)
    expected = oracle.netnmf(DATA, LAPLACIAN, basis, loadings, strength, maxiter=12)
    assert_same_fit(mixed_netNMF(DATA, LAPLACIAN, k, strength, 12, H0=loadings), expected)


def test_matches_the_oracle_when_all_edges_weigh_the_same():
    edges, (basis, loadings) = (LAPLACIAN < 0).astype(float), start(5)
    laplacian = np.diag(edges.sum(axis=1)) - edges
    expected = oracle.netnmf(DATA, laplacian, basis, loadings, 200, maxiter=12)
    assert_same_fit(mixed_netNMF(DATA, laplacian, 5, 200, 12, H0=loadings), expected)


@pytest.mark.parametrize("execution", ["whole", "blocked"])
@pytest.mark.parametrize(
    ("maxiter", "tolerances"),
    [(1, (0, 0)), (250, (1e6, 0)), (250, (13.0, 0)), (250, (0, 0.05)), (250, (0, 1e-8))],
)
def test_stops_when_the_oracle_does(execution, maxiter, tolerances):
    k = 1 if tolerances[1] == 1e-8 else 3
    basis, loadings = start(k)
    expected = oracle.netnmf(DATA, LAPLACIAN, basis, loadings, 200, maxiter, tolerances)
    given = {"W0": basis, "H0": loadings, "execution": execution}
    assert expected[2] < 250
    assert_same_fit(
        mixed_netNMF(DATA, LAPLACIAN, k, 200, maxiter, 1e-15, *tolerances, **given), expected
    )


@settings(max_examples=8)
@given(st.integers(10, GENES), st.integers(3, PATIENTS), st.sampled_from("CF"))
def test_blocked_agrees_with_whole_for_any_chunking(genes, patients, order):
    lazy = da.from_array(DATA, (genes, patients)).map_blocks(np.array, order=order, dtype=float)
    found = mixed_netNMF(lazy, LAPLACIAN, maxiter=5, seed=3, execution="blocked")
    assert_same_fit(found, mixed_netNMF(DATA, LAPLACIAN, maxiter=5, seed=3))


@pytest.mark.parametrize("execution", ["whole", "blocked"])
def test_float32_stays_float32_and_close(execution):
    found = mixed_netNMF(DATA.astype(np.float32), LAPLACIAN, maxiter=20, execution=execution)
    assert found[0].dtype == found[1].dtype == np.float32
    assert_same_fit(found, mixed_netNMF(DATA, LAPLACIAN, maxiter=20), 1e-3)


@pytest.mark.parametrize("wrap", [pd.DataFrame, sparse.csr_matrix, da.from_array, xr.DataArray])
def test_takes_any_kind_of_array(wrap):
    found = mixed_netNMF(wrap(DATA), wrap(LAPLACIAN), maxiter=4)
    assert_same_fit(found, mixed_netNMF(DATA, LAPLACIAN, maxiter=4), 1e-14)


def test_the_seed_sets_the_start():
    first, again, other = (mixed_netNMF(DATA, LAPLACIAN, maxiter=1, seed=s)[1] for s in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()


@pytest.mark.parametrize("data", [np.zeros_like(DATA), np.tile(DATA[:, :1], PATIENTS)])
def test_data_of_lower_rank_than_k_is_fitted(data):
    basis, loadings, _, residual = mixed_netNMF(data, LAPLACIAN, 4, l=0)
    assert residual < 1e-4
    np.testing.assert_allclose(basis @ loadings, data, atol=1e-4)


class Reads:
    """Counts the reads of blocks, and fails at one of them."""

    def __init__(self, fail_at=None):
        self.count, self.fail_at = 0, fail_at

    def data(self, values=DATA):
        return da.from_array(values, (-1, 20)).map_blocks(self.read, meta=values[:0], name="read")

    def read(self, block):
        self.count += 1
        if self.count == self.fail_at:
            raise OSError("lost")
        return block


def test_an_iteration_reads_the_data_once_and_its_graph_does_not_grow():
    reads, sizes = Reads(), []

    def scheduler(graph, keys, **options):
        sizes.append(len(graph.__dask_graph__()))
        return dask.get(graph, keys, **options)

    with dask.config.set(scheduler=scheduler):
        mixed_netNMF(reads.data(), LAPLACIAN, maxiter=10, execution="blocked")
    assert reads.count == 2 * (10 + 1)  # and once more for H
    assert len(set(sizes[1:-1])) == 1


def test_a_blocked_solve_resumes_and_only_from_its_own_state(tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "SAVE_INTERVAL_SECONDS", 0)

    def solve(data, **more):
        with dask.config.set(scheduler="sync"):
            return mixed_netNMF(data, LAPLACIAN, maxiter=12, execution="blocked", **more)

    with pytest.raises(OSError, match="lost"):
        solve(Reads(fail_at=19).data(), checkpoint=tmp_path)
    other = Reads().data(DATA[::-1].copy())
    assert_same_fit(solve(other, checkpoint=tmp_path), solve(other), 0)
    resumed = Reads()
    assert_same_fit(solve(resumed.data(), checkpoint=tmp_path), solve(Reads().data()), 0)
    assert resumed.count == 2 * 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": DATA.T}, "genes × patients"),
        ({"data": DATA[0]}, "matrix of numbers"),
        ({"data": DATA - 1}, "negative"),
        ({"data": np.where(DATA > 2, np.nan, DATA)}, "NaN"),
        ({"data": np.where(DATA > 2, np.nan, DATA), "execution": "blocked"}, "NaN"),
        ({"data": DATA[:, :2]}, "more than"),
        ({"KNN_glap": np.abs(LAPLACIAN)}, "Laplacian"),
        ({"W0": np.ones((3, GENES))}, "W0 must have the shape"),
        ({"l": -1}, "at least 0"),
    ],
)
def test_refuses_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        mixed_netNMF(**{"data": DATA, "KNN_glap": LAPLACIAN} | change)
