"""Neighbourhoods of the network whose genes are each too rare to tell, but are common together."""

import numpy as np
from scipy import sparse
from scipy.special import ndtri, pdtrc

from distnet.arrays import Array

MOST_NEIGHBOURHOODS = 30
SEEDS = 5  # the richest nodes, whose neighbours are each grown into a set
LINKED = 0.01  # the chance of a node's links to a set, below which it may join


def rich_neighbourhoods(evidence: Array, adjacency: sparse.csr_array) -> dict[int, Array]:
    """Disjoint sets of nodes that are altered more often than chance allows, by their centres.

    Evidence becomes normal scores, so that no single gene carries a set. A set's z is their sum
    over the root of its size, and must reach √(2 log nodes), the most that chance gives. A node
    whose evidence is NaN joins no set.
    """
    scores, is_free = np.zeros(len(evidence)), ~np.isnan(evidence)
    found: dict[int, Array] = {}
    around = adjacency + sparse.eye_array(len(scores), format="csr")
    least = np.sqrt(2 * np.log(max(len(scores), 2)))
    while is_free.any() and len(found) < MOST_NEIGHBOURHOODS:
        scores[is_free] = _normal_scores(evidence[is_free])
        z = around @ (scores * is_free) / np.sqrt(np.maximum(around @ is_free, 1))
        sets = {
            centre: _with_community(
                is_free & (around[[centre]].toarray()[0] > 0), is_free, scores, adjacency
            )
            for centre in np.argsort(-z, kind="stable")[:SEEDS].tolist()
            if centre not in found
        }
        grown = {centre: scores @ own / np.sqrt(max(own.sum(), 1)) for centre, own in sets.items()}
        if max(grown.values(), default=0) < least:
            break
        members = sets[centre := max(grown, key=grown.__getitem__)]
        found[centre], is_free = np.flatnonzero(members), is_free & ~members
    return found


def _with_community(
    members: Array, is_free: Array, scores: Array, adjacency: sparse.csr_array
) -> Array:
    """Take in nodes with more links to the set than their degree explains, while z rises."""
    degree = adjacency.sum(axis=1)
    while True:
        (outside,) = np.nonzero(is_free & ~members & ((links := adjacency @ members) > 1))
        expected = degree[outside] * (degree @ members) / max(degree.sum(), 1)
        p = pdtrc(links[outside] - 1, expected)
        joining = outside[np.argsort(p, kind="stable")[: np.count_nonzero(p < LINKED)]]
        totals = np.cumulative_sum(scores[joining], include_initial=True) + scores @ members
        count = (totals / np.sqrt(np.maximum(members.sum() + np.arange(len(totals)), 1))).argmax()
        if not count:
            return members
        members[joining[:count]] = True


def _normal_scores(values: Array) -> Array:
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    scores = ndtri((np.cumsum(counts) - counts / 2) / len(values))[place]
    return (scores - scores.mean()) / (scores.std() or 1)
