import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_curve, roc_curve

from distnet.grn.evaluation.scoring import draw_targets
from distnet.grn.kernels.ranking import curves, metrics, rank_pairs
from tests.oracles import evaluation as oracle


def problem(seed, distinct_scores, shape=(23, 7)):
    random = np.random.default_rng(seed)
    truth = random.random(shape) < 0.25
    truth[0, :2] = True, False
    score = np.floor((random.random(shape) + 0.3 * truth) * distinct_scores)
    stratum = random.integers(-1, 2, shape).astype(np.int8)
    stratum[0, :2] = 0
    return truth, score, stratum


def counts_of(truth, score, stratum, draws):
    return (rank_pairs(score, truth, stratum, 2) @ draws).reshape(2, -1, 3, draws.shape[1])


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 2, 5, 30, 10**9]))
def test_resampled_metrics_match_scikit_learn_in_each_stratum(seed, distinct_scores):
    truth, score, stratum = problem(seed, distinct_scores)
    draws = np.column_stack([np.ones(23, np.int32), draw_targets(23, seed, 0)])
    for index, counts in enumerate(counts_of(truth, score, stratum, draws)):
        expected = [oracle.resampled_metrics(truth, score, stratum == index, d) for d in draws.T]
        np.testing.assert_allclose(metrics(counts, 0.05).T, expected, atol=1e-12)


def test_a_matrix_of_several_blocks_matches_scikit_learn():
    truth, score, stratum = problem(0, 1000, shape=(1100, 1000))
    stratum[:, 20:] = -1
    counts = counts_of(truth, score, stratum, np.ones((1100, 1), np.int32))[0]
    expected = oracle.metrics(truth[stratum == 0], score[stratum == 0], 0.2)
    np.testing.assert_allclose(metrics(counts, 0.2)[:, 0], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("score", "expected"),
    [
        ([4, 3, 2, 1, 0], [1, 1, 1, 1]),
        ([0, 0, 0, 0, 0], [0.5, 0.4, 0.4, 0.05]),
        ([0, 1, 2, 3, 4], [0, (1 / 4 + 2 / 5) / 2, 0, 0]),
        ([2, 1, 1, 0, 0], [11 / 12, (1 + 2 / 3) / 2, 0.75, 0.5 + 0.5 * 0.15]),
    ],
)
def test_small_cases_worked_out_on_paper(score, expected):
    truth = np.array([[True, True, False, False, False]])
    stratum = np.zeros((1, 5), np.int8)
    counts = counts_of(truth, np.array([score]), stratum, np.ones((1, 1), np.int32))
    np.testing.assert_allclose(metrics(counts[0], 0.05)[:, 0], expected)
    assert np.isnan(metrics(counts[1], 0.05)).all()


@pytest.mark.parametrize("distinct_scores", [3, 10**9])
def test_curves_match_scikit_learn(distinct_scores):
    truth, score, stratum = problem(1, distinct_scores)
    counts = counts_of(truth, score, stratum * 0, np.ones((23, 1), np.int32))[0, ..., 0]
    grid = np.linspace(0.0013, 0.9991, 40)
    roc, precision = curves(counts, grid)
    fpr, tpr, _ = roc_curve(truth.ravel(), score.ravel())
    np.testing.assert_allclose(roc, np.interp(grid, fpr, tpr))
    precisions, recalls, _ = precision_recall_curve(truth.ravel(), score.ravel())
    np.testing.assert_allclose(precision, [precisions[recalls >= rate][-1] for rate in grid])
