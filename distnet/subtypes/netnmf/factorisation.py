"""netNMF of a matrix that the user brings: its checks, and the choice of schedule."""

from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.compute.memory import choose_execution
from distnet.compute.steps import compute
from distnet.errors import InputError
from distnet.store.chunks import rows_per_chunk
from distnet.subtypes.netnmf.blocked import (
    checked_squares,
    factorise_blocked,
    random_start,
    require_finite,
)
from distnet.subtypes.netnmf.kernels import updates
from distnet.subtypes.netnmf.kernels.tall_products import aligned_rows
from distnet.subtypes.netnmf.kernels.updates import Fit, Limits, Penalty
from distnet.subtypes.netnmf.labelled import laplacian_over
from distnet.subtypes.stratify_options import FactorisationOptions


def factorise_matrix(
    data: Any,
    laplacian: Any,
    options: FactorisationOptions,
    basis: Any = None,
    loadings: Any = None,
) -> Fit:
    """Factorise X (gene, patient) from any starting W (gene, factor) and H (factor, patient)."""
    data, laplacian = _by_labels(data, laplacian)
    profiles, k = _as_profiles(data), options.k
    n_patients, n_genes = profiles.shape
    if k > min(profiles.shape):
        raise InputError(f"k = {k} is more than the {n_genes} genes or {n_patients} patients.")
    penalty = updates.make_penalty(
        _checked_laplacian(laplacian, n_genes), options.l, profiles.dtype
    )
    limits = Limits(options.maxiter, options.err_tol, options.err_delta_tol, options.eps)
    if basis is not None:
        basis = _checked_start(basis, "W0", (n_genes, k), options.eps).T
    if loadings is not None:
        loadings = _checked_start(loadings, "H0", (k, n_patients), options.eps)
    seed, is_lazy = np.random.SeedSequence(options.seed), isinstance(profiles, da.Array)
    rows = rows_per_chunk(n_genes, profiles.itemsize)
    if is_lazy:
        profiles = _with_all_genes(profiles, rows)
    block_bytes = (profiles.chunksize[0] if is_lazy else rows) * n_genes * profiles.itemsize
    whole_bytes = profiles.nbytes * (3 if is_lazy else 1)
    if choose_execution(options.execution, whole_bytes, 3 * block_bytes, "this netNMF") == "whole":
        if loadings is None:
            loadings = updates.random_loadings(seed, k, 0, n_patients, options.eps)
        arguments = profiles, loadings, penalty, limits, basis
        return compute(dask.delayed(_whole)(*arguments))[0] if is_lazy else _whole(*arguments)
    blocks = profiles if is_lazy else da.from_array(profiles, (rows, -1), name=False)
    if loadings is None:
        start = random_start(blocks, k, seed, options.eps)
    else:
        start = da.from_array(loadings.T, (blocks.chunks[0], k))
    return factorise_blocked(blocks, start, penalty, limits, basis)


def _whole(
    data: Array, loadings: Array, penalty: Penalty, limits: Limits, basis: Array | None
) -> Fit:
    profiles = aligned_rows(len(data), data.shape[1], data.dtype)
    profiles[:, : data.shape[1]] = data
    require_finite(checked_squares(profiles))
    fit = updates.factorise(profiles, loadings, penalty, limits, basis)
    error = updates.squared_error(data, fit.basis, fit.loadings)
    return fit._replace(residual=float(np.sqrt(error)))


def _by_labels(data: Any, laplacian: Any) -> tuple[Any, Any]:
    """Named dimensions decide which way round the data are, and named genes their order."""
    if isinstance(data, xr.DataArray) and {*data.dims} == {"gene", "patient"}:
        data = data.transpose("gene", "patient")
    if not isinstance(laplacian, xr.DataArray) or "other_gene" not in laplacian.indexes:
        return data, laplacian
    genes = laplacian.indexes["gene"]
    named = (
        data.indexes.get("gene") if isinstance(data, xr.DataArray) else getattr(data, "index", None)
    )
    if isinstance(named, pd.Index) and named.isin(genes).any():
        genes = named
    return data, laplacian_over(laplacian, genes)


def _as_profiles(data: Any) -> Any:
    data = data.data if isinstance(data, xr.DataArray) else data
    if not isinstance(data, da.Array):
        data = data.toarray() if sparse.issparse(data) else np.asarray(data)
    if data.ndim != 2 or data.dtype.kind not in "biuf" or not np.isfinite(data.shape).all():
        raise InputError("data must be a matrix of numbers, genes × patients, of known shape.")
    return data.T.astype(np.float32 if data.dtype == np.float32 else np.float64, copy=False)


def _with_all_genes(profiles: da.Array, rows: int) -> da.Array:
    """Join the chunks along genes. Those along patients stay, unless that makes them huge."""
    is_usable = profiles.numblocks[1] == 1 or max(profiles.chunks[0]) <= 8 * rows
    sizes = tuple(size for size in profiles.chunks[0] if size)
    return profiles.rechunk((sizes if is_usable else 8 * rows, -1))


def _checked_laplacian(given: Any, n_genes: int) -> sparse.csr_array:
    laplacian = given if sparse.issparse(given) else np.asarray(given)
    if laplacian.shape != (n_genes, n_genes):
        raise InputError(
            f"KNN_glap has the shape {laplacian.shape}, but data has {n_genes} rows. data must be "
            "genes × patients, and KNN_glap genes × genes."
        )
    entries = sparse.coo_array(laplacian, dtype=np.float64)
    signed = np.where(entries.row == entries.col, entries.data, -entries.data)
    if not (np.isfinite(signed) & (signed >= 0)).all():
        raise InputError("KNN_glap must be a Laplacian, D - A, with finite weights A ≥ 0.")
    return entries.tocsr()


def _checked_start(given: Any, name: str, shape: tuple[int, int], floor: float) -> Array:
    start = np.asarray(given, np.float64)
    if start.shape != shape or not (np.isfinite(start) & (start >= 0)).all():
        raise InputError(f"{name} must have the shape {shape}, and be finite and not negative.")
    return np.maximum(start, floor)
