"""One block's residuals Z = (X - CB) / length, and their products with dense predictors.

A sparse block is never filled out. Its products are those of X alone, and `fitted_part` is added
once at the end, from small sums of the predictors with the covariates.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from distnet.arrays import Array
from distnet.grn.kernels import sparse_products
from distnet.grn.moments import Moments, reciprocal


class DenseResiduals:
    def __init__(self, block: Array, covariates: Any, moments: Moments, dtype: Any) -> None:
        values = covariates @ moments.coefficients
        np.subtract(block, values, out=values)
        # In double precision: a tiny length's reciprocal does not fit in single.
        values *= reciprocal(moments.length)
        self.values = values.T.astype(dtype, "C")

    def in_full(self, genes: Array) -> Array:
        """Some genes' residuals (gene, sample)."""
        return self.values[genes]

    def add_products(self, tiles: Sequence[Array], a: Array, sums: Sequence[Array]) -> None:
        """For each tile of genes b, add Σ b a and Σ b² a² to its sums (2, gene, predictor)."""
        a_squared = a * a
        for genes, own in zip(tiles, sums, strict=True):
            b = self.values[genes]
            own[0, :, : len(a)] += b @ a.T
            own[1, :, : len(a)] += (b * b) @ a_squared.T


class SparseResiduals:
    def __init__(self, block: Any, covariates: Any, moments: Moments, dtype: Any) -> None:
        self.covariates, self.coefficients = covariates, scaled_coefficients(moments)
        factors = np.column_stack([reciprocal(moments.length), self.coefficients])
        self.entries = sparse_products.Entries.of(block, covariates, factors, dtype)

    def in_full(self, genes: Array) -> Array:
        values = self.entries.in_full(genes, self.covariates.shape[0])
        # Few columns are in any one block, and BLAS is much faster than the sparse product.
        used = np.unique(self.covariates.indices)
        coefficients = self.coefficients[genes][:, used].astype(values.dtype)
        values -= coefficients @ self.covariates[:, used].toarray().astype(values.dtype).T
        return values

    def add_products(self, tiles: Sequence[Array], a: Array, sums: Sequence[Array]) -> None:
        strips = sparse_products.in_strips(a)
        for genes, own in zip(tiles, sums, strict=True):
            sparse_products.add_by_strips(self.entries, genes, strips, own)

    def with_covariates(self, a: Array, pairs: Array) -> Array:
        """Σ c a for each column c of the covariates, and then Σ c d a² for each pair of them."""
        columns = self.covariates.tocsc()
        in_pairs = (columns[:, pairs[0]] * columns[:, pairs[1]]).tocsr()
        return np.vstack([_column_products(self.covariates, a), _column_products(in_pairs, a * a)])


def scaled_coefficients(moments: Moments) -> Array:
    """B / length (gene, covariate)."""
    return np.ascontiguousarray((moments.coefficients * reciprocal(moments.length)).T)


def _column_products(columns: Any, a: Array) -> Array:
    """Σ c a (column, predictor), for the columns c of a CSR matrix, of which few are in use."""
    sums, used = np.zeros((columns.shape[1], len(a))), np.unique(columns.indices)
    dense = columns[:, used].toarray()
    # In double precision, since these sums nearly cancel; a few rows at a time stay in the cache.
    sums[used] = np.vstack([a[first : first + 32] @ dense for first in range(0, len(a), 32)]).T
    return sums


def fitted_part(coefficients: Array, pairs: Array, with_pairs: Array) -> Array:
    """Σ f² a² (gene, predictor), for fitted values f = CB, from each pair of columns' Σ c d a²."""
    times = np.where(pairs[0] == pairs[1], 1, 2)
    return (times * coefficients[:, pairs[0]] * coefficients[:, pairs[1]]) @ with_pairs
