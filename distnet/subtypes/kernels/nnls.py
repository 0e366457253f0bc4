"""Exact non-negative least squares for many patients and one basis.

Minimises ‖x - Wh‖ over h ≥ 0 from G = WᵀW and b = Wᵀx by Lawson and Hanson's active-set method.
For a set P of free factors (a bit mask), one matrix T gives all that the method asks for:

    (Tb)ᵢ = hᵢ for i in P,    (Tb)ᵢ = (Gh - b)ᵢ, the gradient, for the others,

and P is the answer when Tb ≥ 0. Patients share few sets, so each T is built once and kept.
"""

from typing import NamedTuple

import numpy as np

from distnet.jit import inlined, kernel
from distnet.simd import bits, fma, lanes, load, padded, splat, store
from distnet.subtypes.kernels.products import Matrix, gram

_SLOT_BITS = 10
_DEPENDENT = 1e-13  # a factor with less than this share of its square outside the others' span


class Solver(NamedTuple):
    """The working memory of the solver."""

    gram: Matrix
    sets: Matrix  # which set each slot holds, or -1
    operators: Matrix  # (slot, factor, factor): Tᵀ
    target: Matrix  # b
    trial: Matrix  # Tb
    solution: Matrix  # h


def make_solver(k: int) -> Solver:
    slots, width = 2 ** min(k, _SLOT_BITS), padded(k, 4)
    sets, operators = np.empty(slots, np.int64), np.zeros((slots, k, width))
    return Solver(np.empty((k, k)), sets, operators, np.empty(k), np.empty(width), np.empty(k))


@kernel(_nrt=False)
def set_basis(solver: Solver, basis: Matrix) -> None:
    """Prepare to solve against the rows of `basis`."""
    gram(basis, solver.gram)
    for slot in range(len(solver.sets)):
        solver.sets[slot] = -1


@kernel(_nrt=False)
def _build_operator(gram: Matrix, free: int, out: Matrix) -> None:
    """Tᵀ, by Gauss-Jordan exchanges on G. A factor that depends on earlier ones gets h = 0."""
    k = len(gram)
    for i in range(k):
        for j in range(k):
            out[i, j] = gram[i, j]
    exchanged = 0
    for p in range(k):
        if free >> p & 1 and out[p, p] > _DEPENDENT * gram[p, p]:
            exchanged |= 1 << p
            _exchange(out, p)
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
def _exchange(table: Matrix, p: int) -> None:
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


@inlined
def _try(solver: Solver, free: int) -> int:
    """Put Tb in `trial`. Returns the factors that break the conditions of a minimum."""
    slot = (free ^ free >> _SLOT_BITS ^ free >> 2 * _SLOT_BITS) & (len(solver.sets) - 1)
    if solver.sets[slot] != free:
        solver.sets[slot] = free
        _build_operator(solver.gram, free, solver.operators[slot])
    zero = splat(solver.trial, 0)
    negative = nought = 0
    for i in range(0, len(solver.trial), lanes(solver.trial)):
        y = zero
        for j in range(len(solver.target)):
            y = fma(splat(y, solver.target[j]), load(solver.operators, (slot, j, i)), y)
        store(solver.trial, i, y)
        negative |= bits(y < zero) << i
        nought |= bits(y == zero) << i
    return negative | (nought & free)


@inlined
def _accept(solver: Solver, free: int) -> None:
    for i in range(len(solver.solution)):
        solver.solution[i] = solver.trial[i] * (free >> i & 1)


@kernel(_nrt=False)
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


@kernel(_nrt=False)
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


@kernel(_nrt=False)
def solve(
    solver: Solver, targets: Matrix, loadings: Matrix, floor: float, first: int, last: int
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


def nonnegative_loadings(basis: Matrix, targets: Matrix, floor: float) -> Matrix:
    """H (factor, patient) from Wᵀ (factor, gene) and WᵀX (factor, patient)."""
    solver, loadings = make_solver(len(basis)), np.full_like(targets, np.inf)
    set_basis(solver, np.ascontiguousarray(basis, targets.dtype))
    solve(solver, targets, loadings, floor, 0, targets.shape[1])
    return loadings
