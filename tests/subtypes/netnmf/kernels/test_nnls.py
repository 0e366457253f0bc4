import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from distnet.subtypes.netnmf.kernels.nnls import make_solver, nonnegative_loadings, set_basis, solve


def scipy_loadings(basis, profiles):
    return np.array([nnls(basis.T, profile, maxiter=1000)[0] for profile in profiles]).T


def errors(basis, profiles, loadings):
    return np.linalg.norm(profiles - loadings.T @ basis, axis=1)


@pytest.mark.parametrize("k", [*range(1, 21), 30])
@pytest.mark.parametrize("shared", [0, 20], ids=["distinct", "collinear"])
def test_matches_scipy(k, shared):
    rng = np.random.default_rng(k)
    basis = rng.random((k, 60)) ** 3 + shared * rng.random(60)
    profiles = rng.normal(0.3, 1, (40, k)) @ basis + rng.random((40, 60))
    found = nonnegative_loadings(basis, basis @ profiles.T, 0.0)
    np.testing.assert_allclose(found, scipy_loadings(basis, profiles), atol=1e-8)


@given(st.integers(2, 20), st.integers(0, 10**6))
def test_any_warm_start_ends_at_the_same_answer(k, seed):
    rng = np.random.default_rng(seed)
    basis, profiles = rng.random((k, 40)), rng.random((30, 40)) ** 4
    solver, loadings = make_solver(k), rng.integers(0, 2, (k, 30)).astype(float)
    set_basis(solver, basis)
    solve(solver, basis @ profiles.T, loadings, 0.0, 0, 30)
    np.testing.assert_allclose(loadings, scipy_loadings(basis, profiles), atol=1e-10)


@given(st.integers(2, 20), st.integers(1, 19), st.booleans(), st.integers(0, 10**6))
def test_a_singular_basis_still_reaches_the_minimum(k, rank, has_copies, seed):
    rng, rank = np.random.default_rng(seed), min(rank, k - 1)
    mixing = np.eye(rank + 1)[rng.integers(0, rank + 1, k), :rank]  # copies, and rows of zeros
    basis = (mixing if has_copies else rng.random((k, rank)) ** 3) @ rng.random((rank, 40))
    profiles = rng.random((30, 40)) ** 2
    found = nonnegative_loadings(basis, basis @ profiles.T, 0.0)
    assert (found >= 0).all()
    best = errors(basis, profiles, scipy_loadings(basis, profiles))
    np.testing.assert_array_less(errors(basis, profiles, found), best + 1e-9)


@pytest.mark.parametrize("noise", [1e-4, 1e-5, 1e-6, 1e-7, 1e-9])
def test_a_nearly_singular_basis_loses_no_more_than_its_gram_matrix_must(noise):
    rng = np.random.default_rng(0)
    for k in range(2, 21):
        rank = rng.integers(1, k)
        basis = rng.random((k, rank)) ** 3 @ rng.random((rank, 50))
        basis *= (1 + noise * rng.random((k, 50))) * 10.0 ** rng.integers(-3, 3, (k, 1))
        profiles = np.concatenate([rng.random((10, 50)) ** 2, rng.random((10, k)) @ basis])
        profiles /= np.linalg.norm(profiles, axis=1, keepdims=True)
        found = nonnegative_loadings(basis, basis @ profiles.T, 0.0)
        best = errors(basis, profiles, scipy_loadings(basis, profiles))
        np.testing.assert_array_less(errors(basis, profiles, found), best + 1e-7)


def test_loadings_are_floored():
    found = nonnegative_loadings(np.eye(2), np.array([[3.0, 0.0], [-1.0, 0.0]]), 1e-15)
    np.testing.assert_array_equal(found, [[3, 1e-15], [1e-15, 1e-15]])
