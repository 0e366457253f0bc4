"""The pieces from which a network's smoothing kernel and regulariser are made."""

import ctypes

import numpy as np
from numba.extending import get_cython_function_address
from scipy import sparse

from distnet.arrays import Array

_TIE = 1e-12  # influences this close, relative to their size, differ only by rounding


def laplacian(n_genes: int, source: Array, target: Array) -> sparse.csr_array:
    """D - A."""
    half = sparse.coo_array((np.ones(len(source)), (source, target)), shape=(n_genes, n_genes))
    degrees = np.bincount(source, minlength=n_genes) + np.bincount(target, minlength=n_genes)
    return sparse.csr_array(sparse.diags_array(degrees.astype(np.float64)) - half - half.T)


def invert(matrix: Array) -> Array:
    """The inverse of a positive definite matrix, from its lower triangle."""
    inverse = np.tril(matrix).astype(np.float64, order="C", copy=False)
    _lapack("dpotrf", inverse)
    _lapack("dpotri", inverse)
    return inverse + np.tril(inverse, -1).T


def _lapack(routine: str, matrix: Array) -> None:
    """Run a routine on the lower triangle. SciPy's wrappers would hold the GIL."""
    address = get_cython_function_address("scipy.linalg.cython_lapack", routine)
    function = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)
    size, status = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    function(b"U", size, matrix.ctypes.data, size, ctypes.byref(status))
    if status.value:
        raise np.linalg.LinAlgError(f"{routine} failed with status {status.value}")


def most_influential(influence: Array, count: int) -> Array:
    """The `count` largest positive entries. Ties go to the first."""
    cut = np.partition(influence, -count)[-count]
    above = np.flatnonzero(influence > cut * (1 + _TIE))
    tied = np.flatnonzero(np.abs(influence - cut) <= cut * _TIE)
    chosen = np.concatenate([above, tied])[:count]
    return chosen[influence[chosen] > 0]
