"""Labelling patients under fitted bases, and counting over the labels of many runs.

`labels` is (run, patient), with -1 where a run gave none.
"""

import numpy as np

from distnet.arrays import Array
from distnet.jit import kernel
from distnet.subtypes.netnmf.kernels.nnls import Solver, make_solver, set_basis, solve
from distnet.subtypes.netnmf.kernels.tall_products import aligned_rows, dot_rows

NO_LABEL = -1


@kernel
def _label_under_one_run(
    profiles: Array, basis: Array, solver: Solver, targets: Array, loadings: Array, out: Array
) -> None:
    set_basis(solver, basis)
    dot_rows(profiles, basis, targets, 0, len(profiles))
    loadings[:] = 1
    solve(solver, targets, loadings, 0.0, 0, len(profiles))
    for patient in range(len(profiles)):
        label, largest = NO_LABEL, 0.0
        for factor in range(len(basis)):
            if loadings[factor, patient] > largest:
                label, largest = factor, loadings[factor, patient]
        out[patient] = label


@kernel
def _label_under_each_run(
    profiles: Array, bases: Array, solver: Solver, spares: tuple[Array, ...], out: Array
) -> None:
    basis, targets, loadings = spares
    for run in range(len(bases)):
        for factor in range(len(basis)):
            for gene in range(bases.shape[2]):
                basis[factor, gene] = bases[run, factor, gene]
        _label_under_one_run(profiles, basis, solver, targets, loadings, out[run])


def label(profiles: Array, bases: Array) -> Array:
    """Each patient's largest non-negative loading under each of `bases` (run, factor, gene)."""
    (n_runs, k, n_genes), dtype = bases.shape, profiles.dtype
    labels = np.empty((n_runs, len(profiles)), np.int8)
    spares = aligned_rows(k, n_genes, dtype), *np.empty((2, k, len(profiles)), dtype)
    _label_under_each_run(profiles, np.ascontiguousarray(bases), make_solver(k), spares, labels)
    return labels


@kernel(allocates=True)
def mean_over_runs(labels: Array, table: Array) -> Array:
    """For each patient, the mean of table[run, label] over the runs that labelled it, or NaN."""
    n_runs, n_patients = labels.shape
    means = np.zeros((n_patients, table.shape[2]))
    for patient in range(n_patients):
        count = 0
        for run in range(n_runs):
            if labels[run, patient] != NO_LABEL:
                count += 1
                for column in range(table.shape[2]):
                    means[patient, column] += table[run, labels[run, patient], column]
        for column in range(table.shape[2]):
            means[patient, column] /= count
    return means


def one_hot(labels: Array, k: int) -> Array:
    """(patient, run × label): 1 where the run gave the patient that label."""
    return (labels.T[:, :, None] == np.arange(k)).reshape(labels.shape[1], -1).astype(np.float32)


def pairwise_rand_indices(labels: Array, k: int) -> Array:
    """The adjusted Rand index of every two runs, over the patients in both; 0 if it is 0/0."""
    indicators = one_hot(labels, k)
    tables = (indicators.T @ indicators).reshape(len(labels), k, len(labels), k)
    tables = tables.transpose(0, 2, 1, 3)[np.triu_indices(len(labels), 1)].astype(np.float64)

    def pairs(counts: Array) -> Array:
        return (counts * (counts - 1)).reshape(len(tables), -1).sum(axis=1)

    first, second = pairs(tables.sum(axis=1)), pairs(tables.sum(axis=2))
    by_chance = first * second / np.maximum(pairs(tables.sum(axis=(1, 2))), 1)
    room = (first + second) / 2 - by_chance
    return np.divide(pairs(tables) - by_chance, room, out=np.zeros_like(room), where=room > 0)
