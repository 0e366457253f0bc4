"""The expression matrix as blocks of samples: CSR where it is stored sparse, and else dense."""

from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.store.chunks import rows_per_chunk, sparse_rows_per_chunk
from distnet.store.sparse import compressed, dense_view, is_sparse, regrouped, sparse_blocks

CHUNKS_PER_BLOCK = 4
# The sparse product reads a strip of this many cells at random, so it should fit the cache.
MOST_SPARSE_ROWS = 2048
_BOOTSTRAP, _SHUFFLE = range(2)

Expression = xr.Dataset | xr.DataArray


def matrix_of(expression: Expression) -> xr.DataArray:
    """The matrix (sample, gene), with its columns about the samples as coordinates."""
    if isinstance(expression, xr.Dataset) and "expression" in expression:
        columns = [name for name, array in expression.items() if array.dims == ("sample",)]
        expression = expression.set_coords(columns)["expression"]
    if not isinstance(expression, xr.DataArray) or set(expression.dims) != {"sample", "gene"}:
        raise InputError("Give expression (sample, gene), as read_expression returns it.")
    return expression.transpose("sample", "gene")


def row_blocks(matrix: xr.DataArray) -> da.Array:
    """Blocks of whole rows, whose heights depend only on the shape."""
    n_genes = matrix.sizes["gene"]
    if is_sparse(matrix.data):
        rows = min(sparse_rows_per_chunk(n_genes), MOST_SPARSE_ROWS)  # mostly as a store has them
        return regrouped(sparse_blocks(matrix.data), rows)
    chunks = CHUNKS_PER_BLOCK * rows_per_chunk(n_genes, matrix.dtype.itemsize), -1
    if matrix.chunks:
        return matrix.data.rechunk(chunks, method="tasks")
    return da.from_array(matrix.data, chunks, name=False)


def with_blocks(matrix: xr.DataArray, blocks: da.Array) -> xr.DataArray:
    """The labels of a matrix, on other blocks of its shape."""
    return matrix.copy(data=dense_view(blocks) if is_sparse(matrix.data) else blocks)


def drawn_samples(n_samples: int, seed: int, bootstrap: int) -> Array:
    """The positions of one resample."""
    return np.sort(_random(seed, _BOOTSTRAP, bootstrap).integers(n_samples, size=n_samples))


def shuffled_genes(matrix: xr.DataArray, seed: int) -> tuple[xr.DataArray, sparse.csr_array]:
    """Each gene shuffled on its own within blocks, and covariates that tell the blocks apart."""
    blocks = row_blocks(matrix)
    block = np.repeat(np.arange(blocks.numblocks[0]), blocks.chunks[0])
    indicators = sparse.eye_array(blocks.numblocks[0], format="csr")[block][:, 1:]
    covariates = sparse.hstack([sparse.csr_array(np.ones((len(block), 1))), indicators], "csr")
    return with_blocks(matrix, blocks.map_blocks(_shuffled, seed, meta=blocks._meta)), covariates


def _shuffled(block: Any, seed: int, block_id: tuple[int, int]) -> Any:
    is_csr, random = sparse.issparse(block), _random(seed, _SHUFFLE, block_id[0])
    shuffled = random.permuted(block.toarray() if is_csr else block, axis=0)
    return compressed(shuffled) if is_csr else shuffled


def _random(seed: int, stream: int, index: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, index)))
