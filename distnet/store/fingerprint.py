"""Fingerprints: equal for equal content, however it is stored or chunked."""

import hashlib
import json
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from scipy import sparse

from distnet.arrays import Array
from distnet.scheduler import compute
from distnet.store.chunks import row_chunks
from distnet.store.layout import digest
from distnet.store.sparse import is_sparse, sparse_blocks

PATIENT_TEXT_BYTES = 4096  # a patient's variants are one text


def fingerprint(dataset: xr.Dataset) -> str:
    """The fingerprint of a Dataset's labels and values, read block by block."""
    described = {
        str(name): [array.dims, array.shape, _block_digests(array.data, array.dims)]
        for name, array in dataset.variables.items()
    }
    return digest(compute(described))


def _block_digests(data: Any, dims: tuple[Any, ...]) -> list[Any]:
    is_text = data.dtype.kind in "OUT"
    text_bytes = PATIENT_TEXT_BYTES if "patient" in dims else np.dtype(object).itemsize
    chunks = row_chunks(data.shape, text_bytes if is_text else data.dtype.itemsize)
    if data.size == 0:
        return []
    if data.ndim == 2 and data.dtype.kind in "biuf":
        return [data.dtype.str, _matrix_digest(data, chunks)]
    if isinstance(data, da.Array):
        blocks = data.rechunk(chunks, method="tasks").to_delayed().ravel()
        return [dask.delayed(_block_digest)(block) for block in blocks]
    data, step = np.atleast_1d(data), chunks[0] if chunks else 1
    return [_block_digest(data[row : row + step]) for row in range(0, len(data), step)]


def _matrix_digest(matrix: Any, chunks: tuple[int, ...]) -> Any:
    """Σ rᵢ xᵢⱼ cⱼ modulo 2⁶⁴, with pseudo-random r and c: the same for any blocks, sparse too."""
    if not isinstance(matrix, da.Array):
        starts = range(0, len(matrix), chunks[0])
        return _added(*[_weighted_sum(matrix[row : row + chunks[0]], row, 0) for row in starts])
    matrix = sparse_blocks(matrix) if is_sparse(matrix) else matrix
    blocks = matrix.to_delayed()
    rows, columns = (np.cumsum((0, *sizes)).tolist() for sizes in matrix.chunks)
    weigh = dask.delayed(_weighted_sum)
    sums = [weigh(block, rows[i], columns[j]) for (i, j), block in np.ndenumerate(blocks)]
    return dask.delayed(_added)(*sums)


def _added(*sums: int) -> int:
    return sum(sums) % 2**64


def _weighted_sum(block: Any, first_row: int, first_column: int) -> int:
    by_row = _weights(2 * np.arange(first_row, first_row + block.shape[0]))
    by_column = _weights(2 * np.arange(first_column, first_column + block.shape[1]) + 1)
    if sparse.issparse(block):
        sums = sparse.csr_array((_bits(block.data), block.indices, block.indptr), block.shape)
        return int(by_row @ (sums @ by_column))
    return int(by_row @ np.einsum("ij,j->i", _bits(np.asarray(block)), by_column))


def _bits(values: Array) -> Array:
    bits = values.view(f"u{values.itemsize}")
    # Two changes of only the highest bit would cancel, so it is copied lower down.
    return bits ^ (bits >> 40) if values.itemsize == 8 else bits


def _weights(positions: Array) -> Array:
    """Odd numbers, by SplitMix64's mixing."""
    mixed = (positions.astype(np.uint64) + 1) * 0x9E3779B97F4A7C15
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB
    return (mixed ^ (mixed >> 31)) | 1


def _block_digest(values: Any) -> str:
    block = np.ascontiguousarray(values)
    if block.dtype.kind in "OUT":
        return hashlib.sha256(json.dumps(block.tolist()).encode()).hexdigest()
    return block.dtype.str + hashlib.sha256(block.data).hexdigest()
