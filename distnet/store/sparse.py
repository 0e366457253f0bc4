"""Sparse matrices that look dense to xarray, and stay sparse for whoever asks.

xarray cannot hold SciPy's matrices. So a Dataset holds a Dask array of NumPy blocks that
remembers the CSR blocks behind it, and `sparse_blocks` gives those. Cutting, reordering,
transposing, casting and joining it give another such view. Anything else gives a plain Dask array.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import dask.array as da
import numpy as np
from scipy import sparse

from distnet.arrays import Array
from distnet.store import sparse_rows
from distnet.store.chunks import rows_per_chunk, sparse_rows_per_chunk
from distnet.store.sparse_rows import compressed, csr_meta, regrouped

__all__ = [
    *("compressed", "csr_meta", "dense_view", "is_sparse", "regrouped", "sparse_blocks"),
    *("is_view", "without_gaps"),
]


def dense_view(blocks: da.Array) -> da.Array:
    """An ordinary Dask array, from one whose blocks are CSR matrices of whole rows."""
    return _view(_Rows(blocks))


def is_sparse(matrix: Any) -> bool:
    """Whether this is a dense view that still has its sparse blocks behind it."""
    return (rows := _behind(matrix)) is not None and not rows.has_gaps


def is_view(matrix: Any) -> bool:
    """Whether it `is_sparse`, or would be but for the NaN that alignment or `where` put in."""
    return _behind(matrix) is not None


def sparse_blocks(matrix: Any) -> da.Array:
    """Any matrix as a Dask array of CSR blocks of whole rows.

    A dense view keeps its own blocks. Those of any other depend only on its shape.
    """
    if is_sparse(matrix):
        blocks = matrix.rows.blocks
        return sparse_rows.transposed(blocks) if matrix.rows.is_turned else blocks
    chunks = rows_per_chunk(matrix.shape[1], matrix.dtype.itemsize), -1
    is_lazy = isinstance(matrix, da.Array)
    rows = matrix.rechunk(chunks, method="tasks") if is_lazy else da.from_array(matrix, chunks)
    return rows.map_blocks(compressed, meta=csr_meta(matrix.dtype), dtype=matrix.dtype)


def without_gaps(matrix: Any, dtype: Any) -> Any:
    """A matrix of this type, with 0 for NaN. A view that alignment gave NaN is sparse again."""
    if matrix.dtype.kind != "f":
        return matrix.astype(dtype, copy=False)
    if (rows := _behind(matrix)) is None:
        return np.where(np.isnan(matrix), 0, matrix).astype(dtype)
    return _view(replace(rows.changed(_numbers, matrix.dtype), has_gaps=False)).astype(dtype)


@dataclass(frozen=True)
class _Rows:
    """Some rows of CSR blocks. Choices of rows compose, so sorting and sorting back is free."""

    source: da.Array
    chosen: Array | None = None
    is_turned: bool = False  # they are the view's columns
    has_gaps: bool = False  # the view has NaN in some places where these have 0

    @functools.cached_property
    def blocks(self) -> da.Array:
        if self.chosen is None:
            return self.source
        height = min(int(self.source.chunksize[0]), sparse_rows_per_chunk(self.source.shape[1]))
        return sparse_rows.take_rows(self.source, self.chosen, max(1, height))

    @property
    def positions(self) -> Array:
        return np.arange(len(self.source)) if self.chosen is None else self.chosen

    def taken(self, axis: int, positions: Array) -> Self:
        if axis == self.is_turned:
            return replace(self, chosen=self.positions[positions])
        return replace(self, source=sparse_rows.take_columns(self.source, positions))

    def changed(self, change: Any, dtype: Any) -> Self:
        return replace(self, source=sparse_rows.with_entries(self.source, change, dtype))


class _CountsAsDask(type):
    """xarray refuses to compute arrays together unless their types are equal."""

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is da.Array

    def __hash__(cls) -> int:
        return hash(da.Array)


class _View(da.Array, metaclass=_CountsAsDask):
    """Each method hands what it cannot keep sparse to Dask."""

    rows: _Rows
    made_as: str  # its name, which assigning to its cells changes

    def __getitem__(self, key: Any) -> Any:
        rows, keys = _behind(self), _keys(key)
        if rows is None or keys is None:
            return super().__getitem__(key)
        for axis, own in enumerate(keys):
            if not (isinstance(own, slice) and own == slice(None)):
                rows = rows.taken(axis, np.atleast_1d(np.arange(self.shape[axis])[own]))
        if rows is self.rows:
            return self
        if any(isinstance(own, int | np.integer) for own in keys):
            ends = tuple(0 if isinstance(own, int | np.integer) else slice(None) for own in keys)
            return super().__getitem__(key) if rows.has_gaps else _filled(rows)[ends]
        return _view(rows, super().__getitem__(key) if rows.has_gaps else None)

    def transpose(self, *axes: Any) -> da.Array:
        dense, rows = super().transpose(*axes), _behind(self)
        if rows is None or dense is self:
            return dense
        order = np.ravel(axes) % 2 if axes and axes[0] is not None else (1, 0)
        return _view(replace(rows, is_turned=rows.is_turned != bool(order[0])), dense)

    def astype(self, dtype: Any, **settings: Any) -> da.Array:
        dense, rows = super().astype(dtype, **settings), _behind(self)
        kinds = "f" if rows and rows.has_gaps else "biuf"
        if rows is None or dense is self or not _is_held(dense.dtype, kinds):
            return dense
        return _view(rows.changed(functools.partial(_cast, dtype), dtype), dense)

    def rechunk(self, *chunks: Any, **settings: Any) -> da.Array:
        dense, rows = super().rechunk(*chunks, **settings), _behind(self)
        if rows is None or dense is self:
            return dense
        blocks = regrouped(rows.blocks, dense.chunks[rows.is_turned])
        return _view(replace(rows, source=blocks, chosen=None), dense)

    def copy(self) -> da.Array:
        return _view(rows, self) if (rows := _behind(self)) else super().copy()

    def __reduce__(self) -> Any:
        return (_view, (rows, super().copy())) if (rows := _behind(self)) else super().__reduce__()

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        dense = super().__array_function__(function, types, args, kwargs)
        if function is np.transpose:
            return self.transpose(*args[1:], *kwargs.values())
        if dense is NotImplemented or function not in (np.concatenate, np.where):
            return dense
        keep = _joined if function is np.concatenate else _masked
        is_matrix = getattr(dense, "ndim", 0) == 2 and _is_held(dense.dtype, "biuf")
        rows = keep(dense, *args, **kwargs) if is_matrix else None
        return dense if rows is None else _view(rows, dense if rows.has_gaps else None)


def _view(rows: _Rows, dense: da.Array | None = None) -> da.Array:
    dense = _filled(rows) if dense is None else dense
    view = _View(dense.dask, dense.name, dense.chunks, dense.dtype)
    view.rows, view.made_as = rows, view.name
    return view


def _behind(matrix: Any) -> _Rows | None:
    return matrix.rows if isinstance(matrix, _View) and matrix.made_as == matrix.name else None


def _filled(rows: _Rows) -> da.Array:
    blocks, dtype = rows.blocks, rows.source.dtype
    meta, name = np.empty((0, 0), dtype), f"dense-view-of-{blocks.name}"
    dense = blocks.map_blocks(_filled_out, name=name, meta=meta, dtype=dtype)
    return dense.T if rows.is_turned else dense


def _is_held(dtype: np.dtype[Any], kinds: str) -> bool:
    return dtype.kind in kinds and dtype != np.float16  # which SciPy lacks


def _keys(key: Any) -> tuple[Any, ...] | None:
    """An index for each axis, if they are numbers, slices and at most one list."""
    keys = key if isinstance(key, tuple) else (key,)
    if keys and keys[-1] is Ellipsis:
        keys = keys[:-1]
    lists = [own for own in keys if not isinstance(own, slice | int | np.integer)]
    is_plain = all(isinstance(own, np.ndarray | list) and np.ndim(own) == 1 for own in lists)
    is_plain &= len(lists) < 2 and len(keys) <= 2
    return (*keys, slice(None), slice(None))[:2] if is_plain else None


def _joined(dense: da.Array, parts: Sequence[Any], axis: int = 0, **_: Any) -> _Rows | None:
    if not (views := [rows for part in parts if (rows := _behind(part))]):
        return None
    is_turned, pieces = views[0].is_turned, []
    for part in parts:
        part = (part if isinstance(part, da.Array) else np.asarray(part)).astype(dense.dtype)
        rows = _behind(part := part.T if is_turned else part)
        pieces.append(rows if rows and not rows.is_turned else _Rows(sparse_blocks(part)))
    has_gaps = any(rows.has_gaps for rows in pieces)
    if axis % 2 != is_turned:
        source = sparse_rows.side_by_side([rows.blocks for rows in pieces])
        return _Rows(source, None, is_turned, has_gaps)
    starts = np.cumsum([0, *(len(rows.source) for rows in pieces)])
    chosen = np.concatenate([rows.positions + at for rows, at in zip(pieces, starts, strict=False)])
    return _Rows(sparse_rows.stacked([rows.source for rows in pieces]), chosen, is_turned, has_gaps)


def _masked(dense: da.Array, is_kept: Any, matrix: Any = None, fill: Any = None) -> _Rows | None:
    """`np.where`, by which xarray marks what alignment adds."""
    if _behind(matrix) is None or matrix.shape != dense.shape:
        return None
    if (rows := _behind(matrix.astype(dense.dtype))) is None:
        return None
    if not isinstance(is_kept, da.Array) and np.all(is_kept):
        return rows
    if isinstance(fill, da.Array) or np.ndim(fill) or not (fill == 0 or np.isnan(fill)):
        return None
    is_kept = da.atleast_2d(is_kept).astype(bool)
    is_kept, blocks = is_kept.T if rows.is_turned else is_kept, rows.blocks
    is_kept = is_kept.rechunk((blocks.chunks[0] if len(is_kept) > 1 else -1, -1), method="tasks")
    source = sparse_rows.with_entries(blocks, _where, dense.dtype, is_kept)
    return _Rows(source, None, rows.is_turned, rows.has_gaps or bool(np.isnan(fill)))


def _where(block: sparse.csr_array, is_kept: Array) -> Array:
    is_kept = np.broadcast_to(is_kept, block.shape)[block.tocoo(copy=False).coords]
    return np.where(is_kept, block.data, block.dtype.type(0))


def _cast(dtype: Any, block: sparse.csr_array) -> Array:
    return block.data.astype(dtype)


def _numbers(block: sparse.csr_array) -> Array:
    return np.where(np.isnan(block.data), 0, block.data)


def _filled_out(block: sparse.csr_array) -> Array:
    return block.toarray()
