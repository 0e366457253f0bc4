"""Network-regularised NMF: minimise ‖X - WH‖² + λ tr(WᵀLW), with L = D - A.

`profiles` is Xᵀ (patient, gene), `basis` is Wᵀ (factor, gene) and `loadings` is H (factor,
patient). Profiles and basis may have columns of zeros after the last gene.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from distnet.arrays import Array
from distnet.jit import inlined, kernel
from distnet.simd import aligned_zeros, fma, load_four, padded, splat, store
from distnet.subtypes.netnmf.kernels.nnls import Solver, make_solver, set_basis, solve
from distnet.subtypes.netnmf.kernels.tall_products import (
    TILE,
    aligned_rows,
    combine_rows,
    dot,
    dot_rows,
    gram,
    multiply,
)

# What an iteration needs to know of H, as (factor, factor) sums over patients.
N_MOMENTS = 3
HH, CHANGE_H, CHANGE_CHANGE = range(N_MOMENTS)  # HHᵀ, ΔH Hᵀ, ΔH ΔHᵀ


class Penalty(NamedTuple):
    """λA by rows, and λD.

    Rows are in order of length, so that branches are predictable, and padded to a multiple of four
    with a gene past the last. `neighbours` holds four times each position. Equal `weights`, as the
    regulariser's are, are held once: reading them is a third of the work.
    """

    genes: Array
    starts: Array
    neighbours: Array
    weights: Array
    degrees: Array


class Limits(NamedTuple):
    """When to stop, and the floor ε of both factors."""

    iterations: int  # pyNBS's count: one more than the updates
    residual: float
    movement: float
    floor: float


class Fit(NamedTuple):
    """The end of one factorisation."""

    basis: Array
    loadings: Array
    iterations: int
    residual: float
    converged: bool


class Scratch(NamedTuple):
    """The working memory of `update_basis`."""

    by_gene: Array
    neighbour_sums: Array
    numerator: Array
    denominator: Array
    mixing: Array


def make_penalty(laplacian: Any, strength: float, dtype: DTypeLike) -> Penalty:
    """Split a dense or sparse Laplacian, scaled by λ."""
    scaled = sparse.csr_array(laplacian, dtype=np.float64) * strength
    degrees = scaled.diagonal()
    adjacency = sparse.csr_array(sparse.diags_array(degrees) - scaled)
    adjacency.eliminate_zeros()
    genes = np.argsort(np.diff(adjacency.indptr), kind="stable")
    rows = adjacency[genes].sorted_indices()
    lengths = np.diff(rows.indptr)
    starts = np.append(0, np.cumsum(lengths + -lengths % 4))
    places = np.arange(rows.nnz) + np.repeat(starts[:-1] - rows.indptr[:-1], lengths)
    neighbours = np.full(starts[-1], 4 * len(genes), np.uint32)
    weights = np.zeros(starts[-1], dtype)
    neighbours[places], weights[places] = 4 * rows.indices, rows.data
    if len(np.unique(rows.data)) == 1:
        weights = weights[:1].copy()
    order, starts = genes.astype(np.uint32), starts.astype(np.uint32)
    return Penalty(order, starts, neighbours, weights, degrees.astype(dtype))


def make_scratch(basis: Array) -> Scratch:
    (k, width), dtype = basis.shape, basis.dtype
    by_gene, sums = (aligned_zeros((4 * (width + 1),), dtype) for _ in range(2))
    numerator, denominator = (aligned_zeros((rows, width), dtype) for rows in (padded(k, 4), k))
    return Scratch(by_gene, sums, numerator, denominator, np.zeros((k, k), dtype))


def start_basis(pull: Array, loadings_gram: Array, floor: float) -> Array:
    """The least-squares W from HXᵀ and HHᵀ, its columns divided by their sums and floored."""
    basis = np.linalg.pinv(loadings_gram, hermitian=True) @ pull
    sums = basis.sum(axis=1, keepdims=True)
    return np.maximum(basis / np.where(sums == 0, 1, sums), floor)


@inlined
def _four_from(first: Any) -> Any:
    """Unsigned indices spare numba its test for negative ones, which stops a loop's vectorising."""
    return np.uint64(first), np.uint64(first + 1), np.uint64(first + 2), np.uint64(first + 3)


@inlined
def _over_edges(by_gene: Array, penalty: Penalty, edge: Any, end: Any) -> Any:
    """One gene's row of λAW, in four sums, since each addition waits for the one before."""
    p = q = r = s = splat(load_four(by_gene, 0), 0)
    weights, is_uniform = penalty.weights, len(penalty.weights) == 1
    while edge < end:
        i, j, k, m = _four_from(edge)
        a, b = load_four(by_gene, penalty.neighbours[i]), load_four(by_gene, penalty.neighbours[j])
        c, d = load_four(by_gene, penalty.neighbours[k]), load_four(by_gene, penalty.neighbours[m])
        if is_uniform:
            p, q, r, s = p + a, q + b, r + c, s + d
        else:
            p, q = fma(splat(p, weights[i]), a, p), fma(splat(p, weights[j]), b, q)
            r, s = fma(splat(p, weights[k]), c, r), fma(splat(p, weights[m]), d, s)
        edge += 4
    return ((p + q) + (r + s)) * splat(p, weights[0] if is_uniform else 1)


@kernel
def _sum_neighbours(basis: Array, penalty: Penalty, scratch: Scratch) -> None:
    """numerator = (λAW)ᵀ, with four factors of a gene in one vector."""
    by_gene, sums, out = scratch.by_gene, scratch.neighbour_sums, scratch.numerator
    n_genes, last = len(penalty.genes), len(basis) - 1
    for f in range(0, len(basis), 4):
        a, b = basis[f], basis[min(f + 1, last)]
        c, d = basis[min(f + 2, last)], basis[min(f + 3, last)]
        for gene in range(n_genes):
            i, j, k, m = _four_from(4 * gene)
            by_gene[i], by_gene[j], by_gene[k], by_gene[m] = a[gene], b[gene], c[gene], d[gene]
        for row in range(n_genes):
            edge, end = np.int64(penalty.starts[row]), np.int64(penalty.starts[row + 1])
            store(sums, 4 * penalty.genes[row], _over_edges(by_gene, penalty, edge, end))
        a, b, c, d = out[f], out[f + 1], out[f + 2], out[f + 3]
        for gene in range(n_genes):
            i, j, k, m = _four_from(4 * gene)
            a[gene], b[gene], c[gene], d[gene] = sums[i], sums[j], sums[k], sums[m]


@kernel
def _fill(matrix: Array, value: float) -> None:
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            matrix[row, column] = value


@kernel(fastmath={"reassoc", "nsz"})
def _scale_to_unit_sum(values: Array) -> None:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    scale = values.dtype.type(1 / total)
    for i in range(len(values)):
        values[i] *= scale


@kernel
def update_basis(
    basis: Array,
    pull: Array,
    moments: Array,
    penalty: Penalty,
    floor: float,
    scratch: Scratch,
    out: Array,
) -> None:
    """out = max(W ∘ (XHᵀ + λAW + ε) / (WHHᵀ + λDW + ε), ε), each factor scaled to sum to 1.

    `pull` is HXᵀ.
    """
    k, n_genes, eps = len(basis), len(penalty.genes), basis.dtype.type(floor)
    _sum_neighbours(basis, penalty, scratch)
    for i in range(k):
        for j in range(k):
            scratch.mixing[i, j] = moments[HH, i, j]
    _fill(scratch.denominator, 0.0)
    combine_rows(basis, scratch.mixing, scratch.denominator, 0, k)
    for f in range(k):
        for gene in range(n_genes):
            w = basis[f, gene]
            above = pull[f, gene] + scratch.numerator[f, gene] + eps
            below = scratch.denominator[f, gene] + penalty.degrees[gene] * w + eps
            out[f, gene] = max(w * (above / below), eps)
        _scale_to_unit_sum(out[f])


@kernel
def _subtract_from(new: Array, old: Array) -> None:
    """old = new - old"""
    for row in range(new.shape[0]):
        for column in range(new.shape[1]):
            old[row, column] = new[row, column] - old[row, column]


@kernel
def measure_loadings(loadings: Array, before: Array, moments: Array) -> None:
    """Fill in the moments of H, given the H `before` it, which becomes ΔH."""
    _subtract_from(loadings, before)
    gram(loadings, moments[HH])
    gram(before, moments[CHANGE_CHANGE])
    for i in range(len(loadings)):
        for j in range(len(loadings)):
            moments[CHANGE_H, i, j] = dot(before[i], loadings[j])


@kernel
def residual_norm(
    squares: float, basis: Array, pull: Array, basis_gram: Array, moments: Array
) -> float:
    """‖X - WH‖ = √(‖X‖² - 2 tr(WᵀXHᵀ) + tr(WᵀW HHᵀ))."""
    for i in range(len(basis_gram)):
        squares += dot(basis_gram[i], moments[HH, i]) - 2 * dot(basis[i], pull[i])
    return np.sqrt(max(squares, 0.0))


@kernel
def movement_norm(
    basis: Array, before: Array, basis_gram: Array, moments: Array, scratch: Scratch
) -> float:
    """How far WH moved, given the W `before` (which becomes ΔW).

    The move is ΔW (H - ΔH) + W ΔH. Its square is summed from products of the changes, since
    the difference of two large squares would be all rounding near the tolerance.
    """
    k, products = len(basis), scratch.mixing
    _subtract_from(basis, before)
    hh, dh, dd = moments[HH], moments[CHANGE_H], moments[CHANGE_CHANGE]
    square = 0.0
    dot_rows(before, before, products, 0, k)
    for i in range(k):
        for j in range(k):
            square += products[i, j] * (hh[i, j] - 2 * dh[i, j] + dd[i, j])
            square += basis_gram[i, j] * dd[i, j]
    dot_rows(before, basis, products, 0, k)
    for i in range(k):
        for j in range(k):
            square += 2 * products[i, j] * (dh[i, j] - dd[i, j])
    return np.sqrt(max(square, 0.0))


@kernel
def _copy(source: Array, out: Array) -> None:
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            out[row, column] = source[row, column]


@kernel
def _iterate(
    profiles: Array,
    factors: tuple[Array, Array],
    spares: tuple[Array, Array],
    sums: tuple[float, Array, Array, Array],
    penalty: Penalty,
    limits: Limits,
    solver: Solver,
    scratch: Scratch,
) -> tuple[int, float, bool]:
    (basis, loadings), (old_basis, old_loadings) = factors, spares
    squares, targets, pull, moments = sums
    n_tiles = -(-len(profiles) // TILE)
    set_basis(solver, basis)
    residual = residual_norm(squares, basis, pull, solver.gram, moments)
    iteration, converged = 1, residual < limits.residual
    while not converged and iteration < limits.iterations:
        _copy(basis, old_basis)
        _copy(loadings, old_loadings)
        update_basis(old_basis, pull, moments, penalty, limits.floor, scratch, basis)
        set_basis(solver, basis)
        _fill(pull, 0.0)
        # One pass over X: each tile gives its H, and adds to the next HXᵀ while it is in cache.
        # Every other pass goes backwards, and so begins with what the last one left there.
        for tile in range(n_tiles):
            first = TILE * (tile if iteration % 2 else n_tiles - 1 - tile)
            last = min(first + TILE, len(profiles))
            dot_rows(profiles, basis, targets, first, last)
            solve(solver, targets, loadings, limits.floor, first, last)
            combine_rows(profiles, loadings, pull, first, last)
        measure_loadings(loadings, old_loadings, moments)
        residual = residual_norm(squares, basis, pull, solver.gram, moments)
        movement = movement_norm(basis, old_basis, solver.gram, moments, scratch)
        converged = residual < limits.residual or movement < limits.movement
        iteration += 1
    return iteration, residual, converged


def block_sums(profiles: Array, loadings: Array, before: Array) -> tuple[Array, Array]:
    """What a block of patients adds to HXᵀ and to the moments, given its H and the H before."""
    moments = np.empty((N_MOMENTS, len(loadings), len(loadings)))
    measure_loadings(loadings, before.copy(), moments)
    return multiply(loadings, profiles), moments


def sum_of_squares(profiles: Array) -> float:
    values = profiles.ravel("K")
    return dot(values, values)


def squared_error(profiles: Array, basis: Array, loadings: Array) -> float:
    """‖X - WH‖², free of the cancellation in `residual_norm`."""
    tiles = (slice(first, first + TILE) for first in range(0, len(profiles), TILE))
    return sum(sum_of_squares(profiles[rows] - loadings[:, rows].T @ basis) for rows in tiles)


def random_loadings(
    seed: np.random.SeedSequence, k: int, first: int, last: int, floor: float
) -> Array:
    """Columns first..last of a uniform H, which is the same however it is cut into blocks."""
    stream = np.random.PCG64(seed).advance(first * k)
    return np.maximum(np.random.Generator(stream).random((last - first, k)).T, floor)


def factorise(
    profiles: Array,
    loadings: Array,
    penalty: Penalty,
    limits: Limits,
    basis: Array | None = None,
) -> Fit:
    """Factorise `aligned_rows` of profiles from a starting H and, if given, a starting W."""
    k, n_genes, dtype = len(loadings), len(penalty.genes), profiles.dtype
    loadings = np.array(loadings, dtype, order="C")
    current, spare, pull = (aligned_rows(k, n_genes, dtype) for _ in range(3))
    pull[:], moments = block_sums(profiles, loadings, loadings)
    squares = sum_of_squares(profiles)
    if basis is None:
        basis = start_basis(pull[:, :n_genes], moments[HH], limits.floor)
    current[:, :n_genes] = basis
    sums = squares, np.empty_like(loadings), pull, moments
    spares, memory = (spare, loadings.copy()), (make_solver(k), make_scratch(current))
    ending = _iterate(profiles, (current, loadings), spares, sums, penalty, limits, *memory)
    return Fit(current[:, :n_genes], loadings, *ending)
