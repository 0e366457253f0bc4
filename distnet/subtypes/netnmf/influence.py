"""What is prepared from a network, lazily: the smoothing kernel and the regulariser's graph.

Edges are two arrays of positions, which may be Delayed.
"""

from functools import partial
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed
from scipy import sparse

from distnet.arrays import Array
from distnet.subtypes.netnmf.inversion import map_inverse
from distnet.subtypes.netnmf.kernels.network import laplacian, most_influential

_task = partial(dask.delayed, pure=True)  # so that two uses of one network share their work


def preparation_bytes(n_genes: int) -> int:
    """Half an inverse in float64, and the bands that are being made of it."""
    return 5 * n_genes**2


def smoothing_kernel(
    n_genes: int, source: Any, target: Any, alpha: float, symmetric: bool, dtype: str = "float64"
) -> list[Delayed]:
    """(1 - α)(I - αD⁻¹A)⁻¹ = (1 - α)(D - αA)⁻¹D, or its symmetric form with D^½ on each side.

    It comes in bands of rows, so that no one task makes, saves or reads all of it.
    """
    matrix = _task(_smoothing_matrix)(n_genes, source, target, alpha)
    scaled = partial(_scaled, alpha=alpha, symmetric=symmetric, dtype=dtype)
    return map_inverse(scaled, matrix, n_genes)


def influence_graph(
    n_genes: int, source: Any, target: Any, neighbours: int, offset: float
) -> Delayed:
    """The edges that join each gene to those with most influence, (D - A + offset I)⁻¹, on it."""
    matrix = _task(_influence_matrix)(n_genes, source, target, offset)
    strongest = partial(_strongest, count=min(neighbours, n_genes))
    return _task(_distinct_edges)(*map_inverse(strongest, matrix, n_genes))


def _smoothing_matrix(n_genes: int, source: Array, target: Array, alpha: float) -> sparse.csr_array:
    graph = laplacian(n_genes, source, target)
    degrees = graph.diagonal()
    minus_adjacency = graph - sparse.diags_array(degrees)
    at_least_one = sparse.diags_array(np.maximum(degrees, 1))  # a lone gene keeps 1 - α
    return sparse.csr_array(at_least_one + alpha * minus_adjacency)


def _scaled(
    band: Array, rows: slice, matrix: sparse.csr_array, alpha: float, symmetric: bool, dtype: str
) -> Array:
    degrees = matrix.diagonal()
    if symmetric:
        degrees = np.sqrt(degrees)
        band = band * degrees[rows, None]
    return np.multiply(band, (1 - alpha) * degrees, np.empty(band.shape, dtype))


def _influence_matrix(
    n_genes: int, source: Array, target: Array, offset: float
) -> sparse.csr_array:
    return sparse.csr_array(laplacian(n_genes, source, target) + offset * sparse.eye_array(n_genes))


def _strongest(influence: Array, rows: slice, _matrix: object, count: int) -> Array:
    chosen = [most_influential(row, count) for row in influence]
    genes = rows.start + np.repeat(np.arange(len(chosen)), [len(others) for others in chosen])
    return np.sort([genes, np.concatenate(chosen)], axis=0)


def _distinct_edges(*bands: Array) -> Array:
    pairs = np.hstack(bands)
    return np.unique(pairs[:, pairs[0] != pairs[1]], axis=1)
