"""Passengers: how many each gene collects, of which classes, and in which patients.

A patient with the exposure e to a class carries it in a gene of rate r with chance 1 − exp(−e·r).
A gene's rate follows its length, times a factor that differs between genes.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln

from distnet.arrays import Array

UNKNOWN, MISSENSE, NONSENSE, FRAMESHIFT, INFRAME = CLASSES = range(5)  # splice sites are nonsense
# The factor is gamma. In a few genes it has a multiple of the usual variance, so that a count alone
# is never overwhelming evidence. The more genes differ, the more of them do so wildly.
WIDER, WIDER_ODDS = 10, 0.02
WILD, WILD_ODDS_PER_VARIANCE = 300, 0.07
USUAL_VARIANCES = (0.1, 0.3)  # of genes in the table and outside it; a cohort fits its own
_STEPS = 3
_PRIOR_CARRIERS = 10  # pull a cell's shares of the classes to the cohort's


class Genes(NamedTuple):
    """What is known of each gene beforehand."""

    size: Array  # its share of an exome
    codons: Array
    doubt: Array  # the relative variance of that size
    is_listed: Array
    log_prior: Array  # (gene, 2) of being an oncogene and a suppressor, beside the average gene


class Tally(NamedTuple):
    """Entry i is `carriers[i]` of one class in one gene, in one cell of patients.

    The patients of a cell are alike in burden and in what was assayed.
    """

    gene: Array
    kind: Array
    cell: Array
    carriers: Array
    trials: Array  # (gene, cell) patients who were assayed
    patients: Array  # (cell,)
    platform: Array  # (cell,)

    def by_gene(self, values: Array) -> Array:
        """Sums (gene, class) of a value for each entry."""
        return self._sums(self.gene, len(self.trials), values)

    def by_cell(self, values: Array) -> Array:
        """Sums (cell, class) of a value for each entry."""
        return self._sums(self.cell, len(self.patients), values)

    def where(self, keep: Array) -> Self:
        """Some of the entries."""
        return self._replace(**{name: getattr(self, name)[keep] for name in self._fields[:4]})

    def _sums(self, index: Array, size: int, values: Array) -> Array:
        sums = np.bincount(index * len(CLASSES) + self.kind, values, size * len(CLASSES))
        return sums.reshape(size, len(CLASSES))


class Passengers(NamedTuple):
    """Rates and exposures that give each gene and each cell its passengers."""

    rate: Array  # (gene,), adding up to 1
    exposure: Array  # (cell, class)

    @classmethod
    def by_size(cls, tally: Tally, size: Array) -> Self:
        """A first guess, which fixes how panels compare where they share few genes."""
        seen = np.maximum(size @ tally.trials, 1e-12)[:, None]
        return cls(size, tally.by_cell(tally.carriers) / seen)

    def fitted(self, tally: Tally, passengers: Array, steps: int = _STEPS) -> Self:
        """After some steps of proportional fitting to each entry's `passengers`."""
        in_cell, in_gene = tally.by_cell(passengers) + 1e-9, tally.by_gene(passengers).sum(1)
        total = in_cell.sum(1, keepdims=True)
        in_cell += _PRIOR_CARRIERS * in_cell.sum(0) / total.sum()
        in_cell *= total / (total + _PRIOR_CARRIERS)
        rate, exposure = self
        for _ in range(steps):
            trials = _unsaturated(rate, exposure) * tally.trials
            rate = np.maximum(in_gene, 0.01) / np.maximum(_carriers(trials, exposure).sum(1), 1e-12)
            exposure = in_cell / np.maximum(rate.astype(np.float32) @ trials, 1e-12).T
        return type(self)(rate / rate.sum(), exposure * rate.sum())

    def per_rate(self, tally: Tally) -> tuple[Array, Array]:
        """Each entry's chance, and the expected carriers (gene, class), for each unit of rate.

        They are less in a gene that is so often hit that a patient would be hit twice. That is
        judged as if all its carriers were passengers, or a gene once taken for a driver would seem
        to be lacking in hypermutated tumours, and stay one.
        """
        n, rate, exposure = tally.by_gene(tally.carriers).sum(1), *self
        for _ in range(_STEPS + 1):
            unsaturated = _unsaturated(rate, exposure)
            carriers = _carriers(unsaturated * tally.trials, exposure)
            rate = n / carriers.sum(1)
        chance = unsaturated[tally.kind, tally.gene, tally.cell] * exposure[tally.cell, tally.kind]
        return chance, carriers


def _unsaturated(rate: Array, exposure: Array) -> Array:
    """The carriers for each hit, (1 − exp(−x)) / x, as (class, gene, cell)."""
    hits = rate.astype(np.float32)[:, None] * -exposure.T.astype(np.float32)[:, None] - 1e-12
    return np.expm1(hits) / hits


def _carriers(trials: Array, exposure: Array) -> Array:
    return (trials @ exposure.T[..., None].astype(np.float32))[..., 0].T.astype(float)


def gammas(variance: Array, doubt: Array) -> Array:
    """The factor's weights and shapes (2, 3, gene). A doubtful size widens it, but not wildly."""
    odds = np.stack(np.broadcast_arrays(1, WIDER_ODDS, WILD_ODDS_PER_VARIANCE * variance))
    return np.array([odds / odds.sum(0), 1 / np.multiply.outer([1, WIDER, WILD], variance + doubt)])


def log_count(n: Array, mean: Array, spread: Array) -> Array:
    """The log chance of n carriers, but for log n!, given their `mean` and the genes' `gammas`."""
    weight, shape = spread
    constant = np.log(weight) + gammaln(shape + n) - gammaln(shape) - n * np.log(shape)
    return log_sum(constant - (shape + n) * np.log1p(mean / shape), 0) + n * np.log(mean)


def log_seen(mean: Array, spread: Array) -> Array:
    """The log chance that a gene has any carrier."""
    weight, shape = spread
    return np.log((weight * -np.expm1(-shape * np.log1p(mean / shape))).sum(0))


def fit_spread(n: Array, mean: Array, genes: Genes, weight: Array) -> tuple[float, Array]:
    """The factor on `mean` and the `gammas` that best explain the passenger genes' counts.

    A file does not tell an exome from a panel, since it lacks the genes without a variant. So the
    likelihood is of the counts given that they are not zero.
    """
    from scipy import optimize  # slow to import

    traits = n, np.round(6 * np.log(mean)), np.round(10 * genes.doubt), genes.is_listed
    keys = np.column_stack(traits) @ [1e7, 1e3, 2, 1]
    _, first, which, alike = np.unique(keys, True, True, True)
    weight, typical = np.bincount(which, weight), np.exp(np.bincount(which, np.log(mean)) / alike)
    group, usual = np.where(genes.is_listed, 0, 1), np.log(USUAL_VARIANCES)

    def loss(logs: Array) -> float:
        own = np.exp(logs[0]) * typical, gammas(np.exp(logs[1:])[group[first]], genes.doubt[first])
        fit = weight @ (log_count(n[first], *own) - log_seen(*own))
        return (((logs[1:] - usual) ** 2).sum() - fit) / len(n)

    # The genes without a variant are at most the rest of an exome.
    bounds = [(np.log(0.9 * min(genes.size.sum(), 1)), 3), (-3.5, 2), (-3.5, 2)]
    best = np.exp(optimize.minimize(loss, [0, *usual], bounds=bounds, tol=1e-7).x)
    return best[0], gammas(best[1:][group], genes.doubt)


def log_sum(logs: Array, axis: int = -1) -> Array:
    """SciPy's logsumexp, at a fifth of its cost."""
    best = logs.max(axis, keepdims=True)
    return np.log(np.exp(logs - best).sum(axis)) + best.squeeze(axis)
