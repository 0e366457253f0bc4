"""The numbers of an expression matrix, wherever they lie, until their order is known."""

import contextlib
import os
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

import numpy as np

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.labels import Names
from distnet.formats.limits import EXPANDED_BYTES_ALWAYS_ALLOWED, MAX_HDF5_EXPANSION
from distnet.formats.matrices.cells import BLOCK_CELLS, Cells, fits_memory, from_blocks, held_sparse
from distnet.store import address
from distnet.store.chunks import sparse_rows_per_chunk

# Rows this close are read together. Shorter stretches than this on average are not worth seeking.
ROWS_PER_STRETCH = 32
_DAMAGE = (OSError, LookupError, TypeError, ValueError, AttributeError, RuntimeError)
_PARTS = ("data", "indices", "indptr")


class Compressed:
    """A CSR matrix in HDF5 or Zarr, as tasks carry it. CSC is the same, transposed."""

    format = "csr"

    def __init__(self, group: Any, url: str, name: str, shape: tuple[int, ...]) -> None:
        data, indices, pointers = parts = [group[part] for part in _PARTS]
        self.url, self.name, self.key, self.shape = url, name, group.name, (shape[0], shape[1])
        self.dtype, self.modified = level_type(data.dtype), _modified(url)
        self.absent = [key for part in parts for key in absent_chunks(part, data.shape[0] > 0)]
        starts = pointers[:].astype(np.int64)
        is_whole = len(starts) == shape[0] + 1 and starts[-1] <= min(data.shape + indices.shape)
        if not is_whole or starts[0] or (np.diff(starts) < 0).any():
            raise ValueError("its sparse matrix has wrong row pointers")

    def __getitem__(self, rows: slice | Array) -> Any:
        """These rows. Entries that repeat a cell add up, as in SciPy."""
        from scipy import sparse

        rows = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        parts, stretches = [], _stretches(rows)
        with container(self.url, self.name, self.absent) as root:
            if _modified(self.url) != self.modified:
                raise InputError(f"{self.name} has changed since it was opened. Read it again.")
            data, indices, pointers = (root[self.key][part] for part in _PARTS)
            for stretch in stretches:
                starts = pointers[stretch.start : stretch.stop + 1].astype(np.int64)
                span = slice(int(starts[0]), int(starts[-1]))
                arrays = data[span].astype(self.dtype, copy=False), indices[span]
                part = sparse.csr_array(
                    (*arrays, starts - starts[0]), (len(stretch), self.shape[1])
                )
                part.check_format()
                part.indices, part.indptr = sparse.safely_cast_index_arrays(part)
                parts.append(part)
        matrix = parts[0] if len(parts) == 1 else sparse.vstack(parts, "csr")
        found = np.concatenate(stretches)
        return _tidied(matrix if np.array_equal(found, rows) else matrix[found.searchsorted(rows)])

    def is_finite(self) -> bool:
        with container(self.url, self.name, self.absent) as root:
            data, step = root[self.key]["data"], 2 * BLOCK_CELLS
            starts = range(0, data.shape[0] if data.dtype.kind == "f" else 0, step)
            return all(np.isfinite(data[start : start + step]).all() for start in starts)


def in_order(names: Names) -> Array:
    """The positions of the names that are not empty, sorted by name."""
    order = np.argsort(names, kind="stable")
    return order[names[order] != ""]


def arranged(values: Any, samples: Names, genes: Names, transposed: bool) -> tuple[Any, bool]:
    """The matrix (sample, gene) with both `in_order`, and whether all its values are finite.

    `values` are Cells, Compressed or SciPy's CSR, and are `transposed` if their rows are the genes.
    """
    rows, columns = in_order(samples), in_order(genes)
    if isinstance(values, Compressed) and fits_memory(values.shape, values.dtype):
        values = values[:]
    elif isinstance(values, Compressed):
        step = sparse_rows_per_chunk(len(genes))
        blocks = np.split(rows, range(step, len(rows), step))
        if not transposed and not _is_scattered(blocks):  # so each is read when it is needed
            tasks = [partial(values.__getitem__, block) for block in blocks]
            matrix = from_blocks(tasks, (len(rows), len(genes)), step, values.dtype, values.url)
            return matrix[:, columns], values.is_finite()
        values = as_cells(values)
    if isinstance(values, Cells):
        row_at, column_at = np.full(len(samples), -1), np.full(len(genes), -1)
        row_at[rows], column_at[columns] = np.arange(len(rows)), np.arange(len(columns))
        return values.assemble(row_at, column_at, transposed), values.is_finite
    from distnet.store.sparse_rows import with_columns  # Dask is slow to import

    matrix = _tidied(with_columns((values.T.tocsr() if transposed else values)[rows], columns))
    return held_sparse(matrix), bool(np.isfinite(matrix.data).all())


def as_cells(values: Any, sparse: bool = False) -> Cells:
    """Read anything that can be sliced by rows: NumPy's, Dask's, or an array of a file."""
    is_compressed = hasattr(getattr(values, "_meta", values), "format")
    cells = Cells(level_type(values.dtype), sparse or is_compressed)
    step = max(1, BLOCK_CELLS * (8 if is_compressed else 1) // max(1, values.shape[1]))
    # A file is read in whole chunks, so smaller steps would read each many times.
    if chunks := getattr(values, "chunks", None):
        step = max(step, int(np.max(chunks[0])))
    for start in range(0, values.shape[0], step):
        block = values[start : start + step]
        cells.add_block(start, block.compute() if hasattr(block, "compute") else block)
    return cells


def level_type(dtype: Any) -> Any:
    """Counts fit single precision, which halves a large store."""
    return np.float64 if dtype == np.float64 else np.float32


@contextlib.contextmanager
def container(url: str, name: str, absent: Collection[str] | None = None) -> Iterator[Any]:
    """The root of an HDF5 file or a Zarr store, whose groups and arrays are used alike.

    `absent` are the chunks that a store lacked when it was first opened, if it has been.
    """
    try:
        if address.filesystem(url).isdir(url):
            import zarr

            from distnet.store.lost_chunks import Watched

            store = Watched.as_it_stands(url) if absent is None else Watched(url, absent)
            yield zarr.open_group(store, mode="r", use_consolidated=False)
        else:
            import h5py

            # A shared disk may have no locks. Under the default driver, HDF5 would refuse to go
            # without them on a file that the user has open too.
            with h5py.File(url, "r", driver="stdio", locking=False) as file:
                yield file
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{name} cannot be read, or is damaged: {error}") from None


def absent_chunks(array: Any, is_full: bool = False) -> list[str]:
    """The chunks that an array of a file lacks. Call this before reading any.

    It refuses one that claims far more than the file holds, lies in other files, or has lost some.
    """
    is_hdf5 = hasattr(array, "file")
    if (size := array.size * array.dtype.itemsize) > EXPANDED_BYTES_ALWAYS_ALLOWED:
        stored = array.file.id.get_filesize() if is_hdf5 else array.nbytes_stored()
        if size > MAX_HDF5_EXPANSION * stored:
            raise ValueError(f"{array.name} expands to over {MAX_HDF5_EXPANSION:,} times its size")
    if not is_hdf5:
        from distnet.store.lost_chunks import unwritten_chunks

        return unwritten_chunks(array, is_full)
    if array.external or array.is_virtual:
        raise ValueError(f"{array.name} is stored in other files")
    return []


def _tidied(matrix: Any) -> Any:
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _stretches(rows: Array) -> list[range]:
    """Ranges that cover these rows."""
    rows = np.sort(rows)
    parts = np.split(rows, np.flatnonzero(np.diff(rows) > ROWS_PER_STRETCH) + 1)
    return [range(part[0], part[-1] + 1) for part in parts]


def _is_scattered(blocks: list[Array]) -> bool:
    """Whether reading each block in place would take far longer than one pass over the file."""
    stretches = [stretch for block in blocks for stretch in _stretches(block)]
    n_rows, n_read = sum(map(len, blocks)), sum(map(len, stretches))
    return n_read > 2 * n_rows or len(stretches) > len(blocks) + n_rows / ROWS_PER_STRETCH


def _modified(url: str) -> float | None:
    return os.path.getmtime(url) if address.is_local(url) else None
