"""Metrics of a ranking of pairs, for many resamples of the targets at once.

A *level* is a distinct score of a true pair. All four metrics are sums over the levels, best
first, and need three counts from each: the false pairs ranked between it and the level before,
the false pairs tied with it, and its true pairs. One last level takes the false pairs below all
true ones. So pairs are ranked once, into a sparse matrix of these cells by targets, and a
bootstrap is the product of that matrix with how often each target was drawn.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from distnet.jit import kernel

METRICS = ("auroc", "aupr", "early_precision", "tpr_at_fpr")
ABOVE, TIED, TRUE = range(3)
Counts = NDArray[np.int32]


def rank_pairs(
    score: NDArray[Any], truth: NDArray[np.bool_], stratum: NDArray[np.int8], strata: int
) -> sparse.csr_array:
    """Count each target's pairs by cell: a matrix of (stratum, level, 3) by targets.

    The arguments are (target, regulator). Pairs in a negative stratum are left out.
    """
    levels = np.unique(score[truth & (stratum >= 0)])
    cells_in_stratum = 3 * (len(levels) + 1)
    columns = []
    for rows in np.array_split(np.arange(len(score)), 1 + score.size // 2**20):
        is_kept = stratum[rows] >= 0
        cell = _cells(score[rows][is_kept], truth[rows][is_kept], levels)
        cell += stratum[rows][is_kept] * np.int32(cells_in_stratum)
        starts = np.append(0, is_kept.sum(axis=1).cumsum()).astype(np.int32)
        shape = (strata * cells_in_stratum, len(rows))
        columns.append(sparse.csc_array((np.ones_like(cell), cell, starts), shape))
    ranking = sparse.hstack(columns, format="csc")
    del columns
    ranking = ranking.tocsr()
    ranking.sum_duplicates()
    return ranking


def _cells(score: NDArray[Any], truth: NDArray[np.bool_], levels: NDArray[Any]) -> Counts:
    reached = np.searchsorted(levels, score, side="right")
    is_tied = (reached > 0) & (levels[reached - 1] == score)
    # A true pair is always tied with its level, so the sum is ABOVE, TIED or TRUE.
    return (3 * (len(levels) - reached) + is_tied + truth).astype(np.int32)


@kernel
def metrics(counts: Counts, false_positive_rate: float) -> NDArray[np.float64]:
    """`METRICS` (4, resample) from counts (level, 3, resample); NaN without both kinds of pair.

    With P true and N false pairs, each true pair adds 1/P times

        AUROC             the share of false pairs below it, a tie counting half
        AUPR              the precision of all pairs that score as much or more
        early precision   its chance of being among the first P, ties in random order
        TPR at an FPR f   its chance of coming before f N false pairs, likewise
    """
    n_resamples = counts.shape[2]
    n_true, n_false = np.zeros(n_resamples), np.zeros(n_resamples)
    for level in counts:
        for b in range(n_resamples):
            n_true[b] += level[TRUE, b]
            n_false[b] += level[ABOVE, b] + level[TIED, b]

    sums = np.zeros((4, n_resamples))
    true_seen, false_seen = np.zeros(n_resamples), np.zeros(n_resamples)
    for level in counts:
        for b in range(n_resamples):
            true, tied = level[TRUE, b], level[TIED, b]
            false_above = false_seen[b] + level[ABOVE, b]
            above = true_seen[b] + false_above
            if true:
                sums[0, b] += true * (1 - (false_above + tied / 2) / n_false[b])
                sums[1, b] += true * (true_seen[b] + true) / (above + true + tied)
                sums[2, b] += true * _share_within(n_true[b] - above, true + tied)
                allowed = false_positive_rate * n_false[b]
                sums[3, b] += true * _share_within(allowed - false_above, tied)
            true_seen[b] += true
            false_seen[b] = false_above + tied

    for b in range(n_resamples):
        for metric in range(4):
            sums[metric, b] = sums[metric, b] / n_true[b] if n_false[b] else np.nan
    return sums


@kernel
def _share_within(room: float, size: float) -> float:
    """The share of a group of ties that fits in the room left before a cut."""
    return 1.0 if room >= size else 0.0 if room <= 0 else room / size


def curves(counts: Counts, grid: NDArray[np.float64]) -> tuple[NDArray[Any], NDArray[Any]]:
    """TPR at each FPR and precision at each recall of a grid, from counts (level, 3)."""
    false, true = counts[:, [ABOVE, TIED]].cumsum(), counts[:, TRUE].cumsum()
    # Each level is two corners of the ROC curve: before its ties and after them.
    true_at_corner = np.column_stack([true - counts[:, TRUE], true]).ravel()
    roc = np.interp(grid, np.append(0, false / false[-1]), np.append(0, true_at_corner / true[-1]))
    level = np.searchsorted(true, np.maximum(grid * true[-1], 1))
    return roc, true[level] / (true[level] + false[1::2][level])
