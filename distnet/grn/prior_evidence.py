"""What a prior adds to each pair's score, and how far the data let it.

    prior evidence = P + 2 max(N, 0) + 0.15 ln((1 + d)(1 + t)) + 0.5 ln(1 + 10 s)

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
from distnet.grn.design import Ridge
from distnet.grn.grn_options import GrnOptions
from distnet.grn.neighbours import as_matrix
from distnet.grn.scoring import RARE, support
from distnet.grn.sums import Problem

NEIGHBOURS_WEIGHT, DEGREES_WEIGHT, SPREAD_WEIGHT = 2.0, 0.15, 0.5
# Keeps one neighbour from making a large N for a regulator with a single target.
ADDED_TARGETS = 5
# The agreement is 0.12 to 3 for real priors, and at most 0.04 for random ones.
NO_TRUST, FULL_TRUST = 0.04, 0.09
# What a few pairs, or a few samples, could hide of it: these over √pairs and over samples.
DOUBT_OF_PAIRS, DOUBT_OF_SAMPLES = 1.0, 0.4
# Large real priors have a z above 3 for their names, and wrong names have a standard normal one.
# Few regulators, pairs or samples could hide these, each over its number.
WRONG_NAMES, RIGHT_NAMES = 2.25, 3.0
DOUBTS_OF_NAMES = 100, 1000, 20
# So little does no harm under wrong names, and still tells which targets are regulated.
TRUST_UNDER_WRONG_NAMES = 0.1
# Where the log odds of the prior's pairs rise faster than this with |correlation|, the
# regulators' expression is a good guide, and the prior gives way in proportion.
USUAL_SLOPE = 2.0
JUDGED = "agreement", "trust", "scale"
_ROUNDING = 1e-12


class Prior:
    """The prior's pairs among the rows of the products. The known genes are those that it names."""

    def __init__(self, problem: Problem, known: Array, itself: Array, dtype: Any) -> None:
        genes, moments = problem.genes, problem.moments
        self.pairs = (genes.prior()[problem.rows] != 0).astype(dtype)  # (row, regulator)
        self.of_known = self.pairs[known]
        self.targets, self.regulators = self.pairs.sum(axis=0), self.pairs.sum(axis=1)
        self.share = self.targets / len(known)
        self.unit = (self.share * (1 - self.share) + ADDED_TARGETS / len(known)) ** -0.5
        typical = np.median(moments.length[moments.length > 0])
        self.spread = moments.length[problem.rows] / typical
        self.is_rare, self.n_samples = (
            moments.detected[problem.rows] < RARE,
            float(moments.samples[0]),
        )
        self.has_rare_regulator = moments.detected[genes.regulators] < RARE
        self.itself = itself

    def among_neighbours(self, neighbours: Array) -> Array:
        """N (gene, regulator): the weighted sum over neighbours of the standardised prior."""
        weights = as_matrix(neighbours, self.of_known.shape[0])
        found = (weights @ self.of_known).toarray()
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


def judge_prior(tiles: da.Array, neighbours: da.Array, prior: Delayed, ridge: Delayed) -> da.Array:
    """The prior's agreement with the data, the trust that follows, and its scale.

    Its pairs are set against those of a random prior with the same degrees. The agreement is how
    many standard deviations higher N is on them, or |correlation| if that is more. N is the same
    under any names, so regulons must also depend more on their own regulators than on others.
    """
    tiles = tiles.rechunk({1: neighbours.chunks[1]}, method="tasks")
    chunks = (3,), (1,) * tiles.numblocks[1], (2 * 3 * tiles.shape[2],)
    given = tiles, neighbours, prior, ridge, spans_of(tiles, 1)
    sums = da.map_blocks(_sums, *given, chunks=chunks, meta=np.empty((0, 0, 0))).sum(axis=1)
    return da.from_delayed(dask.delayed(_judged)(whole(sums), prior), (3,), np.float64)


def _sums(
    tile: Array, neighbours: Array, prior: Prior, ridge: Ridge, spans: Array, block_id: Any
) -> Array:
    """For N, |correlation| and β: Σ w, Σ w x and Σ w x² of each regulator, for both priors w."""
    rows, sums = spans[block_id[1]], np.zeros((3, 2, 3, tile.shape[2]))
    own = np.flatnonzero(prior.regulators[rows])
    genes, (correlation, unevenness) = rows.start + own, tile[:, own]
    pairs, shares = prior.pairs[genes].toarray(), prior.targets / prior.targets.sum()
    by_chance = np.minimum(np.outer(prior.regulators[genes], shares), 1)
    by_chance[prior.itself[genes, None] == np.arange(len(shares))] = 0
    nearby = prior.among_neighbours(neighbours[:, own])
    # A pair of the prior raises its regulator's share, which would count against it.
    nearby += pairs * np.outer(neighbours[1, own].sum(axis=1), prior.unit / prior.of_known.shape[0])
    is_rare = prior.is_rare[genes, None] | prior.has_rare_regulator
    supported = support(correlation, unevenness, prior.n_samples, is_rare, GrnOptions.half_support)
    beta = supported * ridge.coefficients(correlation, prior.itself[genes])
    beta = np.abs(beta) + beta / 2  # most regulators activate
    beta -= (beta @ shares)[:, None]
    for kind, x in zip(sums, (nearby, supported * np.abs(correlation), beta), strict=True):
        for totals, w in zip(kind, (pairs, by_chance), strict=True):
            totals[:] = (
                w.sum(axis=0),
                np.einsum("ij,ij->j", w, x),
                np.einsum("ij,ij,ij->j", w, x, x),
            )
    return sums.reshape(3, 1, -1)


def _judged(sums: Array, prior: Prior) -> Array:
    sums = sums.reshape(3, 2, 3, -1)[..., prior.targets > 0]
    rises, variances = _rises(sums[:2].sum(axis=3).transpose(1, 2, 0))
    agreement, slope = np.max(rises / np.sqrt(variances[1])), rises[1] / variances[:, 1].mean()
    doubt = DOUBT_OF_PAIRS / np.sqrt(prior.targets.sum()) + DOUBT_OF_SAMPLES / prior.n_samples
    trust = np.interp(agreement + doubt, (NO_TRUST, FULL_TRUST), (0, 1))

    rises, variances = _rises(sums[2])
    each = rises * np.sqrt(sums[2, 0, 0] / variances[1])
    names = each.sum() / max(np.linalg.norm(each), _ROUNDING)
    names += np.divide(DOUBTS_OF_NAMES, (len(each), prior.targets.sum(), prior.n_samples)).sum()
    trust *= np.interp(names, (WRONG_NAMES, RIGHT_NAMES), (TRUST_UNDER_WRONG_NAMES, 1))
    return np.array([agreement, trust, USUAL_SLOPE / max(slope, USUAL_SLOPE)])


def _rises(sums: Array) -> tuple[Array, Array]:
    """From sums (prior, power, ...): the mean on its pairs less that by chance, and variances."""
    means = sums[:, 1] / sums[:, 0]
    return means[0] - means[1], np.maximum(sums[:, 2] / sums[:, 0] - means**2, _ROUNDING)
