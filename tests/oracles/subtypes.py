"""Network-based stratification, transcribed from its equations in plain NumPy and SciPy."""

import numpy as np
from scipy.optimize import nnls
from scipy.stats import rankdata


def adjacency_matrix(n_genes, source, target):
    adjacency = np.zeros((n_genes, n_genes))
    adjacency[source, target] = adjacency[target, source] = 1
    return adjacency


def smoothing_kernel(adjacency, alpha=0.7, symmetric=False):
    degrees = np.maximum(adjacency.sum(axis=1), 1)
    scale = np.sqrt(np.outer(degrees, degrees)) if symmetric else degrees[:, None]
    return (1 - alpha) * np.linalg.inv(np.eye(len(adjacency)) - alpha * adjacency / scale)


def influence_graph(adjacency, neighbours=11, offset=0.01):
    influence = np.linalg.inv(np.diag(adjacency.sum(axis=1) + offset) - adjacency).round(9)
    joined = np.zeros_like(adjacency)
    for gene, row in enumerate(influence):
        best = np.argsort(-row, kind="stable")[:neighbours]
        joined[gene, best[row[best] > 0]] = 1
    np.fill_diagonal(joined, 0)
    return np.maximum(joined, joined.T)


def quantile_normalise(profiles):
    reference = np.sort(profiles, axis=1).mean(axis=0)
    return reference[rankdata(profiles, axis=1).astype(int) - 1]


def start_basis(data, loadings, eps=1e-15):
    basis = np.linalg.lstsq(loadings.T, data.T)[0].T
    return np.maximum(basis / basis.sum(axis=0), eps)


def netnmf(data, laplacian, basis, loadings, strength=200, maxiter=250, tolerances=(1e-4, 1e-8)):
    """Returns W, H, the iterations and the residual, for data of genes x patients."""
    eps = 1e-15
    degrees = np.diag(np.diag(laplacian))
    adjacency = degrees - laplacian
    before = np.inf
    for iteration in range(1, maxiter + 1):
        fitted = basis @ loadings
        residual, movement = np.linalg.norm(data - fitted), np.linalg.norm(fitted - before)
        if residual < tolerances[0] or movement < tolerances[1] or iteration == maxiter:
            break
        before = fitted
        above = data @ loadings.T + strength * (adjacency @ basis) + eps
        below = basis @ (loadings @ loadings.T) + strength * (degrees @ basis) + eps
        basis = np.maximum(basis * above / below, eps)
        basis = basis / basis.sum(axis=0)
        loadings = np.maximum(np.array([nnls(basis, patient)[0] for patient in data.T]).T, eps)
    return basis, loadings, iteration, residual


def run(mutated, kernel, laplacian, loadings, maxiter=250):
    """One run on dense mutations (patients x genes), from smoothing to the last update."""
    data = quantile_normalise(mutated @ kernel).T
    return netnmf(data, laplacian, start_basis(data, loadings), loadings, maxiter=maxiter)


def consensus_matrix(run_labels):
    """The share of the runs that held both patients in which they had one label."""
    together = held = 0
    for labels in run_labels:
        both = np.outer(labels >= 0, labels >= 0)
        together = together + (both & (labels[:, None] == labels))
        held = held + both
    return together / np.maximum(held, 1)
