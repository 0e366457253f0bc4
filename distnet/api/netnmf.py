"""One network-regularised factorisation, with the call of pyNBS."""

import contextlib
from typing import Any

import numpy as np

from distnet.arrays import Array
from distnet.compute.checkpoints import Checkpoints
from distnet.compute.progress import note, quietly
from distnet.compute.threads import one_thread_per_task
from distnet.options import resolve
from distnet.store import address
from distnet.subtypes.netnmf.factorisation import factorise_matrix
from distnet.subtypes.stratify_options import FactorisationOptions


def mixed_netNMF(
    data: Any,
    KNN_glap: Any,
    k: int = 3,
    l: float = 200,  # noqa: E741
    maxiter: int = 250,
    eps: float = 1e-15,
    err_tol: float = 1e-4,
    err_delta_tol: float = 1e-8,
    verbose: bool = False,
    *,
    seed: int = 0,
    W0: Any = None,
    H0: Any = None,
    execution: str = "auto",
    checkpoint: address.Address | None = None,
) -> tuple[Array, Array, int, float]:
    """Minimise ‖X - WH‖² + l tr(WᵀLW) over W, H ≥ 0.

    Parameters
    ----------
    data
        X (gene, patient), as a NumPy, pandas, xarray or Dask array. float32 is solved in float32,
        and anything else in float64.
    KNN_glap
        The Laplacian L (gene, gene), dense or sparse, with its genes in the order of `data`.
        One from `regulariser` is matched to labelled data by name.
    k, l
        The number of factors, and the weight λ of the network.
    maxiter
        The most iterations. The start counts as the first.
    eps
        The floor of W and H.
    err_tol, err_delta_tol
        Stop when ‖X - WH‖, or the move of WH in one iteration, is below these.
    verbose
        Show progress and the ending.
    seed
        Seed of the uniform H to start from.
    W0, H0
        Starting values. Without `W0`, W starts as the least-squares fit to the starting H.
    execution
        "whole" in one task, "blocked" over the chunks of patients, or "auto" as memory allows.
    checkpoint
        A folder in which a blocked solve saves its state. The same call resumes from it.

    Returns
    -------
    tuple
        W (gene, k), H (k, patient), the number of iterations, and ‖X - WH‖.

    Examples
    --------
    >>> data = np.array([[4.0, 4, 0], [2, 2, 0], [0, 0, 5]])
    >>> laplacian = np.array([[1, -1, 0], [-1, 1, 0], [0, 0, 0]])
    >>> W, H, iterations, residual = mixed_netNMF(data, laplacian, k=2, l=1)
    >>> first, second, third = H.argmax(axis=0)
    >>> bool(first == second != third)
    True
    """
    tolerances = {"eps": eps, "err_tol": err_tol, "err_delta_tol": err_delta_tol}
    given = {"k": k, "l": l, "maxiter": maxiter, "seed": seed, "execution": execution, **tolerances}
    (options,) = resolve(given, FactorisationOptions)
    saving = contextlib.nullcontext() if checkpoint is None else _saving_in(checkpoint).active()
    with quietly(not verbose), one_thread_per_task(), saving:
        fit = factorise_matrix(data, KNN_glap, options, W0, H0)
        ending = "converged" if fit.converged else "stopped at maxiter"
        note(f"netNMF {ending} after {fit.iterations} iterations; residual {fit.residual:.6g}")
    basis, loadings = np.ascontiguousarray(fit.basis.T), np.ascontiguousarray(fit.loadings)
    return basis, loadings, fit.iterations, fit.residual


def _saving_in(checkpoint: address.Address) -> Checkpoints:
    """A folder of its own, so that the user's files are never taken for saved state."""
    url = f"{address.absolute(checkpoint)}/netnmf-state"
    address.make_folder(url)
    return Checkpoints(url, exists=True)
