"""Which pairs vary together more than chance, and the other regulators, would make them."""

from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from scipy import special

from distnet.arrays import Array
from distnet.compute.lazy import as_graph, whole
from distnet.compute.steps import persist
from distnet.grn import sums
from distnet.grn.alignment import PAIR, own_regulators
from distnet.grn.design import Ridge
from distnet.grn.fitting import squared_off
from distnet.grn.grn_options import SIGNIFICANT

# |z| is rounded down to a level. So blocks share only counts, and no q is too small.
LEVELS_PER_UNIT, LEVELS = 500, 6500  # up to 13, where p nears the least of single precision
# With fewer regulators, a target's typical one may well be a true one.
FEWEST_FOR_A_SPREAD = 15
_NORMAL_MEDIAN = float(special.ndtri(0.75))
# So few targets at a time keep the many passes over them in the cache.
_AT_ONCE = 128


def assess_edges(products: xr.Dataset, *, eager: bool = False) -> xr.Dataset:
    """Test every pair of the cross products. Lazy.

    A pair must vary together both by itself and beside the other regulators. With n samples
    less the covariates, correlation r and ridge coefficient β:

        alone  = r √n
        beside = β / (its standard error × max(1, the spread of this over the target's regulators))
        z      = the smaller of the two sizes / √max(1, unevenness), or 0 if their signs differ

    `q` is Benjamini and Hochberg's adjustment of the two-sided normal p over all pairs. The prior
    has no part in it.

    Parameters
    ----------
    products
        From `cross_products`.
    eager
        Compute now.

    Returns
    -------
    xarray.Dataset
        `q` and `sign` (regulator, target). The sign is the prior's where that has one, else that of
        the correlation where q is at most 0.05, and else 0.

    Examples
    --------
    >>> import distnet
    >>> from distnet.grn.cross_products import cross_products
    >>> planted = distnet.simulate_expression(samples=500, genes=60, regulators=10)
    >>> q = assess_edges(cross_products(planted.expression, planted.regulators))["q"]
    >>> best = q.sel(target="G01").to_series().idxmin()
    >>> best in set(planted.tables()["gold.tsv"].query("target == 'G01'")["regulator"])
    True
    """
    products = squared_off(products)
    correlation, unevenness = (
        da.asarray(products[name].data).rechunk((-1, sums.TARGETS_PER_TILE), method="tasks")
        for name in ("correlation", "unevenness")
    )
    names = "regulator_correlation", "samples", "covariate_terms"
    test = dask.delayed(_Test)(
        *(whole(products[name].data) for name in names),
        whole(own_regulators(products)),
        correlation.dtype,
    )
    levels = da.map_blocks(_levels, correlation, unevenness, test, meta=np.empty((0, 0), np.int16))
    chunks = (LEVELS + 1,), (1,) * levels.numblocks[1]
    counts = levels.map_blocks(_count_levels, chunks=chunks, meta=np.empty((0, 0), np.int64))
    table = dask.delayed(_q_of_levels)(whole(counts.sum(axis=1)))
    q = levels.map_blocks(_looked_up, table, meta=np.empty((0, 0), np.float32))
    (q,) = (persist if eager else as_graph)("q", q, label="Testing the edges")
    sign = da.where(q <= SIGNIFICANT, da.sign(correlation), 0)
    if "prior_sign" in products:
        stated = products["prior_sign"].data
        sign = da.where(stated != 0, stated, sign)
    coords = {name: products[name] for name in PAIR}
    return xr.Dataset({"q": (PAIR, q), "sign": (PAIR, sign.astype(np.int8))}, coords)


class _Test:
    """What the tests of all targets share."""

    def __init__(
        self, gram: Array, n_samples: float, n_terms: int, itself: Array, dtype: Any
    ) -> None:
        self.ridge, self.itself = Ridge(gram, n_samples, dtype), itself
        self.varies = gram.diagonal() > 0
        self.n_free = max(float(n_samples - n_terms), 1)
        hat = np.eye(len(gram)) - self.ridge.penalty * self.ridge.exact
        self.covariance = (hat @ self.ridge.exact).astype(dtype)  # of β, for noise of variance 1
        self.n_residual = float(max(self.n_free - 1 - 2 * np.trace(hat) + np.sum(hat * hat), 1))

    def beside(self, correlation: Array, itself: Array) -> Array:
        """β over its standard error (target, regulator)."""
        beta, diagonal = self.ridge.coefficients(correlation, itself), self.covariance.diagonal()
        variance = np.tile(diagonal, (len(beta), 1))
        rows, own, handed_on = self.ridge.without_itself(itself)
        variance[rows] += handed_on * (handed_on * diagonal[own, None] - 2 * self.covariance[own])
        unexplained = 1 - np.sum(beta * (correlation + self.ridge.penalty * beta), axis=1)
        variance *= np.maximum(unexplained, 1e-12)[:, None] / self.n_residual
        z = np.divide(beta, np.sqrt(np.abs(variance)), out=np.zeros_like(beta), where=variance > 0)
        if self.varies.sum() >= FEWEST_FOR_A_SPREAD:
            # What moves a target with most regulators at once is no evidence for any one.
            sizes, n = np.sort(np.abs(z.compress(self.varies, axis=1))), self.varies.sum()
            spread = (sizes[:, (n - 1) // 2] + sizes[:, n // 2]) / 2 / _NORMAL_MEDIAN
            z /= np.maximum(spread, 1)[:, None]
        return z


def _levels(correlation: Array, unevenness: Array, test: _Test, block_info: Any) -> Array:
    """1 + each pair's level, and 0 for one that is not tested."""
    itself = test.itself[slice(*block_info[0]["array-location"][1])]
    levels = np.empty(correlation.shape[::-1], np.int16)
    for first in range(0, len(levels), _AT_ONCE):
        own = slice(first, first + _AT_ONCE)
        r = np.nan_to_num(correlation.T[own])
        alone, beside = r * test.n_free**0.5, test.beside(r, itself[own])
        z = np.minimum(np.abs(alone), np.abs(beside)) * (alone * beside > 0)
        z /= np.sqrt(np.fmax(unevenness.T[own], 1))
        is_tested = test.varies & r.any(axis=1, keepdims=True)
        is_tested &= itself[own, None] != np.arange(z.shape[1])
        levels[own] = is_tested * np.minimum(1 + z * LEVELS_PER_UNIT, LEVELS)
    return levels.T


def _count_levels(levels: Array) -> Array:
    return np.bincount(levels.ravel("K"), minlength=LEVELS + 1)[:, None]


def _q_of_levels(counts: Array) -> Array:
    as_extreme = np.cumsum(counts[:0:-1])[::-1]
    p = 2 * special.ndtr(-np.arange(LEVELS) / LEVELS_PER_UNIT)
    rates = p * max(as_extreme[0], 1) / np.maximum(as_extreme, 1)
    return np.minimum.accumulate(np.append(1, rates)).astype(np.float32)


def _looked_up(levels: Array, table: Array) -> Array:
    return table[levels]
