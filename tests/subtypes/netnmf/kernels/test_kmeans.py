import numpy as np
import pytest
from sklearn.cluster import KMeans

from distnet.subtypes.netnmf.kernels.kmeans import k_means, principal_axes


@pytest.mark.parametrize("k", [2, 5])
def test_k_means_is_as_good_as_scikit_learns(k):
    rng = np.random.default_rng(k)
    points = rng.normal(size=(200, 4)) + 3 * rng.normal(size=(5, 4))[rng.integers(5, size=200)]
    groups, centres, cost = k_means(points, k, 10, rng)
    assert cost == pytest.approx(((points - centres[groups]) ** 2).sum())
    assert cost == pytest.approx(KMeans(k, n_init=10, random_state=0).fit(points).inertia_)


def test_too_few_distinct_points_leave_groups_empty():
    groups, _, cost = k_means(np.repeat(np.eye(2), 3, axis=0), 4, 3, np.random.default_rng(0))
    assert (len(set(groups)), cost) == (2, 0)


def test_axes_are_singular_vectors():
    rng = np.random.default_rng(0)
    centred = rng.normal(size=(100, 40)) * 0.7 ** np.arange(40)
    expected = np.linalg.svd(centred)[2][:3]
    np.testing.assert_allclose(
        abs(principal_axes(centred, 3, rng) @ expected.T), np.eye(3), atol=1e-6
    )
