import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import extmath

from distnet.subtypes.netnmf import votes
from distnet.subtypes.netnmf.kernels.labels import one_hot
from tests.oracles.subtypes import consensus_matrix


def noisy_labels(noise, missing=0.0, n_patients=300):
    """Thirty runs, each with its own names for three groups."""
    rng = np.random.default_rng(0)
    truth, shape = rng.choice(3, n_patients, p=[0.5, 0.3, 0.2]), (30, n_patients)
    labels = np.array([rng.permutation(3)[truth] for _ in range(30)])
    labels = np.where(rng.random(shape) < noise, rng.integers(0, 3, shape), labels)
    return np.where(rng.random(shape) < missing, -1, labels).astype(np.int8)


def test_consensus_matrix_matches_the_oracle():
    labels = noisy_labels(0.3, missing=0.8)
    found = np.concatenate([rows for _, rows in votes.consensus_rows(labels, 3)])
    np.testing.assert_allclose(found, consensus_matrix(labels))


@pytest.mark.parametrize("linkage", ["average", "complete", "ward"])
def test_tree_is_scipys_on_one_minus_the_consensus(linkage):
    labels = noisy_labels(0.6, missing=0.2)
    tree = hierarchy.linkage(squareform(1 - consensus_matrix(labels), checks=False), linkage)
    found = votes.consensus_of(labels, 3, linkage, 0)["groups"]
    np.testing.assert_array_equal(found, hierarchy.fcluster(tree, 3, "maxclust") - 1)


def test_votes_place_patients_as_k_means_on_the_components_does():
    labels = noisy_labels(0.55)
    points = PCA(6, svd_solver="full").fit_transform(one_hot(labels, 3))
    expected = KMeans(3, n_init=20, random_state=0).fit_predict(points)
    vote = votes.consensus_of(labels, 3, None, 0)["vote"]
    assert adjusted_rand_score(votes.place(labels, vote), expected) == 1


def test_confidence_is_the_share_of_cluster_mates_in_the_same_group():
    labels = noisy_labels(0.4, missing=0.2, n_patients=40)
    found = votes.consensus_of(labels, 3, "average", 0)
    groups = found["groups"]
    expected = [
        np.mean([np.mean(groups[run == run[p]] == groups[p]) for run in labels if run[p] >= 0])
        for p in range(40)
    ]
    confidence = votes.confidence(labels, groups, found["composition"])
    np.testing.assert_allclose(confidence, expected, rtol=1e-6)


def test_noise_is_neither_stable_nor_reproducible():
    clean, noise = noisy_labels(0), noisy_labels(1)
    assert votes.stability(clean, 3) == 1
    assert abs(votes.stability(noise, 3)) < 0.01
    assert votes.consensus_of(clean, 3, None, 0)["reproducibility"] == 1
    assert votes.consensus_of(noise, 3, None, 0)["reproducibility"] < 0.1


def test_identical_patients_make_one_group():
    found = votes.consensus_of(np.zeros((4, 10), np.int8), 3, None, 0)
    assert found["groups"].tolist() == [0] * 10


def test_rounding_decides_no_label_when_runs_are_few(monkeypatch):
    rng, exact_axes = np.random.default_rng(0), extmath.randomized_svd

    def rounded_otherwise(*arguments, **keywords):
        *others, axes = exact_axes(*arguments, **keywords)
        return *others, axes * (1 + 1e-7 * rng.standard_normal(axes.shape))

    for _ in range(15):
        planted = rng.integers(0, 4, 200)
        is_unsure = (rng.random((3, 4)) < 0.3)[:, planted]
        labels = np.where(is_unsure, rng.integers(0, 4, (3, 200)), planted).astype(np.int8)
        found = []
        for axes in (exact_axes, rounded_otherwise):
            monkeypatch.setattr(extmath, "randomized_svd", axes)
            found.append(votes.consensus_of(labels, 4, None, 0))
        np.testing.assert_array_equal(found[0]["groups"], found[1]["groups"])
        assert found[0]["reproducibility"] == found[1]["reproducibility"]
