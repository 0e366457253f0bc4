"""Products of a tall matrix with a few vectors, for which BLAS spends its time packing.

Both kernels keep twelve sums in registers: up to four vectors, times three rows or three
stretches of a row. A row's dot products do not depend on which other rows come with it.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from distnet.arrays import Array
from distnet.jit import inlined, kernel
from distnet.simd import BITS, aligned_zeros, fma, lanes, load, padded, splat, store, total

# Rows that stay in the second-level cache between two products. It is larger with AVX-512.
TILE = 48 if BITS == 512 else 24
_GROUP = 4
_SPAN_BYTES = 4608  # of a row: a group of vectors then stays in the first-level cache
_STRETCH = 48  # a whole number of cache lines, and of three vectors, in either precision


def aligned_rows(n_rows: int, n_columns: int, dtype: DTypeLike) -> Array:
    """Zeros, with columns added so that the kernels meet no ragged end or split cache line."""
    return aligned_zeros((n_rows, padded(n_columns, _STRETCH)), dtype)


@inlined
def _add_scaled(sums: Any, scale: Any, x: Any) -> Any:
    return fma(scale, x[0], sums[0]), fma(scale, x[1], sums[1]), fma(scale, x[2], sums[2])


@inlined
def _add_totals(out: Array, vector: int, first: int, last: int, sums: Any) -> None:
    for third in range(3):
        if first + third < last:
            out[np.uint64(vector), np.uint64(first + third)] += total(sums[third])


@inlined
def _group(first: int, n_vectors: int) -> tuple[int, int]:
    """The start and size of a group. Five vectors go as two and three: one would wait on memory."""
    index, n_groups = first // _GROUP, -(-n_vectors // _GROUP)
    start = index * n_vectors // n_groups
    return start, (index + 1) * n_vectors // n_groups - start


@kernel
def _dot_group(
    rows: Array, vectors: Array, out: Array, first: int, last: int, group: int, columns: Any
) -> None:
    v, count = _group(group, len(out))
    zero, step = splat(rows, 0), lanes(rows)
    for row in range(first, last, 3):
        p, q, r = row, min(row + 1, last - 1), min(row + 2, last - 1)
        a = b = c = d = (zero, zero, zero)
        for column in range(columns[0], columns[1] - step + 1, step):
            x = load(rows, (p, column)), load(rows, (q, column)), load(rows, (r, column))
            a = _add_scaled(a, load(vectors, (v, column)), x)
            if count > 1:
                b = _add_scaled(b, load(vectors, (v + 1, column)), x)
            if count > 2:
                c = _add_scaled(c, load(vectors, (v + 2, column)), x)
            if count > 3:
                d = _add_scaled(d, load(vectors, (v + 3, column)), x)
        _add_totals(out, v, row, last, a)
        if count > 1:
            _add_totals(out, v + 1, row, last, b)
        if count > 2:
            _add_totals(out, v + 2, row, last, c)
        if count > 3:
            _add_totals(out, v + 3, row, last, d)


@inlined
def _add_to_row(out: Array, row: int, column: int, sums: Any) -> None:
    for third in range(3):
        at = (row, column + third * lanes(out))
        store(out, at, load(out, at) + sums[third])


@kernel
def _combine_group(
    rows: Array, weights: Array, out: Array, first: int, last: int, group: int
) -> None:
    v, count = _group(group, len(out))
    zero, step = splat(rows, 0), lanes(rows)
    for i in range(0, rows.shape[1] - 3 * step + 1, 3 * step):
        a = b = c = d = (zero, zero, zero)
        # Unsigned indices spare numba its test for negative ones.
        for row in range(np.uint64(first), np.uint64(last)):
            x = load(rows, (row, i)), load(rows, (row, i + step)), load(rows, (row, i + 2 * step))
            a = _add_scaled(a, splat(rows, weights[np.uint64(v), row]), x)
            if count > 1:
                b = _add_scaled(b, splat(rows, weights[np.uint64(v + 1), row]), x)
            if count > 2:
                c = _add_scaled(c, splat(rows, weights[np.uint64(v + 2), row]), x)
            if count > 3:
                d = _add_scaled(d, splat(rows, weights[np.uint64(v + 3), row]), x)
        _add_to_row(out, v, i, a)
        if count > 1:
            _add_to_row(out, v + 1, i, b)
        if count > 2:
            _add_to_row(out, v + 2, i, c)
        if count > 3:
            _add_to_row(out, v + 3, i, d)


@kernel
def dot_rows(rows: Array, vectors: Array, out: Array, first: int, last: int) -> None:
    """out[v, i] = vectors[v] · rows[i], for first ≤ i < last."""
    (n_vectors, width), span = vectors.shape, _SPAN_BYTES // rows.itemsize
    for v in range(n_vectors):
        for row in range(first, last):
            out[v, row] = 0
    for group in range(0, n_vectors, _GROUP):
        for column in range(0, width, span):
            _dot_group(rows, vectors, out, first, last, group, (column, min(column + span, width)))
    for column in range(width - width % lanes(rows), width):
        for v in range(n_vectors):
            for row in range(first, last):
                out[v, row] += vectors[v, column] * rows[row, column]


@kernel
def combine_rows(rows: Array, weights: Array, out: Array, first: int, last: int) -> None:
    """out[v] += Σ weights[v, i] rows[i], over first ≤ i < last."""
    n_vectors, width = out.shape
    for group in range(0, n_vectors, _GROUP):
        _combine_group(rows, weights, out, first, last, group)
    for v in range(n_vectors):
        for row in range(first, last):
            for column in range(np.uint64(width - width % (3 * lanes(rows))), np.uint64(width)):
                out[v, column] += weights[v, row] * rows[row, column]


@kernel(fastmath={"reassoc", "contract"})
def dot(a: Array, b: Array) -> float:
    """a · b, summed in float64."""
    result = 0.0
    for i in range(len(a)):
        result += np.float64(a[i]) * np.float64(b[i])
    return result


@kernel
def gram(vectors: Array, out: Array) -> None:
    """out = vectors vectorsᵀ, in float64: its small eigenvalues decide the least squares."""
    for i in range(len(vectors)):
        for j in range(i + 1):
            out[i, j] = out[j, i] = dot(vectors[i], vectors[j])


@kernel
def _multiply_by_tiles(rows: Array, other: Array, out: Array, along_rows: bool) -> None:
    for first in range(0, len(rows), TILE):
        last = min(first + TILE, len(rows))
        if along_rows:
            dot_rows(rows, other, out, first, last)
        else:
            combine_rows(rows, other, out, first, last)


def multiply(vectors: Array, matrix: Array) -> Array:
    """vectors @ matrix, for a matrix in either memory order, without transposing it."""
    out = np.zeros((len(vectors), matrix.shape[1]), matrix.dtype)
    along_rows = matrix.flags.f_contiguous
    rows = matrix.T if along_rows else np.ascontiguousarray(matrix)
    _multiply_by_tiles(rows, np.ascontiguousarray(vectors, matrix.dtype), out, along_rows)
    return out
