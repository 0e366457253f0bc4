"""Assembling a matrix from cells that come in any order, on disk if it is large."""

import os
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from distnet.store.chunks import rows_per_chunk, sparse_rows_per_chunk
from distnet.store.scratch import scratch_path

BLOCK_CELLS = 1_000_000
MAX_HELD_CELLS = 4_000_000
MAX_BYTES_IN_MEMORY = 128 * 2**20


def fits_memory(shape: tuple[int, int], dtype: DTypeLike) -> bool:
    return shape[0] * shape[1] * np.dtype(dtype).itemsize <= MAX_BYTES_IN_MEMORY


def row_blocks(blocks: list[Any], shape: tuple[int, int], step: int, meta: Any) -> Any:
    """A Dask array, from its blocks of `step` rows or the tasks that make them."""
    import dask.array as da  # slow to import, and a small dense matrix does without

    name = f"rows-{uuid.uuid4().hex}"
    tasks = {(name, index, 0): block for index, block in enumerate(blocks)}
    return da.Array(tasks, name, da.core.normalize_chunks((step, -1), shape), meta=meta)


def held_sparse(matrix: Any) -> Any:
    """A dense view of a CSR matrix that is in memory."""
    from distnet.store.sparse import csr_meta, dense_view

    step = sparse_rows_per_chunk(matrix.shape[1])
    blocks = [matrix[start : start + step] for start in range(0, matrix.shape[0], step)]
    return dense_view(row_blocks(blocks, matrix.shape, step, csr_meta(matrix.dtype)))


def waiting_on_disk(blocks: Iterable[Any], shape: tuple[int, int], step: int) -> Any:
    """A dense view of CSR blocks of `step` rows of bytes, which no graph holds."""
    from scipy import sparse

    from distnet.store.origins import reads
    from distnet.store.sparse import csr_meta, dense_view

    os.mkdir(folder := scratch_path("matrix"))
    tasks = []
    for index, block in enumerate(blocks):
        sparse.save_npz(path := f"{folder}/{index}.npz", block, compressed=False)
        tasks.append((sparse.load_npz, path))
    return dense_view(reads(row_blocks(tasks, shape, step, csr_meta(np.uint8)), folder))


class Cells:
    """The non-zero cells of a matrix whose shape and order are known only at the end.

    A `sparse` matrix becomes a dense view, in which repeats of a cell add up.
    """

    def __init__(self, dtype: DTypeLike, sparse: bool = False) -> None:
        self.dtype, self.sparse = np.dtype(dtype), sparse
        self._cell = np.dtype([("row", np.int32), ("column", np.int32), ("value", dtype)])
        self._placed = np.dtype([("position", np.uint32), ("value", dtype)])
        self._held: list[NDArray[Any]] = []
        self._n_held = 0
        self._spilled: str | None = None

    def add(self, rows: Any, columns: Any, values: Any = 1) -> None:
        cells = np.empty(len(rows), self._cell)
        cells["row"], cells["column"], cells["value"] = rows, columns, values
        self._held.append(cells)
        self._n_held += len(cells)
        if self._n_held > MAX_HELD_CELLS:
            self._spilled = self._spilled or scratch_path("cells")
            with open(self._spilled, "ab") as file:
                file.writelines(part.data for part in self._held)
            self._held, self._n_held = [], 0

    def add_block(self, first_row: int, block: Any) -> None:
        """Some whole rows, as a NumPy array or a SciPy matrix."""
        if hasattr(block, "tocoo"):
            entries = block.tocoo()
            self.add(entries.row + first_row, entries.col, entries.data)
        else:
            rows, columns = np.nonzero(block := np.asarray(block))
            self.add(rows + first_row, columns, block[rows, columns])

    def parts(self) -> Iterator[tuple[NDArray[Any], ...]]:
        """The rows, columns and values of the cells so far, some millions at a time."""
        if self._held:
            cells = np.concatenate(self._held)
            yield cells["row"], cells["column"], cells["value"]
        if self._spilled:
            with open(self._spilled, "rb") as file:
                while len(cells := np.fromfile(file, self._cell, MAX_HELD_CELLS)):
                    yield cells["row"], cells["column"], cells["value"]

    def discard(self) -> None:
        if self._spilled:
            os.remove(self._spilled)
        self._held, self._n_held, self._spilled = [], 0, None

    def is_finite(self) -> bool:
        return all(np.isfinite(values).all() for _, _, values in self.parts())

    def assemble(self, row_at: Any, column_at: Any, transposed: bool = False) -> Any:
        """The matrix in which row i is at `row_at[i]`, or left out if that is -1; columns alike.

        If `transposed`, the cells' columns are its rows. A large matrix is a Dask array.
        """
        shape = int(row_at.max(initial=-1)) + 1, int(column_at.max(initial=-1)) + 1
        parts = self._moved(row_at, column_at, transposed)
        if not fits_memory(shape, self.dtype):
            return self._on_disk(parts, shape)
        matrix = np.zeros(shape, self.dtype)
        for rows, columns, values in parts:
            if self.sparse:
                np.add.at(matrix.reshape(-1), rows.astype(np.intp) * shape[1] + columns, values)
            else:
                matrix[rows, columns] = values
        if self.sparse:
            from distnet.store.sparse import compressed

            return held_sparse(compressed(matrix))
        return matrix

    def _moved(self, row_at: Any, column_at: Any, transposed: bool) -> Iterator[tuple[Any, ...]]:
        for first, second, values in self.parts():
            rows, columns = (second, first) if transposed else (first, second)
            rows, columns = row_at[rows], column_at[columns]
            is_kept = (rows >= 0) & (columns >= 0)
            yield rows[is_kept], columns[is_kept], values[is_kept]
        self.discard()

    def _on_disk(self, parts: Iterator[tuple[Any, ...]], shape: tuple[int, int]) -> Any:
        """One file for each chunk of rows, which lists its cells."""
        from distnet.store.origins import reads
        from distnet.store.sparse import csr_meta, dense_view

        os.mkdir(folder := scratch_path("matrix"))
        dense_step = rows_per_chunk(shape[1], self.dtype.itemsize)
        step = sparse_rows_per_chunk(shape[1]) if self.sparse else dense_step
        for rows, columns, values in parts:
            chunk, within = np.divmod(rows, step)
            placed = np.empty(len(rows), self._placed)
            placed["position"], placed["value"] = within * shape[1] + columns, values
            chunk = chunk.astype(np.min_scalar_type(shape[0] // step))  # which sorts faster
            placed = placed[np.argsort(chunk, kind="stable")]
            counts = np.bincount(chunk)
            ends = np.cumsum(counts)
            for index in np.flatnonzero(counts).tolist():
                with open(f"{folder}/{index}", "ab") as file:
                    file.write(placed[ends[index] - counts[index] : ends[index]].data)
        tasks = []
        for index, start in enumerate(range(0, shape[0], step)):
            open(path := f"{folder}/{index}", "ab").close()
            read = _read_sparse_chunk if self.sparse else _read_chunk
            tasks.append((read, path, self._placed, min(step, shape[0] - start), shape[1]))
        meta = csr_meta(self.dtype) if self.sparse else np.empty((0, 0), self.dtype)
        blocks = reads(row_blocks(tasks, shape, step, meta), folder)
        return dense_view(blocks) if self.sparse else blocks


def _read_sparse_chunk(path: str, placed: np.dtype[Any], n_rows: int, n_columns: int) -> Any:
    from scipy import sparse

    cells = np.fromfile(path, placed)
    places = np.divmod(cells["position"].astype(np.int32), np.int32(n_columns))
    # Counting the cells into columns and then into rows sorts them, faster than comparing does.
    return sparse.csc_array((cells["value"], places), (n_rows, n_columns)).tocsr()


def _read_chunk(path: str, placed: np.dtype[Any], n_rows: int, n_columns: int) -> NDArray[Any]:
    cells = np.fromfile(path, placed)
    chunk = np.zeros(n_rows * n_columns, placed["value"])
    chunk[cells["position"]] = cells["value"]
    return chunk.reshape(n_rows, n_columns)
