"""The numbers of an expression matrix, wherever they lie, until their order is known."""

import contextlib
import itertools
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from distnet.arrays import Array
from distnet.errors import InputError
from distnet.formats.limits import EXPANDED_BYTES_ALWAYS_ALLOWED, MAX_HDF5_EXPANSION
from distnet.formats.matrices.cells import BLOCK_CELLS, Cells, fits_memory, held_sparse, row_blocks
from distnet.store import address
from distnet.store.chunks import sparse_rows_per_chunk

# Rows this close are read together. Shorter stretches than this on average are not worth seeking.
ROWS_PER_STRETCH = 32
_DAMAGE = (OSError, LookupError, TypeError, ValueError, AttributeError, RuntimeError)


@dataclass
class Held:
    """A SciPy matrix. It is the user's, so what is returned is a copy."""

    matrix: Any

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.matrix.data).all())

    def assemble(self, row_at: Array, column_at: Array, transposed: bool) -> Any:
        from distnet.store.sparse_rows import with_columns  # Dask is slow to import

        matrix = self.matrix.T.tocsr() if transposed else self.matrix
        matrix = with_columns(matrix[_order(row_at)], _order(column_at))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return held_sparse(matrix)


@dataclass(frozen=True)
class Compressed:
    """A CSR matrix in HDF5 or Zarr, as tasks carry it. CSC is the same, transposed."""

    url: str
    name: str  # as the user gave it
    key: str
    shape: tuple[int, int]
    dtype: Any
    modified: float | None
    unwritten: tuple[str, ...]  # chunks of Zarr

    @classmethod
    def of(cls, group: Any, url: str, name: str, key: str, shape: tuple[int, int]) -> Self:
        data, indices, pointers = parts = [modest(group[p]) for p in ("data", "indices", "indptr")]
        absent = [key for part in parts for key in unwritten(part, is_full=data.shape[0] > 0)]
        starts = pointers[:].astype(np.int64)
        is_whole = len(starts) == shape[0] + 1 and starts[-1] <= min(data.shape + indices.shape)
        if not is_whole or starts[0] or (np.diff(starts) < 0).any():
            raise ValueError("its sparse matrix has wrong row pointers")
        return cls(url, name, key, shape, _level_type(data.dtype), _modified(url), tuple(absent))

    def is_finite(self) -> bool:
        with container(self.url, self.name, self.unwritten) as root:
            data, step = root[self.key]["data"], 2 * BLOCK_CELLS
            starts = range(0, data.shape[0] if data.dtype.kind == "f" else 0, step)
            return all(np.isfinite(data[start : start + step]).all() for start in starts)

    def assemble(self, row_at: Array, column_at: Array, transposed: bool) -> Any:
        """Blocks are read from the file when they are needed, unless their rows lie scattered."""
        from distnet.store.origins import reads  # Dask is slow to import
        from distnet.store.sparse import csr_meta, dense_view

        if fits_memory(self.shape, self.dtype):
            return Held(self.read([(0, self.shape[0])])).assemble(row_at, column_at, transposed)
        rows, step = _order(row_at), sparse_rows_per_chunk(self.shape[1])
        blocks = [rows[start : start + step] for start in range(0, len(rows), step)]
        if transposed or _is_scattered(blocks):
            return self._listed().assemble(row_at, column_at, transposed)
        tasks, shape = [(self.block, block) for block in blocks], (len(rows), self.shape[1])
        matrix = reads(row_blocks(tasks, shape, step, csr_meta(self.dtype)), self.url)
        return dense_view(matrix)[:, _order(column_at)]

    def block(self, rows: Array) -> Any:
        stretches = _stretches(rows)
        matrix = self.read(stretches)
        found = np.concatenate([np.arange(start, stop) for start, stop in stretches])
        return matrix if np.array_equal(found, rows) else matrix[np.searchsorted(found, rows)]

    def read(self, stretches: list[tuple[int, int]]) -> Any:
        """These stretches of rows. Entries that repeat a cell add up, as in SciPy."""
        from scipy import sparse

        parts = []
        with container(self.url, self.name, self.unwritten) as root:
            if _modified(self.url) != self.modified:
                raise InputError(f"{self.name} has changed since it was opened. Read it again.")
            data, indices, pointers = (root[self.key][a] for a in ("data", "indices", "indptr"))
            for start, stop in stretches:
                starts = pointers[start : stop + 1].astype(np.int64)
                span = slice(int(starts[0]), int(starts[-1]))
                arrays = data[span].astype(self.dtype, copy=False), indices[span]
                part = sparse.csr_array(
                    (*arrays, starts - span.start), (stop - start, self.shape[1])
                )
                part.check_format()
                part.indices, part.indptr = sparse.safely_cast_index_arrays(part)
                parts.append(part)
        matrix = parts[0] if len(parts) == 1 else sparse.vstack(parts, "csr")
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix

    def _listed(self) -> Cells:
        with container(self.url, self.name, self.unwritten) as root:
            starts = root[self.key]["indptr"][:]
        cuts = np.searchsorted(starts, np.arange(0, starts[-1], BLOCK_CELLS))
        cells = Cells(self.dtype, sparse=True)
        for start, stop in itertools.pairwise(np.unique([0, *cuts, self.shape[0]]).tolist()):
            cells.add_block(start, self.read([(start, stop)]))
        return cells


Values = Cells | Held | Compressed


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


def modest(array: Any) -> Any:
    """An array of a file, unless it claims far more than the file holds, or lies in other files."""
    is_hdf5 = hasattr(array, "file")
    if (size := array.size * array.dtype.itemsize) > EXPANDED_BYTES_ALWAYS_ALLOWED:
        stored = array.file.id.get_filesize() if is_hdf5 else array.nbytes_stored()
        if size > MAX_HDF5_EXPANSION * stored:
            raise ValueError(f"{array.name} expands to over {MAX_HDF5_EXPANSION:,} times its size")
    if is_hdf5 and (array.external or array.is_virtual):
        raise ValueError(f"{array.name} is stored in other files")
    return array


def unwritten(array: Any, is_full: bool = False) -> list[str]:
    """The chunks that a Zarr array lacks, unless they must have been lost. HDF5 can lose none."""
    if hasattr(array, "file"):
        return []
    from distnet.store.lost_chunks import unwritten_chunks

    return unwritten_chunks(array, is_full)


def whole(array: Any, is_full: bool = False) -> Array:
    """All the values of an array of a file."""
    unwritten(modest(array), is_full)
    return array[:]


def in_memory(values: Any) -> Values:
    """The matrix of an AnnData: NumPy's, SciPy's, Dask's, or one that is backed by a file."""
    from scipy import sparse

    if not sparse.issparse(values):
        is_sparse = hasattr(values, "format") or sparse.issparse(getattr(values, "_meta", None))
        return from_rows(values, is_sparse)
    return Held(sparse.csr_array(values, dtype=_level_type(values.dtype)))


def from_rows(values: Any, sparse: bool = False) -> Cells:
    """Read anything that can be sliced by rows."""
    cells = Cells(_level_type(values.dtype), sparse)
    step = max(1, BLOCK_CELLS // max(1, values.shape[1]))
    # A compressed file is read in whole chunks, so smaller steps would read each many times.
    if chunks := getattr(values, "chunks", None):
        step = max(step, int(np.max(chunks[0])))
    for start in range(0, values.shape[0], step):
        block = values[start : start + step]
        cells.add_block(start, block.compute() if hasattr(block, "compute") else block)
    return cells


def _order(position: Array) -> Array:
    """Which of the file's rows or columns stands at each place."""
    return np.argsort(position)[np.count_nonzero(position < 0) :].astype(np.int32)


def _stretches(rows: Array) -> list[tuple[int, int]]:
    """Starts and stops that cover these rows."""
    rows = np.sort(rows)
    parts = np.split(rows, np.flatnonzero(np.diff(rows) > ROWS_PER_STRETCH) + 1)
    return [(int(part[0]), int(part[-1]) + 1) for part in parts]


def _is_scattered(blocks: list[Array]) -> bool:
    """Whether reading each block in place would take far longer than one pass over the file."""
    stretches = [stretch for block in blocks for stretch in _stretches(block)]
    n_rows, n_read = sum(map(len, blocks)), sum(stop - start for start, stop in stretches)
    return n_read > 2 * n_rows or len(stretches) > len(blocks) + n_rows / ROWS_PER_STRETCH


def _modified(url: str) -> float | None:
    return os.path.getmtime(url) if address.is_local(url) else None


def _level_type(dtype: Any) -> Any:
    """Counts fit single precision, which halves a large store."""
    return np.float64 if dtype == np.float64 else np.float32
