"""Profiles and Laplacians as users hand them over: aligned, reordered or transposed."""

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.compute.steps import compute
from distnet.errors import InputError
from distnet.store.chunks import rows_per_chunk
from distnet.store.sparse import sparse_blocks


def by_patient(profiles: xr.DataArray, genes: pd.Index | None = None) -> da.Array:
    """Blocks of whole rows (patient, gene), over `genes` if given. Absent genes are NaN."""
    dims = {"patient", "gene"}
    if not isinstance(profiles, xr.DataArray) or not {*profiles.dims} == dims <= {
        *profiles.indexes
    }:
        raise InputError("Profiles must be a DataArray (patient, gene) with the names of both.")
    profiles = profiles.transpose("patient", "gene")
    if genes is not None and not genes.equals(profiles.indexes["gene"]):
        if not genes.isin(profiles.indexes["gene"]).any():
            raise InputError("These profiles have none of the genes that are needed.")
        profiles = profiles.reindex(gene=genes)
    values, rows = profiles.data, rows_per_chunk(profiles.shape[1], 4)
    if not isinstance(values, da.Array):
        return da.from_array(values, (rows, -1))
    is_usable = values.numblocks[1] == 1 and max(values.chunks[0]) <= 2 * rows
    return values if is_usable else values.rechunk((rows, -1), method="tasks")


def filled(block: Array) -> tuple[Array, Array]:
    """A copy of a block with 0 for NaN, and which patients have any value that is not NaN."""
    is_missing = np.isnan(block)
    return np.ascontiguousarray(np.where(is_missing, 0, block)), np.logical_not(
        is_missing.all(axis=1)
    )


def laplacian_over(laplacian: xr.DataArray, genes: pd.Index) -> sparse.csr_array:
    """The Laplacian of the edges among `genes`, from a labelled one."""
    if not isinstance(laplacian, xr.DataArray) or not laplacian.ndim == len(laplacian.indexes) == 2:
        raise InputError("The Laplacian must have gene names on both sides, as from regulariser.")
    (blocks,) = compute(list(sparse_blocks(laplacian.data).to_delayed().ravel()))
    entries = sparse.coo_array(sparse.vstack(blocks))
    row, column = (
        genes.get_indexer(laplacian.indexes[dim])[positions]
        for dim, positions in zip(laplacian.dims, entries.coords, strict=True)
    )
    is_edge = (row >= 0) & (column >= 0) & (row != column) & ~np.isnan(entries.data)
    if (entries.data[is_edge] > 0).any():
        raise InputError("A Laplacian is D - A, with weights A ≥ 0.")
    places, shape = (row[is_edge], column[is_edge]), (len(genes), len(genes))
    edges = sparse.csr_array((entries.data[is_edge], places), shape, dtype=np.float64)
    return sparse.csr_array(edges - sparse.diags_array(edges.sum(axis=1)))
