"""The mixture's steps against its equations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from distnet.subtypes.mixture.choice import adjusted_rand_index
from distnet.subtypes.mixture.kernels.frequencies import STRENGTHS, estimate_frequencies
from distnet.subtypes.mixture.kernels.parameters import Mixture, Prior
from distnet.subtypes.mixture.model import expectation
from distnet.subtypes.mixture.patients import Patients, as_block
from tests.oracles import mixture as oracle

SEEDS = st.integers(0, 10**6)


def drawn(seed, n_patients=30, n_features=24, k=3):
    """Patients on three panels, with neighbourhoods of several genes and up to 40 hits."""
    rng = np.random.default_rng(seed)
    assayed = rng.integers(0, 4, (3, n_features))[rng.integers(3, size=n_patients)]
    hits = rng.binomial(assayed, rng.random((n_patients, 1)))
    columns = rng.lognormal(size=n_patients), rng.normal(size=n_patients), rng.random(n_patients)
    rate = rng.random(n_features) * 0.1 * (rng.random(n_features) < 0.7)
    shares = rng.dirichlet(np.ones(k)), rng.dirichlet(np.ones(3))
    frequency = rng.uniform(0.01, 0.99, (n_features, k))
    model = Mixture(
        frequency, rng.normal(size=n_features), *shares, rng.normal(size=k), np.array(0.6)
    )
    patients = Patients.to_fit(as_block(sparse.csr_array(hits), assayed, *columns), rate)
    return patients, model, (hits, assayed, *columns, rate)


def frequencies(hits, misses, prior):
    found = np.empty(hits.shape)
    return found, estimate_frequencies(hits, misses, prior, found)


@given(SEEDS)
def test_the_e_step_follows_the_equations(seed):
    patients, model, dense = drawn(seed)
    membership, given_burden, drivers, misses, _ = oracle.expectation(*dense, model)
    hits, assayed, exposure, *_, rate = dense
    found = expectation(patients, model)
    np.testing.assert_allclose(found.membership, membership, atol=1e-10)
    left_out = exposure * ((assayed - hits) @ rate)
    np.testing.assert_allclose(found.given_burden - left_out, given_burden, atol=1e-9)
    np.testing.assert_allclose(found.sums.hits, drivers, atol=1e-9)
    np.testing.assert_allclose(found.sums.misses, misses, atol=1e-9)


@given(SEEDS)
def test_the_trend_is_the_gradient_in_the_slopes(seed):
    patients, model, dense = drawn(seed)
    step = np.random.default_rng(seed).normal(size=len(model.slope)) * 1e-6
    above, below = (
        oracle.expectation(*dense, model._replace(slope=model.slope + sign * step))[-1]
        for sign in (1, -1)
    )
    gradient = expectation(patients, model).sums.trend[0]
    assert gradient @ step == pytest.approx((above - below) / 2, abs=1e-10)


@given(SEEDS, st.integers(1, 29))
def test_the_sums_of_blocks_add_up(seed, cut):
    patients, model, _ = drawn(seed)
    parts = [expectation(patients.taken(r), model).sums for r in np.split(np.arange(30), [cut])]
    for whole, first, second in zip(expectation(patients, model).sums, *parts, strict=True):
        np.testing.assert_allclose(first + second, whole, atol=1e-9)


def test_hundreds_of_hits_do_not_underflow():
    model = Mixture(
        np.tile([1e-4, 2e-4], (500, 1)),
        np.zeros(500),
        np.ones(2) / 2,
        np.ones(3) / 3,
        np.zeros(2),
        np.array(1.0),
    )
    block = as_block(sparse.csr_array(np.ones((1, 500), int)), np.ones((1, 500)), *np.zeros((3, 1)))
    found = expectation(Patients.to_fit(block, np.zeros(500)), model)
    assert found.given_burden[0] == pytest.approx(500 * np.log(2e-4) - np.log(6))


@given(SEEDS)
def test_frequencies_are_posterior_means(seed):
    hits, misses = np.random.default_rng(seed).uniform(1, 30, (2, 6, 3))
    expected, evidence = oracle.frequencies_of_drivers(hits, misses, STRENGTHS[0])
    found = frequencies(hits, misses, Prior(np.ones(6), has_founders=False))
    np.testing.assert_allclose(found[0], expected, rtol=1e-6)
    assert found[1] == pytest.approx(evidence, rel=1e-6)


def test_a_doubtful_gene_differs_between_subtypes_only_on_strong_evidence():
    hits = np.array([[8.0, 3.0]] * 50 + [[40.0, 1.0]])
    found, _ = frequencies(hits, 100 - hits, Prior(np.zeros(51), has_founders=True))
    assert found[0, 0] - found[0, 1] < 0.005
    np.testing.assert_allclose(found[-1], [0.4, 0.01], atol=0.02)


def test_a_founder_is_carried_by_all_unless_several_patients_lack_it():
    hits, misses = np.array([[40.0, 0.0], [0.0, 40.0]]), np.array([[1.0, 52.0], [41.0, 12.0]])
    found, _ = frequencies(hits, misses, Prior(np.ones(2), has_founders=True))
    np.testing.assert_allclose(found.diagonal(), [0.995, 40 / 52], atol=0.015)


@given(SEEDS)
def test_the_rand_index_is_scikit_learns(seed):
    first, second = np.random.default_rng(seed).integers(4, size=(2, 40))
    assert adjusted_rand_index(first, second) == pytest.approx(adjusted_rand_score(first, second))
