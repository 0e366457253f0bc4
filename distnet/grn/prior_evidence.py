"""What a prior adds to each pair's score, and how far the data let it.

    prior evidence = P + 2 max(N, 0) + 0.2 ln((1 + d)(1 + t)) + 0.5 ln(1 + 10 s)

P is 1 for a pair of the prior. N says how much more often the prior gives the regulator the
target's neighbours than other genes. d and t count the regulator's and the target's pairs there,
and s is the target's standard deviation over the median gene's.
"""

from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed

from distnet.arrays import Array
from distnet.compute.lazy import spans_of, whole
from distnet.grn.kernels.sparse_products import sparse_by_sparse
from distnet.grn.neighbours import as_matrix
from distnet.grn.scoring import RARE, support
from distnet.grn.sums import CROSS, SQUARES, Problem

NEIGHBOURS_WEIGHT, DEGREES_WEIGHT, SPREAD_WEIGHT = 2.0, 0.2, 0.5
# Keeps one neighbour from making a large N for a regulator with a single target.
ADDED_TARGETS = 5
# The agreement is 0.12 to 3 for real priors, and at most 0.04 for random ones.
NO_TRUST, FULL_TRUST = 0.04, 0.09
# What a few pairs, or a few samples, could hide of it: these over √pairs and over samples.
DOUBT_OF_PAIRS, DOUBT_OF_SAMPLES = 1.0, 0.4
# Where the log odds of the prior's pairs rise faster than this with |correlation|, the
# regulators' expression is a good guide, and the prior gives way in proportion.
USUAL_SLOPE = 2.0
JUDGED = "agreement", "trust", "scale"


class Prior:
    """The prior's pairs among the rows of the products. The known genes are those that it names."""

    def __init__(self, problem: Problem, known: Array, dtype: Any) -> None:
        genes, moments = problem.genes, problem.moments
        self.pairs = (genes.prior()[problem.rows] != 0).astype(dtype)  # (row, regulator)
        self.of_known = self.pairs[known]
        self.targets, self.regulators = self.pairs.sum(axis=0), self.pairs.sum(axis=1)
        self.share = self.targets / len(known)
        self.unit = (self.share * (1 - self.share) + ADDED_TARGETS / len(known)) ** -0.5
        typical = np.median(moments.length[moments.length > 0])
        self.spread = moments.length[problem.rows] / typical
        self.is_rare, self.n_samples = moments.detected[problem.rows] < RARE, moments.samples[0]
        self.has_rare_regulator = moments.detected[genes.regulators] < RARE
        self.row_genes, self.regulator_genes = problem.rows, genes.regulators

    def among_neighbours(self, neighbours: Array) -> Array:
        """N (gene, regulator): the weighted sum over neighbours of the standardised prior."""
        weights = as_matrix(neighbours, self.of_known.shape[0])
        found = sparse_by_sparse(weights, self.of_known)
        found -= np.outer(neighbours[1].sum(axis=1), self.share)
        found *= self.unit
        return found


def prior_evidence(neighbours: da.Array, prior: Delayed, n_regulators: int) -> da.Array:
    """(gene, regulator), for the first rows of the products."""
    layout = {
        "chunks": (neighbours.chunks[1], (n_regulators,)),
        "meta": np.empty((0, 0), neighbours.dtype),
    }
    return neighbours.map_blocks(_evidence, prior, spans_of(neighbours, 1), drop_axis=0, **layout)


def _evidence(neighbours: Array, prior: Prior, spans: Array, block_id: Any) -> Array:
    rows, d = spans[block_id[0]], prior.targets
    evidence = NEIGHBOURS_WEIGHT * np.maximum(prior.among_neighbours(neighbours), 0)
    evidence[prior.pairs[rows].nonzero()] += 1
    # A regulator that the prior lacks is unknown, and so is given the median.
    evidence += DEGREES_WEIGHT * np.log1p(np.where(d > 0, d, np.median(d[d > 0])))
    of_targets = DEGREES_WEIGHT * np.log1p(prior.regulators[rows])
    of_targets += SPREAD_WEIGHT * np.log1p(10 * prior.spread[rows])
    evidence += of_targets[:, None]
    return evidence


def judge_prior(tiles: da.Array, neighbours: da.Array, prior: Delayed, half: float) -> da.Array:
    """The prior's agreement with the data, the trust that follows, and its scale.

    Its pairs are set against those of a random prior with the same degrees. The agreement is how
    many standard deviations higher N is on them, or |correlation| if that is more.
    """
    tiles = tiles.rechunk({1: neighbours.chunks[1]}, method="tasks")
    layout = {"chunks": ((2,), (2,) * neighbours.numblocks[1], (3,)), "meta": np.empty((0, 0, 0))}
    sums = da.map_blocks(_sums, tiles, neighbours, prior, half, spans_of(tiles, 1), **layout)
    return da.from_delayed(dask.delayed(_judged)(whole(sums), prior), (3,), np.float64)


def _sums(
    tile: Array, neighbours: Array, prior: Prior, half: float, spans: Array, block_id: Any
) -> Array:
    """Weights, sums and squares (N or |correlation|, the prior or a random one, 3)."""
    rows = spans[block_id[1]]
    own, columns = np.flatnonzero(prior.regulators[rows]), np.flatnonzero(prior.targets)
    genes, block = rows.start + own, np.ix_(own, columns)
    pairs = prior.pairs[genes].toarray()[:, columns]
    by_chance = np.outer(prior.regulators[genes], prior.targets[columns] / prior.targets.sum())
    by_chance = np.minimum(by_chance, 1)
    by_chance[prior.row_genes[genes, None] == prior.regulator_genes[columns]] = 0
    nearby = prior.among_neighbours(neighbours[:, own])[:, columns]
    # A pair of the prior raises its regulator's share, which would count against it.
    lowered = np.outer(neighbours[1, own].sum(axis=1), prior.unit[columns])
    nearby += pairs * lowered / prior.of_known.shape[0]
    is_rare = prior.is_rare[genes, None] | prior.has_rare_regulator[columns]
    products = tile[CROSS][block], tile[SQUARES][block], float(prior.n_samples)
    size = np.abs(products[0]) * support(*products, is_rare, half)
    weights = np.array([pairs, by_chance])
    sums = np.empty((2, 2, 3))
    sums[..., 0] = weights.sum(axis=2).sum(axis=1, dtype=float)
    for kind, x in zip(sums, (nearby, size), strict=True):
        kind[:, 1] = np.einsum("wij,ij->wi", weights, x).sum(axis=1, dtype=float)
        kind[:, 2] = np.einsum("wij,ij->wi", weights, x * x).sum(axis=1, dtype=float)
    return sums


def _judged(sums: Array, prior: Prior) -> Array:
    weights, totals, squares = np.moveaxis(sums.reshape(2, -1, 2, 3).sum(axis=1), -1, 0)
    means = totals / weights
    variances, rises = np.maximum(squares / weights - means**2, 1e-12), means[:, 0] - means[:, 1]
    agreement, slope = np.max(rises / np.sqrt(variances[:, 1])), rises[1] / variances[1].mean()
    doubt = DOUBT_OF_PAIRS / np.sqrt(weights[0, 0]) + DOUBT_OF_SAMPLES / prior.n_samples
    trust = np.interp(agreement + doubt, (NO_TRUST, FULL_TRUST), (0, 1))
    return np.array([agreement, trust, USUAL_SLOPE / max(slope, USUAL_SLOPE)])
