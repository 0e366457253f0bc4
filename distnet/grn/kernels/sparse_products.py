"""Products of sparse matrices whose results are dense."""

from typing import Any, NamedTuple

import numpy as np

from distnet import simd
from distnet.arrays import Array
from distnet.jit import inlined, kernel
from distnet.simd import aligned_zeros

# Four vectors give eight sums that do not wait for each other, and still fit the registers.
STRIP_BYTES = 4 * simd.BITS // 8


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


class Entries(NamedTuple):
    """A sparse block, gene by gene. An entry's three numbers lie together, and are written at once.

    They are its sample, its scaled value x, and x (x - 2 f) for its fitted value f. The last is
    (x - f)² - f², the part of a squared residual that is zero where x is.
    """

    starts: Array
    numbers: Array  # (entry, 3)
    samples: Array  # the same memory as whole numbers, for the first of the three

    @classmethod
    def of(cls, block: Any, covariates: Any, factors: Array, dtype: Any) -> "Entries":
        """`factors` (gene, 1 + covariate) has each gene's scale, and its scaled coefficients."""
        numbers = np.empty((block.nnz, 3), dtype)
        whole = numbers.view(f"u{numbers.itemsize}")
        entries = cls(np.zeros(block.shape[1] + 2, np.uint64), numbers, whole)
        _by_gene(Rows.of(block), Rows.of(covariates), factors, entries)
        return entries

    def in_full(self, genes: Array, n_samples: int) -> Array:
        """Some genes' x (gene, sample)."""
        values = np.zeros((len(genes), n_samples), self.numbers.dtype)
        _fill(self, genes, values)
        return values


@kernel
def _by_gene(block: Rows, covariates: Rows, factors: Array, entries: Entries) -> None:
    """A counting sort. Each gene's start moves on to its end, which is the next one's start."""
    counts, following = entries.starts[2:], entries.starts[1:]
    for at in range(block.starts[-1]):
        counts[block.columns[at]] += np.uint64(1)
    for gene in range(len(counts)):
        counts[gene] += following[gene]
    for sample in range(len(block.starts) - 1):
        for at in range(block.starts[sample], block.starts[sample + 1]):
            gene, fitted = block.columns[at], 0.0
            for term in range(covariates.starts[sample], covariates.starts[sample + 1]):
                column = covariates.columns[term] + np.uint32(1)
                fitted += covariates.values[term] * factors[gene, column]
            x, to = block.values[at] * factors[gene, 0], following[gene]
            entries.samples[to, 0], entries.numbers[to, 1] = sample, x
            entries.numbers[to, 2], following[gene] = x * (x - 2 * fitted), to + np.uint64(1)


@kernel
def _fill(entries: Entries, genes: Array, values: Array) -> None:
    for row, gene in enumerate(genes):
        for at in range(entries.starts[gene], entries.starts[gene + 1]):
            values[row, entries.samples[at, 0]] += entries.numbers[at, 1]


def cells_by_weights(block: Any, weights: Any) -> Array:
    """The product of two CSR matrices of one precision. SciPy's takes several times as long."""
    pairs, width = weights.tocoo(), simd.LINE_BYTES // block.dtype.itemsize
    inner, outer = (end.astype(np.uint32) for end in pairs.coords)
    full, sums = (aligned_zeros((n, width), block.dtype) for n in weights.shape)
    product = np.empty((block.shape[0], weights.shape[1]), block.dtype)
    _by_lines(Rows.of(block), inner, outer, pairs.data, full, sums, product)
    return product


@kernel
def _by_lines(
    left: Rows, inner: Array, outer: Array, weights: Array, full: Array, sums: Array, product: Array
) -> None:
    """A cache line of rows at a time is filled out, so that each weight takes one vector step."""
    width = full.shape[1]
    for first in range(0, len(product), width):
        full[:], sums[:] = 0, 0
        for lane in range(min(width, len(product) - first)):
            for at in range(left.starts[first + lane], left.starts[first + lane + 1]):
                full[left.columns[at], lane] += left.values[at]
        for pair in range(len(weights)):
            x, total = (
                simd.load_line(full, (inner[pair], 0)),
                simd.load_line(sums, (outer[pair], 0)),
            )
            simd.store(sums, (outer[pair], 0), simd.fma(simd.splat(x, weights[pair]), x, total))
        for lane in range(min(width, len(product) - first)):
            for column in range(len(sums)):
                product[first + lane, column] = sums[column, lane]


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
def add_by_strips(entries: Entries, genes: Array, strips: Array, sums: Array) -> None:
    """Add Σ x a over the samples, and Σ x (x - 2 f) a², to `sums` (2, gene, predictor).

    One strip stays in the cache, and one gene's sums with it stay in registers.
    """
    zero = simd.splat(strips, 0)
    n, numbers, samples = simd.lanes(zero), entries.numbers, entries.samples
    for number in range(len(strips)):
        strip, first = strips[number], 4 * n * number
        for row, gene in enumerate(genes):
            a = b = c = d = zero, zero
            for at in range(entries.starts[gene], entries.starts[gene + 1]):
                sample = samples[at, 0]
                x = simd.splat(zero, numbers[at, 1]), simd.splat(zero, numbers[at, 2])
                a = _with_entry(a, x, simd.load(strip, (sample, 0)))
                b = _with_entry(b, x, simd.load(strip, (sample, n)))
                c = _with_entry(c, x, simd.load(strip, (sample, 2 * n)))
                d = _with_entry(d, x, simd.load(strip, (sample, 3 * n)))
            for part, totals in enumerate((a, b, c, d)):
                for kind, total in enumerate(totals):
                    place = kind, row, first + part * n
                    simd.store(sums, place, simd.load(sums, place) + total)


@inlined
def _with_entry(totals: Any, x: Any, a: Any) -> Any:
    return simd.fma(x[0], a, totals[0]), simd.fma(x[1], a * a, totals[1])
