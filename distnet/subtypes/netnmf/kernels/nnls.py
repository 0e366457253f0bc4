"""Exact non-negative least squares for many patients and one basis.

Minimises ‖x - Wh‖ over h ≥ 0 from G = WᵀW and b = Wᵀx by Lawson and Hanson's active-set method.
For a set P of free factors (a bit mask), one matrix T gives all that the method asks for:

    (Tb)ᵢ = hᵢ for i in P,    (Tb)ᵢ = (Gh - b)ᵢ, the gradient, for the others,

and P is the answer when Tb ≥ 0. Patients share few sets, so each T is built once and kept.
"""

from typing import NamedTuple

import numpy as np

from distnet.arrays import Array
from distnet.jit import inlined, kernel
from distnet.simd import BITS, aligned_zeros, bits, fma, lanes, load, padded, splat, store
from distnet.subtypes.netnmf.kernels.tall_products import dot, gram

_SLOT_BITS = 10
# Shares of a factor's square that lie outside the span of the other free factors.
_DEPENDENT = 1e-14  # no more than rounding
_ILL_CONDITIONED = 1e-6  # Tb loses digits, which refinement wins back
_REFINEMENTS = 3


class Solver(NamedTuple):
    """The working memory of the solver."""

    gram: Array
    sets: Array  # which set each slot holds, or -1
    operators: Array  # (slot, factor, factor): Tᵀ
    least_shares: Array  # of each slot's factors
    target: Array  # b
    trial: Array  # Tb
    solution: Array  # h
    remainder: Array  # b - Gh


def make_solver(k: int) -> Solver:
    slots, width = 2 ** min(k, _SLOT_BITS), padded(k, BITS // 64)
    sets, operators = np.empty(slots, np.int64), aligned_zeros((slots, k, width), float)
    vectors = np.empty(k), aligned_zeros((width,), float), np.empty(k), np.empty(k)
    return Solver(np.empty((k, k)), sets, operators, np.empty(slots), *vectors)


@kernel
def set_basis(solver: Solver, basis: Array) -> None:
    """Prepare to solve against the rows of `basis`."""
    gram(basis, solver.gram)
    for slot in range(len(solver.sets)):
        solver.sets[slot] = -1


@kernel
def _build_operator(gram: Array, free: int, out: Array) -> float:
    """Tᵀ, by Gauss-Jordan exchanges on G. A factor that depends on the others gets h = 0.

    The most independent factor goes first. Returns the share of the last.
    """
    k = len(gram)
    for i in range(k):
        for j in range(k):
            out[i, j] = gram[i, j]
    exchanged, least_share = 0, 1.0
    while exchanged != free:
        pivot, share = -1, _DEPENDENT
        for p in range(k):
            if (free & ~exchanged) >> p & 1 and out[p, p] > share * gram[p, p]:
                pivot, share = p, out[p, p] / gram[p, p]
        if pivot < 0:
            break
        exchanged, least_share = exchanged | 1 << pivot, share
        _exchange(out, pivot)
    _drop_others(out, free, exchanged)
    return least_share


@inlined
def _drop_others(out: Array, free: int, exchanged: int) -> None:
    """Turn the exchanged table into Tᵀ: the other factors' targets enter only their gradients."""
    k = len(out)
    for i in range(k):
        if not exchanged >> i & 1:
            for j in range(k):
                out[i, j] = 0.0
            if free >> i & 1:
                for j in range(k):
                    out[j, i] = 0.0
            else:
                out[i, i] = -1.0


@inlined
def _exchange(table: Array, p: int) -> None:
    scale = 1.0 / table[p, p]
    for j in range(0, table.shape[1], lanes(table)):
        store(table, (p, j), load(table, (p, j)) * splat(table, scale))
    for i in range(len(table)):
        if i != p:
            factor = -table[i, p]
            for j in range(0, table.shape[1], lanes(table)):
                row = fma(splat(table, factor), load(table, (p, j)), load(table, (i, j)))
                store(table, (i, j), row)
            table[i, p] = factor * scale
    table[p, p] = scale


@kernel
def _refine(solver: Solver, slot: int, free: int) -> None:
    """Tb = h + T(b - Gh), whose second term is small enough to survive rounding."""
    k, trial = len(solver.target), solver.trial
    for _ in range(_REFINEMENTS):
        for i in range(k):
            trial[i] *= free >> i & 1
        for i in range(k):
            solver.remainder[i] = solver.target[i] - dot(solver.gram[i], trial)
        for j in range(k):
            for i in range(k):
                trial[i] += solver.operators[slot, j, i] * solver.remainder[j]


@inlined
def _try(solver: Solver, free: int) -> int:
    """Put Tb in `trial`. Returns the factors that break the conditions of a minimum."""
    slot = (free ^ free >> _SLOT_BITS ^ free >> 2 * _SLOT_BITS) & (len(solver.sets) - 1)
    if solver.sets[slot] != free:
        solver.sets[slot] = free
        solver.least_shares[slot] = _build_operator(solver.gram, free, solver.operators[slot])
    trial, zero = solver.trial, splat(solver.trial, 0)
    for i in range(0, len(trial), lanes(trial)):
        y = zero
        for j in range(len(solver.target)):
            y = fma(splat(y, solver.target[j]), load(solver.operators, (slot, j, i)), y)
        store(trial, i, y)
    if solver.least_shares[slot] < _ILL_CONDITIONED:
        _refine(solver, slot, free)
    negative = nought = 0
    for i in range(0, len(trial), lanes(trial)):
        negative |= bits(load(trial, i) < zero) << i
        nought |= bits(load(trial, i) == zero) << i
    return negative | (nought & free)


@inlined
def _accept(solver: Solver, free: int) -> None:
    for i in range(len(solver.solution)):
        solver.solution[i] = solver.trial[i] * (free >> i & 1)


@kernel
def _step_to_boundary(solver: Solver, blocking: int) -> int:
    """Move the solution towards the trial until a factor reaches zero, and return that one."""
    h, y = solver.solution, solver.trial
    step, leaving = np.inf, 0
    for i in range(len(h)):
        if blocking >> i & 1:
            reach = h[i] / (h[i] - y[i]) if h[i] > 0 else 0.0
            if reach < step:
                step, leaving = reach, i
    for i in range(len(h)):
        h[i] += step * (y[i] - h[i])
    return leaving


@kernel
def _free_more(solver: Solver, free: int, broken: int) -> None:
    """From a feasible solution, free the factor of steepest descent until there is none."""
    k = len(solver.solution)
    futile = 0  # factors whose gradient is negative only by rounding
    for _ in range(10 * k):
        entering = -1
        for i in range(k):
            is_candidate = (broken & ~futile) >> i & 1
            if is_candidate and (entering < 0 or solver.trial[i] < solver.trial[entering]):
                entering = i
        if entering < 0:
            return
        before = free
        free |= 1 << entering
        while True:
            broken = _try(solver, free)
            if not broken & free:
                break
            free &= ~(1 << _step_to_boundary(solver, broken & free))
        _accept(solver, free)
        futile = futile | 1 << entering if free == before else 0


@kernel
def solve(
    solver: Solver, targets: Array, loadings: Array, floor: float, first: int, last: int
) -> None:
    """Set columns first..last of `loadings` to max(h, floor), for those of `targets` (Wᵀx).

    Each search starts from the factors that are above the floor in `loadings`.
    """
    k, least = len(targets), loadings.dtype.type(floor)
    for patient in range(np.uint64(first), np.uint64(last)):
        free = 0
        for i in range(k):
            solver.target[i] = targets[i, patient]
            free |= (loadings[i, patient] > least) << i
        while True:
            broken = _try(solver, free)
            if not broken & free:
                break
            free &= ~broken
        _accept(solver, free)
        if broken:
            _free_more(solver, free, broken)
        for i in range(k):
            loadings[i, patient] = max(solver.solution[i], floor)


def nonnegative_loadings(basis: Array, targets: Array, floor: float) -> Array:
    """H (factor, patient) from Wᵀ (factor, gene) and WᵀX (factor, patient)."""
    solver, loadings = make_solver(len(basis)), np.full_like(targets, np.inf)
    set_basis(solver, np.ascontiguousarray(basis, targets.dtype))
    solve(solver, targets, loadings, floor, 0, targets.shape[1])
    return loadings
