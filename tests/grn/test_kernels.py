import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distnet.grn.kernels.block import Regressions, fit_block
from distnet.grn.kernels.path import Schedule
from distnet.grn.kernels.penalties import CODES
from tests.oracles import grn as oracle


def problem(seed, samples, regulators, programs=3):
    """Correlated regulators of unequal scale, among which the support keeps changing."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(samples, programs)) @ random.normal(
        size=(programs, regulators + 1)
    )
    values = (values + random.normal(size=values.shape)) * random.lognormal(0, 0.5, regulators + 1)
    start = random.normal(0, 0.3, regulators) * (random.random(regulators) < random.random())
    return *oracle.scaled(values[:, 1:], values[:, 0]), start


def fit(a, b, start, sparsities, penalty, itself=-1, dtype=np.float64, tolerance=1e-6):
    regressions = Regressions(a.T @ a, (b @ a)[None], np.array([b @ b]), np.array([itself]))
    schedule = Schedule(CODES[penalty], np.array(sparsities), 200, tolerance)
    return fit_block(regressions, start[None], schedule, dtype)


@pytest.mark.parametrize("penalty", CODES)
@given(st.integers(0, 1000), st.integers(3, 60), st.integers(2, 300), st.data())
def test_screening_changes_no_coefficient_and_no_error(penalty, seed, samples, regulators, data):
    k = data.draw(st.integers(1, regulators - 1))
    itself = data.draw(st.integers(-1, regulators - 1))
    a, b, start = problem(seed, samples, regulators)
    x, errors = oracle.solve(a, b, start, k, penalty, itself)
    found = fit(a, b, start, [k], penalty, itself)
    np.testing.assert_allclose(found.mean[0], x, atol=1e-11)
    assert found.iterations.item() == len(errors)
    np.testing.assert_allclose(found.error[0, : len(errors)] * (b @ b), errors, atol=1e-12)


@pytest.mark.parametrize("penalty", CODES)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 2e-5)])
def test_a_path_is_summarised_over_its_sparsities(penalty, dtype, tolerance):
    a, b, start = problem(1, 80, 500)
    sparsities = [1, 2, 3, 8, 9, 24, 25, 60]
    path = np.array([oracle.solve(a, b, start, k, penalty)[0] for k in sparsities])
    steps = np.diff([0, *sparsities])
    found = fit(a, b, start, sparsities, penalty, dtype=dtype)
    entry = oracle.published_scores(path[:, None], sparsities)
    np.testing.assert_array_equal(found.entry, entry.astype(dtype))
    np.testing.assert_allclose(found.mean[0], np.average(path, 0, steps), atol=tolerance)
    np.testing.assert_allclose(found.mean_size[0], np.average(abs(path), 0, steps), atol=tolerance)


@pytest.mark.parametrize("k", [1, 5, 30])
def test_ties_go_to_the_lowest_index_even_beyond_the_working_set(k):
    # The copies are orthogonal to b, so they begin outside and enter once x has moved.
    random = np.random.default_rng(0)
    a = np.zeros((102, 160))
    a[0, 0] = a[1, 0] = 1
    a[2:, 1:100] = 1e-3 * random.normal(size=(100, 99))
    a[1, 100:] = 0.25
    b = np.concatenate([[1, 0], 1e-3 * random.normal(size=100)])
    x = fit(*oracle.scaled(a, b), np.zeros(160), [k + 1], "l0").mean[0]
    assert np.flatnonzero(x).tolist() == [0, *range(100, 100 + k)]


def test_a_fit_stops_at_the_tolerance_and_its_error_stays():
    a, _, _ = problem(0, 400, 6, programs=0)
    b = a[:, 2] - a[:, 4]
    _, errors = oracle.solve(a, b, np.zeros(6), 2, "l0", tolerance=1e-3)
    found = fit(a, b, np.zeros(6), [2], "l0", tolerance=1e-3)
    assert found.iterations.item() == len(errors) < 200
    np.testing.assert_allclose(found.error[0, len(errors) - 1 :] * (b @ b), errors[-1])


@pytest.mark.parametrize("penalty", CODES)
def test_a_target_of_zeros_has_no_regulator(penalty):
    a, b, _ = problem(0, 20, 50)
    found = fit(a, 0 * b, np.zeros(50), [1, 10], penalty, tolerance=0.0)
    assert not found.entry.any()
    assert not found.error.any()
