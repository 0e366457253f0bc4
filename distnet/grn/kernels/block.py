"""The path of every target in a block, summarised over K."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from distnet.arrays import Array
from distnet.grn.kernels.path import Schedule, solve
from distnet.grn.kernels.screening import Problem, Screen, new_screen, start_screen
from distnet.grn.kernels.working_set import WorkingSet, room_for, start_working_set
from distnet.jit import inlined, kernel
from distnet.simd import aligned_zeros


class Regressions(NamedTuple):
    """Ax ≈ b for several targets b that share A, whose spectral norm is at most 1."""

    gram: Array  # (regulator, regulator) AᵀA
    cross: Array  # (target, regulator) Aᵀb
    energy: Array  # (target) bᵀb
    itself: NDArray[np.intp]  # (target) its own index among the regulators, or -1


class Fit(NamedTuple):
    entry: Array  # (target, regulator) 1 / the smallest K at which x is not zero, or 0
    mean: Array  # (target, regulator) x, averaged over K
    mean_size: Array  # (target, regulator) |x|, averaged over K
    iterations: NDArray[np.int32]  # (target, K)
    error: NDArray[np.float64]  # (K, iteration) ‖Ax - b‖² / bᵀb, summed over the targets


class _Scratch(NamedTuple):
    room: WorkingSet
    screen: Screen
    ranked_gram: Array  # (slot, slot) AᵀA of the first regulators in a target's ranking
    errors: Array  # (iteration)


def fit_block(
    regressions: Regressions, start: Array | None, schedule: Schedule, dtype: DTypeLike
) -> Fit:
    """Fit each target from its row of `start`, or from zero."""
    gram, cross, energy, itself = regressions
    n_targets, n_regulators = cross.shape
    own = np.flatnonzero(itself >= 0), itself[itself >= 0]
    first_z = cross
    if start is not None:
        start = start.copy()
        start[own] = 0
        first_z = cross + start - start @ gram

    room = room_for(schedule.sparsities[-1], dtype)
    n_slots, n_fits = len(room.members), len(schedule.sparsities)
    # Padding fills whole cache lines, and the working set even if all regulators are kept.
    width = max(n_slots, n_regulators) // 16 * 16 + 16
    padded = aligned_zeros((width, width), dtype)
    padded[:n_regulators, :n_regulators] = gram
    rows = aligned_zeros((2, n_targets, width), dtype)
    rows[..., :n_regulators] = cross, first_z
    cross, first_z = rows
    sizes = np.abs(first_z)
    sizes[own] = -1
    rankings = _largest_first(sizes, n_slots)

    entry, mean, mean_size = np.zeros((3, n_targets, n_regulators), dtype)
    iterations = np.zeros((n_targets, n_fits), np.int32)
    fit = Fit(entry, mean, mean_size, iterations, np.zeros((n_fits, schedule.iterations)))
    scratch = _Scratch(
        room,
        new_screen(n_slots, width, dtype),
        aligned_zeros(room.gram.shape, dtype),
        np.zeros(schedule.iterations, dtype),
    )
    regressions = Regressions(padded, cross, energy, itself)
    _fit_each(regressions, np.sqrt(padded.diagonal()), first_z, rankings, schedule, scratch, fit)
    return fit


def _largest_first(sizes: Array, n: int) -> NDArray[np.uint32]:
    """The first n of each row's stable sort, at a fraction of its cost."""
    cut = np.partition(sizes, -n)[:, [-n]]
    is_chosen = sizes >= cut
    for row in np.flatnonzero(is_chosen.sum(axis=1) > n):  # of ties at the cut, the first stay
        surplus = np.count_nonzero(is_chosen[row]) - n
        is_chosen[row, np.flatnonzero(sizes[row] == cut[row])[-surplus:]] = False
    columns = (np.flatnonzero(is_chosen) % sizes.shape[1]).reshape(-1, n)
    order = np.argsort(-np.take_along_axis(sizes, columns, axis=1), kind="stable")
    return np.take_along_axis(columns, order, axis=1).astype(np.uint32)


@kernel
def _fit_each(
    padded: Regressions,
    norms: Array,
    first_z: Array,
    rankings: NDArray[np.uint32],
    schedule: Schedule,
    scratch: _Scratch,
    fit: Fit,
) -> None:
    """The first z is the same for every K. A target's ranking sorts it, with itself last."""
    room, screen, ranked_gram, errors = scratch
    for target in range(len(rankings)):
        ranking, cross, energy = rankings[target], padded.cross[target], padded.energy[target]
        problem = Problem(padded.gram, norms, cross, energy, padded.itself[target])
        for i in range(len(ranking)):
            for j in range(len(ranking)):
                ranked_gram[i, j] = padded.gram[ranking[i], ranking[j]]
        for index in range(len(schedule.sparsities)):
            k = schedule.sparsities[index]
            work = start_working_set(room, k, ranking, ranked_gram, cross, first_z[target])
            start_screen(problem, work, screen)
            taken = fit.iterations[target, index] = solve(problem, work, screen, schedule, errors)
            for iteration in range(len(errors) if energy > 0 else 0):
                fit.error[index, iteration] += errors[min(iteration, taken - 1)] / energy
            _summarise(work, schedule.sparsities, index, fit, target)


@inlined
def _summarise(work: WorkingSet, sparsities: Array, index: int, fit: Fit, target: int) -> None:
    """In the means, each K stands for itself and for those skipped below it."""
    k = sparsities[index]
    weight = (k - (sparsities[index - 1] if index else 0)) / sparsities[-1]
    for slot in work.kept:
        x, pair = work.x[slot], (target, work.members[slot])
        if x != 0:
            if fit.entry[pair] == 0:
                fit.entry[pair] = 1 / k
            fit.mean[pair] += weight * x
            fit.mean_size[pair] += weight * abs(x)
