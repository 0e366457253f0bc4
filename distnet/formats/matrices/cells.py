"""Assembling a matrix from cells that come in any order, on disk if it is large."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from distnet.arrays import Array
from distnet.store.chunks import rows_per_chunk, sparse_rows_per_chunk
from distnet.store.scratch import scratch_path

BLOCK_CELLS = 1_000_000
MAX_HELD_CELLS = 4_000_000
MAX_BYTES_IN_MEMORY = 128 * 2**20


class Cells:
    """The non-zero cells of a matrix whose shape and order are known only at the end.

    Repeats of a cell add up. A `sparse` matrix becomes a dense view of sparse blocks.
    """

    def __init__(self, dtype: DTypeLike, sparse: bool = False) -> None:
        self.dtype, self.sparse, self.is_finite = np.dtype(dtype), sparse, True
        self._cell = np.dtype([("row", np.int32), ("column", np.int32), ("value", dtype)])
        self._file = tempfile.SpooledTemporaryFile(MAX_HELD_CELLS * self._cell.itemsize)  # noqa: SIM115
        self.discard = weakref.finalize(self, self._file.close)

    def add(self, rows: Any, columns: Any, values: Any = 1) -> None:
        cells = np.empty(len(rows), self._cell)
        cells["row"], cells["column"], cells["value"] = rows, columns, values
        self.is_finite &= bool(np.isfinite(values).all())
        self._file.write(cells.data)

    def add_block(self, first_row: int, block: Any) -> None:
        """Some whole rows, as a NumPy array or a SciPy matrix."""
        if hasattr(block, "tocoo"):
            entries = block.tocoo()
            self.add(entries.row + first_row, entries.col, entries.data)
        else:
            rows, columns = np.nonzero(block := np.asarray(block))
            self.add(rows + first_row, columns, block[rows, columns])

    def parts(self) -> Iterator[tuple[Array, Array, Array]]:
        """The rows, columns and values of the cells so far, in one part or more."""
        size, step = self._file.seek(0, os.SEEK_END), BLOCK_CELLS * self._cell.itemsize
        for start in range(0, max(1, size), step):
            self._file.seek(start)
            cells = np.frombuffer(self._file.read(step), self._cell)
            yield cells["row"], cells["column"], cells["value"]

    def assemble(self, row_at: Array, column_at: Array, transposed: bool = False) -> Any:
        """The matrix in which row i is at `row_at[i]`, or left out if that is -1; columns alike.

        If `transposed`, the cells' columns are its rows. A large matrix is a Dask array.
        """
        shape = int(row_at.max(initial=-1)) + 1, int(column_at.max(initial=-1)) + 1
        parts = self._moved(row_at, column_at, transposed)
        if not fits_memory(shape, self.dtype):
            return self._on_disk(parts, shape)
        matrix = np.zeros(shape, self.dtype)
        for rows, columns, values in parts:
            np.add.at(matrix.reshape(-1), rows * shape[1] + columns, values)
        return held_sparse(matrix) if self.sparse else matrix

    def _moved(self, row_at: Array, column_at: Array, transposed: bool) -> Iterator[Any]:
        for first, second, values in self.parts():
            rows, columns = (second, first) if transposed else (first, second)
            rows, columns = row_at[rows], column_at[columns]
            is_kept = (rows >= 0) & (columns >= 0)
            yield rows[is_kept], columns[is_kept], values[is_kept]
        self.discard()

    def _on_disk(self, parts: Iterator[Any], shape: tuple[int, int]) -> Any:
        """The cells are dealt out to one file for each block of rows."""
        os.mkdir(folder := scratch_path("matrix"))
        dense_step = rows_per_chunk(shape[1], self.dtype.itemsize)
        step = sparse_rows_per_chunk(shape[1]) if self.sparse else dense_step
        heights = np.diff([*range(0, shape[0], step), shape[0]]).tolist()
        entry = np.dtype([("position", np.int32), ("value", self.dtype)])
        for index in range(len(heights)):
            open(f"{folder}/{index}", "wb").close()
        for rows, columns, values in parts:
            block, within = np.divmod(rows, step)
            entries = np.empty(len(rows), entry)
            entries["position"], entries["value"] = within * shape[1] + columns, values
            # Small integers are sorted by counting, which is faster.
            order = np.argsort(block.astype(np.min_scalar_type(len(heights))), kind="stable")
            pieces = np.split(entries.take(order), np.bincount(block).cumsum())
            for index in np.flatnonzero(list(map(len, pieces))).tolist():
                with open(f"{folder}/{index}", "ab") as file:
                    file.write(pieces[index].data)
        tasks = [
            partial(_read_block, f"{folder}/{index}", entry, height, shape[1], self.sparse)
            for index, height in enumerate(heights)
        ]
        return from_blocks(tasks, shape, step, self.dtype, folder, self.sparse)


def fits_memory(shape: tuple[int, int], dtype: DTypeLike) -> bool:
    return shape[0] * shape[1] * np.dtype(dtype).itemsize <= MAX_BYTES_IN_MEMORY


def from_blocks(
    blocks: list[Any], shape: Any, step: int, dtype: Any, url: str = "", sparse: bool = True
) -> Any:
    """A lazy array, from its blocks of `step` rows or the calls that read them at `url`."""
    # Dask is slow to import, and a small dense matrix does without.
    from dask.array.core import normalize_chunks

    from distnet.store.blocks import from_calls, unique
    from distnet.store.origins import reads
    from distnet.store.sparse import csr_meta, dense_view

    meta = csr_meta(dtype) if sparse else np.empty((0,) * len(shape), dtype)
    matrix = from_calls(unique("rows"), blocks, normalize_chunks({0: step}, shape), meta)
    matrix = reads(matrix, url) if url else matrix
    return dense_view(matrix) if sparse else matrix


def held_sparse(matrix: Any) -> Any:
    """A dense view of a matrix that is in memory, as NumPy's or as CSR."""
    from distnet.store.sparse import compressed

    matrix = compressed(matrix) if isinstance(matrix, np.ndarray) else matrix
    step = sparse_rows_per_chunk(matrix.shape[1])
    blocks = [matrix[start : start + step] for start in range(0, matrix.shape[0], step)]
    return from_blocks(blocks, matrix.shape, step, matrix.dtype)


def waiting_on_disk(blocks: Iterable[Any], shape: Any, step: int, dtype: Any) -> Any:
    """A lazy array of blocks of `step` rows, as CSR or as Arrow's text, which no graph holds."""
    os.mkdir(folder := scratch_path("blocks"))
    tasks, is_text = [], dtype is object
    for index, block in enumerate(blocks):
        with pa.output_stream(path := f"{folder}/{index}" + ".lz4" * is_text) as file:
            pickle.dump(block, file, pickle.HIGHEST_PROTOCOL)
        tasks.append(partial(_waiting, path))
    return from_blocks(tasks, shape, step, dtype, folder, sparse=not is_text)


def _waiting(path: str) -> Any:
    with pa.input_stream(path) as file:
        block = pickle.loads(file.read())
    return block.to_numpy(zero_copy_only=False) if isinstance(block, pa.Array) else block


def _read_block(path: str, entry: Any, height: int, width: int, is_sparse: bool) -> Any:
    from scipy import sparse

    entries = np.fromfile(path, entry)
    places = np.divmod(entries["position"], np.int32(width))
    block = sparse.coo_array((entries["value"], places), (height, width))
    # Counting the cells into columns and then into rows sorts them, faster than comparing does.
    return block.tocsc().tocsr() if is_sparse else block.toarray()
