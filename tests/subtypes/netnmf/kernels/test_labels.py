from itertools import combinations

import numpy as np
from scipy.optimize import nnls
from sklearn.metrics import adjusted_rand_score

from distnet.subtypes.netnmf.kernels.labels import label, mean_over_runs, pairwise_rand_indices
from distnet.subtypes.netnmf.kernels.tall_products import aligned_rows


def test_a_label_is_the_largest_loading_and_an_empty_basis_gives_none():
    rng = np.random.default_rng(0)
    bases, profiles = rng.random((4, 5, 30), np.float32), aligned_rows(25, 30, np.float32)
    bases[3], profiles[:, :30] = 0, rng.random((25, 30)) ** 3
    expected = [[nnls(basis.T, x[:30])[0].argmax() for x in profiles] for basis in bases[:3]]
    np.testing.assert_array_equal(label(profiles, bases), [*expected, [-1] * 25])


def test_rand_indices_match_scikit_learn_on_the_patients_in_both_runs():
    rng = np.random.default_rng(0)
    labels = np.where(rng.random((5, 60)) < 0.6, np.arange(60) % 3, rng.integers(-1, 3, (5, 60)))
    pairs = [pair[:, pair.min(axis=0) >= 0] for pair in map(np.array, combinations(labels, 2))]
    expected = [adjusted_rand_score(*pair) for pair in pairs]
    np.testing.assert_allclose(pairwise_rand_indices(labels, 3), expected)


def test_runs_that_separate_nobody_do_not_count_as_agreeing():
    assert pairwise_rand_indices(np.zeros((2, 9), np.int8), 3).tolist() == [0]


def test_means_skip_the_runs_without_a_label():
    labels = np.array([[0, -1, -1], [1, 0, -1]], np.int8)
    table = np.array([[[1.0], [2.0]], [[4.0], [8.0]]])
    np.testing.assert_array_equal(mean_over_runs(labels, table)[:, 0], [4.5, 4, np.nan])
