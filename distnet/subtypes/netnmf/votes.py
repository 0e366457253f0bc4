"""From the labels of many runs (run, patient) to subtypes, and how far the runs agree.

A consensus is a rule for placing any patient: its score for a subtype is the mean, over the
runs, of `vote[run, label, subtype]`, and the highest score wins.
"""

import contextlib
from collections.abc import Iterator

import numpy as np

from distnet.arrays import Array, Arrays
from distnet.subtypes.netnmf.kernels.labels import (
    NO_LABEL,
    mean_over_runs,
    one_hot,
    pairwise_rand_indices,
)
from distnet.subtypes.streams import Stream, at_most

TREE_BYTES_PER_PAIR = 9  # SciPy holds half the matrix twice, in float64
_RUNS_COMPARED = 100
_STARTS, _STEPS = 30, 30  # of k-means
_SPLITS = 5
_UNEVENNESS = 0.005  # of the labels' weights: far above rounding, and far below what matters
_SPLIT_PATIENTS = 2000
_MATRIX_ROWS = 256


def consensus_of(labels: Array, k: int, linkage: str | None, seed: int) -> Arrays:
    """The groups (from 0) of these patients, the rule that places others, and the agreement."""
    rng = Stream.CONSENSUS.generator(seed, k)
    groups, vote = _cluster(labels, k, linkage, rng)
    counts = _label_counts(labels, groups, k)
    composition = counts / np.maximum(counts.sum(axis=2, keepdims=True), 1)
    return {
        "groups": groups,
        "confidence": confidence(labels, groups, composition),
        "vote": vote,
        "composition": composition,
        "reproducibility": np.array(_reproducibility(labels, k, linkage, rng)),
    }


def place(labels: Array, vote: Array) -> Array:
    """Each patient's group under a consensus, or -1 if no run labelled it."""
    scores = mean_over_runs(np.ascontiguousarray(labels), np.ascontiguousarray(vote))
    return np.where(np.isnan(scores[:, 0]), NO_LABEL, scores.argmax(axis=1)).astype(np.int8)


def confidence(labels: Array, groups: Array, composition: Array) -> Array:
    """Among those who share a patient's label, the share in its own group; the mean over runs."""
    shares = mean_over_runs(np.ascontiguousarray(labels), np.ascontiguousarray(composition))
    return shares[np.arange(len(groups)), groups].astype(np.float32)


def stability(labels: Array, k: int) -> float:
    """The mean adjusted Rand index between two runs."""
    if len(labels) < 2:
        return np.nan
    return float(pairwise_rand_indices(labels[:_RUNS_COMPARED], k).mean())


def consensus_rows(labels: Array, k: int) -> Iterator[tuple[int, Array]]:
    """The consensus matrix, some rows at a time, each time with the number of the first.

    An entry is the share of runs in which two patients had one label, among those that held both.
    """
    indicators, held = one_hot(labels, k), (labels.T != NO_LABEL).astype(np.float32)
    for first in range(0, len(held), _MATRIX_ROWS):
        rows = slice(first, first + _MATRIX_ROWS)
        both = np.maximum(held[rows] @ held.T, 1, dtype=np.float64)
        yield first, indicators[rows] @ indicators.T / both


def _cluster(
    labels: Array, k: int, linkage: str | None, rng: np.random.Generator
) -> tuple[Array, Array]:
    if linkage is None:
        vote = _k_means_votes(labels, k, rng)
        return place(labels, vote), vote
    groups = np.full(labels.shape[1], NO_LABEL, np.int8)
    is_labelled = (labels != NO_LABEL).any(axis=0)
    groups[is_labelled] = _cut_tree(labels[:, is_labelled], k, linkage)
    # A newcomer joins the group whose members most often have its labels.
    counts = _label_counts(labels, groups, k)
    return groups, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _k_means_votes(labels: Array, k: int, rng: np.random.Generator) -> Array:
    """k-means on the first 2k principal components of the one-hot labels, as votes.

    k - 1 components would span the centres, but leave rival partitions so close in cost that
    the seed decides between them.
    """
    from sklearn.utils.extmath import randomized_svd  # slow to import

    centred = one_hot(labels, k)
    mean = centred.mean(axis=0)
    centred -= mean
    # With few runs, many distances are exactly equal, and rounding would choose between them.
    uneven = 1 + _UNEVENNESS * np.sin(np.arange(len(mean), dtype=np.float64) ** 2)
    weighted, seed = centred * uneven.astype(np.float32), rng.integers(2**32)
    axes = randomized_svd(weighted, 2 * k, random_state=seed)[2] * uneven
    points = (centred @ axes.T.astype(np.float32)).astype(np.float64).round(5)
    n_groups = min(k, len(np.unique(points.round(2), axis=0)))
    centres = _k_means(points, n_groups, rng)
    # The nearest centre c has the highest (x - mean)·c - |c|²/2, which is a sum over runs.
    directions = (centres @ axes).T.reshape(len(labels), k, n_groups)
    at_mean = (mean.reshape(len(labels), k, 1) * directions).sum(axis=1, keepdims=True)
    vote = np.full((len(labels), k, k), -np.inf)
    vote[:, :, :n_groups] = directions - at_mean - (centres**2).sum(axis=1) / 2 / len(labels)
    return vote


def _k_means(points: Array, k: int, rng: np.random.Generator) -> Array:
    """The centres of the best start. Unlike scikit-learn's, SciPy's leaves thread limits alone."""
    from scipy.cluster import vq

    fits = []
    for _ in range(_STARTS):
        with contextlib.suppress(vq.ClusterError):  # a group became empty
            fits.append(vq.kmeans2(points, k, _STEPS, minit="++", missing="raise", rng=rng))
    costs = np.array([((points - centres[groups]) ** 2).sum() for centres, groups in fits])
    # Costs that differ by rounding are equal, so that the first start wins on any processor.
    return fits[np.argmax(costs <= costs.min() * (1 + 1e-6))][0]


def _cut_tree(labels: Array, k: int, linkage: str) -> Array:
    from scipy.cluster import hierarchy

    n = labels.shape[1]
    if n < 2:
        return np.zeros(n, np.int8)
    distances, filled = np.empty(n * (n - 1) // 2), 0
    for first, rows in consensus_rows(labels, k):
        above_diagonal = rows[np.arange(n) > np.arange(first, first + len(rows))[:, None]]
        distances[filled : filled + len(above_diagonal)] = 1 - above_diagonal
        filled += len(above_diagonal)
    return hierarchy.fcluster(hierarchy.linkage(distances, linkage), k, "maxclust") - 1


def _label_counts(labels: Array, groups: Array, k: int) -> Array:
    """How many patients of each group have each label in each run: (run, label, group)."""
    counts = one_hot(labels, k).T @ one_hot(groups[None], k)
    return counts.reshape(len(labels), k, k).astype(np.float64)


def _reproducibility(labels: Array, k: int, linkage: str | None, rng: np.random.Generator) -> float:
    """The median adjusted Rand index between the consensus of half the runs and of the rest."""
    if len(labels) < 2:
        return np.nan
    labels = labels[:, at_most(np.arange(labels.shape[1]), _SPLIT_PATIENTS, rng)]
    indices = []
    for _ in range(_SPLITS):
        halves = np.array_split(rng.permutation(labels), 2)
        groups = np.stack([_cluster(half, k, linkage, rng)[0] for half in halves])
        indices.append(pairwise_rand_indices(groups, k)[0])
    return float(np.median(indices))
