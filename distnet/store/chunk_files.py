"""The bytes of a chunk, in the two encodings that distnet writes.

Dense chunks have Zarr's standard codecs, and Zarr reads them. They are encoded here because a
result has some 150 small arrays, which Zarr takes five times as long to write.

A sparse chunk is a CRC-32 and then one Blosc frame. That holds, little-endian, the number of rows
and the offset of each row's first cell and of the end (int64), then the cells' columns (int32),
then their values. A last chunk may have fewer rows than the grid.
"""

from typing import Any

import numpy as np
from numcodecs import CRC32, CRC32C, Blosc, VLenUTF8, Zstd
from scipy import sparse

from distnet.arrays import Array

SPARSE_CODEC = "distnet.sparse_rows"
# Shuffling the bytes of columns and values makes LZ4 both smaller and quicker than Zstandard.
_BLOSC = Blosc("lz4", 5, Blosc.SHUFFLE)


def dense_codecs(dtype: np.dtype[Any]) -> list[dict[str, Any]]:
    """What `pack_dense` does, as an array's zarr.json states it."""
    text = {"name": "vlen-utf8", "configuration": {}}
    return [
        text if dtype.kind == "O" else {"name": "bytes", "configuration": {"endian": "little"}},
        {"name": "zstd", "configuration": {"level": 1, "checksum": False}},
        {"name": "crc32c"},
    ]


def pack_dense(block: Array, shape: tuple[int, ...]) -> bytes:
    """A chunk at the array's edge is filled out to the `shape` of the others."""
    is_text = block.dtype.kind == "O"
    chunk = np.zeros(shape, np.dtypes.StringDType() if is_text else block.dtype.newbyteorder("<"))
    chunk[tuple(map(slice, block.shape))] = block[()]
    raw = VLenUTF8().encode(chunk.ravel().astype(object)) if is_text else chunk.ravel()
    return bytes(CRC32C(location="end").encode(Zstd(level=1).encode(raw)))


def pack_rows(block: sparse.csr_array) -> bytes:
    values = block.data.astype(block.dtype.newbyteorder("<"), copy=False)
    offsets = np.append(block.shape[0], block.indptr).astype("<i8")
    pieces = offsets, block.indices.astype("<i4", copy=False), values
    raw = b"".join([*(np.ascontiguousarray(piece).data for piece in pieces), bytes(3)])
    return bytes(CRC32().encode(_BLOSC.encode(np.frombuffer(raw, "<u4", len(raw) // 4))))


def unpack_rows(chunk: bytes, n_columns: int, dtype: np.dtype[Any]) -> sparse.csr_array:
    raw = _BLOSC.decode(CRC32().decode(chunk))
    n_rows = int(np.frombuffer(raw, "<i8", 1)[0])
    starts = np.frombuffer(raw, "<i8", n_rows + 1, 8)
    n_cells, first = int(starts[-1]), 8 * (n_rows + 2)
    columns = np.frombuffer(raw, "<i4", n_cells, first)
    values = np.frombuffer(raw, dtype.newbyteorder("<"), n_cells, first + 4 * n_cells)
    cells = values.astype(dtype), columns.astype(np.int32), starts.astype(np.int32)
    return sparse.csr_array(cells, (n_rows, n_columns))
