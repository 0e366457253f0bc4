"""Products of sparse matrices whose results are dense."""

from typing import Any, NamedTuple

import numpy as np

from distnet import simd
from distnet.arrays import Array
from distnet.jit import kernel
from distnet.simd import aligned_zeros

# Two cache lines, so that a block's strip fits in a second-level cache of 512 kB.
STRIP_BYTES = 128


class Rows(NamedTuple):
    """A CSR matrix. Its indices are unsigned, since those need no wrapping."""

    starts: Array
    columns: Array
    values: Array

    @classmethod
    def of(cls, matrix: Any) -> "Rows":
        columns = np.require(matrix.indices, np.int32, ["C", "W"]).view(np.uint32)
        return cls(
            matrix.indptr.astype(np.uint64), columns, np.require(matrix.data, None, ["C", "W"])
        )


def column_sums(block: Any, covariates: Any) -> tuple[Array, Array, Array]:
    """Of a CSR block X: each column's squares and non-zeros, and CᵀX. All in double precision."""
    sums = np.zeros((block.shape[1], 2 + covariates.shape[1]))
    _add_column_sums(Rows.of(block), Rows.of(covariates), sums)
    return sums[:, 0], sums[:, 1], sums[:, 2:].T


@kernel
def _add_column_sums(block: Rows, covariates: Rows, sums: Array) -> None:
    for row in range(len(block.starts) - 1):
        first, last = block.starts[row], block.starts[row + 1]
        for at in range(first, last):
            sums[block.columns[at], 0] += np.float64(block.values[at]) ** 2
            sums[block.columns[at], 1] += block.values[at] != 0
        for term in range(covariates.starts[row], covariates.starts[row + 1]):
            column, factor = covariates.columns[term] + np.uint32(2), covariates.values[term]
            for at in range(first, last):
                sums[block.columns[at], column] += factor * block.values[at]


def scaled_values(
    genes: Any, covariates: Any, scale: Array, coefficients: Array, dtype: Any
) -> tuple[Array, Array]:
    """For each entry x of a CSR matrix (gene, sample), once scaled: x, and x (x - 2 f).

    f is its fitted value, from `coefficients` (gene, covariate) that are scaled already. So the
    second is (x - f)² - f², the part of a squared residual that is zero where x is.
    """
    values, excess = np.empty((2, genes.nnz), dtype)
    _scale(Rows.of(genes), Rows.of(covariates), scale, coefficients, values, excess)
    return values, excess


@kernel
def _scale(
    genes: Rows, covariates: Rows, scale: Array, coefficients: Array, values: Array, excess: Array
) -> None:
    for gene in range(len(scale)):
        for at in range(genes.starts[gene], genes.starts[gene + 1]):
            sample, x, fitted = genes.columns[at], genes.values[at] * scale[gene], 0.0
            for term in range(covariates.starts[sample], covariates.starts[sample + np.uint32(1)]):
                fitted += covariates.values[term] * coefficients[gene, covariates.columns[term]]
            values[at], excess[at] = x, x * (x - 2 * fitted)


def sparse_by_sparse(left: Any, right: Any) -> Array:
    """The product of two CSR matrices of one precision."""
    product = np.zeros((left.shape[0], right.shape[1]), left.dtype)
    _scatter(Rows.of(left), Rows.of(right), product)
    return product


@kernel
def _scatter(left: Rows, right: Rows, product: Array) -> None:
    for row in range(len(product)):
        for at in range(left.starts[row], left.starts[row + 1]):
            inner, factor = left.columns[at], left.values[at]
            for other in range(right.starts[inner], right.starts[inner + np.uint32(1)]):
                product[row, right.columns[other]] += factor * right.values[other]


def in_whole_strips(n_predictors: int, dtype: Any) -> int:
    """A number of predictors, rounded up."""
    width = STRIP_BYTES // np.dtype(dtype).itemsize
    return -(-n_predictors // width) * width


def in_strips(predictors: Array) -> Array:
    """A matrix (predictor, sample) as (strip, sample, predictor), aligned to cache lines."""
    width = STRIP_BYTES // predictors.itemsize
    shape = -(-len(predictors) // width), predictors.shape[1], width
    strips = aligned_zeros(shape, predictors.dtype)
    for strip, first in zip(strips, range(0, len(predictors), width), strict=True):
        strip[:, : len(predictors) - first] = predictors[first : first + width].T
    return strips


@kernel
def add_by_strips(rows: Rows, excess: Array, genes: Array, strips: Array, sums: Array) -> None:
    """Add Σ x a over the samples, and Σ excess a², to `sums` (2, gene, predictor).

    One strip stays in the cache, and one gene's sums with it stay in registers.
    """
    zero = simd.splat(simd.load_line(strips, (0, 0, 0)), 0)
    n = simd.lanes(zero)
    for number in range(len(strips)):
        strip, first = strips[number], 2 * n * number
        for row, gene in enumerate(genes):
            sum_a = sum_b = squares_a = squares_b = zero
            for at in range(rows.starts[gene], rows.starts[gene + 1]):
                sample, x = rows.columns[at], simd.splat(zero, rows.values[at])
                a = simd.load_line(strip, (sample, 0))
                b = simd.load_line(strip, (sample, n))
                sum_a = simd.fma(x, a, sum_a)
                sum_b = simd.fma(x, b, sum_b)
                x = simd.splat(zero, excess[at])
                squares_a = simd.fma(x, a * a, squares_a)
                squares_b = simd.fma(x, b * b, squares_b)
            for part, total in enumerate((sum_a, sum_b, squares_a, squares_b)):
                place = part // 2, row, first + part % 2 * n
                simd.store(sums, place, simd.load_line(sums, place) + total)
