"""Cutting and joining Dask arrays whose blocks are CSR matrices of whole rows."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.tokenize import tokenize
from scipy import sparse

from distnet.arrays import Array
from distnet.store.blocks import block_of, from_calls
from distnet.store.chunks import sparse_rows_per_chunk

Heights = tuple[int, ...]


def csr_meta(dtype: Any) -> sparse.csr_array:
    """What Dask needs as `meta` for an array of CSR blocks."""
    return sparse.csr_array((0, 0), dtype=dtype)


def compressed(block: Array) -> sparse.csr_array:
    """`sparse.csr_array(block)`, several times faster."""
    cells = np.flatnonzero(block != 0)
    index = np.int32 if block.size < 2**31 else np.int64
    starts = np.searchsorted(cells, np.arange(len(block) + 1) * block.shape[1]).astype(index)
    columns = (cells % max(block.shape[1], 1)).astype(index)
    return sparse.csr_array((np.ravel(block)[cells], columns, starts), block.shape)


def regrouped(blocks: da.Array, rows: int | Heights) -> da.Array:
    """The same rows, in blocks of this height or of these heights."""
    return take_rows(blocks, np.arange(len(blocks)), rows)


def take_rows(blocks: da.Array, rows: Array, heights: int | Heights) -> da.Array:
    """The rows at these positions, which may come in any order and repeat."""
    chunks = da.core.normalize_chunks((heights, -1), (len(rows), blocks.shape[1]))
    if chunks == blocks.chunks and (np.diff(rows) == 1).all():
        return blocks
    starts, calls = np.cumsum((0, *blocks.chunks[0])), []
    for wanted in np.split(rows, np.cumsum(chunks[0])[:-1]):
        order = np.argsort(wanted, kind="stable")
        pieces = np.split(wanted[order], np.searchsorted(wanted[order], starts[1:-1]))
        cuts = {old: _cut(own - starts[old]) for old, own in enumerate(pieces) if len(own)}
        cuts = cuts or {0: slice(0)}
        olds, back = (block_of(blocks, old, 0) for old in cuts), _cut(np.argsort(order))
        calls.append(functools.partial(_gathered, list(cuts.values()), back, *olds))
    name = f"rows-{tokenize(blocks.name, rows, chunks)}"
    return from_calls(name, calls, chunks, csr_meta(blocks.dtype), [blocks])


def take_columns(blocks: da.Array, columns: Array) -> da.Array:
    """The columns at these positions."""
    if np.array_equal(columns, np.arange(blocks.shape[1])):
        return blocks
    arrange = functools.partial(with_columns, columns=columns.astype(np.int32))
    chunks = blocks.chunks[0], (len(columns),)
    return blocks.map_blocks(arrange, chunks=chunks, meta=csr_meta(blocks.dtype))


def with_columns(block: sparse.csr_array, columns: Array) -> sparse.csr_array:
    """Passing through CSC leaves each row's columns in order, faster than sorting them."""
    return block[:, columns] if (np.diff(columns) > 0).all() else block.tocsc()[:, columns].tocsr()


def stacked(parts: Sequence[da.Array]) -> da.Array:
    """The rows of all parts."""
    olds = [block_of(part, index, 0) for part in parts for index in range(part.numblocks[0])]
    calls = [functools.partial(sparse.csr_array, old) for old in olds]
    chunks = tuple(height for part in parts for height in part.chunks[0]), parts[0].chunks[1]
    name = f"stacked-{tokenize([part.name for part in parts])}"
    return from_calls(name, calls, chunks, csr_meta(parts[0].dtype), parts)


def side_by_side(parts: Sequence[da.Array]) -> da.Array:
    """The columns of all parts."""
    heights, meta = parts[0].chunks[0], csr_meta(parts[0].dtype)
    chunks = heights, (sum(part.shape[1] for part in parts),)
    aligned = [regrouped(part, heights) for part in parts]
    return da.map_blocks(_side_by_side, *aligned, chunks=chunks, meta=meta)


def transposed(blocks: da.Array) -> da.Array:
    """Blocks of whole columns, as rows. Each draws on all the old blocks."""
    step = sparse_rows_per_chunk(len(blocks))
    chunks = da.core.normalize_chunks((step, -1), blocks.shape[::-1])
    by_column = blocks.map_blocks(_transposed, meta=csr_meta(blocks.dtype))
    olds = [block_of(by_column, old, 0) for old in range(blocks.numblocks[0])]
    spans = itertools.pairwise(np.cumsum((0, *chunks[0])).tolist())
    calls = [functools.partial(_across, slice(*span), *olds) for span in spans]
    name = f"transposed-{tokenize(blocks.name)}"
    return from_calls(name, calls, chunks, csr_meta(blocks.dtype), [by_column])


def with_entries(
    blocks: da.Array, change: Callable[..., Array], dtype: Any, *others: da.Array
) -> da.Array:
    """Give the entries the values `change(block, *blocks of others)`. Zeros are dropped."""
    function = functools.partial(_with_entries, change)
    return da.map_blocks(function, blocks, *others, chunks=blocks.chunks, meta=csr_meta(dtype))


def _cut(positions: Array) -> slice | Array:
    """A slice is smaller in a graph, and quicker to apply."""
    if len(positions) and (np.diff(positions) == 1).all():
        return slice(int(positions[0]), int(positions[-1]) + 1)
    return positions.astype(np.int32)


def _gathered(cuts: list[Any], order: Any, *blocks: sparse.csr_array) -> sparse.csr_array:
    rising = sparse.vstack([block[cut] for block, cut in zip(blocks, cuts, strict=True)], "csr")
    return rising if isinstance(order, slice) else rising[order]


def _side_by_side(*blocks: sparse.csr_array) -> sparse.csr_array:
    return sparse.hstack(blocks, "csr")


def _transposed(block: sparse.csr_array) -> sparse.csr_array:
    return block.T.tocsr()


def _across(rows: slice, *blocks: sparse.csr_array) -> sparse.csr_array:
    return _side_by_side(*(block[rows] for block in blocks))


def _with_entries(change: Callable[..., Array], block: Any, *others: Array) -> sparse.csr_array:
    entries = change(block, *others), block.indices.copy(), block.indptr.copy()
    changed = sparse.csr_array(entries, block.shape)
    changed.eliminate_zeros()
    return changed
