"""One group against the others, with replicates as the units of the test.

The samples of one replicate in one group are a unit, and count as their mean. Covariates that
vary within units are regressed out there, where no difference between groups can be taken for
theirs. The others are fitted beside the group, among the units. All of it is linear, so one pass
over the samples gives what is needed: each unit's mean, and each covariate's products.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse, special

from distnet.arrays import Array

PAIRED, UNPAIRED, UNTESTED, CONFOUNDED = "paired", "unpaired", "untested", "confounded"
FEWEST_TO_MODERATE = 20
# Regulators share targets, so their variances agree more than independent ones would.
MOST_BORROWED = 4.0  # degrees of freedom
_ROUNDING = 1e-8


class Units:
    """The units of the samples that have both a group and a replicate."""

    def __init__(self, group: Array, replicate: Array, covariates: sparse.csr_array) -> None:
        samples = np.flatnonzero((group >= 0) & (replicate >= 0))
        width = replicate.max() + 1
        keys = group[samples].astype(np.int64) * width + replicate[samples]
        keys, unit, self.sizes = np.unique(keys, return_inverse=True, return_counts=True)
        self.group, self.replicate = np.divmod(keys, width)
        shape = len(keys), len(group)
        means = sparse.csr_array((1 / self.sizes[unit], (unit, samples)), shape)
        covariates = sparse.csr_array(covariates * (means.sum(axis=0) > 0)[:, None])
        self.summing = sparse.vstack([means, covariates.T], "csc")  # (sum, sample)
        self.covariates = (means @ covariates).toarray()
        self.totals = self.covariates.T * self.sizes
        within = (covariates.T @ covariates).toarray() - self.totals @ self.covariates
        spreads, directions = np.linalg.eigh(within)
        varies = spreads > _ROUNDING * len(samples)
        self.inverse = directions[:, varies] / spreads[varies] @ directions[:, varies].T
        self.between = self.covariates @ directions[:, ~varies]

    def adjusted(self, sums: Array) -> Array:
        """Each unit's mean at the average covariates, from `summing` times the values."""
        means, products = np.split(sums, [len(self.sizes)])
        slopes = self.inverse @ (products - self.totals @ means)
        return means - (self.covariates - self.totals.sum(axis=1) / self.sizes.sum()) @ slopes

    def on_sums(self, weights: Array) -> Array:
        """Weights on the adjusted means that add up to 0, as weights on the sums."""
        through_slopes = weights @ self.covariates @ self.inverse
        return np.append(weights + through_slopes @ self.totals, -through_slopes)


class Contrast(NamedTuple):
    """A regression whose first coefficient is a group's difference from the rest.

    It has a row for each replicate's own difference if it is paired, and else one for each
    replicate on each side.
    """

    rows: sparse.csr_array  # (row, unit)
    sides: Array  # (side, row) 1 or 0; each side has a variance of its own
    effect: Array  # (row) the weights that give the difference; NaN if covariates hide it
    basis: Array  # (row, term) orthonormal, of all that is fitted

    @classmethod
    def of(cls, units: Units, group: int) -> "Contrast":
        """It is paired if most replicates of the smaller side are on the other side too."""
        is_inside = units.group == group
        inside, outside = (_pooled(units, side) for side in (is_inside, ~is_inside))
        has = np.array([np.diff(side.indptr) > 0 for side in (inside, outside)])
        if 2 * has.all(axis=0).sum() > has.sum(axis=1).min():
            rows = (inside - outside)[np.flatnonzero(has.all(axis=0))]
            sides, others = np.ones((1, rows.shape[0])), rows @ units.between
        else:
            rows = sparse.vstack([inside, outside], "csr")[np.flatnonzero(has)]
            sides = np.repeat(np.eye(2), has.sum(axis=1), axis=1)
            others = np.column_stack([np.ones(rows.shape[0]), rows @ units.between])
        basis, sizes, _ = np.linalg.svd(others, full_matrices=False)
        basis = basis[:, sizes > _ROUNDING]
        own = sides[0] - basis @ (sides[0] @ basis)
        length = linalg.norm(own) if own @ own > _ROUNDING else np.nan
        return cls(rows, sides, own / length**2, np.column_stack([basis, own / length]))

    @property
    def freedom(self) -> Array:
        """Each side's residual degrees of freedom."""
        return self.sides @ (1 - (self.basis**2).sum(axis=1))

    @property
    def kind(self) -> str:
        if np.isnan(self.effect).any():
            return CONFOUNDED
        if self.freedom.min() < _ROUNDING:
            return UNTESTED
        return PAIRED if len(self.sides) == 1 else UNPAIRED

    def test(self, means: Array) -> tuple[Array, Array]:
        """The difference and its p, for each column of the units' means.

        Without covariates, the standard error is that of the paired t test or of Welch's, but for
        the moderation. The smaller side sets the degrees of freedom: Satterthwaite's are too many
        whenever a few replicates happen to agree.
        """
        values = self.rows @ means
        difference = self.effect @ values
        if self.kind in (CONFOUNDED, UNTESTED):
            return difference, difference * np.nan
        squares = self.sides @ (values - self.basis @ (self.basis.T @ values)) ** 2
        variances, freedom = map(np.array, zip(*map(moderated, squares, self.freedom), strict=True))
        error = np.sqrt(self.sides @ self.effect**2 @ variances)
        t = difference / np.where(error > _ROUNDING, error, np.nan)
        return difference, 2 * special.stdtr(freedom.min(), -np.abs(t))


def _pooled(units: Units, is_chosen: Array) -> sparse.csr_array:
    """(replicate, unit): the mean over each replicate's samples in the chosen units."""
    replicate, sizes = units.replicate[is_chosen], units.sizes[is_chosen]
    shares = sizes / np.bincount(replicate, sizes)[replicate]
    shape = units.replicate.max() + 1, len(is_chosen)
    return sparse.csr_array((shares, (replicate, np.flatnonzero(is_chosen))), shape)


def moderated(squares: Array, freedom: float) -> tuple[Array, float]:
    """Variances that borrow from each other (Smyth 2004), and their degrees of freedom.

    The prior is a scaled inverse χ², fitted to the mean and variance of their logarithms.
    """
    varies = squares > _ROUNDING**2
    if varies.sum() < FEWEST_TO_MODERATE:
        return squares / freedom, freedom
    logs = np.log(squares[varies] / 2) - special.digamma(freedom / 2)
    excess = logs.var(ddof=1) - special.polygamma(1, freedom / 2)
    halves = np.geomspace(MOST_BORROWED / 2, 0.01, 500)
    half = np.interp(excess, special.polygamma(1, halves), halves)
    borrowed = 2 * np.exp(logs.mean() + special.digamma(half))
    return (squares + borrowed * varies) / (freedom + 2 * half), freedom + 2 * half
